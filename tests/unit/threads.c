/* Many threads share modules and options, and each gets what one alone gets. tools/lint.sh adds ThreadSanitizer. */
#include "support/uses.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { THREADS = 8, STACK_SIZE = 8 << 20 };

typedef struct worker {
    pthread_t thread;
    const test_scene *scene;
    uint32_t digest;
} worker;

static void *use_everything(void *argument)
{
    worker *w = argument;
    test_outcome outcome;
    for (size_t use = 0; (outcome = test_use(w->scene, use)).name; use++)
        w->digest = w->digest * 31 + outcome.digest + outcome.status;
    return NULL;
}

static void threads_share_modules(void **state)
{
    (void)state;
    test_scene scene = test_open_scene(NULL, NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    /* The threads go first, so that they would be the ones to fill any cache inside a module. */
    worker workers[THREADS];
    for (worker *w = workers; w < workers + THREADS; w++) {
        *w = (worker){.scene = &scene};
        assert_int_equal(pthread_create(&w->thread, &attributes, use_everything, w), 0);
    }
    for (worker *w = workers; w < workers + THREADS; w++)
        pthread_join(w->thread, NULL);
    pthread_attr_destroy(&attributes);

    worker alone = {.scene = &scene};
    use_everything(&alone);
    for (worker *w = workers; w < workers + THREADS; w++)
        assert_int_equal(w->digest, alone.digest);
    test_close_scene(&scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_share_modules)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
