/* Files of the source tree, for tests. */
#ifndef TEST_SUPPORT_FILES_H
#define TEST_SUPPORT_FILES_H

#include "base/context.h"

/* A block of the context, with a zero byte after it. Fails through the context. */
char *test_read_file(ir_context *context, const char *path, size_t *size);

#endif
