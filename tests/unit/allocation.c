/* Whichever of the caller's allocations fails, the result says so, and nothing is leaked or damaged. */
#include "support/allocator.h"
#include "support/uses.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void each_allocation_may_fail(void **state)
{
    (void)state;
    test_allocator allocator = {0};
    test_scene scene = test_open_scene(test_allocate, &allocator);
    const size_t held = allocator.live;
    for (size_t use = 0;; use++) {
        const size_t before = allocator.calls;
        const test_outcome expected = test_use(&scene, use);
        const size_t count = allocator.calls - before;
        if (!expected.name)
            break;
        if (!count || (expected.status != SHALE_OK && !expected.may_refuse))
            fail_msg("%s: status %d after %zu allocations", expected.name, expected.status, count);
        for (size_t call = 1; call <= count; call++) {
            allocator.failing_call = allocator.calls + call;
            const shale_status status = test_use(&scene, use).status;
            if (status != SHALE_ERROR_MEMORY || allocator.live != held)
                fail_msg("%s, without allocation %zu: status %d, %zu blocks leaked", expected.name, call, status,
                         allocator.live - held);
        }
        assert_int_equal(test_use(&scene, use).digest, expected.digest);
    }
    test_close_scene(&scene);
    assert_int_equal(allocator.live, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
