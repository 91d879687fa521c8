/* Hands each instruction to whatever translates it, and does built-ins and barriers. */
#include "ir/carried.h"
#include "ir/io.h"
#include "llvm/gpu/gpu.h"

static LLVMTypeRef translate_type(const ir_gpu *g, ir_id type, ir_id user)
{
    const ir_module *m = g->m;
    LLVMContextRef llvm = g->t->llvm;
    LLVMTypeRef descriptor = LLVMPointerTypeInContext(llvm, g->backend->read_only_space);
    uint32_t count = ir_part_count(m, type);
    switch (ir_op_of(m, type)) {
    case IR_OP_TYPE_IMAGE:
    case IR_OP_TYPE_SAMPLER:
    case IR_OP_TYPE_SAMPLED_IMAGE:
        return LLVMStructTypeInContext(llvm, IR_LLVM_TYPES(descriptor, descriptor), false);
    case IR_OP_TYPE_POINTER:
        if (ir_literal(m, type, 0) != SpvStorageClassUniformConstant)
            ir_gpu_refuse(g, user, "pointers to handles, matrices or descriptors as values");
        return descriptor;
    case IR_OP_TYPE_ARRAY:
        return LLVMArrayType2(translate_type(g, ir_part_type(m, type, 0), user), count);
    case IR_OP_TYPE_STRUCT: {
        LLVMTypeRef *members = (LLVMTypeRef *)ir_scratch(g->t->context, count, sizeof(LLVMTypeRef));
        for (uint32_t i = 0; i < count; i++)
            members[i] = translate_type(g, ir_part_type(m, type, i), user);
        return LLVMStructTypeInContext(llvm, members, count,
                                       ir_find_decoration(m, type, IR_WHOLE, SpvDecorationCPacked) != IR_NONE);
    }
    default:
        return ir_llvm_type(g->t, type);
    }
}

LLVMTypeRef ir_gpu_type(const ir_gpu *g, ir_id value)
{
    return translate_type(g, ir_type_of(g->m, value), value);
}

uint32_t ir_gpu_known(const ir_gpu *g, ir_id id, uint32_t operand)
{
    uint64_t bits = 0;
    if (!ir_known_splat(g->m, ir_operand(g->m, id, operand), &bits))
        ir_gpu_refuse(g, id, "%s whose scope, semantics or component is computed", ir_op_name(ir_op_of(g->m, id)));
    return (uint32_t)bits;
}

static bool is_integer(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMIntegerTypeKind;
}

LLVMValueRef ir_gpu_widen(const ir_gpu *g, LLVMValueRef value, bool is_signed)
{
    return is_integer(LLVMTypeOf(value)) ? LLVMBuildIntCast2(g->b, value, g->t->i32, is_signed, "")
                                         : LLVMBuildFPCast(g->b, value, g->t->f32, "");
}

LLVMValueRef ir_gpu_narrow(const ir_gpu *g, LLVMValueRef value, LLVMTypeRef type)
{
    if (LLVMTypeOf(value) == type)
        return value;
    if (is_integer(type))
        return LLVMBuildIntCast2(g->b, is_integer(LLVMTypeOf(value)) ? value : ir_gpu_cast(g, value, g->t->i32), type,
                                 false, "");
    return LLVMBuildFPCast(g->b, is_integer(LLVMTypeOf(value)) ? ir_gpu_cast(g, value, g->t->f32) : value, type, "");
}

void ir_gpu_set_lanes(ir_gpu *g, ir_id id, LLVMValueRef *lanes)
{
    ir_shape shape = ir_shape_of(g->m, id);
    LLVMTypeRef type = ir_llvm_scalar_type(g->t, shape);
    for (uint32_t i = 0; i < shape.lanes; i++)
        lanes[i] = ir_gpu_narrow(g, lanes[i], type);
    g->t->values[id] = ir_llvm_join(g->t, lanes, shape.lanes);
}

LLVMValueRef ir_gpu_bits(const ir_gpu *g, LLVMValueRef word, uint32_t first, uint32_t count)
{
    word = LLVMBuildLShr(g->b, word, ir_gpu_u32(g, first), "");
    return LLVMBuildAnd(g->b, word, ir_llvm_int(g->t->i32, ir_bit_mask(count)), "");
}

static LLVMValueRef built_in_part(ir_gpu *g, uint32_t built_in, uint32_t axis)
{
    if (built_in == SpvBuiltInDeviceIndex)
        return ir_gpu_u32(g, 0);
    if (built_in == SpvBuiltInEnqueuedWorkgroupSize)
        built_in = SpvBuiltInWorkgroupSize;
    if (built_in == SpvBuiltInWorkgroupSize && g->workgroup_size[0] && axis < 3)
        return ir_gpu_u32(g, g->workgroup_size[axis]);
    if (built_in != SpvBuiltInGlobalSize || !g->is_compute || axis >= 3)
        return g->backend->built_in(g, built_in, axis);
    LLVMValueRef groups = LLVMBuildZExt(g->b, built_in_part(g, SpvBuiltInNumWorkgroups, axis), g->t->i64, "");
    LLVMValueRef size = LLVMBuildZExt(g->b, built_in_part(g, SpvBuiltInWorkgroupSize, axis), g->t->i64, "");
    return LLVMBuildMul(g->b, groups, size, "");
}

static void translate_built_in(ir_gpu *g, ir_id id)
{
    uint32_t built_in = ir_literal(g->m, id, 0);
    LLVMValueRef lanes[IR_MAX_LANES];
    for (uint32_t i = 0; i < ir_shape_of(g->m, id).lanes; i++) {
        lanes[i] = built_in_part(g, built_in, i);
        const char *name = ir_spv_enumerant_name(SpvKindBuiltIn, built_in);
        if (!lanes[i])
            ir_gpu_refuse(g, id, "built-in %s", name ? name : "of this kind");
    }
    ir_gpu_set_lanes(g, id, lanes);
}

static void translate_barrier(ir_gpu *g, ir_id id)
{
    bool waits = ir_op_of(g->m, id) == IR_OP_CONTROL_BARRIER;
    ir_gpu_order(g, id, waits, SpvMemorySemanticsReleaseMask);
    if (waits && ir_gpu_known(g, id, 0) < SpvScopeWorkgroup)
        ir_gpu_refuse(g, id, "barriers across workgroups");
    if (waits)
        g->backend->barrier(g, ir_gpu_known(g, id, 0));
    ir_gpu_order(g, id, waits, SpvMemorySemanticsAcquireMask);
}

/* Only a kernel's argument is still an aggregate. */
static bool extract_from_aggregate(ir_gpu *g, ir_id id)
{
    if (ir_op_of(g->m, id) != IR_OP_EXTRACT || ir_shape_of(g->m, ir_operand(g->m, id, 0)).kind)
        return false;
    LLVMValueRef value = ir_llvm_operand(g->t, id, 0);
    for (uint32_t i = 0; i < ir_literal_count(g->m, id); i++)
        value = ir_llvm_width(value) ? ir_gpu_lane(g, value, ir_literal(g->m, id, i))
                                     : LLVMBuildExtractValue(g->b, value, ir_literal(g->m, id, i), "");
    g->t->values[id] = value;
    return true;
}

void ir_gpu_translate(ir_gpu *g, ir_id id)
{
    ir_op op = ir_op_of(g->m, id);
    if (ir_gpu_is_trinary(g->m, id))
        g->t->values[id] = ir_gpu_trinary(g, id);
    /* The other carried instructions that have not been refused are hints. */
    if (ir_carried_opcode(g->m, id) == SpvOpExpectKHR)
        g->t->values[id] = ir_llvm_operand(g->t, id, 0);
    if (ir_carried_opcode(g->m, id) != SpvOpNop || g->backend->translate(g, id))
        return;
    if (ir_is_system_value_op(op))
        translate_built_in(g, id);
    else if (op == IR_OP_CONTROL_BARRIER || op == IR_OP_MEMORY_BARRIER)
        translate_barrier(g, id);
    else if (op >= IR_OP_SDOT && op <= IR_OP_SUDOT_SAT)
        g->t->values[id] = ir_gpu_dot(g, id);
    else if (op >= IR_OP_DDX && op <= IR_OP_DDY_COARSE)
        ir_gpu_refuse(g, id, "derivatives outside fragment shaders");
    else if (op == IR_OP_VARIABLE)
        ir_gpu_refuse(g, id, "variables that hold handles");
    else if (!ir_llvm_translate(g->t, id) && !ir_gpu_translate_memory(g, id) && !extract_from_aggregate(g, id))
        ir_gpu_refuse(g, id, "%s", ir_op_name(op));
}
