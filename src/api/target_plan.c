/* Picks the lowering passes that a target needs, and puts them in order. */
#include "api/target.h"

#include <stdarg.h>
#include <stdio.h>

enum { LONGEST_STEP = 4096 };

typedef struct planner {
    ir_context *context;
    const shale_target *target;
    ir_target_plan *plan;
} planner;

#define REFUSE(context, ...) ir_fail(context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, __VA_ARGS__)

static void add_step(planner *p, ir_step_condition condition, const char *format, ...) IR_PRINTF(3, 4);

static void add_step(planner *p, ir_step_condition condition, const char *format, ...)
{
    char text[LONGEST_STEP];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (length >= LONGEST_STEP)
        REFUSE(p->context, "a list in the target is too long");
    p->plan =
        ir_reallocate(p->context, p->plan, 1, sizeof *p->plan + (p->plan->step_count + 1) * sizeof *p->plan->steps);
    p->plan->steps[p->plan->step_count] = (ir_target_step){condition, ir_parse_pass_call(p->context, text)};
    p->plan->step_count++;
}

#define ALWAYS(p, ...) add_step(p, IR_STEP_ALWAYS, __VA_ARGS__)
#define THEN(p, ...) add_step(p, IR_STEP_FOLLOWS_UP, __VA_ARGS__)

static bool lacks(const planner *p, uint32_t features)
{
    return !(p->target->features & features);
}

static const char *list_or_none(const char *list)
{
    return list && *list ? list : "none";
}

static void promote_variables(planner *p)
{
    THEN(p, "split-variables");
    THEN(p, "variables-to-ssa");
}

/* What works on variables and derefs. */
static void lower_interface(planner *p)
{
    const shale_target *t = p->target;
    ALWAYS(p, "inline");
    promote_variables(p);
    ALWAYS(p, "localize-variables");
    promote_variables(p);
    if (lacks(p, SHALE_TARGET_COOPERATIVE_MATRICES) && t->subgroup_size)
        ALWAYS(p, "lower-cooperative-matrices(subgroup_size=%u)", t->subgroup_size);
    if (t->texture_lowering)
        ALWAYS(p, "lower-tex(%s)", t->texture_lowering);
    ALWAYS(p, "lower-var-copies");
    promote_variables(p);
    ALWAYS(p, "lower-samplers");
    ALWAYS(p, "uniforms-to-ubo");
    ALWAYS(p, "lower-atomic-counters");
    ALWAYS(p, "assign-locations");
    ALWAYS(p, "lower-io");
    ALWAYS(p, "lower-system-values");
    THEN(p, "lower-compute-ids(local=id)");
    ALWAYS(p, "lower-subgroups(operations=%s, subgroup_size=%u, to_scalar=%s)",
           list_or_none(t->missing_subgroup_operations), t->subgroup_size, t->vector_width == 1 ? "true" : "false");
}

static void lower_pointers(planner *p)
{
    const shale_target *t = p->target;
    const char *address = t->address_bits == 64 ? "address64" : "address32";
    const char *buffers = t->buffers == SHALE_BUFFERS_BY_INDEX     ? "index_offset"
                          : t->buffers == SHALE_BUFFERS_BY_ADDRESS ? address
                                                                   : "bounded64";
    ALWAYS(p, "lower-explicit-io(uniform=%s, storage=%s, device_address=%s, global=%s, temporary=offset32)", buffers,
           buffers, address, address);
}

static void lower_operations(planner *p, ir_step_condition condition)
{
    const shale_target *t = p->target;
    add_step(p, condition, "lower-alu(ops=compound|%s, keep=%s)", list_or_none(t->missing_operations),
             list_or_none(t->extra_operations));
}

/* Their routines are functions, and use operations that the target may lack too. */
static void lower_wide_numbers(planner *p)
{
    lower_operations(p, IR_STEP_BEFORE_EMULATION);
    /* Earlier passes leave unused lanes, and each operation on one is about to become dozens. */
    add_step(p, IR_STEP_BEFORE_EMULATION, "propagate-copies");
    add_step(p, IR_STEP_BEFORE_EMULATION, "dead-code");
    if (lacks(p, SHALE_TARGET_FLOAT64))
        ALWAYS(p, "lower-doubles");
    if (lacks(p, SHALE_TARGET_INT64))
        ALWAYS(p, "lower-int64");
    else if (lacks(p, SHALE_TARGET_INTEGER_DIVISION))
        ALWAYS(p, "lower-int64(operations=divide)");
    if (lacks(p, SHALE_TARGET_INT64 | SHALE_TARGET_FLOAT64)) {
        ALWAYS(p, "lower-64bit-types");
        THEN(p, "number-values"); /* Once in each routine, before it is copied. */
    }
    if (lacks(p, SHALE_TARGET_CALLS))
        ALWAYS(p, "inline");
}

static void lower_sizes(planner *p)
{
    ALWAYS(p, "lower-memory-bit-sizes(sizes=%s32%s)", lacks(p, SHALE_TARGET_SMALL_ACCESSES) ? "" : "8|16|",
           lacks(p, SHALE_TARGET_INT64 | SHALE_TARGET_FLOAT64) ? "" : "|64");
    lower_operations(p, IR_STEP_ALWAYS);
    ALWAYS(p, "lower-bit-size(types=none%s%s%s)", lacks(p, SHALE_TARGET_INT8) ? "|int8" : "",
           lacks(p, SHALE_TARGET_INT16) ? "|int16" : "", lacks(p, SHALE_TARGET_FLOAT16) ? "|float16" : "");
    if (lacks(p, SHALE_TARGET_INTEGER_DIVISION)) {
        ALWAYS(p, "lower-idiv");
        lower_operations(p, IR_STEP_FOLLOWS_UP);
    }
}

/* The algebraic rules would put together what has been taken apart, so `simplify` cannot run here. */
static void finish(planner *p)
{
    ALWAYS(p, "scalarize(width=%u)", p->target->vector_width);
    if (lacks(p, SHALE_TARGET_BOOLEANS))
        ALWAYS(p, "lower-bool");
    /* The last passes use the whole core. */
    if (p->target->missing_operations)
        lower_operations(p, IR_STEP_ALWAYS);
    ALWAYS(p, "dead-code");
    ALWAYS(p, "number-values"); /* It leaves nothing dead: what it removes has a twin with the same operands. */
    if (lacks(p, SHALE_TARGET_PHIS))
        ALWAYS(p, "out-of-ssa");
    if (lacks(p, SHALE_TARGET_PHIS) && p->target->vector_width > 1)
        ALWAYS(p, "vectors-to-registers");
}

static void check_target(ir_context *context, const shale_target *t)
{
    if (t->size != sizeof *t)
        REFUSE(context, "the target's size is %zu, not %zu", t->size, sizeof *t);
    if (t->features >= 2 * SHALE_TARGET_WORD_PAIRS)
        REFUSE(context, "the target has features that this version does not know");
    if (t->vector_width < 1 || t->vector_width > 4)
        REFUSE(context, "the target's vector_width is not from 1 to 4");
    if (t->address_bits != 32 && t->address_bits != 64)
        REFUSE(context, "the target's address_bits is neither 32 nor 64");
    if (t->subgroup_size > 128 || t->subgroup_size & (t->subgroup_size - 1))
        REFUSE(context, "the target's subgroup_size is not a power of two up to 128");
    if ((unsigned)t->buffers > SHALE_BUFFERS_BY_BOUNDED_ADDRESS)
        REFUSE(context, "the target's buffers is no shale_buffer_access");
    if (t->buffers == SHALE_BUFFERS_BY_BOUNDED_ADDRESS && t->address_bits != 64)
        REFUSE(context, "bounded addresses have 64 bits");
    if (t->address_bits == 64 && !(t->features & (SHALE_TARGET_INT64 | SHALE_TARGET_FLOAT64)))
        REFUSE(context, "a target without 64-bit types cannot have 64-bit addresses");
}

ir_target_plan *ir_plan_for_target(ir_context *context, const shale_target *target)
{
    check_target(context, target);
    planner *p = &(planner){context, target, ir_reallocate(context, NULL, 1, sizeof *p->plan)};
    p->plan->step_count = 0;
    p->plan->support = (ir_support){target->features, target->vector_width,
                                    ir_parse_opcodes(context, list_or_none(target->extra_operations)),
                                    ir_parse_opcodes(context, list_or_none(target->missing_operations))};
    lower_interface(p);
    ALWAYS(p, "lower-aggregates");
    lower_pointers(p);
    /* Functions with a pointer operand, such as OpenCL's fract, have only now become arithmetic. */
    add_step(p, IR_STEP_FOLLOWS_CARRIED, "lower-aggregates");
    lower_wide_numbers(p);
    lower_sizes(p);
    finish(p);
    return p->plan;
}
