#include "base/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef SHALE_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
enum { RED_ZONE = 32 };
#else
enum { RED_ZONE = 0 };
#endif

enum { ALIGNMENT = 16, FIRST_CHUNK_SIZE = 48 * 1024, LARGEST_CHUNK_SIZE = 4 * 1024 * 1024 };

struct ir_heap_block {
    _Alignas(ALIGNMENT) ir_heap_block *previous;
    ir_heap_block *next;
};

struct ir_scratch_chunk {
    _Alignas(ALIGNMENT) ir_scratch_chunk *next;
    size_t size;
};

static void *call_allocator(const ir_context *context, void *block, size_t size)
{
    if (context->allocate)
        return context->allocate(context->allocate_user, block, size);
    if (size)
        return realloc(block, size);
    free(block);
    return NULL;
}

void ir_context_keep_only(ir_context *context, void *block)
{
    ir_heap_block *kept = block ? (ir_heap_block *)block - 1 : NULL;
    while (context->blocks) {
        ir_heap_block *header = context->blocks;
        context->blocks = header->next;
        if (header != kept)
            call_allocator(context, header, 0);
    }
    if (kept)
        *kept = (ir_heap_block){0};
    context->blocks = kept;
    context->first_chunk = NULL;
    context->scratch = (ir_scratch_mark){0};
}

void ir_context_release(ir_context *context)
{
    ir_context_keep_only(context, NULL);
}

void ir_context_free_scratch(ir_context *context)
{
    while (context->first_chunk) {
        ir_scratch_chunk *chunk = context->first_chunk;
        context->first_chunk = chunk->next;
        ir_free(context, chunk);
    }
    context->scratch = (ir_scratch_mark){0};
}

shale_status ir_try(ir_context *context, void (*work)(void *argument), void *argument)
{
    jmp_buf escape;
    jmp_buf *const outer = context->escape;
    const ir_scratch_mark mark = context->scratch;
    context->escape = &escape;
    if (setjmp(escape) == 0) {
        work(argument);
        context->status = SHALE_OK;
    }
    context->escape = outer;
    context->scratch = mark;
    return context->status;
}

void ir_fail(ir_context *context, shale_status status, size_t offset, const char *format, ...)
{
    /* The last message may be one of the arguments. */
    char message[IR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(context->message, message, strlen(message) + 1);
    context->status = status;
    context->offset = offset;
    if (context->log)
        context->log(context->log_user, SHALE_LOG_ERROR, offset, context->message);
    longjmp(*context->escape, 1);
}

void ir_log(ir_context *context, shale_log_level level, size_t offset, const char *format, ...)
{
    if (!context->log)
        return;
    char message[IR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    context->log(context->log_user, level, offset, message);
}

static _Noreturn void out_of_memory(ir_context *context)
{
    ir_fail(context, SHALE_ERROR_MEMORY, SHALE_NO_OFFSET, "out of memory");
}

static size_t checked_size(ir_context *context, size_t count, size_t size)
{
    const size_t surely_fits = (size_t)1 << (sizeof(size_t) * 4 - 1);
    if (IR_UNLIKELY((count | size) >= surely_fits) && size && count > SIZE_MAX / 2 / size)
        out_of_memory(context);
    return count * size;
}

void *ir_reallocate(ir_context *context, void *block, size_t count, size_t size)
{
    ir_heap_block *old = block ? (ir_heap_block *)block - 1 : NULL;
    ir_heap_block *header = call_allocator(context, old, sizeof *header + checked_size(context, count, size));
    if (!header)
        out_of_memory(context);
    if (!block)
        *header = (ir_heap_block){.next = context->blocks};
    *(header->previous ? &header->previous->next : &context->blocks) = header;
    if (header->next)
        header->next->previous = header;
    return header + 1;
}

void ir_free(ir_context *context, void *block)
{
    if (!block)
        return;
    ir_heap_block *header = (ir_heap_block *)block - 1;
    *(header->previous ? &header->previous->next : &context->blocks) = header->next;
    if (header->next)
        header->next->previous = header->previous;
    call_allocator(context, header, 0);
}

/* Moves on to a chunk with room. Chunks past the current one are free, and are kept for reuse if large enough. */
static void advance_chunk(ir_context *context, size_t bytes)
{
    ir_scratch_chunk *current = context->scratch.chunk;
    ir_scratch_chunk **link = current ? &current->next : &context->first_chunk;
    while (*link && (*link)->size < bytes) {
        ir_scratch_chunk *small = *link;
        *link = small->next;
        ir_free(context, small);
    }
    if (!*link) {
        size_t usual = current ? IR_MIN(2 * current->size, LARGEST_CHUNK_SIZE) : FIRST_CHUNK_SIZE;
        size_t size = IR_MAX(usual, bytes);
        ir_scratch_chunk *chunk = ir_reallocate(context, NULL, 1, sizeof *chunk + size);
        *chunk = (ir_scratch_chunk){.size = size};
        *link = chunk;
    }
    context->scratch = (ir_scratch_mark){.chunk = *link};
}

void *ir_scratch(ir_context *context, size_t count, size_t size)
{
    size_t bytes = (checked_size(context, count, size) + RED_ZONE + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    ir_scratch_mark *top = &context->scratch;
    if (!top->chunk || top->chunk->size - top->used < bytes)
        advance_chunk(context, bytes);
    void *memory = (char *)(top->chunk + 1) + top->used;
    top->used += bytes;
#ifdef SHALE_ADDRESS_SANITIZER
    /* The sanitizer sees only whole chunks, unless it is told where each piece ends. */
    ASAN_POISON_MEMORY_REGION(memory, bytes);
    ASAN_UNPOISON_MEMORY_REGION(memory, count * size);
#endif
    return memory;
}

void *ir_scratch_zeroed(ir_context *context, size_t count, size_t size)
{
    return memset(ir_scratch(context, count, size), 0, count * size);
}
