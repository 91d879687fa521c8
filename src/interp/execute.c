/*
 * Control flow. A subgroup's lanes run in lock step; where they part, the regions take turns, and all that leave a
 * construct go on together from its end. A subgroup runs until it ends or must wait for the rest of its workgroup.
 */
#include "interp/machine.h"

#include <inttypes.h>

/* A subgroup that polls memory this often lets the others run, in case it waits for one of them. */
enum { POLLS_PER_TURN = 1024 };

void ir_activate(ir_subgroup *s, ir_mask lanes)
{
    if (lanes.word[0] == s->active.word[0] && lanes.word[1] == s->active.word[1])
        return;
    uint32_t count = 0;
    for (uint32_t lane = 0; lane < s->machine->width; lane++) {
        s->lanes[count] = (uint8_t)lane;
        count += ir_mask_has(lanes, lane);
    }
    s->active = lanes;
    s->lane_count = count;
}

static ir_frame *top_frame(const ir_subgroup *s)
{
    return &s->frames[s->depth - 1];
}

static void mark_reached(const ir_machine *machine, ir_id id)
{
    if (machine->run->reached)
        machine->run->reached[id] = 1;
}

static void continue_after_phis(ir_subgroup *s, ir_id target, ir_mask lanes)
{
    const ir_module *m = s->machine->m;
    ir_activate(s, lanes);
    for (s->at = ir_next(m, target); ir_op_of(m, s->at) == IR_OP_PHI; s->at = ir_next(m, s->at))
        mark_reached(s->machine, s->at);
}

static void enter_region(ir_subgroup *s, ir_id region, ir_mask lanes)
{
    top_frame(s)->region = region;
    top_frame(s)->onward = (ir_mask){0};
    mark_reached(s->machine, region);
    continue_after_phis(s, region, lanes);
}

static void set_phis(ir_subgroup *s, ir_id edge, ir_id target)
{
    const ir_module *m = s->machine->m;
    uint32_t index = 0;
    IR_FOR_EACH_PHI(m, phi, target)
        ir_copy_active(s, ir_cells(s, phi), ir_cells(s, ir_operand(m, edge, index++)), ir_cell_count(s, phi));
}

/* A loop's phis may feed each other, so all are read before any is written. */
static void set_phis_at_once(ir_subgroup *s, ir_id edge, ir_id target)
{
    const ir_module *m = s->machine->m;
    size_t width = s->machine->width;
    uint32_t cells = 0;
    IR_FOR_EACH_PHI(m, phi, target)
        cells += ir_cell_count(s, phi);
    if (!cells)
        return;
    ir_batch values = ir_temporary(s->machine, cells * width);
    ir_batch next = values;
    for (uint32_t i = 0; i < ir_operand_count(m, edge); i++) {
        ir_id value = ir_operand(m, edge, i);
        ir_copy_active(s, next, ir_cells(s, value), ir_cell_count(s, value));
        next = ir_batch_from(next, ir_cell_count(s, value) * width);
    }
    /* The phis of one target lie side by side. */
    ir_copy_active(s, ir_cells(s, ir_next(m, target)), values, cells);
}

/* Enters the first case from `region` on that any lane chose or falls into. */
static bool enter_case(ir_subgroup *s, ir_frame *frame, ir_id region)
{
    const uint64_t *choices = ir_cells(s, frame->owner).bits;
    for (; region && ir_mask_any(ir_mask_or(frame->waiting, frame->onward));
         region = ir_sibling(s->machine->m, region)) {
        ir_mask chosen = {0};
        for (uint32_t lane = 0; lane < s->machine->width; lane++)
            if (choices[lane] == region && ir_mask_has(frame->waiting, lane))
                ir_mask_add(&chosen, lane);
        if (!ir_mask_any(ir_mask_or(chosen, frame->onward)))
            continue;
        frame->waiting = ir_mask_without(frame->waiting, chosen);
        ir_activate(s, chosen);
        set_phis(s, region, region);
        enter_region(s, region, ir_mask_or(chosen, frame->onward));
        return true;
    }
    return false;
}

static bool enter_next_region(ir_subgroup *s, ir_frame *frame)
{
    const ir_module *m = s->machine->m;
    if (ir_op_of(m, frame->owner) == IR_OP_SWITCH)
        return enter_case(s, frame, ir_sibling(m, frame->region));
    if (ir_mask_any(frame->onward)) {
        enter_region(s, frame->region, frame->onward);
        return true;
    }
    if (!ir_mask_any(frame->waiting))
        return false;
    enter_region(s, ir_sibling(m, frame->region), frame->waiting);
    frame->waiting = (ir_mask){0};
    return true;
}

/* No lane is left in this region: finds those whose turn is next. */
static void move_on(ir_subgroup *s)
{
    while (s->depth > 1) {
        ir_frame *frame = top_frame(s);
        if (enter_next_region(s, frame))
            return;
        s->depth--;
        if (ir_mask_any(frame->left)) {
            continue_after_phis(s, frame->owner, frame->left);
            return;
        }
    }
    ir_activate(s, s->frames[0].left);
    s->state = IR_SUBGROUP_DONE;
}

static uint64_t read_selector(ir_subgroup *s, ir_batch selector, uint32_t lane)
{
    if (selector.undefined[lane])
        ir_note_undefined_use(s, lane);
    return selector.bits[lane];
}

static void enter_construct(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    ir_frame *frame = &s->frames[s->depth++];
    ir_id region = ir_first_region(m, id);
    *frame = (ir_frame){.owner = id, .region = region};
    if (ir_op_of(m, id) == IR_OP_IF) {
        ir_batch condition = ir_cells(s, ir_operand(m, id, 0));
        IR_FOR_EACH_LANE(s, lane)
            ir_mask_add(read_selector(s, condition, lane) ? &frame->onward : &frame->waiting, lane);
        enter_next_region(s, frame);
    } else if (ir_op_of(m, id) == IR_OP_SWITCH) {
        ir_batch selector = ir_cells(s, ir_operand(m, id, 0));
        IR_FOR_EACH_LANE(s, lane)
            ir_cells(s, id).bits[lane] = ir_case_for(m, id, read_selector(s, selector, lane));
        frame->waiting = s->active;
        enter_case(s, frame, region);
    } else {
        set_phis(s, region, region);
        enter_region(s, region, s->active);
    }
}

static void jump(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    ir_id target = ir_jump_target(m, id);
    ir_id construct = ir_target_construct(m, target);
    ir_frame *frame = top_frame(s);
    while (frame->owner != construct)
        frame--;
    if (target == construct) {
        set_phis(s, id, target);
        frame->left = ir_mask_or(frame->left, s->active);
    } else {
        set_phis_at_once(s, id, target);
        frame->onward = ir_mask_or(frame->onward, s->active);
    }
    move_on(s);
}

static void enter_function(ir_subgroup *s, ir_id owner, ir_id function)
{
    ir_machine *machine = s->machine;
    ir_id body = ir_first_region(machine->m, function);
    if (ir_is_declaration(machine->m, function))
        ir_stop(machine, SHALE_ERROR_UNSUPPORTED, "%s is declared, but not defined in this module",
                ir_quoted_name(machine, function, "the function"));
    for (uint32_t i = 0; i < s->depth; i++)
        if (s->frames[i].region == body)
            ir_stop(machine, SHALE_ERROR_UNSUPPORTED, "the interpreter cannot run recursion");
    s->frames[s->depth++] = (ir_frame){.owner = owner};
    enter_region(s, body, s->active);
}

static void call(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    enter_function(s, id, ir_operand(m, id, 0));
    ir_id parameter = s->at;
    for (uint32_t i = 1; i < ir_operand_count(m, id); i++, parameter = ir_next(m, parameter))
        ir_copy_cells(s, parameter, 0, ir_operand(m, id, i), 0, ir_cell_count(s, parameter));
}

void ir_copy_by_value(ir_subgroup *s, ir_id parameter)
{
    uint32_t index = s->machine->plans[parameter].object;
    const ir_object *object = &s->machine->objects.items[index];
    ir_pointer copy = {.address = object->address, .object = index};
    IR_FOR_EACH_LANE(s, lane) {
        ir_access from = ir_open_access(s, lane, ir_read_pointer(s, parameter, lane), false);
        ir_access to = ir_open_access(s, lane, copy, true);
        ir_copy_bytes(&to, &from, object->size);
        ir_write_pointer(s, parameter, lane, copy);
    }
}

static void return_from_function(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    ir_frame *frame = top_frame(s);
    while (ir_has_trait(m, frame->owner, IR_CONSTRUCT))
        frame--;
    if (ir_operand_count(m, id))
        ir_copy_active(s, ir_cells(s, frame->owner), ir_cells(s, ir_operand(m, id, 0)), ir_cell_count(s, frame->owner));
    frame->left = ir_mask_or(frame->left, s->active);
    move_on(s);
}

/* A quad with nothing but helpers in it stops. */
static void demote(ir_subgroup *s, ir_id id)
{
    s->helpers = ir_mask_or(s->helpers, s->active);
    IR_FOR_EACH_LANE(s, lane)
        ir_change_input(s, lane, SpvBuiltInHelperInvocation, 1);
    ir_mask needed = {0};
    IR_FOR_EACH_LANE(s, lane)
        if ((s->helpers.word[lane / 64] >> (lane & 60) & 15) != 15)
            ir_mask_add(&needed, lane);
    if (ir_mask_any(needed))
        continue_after_phis(s, id, needed);
    else
        move_on(s);
}

static void run_control(ir_subgroup *s, ir_id id)
{
    switch (ir_op_of(s->machine->m, id)) {
    case IR_OP_IF:
    case IR_OP_SWITCH:
    case IR_OP_LOOP:
    case IR_OP_BLOCK:
        enter_construct(s, id);
        break;
    case IR_OP_JUMP:
        jump(s, id);
        break;
    case IR_OP_CALL:
        call(s, id);
        break;
    case IR_OP_RETURN:
        return_from_function(s, id);
        break;
    case IR_OP_DEMOTE:
        demote(s, id);
        break;
    case IR_OP_KILL:
    case IR_OP_TERMINATE:
        move_on(s);
        break;
    case IR_OP_UNREACHABLE:
        ir_stop_fault(s, s->lanes[0], IR_FAULT_UNREACHABLE, "reached code that is marked as unreachable");
    default:
        if (!ir_ends_hit(s->machine->m, id))
            ir_stop_unsupported(s, id);
        ir_end_hit(s, id);
        move_on(s);
    }
}

static void take_turn(ir_subgroup *s)
{
    ir_machine *machine = s->machine;
    ir_run *run = machine->run;
    for (s->polls = 0; s->state == IR_SUBGROUP_READY && s->polls < POLLS_PER_TURN;) {
        ir_id id = s->at;
        const ir_plan *plan = &machine->plans[id];
        machine->at = id;
        mark_reached(machine, id);
        run->steps++;
        if (IR_UNLIKELY(++s->steps > run->step_limit))
            ir_stop_fault(s, s->lanes[0], IR_FAULT_STEP_LIMIT, "the step limit of %" PRIu64 " instructions is exceeded",
                          run->step_limit);
        if (!plan->run) {
            run_control(s, id);
        } else if (IR_UNLIKELY(plan->is_collective)) {
            s->state = IR_SUBGROUP_WAITING;
        } else {
            plan->run(s, id);
            s->at = ir_next(machine->m, id);
        }
    }
}

void ir_start_function(ir_subgroup *s, ir_id function, ir_mask lanes)
{
    s->depth = 0;
    s->state = IR_SUBGROUP_READY;
    ir_activate(s, lanes);
    enter_function(s, function, function);
}

void ir_launch(ir_subgroup *s, uint64_t first, uint32_t count)
{
    ir_machine *machine = s->machine;
    s->first = first;
    s->steps = 0;
    s->launched = ir_mask_below(count);
    s->helpers = s->with_hits = (ir_mask){0};
    machine->at = IR_NONE;
    ir_activate(s, s->launched);
    for (uint32_t i = 0; i < machine->objects.count; i++) {
        const ir_object *object = &machine->objects.items[i];
        if (object->kind == IR_OBJECT_INVOCATION && object->storage != SpvStorageClassFunction)
            ir_reset_object(s, object);
    }
    ir_feed_inputs(s);
    ir_start_function(s, machine->function, s->launched);
}

static bool is_at_same_place(const ir_subgroup *a, const ir_subgroup *b)
{
    if (a->state != b->state || a->at != b->at || a->depth != b->depth)
        return false;
    for (uint32_t i = 0; i < a->depth; i++)
        if (a->frames[i].owner != b->frames[i].owner)
            return false;
    return true;
}

/* Every subgroup has ended or waits, and `waiting` is one that waits. */
static void meet(ir_machine *machine, const ir_subgroup *waiting)
{
    ir_id id = waiting->at;
    machine->at = id;
    for (uint32_t i = 0; i < machine->subgroup_count; i++) {
        ir_subgroup *s = &machine->subgroups[i];
        ir_mask missing = is_at_same_place(s, waiting) ? ir_mask_without(s->launched, s->active) : s->launched;
        for (uint32_t lane = 0; ir_mask_any(missing); lane++)
            if (ir_mask_has(missing, lane))
                ir_stop_fault(s, lane, IR_FAULT_DIVERGENT_BARRIER,
                              "divergent barrier: part of the workgroup waits here for one that does not come");
    }
    machine->plans[id].run(machine->subgroups, id);
    for (uint32_t i = 0; i < machine->subgroup_count; i++) {
        machine->subgroups[i].state = IR_SUBGROUP_READY;
        machine->subgroups[i].at = ir_next(machine->m, id);
    }
}

void ir_execute(ir_machine *machine)
{
    for (;;) {
        const ir_subgroup *waiting = NULL;
        bool can_go_on = false;
        for (uint32_t i = 0; i < machine->subgroup_count; i++) {
            ir_subgroup *s = &machine->subgroups[i];
            take_turn(s);
            can_go_on |= s->state == IR_SUBGROUP_READY;
            if (s->state == IR_SUBGROUP_WAITING && !waiting)
                waiting = s;
        }
        if (!can_go_on && !waiting)
            return;
        if (!can_go_on)
            meet(machine, waiting);
    }
}
