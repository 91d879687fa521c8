/*
 * Computes the ids and sizes of a dispatch from the few that hardware supplies.
 *
 * Needs:  nothing. A function that shaders with different workgroup sizes share needs inlining.
 * Leaves: system values for the workgroup's id and count, the local id or index, and a kernel's offset and unknown
 * size.
 */
#include "ir/control.h"
#include "ir/io.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/expression.h"
#include "lower/io/variables.h"
#include "lower/passes.h"
#include "lower/system/values.h"

enum { HAS_BOTH, HAS_ID, HAS_INDEX };

typedef struct workgroup {
    const ir_lower_compute_ids_arguments *arguments;
    bool is_kernel, forms_quads;
    ir_id size[3]; /* Constants, or IR_NONE if they are not known. */
} workgroup;

/* Three scalars of one type. */
typedef struct triple {
    ir_id at[3];
} triple;

/* The builder, and the scalar type that is computed in. */
typedef struct site {
    ir_builder *b;
    const workgroup *w;
    ir_id type;
} site;

static bool is_id_or_size(uint32_t built_in, uint32_t stage, const void *user)
{
    (void)stage;
    (void)user;
    return (built_in >= SpvBuiltInNumWorkgroups && built_in <= SpvBuiltInSubgroupId) &&
           built_in != SpvBuiltInSubgroupSize;
}

static void find_size(ir_module *m, ir_id entry, workgroup *w)
{
    ir_id function = ir_operand(m, entry, 0);
    ir_id literals = ir_find_mode(m, function, SpvExecutionModeLocalSize);
    ir_id ids = ir_find_mode(m, function, SpvExecutionModeLocalSizeId);
    ir_id whole = ir_resolve(m, m->workgroup_size);
    w->forms_quads |= ir_find_mode(m, function, SpvExecutionModeDerivativeGroupQuadsKHR) != IR_NONE;
    for (uint32_t i = 0; i < 3; i++) {
        if (whole && ir_is_known(m, whole))
            w->size[i] = ir_constant_part(m, whole, i);
        else if (whole)
            w->size[i] = ir_op_of(m, whole) == IR_OP_CONSTRUCT && ir_operand_count(m, whole) == 3
                             ? ir_operand(m, whole, i)
                             : whole;
        else if (ir_operand_count(m, ids) == 3 && ir_shape_of(m, ir_operand(m, ids, i)).kind == IR_KIND_INT)
            w->size[i] = ir_operand(m, ids, i);
        else
            w->size[i] = ir_literal_count(m, literals) == 4 ? ir_constant_u32(m, ir_literal(m, literals, i + 1)) : 0;
    }
}

static bool is_number(const ir_module *m, ir_id value, uint64_t number)
{
    return ir_op_of(m, value) == IR_OP_CONSTANT && ir_constant_bits(m, value) == number;
}

static ir_id multiply_add(const site *s, ir_id x, ir_id factor, ir_id addend)
{
    const ir_module *m = s->b->m;
    if (is_number(m, x, 0))
        return addend;
    ir_id product = is_number(m, factor, 1) ? x : IR_EMIT(s->b, IR_X(IMUL, x, factor));
    return !addend || is_number(m, addend, 0) ? product : IR_EMIT(s->b, IR_X(IADD, product, addend));
}

static triple given(const site *s, uint32_t built_in)
{
    ir_id value = ir_build_system_value(s->b, built_in, ir_vector_type(s->b->m, s->type, 3));
    triple t;
    for (uint32_t i = 0; i < 3; i++)
        t.at[i] = ir_build_extract(s->b, value, i);
    return t;
}

/* A kernel's last workgroup may be smaller than those that were enqueued. */
static triple size_of(const site *s, uint32_t built_in)
{
    if (!s->w->size[0])
        return given(s, built_in);
    triple size;
    for (uint32_t i = 0; i < 3; i++) {
        ir_id part = ir_build_lane(s->b, s->w->size[i], i);
        size.at[i] = IR_EMIT(s->b, IR_X(UCONVERT, s->type, part));
    }
    return size;
}

static ir_id flatten(const site *s, triple id, triple size)
{
    return multiply_add(s, multiply_add(s, id.at[2], size.at[1], id.at[1]), size.at[0], id.at[0]);
}

static triple local_id(const site *s)
{
    ir_builder *b = s->b;
    bool is_given = s->w->arguments->local != HAS_INDEX;
    if (is_given && !s->w->size[0])
        return given(s, SpvBuiltInLocalInvocationId);
    triple size = size_of(s, SpvBuiltInWorkgroupSize);
    triple id = is_given ? given(s, SpvBuiltInLocalInvocationId) : (triple){0};
    ir_id rest = is_given ? IR_NONE : ir_build_system_value(b, SpvBuiltInLocalInvocationIndex, s->type);
    uint32_t last = 2;
    while (last && is_number(b->m, size.at[last], 1))
        last--;
    for (uint32_t i = 0; i < 3; i++) {
        if (is_number(b->m, size.at[i], 1)) {
            id.at[i] = ir_constant(b->m, s->type, 0);
        } else if (!is_given && i == last) {
            id.at[i] = rest;
        } else if (!is_given) {
            id.at[i] = IR_EMIT(b, IR_X(UMOD, rest, size.at[i]));
            rest = IR_EMIT(b, IR_X(UDIV, rest, size.at[i]));
        }
    }
    return id;
}

static ir_id local_index(const site *s)
{
    if (s->w->arguments->local != HAS_ID)
        return ir_build_system_value(s->b, SpvBuiltInLocalInvocationIndex, s->type);
    triple id = local_id(s);
    return flatten(s, id, size_of(s, SpvBuiltInWorkgroupSize));
}

static triple add_given(const site *s, triple t, uint32_t built_in)
{
    triple more = given(s, built_in);
    for (uint32_t i = 0; i < 3; i++)
        t.at[i] = IR_EMIT(s->b, IR_X(IADD, t.at[i], more.at[i]));
    return t;
}

static triple workgroup_id(const site *s)
{
    triple id = given(s, SpvBuiltInWorkgroupId);
    return s->w->arguments->base_workgroup ? add_given(s, id, IR_BUILT_IN_BASE_WORKGROUP) : id;
}

/* Without a kernel's offset. */
static triple global_id(const site *s)
{
    triple group = workgroup_id(s);
    triple size = size_of(s, SpvBuiltInEnqueuedWorkgroupSize);
    triple id = local_id(s);
    for (uint32_t i = 0; i < 3; i++)
        id.at[i] = multiply_add(s, group.at[i], size.at[i], id.at[i]);
    return id;
}

static ir_id subgroup_of(const site *s, uint32_t built_in)
{
    ir_builder *b = s->b;
    ir_module *m = b->m;
    bool is_wide = s->w->is_kernel && m->addressing_model == SpvAddressingModelPhysical64;
    site sizes = {b, s->w, ir_int_type(m, is_wide ? 64 : 32, false)};
    ir_id width =
        ir_build_system_value(b, s->w->is_kernel ? SpvBuiltInSubgroupMaxSize : SpvBuiltInSubgroupSize, s->type);
    if (built_in == SpvBuiltInSubgroupId) {
        ir_id index = local_index(&sizes);
        return IR_EMIT(b, IR_X(UDIV, IR_X(UCONVERT, s->type, index), width));
    }
    triple size =
        size_of(&sizes, built_in == SpvBuiltInNumSubgroups ? SpvBuiltInWorkgroupSize : SpvBuiltInEnqueuedWorkgroupSize);
    ir_id count = IR_EMIT(b, IR_X(UCONVERT, s->type, IR_X(IMUL, IR_X(IMUL, size.at[0], size.at[1]), size.at[2])));
    return IR_EMIT(b, IR_X(IADD, IR_X(UDIV, IR_X(ISUB, count, IR_K(1)), width), IR_K(1)));
}

static ir_id lower_scalar(const site *s, uint32_t built_in)
{
    switch (built_in) {
    case SpvBuiltInLocalInvocationIndex:
        return s->w->arguments->local == HAS_ID ? local_index(s) : IR_NONE;
    case SpvBuiltInGlobalLinearId: {
        triple id = global_id(s);
        return flatten(s, id, given(s, SpvBuiltInGlobalSize));
    }
    case SpvBuiltInSubgroupId:
    case SpvBuiltInNumSubgroups:
    case SpvBuiltInNumEnqueuedSubgroups:
        /* Quads fill subgroups in another order than that of the index. */
        if (built_in == SpvBuiltInSubgroupId && s->w->forms_quads)
            return IR_NONE;
        return s->w->arguments->subgroup_ids ? subgroup_of(s, built_in) : IR_NONE;
    default:
        return IR_NONE;
    }
}

static bool has_unit_side(const site *s)
{
    const ir_module *m = s->b->m;
    return is_number(m, s->w->size[0], 1) || is_number(m, s->w->size[1], 1) || is_number(m, s->w->size[2], 1);
}

/* Gives zeros to keep it. */
static triple lower_triple(const site *s, uint32_t built_in)
{
    switch (built_in) {
    case SpvBuiltInWorkgroupSize:
    case SpvBuiltInEnqueuedWorkgroupSize:
        return s->w->size[0] ? size_of(s, built_in) : (triple){0};
    case SpvBuiltInWorkgroupId:
        return s->w->arguments->base_workgroup ? workgroup_id(s) : (triple){0};
    case SpvBuiltInLocalInvocationId:
        return s->w->arguments->local == HAS_INDEX || has_unit_side(s) ? local_id(s) : (triple){0};
    case SpvBuiltInGlobalInvocationId:
        return s->w->is_kernel ? add_given(s, global_id(s), SpvBuiltInGlobalOffset) : global_id(s);
    default:
        return (triple){0};
    }
}

static ir_id lower_id(ir_builder *b, ir_id id, const void *user)
{
    ir_module *m = b->m;
    ir_shape shape = ir_shape_of(m, id);
    if (shape.kind != IR_KIND_INT || ir_literal_count(m, id) != 1)
        return id;
    site s = {b, user, ir_int_type(m, shape.bits, false)};
    ir_id value = shape.lanes == 1 ? lower_scalar(&s, ir_literal(m, id, 0)) : IR_NONE;
    if (shape.lanes == 3) {
        triple t = lower_triple(&s, ir_literal(m, id, 0));
        value = t.at[0] ? ir_build_vector(b, t.at, 3) : IR_NONE;
    }
    return value ? ir_build_cast(b, ir_type_of(m, id), value) : id;
}

/* What all entry points that have a workgroup agree on. */
static void find_common_size(ir_module *m, workgroup *w)
{
    bool is_first = true;
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        workgroup other = *w;
        find_size(m, entry, &other);
        if (!other.size[0] && ir_literal(m, entry, 0) != SpvExecutionModelKernel)
            continue;
        if (!is_first && (other.size[0] != w->size[0] || other.size[1] != w->size[1] || other.size[2] != w->size[2]))
            other.size[0] = other.size[1] = other.size[2] = IR_NONE;
        *w = other;
        is_first = false;
    }
}

bool ir_lower_compute_ids(ir_module *m, const ir_lower_compute_ids_arguments *arguments)
{
    /* A back end's own list must run lower-system-values first. */
    bool changed = !arguments->options->for_target && ir_make_system_values(m, is_id_or_size, NULL);
    if (!m->has_made[IR_OP_SYSTEM_VALUE])
        return changed;
    ir_owners owners = ir_find_owners(m);
    const workgroup unknown = {arguments, .is_kernel = m->memory_model == SpvMemoryModelOpenCL};
    workgroup common = unknown;
    if (owners.are_shared)
        find_common_size(m, &common);
    ir_words own = {0};
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        ir_table_set(m->context, &own, ir_operand(m, entry, 0), true);
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        ir_id entry = ir_table_get(&owners.entry_points, function);
        workgroup w = unknown;
        /* Only a kernel can be called as well as started. */
        bool is_own = !owners.are_shared || (!w.is_kernel && ir_table_get(&own, function));
        if (entry && is_own)
            find_size(m, entry, &w);
        else if (entry)
            w = common;
        if (w.is_kernel || w.size[0])
            changed |= ir_rewrite_function(m, function, IR_OP_SYSTEM_VALUE, lower_id, &w);
    }
    return changed;
}
