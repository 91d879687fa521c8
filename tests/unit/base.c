/* Contexts, scratch memory, arrays and the hash table. */
#include "base/array.h"
#include "base/map.h"
#include "support/allocator.h"

#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

typedef struct fixture {
    test_allocator allocator;
    ir_context context;
} fixture;

/* Runs `work` with the fixture, and checks that releasing the context leaves nothing. */
static shale_status run(fixture *f, void (*work)(void *))
{
    f->context.allocate = test_allocate;
    f->context.allocate_user = &f->allocator;
    shale_status status = ir_try(&f->context, work, f);
    ir_context_release(&f->context);
    assert_int_equal(f->allocator.live, 0);
    return status;
}

static void fail_at_12(void *argument)
{
    fixture *f = argument;
    ir_reallocate(&f->context, NULL, 10, 10);
    ir_scratch(&f->context, 10, 10);
    ir_fail(&f->context, SHALE_ERROR_INVALID, 12, "found %d", 7);
}

static void expect_message(void *user, shale_log_level level, size_t offset, const char *message)
{
    ++*(int *)user;
    assert_int_equal(level, SHALE_LOG_ERROR);
    assert_int_equal(offset, 12);
    assert_string_equal(message, "found 7");
}

static void failure_is_recorded_and_logged(void **state)
{
    (void)state;
    int calls = 0;
    fixture f = {.context = {.log = expect_message, .log_user = &calls}};
    assert_int_equal(run(&f, fail_at_12), SHALE_ERROR_INVALID);
    assert_int_equal(f.context.offset, 12);
    assert_string_equal(f.context.message, "found 7");
    assert_int_equal(calls, 1);
}

static void catch_and_fail_again(void *argument)
{
    fixture *f = argument;
    assert_int_equal(ir_try(&f->context, fail_at_12, f), SHALE_ERROR_INVALID);
    ir_fail(&f->context, SHALE_ERROR_LIMIT, 0, "outer: %s", f->context.message);
}

static void failures_nest(void **state)
{
    (void)state;
    fixture f = {0};
    assert_int_equal(run(&f, catch_and_fail_again), SHALE_ERROR_LIMIT);
    assert_string_equal(f.context.message, "outer: found 7");
}

static void ask_for_too_much(void *argument)
{
    ir_reallocate(&((fixture *)argument)->context, NULL, SIZE_MAX / 4 + 2, 4);
}

static void a_size_that_overflows_is_out_of_memory(void **state)
{
    (void)state;
    fixture f = {0};
    assert_int_equal(run(&f, ask_for_too_much), SHALE_ERROR_MEMORY);
    assert_int_equal(f.allocator.calls, 0);
}

static void use_blocks(void *argument)
{
    fixture *f = argument;
    char *blocks[4];
    for (size_t i = 0; i < IR_COUNT_OF(blocks); i++)
        blocks[i] = memset(ir_reallocate(&f->context, NULL, 8, 1), (int)i, 8);
    for (size_t i = 0; i < IR_COUNT_OF(blocks); i++) {
        blocks[i] = ir_reallocate(&f->context, blocks[i], 100000, 1);
        assert_int_equal(blocks[i][7], i);
    }
    ir_free(&f->context, blocks[2]);
    assert_int_equal(f->allocator.live, 3);
    ir_context_keep_only(&f->context, blocks[1]);
    assert_int_equal(f->allocator.live, 1);
    assert_int_equal(blocks[1][7], 1);
}

static void use_scratch(void *argument)
{
    fixture *f = argument;
    char *kept = memcpy(ir_scratch(&f->context, 5, 1), "kept", 5);
    const ir_scratch_mark mark = ir_scratch_save(&f->context);
    size_t calls_after_one_round = 0;
    for (int round = 0; round < 3; round++) {
        for (size_t size = 1; size < 3000000; size *= 7) {
            unsigned char *memory = ir_scratch_zeroed(&f->context, size, 1);
            assert_int_equal((uintptr_t)memory % 16, 0);
            assert_int_equal(memory[0] | memory[size - 1], 0);
            memset(memory, 0xFF, size);
        }
        ir_scratch_restore(&f->context, mark);
        calls_after_one_round = round ? calls_after_one_round : f->allocator.calls;
    }
    assert_int_equal(f->allocator.calls, calls_after_one_round);
    assert_string_equal(kept, "kept");
}

static void use_arrays(void *argument)
{
    ir_context *context = &((fixture *)argument)->context;
    ir_words stack = {0};
    for (uint32_t i = 0; i < 50000; i++)
        ir_push(context, &stack, 3 * i);
    ir_push_all(context, &stack, (const uint32_t[]){1, 2}, 2);
    assert_int_equal(ir_pop(&stack), 2);
    assert_int_equal(ir_pop(&stack), 1);
    while (stack.count) {
        uint32_t top = ir_pop(&stack);
        assert_int_equal(top, 3 * stack.count);
    }

    ir_words table = {0};
    ir_table_set(context, &table, 3, 30);
    ir_table_set(context, &table, 1000, 40);
    for (uint32_t i = 0; i < 5000; i++)
        assert_int_equal(ir_table_get(&table, i), i == 3 ? 30 : i == 1000 ? 40 : 0);
}

static void use_map(void *argument)
{
    ir_context *context = &((fixture *)argument)->context;
    ir_map map = {0};
    assert_int_equal(ir_map_get(&map, 0), 0);
    for (uint32_t i = 0; i < 10000; i++)
        ir_map_set(context, &map, ir_pair(i % 100, i / 100), 1);
    for (uint32_t i = 0; i < 10000; i++)
        ir_map_set(context, &map, ir_pair(i % 100, i / 100), i + 1);
    assert_int_equal(map.count, 10000);
    for (uint32_t i = 0; i < 20000; i++)
        assert_int_equal(ir_map_get(&map, ir_pair(i % 100, i / 100)), i < 10000 ? i + 1 : 0);
}

/* Then again with each allocation failing in turn. */
static void works_and_survives_failures(void (*work)(void *))
{
    fixture clean = {0};
    assert_int_equal(run(&clean, work), SHALE_OK);
    for (size_t call = 1; call <= clean.allocator.calls; call++)
        assert_int_equal(run(&(fixture){.allocator = {.failing_call = call}}, work), SHALE_ERROR_MEMORY);
}

static void blocks_grow_and_are_freed(void **state)
{
    (void)state;
    works_and_survives_failures(use_blocks);
}

static void scratch_is_aligned_and_reused(void **state)
{
    (void)state;
    works_and_survives_failures(use_scratch);
}

static void arrays_keep_their_items_as_they_grow(void **state)
{
    (void)state;
    works_and_survives_failures(use_arrays);
}

static void the_map_keeps_the_last_value_of_each_key(void **state)
{
    (void)state;
    works_and_survives_failures(use_map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(failure_is_recorded_and_logged),
        cmocka_unit_test(failures_nest),
        cmocka_unit_test(a_size_that_overflows_is_out_of_memory),
        cmocka_unit_test(blocks_grow_and_are_freed),
        cmocka_unit_test(scratch_is_aligned_and_reused),
        cmocka_unit_test(arrays_keep_their_items_as_they_grow),
        cmocka_unit_test(the_map_keeps_the_last_value_of_each_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
