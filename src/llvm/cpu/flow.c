/*
 * Control flow for a whole subgroup. A jump that all lanes take together is a branch. Any other adds its lanes to
 * those that have arrived at its target, and the code goes on wherever other lanes wait. The mask is never empty,
 * except in an arm so cheap that testing for that would cost more than running it.
 */
#include "llvm/cpu/cpu.h"

enum { LONGEST_UNTESTED_ARM = 12 };

/* Where jumps lead: the end of a construct or the function, a loop's next trip, or a case. */
struct ir_cpu_target {
    LLVMBasicBlockRef block;
    LLVMValueRef arrived; /* A variable with a mask. */
    LLVMValueRef *phis;   /* Variables. */
    uint32_t depth, loop_depth;
    bool is_reached, stays_rolled;
};

typedef struct scope {
    LLVMBasicBlockRef onward; /* Where to go when no lane is left here. */
    uint32_t depth, loop_depth;
    uint32_t *escape; /* The least depth that some lanes have gone to without the others. */
} scope;

static void translate_region(ir_cpu *c, ir_id region, scope s);

/* ---- Phis */

static bool is_varying(const ir_cpu *c, ir_id phi)
{
    return c->facts[phi].stride == IR_NO_STRIDE;
}

static bool is_boolean(const ir_cpu *c, ir_id value)
{
    return ir_shape_of(c->m, value).kind == IR_KIND_BOOL;
}

static LLVMValueRef variable_for(ir_cpu *c, ir_id phi)
{
    ir_op kind = ir_op_of(c->m, ir_type_of(c->m, phi));
    bool is_handle = kind >= IR_OP_TYPE_IMAGE && kind <= IR_OP_TYPE_SAMPLED_IMAGE;
    LLVMTypeRef type = is_handle ? c->t->i32 : ir_llvm_scalar_type(c->t, ir_shape_of(c->m, phi));
    if (is_varying(c, phi))
        type = is_boolean(c, phi) ? c->mask_type : LLVMVectorType(type, c->width);
    LLVMValueRef variable = ir_cpu_variable(c, type);
    LLVMBuildStore(c->b, LLVMConstNull(type), variable);
    return variable;
}

static ir_cpu_target *open_target(ir_cpu *c, ir_id id, scope inside)
{
    bool has_phis = ir_op_of(c->m, id) != IR_OP_FUNCTION;
    uint32_t count = 0;
    for (ir_id phi = ir_next(c->m, id); has_phis && ir_op_of(c->m, phi) == IR_OP_PHI; phi = ir_next(c->m, phi))
        count++;
    ir_cpu_target *target = c->targets[id] = ir_scratch_zeroed(c->t->context, 1, sizeof *target);
    target->block = ir_llvm_block(c->t, ir_op_name(ir_op_of(c->m, id)));
    target->arrived = ir_cpu_variable(c, c->mask_type);
    target->phis = (LLVMValueRef *)ir_scratch(c->t->context, count + 1, sizeof *target->phis);
    target->depth = inside.depth;
    target->loop_depth = inside.loop_depth;
    LLVMBuildStore(c->b, LLVMConstNull(c->mask_type), target->arrived);
    ir_id phi = id;
    for (uint32_t i = 0; i < count; i++)
        target->phis[i] = variable_for(c, phi = ir_next(c->m, phi));
    return target;
}

/* With `blends`, lanes that came earlier keep their values. */
static void pass_values(ir_cpu *c, ir_id edge, ir_id target, bool blends)
{
    uint32_t index = 0;
    IR_FOR_EACH_PHI(c->m, phi, target) {
        LLVMValueRef variable = c->targets[target]->phis[index];
        ir_id source = ir_operand(c->m, edge, index++);
        LLVMValueRef value = ir_llvm_value(c->t, source);
        if (is_varying(c, phi)) {
            value = is_boolean(c, phi) ? ir_cpu_mask_of(c, value) : ir_cpu_spread(c, value);
            LLVMValueRef active = blends ? ir_cpu_booleans(c, c->mask) : NULL;
            value = blends ? LLVMBuildSelect(c->b, active, value, ir_cpu_read(c, variable), "") : value;
        } else {
            value = c->facts[phi].stride ? c->first_lanes[source] : ir_cpu_first_active(c, value);
        }
        LLVMBuildStore(c->b, value, variable);
    }
}

static void read_phis(ir_cpu *c, ir_id target)
{
    uint32_t index = 0;
    IR_FOR_EACH_PHI(c->m, phi, target) {
        LLVMValueRef value = ir_cpu_read(c, c->targets[target]->phis[index++]);
        if (is_varying(c, phi))
            c->t->values[phi] = is_boolean(c, phi) ? ir_cpu_booleans(c, value) : value;
        else
            ir_cpu_set_first_lane(c, phi, value);
    }
}

static void enter(ir_cpu *c, LLVMBasicBlockRef block)
{
    LLVMMoveBasicBlockAfter(block, LLVMGetLastBasicBlock(c->function));
    LLVMPositionBuilderAtEnd(c->b, block);
}

static void leave_if_none(ir_cpu *c, LLVMBasicBlockRef onward)
{
    LLVMBasicBlockRef some = ir_llvm_block(c->t, "some");
    LLVMBuildCondBr(c->b, ir_cpu_any(c, c->mask), some, onward);
    LLVMPositionBuilderAtEnd(c->b, some);
}

/* ---- Jumps */

/* Then nothing else can be waiting in the loop. */
static bool is_only_repeat(const ir_module *m, ir_id jump, ir_id target)
{
    return ir_op_of(m, target) == IR_OP_REGION && ir_terminator(m, target) == jump && ir_next_jump(m, target) == jump &&
           !ir_next_jump(m, jump);
}

static void translate_jump(ir_cpu *c, ir_id jump, ir_id to, scope s)
{
    ir_cpu_target *target = c->targets[to];
    bool is_apart = ir_is_divergent(&c->divergence, c->m, jump) && !is_only_repeat(c->m, jump, to);
    bool has_company = is_apart && (target->is_reached || s.loop_depth > target->loop_depth);
    if (ir_op_of(c->m, jump) == IR_OP_JUMP)
        pass_values(c, jump, to, has_company);
    LLVMValueRef arrived = has_company ? LLVMBuildOr(c->b, c->mask, ir_cpu_read(c, target->arrived), "") : c->mask;
    LLVMBuildStore(c->b, arrived, target->arrived);
    LLVMValueRef branch = LLVMBuildBr(c->b, is_apart ? s.onward : target->block);
    if (!is_apart && target->stays_rolled)
        ir_cpu_keep_rolled(c, branch);
    target->is_reached = true;
    if (is_apart)
        *s.escape = IR_MIN(*s.escape, target->depth);
}

static void translate_terminator(ir_cpu *c, ir_id id, scope s)
{
    ir_op op = ir_op_of(c->m, id);
    if (op == IR_OP_JUMP || op == IR_OP_RETURN) {
        translate_jump(c, id, op == IR_OP_JUMP ? ir_jump_target(c->m, id) : c->t->entry_function, s);
        return;
    }
    if (op != IR_OP_KILL && op != IR_OP_TERMINATE && op != IR_OP_UNREACHABLE)
        ir_llvm_refuse(c->t, id);
    *s.escape = 0;
    LLVMBuildBr(c->b, s.onward);
}

/* ---- Constructs */

static bool is_cheap(const ir_cpu *c, ir_id region)
{
    uint32_t cost = 0;
    IR_FOR_EACH(c->m, id, region) {
        ir_op op = ir_op_of(c->m, id);
        bool is_costly = (op >= IR_OP_SIN && op <= IR_OP_LOG2) || ir_has_trait(c->m, id, IR_MAY_FAULT) ||
                         (op >= IR_OP_FREM && op <= IR_OP_POW) || ir_has_flag(c->m, id, IR_ROUNDING);
        if (op == IR_OP_JUMP)
            return ir_is_divergent(&c->divergence, c->m, id);
        if (op < IR_OP_CONSTRUCT || op > IR_OP_SIGN_BIT || is_costly || ++cost > LONGEST_UNTESTED_ARM)
            return false;
    }
    return false;
}

static void translate_if(ir_cpu *c, ir_id id, scope s)
{
    LLVMValueRef condition = ir_llvm_operand(c->t, id, 0);
    LLVMValueRef entered = c->mask;
    LLVMBasicBlockRef otherwise = ir_llvm_block(c->t, "else");
    ir_id arms[] = {ir_first_region(c->m, id), ir_sibling(c->m, ir_first_region(c->m, id))};
    if (!ir_llvm_width(condition)) {
        LLVMBasicBlockRef then = ir_llvm_block(c->t, "then");
        LLVMBuildCondBr(c->b, condition, then, otherwise);
        for (uint32_t i = 0; i < 2; i++) {
            enter(c, i ? otherwise : then);
            c->mask = entered;
            translate_region(c, arms[i], s);
        }
        return;
    }
    LLVMValueRef chosen = ir_cpu_mask_of(c, condition);
    for (uint32_t i = 0; i < 2; i++) {
        scope arm = s;
        arm.onward = i ? s.onward : otherwise;
        if (i)
            enter(c, otherwise);
        c->mask = i ? ir_cpu_without(c, entered, chosen) : LLVMBuildAnd(c->b, entered, chosen, "");
        if (!is_cheap(c, arms[i]))
            leave_if_none(c, arm.onward);
        translate_region(c, arms[i], arm);
    }
}

/* Unrolling pays where it makes places or lanes known. Beside arithmetic on whole vectors, counting costs nothing. */
static bool only_computes(const ir_module *m, ir_id loop)
{
    IR_WALK(m, id, loop)
        if (ir_op_of(m, id) > IR_OP_SIGN_SELECT || ir_op_of(m, id) == IR_OP_LOOP)
            return false;
    return true;
}

static void translate_loop(ir_cpu *c, ir_id id, scope s)
{
    ir_id body = ir_first_region(c->m, id);
    LLVMBasicBlockRef end = s.onward;
    s.loop_depth++;
    ir_cpu_target *next = open_target(c, body, s);
    next->stays_rolled = only_computes(c->m, id);
    pass_values(c, body, body, false);
    LLVMBuildStore(c->b, c->mask, next->arrived);
    ir_cpu_go_to(c, next->block);
    c->mask = ir_cpu_read(c, next->arrived);
    LLVMBuildStore(c->b, LLVMConstNull(c->mask_type), next->arrived);
    read_phis(c, body);

    bool has_waiting = false;
    for (ir_id jump = ir_next_jump(c->m, body); jump; jump = ir_next_jump(c->m, jump))
        has_waiting |= ir_is_divergent(&c->divergence, c->m, jump) && !is_only_repeat(c->m, jump, body);
    s.onward = has_waiting ? ir_llvm_block(c->t, "repeat") : end;
    translate_region(c, body, s);
    if (has_waiting) {
        enter(c, s.onward);
        LLVMBuildCondBr(c->b, ir_cpu_any(c, ir_cpu_read(c, next->arrived)), next->block, end);
    }
}

static LLVMValueRef case_value(const ir_cpu *c, ir_id region, uint32_t index, LLVMValueRef selector)
{
    uint64_t bits = (uint64_t)ir_literal(c->m, region, index + 1) << 32 | ir_literal(c->m, region, index);
    return ir_llvm_int(ir_llvm_element(selector), bits);
}

static LLVMValueRef lanes_of_case(ir_cpu *c, ir_id region, LLVMValueRef selector)
{
    LLVMValueRef lanes = LLVMConstNull(c->mask_type);
    for (uint32_t i = 0; i < ir_literal_count(c->m, region); i += 2) {
        LLVMValueRef matches = ir_llvm_compare(c->t, LLVMIntEQ, selector, case_value(c, region, i, selector));
        lanes = LLVMBuildOr(c->b, ir_cpu_mask_of(c, matches), lanes, "");
    }
    return lanes;
}

/* Each case has its lanes waiting for it. A uniform selector leads straight to the only one that has any. */
static void choose_cases(ir_cpu *c, ir_id id, scope s)
{
    LLVMValueRef selector = ir_llvm_operand(c->t, id, 0);
    LLVMValueRef others = c->mask;
    ir_id fallback = IR_NONE;
    IR_FOR_EACH_REGION(c->m, region, id) {
        ir_cpu_target *target = open_target(c, region, s);
        target->is_reached = true;
        pass_values(c, region, region, false);
        if (ir_has_flag(c->m, region, IR_DEFAULT)) {
            fallback = region;
            continue;
        }
        LLVMValueRef lanes = lanes_of_case(c, region, selector);
        others = ir_cpu_without(c, others, lanes);
        LLVMBuildStore(c->b, LLVMBuildAnd(c->b, lanes, c->mask, ""), target->arrived);
    }
    LLVMBuildStore(c->b, others, c->targets[fallback]->arrived);
    if (ir_llvm_width(selector)) {
        LLVMBuildBr(c->b, c->targets[ir_first_region(c->m, id)]->block);
        return;
    }
    LLVMValueRef branch = LLVMBuildSwitch(c->b, selector, c->targets[fallback]->block, 0);
    IR_FOR_EACH_REGION(c->m, region, id)
        for (uint32_t i = 0; i < ir_literal_count(c->m, region); i += 2)
            LLVMAddCase(branch, case_value(c, region, i, selector), c->targets[region]->block);
}

static void translate_switch(ir_cpu *c, ir_id id, scope s)
{
    LLVMValueRef entered = c->mask;
    bool is_whole = !ir_is_divergent(&c->divergence, c->m, id);
    choose_cases(c, id, s);
    bool has_lost_lanes = false;
    IR_FOR_EACH_REGION(c->m, region, id) {
        ir_cpu_target *target = c->targets[region];
        ir_id next = ir_sibling(c->m, region);
        scope inside = s;
        inside.onward = next && !is_whole ? c->targets[next]->block : s.onward;
        enter(c, target->block);
        has_lost_lanes |= *s.escape < s.depth;
        c->mask = is_whole && !has_lost_lanes ? entered : ir_cpu_read(c, target->arrived);
        if (!is_whole)
            leave_if_none(c, inside.onward);
        read_phis(c, region);
        translate_region(c, region, inside);
    }
}

static void translate_construct(ir_cpu *c, ir_id id, scope outer)
{
    uint32_t escape = UINT32_MAX;
    scope s = {NULL, outer.depth + 1, outer.loop_depth, &escape};
    LLVMValueRef entered = c->mask;
    ir_cpu_target *end = open_target(c, id, s);
    s.onward = end->block;
    if (ir_op_of(c->m, id) == IR_OP_IF)
        translate_if(c, id, s);
    else if (ir_op_of(c->m, id) == IR_OP_LOOP)
        translate_loop(c, id, s);
    else if (ir_op_of(c->m, id) == IR_OP_SWITCH)
        translate_switch(c, id, s);
    else
        translate_region(c, ir_first_region(c->m, id), s);

    enter(c, end->block);
    c->mask = entered;
    if (escape < s.depth) {
        *outer.escape = IR_MIN(*outer.escape, escape);
        c->mask = ir_cpu_read(c, end->arrived);
        leave_if_none(c, outer.onward);
    }
    read_phis(c, id);
}

static void translate_region(ir_cpu *c, ir_id region, scope s)
{
    IR_FOR_EACH(c->m, id, region) {
        if (ir_has_trait(c->m, id, IR_CONSTRUCT))
            translate_construct(c, id, s);
        else if (ir_has_trait(c->m, id, IR_TERMINATOR))
            translate_terminator(c, id, s);
        else if (ir_op_of(c->m, id) != IR_OP_PHI)
            ir_cpu_translate(c, id);
    }
}

void ir_cpu_translate_body(ir_cpu *c)
{
    uint32_t escape = UINT32_MAX;
    scope s = {.escape = &escape};
    c->targets = (ir_cpu_target **)ir_scratch_zeroed(c->t->context, c->m->node_count, sizeof *c->targets);
    ir_cpu_target *end = open_target(c, c->t->entry_function, s);
    s.onward = end->block;
    ir_cpu_go_to(c, ir_llvm_block(c->t, "start"));
    translate_region(c, ir_first_region(c->m, c->t->entry_function), s);
    enter(c, end->block);
    c->mask = ir_cpu_read(c, end->arrived);
}
