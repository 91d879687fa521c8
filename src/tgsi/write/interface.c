/* Properties, inputs and outputs. What the module's TGSI header lacks is declared when it is first used. */
#include "tgsi/write/writer.h"

#include "analysis/shader_info.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *ir_tgsi_header(const ir_module *m)
{
    IR_FOR_EACH(m, item, IR_HEADER) {
        if (ir_op_of(m, item) != IR_OP_DIRECTIVE || ir_literal(m, item, 0) != SpvOpSourceExtension)
            continue;
        uint32_t size = 4 * (ir_literal_count(m, item) - 1);
        char *text = ir_scratch_zeroed(m->context, size + 1, 1);
        for (uint32_t i = 0; i < size; i++)
            text[i] = (char)(ir_literal(m, item, 1 + i / 4) >> (i % 4 * 8));
        if (!strncmp(text, IR_TGSI_HEADER_MARK, strlen(IR_TGSI_HEADER_MARK)))
            return text + strlen(IR_TGSI_HEADER_MARK);
    }
    return NULL;
}

void ir_tgsi_declare(tgsi_writer *w, const char *format, ...)
{
    char line[160];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    ir_tgsi_parse(&w->p, line, IR_MIN((size_t)length, sizeof line - 1));
}

static bool is_distance(ir_io io)
{
    return io.flags & IR_IO_BUILT_IN &&
           (io.location == SpvBuiltInClipDistance || io.location == SpvBuiltInCullDistance);
}

static const ir_io_node *declaration_in_hand(const tgsi_writer *w, ir_id id)
{
    uint32_t node = ir_declaration_of(&w->interface, w->entry_point, id);
    if (!node)
        ir_tgsi_lacks(w, "inputs or outputs without a declaration");
    return &w->interface.nodes.items[node];
}

static const tgsi_semantic *find_semantic(const tgsi_writer *w, uint32_t uses, ir_io io)
{
    bool is_built_in = io.flags & IR_IO_BUILT_IN;
    for (const tgsi_semantic *s = ir_tgsi_semantics; s->name[0]; s++)
        if (s->uses & uses && s->is_built_in == is_built_in &&
            (is_built_in ? s->place == io.location
                         : io.location - s->place < s->size && s->is_patch == !!(io.flags & IR_IO_PATCH)))
            return s;
    const char *name = is_built_in ? ir_spv_enumerant_name(SpvKindBuiltIn, io.location) : NULL;
    ir_fail(w->p.context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(w->m, w->id), "TGSI has no semantic for %s here",
            name ? name : "so high a location");
}

static const tgsi_declaration *find_declaration(const tgsi_writer *w, bool is_output, const tgsi_semantic *s,
                                                uint32_t index)
{
    for (uint32_t i = 0; i < w->p.declarations.count; i++) {
        const tgsi_declaration *d = &w->p.declarations.items[i];
        if (d->semantic == s && (d->file == TGSI_OUT) == is_output && index - d->semantic_index <= d->last - d->first)
            return d;
    }
    return NULL;
}

static void declare_varying(tgsi_writer *w, uint32_t file, const tgsi_semantic *s, uint32_t index,
                            const ir_io_node *node)
{
    const ir_module *m = w->m;
    uint32_t qualifiers = node ? node->qualifiers : 0;
    ir_buffer details = {.context = m->context};
    if (index || s == ir_tgsi_semantics)
        ir_put_format(&details, "[%u]", index);
    uint32_t stream = node && file == TGSI_OUT ? ir_stream_of(m, node->variable) : 0;
    if (stream)
        ir_put_format(&details, ", STREAM(%u, %u, %u, %u)", stream, stream, stream, stream);
    if (file == TGSI_IN && w->p.stage == SpvExecutionModelFragment) {
        bool is_linear =
            qualifiers & IR_QUALIFIER_NO_PERSPECTIVE || (s->is_built_in && s->place == SpvBuiltInFragCoord);
        bool is_flat = qualifiers & IR_QUALIFIER_FLAT || (s->type | 32) != 'f';
        ir_put_format(&details, ", %s",
                      ir_tgsi_interpolations[is_flat     ? TGSI_CONSTANT
                                             : is_linear ? TGSI_LINEAR
                                                         : TGSI_PERSPECTIVE]);
        if (qualifiers & (IR_QUALIFIER_CENTROID | IR_QUALIFIER_SAMPLE))
            ir_put_format(&details, ", %s",
                          ir_tgsi_samplings[qualifiers & IR_QUALIFIER_SAMPLE ? TGSI_SAMPLE : TGSI_CENTROID]);
    }
    if (file == TGSI_OUT && w->has_invariant_output && w->p.stage != SpvExecutionModelFragment)
        ir_put(&details, ", INVARIANT");
    if (file == TGSI_IN && w->p.stage == SpvExecutionModelVertex)
        ir_tgsi_declare(w, "DCL IN[%u]", index);
    else
        ir_tgsi_declare(w, "DCL %s%s[%u], %s%s", ir_tgsi_files[file], ir_tgsi_is_per_vertex(&w->p, file, s) ? "[]" : "",
                        w->p.file_sizes[file], s->name, ir_buffer_text(&details, NULL));
    ir_free(m->context, details.text);
}

/* Counts the distances. Drivers expect the position in the first output. */
static void survey_built_ins(tgsi_writer *w)
{
    const ir_module *m = w->m;
    const ir_io_node *position = NULL;
    IR_WALK(m, id, w->main) {
        if (ir_is_io_op(ir_op_of(m, id)) && ir_is_output_op(ir_op_of(m, id)) &&
            ir_io_of(m, id).flags & IR_IO_BUILT_IN && ir_io_of(m, id).location == SpvBuiltInPosition)
            position = declaration_in_hand(w, id);
        if (ir_is_io_op(ir_op_of(m, id)) && is_distance(ir_io_of(m, id))) {
            uint32_t *counts = ir_io_of(m, id).location == SpvBuiltInClipDistance ? w->clip_counts : w->cull_counts;
            counts[ir_is_output_op(ir_op_of(m, id))] = declaration_in_hand(w, id)->io.slots;
        }
    }
    bool is_output = w->p.stage != SpvExecutionModelFragment;
    if (w->clip_counts[is_output] + w->cull_counts[is_output] > 8)
        ir_tgsi_lacks(w, "more than eight clip and cull distances");
    if (w->clip_counts[is_output] + w->cull_counts[is_output])
        ir_tgsi_declare(w, "PROPERTY NUM_CLIPDIST_ENABLED %u\nPROPERTY NUM_CULLDIST_ENABLED %u",
                        w->clip_counts[is_output], w->cull_counts[is_output]);
    if (position)
        declare_varying(w, TGSI_OUT, find_semantic(w, ir_tgsi_semantic_use(&w->p, TGSI_OUT), position->io), 0,
                        position);
}

/* These change results, so they cannot be left out. */
static void check_modes(const tgsi_writer *w)
{
    static const uint16_t lacked[] = {SpvExecutionModeDerivativeGroupQuadsKHR, SpvExecutionModeDerivativeGroupLinearKHR,
                                      SpvExecutionModeDenormPreserve, SpvExecutionModeDenormFlushToZero,
                                      SpvExecutionModeRoundingModeRTZ};
    for (uint32_t i = 0; i < IR_COUNT_OF(lacked); i++)
        if (ir_find_mode(w->m, w->main, lacked[i]))
            ir_tgsi_lacks(w, ir_spv_enumerant_name(SpvKindExecutionMode, lacked[i]));
}

static void declare_properties(tgsi_writer *w)
{
    const ir_module *m = w->m;
    check_modes(w);
    for (const tgsi_property *p = ir_tgsi_properties; p->name[0]; p++) {
        ir_id mode = tgsi_has_property(w->p.stage, p) ? ir_find_mode(m, w->main, p->mode) : IR_NONE;
        if (mode && p->value[0])
            ir_tgsi_declare(w, "PROPERTY %s %s", p->name, p->value);
        else if (ir_literal_count(m, mode) > 1)
            ir_tgsi_declare(w, "PROPERTY %s %u", p->name, ir_literal(m, mode, 1));
    }
    if (w->p.stage == SpvExecutionModelGLCompute) {
        ir_shader_info info = ir_gather_shader_info(m, m->context, w->entry_point);
        ir_tgsi_declare(
            w, "PROPERTY CS_FIXED_BLOCK_WIDTH %u\nPROPERTY CS_FIXED_BLOCK_HEIGHT %u\nPROPERTY CS_FIXED_BLOCK_DEPTH %u",
            info.workgroup_size[0], info.workgroup_size[1], info.workgroup_size[2]);
    }
    survey_built_ins(w);
}

void ir_tgsi_begin_interface(tgsi_writer *w)
{
    const ir_module *m = w->m;
    uint32_t stage = ir_literal(m, w->entry_point, 0);
    const char *header = ir_tgsi_header(m);
    w->interface = ir_find_interface(m, m->context);
    w->is_from_tgsi = header;
    w->keeps_nan = ir_find_mode(m, w->main, SpvExecutionModeSignedZeroInfNanPreserve) ||
                   ir_find_mode(m, w->main, SpvExecutionModeFPFastMathDefault);
    IR_FOR_EACH(m, variable, IR_GLOBALS)
        w->has_invariant_output |= ir_op_of(m, variable) == IR_OP_VARIABLE &&
                                   (ir_find_decoration(m, variable, IR_WHOLE, SpvDecorationInvariant) ||
                                    ir_find_decoration(m, ir_without_arrays(m, ir_pointee(m, variable)), IR_ANY_MEMBER,
                                                       SpvDecorationInvariant));
    header = header ? header : ir_tgsi_stages[stage];
    ir_tgsi_parse(&w->p, header, strlen(header));
    if (w->p.stage != stage || w->p.code.count || w->p.immediates.count || w->p.file_sizes[TGSI_TEMP] ||
        w->p.file_sizes[TGSI_ADDR])
        ir_fail(m->context, SHALE_ERROR_INVALID, SHALE_NO_OFFSET, "the module's TGSI header does not fit it");
    w->clip_counts[0] = w->clip_counts[1] = w->p.clip_count;
    if (!w->is_from_tgsi)
        declare_properties(w);
}

/* ---- Registers by semantic */

/* `node` is NULL for a system value. */
static tgsi_operand find_register(tgsi_writer *w, bool is_output, const tgsi_semantic *s, uint32_t index,
                                  const ir_io_node *node)
{
    if (!find_declaration(w, is_output, s, index)) {
        bool is_system_value = !node && s->uses & TGSI_AS_SV &&
                               !(w->p.stage == SpvExecutionModelFragment && s->uses & TGSI_AS_FRAGMENT_IN);
        declare_varying(w, is_output ? TGSI_OUT : is_system_value ? TGSI_SV : TGSI_IN, s, index, node);
    }
    const tgsi_declaration *d = find_declaration(w, is_output, s, index);
    if (!d)
        ir_tgsi_lacks(w, "such input");
    tgsi_operand o = ir_tgsi_register(
        (tgsi_word){d->file, .has_dimension = d->is_per_vertex, .index = d->first + index - d->semantic_index}, 4);
    o.array = d->array;
    return o;
}

static tgsi_value *read_system_value(tgsi_writer *w, uint32_t built_in, uint32_t part, uint32_t count)
{
    if (built_in == SpvBuiltInInstanceIndex) {
        tgsi_value *instance = read_system_value(w, SpvBuiltInInstanceId, 0, 1);
        return TGSI_APPLY(w, TGSI_UADD, instance, read_system_value(w, SpvBuiltInBaseInstance, 0, 1));
    }
    ir_io io = {.location = built_in == SpvBuiltInVertexId ? SpvBuiltInVertexIndex : built_in, .flags = IR_IO_BUILT_IN};
    const tgsi_semantic *s =
        find_semantic(w, TGSI_AS_SV | (ir_tgsi_semantic_use(&w->p, TGSI_IN) & TGSI_AS_FRAGMENT_IN), io);
    tgsi_operand o = find_register(w, false, s, 0, NULL);
    if (part + count > s->size)
        ir_tgsi_lacks(w, "system value of this size");
    tgsi_value *v = ir_tgsi_fetch(w, o, part, count);
    return s->type == 'b' && o.file == TGSI_IN ? TGSI_APPLY(w, TGSI_FSLT, ir_tgsi_number(w, 0), v) : v;
}

/* Gives NULL if the declaration says the same as the barycentric. */
static tgsi_value *interpolate(tgsi_writer *w, tgsi_operand input, const ir_io_node *node)
{
    ir_id at = ir_operand(w->m, w->id, 1);
    ir_op op = ir_op_of(w->m, at);
    ir_op declared = node->qualifiers & IR_QUALIFIER_SAMPLE     ? IR_OP_BARYCENTRIC_SAMPLE
                     : node->qualifiers & IR_QUALIFIER_CENTROID ? IR_OP_BARYCENTRIC_CENTROID
                                                                : IR_OP_BARYCENTRIC_PIXEL;
    if (op == declared || input.file != TGSI_IN)
        return NULL;
    if (op != IR_OP_BARYCENTRIC_CENTROID && op != IR_OP_BARYCENTRIC_AT_SAMPLE && op != IR_OP_BARYCENTRIC_AT_OFFSET)
        ir_tgsi_lacks(w, "interpolation of this kind");
    tgsi_value *result = ir_tgsi_new_registers(w, 4);
    tgsi_operand operands[3] = {ir_tgsi_register(result->words[0], 4), input};
    if (op == IR_OP_BARYCENTRIC_CENTROID) {
        ir_tgsi_add(w, TGSI_INTERP_CENTROID, operands, 2);
    } else {
        operands[2] = ir_tgsi_operand(w, ir_tgsi_value(w, ir_operand(w->m, at, 0)), 'u');
        ir_tgsi_add(w, op == IR_OP_BARYCENTRIC_AT_SAMPLE ? TGSI_INTERP_SAMPLE : TGSI_INTERP_OFFSET, operands, 3);
    }
    return result;
}

static void add_dynamic(tgsi_writer *w, tgsi_index *index, ir_id value, uint32_t address)
{
    if (value)
        ir_tgsi_add_to_index(w, index, ir_tgsi_value(w, value)->words[0], address);
}

/* The register of the access in hand that holds `*lane`, which counts on past four and is brought below. */
static tgsi_operand locate(tgsi_writer *w, ir_io io, const ir_io_node *node, uint32_t *lane)
{
    const ir_module *m = w->m;
    bool is_output = ir_is_output_op(ir_op_of(m, w->id));
    uint32_t offset = 0;
    ir_id dynamic = ir_tgsi_split_sum(m, ir_operand(m, w->id, 0), &offset);
    if ((dynamic && (io.flags & IR_IO_COMPACT || !w->is_from_tgsi)) || offset > IR_MAX_IO_SLOTS)
        ir_tgsi_lacks(w, "such index into inputs or outputs");
    if (io.flags & IR_IO_COMPACT) {
        *lane += offset + (is_distance(io) && io.location == SpvBuiltInCullDistance ? w->clip_counts[is_output] : 0);
        io.location = is_distance(io) ? SpvBuiltInClipDistance : io.location;
        offset = 0;
    }
    offset += *lane / 4;
    if (!(io.flags & IR_IO_BUILT_IN))
        io.location += offset + !!(io.flags & IR_IO_SECOND_SOURCE);
    const tgsi_semantic *s = find_semantic(w, ir_tgsi_semantic_use(&w->p, is_output ? TGSI_OUT : TGSI_IN), io);
    if (s->is_built_in && offset > is_distance(io))
        ir_tgsi_lacks(w, "built-in of this size");
    *lane = *lane % 4 + s->lane;
    tgsi_operand o = find_register(w, is_output, s, s->is_built_in ? offset : io.location - s->place, node);
    if (o.has_dimension != ir_is_per_vertex_op(ir_op_of(m, w->id)))
        ir_tgsi_lacks(w, "values by vertex in this stage");
    add_dynamic(w, &o.index, dynamic, 0);
    add_dynamic(w, &o.dimension, o.has_dimension ? ir_operand(m, w->id, 1) : IR_NONE, 1);
    return o;
}

tgsi_value *ir_tgsi_write_io(tgsi_writer *w)
{
    const ir_module *m = w->m;
    ir_op op = ir_op_of(m, w->id);
    if (ir_is_barycentric_op(op) || op == IR_OP_BALLOT_MASK)
        return ir_tgsi_undefined(w, 0);
    uint32_t count = ir_tgsi_word_count(w, ir_type_of(m, ir_is_io_op(op) ? ir_io_value(m, w->id) : w->id));
    if (!ir_is_io_op(op))
        return read_system_value(w, ir_literal(m, w->id, 0),
                                 ir_literal_count(m, w->id) > 1 ? ir_literal(m, w->id, 1) : 0, count);
    ir_io io = ir_io_as_declared(ir_io_of(m, w->id));
    const ir_io_node *node = declaration_in_hand(w, w->id);
    if (io.component + count > 4 && ir_has_wide_locations(m, w->p.stage, ir_is_output_op(op)))
        ir_tgsi_lacks(w, "vertex input of more than 16 bytes");
    tgsi_value *v = op >= IR_OP_STORE_OUTPUT ? ir_tgsi_value(w, ir_io_value(m, w->id)) : ir_tgsi_undefined(w, count);
    for (uint32_t done = 0, taken; done < count; done += taken) {
        uint32_t lane = io.component + done;
        tgsi_operand o = locate(w, io, node, &lane);
        taken = IR_MIN(count - done, 4 - lane % 4);
        if (op >= IR_OP_STORE_OUTPUT) {
            ir_tgsi_move(w, o, lane, ir_tgsi_slice(w, v, done, taken));
            continue;
        }
        const tgsi_value *part = op == IR_OP_LOAD_INTERPOLATED ? interpolate(w, o, node) : NULL;
        part = part ? ir_tgsi_slice(w, part, lane, taken) : ir_tgsi_fetch(w, o, lane, taken);
        memcpy(v->words + done, part->words, taken * sizeof *v->words);
    }
    return v;
}
