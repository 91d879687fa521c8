/* Entry points may share functions, so a module gets only what all of them allow. */
#include "analysis/float_freedoms.h"

#include "ir/constants.h"
#include "ir/control.h"
#include "ir/notes.h"

enum { WIDTH_COUNT = 3 };

static uint32_t width_index(uint32_t bits)
{
    return IR_MIN(bits / 32, WIDTH_COUNT - 1);
}

static uint32_t from_flags(uint32_t flags)
{
    return flags & IR_ALLOW_ALL ? IR_EVERY_FREEDOM : (flags & IR_EVERY_FREEDOM) | IR_ALLOW_EXACT;
}

static uint32_t from_mask(uint64_t mask)
{
    static const uint32_t pairs[][2] = {{SpvFPFastMathModeNotNaNMask, IR_NO_NAN},
                                        {SpvFPFastMathModeNotInfMask, IR_NO_INF},
                                        {SpvFPFastMathModeNSZMask, IR_NO_SIGNED_ZERO},
                                        {SpvFPFastMathModeAllowRecipMask, IR_ALLOW_RECIPROCAL},
                                        {SpvFPFastMathModeAllowContractMask, IR_ALLOW_CONTRACT},
                                        {SpvFPFastMathModeAllowReassocMask, IR_ALLOW_REASSOCIATE},
                                        {SpvFPFastMathModeAllowTransformMask, IR_ALLOW_TRANSFORM}};
    uint32_t freedoms = IR_ALLOW_EXACT;
    for (uint32_t i = 0; i < IR_COUNT_OF(pairs); i++)
        freedoms |= mask & pairs[i][0] ? pairs[i][1] : 0;
    return freedoms;
}

static void limit_all(ir_float_freedoms *module, uint32_t limit)
{
    for (uint32_t i = 0; i < WIDTH_COUNT; i++)
        module->limits[i] &= limit;
}

static void read_limit(ir_float_freedoms *module, const ir_module *m, ir_id mode)
{
    uint32_t *limit = &module->limits[ir_literal_count(m, mode) > 1 ? width_index(ir_literal(m, mode, 1)) : 0];
    switch (ir_literal(m, mode, 0)) {
    case SpvExecutionModeContractionOff:
        limit_all(module, ~(uint32_t)(IR_ALLOW_CONTRACT | IR_ALLOW_TRANSFORM));
        break;
    case SpvExecutionModeSignedZeroInfNanPreserve:
    case SpvExecutionModeDenormPreserve:
    case SpvExecutionModeRoundingModeRTE:
        *limit &= IR_ALLOW_EXACT;
        break;
    case SpvExecutionModeDenormFlushToZero:
    case SpvExecutionModeRoundingModeRTZ:
    case SpvExecutionModeRoundingModeRTPINTEL:
    case SpvExecutionModeRoundingModeRTNINTEL:
    case SpvExecutionModeFloatingPointModeALTINTEL:
        *limit = 0;
        break;
    default:
        break;
    }
}

/* An entry point that gives a default for one width leaves none for the others. */
static void read_modes(ir_float_freedoms *module, const ir_module *m, ir_id function)
{
    uint32_t stated[WIDTH_COUNT] = {0};
    bool states_any = false;
    IR_FOR_EACH_NOTE(m, note, function) {
        if (ir_op_of(m, note) != IR_OP_MODE)
            continue;
        read_limit(module, m, note);
        if (ir_literal(m, note, 0) != SpvExecutionModeFPFastMathDefault)
            continue;
        states_any = true;
        uint64_t mask = 0;
        if (ir_operand_count(m, note) == 2 && ir_op_of(m, ir_operand(m, note, 0)) == IR_OP_TYPE_FLOAT &&
            ir_known_splat(m, ir_operand(m, note, 1), &mask))
            stated[width_index(ir_literal(m, ir_operand(m, note, 0), 0))] = from_mask(mask);
    }
    for (uint32_t i = 0; states_any && i < WIDTH_COUNT; i++)
        module->defaults[i] &= stated[i] | IR_ALLOW_EXACT;
}

static bool has_invariant_output(const ir_module *m)
{
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        if (ir_op_of(m, global) != IR_OP_VARIABLE || ir_storage(m, global) != SpvStorageClassOutput)
            continue;
        ir_id type = ir_without_arrays(m, ir_pointee(m, global));
        if (ir_find_decoration(m, global, IR_WHOLE, SpvDecorationInvariant) ||
            ir_find_decoration(m, type, IR_ANY_MEMBER, SpvDecorationInvariant))
            return true;
    }
    return false;
}

static void read_module(ir_float_freedoms *module, const ir_module *m)
{
    bool is_kernel = ir_is_kernel_module(m);
    for (uint32_t i = 0; i < WIDTH_COUNT; i++) {
        module->defaults[i] = is_kernel ? IR_ALLOW_EXACT : IR_EVERY_FREEDOM;
        module->limits[i] = IR_EVERY_FREEDOM;
    }
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        read_modes(module, m, function);
    /* A shader library's modes and outputs are those of whatever it is linked to. */
    if (!is_kernel && (ir_declares_capability(m, SpvCapabilityLinkage) || has_invariant_output(m)))
        limit_all(module, IR_ALLOW_EXACT);
    if (ir_declares_capability(m, SpvCapabilityFunctionFloatControlINTEL))
        limit_all(module, 0);
    module->has_read_modes = true;
}

static bool tests_for_specials(const ir_module *m, ir_id id)
{
    ir_signature signature = (ir_signature)ir_op_infos[ir_op_of(m, id)].signature;
    return signature == IR_SIGNATURE_FLOAT_TEST ||
           (signature == IR_SIGNATURE_FLOAT_COMPARE && ir_operand(m, id, 0) == ir_operand(m, id, 1));
}

/* An author who tests for NaN or infinity expects to meet them, whatever the API allows. */
static bool expects_specials(ir_float_freedoms *module, const ir_module *m)
{
    if (!module->has_sought_tests) {
        IR_FOR_EACH(m, function, IR_FUNCTIONS)
            IR_WALK(m, id, function)
                module->has_tests |= tests_for_specials(m, id);
        module->has_sought_tests = true;
    }
    return module->has_tests;
}

/* Of a float scalar, vector or matrix; else 0. */
static uint32_t float_width(const ir_module *m, ir_id value)
{
    ir_id type = ir_type_of(m, value);
    ir_shape shape = ir_shape_of_type(m, ir_op_of(m, type) == IR_OP_TYPE_MATRIX ? ir_operand(m, type, 0) : type);
    return shape.kind == IR_KIND_FLOAT ? shape.bits : 0;
}

static bool width_allows(ir_float_freedoms *module, const ir_module *m, ir_id id, uint32_t bits, uint32_t wanted)
{
    if (!bits)
        return true;
    if (!module->has_read_modes)
        read_module(module, m);
    uint32_t flags = ir_at(m, id)->flags;
    uint32_t freedoms = flags & IR_FAST_MATH ? from_flags(flags) : module->defaults[width_index(bits)];
    if (flags & (IR_EXACT | IR_ROUNDING) || wanted & ~(freedoms & module->limits[width_index(bits)]))
        return false;
    return flags & IR_FAST_MATH || !(wanted & (IR_NO_NAN | IR_NO_INF)) || !expects_specials(module, m);
}

bool ir_has_float_freedoms(ir_float_freedoms *module, const ir_module *m, ir_id id, uint32_t wanted)
{
    return width_allows(module, m, id, float_width(m, id), wanted) &&
           width_allows(module, m, id, float_width(m, ir_operand(m, id, 0)), wanted);
}

bool ir_computes_positions(const ir_module *m)
{
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        uint32_t model = ir_literal(m, entry, 0);
        if (model <= SpvExecutionModelGeometry || model == SpvExecutionModelMeshEXT || model == SpvExecutionModelMeshNV)
            return true;
    }
    return false;
}
