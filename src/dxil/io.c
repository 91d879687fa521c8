/* Reads inputs and system values, and writes outputs. A signature holds 32-bit words, whatever a variable's type. */
#include "dxil/translator.h"

/* In the buffer of system values, which has the layout of sysvals-to-ubo. */
enum { BASE_VERTEX = 0, BASE_INSTANCE = 4, DRAW_INDEX = 8, VIEW_INDEX = 12, GROUP_COUNT = 16, DEVICE_INDEX = 28 };

/* How the operations on signatures begin: the element, the row and the column. */
typedef struct word {
    dx_element *element;
    bc_type type;
    bc_value names[3];
} word;

static word find_word(dx_translator *t, uint32_t signature, uint32_t place)
{
    uint32_t found = ir_map_get(&t->signatures[signature].words, place);
    if (!found--)
        return (word){0};
    dx_element *e = &t->signatures[signature].elements.items[found / 4];
    uint32_t column = e->columns > 1 ? found % 4 : 0;
    word w = {e, e->component == DX_FLOAT ? BC_F32 : BC_I32, {ir_dx_u32(t, found / 4)}};
    w.names[1] = ir_dx_u32(t, found % 4 - column);
    w.names[2] = dx_u8(t, column);
    e->used |= (uint8_t)(1 << column);
    return w;
}

/* In sixteenths of a pixel. */
static bc_value snap(dx_translator *t, ir_id offset, uint32_t lane)
{
    enum { SIXTEEN = 0x41800000, FLOOR = 27 };
    bc_value scaled =
        ir_dx_binary_with(t, BC_MUL, ir_dx_resize(t, BC_F32, ir_dx_lane(t, offset, lane), false), SIXTEEN);
    return ir_dx_cast(t, BC_F2S, BC_I32, ir_dx_call(t, DX_UNARY, FLOOR, BC_F32, &scaled, 1));
}

static bc_value interpolate(dx_translator *t, word w, ir_id barycentric)
{
    const ir_module *m = t->m;
    const ir_op op = ir_op_of(m, barycentric);
    const uint32_t mode = w.element->interpolation;
    bc_value arguments[] = {w.names[0], w.names[1], w.names[2], 0, 0};
    dx_class class = DX_LOAD_INPUT;
    if (!ir_is_barycentric_op(op))
        ir_dx_refuse(t, "DXIL cannot interpolate at what %s gives", ir_op_name(op));
    if (op == IR_OP_BARYCENTRIC_AT_OFFSET) {
        class = DX_EVAL_SNAPPED;
        arguments[3] = snap(t, ir_operand(m, barycentric, 0), 0);
        arguments[4] = snap(t, ir_operand(m, barycentric, 0), 1);
    } else if (op == IR_OP_BARYCENTRIC_AT_SAMPLE) {
        class = DX_EVAL_SAMPLE;
        arguments[3] = dx_index(t, ir_operand(m, barycentric, 0));
    } else if (op == IR_OP_BARYCENTRIC_CENTROID && mode != DX_CENTROID && mode != DX_SCREEN_CENTROID) {
        class = DX_EVAL_CENTROID;
    }
    return ir_dx_call(t, class, 0, w.type, arguments, class == DX_LOAD_INPUT ? 3 : 5);
}

/* Gives a word as an `i32`. What the stage before does not write is 0, or 1 for the size of a point. */
static bc_value load_word(dx_translator *t, uint32_t signature, uint32_t place, bc_value vertex, ir_id barycentric)
{
    const word w = find_word(t, signature, place);
    if (!w.element)
        return ir_dx_u32(t, signature == DX_INPUTS && place == ir_dx_built_in_place(SpvBuiltInPointSize) ? DX_ONE : 0);
    bc_value value = 0;
    if (barycentric && w.element->interpolation > DX_FLAT) {
        value = interpolate(t, w, barycentric);
    } else if (vertex && t->stage == DX_PIXEL) {
        ir_dx_require(t, 61, "the attributes of each vertex in a pixel shader");
        for (uint32_t i = 0; i < 3; i++) {
            bc_value one = DX_CALL(t, AT_VERTEX, w.type, w.names[0], w.names[1], w.names[2], dx_u8(t, i));
            value = i ? ir_dx_select(t, ir_dx_compare(t, BC_EQ, vertex, ir_dx_u32(t, i)), one, value) : one;
        }
    } else {
        value = ir_dx_call(t, signature == DX_PATCH ? DX_LOAD_PATCH : DX_LOAD_INPUT, 0, w.type,
                           BC_LIST(w.names[0], w.names[1], w.names[2], vertex));
    }
    return ir_dx_cast(t, BC_BITCAST, BC_I32, value);
}

static bool store_word(dx_translator *t, uint32_t signature, uint32_t place, bc_value value)
{
    const word w = find_word(t, signature, place);
    if (w.element)
        ir_dx_call(t, signature == DX_PATCH ? DX_STORE_PATCH : DX_STORE_OUTPUT, 0, w.type,
                   BC_LIST(w.names[0], w.names[1], w.names[2], ir_dx_cast(t, BC_BITCAST, w.type, value)));
    return w.element;
}

/* The patch's own words come first in a hull shader's array, and then those of each vertex. */
static bc_value hull_index(dx_translator *t, bc_value vertex, uint32_t place)
{
    if (!vertex)
        return ir_dx_u32(t, place);
    bc_value start = ir_dx_binary_with(t, BC_MUL, vertex, t->signatures[DX_OUTPUTS].end);
    return ir_dx_binary_with(t, BC_ADD, start, t->signatures[DX_PATCH].end + place);
}

void ir_dx_finish_outputs(dx_translator *t, bc_value vertex)
{
    const uint32_t signature = t->writes_patch ? DX_PATCH : DX_OUTPUTS;
    const dx_signature *s = &t->signatures[signature];
    t->b.in_prologue = !t->outputs;
    for (const dx_element *e = s->elements.items; e && e < s->elements.items + s->elements.count; e++) {
        for (uint32_t i = 0; i < (uint32_t)e->rows * e->columns; i++) {
            if (t->outputs)
                store_word(t, signature, e->place + i,
                           ir_dx_load_word(t, t->outputs, hull_index(t, vertex, e->place + i)));
            else if (!(e->used >> i & 1))
                store_word(t, signature, e->place + i, ir_dx_u32(t, 0));
        }
    }
    t->b.in_prologue = false;
}

typedef struct access {
    ir_id id;
    ir_io io;
    uint32_t signature, place, step; /* `step` is what one more in the offset adds to the place. */
    bc_value offset, vertex;
} access;

static bc_value own_index(dx_translator *t, const access *a, uint32_t word)
{
    bc_value start = hull_index(t, a->vertex, a->place + word);
    return ir_dx_binary(t, BC_ADD, ir_dx_binary_with(t, BC_MUL, a->offset, a->step), start);
}

/* Each register is an element of its own, so an offset that is not known chooses among them all. */
static bc_value load(dx_translator *t, const access *a, uint32_t word)
{
    ir_op op = ir_op_of(t->m, a->id);
    if (ir_is_output_op(op))
        return ir_dx_load_word(t, t->outputs, own_index(t, a, word));
    ir_id barycentric = op == IR_OP_LOAD_INTERPOLATED ? ir_operand(t->m, a->id, 1) : IR_NONE;
    bool is_known = bc_is_known(&t->b, a->offset);
    uint32_t first = is_known ? (uint32_t)bc_at(&t->b, a->offset)->bits : 0;
    bc_value value = load_word(t, a->signature, a->place + first * a->step + word, a->vertex, barycentric);
    for (uint32_t i = 1; !is_known && i < a->io.slots; i++) {
        bc_value other = load_word(t, a->signature, a->place + i * a->step + word, a->vertex, barycentric);
        value = ir_dx_select(t, ir_dx_compare(t, BC_EQ, a->offset, ir_dx_u32(t, i)), other, value);
    }
    return value;
}

static void bridge_position(dx_translator *t, bc_value *words, uint32_t count)
{
    uint32_t flags = t->options->flags;
    if (count != 4 && flags & (SHALE_DXIL_FLIP_Y | SHALE_DXIL_OPENGL_DEPTH))
        ir_dx_refuse(t, "a position that is written in parts cannot be changed");
    bc_value parts[4] = {0};
    for (uint32_t i = 0; i < count && i < 4; i++)
        parts[i] = ir_dx_cast(t, BC_BITCAST, BC_F32, words[i]);
    if (flags & SHALE_DXIL_FLIP_Y)
        words[1] = ir_dx_binary(t, BC_SUB, ir_bc_scalar(&t->b, BC_F32, 1U << 31), parts[1]);
    if (flags & SHALE_DXIL_OPENGL_DEPTH)
        words[2] = ir_dx_binary_with(t, BC_MUL, ir_dx_binary(t, BC_ADD, parts[2], parts[3]), DX_HALF);
}

static void store(dx_translator *t, const access *a, bc_value *words, uint32_t count)
{
    bool is_built_in = a->io.flags & IR_IO_BUILT_IN;
    if (is_built_in && a->io.location == SpvBuiltInPosition && !t->outputs)
        bridge_position(t, words, count);
    /* Direct3D's points are always one pixel wide. */
    bool may_go = is_built_in && (a->io.location == SpvBuiltInPointSize || a->io.location == SpvBuiltInSampleMask);
    for (uint32_t i = 0; i < count; i++) {
        if (t->outputs)
            ir_dx_store_word(t, t->outputs, own_index(t, a, i), words[i]);
        else if (!store_word(t, DX_OUTPUTS, a->place + (uint32_t)bc_at(&t->b, a->offset)->bits * a->step + i,
                             words[i]) &&
                 is_built_in && !may_go)
            ir_dx_refuse(t, "the output %s of this stage cannot be compiled to DXIL",
                         dx_name_of(SpvKindBuiltIn, a->io.location));
    }
}

/* Reading a vertex that the primitive lacks is only undefined in Vulkan, but the validator refuses such a constant. */
static bc_value vertex_of(dx_translator *t, ir_id id)
{
    bc_value vertex = dx_index(t, ir_operand(t->m, id, 1));
    uint32_t count = t->stage == DX_PIXEL ? 3 : t->input_vertices;
    bool is_missing =
        !ir_is_output_op(ir_op_of(t->m, id)) && bc_is_known(&t->b, vertex) && bc_at(&t->b, vertex)->bits >= count;
    return is_missing ? ir_dx_u32(t, 0) : vertex;
}

void ir_dx_io(dx_translator *t, ir_id id, bc_value *lanes)
{
    const ir_module *m = t->m;
    const ir_op op = ir_op_of(m, id);
    const ir_id value = ir_io_value(m, id);
    const ir_shape shape = ir_shape_of(m, value);
    const bc_type type = ir_dx_type(t, ir_type_of(m, value));
    const bc_type held = type == BC_F16 ? BC_F32 : type == BC_I16 ? BC_I32 : type;
    const uint32_t width = shape.bits == 64 ? 2 : 1;
    access a = {id, ir_io_as_declared(ir_io_of(m, id)), .offset = dx_index(t, ir_operand(m, id, 0))};
    a.vertex = ir_is_per_vertex_op(op) ? vertex_of(t, id) : 0;
    a.signature = t->stage == DX_DOMAIN && !a.vertex ? DX_PATCH : DX_INPUTS;
    a.place = ir_dx_place(a.io);
    a.step = a.io.flags & IR_IO_COMPACT ? 1 : 4;
    if (ir_op_of(m, value) == IR_OP_UNDEF)
        return;
    if (ir_is_output_op(op) && (t->outputs ? a.place >= t->signatures[a.vertex ? DX_OUTPUTS : DX_PATCH].end
                                           : value == id || !bc_is_known(&t->b, a.offset)))
        ir_dx_refuse(t, "this %s cannot be compiled to DXIL", ir_op_name(op));
    bc_value words[2 * IR_MAX_LANES] = {0};
    for (uint32_t i = 0; i < shape.lanes; i++) {
        bc_value *first = &words[(size_t)i * width];
        if (value != id) {
            ir_dx_to_words(t, ir_dx_resize(t, held, ir_dx_lane(t, value, i), shape.traits & IR_TYPE_SIGNED), first);
            continue;
        }
        for (uint32_t word = 0; word < width; word++)
            first[word] = load(t, &a, i * width + word);
        lanes[i] = ir_dx_resize(t, type, ir_dx_from_words(t, held, first), false);
    }
    if (value != id)
        store(t, &a, words, shape.lanes * width);
}

uint32_t ir_dx_source_of(uint32_t built_in)
{
    return built_in == SpvBuiltInVertexId         ? SpvBuiltInVertexIndex
           : built_in == SpvBuiltInInstanceId     ? SpvBuiltInInstanceIndex
           : built_in == SpvBuiltInSamplePosition ? SpvBuiltInSampleId
                                                  : built_in;
}

static bc_value base_of(dx_translator *t, uint32_t offset)
{
    return t->options->flags & SHALE_DXIL_ZERO_BASES ? ir_dx_u32(t, 0) : ir_dx_load_system_word(t, offset);
}

static bc_value pixel_position(dx_translator *t, uint32_t lane)
{
    if (ir_find_mode(t->m, t->function, SpvExecutionModeOriginLowerLeft) ||
        ir_find_mode(t->m, t->function, SpvExecutionModePixelCenterInteger))
        ir_dx_refuse(t, "DXIL lacks OriginLowerLeft and PixelCenterInteger; run lower-frag-coord first");
    bc_value value = ir_dx_cast(t, BC_BITCAST, BC_F32, load_word(t, DX_INPUTS, lane, 0, IR_NONE));
    return lane == 3 ? ir_dx_binary(t, BC_SDIV, ir_bc_scalar(&t->b, BC_F32, DX_ONE), value) : value;
}

/* Vulkan has only the bit of its own sample in an invocation that shades one. */
static bc_value coverage(dx_translator *t)
{
    bc_value mask = DX_QUERY(t, COVERAGE, BC_I32), one = ir_dx_u32(t, 1);
    return t->runs_per_sample
               ? ir_dx_binary(t, BC_AND, mask, ir_dx_binary(t, BC_SHL, one, DX_QUERY(t, SAMPLE_INDEX, BC_I32)))
               : mask;
}

static bc_value from_signature(dx_translator *t, uint32_t built_in, uint32_t lane)
{
    uint32_t place = ir_dx_built_in_place(ir_dx_source_of(built_in)) + lane;
    if (!ir_map_get(&t->signatures[DX_INPUTS].words, place))
        ir_dx_refuse(t, "the input %s of this stage cannot be compiled to DXIL", dx_name_of(SpvKindBuiltIn, built_in));
    bc_value value = load_word(t, DX_INPUTS, place, 0, IR_NONE);
    if (built_in != SpvBuiltInVertexId && built_in != SpvBuiltInVertexIndex && built_in != SpvBuiltInInstanceIndex)
        return value;
    return ir_dx_binary(t, BC_ADD, value,
                        base_of(t, built_in == SpvBuiltInInstanceIndex ? BASE_INSTANCE : BASE_VERTEX));
}

static bc_value system_word(dx_translator *t, uint32_t built_in, uint32_t lane)
{
    /* clang-format off */
    switch (built_in) {
    case SpvBuiltInGlobalInvocationId:        return DX_CALL(t, THREAD_ID, BC_I32, ir_dx_u32(t, lane));
    case SpvBuiltInWorkgroupId:               return DX_CALL(t, GROUP_ID, BC_I32, ir_dx_u32(t, lane));
    case SpvBuiltInLocalInvocationId:         return DX_CALL(t, LOCAL_ID, BC_I32, ir_dx_u32(t, lane));
    case SpvBuiltInLocalInvocationIndex:      return DX_QUERY(t, LOCAL_INDEX, BC_I32);
    case SpvBuiltInWorkgroupSize:             return ir_dx_u32(t, t->group_size[lane % 3]);
    case SpvBuiltInNumWorkgroups:             return ir_dx_load_system_word(t, GROUP_COUNT + 4 * lane);
    case SpvBuiltInSubgroupSize:              return DX_QUERY(t, LANE_COUNT, BC_VOID);
    case SpvBuiltInSubgroupLocalInvocationId: return DX_QUERY(t, LANE_INDEX, BC_VOID);
    case SpvBuiltInBaseVertex:                return base_of(t, BASE_VERTEX);
    case SpvBuiltInBaseInstance:              return base_of(t, BASE_INSTANCE);
    case SpvBuiltInDrawIndex:                 return ir_dx_load_system_word(t, DRAW_INDEX);
    case SpvBuiltInViewIndex:                 return ir_dx_load_system_word(t, VIEW_INDEX);
    case SpvBuiltInDeviceIndex:               return ir_dx_load_system_word(t, DEVICE_INDEX);
    case SpvBuiltInPatchVertices:             return ir_dx_u32(t, t->input_vertices);
    case SpvBuiltInFragCoord:                 return pixel_position(t, lane);
    case SpvBuiltInSampleId:                  return DX_QUERY(t, SAMPLE_INDEX, BC_I32);
    case SpvBuiltInSampleMask:                return lane ? ir_dx_u32(t, 0) : coverage(t);
    /* clang-format on */
    case SpvBuiltInSamplePosition: {
        bc_value sample = DX_QUERY(t, SAMPLE_INDEX, BC_I32);
        bc_value from_centre = ir_dx_extract(t, BC_F32, DX_CALL(t, SAMPLE_POSITION, BC_VOID, sample), lane % 2);
        return ir_dx_binary_with(t, BC_ADD, from_centre, DX_HALF);
    }
    case SpvBuiltInHelperInvocation:
        ir_dx_require(t, 66, "HelperInvocation");
        return DX_QUERY(t, IS_HELPER, BC_I1);
    case SpvBuiltInInvocationId:
        return t->stage == DX_HULL ? t->invocation.id : DX_QUERY(t, GS_INSTANCE, BC_I32);
    case SpvBuiltInPrimitiveId:
        return t->stage == DX_PIXEL ? from_signature(t, built_in, 0) : DX_QUERY(t, PRIMITIVE_ID, BC_I32);
    case SpvBuiltInTessCoord:
        return lane < 2 || t->domain == DX_TRIANGLES ? DX_CALL(t, DOMAIN_LOCATION, BC_F32, dx_u8(t, lane))
                                                     : ir_dx_u32(t, 0);
    case SpvBuiltInTessLevelOuter:
    case SpvBuiltInTessLevelInner:
        return load_word(t, DX_PATCH, ir_dx_built_in_place(built_in) + lane, 0, IR_NONE);
    default:
        return from_signature(t, built_in, lane);
    }
}

void ir_dx_system_value(dx_translator *t, ir_id id, bc_value *lanes)
{
    const ir_module *m = t->m;
    const bc_type type = ir_dx_type(t, ir_type_of(m, id));
    const uint32_t built_in = ir_literal_count(m, id) ? ir_literal(m, id, 0) : SpvBuiltInHelperInvocation;
    const uint32_t first = ir_literal_count(m, id) > 1 ? ir_literal(m, id, 1) : 0;
    for (uint32_t i = 0; i < ir_shape_of(m, id).lanes; i++) {
        bc_value words[2] = {system_word(t, built_in, first + i)};
        words[1] = ir_dx_u32(t, 0);
        if (bc_type_of(&t->b, words[0]) != type) {
            ir_dx_to_words(t, words[0], words);
            words[0] = ir_dx_from_words(t, type, words);
        }
        lanes[i] = words[0];
    }
}
