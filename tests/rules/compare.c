/* Runs an instance on batches of inputs, with the evaluator that the interpreter uses. */
#include "rule_tests.h"

#include "ir/notes.h"
#include "ir/operation.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAX_COLUMNS = 48, RANDOM_BATCHES = 2 };

/* One value in each sample, lane after lane. */
typedef struct column {
    ir_id id;
    ir_shape scalar;
    uint32_t lanes;
    uint64_t bits[IR_MAX_BATCH];
    uint8_t undefined[IR_MAX_BATCH];
} column;

typedef struct table {
    instance *in;
    uint32_t count, original_count; /* The first columns are those that the original needs. */
    uint32_t samples;
    column columns[MAX_COLUMNS];
} table;

static column *column_of(table *t, ir_id id)
{
    const ir_module *m = t->in->m;
    for (uint32_t i = 0; i < t->count; i++)
        if (t->columns[i].id == id)
            return &t->columns[i];
    for (uint32_t i = 0; !ir_is_constant(m, id) && i < ir_operand_count(m, id); i++)
        column_of(t, ir_operand(m, id, i));
    column *c = &t->columns[t->count++];
    ir_id type = ir_type_of(m, id);
    c->id = id;
    c->scalar = ir_shape_of_type(m, ir_shape_of_type(m, type).kind ? type : ir_operand(m, type, 0));
    c->lanes = ir_lane_count(m, type);
    t->samples = IR_MIN(t->samples, IR_MAX_BATCH / c->lanes);
    memset(c->undefined, 0, sizeof c->undefined);
    uint64_t lanes[IR_MAX_LANES];
    if (ir_known_lanes(m, id, lanes))
        for (uint32_t i = 0; i < IR_MAX_BATCH; i++)
            c->bits[i] = lanes[i % c->lanes];
    return c;
}

static void evaluate_sample(const ir_operation *operation, column *const *operands, column *c, uint32_t sample)
{
    ir_lanes in[IR_MAX_EVALUATED_OPERANDS];
    ir_lanes out;
    for (uint32_t k = 0; k < operation->operand_count; k++) {
        in[k].undefined = 0;
        for (uint32_t i = 0; i < operands[k]->lanes; i++) {
            in[k].lane[i] = operands[k]->bits[sample * operands[k]->lanes + i];
            in[k].undefined |= (uint32_t)(operands[k]->undefined[sample * operands[k]->lanes + i] != 0) << i;
        }
    }
    ir_evaluate_operation(operation, in, &out);
    for (uint32_t i = 0; i < c->lanes; i++) {
        c->bits[sample * c->lanes + i] = out.lane[i];
        c->undefined[sample * c->lanes + i] = out.undefined >> i & 1 ? IR_ALL_UNDEFINED : 0;
    }
}

static void evaluate_column(table *t, column *c)
{
    const ir_module *m = t->in->m;
    ir_operation operation;
    if (!ir_describe_operation(m, c->id, &operation)) {
        const column *scalar = column_of(t, ir_operand(m, c->id, 0));
        for (uint32_t i = 0; i < t->samples * c->lanes; i++) {
            c->bits[i] = scalar->bits[i / c->lanes];
            c->undefined[i] = scalar->undefined[i / c->lanes];
        }
        return;
    }
    operation.flags = ir_is_kernel_module(m) ? IR_OPENCL : 0;
    column *operands[IR_MAX_EVALUATED_OPERANDS];
    ir_batch batches[IR_MAX_EVALUATED_OPERANDS];
    for (uint32_t k = 0; k < operation.operand_count; k++) {
        operands[k] = column_of(t, ir_operand(m, c->id, k));
        batches[k] = (ir_batch){operands[k]->bits, operands[k]->undefined};
    }
    if (ir_has_trait(m, c->id, IR_PER_LANE))
        ir_evaluate_batch(&operation, batches, (ir_batch){c->bits, c->undefined}, t->samples * c->lanes);
    else
        for (uint32_t sample = 0; sample < t->samples; sample++)
            evaluate_sample(&operation, operands, c, sample);
}

/* In an exhaustive run, a sample's number spells out its inputs. */
static void fill_table(table *t, uint32_t first_sample, bool is_exhaustive)
{
    uint32_t shift = 0;
    for (column *c = t->columns; c < t->columns + t->count; c++) {
        if (ir_op_of(t->in->m, c->id) != IR_OP_PARAM) {
            if (!ir_is_constant(t->in->m, c->id))
                evaluate_column(t, c);
            continue;
        }
        for (uint32_t lane = 0; lane < c->lanes; lane++, shift += c->scalar.bits)
            for (uint32_t sample = 0; sample < t->samples; sample++)
                c->bits[sample * c->lanes + lane] = is_exhaustive
                                                        ? (first_sample + sample) >> shift & ir_bit_mask(c->scalar.bits)
                                                        : random_lane(t->in, c->scalar);
    }
}

/* Gives false if the original meets a value that the rule may assume away. Else `scale` is its largest finite one. */
static bool keeps_promises(const table *t, uint32_t sample, double *scale)
{
    uint32_t freedoms = t->in->rule->freedoms;
    for (const column *c = t->columns; freedoms && c < t->columns + t->original_count; c++) {
        for (uint32_t i = 0; c->scalar.kind == IR_KIND_FLOAT && i < c->lanes; i++) {
            double value = ir_float_value(c->bits[sample * c->lanes + i], c->scalar.bits);
            if ((freedoms & IR_NO_NAN && isnan(value)) || (freedoms & IR_NO_INF && isinf(value)))
                return false;
            *scale = isfinite(value) ? fmax(*scale, fabs(value)) : *scale;
        }
    }
    return true;
}

static bool agree(uint32_t freedoms, ir_shape scalar, uint64_t expected, uint64_t found, double scale)
{
    if (expected == found || scalar.kind != IR_KIND_FLOAT)
        return expected == found;
    double a = ir_float_value(expected, scalar.bits);
    double b = ir_float_value(found, scalar.bits);
    if (!isfinite(a) || !isfinite(b))
        return isnan(a) && isnan(b);
    if (a == b)
        return freedoms & IR_NO_SIGNED_ZERO;
    double epsilon = scalar.bits == 16 ? 0x1p-10 : scalar.bits == 32 ? 0x1p-23 : 0x1p-52;
    return freedoms & IR_ALLOW_INEXACT && fabs(a - b) <= 32 * epsilon * scale;
}

static void print_sample(const table *t, uint32_t sample)
{
    for (const column *c = t->columns; c < t->columns + t->count; c++) {
        printf("    %s, %u bits:", ir_op_name(ir_op_of(t->in->m, c->id)), c->scalar.bits);
        for (uint32_t i = sample * c->lanes; i < (sample + 1) * c->lanes; i++) {
            if (c->scalar.kind == IR_KIND_FLOAT)
                printf(" %g", ir_float_value(c->bits[i], c->scalar.bits));
            else
                printf(" %#" PRIx64, c->bits[i]);
            printf("%s", c->undefined[i] ? " (undefined)" : "");
        }
        printf("%s\n", c == t->columns + t->original_count - 1 ? "  <- the original" : "");
    }
}

long compare_values(instance *in, ir_id original, ir_id rewritten, bool is_exhaustive)
{
    table t;
    t.in = in;
    t.count = 0;
    t.samples = is_exhaustive ? IR_MAX_BATCH : IR_MAX_BATCH / 4;
    const column *expected = column_of(&t, original);
    t.original_count = t.count;
    const column *found = column_of(&t, rewritten);
    long compared = 0;
    uint32_t total = is_exhaustive ? 1U << input_bits(in) : RANDOM_BATCHES * t.samples;
    for (uint32_t first = 0; first < total; first += t.samples) {
        fill_table(&t, first, is_exhaustive);
        for (uint32_t sample = 0; sample < t.samples; sample++) {
            double scale = 1;
            if (!keeps_promises(&t, sample, &scale))
                continue;
            for (uint32_t i = sample * expected->lanes; i < (sample + 1) * expected->lanes; i++) {
                if (expected->undefined[i])
                    continue;
                compared++;
                if (found->undefined[i] ||
                    !agree(in->rule->freedoms, expected->scalar, expected->bits[i], found->bits[i], scale)) {
                    print_sample(&t, sample);
                    return -1;
                }
            }
        }
    }
    return compared;
}
