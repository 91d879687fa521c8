/* The public functions of shale/target.h. */
#include "api/target.h"

#include "api/handles.h"

#include <string.h>

/* What the ALUs of most GPUs do in one instruction, beyond the core. */
#define COMMON_OPERATIONS "fract|bit_count|bit_reverse|find_lsb|find_umsb|field_uextract|field_sextract|field_insert"

static const struct {
    char name[12];
    shale_target target;
} named_targets[] = {
    {"scalar32",
     {sizeof(shale_target),
      SHALE_TARGET_FLOAT64 | SHALE_TARGET_BOOLEANS | SHALE_TARGET_PHIS | SHALE_TARGET_OPENCL_LIBRARY, .vector_width = 1,
      .address_bits = 32, .subgroup_size = 32, SHALE_BUFFERS_BY_INDEX, COMMON_OPERATIONS,
      .missing_subgroup_operations = "all", .texture_lowering = "projection, rectangles, gather_offsets"}},
    {"scalar64",
     {sizeof(shale_target),
      SHALE_TARGET_INT8 | SHALE_TARGET_INT16 | SHALE_TARGET_FLOAT16 | SHALE_TARGET_INT64 | SHALE_TARGET_FLOAT64 |
          SHALE_TARGET_INTEGER_DIVISION | SHALE_TARGET_BOOLEANS | SHALE_TARGET_PHIS | SHALE_TARGET_CALLS |
          SHALE_TARGET_SMALL_ACCESSES | SHALE_TARGET_COOPERATIVE_MATRICES | SHALE_TARGET_OPENCL_LIBRARY,
      .vector_width = 1, .address_bits = 64, .buffers = SHALE_BUFFERS_BY_ADDRESS, COMMON_OPERATIONS,
      .missing_subgroup_operations = "masks|ballot_bits|vote_equal|relative|rotate|clusters",
      .texture_lowering = "projection"}},
    {"vec4",
     {sizeof(shale_target), SHALE_TARGET_INTEGER_DIVISION | SHALE_TARGET_OPENCL_LIBRARY | SHALE_TARGET_WORD_PAIRS,
      .vector_width = 4, .address_bits = 32, .subgroup_size = 32, SHALE_BUFFERS_BY_INDEX,
      COMMON_OPERATIONS "|dot|pow|mix|fsign", .missing_subgroup_operations = "all",
      .texture_lowering = "gather_offsets"}}};

const shale_target *shale_target_named(const char *name)
{
    for (uint32_t i = 0; name && i < IR_COUNT_OF(named_targets); i++)
        if (!strcmp(named_targets[i].name, name))
            return &named_targets[i].target;
    return NULL;
}

typedef struct planning {
    ir_context context;
    const shale_target *target;
    ir_target_plan *plan;
    ir_context *owner;
} planning;

static void make_plan(void *argument)
{
    planning *p = argument;
    p->plan = ir_plan_for_target(&p->context, p->target);
}

static void keep_plan(void *argument)
{
    planning *p = argument;
    size_t size = sizeof *p->plan + p->plan->step_count * sizeof *p->plan->steps;
    p->plan = memcpy(ir_reallocate(p->owner, NULL, 1, size), p->plan, size);
}

shale_status shale_options_set_target(shale_options *options, const shale_target *target)
{
    planning p = {ir_context_for(options), target, .owner = &options->context};
    shale_status status = target ? ir_try(&p.context, make_plan, &p) : SHALE_OK;
    if (target && status == SHALE_OK)
        status = ir_try(p.owner, keep_plan, &p);
    ir_context_release(&p.context);
    if (status == SHALE_OK) {
        ir_free(&options->context, options->target);
        options->target = p.plan;
    }
    return status;
}
