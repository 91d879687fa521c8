/* Float operations on whole vectors and matrices. Each is computed in double precision and rounded once. */
#include "ir/evaluate_parts.h"

#include <math.h>

typedef struct numbers {
    double at[2 * IR_MAX_LANES];
    uint32_t undefined;
} numbers;

static double dot(const double *a, const double *b, uint32_t count)
{
    double sum = a[0] * b[0];
    for (uint32_t i = 1; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static double length(const double *v, uint32_t count)
{
    double square = dot(v, v, count);
    if (isnormal(square) || isnan(square))
        return sqrt(square);
    double sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum = hypot(sum, v[i]);
    return sum;
}

/* OpenCL keeps a zero vector, and lets infinite components outweigh all others. */
static void normalize(double *v, uint32_t count, bool is_opencl, numbers *out)
{
    double size = length(v, count);
    if (is_opencl && isinf(size)) {
        bool has_infinity = false;
        for (uint32_t i = 0; i < count; i++)
            has_infinity |= isinf(v[i]) != 0;
        for (uint32_t i = 0; i < count; i++)
            v[i] = has_infinity ? copysign(isinf(v[i]) ? 1 : 0, v[i]) : v[i] / 4;
        size = length(v, count);
    }
    for (uint32_t i = 0; i < count; i++)
        out->at[i] = is_opencl && size == 0 ? v[i] : v[i] / size;
}

static void refract(const numbers *in, uint32_t count, numbers *out)
{
    double eta = in[2].at[0];
    double cosine = dot(in[1].at, in[0].at, count);
    double k = 1 - eta * eta * (1 - cosine * cosine);
    for (uint32_t i = 0; i < count; i++)
        out->at[i] = k < 0 ? 0 : eta * in[0].at[i] - (eta * cosine + sqrt(k)) * in[1].at[i];
}

static void cross(const numbers *in, numbers *out)
{
    uint32_t undefined = in[0].undefined | in[1].undefined;
    out->undefined = 0;
    out->at[3] = 0;
    for (uint32_t i = 0; i < 3; i++) {
        uint32_t j = (i + 1) % 3;
        uint32_t k = (i + 2) % 3;
        out->at[i] = in[0].at[j] * in[1].at[k] - in[1].at[j] * in[0].at[k];
        out->undefined |= ((undefined >> j | undefined >> k) & 1) << i;
    }
}

/* A matrix of rows by inner, times one of inner by columns. */
static void multiply(const numbers *in, uint32_t rows, uint32_t inner, uint32_t columns, numbers *out)
{
    out->undefined = 0;
    for (uint32_t column = 0; column < columns; column++) {
        for (uint32_t row = 0; row < rows; row++) {
            double sum = -0.0;
            uint32_t undefined = 0;
            for (uint32_t k = 0; k < inner; k++) {
                sum += in[0].at[k * rows + row] * in[1].at[column * inner + k];
                undefined |= in[0].undefined >> (k * rows + row) | in[1].undefined >> (column * inner + k);
            }
            out->at[column * rows + row] = sum;
            out->undefined |= (undefined & 1) << (column * rows + row);
        }
    }
}

/* Of the rows and columns whose bits are set. Recurses once per column. */
static double minor_of(const double *matrix, uint32_t size, uint32_t rows, uint32_t columns)
{
    if (!columns)
        return 1;
    uint32_t column = (uint32_t)ir_highest_bit(columns & (0 - columns));
    double sum = -0.0;
    double sign = 1;
    for (uint32_t row = 0; row < size; row++) {
        if (rows >> row & 1) {
            double rest = minor_of(matrix, size, rows & ~(1U << row), columns & (columns - 1));
            sum += sign * matrix[column * size + row] * rest;
            sign = -sign;
        }
    }
    return sum;
}

static void invert(const double *matrix, uint32_t size, numbers *out)
{
    uint32_t all = ir_lane_mask(size);
    double determinant = minor_of(matrix, size, all, all);
    for (uint32_t column = 0; column < size; column++) {
        for (uint32_t row = 0; row < size; row++) {
            double minor = minor_of(matrix, size, all & ~(1U << column), all & ~(1U << row));
            out->at[column * size + row] = ((row + column) % 2 ? -minor : minor) / determinant;
        }
    }
    if (determinant == 0)
        out->undefined = UINT32_MAX;
}

/* modf and frexp. The exponents are integers, so they go straight to the result. */
static void split(const ir_operation *operation, const numbers *in, ir_lanes *result)
{
    uint32_t count = operation->result.rows;
    uint32_t undefined = in->undefined;
    double parts[2 * IR_MAX_LANES] = {0};
    int exponents[IR_MAX_LANES] = {0};
    for (uint32_t i = 0; i < count; i++) {
        double x = in->at[i];
        if (operation->op == IR_OP_MODF) {
            parts[i] = modf(x, &parts[count + i]);
        } else {
            parts[i] = isfinite(x) ? frexp(x, &exponents[i]) : x;
            undefined |= (uint32_t)(!isfinite(x) && !(operation->flags & IR_OPENCL)) << i;
        }
    }
    ir_narrow_floats(operation, parts, result->lane, 2 * count);
    for (uint32_t i = 0; operation->op == IR_OP_FREXP && i < count; i++)
        result->lane[count + i] = (uint64_t)exponents[i] & ir_bit_mask(operation->exponent_bits);
    result->undefined = undefined | undefined << count;
}

static bool compute_geometry(const ir_operation *operation, numbers *in, numbers *out)
{
    uint32_t count = operation->operands[0].rows;
    switch (operation->op) {
    case IR_OP_DOT:
        out->at[0] = dot(in[0].at, in[1].at, count);
        return true;
    case IR_OP_LENGTH:
    case IR_OP_FAST_LENGTH:
        out->at[0] = length(in[0].at, count);
        return true;
    case IR_OP_DISTANCE:
    case IR_OP_FAST_DISTANCE:
        for (uint32_t i = 0; i < count; i++)
            in[0].at[i] -= in[1].at[i];
        out->at[0] = length(in[0].at, count);
        return true;
    case IR_OP_NORMALIZE:
    case IR_OP_FAST_NORMALIZE:
        normalize(in[0].at, count, operation->op == IR_OP_FAST_NORMALIZE || operation->flags & IR_OPENCL, out);
        return true;
    case IR_OP_CROSS:
        cross(in, out);
        return true;
    case IR_OP_REFLECT:
        for (uint32_t i = 0; i < count; i++)
            out->at[i] = in[0].at[i] - 2 * dot(in[1].at, in[0].at, count) * in[1].at[i];
        return true;
    case IR_OP_FACE_FORWARD:
        for (uint32_t i = 0; i < count; i++)
            out->at[i] = dot(in[2].at, in[1].at, count) < 0 ? in[0].at[i] : -in[0].at[i];
        return true;
    case IR_OP_REFRACT:
        refract(in, count, out);
        return true;
    default:
        return false;
    }
}

static bool compute_matrix(const ir_operation *operation, const numbers *in, numbers *out)
{
    ir_grid result = operation->result;
    ir_grid first = operation->operands[0];
    switch (operation->op) {
    case IR_OP_VECTOR_SCALE:
    case IR_OP_MATRIX_SCALE:
        multiply(in, ir_grid_size(result), 1, 1, out);
        return true;
    case IR_OP_VECTOR_MATRIX:
        multiply(in, 1, first.rows, result.rows, out);
        return true;
    case IR_OP_MATRIX_VECTOR:
    case IR_OP_MATRIX_MATRIX:
    case IR_OP_OUTER_PRODUCT:
        multiply(in, result.rows, first.columns, result.columns, out);
        return true;
    case IR_OP_DETERMINANT:
        out->at[0] = minor_of(in->at, first.rows, ir_lane_mask(first.rows), ir_lane_mask(first.rows));
        return true;
    case IR_OP_INVERSE:
        invert(in->at, first.rows, out);
        return true;
    default:
        return false;
    }
}

bool ir_evaluate_linear(const ir_operation *operation, const ir_lanes *operands, ir_lanes *result)
{
    numbers in[IR_MAX_EVALUATED_OPERANDS];
    numbers out;
    out.undefined = 0;
    for (uint32_t i = 0; i < operation->operand_count; i++) {
        ir_grid grid = operation->operands[i];
        ir_widen_floats(operation, grid.bits, operands[i].lane, in[i].at, ir_grid_size(grid));
        in[i].undefined = operands[i].undefined & ir_lane_mask(ir_grid_size(grid));
        if (in[i].undefined)
            out.undefined = UINT32_MAX;
    }
    if (operation->op == IR_OP_MODF || operation->op == IR_OP_FREXP) {
        split(operation, in, result);
        return true;
    }
    if (!compute_geometry(operation, in, &out) && !compute_matrix(operation, in, &out))
        return false;
    ir_narrow_floats(operation, out.at, result->lane, ir_grid_size(operation->result));
    result->undefined = out.undefined & ir_lane_mask(ir_grid_size(operation->result));
    return true;
}
