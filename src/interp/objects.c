/*
 * Gives each binding and variable an object with an address of its own. Addresses are made up, never the host's, and
 * those of bindings do not depend on the module. Wide gaps keep a stray pointer from landing in a neighbour.
 */
#include "interp/machine.h"

#include <string.h>

/* The low halves of addresses lie apart too, for shaders that are lowered to 32-bit addresses. */
enum { MAPPED_LOW_BITS = 24, LOW_GAP = 1 << 16 };

const ir_binding *ir_find_binding(const ir_run *run, ir_binding_kind kind, shale_slot slot)
{
    for (uint32_t i = 0; i < run->binding_count; i++) {
        const ir_binding *binding = &run->bindings[i];
        if (binding->kind == kind && binding->slot.set == slot.set && binding->slot.binding == slot.binding &&
            binding->slot.element == slot.element)
            return binding;
    }
    return NULL;
}

uint64_t ir_mapped_address(uint32_t index)
{
    return ((uint64_t)index + 1) << IR_MAPPED_BITS | (uint32_t)((index + 1) << MAPPED_LOW_BITS);
}

static uint64_t take_address(ir_machine *machine, uint64_t size)
{
    uint64_t gap = machine->address_mask == UINT32_MAX ? 0 : (uint64_t)1 << 32;
    uint64_t address = machine->next_address;
    machine->next_address += (size / LOW_GAP + 2) * LOW_GAP + 2 * gap;
    if (machine->next_address > machine->address_mask)
        ir_stop(machine, SHALE_ERROR_LIMIT, "the buffers and variables do not fit in 32-bit addresses");
    return address;
}

ir_pointer ir_add_object(ir_machine *machine, ir_object object)
{
    if (object.kind != IR_OBJECT_BOUND && object.size > IR_RUN_MEMORY_LIMIT)
        ir_stop(machine, SHALE_ERROR_LIMIT, "a variable needs over %u MiB", (uint32_t)(IR_RUN_MEMORY_LIMIT >> 20));
    if (!object.address)
        object.address = take_address(machine, object.size);
    if (object.kind == IR_OBJECT_INVOCATION) {
        object.offset = machine->invocation_bytes;
        machine->invocation_bytes += 2 * object.size;
    } else if (object.kind == IR_OBJECT_DISPATCH || object.kind == IR_OBJECT_WORKGROUP) {
        object.data = ir_take_memory(machine, object.size, 2);
    }
    IR_PUSH(machine->context, &machine->objects, object);
    return (ir_pointer){.address = object.address, .object = machine->objects.count - 1};
}

void ir_add_bound_objects(ir_machine *machine)
{
    const ir_run *run = machine->run;
    machine->next_address = machine->address_mask == UINT32_MAX ? 1U << 16 : ir_mapped_address(run->mapped_count);
    IR_PUSH(machine->context, &machine->objects, (ir_object){0});
    for (uint32_t i = 0; i < run->binding_count; i++) {
        const ir_binding *binding = &run->bindings[i];
        bool is_image = binding->kind == IR_BIND_IMAGE;
        ir_object object = {.kind = IR_OBJECT_BOUND, .storage = SpvStorageClassCrossWorkgroup, .binding = binding};
        object.is_read_only = binding->kind == IR_BIND_PUSH_CONSTANTS || binding->kind == IR_BIND_INPUT;
        object.data = is_image ? binding->image.data : binding->data;
        if (object.data && (binding->has_image || !is_image))
            object.size = is_image ? binding->image.size : binding->size;
        if (binding->kind == IR_BIND_MAPPED)
            object.address = ir_mapped_address(binding->slot.binding);
        ir_add_object(machine, object);
    }
    if (run->moves_variables)
        take_address(machine, 0);
}

uint32_t ir_object_at(const ir_machine *machine, uint64_t address)
{
    for (uint32_t i = 1; i < machine->objects.count; i++)
        if (address - machine->objects.items[i].address <= machine->objects.items[i].size)
            return i;
    return 0;
}

ir_pointer ir_pointer_to_binding(const ir_machine *machine, const ir_binding *binding)
{
    uint32_t object = (uint32_t)(binding - machine->run->bindings) + 1;
    return (ir_pointer){.address = machine->objects.items[object].address, .object = object};
}

ir_id ir_variable_type(const ir_module *m, ir_id variable)
{
    ir_id type = ir_pointee(m, variable);
    return type || ir_op_of(m, variable) != IR_OP_VARIABLE ? type : ir_operand(m, variable, 1);
}

static ir_id innermost_type(const ir_module *m, ir_id variable)
{
    ir_id type = ir_variable_type(m, variable);
    while (ir_is_array_type(m, type))
        type = ir_operand(m, type, 0);
    return type;
}

static shale_slot slot_of(const ir_module *m, ir_id variable, uint32_t element)
{
    return (shale_slot){ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationDescriptorSet, 0),
                        ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationBinding, 0), element};
}

static uint32_t opengl_set(const ir_module *m, ir_id variable)
{
    ir_id type = innermost_type(m, variable);
    if (ir_storage(m, variable) == SpvStorageClassAtomicCounter)
        return SHALE_SET_GL_ATOMIC_COUNTERS;
    if (ir_storage(m, variable) == SpvStorageClassUniform && ir_find_decoration(m, type, IR_WHOLE, SpvDecorationBlock))
        return SHALE_SET_GL_UNIFORM_BLOCKS;
    return ir_op_of(m, type) == IR_OP_TYPE_IMAGE && ir_literal(m, type, 4) == 2 ? SHALE_SET_GL_IMAGES : 0;
}

static bool is_structure(const ir_module *m, ir_id variable)
{
    return ir_carried_opcode(m, innermost_type(m, variable)) == SpvOpTypeAccelerationStructureKHR;
}

static const ir_binding *binding_of(const ir_machine *machine, ir_id variable, uint32_t element)
{
    const ir_module *m = machine->m;
    shale_slot slot = slot_of(m, variable, element);
    if (ir_storage(m, variable) == SpvStorageClassPushConstant)
        return ir_find_binding(machine->run, IR_BIND_PUSH_CONSTANTS, (shale_slot){0});
    if (ir_storage(m, variable) == SpvStorageClassShaderRecordBufferKHR)
        slot = (shale_slot){SHALE_SET_RAY, SHALE_RAY_SHADER_RECORD, element};
    bool is_image = ir_storage(m, variable) == SpvStorageClassUniformConstant && !is_structure(m, variable);
    ir_binding_kind kind = is_image ? IR_BIND_IMAGE : IR_BIND_BUFFER;
    const ir_binding *binding = NULL;
    if (slot.set == 0)
        binding = ir_find_binding(machine->run, kind, (shale_slot){opengl_set(m, variable), slot.binding, element});
    return binding ? binding : ir_find_binding(machine->run, kind, slot);
}

ir_pointer ir_follow_descriptor(const ir_machine *machine, ir_pointer pointer)
{
    const ir_object *descriptors = &machine->objects.items[pointer.object];
    uint64_t element = pointer.address - descriptors->address;
    pointer.is_stray |= element > UINT32_MAX;
    const ir_binding *binding = pointer.is_stray ? NULL : binding_of(machine, descriptors->variable, (uint32_t)element);
    if (!binding) {
        pointer.is_unbound = true;
        return pointer;
    }
    ir_pointer bound = ir_pointer_to_binding(machine, binding);
    bound.undefined = pointer.undefined;
    return bound;
}

void ir_stop_unbound(ir_machine *machine, ir_pointer pointer)
{
    const ir_object *descriptors = &machine->objects.items[pointer.object];
    ir_id variable = descriptors->variable;
    const char *name = ir_quoted_name(machine, variable, "a resource");
    shale_slot slot = slot_of(machine->m, variable, (uint32_t)(pointer.address - descriptors->address));
    if (descriptors->storage == SpvStorageClassPushConstant)
        ir_stop(machine, SHALE_ERROR_ARGUMENT, "the shader reads push constants, but none are bound");
    if (descriptors->storage == SpvStorageClassShaderRecordBufferKHR)
        ir_stop(machine, SHALE_ERROR_ARGUMENT, "the shader reads its record, but none is bound");
    if ((ir_carried_opcode(machine->m, innermost_type(machine->m, variable)) && !is_structure(machine->m, variable)) ||
        !ir_variable_type(machine->m, variable))
        ir_stop(machine, SHALE_ERROR_UNSUPPORTED, "the interpreter has nothing of the type of %s", name);
    if (!pointer.is_unbound)
        ir_stop(machine, SHALE_ERROR_UNSUPPORTED, "the interpreter cannot use all descriptors of %s at once", name);
    if (ir_is_array_type(machine->m, ir_variable_type(machine->m, variable)) && slot.element)
        ir_stop(machine, SHALE_ERROR_ARGUMENT, "nothing is bound for %s at set %u, binding %u, element %u", name,
                slot.set, slot.binding, slot.element);
    ir_stop(machine, SHALE_ERROR_ARGUMENT, "nothing is bound for %s at set %u, binding %u", name, slot.set,
            slot.binding);
}

static ir_pointer place_resource(ir_machine *machine, ir_object object)
{
    const ir_module *m = machine->m;
    object.kind = IR_OBJECT_DESCRIPTORS;
    object.size = 0;
    ir_pointer pointer = ir_add_object(machine, object);
    bool is_counter = object.storage == SpvStorageClassAtomicCounter;
    if (is_counter || !ir_is_array_type(m, ir_variable_type(m, object.variable)))
        pointer = ir_follow_descriptor(machine, pointer);
    if (is_counter && !pointer.is_unbound)
        pointer.address += ir_decoration_value(m, object.variable, IR_WHOLE, SpvDecorationOffset, 0);
    return pointer;
}

static bool is_shared_block(const ir_module *m, ir_id id)
{
    return ir_op_of(m, id) == IR_OP_VARIABLE && ir_storage(m, id) == SpvStorageClassWorkgroup &&
           ir_find_decoration(m, ir_variable_type(m, id), IR_WHOLE, SpvDecorationBlock);
}

static ir_pointer place_shared_block(ir_machine *machine, ir_object object)
{
    const ir_module *m = machine->m;
    if (!machine->aliased_blocks) {
        bool is_zeroed = false;
        IR_FOR_EACH(m, other, IR_GLOBALS) {
            if (is_shared_block(m, other)) {
                object.size = IR_MAX(object.size, ir_layout_of(machine, ir_variable_type(m, other))->size);
                is_zeroed |= ir_operand(m, other, 0) != IR_NONE;
            }
        }
        object.initial = is_zeroed ? ir_take_memory(machine, object.size, 2) : NULL;
        machine->aliased_blocks = ir_add_object(machine, object).object;
    }
    return (ir_pointer){.address = machine->objects.items[machine->aliased_blocks].address,
                        .object = machine->aliased_blocks};
}

/* A handle, one of OpenGL's uniforms outside blocks, or a kernel's constant data. */
static ir_pointer place_uniform_constant(ir_machine *machine, ir_object object)
{
    const ir_module *m = machine->m;
    ir_id type = innermost_type(m, object.variable);
    bool is_handle = ir_op_of(m, type) != IR_OP_TYPE_STRUCT && ir_type_has_trait(m, type, IR_TYPE_OPAQUE);
    if ((is_handle || !type) && !ir_operand(m, object.variable, 0))
        return place_resource(machine, object);
    uint32_t location = ir_decoration_value(m, object.variable, IR_WHOLE, SpvDecorationLocation, UINT32_MAX);
    const ir_binding *binding =
        ir_find_binding(machine->run, IR_BIND_BUFFER, (shale_slot){SHALE_SET_GL_UNIFORMS, location, 0});
    return binding ? ir_pointer_to_binding(machine, binding) : ir_add_object(machine, object);
}

static ir_pointer place(ir_machine *machine, ir_object object)
{
    switch (object.storage) {
    case SpvStorageClassFunction:
    case SpvStorageClassPrivate:
    case SpvStorageClassInput:
    case SpvStorageClassRayPayloadKHR:
    case SpvStorageClassIncomingRayPayloadKHR:
    case SpvStorageClassCallableDataKHR:
    case SpvStorageClassIncomingCallableDataKHR:
    case SpvStorageClassHitAttributeKHR:
        object.kind = IR_OBJECT_INVOCATION;
        return ir_add_object(machine, object);
    case SpvStorageClassOutput: /* The invocations of a patch share theirs. */
        object.kind =
            machine->model == SpvExecutionModelTessellationControl ? IR_OBJECT_WORKGROUP : IR_OBJECT_INVOCATION;
        return ir_add_object(machine, object);
    case SpvStorageClassWorkgroup:
        object.kind = IR_OBJECT_WORKGROUP;
        return is_shared_block(machine->m, object.variable) ? place_shared_block(machine, object)
                                                            : ir_add_object(machine, object);
    case SpvStorageClassCrossWorkgroup:
        return ir_add_object(machine, object);
    case SpvStorageClassUniformConstant:
        return place_uniform_constant(machine, object);
    case SpvStorageClassUniform:
    case SpvStorageClassStorageBuffer:
    case SpvStorageClassPushConstant:
    case SpvStorageClassAtomicCounter:
    case SpvStorageClassShaderRecordBufferKHR:
        return place_resource(machine, object);
    default:
        ir_stop(machine, SHALE_ERROR_UNSUPPORTED, "the interpreter has no variables of the storage class %s",
                ir_spv_enumerant_name(SpvKindStorageClass, object.storage));
    }
}

ir_pointer ir_place_variable(ir_machine *machine, ir_id variable)
{
    const ir_module *m = machine->m;
    ir_object object = {.kind = IR_OBJECT_DISPATCH, .variable = variable};
    object.storage = ir_is_global(m, variable) ? ir_storage(m, variable) : SpvStorageClassFunction;
    object.size = ir_layout_of(machine, ir_variable_type(m, variable))->size;
    if (object.storage != SpvStorageClassInput && !ir_is_exported(m, variable) &&
        ir_find_decoration(m, variable, IR_WHOLE, SpvDecorationLinkageAttributes))
        ir_stop(machine, SHALE_ERROR_UNSUPPORTED, "%s is declared, but not defined in this module",
                ir_quoted_name(machine, variable, "a variable"));
    ir_pointer pointer = place(machine, object);
    machine->plans[variable].object = pointer.object;
    if (object.storage == SpvStorageClassInput || object.storage == SpvStorageClassOutput)
        ir_add_ports(machine, variable);
    return pointer;
}

void ir_initialize_variable(ir_machine *machine, ir_id variable)
{
    const ir_module *m = machine->m;
    ir_id value = ir_operand(m, variable, 0);
    uint32_t index = machine->plans[variable].object;
    ir_object_kind kind = machine->objects.items[index].kind;
    if (!value || kind == IR_OBJECT_BOUND || kind == IR_OBJECT_DESCRIPTORS || index == machine->aliased_blocks)
        return;
    bool is_zero = ir_op_of(m, value) == IR_OP_NULL;
    if (!is_zero)
        ir_prepare_global(machine, value);
    ir_object *object = &machine->objects.items[index];
    uint8_t *bytes = kind == IR_OBJECT_DISPATCH ? object->data : ir_take_memory(machine, object->size, 2);
    object->initial = bytes;
    if (is_zero)
        return;
    if (!machine->plans[value].constant.bits)
        ir_stop_malformed(machine);
    const ir_access access = {.s = &machine->setup,
                              .writes = true,
                              .object = object,
                              .data = bytes,
                              .shadow = bytes + object->size,
                              .size = object->size};
    ir_transfer(&access, ir_type_of(m, value), machine->plans[value].constant, machine->width);
    object->is_read_only = object->storage == SpvStorageClassUniformConstant;
}

/* The copies of a subgroup's lanes lie side by side, and all their shadows behind them. */
void ir_reset_object(ir_subgroup *s, const ir_object *object)
{
    size_t copies = object->kind == IR_OBJECT_INVOCATION ? s->machine->width : 1;
    size_t size = (size_t)object->size;
    uint8_t *data = object->kind == IR_OBJECT_INVOCATION ? s->memory + object->offset * copies : object->data;
    uint8_t *shadow = data + size * copies;
    if (!object->initial) {
        memset(data, 0, size * copies);
        memset(shadow, 1, size * copies);
        return;
    }
    for (size_t i = 0; i < copies; i++) {
        memcpy(data + i * size, object->initial, size);
        memcpy(shadow + i * size, object->initial + size, size);
    }
}
