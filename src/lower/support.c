#include "lower/support.h"

#include "analysis/pointers.h"
#include "ir/control.h"
#include "ir/memory.h"
#include "ir/types.h"

/* What each opcode asks of a target. docs/targets.md lists the same. */
typedef enum demand { COMPOUND, CORE, DIVISION, OPENCL_FUNCTION } demand;

static demand demand_of(ir_op op)
{
    /* clang-format off */
    switch (op) {
    case IR_OP_NOT: case IR_OP_AND: case IR_OP_OR: case IR_OP_BEQ: case IR_OP_BNE:
    case IR_OP_INEG: case IR_OP_INOT: case IR_OP_IADD: case IR_OP_ISUB: case IR_OP_IMUL:
    case IR_OP_IAND: case IR_OP_IOR: case IR_OP_IXOR: case IR_OP_ISHL: case IR_OP_USHR: case IR_OP_SSHR:
    case IR_OP_SMIN: case IR_OP_UMIN: case IR_OP_SMAX: case IR_OP_UMAX:
    case IR_OP_IEQ: case IR_OP_INE: case IR_OP_ULT: case IR_OP_ULE: case IR_OP_UGT: case IR_OP_UGE:
    case IR_OP_SLT: case IR_OP_SLE: case IR_OP_SGT: case IR_OP_SGE:
    case IR_OP_FNEG: case IR_OP_FABS: case IR_OP_FLOOR: case IR_OP_SIN: case IR_OP_COS: case IR_OP_EXP2:
    case IR_OP_LOG2: case IR_OP_SQRT: case IR_OP_RSQRT: case IR_OP_FADD: case IR_OP_FSUB: case IR_OP_FMUL:
    case IR_OP_FDIV: case IR_OP_NMIN: case IR_OP_NMAX: case IR_OP_FMIN: case IR_OP_FMAX: case IR_OP_FMA:
    case IR_OP_FUSED_FMA:
    case IR_OP_FEQ: case IR_OP_FNEU: case IR_OP_FLT: case IR_OP_FLE: case IR_OP_FGT: case IR_OP_FGE:
        return CORE;
    case IR_OP_UDIV: case IR_OP_UMOD: case IR_OP_SDIV: case IR_OP_SREM:
        return DIVISION;
    case IR_OP_ATAN2: case IR_OP_POW: case IR_OP_FREM: case IR_OP_FMOD: case IR_OP_ATAN2PI: case IR_OP_POWR:
    case IR_OP_REMAINDER: case IR_OP_CL_FMOD: case IR_OP_POWN: case IR_OP_ROOTN:
        return OPENCL_FUNCTION;
    default:
        return (op >= IR_OP_TAN && op <= IR_OP_LOG) || (op >= IR_OP_ACOSPI && op <= IR_OP_TGAMMA) ? OPENCL_FUNCTION
                                                                                                  : COMPOUND;
    }
    /* clang-format on */
}

bool ir_is_library_function(ir_op op)
{
    return demand_of(op) == OPENCL_FUNCTION;
}

static bool is_arithmetic(ir_op op)
{
    return (op >= IR_OP_QUANTIZE && op <= IR_OP_SIGN_SELECT) || op == IR_OP_EXTRACT_DYNAMIC ||
           op == IR_OP_INSERT_DYNAMIC || op == IR_OP_S2U_SAT || op == IR_OP_U2S_SAT || op == IR_OP_FWIDTH ||
           op == IR_OP_FWIDTH_FINE || op == IR_OP_FWIDTH_COARSE;
}

static bool is_conversion(ir_op op)
{
    return op >= IR_OP_UCONVERT && op <= IR_OP_S2F;
}

typedef struct checker {
    const ir_module *m;
    const ir_support *support;
    bool has_mesh_stage;
    bool checks_values;          /* Whether the module has a type that the target may lack. */
    bool is_passed[IR_OP_COUNT]; /* Arithmetic that the target is known to have. */
} checker;

static bool has(const checker *c, uint32_t features)
{
    return c->support->features & features;
}

/* Each of these gives NULL, or what the target lacks. */

static const char *check_operation(const checker *c, ir_op op)
{
    demand d = demand_of(op);
    if (d == DIVISION)
        return has(c, SHALE_TARGET_INTEGER_DIVISION) ? NULL : "integer division";
    if (d == CORE ? !ir_op_set_has(&c->support->missing_operations, op)
                  : ir_op_set_has(&c->support->extra_operations, op))
        return NULL;
    if (d == OPENCL_FUNCTION && c->m->environment == SHALE_ENVIRONMENT_OPENCL)
        return has(c, SHALE_TARGET_OPENCL_LIBRARY) ? NULL : "this function at OpenCL's precision";
    return "this operation";
}

static const char *check_computing_with(const checker *c, ir_op op, ir_shape shape)
{
    bool is_float = shape.kind == IR_KIND_FLOAT;
    if (shape.lanes > c->support->vector_width)
        return "arithmetic on vectors this wide";
    if (shape.bits == 64 && !has(c, is_float ? SHALE_TARGET_FLOAT64 : SHALE_TARGET_INT64))
        return is_float ? "arithmetic on doubles" : "arithmetic on 64-bit integers";
    if (is_conversion(op))
        return NULL;
    if (shape.bits == 16 && !has(c, is_float ? SHALE_TARGET_FLOAT16 : SHALE_TARGET_INT16))
        return "16-bit arithmetic";
    return shape.bits == 8 && !has(c, SHALE_TARGET_INT8) ? "8-bit arithmetic" : NULL;
}

static const char *check_arithmetic(const checker *c, ir_id id)
{
    const ir_module *m = c->m;
    ir_op op = ir_op_of(m, id);
    if (ir_op_of(m, ir_type_of(m, id)) == IR_OP_TYPE_CARRIED) /* A cooperative matrix: see check_value. */
        return NULL;
    if (op >= IR_OP_NOT && op <= IR_OP_BNE && !has(c, SHALE_TARGET_BOOLEANS))
        return "booleans";
    uint32_t usual_rounding = ir_shape_of(m, id).kind == IR_KIND_FLOAT ? IR_ROUND_EVEN : IR_ROUND_ZERO;
    if (is_conversion(op) && ir_has_flag(m, id, (IR_ROUNDING | IR_SATURATE) & ~usual_rounding))
        return "conversions that round or saturate";
    const char *lacked = is_arithmetic(op) ? check_operation(c, op) : NULL;
    lacked = lacked ? lacked : check_computing_with(c, op, ir_shape_of(m, id));
    for (uint32_t i = 0; !lacked && i < ir_operand_count(m, id); i++)
        lacked = check_computing_with(c, op, ir_shape_of(m, ir_operand(m, id, i)));
    return lacked;
}

/* Handles, ray payloads and a mesh shader's outputs have no addresses. */
static bool stays_behind_pointers(const checker *c, uint32_t storage)
{
    /* clang-format off */
    switch (storage) {
    case SpvStorageClassInput: case SpvStorageClassOutput:
        return c->has_mesh_stage;
    case SpvStorageClassUniform: case SpvStorageClassStorageBuffer: case SpvStorageClassPushConstant:
    case SpvStorageClassPhysicalStorageBuffer: case SpvStorageClassWorkgroup: case SpvStorageClassCrossWorkgroup:
    case SpvStorageClassGeneric: case SpvStorageClassPrivate: case SpvStorageClassFunction:
    case SpvStorageClassAtomicCounter:
        return false;
    default:
        return true;
    }
    /* clang-format on */
}

static const char *check_pointer_access(const checker *c, ir_id id)
{
    const ir_module *m = c->m;
    ir_id pointer = ir_operand(m, id, 0);
    ir_id type = ir_without_arrays(m, ir_pointee(m, pointer));
    ir_id whole = ir_without_arrays(m, ir_pointee(m, ir_pointer_root(m, pointer)));
    bool is_handle = ir_type_has_trait(m, type, IR_TYPE_OPAQUE) && ir_op_of(m, type) != IR_OP_TYPE_POINTER;
    if (is_handle || ir_op_of(m, type) == IR_OP_TYPE_CARRIED || ir_op_of(m, whole) == IR_OP_TYPE_CARRIED)
        return NULL;
    uint32_t storage = ir_storage(m, pointer);
    return stays_behind_pointers(c, storage) && storage != SpvStorageClassUniformConstant ? NULL
                                                                                          : "access through pointers";
}

/* No arithmetic can stand in for these, so their 64-bit numbers are put together and taken apart right at them. */
static bool takes_word_pairs(ir_op op)
{
    return (op >= IR_OP_ATOMIC_LOAD && op <= IR_OP_ATOMIC_COMPARE_SWAP) || op == IR_OP_ATOMIC_MEMORY ||
           (op >= IR_OP_FETCH && op <= IR_OP_IMAGE_WRITE) || op == IR_OP_CARRIED || op == IR_OP_BITCAST ||
           op == IR_OP_CONSTRUCT || op == IR_OP_EXTRACT || (op >= IR_OP_REGISTER && op <= IR_OP_STORE_REGISTER);
}

static const char *check_value(const checker *c, ir_op user, ir_id value)
{
    const ir_module *m = c->m;
    ir_id type = ir_type_of(m, value);
    if (ir_shape_of_type(m, type).bits == 64 && !has(c, SHALE_TARGET_INT64 | SHALE_TARGET_FLOAT64) &&
        !(has(c, SHALE_TARGET_WORD_PAIRS) && takes_word_pairs(user)))
        return "64-bit values";
    bool is_cooperative =
        ir_op_of(m, type) == IR_OP_TYPE_CARRIED && (ir_literal(m, type, 0) == SpvOpTypeCooperativeMatrixKHR ||
                                                    ir_literal(m, type, 0) == SpvOpTypeCooperativeMatrixNV);
    return is_cooperative && !has(c, SHALE_TARGET_COOPERATIVE_MATRICES) ? "cooperative matrices" : NULL;
}

static const char *check_choice(const checker *c, ir_id id)
{
    const ir_module *m = c->m;
    if (ir_op_of(m, id) == IR_OP_PHI && !has(c, SHALE_TARGET_PHIS))
        return "phis";
    if (ir_is_aggregate(m, ir_type_of(m, id)))
        return "aggregates as values";
    if (ir_shape_of(m, id).kind == IR_KIND_BOOL && !has(c, SHALE_TARGET_BOOLEANS))
        return "booleans";
    return ir_shape_of(m, id).lanes > c->support->vector_width ? "choices between vectors this wide" : NULL;
}

static const char *check_instruction(const checker *c, ir_id id)
{
    const ir_module *m = c->m;
    ir_op op = ir_op_of(m, id);
    if (is_arithmetic(op) || is_conversion(op))
        return check_arithmetic(c, id);
    if (op == IR_OP_PHI || op == IR_OP_SELECT)
        return check_choice(c, id);
    if (op == IR_OP_COPY_MEMORY || op == IR_OP_COPY_MEMORY_SIZED || op == IR_OP_COPY_LOGICAL)
        return "copies";
    if (op == IR_OP_LOAD || op == IR_OP_STORE || op == IR_OP_ARRAY_LENGTH ||
        (op >= IR_OP_ATOMIC_LOAD && op <= IR_OP_ATOMIC_COMPARE_SWAP))
        return check_pointer_access(c, id);
    if (op == IR_OP_LOAD_MEMORY || op == IR_OP_STORE_MEMORY) {
        ir_id value = op == IR_OP_LOAD_MEMORY ? id : ir_operand(m, id, IR_ACCESS_VALUE);
        return ir_shape_of(m, value).bits < 32 && !has(c, SHALE_TARGET_SMALL_ACCESSES) ? "8- and 16-bit accesses"
                                                                                       : NULL;
    }
    if (op == IR_OP_INSERT && ir_is_aggregate(m, ir_type_of(m, id)))
        return "aggregates as values";
    return op == IR_OP_CALL && !has(c, SHALE_TARGET_CALLS) ? "calls" : NULL;
}

static bool is_ordinary(const checker *c, ir_id value)
{
    ir_shape shape = ir_shape_of(c->m, value);
    return (shape.bits == 32 || shape.bits == 1) && shape.lanes <= c->support->vector_width;
}

/* Whether it is arithmetic of which only the opcode matters. */
static bool is_ordinary_arithmetic(const checker *c, ir_id id)
{
    bool is_so = is_arithmetic(ir_op_of(c->m, id)) && is_ordinary(c, id);
    for (uint32_t i = ir_operand_count(c->m, id); is_so && i--;)
        is_so = is_ordinary(c, ir_operand(c->m, id, i));
    return is_so;
}

static void check_function(checker *c, ir_id function)
{
    const ir_module *m = c->m;
    IR_WALK(m, id, function) {
        if (ir_op_of(m, id) == IR_OP_REGION || (ir_op_of(m, id) == IR_OP_EXTRACT && !c->checks_values))
            continue;
        if (is_ordinary_arithmetic(c, id)) {
            if (c->is_passed[ir_op_of(m, id)])
                continue;
            c->is_passed[ir_op_of(m, id)] = true;
        }
        const char *lacked = check_instruction(c, id);
        lacked = lacked || !c->checks_values ? lacked : check_value(c, ir_op_of(m, id), id);
        for (uint32_t i = 0; !lacked && c->checks_values && i < ir_operand_count(m, id); i++)
            lacked = check_value(c, ir_op_of(m, id), ir_operand(m, id, i));
        if (lacked)
            ir_fail(m->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(m, id),
                    "the target lacks %s, which lowering cannot avoid here (%s)", lacked, ir_op_name(ir_op_of(m, id)));
    }
}

void ir_require_support(const ir_module *m, const ir_support *support)
{
    checker c = {.m = m, .support = support};
    c.checks_values = m->has_made[IR_OP_TYPE_CARRIED] ||
                      (ir_has_made_width(m, IR_KIND_OTHER, 64) && !has(&c, SHALE_TARGET_INT64 | SHALE_TARGET_FLOAT64));
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        c.has_mesh_stage |= ir_literal(m, entry, 0) == SpvExecutionModelMeshEXT ||
                            ir_literal(m, entry, 0) == SpvExecutionModelMeshNV ||
                            ir_literal(m, entry, 0) == SpvExecutionModelTaskNV;
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        check_function(&c, function);
}
