/* Small steps of building LLVM IR, on scalars and vectors alike. */
#include "llvm/translate.h"

#include <string.h>

enum { MOST_LANES = 128, MOST_ARGUMENTS = 32 };

static uint32_t width_of_type(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetVectorSize(type) : 0;
}

static LLVMTypeRef element_of_type(LLVMTypeRef type)
{
    return width_of_type(type) ? LLVMGetElementType(type) : type;
}

uint32_t ir_llvm_width(LLVMValueRef value)
{
    return width_of_type(LLVMTypeOf(value));
}

LLVMTypeRef ir_llvm_element(LLVMValueRef value)
{
    return element_of_type(LLVMTypeOf(value));
}

LLVMTypeRef ir_llvm_type_like(LLVMTypeRef scalar, LLVMValueRef like)
{
    return ir_llvm_width(like) ? LLVMVectorType(scalar, ir_llvm_width(like)) : scalar;
}

static LLVMValueRef repeat_constant(LLVMValueRef scalar, uint32_t width)
{
    LLVMValueRef lanes[MOST_LANES];
    for (uint32_t i = 0; i < width; i++)
        lanes[i] = scalar;
    return width ? LLVMConstVector(lanes, width) : scalar;
}

LLVMValueRef ir_llvm_splat(ir_llvm *t, LLVMValueRef value, uint32_t width)
{
    if (!width || ir_llvm_width(value))
        return value;
    if (LLVMIsConstant(value))
        return repeat_constant(value, width);
    LLVMValueRef nothing = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(value), width));
    LLVMValueRef first = LLVMBuildInsertElement(t->builder, nothing, value, ir_llvm_int(t->i32, 0), "");
    return LLVMBuildShuffleVector(t->builder, first, nothing, LLVMConstNull(LLVMVectorType(t->i32, width)), "");
}

void ir_llvm_unify(ir_llvm *t, LLVMValueRef *values, uint32_t count)
{
    uint32_t width = 0;
    for (uint32_t i = 0; i < count; i++)
        width = IR_MAX(width, ir_llvm_width(values[i]));
    for (uint32_t i = 0; i < count; i++)
        values[i] = ir_llvm_splat(t, values[i], width);
}

LLVMValueRef ir_llvm_int(LLVMTypeRef type, uint64_t value)
{
    LLVMTypeRef element = element_of_type(type);
    value &= ir_bit_mask(LLVMGetIntTypeWidth(element));
    return repeat_constant(LLVMConstInt(element, value, false), width_of_type(type));
}

LLVMValueRef ir_llvm_float(LLVMTypeRef type, double value)
{
    return repeat_constant(LLVMConstReal(element_of_type(type), value), width_of_type(type));
}

LLVMValueRef ir_llvm_binary(ir_llvm *t, LLVMOpcode op, LLVMValueRef a, LLVMValueRef b)
{
    LLVMValueRef both[] = {a, b};
    ir_llvm_unify(t, both, 2);
    return LLVMBuildBinOp(t->builder, op, both[0], both[1], "");
}

LLVMValueRef ir_llvm_compare(ir_llvm *t, LLVMIntPredicate predicate, LLVMValueRef a, LLVMValueRef b)
{
    LLVMValueRef both[] = {a, b};
    ir_llvm_unify(t, both, 2);
    return LLVMBuildICmp(t->builder, predicate, both[0], both[1], "");
}

LLVMValueRef ir_llvm_select(ir_llvm *t, LLVMValueRef condition, LLVMValueRef a, LLVMValueRef b)
{
    LLVMValueRef all[] = {condition, a, b};
    ir_llvm_unify(t, all, 3);
    return LLVMBuildSelect(t->builder, all[0], all[1], all[2], "");
}

LLVMValueRef ir_llvm_intrinsic(ir_llvm *t, const char *name, LLVMTypeRef *types, uint32_t type_count,
                               LLVMValueRef *arguments, uint32_t count)
{
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    if (!id)
        ir_fail(t->context, SHALE_ERROR_INTERNAL, SHALE_NO_OFFSET, "LLVM has no intrinsic %s", name);
    LLVMValueRef function = LLVMGetIntrinsicDeclaration(t->module, id, types, type_count);
    return LLVMBuildCall2(t->builder, LLVMGlobalGetValueType(function), function, arguments, count, "");
}

LLVMValueRef ir_llvm_apply(ir_llvm *t, const char *name, LLVMValueRef *arguments, uint32_t count)
{
    return ir_llvm_intrinsic(t, name, IR_LLVM_TYPES(LLVMTypeOf(arguments[0])), arguments, count);
}

LLVMValueRef ir_llvm_call(ir_llvm *t, const char *name, LLVMTypeRef result, LLVMValueRef *arguments, uint32_t count)
{
    LLVMTypeRef parameters[MOST_ARGUMENTS];
    for (uint32_t i = 0; i < count; i++)
        parameters[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(result, parameters, count, false);
    LLVMValueRef function = LLVMGetNamedFunction(t->module, name);
    if (!function)
        function = LLVMAddFunction(t->module, name, type);
    return LLVMBuildCall2(t->builder, type, function, arguments, count, "");
}

void ir_llvm_add_attribute(ir_llvm *t, LLVMValueRef function, LLVMAttributeIndex index, const char *name,
                           uint64_t value)
{
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddAttributeAtIndex(function, index, LLVMCreateEnumAttribute(t->llvm, kind, value));
}

LLVMBasicBlockRef ir_llvm_block(ir_llvm *t, const char *name)
{
    return LLVMAppendBasicBlockInContext(t->llvm, LLVMGetBasicBlockParent(LLVMGetInsertBlock(t->builder)), name);
}
