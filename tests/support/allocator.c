#include "support/allocator.h"

#include <stdlib.h>

void *test_allocate(void *user, void *block, size_t size)
{
    test_allocator *allocator = user;
    if (!size) {
        allocator->live -= block != NULL;
        free(block);
        return NULL;
    }
    if (++allocator->calls == allocator->failing_call)
        return NULL;
    allocator->live += block == NULL;
    return realloc(block, size);
}
