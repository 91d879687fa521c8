/* Access chains, which become one deref per index, and loads and stores. */
#include "spirv/flags.h"
#include "spirv/read/reader.h"

static ir_id create_step(spv_reader *r, ir_id base, uint32_t index_id)
{
    ir_module *m = r->m;
    ir_id index = spv_value(r, index_id);
    ir_id whole = ir_pointee(m, base);
    bool is_member = ir_op_of(m, whole) == IR_OP_TYPE_STRUCT;
    if (is_member && (ir_op_of(m, index) != IR_OP_CONSTANT || ir_constant_bits(m, index) >= ir_part_count(m, whole)))
        SPV_INVALID(r, "%%%u is not a constant below %u, the number of members", index_id, ir_part_count(m, whole));
    uint32_t member = is_member ? ir_literal(m, index, 0) : 0;
    ir_id part = ir_part_type(m, whole, member);
    if (!part)
        SPV_INVALID(r, "it has too many indices: %%%u selects from a type without parts", index_id);
    ir_id type = ir_pointer_type(m, ir_storage(m, base), part);
    if (is_member)
        return ir_create(m, IR_RECIPE(.op = IR_OP_MEMBER, .type = type, IR_OPERANDS(base), IR_LITERALS(member)));
    return ir_create(m, IR_RECIPE(.op = IR_OP_ELEMENT, .type = type, IR_OPERANDS(base, index)));
}

ir_id ir_spv_read_access_chain(spv_reader *r, uint32_t opcode, uint32_t first)
{
    ir_module *m = r->m;
    ir_id type = spv_type(r, spv_word(r, 1));
    ir_id pointer = spv_value(r, spv_word(r, first));
    if (!ir_is_pointer(m, pointer) || !ir_pointee(m, pointer))
        SPV_INVALID(r, "its base is not a typed pointer");
    bool has_offset = opcode == SpvOpPtrAccessChain || opcode == SpvOpInBoundsPtrAccessChain;
    bool in_bounds = opcode == SpvOpInBoundsAccessChain || opcode == SpvOpInBoundsPtrAccessChain;
    if (r->length == first + 1 && !has_offset) {
        if (type != ir_type_of(m, pointer))
            return IR_NONE;
        return ir_spv_add(r, ir_create(m, IR_RECIPE(.op = IR_OP_COPY, .type = type, IR_OPERANDS(pointer))));
    }
    spv_word(r, first + 1);
    for (uint32_t i = first + 1; i < r->length; i++) {
        ir_id step = IR_NONE;
        if (has_offset && i == first + 1) {
            ir_id count = spv_value(r, spv_word(r, i));
            step = ir_create(
                m, IR_RECIPE(.op = IR_OP_OFFSET, .type = ir_type_of(m, pointer), IR_OPERANDS(pointer, count)));
        } else {
            step = create_step(r, pointer, spv_word(r, i));
        }
        ir_at(m, step)->flags = in_bounds ? IR_IN_BOUNDS : 0;
        if (i + 1 == r->length)
            ir_at(m, step)->type = type;
        pointer = ir_spv_add(r, step);
    }
    return pointer;
}

ir_id ir_spv_read_load_or_store(spv_reader *r)
{
    bool is_load = r->opcode == SpvOpLoad;
    ir_id operands[3] = {spv_value(r, spv_word(r, is_load ? 3 : 1))};
    ir_recipe recipe = {.op = is_load ? IR_OP_LOAD : IR_OP_STORE, .operands = operands, .operand_count = 1};
    if (is_load)
        recipe.type = spv_type(r, spv_word(r, 1));
    else
        operands[recipe.operand_count++] = spv_value(r, spv_word(r, 2));

    uint32_t at = is_load ? 4 : 3;
    if (at < r->length) {
        uint32_t mask = spv_word(r, at++);
        uint32_t scope_bit = is_load ? SpvMemoryAccessMakePointerVisibleMask : SpvMemoryAccessMakePointerAvailableMask;
        uint32_t known = SpvMemoryAccessAlignedMask | scope_bit;
#define X(flag, access_bit, image_bit) \
    known |= (access_bit);             \
    recipe.flags |= mask & (access_bit) ? (flag) : 0;
        SPV_ACCESS_FLAGS(X)
#undef X
        if (mask & ~known)
            return IR_NONE;
        if (mask & SpvMemoryAccessAlignedMask) {
            spv_word(r, at);
            recipe.literals = r->words + r->at + at++;
            recipe.literal_count = 1;
        }
        if (mask & scope_bit)
            operands[recipe.operand_count++] = spv_value(r, spv_word(r, at++));
        if (at != r->length)
            SPV_INVALID(r, "there are more operands than it takes");
    }
    return ir_spv_add(r, ir_create(r->m, &recipe));
}
