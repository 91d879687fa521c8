/* Constant buffers, textures, images, buffers and shared memory. */
#include "tgsi/read/reader.h"

enum { SHARED_WORDS = 8192 };

/*
 * A pointer to the resource in a unit. An indirect unit is an element of an array that runs to `end`. `kind` parts the
 * variables of one unit. A buffer's type is wrapped in a block.
 */
static ir_id resource(tgsi_reader *r, const tgsi_operand *o, tgsi_index unit, uint32_t end, uint32_t kind, ir_id type)
{
    static const uint8_t sets[TGSI_VALUE] = {
        [TGSI_SAMP] = TGSI_SET_SAMPLERS, [TGSI_BUFFER] = TGSI_SET_BUFFERS, [TGSI_IMAGE] = TGSI_SET_IMAGES};
    static const uint8_t indexing[] = {
        SpvCapabilityUniformBufferArrayDynamicIndexing, SpvCapabilitySampledImageArrayDynamicIndexing,
        SpvCapabilityStorageBufferArrayDynamicIndexing, SpvCapabilityStorageImageArrayDynamicIndexing};
    ir_module *m = r->m;
    bool is_whole = o->file == TGSI_BUFFER && r->is_one_array[TGSI_BUFFER];
    bool is_array = is_whole || unit.file;
    uint32_t first = is_whole ? 0 : unit.offset;
    uint64_t key = ir_pair(o->file, kind << 8 | first << 1 | is_array);
    ir_id variable = ir_map_get(&r->variables, key);
    if (!variable) {
        uint32_t storage = SpvStorageClassUniformConstant;
        if (o->file == TGSI_CONST || o->file == TGSI_BUFFER) {
            storage = o->file == TGSI_CONST ? SpvStorageClassUniform : SpvStorageClassStorageBuffer;
            type = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_STRUCT, .flags = IR_DISTINCT, IR_OPERANDS(type)));
            ir_tgsi_decorate(m, type, SpvDecorationOffset, 0);
            ir_tgsi_decorate(m, type, SpvDecorationBlock, TGSI_NO_VALUE);
        }
        variable = ir_tgsi_add_variable(m, storage, is_array ? ir_tgsi_array_type(m, type, end - first, 0) : type);
        ir_tgsi_decorate(m, variable, SpvDecorationBinding, first);
        ir_tgsi_decorate(m, variable, SpvDecorationDescriptorSet, sets[o->file]);
        if (o->file >= TGSI_BUFFER)
            ir_tgsi_decorate(m, variable, SpvDecorationAliased, TGSI_NO_VALUE);
        if (r->qualifiers[o->file] & TGSI_COHERENT)
            ir_tgsi_decorate(m, variable, SpvDecorationCoherent, TGSI_NO_VALUE);
        if (r->qualifiers[o->file] & TGSI_VOLATILE)
            ir_tgsi_decorate(m, variable, SpvDecorationVolatile, TGSI_NO_VALUE);
        if (is_array)
            ir_add_capability(m, indexing[sets[o->file]]);
        ir_classify_variable(m, variable);
        ir_map_set(r->p.context, &r->variables, key, variable);
    }
    return is_array ? ir_tgsi_element(r, variable, ir_tgsi_index(r, o, unit, first)) : variable;
}

ir_id ir_tgsi_constant(tgsi_reader *r, const tgsi_operand *o)
{
    uint32_t unit = o->dimension.offset;
    if (unit >= TGSI_MAX_UNITS || (o->index.file ? 0 : o->index.offset) >= r->p.constant_sizes[unit])
        TGSI_INVALID(r, o->at, "this constant is not declared");
    uint32_t end = unit;
    uint32_t size = 0;
    do
        size = IR_MAX(size, r->p.constant_sizes[end]);
    while (++end < TGSI_MAX_UNITS && o->dimension.file && r->p.constant_sizes[end]);
    ir_id vector = ir_number_type(r->m, r->integer_votes[unit] > 0 ? IR_KIND_INT : IR_KIND_FLOAT, 32, 4);
    ir_id block = resource(r, o, o->dimension, end, 0, ir_tgsi_array_type(r->m, vector, size, 16));
    ir_id array = ir_build_part_pointer(&r->b, block, 0);
    return ir_tgsi_element(r, array, ir_tgsi_index(r, o, o->index, 0));
}

/* ---- Textures and images */

static ir_id image_pointer(tgsi_reader *r, const tgsi_operand *o, uint32_t target, uint32_t texel, uint32_t format)
{
    ir_module *m = r->m;
    const tgsi_target *t = &ir_tgsi_targets[target];
    bool is_storage = o->file == TGSI_IMAGE;
    if (!target || !ir_tgsi_declaration(&r->p, o->file, o->index.offset))
        TGSI_INVALID(r, o->at, "this unit is not declared, or has no target");
    if (t->dim == SpvDim1D || t->dim == SpvDimRect || t->dim == SpvDimBuffer)
        ir_add_capability(m, t->dim == SpvDim1D     ? SpvCapabilitySampled1D + is_storage
                             : t->dim == SpvDimRect ? SpvCapabilitySampledRect - is_storage
                                                    : SpvCapabilitySampledBuffer + is_storage);
    if (t->coordinates == 4)
        ir_add_capability(m, is_storage ? SpvCapabilityImageCubeArray : SpvCapabilitySampledCubeArray);
    if (is_storage && t->is_multisampled) {
        ir_add_capability(m, SpvCapabilityStorageImageMultisample);
        ir_add_capability(m, t->is_arrayed ? SpvCapabilityImageMSArray : SpvCapabilityShader);
    }
    ir_id scalar = texel == TGSI_FLOAT || t->is_shadow ? ir_float_type(m, 32) : ir_int_type(m, 32, texel == TGSI_SINT);
    ir_id type = ir_intern(
        m, IR_RECIPE(.op = IR_OP_TYPE_IMAGE, IR_OPERANDS(scalar),
                     IR_LITERALS(t->dim, t->is_shadow, t->is_arrayed, t->is_multisampled, 1U + is_storage, format)));
    if (!is_storage && t->dim != SpvDimBuffer)
        type = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_SAMPLED_IMAGE, IR_OPERANDS(type)));
    return resource(r, o, o->index, r->p.file_sizes[o->file], target, type);
}

static ir_id plain_image(tgsi_reader *r, ir_id handle)
{
    ir_id type = ir_type_of(r->m, handle);
    return ir_op_of(r->m, type) == IR_OP_TYPE_IMAGE
               ? handle
               : ir_build(&r->b, IR_RECIPE(.op = IR_OP_IMAGE, .type = ir_operand(r->m, type, 0), IR_OPERANDS(handle)));
}

/* `sources` is by ir_texture_source. */
static ir_id build_texture(tgsi_reader *r, ir_op op, uint32_t mode, const ir_id sources[IR_SOURCE_COUNT])
{
    ir_module *m = r->m;
    ir_id operands[IR_SOURCE_COUNT];
    uint32_t tags[IR_SOURCE_COUNT + 1] = {mode};
    uint32_t count = 0;
    for (uint32_t i = 0; i < IR_SOURCE_COUNT; i++) {
        if (sources[i]) {
            operands[count++] = sources[i];
            tags[count] = i;
        }
    }
    ir_id type = ir_type_of(m, sources[IR_SOURCE_IMAGE]);
    while (!ir_shape_of_type(m, type).kind)
        type = ir_operand(m, type, 0);
    type = op == IR_OP_IMAGE_WRITE
               ? IR_NONE
               : ir_vector_type(m, type, sources[IR_SOURCE_COMPARATOR] && op != IR_OP_GATHER ? 1 : 4);
    return ir_build(&r->b, IR_RECIPE(op, 0, type, operands, count, tags, count + 1));
}

static ir_id query(tgsi_reader *r, ir_op op, uint32_t lanes, ir_id image, ir_id level)
{
    ir_add_capability(r->m, SpvCapabilityImageQuery);
    ir_id type = ir_number_type(r->m, op == IR_OP_IMAGE_LOD ? IR_KIND_FLOAT : IR_KIND_INT, 32, lanes);
    return ir_build(&r->b, IR_RECIPE(op, 0, type, (const ir_id[]){image, level}, level ? 2 : 1, NULL, 0));
}

/* The sizes, and in w the answer to `last`. */
static void read_size(tgsi_reader *r, const tgsi_target *t, ir_id image, ir_id level, ir_op last)
{
    uint32_t lanes = t->coordinates - (t->dim == SpvDimCube ? 1U : 0U);
    ir_tgsi_result(r, query(r, level ? IR_OP_IMAGE_SIZE_LOD : IR_OP_IMAGE_SIZE, lanes, image, level),
                   (1U << lanes) - 1);
    ir_tgsi_result(r, last ? query(r, last, 1, image, IR_NONE) : ir_constant_u32(r->m, 1), 8);
}

/* Fills in what says which level to read, and gives the opcode. */
static ir_op read_level(tgsi_reader *r, const tgsi_target *t, ir_id sources[IR_SOURCE_COUNT])
{
    uint32_t op = r->in->op;
    uint32_t directions = (1U << (t->coordinates - t->is_arrayed)) - 1;
    if (op == TGSI_TG4) {
        if (!t->is_shadow)
            sources[IR_SOURCE_COMPONENT] = ir_tgsi_source(r, 2, 'u', 1);
        return IR_OP_GATHER;
    }
    if (op == TGSI_TXD) {
        sources[IR_SOURCE_DDX] = ir_tgsi_source(r, 2, 'f', directions);
        sources[IR_SOURCE_DDY] = ir_tgsi_source(r, 3, 'f', directions);
        return IR_OP_SAMPLE_LOD;
    }
    ir_id level = op >= TGSI_TXB ? ir_tgsi_source(r, r->in->op == TGSI_TXB2 || op == TGSI_TXL2 ? 2 : 1, 'f',
                                                  op == TGSI_TXB || op == TGSI_TXL ? 8 : 1)
                                 : IR_NONE;
    if (r->p.stage == SpvExecutionModelFragment && (op < TGSI_TXL || t->dim == SpvDimRect) && op != TGSI_TEX_LZ) {
        sources[IR_SOURCE_BIAS] = t->dim == SpvDimRect ? IR_NONE : level;
        return IR_OP_SAMPLE;
    }
    sources[IR_SOURCE_LOD] = level ? level : ir_constant(r->m, ir_tgsi_type(r, 'f'), 0);
    return IR_OP_SAMPLE_LOD;
}

static void check_target(tgsi_reader *r, const tgsi_target *t, const tgsi_operand *unit, bool has_offset)
{
    uint32_t op = r->in->op;
    bool filters = op < TGSI_TXF || op == TGSI_LODQ;
    bool has_second = op == TGSI_TEX2 || op == TGSI_TXB2 || op == TGSI_TXL2 || op == TGSI_TG4;
    if (unit->file != TGSI_SAMP)
        TGSI_INVALID(r, unit->at, "expected a sampler");
    if ((filters && (t->dim == SpvDimBuffer || t->is_multisampled)) || (has_offset && t->dim == SpvDimCube) ||
        (op < TGSI_TXF && t->is_shadow && t->coordinates == 4 && !has_second) ||
        (op == TGSI_TG4 && (t->dim == SpvDim1D || t->dim == SpvDim3D)) ||
        ((op == TGSI_TXF || op == TGSI_TXF_LZ) && t->dim == SpvDimCube))
        TGSI_INVALID(r, r->in->at, "%s cannot read a %s texture in this way", ir_tgsi_ops[op].name, t->name);
}

void ir_tgsi_read_texture(tgsi_reader *r)
{
    const tgsi_instruction *in = r->in;
    const tgsi_target *t = &ir_tgsi_targets[in->target];
    uint32_t at = 1;
    while (ir_tgsi_ops[in->op].sources[at - 1] != 'r')
        at++;
    const tgsi_operand *unit = &in->operands[at];
    check_target(r, t, unit, at + 1 < in->count);
    const tgsi_declaration *view = ir_tgsi_declaration(&r->p, TGSI_SVIEW, unit->index.offset);
    ir_id handle = ir_tgsi_load(r, image_pointer(r, unit, in->target, view ? view->texel : TGSI_FLOAT, 0));
    uint32_t coordinates = (1U << t->coordinates) - 1;
    uint32_t directions = coordinates >> t->is_arrayed;
    if (in->op == TGSI_LODQ) {
        ir_tgsi_result(r, query(r, IR_OP_IMAGE_LOD, 2, handle, ir_tgsi_source(r, 1, 'f', directions)), 3);
        return;
    }
    ir_id sources[IR_SOURCE_COUNT] = {in->op >= TGSI_TXF ? plain_image(r, handle) : handle};
    if (in->op == TGSI_TXQS) {
        ir_tgsi_result(
            r, t->is_multisampled ? query(r, IR_OP_IMAGE_SAMPLES, 1, sources[0], IR_NONE) : ir_constant_u32(r->m, 1),
            1);
        return;
    }
    if (in->op == TGSI_TXQ) {
        read_size(r, t, sources[0], tgsi_has_levels(t) ? ir_tgsi_source(r, 1, 'u', 1) : IR_NONE,
                  tgsi_has_levels(t) ? IR_OP_IMAGE_LEVELS : IR_OP_NONE);
        return;
    }
    if (at + 1 < in->count) {
        ir_id offset = ir_tgsi_source(r, at + 1, 'u', directions);
        offset = ir_build_cast(&r->b, ir_type_with_sign(r->m, ir_type_of(r->m, offset), true), offset);
        sources[ir_is_known(r->m, offset) ? IR_SOURCE_CONST_OFFSET : IR_SOURCE_OFFSET] = offset;
        if (sources[IR_SOURCE_OFFSET])
            ir_add_capability(r->m, SpvCapabilityImageGatherExtended);
    }
    bool projects = in->op == TGSI_TXP && !t->is_arrayed && t->dim != SpvDimCube;
    sources[IR_SOURCE_COORDINATE] =
        ir_tgsi_source(r, 1, in->op >= TGSI_TXF ? 'u' : 'f', coordinates | (projects ? 8 : 0));
    ir_op op = IR_OP_FETCH;
    if (in->op < TGSI_TXF) {
        uint32_t lane = tgsi_reference_lane(t);
        if (t->is_shadow)
            sources[IR_SOURCE_COMPARATOR] =
                lane < 4 ? ir_tgsi_source(r, 1, 'f', 1U << lane)
                         : ir_tgsi_source(r, 2, 'f', in->op == TGSI_TXB2 || in->op == TGSI_TXL2 ? 2 : 1);
        op = read_level(r, t, sources);
    } else if (t->is_multisampled || tgsi_has_levels(t)) {
        sources[t->is_multisampled ? IR_SOURCE_SAMPLE : IR_SOURCE_LOD] =
            in->op == TGSI_TXF ? ir_tgsi_source(r, 1, 'u', 8) : ir_constant_u32(r->m, 0);
    }
    ir_tgsi_result(r, build_texture(r, op, projects ? IR_TEXTURE_PROJECTIVE : 0, sources), 15);
}

/* ---- Loads, stores and atomics */

static void read_atomic(tgsi_reader *r, ir_id pointer)
{
    ir_module *m = r->m;
    ir_id type = ir_pointee(m, pointer);
    ir_id relaxed = ir_constant_u32(m, 0);
    ir_id operands[6] = {pointer, ir_constant_u32(m, SpvScopeDevice), relaxed, relaxed};
    uint32_t count = r->in->op == TGSI_ATOMCAS ? 4 : 3;
    if (ir_shape_of_type(m, type).kind != IR_KIND_INT && r->in->op != TGSI_ATOMXCHG)
        TGSI_INVALID(r, r->in->at, "this atomic needs an image of integers");
    for (uint32_t i = count; i >= 3; i--)
        operands[count++] = ir_build_cast(&r->b, type, ir_tgsi_source(r, i, 'u', 1));
    ir_tgsi_result(r, ir_build(&r->b, IR_RECIPE(ir_tgsi_ops[r->in->op].ir_op, 0, type, operands, count, NULL, 0)), 15);
}

static void read_image(tgsi_reader *r, const tgsi_operand *o, const tgsi_declaration *d, uint32_t address)
{
    ir_module *m = r->m;
    const tgsi_target *t = &ir_tgsi_targets[d->target];
    uint32_t texel = d->format >= SpvImageFormatRgba32ui  ? TGSI_UINT
                     : d->format >= SpvImageFormatRgba32i ? TGSI_SINT
                                                          : TGSI_FLOAT;
    ir_id pointer = image_pointer(r, o, d->target, texel, d->format);
    ir_id scalar = ir_operand(m, ir_pointee(m, pointer), 0);
    ir_add_capability(m, d->format                 ? SpvCapabilityStorageImageExtendedFormats
                         : r->in->op == TGSI_STORE ? SpvCapabilityStorageImageWriteWithoutFormat
                                                   : SpvCapabilityStorageImageReadWithoutFormat);
    ir_id sources[IR_SOURCE_COUNT] = {ir_tgsi_load(r, pointer)};
    if (r->in->op == TGSI_RESQ) {
        read_size(r, t, sources[0], IR_NONE, t->is_multisampled ? IR_OP_IMAGE_SAMPLES : IR_OP_NONE);
        return;
    }
    sources[IR_SOURCE_COORDINATE] = ir_tgsi_source(r, address, 'u', (1U << IR_MIN(t->coordinates, 3)) - 1);
    ir_id sample = t->is_multisampled ? ir_tgsi_source(r, address, 'u', 8) : IR_NONE;
    sources[IR_SOURCE_SAMPLE] = sample;
    if (r->in->op == TGSI_LOAD) {
        ir_tgsi_result(r, build_texture(r, IR_OP_IMAGE_READ, 0, sources), 15);
    } else if (r->in->op == TGSI_STORE) {
        ir_id value = ir_tgsi_source(r, 2, texel == TGSI_FLOAT ? 'f' : 'u', 15);
        sources[IR_SOURCE_TEXEL] = ir_build_cast(&r->b, ir_vector_type(m, scalar, 4), value);
        build_texture(r, IR_OP_IMAGE_WRITE, 0, sources);
    } else {
        sample = sample ? sample : ir_constant_u32(m, 0);
        read_atomic(r, ir_build(&r->b, IR_RECIPE(.op = IR_OP_TEXEL_POINTER,
                                                 .type = ir_pointer_type(m, SpvStorageClassImage, scalar),
                                                 IR_OPERANDS(pointer, sources[IR_SOURCE_COORDINATE], sample))));
    }
}

static ir_id shared_memory(tgsi_reader *r)
{
    ir_id variable = ir_map_get(&r->variables, ir_pair(TGSI_MEMORY, 0));
    if (!variable) {
        variable = ir_tgsi_add_variable(r->m, SpvStorageClassWorkgroup,
                                        ir_tgsi_array_type(r->m, ir_tgsi_type(r, 'u'), SHARED_WORDS, 0));
        ir_map_set(r->p.context, &r->variables, ir_pair(TGSI_MEMORY, 0), variable);
    }
    return variable;
}

static void read_words(tgsi_reader *r, const tgsi_operand *o, ir_id words, uint32_t address)
{
    ir_builder *b = &r->b;
    ir_id bytes = ir_tgsi_source(r, address, 'u', 1);
    ir_id first = IR_EMIT(b, IR_X(USHR, bytes, IR_K(2)));
    if (r->in->op > TGSI_STORE) {
        read_atomic(r, ir_tgsi_element(r, words, first));
        return;
    }
    ir_id loaded[4];
    uint32_t count = 0;
    TGSI_FOR_EACH_LANE(lane, r->in->operands[0].mask)
    {
        ir_id pointer = ir_tgsi_element(r, words, IR_EMIT(b, IR_X(IADD, first, IR_K(o->swizzle[lane]))));
        if (r->in->op == TGSI_LOAD)
            loaded[count++] = ir_tgsi_load(r, pointer);
        else
            ir_build(b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(pointer, ir_tgsi_source(r, 2, 'u', 1U << lane))));
    }
    if (count)
        ir_tgsi_result(r, ir_build_vector(b, loaded, count), r->in->operands[0].mask);
}

void ir_tgsi_read_memory(tgsi_reader *r)
{
    uint32_t at = r->in->op != TGSI_STORE;
    const tgsi_operand *o = &r->in->operands[at];
    if (o->file < TGSI_BUFFER ||
        (o->file == TGSI_MEMORY && (r->in->op == TGSI_RESQ || r->p.stage != SpvExecutionModelGLCompute)))
        TGSI_INVALID(r, o->at, "%s cannot be used with %s here", ir_tgsi_ops[r->in->op].name, ir_tgsi_files[o->file]);
    /* There is one shared memory, whose number Gallium does not always keep to. */
    const tgsi_declaration *d =
        o->file == TGSI_MEMORY && r->p.file_sizes[TGSI_MEMORY] ? NULL : ir_tgsi_declaration_of(r, o);
    if (!d) {
        read_words(r, o, shared_memory(r), at + 1);
    } else if (o->file == TGSI_IMAGE) {
        read_image(r, o, d, at + 1);
    } else {
        ir_id word = ir_tgsi_type(r, 'u');
        ir_id block = resource(r, o, o->index, r->p.file_sizes[TGSI_BUFFER], 0, ir_tgsi_array_type(r->m, word, 0, 4));
        if (r->in->op != TGSI_RESQ) {
            read_words(r, o, ir_build_part_pointer(&r->b, block, 0), at + 1);
            return;
        }
        ir_id length = ir_build(
            &r->b, IR_RECIPE(.op = IR_OP_ARRAY_LENGTH, .type = word, IR_OPERANDS(block, ir_literal_node(r->m, 0))));
        ir_tgsi_result(r, IR_EMIT(&r->b, IR_X(IMUL, length, IR_K(4))), 1);
    }
}
