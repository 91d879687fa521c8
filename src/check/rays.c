/* Stands in for a scene: records each trace, call and hit as a result, and makes up its outcome from its arguments. */
#include "check/trial.h"

#include <string.h>

enum { INTEGERS = 9, FLOATS = 9, DATA_AT = 4 * (INTEGERS + FLOATS) };

/* A ray's last record is used for all further events. Its first word counts them. */
static size_t record_place(ir_scene *scene, uint64_t ray)
{
    uint32_t ordinal = scene->counts[ray]++;
    return (size_t)(ray * IR_TRIAL_EVENTS + IR_MIN(ordinal, IR_TRIAL_EVENTS - 1)) * IR_EVENT_SIZE;
}

/* Floats may differ in their last bits, so only integers decide the outcome. */
static void record_arguments(ir_scene *scene, const shale_ray_event *e, size_t at)
{
    const uint32_t integers[INTEGERS] = {scene->counts[e->invocation],
                                         e->kind,
                                         (uint32_t)e->structure,
                                         (uint32_t)(e->structure >> 32),
                                         e->flags,
                                         e->cull_mask,
                                         e->record_offset,
                                         e->record_stride,
                                         e->index};
    const float floats[FLOATS] = {e->origin[0],    e->origin[1], e->origin[2], e->direction[0], e->direction[1],
                                  e->direction[2], e->t_min,     e->t_max,     e->time};
    ir_random *random = &scene->random[e->invocation];
    for (uint32_t i = 0; i < INTEGERS + FLOATS; i++, at += 4) {
        bool is_integer = i < INTEGERS;
        ir_store_bytes(scene->log.bytes + at, 4, is_integer ? integers[i] : ir_float_bits(floats[i - INTEGERS], 32));
        if (is_integer)
            random->state = ir_random_bits(random) ^ integers[i];
        if (scene->shapes)
            scene->shapes[at] = (ir_shape){is_integer ? IR_KIND_INT : IR_KIND_FLOAT, 32, 1, 0};
    }
}

static void exchange_data(ir_scene *scene, const ir_ray_event *e, size_t at)
{
    ir_context *context = scene->run->context;
    ir_scratch_mark mark = ir_scratch_save(context);
    ir_trial dice = {.context = context, .random = scene->random[e->event.invocation], .style = scene->trial->style};
    ir_resource outcome = ir_make_up_value(&dice, scene->run->module, e->type, e->event.size);
    size_t recorded = IR_MIN(e->event.size, IR_EVENT_SIZE - DATA_AT);
    memcpy(scene->log.bytes + at, e->event.data, recorded);
    memcpy(scene->log.undefined + at, e->undefined, recorded);
    for (size_t i = 0; scene->shapes && i < recorded; i++)
        scene->shapes[at + i] = i + ir_scalar_size(outcome.shapes[i]) <= recorded ? outcome.shapes[i] : (ir_shape){0};
    if (scene->nudge)
        ir_nudge_floats(scene->trial, &outcome, outcome.binding.data, scene->nudge, &scene->nudger);
    if (e->event.kind != SHALE_RAY_REPORT)
        memcpy(e->event.data, outcome.binding.data, e->event.size);
    ir_scratch_restore(context, mark);
}

int ir_play_scene(void *user, const shale_ray_event *event)
{
    ir_scene *scene = user;
    size_t at = record_place(scene, event->invocation);
    record_arguments(scene, event, at);
    memset(scene->log.undefined + at + DATA_AT, 1, IR_EVENT_SIZE - DATA_AT);
    if (event->size)
        exchange_data(scene, (const ir_ray_event *)event, at + DATA_AT);
    return ir_random_below(&scene->random[event->invocation], 2) != 0;
}

void ir_describe_event(size_t at, ir_buffer *out)
{
    static const char names[][14] = {"number",        "kind",          "structure", "structure", "flags",  "cull mask",
                                     "record offset", "record stride", "index",     "origin",    "origin", "origin",
                                     "direction",     "direction",     "direction", "t_min",     "t_max",  "time"};
    size_t event = at / IR_EVENT_SIZE;
    ir_put_format(out, ", invocation %zu, event %zu, ", event / IR_TRIAL_EVENTS, event % IR_TRIAL_EVENTS);
    at %= IR_EVENT_SIZE;
    if (at < DATA_AT)
        ir_put(out, names[at / 4]);
    else
        ir_put_format(out, "byte %zu of its data", at - DATA_AT);
}
