/*
 * What is behind the public handles. A public function works in a context on its stack; the handle that it gives is a
 * block of that context, and takes the context over.
 */
#ifndef IR_API_HANDLES_H
#define IR_API_HANDLES_H

#include "api/target.h"
#include "shale/ir.h"

typedef struct ir_spec_request {
    char *name; /* NULL if it is given by id. */
    uint32_t id;
    shale_scalar value;
    bool stays_open; /* Only the default changes. */
} ir_spec_request;

/* A pass of the user's. In an ir_pass_call, its number is its index plus IR_FIRST_OWN_PASS. */
typedef struct ir_own_pass {
    char *name;
    shale_pass_fn run;
    void *user;
} ir_own_pass;

enum { IR_FIRST_OWN_PASS = 1 << 16 };

struct shale_options {
    ir_context context;
    shale_log_fn log;
    void *log_user;
    shale_step_fn hook;
    void *hook_user;

    shale_format input_format, output_format;
    shale_level level;
    uint32_t flags;
    shale_environment environment;
    char *entry_point;
    uint32_t *capabilities;
    ir_pass_call *passes;
    ir_spec_request *specs;
    ir_target_plan *target;
    ir_own_pass *own_passes;
    uint32_t own_pass_count;
    uint32_t capability_count, pass_count, spec_count;
};

/* Threads share a module, so work on one takes its memory from another context: see ir_context_like. */
struct shale_module {
    ir_context context;
    ir_module *ir;
    shale_spec_constant *constants;
    uint32_t constant_count;
};

struct shale_result {
    ir_context context;
    const void *data;
    size_t size;
};

/* The defaults for NULL. */
const shale_options *ir_options_or_default(const shale_options *options);

/* An empty context with the same allocator and limits, and no log. */
static inline ir_context ir_context_like(const ir_context *other)
{
    return (ir_context){.allocate = other->allocate, .allocate_user = other->allocate_user, .limits = other->limits};
}

/* An empty context with the options' allocator, limits and log. */
static inline ir_context ir_context_for(const shale_options *options)
{
    ir_context context = ir_context_like(&options->context);
    context.log = options->log;
    context.log_user = options->log_user;
    return context;
}

/* Frees a handle that lives in its own context. */
static inline void ir_release_handle(const ir_context *inside)
{
    ir_context context = *inside;
    ir_context_release(&context);
}

/* Ends the work in `context`. The result has its status and, on success, `data`: one of its blocks, or NULL. */
shale_result *ir_finish(ir_context *context, void *data, size_t size);

/* Success, without data. */
shale_result *ir_success(void);

#endif
