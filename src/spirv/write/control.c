/* Functions, and the tree as blocks: with merge instructions for shaders, and as a plain graph for kernels. */
#include "spirv/flags.h"
#include "spirv/write/legalize.h"
#include "spirv/write/writer.h"

/* A jump's target as a block. Its edges are records in `incoming`: the next record, the source, a value per phi. */
typedef struct label {
    uint32_t id;
    uint32_t first_edge, last_edge; /* Positions in `incoming`, or 0. */
} label;

enum { EDGE_NEXT, EDGE_SOURCE, EDGE_VALUES };

typedef struct loop_state {
    ir_id loop;
    uint32_t continue_id;
    uint32_t continue_word; /* Where OpLoopMerge names the continue target; 0 while that is still to be written. */
    uint32_t plain_block;   /* The last block that was opened and that is no merge block. */
} loop_state;

typedef struct function_writer {
    spv_writer *w;
    ir_module *m;
    bool is_structured;
    IR_ARRAY(label) labels; /* `w->ids` gives a target's index here. */
    ir_words incoming;
    loop_state loop;
} function_writer;

static void write_region(function_writer *f, ir_id region);

/* ---- Labels and phis */

static label *label_of(const function_writer *f, ir_id target)
{
    return &f->labels.items[f->w->ids.items[target]];
}

static void create_label(function_writer *f, ir_id target)
{
    ir_table_set(f->w->context, &f->w->ids, target, f->labels.count);
    IR_PUSH(f->w->context, &f->labels, (label){0});
}

static uint32_t label_id(function_writer *f, ir_id target)
{
    label *found = label_of(f, target);
    if (!found->id)
        found->id = spv_new_id(f->w);
    return found->id;
}

static void open_block(function_writer *f, uint32_t id)
{
    SPV_EMIT(f->w, SPV_CODE, SpvOpLabel, id);
    f->w->block = id;
    f->w->location = IR_NONE;
}

static bool has_edge_from_here(const function_writer *f, ir_id target)
{
    uint32_t last = label_of(f, target)->last_edge;
    return last && f->incoming.items[last + EDGE_SOURCE] == f->w->block;
}

/* Records that the open block leads along an edge, and gives the id of where to. */
static uint32_t take_edge(function_writer *f, ir_id edge, ir_id target)
{
    ir_context *context = f->w->context;
    uint32_t at = f->incoming.count;
    ir_push(context, &f->incoming, 0);
    ir_push(context, &f->incoming, f->w->block);
    for (uint32_t i = 0; i < ir_operand_count(f->m, edge); i++)
        ir_push(context, &f->incoming, spv_id(f->w, ir_operand(f->m, edge, i)));
    label *to = label_of(f, target);
    *(to->last_edge ? &f->incoming.items[to->last_edge + EDGE_NEXT] : &to->first_edge) = at;
    to->last_edge = at;
    return label_id(f, target);
}

static uint32_t take_jump(function_writer *f, ir_id jump)
{
    return take_edge(f, jump, ir_jump_target(f->m, jump));
}

/* The value that all edges agree on, or 0. */
static uint32_t common_value(const function_writer *f, uint32_t first_edge, uint32_t index)
{
    const uint32_t *edges = f->incoming.items;
    uint32_t value = edges[first_edge + EDGE_VALUES + index];
    for (uint32_t edge = first_edge; edge; edge = edges[edge + EDGE_NEXT])
        if (edges[edge + EDGE_VALUES + index] != value)
            return 0;
    return value;
}

static void write_phis(function_writer *f, ir_id target)
{
    spv_writer *w = f->w;
    uint32_t first_edge = label_of(f, target)->first_edge;
    uint32_t index = 0;
    IR_FOR_EACH_PHI(f->m, phi, target) {
        ir_id type = ir_type_of(f->m, phi);
        uint32_t same = first_edge ? common_value(f, first_edge, index) : spv_id(w, ir_undef(f->m, type));
        if (same) {
            ir_table_set(w->context, &w->ids, phi, same);
        } else {
            uint32_t begin = spv_begin(w, SpvOpPhi);
            spv_add_id(w, type);
            spv_add(w, spv_define(w, phi));
            for (uint32_t edge = first_edge; edge; edge = f->incoming.items[edge + EDGE_NEXT]) {
                spv_add(w, f->incoming.items[edge + EDGE_VALUES + index]);
                spv_add(w, f->incoming.items[edge + EDGE_SOURCE]);
            }
            ir_spv_end(w, begin, SPV_CODE);
        }
        index++;
    }
}

static void open_target(function_writer *f, ir_id target)
{
    open_block(f, label_id(f, target));
    write_phis(f, target);
}

/* ---- Ending a block */

static bool is_in_loop_header(const function_writer *f)
{
    return f->is_structured && f->loop.loop && !f->loop.continue_word;
}

/* A loop's header takes in all up to its first branch, so its merge instruction is written only then. */
static void end_block(function_writer *f)
{
    spv_writer *w = f->w;
    if (is_in_loop_header(f)) {
        ir_id loop = f->loop.loop;
        uint32_t begin = spv_begin(w, SpvOpLoopMerge);
        spv_add(w, label_id(f, loop));
        spv_add(w, 0);
        bool has_more = ir_literal_count(f->m, loop) > 1;
        spv_add(w, spv_hint_mask(ir_at(f->m, loop)->flags) | (has_more ? ir_literal(f->m, loop, 1) : 0));
        spv_add_literals(w, loop, 2);
        f->loop.continue_word = w->sections[SPV_CODE].count + 2;
        ir_spv_end(w, begin, SPV_CODE);
    }
    w->block = 0;
}

static void branch(function_writer *f, uint32_t to)
{
    end_block(f);
    SPV_EMIT(f->w, SPV_CODE, SpvOpBranch, to);
}

static void start_new_block(function_writer *f)
{
    uint32_t id = spv_new_id(f->w);
    branch(f, id);
    open_block(f, id);
    f->loop.plain_block = id;
}

/* Whatever needs a merge instruction of its own, or ends the function, cannot be in a loop's header. */
static void leave_loop_header(function_writer *f)
{
    if (is_in_loop_header(f))
        start_new_block(f);
}

static void branch_if(function_writer *f, ir_id construct, const uint32_t to[2], bool with_merge)
{
    spv_writer *w = f->w;
    uint32_t begin = spv_begin(w, SpvOpBranchConditional);
    spv_add_operands(w, construct, 0);
    spv_add(w, to[0]);
    spv_add(w, to[1]);
    spv_add_literals(w, construct, 1);
    ir_spv_write_location(w, construct);
    end_block(f);
    if (with_merge) {
        uint32_t merge = label_id(f, construct);
        SPV_EMIT(w, SPV_CODE, SpvOpSelectionMerge, merge, spv_hint_mask(ir_at(f->m, construct)->flags));
    }
    ir_spv_end(w, begin, SPV_CODE);
}

/* The block that repeats the loop is the continue target, unless a block's end is that already. */
static void prepare_back_edge(function_writer *f)
{
    if (!f->is_structured || f->loop.continue_id)
        return;
    if (!is_in_loop_header(f) && f->loop.plain_block != f->w->block)
        start_new_block(f);
    f->loop.continue_id = f->w->block;
}

/* ---- Constructs */

static void finish_construct(function_writer *f, ir_id construct)
{
    if (f->is_structured || label_of(f, construct)->first_edge ||
        ir_op_of(f->m, ir_next(f->m, construct)) != IR_OP_UNREACHABLE)
        open_target(f, construct);
}

/* An `if` that only decides whether to jump. A jump right after it joins the same branch. */
static void write_conditional_jump(function_writer *f, ir_id construct)
{
    ir_module *m = f->m;
    ir_id jumps[2] = {ir_next(m, ir_first_region(m, construct)),
                      ir_next(m, ir_sibling(m, ir_first_region(m, construct)))};
    uint32_t stays = ir_jumps_to(m, jumps[1], construct);
    bool goes_on = ir_jumps_to(m, jumps[stays], construct);
    ir_id after = ir_next(m, construct);
    if (goes_on && ir_op_of(m, after) == IR_OP_JUMP && !ir_jumps_to(m, jumps[!stays], ir_jump_target(m, after))) {
        bool repeats = f->loop.loop && ir_jumps_to(m, after, ir_first_region(m, f->loop.loop));
        if (!repeats || !f->is_structured || ir_jumps_to(m, jumps[!stays], f->loop.loop)) {
            if (repeats)
                prepare_back_edge(f);
            jumps[stays] = after;
            goes_on = false;
        }
    }
    uint32_t to[2];
    for (uint32_t i = 0; i < 2; i++)
        to[i] = take_jump(f, jumps[i]);
    branch_if(f, construct, to, false);
    bool ends_region = jumps[stays] == after || (!goes_on && ir_op_of(m, after) == IR_OP_UNREACHABLE);
    if (!ends_region) {
        open_target(f, construct);
        f->loop.plain_block = f->w->block;
    }
}

static void write_if(function_writer *f, ir_id construct)
{
    ir_module *m = f->m;
    leave_loop_header(f);
    ir_id arms[2] = {ir_first_region(m, construct), ir_sibling(m, ir_first_region(m, construct))};
    uint32_t to[2];
    bool is_direct[2];
    for (uint32_t i = 0; i < 2; i++) {
        ir_id jump = spv_bare_jump(m, arms[i]);
        is_direct[i] = jump && !has_edge_from_here(f, ir_jump_target(m, jump));
        to[i] = is_direct[i] ? take_jump(f, jump) : spv_new_id(f->w);
    }
    branch_if(f, construct, to, f->is_structured);
    for (uint32_t i = 0; i < 2; i++) {
        if (!is_direct[i]) {
            open_block(f, to[i]);
            write_region(f, arms[i]);
        }
    }
    finish_construct(f, construct);
}

/* Whether the switch can go straight to where a case with nothing in it leads. */
static bool is_direct_case(const function_writer *f, ir_id construct, ir_id region)
{
    ir_id jump = spv_bare_jump(f->m, region);
    if (!jump || ir_next_jump(f->m, region))
        return false;
    ir_id target = ir_jump_target(f->m, jump);
    if (f->is_structured ? target != construct : target == ir_sibling(f->m, region))
        return false;
    return !ir_operand_count(f->m, jump) || !has_edge_from_here(f, target);
}

static void add_case_values(function_writer *f, ir_id region, ir_shape selector, uint32_t to)
{
    for (uint32_t i = 0; i < ir_literal_count(f->m, region); i += 2) {
        uint32_t low = ir_literal(f->m, region, i);
        bool extends = selector.bits < 32 && selector.traits & IR_TYPE_SIGNED;
        spv_add(f->w, extends ? (uint32_t)ir_sign_extend(low, selector.bits) : low);
        if (selector.bits > 32)
            spv_add(f->w, ir_literal(f->m, region, i + 1));
        spv_add(f->w, to);
    }
}

static void write_switch(function_writer *f, ir_id construct)
{
    spv_writer *w = f->w;
    ir_module *m = f->m;
    leave_loop_header(f);
    uint32_t begin = spv_begin(w, SpvOpSwitch);
    spv_add_operands(w, construct, 0);
    spv_add(w, 0);
    IR_FOR_EACH_REGION(m, region, construct) {
        create_label(f, region);
        uint32_t to =
            is_direct_case(f, construct, region) ? take_jump(f, ir_next(m, region)) : take_edge(f, region, region);
        if (ir_has_flag(m, region, IR_DEFAULT))
            w->pending.items[begin + 2] = to;
        add_case_values(f, region, ir_shape_of(m, ir_operand(m, construct, 0)), to);
    }
    ir_spv_write_location(w, construct);
    end_block(f);
    if (f->is_structured) {
        uint32_t merge = label_id(f, construct);
        SPV_EMIT(w, SPV_CODE, SpvOpSelectionMerge, merge, spv_hint_mask(ir_at(m, construct)->flags));
    }
    ir_spv_end(w, begin, SPV_CODE);
    IR_FOR_EACH_REGION(m, region, construct) {
        if (label_of(f, region)->id) {
            open_target(f, region);
            write_region(f, region);
        }
    }
    finish_construct(f, construct);
}

/* A block that is not a loop's continue target is a switch with only a default. */
static void write_block(function_writer *f, ir_id block)
{
    spv_writer *w = f->w;
    bool continues = f->is_structured && ir_at(f->m, block)->scratch;
    if (f->is_structured && !continues) {
        leave_loop_header(f);
        uint32_t selector = ir_spv_index_constant(w, 0);
        uint32_t merge = label_id(f, block);
        uint32_t body = spv_new_id(w);
        SPV_EMIT(w, SPV_CODE, SpvOpSelectionMerge, merge, SpvSelectionControlNoneMask);
        SPV_EMIT(w, SPV_CODE, SpvOpSwitch, selector, body);
        open_block(f, body);
    }
    write_region(f, ir_first_region(f->m, block));
    finish_construct(f, block);
    if (continues)
        f->loop.continue_id = w->block;
}

/* The values that come round are not known yet, so their words are left open. */
static void reserve_loop_phis(function_writer *f, ir_id body)
{
    uint32_t edge_count = 0;
    IR_FOR_EACH_EDGE(f->m, edge, body)
        edge_count++;
    IR_FOR_EACH_PHI(f->m, phi, body) {
        uint32_t begin = spv_begin(f->w, SpvOpPhi);
        spv_add_id(f->w, ir_type_of(f->m, phi));
        spv_add(f->w, spv_define(f->w, phi));
        for (uint32_t i = 0; i < 2 * edge_count; i++)
            spv_add(f->w, 0);
        ir_spv_end(f->w, begin, SPV_CODE);
    }
}

static void fill_loop_phis(function_writer *f, ir_id body, uint32_t at)
{
    uint32_t *words = f->w->sections[SPV_CODE].items + at;
    const uint32_t *edges = f->incoming.items;
    for (uint32_t index = 0; index < ir_operand_count(f->m, body); index++) {
        words += 3;
        for (uint32_t edge = label_of(f, body)->first_edge; edge; edge = edges[edge + EDGE_NEXT]) {
            *words++ = edges[edge + EDGE_VALUES + index];
            *words++ = edges[edge + EDGE_SOURCE];
        }
    }
}

static void write_loop(function_writer *f, ir_id loop)
{
    spv_writer *w = f->w;
    ir_id body = ir_first_region(f->m, loop);
    create_label(f, body);
    branch(f, take_edge(f, body, body));
    open_block(f, label_id(f, body));
    uint32_t phis_at = w->sections[SPV_CODE].count;
    reserve_loop_phis(f, body);

    loop_state outer = f->loop;
    f->loop = (loop_state){.loop = loop};
    write_region(f, body);
    if (f->is_structured)
        w->sections[SPV_CODE].items[f->loop.continue_word] = f->loop.continue_id;
    f->loop = outer;
    fill_loop_phis(f, body, phis_at);
    finish_construct(f, loop);
}

static void write_construct(function_writer *f, ir_id construct)
{
    create_label(f, construct);
    switch (ir_op_of(f->m, construct)) {
    case IR_OP_IF:
        if (ir_spv_is_conditional_jump(f->m, construct))
            write_conditional_jump(f, construct);
        else
            write_if(f, construct);
        break;
    case IR_OP_SWITCH:
        write_switch(f, construct);
        break;
    case IR_OP_LOOP:
        write_loop(f, construct);
        break;
    default:
        write_block(f, construct);
        break;
    }
}

static void write_terminator(function_writer *f, ir_id terminator)
{
    ir_module *m = f->m;
    if (ir_op_of(m, terminator) == IR_OP_JUMP) {
        if (f->loop.loop && ir_jumps_to(m, terminator, ir_first_region(m, f->loop.loop)))
            prepare_back_edge(f);
        branch(f, take_jump(f, terminator));
    } else {
        leave_loop_header(f);
        ir_spv_write_instruction(f->w, terminator);
        end_block(f);
    }
}

static void write_region(function_writer *f, ir_id region)
{
    ir_module *m = f->m;
    IR_FOR_EACH(m, item, region) {
        if (!f->w->block)
            break;
        if (IR_UNLIKELY(f->w->debug))
            ir_spv_write_debug_before(f->w, item);
        if (ir_has_trait(m, item, IR_CONSTRUCT))
            write_construct(f, item);
        else if (ir_has_trait(m, item, IR_TERMINATOR))
            write_terminator(f, item);
        else if (ir_op_of(m, item) != IR_OP_PHI && ir_op_of(m, item) != IR_OP_PARAM)
            ir_spv_write_instruction(f->w, item);
    }
}

/* Only merge instructions can carry hints, so a kernel that has some is written with structure too. */
static bool has_hints(const ir_module *m, ir_id function)
{
    IR_WALK(m, item, function)
        if (ir_has_flag(m, item, IR_EXPAND | IR_DONT_EXPAND) ||
            (ir_op_of(m, item) == IR_OP_LOOP && ir_literal_count(m, item) > 1))
            return true;
    return false;
}

static void write_body(spv_writer *w, ir_id function)
{
    ir_module *m = w->m;
    function_writer f = {.w = w, .m = m, .is_structured = !w->is_kernel || has_hints(m, function)};
    if (f.is_structured)
        ir_spv_legalize(m, function, IR_SPV_SWITCH_OR_LOOP);
    IR_WALK(m, item, function)
        ir_spv_mark_needed_derefs(w, item);
    ir_push(w->context, &f.incoming, 0);
    open_block(&f, spv_new_id(w));
    write_region(&f, ir_first_region(m, function));
}

void ir_spv_write_function(spv_writer *w, ir_id function)
{
    ir_module *m = w->m;
    uint32_t begin = spv_begin(w, SpvOpFunction);
    spv_add_id(w, ir_return_type(m, function));
    spv_add_id(w, function);
    spv_add(w, ir_literal(m, function, 1));
    spv_add_id(w, ir_type_of(m, function));
    ir_spv_end(w, begin, SPV_CODE);
    for (ir_id param = ir_next(m, ir_first_region(m, function)); ir_op_of(m, param) == IR_OP_PARAM;
         param = ir_next(m, param)) {
        uint32_t type = spv_id(w, ir_type_of(m, param));
        uint32_t id = spv_define(w, param);
        SPV_EMIT(w, SPV_CODE, SpvOpFunctionParameter, type, id);
    }
    if (!ir_is_declaration(m, function))
        write_body(w, function);
    SPV_EMIT(w, SPV_CODE, SpvOpFunctionEnd);
}
