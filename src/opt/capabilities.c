#include "opt/capabilities.h"

#include "ir/notes.h"

void ir_note_global_features(ir_feature_use *used, const ir_module *m, ir_id global)
{
    ir_op op = ir_op_of(m, global);
    if (op == IR_OP_TYPE_INT) {
        used->int_widths |= ir_literal(m, global, 0);
    } else if (op == IR_OP_TYPE_FLOAT) {
        used->float_widths |= ir_literal(m, global, 0);
    } else if (op == IR_OP_VARIABLE) {
        uint32_t builtin = ir_decoration_value(m, global, IR_WHOLE, SpvDecorationBuiltIn, 0);
        used->has_subgroup_masks |= builtin >= SpvBuiltInSubgroupEqMask && builtin <= SpvBuiltInSubgroupLtMask;
    }
}

static bool uses_any(const ir_feature_use *used, ir_op first, ir_op last)
{
    for (uint32_t op = first; op <= last; op++)
        if (used->ops[op])
            return true;
    /* Nothing is known of what carried instructions need. */
    return used->ops[IR_OP_CARRIED] || used->ops[IR_OP_CARRIED_QUERY] || used->ops[IR_OP_CARRIED_PURE];
}

static bool is_subgroup_capability_needed(uint32_t capability, const ir_feature_use *used)
{
    switch (capability) {
    case SpvCapabilityGroupNonUniformVote:
        return uses_any(used, IR_OP_VOTE_ALL, IR_OP_QUAD_ANY);
    case SpvCapabilityGroupNonUniformBallot:
        return uses_any(used, IR_OP_BALLOT, IR_OP_BROADCAST) || used->has_subgroup_masks;
    case SpvCapabilityGroupNonUniformShuffle:
        return uses_any(used, IR_OP_LANE_SHUFFLE, IR_OP_LANE_XOR);
    case SpvCapabilityGroupNonUniformShuffleRelative:
        return uses_any(used, IR_OP_LANE_UP, IR_OP_LANE_DOWN);
    case SpvCapabilityGroupNonUniformQuad:
        return uses_any(used, IR_OP_QUAD_BROADCAST, IR_OP_QUAD_SWAP);
    case SpvCapabilityGroupNonUniformArithmetic:
    case SpvCapabilityGroupNonUniformClustered:
        return uses_any(used, IR_OP_GROUP_IADD, IR_OP_GROUP_XOR) || used->ops[IR_OP_BALLOT_COUNT];
    default:
        return true;
    }
}

static bool is_shader_capability_needed(uint32_t capability, const ir_feature_use *used)
{
    switch (capability) {
    case SpvCapabilityImageQuery:
        return uses_any(used, IR_OP_IMAGE_SIZE, IR_OP_IMAGE_LOD);
    case SpvCapabilityDerivativeControl:
        return uses_any(used, IR_OP_DDX_FINE, IR_OP_FWIDTH_COARSE);
    case SpvCapabilityInterpolationFunction:
        return uses_any(used, IR_OP_AT_CENTROID, IR_OP_AT_OFFSET);
    case SpvCapabilityDemoteToHelperInvocation:
        return uses_any(used, IR_OP_DEMOTE, IR_OP_IS_HELPER);
    default:
        return true;
    }
}

static bool is_needed(const ir_module *m, uint32_t capability, const ir_feature_use *used)
{
    switch (capability) {
    case SpvCapabilityInt8:
    case SpvCapabilityStorageBuffer8BitAccess:
    case SpvCapabilityUniformAndStorageBuffer8BitAccess:
    case SpvCapabilityStoragePushConstant8:
        return (used->int_widths | used->float_widths) & 8;
    case SpvCapabilityStorageBuffer16BitAccess:
    case SpvCapabilityUniformAndStorageBuffer16BitAccess:
    case SpvCapabilityStoragePushConstant16:
    case SpvCapabilityStorageInputOutput16:
        return (used->int_widths | used->float_widths) & 16;
    case SpvCapabilityInt16:
        return used->int_widths & 16;
    case SpvCapabilityInt64:
        return used->int_widths & 64;
    case SpvCapabilityFloat16:
        return used->float_widths & 16;
    case SpvCapabilityFloat64:
        return used->float_widths & 64;
    default:
        /* These imply a more general capability, which must not go with them. */
        if (!is_subgroup_capability_needed(capability, used))
            return !ir_declares_capability(m, SpvCapabilityGroupNonUniform);
        return is_shader_capability_needed(capability, used) || !ir_declares_capability(m, SpvCapabilityShader);
    }
}

bool ir_has_type_capabilities(const ir_module *m)
{
    static const ir_feature_use no_types = {.ops = {[IR_OP_CARRIED] = true}};
    IR_FOR_EACH(m, item, IR_HEADER)
        if (ir_op_of(m, item) == IR_OP_CAPABILITY && !is_needed(m, ir_literal(m, item, 0), &no_types))
            return true;
    return false;
}

bool ir_trim_capabilities(ir_module *m, const ir_feature_use *used)
{
    bool changed = false;
    IR_FOR_EACH(m, item, IR_HEADER) {
        if (ir_op_of(m, item) == IR_OP_CAPABILITY && !is_needed(m, ir_literal(m, item, 0), used)) {
            ir_remove(m, item);
            changed = true;
        }
    }
    return changed;
}
