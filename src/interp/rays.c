/* Ray tracing. There is no scene: the caller's function learns of each trace, call and hit, and gives its result. */
#include "interp/machine.h"

#include <string.h>

/* Of the operands of a trace. */
enum { STRUCTURE, FLAGS, CULL_MASK, RECORD_OFFSET, RECORD_STRIDE, MISS, ORIGIN, T_MIN, DIRECTION, T_MAX, TIME };

static uint64_t read_argument(ir_subgroup *s, ir_id id, uint32_t index, uint32_t cell, uint32_t lane)
{
    ir_scalar value = ir_read(s, ir_argument(s, id, index), cell, lane);
    if (value.undefined)
        ir_note_undefined_use(s, lane);
    return value.bits;
}

static uint32_t read_word(ir_subgroup *s, ir_id id, uint32_t index, uint32_t lane)
{
    return (uint32_t)read_argument(s, id, index, 0, lane);
}

static float read_float(ir_subgroup *s, ir_id id, uint32_t index, uint32_t cell, uint32_t lane)
{
    return (float)ir_float_value(read_argument(s, id, index, cell, lane), 32);
}

static ir_access open_object(ir_subgroup *s, uint32_t lane, uint32_t index, bool writes)
{
    return ir_open_access(s, lane, (ir_pointer){.address = s->machine->objects.items[index].address, .object = index},
                          writes);
}

/* `object` holds the event's data, unless it is 0. */
static bool raise_event(ir_subgroup *s, uint32_t lane, ir_ray_event *e, uint32_t object)
{
    const ir_run *run = s->machine->run;
    ir_access access = open_object(s, lane, object, false);
    e->event.invocation = s->first + lane;
    if (object) {
        if (access.object->kind != IR_OBJECT_INVOCATION)
            ir_stop_malformed(s->machine);
        e->event.data = access.data;
        e->event.size = (size_t)access.size;
        e->undefined = access.shadow;
        e->type = ir_variable_type(s->machine->m, access.object->variable);
    }
    bool answer = !run->on_ray || run->on_ray(run->ray_user, &e->event);
    if (object && run->on_ray && e->event.kind != SHALE_RAY_REPORT)
        memset(access.shadow, 0, e->event.size);
    return answer;
}

static void read_ray(ir_subgroup *s, ir_id id, uint32_t lane, shale_ray_event *e)
{
    e->structure = read_argument(s, id, STRUCTURE, 0, lane);
    e->flags = read_word(s, id, FLAGS, lane);
    e->cull_mask = read_word(s, id, CULL_MASK, lane);
    e->record_offset = read_word(s, id, RECORD_OFFSET, lane);
    e->record_stride = read_word(s, id, RECORD_STRIDE, lane);
    e->index = read_word(s, id, MISS, lane);
    for (uint32_t i = 0; i < 3; i++) {
        e->origin[i] = read_float(s, id, ORIGIN, i, lane);
        e->direction[i] = read_float(s, id, DIRECTION, i, lane);
    }
    e->t_min = read_float(s, id, T_MIN, 0, lane);
    e->t_max = read_float(s, id, T_MAX, 0, lane);
    if (ir_operand_count(s->machine->m, id) > TIME + 1)
        e->time = read_float(s, id, TIME, 0, lane);
}

static bool is_trace(const ir_module *m, ir_id id)
{
    return ir_operand_count(m, id) > 2;
}

static void call_shader(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    uint32_t object = s->machine->plans[id].object;
    IR_FOR_EACH_LANE(s, lane) {
        ir_ray_event e = {.event.kind = is_trace(m, id) ? SHALE_RAY_TRACE : SHALE_RAY_CALL};
        if (is_trace(m, id))
            read_ray(s, id, lane, &e.event);
        else
            e.event.index = read_word(s, id, 0, lane);
        ir_id payload = ir_argument(s, id, ir_operand_count(m, id) - 1);
        raise_event(s, lane, &e, object ? object : ir_read_pointer(s, payload, lane).object);
    }
}

/* NV's instructions name their payload by its location. Gives its object, or 0 for a pointer. */
static uint32_t find_payload(ir_machine *machine, ir_id id)
{
    const ir_module *m = machine->m;
    ir_id payload = ir_argument(&machine->setup, id, ir_operand_count(m, id) - 1);
    if (ir_is_pointer(m, payload))
        return 0;
    uint32_t outgoing = is_trace(m, id) ? SpvStorageClassRayPayloadKHR : SpvStorageClassCallableDataKHR;
    uint32_t incoming = is_trace(m, id) ? SpvStorageClassIncomingRayPayloadKHR : SpvStorageClassIncomingCallableDataKHR;
    uint64_t location = ir_constant_cell(machine, payload, 0);
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        if (ir_op_of(m, global) == IR_OP_VARIABLE &&
            (ir_storage(m, global) == outgoing || ir_storage(m, global) == incoming) &&
            ir_decoration_value(m, global, IR_WHOLE, SpvDecorationLocation, UINT32_MAX) == location) {
            ir_prepare_global(machine, global);
            return machine->plans[global].object;
        }
    }
    ir_stop_malformed(machine);
}

static void report_hit(ir_subgroup *s, ir_id id)
{
    ir_machine *machine = s->machine;
    uint32_t attributes = 0;
    for (uint32_t i = 1; i < machine->objects.count; i++)
        attributes = machine->objects.items[i].storage == SpvStorageClassHitAttributeKHR ? i : attributes;
    IR_FOR_EACH_LANE(s, lane) {
        ir_ray_event e = {.event = {.kind = SHALE_RAY_REPORT, .t_max = read_float(s, id, 0, 0, lane)}};
        e.event.index = read_word(s, id, 1, lane);
        bool is_accepted = raise_event(s, lane, &e, attributes);
        ir_write(s, id, 0, lane, ir_scalar_of(is_accepted, false));
        if (is_accepted) {
            machine->nearest_hits[lane] = read_word(s, id, 0, lane);
            ir_mask_add(&machine->have_hit, lane);
            ir_change_input(s, lane, SpvBuiltInRayTmaxKHR, machine->nearest_hits[lane]);
        }
    }
}

static void make_structure(ir_subgroup *s, ir_id id)
{
    ir_id address = ir_argument(s, id, 0);
    IR_FOR_EACH_LANE(s, lane) {
        ir_scalar low = ir_read(s, address, 0, lane);
        ir_scalar high = ir_cell_count(s, address) > 1 ? ir_read(s, address, 1, lane) : (ir_scalar){0};
        ir_write(s, id, 0, lane, ir_scalar_of(low.bits | high.bits << 32, low.undefined || high.undefined));
    }
}

bool ir_ends_hit(const ir_module *m, ir_id id)
{
    uint32_t opcode = ir_carried_opcode(m, id);
    return ir_op_of(m, id) == IR_OP_IGNORE_HIT || ir_op_of(m, id) == IR_OP_TERMINATE_RAY ||
           opcode == SpvOpIgnoreIntersectionNV || opcode == SpvOpTerminateRayNV;
}

void ir_end_hit(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    bool ignores = ir_op_of(m, id) == IR_OP_IGNORE_HIT || ir_carried_opcode(m, id) == SpvOpIgnoreIntersectionNV;
    IR_FOR_EACH_LANE(s, lane)
        raise_event(s, lane, &(ir_ray_event){.event.kind = ignores ? SHALE_RAY_IGNORE : SHALE_RAY_TERMINATE}, 0);
}

/* ---- Resume shaders */

static void resume_in(ir_subgroup *s, ir_id id)
{
    ir_machine *machine = s->machine;
    IR_FOR_EACH_LANE(s, lane) {
        uint32_t number = read_word(s, id, 0, lane);
        if (!number || number >= machine->resume_shaders.count)
            ir_stop_fault(s, lane, IR_FAULT_UNREACHABLE, "there is no resume shader %u", number);
        machine->resume_in[lane] = number;
    }
}

ir_handler ir_ray_handler(ir_machine *machine, ir_id id)
{
    const ir_module *m = machine->m;
    if (!ir_is_ray_stage(machine->model))
        return NULL;
    if (ir_op_of(m, id) == IR_OP_RESUME_IN)
        return resume_in;
    if (ir_is_shader_call(m, id)) {
        machine->plans[id].object = find_payload(machine, id);
        return call_shader;
    }
    if (ir_carried_opcode(m, id) == SpvOpConvertUToAccelerationStructureKHR)
        return make_structure;
    return ir_carried_opcode(m, id) == SpvOpReportIntersectionKHR ? report_hit : NULL;
}

void ir_prepare_resume_shaders(ir_machine *machine, ir_id entry_point)
{
    const ir_module *m = machine->m;
    ir_words *shaders = &machine->resume_shaders;
    for (ir_id entry = entry_point; entry;
         entry = ir_find_resume_shader(m, machine->context, entry_point, shaders->count)) {
        machine->function = ir_operand(m, entry, 0);
        ir_push(machine->context, shaders, machine->function);
        ir_prepare_functions(machine);
    }
    machine->function = shaders->items[0];
}

/* Only payloads, inputs and the caller's memory outlast a shader. */
static void run_resume_shaders(ir_subgroup *s)
{
    ir_machine *machine = s->machine;
    for (;;) {
        uint32_t number = 0;
        ir_mask lanes = {0};
        for (uint32_t lane = 0; lane < machine->width; lane++) {
            number = number ? number : machine->resume_in[lane];
            if (number && machine->resume_in[lane] == number) {
                ir_mask_add(&lanes, lane);
                machine->resume_in[lane] = 0;
            }
        }
        if (!number)
            return;
        for (uint32_t i = 1; i < machine->objects.count; i++)
            if (machine->objects.items[i].storage == SpvStorageClassPrivate)
                ir_reset_object(s, &machine->objects.items[i]);
        ir_start_function(s, machine->resume_shaders.items[number], lanes);
        ir_execute(machine);
    }
}

/* ---- What a shader is given */

static void exchange(ir_subgroup *s, uint32_t index, bool gives_back)
{
    const ir_machine *machine = s->machine;
    const ir_object *object = &machine->objects.items[index];
    bool is_payload = object->storage == SpvStorageClassIncomingRayPayloadKHR ||
                      object->storage == SpvStorageClassIncomingCallableDataKHR;
    bool is_given = object->storage == SpvStorageClassHitAttributeKHR && !gives_back &&
                    machine->model != SpvExecutionModelIntersectionKHR;
    shale_slot slot = {SHALE_SET_RAY, is_payload ? SHALE_RAY_PAYLOADS : SHALE_RAY_HIT_ATTRIBUTES, 0};
    const ir_binding *binding = is_payload || is_given ? ir_find_binding(machine->run, IR_BIND_BUFFER, slot) : NULL;
    for (uint32_t lane = 0; binding && ir_mask_has(s->launched, lane); lane++) {
        ir_pointer place = ir_advance_pointer(machine, ir_pointer_to_binding(machine, binding),
                                              (ir_scalar){s->first + lane, 0}, object->size);
        ir_access bound = ir_open_access(s, lane, place, gives_back);
        ir_access own = open_object(s, lane, index, !gives_back);
        ir_copy_bytes(gives_back ? &bound : &own, gives_back ? &own : &bound, object->size);
    }
}

void ir_execute_rays(ir_subgroup *s)
{
    ir_machine *machine = s->machine;
    for (uint32_t i = 1; i < machine->objects.count; i++)
        exchange(s, i, false);
    ir_execute(machine);
    run_resume_shaders(s);
    machine->have_hit = (ir_mask){0};
    for (uint32_t i = 1; i < machine->objects.count; i++)
        exchange(s, i, true);
}
