/* The parts of the container. The validator makes each again from the module and compares, so even orders count. */
#include "dxil/hash.h"
#include "dxil/translator.h"

#include <string.h>

#define FOURCC(a, b, c, d) ((uint32_t)(a) | (uint32_t)(b) << 8 | (uint32_t)(c) << 16 | (uint32_t)(d) << 24)

enum { DIGEST = 1, HASHED = 5, TOTAL_SIZE = 6, PART_COUNT = 7, PART_OFFSETS = 8 };

typedef struct writer {
    dx_translator *t;
    ir_context *context;
    ir_words words;
    uint32_t part_count;
} writer;

#define PUT(w, ...) ir_push_all((w)->context, &(w)->words, BC_LIST(__VA_ARGS__))

static void put_zeros(writer *w, uint32_t count)
{
    while (count--)
        ir_push(w->context, &w->words, 0);
}

static uint32_t begin_part(writer *w, uint32_t name)
{
    w->words.items[PART_OFFSETS + w->part_count++] = 4 * w->words.count;
    PUT(w, name, 0);
    return w->words.count;
}

static void end_part(writer *w, uint32_t start)
{
    w->words.items[start - 1] = 4 * (w->words.count - start);
}

typedef struct strings {
    ir_words words;
    uint32_t size;
} strings;

/* Gives its offset. */
static uint32_t add_string(writer *w, strings *s, const char *text)
{
    uint32_t start = s->size;
    do {
        if (s->size % 4 == 0)
            ir_push(w->context, &s->words, 0);
        s->words.items[s->size / 4] |= (uint32_t)(uint8_t)*text << s->size % 4 * 8;
        s->size++;
    } while (*text++);
    return start;
}

static void put_all(writer *w, const ir_words *words)
{
    if (words->count)
        ir_push_all(w->context, &w->words, words->items, words->count);
}

static uint32_t required_features(uint32_t flags)
{
    /* By the bit of D3D_SHADER_REQUIRES_. */
    static const uint32_t causes[] = {DX_DOUBLES,
                                      0,
                                      DX_UAVS_EVERYWHERE,
                                      DX_MANY_UAVS,
                                      0,
                                      DX_MORE_DOUBLES,
                                      [8] = DX_TILED_RESOURCES,
                                      DX_STENCIL,
                                      0,
                                      DX_TYPED_LOADS,
                                      DX_ORDERED_VIEWS,
                                      DX_EARLY_LAYER,
                                      DX_WAVES,
                                      DX_INT64,
                                      0,
                                      DX_BARYCENTRICS,
                                      DX_NATIVE_16,
                                      DX_SHADING_RATE,
                                      [22] = DX_TYPED_ATOMIC64};
    uint32_t required = 0;
    for (uint32_t i = 0; i < IR_COUNT_OF(causes); i++)
        required |= flags & causes[i] ? 1U << i : 0;
    return required;
}

static uint32_t system_value_of(const dx_translator *t, const dx_element *e, uint32_t row)
{
    static const uint8_t values[] = {[DX_VERTEX_ID] = 6,  [DX_INSTANCE_ID] = 8,        [DX_POSITION] = 1,
                                     [DX_LAYER] = 4,      [DX_VIEWPORT] = 5,           [DX_CLIP] = 2,
                                     [DX_CULL] = 3,       [DX_PRIMITIVE] = 7,          [DX_SAMPLE_ID] = 10,
                                     [DX_FRONT_FACE] = 9, [DX_SAMPLE_MASK] = 66,       [DX_TARGET] = 64,
                                     [DX_DEPTH] = 65,     [DX_STENCIL_REFERENCE] = 69, [DX_BARYCENTRIC] = 23,
                                     [DX_RATE] = 24};
    enum { QUAD_EDGE = 11, TRIANGLE_EDGE = 13, LINE_DENSITY = 16 };
    if (e->semantic != DX_OUTER_LEVEL && e->semantic != DX_INNER_LEVEL)
        return values[e->semantic];
    if (t->domain == DX_ISOLINES)
        return LINE_DENSITY - row;
    return (t->domain == DX_QUADS ? QUAD_EDGE : TRIANGLE_EDGE) + (e->semantic == DX_INNER_LEVEL ? 1U : 0U);
}

static uint32_t component_of(const dx_element *e)
{
    return e->component == DX_UINT ? 1 : e->component == DX_SINT ? 2 : 3;
}

enum { ROW_STREAM, ROW_NAME, ROW_REGISTER = 5, ROW_WORDS = 8 };

static void write_signature(writer *w, uint32_t signature)
{
    static const uint32_t parts[] = {FOURCC('I', 'S', 'G', '1'), FOURCC('O', 'S', 'G', '1'),
                                     FOURCC('P', 'S', 'G', '1')};
    const dx_element *all = w->t->signatures[signature].elements.items;
    const uint32_t count = w->t->signatures[signature].elements.count, start = begin_part(w, parts[signature]);
    const bool is_input = signature == DX_INPUTS || (signature == DX_PATCH && w->t->stage == DX_DOMAIN);
    uint32_t row_count = 0, *offsets = ir_scratch(w->context, count + 1, sizeof *offsets);
    for (uint32_t i = 0; i < count; i++)
        row_count += all[i].rows;
    PUT(w, row_count, 8);
    strings names = {0};
    for (uint32_t i = 0; i < count; i++) {
        const dx_element *e = &all[i];
        uint32_t same = 0, used = (uint32_t)e->used << e->column;
        while (strcmp(all[same].name, e->name) != 0)
            same++;
        offsets[i] = same < i ? offsets[same] : 8 + 4 * ROW_WORDS * row_count + add_string(w, &names, e->name);
        for (uint32_t row = 0; row < e->rows; row++) {
            PUT(w, e->stream, offsets[i], e->index + row, system_value_of(w->t, e, row), component_of(e),
                e->row == DX_NO_ROW ? UINT32_MAX : e->row + row,
                ((1U << e->columns) - 1) << e->column | (is_input ? used : used ^ 15) << 8, 0);
            /* Within a register, they go by the offsets of their names. */
            for (uint32_t *at = w->words.items + w->words.count - ROW_WORDS; at > w->words.items + start + 2;
                 at -= ROW_WORDS) {
                uint32_t *before = at - ROW_WORDS, moved[ROW_WORDS];
                if (before[ROW_STREAM] != at[ROW_STREAM] || before[ROW_REGISTER] != at[ROW_REGISTER] ||
                    before[ROW_NAME] <= at[ROW_NAME])
                    break;
                memcpy(moved, at, sizeof moved);
                memcpy(at, before, sizeof moved);
                memcpy(before, moved, sizeof moved);
            }
        }
    }
    put_all(w, &names.words);
    end_part(w, start);
}

static uint32_t registers_of(const dx_translator *t, uint32_t signature, uint32_t stream)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < t->signatures[signature].elements.count; i++) {
        const dx_element *e = &t->signatures[signature].elements.items[i];
        if (e->stream == stream && e->row != DX_NO_ROW)
            count = IR_MAX(count, (uint32_t)e->row + e->rows);
    }
    return count;
}

static bool has_output(const dx_translator *t, dx_semantic semantic)
{
    for (uint32_t i = 0; i < t->signatures[DX_OUTPUTS].elements.count; i++)
        if (t->signatures[DX_OUTPUTS].elements.items[i].semantic == semantic)
            return true;
    return false;
}

static void write_stage_state(writer *w)
{
    const dx_translator *t = w->t;
    const uint32_t has_position = has_output(t, DX_POSITION);
    PUT(w, t->needs_validator_8 ? 52 : 48);
    if (t->stage == DX_HULL)
        PUT(w, t->input_vertices, t->output_vertices, t->domain, t->output_primitive);
    else if (t->stage == DX_DOMAIN)
        PUT(w, t->input_vertices, has_position, t->domain, 0);
    else if (t->stage == DX_GEOMETRY)
        PUT(w, t->input_primitive, t->output_primitive, t->streams, has_position);
    else
        PUT(w, FOURCC(has_position || has_output(t, DX_DEPTH), t->runs_per_sample, 0, 0), 0, 0, 0);
    PUT(w, 0, UINT32_MAX,
        t->stage | (t->stage == DX_GEOMETRY ? t->output_vertices : registers_of(t, DX_PATCH, 0)) << 16,
        FOURCC(t->signatures[DX_INPUTS].elements.count, t->signatures[DX_OUTPUTS].elements.count,
               t->signatures[DX_PATCH].elements.count, registers_of(t, DX_INPUTS, 0)),
        FOURCC(registers_of(t, DX_OUTPUTS, 0), registers_of(t, DX_OUTPUTS, 1), registers_of(t, DX_OUTPUTS, 2),
               registers_of(t, DX_OUTPUTS, 3)),
        t->group_size[0], t->group_size[1], t->group_size[2]);
    /* The entry point's name is the second string, since only compute shaders have this word. */
    if (t->needs_validator_8)
        PUT(w, 1);
}

/* Also lists them for the caller. */
static shale_dxil_resource *write_bindings(writer *w)
{
    static const uint8_t order[][2] = {{DX_CBV, 2}, {DX_SAMPLER, 1}, {DX_SRV, 3}, {DX_UAV, 6}};
    const dx_translator *t = w->t;
    shale_dxil_resource *list = ir_scratch(w->context, t->resources.count + 1, sizeof *list), *next = list;
    PUT(w, t->resources.count);
    if (t->resources.count)
        PUT(w, 24);
    for (uint32_t view = 0; view < DX_VIEW_COUNT; view++) {
        for (uint32_t i = 0; i < t->resources.count; i++) {
            const dx_resource *r = &t->resources.items[i];
            if (r->view != order[view][0])
                continue;
            *next++ = r->mapping;
            PUT(w, order[view][1] + (r->shape == DX_RAW_BUFFER ? 1U : 0U), r->mapping.place.space,
                r->mapping.place.first_register, dx_last_register(&r->mapping), r->shape, r->has_atomic64);
        }
    }
    return list;
}

/* Gives where the element's indices are in the table, which it adds to only if it must. */
static uint32_t find_indices(writer *w, ir_words *table, const dx_element *e)
{
    const uint32_t indices[] = {e->index, 1, 2, 3};
    for (uint32_t at = 0; at + e->rows <= table->count; at++)
        if (!memcmp(table->items + at, indices, e->rows * sizeof *indices))
            return at;
    ir_push_all(w->context, table, indices, e->rows);
    return table->count - e->rows;
}

static void write_elements(writer *w)
{
    enum { ALLOCATED = 0x40 };
    strings names = {0};
    ir_words indices = {0}, elements = {0};
    add_string(w, &names, "");
    if (w->t->needs_validator_8)
        add_string(w, &names, "main");
    for (const dx_signature *s = w->t->signatures; s < w->t->signatures + DX_SIGNATURE_COUNT; s++) {
        for (uint32_t i = 0; i < s->elements.count; i++) {
            const dx_element *e = &s->elements.items[i];
            bool is_placed = e->row != DX_NO_ROW;
            uint32_t name = e->semantic == DX_GENERIC ? add_string(w, &names, e->name) : 0;
            ir_push_all(w->context, &elements,
                        BC_LIST(name, find_indices(w, &indices, e),
                                FOURCC(e->rows, is_placed ? e->row : 0,
                                       e->columns | (is_placed ? ALLOCATED | e->column << 4 : 0), e->semantic),
                                FOURCC(component_of(e), e->interpolation, e->stream << 4, 0)));
        }
    }
    PUT(w, 4 * names.words.count);
    put_all(w, &names.words);
    PUT(w, indices.count);
    put_all(w, &indices);
    if (elements.count)
        PUT(w, 16);
    put_all(w, &elements);
}

/* Which outputs depend on which inputs matters only to view instancing, which is not used. So the tables are empty. */
static void write_dependencies(writer *w)
{
    const dx_translator *t = w->t;
    uint32_t inputs = registers_of(t, DX_INPUTS, 0), patch = registers_of(t, DX_PATCH, 0), words = 0;
    for (uint32_t stream = 0; stream < IR_MAX_STREAMS; stream++)
        words += (registers_of(t, DX_OUTPUTS, stream) + 7) / 8 * (inputs + (t->stage == DX_DOMAIN ? patch : 0));
    words += t->stage == DX_HULL ? (patch + 7) / 8 * inputs : 0;
    put_zeros(w, 4 * words);
}

static void write_program(writer *w)
{
    dx_translator *t = w->t;
    const uint32_t start = begin_part(w, FOURCC('D', 'X', 'I', 'L')), minor = t->model - 60;
    PUT(w, (uint32_t)t->stage << 16 | 0x60 | minor, 0, FOURCC('D', 'X', 'I', 'L'), 0x100 | minor, 16, 0);
    ir_bc_write(&t->b,
                t->features & DX_NATIVE_16
                    ? "e-m:e-p:32:32-i1:32-i8:8-i16:16-i32:32-i64:64-f16:16-f32:32-f64:64-n8:16:32:64"
                    : "e-m:e-p:32:32-i1:32-i8:32-i16:32-i32:32-i64:64-f16:32-f32:32-f64:64-n8:16:32:64",
                &w->words);
    w->words.items[start + 1] = w->words.count - start;
    w->words.items[start + 5] = 4 * (w->words.count - start - 6);
    end_part(w, start);
}

ir_dxil ir_dx_write_container(dx_translator *t)
{
    writer *w = &(writer){.t = t, .context = t->m->context};
    const uint32_t signature_count = t->domain ? 3 : 2, part_count = signature_count + 3;
    ir_dxil result = {.mapping = {.resource_count = t->resources.count, .features = required_features(t->features)}};
    IR_RESERVE(w->context, &w->words, 1024 + 2 * t->b.nodes.count);
    PUT(w, FOURCC('D', 'X', 'B', 'C'), 0, 0, 0, 0, 1, 0, part_count);
    put_zeros(w, part_count);

    uint32_t start = begin_part(w, FOURCC('S', 'F', 'I', '0'));
    PUT(w, (uint32_t)result.mapping.features, 0);
    end_part(w, start);
    for (uint32_t i = 0; i < signature_count; i++)
        write_signature(w, i);
    start = begin_part(w, FOURCC('P', 'S', 'V', '0'));
    write_stage_state(w);
    result.mapping.resources = write_bindings(w);
    write_elements(w);
    write_dependencies(w);
    end_part(w, start);
    write_program(w);

    w->words.items[TOTAL_SIZE] = 4 * w->words.count;
    ir_dxil_hash(w->words.items + HASHED, w->words.count - HASHED, w->words.items + DIGEST);
    result.container = w->words;
    return result;
}
