/* Subgroup operations, as lower-subgroups leaves them. */
#include "dxil/translator.h"

enum { SUM, PRODUCT, LEAST, GREATEST, BITS_AND = 4, BITS_OR, BITS_XOR, UNSIGNED = 8 };

static bc_value reduce(dx_translator *t, ir_id id, bc_value x)
{
    /* From IR_OP_GROUP_IADD on. */
    static const uint8_t kinds[] = {
        SUM | UNSIGNED,      SUM,      PRODUCT | UNSIGNED, PRODUCT, LEAST,    LEAST | UNSIGNED, LEAST,   GREATEST,
        GREATEST | UNSIGNED, GREATEST, BITS_AND,           BITS_OR, BITS_XOR, BITS_AND,         BITS_OR, BITS_XOR};
    ir_op op = ir_op_of(t->m, id);
    uint32_t kind = kinds[op - IR_OP_GROUP_IADD], operation = ir_literal(t->m, ir_operand(t->m, id, 1), 0);
    bc_type type = bc_type_of(&t->b, x);
    bc_value code = dx_u8(t, kind & 3), sign = dx_u8(t, kind / UNSIGNED);
    if (operation == SpvGroupOperationReduce)
        return kind & BITS_AND ? DX_CALL(t, REDUCE_BITS, type, x, code) : DX_CALL(t, REDUCE, type, x, code, sign);
    if (operation > SpvGroupOperationExclusiveScan || op > IR_OP_GROUP_FMUL)
        return 0;
    bc_value before = DX_CALL(t, PREFIX, type, x, code, sign);
    return operation == SpvGroupOperationExclusiveScan ? before
                                                       : ir_dx_binary(t, kind & PRODUCT ? BC_MUL : BC_ADD, before, x);
}

/* In the other stages, a quad is four lanes of the wave. */
static bool has_quads(const dx_translator *t)
{
    return t->stage == DX_PIXEL || t->stage == DX_COMPUTE;
}

static bc_value swap_in_quad(dx_translator *t, bc_type type, bc_value x, uint32_t direction)
{
    if (has_quads(t))
        return DX_CALL(t, QUAD_SWAP, type, x, dx_u8(t, direction));
    bc_value lane = ir_dx_binary_with(t, BC_XOR, DX_QUERY(t, LANE_INDEX, BC_VOID), direction + 1);
    return DX_CALL(t, READ_LANE, type, x, lane);
}

static bc_value read_in_quad(dx_translator *t, bc_type type, bc_value x, bc_value lane)
{
    if (has_quads(t) && bc_is_known(&t->b, lane))
        return DX_CALL(t, QUAD_READ, type, x, ir_dx_binary_with(t, BC_AND, lane, 3));
    bc_value first = ir_dx_binary_with(t, BC_AND, DX_QUERY(t, LANE_INDEX, BC_VOID), ~3U);
    lane = ir_dx_binary(t, BC_OR, first, lane);
    return DX_CALL(t, READ_LANE, type, x, lane);
}

/* Gives 0 for what DXIL lacks. */
static bc_value exchange(dx_translator *t, ir_id id, bc_value x)
{
    ir_op op = ir_op_of(t->m, id);
    bc_type type = bc_type_of(&t->b, x);
    if (op >= IR_OP_GROUP_IADD)
        return ir_shape_of(t->m, id).bits == 8 ? 0 : reduce(t, id, x);
    if (op == IR_OP_BROADCAST_FIRST)
        return DX_CALL(t, READ_FIRST, type, x);
    bc_value lane = dx_index(t, ir_operand(t->m, id, 2));
    if (op == IR_OP_BROADCAST || op == IR_OP_LANE_SHUFFLE)
        return DX_CALL(t, READ_LANE, type, x, lane);
    if (op == IR_OP_QUAD_SWAP && bc_is_known(&t->b, lane))
        return swap_in_quad(t, type, x, (uint32_t)bc_at(&t->b, lane)->bits % 3);
    return op == IR_OP_QUAD_BROADCAST ? read_in_quad(t, type, x, lane) : 0;
}

static bc_value vote_in_quad(dx_translator *t, uint32_t op, bc_value condition)
{
    bc_value word = ir_dx_resize(t, BC_I32, condition, false);
    for (uint32_t direction = 0; direction < 2; direction++)
        word = ir_dx_binary(t, op, word, swap_in_quad(t, BC_I32, word, direction));
    return ir_dx_from_words(t, BC_I1, &word);
}

void ir_dx_wave(dx_translator *t, ir_id id, bc_value *lanes)
{
    const ir_module *m = t->m;
    const ir_op op = ir_op_of(m, id);
    uint64_t scope = SpvScopeSubgroup;
    if (op == IR_OP_QUAD_ALL || op == IR_OP_QUAD_ANY) {
        lanes[0] = vote_in_quad(t, op == IR_OP_QUAD_ALL ? BC_AND : BC_OR, dx_operand(t, id, 0));
    } else if (ir_known_splat(m, ir_operand(m, id, 0), &scope) && scope != SpvScopeSubgroup) {
        ir_dx_refuse(t, "DXIL lacks %s beyond a wave", ir_op_name(op));
    } else if (op == IR_OP_ELECT) {
        lanes[0] = DX_QUERY(t, IS_FIRST_LANE, BC_VOID);
    } else if (op == IR_OP_VOTE_ALL || op == IR_OP_VOTE_ANY) {
        lanes[0] =
            ir_dx_call(t, op == IR_OP_VOTE_ALL ? DX_ALL_TRUE : DX_ANY_TRUE, 0, BC_VOID, BC_LIST(dx_operand(t, id, 1)));
    } else if (op == IR_OP_VOTE_EQUAL && ir_shape_of(m, ir_operand(m, id, 1)).lanes == 1) {
        bc_value x = dx_operand(t, id, 1);
        lanes[0] = DX_CALL(t, ALL_EQUAL, bc_type_of(&t->b, x), x);
    } else if (op == IR_OP_BALLOT) {
        bc_value result = DX_CALL(t, BALLOT, BC_VOID, dx_operand(t, id, 1));
        for (uint32_t i = 0; i < 4; i++)
            lanes[i] = ir_dx_extract(t, BC_I32, result, i);
    }
    for (uint32_t i = 0; op >= IR_OP_BROADCAST_FIRST && i < ir_shape_of(m, id).lanes; i++) {
        bc_value x = ir_dx_lane(t, ir_operand(m, id, op >= IR_OP_GROUP_IADD ? 2 : 1), i);
        bool is_bool = bc_type_of(&t->b, x) == BC_I1;
        x = exchange(t, id, is_bool ? ir_dx_resize(t, BC_I32, x, false) : x);
        lanes[i] = x && is_bool ? ir_dx_from_words(t, BC_I1, &x) : x;
    }
    if (!lanes[0])
        ir_dx_refuse(t, "DXIL lacks this form of %s", ir_op_name(op));
}
