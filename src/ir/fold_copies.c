/* Sees through copies, casts, and composites that are put together only to be taken apart. */
#include "ir/builder.h"

#include <string.h>

/* Searches stop here, so that long chains of inserts stay linear. */
enum { MAX_PATH = 16, MAX_STEPS = 128, LARGEST_REBUILT_AGGREGATE = 16 };

/* A part of a value. */
typedef struct path {
    ir_id value;
    uint32_t count;
    uint32_t indices[MAX_PATH];
} path;

static void descend(path *p, ir_id value, uint32_t levels)
{
    p->value = value;
    p->count -= levels;
    memmove(p->indices, p->indices + levels, p->count * sizeof *p->indices);
}

static bool see_through_construct(const ir_module *m, path *p)
{
    ir_id type = ir_type_of(m, p->value);
    if (!ir_part_count(m, type))
        return false;
    if (ir_operand_count(m, p->value) == ir_part_count(m, type)) {
        ir_id piece = ir_operand(m, p->value, p->indices[0]);
        if (ir_type_of(m, piece) != ir_part_type(m, type, p->indices[0]))
            return false; /* It is a vector of one lane. */
        descend(p, piece, 1);
        return true;
    }
    for (uint32_t i = 0;; i++) {
        ir_id piece = ir_operand(m, p->value, i);
        uint32_t lanes = ir_part_count(m, ir_type_of(m, piece));
        if (p->indices[0] < IR_MAX(lanes, 1)) {
            descend(p, piece, lanes == 0);
            return true;
        }
        p->indices[0] -= IR_MAX(lanes, 1);
    }
}

static bool see_through_insert(const ir_module *m, path *p)
{
    uint32_t count = ir_literal_count(m, p->value);
    for (uint32_t i = 0; i < count && i < p->count; i++) {
        if (ir_literal(m, p->value, i) != p->indices[i]) {
            p->value = ir_operand(m, p->value, 1);
            return true;
        }
    }
    if (count > p->count)
        return false;
    descend(p, ir_operand(m, p->value, 0), count);
    return true;
}

static bool see_through(ir_module *m, path *p, ir_id part_type)
{
    ir_id value = p->value;
    switch (ir_op_of(m, value)) {
    case IR_OP_COMPOSITE:
    case IR_OP_CONSTRUCT:
        return see_through_construct(m, p);
    case IR_OP_INSERT:
        return see_through_insert(m, p);
    case IR_OP_SHUFFLE: {
        uint32_t lane = ir_literal(m, value, p->indices[0]);
        uint32_t first_count = ir_part_count(m, ir_type_of(m, ir_operand(m, value, 0)));
        if (lane == IR_UNDEFINED_LANE)
            *p = (path){ir_undef(m, part_type), 0, {0}};
        else
            *p = (path){ir_operand(m, value, lane >= first_count), 1, {lane < first_count ? lane : lane - first_count}};
        return true;
    }
    case IR_OP_EXTRACT: {
        uint32_t count = ir_literal_count(m, value);
        if (p->count + count > MAX_PATH || ir_type_has_trait(m, ir_type_of(m, value), IR_TYPE_EXOTIC))
            return false;
        memmove(p->indices + count, p->indices, p->count * sizeof *p->indices);
        memcpy(p->indices, ir_literals(m, value), count * sizeof *p->indices);
        p->count += count;
        p->value = ir_operand(m, value, 0);
        return true;
    }
    case IR_OP_COPY_LOGICAL:
        if ((!ir_shape_of_type(m, part_type).kind && ir_op_of(m, part_type) != IR_OP_TYPE_MATRIX) ||
            !ir_can_compute_with(m, ir_type_of(m, value)))
            return false;
        p->value = ir_operand(m, value, 0);
        return true;
    default:
        return false;
    }
}

static ir_id fold_extract(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id whole = ir_operand(m, id, 0);
    if (!ir_has_trait(m, whole, IR_PURE | IR_IS_CONSTANT) || ir_literal_count(m, id) > MAX_PATH)
        return id;
    path p;
    p.value = whole;
    p.count = ir_literal_count(m, id);
    for (uint32_t i = 0; i < p.count; i++)
        p.indices[i] = ir_literal(m, id, i);
    ir_id type = ir_type_of(m, id);
    for (uint32_t steps = 0; steps < MAX_STEPS && p.count && see_through(m, &p, type);)
        steps++;
    if (!p.count)
        return p.value;
    if (p.value == whole)
        return id;
    return ir_build(b, IR_RECIPE(.op = IR_OP_EXTRACT, .flags = ir_at(m, id)->flags, .type = type, IR_OPERANDS(p.value),
                                 .literals = p.indices, .literal_count = p.count));
}

static bool same_literals(const ir_module *m, ir_id a, ir_id b, uint32_t count)
{
    return memcmp(ir_literals(m, a), ir_literals(m, b), count * sizeof(uint32_t)) == 0;
}

/* Whether `part` is an extract that ends in `index`, from the same aggregate as the extract `model`. */
static bool is_sibling_part(const ir_module *m, ir_id part, ir_id model, uint32_t index)
{
    uint32_t count = ir_literal_count(m, model);
    return ir_op_of(m, part) == IR_OP_EXTRACT && ir_operand(m, part, 0) == ir_operand(m, model, 0) &&
           ir_literal_count(m, part) == count && ir_literal(m, part, count - 1) == index &&
           same_literals(m, part, model, count - 1);
}

/* An aggregate that is rebuilt from all the parts of another, or all but one. */
static ir_id fold_aggregate(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id type = ir_type_of(m, id);
    uint32_t count = ir_operand_count(m, id);
    if (!count || count != ir_part_count(m, type))
        return id;
    ir_id model = ir_operand(m, id, ir_op_of(m, ir_operand(m, id, 0)) != IR_OP_EXTRACT && count > 1);
    if (ir_op_of(m, model) != IR_OP_EXTRACT || ir_literal_count(m, model) > MAX_PATH)
        return id;
    uint32_t odd = count;
    for (uint32_t i = 0; i < count; i++) {
        if (is_sibling_part(m, ir_operand(m, id, i), model, i))
            continue;
        if (odd != count || count < 3)
            return id;
        odd = i;
    }
    uint32_t indices[MAX_PATH];
    uint32_t depth = ir_literal_count(m, model) - 1;
    ir_id source = ir_operand(m, model, 0);
    ir_id source_type = ir_type_of(m, source);
    for (uint32_t i = 0; i < depth; i++)
        source_type = ir_part_type(m, source_type, indices[i] = ir_literal(m, model, i));
    if (source_type != type)
        return id;
    if (depth)
        source = ir_build(b, IR_RECIPE(.op = IR_OP_EXTRACT, .type = type, IR_OPERANDS(source), .literals = indices,
                                       .literal_count = depth));
    if (odd == count)
        return source;
    ir_id part = ir_operand(m, id, odd);
    return ir_build(b, IR_RECIPE(.op = IR_OP_INSERT, .type = type, IR_OPERANDS(part, source), IR_LITERALS(odd)));
}

static bool is_spelled_out(const ir_module *m, ir_id value)
{
    return ir_op_of(m, value) == IR_OP_CONSTRUCT || ir_is_known(m, value) || ir_op_of(m, value) == IR_OP_UNDEF;
}

/* Puts the new part among the parts of an aggregate that is spelled out. */
static ir_id rebuild_with_part(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id whole = ir_operand(m, id, 1);
    uint32_t count = ir_part_count(m, ir_type_of(m, id));
    uint32_t depth = ir_literal_count(m, id);
    if (!is_spelled_out(m, whole) || !count || count > LARGEST_REBUILT_AGGREGATE || depth > MAX_PATH)
        return id;
    ir_id parts[LARGEST_REBUILT_AGGREGATE];
    for (uint32_t i = 0; i < count; i++)
        parts[i] = ir_op_of(m, whole) == IR_OP_CONSTRUCT ? ir_operand(m, whole, i) : ir_constant_part(m, whole, i);
    ir_id *changed = &parts[ir_literal(m, id, 0)];
    ir_id part = ir_operand(m, id, 0);
    if (depth > 1) {
        if (!is_spelled_out(m, *changed))
            return id;
        uint32_t indices[MAX_PATH];
        memcpy(indices, ir_literals(m, id), depth * sizeof *indices);
        part = ir_build(b, IR_RECIPE(.op = IR_OP_INSERT, .type = ir_type_of(m, *changed), IR_OPERANDS(part, *changed),
                                     .literals = indices + 1, .literal_count = depth - 1));
    }
    *changed = part;
    return ir_build(b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .flags = ir_at(m, id)->flags & ~(uint32_t)IR_RELAXED,
                                 .type = ir_type_of(m, id), .operands = parts, .operand_count = count));
}

static bool has_same_path(const ir_module *m, ir_id a, ir_id b)
{
    return ir_literal_count(m, a) == ir_literal_count(m, b) && same_literals(m, a, b, ir_literal_count(m, a));
}

static ir_id fold_insert(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id part = ir_operand(m, id, 0);
    ir_id whole = ir_operand(m, id, 1);
    if (ir_op_of(m, part) == IR_OP_UNDEF ||
        (ir_op_of(m, part) == IR_OP_EXTRACT && ir_operand(m, part, 0) == whole && has_same_path(m, part, id)))
        return whole;
    if (ir_op_of(m, whole) == IR_OP_INSERT && has_same_path(m, whole, id)) {
        ir_set_operand(m, id, 1, ir_operand(m, whole, 1));
        b->changed = true;
    }
    ir_id type = ir_type_of(m, id);
    if (ir_shape_of(m, id).kind)
        return ir_fold_vector(b, id);
    return ir_op_of(m, type) == IR_OP_TYPE_VECTOR || ir_type_has_trait(m, type, IR_TYPE_OPAQUE)
               ? id
               : rebuild_with_part(b, id);
}

static ir_id fold_dynamic(ir_builder *b, ir_id id, uint32_t index_at)
{
    ir_module *m = b->m;
    ir_id vector = ir_operand(m, id, 0);
    ir_id index = ir_operand(m, id, index_at);
    uint32_t count = ir_shape_of(m, vector).lanes;
    if (ir_op_of(m, index) != IR_OP_CONSTANT || count == 1)
        return id;
    uint32_t lane = ir_literal(m, index, 0);
    /* Out of range the result is undefined. Robust drivers read the nearest lane, and write none. */
    if (ir_constant_bits(m, index) >= count) {
        bool is_negative = ir_constant_bits(m, index) >> (ir_shape_of(m, index).bits - 1);
        return index_at == 1 ? ir_build_extract(b, vector, is_negative ? 0 : count - 1) : vector;
    }
    if (index_at == 1)
        return ir_build_extract(b, vector, lane);
    ir_id part = ir_operand(m, id, 1);
    return ir_build(b, IR_RECIPE(.op = IR_OP_INSERT, .flags = ir_at(m, id)->flags & IR_RELAXED,
                                 .type = ir_type_of(m, id), IR_OPERANDS(part, vector), IR_LITERALS(lane)));
}

static ir_id fold_select(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id if_true = ir_operand(m, id, 1);
    ir_id if_false = ir_operand(m, id, 2);
    uint64_t lanes[IR_MAX_LANES];
    if (ir_known_splat(m, ir_operand(m, id, 0), lanes))
        return lanes[0] ? if_true : if_false;
    if (if_true == if_false || ir_op_of(m, if_false) == IR_OP_UNDEF)
        return if_true;
    if (ir_op_of(m, if_true) == IR_OP_UNDEF)
        return if_false;
    if (!ir_known_lanes(m, ir_operand(m, id, 0), lanes))
        return id;
    uint32_t picks[IR_MAX_LANES];
    uint32_t count = ir_shape_of(m, id).lanes;
    for (uint32_t i = 0; i < count; i++)
        picks[i] = lanes[i] ? i : count + i;
    return ir_build(b,
                    IR_RECIPE(.op = IR_OP_SHUFFLE, .flags = ir_at(m, id)->flags & IR_RELAXED, .type = ir_type_of(m, id),
                              IR_OPERANDS(if_true, if_false), .literals = picks, .literal_count = count));
}

static ir_id fold_bitcast(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    ir_id value = ir_operand(m, id, 0);
    if (ir_op_of(m, value) == IR_OP_BITCAST && ir_shape_of(m, id).kind && ir_shape_of(m, value).kind &&
        ir_shape_of(m, ir_operand(m, value, 0)).kind) {
        value = ir_operand(m, value, 0);
        ir_set_operand(m, id, 0, value);
        b->changed = true;
    }
    return ir_type_of(m, value) == ir_type_of(m, id) ? value : id;
}

/* A relaxed cast narrows by its own signedness, so it stays. */
static void drop_sign_casts(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id cast = ir_operand(m, id, i);
        if (ir_op_of(m, cast) != IR_OP_BITCAST || ir_has_flag(m, cast, IR_RELAXED | IR_DISTINCT | IR_NON_UNIFORM))
            continue;
        ir_id source = ir_operand(m, cast, 0);
        if (ir_same_shape(ir_shape_of(m, source), ir_shape_of(m, cast))) {
            ir_set_operand(m, id, i, source);
            b->changed = true;
        }
    }
}

static ir_id same_type_or_self(const ir_module *m, ir_id value, ir_id id)
{
    return ir_type_of(m, value) == ir_type_of(m, id) ? value : id;
}

/* A narrowing to medium precision and a widening cancel, in either order. */
static ir_id fold_round_trip(ir_builder *b, ir_id id, ir_op inner, ir_op other_inner)
{
    ir_module *m = b->m;
    ir_id middle = ir_operand(m, id, 0);
    if ((ir_op_of(m, middle) != inner && ir_op_of(m, middle) != other_inner) ||
        ir_has_flag(m, middle, IR_DISTINCT | IR_SATURATE) || ir_has_flag(m, id, IR_SATURATE))
        return id;
    ir_id source = ir_operand(m, middle, 0);
    ir_id type = ir_type_of(m, id);
    if (ir_type_of(m, source) == type)
        return source;
    bool differs_in_sign =
        ir_shape_of(m, id).kind == IR_KIND_INT && ir_same_shape(ir_shape_of(m, source), ir_shape_of(m, id));
    return differs_in_sign && ir_can_compute_with(m, type) ? ir_build_cast(b, type, source) : id;
}

ir_id ir_fold_copy(ir_builder *b, ir_id id)
{
    ir_module *m = b->m;
    if (ir_has_flag(m, id, IR_DISTINCT))
        return id;
    if (ir_has_trait(m, id, IR_ANY_SIGN))
        drop_sign_casts(b, id);
    uint64_t count = 0;
    switch (ir_op_of(m, id)) {
    case IR_OP_COPY:
    case IR_OP_COPY_LOGICAL:
        return same_type_or_self(m, ir_operand(m, id, 0), id);
    case IR_OP_EXTRACT:
        return fold_extract(b, id);
    case IR_OP_INSERT:
        return fold_insert(b, id);
    case IR_OP_CONSTRUCT:
    case IR_OP_SHUFFLE:
        if (ir_shape_of(m, id).kind)
            return ir_fold_vector(b, id);
        return ir_op_of(m, ir_type_of(m, id)) == IR_OP_TYPE_VECTOR ? id : fold_aggregate(b, id);
    case IR_OP_EXTRACT_DYNAMIC:
        return fold_dynamic(b, id, 1);
    case IR_OP_INSERT_DYNAMIC:
        return fold_dynamic(b, id, 2);
    case IR_OP_SELECT:
        return fold_select(b, id);
    case IR_OP_BITCAST:
        return fold_bitcast(b, id);
    case IR_OP_FNARROW:
        return fold_round_trip(b, id, IR_OP_FCONVERT, IR_OP_FCONVERT);
    case IR_OP_INARROW:
        return fold_round_trip(b, id, IR_OP_SCONVERT, IR_OP_UCONVERT);
    case IR_OP_FCONVERT:
        return fold_round_trip(b, id, IR_OP_FNARROW, IR_OP_FNARROW);
    case IR_OP_SCONVERT:
    case IR_OP_UCONVERT:
        return fold_round_trip(b, id, IR_OP_INARROW, IR_OP_INARROW);
    case IR_OP_OFFSET:
        if (ir_known_splat(m, ir_operand(m, id, 1), &count) && count == 0)
            return same_type_or_self(m, ir_operand(m, id, 0), id);
        return id;
    case IR_OP_IMAGE:
        if (ir_op_of(m, ir_operand(m, id, 0)) == IR_OP_SAMPLED_IMAGE && !ir_has_flag(m, id, IR_RELAXED))
            return same_type_or_self(m, ir_operand(m, ir_operand(m, id, 0), 0), id);
        return id;
    default:
        return id;
    }
}
