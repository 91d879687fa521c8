/* The IR's accesses, by the space that they go to. */
#include "llvm/cpu/cpu.h"

static void place_at(ir_cpu *c, ir_cpu_access *a, ir_id place)
{
    ir_lane_facts facts = c->facts[place];
    a->place = ir_llvm_value(c->t, place);
    a->is_scattered = facts.is_from_memory;
    if (facts.stride && facts.stride != IR_NO_STRIDE) {
        a->first = c->first_lanes[place];
        a->stride = facts.stride;
    }
}

static LLVMValueRef at_most(ir_cpu *c, LLVMValueRef offset, uint32_t most)
{
    return ir_llvm_apply(c->t, "llvm.umin", IR_LLVM_VALUES(offset, ir_llvm_int(LLVMTypeOf(offset), most)));
}

/* A row may begin before the memory, since its first lanes may be inactive. */
static void place_in_shared(ir_cpu *c, ir_cpu_access *a, ir_id place)
{
    place_at(c, a, place);
    a->is_private = true;
    a->region.data = c->parameters[IR_CPU_SHARED];
    bool is_inside = c->facts[place].most <= c->shared_size;
    int32_t span = a->stride * (int32_t)c->width;
    if (span < 0 || (!is_inside && span > IR_CPU_MARGIN / 2)) {
        a->first = NULL;
        a->is_scattered = true;
    }
    if (is_inside)
        return;
    a->place = at_most(c, a->place, c->shared_size);
    if (a->first) {
        LLVMValueRef lead = ir_cpu_u32(c, (uint32_t)span);
        LLVMValueRef shifted = at_most(c, LLVMBuildAdd(c->b, a->first, lead, ""), c->shared_size + (uint32_t)span);
        a->first = LLVMBuildSub(c->b, shifted, lead, "");
    }
}

/* Scratch memory holds each word for all lanes in a row, so that an access at a uniform offset is one vector. */
static void place_in_scratch(ir_cpu *c, ir_cpu_access *a, ir_id place, uint32_t component)
{
    ir_llvm *t = c->t;
    uint32_t size = ir_cpu_size_of(c, a->type);
    LLVMValueRef offset = ir_llvm_value(t, place);
    if (c->facts[place].most > c->scratch_size)
        offset = at_most(c, offset, c->scratch_size);
    offset = ir_llvm_binary(t, LLVMAdd, offset, ir_cpu_u32(c, component * size));
    LLVMValueRef word =
        c->facts[place].zeros >= 2 && size == 4 ? offset : ir_llvm_binary(t, LLVMAnd, offset, ir_cpu_u32(c, ~3U));
    LLVMValueRef first = ir_llvm_binary(t, LLVMMul, word, ir_cpu_u32(c, c->width));
    if (size < 4)
        first = ir_llvm_binary(t, LLVMAdd, first, ir_llvm_binary(t, LLVMAnd, offset, ir_cpu_u32(c, 3)));
    *a = (ir_cpu_access){.region.data = c->parameters[IR_CPU_SCRATCH],
                         .is_private = true,
                         .is_scattered = true,
                         .first = ir_llvm_width(first) ? NULL : first,
                         .stride = 4,
                         .type = a->type,
                         .count = 1};
    a->place = ir_llvm_binary(t, LLVMAdd, first, ir_cpu_steps(t->i32, 0, 4, c->width));
}

static void find_place(ir_cpu *c, ir_id id, ir_cpu_access *a)
{
    ir_space space = ir_space_of(c->m, id);
    ir_id place = ir_operand(c->m, id, IR_ACCESS_ADDRESS);
    a->by_address = ir_literal(c->m, id, IR_MEMORY_ADDRESSING) == IR_BY_ADDRESS;
    if (a->by_address && space >= IR_SPACE_SHARED && space != IR_SPACE_CONSTANT)
        ir_llvm_refuse(c->t, id);
    if (space == IR_SPACE_SHARED) {
        place_in_shared(c, a, place);
        return;
    }
    a->is_volatile = ir_has_flag(c->m, id, IR_VOLATILE);
    a->is_fixed = ir_has_flag(c->m, id, IR_READ_ONLY) && !a->is_volatile;
    place_at(c, a, place);
    if (a->by_address) {
        if (c->facts[place].parameter)
            a->region = ir_cpu_region_of_parameter(c, c->facts[place].parameter);
    } else if (space == IR_SPACE_CONSTANT) {
        a->region = ir_cpu_region_of_constants(c);
    } else {
        LLVMValueRef entry = ir_cpu_entry(c, space, ir_llvm_operand(c->t, id, IR_ACCESS_INDEX));
        if (ir_llvm_width(entry))
            a->entries = entry;
        else
            a->region = ir_cpu_region_of_entry(c, entry);
    }
}

static LLVMValueRef operand_if_any(ir_cpu *c, ir_id id, uint32_t index)
{
    return index < ir_operand_count(c->m, id) ? ir_llvm_operand(c->t, id, index) : NULL;
}

static void transfer(ir_cpu *c, ir_id id, const ir_cpu_access *a, LLVMValueRef *parts)
{
    if (ir_op_of(c->m, id) == IR_OP_LOAD_MEMORY)
        ir_cpu_load_lanes(c, a, parts);
    else if (ir_op_of(c->m, id) == IR_OP_STORE_MEMORY)
        ir_cpu_store_lanes(c, a, parts);
    else
        parts[0] =
            ir_cpu_update_lanes(c, a, (ir_atomic)ir_literal(c->m, id, IR_MEMORY_ATOMIC),
                                operand_if_any(c, id, IR_ATOMIC_VALUE), operand_if_any(c, id, IR_ATOMIC_VALUE + 1));
}

bool ir_cpu_translate_memory(ir_cpu *c, ir_id id)
{
    const ir_module *m = c->m;
    ir_op op = ir_op_of(m, id);
    if (!ir_is_memory_access(op))
        return false;
    ir_id value =
        ir_type_of(m, id) ? id : ir_operand(m, id, op == IR_OP_ATOMIC_MEMORY ? IR_ATOMIC_VALUE : IR_ACCESS_VALUE);
    ir_shape shape = ir_shape_of(m, value);
    bool is_scratch = ir_space_of(m, id) == IR_SPACE_SCRATCH && ir_literal(m, id, IR_MEMORY_ADDRESSING) == IR_BY_OFFSET;
    if (shape.lanes > (op == IR_OP_ATOMIC_MEMORY ? 1 : 4) || (is_scratch && shape.bits > 32))
        return false;
    ir_cpu_access a = {.type = ir_llvm_scalar_type(c->t, shape), .count = shape.lanes};
    LLVMValueRef parts[4];
    for (uint32_t i = 0; value != id && i < shape.lanes; i++)
        parts[i] = ir_llvm_part(c->t, value, i);
    for (uint32_t i = 0; i < (is_scratch ? shape.lanes : 1U); i++) {
        if (is_scratch)
            place_in_scratch(c, &a, ir_operand(m, id, IR_ACCESS_ADDRESS), i);
        else
            find_place(c, id, &a);
        transfer(c, id, &a, &parts[i]);
    }
    if (value == id)
        c->t->values[id] = ir_llvm_join(c->t, parts, shape.lanes);
    return true;
}
