/* One set of inputs for one entry point or exported function, and what a module makes of it. All is scratch memory. */
#ifndef IR_CHECK_TRIAL_H
#define IR_CHECK_TRIAL_H

#include "check/random.h"
#include "interp/interp.h"
#include "text/buffer.h"

enum { IR_TRIAL_VERTICES = 8, IR_TRIAL_PICTURE_SIZE = 4, IR_TRIAL_GROUPS = 2 };

/* Binding kinds of its own, for a function: a scalar in every eight bytes. */
enum { IR_BIND_ARGUMENT = IR_BIND_OUTPUT + 1, IR_BIND_RESULT };

typedef struct ir_resource {
    ir_binding binding; /* Its data is the contents at the start. */
    ir_shape *shapes;   /* By byte: the scalar that begins there, if any. NULL for an image. */
    bool is_written;
} ir_resource;

typedef struct ir_trial {
    ir_context *context;
    ir_random random;
    uint32_t style;     /* Decides the range of the numbers. */
    bool rounds_midway; /* A version computes in 16 bits, or reads back an output that it has narrowed. */
    IR_ARRAY(ir_resource) resources;
} ir_trial;

/* The bits of a scalar. */
uint64_t ir_trial_number(ir_trial *trial, ir_shape shape);

/* Adds what an entry point or a function needs and the trial still lacks. Fails if it cannot. */
void ir_trial_provide(ir_trial *trial, const ir_module *m, ir_id subject);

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
    uint32_t nudge;         /* If not 0, seeds a change of each float input in its last bits. */
    uint8_t *reached;
} ir_conditions;

ir_outcome ir_trial_run(const ir_trial *trial, const ir_module *m, ir_id subject, ir_conditions conditions);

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
