/* Variables for registers, and the reading and writing of operands. */
#include "tgsi/read/reader.h"

#include "ir/stages.h"

enum { MOST_PATCH_VERTICES = 32 };

ir_id ir_tgsi_type(tgsi_reader *r, char letter)
{
    if (tgsi_is_wide(letter))
        ir_add_capability(r->m, letter == 'd' ? SpvCapabilityFloat64 : SpvCapabilityInt64);
    ir_kind kind = letter == 'f' || letter == 'd' ? IR_KIND_FLOAT : letter == 'b' ? IR_KIND_BOOL : IR_KIND_INT;
    return ir_number_type(r->m, kind, tgsi_is_wide(letter) ? 64 : 32, 1);
}

ir_id ir_tgsi_array_type(ir_module *m, ir_id element, uint32_t length, uint32_t stride)
{
    const ir_id operands[] = {element, length ? ir_constant_u32(m, length) : IR_NONE};
    return ir_intern(m, IR_RECIPE(.op = length ? IR_OP_TYPE_ARRAY : IR_OP_TYPE_RUNTIME_ARRAY, .operands = operands,
                                  .operand_count = length ? 2 : 1, IR_LITERALS(stride)));
}

void ir_tgsi_decorate(ir_module *m, ir_id id, uint32_t decoration, uint32_t value)
{
    const uint32_t words[] = {decoration == SpvDecorationOffset ? 0 : IR_WHOLE, decoration, value};
    ir_add_note(m, id,
                IR_RECIPE(.op = IR_OP_DECORATION, .literals = words, .literal_count = value == TGSI_NO_VALUE ? 2 : 3));
}

void ir_tgsi_require(ir_module *m, uint32_t capability)
{
    ir_add_capability(m, capability);
    if (capability == SpvCapabilityStencilExportEXT)
        ir_add_extension(m, "SPV_EXT_shader_stencil_export");
    else if (capability == SpvCapabilityShaderViewportIndexLayerEXT)
        ir_add_extension(m, "SPV_EXT_shader_viewport_index_layer");
    else if (capability == SpvCapabilityDemoteToHelperInvocation)
        ir_add_extension(m, "SPV_EXT_demote_to_helper_invocation");
}

ir_id ir_tgsi_add_variable(ir_module *m, uint32_t storage, ir_id type)
{
    ir_id variable =
        ir_create(m, IR_RECIPE(.op = IR_OP_VARIABLE, .type = ir_pointer_type(m, storage, type), IR_OPERANDS(IR_NONE)));
    ir_append(m, IR_GLOBALS, variable);
    return variable;
}

ir_id ir_tgsi_element(tgsi_reader *r, ir_id pointer, ir_id index)
{
    ir_module *m = r->m;
    ir_id type = ir_pointer_type(m, ir_storage(m, pointer), ir_part_type(m, ir_pointee(m, pointer), 0));
    return ir_build(&r->b, IR_RECIPE(.op = IR_OP_ELEMENT, .type = type, IR_OPERANDS(pointer, index)));
}

ir_id ir_tgsi_load(tgsi_reader *r, ir_id pointer)
{
    return ir_build(&r->b, IR_RECIPE(.op = IR_OP_LOAD, .type = ir_pointee(r->m, pointer), IR_OPERANDS(pointer)));
}

/* ---- Inputs and outputs */

static bool is_built_in(const tgsi_declaration *d, uint32_t built_in)
{
    return d->semantic && d->semantic->is_built_in && d->semantic->place == built_in;
}

static void qualify(tgsi_reader *r, const tgsi_declaration *d, ir_id variable)
{
    ir_module *m = r->m;
    const tgsi_semantic *s = d->semantic;
    if (r->p.stage == SpvExecutionModelFragment && d->file != TGSI_OUT) {
        if (s->is_built_in ? s->type == 'u' : d->interpolation == TGSI_CONSTANT)
            ir_tgsi_decorate(m, variable, SpvDecorationFlat, TGSI_NO_VALUE);
        if (!s->is_built_in && d->interpolation == TGSI_LINEAR)
            ir_tgsi_decorate(m, variable, SpvDecorationNoPerspective, TGSI_NO_VALUE);
        if (!s->is_built_in && d->sampling)
            ir_tgsi_decorate(m, variable, d->sampling == TGSI_SAMPLE ? SpvDecorationSample : SpvDecorationCentroid,
                             TGSI_NO_VALUE);
        if (d->sampling == TGSI_SAMPLE)
            ir_add_capability(m, SpvCapabilitySampleRateShading);
    }
    if (s->is_patch)
        ir_tgsi_decorate(m, variable, SpvDecorationPatch, TGSI_NO_VALUE);
    if (d->is_invariant)
        ir_tgsi_decorate(m, variable, SpvDecorationInvariant, TGSI_NO_VALUE);
    if (d->stream) {
        ir_tgsi_decorate(m, variable, SpvDecorationStream, d->stream);
        ir_add_capability(m, SpvCapabilityGeometryStreams);
    }
    ir_tgsi_require(m, s->capability);
    if ((is_built_in(d, SpvBuiltInLayer) || is_built_in(d, SpvBuiltInViewportIndex)) &&
        r->p.stage < SpvExecutionModelGeometry)
        ir_tgsi_require(m, SpvCapabilityShaderViewportIndexLayerEXT);
    if (is_built_in(d, SpvBuiltInPointSize) && ir_is_primitive_stage(r->p.stage))
        ir_add_capability(m, r->p.stage == SpvExecutionModelGeometry ? SpvCapabilityGeometryPointSize
                                                                     : SpvCapabilityTessellationPointSize);
    if (is_built_in(d, SpvBuiltInFragDepth))
        ir_add_note(m, r->main, IR_RECIPE(.op = IR_OP_MODE, IR_LITERALS(SpvExecutionModeDepthReplacing)));
}

/* Registers that stand for one built-in share its variable. */
static ir_id stage_variable(tgsi_reader *r, const tgsi_declaration *d, ir_id type, uint32_t place)
{
    ir_module *m = r->m;
    bool is_output = d->file == TGSI_OUT;
    uint64_t key = ir_pair(is_output ? TGSI_OUT : TGSI_IN, place);
    if (d->semantic->is_built_in && ir_map_get(&r->variables, key))
        return ir_map_get(&r->variables, key);
    if (d->is_per_vertex) {
        uint32_t vertices = is_output ? ir_mode_value(m, r->main, SpvExecutionModeOutputVertices, 1)
                            : r->p.stage == SpvExecutionModelGeometry ? ir_vertices_per_input(m, r->main)
                                                                      : MOST_PATCH_VERTICES;
        type = ir_tgsi_array_type(m, type, IR_MAX(vertices, 1), 0);
    }
    ir_id variable = ir_tgsi_add_variable(m, is_output ? SpvStorageClassOutput : SpvStorageClassInput, type);
    ir_tgsi_decorate(m, variable, d->semantic->is_built_in ? SpvDecorationBuiltIn : SpvDecorationLocation, place);
    qualify(r, d, variable);
    ir_classify_variable(m, variable);
    ir_append_operand(m, r->entry_point, variable);
    if (d->semantic->is_built_in)
        ir_map_set(r->p.context, &r->variables, key, variable);
    return variable;
}

/* The properties part the eight distances. Where they do not apply, all are for clipping. */
static uint32_t clip_count(const tgsi_reader *r, const tgsi_declaration *d)
{
    bool applies =
        (d->file == TGSI_OUT || r->p.stage == SpvExecutionModelFragment) && r->p.clip_count + r->p.cull_count;
    return applies ? r->p.clip_count : 8;
}

static ir_id distances(tgsi_reader *r, const tgsi_declaration *d, bool culls)
{
    uint32_t count = !culls ? clip_count(r, d) : clip_count(r, d) < 8 ? r->p.cull_count : 0;
    if (!count)
        return IR_NONE;
    if (culls)
        ir_add_capability(r->m, SpvCapabilityCullDistance);
    return stage_variable(r, d, ir_tgsi_array_type(r->m, ir_tgsi_type(r, 'f'), count, 0),
                          culls ? SpvBuiltInCullDistance : SpvBuiltInClipDistance);
}

void ir_tgsi_declare_interface(tgsi_reader *r)
{
    ir_module *m = r->m;
    for (uint32_t i = 0; i < r->p.declarations.count; i++) {
        tgsi_declaration *d = &r->p.declarations.items[i];
        const tgsi_semantic *s = d->semantic;
        if (!s || is_built_in(d, SpvBuiltInWorkgroupSize) || is_built_in(d, SpvBuiltInClipDistance))
            continue;
        ir_id type = ir_tgsi_type(r, (char)(s->type | 32));
        type = s->type < 'a' ? ir_tgsi_array_type(m, type, s->size, 0)
                             : ir_vector_type(m, type, s->is_built_in ? s->size : 4);
        if (d->last > d->first)
            type = ir_tgsi_array_type(m, type, d->last - d->first + 1, 0);
        d->variable = stage_variable(r, d, type, s->place + d->semantic_index);
    }
}

/* ---- Finding an operand */

tgsi_declaration *ir_tgsi_declaration_of(tgsi_reader *r, const tgsi_operand *o)
{
    tgsi_declaration *d = ir_tgsi_declaration(&r->p, o->file, o->index.offset);
    if (o->index.file && o->array && (!d || d->array != o->array))
        for (uint32_t i = 0; i < r->p.declarations.count; i++)
            if (r->p.declarations.items[i].file == o->file && r->p.declarations.items[i].array == o->array)
                d = &r->p.declarations.items[i];
    if (!d && o->index.file && r->is_one_array[o->file])
        d = ir_tgsi_declaration(&r->p, o->file, r->p.file_sizes[o->file] - 1);
    if (!d)
        TGSI_INVALID(r, o->at, "%s[%d] is not declared", ir_tgsi_files[o->file], (int32_t)o->index.offset);
    if (o->has_dimension != d->is_per_vertex)
        TGSI_INVALID(r, o->at, "this register takes %s", d->is_per_vertex ? "a vertex and an index" : "one index");
    return d;
}

static ir_id private_variable(tgsi_reader *r, uint32_t file, uint32_t first, uint32_t length)
{
    ir_module *m = r->m;
    ir_id variable = ir_map_get(&r->variables, ir_pair(file, first));
    if (!variable) {
        ir_id type = ir_number_type(m, IR_KIND_INT, 32, 4);
        variable =
            ir_tgsi_add_variable(m, SpvStorageClassPrivate, length ? ir_tgsi_array_type(m, type, length, 0) : type);
        ir_map_set(r->p.context, &r->variables, ir_pair(file, first), variable);
    }
    return variable;
}

static ir_id immediate(tgsi_reader *r, uint32_t index)
{
    const uint32_t *words = r->p.immediates.items + (size_t)4 * index;
    return ir_constant_from_lanes(r->m, ir_number_type(r->m, IR_KIND_INT, 32, 4),
                                  (const uint64_t[]){words[0], words[1], words[2], words[3]});
}

static ir_id all_immediates(tgsi_reader *r)
{
    uint32_t count = r->p.immediates.count / 4;
    ir_id variable = private_variable(r, TGSI_IMM, 0, count);
    if (!ir_operand(r->m, variable, 0)) {
        ir_id *parts = ir_scratch(r->p.context, count, sizeof *parts);
        for (uint32_t i = 0; i < count; i++)
            parts[i] = immediate(r, i);
        ir_set_operand(r->m, variable, 0, ir_composite(r->m, ir_pointee(r->m, variable), parts, count));
    }
    return variable;
}

static ir_id at_vertex(tgsi_reader *r, const tgsi_operand *o, ir_id variable)
{
    return o->has_dimension ? ir_tgsi_element(r, variable, ir_tgsi_index(r, o, o->dimension, 0)) : variable;
}

/* A pointer to a register, or to the built-in that it stands for. */
static ir_id locate(tgsi_reader *r, const tgsi_operand *o, const tgsi_declaration *d)
{
    uint32_t first = d->first;
    bool is_array = d->last > first;
    ir_id pointer = d->variable;
    if (!pointer) {
        bool is_whole = r->is_one_array[o->file];
        is_array = is_whole || d->array;
        first = is_whole ? 0 : is_array ? first : o->index.offset;
        pointer = private_variable(r, o->file, first,
                                   is_whole   ? r->p.file_sizes[o->file]
                                   : is_array ? d->last - first + 1
                                              : 0);
    }
    pointer = at_vertex(r, o, pointer);
    return is_array ? ir_tgsi_element(r, pointer, ir_tgsi_index(r, o, o->index, first)) : pointer;
}

static ir_id distance_pointer(tgsi_reader *r, const tgsi_operand *o, const tgsi_declaration *d, uint32_t lane)
{
    uint32_t number = 4 * (d->semantic_index + o->index.offset - d->first) + lane;
    bool culls = !o->index.file && number >= clip_count(r, d);
    if (o->index.file && clip_count(r, d) < 8 && r->p.cull_count)
        ir_fail_at(&r->p.source, SHALE_ERROR_UNSUPPORTED, o->at,
                   "indirect addressing of cull distances is not supported");
    ir_id variable = distances(r, d, culls);
    if (!variable || (culls && number - clip_count(r, d) >= r->p.cull_count))
        return IR_NONE;
    ir_id slot = ir_tgsi_index(r, o, o->index, d->first - d->semantic_index);
    ir_id index = IR_EMIT(&r->b, IR_X(IADD, IR_X(IMUL, slot, IR_K(4)), IR_K(lane - (culls ? clip_count(r, d) : 0))));
    return ir_tgsi_element(r, at_vertex(r, o, variable), index);
}

/* IR_NONE for a lane that the built-in lacks. */
static ir_id lane_pointer(tgsi_reader *r, const tgsi_operand *o, const tgsi_declaration *d, uint32_t lane)
{
    if (is_built_in(d, SpvBuiltInClipDistance))
        return distance_pointer(r, o, d, lane);
    if (d->semantic && d->semantic->is_built_in) {
        lane -= d->semantic->lane;
        if (lane >= d->semantic->size)
            return IR_NONE;
    }
    ir_id pointer = locate(r, o, d);
    return ir_part_count(r->m, ir_pointee(r->m, pointer)) ? ir_build_part_pointer(&r->b, pointer, lane) : pointer;
}

static bool is_whole_vector(const tgsi_declaration *d)
{
    return !d->semantic || !d->semantic->is_built_in || (d->semantic->type == 'f' && d->semantic->size == 4);
}

static ir_id read_built_in(tgsi_reader *r, const tgsi_operand *o, const tgsi_declaration *d, uint32_t lane)
{
    ir_builder *b = &r->b;
    if (is_built_in(d, SpvBuiltInWorkgroupSize))
        return ir_constant_u32(r->m, lane < 3 ? r->p.block_size[lane] : 1);
    ir_id type = ir_tgsi_type(r, d->semantic->type == 'u' || d->file == TGSI_SV ? 'u' : 'f');
    /* Producers read an integer from any lane. */
    ir_id pointer =
        lane_pointer(r, o, d, d->semantic->type == 'u' && d->semantic->size == 1 ? d->semantic->lane : lane);
    if (!pointer)
        return IR_EMIT(b, IR_X(SELECT, type, ir_constant(r->m, IR_BOOL, lane == 3), IR_K(1), IR_K(0)));
    ir_id value = ir_tgsi_load(r, pointer);
    if (d->semantic->type != 'b')
        return value;
    return IR_EMIT(b, IR_X(SELECT, type, value, IR_K(d->file == TGSI_SV ? -1 : 1), IR_K(d->file == TGSI_SV ? 0 : -1)));
}

/* Gives a scalar of 32 bits for each place in the mask. */
static void read_words(tgsi_reader *r, const tgsi_operand *o, uint32_t mask, ir_id words[4])
{
    ir_id whole = IR_NONE;
    const tgsi_declaration *d = NULL;
    if (o->file == TGSI_IMM) {
        if (o->has_dimension || (o->index.file ? 0 : o->index.offset) >= r->p.immediates.count / 4)
            TGSI_INVALID(r, o->at, "this immediate is not declared");
        ir_id index = ir_tgsi_index(r, o, o->index, 0);
        whole = o->index.file ? ir_tgsi_load(r, ir_tgsi_element(r, all_immediates(r), index))
                              : immediate(r, o->index.offset);
    } else if (o->file == TGSI_CONST) {
        whole = ir_tgsi_load(r, ir_tgsi_constant(r, o));
    } else if (o->file > TGSI_CONST) {
        TGSI_INVALID(r, o->at, "%s holds no value", ir_tgsi_files[o->file]);
    } else {
        d = ir_tgsi_declaration_of(r, o);
        whole = is_whole_vector(d) ? ir_tgsi_load(r, locate(r, o, d)) : IR_NONE;
    }
    ir_id by_lane[4] = {0};
    TGSI_FOR_EACH_LANE(place, mask)
    {
        uint32_t lane = o->swizzle[place];
        if (!by_lane[lane])
            by_lane[lane] = whole ? ir_build_extract(&r->b, whole, lane) : read_built_in(r, o, d, lane);
        words[place] = by_lane[lane];
    }
}

ir_id ir_tgsi_index(tgsi_reader *r, const tgsi_operand *o, tgsi_index index, uint32_t first)
{
    ir_id offset = ir_constant_u32(r->m, index.offset - first);
    if (!index.file)
        return offset;
    ir_id words[4];
    read_words(r, &(tgsi_operand){index.file, .swizzle = {index.lane}, .index = {.offset = index.address}, .at = o->at},
               1, words);
    ir_id address = ir_build_cast(&r->b, ir_tgsi_type(r, 'u'), words[0]);
    return index.offset == first ? address : IR_EMIT(&r->b, IR_X(IADD, address, offset));
}

ir_id ir_tgsi_source(tgsi_reader *r, uint32_t operand, char type, uint32_t mask)
{
    ir_builder *b = &r->b;
    const tgsi_operand *o = &r->in->operands[operand];
    ir_id words[4] = {0};
    ir_id parts[4];
    uint32_t count = 0;
    read_words(r, o, mask, words);
    TGSI_FOR_EACH_LANE(place, tgsi_is_wide(type) ? mask & 5 : mask)
    {
        ir_id bits = tgsi_is_wide(type) ? IR_VECTOR(b, words[place], words[place + 1]) : words[place];
        parts[count++] = ir_build_cast(b, ir_tgsi_type(r, type), bits);
    }
    ir_id value = ir_build_vector(b, parts, count);
    bool is_float = type == 'f' || type == 'd';
    if (o->modifiers & TGSI_ABSOLUTE)
        value = IR_EMIT(b, IR_APPLY(is_float ? IR_OP_FABS : IR_OP_IABS, value));
    if (o->modifiers & TGSI_NEGATE)
        value = IR_EMIT(b, IR_APPLY(is_float ? IR_OP_FNEG : IR_OP_INEG, value));
    return value;
}

static void store(tgsi_reader *r, ir_id pointer, ir_id *words, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        words[i] = ir_build_cast(&r->b, ir_scalar_type(r->m, ir_pointee(r->m, pointer)), words[i]);
    ir_id value = ir_build_vector(&r->b, words, count);
    ir_build(&r->b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(pointer, value)));
}

void ir_tgsi_result(tgsi_reader *r, ir_id value, uint32_t mask)
{
    ir_builder *b = &r->b;
    const tgsi_operand *o = &r->in->operands[0];
    if (o->file > TGSI_OUT)
        TGSI_INVALID(r, o->at, "%s cannot be written", ir_tgsi_files[o->file]);
    const tgsi_declaration *d = ir_tgsi_declaration_of(r, o);
    ir_shape shape = ir_shape_of(r->m, value);
    if (r->in->saturates) {
        value = ir_build_cast(b, ir_number_type(r->m, IR_KIND_FLOAT, shape.bits, shape.lanes), value);
        value = IR_EMIT(b, IR_X(NCLAMP, value, IR_K(0), IR_K(1)));
    }
    ir_id words[4] = {0};
    uint32_t count = 0;
    TGSI_FOR_EACH_LANE(lane, mask)
    {
        words[lane] = ir_build_lane(b, value, count++ / (shape.bits / 32U) % shape.lanes);
        if (shape.bits == 64)
            words[lane] =
                ir_build_extract(b, ir_build_cast(b, ir_number_type(r->m, IR_KIND_INT, 32, 2), words[lane]), lane & 1);
    }
    if ((mask & o->mask) == 15 && is_whole_vector(d)) {
        store(r, locate(r, o, d), words, 4);
        return;
    }
    TGSI_FOR_EACH_LANE(lane, mask & o->mask)
    {
        ir_id pointer = lane_pointer(r, o, d, lane);
        if (pointer)
            store(r, pointer, &words[lane], 1);
    }
}

void ir_tgsi_read_interpolation(tgsi_reader *r)
{
    const tgsi_operand *o = &r->in->operands[1];
    const tgsi_declaration *d = o->file == TGSI_IN ? ir_tgsi_declaration_of(r, o) : NULL;
    if (!d || d->semantic->is_built_in || o->modifiers || r->p.stage != SpvExecutionModelFragment)
        TGSI_INVALID(r, o->at, "only a fragment shader's varying can be interpolated");
    ir_add_capability(r->m, SpvCapabilityInterpolationFunction);
    ir_id operands[2] = {locate(r, o, d)};
    if (r->in->op != TGSI_INTERP_CENTROID)
        operands[1] = r->in->op == TGSI_INTERP_SAMPLE ? ir_tgsi_source(r, 2, 'u', 1) : ir_tgsi_source(r, 2, 'f', 3);
    ir_id type = ir_pointee(r->m, operands[0]);
    ir_id value = ir_build(&r->b, IR_RECIPE(.op = ir_tgsi_ops[r->in->op].ir_op, .type = type, .operands = operands,
                                            .operand_count = r->in->count - 1U));
    ir_tgsi_result(r,
                   ir_build(&r->b, IR_RECIPE(.op = IR_OP_SHUFFLE, .type = type, IR_OPERANDS(value, value),
                                             IR_LITERALS(o->swizzle[0], o->swizzle[1], o->swizzle[2], o->swizzle[3]))),
                   15);
}
