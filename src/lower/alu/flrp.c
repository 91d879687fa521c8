/*
 * Spells out mix(x, y, t). The exact form, x * (1 - t) + y * t, gives y at t = 1; the fast one is fma(y - x, t, x).
 *
 * Needs:  nothing.
 * Leaves: no mix. One that is marked exact gets the form that its instruction set defines.
 */
#include "ir/rewrite.h"
#include "lower/alu/expand.h"

enum { EXACT_FORM, FAST_FORM };

static ir_id lower_mix(ir_builder *b, ir_id id, const void *user)
{
    const ir_lower_flrp_arguments *arguments = user;
    ir_module *m = b->m;
    if (arguments->form == EXACT_FORM || ir_has_flag(m, id, IR_EXACT | IR_ROUNDING))
        return ir_expand(b, id);
    ir_id x = ir_operand(m, id, 0);
    return IR_EMIT_WITH(b, ir_expansion_flags(m, id),
                        IR_X(FMA, IR_X(FSUB, ir_operand(m, id, 1), x), ir_operand(m, id, 2), x));
}

bool ir_lower_flrp(ir_module *m, const ir_lower_flrp_arguments *arguments)
{
    return m->has_made[IR_OP_MIX] && ir_rewrite_each(m, IR_OP_MIX, lower_mix, arguments);
}
