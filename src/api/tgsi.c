/* The passes between any module and the TGSI writer. */
#include "api/tgsi.h"

#include "api/registry.h"
#include "ir/validate.h"
#include "opt/specialize.h"
#include "tgsi/tgsi.h"

#include <string.h>

#ifdef SHALE_TGSI

static const char lower_alu[] =
    "lower-alu(ops=compound|fgt|fle|ugt|ule|sgt|sle, keep=fract|ceil|trunc|round|round_even|fsign|pow|mix|dot|ldexp|"
    "vector_scale|fclamp|nclamp|iabs|isign|find_lsb|find_smsb|find_umsb|bit_reverse|bit_count|field_insert|"
    "field_sextract|field_uextract|u_mul_hi|s_mul_hi|pack_half2x16|unpack_half2x16|pack_double2x32|unpack_double2x32)";

static void run(ir_module *m, const char *const *passes)
{
    static const ir_pass_options options = {
        .for_target = true, .inlines_all = true, .preserve_bindings = true, .preserve_interface = true};
    for (; *passes; passes++) {
        const ir_scratch_mark mark = ir_scratch_save(m->context);
        const ir_pass_call call = ir_parse_pass_call(m->context, *passes);
        ir_call_pass(m, call.pass, call.values, &options);
#ifdef SHALE_VALIDATE
        ir_validate(m, SHALE_ERROR_INTERNAL, *passes);
#endif
        ir_scratch_restore(m->context, mark);
    }
}

#define RUN(m, ...) run(m, (const char *const[]){__VA_ARGS__, NULL})

static void check_entry_point(const ir_module *m)
{
    ir_id entry_point = ir_next(m, IR_ENTRY_POINTS);
    if (entry_point == IR_ENTRY_POINTS || ir_next(m, entry_point) != IR_ENTRY_POINTS)
        ir_fail(m->context, SHALE_ERROR_UNSUPPORTED, SHALE_NO_OFFSET,
                "TGSI takes exactly one entry point; choose one by name");
    uint32_t stage = ir_literal(m, entry_point, 0);
    const char *name = ir_spv_enumerant_name(SpvKindExecutionModel, stage);
    if (stage > SpvExecutionModelGLCompute)
        ir_fail(m->context, SHALE_ERROR_UNSUPPORTED, SHALE_NO_OFFSET, "TGSI has no %s stage", name ? name : "such");
}

bool ir_is_tgsi(const void *data, size_t size)
{
    return ir_looks_like_tgsi(data, size);
}

ir_module *ir_read_tgsi(ir_context *context, const char *text, size_t length)
{
    return ir_tgsi_read(context, text, length);
}

char *ir_write_tgsi(ir_module *m, size_t *length)
{
    check_entry_point(m);
    const ir_scratch_mark mark = ir_scratch_save(m->context);
    const char *header = ir_tgsi_header(m);
    const bool has_int64 = ir_declares_capability(m, SpvCapabilityInt64);
    ir_specialize(m, NULL, 0, true);
    ir_tgsi_split_products(m);
    RUN(m, "registers-to-ssa", "inline", "localize-variables", "lower-var-copies", "split-variables",
        "variables-to-ssa", "simplify", "dead-code", "dead-globals", "lower-tex(gather_offsets)", "lower-samplers",
        "uniforms-to-ubo", "lower-atomic-counters", "assign-locations");
    /* Many drivers lack LDEXP, so it is only written where it was read. */
    if (!header)
        RUN(m, "lower-alu(ops=ldexp)");
    /* Only TGSI's own arrays of inputs and outputs are declared as arrays, and no lane can be indexed. */
    if (!header || strstr(header, "CLIPDIST"))
        RUN(m, "lower-indirect-derefs(modes=in|out, max_length=4096)", "dead-code");
    RUN(m, "lower-io", "lower-system-values", "lower-compute-ids(local=id)", "lower-matrices", "lower-aggregates",
        "lower-explicit-io", "simplify", "dead-code", "vectorize-memory(spaces=storage|shared)",
        "lower-memory-bit-sizes(sizes=32)", lower_alu, "lower-aggregates");
    /* A driver may have doubles alone, and some of their formulas work on bits. */
    if (!has_int64 && ir_declares_capability(m, SpvCapabilityInt64))
        RUN(m, "lower-int64", "inline", lower_alu, "lower-aggregates");
    RUN(m, "number-values", "dead-code");
    char *text = ir_tgsi_write(m, length);
    ir_scratch_restore(m->context, mark);
    return text;
}

#else

static _Noreturn void refuse(ir_context *context)
{
    ir_fail(context, SHALE_ERROR_UNSUPPORTED, SHALE_NO_OFFSET,
            "this build of shale has no TGSI; configure it with -DSHALE_TGSI=ON");
}

bool ir_is_tgsi(const void *data, size_t size)
{
    (void)data, (void)size;
    return false;
}

ir_module *ir_read_tgsi(ir_context *context, const char *text, size_t length)
{
    (void)text, (void)length;
    refuse(context);
}

char *ir_write_tgsi(ir_module *m, size_t *length)
{
    *length = 0;
    refuse(m->context);
}

#endif
