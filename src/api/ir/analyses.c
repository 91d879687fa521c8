/* The analyses of the public interface, which are kept until the IR changes. */
#include "api/ir/handle.h"
#include "ir/validate.h"

#include <string.h>

_Static_assert(+SHALE_FOLD_NEGATE == +IR_FOLD_NEGATE && +SHALE_FOLD_ABSOLUTE == +IR_FOLD_ABSOLUTE &&
                   +SHALE_FOLD_SATURATE == +IR_FOLD_SATURATE && +SHALE_FOLD_SWIZZLE == +IR_FOLD_SWIZZLE &&
                   +SHALE_FOLD_REGISTERS == +IR_FOLD_REGISTERS,
               "the modifiers' bits are public");

typedef struct request {
    shale_ir *ir;
    uint32_t missing;
} request;

static void analyse(void *argument)
{
    const request *r = argument;
    shale_ir *ir = r->ir;
    if (r->missing & IR_KNOWS_VALIDITY)
        ir_validate(&ir->view, SHALE_ERROR_ARGUMENT, "before an analysis");
    if (r->missing & IR_KNOWS_DIVERGENCE)
        ir->divergence = ir_find_divergence(&ir->view, &ir->analyses);
    if (r->missing & IR_KNOWS_MODIFIERS)
        ir->modifiers = ir_find_modifiers(&ir->view, ir->folds);
    if (r->missing & IR_KNOWS_LIVENESS)
        ir->liveness = ir_find_liveness(&ir->view, &ir->modifiers, NULL);
}

static bool has_analysis(shale_ir *ir, uint32_t wanted)
{
    request r = {ir, (wanted | IR_KNOWS_VALIDITY) & ~ir->known};
    if (!r.missing)
        return true;
    if (ir->known <= IR_KNOWS_VALIDITY)
        ir_context_release(&ir->analyses);
    ir->view = *ir->m;
    ir->view.context = &ir->analyses;
    if (!ir_attempt(ir, &ir->analyses, analyse, &r, true))
        return false;
    ir->known |= r.missing;
    return true;
}

static bool has_modifiers(shale_ir *ir, const char *call, shale_id id)
{
    return ir_demand_instruction(ir, call, id) && has_analysis(ir, IR_KNOWS_MODIFIERS);
}

static bool has_liveness(shale_ir *ir, const char *call, shale_id id)
{
    return has_modifiers(ir, call, id) && has_analysis(ir, IR_KNOWS_LIVENESS);
}

bool shale_ir_is_divergent(shale_ir *ir, shale_id id)
{
    return ir_demand_node(ir, __func__, id) && has_analysis(ir, IR_KNOWS_DIVERGENCE) &&
           ir_is_divergent(&ir->divergence, ir->m, id);
}

uint32_t shale_ir_position(shale_ir *ir, shale_id id)
{
    return has_liveness(ir, __func__, id) ? ir->liveness.nodes[id].position : 0;
}

uint32_t shale_ir_live_until(shale_ir *ir, shale_id value)
{
    return has_liveness(ir, __func__, value) ? ir_live_until(&ir->liveness, value) : 0;
}

bool shale_ir_is_live_after(shale_ir *ir, shale_id value, shale_id at)
{
    return ir_demand_instruction(ir, __func__, at) && has_liveness(ir, __func__, value) &&
           ir_is_live_after(&ir->liveness, value, at);
}

void shale_ir_set_folding(shale_ir *ir, uint32_t folds)
{
    if (!ir_demand(ir, __func__, !(folds & ~(uint32_t)IR_FOLD_ALL), IR_NONE, "a bit is not one of shale_fold"))
        return;
    ir->folds = folds;
    ir->known &= IR_KNOWS_VALIDITY;
}

bool shale_ir_is_folded(shale_ir *ir, shale_id id)
{
    return has_modifiers(ir, __func__, id) && ir_is_folded(&ir->modifiers, id);
}

shale_source shale_ir_source(shale_ir *ir, shale_id id, uint32_t operand)
{
    shale_source shown = {0};
    if (has_modifiers(ir, __func__, id) &&
        ir_demand(ir, __func__, operand < ir_operand_count(ir->m, id), id, "it has no such operand")) {
        ir_source source = ir_source_of(&ir->modifiers, id, operand);
        shown.value = source.value;
        shown.modifiers = source.modifiers;
        memcpy(shown.swizzle, source.swizzle, sizeof shown.swizzle);
    }
    return shown;
}

shale_destination shale_ir_destination(shale_ir *ir, shale_id id)
{
    ir_destination found =
        has_modifiers(ir, __func__, id) ? ir_destination_of(&ir->modifiers, id) : (ir_destination){0};
    return (shale_destination){found.value, found.modifiers, found.mask};
}
