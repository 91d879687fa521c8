/* What only the interpreter's C interfaces show: undefined bytes, coverage, the kinds of fault, and failing memory. */
#include "interp/interp.h"
#include "ir/control.h"
#include "shale/shale.h"
#include "support/allocator.h"
#include "text/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define SHADER(size, globals, body)                                                 \
    "entry_point GLCompute @main, \"main\", @index\n"                               \
    "var @index: Input u32 [BuiltIn LocalInvocationIndex]\n"                        \
    "type @Words = struct [Block] { words: array<u32, stride 4> [Offset 0] }\n"     \
    "var @buffer: StorageBuffer @Words [DescriptorSet 0, Binding 0]\n" globals "\n" \
    "func @main() [mode LocalSize " #size " 1 1] {\n"                               \
    "%i = load @index\n%words = member @buffer, 0\n%own = element %words, %i\n" body "\n}\n"

typedef struct fixture {
    ir_context context;
    const char *text;
    ir_run run;
    uint32_t words[8];
    uint8_t reached[256];
} fixture;

static void parse(void *argument)
{
    fixture *f = argument;
    f->run = ir_run_start(&f->context, ir_parse(&f->context, f->text, strlen(f->text)));
    ir_run_bind(&f->run, &(ir_binding){.kind = IR_BIND_BUFFER, .data = f->words, .size = sizeof f->words});
    assert_true(f->run.module->node_count <= sizeof f->reached);
    f->run.reached = f->reached;
    f->run.subgroup_size = 4;
    f->run.step_limit = 100000;
}

static void dispatch(void *argument)
{
    fixture *f = argument;
    ir_run_dispatch(&f->run, ir_run_find_entry_point(f->run.module, NULL), (const uint32_t[]){1, 1, 1}, NULL);
}

static void load(fixture *f, const char *text)
{
    ir_context_release(&f->context);
    *f = (fixture){.text = text};
    if (ir_try(&f->context, parse, f) != SHALE_OK)
        fail_msg("%s", f->context.message);
}

static shale_status run(fixture *f, const char *text)
{
    load(f, text);
    return ir_try(&f->context, dispatch, f);
}

static int set_up(void **state)
{
    static fixture f;
    *state = &f;
    return 0;
}

static int tear_down(void **state)
{
    ir_context_release(&((fixture *)*state)->context);
    return 0;
}

static void undefined_values_are_followed_through_memory(void **state)
{
    fixture *f = *state;
    assert_int_equal(run(f, SHADER(4, "var @shared: Workgroup array<u32, 4>",
                                   "%mine = element @shared, %i\n%is_odd = ine %i, 2\n"
                                   "if %is_odd { store %mine, 12 }\n"
                                   "%value = load %mine\n%quotient = udiv %value, %i\nstore %own, %quotient")),
                     SHALE_OK);
    uint8_t flags[16];
    assert_int_equal(ir_shadow_read(&f->run.undefined, f->words, sizeof flags, flags), 8);
    assert_memory_equal(flags, ((uint8_t[]){1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0}), sizeof flags);
    assert_int_equal(f->words[1], 12);
    assert_int_equal(f->words[3], 4);
    assert_int_equal(f->run.undefined_use, IR_NONE);
}

static void overlapping_bindings_share_what_is_undefined(void **state)
{
    fixture *f = *state;
    load(f, SHADER(1, "var @other: StorageBuffer @Words [DescriptorSet 0, Binding 1]",
                   "%second = element %words, u32(1)\nstore %second, undef\n"
                   "%others = member @other, 0\n%alias = element %others, u32(0)\n"
                   "%value = load %alias\nstore %own, %value\nstore %alias, 7"));
    ir_run_bind(&f->run, &(ir_binding){.kind = IR_BIND_BUFFER, .slot.binding = 1, .data = f->words + 1, .size = 4});
    assert_int_equal(ir_try(&f->context, dispatch, f), SHALE_OK);
    assert_int_equal(ir_shadow_read(&f->run.undefined, f->words, 4, NULL), 4);
    assert_int_equal(ir_shadow_read(&f->run.undefined, f->words + 1, 4, NULL), 0);
    assert_int_equal(f->words[1], 7);
}

static void the_shadow_grows(void **state)
{
    fixture *f = *state;
    static uint8_t memory[1 << 16];
    ir_shadow shadow = {0};
    for (size_t at = 0; at + 8 <= sizeof memory; at += 61)
        ir_shadow_set(&f->context, &shadow, memory + at, 8, 0x81);
    assert_int_equal(ir_shadow_read(&shadow, memory, sizeof memory, NULL), 2 * 1075);
    for (size_t at = 0; at + 8 <= sizeof memory; at += 61)
        assert_int_equal(ir_shadow_get(&shadow, memory + at, 8), 0x81);
}

static void a_branch_on_an_undefined_value_is_noted_or_a_fault(void **state)
{
    fixture *f = *state;
    assert_int_equal(run(f, SHADER(1, "", "%c = ult %i, undef\nif %c { store %own, 1 }")), SHALE_OK);
    assert_int_equal(ir_op_of(f->run.module, f->run.undefined_use), IR_OP_IF);
    f->run.is_strict = true;
    assert_int_equal(ir_try(&f->context, dispatch, f), SHALE_ERROR_FAULT);
    assert_int_equal(f->run.fault, IR_FAULT_UNDEFINED_USE);
}

static void coverage_marks_what_ran(void **state)
{
    fixture *f = *state;
    assert_int_equal(run(f, SHADER(2, "", "%c = ult %i, 2\nif %c { %a = iadd %i, 1 } else { %b = isub %i, 1 }")),
                     SHALE_OK);
    const ir_module *m = f->run.module;
    uint32_t missed = 0;
    IR_WALK(m, id, ir_next(m, IR_FUNCTIONS)) {
        if (ir_op_of(m, id) == IR_OP_IADD || ir_op_of(m, id) == IR_OP_ISUB)
            assert_int_equal(f->reached[id], ir_op_of(m, id) == IR_OP_IADD);
        missed += !f->reached[id];
    }
    assert_int_equal(missed, 3); /* The region, its instruction and its exit. */
}

static void faults_have_their_kind_and_place(void **state)
{
    fixture *f = *state;
    static const struct {
        const char *text;
        ir_fault fault;
        const char *message;
    } faults[] = {
        {SHADER(9, "", "store %own, 1 [at(\"a.comp\", 12, 3)]"), IR_FAULT_OUT_OF_BOUNDS,
         "a.comp:12: out-of-bounds write of 4 bytes at offset 32: the buffer at set 0, binding 0 has 32 bytes "
         "(invocation 8,0,0 of workgroup 0,0,0)"},
        {SHADER(1, "", "%p = element %words, i32(-1)\n%v = load %p"), IR_FAULT_OUT_OF_BOUNDS, "out-of-bounds read"},
        {SHADER(3, "var @grid: Private array<array<u32, 2>, 2>",
                "%row = element @grid, u32(0)\n%p = element %row, %i\nstore %p, 1"),
         IR_FAULT_OUT_OF_BOUNDS, "an index into \"grid\" is out of range (invocation 2,0,0"},
        {SHADER(8, "", "%c = ult %i, 4\nif %c { control_barrier u32(2), u32(2), u32(0) }"), IR_FAULT_DIVERGENT_BARRIER,
         "(invocation 4,0,0"},
        {SHADER(4, "", "%c = ine %i, 1\nif %c { control_barrier u32(2), u32(2), u32(0) }"), IR_FAULT_DIVERGENT_BARRIER,
         "(invocation 1,0,0"},
        {SHADER(8, "func @wait() { control_barrier u32(2), u32(2), u32(0) }",
                "%c = ult %i, 4\nif %c { call @wait() } else { call @wait() }"),
         IR_FAULT_DIVERGENT_BARRIER, "divergent barrier"},
        {SHADER(1, "", "loop { repeat }"), IR_FAULT_STEP_LIMIT, "step limit of 100000"},
        {SHADER(1, "", "unreachable"), IR_FAULT_UNREACHABLE, "unreachable"},
    };
    for (uint32_t i = 0; i < IR_COUNT_OF(faults); i++) {
        bool is_limit = faults[i].fault == IR_FAULT_STEP_LIMIT;
        assert_int_equal(run(f, faults[i].text), is_limit ? SHALE_ERROR_LIMIT : SHALE_ERROR_FAULT);
        assert_int_equal(f->run.fault, faults[i].fault);
        assert_int_not_equal(f->run.failed_at, IR_NONE);
        if (!strstr(f->context.message, faults[i].message))
            fail_msg("\"%s\" lacks \"%s\"", f->context.message, faults[i].message);
    }
}

static void what_cannot_run_is_refused(void **state)
{
    fixture *f = *state;
    assert_int_equal(run(f, SHADER(1, "", "emit_vertex")), SHALE_ERROR_UNSUPPORTED);
    assert_non_null(strstr(f->context.message, "cannot run emit_vertex"));
    assert_int_equal(
        run(f, SHADER(1, "var @huge: Private array<u32, 0x40000000>", "%p = element @huge, %i\nstore %p, 1")),
        SHALE_ERROR_LIMIT);
    assert_int_equal(run(f, SHADER(1, "var @other: StorageBuffer @Words [DescriptorSet 2, Binding 5]",
                                   "%a = member @other, 0\n%p = element %a, %i\nstore %p, 1")),
                     SHALE_ERROR_ARGUMENT);
    assert_non_null(strstr(f->context.message, "\"other\" at set 2, binding 5"));
}

static shale_status use_public_interface(const shale_module *module, uint32_t words[2])
{
    shale_run *handle = shale_run_create(module, "main");
    shale_status status = shale_run_bind_buffer(handle, (shale_slot){0}, words, 8);
    if (status == SHALE_OK)
        status = shale_run_dispatch(handle, (const uint32_t[]){1, 1, 1}, NULL);
    assert_int_equal(status, shale_run_status(handle));
    if (status == SHALE_OK)
        assert_int_equal(shale_run_undefined_bytes(handle, words, 8, NULL), 4);
    shale_run_free(handle);
    return status;
}

static void any_allocation_may_fail(void **state)
{
    (void)state;
    static const char text[] = "shale 1\n" SHADER(2, "", "%q = udiv 6, %i\nstore %own, %q");
    test_allocator allocator = {0};
    shale_options *options = shale_options_create(test_allocate, &allocator);
    shale_module *module = NULL;
    shale_result_free(shale_module_read(text, strlen(text), options, &module));
    assert_non_null(module);
    size_t live = allocator.live;
    uint32_t words[2] = {0};
    size_t failures = 0;
    for (shale_status status = SHALE_ERROR_MEMORY; status != SHALE_OK; failures++) {
        assert_int_equal(status, SHALE_ERROR_MEMORY);
        allocator.failing_call = allocator.calls + failures + 1;
        status = use_public_interface(module, words);
        assert_int_equal(allocator.live, live);
    }
    assert_true(failures > 3);
    assert_int_equal(words[1], 6);

    allocator.failing_call = 0;
    shale_run *handle = shale_run_create(module, "other");
    assert_int_equal(shale_run_draw(handle, 1, 1), SHALE_ERROR_ARGUMENT);
    assert_string_equal(shale_run_message(handle), "the module has no entry point of that name");
    shale_run_free(handle);
    handle = shale_run_create(module, NULL);
    assert_int_equal(shale_run_set_option(handle, SHALE_RUN_SUBGROUP_SIZE, 12), SHALE_ERROR_ARGUMENT);
    assert_int_equal(shale_run_draw(handle, 1, 1), SHALE_ERROR_ARGUMENT);
    assert_string_equal(shale_run_message(handle), "the entry point's stage is GLCompute, not Fragment");
    shale_run_free(handle);
    shale_module_free(module);
    shale_options_free(options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(undefined_values_are_followed_through_memory),
        cmocka_unit_test(overlapping_bindings_share_what_is_undefined),
        cmocka_unit_test(the_shadow_grows),
        cmocka_unit_test(a_branch_on_an_undefined_value_is_noted_or_a_fault),
        cmocka_unit_test(coverage_marks_what_ran),
        cmocka_unit_test(faults_have_their_kind_and_place),
        cmocka_unit_test(what_cannot_run_is_refused),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
