/* One set of inputs for one entry point or exported function, and what a module makes of it. All is scratch memory. */
#ifndef IR_CHECK_TRIAL_H
#define IR_CHECK_TRIAL_H

#include "check/random.h"
#include "interp/interp.h"
#include "text/buffer.h"

enum { IR_TRIAL_VERTICES = 8, IR_TRIAL_PICTURE_SIZE = 4, IR_TRIAL_GROUPS = 2 };
enum { IR_TRIAL_PRIMITIVES = 2, IR_TRIAL_PATCH_VERTICES = 32, IR_TRIAL_TESS_POINTS = 4 };
/* So many events are recorded for each ray, in so many bytes each. */
enum { IR_TRIAL_RAYS = 4, IR_TRIAL_EVENTS = 12, IR_EVENT_SIZE = 512 };

/* Binding kinds of its own, for a function (a scalar in every eight bytes) and for the record of ray events. */
enum { IR_BIND_ARGUMENT = IR_BIND_OUTPUT + 1, IR_BIND_RESULT, IR_BIND_EVENTS };

typedef struct ir_resource {
    ir_binding binding; /* Its data is the contents at the start. */
    ir_shape *shapes;   /* By byte: the scalar that begins there, if any. NULL for an image. */
    bool is_written;
} ir_resource;

#define IR_NO_RESOURCE UINT32_MAX

/* A buffer that a pass has added. It shares a resource's memory, or else has read-only data of its own. */
typedef struct ir_move {
    shale_slot slot;
    uint32_t resource;
    uint8_t *data;
    size_t size;
} ir_move;

typedef struct ir_trial {
    ir_context *context;
    ir_random random;
    uint32_t style;     /* Decides the range of the numbers. */
    bool rounds_midway; /* A version computes in 16 bits, or reads back an output that it has narrowed. */
    IR_ARRAY(ir_resource) resources;
    IR_ARRAY(ir_move) moves;
} ir_trial;

/* Along x. */
static inline uint32_t ir_trial_groups(const ir_trial *trial)
{
    return trial->style % 2 ? IR_TRIAL_GROUPS : 1;
}

/* Adds the moves of the step that made `after` from `before`. `step` may be NULL. */
void ir_trial_follow(ir_trial *trial, const char *step, const ir_module *before, ir_module *after);

/* The bits of a scalar. */
uint64_t ir_trial_number(ir_trial *trial, ir_shape shape);

/* Adds what an entry point or a function needs and the trial still lacks. Fails if it cannot. */
void ir_trial_provide(ir_trial *trial, const ir_module *m, ir_id subject);

/* One value of a type, tightly packed in `size` bytes. */
ir_resource ir_make_up_value(ir_trial *trial, const ir_module *m, ir_id type, size_t size);

/* The first nudge shrinks every float of a resource's bytes and the second grows it; the others choose for each. */
void ir_nudge_floats(const ir_trial *trial, const ir_resource *r, uint8_t *bytes, uint32_t nudge, ir_random *random);

typedef struct ir_contents {
    uint8_t *bytes;
    uint8_t *undefined; /* 0 or 1 by byte. NULL unless the resource is written. */
} ir_contents;

typedef struct ir_outcome {
    shale_status status;
    ir_fault fault;
    const char *message;
    ir_contents *contents; /* By resource. */
} ir_outcome;

typedef struct ir_conditions {
    bool is_reference;      /* Its run counts only if nothing undefined steers it. */
    uint32_t subgroup_size; /* 0 for the default. */
    uint32_t nudge;         /* If not 0, seeds a change in the last bits of float inputs, and of sums of products. */
    bool moves_variables;
    bool is_later; /* Not the original, so the moves count. */
    uint8_t *reached;
} ir_conditions;

ir_outcome ir_trial_run(const ir_trial *trial, const ir_module *m, ir_id subject, ir_conditions conditions);

/* What answers the rays of one run. */
typedef struct ir_scene {
    const ir_trial *trial;
    ir_run *run;
    ir_contents log;
    ir_shape *shapes; /* Of the log, for the first run to fill in; NULL in later ones. */
    uint32_t nudge;
    ir_random nudger, random[IR_TRIAL_RAYS];
    uint32_t counts[IR_TRIAL_RAYS];
} ir_scene;

/* The shale_ray_fn of an ir_scene. */
int ir_play_scene(void *user, const shale_ray_event *event);
/* Says what this byte of its log holds. */
void ir_describe_event(size_t at, ir_buffer *out);

/* Whether it left any defined result that the inputs did not hold already. */
bool ir_has_effect(const ir_trial *trial, const ir_outcome *outcome);

typedef enum ir_likeness { IR_IDENTICAL, IR_WITHIN_ROUNDING, IR_RACY, IR_DIFFERENT } ir_likeness;

/* Compares with the outcome of `subject` in `m`, which it may run again. Describes a difference in `out`. */
ir_likeness ir_compare_outcomes(const ir_trial *trial, const ir_module *m, ir_id subject, const ir_outcome *before,
                                const ir_outcome *after, ir_buffer *out);

void ir_describe_inputs(const ir_trial *trial, ir_buffer *out);

static inline uint32_t ir_scalar_size(ir_shape shape)
{
    return shape.kind == IR_KIND_BOOL ? 1 : shape.bits / 8U;
}

static inline uint64_t ir_load_bytes(const uint8_t *bytes, uint32_t size)
{
    uint64_t value = 0;
    while (size--)
        value = value << 8 | bytes[size];
    return value;
}

static inline void ir_store_bytes(uint8_t *bytes, uint32_t size, uint64_t value)
{
    for (uint32_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> 8 * i);
}

#endif
