/*
 * Matches rules and makes their results. A result is drafted outside the function and checked there, so a rule whose
 * result would be ill typed, or would need casts, or is not valid in this module, simply does not apply.
 */
#include "opt/algebra.h"

#include "analysis/known_bits.h"
#include "ir/notes.h"
#include "ir/signature.h"

enum { FAST_MATH_FLAGS = IR_EVERY_FREEDOM | IR_ALLOW_ALL };

typedef struct rewriter {
    ir_match match;
    ir_algebra *algebra;
    uint32_t common_flags; /* Those that all matched instructions have. */
    bool has_fast_math;    /* Whether any has flags of its own. */
    bool has_new_constant;
    ir_id result;
    uint32_t draft_count;
    ir_id drafts[IR_RULE_MAX_INSTRUCTIONS];
} rewriter;

static bool is_for_kernel(const rewriter *r)
{
    return r->algebra->rule_trait == IR_RULE_KERNEL;
}

/* ---- Results */

static bool is_float(const ir_module *m, ir_id value)
{
    return ir_shape_of(m, value).kind == IR_KIND_FLOAT || ir_op_of(m, ir_type_of(m, value)) == IR_OP_TYPE_MATRIX;
}

static bool involves_floats(const ir_module *m, ir_id id)
{
    return is_float(m, id) || is_float(m, ir_operand(m, id, 0));
}

/* Wrap flags go, since they described other operands. */
static uint32_t flags_for(const rewriter *r, ir_id id, bool is_extended)
{
    const ir_module *m = r->match.m;
    ir_op op = ir_op_of(m, id);
    uint32_t flags = is_for_kernel(r) && is_extended ? IR_OPENCL : 0;
    /* A merged integer may no longer fit 16 bits. */
    if (is_float(m, id) || (ir_shape_of(m, id).kind == IR_KIND_INT && !r->has_new_constant))
        flags |= r->common_flags & IR_RELAXED;
    /* A kernel allows fast-math flags on few opcodes, and is strict without them. A shader is not. */
    bool takes_flags = is_for_kernel(r) ? op == IR_OP_FADD || op == IR_OP_FSUB || op == IR_OP_FMUL || op == IR_OP_FDIV
                                        : op != IR_OP_CONSTRUCT && involves_floats(m, id);
    return r->has_fast_math && takes_flags ? flags | IR_FAST_MATH | (r->common_flags & FAST_MATH_FLAGS) : flags;
}

static bool is_allowed(const ir_module *m, ir_id id)
{
    ir_id type = ir_type_of(m, id);
    ir_id first = ir_operand(m, id, 0);
    if (ir_check_signature(m, id) || ir_type_has_trait(m, type, IR_TYPE_EXOTIC | IR_TYPE_OPAQUE))
        return false;
    ir_op op = ir_op_of(m, id);
    if ((op == IR_OP_UCONVERT || op == IR_OP_F2U || op == IR_OP_UDIV || op == IR_OP_UMOD) &&
        ir_type_has_trait(m, type, IR_TYPE_SIGNED))
        return false;
    if (op == IR_OP_UCONVERT || op == IR_OP_SCONVERT || op == IR_OP_FCONVERT)
        return ir_shape_of(m, id).bits != ir_shape_of(m, first).bits;
    if (op == IR_OP_SELECT && m->version < SPV_VERSION(1, 4) && ir_shape_of(m, first).lanes != ir_shape_of(m, id).lanes)
        return false;
    if (op == IR_OP_DOT && ir_shape_of(m, first).lanes == 1)
        return false;
    return ir_can_compute_with(m, type) && ir_can_compute_with(m, ir_type_of(m, first));
}

static ir_id draft_constant(rewriter *r, const ir_step_code **at, ir_id type, bool takes_any_sign)
{
    const ir_module *m = r->match.m;
    if (ir_steps[**at].kind != IR_STEP_SLOT) {
        r->has_new_constant = true;
    } else if (takes_any_sign) {
        ir_id value = r->match.slots[ir_steps[**at].value];
        if (ir_same_shape(ir_shape_of(m, value), ir_shape_of_type(m, type))) {
            ++*at;
            return value;
        }
    }
    return ir_rule_constant(&r->match, at, type);
}

/* Gives IR_NONE if the rule cannot apply. */
static ir_id draft(rewriter *r, const ir_step_code **at, bool takes_any_sign)
{
    ir_module *m = r->match.m;
    ir_step step = ir_steps[*(*at)++];
    if (step.kind == IR_STEP_SLOT)
        return r->match.slots[step.value];
    ir_id type = step.like == IR_LIKE_WIDE ? ir_int_type(m, 32, false) : ir_type_of(m, r->match.slots[step.like]);
    if (step.kind == IR_STEP_KNOWN)
        return draft_constant(r, at, type, takes_any_sign);
    if (step.kind == IR_STEP_UNDEF)
        return ir_shape_of_type(m, type).kind && ir_can_compute_with(m, type) ? ir_undef(m, type) : IR_NONE;
    ir_id operands[IR_MAX_LANES] = {IR_NONE};
    uint32_t count = step.operand_count;
    for (uint32_t i = 0; i < count; i++) {
        operands[i] = draft(r, at, ir_op_infos[step.kind].traits & IR_ANY_SIGN);
        if (!operands[i])
            return IR_NONE;
    }
    while (step.kind == IR_OP_CONSTRUCT && count < ir_shape_of_type(m, type).lanes)
        operands[count++] = operands[0];
    ir_id id = ir_create(m, IR_RECIPE((ir_op)step.kind, 0, type, operands, count, NULL, 0));
    r->drafts[r->draft_count++] = id;
    ir_at(m, id)->flags = flags_for(r, id, step.value);
    return is_allowed(m, id) ? id : IR_NONE;
}

/* Only a value that exists already can differ from the root in type. A cast then takes the root's place. */
static bool draft_result(rewriter *r, const ir_step_code *at)
{
    ir_module *m = r->match.m;
    ir_id type = ir_type_of(m, r->match.slots[0]);
    r->draft_count = 0;
    r->has_new_constant = false;
    r->result = draft(r, &at, false);
    if (r->result &&
        (ir_type_of(m, r->result) == type ||
         (ir_same_shape(ir_shape_of(m, r->result), ir_shape_of_type(m, type)) && ir_can_compute_with(m, type))))
        return true;
    for (uint32_t i = 0; i < r->draft_count; i++)
        ir_remove(m, r->drafts[i]);
    return false;
}

static ir_id build_result(const rewriter *r, ir_builder *b)
{
    for (uint32_t i = 0; i < r->draft_count; i++) {
        ir_update_operands(b->m, r->drafts[i]);
        ir_build_node(b, r->drafts[i]);
    }
    return ir_build_cast(b, ir_type_of(b->m, r->match.slots[0]), ir_resolve(b->m, r->result));
}

/* ---- Matching */

static bool may_rewrite(rewriter *r, uint32_t slot)
{
    const ir_module *m = r->match.m;
    ir_id id = r->match.slots[slot];
    uint32_t flags = ir_at(m, id)->flags;
    if (flags & (IR_DISTINCT | IR_SATURATE | IR_EXACT) || (slot && flags & IR_NON_UNIFORM) ||
        (flags & IR_OPENCL && !is_for_kernel(r)) || ir_type_has_trait(m, ir_type_of(m, id), IR_TYPE_EXOTIC) ||
        ir_type_has_trait(m, ir_type_of(m, ir_operand(m, id, 0)), IR_TYPE_EXOTIC))
        return false;
    if (ir_op_of(m, id) == IR_OP_CONSTRUCT)
        return true;
    /* A boolean has no precision of its own. Floats keep their order when narrowed, but integers do not. */
    ir_id root = r->match.slots[0];
    bool is_boolean = ir_shape_of(m, id).kind == IR_KIND_BOOL;
    if (is_boolean && is_float(m, root))
        flags |= IR_RELAXED;
    if (r->algebra->counts_uses && !is_boolean && (flags ^ ir_at(m, root)->flags) & IR_RELAXED)
        return false;
    r->has_fast_math |= (flags & IR_FAST_MATH) != 0;
    r->common_flags &= involves_floats(m, id) ? flags : flags | FAST_MATH_FLAGS;
    return ir_has_float_freedoms(&r->algebra->freedoms, m, id, r->match.rule->freedoms | IR_ALLOW_EXACT);
}

/* Constant folding has its reasons for what it leaves, such as 0.0 / 0.0. */
static bool has_known_operands(const ir_module *m, ir_id id)
{
    for (uint32_t i = ir_operand_count(m, id); i--;)
        if (!ir_is_known(m, ir_operand(m, id, i)))
            return false;
    return true;
}

/* The pattern has matched. */
static bool finish_match(rewriter *r)
{
    const ir_step_code *at = r->match.pattern + r->match.slot_count + 1;
    while (ir_steps[*at].kind != IR_STEP_END)
        if (!ir_condition_holds(&r->match, &at))
            return false;
    if (!r->algebra->rule_trait)
        r->algebra->rule_trait = ir_is_kernel_module(r->match.m) ? IR_RULE_KERNEL : IR_RULE_SHADER;
    if (!(r->match.rule->traits & r->algebra->rule_trait) || has_known_operands(r->match.m, r->match.slots[0]))
        return false;
    if (r->match.rule->freedoms & r->algebra->withheld_freedoms)
        return false;
    r->common_flags = UINT32_MAX;
    r->has_fast_math = false;
    for (uint32_t slot = 0; slot < r->match.slot_count; slot++)
        if (ir_steps[r->match.pattern[slot]].kind < IR_OP_COUNT && !may_rewrite(r, slot))
            return false;
    return draft_result(r, at + 1);
}

static bool is_wholly_known(const ir_module *m, ir_id value)
{
    if (ir_op_of(m, value) != IR_OP_COMPOSITE)
        return ir_op_of(m, value) == IR_OP_CONSTANT;
    for (uint32_t i = 0; i < ir_operand_count(m, value); i++)
        if (ir_op_of(m, ir_operand(m, value, i)) != IR_OP_CONSTANT)
            return false;
    return true;
}

/* An undefined lane may be anything. A wholly undefined value is taken as zero, as most devices do. */
static bool is_literal(const ir_module *m, ir_id value, ir_step step)
{
    uint64_t bits = 0;
    ir_op op = ir_op_of(m, value);
    if (ir_filter_bits[op] != IR_KNOWN_FILTER_BIT || !ir_literal_step_bits(step, ir_shape_of(m, value), &bits))
        return false;
    if (op != IR_OP_COMPOSITE)
        return bits == (op == IR_OP_CONSTANT ? ir_constant_bits(m, value) : 0);
    for (uint32_t i = 0; i < ir_operand_count(m, value); i++) {
        ir_id lane = ir_operand(m, value, i);
        if (ir_op_of(m, lane) == IR_OP_CONSTANT && ir_constant_bits(m, lane) != bits)
            return false;
    }
    return true;
}

/* Constants may differ in signedness. */
static bool are_equal_constants(const ir_module *m, ir_id a, ir_id b)
{
    uint64_t first = 0;
    uint64_t second = 0;
    return ir_same_shape(ir_shape_of(m, a), ir_shape_of(m, b)) && ir_known_splat(m, a, &first) &&
           ir_known_splat(m, b, &second) && first == second;
}

static bool has_clear_bit(ir_match *match, ir_id value)
{
    if (match->examined != value) {
        match->examined = value;
        match->ones = ir_possible_ones(match->m, value);
    }
    return match->ones != ir_bit_mask(ir_shape_of(match->m, value).bits);
}

static bool matches_leaf(ir_match *match, ir_step step, ir_id value)
{
    switch (step.kind) {
    case IR_STEP_SLOT:
        return value == match->slots[step.value] || (ir_steps[match->pattern[step.value]].kind == IR_STEP_KNOWN &&
                                                     are_equal_constants(match->m, value, match->slots[step.value]));
    case IR_STEP_ONES:
        return has_clear_bit(match, value);
    case IR_STEP_KNOWN:
        return is_wholly_known(match->m, value);
    case IR_STEP_UNDEF:
        return ir_op_of(match->m, value) == IR_OP_UNDEF;
    default:
        return is_literal(match->m, value, step);
    }
}

static bool is_splat(const ir_module *m, ir_id construct)
{
    uint32_t count = ir_operand_count(m, construct);
    for (uint32_t i = 1; i < count; i++)
        if (ir_operand(m, construct, i) != ir_operand(m, construct, 0))
            return false;
    return count > 1 && count == ir_shape_of(m, construct).lanes;
}

/* Work in another region must not be pulled into this one, which may be a loop. */
static bool dies_with_root(const ir_module *m, ir_id id, ir_id root)
{
    return ir_parent(m, id) == ir_parent(m, root) && (ir_at(m, id)->scratch & IR_USE_COUNT_MASK) == 1;
}

/* The slots are a queue: an instruction adds its operands at `end`, and tries both orders if it can. */
static bool match_from(rewriter *r, uint32_t slot, uint32_t end)
{
    const ir_module *m = r->match.m;
    ir_id *slots = r->match.slots;
    for (; slot < end; slot++) {
        ir_step step = ir_steps[r->match.pattern[slot]];
        ir_id id = slots[slot];
        if (step.kind >= IR_OP_COUNT) {
            if (step.kind != IR_STEP_ANY && !matches_leaf(&r->match, step, id))
                return false;
            continue;
        }
        ir_op op = ir_op_of(m, id);
        if ((op != step.kind && (int)op != step.value) || (op == IR_OP_CONSTRUCT && !is_splat(m, id)) ||
            (slot && r->algebra->counts_uses && !dies_with_root(m, id, slots[0])))
            return false;
        for (uint32_t i = 0; i < step.operand_count; i++)
            slots[end++] = ir_operand(m, id, i);
        if ((int)op == step.value) {
            if (op == step.kind && match_from(r, slot + 1, end))
                return true;
            slots[end - 2] = ir_operand(m, id, 1);
            slots[end - 1] = ir_operand(m, id, 0);
        }
    }
    r->match.slot_count = end;
    return finish_match(r);
}

/* ---- Filtering. Most instructions get no further. */

static inline uint32_t shown_by(const ir_module *m, ir_id value)
{
    uint32_t bit = ir_filter_bits[ir_op_of(m, value)];
    if (bit != IR_KNOWN_FILTER_BIT)
        return 1U << bit;
    if (ir_op_of(m, value) != IR_OP_CONSTANT)
        return IR_SHOWS_KNOWN | IR_SHOWS_NOTABLE | IR_SHOWS_ZERO;
    uint64_t bits = ir_constant_bits(m, value);
    ir_shape shape = ir_shape_of(m, value);
    if (bits <= 1)
        return IR_SHOWS_KNOWN | (bits ? IR_SHOWS_NOTABLE : IR_SHOWS_ZERO);
    bool is_ordinary = shape.kind == IR_KIND_INT && bits < ir_bit_mask(shape.bits) >> 1;
    return IR_SHOWS_KNOWN | (is_ordinary ? 0 : IR_SHOWS_NOTABLE);
}

/* Ids that agree in their low bits pass for a repeat, which costs only time. */
static inline uint32_t shown_by_operands(const ir_module *m, ir_id id, uint64_t *ids)
{
    uint32_t shown = 0;
    for (uint32_t i = ir_operand_count(m, id); i--;) {
        ir_id operand = ir_operand(m, id, i);
        uint64_t bit = (uint64_t)1 << operand % 64;
        shown |= shown_by(m, operand) | (*ids & bit ? IR_SHOWS_REPEAT : 0);
        *ids |= bit;
    }
    return shown;
}

static uint32_t shown_further_down(const ir_module *m, ir_id id, uint64_t ids)
{
    uint32_t shown = 0;
    for (uint32_t i = ir_operand_count(m, id); i--;) {
        ir_id operand = ir_operand(m, id, i);
        if (ir_filter_bits[ir_op_of(m, operand)] > IR_KNOWN_FILTER_BIT && ir_operand_count(m, operand) <= IR_MAX_LANES)
            shown |= shown_by_operands(m, operand, &ids);
    }
    return shown;
}

ir_id ir_try_rules(ir_algebra *algebra, ir_builder *b, ir_id id, const ir_rule_group *group)
{
    uint64_t ids = 0;
    uint64_t shown = shown_by_operands(b->m, id, &ids) | IR_SHOWS_ANYTHING;
    uint32_t runs_left = (uint32_t)shown & group->needs;
    if (!runs_left)
        return id;
    shown |= (uint64_t)shown_further_down(b->m, id, ids) << 32;
    rewriter r;
    r.algebra = algebra;
    r.match.m = b->m;
    r.match.slots[0] = id;
    r.match.examined = IR_NONE;
    for (const ir_rule_run *run = ir_rule_runs + group->first_run; runs_left; run++) {
        if (!(runs_left & run->needs))
            continue;
        runs_left ^= run->needs;
        for (const ir_rule *rule = ir_rules + run->first, *end = rule + run->count; rule < end; rule++) {
            if (rule->filter & ~shown)
                continue;
            r.match.rule = rule;
            r.match.pattern = ir_rule_steps + rule->first_step;
            if (match_from(&r, 0, 1)) {
                algebra->last_applied = rule;
                return build_result(&r, b);
            }
        }
    }
    return id;
}
