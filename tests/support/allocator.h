/* An allocator that counts, and can fail once. */
#ifndef TEST_SUPPORT_ALLOCATOR_H
#define TEST_SUPPORT_ALLOCATOR_H

#include <stddef.h>

typedef struct test_allocator {
    size_t calls;        /* That asked for memory. */
    size_t failing_call; /* Counted from 1; 0 for none. */
    size_t live;         /* Blocks. */
} test_allocator;

/* A shale_realloc_fn, whose user is a test_allocator. */
void *test_allocate(void *user, void *block, size_t size);

#endif
