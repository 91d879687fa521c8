/*
 * The commonest instructions in their plainest forms, which are most of any function. Whatever else these meet, errors
 * too, they leave untouched for the general reader.
 */
#include "spirv/read/reader.h"

enum { LONGEST_COMMON_CHAIN = 4 };

/* A value that is in scope, or IR_NONE, whose type is IR_NONE too. */
IR_HOT_INLINE ir_id value_at_hand(const spv_reader *r, uint32_t id)
{
    if (id - 1 >= r->direct_ids || r->slots[id].kind != SPV_ID_NODE)
        return IR_NONE;
    ir_id value = r->slots[id].node;
    return ir_at(r->m, ir_parent(r->m, value))->scratch ? value : IR_NONE;
}

IR_HOT_INLINE bool names_type(const spv_reader *r, uint32_t id, ir_id type)
{
    return type > IR_VOID && id - 1 < r->direct_ids && r->slots[id].node == type && r->slots[id].kind == SPV_ID_NODE;
}

/* Of a typed pointer; IR_NONE for any other value. */
IR_HOT_INLINE ir_id pointee_of(const ir_module *m, ir_id value)
{
    return ir_is_pointer(m, value) ? ir_raw_operands(m, ir_type_of(m, value))[0] : IR_NONE;
}

IR_HOT_INLINE ir_id add(spv_reader *r, ir_op op, ir_id type, ir_id first, uint32_t second, uint32_t operand_count,
                        uint32_t literal_count)
{
    ir_module *m = r->m;
    ir_id id = ir_allocate(m, op, type, operand_count, literal_count);
    ir_node *node = ir_at(m, id);
    ir_node *region = ir_at(m, r->region);
    m->words[node->words] = first;
    if (operand_count + literal_count >= 2)
        m->words[node->words + 1] = second;
    node->location = r->location;
    node->origin = r->at;
    node->parent = node->next = r->region;
    node->previous = region->previous;
    ir_at(m, region->previous)->next = id;
    region->previous = id;
    return id;
}

static ir_id read_load(spv_reader *r, const uint32_t *words)
{
    bool is_aligned = r->length == 6 && words[4] == SpvMemoryAccessAlignedMask;
    if (r->length != 4 && !is_aligned)
        return IR_NONE;
    ir_id pointer = value_at_hand(r, words[3]);
    ir_id type = pointee_of(r->m, pointer);
    if (!names_type(r, words[1], type))
        return IR_NONE;
    return add(r, IR_OP_LOAD, type, pointer, is_aligned ? words[5] : 0, 1, is_aligned);
}

static bool read_store(spv_reader *r, const uint32_t *words)
{
    bool is_aligned = r->length == 5 && words[3] == SpvMemoryAccessAlignedMask;
    if (r->length != 3 && !is_aligned)
        return false;
    ir_id pointer = value_at_hand(r, words[1]);
    ir_id value = value_at_hand(r, words[2]);
    ir_id type = pointee_of(r->m, pointer);
    if (type <= IR_VOID || type != ir_type_of(r->m, value))
        return false;
    ir_id store = add(r, IR_OP_STORE, IR_NONE, pointer, value, 2, is_aligned);
    if (is_aligned)
        ir_literals(r->m, store)[0] = words[4];
    return true;
}

static ir_id read_chain(spv_reader *r, const uint32_t *words)
{
    ir_module *m = r->m;
    uint32_t count = r->length - 4;
    ir_id pointer = value_at_hand(r, words[3]);
    ir_id types[LONGEST_COMMON_CHAIN + 1] = {pointee_of(m, pointer)};
    ir_id indices[LONGEST_COMMON_CHAIN];
    for (uint32_t i = 0; i < count; i++) {
        indices[i] = value_at_hand(r, words[4 + i]);
        ir_shape shape = ir_shape_of(m, indices[i]);
        bool is_member = ir_op_of(m, types[i]) == IR_OP_TYPE_STRUCT;
        if (shape.kind != IR_KIND_INT || shape.lanes != 1 ||
            (is_member && (ir_op_of(m, indices[i]) != IR_OP_CONSTANT || shape.bits != 32)))
            return IR_NONE;
        types[i + 1] = ir_part_type(m, types[i], is_member ? ir_literal(m, indices[i], 0) : 0);
    }
    if (!types[count])
        return IR_NONE;
    uint32_t storage = ir_storage(m, pointer);
    ir_id result = ir_pointer_type(m, storage, types[count]);
    if (!names_type(r, words[1], result))
        return IR_NONE;
    for (uint32_t i = 0; i < count; i++) {
        ir_id type = i + 1 == count ? result : ir_pointer_type(m, storage, types[i + 1]);
        if (ir_op_of(m, types[i]) == IR_OP_TYPE_STRUCT)
            pointer = add(r, IR_OP_MEMBER, type, pointer, ir_literal(m, indices[i], 0), 1, 1);
        else
            pointer = add(r, IR_OP_ELEMENT, type, pointer, indices[i], 2, 0);
    }
    return pointer;
}

static ir_id read_lane(spv_reader *r, const uint32_t *words)
{
    ir_id vector = value_at_hand(r, words[3]);
    uint32_t lanes = ir_shape_of(r->m, vector).lanes;
    if (lanes < 2 || words[4] >= lanes)
        return IR_NONE;
    ir_id type = ir_raw_operands(r->m, ir_type_of(r->m, vector))[0];
    return names_type(r, words[1], type) ? add(r, IR_OP_EXTRACT, type, vector, words[4], 1, 1) : IR_NONE;
}

static ir_id read_binary(spv_reader *r, const uint32_t *words, ir_op op, ir_kind kind)
{
    ir_id a = value_at_hand(r, words[3]);
    ir_id b = value_at_hand(r, words[4]);
    ir_id type = ir_type_of(r->m, a);
    if (type != ir_type_of(r->m, b) || ir_shape_of_type(r->m, type).kind != kind || !names_type(r, words[1], type))
        return IR_NONE;
    return add(r, op, type, a, b, 2, 0);
}

static ir_id read_result(spv_reader *r, const uint32_t *words)
{
    if (r->opcode == SpvOpLoad)
        return read_load(r, words);
    if (r->opcode == SpvOpAccessChain)
        return r->length - 5 < LONGEST_COMMON_CHAIN ? read_chain(r, words) : IR_NONE;
    if (r->length != 5)
        return IR_NONE;
    ir_op op = ir_spv_core_row(r->opcode);
    switch (ir_op_infos[op].signature) {
    case IR_SIGNATURE_EXTRACT:
        return read_lane(r, words);
    case IR_SIGNATURE_FLOAT_BINARY:
        return read_binary(r, words, op, IR_KIND_FLOAT);
    case IR_SIGNATURE_INT_BINARY:
    case IR_SIGNATURE_INT_SHIFT:
    case IR_SIGNATURE_SAME_BINARY:
        return read_binary(r, words, op, IR_KIND_INT);
    default:
        return IR_NONE;
    }
}

bool ir_spv_read_common(spv_reader *r)
{
    const uint32_t *words = r->words + r->at;
    if (r->opcode == SpvOpStore)
        return read_store(r, words);
    ir_id result = read_result(r, words);
    if (result)
        ir_spv_define(r, words[2], result);
    return result;
}
