#include "analysis/alias.h"

#include "analysis/pointers.h"
#include "ir/constants.h"
#include "ir/control.h"
#include "ir/memory.h"
#include "ir/notes.h"

enum { LOCAL_BITS = 32 - IR_MEMORY_KIND_COUNT, MOST_STRUCTS_SEARCHED = 64 };

/* What is known of a variable is kept as its traits, the number of its bit of memory, and a bit that is always set. */
enum { BIT_SHIFT = 16, BIT_MASK = 31, IS_DESCRIBED = 1 << 24 };

void ir_alias_function(ir_aliasing *a, ir_id function)
{
    a->function = function;
    a->local_count = 0;
    a->escaped = 0;
}

/* ---- Roots */

static ir_memory memory_of_storage(uint32_t storage)
{
    switch (storage) {
    case SpvStorageClassStorageBuffer:
    case SpvStorageClassUniform:
    case SpvStorageClassPhysicalStorageBuffer:
    case SpvStorageClassCrossWorkgroup:
    case SpvStorageClassImage:
    case SpvStorageClassAtomicCounter:
        return IR_MEMORY_BUFFER;
    case SpvStorageClassWorkgroup:
        return IR_MEMORY_WORKGROUP;
    case SpvStorageClassOutput:
        return IR_MEMORY_OUTPUT;
    case SpvStorageClassPrivate:
        return IR_MEMORY_PRIVATE;
    default:
        return IR_MEMORY_OTHER;
    }
}

static bool is_marked_unstable(const ir_module *m, ir_id id)
{
    IR_FOR_EACH_NOTE(m, note, id)
        if (ir_op_of(m, note) == IR_OP_DECORATION &&
            (ir_literal(m, note, 1) == SpvDecorationCoherent || ir_literal(m, note, 1) == SpvDecorationVolatile))
            return true;
    return false;
}

static bool is_unstable(ir_aliasing *a, ir_id root)
{
    const ir_module *m = a->m;
    ir_id type = ir_without_arrays(m, ir_pointee(m, root));
    if (ir_has_flag(m, root, IR_VOLATILE) || is_marked_unstable(m, root))
        return true;
    if (ir_op_of(m, type) != IR_OP_TYPE_STRUCT)
        return false;
    uint32_t known = ir_map_get(&a->known, type);
    if (!known) {
        uint32_t budget = MOST_STRUCTS_SEARCHED;
        known = IS_DESCRIBED | (ir_holds_marked_struct(m, type, is_marked_unstable, &budget) ? IR_ADDRESS_UNSTABLE : 0);
        ir_map_set(m->context, &a->known, type, known);
    }
    return known & IR_ADDRESS_UNSTABLE;
}

/* GLSL puts Restrict on each member of the block. */
static bool is_restrict(const ir_module *m, ir_id variable)
{
    if (ir_find_decoration(m, variable, IR_WHOLE, SpvDecorationRestrict))
        return true;
    ir_id block = ir_without_arrays(m, ir_pointee(m, variable));
    if (ir_op_of(m, block) != IR_OP_TYPE_STRUCT)
        return false;
    return ir_operand_count(m, block) == 1 && ir_find_decoration(m, block, 0, SpvDecorationRestrict);
}

static uint32_t traits_of_variable(const ir_module *m, ir_id variable)
{
    ir_id type = ir_pointee(m, variable);
    switch (ir_storage(m, variable)) {
    case SpvStorageClassFunction:
    case SpvStorageClassPrivate:
    case SpvStorageClassOutput:
    case SpvStorageClassCrossWorkgroup:
        return IR_ADDRESS_SEPARATE;
    case SpvStorageClassWorkgroup:
        return ir_declares_capability(m, SpvCapabilityWorkgroupMemoryExplicitLayoutKHR) ? 0 : IR_ADDRESS_SEPARATE;
    case SpvStorageClassStorageBuffer:
    case SpvStorageClassUniform:
        if (is_restrict(m, variable))
            return IR_ADDRESS_BOUND | IR_ADDRESS_RESTRICT;
        return IR_ADDRESS_BOUND | (ir_without_arrays(m, type) != type ? IR_ADDRESS_SEVERAL : 0);
    case SpvStorageClassRayPayloadKHR:
    case SpvStorageClassIncomingRayPayloadKHR:
    case SpvStorageClassCallableDataKHR:
    case SpvStorageClassIncomingCallableDataKHR:
    case SpvStorageClassTaskPayloadWorkgroupEXT:
        return 0;
    default:
        return IR_ADDRESS_UNSTABLE;
    }
}

static uint32_t describe_variable(ir_aliasing *a, ir_id variable)
{
    const ir_module *m = a->m;
    uint32_t known = ir_map_get(&a->known, variable);
    if (known)
        return known;
    uint32_t bit = 0;
    if (ir_storage(m, variable) == SpvStorageClassFunction)
        bit = IR_MEMORY_KIND_COUNT + a->local_count++ % LOCAL_BITS;
    else
        while (!(memory_of_storage(ir_storage(m, variable)) >> bit & 1))
            bit++;
    known = IS_DESCRIBED | bit << BIT_SHIFT | traits_of_variable(m, variable);
    bool can_be_coherent = 1U << bit & (IR_MEMORY_BUFFER | IR_MEMORY_WORKGROUP | IR_MEMORY_OTHER);
    if (can_be_coherent ? is_unstable(a, variable) : ir_has_flag(m, variable, IR_VOLATILE))
        known |= IR_ADDRESS_UNSTABLE;
    ir_map_set(m->context, &a->known, variable, known);
    return known;
}

static ir_memory memory_of_variable(ir_aliasing *a, ir_id variable)
{
    return 1U << (describe_variable(a, variable) >> BIT_SHIFT & BIT_MASK);
}

/* A local escapes when its address is used for anything but a deref, a load or a store. */
static ir_memory escaped_locals(ir_aliasing *a)
{
    const ir_module *m = a->m;
    if (a->escaped)
        return a->escaped;
    a->escaped = IR_MEMORY_CALLER;
    ir_id first = ir_next(m, ir_first_region(m, a->function));
    while (ir_op_of(m, first) == IR_OP_PARAM)
        first = ir_next(m, first);
    if (ir_op_of(m, first) != IR_OP_VARIABLE)
        return a->escaped;
    IR_WALK(m, id, a->function) {
        if (ir_has_trait(m, id, IR_PER_LANE | IR_DEREF))
            continue;
        bool is_access = ir_op_of(m, id) == IR_OP_LOAD || ir_op_of(m, id) == IR_OP_STORE;
        for (uint32_t i = is_access; i < ir_operand_count(m, id); i++) {
            ir_id root = ir_pointer_root(m, ir_operand(m, id, i));
            if (ir_op_of(m, root) == IR_OP_VARIABLE && !ir_is_global(m, root))
                a->escaped |= memory_of_variable(a, root);
        }
    }
    return a->escaped;
}

static ir_memory memory_of_root(ir_aliasing *a, ir_id root)
{
    if (ir_op_of(a->m, root) == IR_OP_VARIABLE)
        return memory_of_variable(a, root);
    uint32_t storage = ir_storage(a->m, root);
    if (storage == SpvStorageClassFunction)
        return escaped_locals(a);
    ir_memory memory = memory_of_storage(storage);
    return memory == IR_MEMORY_OTHER ? IR_MEMORY_NOT_LOCAL | escaped_locals(a) : memory;
}

static uint32_t traits_of_root(ir_aliasing *a, ir_id root)
{
    const ir_module *m = a->m;
    if (ir_op_of(m, root) == IR_OP_VARIABLE)
        return describe_variable(a, root);
    /* A logical pointer has the decorations of whichever variable it came from. */
    uint32_t storage = ir_storage(m, root);
    bool is_plain = storage == SpvStorageClassFunction || ir_is_physical_storage(m, storage);
    return is_plain && !is_unstable(a, root) ? 0 : IR_ADDRESS_UNSTABLE;
}

/* ---- Addresses */

static bool is_small_constant(const ir_module *m, ir_id value, uint32_t *constant)
{
    if (ir_op_of(m, value) != IR_OP_CONSTANT)
        return false;
    int64_t number = ir_sign_extend(ir_constant_bits(m, value), ir_shape_of(m, value).bits);
    *constant = (uint32_t)number;
    return number >= INT32_MIN && number <= INT32_MAX;
}

static ir_index index_of(const ir_module *m, ir_id deref)
{
    if (ir_op_of(m, deref) == IR_OP_MEMBER)
        return (ir_index){IR_NONE, ir_literal(m, deref, 0)};
    ir_id value = ir_operand(m, deref, 1);
    uint32_t constant = 0;
    if (is_small_constant(m, value, &constant))
        return (ir_index){IR_NONE, constant};
    return (ir_index){value, 0};
}

void ir_find_address(ir_aliasing *a, ir_id pointer, ir_address *address)
{
    const ir_module *m = a->m;
    ir_id derefs[IR_MAX_ADDRESS_STEPS];
    uint32_t count = 0;
    ir_id base = pointer;
    for (; ir_op_of(m, base) == IR_OP_MEMBER || ir_op_of(m, base) == IR_OP_ELEMENT; base = ir_operand(m, base, 0))
        derefs[count++ % IR_MAX_ADDRESS_STEPS] = base;
    bool has_offset = ir_op_of(m, base) == IR_OP_OFFSET;
    address->steps[0] = has_offset ? index_of(m, base) : (ir_index){0};
    address->base = has_offset ? ir_operand(m, base, 0) : base;
    address->root = ir_pointer_root(m, base);
    address->memory = memory_of_root(a, address->root);
    address->traits = (uint16_t)traits_of_root(a, address->root);
    address->step_count = 1;
    /* The stride of an offset is in the pointer's type. */
    if (count >= IR_MAX_ADDRESS_STEPS || !ir_pointee(m, pointer) ||
        ir_type_of(m, base) != ir_type_of(m, address->base)) {
        address->traits |= IR_ADDRESS_VAGUE;
        return;
    }
    bool is_fixed = !has_offset;
    while (count--) {
        ir_index index = index_of(m, derefs[count]);
        address->steps[address->step_count++] = index;
        if (address->traits & IR_ADDRESS_BOUND)
            is_fixed &=
                !index.value && index.constant < ir_part_count(m, ir_pointee(m, ir_operand(m, derefs[count], 0)));
    }
    if (address->traits & IR_ADDRESS_BOUND && !is_fixed)
        address->traits |= IR_ADDRESS_UNCHECKED;
}

static bool roots_are_disjoint(const ir_module *m, const ir_address *first, const ir_address *second)
{
    if (ir_op_of(m, first->root) != IR_OP_VARIABLE || ir_op_of(m, second->root) != IR_OP_VARIABLE)
        return false;
    return (first->traits | second->traits) & (IR_ADDRESS_SEPARATE | IR_ADDRESS_RESTRICT);
}

static bool same_index(ir_index a, ir_index b)
{
    return a.value == b.value && a.constant == b.constant;
}

/*
 * Only constants tell two indices apart. `i + 1` may be the `i` of an invocation that runs in step with this one, and
 * a driver that clamps indices makes the two equal at the end of an array.
 */
static bool are_apart(const ir_address *first, const ir_address *second, uint32_t step)
{
    ir_index a = first->steps[step];
    ir_index b = second->steps[step];
    return !a.value && !b.value && a.constant != b.constant;
}

/* In C-like code an index may run on into the next row, so addresses are only apart if they differ in one step. */
static ir_overlap compare_flat(const ir_address *first, const ir_address *second, uint32_t step)
{
    if (first->step_count != second->step_count || !are_apart(first, second, step))
        return IR_OVERLAP_MAYBE;
    while (++step < first->step_count)
        if (!same_index(first->steps[step], second->steps[step]))
            return IR_OVERLAP_MAYBE;
    return IR_OVERLAP_NONE;
}

ir_overlap ir_compare_addresses(const ir_module *m, const ir_address *first, const ir_address *second)
{
    if (!(first->memory & second->memory))
        return IR_OVERLAP_NONE;
    if (first->root != second->root)
        return roots_are_disjoint(m, first, second) ? IR_OVERLAP_NONE : IR_OVERLAP_MAYBE;
    if (first->base != second->base || (first->traits | second->traits) & IR_ADDRESS_VAGUE)
        return IR_OVERLAP_MAYBE;
    uint32_t common = IR_MIN(first->step_count, second->step_count);
    uint32_t step = 0;
    while (step < common && same_index(first->steps[step], second->steps[step]))
        step++;
    if (step == common) {
        if (first->step_count == second->step_count)
            return IR_OVERLAP_SAME;
        return first->step_count == common ? IR_OVERLAP_CONTAINS : IR_OVERLAP_INSIDE;
    }
    if (m->memory_model == SpvMemoryModelOpenCL)
        return compare_flat(first, second, step);
    /* A stride may be shorter than what is pointed at, and two descriptors may name overlapping ranges. */
    if (step == 0 || (step == 1 && first->traits & IR_ADDRESS_SEVERAL))
        return IR_OVERLAP_MAYBE;
    for (; step < common; step++)
        if (are_apart(first, second, step))
            return IR_OVERLAP_NONE;
    return IR_OVERLAP_MAYBE;
}

/* ---- Effects */

static ir_effects effects_of_access(ir_aliasing *a, ir_id id)
{
    const ir_module *m = a->m;
    ir_id root = ir_pointer_root(m, ir_operand(m, id, 0));
    if (ir_has_flag(m, root, IR_READ_ONLY))
        return (ir_effects){0};
    ir_memory memory = memory_of_root(a, root);
    if (!ir_is_plain_access(m, id) || traits_of_root(a, root) & IR_ADDRESS_UNSTABLE)
        return (ir_effects){memory, memory};
    return ir_op_of(m, id) == IR_OP_LOAD ? (ir_effects){.reads = memory} : (ir_effects){.writes = memory};
}

static ir_effects effects_of_lowered_access(const ir_module *m, ir_id id)
{
    ir_space space = ir_space_of(m, id);
    ir_memory memory = space == IR_SPACE_SHARED    ? IR_MEMORY_WORKGROUP
                       : space == IR_SPACE_SCRATCH ? IR_MEMORY_PRIVATE
                                                   : IR_MEMORY_BUFFER;
    if (space == IR_SPACE_GENERIC)
        memory = IR_MEMORY_NOT_LOCAL;
    if (ir_has_flag(m, id, IR_VOLATILE | IR_NON_PRIVATE))
        return (ir_effects){memory, memory};
    if (ir_op_of(m, id) == IR_OP_STORE_MEMORY)
        return (ir_effects){.writes = memory};
    return (ir_effects){.reads = ir_has_flag(m, id, IR_READ_ONLY) ? 0 : memory};
}

ir_effects ir_effects_of(ir_aliasing *a, ir_id id)
{
    const ir_module *m = a->m;
    if (!ir_has_trait(m, id, IR_OPAQUE) || ir_has_trait(m, id, IR_QUAD))
        return (ir_effects){0};
    switch (ir_op_of(m, id)) {
    case IR_OP_LOAD:
    case IR_OP_STORE:
        return effects_of_access(a, id);
    case IR_OP_LOAD_REGISTER:
    case IR_OP_STORE_REGISTER:
        return (ir_effects){0};
    case IR_OP_LOAD_MEMORY:
    case IR_OP_STORE_MEMORY:
        return effects_of_lowered_access(m, id);
    case IR_OP_LOAD_OUTPUT:
    case IR_OP_LOAD_VERTEX_OUTPUT:
        return (ir_effects){.reads = IR_MEMORY_OUTPUT};
    case IR_OP_STORE_OUTPUT:
    case IR_OP_STORE_VERTEX_OUTPUT:
        return (ir_effects){.writes = IR_MEMORY_OUTPUT};
    case IR_OP_IMAGE_READ:
        return (ir_effects){.reads = IR_MEMORY_BUFFER};
    case IR_OP_IMAGE_WRITE:
        return (ir_effects){IR_MEMORY_BUFFER, IR_MEMORY_BUFFER};
    case IR_OP_CONTROL_BARRIER:
    case IR_OP_MEMORY_BARRIER:
    case IR_OP_DEMOTE:
    case IR_OP_EMIT_VERTEX:
    case IR_OP_END_PRIMITIVE:
    case IR_OP_EMIT_STREAM_VERTEX:
    case IR_OP_END_STREAM_PRIMITIVE:
    case IR_OP_EMIT_VERTEX_AT:
    case IR_OP_END_PRIMITIVE_AT:
        return (ir_effects){IR_MEMORY_SHARED, IR_MEMORY_SHARED};
    case IR_OP_RETURN:
        return (ir_effects){.reads = IR_MEMORY_NOT_LOCAL};
    default:
        break;
    }
    /* Shaders do lean on a subgroup operation to keep its invocations in step. */
    if (!ir_has_trait(m, id, IR_READS | IR_WRITES))
        return (ir_effects){IR_MEMORY_BUFFER | IR_MEMORY_WORKGROUP, IR_MEMORY_BUFFER | IR_MEMORY_WORKGROUP};
    ir_memory memory = IR_MEMORY_NOT_LOCAL | escaped_locals(a);
    return (ir_effects){memory, ir_has_trait(m, id, IR_WRITES) ? memory : IR_MEMORY_BUFFER | IR_MEMORY_WORKGROUP};
}
