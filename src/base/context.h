/*
 * Memory and diagnostics for one piece of work.
 *
 * A context owns every block allocated through it. Failure, whether bad input or no memory, leaves by a long jump to
 * the enclosing ir_try, so no caller checks an allocation and nothing leaks.
 */
#ifndef IR_BASE_CONTEXT_H
#define IR_BASE_CONTEXT_H

#include "shale/types.h"

#include <setjmp.h>
#include <stdbool.h>

#if defined(__GNUC__)
#if defined(__MINGW32__) && !defined(__clang__) /* There `printf` means Microsoft's, which C17 mode does not use. */
#define IR_PRINTF(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#else
#define IR_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#endif
#define IR_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define IR_HOT_INLINE static inline __attribute__((always_inline))
#define IR_COLD __attribute__((cold, noinline))
#define IR_NO_INLINE __attribute__((noinline))
#else
#define IR_PRINTF(format_at, first_at)
#define IR_UNLIKELY(condition) (condition)
#define IR_HOT_INLINE static inline
#define IR_COLD
#define IR_NO_INLINE
#endif

#define IR_COUNT_OF(array) ((uint32_t)(sizeof(array) / sizeof((array)[0])))
#define IR_MIN(a, b) ((a) < (b) ? (a) : (b))
#define IR_MAX(a, b) ((a) > (b) ? (a) : (b))

enum { IR_MESSAGE_SIZE = 400, IR_LIMIT_COUNT = SHALE_LIMIT_TYPE_PARTS + 1 };

/* By shale_limit, with 0 for the default. See ir/limits.h. */
typedef struct ir_limits {
    uint32_t values[IR_LIMIT_COUNT];
} ir_limits;

typedef struct ir_heap_block ir_heap_block;
typedef struct ir_scratch_chunk ir_scratch_chunk;

typedef struct ir_scratch_mark {
    ir_scratch_chunk *chunk;
    size_t used;
} ir_scratch_mark;

/* All zeros is a context that uses malloc and has no log. It may be moved while no ir_try is running. */
typedef struct ir_context {
    shale_realloc_fn allocate;
    void *allocate_user;
    shale_log_fn log;
    void *log_user;
    ir_limits limits;

    shale_status status; /* These three describe the last failure. */
    size_t offset;
    char message[IR_MESSAGE_SIZE];

    jmp_buf *escape;
    ir_heap_block *blocks;
    ir_scratch_chunk *first_chunk;
    ir_scratch_mark scratch;
} ir_context;

/* Frees every block. The context can be used again. */
void ir_context_release(ir_context *context);
/* Frees every block but one, which may be NULL. */
void ir_context_keep_only(ir_context *context, void *block);
/* Gives back the memory that is kept for scratch. None may be in use. */
void ir_context_free_scratch(ir_context *context);

/* Runs `work` and gives the status of its failure, if any. Scratch memory taken meanwhile is released. May nest. */
shale_status ir_try(ir_context *context, void (*work)(void *argument), void *argument);

/* `offset` is in bytes, or SHALE_NO_OFFSET. */
IR_COLD _Noreturn void ir_fail(ir_context *context, shale_status status, size_t offset, const char *format, ...)
    IR_PRINTF(4, 5);
void ir_log(ir_context *context, shale_log_level level, size_t offset, const char *format, ...) IR_PRINTF(4, 5);

/* Blocks that last until they are freed or the context is released. `block` may be NULL. Not zeroed. */
void *ir_reallocate(ir_context *context, void *block, size_t count, size_t size);
void ir_free(ir_context *context, void *block);

/* A stack of short-lived memory: restoring a mark frees all that was taken after it. */
void *ir_scratch(ir_context *context, size_t count, size_t size);
void *ir_scratch_zeroed(ir_context *context, size_t count, size_t size);

static inline ir_scratch_mark ir_scratch_save(const ir_context *context)
{
    return context->scratch;
}

static inline void ir_scratch_restore(ir_context *context, ir_scratch_mark mark)
{
    context->scratch = mark;
}

#endif
