/*
 * Reads push constants from a uniform buffer.
 *
 * Needs:  nothing.
 * Leaves: no PushConstant pointer. The bytes keep their offsets.
 */
#include "lower/passes.h"
#include "lower/resources/globals.h"

static ir_id uniform_pointer(ir_module *m, ir_id type, const void *user)
{
    (void)user;
    if (ir_literal(m, type, 0) != SpvStorageClassPushConstant)
        return type;
    return ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_POINTER, IR_OPERANDS(ir_operand(m, type, 0)),
                                  IR_LITERALS(SpvStorageClassUniform, ir_literal(m, type, 1))));
}

bool ir_push_constants_to_ubo(ir_module *m, const ir_push_constants_to_ubo_arguments *arguments)
{
    uint32_t set = (uint32_t)arguments->set;
    uint32_t binding = IR_NEXT_BINDING;
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        if (ir_op_of(m, global) != IR_OP_VARIABLE || ir_storage(m, global) != SpvStorageClassPushConstant)
            continue;
        if (binding == IR_NEXT_BINDING)
            binding = ir_claim_bindings(m, set, (uint32_t)arguments->binding, 1);
        ir_decorate_with(m, global, IR_WHOLE, SpvDecorationBinding, binding);
        ir_decorate_with(m, global, IR_WHOLE, SpvDecorationDescriptorSet, set);
    }
    if (binding == IR_NEXT_BINDING)
        return false;
    ir_trade_capability(m, SpvCapabilityStoragePushConstant16, SpvCapabilityUniformAndStorageBuffer16BitAccess);
    ir_trade_capability(m, SpvCapabilityStoragePushConstant8, SpvCapabilityUniformAndStorageBuffer8BitAccess);
    return ir_replace_types(m, IR_OP_TYPE_POINTER, uniform_pointer, NULL);
}
