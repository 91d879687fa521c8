/* Each way to use the public interface on modules that were read once, for tests of what must hold for all of them. */
#ifndef TEST_SUPPORT_USES_H
#define TEST_SUPPORT_USES_H

#include "shale/shale.h"

enum { TEST_BLUR, TEST_EFFECT, TEST_SKIN, TEST_VERTEX, TEST_FRAGMENT, TEST_MODULE_COUNT };

typedef struct test_scene {
    shale_realloc_fn allocate;
    void *user;
    shale_options *options;
    shale_module *modules[TEST_MODULE_COUNT];
} test_scene;

test_scene test_open_scene(shale_realloc_fn allocate, void *user);
void test_close_scene(test_scene *scene);

typedef struct test_outcome {
    const char *name;    /* NULL past the last use. */
    shale_status status; /* Of the first call that failed. */
    uint32_t digest;     /* Of all that the calls gave. */
    bool may_refuse;     /* It is a pass, which need not accept the module. */
} test_outcome;

/* Frees all that it makes, and leaves the scene as it was. */
test_outcome test_use(const test_scene *scene, size_t index);

#endif
