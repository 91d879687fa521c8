/* The few plain types that every part of shale's interface shares. */
#ifndef SHALE_TYPES_H
#define SHALE_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* Marks a function that the library exports. */
#if defined(_WIN32) && defined(SHALE_BUILDING)
#define SHALE_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define SHALE_API __attribute__((visibility("default")))
#else
#define SHALE_API
#endif

typedef enum shale_status {
    SHALE_OK = 0,
    SHALE_ERROR_INVALID = 1,     /* The input breaks the rules of its format. */
    SHALE_ERROR_UNSUPPORTED = 2, /* The input is valid, but not for this target or this version of shale. */
    SHALE_ERROR_LIMIT = 3,       /* The input exceeds a stated limit. */
    SHALE_ERROR_MEMORY = 4,      /* An allocation failed. */
    SHALE_ERROR_ARGUMENT = 5,    /* An option or argument is wrong. */
    SHALE_ERROR_INTERNAL = 6,    /* A fault in shale. */
    SHALE_ERROR_FAULT = 7        /* A running shader did something undefined. */
} shale_status;

typedef enum shale_log_level { SHALE_LOG_ERROR = 0, SHALE_LOG_WARNING = 1, SHALE_LOG_INFO = 2 } shale_log_level;

#define SHALE_NO_OFFSET ((size_t)-1)

/* `offset` counts bytes from the start of the input, or is SHALE_NO_OFFSET. `message` lasts for the call. */
typedef void (*shale_log_fn)(void *user, shale_log_level level, size_t offset, const char *message);

/* Like realloc, with the same alignment. `block` is NULL to allocate; `size` is 0 to free. NULL means failure. */
typedef void *(*shale_realloc_fn)(void *user, void *block, size_t size);

typedef enum shale_environment {
    SHALE_ENVIRONMENT_AUTO = 0, /* Taken from the module. */
    SHALE_ENVIRONMENT_VULKAN = 1,
    SHALE_ENVIRONMENT_OPENGL = 2,
    SHALE_ENVIRONMENT_OPENCL = 3
} shale_environment;

/* Passing one is SHALE_ERROR_LIMIT. docs/embedding.md gives the defaults. */
typedef enum shale_limit {
    SHALE_LIMIT_BYTES = 0,         /* Of the input. */
    SHALE_LIMIT_IDS = 1,           /* The id bound of SPIR-V input. */
    SHALE_LIMIT_NODES = 2,         /* Instructions, types and constants made while a module is worked on. */
    SHALE_LIMIT_NESTING = 3,       /* Of control flow in the input. */
    SHALE_LIMIT_TYPE_DEPTH = 4,    /* Of types within types in the input. */
    SHALE_LIMIT_INLINE_GROWTH = 5, /* Instructions that inlining may add to a module. */
    SHALE_LIMIT_TYPE_PARTS = 6     /* Of a type in the input, written out in full with one element for each array. */
} shale_limit;

#endif
