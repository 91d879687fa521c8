/* Lowered loads and stores of 64-bit values, in pieces of two lanes, which fit four 32-bit words. */
#include "ir/io.h"
#include "ir/memory.h"
#include "lower/wide/words.h"

/* Makes a copy of an access reach the lanes from `first` on. */
static void move_on(ir_builder *b, ir_id piece, uint32_t first, bool to_words)
{
    ir_module *m = b->m;
    if (ir_is_io_op(ir_op_of(m, piece))) {
        ir_io io = ir_io_of(m, piece);
        io.component += 2 * first;
        io.flags |= to_words ? IR_IO_WORDS : 0;
        ir_set_io(m, piece, io);
    } else if (first) {
        ir_builder before = ir_builder_before(m, piece);
        ir_id address = IR_EMIT(&before, IR_X(IADD, ir_operand(m, piece, IR_ACCESS_ADDRESS), IR_K(8 * first)));
        ir_set_operand(m, piece, IR_ACCESS_ADDRESS, address);
        ir_literals(m, piece)[IR_MEMORY_ALIGNMENT] = IR_MIN(ir_literal(m, piece, IR_MEMORY_ALIGNMENT), 16);
    }
}

static ir_id split_access(ir_builder *b, ir_id id, ir_id value, bool to_words)
{
    ir_module *m = b->m;
    ir_id type = ir_type_of(m, value);
    ir_id scalar = ir_scalar_type(m, type);
    uint32_t total = ir_shape_of_type(m, type).lanes;
    ir_id lanes[IR_MAX_LANES];
    for (uint32_t first = 0; first < total; first += 2) {
        uint32_t count = IR_MIN(total - first, 2);
        ir_id stored = value == id ? IR_NONE : (to_words ? ir_build_words : ir_build_lanes)(b, value, first, count);
        ir_id loaded = to_words ? ir_words_type(m, 2 * count) : ir_vector_type(m, scalar, count);
        ir_id piece = ir_build_variant(b, id, stored ? IR_NONE : loaded, ir_operand_count(m, id) - 1, stored);
        move_on(b, piece, first, to_words);
        for (uint32_t i = 0; !stored && i < count; i++)
            lanes[first + i] = to_words ? ir_lane_from_words(b, scalar, piece, i) : ir_build_lane(b, piece, i);
    }
    return value == id ? ir_from_lanes(b, type, lanes) : IR_NONE;
}

/* Ids and sizes fit 32 bits on a device that has no more. */
static ir_id narrow_system_value(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id type = ir_type_of(m, id);
    uint32_t count = ir_shape_of(m, id).lanes;
    uint32_t built_in = ir_op_of(m, id) == IR_OP_BALLOT_MASK ? SpvBuiltInSubgroupEqMask : ir_literal(m, id, 0);
    bool is_mask = built_in >= SpvBuiltInSubgroupEqMask && built_in <= SpvBuiltInSubgroupLtMask;
    if (ir_shape_of(m, id).kind != IR_KIND_INT || (is_mask && count > 2))
        return id;
    ir_id words = ir_build_variant(b, id, ir_words_type(m, is_mask ? 2 * count : count), 0, IR_NONE);
    ir_id scalar = ir_scalar_type(m, type);
    ir_id zero = ir_constant_u32(m, 0);
    ir_id lanes[IR_MAX_LANES];
    for (uint32_t i = 0; i < count; i++)
        lanes[i] = is_mask ? ir_lane_from_words(b, scalar, words, i)
                           : ir_join_words(b, scalar, ir_build_lane(b, words, i), zero);
    return ir_from_lanes(b, type, lanes);
}

ir_id ir_split_wide_access(ir_builder *b, ir_id id, bool to_words)
{
    const ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_SYSTEM_VALUE || op == IR_OP_VOLATILE_VALUE || op == IR_OP_BALLOT_MASK)
        return to_words && ir_is_wide(m, id) ? narrow_system_value(b, id) : id;
    bool is_io = ir_is_io_op(op) && op != IR_OP_LOAD_INTERPOLATED && !(ir_io_of(m, id).flags & IR_IO_COMPACT);
    if (!is_io && op != IR_OP_LOAD_MEMORY && op != IR_OP_STORE_MEMORY)
        return id;
    ir_id value = ir_type_of(m, id) ? id : ir_operand(m, id, ir_operand_count(m, id) - 1);
    return ir_is_wide(m, value) ? split_access(b, id, value, to_words) : id;
}
