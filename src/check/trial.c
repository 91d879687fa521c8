/* Runs a module on a copy of a trial's inputs. */
#include "check/trial.h"

#include "ir/constants.h"
#include "ir/rewrite.h"
#include "ir/stages.h"

#include <string.h>

enum { NUDGE_ULPS = 4, REFERENCE_STEP_LIMIT = 100000, STEP_ALLOWANCE = 16 /* For a version that takes more steps. */ };

enum { NUDGES_OF_INPUTS_ALONE = 16 };

typedef struct attempt {
    const ir_trial *trial;
    ir_id subject;
    ir_run run;
    ir_contents *contents;
    uint32_t nudge;
    bool is_later;
} attempt;

void ir_nudge_floats(const ir_trial *trial, const ir_resource *r, uint8_t *bytes, uint32_t nudge, ir_random *random)
{
    bool is_float_image = r->binding.has_image && r->binding.image.format == SHALE_TEXEL_R32G32B32A32_SFLOAT;
    if (r->binding.kind == IR_BIND_OUTPUT || (!r->shapes && !is_float_image))
        return;
    for (size_t at = 0; at < r->binding.size; at += is_float_image ? 4 : 1) {
        ir_shape shape = is_float_image ? (ir_shape){IR_KIND_FLOAT, 32, 1, 0} : r->shapes[at];
        if (shape.kind != IR_KIND_FLOAT)
            continue;
        uint64_t bits = ir_load_bytes(bytes + at, ir_scalar_size(shape));
        uint32_t step = nudge <= 2 ? (nudge - 1) * 2 * NUDGE_ULPS : ir_random_below(random, 2 * NUDGE_ULPS + 1);
        /* The last bit of a half is bit 13 of a float. */
        bool is_medium = trial->rounds_midway || r->binding.medium_components >> at / 4 % 4 & 1;
        uint64_t ulp = is_medium && shape.bits == 32 ? 1U << 13 : 1;
        if ((bits & ir_bit_mask(shape.bits - 1U)) > NUDGE_ULPS * ulp)
            ir_store_bytes(bytes + at, ir_scalar_size(shape), bits + step * ulp - NUDGE_ULPS * ulp);
    }
}

static ir_id build_nudged(ir_builder *b, ir_id value, ir_random *random)
{
    ir_module *m = b->m;
    ir_shape shape = ir_shape_of(m, value);
    if (shape.kind != IR_KIND_FLOAT)
        return value;
    uint64_t factors[IR_MAX_LANES];
    for (uint32_t i = 0; i < shape.lanes; i++)
        factors[i] = ir_float_bits(1, shape.bits) + ir_random_below(random, 3) - 1;
    ir_id type = ir_type_of(m, value);
    ir_id factor = ir_constant_from_lanes(m, type, factors);
    return ir_build(b, IR_RECIPE(.op = IR_OP_FMUL, .type = type, IR_OPERANDS(value, factor)));
}

/*
 * The interpreter rounds a product or a norm once, where a device rounds each term of each lane. No change of the
 * inputs need imitate that, so each lane is computed from operands with errors of their own.
 */
static ir_id nudge_compound_operation(ir_builder *b, ir_id id, const void *user)
{
    ir_module *m = b->m;
    const uint32_t *nudge = user;
    ir_shape shape = ir_shape_of(m, id);
    if (ir_op_of(m, id) < IR_OP_DOT || ir_op_of(m, id) > IR_OP_INVERSE || ir_op_of(m, id) == IR_OP_VECTOR_SCALE ||
        shape.kind != IR_KIND_FLOAT)
        return id;
    ir_random random = {(uint64_t)*nudge << 32 | id};
    ir_id lanes[IR_MAX_LANES];
    for (uint32_t lane = 0; lane < shape.lanes; lane++) {
        ir_id twin = ir_duplicate(m, id);
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
            ir_id operand = build_nudged(b, ir_operand(m, id, i), &random);
            ir_set_operand(m, twin, i, operand);
        }
        ir_id result = build_nudged(b, ir_build_node(b, twin), &random);
        if (shape.lanes == 1)
            return result;
        lanes[lane] = ir_build_extract(b, result, lane);
    }
    return ir_build(b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = ir_type_of(m, id), .operands = lanes,
                                 .operand_count = shape.lanes));
}

static void call(attempt *a)
{
    const ir_module *m = a->run.module;
    ir_lanes *arguments =
        ir_scratch_zeroed(a->run.context, ir_operand_count(m, ir_type_of(m, a->subject)), sizeof *arguments);
    uint32_t lanes = IR_COUNT_OF(arguments->lane);
    /* The result is the first resource, and the arguments follow. */
    for (uint32_t i = 1; i < ir_operand_count(m, ir_type_of(m, a->subject)); i++)
        for (uint32_t lane = 0; i < a->trial->resources.count && lane < lanes; lane++)
            arguments[i - 1].lane[lane] = ir_load_bytes(a->contents[i].bytes + 8 * lane, 8);
    ir_lanes result = {0};
    ir_run_call(&a->run, a->subject, arguments, &result);
    for (uint32_t lane = 0; lane < lanes; lane++) {
        bool is_defined = a->trial->resources.items[0].shapes[8 * lane].kind && !(result.undefined >> lane & 1);
        ir_store_bytes(a->contents[0].bytes + 8 * lane, 8, result.lane[lane]);
        memset(a->contents[0].undefined + 8 * lane, !is_defined, 8);
    }
}

static void launch_rays(attempt *a)
{
    const ir_trial *trial = a->trial;
    uint32_t log = 0;
    while ((uint32_t)trial->resources.items[log].binding.kind != IR_BIND_EVENTS)
        log++;
    ir_scene scene = {trial, &a->run, a->contents[log], .nudge = a->nudge, .nudger = {a->nudge}};
    scene.shapes = a->run.reached ? trial->resources.items[log].shapes : NULL;
    for (uint32_t i = 0; i < IR_TRIAL_RAYS; i++)
        scene.random[i].state = trial->random.state + i;
    a->run.on_ray = ir_play_scene;
    a->run.ray_user = &scene;
    ir_run_rays(&a->run, a->subject, (const uint32_t[]){2, IR_TRIAL_RAYS / 2, 1});
    a->run.ray_user = NULL;
}

static void bind_move(attempt *a, const ir_move *move)
{
    ir_binding binding = {.kind = IR_BIND_BUFFER, .slot = move->slot, .data = move->data, .size = move->size};
    if (move->resource != IR_NO_RESOURCE) {
        binding.data = a->contents[move->resource].bytes;
        binding.size = a->trial->resources.items[move->resource].binding.size;
    }
    ir_run_bind(&a->run, &binding);
}

static void dispatch(attempt *a)
{
    const ir_trial *trial = a->trial;
    for (uint32_t i = 0; i < trial->resources.count; i++) {
        ir_binding binding = trial->resources.items[i].binding;
        binding.data = binding.image.data = a->contents[i].bytes;
        if (binding.kind == IR_BIND_MAPPED)
            ir_run_map(&a->run, binding.data, binding.size);
        else
            ir_run_bind(&a->run, &binding);
    }
    for (uint32_t i = 0; a->is_later && i < trial->moves.count; i++)
        bind_move(a, &trial->moves.items[i]);
    uint32_t stage = ir_literal(a->run.module, a->subject, 0);
    if (stage == SpvExecutionModelVertex)
        ir_run_vertices(&a->run, a->subject, IR_TRIAL_VERTICES);
    else if (stage == SpvExecutionModelFragment)
        ir_run_draw(&a->run, a->subject, IR_TRIAL_PICTURE_SIZE, IR_TRIAL_PICTURE_SIZE);
    else if (stage == SpvExecutionModelGLCompute || stage == SpvExecutionModelKernel)
        ir_run_dispatch(&a->run, a->subject, (const uint32_t[]){ir_trial_groups(trial), 1, 1},
                        (const uint32_t[]){4, 1, 1});
    else if (ir_is_primitive_stage(stage))
        ir_run_primitives(&a->run, a->subject, IR_TRIAL_PRIMITIVES, trial->style % 3 ? IR_TRIAL_PATCH_VERTICES : 4);
    else if (ir_is_ray_stage(stage))
        launch_rays(a);
    else
        ir_fail(a->run.context, SHALE_ERROR_UNSUPPORTED, SHALE_NO_OFFSET, "the interpreter does not run the stage %s",
                ir_spv_enumerant_name(SpvKindExecutionModel, stage));
    for (uint32_t i = 0; i < trial->resources.count; i++)
        if (a->contents[i].undefined && (uint32_t)trial->resources.items[i].binding.kind != IR_BIND_EVENTS)
            ir_shadow_read(&a->run.undefined, a->contents[i].bytes, trial->resources.items[i].binding.size,
                           a->contents[i].undefined);
}

static void run_attempt(void *argument)
{
    attempt *a = argument;
    if (a->nudge > NUDGES_OF_INPUTS_ALONE) {
        ir_module *nudged = ir_module_clone(a->run.context, a->run.module);
        ir_rewrite_each(nudged, IR_OP_NONE, nudge_compound_operation, &a->nudge);
        a->run.module = nudged;
    }
    if (ir_op_of(a->run.module, a->subject) == IR_OP_FUNCTION)
        call(a);
    else
        dispatch(a);
}

static void *copy_of(ir_context *context, const void *data, size_t size)
{
    void *copy = ir_scratch(context, size + 1, 1);
    return size ? memcpy(copy, data, size) : copy;
}

ir_outcome ir_trial_run(const ir_trial *trial, const ir_module *m, ir_id subject, ir_conditions conditions)
{
    ir_context *context = trial->context;
    attempt a = {trial, subject, .nudge = conditions.nudge, .is_later = conditions.is_later,
                 .contents = ir_scratch_zeroed(context, trial->resources.count + 1, sizeof *a.contents)};
    ir_random random = {conditions.nudge};
    for (uint32_t i = 0; i < trial->resources.count; i++) {
        const ir_resource *r = &trial->resources.items[i];
        a.contents[i].bytes = copy_of(context, r->binding.data, r->binding.size);
        a.contents[i].undefined = r->is_written ? ir_scratch_zeroed(context, r->binding.size + 1, 1) : NULL;
        if (conditions.nudge)
            ir_nudge_floats(trial, r, a.contents[i].bytes, conditions.nudge, &random);
    }
    /* A context of its own, since a run that fails is no failure of the check. */
    ir_context inner = {.allocate = context->allocate, .allocate_user = context->allocate_user};
    a.run = ir_run_start(&inner, m);
    a.run.is_strict = conditions.is_reference;
    a.run.step_limit = (uint64_t)REFERENCE_STEP_LIMIT * (conditions.is_reference ? 1 : STEP_ALLOWANCE);
    a.run.subgroup_size = conditions.subgroup_size ? conditions.subgroup_size : a.run.subgroup_size;
    a.run.moves_variables = conditions.moves_variables;
    a.run.reached = conditions.reached;
    shale_status status = ir_try(&inner, run_attempt, &a);
    ir_context_release(&inner);
    if (status == SHALE_ERROR_MEMORY)
        ir_fail(context, status, SHALE_NO_OFFSET, "out of memory");
    return (ir_outcome){status, a.run.fault, status ? copy_of(context, inner.message, IR_MESSAGE_SIZE) : "",
                        a.contents};
}

bool ir_has_effect(const ir_trial *trial, const ir_outcome *outcome)
{
    for (uint32_t i = 0; i < trial->resources.count; i++) {
        const ir_resource *r = &trial->resources.items[i];
        const ir_contents *contents = &outcome->contents[i];
        bool is_result = (uint32_t)r->binding.kind == IR_BIND_RESULT;
        for (size_t at = 0; r->is_written && at < r->binding.size; at++)
            if (!contents->undefined[at] &&
                (is_result || contents->bytes[at] != ((const uint8_t *)r->binding.data)[at]))
                return true;
    }
    return false;
}
