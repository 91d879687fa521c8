/* Chooses the reader and the writer. */
#include "api/pipeline.h"
#include "api/tgsi.h"
#include "binary/binary.h"
#include "ir/limits.h"
#include "ir/notes.h"
#include "spirv/spirv.h"
#include "text/text.h"

#include <string.h>

/* What is none of them goes to the SPIR-V reader, which says what it seems to be. */
static shale_format detect_format(const void *data, size_t size)
{
    uint32_t first = 0;
    if (size >= sizeof first)
        memcpy(&first, data, sizeof first);
    if (first == SPV_MAGIC)
        return SHALE_FORMAT_SPIRV;
    if (ir_is_binary(data, size))
        return SHALE_FORMAT_BINARY;
    if (ir_is_tgsi(data, size))
        return SHALE_FORMAT_TGSI;
    return ir_looks_like_text(data, size) ? SHALE_FORMAT_TEXT : SHALE_FORMAT_SPIRV;
}

static void check_capability(const ir_module *m, const shale_options *options, uint32_t capability)
{
    for (uint32_t i = 0; i < options->capability_count; i++)
        if (options->capabilities[i] == capability || ir_spv_capability_implies(options->capabilities[i], capability))
            return;
    const char *name = ir_spv_enumerant_name(SpvKindCapability, capability);
    ir_fail(m->context, SHALE_ERROR_UNSUPPORTED, SHALE_NO_OFFSET, "the target does not allow the capability %s",
            name ? name : "(unknown)");
}

static void keep_entry_point(ir_module *m, const char *name)
{
    IR_FOR_EACH_SAFE(m, entry, IR_ENTRY_POINTS)
        if (!ir_text_is(m, ir_operand(m, entry, 1), name))
            ir_remove(m, entry);
    if (ir_next(m, IR_ENTRY_POINTS) == IR_ENTRY_POINTS)
        ir_fail(m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "there is no entry point named \"%s\"", name);
}

/* Does for the IR's own forms what the SPIR-V reader does as it goes. */
static ir_module *fit_to_target(ir_module *m, const shale_options *options)
{
    if (options->environment != SHALE_ENVIRONMENT_AUTO)
        m->environment = options->environment;
    if (options->entry_point)
        keep_entry_point(m, options->entry_point);
    IR_FOR_EACH(m, item, IR_HEADER)
        if (options->capability_count && ir_op_of(m, item) == IR_OP_CAPABILITY)
            check_capability(m, options, ir_literal(m, item, 0));
    return m;
}

static ir_module *read_format(ir_context *context, const void *data, size_t size, const shale_options *options)
{
    switch (options->input_format ? options->input_format : detect_format(data, size)) {
    case SHALE_FORMAT_TEXT:
        return fit_to_target(ir_parse(context, data, size), options);
    case SHALE_FORMAT_BINARY:
        return fit_to_target(ir_binary_read(context, data, size), options);
    case SHALE_FORMAT_TGSI:
        return fit_to_target(ir_read_tgsi(context, data, size), options);
    default:
        return ir_spirv_read(context, data, size,
                             &(ir_spirv_read_options){.environment = options->environment,
                                                      .entry_point = options->entry_point,
                                                      .restrict_capabilities = options->capability_count > 0,
                                                      .capabilities = options->capabilities,
                                                      .capability_count = options->capability_count});
    }
}

ir_module *ir_read(ir_context *context, const void *data, size_t size, const shale_options *options)
{
    if (!data && size)
        ir_fail(context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "the input is a null pointer");
    ir_check_limit(context, SHALE_LIMIT_BYTES, size, SHALE_NO_OFFSET);
    const ir_scratch_mark mark = ir_scratch_save(context);
    ir_module *m = read_format(context, data ? data : "", size, options);
    ir_scratch_restore(context, mark);
    ir_after_step(m, options, "read", true);
    return m;
}

static void *write_spirv(ir_module *m, size_t *size)
{
    size_t word_count = 0;
    uint32_t *words = ir_spirv_write(m, &word_count);
    *size = word_count * sizeof *words;
    return words;
}

void *ir_write_shared(const ir_module *m, ir_context *context, shale_format format, size_t *size)
{
    switch (format) {
    case SHALE_FORMAT_DEFAULT:
    case SHALE_FORMAT_SPIRV:
        return write_spirv(ir_module_clone(context, m), size);
    case SHALE_FORMAT_TEXT:
        return ir_print(m, context, size);
    case SHALE_FORMAT_BINARY:
        return ir_binary_write(m, context, size);
    case SHALE_FORMAT_TGSI:
        return ir_write_tgsi(ir_module_clone(context, m), size);
    case SHALE_FORMAT_DOT:
        return ir_print_dot(m, context, size);
    }
    ir_fail(context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "there is no format number %d", (int)format);
}

void *ir_write(ir_module *m, shale_format format, size_t *size)
{
    if (format == SHALE_FORMAT_DEFAULT || format == SHALE_FORMAT_SPIRV)
        return write_spirv(m, size);
    return ir_write_shared(m, m->context, format, size);
}
