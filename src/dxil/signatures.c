/*
 * Declares the inputs and outputs. Direct3D wants a varying in the same register in both stages, so its register
 * follows from its location alone:
 *
 *   0 the position    1 + n location n    29, 30 clip and cull distances    31 layer, viewport, primitive, facing
 */
#include "dxil/translator.h"

#include "analysis/interface.h"

enum { RATE_ROW = 28, DISTANCE_ROW = 29, LAST_ROW = 31, FIRST_PATCH_ROW = 6, MOST_DISTANCES = 8, MOST_TARGETS = 8 };

/* The built-ins of a hull shader come first, since it keeps an array of all the places up to its last location. */
enum { FIRST_LOCATION = 32, SECOND_SOURCE = 4, OTHER_BUILT_INS = 1 << 24 };

uint32_t ir_dx_built_in_place(uint32_t built_in)
{
    /* clang-format off */
    switch (built_in) {
    case SpvBuiltInPosition: case SpvBuiltInFragCoord: case SpvBuiltInTessLevelOuter: return 0;
    case SpvBuiltInPointSize: case SpvBuiltInTessLevelInner:                          return 4;
    case SpvBuiltInClipDistance:                                                      return 8;
    case SpvBuiltInCullDistance:                                                      return 16;
    default:                                                                          return OTHER_BUILT_INS + 4 * (built_in & 0xFFFF);
    }
    /* clang-format on */
}

uint32_t ir_dx_place(ir_io io)
{
    if (io.flags & IR_IO_BUILT_IN)
        return ir_dx_built_in_place(io.location) + io.component;
    return FIRST_LOCATION + 4 * io.location + io.component + (io.flags & IR_IO_SECOND_SOURCE ? SECOND_SOURCE : 0);
}

typedef struct declarer {
    dx_translator *t;
    ir_map used; /* A signature and a place that an instruction names, for an input or a built-in output. */
    uint32_t distances[DX_PATCH][2]; /* Clip, then cull. */
} declarer;

static void add(const declarer *d, uint32_t signature, dx_element e)
{
    dx_translator *t = d->t;
    dx_signature *s = &t->signatures[signature];
    e.rows = IR_MAX(e.rows, 1);
    /* Nothing is interpolated into a vertex shader, out of a pixel shader, or over a patch. */
    if (signature == DX_PATCH || t->stage == (signature == DX_INPUTS ? DX_VERTEX : DX_PIXEL))
        e.interpolation = DX_NO_INTERPOLATION;
    else if (e.component != DX_FLOAT)
        e.interpolation = DX_FLAT;
    for (const dx_element *other = s->elements.items; other && other < s->elements.items + s->elements.count; other++) {
        if (other->place == e.place && other->columns == e.columns && other->component == e.component)
            return;
        if (e.row == other->row && e.row != DX_NO_ROW && e.stream == other->stream &&
            ((e.column < other->column + other->columns && other->column < e.column + e.columns) ||
             e.interpolation != other->interpolation))
            ir_dx_refuse(t, "%s%u and %s%u cannot share register %u of a signature", other->name, other->index, e.name,
                         e.index, e.row);
    }
    IR_PUSH(t->m->context, &s->elements, e);
}

static uint8_t interpolation_of(const ir_io_node *leaf)
{
    uint32_t q = leaf->qualifiers;
    if (q & IR_QUALIFIER_FLAT || leaf->is_per_vertex)
        return leaf->stage == SpvExecutionModelFragment ? DX_FLAT : DX_LINEAR;
    if (leaf->stage != SpvExecutionModelFragment)
        return DX_LINEAR;
    bool is_screen = q & IR_QUALIFIER_NO_PERSPECTIVE;
    if (q & IR_QUALIFIER_SAMPLE)
        return is_screen ? DX_SCREEN_SAMPLED : DX_SAMPLED;
    return (uint8_t)((is_screen ? DX_SCREEN : DX_LINEAR) + !!(q & IR_QUALIFIER_CENTROID));
}

/* Attributes and colours have a register each, from its first column on. */
static void add_whole_row(const declarer *d, uint32_t signature, dx_element e)
{
    dx_signature *s = &d->t->signatures[signature];
    e.columns += e.column;
    e.place -= e.column;
    e.column = 0;
    for (dx_element *other = s->elements.items; other && other < s->elements.items + s->elements.count; other++) {
        if (other->place == e.place) {
            other->columns = IR_MAX(other->columns, e.columns);
            return;
        }
    }
    add(d, signature, e);
}

static void add_location(const declarer *d, uint32_t signature, dx_element e)
{
    static const char names[][11] = {"TEXCOORD", "TEXCOORD_Y", "TEXCOORD_Z", "TEXCOORD_W",
                                     "PATCH",    "PATCH_Y",    "PATCH_Z",    "PATCH_W"};
    const dx_translator *t = d->t;
    uint32_t location = (e.place - FIRST_LOCATION) / 4;
    bool is_target = t->stage == DX_PIXEL && signature == DX_OUTPUTS;
    bool is_whole = is_target || (t->stage == DX_VERTEX && signature == DX_INPUTS);
    uint32_t first_row = is_whole ? 0 : signature == DX_PATCH ? FIRST_PATCH_ROW : 1;
    uint32_t count = (is_target ? MOST_TARGETS : DX_ROWS) - first_row;
    if (location >= count)
        ir_dx_refuse(t, "DXIL has room for %u locations of this kind, and the shader uses location %u", count,
                     location);
    e.column = e.place % 4;
    e.name = is_target ? "SV_Target" : names[is_whole ? 0 : e.column + (signature == DX_PATCH ? 4 : 0)];
    e.semantic = is_target ? DX_TARGET : DX_GENERIC;
    e.index = (uint8_t)location;
    e.row = (uint8_t)(first_row + location);
    (is_whole ? add_whole_row : add)(d, signature, e);
}

/* Goes through the elements of the arrays around a leaf, from the innermost out. */
static void add_leaf(const declarer *d, const ir_interface *interface, uint32_t signature, const ir_io_node *leaf,
                     uint32_t around, dx_element e)
{
    if (around) {
        const ir_io_node *node = &interface->nodes.items[around];
        for (uint32_t i = node->stride ? ir_part_count(interface->m, node->type) : 1; i--; e.place += 4 * node->stride)
            add_leaf(d, interface, signature, leaf, node->parent, e);
        return;
    }
    ir_shape shape = ir_shape_of_type(interface->m, leaf->type);
    for (uint32_t left = shape.lanes * (shape.bits == 64 ? 2U : 1U); left; left -= e.columns, e.place += 4) {
        e.columns = (uint8_t)IR_MIN(left, 4);
        add_location(d, signature, e);
    }
}

static void add_distances(const declarer *d, uint32_t signature)
{
    const uint32_t *counts = d->distances[signature];
    if (counts[0] + counts[1] > MOST_DISTANCES)
        ir_dx_refuse(d->t, "DXIL lacks more than %d clip and cull distances", MOST_DISTANCES);
    for (uint32_t kind = 0; kind < 2; kind++) {
        /* The cull distances have the second register to themselves, if that leaves room. */
        uint32_t first = !kind ? 0 : IR_MAX(counts[0], MOST_DISTANCES - IR_MAX(counts[1], 4));
        dx_element e = {
            kind ? "SV_CullDistance" : "SV_ClipDistance", (uint8_t)(DX_CLIP + kind), 0, DX_FLOAT, DX_LINEAR, .rows = 1};
        for (uint32_t at = 0; at < counts[kind]; at += e.columns, e.index++) {
            e.row = (uint8_t)(DISTANCE_ROW + (first + at) / 4);
            e.column = (first + at) % 4;
            e.columns = (uint8_t)IR_MIN(counts[kind] - at, 4U - e.column);
            e.place = ir_dx_built_in_place(SpvBuiltInClipDistance + kind) + at;
            add(d, signature, e);
        }
    }
}

#define IN(stage) (1U << (stage))
#define OUT(stage) (1U << (8 + (stage)))
#define FROM_STAGE (IN(DX_HULL) | IN(DX_DOMAIN) | IN(DX_GEOMETRY))
#define TO_RASTERIZER (OUT(DX_VERTEX) | OUT(DX_DOMAIN) | OUT(DX_GEOMETRY))

static const struct {
    uint16_t built_in, where;
    char name[26];
    uint8_t semantic, row, column, columns, interpolation, model;
} built_ins[] = {
    {SpvBuiltInPosition, FROM_STAGE | TO_RASTERIZER | OUT(DX_HULL), "SV_Position", DX_POSITION, 0, 0, 4, DX_SCREEN, 60},
    {SpvBuiltInFragCoord, IN(DX_PIXEL), "SV_Position", DX_POSITION, 0, 0, 4, DX_SCREEN, 60},
    {SpvBuiltInVertexIndex, IN(DX_VERTEX), "SV_VertexID", DX_VERTEX_ID, DX_ROWS, 0, 1, DX_FLAT, 60},
    {SpvBuiltInInstanceIndex, IN(DX_VERTEX), "SV_InstanceID", DX_INSTANCE_ID, DX_ROWS + 1, 0, 1, DX_FLAT, 60},
    {SpvBuiltInLayer, IN(DX_PIXEL) | TO_RASTERIZER, "SV_RenderTargetArrayIndex", DX_LAYER, LAST_ROW, 0, 1, DX_FLAT, 60},
    {SpvBuiltInViewportIndex, IN(DX_PIXEL) | TO_RASTERIZER, "SV_ViewportArrayIndex", DX_VIEWPORT, LAST_ROW, 1, 1,
     DX_FLAT, 60},
    {SpvBuiltInPrimitiveId, IN(DX_PIXEL) | OUT(DX_GEOMETRY), "SV_PrimitiveID", DX_PRIMITIVE, LAST_ROW, 2, 1, DX_FLAT,
     60},
    {SpvBuiltInPrimitiveId, IN(DX_GEOMETRY), "SV_PrimitiveID", DX_PRIMITIVE, DX_NO_ROW, 0, 1, DX_FLAT, 60},
    {SpvBuiltInFrontFacing, IN(DX_PIXEL), "SV_IsFrontFace", DX_FRONT_FACE, LAST_ROW, 3, 1, DX_FLAT, 60},
    {SpvBuiltInSampleId, IN(DX_PIXEL), "SV_SampleIndex", DX_SAMPLE_ID, DX_NO_ROW, 0, 1, DX_FLAT, 60},
    {SpvBuiltInSampleMask, OUT(DX_PIXEL), "SV_Coverage", DX_SAMPLE_MASK, DX_NO_ROW, 0, 1, DX_FLAT, 60},
    {SpvBuiltInFragDepth, OUT(DX_PIXEL), "SV_Depth", DX_DEPTH, DX_NO_ROW, 0, 1, DX_LINEAR, 60},
    {SpvBuiltInFragStencilRefEXT, OUT(DX_PIXEL), "SV_StencilRef", DX_STENCIL_REFERENCE, DX_NO_ROW, 0, 1, DX_FLAT, 60},
    {SpvBuiltInBaryCoordKHR, IN(DX_PIXEL), "SV_Barycentrics", DX_BARYCENTRIC, DX_NO_ROW, 0, 3, DX_LINEAR, 61},
    {SpvBuiltInBaryCoordNoPerspKHR, IN(DX_PIXEL), "SV_Barycentrics", DX_BARYCENTRIC, DX_NO_ROW, 0, 3, DX_SCREEN, 61},
    {SpvBuiltInShadingRateKHR, IN(DX_PIXEL), "SV_ShadingRate", DX_RATE, RATE_ROW, 0, 1, DX_FLAT, 64},
    {SpvBuiltInPrimitiveShadingRateKHR, TO_RASTERIZER, "SV_ShadingRate", DX_RATE, RATE_ROW, 0, 1, DX_FLAT, 64}};

static uint32_t features_of(const dx_translator *t, uint32_t semantic)
{
    if (semantic == DX_LAYER || semantic == DX_VIEWPORT)
        return t->stage == DX_VERTEX || t->stage == DX_DOMAIN ? DX_EARLY_LAYER : 0;
    return semantic == DX_STENCIL_REFERENCE ? DX_STENCIL
           : semantic == DX_BARYCENTRIC     ? DX_BARYCENTRICS
           : semantic == DX_RATE            ? DX_SHADING_RATE
                                            : 0;
}

/* Hull and domain shaders must agree on their whole signature, so there use does not count. */
static bool is_shared_whole(const dx_translator *t, uint32_t signature)
{
    return signature == DX_PATCH || t->stage == (signature == DX_INPUTS ? DX_DOMAIN : DX_HULL);
}

static bool is_used(const declarer *d, uint32_t signature, uint32_t place)
{
    return ir_map_get(&d->used, ir_pair(signature, place));
}

static void add_built_ins(const declarer *d, uint32_t signature)
{
    dx_translator *t = d->t;
    for (uint32_t i = 0; i < IR_COUNT_OF(built_ins); i++) {
        uint32_t place = ir_dx_built_in_place(built_ins[i].built_in);
        if (!(built_ins[i].where & (signature == DX_INPUTS ? IN(t->stage) : OUT(t->stage))) ||
            !(is_used(d, signature, place) || (is_shared_whole(t, signature) && !place)))
            continue;
        ir_dx_require(t, built_ins[i].model, built_ins[i].name);
        dx_element e = {built_ins[i].name,
                        built_ins[i].semantic,
                        built_ins[i].built_in == SpvBuiltInBaryCoordNoPerspKHR,
                        built_ins[i].interpolation == DX_FLAT ? DX_UINT : DX_FLOAT,
                        built_ins[i].interpolation,
                        built_ins[i].row,
                        1,
                        built_ins[i].column,
                        built_ins[i].columns,
                        .place = place};
        if (t->runs_per_sample && e.semantic == DX_POSITION)
            e.interpolation = DX_SCREEN_SAMPLED;
        t->features |= features_of(t, e.semantic);
        add(d, signature, e);
    }
    add_distances(d, signature);
}

static void add_levels(const declarer *d)
{
    uint8_t outer = (uint8_t)(d->t->domain + 1), inner = (uint8_t)(d->t->domain - 1);
    add(d, DX_PATCH, (dx_element){"SV_TessFactor", DX_OUTER_LEVEL, 0, DX_FLOAT, 0, 0, outer, 3, 1, .place = 0});
    if (inner)
        add(d, DX_PATCH,
            (dx_element){"SV_InsideTessFactor", DX_INNER_LEVEL, 0, DX_FLOAT, 0, outer, inner, 3, 1,
                         .place = ir_dx_built_in_place(SpvBuiltInTessLevelInner)});
}

static void add_variable(declarer *d, const ir_interface *interface, const ir_io_node *leaf, uint32_t signature)
{
    const ir_module *m = interface->m;
    const ir_shape shape = ir_shape_of_type(m, leaf->type);
    const uint32_t place = ir_dx_place(leaf->io), location = leaf->io.location;
    const uint32_t stream = d->t->stage == DX_GEOMETRY && signature == DX_OUTPUTS ? ir_stream_of(m, leaf->variable) : 0;
    const bool is_needed = is_used(d, signature, place), is_shared = is_shared_whole(d->t, signature);
    if (!(leaf->io.flags & IR_IO_BUILT_IN)) {
        uint8_t integer = shape.traits & IR_TYPE_SIGNED && shape.bits != 64 ? DX_SINT : DX_UINT;
        const dx_element e = {.component = shape.kind == IR_KIND_FLOAT && shape.bits != 64 ? DX_FLOAT : integer,
                              .interpolation = interpolation_of(leaf),
                              .stream = (uint8_t)stream,
                              .place = place};
        /* A later stage may read any output. */
        if (is_needed || is_shared || (signature == DX_OUTPUTS && d->t->stage != DX_PIXEL))
            add_leaf(d, interface, signature, leaf, leaf->parent, e);
    } else if (stream && is_needed && location != SpvBuiltInPointSize) {
        ir_dx_refuse(d->t, "a built-in output outside stream 0 cannot be compiled to DXIL");
    } else if (signature != DX_PATCH && (location == SpvBuiltInClipDistance || location == SpvBuiltInCullDistance)) {
        bool is_cull = location == SpvBuiltInCullDistance;
        if (is_shared ? ir_declares_capability(m, is_cull ? SpvCapabilityCullDistance : SpvCapabilityClipDistance)
                      : is_needed)
            d->distances[signature][is_cull] = leaf->io.slots;
    }
}

/* `as` is the signature of the vertices. */
static void add_variables(declarer *d, const ir_interface *interface, ir_id entry_point, bool outputs, uint32_t as)
{
    const ir_module *m = interface->m;
    const ir_io_node *nodes = interface->nodes.items;
    for (uint32_t i = 2; i < ir_operand_count(m, entry_point); i++) {
        ir_id variable = ir_operand(m, entry_point, i);
        for (uint32_t at = ir_interface_root(interface, variable);
             at && at < interface->nodes.count && nodes[at].variable == variable; at++) {
            const ir_io_node *leaf = &nodes[at];
            if (leaf->is_output == outputs && !leaf->first_child)
                add_variable(d, interface, leaf,
                             leaf->io.flags & IR_IO_PATCH && is_shared_whole(d->t, as) ? DX_PATCH : as);
        }
    }
}

static void note_uses(declarer *d, const ir_interface *interface)
{
    dx_translator *t = d->t;
    const ir_module *m = t->m;
    IR_WALK(m, id, t->function) {
        ir_op op = ir_op_of(m, id);
        uint32_t place = 0;
        if (ir_is_system_value_op(op)) {
            place = ir_dx_built_in_place(ir_dx_source_of(ir_literal(m, id, 0)));
            t->runs_per_sample |= place == ir_dx_built_in_place(SpvBuiltInSampleId);
        } else if (ir_is_io_op(op) && ir_op_of(m, ir_io_value(m, id)) != IR_OP_UNDEF) {
            const ir_io_node *leaf = &interface->nodes.items[ir_declaration_of(interface, t->entry_point, id)];
            t->current = id;
            if (!leaf->variable)
                ir_dx_refuse(t, "no variable declares what this %s names", ir_op_name(op));
            place = ir_dx_place(leaf->io);
            t->runs_per_sample |= t->stage == DX_PIXEL && leaf->qualifiers & IR_QUALIFIER_SAMPLE;
            t->reads_outputs |= t->stage == DX_HULL && (op == IR_OP_LOAD_OUTPUT || op == IR_OP_LOAD_VERTEX_OUTPUT);
        } else {
            continue;
        }
        ir_map_set(m->context, &d->used, ir_pair(ir_is_io_op(op) && ir_is_output_op(op), place), 1);
    }
    t->current = IR_NONE;
}

static uint32_t order_of(const dx_element *e)
{
    return (uint32_t)e->stream << 16 | (uint32_t)e->row << 8 | e->column;
}

/* Puts the elements in the order of their registers, and notes where each word is. */
static void finish(dx_translator *t, uint32_t signature)
{
    dx_signature *s = &t->signatures[signature];
    dx_element *all = s->elements.items;
    for (uint32_t i = 1; i < s->elements.count; i++) {
        const dx_element moved = all[i];
        uint32_t at = i;
        for (; at && order_of(&all[at - 1]) > order_of(&moved); at--)
            all[at] = all[at - 1];
        all[at] = moved;
    }
    s->end = FIRST_LOCATION;
    for (uint32_t i = 0; i < s->elements.count; i++) {
        /* Attributes are found by name, so their registers need no gaps. */
        if (t->stage == DX_VERTEX && signature == DX_INPUTS)
            all[i].row = (uint8_t)i;
        if (all[i].row >= DX_ROWS && all[i].row != DX_NO_ROW)
            ir_dx_refuse(t, "DXIL lacks more than %d attributes, counting the vertex and instance indices", DX_ROWS);
        for (uint32_t word = 0; word < (uint32_t)all[i].rows * all[i].columns; word++)
            ir_map_set(t->m->context, &s->words, all[i].place + word, 1 + 4 * i + word);
        s->end = all[i].place < OTHER_BUILT_INS ? IR_MAX(s->end, all[i].place + 4) : s->end;
        t->streams |= 1U << all[i].stream;
    }
}

void ir_dx_declare_signatures(dx_translator *t, const ir_module *partner, ir_id partner_entry)
{
    declarer d = {.t = t};
    const ir_interface own = ir_find_interface(t->m, t->m->context);
    note_uses(&d, &own);
    if (t->stage == DX_DOMAIN && partner) {
        const ir_interface theirs = ir_find_interface(partner, t->m->context);
        add_variables(&d, &theirs, partner_entry, true, DX_INPUTS);
    } else {
        add_variables(&d, &own, t->entry_point, false, DX_INPUTS);
    }
    add_variables(&d, &own, t->entry_point, true, DX_OUTPUTS);
    add_built_ins(&d, DX_INPUTS);
    add_built_ins(&d, DX_OUTPUTS);
    if (t->domain)
        add_levels(&d);
    for (uint32_t i = 0; i < DX_SIGNATURE_COUNT; i++)
        finish(t, i);
}
