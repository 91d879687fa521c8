/* Accesses that go out of range, which file tests cannot run before the pass. The values are robustBufferAccess's. */
#include "api/registry.h"
#include "interp/interp.h"
#include "ir/validate.h"
#include "text/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { WORDS = 6 };

/* Word 0 is the index. Word 1 gets what is read there, and then 99 is written there, and 1 added. */
static const char shader[] = "entry_point GLCompute @main, \"main\"\n"
                             "type @Data = struct [Block] {\n"
                             "    index: u32 [Offset 0]\n"
                             "    read: u32 [Offset 4]\n"
                             "    rest: array<u32, stride 4> [Offset 8]\n"
                             "}\n"
                             "var @data: StorageBuffer @Data [DescriptorSet 0, Binding 0]\n"
                             "func @main() [mode LocalSize 1 1 1] {\n"
                             "    %index = member @data, 0\n"
                             "    %read = member @data, 1\n"
                             "    %rest = member @data, 2\n"
                             "    %i = load %index\n"
                             "    %p = element %rest, %i\n"
                             "    %x = load %p\n"
                             "    store %read, %x\n"
                             "    store %p, 99\n"
                             "    %old = atomic_iadd %p, 1, 0, 1\n"
                             "}\n";

typedef struct trial {
    ir_context context;
    const char *passes[2];
    uint32_t words[WORDS];
} trial;

static void lower_and_run(void *argument)
{
    trial *t = argument;
    ir_module *m = ir_parse(&t->context, shader, strlen(shader));
    for (uint32_t i = 0; i < 2 && t->passes[i]; i++) {
        ir_pass_call call = ir_parse_pass_call(&t->context, t->passes[i]);
        assert_true(ir_call_pass(m, call.pass, call.values, &(ir_pass_options){0}));
        ir_validate(m, SHALE_ERROR_INTERNAL, t->passes[i]);
    }
    ir_run run = ir_run_start(&t->context, m);
    ir_run_bind(&run, &(ir_binding){.kind = IR_BIND_BUFFER, .data = t->words, .size = sizeof t->words});
    ir_run_dispatch(&run, ir_run_find_entry_point(m, NULL), (const uint32_t[]){1, 1, 1}, NULL);
}

/* Without `expected`, the run must fault. */
static void expect(const char *first, const char *second, uint32_t index, const uint32_t *expected)
{
    trial t = {.passes = {first, second}, .words = {index, 7, 10, 11, 12, 13}};
    shale_status status = ir_try(&t.context, lower_and_run, &t);
    ir_context_release(&t.context);
    assert_int_equal(status == SHALE_OK, expected != NULL);
    if (expected)
        assert_memory_equal(t.words + 1, expected, sizeof t.words - sizeof *t.words);
}

static const uint32_t last_changed[] = {13, 10, 11, 12, 100};
static const uint32_t none_changed[] = {0, 10, 11, 12, 13};

static void unguarded_access_faults(void **state)
{
    (void)state;
    expect(NULL, NULL, 4, NULL);
    expect("lower-explicit-io", NULL, 4, NULL);
}

static void clamped_index_reaches_last_element(void **state)
{
    (void)state;
    expect("robust-access", NULL, 4, last_changed);
    expect("robust-access", NULL, UINT32_MAX, last_changed);
}

static void guarded_access_reads_zero_and_writes_nothing(void **state)
{
    (void)state;
    const char *const pipelines[][2] = {{"lower-explicit-io", "robust-access"},
                                        {"lower-explicit-io(storage=bounded64)", NULL}};
    for (uint32_t i = 0; i < IR_COUNT_OF(pipelines); i++) {
        expect(pipelines[i][0], pipelines[i][1], 3, last_changed);
        expect(pipelines[i][0], pipelines[i][1], 4, none_changed);
        /* Its offset is the last before 2^32, so adding the size would wrap. */
        expect(pipelines[i][0], pipelines[i][1], 0x3FFFFFFD, none_changed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(unguarded_access_faults),
                                       cmocka_unit_test(clamped_index_reaches_last_element),
                                       cmocka_unit_test(guarded_access_reads_zero_and_writes_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
