/*
 * SPIR-V may use a value wherever its definition dominates; the IR only within its region. So a value that is used
 * past its construct leaves through a phi. Logical pointers and handles may not, and are worked out again instead.
 */
#include "spirv/read/reader.h"

enum { MAX_RECOMPUTED_CHAIN = 64 };

static uint32_t region_depth(const ir_module *m, ir_id region)
{
    uint32_t depth = 0;
    for (; !ir_is_global(m, region); region = ir_enclosing(m, region))
        depth++;
    return depth;
}

/* The value itself if `region` lies in its region; else the outermost construct that it must leave; else IR_NONE. */
static ir_id outermost_holder(const ir_module *m, ir_id value, ir_id region)
{
    uint32_t value_depth = region_depth(m, ir_parent(m, value));
    uint32_t use_depth = region_depth(m, region);
    ir_id user = IR_NONE;
    for (; use_depth > value_depth; use_depth--) {
        user = ir_parent(m, region);
        region = ir_parent(m, user);
    }
    for (; value_depth > use_depth; value_depth--)
        value = ir_enclosing(m, value);
    while (ir_parent(m, value) != region) {
        value = ir_enclosing(m, value);
        user = ir_parent(m, region);
        region = ir_parent(m, user);
    }
    return value == user || ir_is_global(m, value) ? IR_NONE : value;
}

/* A closed construct's `scratch` is its last phi, or itself. */
static ir_id thread(spv_reader *r, ir_id value, ir_id region)
{
    ir_module *m = r->m;
    ir_id construct = outermost_holder(m, value, region);
    if (!construct || construct == value)
        return construct;
    ir_id phi = ir_map_get(&r->threaded, ir_pair(construct, value));
    if (phi)
        return phi;
    IR_FOR_EACH_EDGE(m, jump, construct) {
        /* Nodes are made in the order of the program, so an older jump has not seen the value. */
        ir_id passed = jump > value ? thread(r, value, ir_parent(m, jump)) : IR_NONE;
        if (!passed)
            return IR_NONE;
        ir_append_operand(m, jump, passed);
    }
    phi = ir_add_phi(m, ir_at(m, construct)->scratch, ir_type_of(m, value));
    ir_at(m, phi)->flags = ir_at(m, value)->flags & (IR_RELAXED | IR_NON_UNIFORM);
    ir_at(m, construct)->scratch = phi;
    ir_map_set(r->context, &r->threaded, ir_pair(construct, value), phi);
    return phi;
}

static bool must_recompute(const ir_module *m, ir_id value)
{
    if (!ir_type_has_trait(m, ir_type_of(m, value), IR_TYPE_OPAQUE))
        return false;
    if (ir_op_of(m, value) == IR_OP_LOAD)
        return ir_storage(m, ir_operand(m, value, 0)) == SpvStorageClassUniformConstant;
    return ir_has_trait(m, value, IR_PURE);
}

static ir_id bring(spv_reader *r, ir_id value, uint32_t *budget)
{
    ir_module *m = r->m;
    if (ir_at(m, ir_parent(m, value))->scratch)
        return value;
    if (!*budget || !must_recompute(m, value) || !outermost_holder(m, value, r->region))
        return thread(r, value, r->region);
    --*budget;
    ir_id copy = ir_duplicate(m, value);
    for (uint32_t i = 0; i < ir_operand_count(m, copy); i++) {
        ir_id operand = bring(r, ir_operand(m, copy, i), budget);
        if (!operand)
            return IR_NONE;
        ir_set_operand(m, copy, i, operand);
    }
    ir_append(m, r->region, copy);
    return copy;
}

ir_id ir_spv_bring_into_scope(spv_reader *r, ir_id value)
{
    uint32_t budget = MAX_RECOMPUTED_CHAIN;
    return bring(r, value, &budget);
}
