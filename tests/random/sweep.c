/*
 * Runs every pass on each module, as it is read and after -O, and then random lists of passes with random arguments.
 * A pass may refuse a module, but must leave valid IR. Each failure is printed as a list for --passes.
 *
 *     pass-sweep [FLAGS] FILE...
 *
 *     --lists N      random lists for each module and start (default 8)
 *     --seed N       of those lists
 *     --no-singles   only the random lists
 *     --check        also compare results, and leave out the passes that are meant to change them
 *     --spirv DIR    write each result that changed and that SPIR-V can express to DIR/N.spv, and list them
 */
#include "shale/check.h"
#include "support/files.h"
#include "support/pass_lists.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PASSES = 5, CHECKED_INPUTS = 2 };

/* These need other inputs than the original's, give other outputs, or may lose precision. */
static const char changing_passes[] =
    " freeze-spec relax-floats move-descriptor-set assign-locations force-mediump-io lower-mediump-io"
    " unpack-16bit-slots lower-mediump-vars lower-mediump-alu fold-16bit-texture legalize-16bit-texture"
    " combine-clip-cull lower-multiview lower-user-clip-planes clamp-color-outputs lower-two-sided-color"
    " lower-frag-coord lower-bitmap lower-draw-pixels apply-pipeline-layout lower-tess-io lower-shader-calls"
    " lower-geometry-counters lower-tex lower-cube-to-array lower-input-attachments ";

typedef struct sweep {
    ir_context context;
    unsigned long lists, seed;
    bool skips_singles, checks;
    const char *spirv_folder;
    const char *path;
    bool has_changed;
    unsigned long runs, changes, refusals, agreements, failures, written;
} sweep;

static void note_step(void *user, const char *step, bool changed, const shale_module *module)
{
    (void)step;
    (void)module;
    ((sweep *)user)->has_changed |= changed;
}

static void fail(sweep *s, const char *start, const char *list, const char *message)
{
    const size_t first_line = strcspn(message, "\n");
    const char *detail = message + first_line + (message[first_line] == '\n');
    printf("%s --passes '%s%s': %.*s%.*s\n", s->path, start, list, (int)first_line, message, (int)strcspn(detail, "\n"),
           detail);
    s->failures++;
}

static void write_spirv(sweep *s, const shale_module *module, const char *start, const char *list)
{
    shale_result *result = shale_module_write(module, SHALE_FORMAT_SPIRV);
    if (shale_result_status(result) == SHALE_ERROR_INTERNAL)
        fail(s, start, list, shale_result_message(result));
    if (shale_result_status(result) == SHALE_OK) {
        char name[FILENAME_MAX];
        (void)snprintf(name, sizeof name, "%s/%lu.spv", s->spirv_folder, s->written++);
        FILE *file = fopen(name, "wb");
        const bool is_whole = file && fwrite(shale_result_data(result), shale_result_size(result), 1, file) == 1;
        if ((file && fclose(file) != 0) || !is_whole)
            fail(s, start, list, "the result cannot be written");
        printf("%s\t%s\t%s%s\n", name, s->path, start, list);
    }
    shale_result_free(result);
}

static void compare(sweep *s, const shale_module *module, const shale_options *options, const char *start,
                    const char *list)
{
    shale_verdict verdict = SHALE_VERDICT_INCONCLUSIVE;
    shale_result *report = shale_check_passes(module, options, 0, CHECKED_INPUTS, &verdict);
    if (verdict == SHALE_VERDICT_DIFFERENT)
        fail(s, start, list, shale_result_data(report));
    s->agreements += verdict == SHALE_VERDICT_SAME;
    shale_result_free(report);
}

static void try_list(sweep *s, const shale_module *module, const char *start, const char *list)
{
    shale_options *options = shale_options_create(NULL, NULL);
    if (!test_add_passes(options, list)) {
        shale_options_free(options);
        return;
    }
    shale_options_set_flags(options, SHALE_VALIDATE_STEPS);
    shale_options_set_step_hook(options, note_step, s);
    s->has_changed = false;
    shale_module *lowered = NULL;
    shale_result *result = shale_module_derive(module, options, &lowered);
    s->runs++;
    s->changes += lowered && s->has_changed;
    s->refusals += !lowered;
    if (shale_result_status(result) == SHALE_ERROR_INTERNAL)
        fail(s, start, list, shale_result_message(result));
    if (lowered && s->has_changed && s->spirv_folder)
        write_spirv(s, lowered, start, list);
    shale_options_set_flags(options, 0);
    if (lowered && s->has_changed && s->checks)
        compare(s, module, options, start, list);
    shale_result_free(result);
    shale_module_free(lowered);
    shale_options_free(options);
}

static bool is_left_out(const sweep *s, const char *pass)
{
    char word[TEST_LONGEST_LIST];
    (void)snprintf(word, sizeof word, " %.*s ", (int)strcspn(pass, "("), pass);
    /* A subgroup size is a promise about the device, which the interpreter would not keep. */
    return s->checks && (strstr(changing_passes, word) || strstr(pass, "subgroup_size"));
}

static void try_start(sweep *s, const shale_module *module, const char *start, ir_random *random)
{
    for (size_t i = 0; !s->skips_singles && shale_pass_name(i); i++)
        if (!is_left_out(s, shale_pass_name(i)))
            try_list(s, module, start, shale_pass_name(i));
    for (unsigned long i = 0; i < s->lists; i++) {
        test_list list = {{ir_random_bits(random)}, ""};
        for (uint32_t more = ir_random_below(random, MOST_PASSES) + 1; more;) {
            const size_t length = strlen(list.text);
            test_put_pass(&list);
            if (is_left_out(s, list.text + length))
                list.text[length] = '\0';
            else
                test_put(&list, ",", --more > 0);
        }
        try_list(s, module, start, list.text);
    }
}

static void try_file(void *argument)
{
    sweep *s = argument;
    size_t size = 0;
    const char *data = test_read_file(&s->context, s->path, &size);
    ir_random random = {s->seed};
    for (size_t i = 0; i < size; i++)
        random.state = random.state * 31 + (uint8_t)data[i];
    shale_module *read = NULL;
    shale_module *optimised = NULL;
    shale_result *result = shale_module_read(data, size, NULL, &read);
    if (read) {
        shale_result_free(result);
        result = shale_module_derive(read, NULL, &optimised);
    }
    if (optimised) {
        try_start(s, read, "", &random);
        try_start(s, optimised, "optimize,", &random);
    } else {
        fail(s, "", "optimize", shale_result_message(result));
    }
    shale_result_free(result);
    shale_module_free(optimised);
    shale_module_free(read);
}

int main(int argc, char **argv)
{
    sweep s = {.lists = 8};
    int i = 1;
    for (; i + 1 < argc && argv[i][0] == '-'; i++) {
        if (strcmp(argv[i], "--lists") == 0)
            s.lists = strtoul(argv[++i], NULL, 10);
        else if (strcmp(argv[i], "--seed") == 0)
            s.seed = strtoul(argv[++i], NULL, 10);
        else if (strcmp(argv[i], "--spirv") == 0)
            s.spirv_folder = argv[++i];
        else if (strcmp(argv[i], "--no-singles") == 0)
            s.skips_singles = true;
        else if (strcmp(argv[i], "--check") == 0)
            s.checks = true;
        else
            break;
    }
    if (i == argc || argv[i][0] == '-') {
        fputs("usage: pass-sweep [--lists N] [--seed N] [--no-singles] [--check] [--spirv DIR] FILE...\n", stderr);
        return 2;
    }
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    for (; i < argc; i++) {
        s.path = argv[i];
        s.context = (ir_context){0};
        if (ir_try(&s.context, try_file, &s) != SHALE_OK)
            fail(&s, "", "", s.context.message);
        ir_context_release(&s.context);
    }
    printf("%lu runs: %lu changed the module, %lu were refused, %lu gave the same results, %lu failed\n", s.runs,
           s.changes, s.refusals, s.agreements, s.failures);
    return s.failures || !s.changes;
}
