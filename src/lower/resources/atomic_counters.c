/*
 * Keeps OpenGL's atomic counters in storage buffers, one for each counter buffer.
 *
 * Needs:  inlining, if a counter is passed to a function.
 * Leaves: atomics on the words of those buffers, at the counters' offsets.
 */
#include "base/map.h"
#include "ir/control.h"
#include "ir/rewrite.h"
#include "lower/passes.h"
#include "lower/resources/globals.h"

static bool is_counter(const ir_module *m, ir_id variable, const void *user)
{
    (void)user;
    ir_id type = ir_pointee(m, variable);
    ir_shape shape = ir_shape_of_type(m, ir_without_arrays(m, type));
    /* The outermost length plays no part in an index. */
    return ir_storage(m, variable) == SpvStorageClassAtomicCounter && shape.kind == IR_KIND_INT && shape.bits == 32 &&
           shape.lanes == 1 && !(shape.traits & IR_TYPE_SIGNED) && ir_element_total(m, ir_part_type(m, type, 0));
}

static bool is_atomic(const ir_module *m, ir_id id)
{
    return ir_op_of(m, id) >= IR_OP_ATOMIC_LOAD && ir_op_of(m, id) <= IR_OP_ATOMIC_COMPARE_SWAP;
}

static bool takes_one_counter(const ir_module *m, ir_id id, uint32_t operand)
{
    return operand == 0 && (is_atomic(m, id) || ir_op_of(m, id) == IR_OP_LOAD) &&
           ir_op_of(m, ir_pointee(m, ir_operand(m, id, 0))) == IR_OP_TYPE_INT;
}

static uint32_t binding_of(const ir_module *m, ir_id counter)
{
    return ir_decoration_value(m, counter, IR_WHOLE, SpvDecorationBinding, 0);
}

static ir_id counter_block(ir_module *m, uint32_t decoration)
{
    ir_id word = ir_int_type(m, 32, false);
    ir_id words = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_RUNTIME_ARRAY, IR_OPERANDS(word), IR_LITERALS(4)));
    ir_id block = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_STRUCT, .flags = IR_DISTINCT, IR_OPERANDS(words)));
    ir_decorate_with(m, block, 0, SpvDecorationOffset, 0);
    ir_decorate_plainly(m, block, decoration);
    return block;
}

/* Gives a buffer for each traced variable. */
static ir_id *declare_buffers(const ir_traced *t, const ir_lower_atomic_counters_arguments *arguments)
{
    ir_module *m = t->m;
    uint32_t last = 0;
    for (uint32_t i = 0; i < t->variables.count; i++)
        last = IR_MAX(last, IR_MIN(binding_of(m, t->variables.items[i]), UINT32_MAX - 1));
    uint32_t first = ir_claim_bindings(m, (uint32_t)arguments->set, (uint32_t)arguments->binding, last + 1);
    bool is_old = m->version < SPV_VERSION(1, 3);
    ir_id block = counter_block(m, is_old ? SpvDecorationBufferBlock : SpvDecorationBlock);
    ir_id *buffers = ir_scratch(m->context, t->variables.count, sizeof *buffers);
    ir_map by_binding = {0};
    for (uint32_t i = 0; i < t->variables.count; i++) {
        uint32_t binding = binding_of(m, t->variables.items[i]);
        buffers[i] = ir_map_get(&by_binding, binding);
        if (buffers[i])
            continue;
        buffers[i] = ir_declare_resource(m, is_old ? SpvStorageClassUniform : SpvStorageClassStorageBuffer, block,
                                         (uint32_t)arguments->set, first + binding);
        ir_note_name(m, buffers[i], IR_WHOLE, "atomic_counters");
        ir_decorate_plainly(m, buffers[i], SpvDecorationCoherent);
        ir_map_set(m->context, &by_binding, binding, buffers[i]);
    }
    return buffers;
}

/* What ordered the counters now orders buffers. `user` tells whether counters are left. */
static ir_id order_buffers(ir_builder *b, ir_id id, const void *user)
{
    ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    if (!is_atomic(m, id) && op != IR_OP_CONTROL_BARRIER && op != IR_OP_MEMORY_BARRIER)
        return id;
    uint32_t first = op == IR_OP_MEMORY_BARRIER ? 1 : 2;
    for (uint32_t i = first; i <= first + (op == IR_OP_ATOMIC_COMPARE_SWAP); i++) {
        ir_id semantics = ir_operand(m, id, i);
        uint64_t bits = 0;
        if (!ir_known_splat(m, semantics, &bits) || !(bits & SpvMemorySemanticsAtomicCounterMemoryMask))
            continue;
        if (!*(const bool *)user)
            bits ^= SpvMemorySemanticsAtomicCounterMemoryMask;
        ir_id changed = ir_bits_like(m, semantics, bits | SpvMemorySemanticsUniformMemoryMask);
        ir_set_operand(m, id, i, changed);
    }
    return id;
}

bool ir_lower_atomic_counters(ir_module *m, const ir_lower_atomic_counters_arguments *arguments)
{
    ir_traced t = ir_trace_variables(m, is_counter, takes_one_counter, NULL);
    if (!t.variables.count)
        return false;
    const ir_id *buffers = declare_buffers(&t, arguments);
    for (uint32_t i = 0; i < t.users.count; i++) {
        ir_id user = t.users.items[i];
        ir_id pointer = ir_operand(m, user, 0);
        uint32_t place = ir_traced_place(m, pointer);
        if (!place)
            continue;
        ir_builder b = ir_builder_before(m, user);
        uint32_t offset = ir_decoration_value(m, t.variables.items[place - 1], IR_WHOLE, SpvDecorationOffset, 0);
        ir_id index = ir_build_flat_index(&b, pointer);
        if (offset)
            index = IR_EMIT(&b, IR_X(IADD, index, IR_BITS(offset / 4)));
        ir_id word = ir_build_element_like(&b, pointer, ir_build_part_pointer(&b, buffers[place - 1], 0), index);
        ir_set_operand(m, user, 0, word);
    }
    ir_retire_traced(&t);
    bool has_counters = false;
    IR_FOR_EACH(m, global, IR_GLOBALS)
        has_counters |= ir_op_of(m, global) == IR_OP_VARIABLE && ir_storage(m, global) == SpvStorageClassAtomicCounter;
    ir_rewrite_each(m, IR_OP_NONE, order_buffers, &has_counters);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            has_counters |= ir_is_pointer(m, id) && ir_storage(m, id) == SpvStorageClassAtomicCounter;
    if (!has_counters) {
        ir_give_up_capability(m, SpvCapabilityAtomicStorageOps, "SPV_KHR_shader_atomic_counter_ops");
        ir_give_up_capability(m, SpvCapabilityAtomicStorage, NULL);
    }
    return true;
}
