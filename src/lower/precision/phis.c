/*
 * Moves conversions across 32-bit phis, so that the phi has 16 bits: forward where every source is the same widening,
 * and backward where every use is the same narrowing. No result changes.
 *
 * Needs:  nothing.
 * Leaves: widenings that are no longer used.
 */
#include "ir/control.h"
#include "lower/passes.h"
#include "lower/precision/narrow.h"

static bool is_wide_phi(const ir_module *m, ir_id id)
{
    return ir_op_of(m, id) == IR_OP_PHI && ir_shape_of(m, id).bits == 32 && !ir_has_flag(m, id, IR_DISTINCT);
}

/* ---- Widenings, forward */

/* The widening that all sources but constants are like, or IR_NONE. */
static ir_id common_widening(const ir_module *m, ir_id target, uint32_t index)
{
    ir_id model = IR_NONE;
    bool has_constant = false;
    IR_FOR_EACH_EDGE(m, edge, target) {
        ir_id source = ir_operand(m, edge, index);
        if (ir_is_known_or_undefined(m, source) && ir_fit_in_16_bits(m, source) == IR_FITS_EXACTLY) {
            has_constant = true;
            continue;
        }
        if (!ir_is_widening(m, source) || (model && ir_op_of(m, source) != ir_op_of(m, model)))
            return IR_NONE;
        model = source;
    }
    if (!model || !ir_can_compute_with(m, ir_type_of(m, ir_operand(m, model, 0))))
        return IR_NONE;
    /* A constant was judged by the signedness of its type. */
    bool is_signed = ir_shape_of(m, model).traits & IR_TYPE_SIGNED;
    return has_constant && is_signed != (ir_op_of(m, model) == IR_OP_SCONVERT) ? IR_NONE : model;
}

/* Gives the phi that takes this one's place. */
static ir_id move_widening(ir_module *m, ir_id target, ir_id phi, uint32_t index, ir_op widening, ir_id after_phis)
{
    ir_id type = ir_resized_type(m, ir_type_of(m, phi), 16);
    IR_FOR_EACH_EDGE(m, edge, target) {
        ir_id source = ir_operand(m, edge, index);
        ir_builder b = ir_builder_before(m, edge == target ? ir_parent(m, target) : edge);
        source = ir_is_widening(m, source) ? ir_operand(m, source, 0) : ir_narrow_constant(m, source);
        source = ir_build_cast(&b, type, source);
        ir_set_operand(m, edge, index, source);
    }
    ir_id narrow = ir_add_phi(m, phi, type);
    ir_builder b = ir_builder_before(m, after_phis);
    ir_replace(m, phi, ir_build(&b, IR_RECIPE(.op = widening, .type = ir_type_of(m, phi), IR_OPERANDS(narrow))));
    return narrow;
}

static bool move_widenings(ir_module *m, ir_id target)
{
    bool changed = false;
    uint32_t index = 0;
    ir_id after_phis = ir_skip_phis(m, target);
    IR_FOR_EACH_PHI(m, phi, target) {
        ir_id model = is_wide_phi(m, phi) ? common_widening(m, target, index) : IR_NONE;
        if (model) {
            phi = move_widening(m, target, phi, index, ir_op_of(m, model), after_phis);
            changed = true;
        }
        index++;
    }
    return changed;
}

/* ---- Narrowings, backward. A phi's `scratch` is the narrowing that all its uses are like. */

enum { USES_DISAGREE = IR_HEADER };

static void note_uses(ir_module *m, ir_id user)
{
    for (uint32_t i = 0; i < ir_operand_count(m, user); i++) {
        ir_id phi = ir_operand(m, user, i);
        if (!is_wide_phi(m, phi))
            continue;
        ir_id model = ir_at(m, phi)->scratch ? ir_at(m, phi)->scratch : user;
        /* Shaders may only state a rounding mode where the result goes straight to memory. */
        bool agrees = ir_is_narrowing(m, user) && !ir_has_flag(m, user, IR_ROUNDING) &&
                      ir_op_of(m, user) == ir_op_of(m, model) && ir_type_of(m, user) == ir_type_of(m, model);
        ir_at(m, phi)->scratch = agrees ? model : USES_DISAGREE;
    }
}

static bool move_narrowings(ir_module *m, ir_id target)
{
    bool changed = false;
    uint32_t index = 0;
    for (ir_id phi = ir_next(m, target); ir_op_of(m, phi) == IR_OP_PHI; phi = ir_next(m, phi), index++) {
        ir_id model = ir_at(m, phi)->scratch;
        if (model <= USES_DISAGREE || !ir_can_compute_with(m, ir_type_of(m, model)))
            continue;
        IR_FOR_EACH_EDGE(m, edge, target) {
            ir_builder b = ir_builder_before(m, edge == target ? ir_parent(m, target) : edge);
            ir_id source = ir_build(&b, IR_RECIPE(.op = ir_op_of(m, model), .type = ir_type_of(m, model),
                                                  IR_OPERANDS(ir_operand(m, edge, index))));
            ir_set_operand(m, edge, index, source);
        }
        ir_at(m, phi)->type = ir_type_of(m, model);
        ir_at(m, phi)->flags &= ~(uint32_t)IR_RELAXED;
        changed = true;
    }
    return changed;
}

static bool is_target(const ir_module *m, ir_id id)
{
    return ir_op_of(m, id) == IR_OP_REGION || ir_has_trait(m, id, IR_CONSTRUCT);
}

static bool narrow_function(ir_module *m, ir_id function)
{
    bool changed = false;
    IR_WALK(m, id, function) {
        /* After the construct's inside, so that a widening passes through nested ones in one go. */
        if (ir_op_of(m, ir_previous(m, id)) != IR_OP_PHI && ir_op_of(m, id) == IR_OP_PHI) {
            ir_id target = ir_previous(m, id);
            changed |= move_widenings(m, target);
            id = ir_next(m, target);
        }
    }
    IR_WALK(m, id, function)
        note_uses(m, id);
    IR_WALK(m, id, function) {
        if (is_target(m, id))
            changed |= move_narrowings(m, id);
        else if (ir_is_spent_conversion(m, id))
            ir_replace(m, id, ir_operand(m, id, 0));
    }
    return changed;
}

bool ir_narrow_phis(ir_module *m, const ir_narrow_phis_arguments *arguments)
{
    (void)arguments;
    ir_clear_scratch(m);
    bool changed = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        changed |= narrow_function(m, function);
    return changed;
}
