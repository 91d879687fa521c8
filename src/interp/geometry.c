/*
 * Emitting vertices and ending primitives. The interpreter keeps its own count of each stream, and holds the numbers
 * that lowered instructions give against it.
 */
#include "interp/machine.h"

struct ir_stream {
    uint32_t emitted, strip, primitives;
    uint32_t next; /* What a lowered shader must call the next vertex. It falls behind where strips are dropped. */
};

static uint32_t read_count(ir_subgroup *s, ir_id id, uint32_t index, uint32_t lane)
{
    ir_scalar count = ir_read(s, ir_operand(s->machine->m, id, index), 0, lane);
    if (count.undefined)
        ir_note_undefined_use(s, lane);
    return (uint32_t)count.bits;
}

static void expect_count(ir_subgroup *s, ir_id id, uint32_t index, uint32_t lane, uint32_t expected)
{
    uint32_t given = ir_operand_count(s->machine->m, id) > index ? read_count(s, id, index, lane) : expected;
    if (given != expected)
        ir_stop_fault(s, lane, IR_FAULT_OUT_OF_BOUNDS, "a count is %u, but must be %u", given, expected);
}

static void emit(ir_subgroup *s, ir_id id, uint32_t lane, uint32_t number, ir_stream *stream)
{
    const ir_machine *machine = s->machine;
    expect_count(s, id, 1, lane, stream->next);
    expect_count(s, id, 2, lane, stream->strip);
    if (stream->emitted < machine->output_vertices) {
        uint64_t index = (s->first + lane) * machine->output_vertices + stream->emitted++;
        ir_deliver_vertex(s, lane, index, number);
        ir_deliver_word(s, lane, SHALE_STREAM(number), index, 0, stream->strip++);
        stream->primitives += stream->strip >= ir_vertices_per_output(machine->m, machine->function);
        stream->next++;
    } else if (ir_op_of(machine->m, id) == IR_OP_EMIT_VERTEX_AT) {
        ir_stop_fault(s, lane, IR_FAULT_OUT_OF_BOUNDS, "a vertex is emitted past the maximum");
    }
    ir_forget_outputs(s, lane);
}

static void end_primitive(ir_subgroup *s, ir_id id, uint32_t lane, ir_stream *stream)
{
    const ir_module *m = s->machine->m;
    bool may_drop =
        ir_op_of(m, id) == IR_OP_END_PRIMITIVE_AT && stream->strip < ir_vertices_per_output(m, s->machine->function);
    if (may_drop && read_count(s, id, 1, lane) != stream->next)
        stream->next -= stream->strip;
    expect_count(s, id, 1, lane, stream->next);
    expect_count(s, id, 2, lane, stream->strip);
    stream->strip = 0;
}

static void set_emitted(ir_subgroup *s, ir_id id, uint32_t lane, uint32_t number, const ir_stream *stream)
{
    bool drops = stream->strip < ir_vertices_per_output(s->machine->m, s->machine->function) &&
                 read_count(s, id, 1, lane) != stream->next;
    expect_count(s, id, 1, lane, stream->next - (drops ? stream->strip : 0));
    expect_count(s, id, 2, lane, stream->primitives);
    for (uint32_t i = 0; i < 2; i++)
        ir_deliver_word(s, lane, IR_STREAM_COUNTS(number), s->first + lane, i, read_count(s, id, i + 1, lane));
}

static void run_on_stream(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    ir_op op = ir_op_of(m, id);
    IR_FOR_EACH_LANE(s, lane) {
        uint32_t number = ir_operand_count(m, id) ? read_count(s, id, 0, lane) : 0;
        if (number >= IR_MAX_STREAMS)
            ir_stop(s->machine, SHALE_ERROR_LIMIT, "the interpreter has only %d streams", IR_MAX_STREAMS);
        ir_stream *stream = &s->machine->streams[lane * IR_MAX_STREAMS + number];
        if (op == IR_OP_SET_EMITTED)
            set_emitted(s, id, lane, number, stream);
        else if (ir_emits_vertex(op))
            emit(s, id, lane, number, stream);
        else
            end_primitive(s, id, lane, stream);
    }
}

void ir_start_streams(ir_machine *machine)
{
    uint32_t count = machine->width * IR_MAX_STREAMS;
    if (!machine->streams)
        machine->streams = ir_take_memory(machine, count, sizeof(ir_stream));
    while (count--)
        machine->streams[count] = (ir_stream){0};
}

ir_handler ir_geometry_handler(ir_machine *machine, ir_id id)
{
    ir_op op = ir_op_of(machine->m, id);
    bool is_ours = ir_is_emission_op(op) || (op >= IR_OP_EMIT_VERTEX_AT && op <= IR_OP_SET_EMITTED);
    return is_ours && machine->model == SpvExecutionModelGeometry ? run_on_stream : NULL;
}
