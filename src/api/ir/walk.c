/* Reading nodes through the public interface. */
#include "api/ir/handle.h"
#include "ir/constants.h"
#include "ir/memory.h"
#include "ir/notes.h"

_Static_assert(+SHALE_IR_ENTRY_POINTS == +IR_ENTRY_POINTS && +SHALE_IR_GLOBALS == +IR_GLOBALS &&
                   +SHALE_IR_FUNCTIONS == +IR_FUNCTIONS,
               "the lists' ids are public");

static bool holds_regions(const ir_module *m, ir_id id)
{
    return ir_op_of(m, id) == IR_OP_FUNCTION || ir_has_trait(m, id, IR_CONSTRUCT);
}

static ir_id next_in_region(const ir_module *m, ir_id id)
{
    return ir_op_of(m, ir_next(m, id)) == IR_OP_REGION ? IR_NONE : ir_next(m, id);
}

shale_id shale_ir_first(shale_ir *ir, shale_id holder)
{
    if (!ir_demand_node(ir, __func__, holder))
        return IR_NONE;
    if (ir_op_of(ir->m, holder) == IR_OP_REGION)
        return next_in_region(ir->m, holder);
    return holds_regions(ir->m, holder) ? ir_first_region(ir->m, holder) : IR_NONE;
}

shale_id shale_ir_next(shale_ir *ir, shale_id id)
{
    if (!ir_demand_node(ir, __func__, id) || !ir_parent(ir->m, id))
        return IR_NONE;
    return ir_op_of(ir->m, id) == IR_OP_REGION ? ir_sibling(ir->m, id) : next_in_region(ir->m, id);
}

shale_id shale_ir_parent(shale_ir *ir, shale_id id)
{
    return ir_demand_node(ir, __func__, id) ? ir_parent(ir->m, id) : IR_NONE;
}

shale_id shale_ir_target(shale_ir *ir, shale_id jump)
{
    bool is_jump = ir_demand_node(ir, __func__, jump) &&
                   ir_demand(ir, __func__, ir_op_of(ir->m, jump) == IR_OP_JUMP, jump, "it is not a jump");
    return is_jump ? ir_jump_target(ir->m, jump) : IR_NONE;
}

uint32_t shale_ir_id_bound(const shale_ir *ir)
{
    return ir ? ir->m->node_count : 0;
}

const char *shale_ir_opcode(shale_ir *ir, shale_id id)
{
    return ir_demand_node(ir, __func__, id) ? ir_op_name(ir_op_of(ir->m, id)) : "";
}

shale_id shale_ir_type(shale_ir *ir, shale_id id)
{
    return ir_demand_node(ir, __func__, id) ? ir_type_of(ir->m, id) : IR_NONE;
}

uint32_t shale_ir_operand_count(shale_ir *ir, shale_id id)
{
    return ir_demand_node(ir, __func__, id) ? ir_operand_count(ir->m, id) : 0;
}

shale_id shale_ir_operand(shale_ir *ir, shale_id id, uint32_t index)
{
    bool exists = ir_demand_node(ir, __func__, id) &&
                  ir_demand(ir, __func__, index < ir_operand_count(ir->m, id), id, "it has no such operand");
    return exists ? ir_operand(ir->m, id, index) : IR_NONE;
}

/* A first literal that links the tree together is not shown as one. */
static uint32_t hidden_literals(const ir_module *m, ir_id id)
{
    return holds_regions(m, id) || ir_op_of(m, id) == IR_OP_JUMP;
}

uint32_t shale_ir_literal_count(shale_ir *ir, shale_id id)
{
    return ir_demand_node(ir, __func__, id) ? ir_literal_count(ir->m, id) - hidden_literals(ir->m, id) : 0;
}

uint32_t shale_ir_literal(shale_ir *ir, shale_id id, uint32_t index)
{
    bool exists = ir_demand_node(ir, __func__, id) &&
                  ir_demand(ir, __func__, index < shale_ir_literal_count(ir, id), id, "it has no such literal");
    return exists ? ir_literal(ir->m, id, index + hidden_literals(ir->m, id)) : 0;
}

bool shale_ir_has_flag(shale_ir *ir, shale_id id, const char *flag)
{
    return ir_demand_node(ir, __func__, id) && ir_has_flag(ir->m, id, ir_demand_flag(ir, __func__, flag));
}

shale_shape shale_ir_shape(shale_ir *ir, shale_id id)
{
    shale_shape shown = {SHALE_SCALAR_BITS, 0, 0};
    if (!ir_demand_node(ir, __func__, id))
        return shown;
    ir_shape shape = ir_has_trait(ir->m, id, IR_IS_TYPE) ? ir_shape_of_type(ir->m, id) : ir_shape_of(ir->m, id);
    if (!shape.kind)
        return shown;
    shale_scalar_kind integer = shape.traits & IR_TYPE_SIGNED ? SHALE_SCALAR_INT : SHALE_SCALAR_UINT;
    shale_scalar_kind number = shape.kind == IR_KIND_FLOAT ? SHALE_SCALAR_FLOAT : integer;
    return (shale_shape){shape.kind == IR_KIND_BOOL ? SHALE_SCALAR_BOOL : number, shape.bits, shape.lanes};
}

bool shale_ir_constant(shale_ir *ir, shale_id value, uint32_t lane, uint64_t *bits)
{
    uint64_t lanes[IR_MAX_LANES];
    if (!ir_demand_node(ir, __func__, value) || !ir_shape_of(ir->m, value).kind ||
        !ir_known_lanes(ir->m, value, lanes) ||
        !ir_demand(ir, __func__, lane < ir_shape_of(ir->m, value).lanes, value, "it has no such lane"))
        return false;
    if (bits)
        *bits = lanes[lane];
    return true;
}

/* Locations, notes and control flow use the field of the notes for other things. */
static bool can_be_described(const ir_module *m, ir_id id)
{
    return (ir_op_of(m, id) >= IR_OP_FUNCTION && ir_op_of(m, id) < IR_OP_IF) || ir_can_have_notes(m, id);
}

typedef struct naming {
    shale_ir *ir;
    ir_id node;
    const char *text;
} naming;

static void unpack_name(void *argument)
{
    naming *n = argument;
    n->text = ir_text(n->ir->m, &n->ir->own, n->node);
}

const char *shale_ir_name(shale_ir *ir, shale_id id, uint32_t member)
{
    if (!ir_demand_node(ir, __func__, id))
        return "";
    const ir_module *m = ir->m;
    naming n = {ir, can_be_described(m, id) ? ir_find_name(m, id, member) : IR_NONE, ""};
    if (ir_op_of(m, id) == IR_OP_ENTRY_POINT || ir_op_of(m, id) == IR_OP_STRING)
        n.node = ir_op_of(m, id) == IR_OP_STRING ? id : ir_operand(m, id, 1);
    if (n.node)
        ir_attempt(ir, &ir->own, unpack_name, &n, true);
    return n.text;
}

bool shale_ir_decoration(shale_ir *ir, shale_id id, uint32_t member, uint32_t decoration, uint32_t *value)
{
    if (!ir_demand_node(ir, __func__, id) || !can_be_described(ir->m, id) ||
        !ir_find_decoration(ir->m, id, member, decoration))
        return false;
    if (value)
        *value = ir_decoration_value(ir->m, id, member, decoration, 0);
    return true;
}

_Static_assert(+SHALE_SPACE_SHARED == +IR_SPACE_SHARED && +SHALE_SPACE_IMAGE == +IR_SPACE_IMAGE, "spaces are public");

bool shale_ir_placement(shale_ir *ir, shale_id id, shale_placement *placement)
{
    ir_id note = ir_demand_node(ir, __func__, id) && can_be_described(ir->m, id) ? ir_find_placement(ir->m, id) : 0;
    if (note && placement) {
        uint32_t count = ir_literal(ir->m, note, IR_PLACED_COUNT);
        *placement = (shale_placement){(shale_space)ir_space_of(ir->m, note),
                                       count ? ir_literal(ir->m, note, IR_PLACED_FIRST) : 0, count};
    }
    return note;
}

uint64_t shale_ir_memory_size(shale_ir *ir, shale_space space)
{
    if (!ir_demand(ir, __func__, space >= SHALE_SPACE_SHARED && space <= SHALE_SPACE_CONSTANT, IR_NONE,
                   "only shared, scratch and constant memory have a size"))
        return 0;
    ir_id variable = ir_space_variable(ir->m, (ir_space)space);
    uint64_t words = ir_space_words(ir->m, (ir_space)space);
    ir_demand(ir, __func__, words || !variable, variable, "its size depends on a specialization constant");
    return 4 * words;
}
