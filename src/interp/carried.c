/* Carried instructions of the core set that belong to no larger family: hints, and integer arithmetic of vendors. */
#include "interp/machine.h"

static void check_assumption(ir_subgroup *s, ir_id id)
{
    IR_FOR_EACH_LANE(s, lane) {
        ir_scalar holds = ir_read(s, ir_argument(s, id, 0), 0, lane);
        if (!holds.bits && !holds.undefined)
            ir_stop_fault(s, lane, IR_FAULT_UNREACHABLE, "an assumption is false");
    }
}

static void read_clock(ir_subgroup *s, ir_id id)
{
    ir_fill_cells(s, id, ir_scalar_of(0, true));
}

ir_op ir_lanewise_equivalent(uint32_t opcode)
{
    /* clang-format off */
    switch (opcode) {
    case SpvOpUCountLeadingZerosINTEL:  return IR_OP_CLZ;
    case SpvOpUCountTrailingZerosINTEL: return IR_OP_CTZ;
    case SpvOpAbsISubINTEL:             return IR_OP_S_ABS_DIFF;
    case SpvOpAbsUSubINTEL:             return IR_OP_U_ABS_DIFF;
    case SpvOpIAddSatINTEL:             return IR_OP_S_ADD_SAT;
    case SpvOpUAddSatINTEL:             return IR_OP_U_ADD_SAT;
    case SpvOpISubSatINTEL:             return IR_OP_S_SUB_SAT;
    case SpvOpUSubSatINTEL:             return IR_OP_U_SUB_SAT;
    case SpvOpIAverageINTEL:            return IR_OP_S_HADD;
    case SpvOpUAverageINTEL:            return IR_OP_U_HADD;
    case SpvOpIAverageRoundedINTEL:     return IR_OP_S_RHADD;
    case SpvOpUAverageRoundedINTEL:     return IR_OP_U_RHADD;
    case SpvOpIMul32x16INTEL:           return IR_OP_IMUL;
    case SpvOpUMul32x16INTEL:           return IR_OP_IMUL;
    default:                            return IR_OP_NONE;
    }
    /* clang-format on */
}

static void run_equivalent(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    uint32_t opcode = ir_carried_opcode(m, id);
    for (uint32_t i = 0; i < ir_cell_count(s, id); i++) {
        IR_FOR_EACH_LANE(s, lane) {
            ir_scalar a = ir_read(s, ir_argument(s, id, 0), i, lane);
            ir_scalar b = ir_read(s, ir_argument(s, id, ir_operand_count(m, id) - 1), i, lane);
            if (opcode == SpvOpIMul32x16INTEL)
                b.bits = (uint32_t)ir_sign_extend(b.bits, 16);
            else if (opcode == SpvOpUMul32x16INTEL)
                b.bits &= UINT16_MAX;
            ir_write(s, id, i, lane,
                     ir_combine_scalars(s->machine, ir_lanewise_equivalent(opcode), ir_shape_of(m, id), a, b));
        }
    }
}

ir_handler ir_carried_handler(ir_machine *machine, ir_id id)
{
    uint32_t opcode = ir_carried_opcode(machine->m, id);
    switch (opcode) {
    case SpvOpLifetimeStart:
    case SpvOpLifetimeStop:
    case SpvOpUntypedPrefetchKHR:
    case SpvOpBeginInvocationInterlockEXT: /* No two fragments overlap. */
    case SpvOpEndInvocationInterlockEXT:
        return ir_do_nothing;
    case SpvOpExpectKHR:
    case SpvOpArithmeticFenceEXT:
        return ir_run_copy;
    case SpvOpAssumeTrueKHR:
        return check_assumption;
    case SpvOpReadClockKHR:
        return read_clock;
    default:
        return ir_lanewise_equivalent(opcode) == IR_OP_NONE ? NULL : run_equivalent;
    }
}
