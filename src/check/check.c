/* Tries each entry point and exported function on each set of inputs in each version, and writes the report. */
#include "check/check.h"

#include "analysis/shader_info.h"
#include "base/map.h"
#include "check/slice.h"
#include "check/trial.h"
#include "ir/calls.h"
#include "ir/constants.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "text/number.h"
#include "text/text.h"

#include <string.h>

enum { DEFAULT_INPUTS = 12, MOST_REASONS = 8, LARGEST_WHOLE_LIBRARY = 4096, USUAL_WORKGROUP_SIZE = 64 };

/* What successive inputs do with specialization constants. A workgroup size of 1 is often a mere placeholder. */
enum { KEEP_DEFAULTS, WIDEN_WORKGROUP, VARY_ALL, SPEC_CHOICES };

typedef struct checker {
    ir_context *context;
    const ir_version *versions;
    uint32_t count;
    uint32_t seed, input_count;
    ir_map *exports;        /* By version: from the hash of a linkage name to the function. */
    ir_words *spec_backups; /* By version: the defaults as they were, two words each. */
    uint8_t *reached;       /* By node of version 0, in runs that were compared. */

    uint32_t culprit; /* `count` while there is none. Only earlier versions are still tried. */
    ir_buffer finding, difference, reasons;
    uint32_t subjects, inconclusive_subjects, compared_runs, rounded_runs;
} checker;

/* One entry point or exported function. */
typedef struct subject {
    ir_module **modules; /* By version: its module, or a slice of that. */
    ir_id *nodes;        /* In those. */
    ir_words functions;  /* That it can reach in version 0. */
    uint32_t width_id;   /* Of the specialization constant that is its workgroup's width. */
    uint32_t compared;
    char reason[IR_MESSAGE_SIZE]; /* Why the first run that did not count did not. */
} subject;

/* ---- Finding a subject in other versions */

static ir_id linkage_of(const ir_module *m, ir_id function)
{
    return ir_find_decoration(m, function, IR_WHOLE, SpvDecorationLinkageAttributes);
}

/* Of the literals from `first` on. */
static uint64_t hash_literals(const ir_module *m, ir_id id, uint32_t first)
{
    ir_random hash = {0};
    for (uint32_t i = first; i < ir_literal_count(m, id); i++)
        hash.state = ir_random_bits(&hash) ^ ir_literal(m, id, i);
    return ir_random_bits(&hash);
}

static ir_id counterpart(const checker *c, ir_id node, uint32_t version)
{
    const ir_module *original = c->versions[0].module;
    const ir_module *m = c->versions[version].module;
    if (ir_op_of(original, node) == IR_OP_FUNCTION)
        return ir_map_get(&c->exports[version], hash_literals(original, linkage_of(original, node), 2));
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        if (ir_literal(m, entry, 0) == ir_literal(original, node, 0) &&
            hash_literals(m, ir_operand(m, entry, 1), 0) == hash_literals(original, ir_operand(original, node, 1), 0))
            return entry;
    return IR_NONE;
}

static void describe_subject(const ir_module *m, ir_id node, ir_buffer *out)
{
    bool is_function = ir_op_of(m, node) == IR_OP_FUNCTION;
    const uint32_t *words =
        is_function ? ir_literals(m, linkage_of(m, node)) + 2 : ir_literals(m, ir_operand(m, node, 1));
    ir_put(out, is_function ? "function \"" : "entry point \"");
    for (uint32_t i = 0, byte = 0; (byte = words[i / 4] >> i % 4 * 8 & 0xFF) != 0; i++)
        ir_put_format(out, byte < ' ' || byte > '~' || byte == '"' || byte == '\\' ? "\\x%02x" : "%c", byte);
    ir_put(out, "\"");
}

/* ---- Specialization constants */

static void set_spec_constants(const checker *c, const subject *s, uint32_t input)
{
    for (uint32_t version = 0; version < c->count; version++) {
        ir_module *m = s->modules[version];
        const uint32_t *backup = c->spec_backups[version].items;
        IR_FOR_EACH(m, global, IR_GLOBALS) {
            if (ir_op_of(m, global) != IR_OP_SPEC)
                continue;
            uint32_t *words = ir_literals(m, global);
            words[0] = *backup++;
            words[1] = *backup++;
            ir_shape shape = ir_shape_of(m, global);
            if (words[2] == IR_NO_SPEC_ID || !shape.kind)
                continue;
            if (input % SPEC_CHOICES == WIDEN_WORKGROUP && words[2] == s->width_id && words[0] <= 1)
                words[0] = USUAL_WORKGROUP_SIZE;
            if (input % SPEC_CHOICES != VARY_ALL)
                continue;
            /* Style 1 has no zeros, which an array's length or a workgroup's size must not be. */
            ir_trial dice = {.random = {ir_pair(c->seed ^ input << 16, words[2])}, .style = 1};
            uint64_t bits = ir_trial_number(&dice, shape);
            words[0] = (uint32_t)bits;
            words[1] = (uint32_t)(bits >> 32);
        }
    }
}

static void describe_spec_constants(const ir_module *m, ir_buffer *out)
{
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        if (ir_op_of(m, global) != IR_OP_SPEC || ir_literal(m, global, 2) == IR_NO_SPEC_ID)
            continue;
        char number[IR_NUMBER_SIZE];
        ir_format_number(m, ir_type_of(m, global), ir_constant_bits(m, global), number);
        ir_put_format(out, "    specialization constant %u = %s\n", ir_literal(m, global, 2), number);
    }
}

/* ---- Trials */

static void blame(checker *c, uint32_t version, const subject *s)
{
    c->culprit = version;
    c->finding.length = 0;
    ir_put(&c->finding, "  ");
    describe_subject(s->modules[0], s->nodes[0], &c->finding);
    ir_put_format(&c->finding, ": %s\n", ir_buffer_text(&c->difference, NULL));
}

/* A message can quote names from the module. */
static void copy_printable(char copy[IR_MESSAGE_SIZE], const char *message)
{
    for (uint32_t i = 0; message[i] && i + 1 < IR_MESSAGE_SIZE; i++)
        copy[i] = (char)(message[i] < ' ' || message[i] > '~' ? '?' : message[i]);
}

static void note_reason(subject *s, const char *reason)
{
    if (!*s->reason)
        copy_printable(s->reason, reason);
}

static bool lowers_precision(const char *step)
{
    return step && (!strcmp(step, "lower-mediump-alu") || !strcmp(step, "lower-mediump-vars") ||
                    !strcmp(step, "legalize-16bit-texture"));
}

/* Gives false if the run cannot be compared. */
static bool try_version(checker *c, subject *s, const ir_trial *trial, const ir_outcome *before, uint32_t version,
                        bool *was_rounded)
{
    ir_outcome after = ir_trial_run(trial, s->modules[version], s->nodes[version], (ir_conditions){.is_later = true});
    c->difference.length = 0;
    if (after.status && !after.fault && after.status != SHALE_ERROR_ARGUMENT) {
        note_reason(s, after.message);
        return false;
    }
    char message[IR_MESSAGE_SIZE] = "";
    copy_printable(message, after.message);
    if (after.status)
        ir_put_format(&c->difference, "it ran before, and now fails: %s", message);
    ir_likeness likeness = after.status
                               ? IR_DIFFERENT
                               : ir_compare_outcomes(trial, s->modules[0], s->nodes[0], before, &after, &c->difference);
    *was_rounded |= likeness == IR_WITHIN_ROUNDING;
    if (likeness == IR_RACY)
        note_reason(s, "its invocations race, so its results depend on their order");
    if (likeness == IR_DIFFERENT)
        blame(c, version, s);
    return likeness != IR_RACY;
}

typedef struct run {
    checker *checker;
    subject *subject;
    uint32_t input;
} run;

static void collect_reached(checker *c, const subject *s, const uint8_t *reached)
{
    const ir_module *whole = c->versions[0].module;
    const ir_module *m = s->modules[0];
    ir_words functions = m == whole ? s->functions : ir_functions_below(c->context, m, s->nodes[0]);
    for (uint32_t i = 0; i < functions.count; i++) {
        ir_id twin = ir_first_region(whole, s->functions.items[i]);
        IR_WALK(m, item, functions.items[i]) {
            c->reached[twin] |= reached[item];
            twin = ir_walk_next(whole, twin, s->functions.items[i]);
        }
    }
}

static void try_input(void *argument)
{
    const run *r = argument;
    checker *c = r->checker;
    subject *s = r->subject;
    const ir_module *m = s->modules[0];
    set_spec_constants(c, s, r->input);
    uint8_t *reached = ir_scratch_zeroed(c->context, m->node_count, 1);
    ir_trial trial = {.context = c->context, .random = {ir_pair(c->seed, r->input)}, .style = r->input};
    ir_trial_provide(&trial, m, s->nodes[0]);
    ir_trial_provide(&trial, s->modules[c->culprit - 1], s->nodes[c->culprit - 1]);
    ir_outcome before = ir_trial_run(&trial, m, s->nodes[0], (ir_conditions){.is_reference = true, .reached = reached});
    note_reason(s, before.message);
    bool counts = !before.status;
    bool was_rounded = false;
    for (uint32_t version = 1; counts && version < c->culprit; version++) {
        ir_trial_follow(&trial, c->versions[version].name, c->versions[version - 1].module,
                        c->versions[version].module);
        ir_scratch_mark mark = ir_scratch_save(c->context);
        trial.rounds_midway |= lowers_precision(c->versions[version].name);
        counts = try_version(c, s, &trial, &before, version, &was_rounded);
        ir_scratch_restore(c->context, mark);
        if (c->culprit == version) {
            ir_put_format(&c->finding, "  input %u of seed %u:\n", r->input + 1, c->seed);
            describe_spec_constants(m, &c->finding);
            ir_describe_inputs(&trial, &c->finding);
        }
    }
    if (counts && !ir_has_effect(&trial, &before)) {
        note_reason(s, "no input made it write a defined result");
        counts = false;
    }
    if (counts)
        collect_reached(c, s, reached);
    s->compared += counts;
    c->rounded_runs += counts && was_rounded;
}

static void find_subject(checker *c, subject *s, ir_id node)
{
    for (uint32_t version = 0; version < c->count; version++) {
        ir_module *m = s->modules[version] = c->versions[version].module;
        if (version >= c->culprit)
            continue;
        s->nodes[version] = version ? counterpart(c, node, version) : node;
        if (!s->nodes[version]) {
            c->difference.length = 0;
            ir_put(&c->difference, "it is gone");
            blame(c, version, s);
        }
        bool is_part = ir_op_of(m, s->nodes[version]) == IR_OP_FUNCTION && m->node_count > LARGEST_WHOLE_LIBRARY;
        ir_module *slice = is_part ? ir_slice(c->context, m, s->nodes[version]) : NULL;
        if (slice) {
            s->modules[version] = slice;
            s->nodes[version] = ir_next(slice, IR_FUNCTIONS);
        }
    }
}

static void check_subject(checker *c, ir_id node, uint8_t *is_live)
{
    ir_context *context = c->context;
    const ir_module *m = c->versions[0].module;
    ir_scratch_mark mark = ir_scratch_save(context);
    subject s = {.nodes = ir_scratch(context, c->count, sizeof *s.nodes)};
    s.modules = ir_scratch(context, c->count, sizeof *s.modules);
    s.functions = ir_functions_below(context, m, ir_op_of(m, node) == IR_OP_FUNCTION ? node : ir_operand(m, node, 0));
    for (uint32_t i = 0; i < s.functions.count; i++)
        is_live[s.functions.items[i]] = 1;

    s.width_id = ir_op_of(m, node) == IR_OP_FUNCTION ? IR_NO_SPEC_ID
                                                     : ir_gather_shader_info(m, context, node).workgroup_spec_id[0];
    find_subject(c, &s, node);
    for (uint32_t input = 0; input < c->input_count && c->culprit > 1; input++) {
        shale_status status = ir_try(context, try_input, &(run){c, &s, input});
        if (status == SHALE_ERROR_MEMORY)
            ir_fail(context, status, SHALE_NO_OFFSET, "out of memory");
        note_reason(&s, status ? context->message : "");
        context->status = SHALE_OK;
    }
    set_spec_constants(c, &s, KEEP_DEFAULTS);
    for (uint32_t version = 0; version < c->count; version++)
        if (s.modules[version] != c->versions[version].module)
            ir_module_free(s.modules[version]);
    c->subjects++;
    c->compared_runs += s.compared;
    if (!s.compared && c->inconclusive_subjects++ < MOST_REASONS) {
        ir_put(&c->reasons, "  ");
        describe_subject(m, node, &c->reasons);
        ir_put_format(&c->reasons, ": %s\n", s.reason);
    }
    ir_scratch_restore(context, mark);
}

/* ---- The report */

static void put_module(const checker *c, const char *title, uint32_t version, ir_buffer *out)
{
    const char *name = c->versions[c->culprit].name;
    char *text = ir_print(c->versions[version].module, c->context, NULL);
    ir_put_format(out, "\n; ---- %s%s%s\n", title, name ? " " : "", name ? name : "");
    ir_put(out, text);
    ir_free(c->context, text);
}

static void put_difference(const checker *c, ir_buffer *out)
{
    const char *name = c->versions[c->culprit].name;
    ir_put_format(out, "different: %s changes a result\n", name ? name : "the second module");
    ir_put_bytes(out, c->finding.text, c->finding.length);
    put_module(c, "before", c->culprit - 1, out);
    put_module(c, "after", c->culprit, out);
}

static void put_summary(checker *c, const uint8_t *is_live, shale_verdict verdict, ir_buffer *out)
{
    const ir_module *m = c->versions[0].module;
    uint64_t total = 0;
    uint64_t reached = 0;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, item, function) {
            ir_op op = ir_op_of(m, item);
            bool counts = is_live[function] && op != IR_OP_REGION && op != IR_OP_PHI && op != IR_OP_PARAM &&
                          op != IR_OP_VARIABLE && op != IR_OP_UNREACHABLE;
            total += counts;
            reached += counts && c->reached[item];
        }
    }
    if (!c->subjects) {
        ir_put(out, "inconclusive: the module has no entry point and exports no function\n");
        return;
    }
    ir_put_format(out, "%s: compared %u of %llu runs, which reached %llu of %llu instructions (%u%%)\n",
                  verdict == SHALE_VERDICT_SAME ? "same" : "inconclusive", c->compared_runs,
                  (unsigned long long)c->subjects * c->input_count, (unsigned long long)reached,
                  (unsigned long long)total, (unsigned)(100 * reached / IR_MAX(total, 1)));
    if (c->rounded_runs)
        ir_put_format(out, "  %u of those runs differed by no more than rounding explains\n", c->rounded_runs);
    ir_put(out, ir_buffer_text(&c->reasons, NULL));
    if (c->inconclusive_subjects > MOST_REASONS)
        ir_put_format(out, "  and %u more, of %u in all\n", c->inconclusive_subjects - MOST_REASONS, c->subjects);
}

static void index_versions(checker *c)
{
    c->exports = ir_scratch_zeroed(c->context, c->count, sizeof *c->exports);
    c->spec_backups = ir_scratch_zeroed(c->context, c->count, sizeof *c->spec_backups);
    for (uint32_t version = 0; version < c->count; version++) {
        const ir_module *m = c->versions[version].module;
        IR_FOR_EACH(m, function, IR_FUNCTIONS)
            if (ir_is_exported(m, function) && !ir_is_declaration(m, function))
                ir_map_set(c->context, &c->exports[version], hash_literals(m, linkage_of(m, function), 2), function);
        IR_FOR_EACH(m, global, IR_GLOBALS)
            if (ir_op_of(m, global) == IR_OP_SPEC)
                ir_push_all(c->context, &c->spec_backups[version], ir_literals(m, global), 2);
    }
}

ir_check_result ir_check(ir_context *context, const ir_version *versions, uint32_t count, uint32_t seed,
                         uint32_t input_count)
{
    const ir_module *m = versions[0].module;
    ir_scratch_mark mark = ir_scratch_save(context);
    ir_buffer out = {.context = context};
    checker c = {context,
                 versions,
                 count,
                 seed,
                 input_count ? input_count : DEFAULT_INPUTS,
                 .culprit = count,
                 .finding = out,
                 .difference = out,
                 .reasons = out};
    c.reached = ir_scratch_zeroed(context, m->node_count, 1);

    uint8_t *is_live = ir_scratch_zeroed(context, m->node_count, 1);
    index_versions(&c);
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        check_subject(&c, entry, is_live);
    bool is_library = !c.subjects;
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        if (is_library && ir_is_exported(m, function) && !ir_is_declaration(m, function))
            check_subject(&c, function, is_live);

    ir_check_result result = {.culprit = c.culprit};
    result.verdict = c.culprit < count                        ? SHALE_VERDICT_DIFFERENT
                     : c.subjects && !c.inconclusive_subjects ? SHALE_VERDICT_SAME
                                                              : SHALE_VERDICT_INCONCLUSIVE;
    if (result.verdict == SHALE_VERDICT_DIFFERENT)
        put_difference(&c, &out);
    else
        put_summary(&c, is_live, result.verdict, &out);
    result.report = ir_buffer_text(&out, &result.report_length);
    ir_free(context, c.finding.text);
    ir_free(context, c.difference.text);
    ir_free(context, c.reasons.text);
    ir_scratch_restore(context, mark);
    return result;
}
