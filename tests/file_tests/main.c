/* Runs the tests in `.ir` files, which docs/ir.md describes: file-tests [-v] [FILE|FOLDER]... */
#include "file_tests.h"

#include "api/pipeline.h"
#include "binary/binary.h"
#include "check/check.h"
#include "ir/control.h"
#include "ir/io.h"
#include "ir/memory.h"
#include "ir/notes.h"
#include "ir/validate.h"
#include "lower/passes.h"
#include "opt/specialize.h"
#include "spirv/spirv.h"
#include "text/text.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct test {
    ir_context context;
    const char *text;
    size_t length;
    uint32_t first_line;
    directives directives;
    const char *output; /* The last that was printed. */
} test;

typedef struct tally {
    unsigned passed, failed;
    bool verbose;
} tally;

static bool begins(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

static char *copy_of(ir_context *context, const char *text, size_t length)
{
    return memcpy(ir_scratch_zeroed(context, length + 1, 1), text, length);
}

/* A comment that begins with one word and a colon must be a directive, so a misspelt one is not ignored. */
static void find_directives(test *t)
{
    static const char *const names[DIRECTIVE_KIND_COUNT] = {
        "run:", "check:", "check-next:", "check-not:", "eval:", "compare:", "error:"};
    uint32_t line = t->first_line;
    for (const char *at = t->text; at < t->text + t->length; line++) {
        char *text = copy_of(&t->context, at, strcspn(at, "\r\n"));
        at += strcspn(at, "\n") + 1;
        text += strspn(text, " \t");
        if (*text != ';')
            continue;
        text += strspn(text, "; ");
        size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz-_");
        if (!length || text[length++] != ':')
            continue;
        uint32_t kind = 0;
        while (kind < DIRECTIVE_KIND_COUNT && !begins(text, names[kind]))
            kind++;
        text += length + strspn(text + length, " ");
        if (kind == DIRECTIVE_KIND_COUNT || !*text)
            TEST_FAIL(&t->context, "line %u: the directive is unknown or empty", line);
        IR_PUSH(&t->context, &t->directives, (directive){(directive_kind)kind, line, text});
    }
}

static const directive *first_of(const test *t, directive_kind kind)
{
    for (uint32_t i = 0; i < t->directives.count; i++)
        if (t->directives.items[i].kind == kind)
            return &t->directives.items[i];
    return NULL;
}

/* ---- What a short test leaves out */

static void export_function(ir_module *m, ir_id function)
{
    ir_id name = ir_find_name(m, function, IR_WHOLE);
    if (!name || ir_find_decoration(m, function, IR_WHOLE, SpvDecorationLinkageAttributes))
        return;
    ir_words words = {0};
    ir_push_all(m->context, &words, (const uint32_t[]){IR_WHOLE, SpvDecorationLinkageAttributes}, 2);
    ir_push_all(m->context, &words, ir_literals(m, name) + 1, ir_literal_count(m, name) - 1);
    ir_push(m->context, &words, ir_is_declaration(m, function) ? SpvLinkageTypeImport : SpvLinkageTypeExport);
    ir_add_note(m, function, IR_RECIPE(.op = IR_OP_DECORATION, .literals = words.items, .literal_count = words.count));
    ir_add_capability(m, SpvCapabilityLinkage);
}

static void complete_module(const test *t, ir_module *m)
{
    static const uint32_t usual[] = {SpvCapabilityShader, SpvCapabilityInt8,    SpvCapabilityInt16,
                                     SpvCapabilityInt64,  SpvCapabilityFloat16, SpvCapabilityFloat64};
    bool has_header = ir_next(m, IR_HEADER) != IR_HEADER;
    for (uint32_t i = 0; !has_header && i < IR_COUNT_OF(usual); i++)
        ir_add_capability(m, usual[i]);
    bool has_roots = ir_next(m, IR_ENTRY_POINTS) != IR_ENTRY_POINTS;
    if (!has_roots)
        ir_add_capability(m, SpvCapabilityLinkage);
    ir_words called = {0};
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        has_roots = has_roots || ir_is_exported(m, function);
        IR_WALK(m, item, function)
            if (ir_op_of(m, item) == IR_OP_CALL)
                ir_table_set(m->context, &called, ir_operand(m, item, 0), 1);
    }
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        if (!has_roots && (!ir_table_get(&called, function) || ir_is_declaration(m, function)))
            export_function(m, function);
    for (uint32_t i = 0; i < t->directives.count; i++)
        if (t->directives.items[i].kind == EVAL && eval_target(m, &t->directives.items[i]))
            export_function(m, eval_target(m, &t->directives.items[i]));
}

/* ---- Running */

static ir_module *through_spirv(const ir_module *m)
{
    size_t count = 0;
    uint32_t *words = ir_spirv_write(ir_module_clone(m->context, m), &count);
    ir_module *again =
        ir_spirv_read(m->context, words, 4 * count, &(ir_spirv_read_options){.environment = m->environment});
    ir_validate(again, SHALE_ERROR_INTERNAL, "after writing and reading SPIR-V");
    return again;
}

static void validate_step(void *module, const char *step, bool changed, const shale_module *view)
{
    (void)changed;
    (void)view;
    ir_validate(module, SHALE_ERROR_INTERNAL, step);
}

static uint32_t flag_named(const char *name)
{
    return !strcmp(name, "--preserve-bindings")         ? SHALE_PRESERVE_BINDINGS
           : !strcmp(name, "--preserve-interface")      ? SHALE_PRESERVE_INTERFACE
           : !strcmp(name, "--preserve-spec-constants") ? SHALE_PRESERVE_SPEC_CONSTANTS
                                                        : 0;
}

static ir_module *run_step(ir_module *m, const char *step, uint32_t *flags)
{
    ir_pass_call pass = {0};
    shale_options options = {.hook = validate_step, .hook_user = m, .flags = *flags, .passes = &pass};
    if (*step != '-' && strcmp(step, "spirv") != 0) {
        pass = ir_parse_pass_call(m->context, step);
        options.pass_count = 1;
    } else if (!strcmp(step, "-O") || !strcmp(step, "-Os")) {
        options.level = step[2] ? SHALE_LEVEL_SIZE : SHALE_LEVEL_SPEED;
    } else if (!strcmp(step, "--fp16") || !strcmp(step, "--fp16=all")) {
        options.flags |= strchr(step, '=') ? SHALE_FP16_ALL : SHALE_FP16;
        options.level = SHALE_LEVEL_SPEED;
    } else if (begins(step, "--lower=") && shale_target_named(step + strlen("--lower="))) {
        options.target = ir_plan_for_target(m->context, shale_target_named(step + strlen("--lower=")));
    } else if (!strcmp(step, "--freeze-spec")) {
        ir_specialize(m, NULL, 0, true);
    } else if (begins(step, "--spec=") && strchr(step + strlen("--spec="), '=')) {
        char *end = NULL;
        uint32_t id = (uint32_t)strtoul(step + strlen("--spec="), &end, 10);
        ir_specialize(m, &(ir_spec_value){id, strtoull(end + 1, NULL, 0)}, 1, false);
    } else if (!strcmp(step, "spirv")) {
        return through_spirv(m);
    } else if (!flag_named(step) && strcmp(step, "-O0") != 0) {
        TEST_FAIL(m->context, "there is no step \"%s\"", step);
    }
    *flags |= flag_named(step);
    ir_transform(m, &options);
    ir_validate(m, SHALE_ERROR_INTERNAL, step);
    return m;
}

/* `compare: same` runs the entry points of both on the inputs of `shale check`. */
static void compare_with_original(test *t, const ir_module *m)
{
    const directive *compare = first_of(t, COMPARE);
    if (!compare)
        return;
    ir_context *context = &t->context;
    ir_module *original = ir_parse(context, t->text, t->length);
    complete_module(t, original);
    const ir_version versions[] = {{NULL, original}, {NULL, ir_module_clone(context, m)}};
    const char *report = ir_check(context, versions, 2, 0, 4).report;
    if (!begins(report, compare->text))
        TEST_FAIL(context, "line %u: %s", compare->line, report);
}

static void check_round_trips(test *t, const ir_module *m)
{
    ir_context *context = &t->context;
    if (strcmp(ir_print(ir_parse(context, t->output, strlen(t->output)), context, NULL), t->output) != 0)
        TEST_FAIL(context, "the result prints differently once it is parsed back");
    size_t size = 0;
    const uint8_t *bytes = ir_binary_write(m, context, &size);
    if (strcmp(ir_print(ir_binary_read(context, bytes, size), context, NULL), t->output) != 0)
        TEST_FAIL(context, "the result prints differently after the binary form");
    if (ir_has_lowered_memory(m))
        return;
    ir_module *raised = ir_module_clone(context, m);
    ir_registers_to_ssa(raised, &(ir_registers_to_ssa_arguments){0});
    if (ir_has_lowered_io(raised))
        ir_raise_io(raised, &(ir_raise_io_arguments){0});
    if (!ir_spirv_can_write(raised))
        return;
    const ir_module *again = through_spirv(raised);
    run_evals(again, &t->directives, "after writing and reading SPIR-V", false);
    compare_with_original(t, again);
}

static void run_pipeline(test *t, const char *steps)
{
    ir_context *context = &t->context;
    ir_module *m = ir_parse(context, t->text, t->length);
    complete_module(t, m);
    run_evals(m, &t->directives, "before the passes", true);
    uint32_t flags = 0;
    while (*steps) {
        size_t length = strcspn(steps, ", (");
        if (steps[length] == '(') {
            length += strcspn(steps + length, ")");
            length += steps[length] == ')';
        }
        m = run_step(m, copy_of(context, steps, length), &flags);
        steps += length + strspn(steps + length, ", ");
    }
    t->output = ir_print(m, context, NULL);
    run_evals(m, &t->directives, "after the passes", false);
    match_checks(context, &t->directives, t->output);
    compare_with_original(t, m);
    check_round_trips(t, m);
}

static void run_pipelines(void *argument)
{
    test *t = argument;
    if (!first_of(t, RUN))
        run_pipeline(t, "");
    for (uint32_t i = 0; i < t->directives.count; i++)
        if (t->directives.items[i].kind == RUN)
            run_pipeline(t, t->directives.items[i].text);
}

static void run_test(void *argument)
{
    test *t = argument;
    ir_context *context = &t->context;
    find_directives(t);
    if (!first_of(t, CHECK) && !first_of(t, CHECK_NOT) && !first_of(t, EVAL) && !first_of(t, COMPARE) &&
        !first_of(t, ERROR))
        TEST_FAIL(context, "it has no check, eval or error line");
    const directive *error = first_of(t, ERROR);
    if (!error) {
        run_pipelines(t);
        return;
    }
    shale_status status = ir_try(context, run_pipelines, t);
    if (status == SHALE_OK || status == SHALE_ERROR_INTERNAL || !strstr(context->message, error->text))
        TEST_FAIL(context, "line %u: expected the error \"%s\", got \"%s\"", error->line, error->text,
                  status ? context->message : "none");
}

/* ---- Files */

static void run_text(tally *counts, const char *path, const char *text)
{
    for (uint32_t line = 1; *text;) {
        const char *end = strstr(text, "\n; ---");
        test t = {.text = text, .length = end ? (size_t)(end + 1 - text) : strlen(text), .first_line = line};
        bool failed = ir_try(&t.context, run_test, &t) != SHALE_OK;
        if (failed)
            printf("%s:%u: FAILED: %s\n", path, line, t.context.message);
        if (t.output && (failed || counts->verbose))
            printf("%s\n", t.output);
        ++*(failed ? &counts->failed : &counts->passed);
        ir_context_release(&t.context);
        for (size_t i = 0; i < t.length; i++)
            line += *text++ == '\n';
    }
}

static void run_file(tally *counts, const char *path)
{
    FILE *file = fopen(path, "rb");
    char *text = NULL;
    size_t capacity = 0;
    if (file && getdelim(&text, &capacity, '\0', file) > 0) {
        run_text(counts, path, text);
    } else {
        printf("%s: FAILED: it is empty or cannot be read\n", path);
        counts->failed++;
    }
    free(text);
    if (file)
        (void)fclose(file);
}

static void run_path(tally *counts, const char *path, bool is_named)
{
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    const char *extension = strrchr(path, '.');
    if (count < 0 && (is_named || (extension && !strcmp(extension, ".ir"))))
        run_file(counts, path);
    for (int i = 0; i < count; i++) {
        char inner[4096];
        if (entries[i]->d_name[0] != '.' && snprintf(inner, sizeof inner, "%s/%s", path, entries[i]->d_name) > 0)
            run_path(counts, inner, false);
        free(entries[i]);
    }
    free(entries);
}

int main(int argc, char **argv)
{
    tally counts = {.verbose = argc > 1 && !strcmp(argv[1], "-v")};
    int first = 1 + counts.verbose;
    if (first == argc)
        run_path(&counts, SHALE_SOURCE_DIR "/tests/ir", true);
    for (int i = first; i < argc; i++)
        run_path(&counts, argv[i], true);
    printf("%u passed, %u failed\n", counts.passed, counts.failed);
    return counts.failed || !counts.passed;
}
