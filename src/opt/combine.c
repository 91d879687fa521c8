/*
 * Merges an instruction into its only user, which the sweep cannot do because it knows no use counts: applies the rules
 * that need `single_use`, and lets an operation give the signedness that its result is cast to.
 *
 * Needs:  no dead code, which would count as uses. It hides patterns from other passes, so it runs last.
 * Leaves: no dead code.
 */
#include "ir/control.h"
#include "opt/algebra.h"
#include "opt/passes.h"

/* In `scratch`, above the number of uses: some user needs the type that the value has. */
enum { FIXED_SIGN = IR_USE_COUNT_MASK + 1 };

static bool is_sign_cast(const ir_module *m, ir_id id)
{
    return ir_op_of(m, id) == IR_OP_BITCAST && !ir_has_flag(m, id, IR_RELAXED | IR_DISTINCT) &&
           ir_same_shape(ir_shape_of(m, id), ir_shape_of(m, ir_operand(m, id, 0)));
}

static void add_uses(ir_module *m, ir_id id)
{
    uint32_t fixed = ir_has_trait(m, id, IR_ANY_SIGN) || is_sign_cast(m, id) ? 0 : FIXED_SIGN;
    for (uint32_t i = ir_operand_count(m, id); i--;) {
        ir_node *operand = ir_at(m, ir_operand(m, id, i));
        if (operand->parent > IR_FUNCTIONS)
            operand->scratch = (operand->scratch + 1) | fixed;
    }
}

/* What was only part of a pattern dies with it. */
static void drop_uses(ir_module *m, ir_id id, uint32_t depth)
{
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_operand(m, id, i);
        if (ir_is_global(m, operand) || --ir_at(m, operand)->scratch & IR_USE_COUNT_MASK)
            continue;
        if (depth && ir_has_trait(m, operand, IR_PURE)) {
            drop_uses(m, operand, depth - 1);
            ir_remove(m, operand);
        }
    }
}

static void replace(ir_module *m, ir_id id, ir_id with)
{
    if (!ir_is_global(m, with)) {
        uint32_t uses = ir_at(m, id)->scratch;
        ir_at(m, with)->scratch = (ir_at(m, with)->scratch + (uses & IR_USE_COUNT_MASK)) | (uses & FIXED_SIGN);
    }
    drop_uses(m, id, IR_RULE_MAX_SLOTS);
    ir_replace(m, id, with);
}

static bool retype_choice(ir_module *m, ir_id select, ir_id type)
{
    uint64_t arms[2][IR_MAX_LANES];
    if (!ir_known_lanes(m, ir_operand(m, select, 1), arms[0]) || !ir_known_lanes(m, ir_operand(m, select, 2), arms[1]))
        return false;
    for (uint32_t i = 0; i < 2; i++)
        ir_set_operand(m, select, 1 + i, ir_constant_from_lanes(m, type, arms[i]));
    return true;
}

static bool retype(ir_module *m, ir_id value, ir_id type)
{
    if (ir_is_global(m, value) || ir_at(m, value)->scratch & FIXED_SIGN ||
        ir_has_flag(m, value, IR_RELAXED | IR_DISTINCT))
        return false;
    ir_op op = ir_op_of(m, value);
    if (op == IR_OP_UCONVERT && ir_type_has_trait(m, type, IR_TYPE_SIGNED))
        return false;
    if (op == IR_OP_SELECT ? !retype_choice(m, value, type) : op != IR_OP_F2S && !ir_has_trait(m, value, IR_ANY_SIGN))
        return false;
    ir_at(m, value)->type = type;
    ir_at(m, value)->scratch |= FIXED_SIGN;
    return true;
}

/* combine-vectors makes transposes after the last sweep, so these get the sweep's rules here. */
static bool multiplies_transpose(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    return (op == IR_OP_MATRIX_VECTOR || op == IR_OP_VECTOR_MATRIX) &&
           ir_op_of(m, ir_operand(m, id, op == IR_OP_VECTOR_MATRIX)) == IR_OP_TRANSPOSE;
}

static bool combine(ir_algebra *algebra, ir_module *m, ir_id id)
{
    if (is_sign_cast(m, id)) {
        ir_id value = ir_operand(m, id, 0);
        if (ir_type_of(m, value) != ir_type_of(m, id) && !retype(m, value, ir_type_of(m, id)))
            return false;
        replace(m, id, value);
        return true;
    }
    ir_builder b = {.m = m};
    ir_builder_move(&b, id);
    ir_id previous = ir_previous(m, id);
    algebra->counts_uses = !multiplies_transpose(m, id);
    ir_id value = ir_apply_rules(algebra, &b, id);
    if (value == id)
        return false;
    for (ir_id made = ir_next(m, previous); made != id; made = ir_next(m, made))
        add_uses(m, made);
    replace(m, id, value);
    return true;
}

bool ir_combine(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    ir_algebra algebra = {.withheld_freedoms = ir_computes_positions(m) ? IR_ALLOW_INEXACT : 0};
    ir_words candidates = {0};
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, id, function) {
            ir_at(m, id)->scratch = 0;
            add_uses(m, id);
            if (ir_rule_groups[true][ir_op_of(m, id)].needs || is_sign_cast(m, id) || multiplies_transpose(m, id))
                ir_push(m->context, &candidates, id);
        }
    }
    bool changed = false;
    for (uint32_t i = 0; i < candidates.count; i++)
        changed |= combine(&algebra, m, candidates.items[i]);
    return changed;
}
