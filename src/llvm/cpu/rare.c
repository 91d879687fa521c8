/* Rewrites rare instructions that the lowering passes leave, with the meaning that the interpreter gives them. */
#include "ir/carried.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/expression.h"
#include "lower/system/values.h"
#include "llvm/cpu/cpu.h"

/* The set and the instruction's number come before an extended instruction's own operands. */
enum { FIRST = 2 };

/* Nothing has checked a carried instruction, so each of these keeps one whose operands do not fit. */
static bool has_operands_like_result(const ir_module *m, ir_id id, uint32_t first, uint32_t count, ir_kind kind)
{
    bool fits = ir_operand_count(m, id) == first + count && ir_shape_of(m, id).kind == kind;
    for (uint32_t i = 0; fits && i < count; i++)
        fits = ir_same_shape(ir_shape_of(m, ir_operand(m, id, first + i)), ir_shape_of(m, id));
    return fits;
}

/* SPV_AMD_shader_trinary_minmax numbers them from 1: float, unsigned and signed of min, then of max, then of mid. */
static ir_id build_trinary(ir_builder *b, ir_id id, uint32_t number)
{
    static const ir_op least[] = {IR_OP_FMIN, IR_OP_UMIN, IR_OP_SMIN};
    static const ir_op most[] = {IR_OP_FMAX, IR_OP_UMAX, IR_OP_SMAX};
    const ir_module *m = b->m;
    if (--number > 8 || !has_operands_like_result(m, id, FIRST, 3, number % 3 ? IR_KIND_INT : IR_KIND_FLOAT))
        return id;
    ir_id x = ir_operand(m, id, FIRST);
    ir_id y = ir_operand(m, id, FIRST + 1);
    ir_id z = ir_operand(m, id, FIRST + 2);
    ir_op min = least[number % 3];
    ir_op max = most[number % 3];
    ir_op both = number < 3 ? min : max;
    if (number < 6)
        return IR_EMIT(b, IR_APPLY(both, ir_type_of(m, id), IR_APPLY(both, x, y), z));
    return IR_EMIT(b, IR_APPLY(min, ir_type_of(m, id), IR_APPLY(max, x, y), IR_APPLY(max, IR_APPLY(min, x, y), z)));
}

/* OpenCL's: (x, [y,] mask). */
static ir_id build_shuffle(ir_builder *b, ir_id id, uint32_t sources)
{
    ir_module *m = b->m;
    ir_shape shape = ir_shape_of(m, id);
    if (ir_operand_count(m, id) != FIRST + sources + 1)
        return id;
    ir_id from[2] = {ir_operand(m, id, FIRST), ir_operand(m, id, FIRST + sources - 1)};
    ir_id mask = ir_operand(m, id, FIRST + sources);
    uint32_t lanes = ir_shape_of(m, from[0]).lanes;
    if (!shape.kind || ir_type_of(m, from[0]) != ir_type_of(m, from[1]) || ir_shape_of(m, mask).lanes != shape.lanes ||
        ir_scalar_type(m, ir_type_of(m, from[0])) != ir_scalar_type(m, ir_type_of(m, id)) ||
        ir_shape_of(m, mask).kind != IR_KIND_INT)
        return id;
    ir_id parts[IR_MAX_LANES];
    for (uint32_t i = 0; i < shape.lanes; i++) {
        ir_id choice = ir_build_lane(b, mask, i);
        choice = IR_EMIT(b, IR_X(UMOD, choice, IR_K(sources * lanes)));
        parts[i] = ir_build_lane(b, from[0], 0);
        for (uint32_t k = 1; k < sources * lanes; k++) {
            ir_id part = ir_build_lane(b, from[k / lanes], k % lanes);
            parts[i] = IR_EMIT(b, IR_X(SELECT, IR_X(IEQ, choice, IR_K(k)), part, parts[i]));
        }
    }
    return ir_build_vector(b, parts, shape.lanes);
}

static ir_id build_pair(ir_builder *b, ir_op op, ir_id x, ir_id second_type)
{
    ir_module *m = b->m;
    ir_id type =
        ir_intern(m, IR_RECIPE(IR_OP_TYPE_STRUCT, IR_DISTINCT, IR_NONE, IR_OPERANDS(ir_type_of(m, x), second_type)));
    return ir_build(b, IR_RECIPE(.op = op, .type = type, IR_OPERANDS(x)));
}

/* lower-io leaves an output alone if GLSL's modf or frexp is given its pointer. */
static ir_id store_second_result(ir_builder *b, ir_id id, ir_op op)
{
    ir_module *m = b->m;
    if (ir_operand_count(m, id) != FIRST + 2)
        return id;
    ir_id x = ir_operand(m, id, FIRST);
    ir_id pointer = ir_operand(m, id, FIRST + 1);
    ir_id type = ir_is_pointer(m, pointer) ? ir_pointee(m, pointer) : IR_NONE;
    ir_shape shape = ir_shape_of_type(m, type);
    if (ir_shape_of(m, x).kind != IR_KIND_FLOAT || ir_type_of(m, x) != ir_type_of(m, id) ||
        (op == IR_OP_MODF ? type != ir_type_of(m, x)
                          : shape.kind != IR_KIND_INT || shape.lanes != ir_shape_of(m, x).lanes))
        return id;
    ir_id pair = build_pair(b, op, x, type);
    ir_id second = ir_build_extract(b, pair, 1);
    ir_build(b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(pointer, second)));
    return ir_build_extract(b, pair, 0);
}

static ir_id rewrite_extended(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    if (ir_operand_count(m, id) < FIRST || ir_op_of(m, ir_operand(m, id, 1)) != IR_OP_LITERAL)
        return id;
    ir_id set = ir_operand(m, id, 0);
    uint32_t number = ir_literal(m, ir_operand(m, id, 1), 0);
    if (ir_text_begins(m, set, "NonSemantic.") && ir_type_of(m, id) == IR_VOID)
        return IR_NONE;
    if (ir_text_is(m, set, "SPV_AMD_shader_trinary_minmax"))
        return build_trinary(b, id, number);
    if (ir_text_is(m, set, "GLSL.std.450") && (number == SpvGlsl_Modf || number == SpvGlsl_Frexp))
        return store_second_result(b, id, number == SpvGlsl_Modf ? IR_OP_MODF : IR_OP_FREXP);
    if (!ir_text_is(m, set, "OpenCL.std"))
        return id;
    if (number == SpvOpencl_shuffle || number == SpvOpencl_shuffle2)
        return build_shuffle(b, id, number == SpvOpencl_shuffle ? 1 : 2);
    /* Nothing is printed, and the result says that all went well. */
    return number == SpvOpencl_printf && ir_shape_of(m, id).kind ? ir_null(m, ir_type_of(m, id)) : id;
}

static ir_id build_integer_function(ir_builder *b, ir_id id)
{
    const ir_module *m = b->m;
    uint32_t opcode = ir_carried_opcode(m, id);
    ir_op op = ir_lanewise_equivalent(opcode);
    uint32_t count = op == IR_OP_CLZ || op == IR_OP_CTZ ? 1 : 2;
    if (op == IR_OP_NONE || !has_operands_like_result(m, id, 0, count, IR_KIND_INT))
        return id;
    ir_id type = ir_type_of(m, id);
    ir_id x = ir_build_cast(b, type, ir_operand(m, id, 0));
    ir_id y = ir_build_cast(b, type, ir_operand(m, id, count - 1));
    if (op == IR_OP_IMUL)
        y = IR_EMIT(b, IR_APPLY(opcode == SpvOpIMul32x16INTEL ? IR_OP_SSHR : IR_OP_USHR, IR_X(ISHL, y, IR_WIDTH(-16)),
                                IR_WIDTH(-16)));
    return ir_build(b, IR_RECIPE(.op = op, .type = type, .operands = (const ir_id[]){x, y}, .operand_count = count));
}

/* The mask of the active lanes that hold the same value. */
static ir_id build_partition(ir_builder *b, ir_id id, uint32_t width)
{
    ir_module *m = b->m;
    ir_id value = ir_operand_count(m, id) == 1 ? ir_operand(m, id, 0) : IR_NONE;
    ir_shape shape = ir_shape_of(m, value);
    if (!shape.kind || !ir_same_shape(ir_shape_of(m, id), (ir_shape){IR_KIND_INT, 32, 4, 0}))
        return id;
    ir_op equals = shape.kind == IR_KIND_FLOAT ? IR_OP_FEQ : shape.kind == IR_KIND_INT ? IR_OP_IEQ : IR_OP_BEQ;
    ir_id scope = ir_constant_u32(m, SpvScopeSubgroup);
    ir_id none = ir_constant_u32(m, 0);
    ir_id own = ir_build_system_value(b, SpvBuiltInSubgroupLocalInvocationId, ir_type_of(m, none));
    ir_id bits = IR_EMIT(b, IR_X(ISHL, ir_constant_u32(m, 1), own));
    for (uint32_t lane = 0; lane < width; lane++) {
        ir_id other = ir_constant_u32(m, lane);
        other = ir_build(b, IR_RECIPE(IR_OP_LANE_SHUFFLE, 0, ir_type_of(m, value), IR_OPERANDS(scope, value, other)));
        ir_id same = IR_EMIT_WITH(b, IR_EXACT, IR_APPLY(equals, value, other));
        same = shape.lanes > 1 ? IR_EMIT(b, IR_X(ALL, same)) : same;
        bits = IR_EMIT(b, IR_X(SELECT, same, IR_X(IOR, bits, IR_BITS(1U << lane)), bits));
    }
    ir_id mask = IR_VECTOR(b, bits, none, none, none);
    ir_id yes = ir_constant(m, IR_BOOL, true);
    ir_id active = ir_build(b, IR_RECIPE(IR_OP_BALLOT, 0, ir_type_of(m, mask), IR_OPERANDS(scope, yes)));
    return IR_EMIT(b, IR_X(IAND, ir_type_of(m, id), mask, active));
}

/* Every texel is resident, and the code for that is 1. */
static ir_id make_resident(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id type = ir_type_of(m, id);
    ir_id texel = ir_duplicate(m, id);
    ir_at(m, texel)->type = ir_operand(m, type, 1);
    ir_literals(m, texel)[0] &= ~(uint32_t)IR_TEXTURE_SPARSE;
    texel = ir_build_node(b, texel);
    ir_id code = ir_constant(m, ir_operand(m, type, 0), 1);
    return ir_build(b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = type, IR_OPERANDS(code, texel)));
}

static ir_id rewrite(ir_builder *b, ir_id id, const void *user)
{
    const ir_cpu *c = user;
    ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    if (op >= IR_OP_SAMPLE && op <= IR_OP_IMAGE_READ && ir_literal(m, id, 0) & IR_TEXTURE_SPARSE)
        return make_resident(b, id);
    if (op == IR_OP_IS_RESIDENT)
        return IR_EMIT(b, IR_X(INE, ir_operand(m, id, 0), IR_K(0)));
    switch (ir_carried_opcode(m, id)) {
    case SpvOpLifetimeStart:
    case SpvOpLifetimeStop:
    case SpvOpUntypedPrefetchKHR:
    case SpvOpAssumeTrueKHR:
    case SpvOpBeginInvocationInterlockEXT: /* No two fragments overlap. */
    case SpvOpEndInvocationInterlockEXT:
        return ir_type_of(m, id) > IR_VOID ? id : IR_NONE;
    case SpvOpExpectKHR:
        return ir_operand_count(m, id) && ir_type_of(m, ir_operand(m, id, 0)) == ir_type_of(m, id)
                   ? ir_operand(m, id, 0)
                   : id;
    case SpvOpGroupNonUniformPartitionEXT:
        return build_partition(b, id, c->width);
    case SpvOpExtInst:
        return rewrite_extended(b, id);
    default:
        return build_integer_function(b, id);
    }
}

void ir_cpu_rewrite_rare(ir_cpu *c)
{
    ir_rewrite_each(c->m, IR_OP_NONE, rewrite, c);
}
