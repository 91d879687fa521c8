/* Turns the tree of regions into basic blocks, and hands each other instruction to the file of its kind. */
#include "dxil/translator.h"

#include "ir/carried.h"

/* A target's slot holds its block, then whether anything jumps there. */
static void open_target(dx_translator *t, ir_id target)
{
    bc_block block = bc_new_block(&t->b);
    ir_dx_define(t, target, BC_LIST(block, false));
    IR_FOR_EACH_PHI(t->m, phi, target) {
        t->current = phi;
        bc_type type = ir_dx_type(t, ir_type_of(t->m, phi));
        t->invocation.slots[phi] = t->lanes.count;
        for (uint32_t i = 0; i < ir_shape_of(t->m, phi).lanes; i++)
            ir_push(t->m->context, &t->lanes, ir_bc_phi(&t->b, type));
    }
}

static bc_block block_of(const dx_translator *t, ir_id target)
{
    return t->lanes.items[t->invocation.slots[target]];
}

static bool begin_target(dx_translator *t, ir_id target)
{
    if (!t->lanes.items[t->invocation.slots[target] + 1])
        return false;
    ir_bc_begin_block(&t->b, block_of(t, target));
    IR_FOR_EACH_PHI(t->m, phi, target)
        for (uint32_t i = 0; i < ir_shape_of(t->m, phi).lanes; i++)
            ir_bc_place(&t->b, ir_dx_lane(t, phi, i));
    return true;
}

/* Gives the target's phis their sources from the current block, and gives the target's block. */
static bc_block add_edge(dx_translator *t, ir_id edge, ir_id target)
{
    uint32_t operand = 0;
    IR_FOR_EACH_PHI(t->m, phi, target) {
        ir_id value = ir_operand(t->m, edge, operand++);
        for (uint32_t i = 0; i < ir_shape_of(t->m, phi).lanes; i++) {
            bc_value source = ir_dx_lane(t, value, i);
            ir_bc_add_source(&t->b, ir_dx_lane(t, phi, i), source);
        }
    }
    t->lanes.items[t->invocation.slots[target] + 1] = true;
    return block_of(t, target);
}

static void take_edge(dx_translator *t, ir_id edge, ir_id target)
{
    ir_bc_emit(&t->b, BC_BRANCH, BC_VOID, BC_LIST(BC_LABEL(add_edge(t, edge, target))));
}

/* An arm that only jumps gets no block, unless the other leads to the same place: a phi has one source for a block. */
static void branch_on_condition(dx_translator *t, ir_id id)
{
    const ir_module *m = t->m;
    bc_block arms[2] = {0};
    uint32_t count = 0;
    IR_FOR_EACH_REGION(m, region, id) {
        ir_id first = ir_next(m, region);
        bool is_direct = ir_op_of(m, first) == IR_OP_JUMP && block_of(t, ir_jump_target(m, first)) != arms[0];
        arms[count++ % 2] = is_direct ? add_edge(t, first, ir_jump_target(m, first)) : add_edge(t, region, region);
    }
    ir_bc_emit(&t->b, BC_BRANCH, BC_VOID, BC_LIST(BC_LABEL(arms[0]), BC_LABEL(arms[1]), BC_USE(dx_operand(t, id, 0))));
}

static bc_value label_of(dx_translator *t, ir_id id, ir_id region, uint32_t literal)
{
    const ir_module *m = t->m;
    uint64_t bits = ir_pair(ir_literal(m, region, literal + 1), ir_literal(m, region, literal));
    return ir_bc_scalar(&t->b, bc_type_of(&t->b, dx_operand(t, id, 0)),
                        bits & ir_bit_mask(ir_shape_of(m, ir_operand(m, id, 0)).bits));
}

static void branch_on_selector(dx_translator *t, ir_id id)
{
    const ir_module *m = t->m;
    bc_value selector = dx_operand(t, id, 0);

    ir_words words = {0};
    ir_push_all(m->context, &words, BC_LIST(bc_type_of(&t->b, selector), BC_USE(selector), 0));
    IR_FOR_EACH_REGION(m, region, id) {
        if (ir_has_flag(m, region, IR_DEFAULT))
            words.items[2] = BC_LABEL(add_edge(t, region, region));
        for (uint32_t i = 0; !ir_has_flag(m, region, IR_DEFAULT) && i < ir_literal_count(m, region); i += 2) {
            ir_push(m->context, &words, BC_ABSOLUTE(label_of(t, id, region, i)));
            ir_push(m->context, &words, BC_LABEL(add_edge(t, region, region)));
        }
    }
    ir_bc_emit(&t->b, BC_SWITCH, BC_VOID, words.items, words.count);
}

/* Whether a path through an open construct returns, or jumps to an open target other than `own`. Inner ones are not
 * open. */
static bool has_other_way_out(const dx_translator *t, ir_id construct, ir_id own)
{
    const ir_module *m = t->m;
    IR_WALK(m, id, construct) {
        ir_id target = ir_op_of(m, id) == IR_OP_JUMP ? ir_jump_target(m, id) : IR_NONE;
        if (target ? target != own && t->invocation.slots[target]
                   : ir_has_trait(m, id, IR_TERMINATOR) && ir_op_of(m, id) != IR_OP_UNREACHABLE)
            return true;
    }
    return false;
}

/*
 * Drivers rebuild structure from the graph, and can fail on a case that leads anywhere but to the end of its switch.
 * So there each case is an `if`, which runs unless the chosen one comes later.
 */
static void translate_cases_in_turn(dx_translator *t, ir_id id)
{
    const ir_module *m = t->m;
    uint32_t place = 0;
    for (ir_id region = ir_first_region(m, id); !ir_has_flag(m, region, IR_DEFAULT); region = ir_sibling(m, region))
        place++;
    bc_value chosen = ir_dx_u32(t, place);
    place = 0;
    IR_FOR_EACH_REGION(m, region, id) {
        for (uint32_t i = 0; !ir_has_flag(m, region, IR_DEFAULT) && i < ir_literal_count(m, region); i += 2) {
            bc_value label = label_of(t, id, region, i);
            bc_value matches = ir_dx_compare(t, BC_EQ, dx_operand(t, id, 0), label);
            chosen = ir_dx_select(t, matches, ir_dx_u32(t, place), chosen);
        }
        place++;
    }
    take_edge(t, ir_first_region(m, id), ir_first_region(m, id));
    place = 0;
    IR_FOR_EACH_REGION(m, region, id) {
        ir_id next = ir_sibling(m, region);
        begin_target(t, region);
        if (next) {
            bc_value runs = ir_dx_compare(t, BC_ULE, chosen, ir_dx_u32(t, place++));
            bc_block body = bc_new_block(&t->b), past = add_edge(t, next, next);
            ir_bc_emit(&t->b, BC_BRANCH, BC_VOID, BC_LIST(BC_LABEL(body), BC_LABEL(past), BC_USE(runs)));
            ir_bc_begin_block(&t->b, body);
        }
        ir_dx_translate(t, ir_skip_phis(m, region), IR_NONE);
    }
}

static bc_block end_of_function(dx_translator *t)
{
    if (!t->invocation.end)
        t->invocation.end = bc_new_block(&t->b);
    return t->invocation.end;
}

/* The validator refuses a loop that nothing leaves, even where it never runs. So that gets an exit that is not taken.
 */
static void add_exit(dx_translator *t)
{
    bc_block next = bc_new_block(&t->b), end = end_of_function(t);
    ir_bc_emit(&t->b, BC_BRANCH, BC_VOID, BC_LIST(BC_LABEL(next), BC_LABEL(end), BC_USE(dx_bool(t, true))));
    ir_bc_begin_block(&t->b, next);
}

static bool translate_construct(dx_translator *t, ir_id id)
{
    const ir_module *m = t->m;
    const ir_op op = ir_op_of(m, id);
    open_target(t, id);
    IR_FOR_EACH_REGION(m, region, id)
        open_target(t, region);
    if (op == IR_OP_SWITCH && has_other_way_out(t, id, id)) {
        translate_cases_in_turn(t, id);
        return begin_target(t, id);
    }
    if (op == IR_OP_IF)
        branch_on_condition(t, id);
    else if (op == IR_OP_SWITCH)
        branch_on_selector(t, id);
    else if (op == IR_OP_LOOP)
        take_edge(t, ir_first_region(m, id), ir_first_region(m, id));
    IR_FOR_EACH_REGION(m, region, id) {
        if (op != IR_OP_BLOCK && !begin_target(t, region))
            continue;
        if (op == IR_OP_LOOP && !has_other_way_out(t, id, region))
            add_exit(t);
        ir_dx_translate(t, ir_skip_phis(m, region), IR_NONE);
    }
    return begin_target(t, id);
}

static void translate_terminator(dx_translator *t, ir_id id)
{
    ir_op op = ir_op_of(t->m, id);
    if (op == IR_OP_JUMP) {
        take_edge(t, id, ir_jump_target(t->m, id));
        return;
    }
    if (op > IR_OP_TERMINATE)
        ir_dx_refuse(t, "DXIL lacks %s", ir_op_name(op));
    if (op >= IR_OP_KILL)
        DX_CALL(t, DISCARD, BC_VOID, dx_bool(t, true));
    /* DXIL has no `unreachable`. A function has one `ret`, as drivers know it from Microsoft's compiler. */
    if (t->invocation.end || ir_enclosing(t->m, id) != t->function)
        ir_bc_emit(&t->b, BC_BRANCH, BC_VOID, BC_LIST(BC_LABEL(end_of_function(t))));
    else
        ir_bc_emit(&t->b, BC_RETURN, BC_VOID, NULL, 0);
}

static void emit_or_cut(dx_translator *t, ir_id id)
{
    uint64_t stream = 0;
    if (ir_operand_count(t->m, id) &&
        (!ir_known_splat(t->m, ir_operand(t->m, id, 0), &stream) || stream >= IR_MAX_STREAMS))
        ir_dx_refuse(t, "DXIL has only the streams 0 to 3");
    t->streams |= 1U << stream;
    ir_dx_call(t, ir_emits_vertex(ir_op_of(t->m, id)) ? DX_EMIT : DX_CUT, 0, BC_VOID,
               BC_LIST(dx_u8(t, (uint32_t)stream)));
}

static void translate_barrier(dx_translator *t, ir_id id)
{
    const ir_module *m = t->m;
    uint32_t first = ir_op_of(m, id) == IR_OP_CONTROL_BARRIER;
    uint64_t scope = SpvScopeWorkgroup;
    bool synchronizes = first && (!ir_known_splat(m, ir_operand(m, id, 0), &scope) || scope <= SpvScopeWorkgroup);
    if (synchronizes && t->reads_outputs)
        ir_dx_refuse(t, "a barrier inside control flow cannot be compiled to a hull shader");
    ir_dx_fence(t, ir_operand(m, id, first), ir_operand(m, id, first + 1), UINT32_MAX, synchronizes);
}

static void translate_carried(dx_translator *t, ir_id id)
{
    const ir_module *m = t->m;
    uint32_t opcode = ir_carried_opcode(m, id);
    /* The views are ordered throughout the shader. */
    if (opcode == SpvOpBeginInvocationInterlockEXT || opcode == SpvOpEndInvocationInterlockEXT)
        return;
    if (opcode == SpvOpExtInst) {
        ir_id set = ir_operand(m, id, 0);
        if (ir_text_begins(m, set, "NonSemantic."))
            return;
        ir_dx_refuse(t, "instruction %u of %s cannot be compiled to DXIL", ir_literal(m, ir_operand(m, id, 1), 0),
                     ir_text(m, m->context, set));
    }
    const spv_instruction *known = ir_spv_instruction(SPV_SET_CORE, opcode);
    ir_dx_refuse(t, "%s cannot be compiled to DXIL", known ? ir_spv_name(known->name) : "an unknown instruction");
}

/* These mean something only to their users, which trace them back. */
static bool is_traced(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    return op == IR_OP_BUFFER_INDEX || ir_is_barycentric_op(op) ||
           (ir_has_trait(m, id, IR_PURE) && ir_is_pointer(m, id)) || op == IR_OP_VARIABLE ||
           ((op == IR_OP_LOAD || ir_has_trait(m, id, IR_PURE)) &&
            ir_type_has_trait(m, ir_type_of(m, id), IR_TYPE_OPAQUE));
}

/* The only structs are sparse results: a code, and then a texel. */
static uint32_t lanes_in(const ir_module *m, ir_id type)
{
    bool is_sparse = ir_op_of(m, type) == IR_OP_TYPE_STRUCT && ir_part_count(m, type) == 2;
    return is_sparse + (uint32_t)ir_shape_of_type(m, is_sparse ? ir_operand(m, type, 1) : type).lanes;
}

static IR_NO_INLINE void translate_instruction(dx_translator *t, ir_id id)
{
    const ir_module *m = t->m;
    ir_op op = ir_op_of(m, id);
    bc_value lanes[2 * IR_MAX_LANES] = {0};
    if (is_traced(m, id))
        return;
    if ((op >= IR_OP_CONSTRUCT && op < IR_OP_SAMPLED_IMAGE) || (op >= IR_OP_DDX && op <= IR_OP_FWIDTH_COARSE)) {
        if (!ir_dx_arithmetic(t, id, lanes))
            ir_dx_refuse(t, "DXIL lacks this form of %s", ir_op_name(op));
    } else if (ir_is_memory_access(op) || op == IR_OP_MEMORY_SIZE) {
        ir_dx_memory(t, id, lanes);
    } else if ((op >= IR_OP_IMAGE_SIZE && op <= IR_OP_IMAGE_WRITE) ||
               (op >= IR_OP_ATOMIC_LOAD && op <= IR_OP_ATOMIC_COMPARE_SWAP)) {
        ir_dx_texture(t, id, lanes);
    } else if (ir_is_io_op(op)) {
        ir_dx_io(t, id, lanes);
    } else if (ir_is_system_value_op(op) || op == IR_OP_IS_HELPER) {
        ir_dx_system_value(t, id, lanes);
    } else if (op >= IR_OP_ELECT && op <= IR_OP_GROUP_XOR) {
        ir_dx_wave(t, id, lanes);
    } else if (op == IR_OP_CONTROL_BARRIER || op == IR_OP_MEMORY_BARRIER) {
        translate_barrier(t, id);
    } else if (op == IR_OP_DEMOTE) {
        DX_CALL(t, DISCARD, BC_VOID, dx_bool(t, true));
    } else if (ir_is_emission_op(op)) {
        emit_or_cut(t, id);
    } else if (ir_carried_opcode(m, id) != SpvOpNop) {
        translate_carried(t, id);
    } else if (op == IR_OP_LOAD || op == IR_OP_STORE) {
        ir_dx_refuse(t, "this %s of %s memory cannot be compiled to DXIL", ir_op_name(op),
                     dx_name_of(SpvKindStorageClass, ir_storage(m, ir_operand(m, id, 0))));
    } else {
        ir_dx_refuse(t, "%s cannot be compiled to DXIL", ir_op_name(op));
    }
    uint32_t count = 0;
    while (lanes[count])
        count++;
    if (count && count < lanes_in(m, ir_type_of(m, id)))
        ir_dx_refuse(t, "DXIL's %s gives only %u numbers", ir_op_name(op), count);
    if (count)
        ir_dx_define(t, id, lanes, count);
}

bool ir_dx_translate(dx_translator *t, ir_id first, ir_id end)
{
    const ir_module *m = t->m;
    for (ir_id id = first; id != end; id = ir_skip_phis(m, id)) {
        t->current = id;
        if (ir_has_trait(m, id, IR_TERMINATOR)) {
            translate_terminator(t, id);
            return false;
        }
        if (!ir_has_trait(m, id, IR_CONSTRUCT))
            translate_instruction(t, id);
        else if (!translate_construct(t, id))
            return false;
    }
    return true;
}
