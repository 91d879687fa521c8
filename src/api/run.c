/* The public face of the interpreter. */
#include "api/run.h"

typedef struct request {
    shale_run *run;
    const char *problem; /* What is wrong with the arguments, if anything. */
    ir_binding binding;
    uint64_t address;
    const uint32_t *groups, *local_size;
    uint32_t width, height;
} request;

static void report_problem(void *argument)
{
    const request *r = argument;
    ir_fail(&r->run->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "%s", r->problem);
}

static shale_status attempt(void (*work)(void *argument), request *r)
{
    if (!r->run || !r->run->entry_point)
        return shale_run_status(r->run);
    return ir_try(&r->run->context, r->problem ? report_problem : work, r);
}

typedef struct creation {
    ir_context context;
    shale_run *run;
} creation;

static void allocate_run(void *argument)
{
    creation *c = argument;
    c->run = ir_reallocate(&c->context, NULL, 1, sizeof *c->run);
}

shale_run *shale_run_create(const shale_module *module, const char *entry_point)
{
    creation c = {.context = module ? ir_context_like(&module->context) : (ir_context){0}};
    if (ir_try(&c.context, allocate_run, &c) != SHALE_OK)
        return NULL;
    shale_run *run = c.run;
    *run = (shale_run){.context = c.context};
    request r = {.run = run, .problem = "there is no module"};
    if (module) {
        run->state = ir_run_start(&run->context, module->ir);
        run->entry_point = ir_run_find_entry_point(module->ir, entry_point);
        r.problem = entry_point ? "the module has no entry point of that name" : "the module has no entry point";
    }
    if (!run->entry_point)
        ir_try(&run->context, report_problem, &r);
    return run;
}

void shale_run_free(shale_run *run)
{
    if (run && run->engine)
        run->engine->release(run->engine);
    if (run)
        ir_release_handle(&run->context);
}

shale_status shale_run_status(const shale_run *run)
{
    return run ? run->context.status : SHALE_ERROR_MEMORY;
}

const char *shale_run_message(const shale_run *run)
{
    if (!run)
        return "out of memory";
    return run->context.status == SHALE_OK ? "" : run->context.message;
}

static const char *set_option(ir_run *state, shale_run_option option, uint64_t value)
{
    switch (option) {
    case SHALE_RUN_SUBGROUP_SIZE:
        if (value < 4 || value > IR_MAX_SUBGROUP_SIZE || value & (value - 1))
            return "the subgroup size must be a power of two from 4 to 128";
        state->subgroup_size = (uint32_t)value;
        return NULL;
    case SHALE_RUN_STEP_LIMIT:
        state->step_limit = value;
        return NULL;
    case SHALE_RUN_ROBUST:
    case SHALE_RUN_STRICT:
        if (value > 1)
            return "the option takes 0 or 1";
        *(option == SHALE_RUN_ROBUST ? &state->is_robust : &state->is_strict) = value;
        return NULL;
    default:
        return "there is no such option";
    }
}

static void succeed(void *argument)
{
    (void)argument;
}

shale_status shale_run_set_option(shale_run *run, shale_run_option option, uint64_t value)
{
    return attempt(succeed, &(request){.run = run, .problem = run ? set_option(&run->state, option, value) : NULL});
}

static void bind(void *argument)
{
    request *r = argument;
    ir_run_bind(&r->run->state, &r->binding);
}

static const char *check_memory(const void *data, size_t size)
{
    return size && !data ? "the memory is NULL, but its size is not 0" : NULL;
}

shale_status shale_run_bind_buffer(shale_run *run, shale_slot slot, void *data, size_t size)
{
    return attempt(
        bind, &(request){.run = run, .binding = {.kind = IR_BIND_BUFFER, .slot = slot, .data = data, .size = size}});
}

shale_status shale_run_bind_image(shale_run *run, shale_slot slot, const shale_image *image,
                                  const shale_sampler *sampler)
{
    request r = {.run = run,
                 .binding = {.kind = IR_BIND_IMAGE, .slot = slot, .has_image = image, .has_sampler = sampler}};
    if (image)
        r.binding.image = *image;
    if (sampler)
        r.binding.sampler = *sampler;
    if (!image && !sampler)
        r.problem = "there is neither an image nor a sampler";
    else if (image && !shale_image_size(image))
        r.problem = "the image's format or extent is not valid";
    else if (image && (!image->data || image->size < shale_image_size(image)))
        r.problem = "the image has less memory than its format and extent need";
    return attempt(bind, &r);
}

shale_status shale_run_bind_push_constants(shale_run *run, const void *data, size_t size)
{
    ir_binding binding = {.kind = IR_BIND_PUSH_CONSTANTS, .data = (void *)data, .size = size};
    return attempt(bind, &(request){.run = run, .problem = check_memory(data, size), .binding = binding});
}

static void map(void *argument)
{
    request *r = argument;
    r->address = ir_run_map(&r->run->state, r->binding.data, r->binding.size);
}

shale_status shale_run_map(shale_run *run, void *data, size_t size, uint64_t *address)
{
    request r = {.run = run, .problem = check_memory(data, size), .binding = {.data = data, .size = size}};
    shale_status status = attempt(map, &r);
    if (address)
        *address = r.address;
    return status;
}

static shale_status bind_values(shale_run *run, ir_binding_kind kind, uint32_t location, void *values, size_t count)
{
    ir_binding binding = {.kind = kind, .slot.binding = location, .data = values, .size = count * IR_LOCATION_SIZE};
    const char *problem =
        count > SIZE_MAX / IR_LOCATION_SIZE ? "there are too many values" : check_memory(values, count);
    return attempt(bind, &(request){.run = run, .problem = problem, .binding = binding});
}

shale_status shale_run_bind_input(shale_run *run, uint32_t location, const void *values, size_t count)
{
    return bind_values(run, IR_BIND_INPUT, location, (void *)values, count);
}

shale_status shale_run_bind_output(shale_run *run, uint32_t location, void *values, size_t count)
{
    return bind_values(run, IR_BIND_OUTPUT, location, values, count);
}

static void dispatch(void *argument)
{
    request *r = argument;
    if (r->run->engine)
        r->run->engine->launch(r->run->engine, SpvExecutionModelGLCompute, r->groups, r->local_size);
    else
        ir_run_dispatch(&r->run->state, r->run->entry_point, r->groups, r->local_size);
}

shale_status shale_run_dispatch(shale_run *run, const uint32_t groups[3], const uint32_t local_size[3])
{
    const char *problem = groups ? NULL : "the number of workgroups is missing";
    return attempt(dispatch, &(request){.run = run, .problem = problem, .groups = groups, .local_size = local_size});
}

static void run_vertices(void *argument)
{
    request *r = argument;
    if (r->run->engine)
        r->run->engine->launch(r->run->engine, SpvExecutionModelVertex, (const uint32_t[]){r->width, 1, 1}, NULL);
    else
        ir_run_vertices(&r->run->state, r->run->entry_point, r->width);
}

shale_status shale_run_vertices(shale_run *run, uint32_t count)
{
    return attempt(run_vertices, &(request){.run = run, .width = count});
}

static void draw(void *argument)
{
    request *r = argument;
    if (r->run->engine)
        r->run->engine->launch(r->run->engine, SpvExecutionModelFragment, (const uint32_t[]){r->width, r->height, 1},
                               NULL);
    else
        ir_run_draw(&r->run->state, r->run->entry_point, r->width, r->height);
}

shale_status shale_run_draw(shale_run *run, uint32_t width, uint32_t height)
{
    return attempt(draw, &(request){.run = run, .width = width, .height = height});
}

static void run_primitives(void *argument)
{
    request *r = argument;
    ir_run_primitives(&r->run->state, r->run->entry_point, r->width, r->height);
}

shale_status shale_run_primitives(shale_run *run, uint32_t count, uint32_t vertices)
{
    return attempt(run_primitives, &(request){.run = run, .width = count, .height = vertices});
}

static void run_rays(void *argument)
{
    request *r = argument;
    ir_run_rays(&r->run->state, r->run->entry_point, r->groups);
}

shale_status shale_run_rays(shale_run *run, const uint32_t size[3], shale_ray_fn function, void *user)
{
    if (run) {
        run->state.on_ray = function;
        run->state.ray_user = user;
    }
    const char *problem = size ? NULL : "the size of the launch is missing";
    return attempt(run_rays, &(request){.run = run, .problem = problem, .groups = size});
}

size_t shale_run_undefined_bytes(const shale_run *run, const void *data, size_t size, uint8_t *flags)
{
    return ir_shadow_read(run ? &run->state.undefined : &(const ir_shadow){0}, data, size, flags);
}
