/* Results. Those that must not need memory are constants, which freeing leaves alone. */
#include "api/handles.h"

static const shale_result success = {.context = {.offset = SHALE_NO_OFFSET}};
static const shale_result no_memory = {
    .context = {.status = SHALE_ERROR_MEMORY, .offset = SHALE_NO_OFFSET, .message = "out of memory"}};

shale_result *ir_success(void)
{
    return (shale_result *)&success;
}

typedef struct allocation {
    ir_context *context;
    shale_result *result;
} allocation;

static void allocate_result(void *argument)
{
    allocation *a = argument;
    a->result = ir_reallocate(a->context, NULL, 1, sizeof *a->result);
}

shale_result *ir_finish(ir_context *context, void *data, size_t size)
{
    const shale_status status = context->status;
    ir_context_keep_only(context, status == SHALE_OK ? data : NULL);
    allocation a = {context, NULL};
    if (status == SHALE_ERROR_MEMORY || ir_try(context, allocate_result, &a) != SHALE_OK) {
        ir_context_release(context);
        return (shale_result *)&no_memory;
    }
    *a.result = (shale_result){.context = *context};
    a.result->context.status = status;
    if (status == SHALE_OK) {
        a.result->data = data;
        a.result->size = size;
    }
    return a.result;
}

shale_status shale_result_status(const shale_result *result)
{
    return result->context.status;
}

const void *shale_result_data(const shale_result *result)
{
    return result->data;
}

size_t shale_result_size(const shale_result *result)
{
    return result->size;
}

const char *shale_result_message(const shale_result *result)
{
    return result->context.status == SHALE_OK ? "" : result->context.message;
}

size_t shale_result_offset(const shale_result *result)
{
    return result->context.status == SHALE_OK ? SHALE_NO_OFFSET : result->context.offset;
}

void shale_result_free(shale_result *result)
{
    if (result)
        ir_release_handle(&result->context);
}
