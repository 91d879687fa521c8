/* Declares all functions, then finds the blocks and edges of each. */
#include "spirv/read/graph.h"

static void declare_function(spv_reader *r)
{
    ir_id result = spv_type(r, spv_word(r, 1));
    ir_id type = spv_type(r, spv_word(r, 4));
    if (ir_op_of(r->m, type) != IR_OP_TYPE_FUNCTION || ir_operand(r->m, type, 0) != result)
        SPV_INVALID(r, "its type is not that of a function with its result type");
    ir_id function = ir_create_function(r->m, type, spv_word(r, 3));
    ir_at(r->m, function)->origin = r->at;
    ir_spv_define(r, spv_word(r, 2), function);
}

/* Also checks every word count, and gives the position where the instructions end. */
static uint32_t declare_functions(spv_reader *r, uint32_t at)
{
    for (; at < r->word_count; at += r->length) {
        spv_seek(r, at);
        if (r->opcode == SpvOpFunction)
            declare_function(r);
    }
    return at;
}

static void advance(spv_reader *r)
{
    uint32_t at = r->at + r->length;
    if (IR_UNLIKELY(at == r->word_count))
        SPV_INVALID(r, "the file ends inside a function; is it cut short?");
    spv_seek(r, at);
}

/* Debug instructions may stand where no block is open. */
static bool skip_debug(spv_reader *r)
{
    if (r->opcode == SpvOpExtInst || r->opcode == SpvOpExtInstWithForwardRefsKHR)
        return spv_slot_of(r, spv_word(r, 3))->kind >= SPV_ID_DEBUG_SET;
    return r->opcode == SpvOpLine || r->opcode == SpvOpNoLine;
}

static void read_parameters(spv_reader *r)
{
    ir_id body = ir_first_region(r->m, r->function);
    IR_FOR_EACH(r->m, parameter, body) {
        while (skip_debug(r))
            advance(r);
        if (r->opcode != SpvOpFunctionParameter || spv_type(r, spv_word(r, 1)) != ir_type_of(r->m, parameter))
            SPV_INVALID(r, "expected a parameter of the type that the function's type gives");
        ir_spv_define(r, spv_word(r, 2), parameter);
        advance(r);
    }
}

static void scan_block(spv_reader *r, spv_graph *graph)
{
    if (r->opcode != SpvOpLabel)
        SPV_INVALID(r, "expected OpLabel or OpFunctionEnd");
    spv_block block = {.id = spv_word(r, 1), .start = r->at + r->length, .phi_end = r->at + r->length};
    ir_spv_claim(r, block.id, SPV_ID_LABEL)->node = graph->blocks.count;
    for (;;) {
        advance(r);
        uint32_t opcode = r->opcode;
        if (opcode < SpvOpPhi && (opcode < SpvOpFunction || opcode > SpvOpFunctionEnd))
            continue;
        if (opcode == SpvOpPhi) {
            block.phi_end = r->at + r->length;
            block.phi_count++;
        } else if (opcode == SpvOpLoopMerge || opcode == SpvOpSelectionMerge) {
            if (block.merge_at)
                SPV_INVALID(r, "the block has a merge instruction already");
            block.merge_at = r->at;
        } else if (opcode == SpvOpLabel || opcode <= SpvOpFunctionEnd) {
            SPV_INVALID(r, "the block before it has no terminator");
        } else if (opcode <= SpvOpSwitch || ir_spv_is_final(opcode)) {
            break;
        }
    }
    graph->has_switch |= r->opcode == SpvOpSwitch;
    block.end = r->at;
    IR_PUSH(r->context, &graph->blocks, block);
}

static uint32_t block_named(spv_reader *r, const spv_graph *graph, uint32_t id)
{
    const spv_slot *slot = spv_slot_of(r, id);
    if (slot->kind != SPV_ID_LABEL || slot->node >= graph->blocks.count || graph->blocks.items[slot->node].id != id)
        SPV_INVALID(r, "%%%u is not a label in this function", id);
    if (slot->node == 1)
        SPV_INVALID(r, "%%%u is the function's first block, which nothing may branch to", id);
    return slot->node;
}

/* The types of the function's results by id. Only the rare switch that may be 64 bits wide needs them this early. */
static void find_result_types(spv_reader *r, const spv_graph *graph, ir_map *types)
{
    uint32_t end = graph->blocks.items[graph->blocks.count - 1].end;
    for (uint32_t at = graph->blocks.items[1].start; at < end; at += r->words[at] >> 16) {
        const spv_instruction *grammar = ir_spv_instruction(SPV_SET_CORE, r->words[at] & 0xFFFF);
        if (grammar && grammar->has_type && r->words[at] >> 16 > 2 && r->words[at + 1])
            ir_map_set(r->context, types, r->words[at + 2], r->words[at + 1]);
    }
}

static uint32_t words_per_case(spv_reader *r, const spv_graph *graph, ir_map *types)
{
    spv_word(r, 2);
    if (r->length == 3 || r->length % 3)
        return 2;
    const spv_slot *selector = spv_slot_of(r, spv_word(r, 1));
    if (selector->kind == SPV_ID_NODE)
        return ir_shape_of(r->m, selector->node).bits > 32 ? 3 : 2;
    if (!types->count)
        find_result_types(r, graph, types);
    uint32_t type = ir_map_get(types, spv_word(r, 1));
    return type && ir_shape_of_type(r->m, spv_type(r, type)).bits > 32 ? 3 : 2;
}

static void add_edge(spv_reader *r, spv_graph *graph, uint32_t word)
{
    uint32_t to = block_named(r, graph, spv_word(r, word));
    graph->blocks.items[to].entries++;
    IR_PUSH(r->context, &graph->edges, (spv_edge){to, to});
}

static void find_edges(spv_reader *r, spv_graph *graph)
{
    ir_map types = {0};
    for (spv_block *block = graph->blocks.items + 1; block < graph->blocks.items + graph->blocks.count; block++) {
        spv_seek(r, block->end);
        block->first_edge = graph->edges.count;
        if (r->opcode == SpvOpBranch) {
            add_edge(r, graph, 1);
        } else if (r->opcode == SpvOpBranchConditional) {
            add_edge(r, graph, 2);
            add_edge(r, graph, 3);
        } else if (r->opcode == SpvOpSwitch) {
            uint32_t step = words_per_case(r, graph, &types);
            for (uint32_t word = 2; word < r->length + step - 1; word += step)
                add_edge(r, graph, word);
        }
        block->edge_count = graph->edges.count - block->first_edge;
    }
}

static uint32_t claim_follower(spv_reader *r, spv_graph *graph, uint32_t word)
{
    uint32_t follower = block_named(r, graph, spv_word(r, word));
    graph->blocks.items[follower].is_follower = true;
    return follower;
}

static void use_declared_merges(spv_reader *r, spv_graph *graph)
{
    for (spv_block *block = graph->blocks.items + 1; block < graph->blocks.items + graph->blocks.count; block++) {
        if (!block->merge_at)
            continue;
        spv_seek(r, block->merge_at);
        if (r->opcode == SpvOpSelectionMerge) {
            block->after_branch = claim_follower(r, graph, 1);
            continue;
        }
        block->is_loop = true;
        block->after_loop = claim_follower(r, graph, 1);
        /* With one way there, nothing is left to meet at the continue target; but a switch may split even one case. */
        const spv_block *next_round = &graph->blocks.items[block_named(r, graph, spv_word(r, 2))];
        if (next_round != block && (next_round->entries > 1 || graph->has_switch))
            block->after_branch = claim_follower(r, graph, 2);
    }
}

static void read_function(spv_reader *r, spv_graph *graph)
{
    r->function = spv_slot_of(r, spv_word(r, 2))->node;
    advance(r);
    read_parameters(r);
    graph->blocks.count = graph->edges.count = 0;
    graph->has_switch = false;
    IR_PUSH(r->context, &graph->blocks, (spv_block){0});
    for (; r->opcode != SpvOpFunctionEnd; advance(r))
        if (!skip_debug(r))
            scan_block(r, graph);

    uint32_t end = r->at;
    if (graph->blocks.count > 1) {
        find_edges(r, graph);
        if (r->is_kernel)
            ir_spv_plan_nesting(r, graph);
        else
            use_declared_merges(r, graph);
        ir_spv_read_body(r, graph);
    }
    spv_seek(r, end);
    if (graph->blocks.count == 1 && !ir_find_decoration(r->m, r->function, IR_WHOLE, SpvDecorationLinkageAttributes))
        SPV_INVALID(r, "the function has no body and is not imported");
}

void ir_spv_read_functions(spv_reader *r, uint32_t at)
{
    spv_graph graph = {0};
    uint32_t end = declare_functions(r, at);
    if (r->records.count)
        ir_spv_finish_records(r);
    for (; at < end; at = r->at + r->length) {
        spv_seek(r, at);
        if (r->opcode == SpvOpFunction)
            read_function(r, &graph);
        else if (!skip_debug(r))
            SPV_INVALID(r, "it cannot stand between functions");
    }
}
