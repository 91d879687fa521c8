/* Extended instructions that have no row, mostly because they take pointers. */
#include "interp/machine.h"

#include <math.h>

/* The set and the instruction's number come before its own operands. */
enum { FIRST = 2 };

static uint32_t number_of(const ir_subgroup *s, ir_id id)
{
    return ir_literal_argument(s, id, 1);
}

static bool is_opencl(const ir_module *m, ir_id id)
{
    return ir_text_is(m, ir_operand(m, id, 0), "OpenCL.std");
}

static ir_shape shape_of_kind(const ir_subgroup *s, ir_id value, ir_kind kind)
{
    ir_shape shape = ir_shape_of(s->machine->m, value);
    if (kind ? shape.kind != kind : shape.kind < IR_KIND_INT)
        ir_stop_malformed(s->machine);
    return shape;
}

/* The low seven bits of the quotient that `remainder` rounds to, with its sign. */
static double low_quotient(double x, double y)
{
    double reduced = fmod(fabs(x), 128 * fabs(y));
    double quotient = fmod(rint(reduced / fabs(y) - remainder(reduced, y) / fabs(y)), 128);
    return isfinite(quotient) ? copysign(quotient, x) * copysign(1, y) : 0;
}

/* Gives the result, and in `second` what goes to memory. `number` is OpenCL's. */
static double compute_two(uint32_t number, double x, double y, uint32_t bits, double *second)
{
    int exponent = 0;
    switch (number) {
    case SpvOpencl_modf:
        return modf(x, second);
    case SpvOpencl_frexp:
        x = isfinite(x) ? frexp(x, &exponent) : x;
        *second = exponent;
        return x;
    case SpvOpencl_fract:
        *second = floor(x);
        if (isnan(x) || isinf(x) || x == 0)
            return isnan(x) ? x : copysign(0, x);
        return fmin(x - *second, ir_float_value(ir_float_bits(1, bits) - 1, bits));
    case SpvOpencl_sincos:
        *second = cos(x);
        return sin(x);
    case SpvOpencl_remquo:
        *second = low_quotient(x, y);
        return remainder(x, y);
    default:
        if (x <= 0 && x == floor(x))
            *second = 0;
        else
            *second = x < 0 && fmod(floor(x), 2) != 0 ? -1 : 1;
        return ir_log_gamma(x);
    }
}

/* (x, [y,] pointer) */
static void run_two_results(ir_subgroup *s, ir_id id)
{
    const ir_module *m = s->machine->m;
    uint32_t number = number_of(s, id);
    if (!is_opencl(m, id))
        number = number == SpvGlsl_Modf ? SpvOpencl_modf : SpvOpencl_frexp;
    uint32_t last = number == SpvOpencl_remquo ? FIRST + 1 : FIRST;
    ir_id target = ir_argument(s, id, last + 1);
    ir_shape shape = shape_of_kind(s, id, IR_KIND_FLOAT);
    bool is_integer = number == SpvOpencl_frexp || number == SpvOpencl_remquo || number == SpvOpencl_lgamma_r;
    uint32_t pointee_bits = ir_is_pointer(m, target) ? ir_shape_of_type(m, ir_pointee(m, target)).bits : 0;
    uint32_t size = is_integer ? (pointee_bits ? pointee_bits / 8 : 4) : shape.bits / 8U;
    IR_FOR_EACH_LANE(s, lane) {
        ir_access access = ir_open_access(s, lane, ir_read_pointer(s, target, lane), true);
        uint64_t stride = access.pointer.matrix.is_row_major ? access.pointer.matrix.stride : size;
        for (uint32_t i = 0; i < shape.lanes; i++) {
            ir_scalar x = ir_read(s, ir_argument(s, id, FIRST), i, lane);
            ir_scalar y = ir_read(s, ir_argument(s, id, last), i, lane);
            double value = ir_float_value(x.bits, shape.bits);
            double second = 0;
            double first = compute_two(number, value, ir_float_value(y.bits, shape.bits), shape.bits, &second);
            bool is_undefined = x.undefined || y.undefined || (is_integer && !isfinite(value) && !is_opencl(m, id));
            uint64_t stored = is_integer ? (uint64_t)(int64_t)second : ir_float_bits(second, shape.bits);
            ir_write(s, id, i, lane, ir_scalar_of(ir_float_bits(first, shape.bits), is_undefined));
            ir_store_scalar(&access, i * stride, size, ir_scalar_of(stored, is_undefined));
        }
    }
}

/* Loads are (offset, pointer, ...) and stores (data, offset, pointer, [rounding]). */
static void run_vector_access(ir_subgroup *s, ir_id id)
{
    static const uint32_t roundings[] = {IR_ROUND_EVEN, IR_ROUND_ZERO, IR_ROUND_UP, IR_ROUND_DOWN};
    uint32_t number = number_of(s, id);
    bool writes = number != SpvOpencl_vloadn && number != SpvOpencl_vload_half && number != SpvOpencl_vload_halfn &&
                  number != SpvOpencl_vloada_halfn;
    bool converts = number != SpvOpencl_vloadn && number != SpvOpencl_vstoren;
    bool is_aligned = number >= SpvOpencl_vloada_halfn;
    ir_id value = writes ? ir_argument(s, id, FIRST) : id;
    ir_shape shape = shape_of_kind(s, value, converts ? IR_KIND_FLOAT : IR_KIND_OTHER);
    uint32_t size = converts ? 2 : shape.bits / 8U;
    uint64_t stride = (uint64_t)size * (is_aligned && shape.lanes == 3 ? 4 : shape.lanes);
    bool has_rounding = writes && ir_operand_count(s->machine->m, id) > FIRST + 3;
    uint32_t rounding = has_rounding ? roundings[ir_literal_argument(s, id, FIRST + 3) % 4] : 0;
    IR_FOR_EACH_LANE(s, lane) {
        ir_pointer base = ir_read_pointer(s, ir_argument(s, id, FIRST + 1U + writes), lane);
        ir_scalar offset = ir_read(s, ir_argument(s, id, FIRST + (uint32_t)writes), 0, lane);
        ir_access access = ir_open_access(s, lane, ir_advance_pointer(s->machine, base, offset, stride), writes);
        for (uint32_t i = 0; i < shape.lanes; i++) {
            ir_scalar part = writes ? ir_read(s, value, i, lane) : ir_load_scalar(&access, (uint64_t)i * size, size);
            if (converts) {
                double exact = ir_float_value(part.bits, writes ? shape.bits : 16);
                part = ir_scalar_of(ir_round_float(exact, writes ? 16 : shape.bits, rounding), part.undefined);
            }
            if (writes)
                ir_store_scalar(&access, (uint64_t)i * size, size, part);
            else
                ir_write(s, id, i, lane, part);
        }
    }
}

/* (x, [y,] mask) */
static void run_shuffle(ir_subgroup *s, ir_id id)
{
    uint32_t sources = number_of(s, id) == SpvOpencl_shuffle2 ? 2 : 1;
    uint32_t lanes = shape_of_kind(s, ir_argument(s, id, FIRST), IR_KIND_OTHER).lanes;
    for (uint32_t i = 0; i < ir_cell_count(s, id); i++) {
        IR_FOR_EACH_LANE(s, lane) {
            ir_scalar choice = ir_read(s, ir_argument(s, id, FIRST + sources), i, lane);
            uint32_t index = (uint32_t)choice.bits % (sources * lanes);
            ir_scalar part = ir_read(s, ir_argument(s, id, FIRST + index / lanes), index % lanes, lane);
            ir_write(s, id, i, lane, choice.undefined ? ir_scalar_of(part.bits, true) : part);
        }
    }
}

/* SPV_AMD_shader_trinary_minmax numbers them from 1: float, unsigned and signed of min, then of max, then of mid. */
static void run_trinary(ir_subgroup *s, ir_id id)
{
    static const ir_op least[] = {IR_OP_FMIN, IR_OP_UMIN, IR_OP_SMIN};
    static const ir_op most[] = {IR_OP_FMAX, IR_OP_UMAX, IR_OP_SMAX};
    ir_machine *machine = s->machine;
    uint32_t number = number_of(s, id) - 1;
    if (number > 8)
        ir_stop_unsupported(s, id);
    ir_op min = least[number % 3];
    ir_op max = most[number % 3];
    ir_shape shape = shape_of_kind(s, id, number % 3 ? IR_KIND_INT : IR_KIND_FLOAT);
    for (uint32_t i = 0; i < shape.lanes; i++) {
        IR_FOR_EACH_LANE(s, lane) {
            ir_scalar x = ir_read(s, ir_argument(s, id, FIRST), i, lane);
            ir_scalar y = ir_read(s, ir_argument(s, id, FIRST + 1), i, lane);
            ir_scalar z = ir_read(s, ir_argument(s, id, FIRST + 2), i, lane);
            ir_scalar low = ir_combine_scalars(machine, min, shape, x, y);
            ir_scalar high = ir_combine_scalars(machine, max, shape, x, y);
            ir_scalar raised = ir_combine_scalars(machine, max, shape, number / 3 == 1 ? high : low, z);
            if (number / 3 != 1)
                raised = number < 3 ? ir_combine_scalars(machine, min, shape, low, z)
                                    : ir_combine_scalars(machine, min, shape, high, raised);
            ir_write(s, id, i, lane, raised);
        }
    }
}

/* Nothing is printed, and the result says that all went well. */
static void run_printf(ir_subgroup *s, ir_id id)
{
    ir_fill_cells(s, id, (ir_scalar){0});
}

static ir_handler opencl_handler(uint32_t number)
{
    switch (number) {
    case SpvOpencl_fract:
    case SpvOpencl_frexp:
    case SpvOpencl_lgamma_r:
    case SpvOpencl_modf:
    case SpvOpencl_remquo:
    case SpvOpencl_sincos:
        return run_two_results;
    case SpvOpencl_shuffle:
    case SpvOpencl_shuffle2:
        return run_shuffle;
    case SpvOpencl_printf:
        return run_printf;
    case SpvOpencl_prefetch:
        return ir_do_nothing;
    default:
        return number >= SpvOpencl_vloadn && number <= SpvOpencl_vstorea_halfn_r ? run_vector_access : NULL;
    }
}

ir_handler ir_extended_handler(ir_machine *machine, ir_id id)
{
    const ir_module *m = machine->m;
    if (ir_carried_opcode(m, id) != SpvOpExtInst)
        return NULL;
    uint32_t number = number_of(&machine->setup, id);
    ir_id set = ir_operand(m, id, 0);
    if (is_opencl(m, id))
        return opencl_handler(number);
    if (ir_text_is(m, set, "GLSL.std.450"))
        return number == SpvGlsl_Modf || number == SpvGlsl_Frexp ? run_two_results : NULL;
    if (ir_text_is(m, set, "SPV_AMD_shader_trinary_minmax"))
        return run_trinary;
    return ir_text_begins(m, set, "NonSemantic.") ? ir_do_nothing : NULL;
}
