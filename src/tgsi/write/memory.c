/* Arrays of temporaries, the numbers of resources, and accesses to buffers and shared memory. */
#include "tgsi/write/writer.h"

#include "ir/memory.h"

enum { MOST_STEPS = 8 };

/* ---- Resources */

static uint32_t file_of(const ir_module *m, ir_id variable)
{
    if (ir_op_of(m, variable) != IR_OP_VARIABLE)
        return TGSI_NO_FILE;
    uint32_t storage = ir_storage(m, variable);
    ir_id type = ir_without_arrays(m, ir_pointee(m, variable));
    if (storage == SpvStorageClassStorageBuffer || storage == SpvStorageClassUniform)
        return storage == SpvStorageClassUniform && !ir_find_decoration(m, type, IR_WHOLE, SpvDecorationBufferBlock)
                   ? TGSI_CONST
                   : TGSI_BUFFER;
    if (ir_op_of(m, type) == IR_OP_TYPE_IMAGE)
        return ir_literal(m, type, 4) == 2 ? TGSI_IMAGE : TGSI_SAMP;
    return ir_op_of(m, type) == IR_OP_TYPE_SAMPLED_IMAGE ? TGSI_SAMP : TGSI_NO_FILE;
}

/* 0 if the length is not known. */
static uint32_t unit_count(const ir_module *m, ir_id variable)
{
    ir_id type = ir_pointee(m, variable);
    return type == ir_without_arrays(m, type) ? 1 : ir_part_count(m, type);
}

static uint64_t slot_of(const ir_module *m, ir_id variable)
{
    return ir_pair(ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationDescriptorSet, 0),
                   ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationBinding, 0));
}

/* The binding, moved up past the lower sets and the arrays that come before it in the same file. */
static uint64_t unit_of(const tgsi_writer *w, ir_id variable, uint32_t file)
{
    const ir_module *m = w->m;
    uint64_t slot = slot_of(m, variable);
    if (w->is_from_tgsi || m->environment == SHALE_ENVIRONMENT_OPENGL)
        return (uint32_t)slot + (uint64_t)(file == TGSI_CONST && !w->is_from_tgsi);
    uint64_t unit = file == TGSI_CONST;
    for (uint64_t next = 0; unit < TGSI_MAX_UNITS;) {
        uint64_t lowest = slot;
        uint32_t count = 1;
        IR_FOR_EACH(m, other, IR_GLOBALS) {
            if (file_of(m, other) == file && slot_of(m, other) >= next && slot_of(m, other) < lowest) {
                lowest = slot_of(m, other);
                count = unit_count(m, other);
            }
        }
        unit += lowest >> 32 == next >> 32 ? lowest - next : (uint32_t)lowest;
        if (lowest == slot)
            break;
        unit += count;
        next = lowest + 1;
    }
    return unit;
}

/* The bytes up to the end of a block's last part. */
static uint64_t size_of(const ir_module *m, ir_id type, uint32_t matrix_stride)
{
    uint64_t size = 0;
    switch (ir_op_of(m, type)) {
    case IR_OP_TYPE_STRUCT:
        for (uint32_t i = 0; i < ir_operand_count(m, type); i++) {
            uint64_t member =
                size_of(m, ir_operand(m, type, i), ir_decoration_value(m, type, i, SpvDecorationMatrixStride, 0));
            member += ir_decoration_value(m, type, i, SpvDecorationOffset, 0);
            size = IR_MAX(size, member);
        }
        return size;
    case IR_OP_TYPE_ARRAY:
        return (uint64_t)ir_part_count(m, type) * ir_literal(m, type, 0);
    case IR_OP_TYPE_MATRIX:
        return (uint64_t)matrix_stride * IR_MAX(ir_part_count(m, type), ir_part_count(m, ir_operand(m, type, 0)));
    default:
        return ir_shape_of_type(m, type).lanes * (ir_shape_of_type(m, type).bits / 8ULL);
    }
}

static void reach_constants(tgsi_writer *w, uint32_t unit, uint64_t bytes)
{
    if (bytes > 16ULL * TGSI_MAX_CONSTANTS)
        ir_tgsi_lacks(w, "constant buffer of more than 64 KiB");
    if (!w->is_from_tgsi || !w->p.constant_sizes[unit])
        w->constant_sizes[unit] = IR_MAX(w->constant_sizes[unit], (uint32_t)(bytes + 15) / 16);
}

static void declare_unit(tgsi_writer *w, uint32_t file, uint32_t unit, ir_id type)
{
    const ir_module *m = w->m;
    if (file == TGSI_CONST) {
        reach_constants(w, unit, size_of(m, type, 0));
    } else if (file == TGSI_BUFFER && !ir_tgsi_declaration(&w->p, file, unit)) {
        ir_tgsi_declare(w, "DCL BUFFER[%u]", unit);
    } else if (!ir_tgsi_declaration(&w->p, file, unit)) {
        type = ir_op_of(m, type) == IR_OP_TYPE_IMAGE ? type : ir_operand(m, type, 0);
        const char *target = ir_tgsi_targets[ir_tgsi_target(w, type, ir_literal(m, type, 1) == 1)].name;
        ir_shape texel = ir_shape_of_type(m, ir_operand(m, type, 0));
        if (file == TGSI_IMAGE)
            ir_tgsi_declare(w, "DCL IMAGE[%u], %s, PIPE_FORMAT_%s, WR", unit, target,
                            ir_tgsi_formats[ir_literal(m, type, 5)]);
        else
            ir_tgsi_declare(w, "DCL SAMP[%u]\nDCL SVIEW[%u], %s, %s", unit, unit, target,
                            ir_tgsi_texels[texel.kind == IR_KIND_FLOAT     ? TGSI_FLOAT
                                           : texel.traits & IR_TYPE_SIGNED ? TGSI_SINT
                                                                           : TGSI_UINT]);
    }
}

/* A resource keeps its qualifiers in `modifiers`. */
static tgsi_value *resource_variable(tgsi_writer *w, ir_id variable, uint32_t file)
{
    const ir_module *m = w->m;
    uint64_t unit = unit_of(w, variable, file);
    uint32_t count = unit_count(m, variable);
    ir_id type = ir_without_arrays(m, ir_pointee(m, variable));
    if (!count || (type != ir_pointee(m, variable) && type != ir_operand(m, ir_pointee(m, variable), 0)))
        ir_tgsi_lacks(w, "arrays of resources that are nested or have no length");
    if (unit + count > TGSI_MAX_UNITS)
        ir_tgsi_lacks(w, "more than 32 resources of a kind, counting unused bindings");
    for (uint32_t i = 0; i < count; i++)
        declare_unit(w, file, (uint32_t)unit + i, type);
    tgsi_value *v = ir_tgsi_undefined(w, 0);
    v->words[0] = (tgsi_word){(uint8_t)file, .index = (uint32_t)unit};
    v->words[0].modifiers = (ir_find_decoration(m, variable, IR_WHOLE, SpvDecorationCoherent) ? TGSI_COHERENT : 0) |
                            (ir_has_flag(m, variable, IR_VOLATILE) ? TGSI_VOLATILE : 0);
    return v;
}

tgsi_operand ir_tgsi_resource(tgsi_writer *w, const tgsi_value *handle)
{
    if (handle->count || handle->words[0].file < TGSI_CONST)
        ir_tgsi_lacks(w, "resources as values");
    tgsi_operand o = ir_tgsi_register(handle->words[0], 0);
    if (o.file != TGSI_MEMORY && o.file != TGSI_CONST && !ir_tgsi_declaration(&w->p, o.file, o.index.offset))
        ir_tgsi_lacks(w, "resource at this index");
    ir_tgsi_add_to_index(w, &o.index, handle->words[1], o.file == TGSI_CONST ? 1 : 2);
    return o;
}

/*
 * ---- Temporaries. A pointer's `dimension` is the number of its array. If it picks a lane at run time, its third word
 * is that lane, and the fourth's index the number of lanes.
 */

static uint32_t slot_count(const tgsi_writer *w, ir_id type)
{
    uint32_t count = ir_io_slot_count(w->m, type, false);
    if (!count)
        ir_tgsi_lacks(w, "array of more than 4,096 registers");
    return count;
}

static void initialize(tgsi_writer *w, tgsi_operand to, ir_id value)
{
    ir_module *m = w->m;
    ir_id type = ir_type_of(m, value);
    if (ir_shape_of_type(m, type).kind) {
        /* Parts can be newer than the table of values. */
        ir_tgsi_move(w, to, 0, ir_tgsi_constant_value(w, value));
        return;
    }
    if (!ir_is_known(m, value) && ir_op_of(m, value) != IR_OP_UNDEF)
        ir_tgsi_lacks(w, "constant of this kind");
    for (uint32_t i = 0; i < ir_part_count(m, type); i++) {
        initialize(w, to, ir_constant_part(m, value, i));
        to.index.offset += slot_count(w, ir_part_type(m, type, i));
    }
}

tgsi_value *ir_tgsi_variable(tgsi_writer *w, ir_id variable)
{
    const ir_module *m = w->m;
    uint32_t storage = ir_storage(m, variable);
    if (file_of(m, variable))
        return resource_variable(w, variable, file_of(m, variable));
    tgsi_value *v = ir_tgsi_undefined(w, 0);
    if (ir_op_of(m, ir_without_arrays(m, ir_pointee(m, variable))) == IR_OP_TYPE_SAMPLER) {
        v->words[0] = (tgsi_word){TGSI_SVIEW, .dimension = variable};
        return v;
    }
    if (storage != SpvStorageClassFunction && storage != SpvStorageClassPrivate)
        ir_tgsi_lacks(w, ir_operand(m, variable, 0) ? "uniforms with initializers" : "variable of this kind");
    uint32_t first = w->array_ends.count ? w->array_ends.items[w->array_ends.count - 1] : 0;
    ir_push(m->context, &w->array_ends, first + slot_count(w, ir_pointee(m, variable)));
    if (first > TGSI_MAX_REGISTERS)
        ir_tgsi_lacks(w, "more than 32,768 temporaries");
    v->words[0] = (tgsi_word){TGSI_TEMP, .dimension = w->array_ends.count, .index = first};
    if (ir_operand(m, variable, 0))
        initialize(w, ir_tgsi_register((tgsi_word){TGSI_TEMP, .index = first}, 4), ir_operand(m, variable, 0));
    return v;
}

static tgsi_value *write_element(tgsi_writer *w, tgsi_value *v)
{
    const ir_module *m = w->m;
    ir_id whole = ir_pointee(m, ir_operand(m, w->id, 0));
    uint32_t constant = 0;
    ir_id dynamic = ir_tgsi_split_sum(m, ir_operand(m, w->id, 1), &constant);
    if (ir_op_of(m, whole) == IR_OP_TYPE_VECTOR) {
        if (dynamic) {
            v->words[2] = ir_tgsi_argument(w, 1)->words[0];
            v->words[3].index = ir_part_count(m, whole);
            return v;
        }
        v->words[0].lane = (uint8_t)(constant % ir_part_count(m, whole) * ir_tgsi_word_count(w, ir_pointee(m, w->id)));
        return v;
    }
    /* An index that is out of range gives no defined result, but must name a declared register. */
    if (constant >= ir_part_count(m, whole)) {
        dynamic = dynamic ? ir_operand(m, w->id, 1) : IR_NONE;
        constant = 0;
    }
    uint32_t stride = v->words[0].file == TGSI_TEMP ? slot_count(w, ir_part_type(m, whole, 0)) : 1;
    v->words[0].index += constant * stride;
    if (!dynamic)
        return v;
    tgsi_value *index = ir_tgsi_slice(w, ir_tgsi_value(w, dynamic), 0, 1);
    if (stride > 1)
        index = TGSI_APPLY(w, TGSI_UMUL, index, ir_tgsi_number(w, stride));
    if (v->words[1].file)
        index = TGSI_APPLY(w, TGSI_UADD, index, &(tgsi_value){1, .words = {v->words[1]}});
    v->words[1] = index->words[0];
    return v;
}

/* Loads or stores a lane that is chosen at run time, by a selection for each lane. */
static tgsi_value *access_any_lane(tgsi_writer *w, tgsi_operand o, const tgsi_value *pointer, uint32_t size)
{
    tgsi_value *result = NULL;
    tgsi_value *index = &(tgsi_value){1, .words = {pointer->words[2]}};
    for (uint32_t lane = 0; lane < pointer->words[3].index; lane++) {
        tgsi_value *is_it = ir_tgsi_slice(w, TGSI_APPLY(w, TGSI_USEQ, index, ir_tgsi_number(w, lane)), 0, size);
        tgsi_value *held = ir_tgsi_fetch(w, o, lane * size, size);
        if (ir_op_of(w->m, w->id) == IR_OP_STORE)
            ir_tgsi_move(w, o, lane * size, TGSI_APPLY(w, TGSI_UCMP, is_it, ir_tgsi_argument(w, 1), held));
        else
            result = result ? TGSI_APPLY(w, TGSI_UCMP, is_it, held, result) : held;
    }
    return result;
}

tgsi_value *ir_tgsi_write_pointer(tgsi_writer *w)
{
    const ir_module *m = w->m;
    ir_op op = ir_op_of(m, w->id);
    tgsi_value *v = ir_tgsi_undefined(w, 0);
    *v = *ir_tgsi_argument(w, 0);
    ir_id whole = ir_pointee(m, ir_operand(m, w->id, 0));
    bool is_temporary = v->words[0].file == TGSI_TEMP;
    if (v->count || op == IR_OP_OFFSET || !whole || (!is_temporary && (op == IR_OP_MEMBER || op == IR_OP_STORE)))
        ir_tgsi_lacks(w, "pointer of this kind");
    if (op == IR_OP_ELEMENT || op == IR_OP_BUFFER_INDEX)
        return ir_op_of(m, whole) == IR_OP_TYPE_STRUCT ? v : write_element(w, v);
    for (uint32_t i = 0; op == IR_OP_MEMBER && i < ir_literal(m, w->id, 0); i++)
        v->words[0].index += slot_count(w, ir_operand(m, whole, i));
    if (op == IR_OP_MEMBER || !is_temporary)
        return v;
    tgsi_operand o = ir_tgsi_register((tgsi_word){TGSI_TEMP, .index = v->words[0].index}, 4);
    o.array = v->words[0].dimension;
    ir_tgsi_add_to_index(w, &o.index, v->words[1], 0);
    uint32_t count = ir_tgsi_word_count(w, whole);
    if (v->words[3].index)
        return access_any_lane(w, o, v, count);
    if (op == IR_OP_LOAD)
        return ir_tgsi_fetch(w, o, v->words[0].lane, count);
    ir_tgsi_move(w, o, v->words[0].lane, ir_tgsi_argument(w, 1));
    return NULL;
}

/* ---- Buffers */

/* Of a product or a shift by a constant, that factor; else 1. */
static uint32_t factor_of(const ir_module *m, ir_id value)
{
    uint64_t bits = 0;
    ir_op op = ir_op_of(m, value);
    if ((op != IR_OP_IMUL && op != IR_OP_ISHL) || !ir_known_splat(m, ir_operand(m, value, 1), &bits))
        return 1;
    return op == IR_OP_IMUL ? (uint32_t)bits : 1U << bits % 32;
}

/* A number of bytes as one of registers, or NULL unless it is a sum of whole ones. */
static tgsi_value *in_registers(tgsi_writer *w, ir_id bytes, uint32_t steps)
{
    const ir_module *m = w->m;
    uint32_t factor = factor_of(m, bytes);
    if (factor % 16 == 0) {
        tgsi_value *index = ir_tgsi_value(w, ir_operand(m, bytes, 0));
        return factor == 16 ? index : TGSI_APPLY(w, TGSI_UMUL, index, ir_tgsi_number(w, factor / 16));
    }
    tgsi_value *left =
        ir_op_of(m, bytes) == IR_OP_IADD && steps ? in_registers(w, ir_operand(m, bytes, 0), steps - 1) : NULL;
    tgsi_value *right = left ? in_registers(w, ir_operand(m, bytes, 1), steps - 1) : NULL;
    return right ? TGSI_APPLY(w, TGSI_UADD, left, right) : NULL;
}

/* Fetches a word whose lane is only known at run time. */
static tgsi_word fetch_any_lane(tgsi_writer *w, tgsi_operand o, tgsi_value *bytes)
{
    ir_tgsi_add_to_index(w, &o.index, TGSI_APPLY(w, TGSI_USHR, bytes, ir_tgsi_number(w, 4))->words[0], 0);
    tgsi_value *v = ir_tgsi_fetch(w, o, 0, 4);
    for (uint32_t half = 2; half; half--) {
        tgsi_value *is_high = TGSI_APPLY(w, TGSI_AND, bytes, ir_tgsi_number(w, 4 * half));
        v = TGSI_APPLY(w, TGSI_UCMP, is_high, ir_tgsi_slice(w, v, half, half), ir_tgsi_slice(w, v, 0, half));
    }
    return v->words[0];
}

static tgsi_value *load_constants(tgsi_writer *w, const tgsi_value *buffer, uint32_t count)
{
    ir_id place = ir_operand(w->m, w->id, IR_ACCESS_ADDRESS);
    tgsi_operand o = ir_tgsi_resource(w, buffer);
    o.has_dimension = true;
    o.dimension = o.index;
    o.index = (tgsi_index){0};
    uint32_t bytes = 0;
    ir_id dynamic = ir_tgsi_split_sum(w->m, place, &bytes);
    if (o.dimension.offset >= TGSI_MAX_UNITS)
        ir_tgsi_lacks(w, "resource at this index");
    if (!dynamic && w->is_from_tgsi &&
        bytes / 16 >= w->p.constant_sizes[o.dimension.offset] + w->constant_sizes[o.dimension.offset])
        return ir_tgsi_undefined(w, count);
    reach_constants(w, o.dimension.offset, bytes + 4ULL * count);
    const tgsi_value *index = dynamic ? in_registers(w, dynamic, MOST_STEPS) : NULL;
    if (index)
        ir_tgsi_add_to_index(w, &o.index, index->words[0], 0);
    if (index || !dynamic)
        return ir_tgsi_fetch(w, o, bytes / 4, count);
    tgsi_value *v = ir_tgsi_undefined(w, count);
    for (uint32_t i = 0; i < count; i++)
        v->words[i] =
            fetch_any_lane(w, o, TGSI_APPLY(w, TGSI_UADD, ir_tgsi_value(w, dynamic), ir_tgsi_number(w, bytes + 4 * i)));
    return v;
}

static tgsi_value *buffer_in_hand(tgsi_writer *w)
{
    const ir_module *m = w->m;
    ir_space space = ir_space_of(m, w->id);
    if (space <= IR_SPACE_STORAGE)
        return ir_tgsi_argument(w, IR_ACCESS_INDEX);
    if (space != IR_SPACE_PUSH_CONSTANT && space != IR_SPACE_SHARED)
        ir_tgsi_lacks(w, "addresses");
    if (space == IR_SPACE_SHARED && w->p.stage != SpvExecutionModelGLCompute)
        ir_tgsi_lacks(w, "shared memory in this stage");
    if (space == IR_SPACE_SHARED && ir_space_initializer(m, space))
        ir_tgsi_lacks(w, "shared memory that starts as zeros");
    if (space == IR_SPACE_SHARED && !w->p.file_sizes[TGSI_MEMORY])
        ir_tgsi_declare(w, "DCL MEMORY[0], SHARED");
    if (space == IR_SPACE_PUSH_CONSTANT && ir_space_variable(m, space))
        reach_constants(w, 0, size_of(m, ir_pointee(m, ir_space_variable(m, space)), 0));
    tgsi_value *v = ir_tgsi_undefined(w, 0);
    v->words[0] = space == IR_SPACE_SHARED ? (tgsi_word){TGSI_MEMORY, .index = w->p.file_sizes[TGSI_MEMORY] - 1}
                                           : (tgsi_word){.file = TGSI_CONST};
    return v;
}

/* TGSI's offsets are whole words, so what the reader made of one is that offset. */
static tgsi_value *offset_in_hand(tgsi_writer *w)
{
    const ir_module *m = w->m;
    uint32_t bytes = 0;
    uint64_t bits = 0;
    ir_id rest = ir_tgsi_split_sum(m, ir_operand(m, w->id, IR_ACCESS_ADDRESS), &bytes);
    ir_id words = w->is_from_tgsi && factor_of(m, rest) == 4 ? ir_operand(m, rest, 0) : IR_NONE;
    if (bytes || ir_op_of(m, words) != IR_OP_USHR || !ir_known_splat(m, ir_operand(m, words, 1), &bits) || bits != 2)
        return ir_tgsi_argument(w, IR_ACCESS_ADDRESS);
    return ir_tgsi_value(w, ir_operand(m, words, 0));
}

tgsi_value *ir_tgsi_write_memory(tgsi_writer *w)
{
    const ir_module *m = w->m;
    ir_op op = ir_op_of(m, w->id);
    if (op != IR_OP_MEMORY_SIZE &&
        (!ir_is_memory_access(op) || ir_literal(m, w->id, IR_MEMORY_ADDRESSING) != IR_BY_OFFSET))
        ir_tgsi_lacks(w, "addresses or tables of descriptors");
    const tgsi_value *buffer = buffer_in_hand(w);
    uint32_t atomic = op == IR_OP_ATOMIC_MEMORY  ? ir_literal(m, w->id, IR_MEMORY_ATOMIC)
                      : op == IR_OP_STORE_MEMORY ? IR_ATOMIC_STORE
                                                 : IR_ATOMIC_LOAD;
    uint32_t last = ir_operand_count(m, w->id) - 1;
    uint32_t count =
        ir_tgsi_word_count(w, ir_type_of(m, atomic == IR_ATOMIC_STORE ? ir_operand(m, w->id, last) : w->id));
    if (buffer->words[0].file == TGSI_CONST && op == IR_OP_LOAD_MEMORY)
        return load_constants(w, buffer, count);
    if (count > (op == IR_OP_ATOMIC_MEMORY ? 1 : 4) || (atomic >= IR_ATOMIC_FADD && atomic <= IR_ATOMIC_FMAX) ||
        buffer->words[0].file == TGSI_CONST)
        ir_tgsi_lacks(w, "such access: atomics take 32-bit integers");
    tgsi_value *result = ir_tgsi_new_registers(w, count);
    tgsi_operand operands[5] = {ir_tgsi_register(result->words[0], count)};
    uint32_t at = atomic != IR_ATOMIC_STORE;
    operands[at] = ir_tgsi_resource(w, buffer);
    operands[at++].mask = (uint8_t)((1U << count) - 1);
    if (op != IR_OP_MEMORY_SIZE)
        operands[at++] = ir_tgsi_operand(w, offset_in_hand(w), 'u');
    if (atomic == IR_ATOMIC_COMPARE_SWAP)
        operands[at++] = ir_tgsi_operand(w, ir_tgsi_argument(w, last--), 'u');
    if (atomic != IR_ATOMIC_LOAD)
        operands[at++] = ir_tgsi_operand(w, ir_tgsi_argument(w, last), 'u');
    /* ir_atomic has TGSI's order, up to the floats. */
    tgsi_instruction *in =
        ir_tgsi_add(w, op == IR_OP_MEMORY_SIZE ? TGSI_RESQ : IR_MIN(TGSI_LOAD + atomic, TGSI_ATOMCAS), operands, at);
    if (buffer->words[0].file == TGSI_BUFFER && in->op != TGSI_RESQ && atomic <= IR_ATOMIC_STORE)
        in->qualifiers = (op == IR_OP_ATOMIC_MEMORY || ir_has_flag(m, w->id, IR_NON_PRIVATE) ? TGSI_COHERENT : 0) |
                         (ir_has_flag(m, w->id, IR_VOLATILE) ? TGSI_VOLATILE : 0);
    return result;
}
