/* Derivatives and interpolation. Lanes 0 and 1 of a quad are its first row, and lanes 2 and 3 its second. */
#include "interp/machine.h"

bool ir_quad_neighbours(const ir_subgroup *s, uint32_t lane, uint32_t axis, bool is_coarse, uint32_t pair[2])
{
    pair[0] = lane & ~(is_coarse ? 3U : 1U << axis);
    pair[1] = pair[0] | 1U << axis;
    return ir_mask_has(s->active, pair[0]) && ir_mask_has(s->active, pair[1]);
}

static ir_scalar difference(ir_subgroup *s, ir_id value, uint32_t cell, uint32_t lane, uint32_t axis, bool is_coarse)
{
    uint32_t pair[2];
    if (!ir_quad_neighbours(s, lane, axis, is_coarse, pair))
        return ir_scalar_of(0, true);
    return ir_combine_scalars(s->machine, IR_OP_FSUB, ir_shape_of(s->machine->m, value),
                              ir_read(s, value, cell, pair[1]), ir_read(s, value, cell, pair[0]));
}

/* Those that leave the choice to the implementation are fine ones. */
static void derive(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    ir_op op = ir_op_of(m, id);
    ir_id value = ir_operand(m, id, 0);
    ir_shape shape = ir_shape_of(m, id);
    bool is_coarse = op == IR_OP_DDX_COARSE || op == IR_OP_DDY_COARSE || op == IR_OP_FWIDTH_COARSE;
    bool is_width = op == IR_OP_FWIDTH || op == IR_OP_FWIDTH_FINE || op == IR_OP_FWIDTH_COARSE;
    uint32_t axis = op == IR_OP_DDY || op == IR_OP_DDY_FINE || op == IR_OP_DDY_COARSE;
    for (uint32_t i = 0; i < shape.lanes; i++) {
        IR_FOR_EACH_LANE(s, lane) {
            ir_scalar slope = difference(s, value, i, lane, axis, is_coarse);
            if (is_width) {
                ir_scalar down = difference(s, value, i, lane, 1, is_coarse);
                slope.bits &= ir_bit_mask(shape.bits - 1U);
                down.bits &= ir_bit_mask(shape.bits - 1U);
                slope = ir_combine_scalars(s->machine, IR_OP_FADD, shape, slope, down);
            }
            ir_write(s, id, i, lane, slope);
        }
    }
}

/* Every lane has its inputs, active or not. */
static ir_scalar input_of(ir_subgroup *s, ir_pointer pointer, uint32_t cell, uint32_t lane, ir_shape shape)
{
    ir_access access = ir_open_access(s, lane, pointer, false);
    return ir_load_scalar(&access, (uint64_t)cell * (shape.bits / 8U), shape.bits / 8U);
}

/* A pixel has one sample, at its centre, and inputs are linear over the picture. */
static void interpolate_at(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    ir_shape shape = ir_shape_of(m, id);
    bool is_moved = ir_op_of(m, id) == IR_OP_AT_OFFSET;
    ir_id offset = is_moved ? ir_argument(s, id, 1) : IR_NONE;
    if (s->machine->model != SpvExecutionModelFragment || (is_moved && ir_shape_of(m, offset).kind != IR_KIND_FLOAT))
        ir_stop_unsupported(s, id);
    IR_FOR_EACH_LANE(s, lane) {
        ir_pointer pointer = ir_read_pointer(s, ir_operand(m, id, 0), lane);
        for (uint32_t i = 0; i < shape.lanes; i++) {
            ir_scalar value = input_of(s, pointer, i, lane, shape);
            for (uint32_t axis = 0; is_moved && axis < 2; axis++) {
                ir_scalar before = input_of(s, pointer, i, lane & ~(1U << axis), shape);
                ir_scalar slope = ir_combine_scalars(s->machine, IR_OP_FSUB, shape,
                                                     input_of(s, pointer, i, lane | 1U << axis, shape), before);
                ir_scalar step = ir_read(s, offset, axis, lane);
                step.bits = ir_float_bits(ir_float_value(step.bits, ir_shape_of(m, offset).bits), shape.bits);
                value = ir_combine_scalars(s->machine, IR_OP_FADD, shape, value,
                                           ir_combine_scalars(s->machine, IR_OP_FMUL, shape, slope, step));
            }
            ir_write(s, id, i, lane, value);
        }
    }
}

static void test_helper(ir_subgroup *s, ir_id id)
{
    IR_FOR_EACH_LANE(s, lane)
        ir_write(s, id, 0, lane, ir_scalar_of(ir_mask_has(s->helpers, lane), false));
}

ir_handler ir_quad_handler(ir_machine *machine, ir_id id)
{
    ir_op op = ir_op_of(machine->m, id);
    if (op >= IR_OP_DDX && op <= IR_OP_FWIDTH_COARSE)
        return derive;
    if (ir_op_infos[op].signature == IR_SIGNATURE_INTERPOLATE)
        return interpolate_at;
    return op == IR_OP_IS_HELPER ? test_helper : NULL;
}
