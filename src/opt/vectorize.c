#include "opt/vectorize.h"

#include "analysis/demand.h"

#include <string.h>

enum { MAX_DEPTH = 6, MOST_OPERANDS = 3, MAX_PATH = 8, COMMON_LANES = 4 };

/* Scalars that are to be the lanes of a vector. */
typedef struct bundle {
    uint32_t count;
    ir_id items[IR_MAX_LANES];
} bundle;

bool ir_is_lanewise(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    if ((!ir_has_trait(m, id, IR_PER_LANE) && op != IR_OP_SELECT && op != IR_OP_BITCAST) || op == IR_OP_SIGN_SELECT ||
        ir_is_global(m, id) || ir_has_flag(m, id, IR_DISTINCT | IR_ROUNDING) || !ir_shape_of(m, id).kind)
        return false;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_operand(m, id, i);
        bool is_one_condition = op == IR_OP_SELECT && ir_type_of(m, operand) == IR_BOOL;
        if ((ir_shape_of(m, operand).lanes != ir_shape_of(m, id).lanes && !is_one_condition) ||
            !ir_can_compute_with(m, ir_type_of(m, operand)))
            return false;
    }
    return ir_can_compute_with(m, ir_type_of(m, id));
}

/* ---- Extracted lanes */

static uint32_t last_index(const ir_module *m, ir_id extract)
{
    return ir_literal(m, extract, ir_literal_count(m, extract) - 1);
}

/* The type of what an extract takes from, `levels` up. */
static ir_id holder_type(const ir_module *m, ir_id extract, uint32_t levels)
{
    ir_id type = ir_type_of(m, ir_operand(m, extract, 0));
    for (uint32_t i = 0; i + levels < ir_literal_count(m, extract); i++)
        type = ir_part_type(m, type, ir_literal(m, extract, i));
    return type;
}

static bool is_lane(const ir_module *m, ir_id id)
{
    return ir_op_of(m, id) == IR_OP_EXTRACT && !ir_is_global(m, id) && ir_literal_count(m, id) <= MAX_PATH &&
           !ir_has_flag(m, id, IR_DISTINCT) && ir_shape_of_type(m, holder_type(m, id, 1)).kind;
}

/* Of two lanes. */
static bool share_holder(const ir_module *m, ir_id a, ir_id b, uint32_t levels)
{
    uint32_t count = ir_literal_count(m, a);
    return ir_operand(m, a, 0) == ir_operand(m, b, 0) && count == ir_literal_count(m, b) && count >= levels &&
           !memcmp(ir_literals(m, a), ir_literals(m, b), (count - levels) * sizeof(uint32_t));
}

static ir_id build_holder(ir_builder *b, ir_id extract, uint32_t levels)
{
    ir_module *m = b->m;
    uint32_t path[MAX_PATH];
    uint32_t count = ir_literal_count(m, extract) - levels;
    if (!count)
        return ir_operand(m, extract, 0);
    memcpy(path, ir_literals(m, extract), count * sizeof *path);
    return ir_build(b, IR_RECIPE(.op = IR_OP_EXTRACT, .flags = ir_at(m, extract)->flags & IR_RELAXED,
                                 .type = holder_type(m, extract, levels), IR_OPERANDS(ir_operand(m, extract, 0)),
                                 .literals = path, .literal_count = count));
}

static bool are_lanes_of_one_vector(const ir_module *m, const bundle *scalars)
{
    for (uint32_t i = 0; i < scalars->count; i++)
        if (!is_lane(m, scalars->items[i]) || !share_holder(m, scalars->items[0], scalars->items[i], 1))
            return false;
    return true;
}

/* ---- Bundles */

static bool is_splat(const bundle *scalars)
{
    for (uint32_t i = 1; i < scalars->count; i++)
        if (scalars->items[i] != scalars->items[0])
            return false;
    return true;
}

static bool is_same_operation(const ir_module *m, ir_id a, ir_id b)
{
    if (ir_op_of(m, a) != ir_op_of(m, b) || ir_type_of(m, a) != ir_type_of(m, b) ||
        ir_at(m, a)->flags != ir_at(m, b)->flags || ir_operand_count(m, a) != ir_operand_count(m, b))
        return false;
    for (uint32_t i = 0; i < ir_operand_count(m, a); i++)
        if (ir_type_of(m, ir_operand(m, a, i)) != ir_type_of(m, ir_operand(m, b, i)))
            return false;
    return true;
}

/* Only within one region, so that no work moves into a loop. */
static bool can_join(const ir_builder *b, const bundle *scalars, uint32_t depth)
{
    const ir_module *m = b->m;
    for (uint32_t i = 0; i < scalars->count; i++) {
        ir_id item = scalars->items[i];
        if (ir_use_count(m, item) != 1 || ir_parent(m, item) != ir_parent(m, b->before) ||
            (i && (item == scalars->items[i - 1] || !is_same_operation(m, scalars->items[0], item))))
            return false;
    }
    return depth < MAX_DEPTH && ir_is_lanewise(m, scalars->items[0]);
}

static bundle operands_of(const ir_module *m, const bundle *scalars, uint32_t index)
{
    bundle operands = {.count = scalars->count};
    for (uint32_t i = 0; i < scalars->count; i++)
        operands.items[i] = ir_operand(m, scalars->items[i], index);
    return operands;
}

static bool repeats_operands(const ir_module *m, const bundle *scalars, uint32_t index)
{
    for (uint32_t i = 0; index && i < scalars->count; i++)
        if (ir_operand(m, scalars->items[i], index) != ir_operand(m, scalars->items[i], index - 1))
            return false;
    return index;
}

/* The operand of a product or a select that can stay one scalar, or MOST_OPERANDS. */
static uint32_t scalar_operand(const ir_module *m, const bundle *scalars)
{
    ir_op op = ir_op_of(m, scalars->items[0]);
    uint32_t candidates = op == IR_OP_FMUL ? 2 : op == IR_OP_SELECT && m->version >= SPV_VERSION(1, 4);
    while (candidates--) {
        bundle operands = operands_of(m, scalars, candidates);
        if (is_splat(&operands) && !repeats_operands(m, scalars, 1))
            return candidates;
    }
    return MOST_OPERANDS;
}

static int cost_of_lanes(const ir_module *m, const bundle *lanes)
{
    bool is_whole = ir_shape_of_type(m, holder_type(m, lanes->items[0], 1)).lanes == lanes->count;
    int cost = ir_literal_count(m, lanes->items[0]) > 1;
    for (uint32_t i = 0; i < lanes->count; i++) {
        is_whole &= last_index(m, lanes->items[i]) == i;
        cost -= ir_use_count(m, lanes->items[i]) == 1 && (!i || lanes->items[i] != lanes->items[i - 1]);
    }
    return cost + !is_whole;
}

/* How many more instructions there will be once these are a vector, and each has lost a user. */
static int cost_of_vector(const ir_builder *b, const bundle *scalars, uint32_t depth)
{
    const ir_module *m = b->m;
    if (can_join(b, scalars, depth)) {
        int cost = 1 - (int)scalars->count;
        uint32_t kept = scalar_operand(m, scalars);
        for (uint32_t i = 0; i < ir_operand_count(m, scalars->items[0]); i++) {
            bundle operands = operands_of(m, scalars, i);
            cost += i == kept || repeats_operands(m, scalars, i) ? 0 : cost_of_vector(b, &operands, depth + 1);
        }
        return cost;
    }
    if (are_lanes_of_one_vector(m, scalars))
        return IR_MIN(cost_of_lanes(m, scalars), 1);
    for (uint32_t i = 0; i < scalars->count; i++)
        if (!ir_is_known(m, scalars->items[i]))
            return 1;
    return 0;
}

static ir_id build_vector(ir_builder *b, const bundle *scalars, uint32_t depth);

static ir_id build_joined(ir_builder *b, const bundle *scalars, ir_id type, uint32_t depth)
{
    ir_module *m = b->m;
    ir_id model = scalars->items[0];
    uint32_t kept = scalar_operand(m, scalars);
    ir_id operands[MOST_OPERANDS] = {0};
    for (uint32_t i = 0; i < ir_operand_count(m, model); i++) {
        bundle column = operands_of(m, scalars, i);
        if (i == kept)
            operands[i] = column.items[0];
        else
            operands[i] = repeats_operands(m, scalars, i) ? operands[i - 1] : build_vector(b, &column, depth + 1);
    }
    uint32_t flags = ir_at(m, model)->flags & ~(uint32_t)IR_ROOMY;
    if (ir_op_of(m, model) == IR_OP_FMUL && kept != MOST_OPERANDS)
        return ir_build(b, IR_RECIPE(IR_OP_VECTOR_SCALE, flags, type, IR_OPERANDS(operands[1 - kept], operands[kept])));
    return ir_build(b, IR_RECIPE(ir_op_of(m, model), flags, type, .operands = operands,
                                 .operand_count = ir_operand_count(m, model)));
}

static ir_id build_vector(ir_builder *b, const bundle *scalars, uint32_t depth)
{
    ir_module *m = b->m;
    ir_id type = ir_vector_type(m, ir_type_of(m, scalars->items[0]), scalars->count);
    if (can_join(b, scalars, depth))
        return build_joined(b, scalars, type, depth);
    uint32_t flags = IR_RELAXED;
    for (uint32_t i = 0; i < scalars->count; i++)
        flags &= ir_at(m, scalars->items[i])->flags;
    if (!are_lanes_of_one_vector(m, scalars) || cost_of_lanes(m, scalars) > 1)
        return ir_build(
            b, IR_RECIPE(IR_OP_CONSTRUCT, flags, type, .operands = scalars->items, .operand_count = scalars->count));
    uint32_t picks[IR_MAX_LANES];
    for (uint32_t i = 0; i < scalars->count; i++)
        picks[i] = last_index(m, scalars->items[i]);
    ir_id vector = build_holder(b, scalars->items[0], 1);
    return ir_build(b, IR_RECIPE(IR_OP_SHUFFLE, flags, type, IR_OPERANDS(vector, vector), .literals = picks,
                                 .literal_count = scalars->count));
}

/* ---- Constructs */

/* The operands from `first` on that are scalars made in the same way. */
static bundle run_from(const ir_module *m, ir_id construct, uint32_t first)
{
    bundle run = {1, {ir_operand(m, construct, first)}};
    uint32_t count = ir_operand_count(m, construct);
    while (first + run.count < count && ir_shape_of(m, run.items[0]).lanes == 1) {
        ir_id next = ir_operand(m, construct, first + run.count);
        if (ir_op_of(m, next) != ir_op_of(m, run.items[0]) || ir_shape_of(m, next).lanes != 1)
            break;
        run.items[run.count++] = next;
    }
    if (run.count != ir_shape_of(m, construct).lanes)
        run.count = IR_MIN(run.count, COMMON_LANES);
    return run;
}

static ir_id join_runs(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    bundle pieces = {0};
    for (uint32_t i = 0; i < ir_operand_count(m, id);) {
        bundle run = run_from(m, id, i);
        bool is_all = run.count == ir_shape_of(m, id).lanes;
        bool pays = run.count > 1 && !ir_is_global(m, run.items[0]) && cost_of_vector(b, &run, 0) < is_all;
        pieces.items[pieces.count++] = pays ? build_vector(b, &run, 0) : run.items[0];
        i += pays ? run.count : 1;
    }
    if (pieces.count == ir_operand_count(m, id))
        return id;
    if (pieces.count == 1)
        return pieces.items[0];
    return ir_build(b, IR_RECIPE(IR_OP_CONSTRUCT, ir_at(m, id)->flags & IR_RELAXED, ir_type_of(m, id),
                                 .operands = pieces.items, .operand_count = pieces.count));
}

/* The lane in the first place, if each column holds one lane of all the vectors in an aggregate. */
static ir_id transposed_corner(const ir_module *m, ir_id matrix, int *savings)
{
    ir_id corner = IR_NONE;
    for (uint32_t i = 0; i < ir_operand_count(m, matrix); i++) {
        ir_id column = ir_operand(m, matrix, i);
        if (ir_op_of(m, column) != IR_OP_CONSTRUCT || ir_use_count(m, column) != 1 ||
            ir_operand_count(m, column) != ir_shape_of(m, column).lanes)
            return IR_NONE;
        ++*savings;
        for (uint32_t j = 0; j < ir_operand_count(m, column); j++) {
            ir_id lane = ir_operand(m, column, j);
            corner = corner ? corner : lane;
            if (!is_lane(m, lane) || !share_holder(m, corner, lane, 2) || last_index(m, lane) != i ||
                ir_literal(m, lane, ir_literal_count(m, lane) - 2) != j)
                return IR_NONE;
            *savings += ir_use_count(m, lane) == 1;
        }
    }
    return corner;
}

static ir_id as_transpose(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    int savings = 0;
    ir_id corner = transposed_corner(m, id, &savings);
    if (!corner)
        return id;
    ir_id row_type = holder_type(m, corner, 1);
    uint32_t count = ir_shape_of(m, ir_operand(m, id, 0)).lanes;
    if (ir_op_of(m, holder_type(m, corner, 2)) == IR_OP_TYPE_STRUCT || count > COMMON_LANES ||
        ir_shape_of_type(m, row_type).lanes != ir_operand_count(m, id) || savings <= (int)count + 1)
        return id;
    ir_id source = build_holder(b, corner, 2);
    ir_id rows[COMMON_LANES];
    for (uint32_t i = 0; i < count; i++)
        rows[i] = ir_build_extract(b, source, i);
    ir_id type = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_MATRIX, IR_OPERANDS(row_type), IR_LITERALS(count)));
    uint32_t flags = ir_at(m, id)->flags & IR_RELAXED;
    source = ir_build(b, IR_RECIPE(IR_OP_CONSTRUCT, flags, type, .operands = rows, .operand_count = count));
    return ir_build(b, IR_RECIPE(IR_OP_TRANSPOSE, flags, ir_type_of(m, id), IR_OPERANDS(source)));
}

ir_id ir_vectorize_construct(ir_builder *b, ir_id id)
{
    const ir_module *m = b->m;
    if (ir_shape_of(m, id).kind)
        return join_runs(b, id);
    return ir_op_of(m, ir_type_of(m, id)) == IR_OP_TYPE_MATRIX ? as_transpose(b, id) : id;
}

/* ---- Sums */

typedef struct sum {
    ir_id root;
    bundle terms;
    uint32_t addition_count;
} sum;

static bool is_step_of(const ir_module *m, const sum *s, ir_id id, ir_op op)
{
    return ir_op_of(m, id) == op && ir_use_count(m, id) == 1 && ir_parent(m, id) == ir_parent(m, s->root) &&
           ir_at(m, id)->flags == ir_at(m, s->root)->flags;
}

static bool find_terms(const ir_module *m, sum *s, ir_id addition)
{
    if (++s->addition_count == COMMON_LANES)
        return false;
    for (uint32_t i = 2; i--;) {
        ir_id term = ir_operand(m, addition, i);
        if (is_step_of(m, s, term, IR_OP_FADD)) {
            if (!find_terms(m, s, term))
                return false;
        } else if (is_step_of(m, s, term, IR_OP_FMUL)) {
            s->terms.items[s->terms.count++] = term;
        } else {
            return false;
        }
    }
    return true;
}

/* Splits the products into the lanes of the vector that `model` is from, in order, and their other factors. */
static bool split_terms(const ir_module *m, const bundle *terms, ir_id model, bundle factors[2])
{
    if (!is_lane(m, model) || ir_shape_of_type(m, holder_type(m, model, 1)).lanes != terms->count)
        return false;
    factors[0] = factors[1] = (bundle){.count = terms->count};
    for (uint32_t i = 0; i < terms->count; i++) {
        ir_id lane = ir_operand(m, terms->items[i], 0);
        uint32_t side = !is_lane(m, lane) || !share_holder(m, model, lane, 1);
        lane = ir_operand(m, terms->items[i], side);
        if (!is_lane(m, lane) || !share_holder(m, model, lane, 1) || factors[0].items[last_index(m, lane)])
            return false;
        factors[0].items[last_index(m, lane)] = lane;
        factors[1].items[last_index(m, lane)] = ir_operand(m, terms->items[i], 1 - side);
    }
    return true;
}

/* A longer sum is a chain of multiply-adds, to which each dot product in the middle would add a step. */
ir_id ir_vectorize_sum(ir_builder *b, ir_id id, ir_float_freedoms *freedoms)
{
    ir_module *m = b->m;
    sum s = {.root = id};
    bundle factors[2];
    if (ir_shape_of(m, id).lanes != 1 || !find_terms(m, &s, id) ||
        (!split_terms(m, &s.terms, ir_operand(m, s.terms.items[0], 0), factors) &&
         !split_terms(m, &s.terms, ir_operand(m, s.terms.items[0], 1), factors)))
        return id;
    int cost = cost_of_vector(b, &factors[0], 0) + cost_of_vector(b, &factors[1], 0);
    if (cost >= 2 * (int)s.terms.count - 2 ||
        !ir_has_float_freedoms(freedoms, m, id, IR_ALLOW_CONTRACT | IR_ALLOW_REASSOCIATE | IR_NO_SIGNED_ZERO))
        return id;
    bool is_square = !memcmp(factors[0].items, factors[1].items, sizeof factors[0].items);
    ir_id first = build_vector(b, &factors[0], 0);
    ir_id second = is_square ? first : build_vector(b, &factors[1], 0);
    return ir_build(b, IR_RECIPE(IR_OP_DOT, ir_at(m, id)->flags, ir_type_of(m, id), IR_OPERANDS(first, second)));
}
