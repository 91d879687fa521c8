/*
 * Makes a geometry shader count its own vertices and primitives, for each stream.
 *
 * Needs:  nothing. The counters are private arrays, which inlining and -O turn into values.
 * Leaves: emit_vertex_at and end_primitive_at in place of SPIR-V's instructions, nothing emitted past OutputVertices,
 *         and a set_emitted for each stream before each return.
 */
#include "ir/control.h"
#include "ir/rewrite.h"
#include "ir/stages.h"
#include "lower/constructs.h"
#include "lower/expression.h"
#include "lower/io/variables.h"
#include "lower/passes.h"
#include "lower/system/values.h"

/* DROPPED stays 0 unless incomplete strips are dropped. Their vertices still count against the maximum. */
typedef enum counter { VERTICES, STRIP, PRIMITIVES, DROPPED, COUNTER_COUNT } counter;
typedef enum limit { MOST_VERTICES, WHOLE_PRIMITIVE, LIMIT_COUNT } limit;

typedef struct counting {
    ir_id counters[COUNTER_COUNT];
    ir_id limits[LIMIT_COUNT]; /* Constants, or variables if entry points disagree. */
    uint32_t streams;          /* A bit for each that may be used. */
    bool drops;
} counting;

static ir_id counter_of(ir_builder *b, const counting *c, counter which, ir_id stream)
{
    return ir_build_deref(b, c->counters[which], stream);
}

static ir_id read_limit(ir_builder *b, const counting *c, limit which)
{
    return ir_is_pointer(b->m, c->limits[which]) ? ir_build_load(b, c->limits[which]) : c->limits[which];
}

/* Gives the sum. */
static ir_id add_to(ir_builder *b, ir_id pointer, ir_id amount)
{
    ir_id before = ir_build_load(b, pointer);
    ir_id sum = IR_EMIT(b, IR_X(IADD, before, amount));
    ir_build_store(b, pointer, sum);
    return sum;
}

static void emit_vertex(ir_builder *b, const counting *c, ir_id stream)
{
    ir_module *m = b->m;
    ir_id vertices = counter_of(b, c, VERTICES, stream);
    ir_id vertex = ir_build_load(b, vertices);
    ir_id dropped = c->drops ? ir_build_load(b, counter_of(b, c, DROPPED, stream)) : IR_NONE;
    ir_id emitted = c->drops ? IR_EMIT(b, IR_X(IADD, vertex, dropped)) : vertex;
    ir_id most = read_limit(b, c, MOST_VERTICES);
    ir_builder inner = ir_only_where(b, IR_EMIT(b, IR_X(ULT, emitted, most)));
    b = &inner;

    ir_id strip = counter_of(b, c, STRIP, stream);
    ir_id place = ir_build_load(b, strip);
    ir_build(b, IR_RECIPE(.op = IR_OP_EMIT_VERTEX_AT, IR_OPERANDS(stream, vertex, place)));
    ir_build_store(b, vertices, IR_EMIT(b, IR_X(IADD, vertex, IR_K(1))));
    ir_id length = IR_EMIT(b, IR_X(IADD, place, IR_K(1)));
    ir_build_store(b, strip, length);
    ir_id whole = read_limit(b, c, WHOLE_PRIMITIVE);
    ir_id added = IR_EMIT(b, IR_X(SELECT, ir_type_of(m, place), IR_X(UGE, length, whole), IR_K(1), IR_K(0)));
    add_to(b, counter_of(b, c, PRIMITIVES, stream), added);
}

/* Gives the vertices that the stream keeps, and the length of its last strip. */
static ir_id end_strip(ir_builder *b, const counting *c, ir_id stream, ir_id *length)
{
    ir_id vertices = counter_of(b, c, VERTICES, stream);
    ir_id strip = counter_of(b, c, STRIP, stream);
    *length = ir_build_load(b, strip);
    ir_build_store(b, strip, ir_constant_u32(b->m, 0));
    if (!c->drops)
        return ir_build_load(b, vertices);
    ir_id whole = read_limit(b, c, WHOLE_PRIMITIVE);
    ir_id lost = IR_EMIT(b, IR_X(SELECT, IR_X(ULT, *length, whole), *length, IR_K(0)));
    add_to(b, counter_of(b, c, DROPPED, stream), lost);
    return add_to(b, vertices, IR_EMIT(b, IR_X(INEG, lost)));
}

static ir_id count_emission(ir_builder *b, ir_id id, const void *user)
{
    ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    if (!ir_is_emission_op(op))
        return id;
    ir_id stream = ir_operand_count(m, id) ? ir_operand(m, id, 0) : ir_constant_u32(m, 0);
    stream = IR_EMIT(b, IR_X(UCONVERT, ir_int_type(m, 32, false), stream));
    if (ir_emits_vertex(op)) {
        emit_vertex(b, user, stream);
    } else {
        ir_id length = IR_NONE;
        ir_id kept = end_strip(b, user, stream, &length);
        ir_build(b, IR_RECIPE(.op = IR_OP_END_PRIMITIVE_AT, IR_OPERANDS(stream, kept, length)));
    }
    return IR_NONE;
}

static ir_id give_counts(ir_builder *b, ir_id id, const void *user)
{
    const counting *c = user;
    for (uint32_t i = 0; i < IR_MAX_STREAMS; i++) {
        if (!(c->streams >> i & 1))
            continue;
        ir_id stream = ir_constant_u32(b->m, i);
        ir_id length = IR_NONE;
        ir_id kept = end_strip(b, c, stream, &length);
        ir_id primitives = ir_build_load(b, counter_of(b, c, PRIMITIVES, stream));
        ir_build(b, IR_RECIPE(.op = IR_OP_SET_EMITTED, IR_OPERANDS(stream, kept, primitives)));
    }
    return id;
}

/* Gives 0 for a module that counts already. */
static uint32_t find_streams(ir_module *m)
{
    uint32_t streams = 1;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, id, function) {
            if (ir_op_of(m, id) == IR_OP_SET_EMITTED)
                return 0;
            if (!ir_is_emission_op(ir_op_of(m, id)) || !ir_operand_count(m, id))
                continue;
            uint64_t stream = 0;
            if (!ir_known_splat(m, ir_operand(m, id, 0), &stream))
                streams = (1U << IR_MAX_STREAMS) - 1;
            else if (stream >= IR_MAX_STREAMS)
                ir_fail(m->context, SHALE_ERROR_LIMIT, ir_origin_offset(m, id),
                        "lower-geometry-counters: there are only %d streams", IR_MAX_STREAMS);
            streams |= 1U << stream;
        }
    }
    return streams;
}

static ir_id add_private(ir_module *m, const ir_words *entries, ir_id type)
{
    ir_id zero = ir_null(m, type);
    ir_id pointer = ir_pointer_type(m, SpvStorageClassPrivate, type);
    ir_id variable = ir_create(m, IR_RECIPE(.op = IR_OP_VARIABLE, .type = pointer, IR_OPERANDS(zero)));
    ir_append(m, IR_GLOBALS, variable);
    for (uint32_t i = 0; i < entries->count; i++)
        ir_list_in_interface(m, entries->items[i], variable);
    return variable;
}

static ir_id limit_of(ir_module *m, ir_id entry_point, limit which)
{
    ir_id function = ir_operand(m, entry_point, 0);
    return ir_constant_u32(m, which == MOST_VERTICES
                                  ? ir_mode_value(m, function, SpvExecutionModeOutputVertices, UINT32_MAX)
                                  : ir_vertices_per_output(m, function));
}

/* Entry points may share the function that emits. */
static ir_id settle_limit(ir_module *m, const ir_words *entries, limit which)
{
    ir_id first = limit_of(m, entries->items[0], which);
    bool agree = true;
    for (uint32_t i = 1; i < entries->count; i++)
        agree &= limit_of(m, entries->items[i], which) == first;
    if (agree)
        return first;
    ir_id variable = add_private(m, entries, ir_type_of(m, first));
    for (uint32_t i = 0; i < entries->count; i++) {
        ir_builder b = ir_builder_at_start(m, ir_operand(m, entries->items[i], 0));
        ir_build_store(&b, variable, limit_of(m, entries->items[i], which));
    }
    return variable;
}

bool ir_lower_geometry_counters(ir_module *m, const ir_lower_geometry_counters_arguments *arguments)
{
    ir_words entries = {0};
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        if (ir_literal(m, entry, 0) == SpvExecutionModelGeometry && !ir_is_declaration(m, ir_operand(m, entry, 0)))
            ir_push(m->context, &entries, entry);
    counting c = {.streams = entries.count ? find_streams(m) : 0, .drops = arguments->drop_incomplete};
    if (!c.streams)
        return false;
    ir_id word = ir_int_type(m, 32, false);
    ir_id length = ir_constant_u32(m, IR_MAX_STREAMS);
    ir_id array = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_ARRAY, IR_OPERANDS(word, length), IR_LITERALS(0)));
    for (uint32_t i = 0; i < (c.drops ? COUNTER_COUNT : DROPPED); i++)
        c.counters[i] = add_private(m, &entries, array);
    for (uint32_t i = 0; i < LIMIT_COUNT; i++)
        c.limits[i] = settle_limit(m, &entries, (limit)i);
    ir_rewrite_each(m, IR_OP_NONE, count_emission, &c);
    ir_map is_done = {0};
    for (uint32_t i = 0; i < entries.count; i++) {
        ir_id function = ir_operand(m, entries.items[i], 0);
        if (!ir_map_get(&is_done, function))
            ir_rewrite_function(m, function, IR_OP_RETURN, give_counts, &c);
        ir_map_set(m->context, &is_done, function, 1);
    }
    return true;
}
