/* Failures of a run, with the place in the source and the invocation. */
#include "interp/machine.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { SHOWN_TEXT = 100, PLACE_SIZE = 160 };

/* The module's text must not steer a terminal, nor crowd out the message. */
static const char *printable(ir_machine *machine, ir_id string)
{
    const char *text = ir_text(machine->m, machine->context, string);
    char *shown = ir_scratch_zeroed(machine->context, SHOWN_TEXT + 1, 1);
    for (size_t i = 0; i < SHOWN_TEXT && text[i]; i++)
        shown[i] = (char)(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?');
    return shown;
}

const char *ir_quoted_name(ir_machine *machine, ir_id id, const char *fallback)
{
    const char *name = printable(machine, ir_find_name(machine->m, id, IR_WHOLE));
    if (!*name)
        return fallback;
    char *quoted = ir_scratch(machine->context, SHOWN_TEXT + 3, 1);
    (void)snprintf(quoted, SHOWN_TEXT + 3, "\"%s\"", name);
    return quoted;
}

static void describe_place(ir_machine *machine, char place[PLACE_SIZE])
{
    const ir_module *m = machine->m;
    ir_id id = machine->at;
    ir_id location = ir_op_of(m, id) == IR_OP_REGION ? IR_NONE : ir_at(m, id)->location;
    place[0] = 0;
    if (location && ir_operand(m, location, 0))
        (void)snprintf(place, PLACE_SIZE, "%s:%u: ", printable(machine, ir_operand(m, location, 0)),
                       ir_literal(m, location, 0));
    else if (ir_at(m, id)->origin)
        (void)snprintf(place, PLACE_SIZE, "word %u: ", ir_at(m, id)->origin);
    else if (!ir_is_global(m, id))
        (void)snprintf(place, PLACE_SIZE, "%s in %s: ", ir_op_name(ir_op_of(m, id)),
                       ir_quoted_name(machine, ir_function_of(m, id), "a function"));
}

void ir_stop(ir_machine *machine, shale_status status, const char *format, ...)
{
    char message[IR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    char place[PLACE_SIZE];
    describe_place(machine, place);
    machine->run->failed_at = machine->at;
    ir_fail(machine->context, status, ir_origin_offset(machine->m, machine->at), "%s%s", place, message);
}

static void describe_invocation(const ir_subgroup *s, uint32_t lane, char who[PLACE_SIZE])
{
    const uint32_t *group = s->machine->group;
    uint32_t id[3];
    if (s->machine->model == SpvExecutionModelFragment) {
        ir_pixel_of(s, lane, id);
        (void)snprintf(who, PLACE_SIZE, "pixel %u,%u", id[0], id[1]);
    } else if (s->machine->model == SpvExecutionModelVertex) {
        (void)snprintf(who, PLACE_SIZE, "vertex %" PRIu64, s->first + lane);
    } else if (ir_is_primitive_stage(s->machine->model)) {
        (void)snprintf(who, PLACE_SIZE, "invocation %" PRIu64 " of primitive %" PRIu64,
                       (s->first + lane) % s->machine->per_primitive, (s->first + lane) / s->machine->per_primitive);
    } else if (ir_is_ray_stage(s->machine->model)) {
        (void)snprintf(who, PLACE_SIZE, "invocation %" PRIu64, s->first + lane);
    } else {
        ir_local_id(s, lane, id);
        (void)snprintf(who, PLACE_SIZE, "invocation %u,%u,%u of workgroup %u,%u,%u", id[0], id[1], id[2], group[0],
                       group[1], group[2]);
    }
}

void ir_stop_fault(ir_subgroup *s, uint32_t lane, ir_fault fault, const char *format, ...)
{
    char message[IR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    char who[PLACE_SIZE];
    describe_invocation(s, lane, who);
    s->machine->run->fault = fault;
    ir_stop(s->machine, fault == IR_FAULT_STEP_LIMIT ? SHALE_ERROR_LIMIT : SHALE_ERROR_FAULT, "%s (%s)", message, who);
}

static const char *instruction_name(ir_machine *machine, ir_id id, const char **prefix)
{
    const ir_module *m = machine->m;
    uint32_t opcode = ir_carried_opcode(m, id);
    const spv_instruction *row = opcode ? ir_spv_instruction(SPV_SET_CORE, opcode) : NULL;
    *prefix = "";
    if (!row)
        return ir_op_name(ir_op_of(m, id));
    if (opcode != SpvOpExtInst || ir_operand_count(m, id) < 2 || ir_op_of(m, ir_operand(m, id, 1)) != IR_OP_LITERAL)
        return ir_spv_name(row->name);
    ir_id set = ir_operand(m, id, 0);
    uint32_t number = ir_literal(m, ir_operand(m, id, 1), 0);
    bool is_glsl = ir_text_is(m, set, "GLSL.std.450");
    row = is_glsl || ir_text_is(m, set, "OpenCL.std")
              ? ir_spv_instruction(is_glsl ? SPV_SET_GLSL : SPV_SET_OPENCL, number)
              : NULL;
    *prefix = row ? "the extended instruction " : "an instruction of the set ";
    return row ? ir_spv_name(row->name) : printable(machine, set);
}

void ir_stop_malformed(ir_machine *machine)
{
    const char *prefix = NULL;
    const char *name = instruction_name(machine, machine->at, &prefix);
    ir_stop(machine, SHALE_ERROR_INVALID, "the operands do not suit %s%s", prefix, name);
}

void ir_stop_unsupported(ir_subgroup *s, ir_id id)
{
    const char *prefix = NULL;
    const char *name = instruction_name(s->machine, id, &prefix);
    bool is_exotic = ir_type_has_trait(s->machine->m, ir_type_of(s->machine->m, id), IR_TYPE_EXOTIC);
    ir_stop(s->machine, SHALE_ERROR_UNSUPPORTED, "the interpreter cannot run %s%s%s", prefix, name,
            is_exotic ? " on this type" : "");
}

void ir_note_undefined_use(ir_subgroup *s, uint32_t lane)
{
    ir_run *run = s->machine->run;
    if (ir_mask_has(s->helpers, lane))
        return;
    if (!run->undefined_use)
        run->undefined_use = s->machine->at;
    if (run->is_strict)
        ir_stop_fault(s, lane, IR_FAULT_UNDEFINED_USE, "an undefined value decides %s",
                      ir_has_trait(s->machine->m, s->machine->at, IR_CONSTRUCT) ? "a branch"
                      : ir_is_shader_call(s->machine->m, s->machine->at)        ? "a trace or a call"
                                                                                : "where a write goes");
}
