/*
 * Builds the control-flow tree from a graph with its nesting planned. Functions that give a block give the one to go
 * on with in the current region, or NULL once that region has its terminator.
 */
#include "ir/limits.h"
#include "spirv/flags.h"
#include "spirv/read/graph.h"

typedef struct body_reader {
    spv_reader *r;
    ir_module *m;
    spv_graph *graph;
    uint32_t depth;
    ir_words values;
    ir_map variables; /* For the phis of dispatched blocks, by id; the dispatch variable has key 0. */
} body_reader;

static void read_sequence(body_reader *b, spv_block *block);

static spv_block *block_at(const body_reader *b, uint32_t index)
{
    return index ? &b->graph->blocks.items[index] : NULL;
}

static const spv_edge *edges_of(const body_reader *b, const spv_block *block)
{
    return b->graph->edges.items + block->first_edge;
}

/* ---- Phis */

/* Seeks each phi of a block in turn. */
static bool next_phi(spv_reader *r, const spv_block *block, uint32_t *at)
{
    while (*at < block->phi_end) {
        spv_seek(r, *at);
        *at += r->length;
        if (r->opcode == SpvOpPhi)
            return true;
    }
    return false;
}

static uint32_t phi_count(const spv_block *block)
{
    return block->is_dispatched ? 0 : block->phi_count;
}

/* The current phi's value from `from`. Predecessors tend to come in order, so the search starts at the last find. */
static ir_id incoming_value(spv_reader *r, const spv_block *from, spv_block *to)
{
    ir_id type = spv_type(r, spv_word(r, 1));
    spv_word(r, 4);
    uint32_t count = (r->length - 3) / 2;
    for (uint32_t tried = 0, i = to->phi_hint; tried < count; tried++, i++) {
        i = i < count ? i : 0;
        if (r->words[r->at + 4 + 2 * i] != from->id)
            continue;
        to->phi_hint = i;
        ir_id value = spv_value(r, r->words[r->at + 3 + 2 * i]);
        if (ir_type_of(r->m, value) != type)
            SPV_INVALID(r, "the value from %%%u has the wrong type", from->id);
        return value;
    }
    SPV_INVALID(r, "it has no value for the branch from %%%u", from->id);
}

/* Leaves in `values` what the phis of `to` get from `from`. */
static void collect_incoming(body_reader *b, const spv_block *from, spv_block *to)
{
    b->values.count = 0;
    for (uint32_t at = to->start; next_phi(b->r, to, &at);)
        ir_push(b->r->context, &b->values, incoming_value(b->r, from, to));
}

/* A loop header's phis get a meaning twice: on the way in, and again as the phis of the body. */
static spv_slot *bind_phi(spv_reader *r, ir_id value, bool again)
{
    spv_slot *slot = again ? spv_slot_of(r, spv_word(r, 2)) : ir_spv_claim(r, spv_word(r, 2), SPV_ID_NODE);
    slot->node = value;
    if ((slot->flags & IR_NON_UNIFORM) && !ir_is_global(r->m, value))
        ir_at(r->m, value)->flags |= IR_NON_UNIFORM;
    return slot;
}

/* Gives `target` the phis of `block`, and returns the last, or the target. */
static ir_id create_phis(body_reader *b, const spv_block *block, ir_id target, bool of_loop)
{
    spv_reader *r = b->r;
    ir_id last = target;
    for (uint32_t at = block->start; phi_count(block) && next_phi(r, block, &at);) {
        last = ir_add_phi(b->m, last, spv_type(r, spv_word(r, 1)));
        ir_at(b->m, last)->origin = r->at;
        if (of_loop)
            ir_append_operand(b->m, target, spv_slot_of(r, spv_word(r, 2))->node);
        spv_slot *slot = bind_phi(r, last, of_loop);
        if (of_loop == block->is_loop)
            ir_spv_take_notes(r, slot, last);
    }
    return last;
}

static ir_id variable_for(body_reader *b, uint32_t key, ir_id type)
{
    ir_id variable = ir_map_get(&b->variables, key);
    if (!variable) {
        ir_id pointer = ir_pointer_type(b->m, SpvStorageClassFunction, type);
        variable = ir_create(b->m, IR_RECIPE(.op = IR_OP_VARIABLE, .type = pointer, IR_OPERANDS(IR_NONE)));
        ir_add_local(b->m, b->r->function, variable);
        ir_map_set(b->r->context, &b->variables, key, variable);
    }
    return variable;
}

static void store_variable(body_reader *b, uint32_t key, ir_id value)
{
    ir_id variable = variable_for(b, key, ir_type_of(b->m, value));
    ir_spv_add(b->r, ir_create(b->m, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(variable, value))));
}

static ir_id load_variable(body_reader *b, uint32_t key, ir_id type)
{
    ir_id variable = variable_for(b, key, type);
    return ir_spv_add(b->r, ir_create(b->m, IR_RECIPE(.op = IR_OP_LOAD, .type = type, IR_OPERANDS(variable))));
}

static void prepare_dispatch(body_reader *b, const spv_block *from, uint32_t label)
{
    spv_block *to = block_at(b, label);
    for (uint32_t at = to->start; next_phi(b->r, to, &at);)
        store_variable(b, spv_word(b->r, 2), incoming_value(b->r, from, to));
    store_variable(b, 0, ir_constant_u32(b->m, label));
}

/* ---- Edges and constructs */

static void add_jump(body_reader *b, ir_id target, uint32_t value_count)
{
    ir_id jump = ir_create_jump(b->m, target, value_count);
    for (uint32_t i = 0; i < value_count; i++)
        ir_set_operand(b->m, jump, i, b->values.items[i]);
    ir_spv_place(b->r, jump);
}

static spv_block *follow_edge(body_reader *b, const spv_block *from, spv_edge edge)
{
    spv_block *to = block_at(b, edge.to);
    if (edge.label != edge.to && from->id)
        prepare_dispatch(b, from, edge.label);
    if (phi_count(to))
        collect_incoming(b, from, to);
    if (from->id)
        spv_seek(b->r, from->end);
    if (to->target) {
        add_jump(b, to->target, phi_count(to));
        return NULL;
    }
    if (to->is_read || to->is_follower)
        SPV_INVALID(b->r, "the branch to %%%u does not follow the rules of structured control flow", to->id);
    for (uint32_t at = to->start, i = 0; phi_count(to) && next_phi(b->r, to, &at); i++)
        bind_phi(b->r, b->values.items[i], false);
    return to;
}

static void enter(body_reader *b, ir_id region)
{
    if (++b->depth > ir_limit(b->r->context, SHALE_LIMIT_NESTING))
        ir_spv_fail(b->r, SHALE_ERROR_LIMIT, "%s", ir_limit_message(b->r->context, SHALE_LIMIT_NESTING));
    b->r->region = region;
    ir_at(b->m, region)->scratch = true;
}

static void leave(body_reader *b, ir_id region)
{
    b->depth--;
    b->r->region = ir_enclosing(b->m, region);
    ir_at(b->m, region)->scratch = false;
}

static ir_id open_construct(body_reader *b, ir_id construct, spv_block *follower)
{
    ir_spv_add(b->r, construct);
    ir_at(b->m, construct)->scratch = construct;
    if (follower && (follower->target || follower->is_read))
        SPV_INVALID(b->r, "%%%u cannot end this construct; it belongs to another", follower->id);
    if (follower)
        follower->target = construct;
    return construct;
}

static spv_block *close_construct(body_reader *b, ir_id construct, spv_block *follower)
{
    if (follower)
        follower->target = IR_NONE;
    if (!follower || !ir_next_jump(b->m, construct)) {
        ir_spv_place(b->r, ir_allocate(b->m, IR_OP_UNREACHABLE, IR_NONE, 0, 0));
        return NULL;
    }
    ir_id last_phi = create_phis(b, follower, construct, false);
    ir_at(b->m, construct)->scratch = last_phi;
    return follower;
}

static void read_arm(body_reader *b, ir_id region, const spv_block *from, spv_edge edge, ir_id location)
{
    enter(b, region);
    b->r->location = location;
    read_sequence(b, follow_edge(b, from, edge));
    leave(b, region);
}

static uint32_t selection_hints(const body_reader *b, const spv_block *block)
{
    const uint32_t *merge = b->r->words + block->merge_at;
    return block->merge_at && merge[0] == (3U << 16 | SpvOpSelectionMerge) ? spv_hint_flags(merge[2]) : 0;
}

/* Without a follower, one arm never comes back, and the other is simply the rest of the region. */
static spv_block *read_if(body_reader *b, const spv_block *block, spv_block *follower)
{
    spv_reader *r = b->r;
    const spv_edge *edges = edges_of(b, block);
    ir_id location = r->location;
    ir_id condition = spv_value(r, spv_word(r, 1));
    bool has_weights = r->length == 6;
    uint32_t literals[3] = {IR_NONE, has_weights ? spv_word(r, 4) : 0, has_weights ? spv_word(r, 5) : 0};
    ir_id construct =
        ir_create(b->m, IR_RECIPE(.op = IR_OP_IF, .flags = selection_hints(b, block), IR_OPERANDS(condition),
                                  .literals = literals, .literal_count = has_weights ? 3 : 1));
    ir_id arms[2];
    for (uint32_t i = 0; i < 2; i++) {
        arms[i] = ir_create_region(b->m, NULL, 0);
        ir_attach_region(b->m, construct, i ? arms[0] : IR_NONE, arms[i]);
    }
    open_construct(b, construct, follower);
    if (follower) {
        read_arm(b, arms[0], block, edges[0], location);
        read_arm(b, arms[1], block, edges[1], location);
        return close_construct(b, construct, follower);
    }
    const spv_block *first = block_at(b, edges[0].to);
    const spv_block *second = block_at(b, edges[1].to);
    bool first_repeats = first->target && ir_op_of(b->m, first->target) == IR_OP_REGION;
    uint32_t nested =
        second->target ? !first->target || first_repeats : !first->target && second->weight < first->weight;
    read_arm(b, arms[nested], block, edges[nested], location);
    r->location = location;
    enter(b, arms[!nested]);
    add_jump(b, construct, 0);
    leave(b, arms[!nested]);
    return follow_edge(b, block, edges[!nested]);
}

/* ---- Switches */

typedef struct switch_case {
    spv_edge edge;
    ir_words values;
    ir_id region;
    uint32_t falls_to; /* Case numbers count from 1. */
    bool is_fallen_to;
    bool is_entry; /* Other cases may fall through to its block. */
} switch_case;

typedef IR_ARRAY(switch_case) case_list;

static uint64_t case_value(body_reader *b, const spv_block *block, uint32_t edge, uint32_t bits)
{
    if (!block->id)
        return edges_of(b, block)[edge].label;
    if (bits <= 32)
        return spv_word(b->r, 1 + 2 * edge) & ir_bit_mask(bits);
    return (uint64_t)spv_word(b->r, 3 * edge + 1) << 32 | spv_word(b->r, 3 * edge);
}

/* One case per label; the default is the first. */
static case_list group_cases(body_reader *b, const spv_block *block, uint32_t bits)
{
    ir_context *context = b->r->context;
    case_list cases = {0};
    ir_map numbers = {0};
    ir_map seen = {0};
    for (uint32_t i = 0; i < block->edge_count; i++) {
        spv_edge edge = edges_of(b, block)[i];
        uint32_t number = ir_map_get(&numbers, edge.label);
        if (!number) {
            IR_PUSH(context, &cases, (switch_case){.edge = edge});
            ir_map_set(context, &numbers, edge.label, number = cases.count);
        }
        if (i == 0)
            continue;
        uint64_t value = case_value(b, block, i, bits);
        if (ir_map_get(&seen, value))
            SPV_INVALID(b->r, "it has two cases for the value %llu", (unsigned long long)value);
        ir_map_set(context, &seen, value, 1);
        ir_push(context, &cases.items[number - 1].values, (uint32_t)value);
        ir_push(context, &cases.items[number - 1].values, (uint32_t)(value >> 32));
    }
    return cases;
}

static void find_fall_throughs(body_reader *b, ir_id construct, case_list cases)
{
    ir_module *m = b->m;
    for (uint32_t i = 0; i < cases.count; i++)
        ir_at(m, cases.items[i].region)->scratch = i;
    for (uint32_t i = 0; i < cases.count; i++) {
        for (ir_id jump = ir_next_jump(m, cases.items[i].region); jump; jump = ir_next_jump(m, jump)) {
            ir_id region = ir_parent(m, jump);
            while (ir_parent(m, region) != construct)
                region = ir_enclosing(m, region);
            switch_case *source = &cases.items[ir_at(m, region)->scratch];
            if (source->falls_to != i + 1 && (source->falls_to || cases.items[i].is_fallen_to))
                SPV_INVALID(b->r, "a case may fall through to only one other, and from only one");
            source->falls_to = i + 1;
            cases.items[i].is_fallen_to = true;
        }
    }
}

/* Each case must stand right before the one that it falls through to. The default goes last where it can. */
static void order_cases(body_reader *b, ir_id construct, case_list cases)
{
    find_fall_throughs(b, construct, cases);
    ir_id previous = IR_NONE;
    uint32_t attached = 0;
    for (uint32_t i = 1; i <= cases.count; i++) {
        uint32_t number = i % cases.count + 1;
        if (cases.items[number - 1].is_fallen_to)
            continue;
        for (; number; number = cases.items[number - 1].falls_to, attached++) {
            ir_id region = cases.items[number - 1].region;
            ir_at(b->m, region)->scratch = false;
            ir_attach_region(b->m, construct, previous, region);
            previous = region;
        }
    }
    if (attached != cases.count)
        SPV_INVALID(b->r, "its cases fall through in a circle");
}

static void create_case(body_reader *b, const spv_block *block, switch_case *item)
{
    item->region = ir_create_region(b->m, item->values.items, item->values.count);
    spv_block *to = block_at(b, item->edge.to);
    item->is_entry = !b->r->is_kernel && !to->target && !to->is_read && !to->is_follower;
    if (!item->is_entry)
        return;
    collect_incoming(b, block, to);
    for (uint32_t i = 0; i < b->values.count; i++)
        ir_append_operand(b->m, item->region, b->values.items[i]);
    to->target = item->region;
}

static void read_case(body_reader *b, const spv_block *block, const switch_case *item, ir_id location)
{
    if (!item->is_entry) {
        read_arm(b, item->region, block, item->edge, location);
        return;
    }
    spv_block *to = block_at(b, item->edge.to);
    enter(b, item->region);
    create_phis(b, to, item->region, false);
    to->target = IR_NONE;
    read_sequence(b, to);
    to->target = item->region;
    leave(b, item->region);
}

static spv_block *read_switch(body_reader *b, const spv_block *block, spv_block *follower)
{
    spv_reader *r = b->r;
    ir_id location = r->location;
    ir_id selector = block->id ? spv_value(r, spv_word(r, 1)) : load_variable(b, 0, ir_int_type(b->m, 32, false));
    ir_id construct = ir_create_construct(b->m, IR_OP_SWITCH, selector);
    ir_at(b->m, construct)->flags = selection_hints(b, block);
    case_list cases = group_cases(b, block, ir_shape_of(b->m, selector).bits);
    open_construct(b, construct, follower);
    /* Entry values may have to be worked out again, which must happen before the switch. */
    ir_unlink(b->m, construct);
    for (uint32_t i = 0; i < cases.count; i++) {
        create_case(b, block, &cases.items[i]);
        ir_at(b->m, cases.items[i].region)->parent = construct;
    }
    ir_append(b->m, r->region, construct);
    ir_at(b->m, cases.items[0].region)->flags |= IR_DEFAULT;
    for (uint32_t i = 0; i < cases.count; i++)
        read_case(b, block, &cases.items[i], location);
    for (uint32_t i = 0; i < cases.count; i++)
        if (cases.items[i].is_entry)
            block_at(b, cases.items[i].edge.to)->target = IR_NONE;
    if (block->id)
        spv_seek(r, block->end);
    order_cases(b, construct, cases);
    return close_construct(b, construct, follower);
}

/* ---- Blocks */

static bool chooses(const body_reader *b, const spv_block *block)
{
    for (uint32_t i = 1; i < block->edge_count; i++)
        if (edges_of(b, block)[i].label != edges_of(b, block)[0].label)
            return true;
    return false;
}

static spv_block *read_terminator(body_reader *b, spv_block *block, spv_block *follower)
{
    if (block->id)
        spv_seek(b->r, block->end);
    if (!block->edge_count) {
        ir_spv_read_final(b->r);
        return NULL;
    }
    if (!chooses(b, block))
        return follow_edge(b, block, edges_of(b, block)[0]);
    if (block->id && b->r->opcode == SpvOpBranchConditional)
        return read_if(b, block, follower);
    return read_switch(b, block, follower);
}

static void read_instructions(body_reader *b, const spv_block *block)
{
    spv_reader *r = b->r;
    r->location = IR_NONE;
    for (uint32_t at = block->start; at < block->end; at += r->length) {
        spv_seek(r, at);
        if (ir_spv_read_common(r))
            continue;
        if (r->opcode != SpvOpPhi && at != block->merge_at)
            ir_spv_read_instruction(r);
        else if (r->opcode == SpvOpPhi && block->is_dispatched)
            bind_phi(r, load_variable(b, spv_word(r, 2), spv_type(r, spv_word(r, 1))), false);
    }
}

static spv_block *read_with_followers(body_reader *b, spv_block *block, spv_block *follower, bool around_loop);

static ir_id create_loop(body_reader *b, const spv_block *block)
{
    spv_reader *r = b->r;
    uint32_t control = 0;
    b->values.count = 0;
    ir_push(r->context, &b->values, IR_NONE);
    if (block->merge_at && (r->words[block->merge_at] & 0xFFFF) == SpvOpLoopMerge) {
        spv_seek(r, block->merge_at);
        control = spv_word(r, 3);
        if (control & ~(uint32_t)SPV_HINT_BITS) {
            ir_spv_find_operand_ids(r, ir_spv_grammar(r, SpvOpLoopMerge)->operands, 1);
            ir_push(r->context, &b->values, control & ~(uint32_t)SPV_HINT_BITS);
            ir_push_all(r->context, &b->values, r->words + r->at + 4, r->length - 4);
        }
    }
    ir_id loop = ir_create(b->m, IR_RECIPE(.op = IR_OP_LOOP, .flags = spv_hint_flags(control),
                                           .literals = b->values.items, .literal_count = b->values.count));
    ir_attach_region(b->m, loop, IR_NONE, ir_create_region(b->m, NULL, 0));
    return loop;
}

static spv_block *read_loop(body_reader *b, spv_block *block, spv_block *follower)
{
    ir_id loop = open_construct(b, create_loop(b, block), follower);
    ir_id body = ir_first_region(b->m, loop);
    enter(b, body);
    create_phis(b, block, body, true);
    block->target = body;
    read_instructions(b, block);
    read_sequence(b, read_with_followers(b, block, block_at(b, block->after_branch), false));
    block->target = IR_NONE;
    leave(b, body);
    return close_construct(b, loop, follower);
}

/* Reads a block's loop or terminator inside one construct per follower. The innermost may be the block's own. */
static spv_block *read_with_followers(body_reader *b, spv_block *block, spv_block *follower, bool around_loop)
{
    bool is_continue_target = block->is_loop && !b->r->is_kernel;
    if (around_loop && (!follower || !follower->next_follower))
        return read_loop(b, block, follower);
    if (!around_loop && (!follower || (!follower->next_follower && !is_continue_target && chooses(b, block))))
        return read_terminator(b, block, follower);
    ir_id construct = open_construct(b, ir_create_construct(b->m, IR_OP_BLOCK, IR_NONE), follower);
    ir_id body = ir_first_region(b->m, construct);
    enter(b, body);
    read_sequence(b, read_with_followers(b, block, block_at(b, follower->next_follower), around_loop));
    leave(b, body);
    return close_construct(b, construct, follower);
}

static void read_sequence(body_reader *b, spv_block *block)
{
    while (block) {
        block->is_read = true;
        if (!block->is_loop)
            read_instructions(b, block);
        uint32_t follower = block->is_loop ? block->after_loop : block->after_branch;
        block = read_with_followers(b, block, block_at(b, follower), block->is_loop);
    }
}

void ir_spv_read_body(spv_reader *r, spv_graph *graph)
{
    body_reader b = {.r = r, .m = r->m, .graph = graph};
    ir_id body = ir_first_region(r->m, r->function);
    spv_block *entry = block_at(&b, 1);
    if (entry->phi_count) {
        spv_seek(r, entry->start);
        SPV_INVALID(r, "a function's first block cannot have phis");
    }
    r->region = body;
    ir_at(r->m, body)->scratch = true;
    read_sequence(&b, entry);
    ir_at(r->m, body)->scratch = false;
    r->region = IR_NONE;
}
