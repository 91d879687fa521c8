/*
 * Replaces calls by the body of the function. A function with one call is moved, from the callers down, so that a long
 * chain costs no more than its size. One with several is finished first and then copied.
 *
 * Needs:  nothing.
 * Leaves: no function that nothing reaches. Early returns become exits from a block.
 */
#include "ir/builder.h"
#include "ir/calls.h"
#include "ir/copy.h"
#include "ir/limits.h"
#include "ir/notes.h"
#include "ir/restructure.h"
#include "opt/debug_info.h"
#include "opt/exhaustive.h"
#include "opt/passes.h"

enum {
    GROWTH_BUDGET = 16000, /* Instructions that copying one function may add to the module. */
    CALL_COST = 3,         /* A body this small, not counting its frame, is no larger than its call. */
    FRAME_SIZE = 2,
    MAX_INLINED_DEPTH = 900 /* SPIR-V allows 1023, and the writer may add a few. */
};

typedef enum decision { KEEP, MOVE, COPY } decision;

typedef struct function_plan {
    uint32_t call_count;
    uint32_t size; /* With what is inlined into it. */
    uint32_t depth;
    decision decision;
    bool is_needed; /* For more than its calls. */
    bool is_reached;
    bool is_measured;
    bool returns_early;
    bool has_fragile_phi; /* Of a type that SPIR-V allows no phi of, so all its edges must go on agreeing. */
} function_plan;

typedef struct inliner {
    ir_module *m;
    ir_call_graph graph;
    function_plan *plans;
    ir_copier copier;
    ir_debug_inliner debug;
    ir_words work;
    ir_words unfinished;
    bool is_exhaustive, joins_handles;
    bool takes_all, changed;
} inliner;

/* ---- Deciding */

static void find_reached(inliner *in)
{
    ir_module *m = in->m;
    const ir_call_graph *graph = &in->graph;
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        ir_at(m, function)->scratch = ir_is_exported(m, function);
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        ir_at(m, ir_operand(m, entry, 0))->scratch = true;
    for (uint32_t i = graph->callees_first.count; i--;) {
        const ir_function_calls *row = &graph->functions.items[graph->callees_first.items[i]];
        function_plan *plan = &in->plans[graph->callees_first.items[i]];
        plan->is_needed |= ir_at(m, row->function)->scratch != 0;
        plan->is_reached = plan->is_needed || plan->call_count;
        for (uint32_t call = row->first_call; plan->is_reached && call < row->first_call + row->call_count; call++) {
            function_plan *callee = &in->plans[graph->callees.items[call]];
            if (ir_op_of(m, graph->calls.items[call]) == IR_OP_CALL)
                callee->call_count++;
            else
                callee->is_needed = true;
        }
    }
}

static bool is_fragile(const ir_module *m, ir_id type)
{
    return ir_type_has_trait(m, type, IR_TYPE_OPAQUE) || !ir_can_compute_with(m, type);
}

static uint32_t measure_region(const ir_module *m, ir_id region, function_plan *plan)
{
    uint32_t depth = 0;
    IR_FOR_EACH(m, item, region) {
        if (!ir_has_trait(m, item, IR_CONSTRUCT))
            continue;
        IR_FOR_EACH_PHI(m, phi, item)
            plan->has_fragile_phi |= is_fragile(m, ir_type_of(m, phi));
        IR_FOR_EACH_REGION(m, inner, item) {
            plan->returns_early |= ir_op_of(m, ir_terminator(m, inner)) == IR_OP_RETURN;
            uint32_t inner_depth = 1 + measure_region(m, inner, plan);
            depth = IR_MAX(depth, inner_depth);
        }
    }
    return depth;
}

static bool takes_by_value(const ir_module *m, ir_id param)
{
    IR_FOR_EACH_NOTE(m, note, param)
        if (ir_op_of(m, note) == IR_OP_DECORATION && ir_literal_count(m, note) == 3 &&
            ir_literal(m, note, 1) == SpvDecorationFuncParamAttr &&
            ir_literal(m, note, 2) == SpvFunctionParameterAttributeByVal)
            return true;
    return false;
}

static bool can_inline(const inliner *in, ir_id function)
{
    const ir_module *m = in->m;
    uint32_t hints = in->takes_all ? 0 : SpvFunctionControlDontInlineMask | SpvFunctionControlOptNoneEXTMask;
    if (ir_is_declaration(m, function) || ir_literal(m, function, 1) & hints)
        return false;
    for (ir_id param = ir_next(m, ir_first_region(m, function)); ir_op_of(m, param) == IR_OP_PARAM;
         param = ir_next(m, param))
        if (takes_by_value(m, param) || ir_find_decoration(m, param, IR_WHOLE, SpvDecorationVolatile))
            return false;
    return true;
}

static uint64_t body_size(const ir_module *m, ir_id function, const function_plan *plan)
{
    uint32_t parameters = ir_operand_count(m, ir_type_of(m, function)) - 1;
    return plan->size - FRAME_SIZE - parameters;
}

static uint64_t added_by_copying(const ir_module *m, ir_id function, const function_plan *plan)
{
    return body_size(m, function, plan) * (plan->call_count - !plan->is_needed);
}

static decision decide(const inliner *in, ir_id function, const function_plan *plan, bool only_to_shrink)
{
    const ir_module *m = in->m;
    if (!plan->call_count || !can_inline(in, function))
        return KEEP;
    if (plan->call_count == 1 && !plan->is_needed)
        return MOVE;
    if (in->takes_all || in->is_exhaustive)
        return COPY;
    uint64_t body = body_size(m, function, plan);
    if (only_to_shrink && !(ir_literal(m, function, 1) & SpvFunctionControlInlineMask && !plan->is_needed))
        return body <= (plan->is_needed ? 1 : CALL_COST) ? COPY : KEEP;
    return body <= CALL_COST || added_by_copying(m, function, plan) <= GROWTH_BUDGET ? COPY : KEEP;
}

static void make_plans(inliner *in, bool only_to_shrink)
{
    const ir_call_graph *graph = &in->graph;
    uint64_t growth = 0;
    for (uint32_t i = 0; i < graph->callees_first.count; i++) {
        const ir_function_calls *row = &graph->functions.items[graph->callees_first.items[i]];
        function_plan *plan = &in->plans[graph->callees_first.items[i]];
        uint64_t size = row->size;
        for (uint32_t call = row->first_call; call < row->first_call + row->call_count; call++) {
            const function_plan *callee = &in->plans[graph->callees.items[call]];
            size += callee->decision == KEEP ? 0 : callee->size - FRAME_SIZE;
        }
        plan->size = (uint32_t)IR_MIN(size, IR_MAX_NODES);
        plan->decision = decide(in, row->function, plan, only_to_shrink);
        if (plan->decision == COPY)
            growth += added_by_copying(in->m, row->function, plan);
    }
    ir_check_limit(in->m->context, SHALE_LIMIT_INLINE_GROWTH, growth, SHALE_NO_OFFSET);
}

/* ---- Inlining one call */

static bool is_in_loop(const ir_module *m, ir_id id)
{
    do
        id = ir_enclosing(m, id);
    while (ir_has_trait(m, id, IR_CONSTRUCT) && ir_op_of(m, id) != IR_OP_LOOP);
    return ir_op_of(m, id) == IR_OP_LOOP;
}

/* A callee's variables start afresh at each call. Saying so keeps them from being carried round the caller's loop. */
static void restart_variable(ir_module *m, ir_id variable, ir_id before)
{
    ir_id value = ir_operand(m, variable, 0);
    if (!value && ir_shape_of_type(m, ir_pointee(m, variable)).kind)
        value = ir_undef(m, ir_pointee(m, variable));
    if (!value)
        return;
    ir_set_operand(m, variable, 0, IR_NONE);
    ir_builder b = {.m = m};
    ir_builder_move(&b, before);
    ir_build(&b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(variable, value)));
}

/* Fills the block's body with the callee's code, and gives its variables to the caller. */
static void fill_block(inliner *in, ir_id block, ir_id call, ir_id caller, bool moves)
{
    ir_module *m = in->m;
    ir_id body = ir_first_region(m, block);
    ir_id first = ir_next(m, ir_first_region(m, ir_operand(m, call, 0)));
    if (in->debug.info)
        ir_debug_begin_call(&in->debug, call, caller);
    for (uint32_t i = 1; ir_op_of(m, first) == IR_OP_PARAM; i++, first = ir_next(m, first)) {
        if (moves)
            ir_replace(m, first, ir_operand(m, call, i));
        else
            ir_substitute(&in->copier, first, ir_operand(m, call, i));
    }
    if (moves)
        ir_move_rest(m, first, body);
    else
        ir_copy_rest(&in->copier, first, body);
    if (in->debug.info)
        ir_debug_end_call(&in->debug, block);

    bool repeats = ir_op_of(m, first) == IR_OP_VARIABLE && is_in_loop(m, block);
    for (ir_id variable = ir_next(m, body); ir_op_of(m, variable) == IR_OP_VARIABLE; variable = ir_next(m, body)) {
        ir_unlink(m, variable);
        ir_add_local(m, caller, variable);
        if (repeats)
            restart_variable(m, variable, block);
    }
}

static void turn_into_exit(ir_module *m, ir_id item, ir_id block)
{
    if (ir_op_of(m, item) == IR_OP_RETURN)
        ir_retarget(m, item, block);
}

static void inline_call(inliner *in, ir_id call, ir_id caller, const function_plan *callee)
{
    ir_module *m = in->m;
    ir_id block = ir_create_construct(m, IR_OP_BLOCK, IR_NONE);
    ir_at(m, block)->location = ir_at(m, call)->location;
    ir_at(m, block)->origin = ir_at(m, call)->origin;
    ir_insert_before(m, block, call);
    fill_block(in, block, call, caller, callee->decision == MOVE);
    if (callee->returns_early)
        IR_WALK(m, item, block)
            turn_into_exit(m, item, block);
    else
        turn_into_exit(m, ir_terminator(m, ir_first_region(m, block)), block);

    if (ir_type_of(m, call) == IR_VOID) {
        ir_remove(m, call);
    } else {
        ir_id result = ir_add_phi(m, block, ir_type_of(m, call));
        ir_at(m, result)->flags = ir_at(m, call)->flags & IR_RELAXED;
        ir_replace(m, call, result);
    }
    if (!callee->returns_early && ir_next_jump(m, block))
        ir_dissolve_block(m, block);
    in->changed = true;
}

static bool fits_here(inliner *in, ir_id call, function_plan *callee)
{
    ir_module *m = in->m;
    ir_id function = ir_operand(m, call, 0);
    if (!callee->is_measured) {
        callee->depth = measure_region(m, ir_first_region(m, function), callee);
        callee->is_measured = true;
    }
    /* An early return becomes an edge to the result's phi, and to those of each loop or switch that it leaves. */
    ir_id result = ir_return_type(m, function);
    bool is_joined = in->joins_handles && ir_can_compute_with(m, result);
    if (callee->returns_early && !is_joined && (callee->has_fragile_phi || is_fragile(m, result)))
        return false;
    return ir_depth_of(m, call) + callee->depth < MAX_INLINED_DEPTH;
}

static void push_calls(inliner *in, uint32_t function)
{
    const ir_function_calls *row = &in->graph.functions.items[function];
    for (uint32_t i = row->call_count; i--;)
        ir_push(in->m->context, &in->work, row->first_call + i);
}

static void finish_function(inliner *in, uint32_t index)
{
    ir_module *m = in->m;
    push_calls(in, index);
    while (in->work.count) {
        uint32_t number = ir_pop(&in->work);
        ir_id call = in->graph.calls.items[number];
        uint32_t callee_index = in->graph.callees.items[number];
        function_plan *callee = &in->plans[callee_index];
        if (callee->decision == KEEP || ir_op_of(m, call) != IR_OP_CALL)
            continue;
        if (fits_here(in, call, callee)) {
            inline_call(in, call, in->graph.functions.items[index].function, callee);
            if (callee->decision == MOVE)
                push_calls(in, callee_index);
            continue;
        }
        callee->is_needed = true;
        if (callee->decision == MOVE) {
            callee->decision = KEEP;
            ir_push(m->context, &in->unfinished, callee_index);
        }
    }
}

static bool inline_calls(ir_module *m, const ir_pass_options *options, bool is_exhaustive, bool joins_handles)
{
    if (ir_next(m, IR_FUNCTIONS) == ir_previous(m, IR_FUNCTIONS))
        return false;
    inliner in = {
        .m = m, .graph = ir_find_calls(m), .copier = {.m = m}, .debug = {.m = m, .info = ir_find_debug_info(m)}};
    in.takes_all = options->inlines_all;
    in.is_exhaustive = is_exhaustive;
    in.joins_handles = joins_handles;
    uint32_t count = in.graph.functions.count;
    in.plans = ir_scratch_zeroed(m->context, count, sizeof *in.plans);
    find_reached(&in);
    /* A library's callers are not all known, and its functions stay anyway. */
    make_plans(&in, options->for_size || ir_next(m, IR_ENTRY_POINTS) == IR_ENTRY_POINTS);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t index = in.graph.callees_first.items[i];
        if (in.plans[index].is_reached && in.plans[index].decision != MOVE)
            ir_push(m->context, &in.unfinished, index);
        while (in.unfinished.count)
            finish_function(&in, ir_pop(&in.unfinished));
    }
    for (uint32_t i = 0; i < count; i++) {
        const function_plan *plan = &in.plans[i];
        if (!plan->is_reached || (plan->decision != KEEP && !plan->is_needed)) {
            ir_remove(m, in.graph.functions.items[i].function);
            in.changed = true;
        }
    }
    return in.changed;
}

bool ir_inline(ir_module *m, const ir_pass_options *options)
{
    return inline_calls(m, options, false, false);
}

bool ir_inline_exhaustively(ir_module *m, bool joins_handles)
{
    return inline_calls(m, &(ir_pass_options){0}, true, joins_handles);
}
