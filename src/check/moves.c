/* Does a driver's part for the passes that move data into buffers, going by the layouts that they document. */
#include "check/trial.h"

#include "ir/constants.h"
#include "ir/notes.h"

#include <string.h>

enum { SYSVALS_SIZE = 32, SYSVALS_GROUPS = 16, LARGEST_BLOCK = 1 << 22 };

/* Unpacks one uniform into a block. */
typedef struct unpacker {
    ir_module *m;
    ir_context *context;
    ir_words block;
    const uint8_t *packed; /* What is left of the uniform's bytes. */
    size_t packed_size;
} unpacker;

static uint32_t resource_at(const ir_trial *trial, ir_binding_kind kind, uint32_t set, uint32_t binding)
{
    for (uint32_t i = 0; i < trial->resources.count; i++) {
        const ir_binding *b = &trial->resources.items[i].binding;
        if (b->kind == kind && b->slot.set == set && b->slot.binding == binding)
            return i;
    }
    return IR_NO_RESOURCE;
}

/* The scalars come from `initial`, or else from the packed bytes. */
static void unpack(unpacker *u, ir_id type, ir_id initial, uint64_t offset, uint32_t matrix_stride)
{
    ir_module *m = u->m;
    ir_op op = ir_op_of(m, type);
    for (uint32_t i = 0; i < ir_part_count(m, type); i++) {
        ir_id part = ir_part_type(m, type, i);
        uint64_t stride = op == IR_OP_TYPE_ARRAY    ? ir_literal(m, type, 0)
                          : op == IR_OP_TYPE_MATRIX ? matrix_stride
                                                    : ir_shape_of_type(m, part).bits / 8U;
        bool has_part = initial && ir_is_known(m, initial) && i < ir_part_count(m, ir_type_of(m, initial));
        unpack(u, part, has_part ? ir_constant_part(m, initial, i) : IR_NONE,
               offset + ir_decoration_value(m, type, i, SpvDecorationOffset, (uint32_t)(i * stride)),
               ir_decoration_value(m, type, i, SpvDecorationMatrixStride, matrix_stride));
    }
    uint32_t size = ir_shape_of_type(m, type).lanes == 1 ? ir_shape_of_type(m, type).bits / 8U : 0;
    uint64_t bits = ir_op_of(m, initial) == IR_OP_CONSTANT ? ir_constant_bits(m, initial) : 0;
    if (size && size <= u->packed_size) {
        bits = ir_load_bytes(u->packed, size);
        u->packed += size;
        u->packed_size -= size;
    }
    for (uint32_t i = 0; i < size / 4 && offset < LARGEST_BLOCK; i++)
        ir_table_set(u->context, &u->block, (uint32_t)offset / 4 + i, (uint32_t)(bits >> 32 * i));
}

static ir_words unpack_uniforms(const ir_trial *trial, const ir_module *before, ir_module *m, ir_id block)
{
    unpacker u = {.m = m, .context = trial->context};
    for (uint32_t i = 0; i < ir_part_count(m, block); i++) {
        uint32_t location = ir_decoration_value(m, block, i, SpvDecorationLocation, IR_WHOLE);
        uint32_t source = resource_at(trial, IR_BIND_BUFFER, SHALE_SET_GL_UNIFORMS, location);
        u.packed = source == IR_NO_RESOURCE ? NULL : trial->resources.items[source].binding.data;
        u.packed_size = u.packed ? trial->resources.items[source].binding.size : 0;
        ir_id initial = IR_NONE;
        IR_FOR_EACH(before, global, IR_GLOBALS)
            if (ir_op_of(before, global) == IR_OP_VARIABLE &&
                ir_storage(before, global) == SpvStorageClassUniformConstant &&
                ir_decoration_value(before, global, IR_WHOLE, SpvDecorationLocation, 0) == location)
                initial = ir_operand(before, global, 0);
        unpack(&u, ir_operand(m, block, i), initial, ir_decoration_value(m, block, i, SpvDecorationOffset, 0),
               ir_decoration_value(m, block, i, SpvDecorationMatrixStride, 0));
    }
    return u.block;
}

static ir_words make_sysvals(const ir_trial *trial)
{
    ir_words words = {0};
    ir_table_extend(trial->context, &words, SYSVALS_SIZE / 4);
    for (uint32_t axis = 0; axis < 3; axis++)
        words.items[SYSVALS_GROUPS / 4 + axis] = axis ? 1 : ir_trial_groups(trial);
    return words;
}

static void add_move(ir_trial *trial, const ir_module *m, ir_id buffer, uint32_t resource, ir_words words)
{
    ir_move move = {{ir_decoration_value(m, buffer, IR_WHOLE, SpvDecorationDescriptorSet, 0),
                     ir_decoration_value(m, buffer, IR_WHOLE, SpvDecorationBinding, 0), 0},
                    resource,
                    (uint8_t *)words.items,
                    4 * (size_t)words.count};
    if (resource == IR_NO_RESOURCE && !words.count)
        return;
    for (uint32_t i = 0; i < words.count; i++)
        ir_store_bytes(move.data + 4 * (size_t)i, 4, words.items[i]);
    IR_PUSH(trial->context, &trial->moves, move);
    /* The interpreter looks among OpenGL's uniform blocks first. */
    if (move.slot.set == 0 && ir_has_flag(m, buffer, IR_READ_ONLY)) {
        move.slot.set = SHALE_SET_GL_UNIFORM_BLOCKS;
        IR_PUSH(trial->context, &trial->moves, move);
    }
}

/* The counter buffers keep the distances between their bindings, so the lowest of the old became the lowest new one. */
static uint32_t lowest_binding(const ir_module *m, const ir_module *other)
{
    uint32_t lowest = UINT32_MAX;
    IR_FOR_EACH(m, global, IR_GLOBALS)
        if (global >= other->node_count || ir_op_of(other, global) == IR_OP_REMOVED)
            lowest = IR_MIN(lowest, ir_decoration_value(m, global, IR_WHOLE, SpvDecorationBinding, 0));
    return lowest;
}

void ir_trial_follow(ir_trial *trial, const char *step, const ir_module *before, ir_module *after)
{
    IR_FOR_EACH(after, global, IR_GLOBALS) {
        if (!step || ir_op_of(after, global) != IR_OP_VARIABLE)
            continue;
        bool is_new = global >= before->node_count;
        if (!is_new && !strcmp(step, "push-constants-to-ubo") && ir_op_of(before, global) == IR_OP_VARIABLE &&
            ir_storage(before, global) == SpvStorageClassPushConstant) {
            add_move(trial, after, global, resource_at(trial, IR_BIND_PUSH_CONSTANTS, 0, 0), (ir_words){0});
        } else if (is_new && !strcmp(step, "lower-atomic-counters")) {
            uint32_t binding = ir_decoration_value(after, global, IR_WHOLE, SpvDecorationBinding, 0) -
                               lowest_binding(after, before) + lowest_binding(before, after);
            add_move(trial, after, global, resource_at(trial, IR_BIND_BUFFER, SHALE_SET_GL_ATOMIC_COUNTERS, binding),
                     (ir_words){0});
        } else if (is_new && !strcmp(step, "sysvals-to-ubo")) {
            add_move(trial, after, global, IR_NO_RESOURCE, make_sysvals(trial));
        } else if (is_new && !strcmp(step, "uniforms-to-ubo")) {
            add_move(trial, after, global, IR_NO_RESOURCE,
                     unpack_uniforms(trial, before, after, ir_pointee(after, global)));
        }
    }
}
