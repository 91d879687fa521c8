/*
 * Types are single letters. Floats only ever hold small whole numbers, so their arithmetic is exact in any order, and
 * they reach memory as integers, so results are compared bit for bit.
 */
#include "support/programs.h"

#include "base/array.h"
#include "check/random.h"
#include "text/buffer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_FUNCTIONS = 4, MOST_RESULTS = 3, MOST_PARAMS = 4, DEEPEST = 5, DEEPEST_LOOP = 2, BUFFER_WORDS = 8 };

typedef struct type {
    char letter;
    const char *name;
    const char *parts;
} type;

static const type types[] = {
    {'u', "u32", ""},
    {'i', "i32", ""},
    {'w', "u64", ""},
    {'h', "i16", ""},
    {'B', "bool", ""},
    {'f', "f32", ""},
    {'v', "u32x3", "uuu"},
    {'j', "i32x3", "iii"},
    {'c', "boolx3", "BBB"},
    {'g', "f32x3", "fff"},
    {'A', "array<u32, 4>", "uuuu"},
    {'S', "@S", "uvAB"},
    {'T', "array<@S, 2>", "SS"},
    {'R', "@R", "fSi"},
};

static const char common_types[] = "uuuuuuiiiBBBwhffvvjcgAASSTR";

/*
 * Steps are parted by `;`, and each begins with the letter of its type. `$` and a letter is an operand of that type;
 * `$_` is the last step's result, and `$^` the one before. `=` stands for the rule's own type, and `b` for as many
 * bools.
 */
typedef struct rule {
    const char *types, *steps;
} rule;

static const rule rules[] = {
#include "support/programs.def"
};

static const char *const sources[] = {"ibitcast $u",
                                      "wuconvert $u",
                                      "hsconvert $u",
                                      "Bult $u, $u",
                                      "uiand $u, 63;fu2f $_",
                                      "vconstruct $u, $u, $u",
                                      "vconstruct $u, $u, $u;jbitcast $_",
                                      "vconstruct $u, $u, $u;viand $_, 7;gu2f $_"};

typedef struct value {
    uint32_t number;
    char type;
    bool is_pointer;
    bool is_whole; /* A variable or a parameter, which a call can take. */
    bool is_used;
} value;

/* Where a jump can go. */
typedef struct target {
    const char *keyword;
    uint32_t label;
    uint32_t counter; /* For a repeat: the value that comes first. */
    char types[MOST_RESULTS + 1];
} target;

typedef struct signature {
    char result;
    char params[MOST_PARAMS + 1];
    uint32_t pointers; /* A bit for each parameter. */
} signature;

typedef struct generator {
    ir_context *context;
    ir_buffer out;
    ir_random random;
    uint32_t names, depth, loop_depth;
    int budget; /* Of statements in this function. */
    IR_ARRAY(value) scope;
    IR_ARRAY(target) targets;
    signature functions[MOST_FUNCTIONS + 1];
    uint32_t function;
    char privates[3];
} generator;

#define PUT(g, ...) ir_put_format(&(g)->out, __VA_ARGS__)

static uint32_t below(generator *g, size_t bound)
{
    return ir_random_below(&g->random, (uint32_t)bound);
}

static bool one_in(generator *g, uint32_t count)
{
    return !below(g, count);
}

static char pick(generator *g, const char *letters)
{
    return letters[below(g, strlen(letters))];
}

static const type *type_of(char letter)
{
    const type *t = types;
    while (t->letter != letter)
        t++;
    return t;
}

static void begin_line(generator *g)
{
    PUT(g, "\n%*s", 4 * (int)(g->depth + 1), "");
}

/* ---- Values */

static void put_constant(generator *g, char letter)
{
    const type *t = type_of(letter);
    uint64_t mask = letter == 'w' ? UINT64_MAX : letter == 'h' ? 0xFFFF : 0xFFFFFFFF;
    uint64_t bits = ir_random_bits(&g->random);
    const uint64_t choices[] = {0,   0, 1, 1, 2, bits % 8, bits % 32, mask, mask / 2, mask / 2 + 1, 1U << bits % 32,
                                bits};
    if (strchr("ASTR", letter) && one_in(g, 3)) {
        PUT(g, "null<%s>", t->name);
        return;
    }
    PUT(g, "%s(", t->name);
    if (letter == 'B')
        PUT(g, "%s", bits & 1 ? "true" : "false");
    else if (letter == 'f')
        PUT(g, "%d", (int)(bits % 7) - 2);
    else if (!*t->parts)
        PUT(g, "0x%" PRIx64, choices[below(g, IR_COUNT_OF(choices))] & mask);
    size_t count = strchr("vjcg", letter) && bits & 1 ? 1 : strlen(t->parts);
    for (size_t i = 0; i < count; i++) {
        PUT(g, "%s", i ? ", " : "");
        put_constant(g, t->parts[i]);
    }
    PUT(g, ")");
}

/* Prefers recent values. A letter of 0 takes any type. NULL if there is none. */
static value *find_value(generator *g, char letter, bool is_pointer, bool must_be_whole)
{
    value *found = NULL;
    for (uint32_t i = g->scope.count; i--;) {
        value *v = &g->scope.items[i];
        if ((letter && v->type != letter) || v->is_pointer != is_pointer || (must_be_whole && !v->is_whole))
            continue;
        found = v;
        if (one_in(g, 3))
            break;
    }
    return found;
}

static void put_operand(generator *g, char letter)
{
    value *v = one_in(g, 6) ? NULL : find_value(g, letter, false, false);
    if (v) {
        PUT(g, "%%%u", v->number);
        v->is_used = true;
    } else if (letter == 'u' && one_in(g, 8)) {
        PUT(g, "%s", one_in(g, 2) ? "@spec" : "@derived");
    } else {
        put_constant(g, letter);
    }
}

static void put_operands(generator *g, const char *letters, bool follows)
{
    for (; *letters; letters++, follows = true) {
        PUT(g, "%s", follows ? ", " : " ");
        put_operand(g, *letters);
    }
}

/* Starts the line of a value, which is not in scope until it is published. */
static value begin_value(generator *g, char letter)
{
    value v = {.number = ++g->names, .type = letter};
    begin_line(g);
    PUT(g, "%%%u: %s = ", v.number, type_of(letter)->name);
    return v;
}

static void publish(generator *g, value v)
{
    IR_PUSH(g->context, &g->scope, v);
}

static char resolve(char letter, char own)
{
    if (letter == 'b')
        return strchr("vjcg", own) ? 'c' : 'B';
    if (letter == '=')
        return own;
    return letter;
}

static value put_steps(generator *g, const char *steps, char own)
{
    value v = {0};
    do {
        v = begin_value(g, resolve(*steps++, own));
        for (; *steps && *steps != ';'; steps++) {
            if (*steps != '$')
                ir_put_bytes(&g->out, steps, 1);
            else if (*++steps == '_' || *steps == '^')
                PUT(g, "%%%u", v.number - (*steps == '_' ? 1 : 2));
            else if (*steps >= '1' && *steps <= '9')
                PUT(g, "%u", below(g, (size_t)(*steps - '0')));
            else
                put_operand(g, resolve(*steps, own));
        }
    } while (*steps++);
    return v;
}

static void put_composite(generator *g)
{
    const type *t = type_of(pick(g, "vvjcgASSTR"));
    uint32_t path[4];
    uint32_t length = 0;
    const type *part = t;
    for (; *part->parts && (!length || one_in(g, 2)); part = type_of(part->parts[path[length++]]))
        path[length] = below(g, strlen(part->parts));
    uint32_t kind = below(g, 4);
    value v = begin_value(g, (char)(kind < 2 ? part->letter : t->letter));
    PUT(g, "%s", kind < 2 ? "extract" : kind == 2 ? "insert" : "construct");
    const char insert[] = {part->letter, t->letter, 0};
    put_operands(g, kind < 2 ? insert + 1 : kind == 2 ? insert : t->parts, false);
    for (uint32_t i = 0; kind < 3 && i < length; i++)
        PUT(g, ", %u", path[i]);
    publish(g, v);
}

/* ---- Memory */

/* Gives the number of a pointer to one of the `count` elements of `base`. */
static uint32_t put_element(generator *g, const char *base, uint32_t count)
{
    uint32_t index = 0;
    if (one_in(g, 2)) {
        index = begin_value(g, 'u').number;
        PUT(g, "umod");
        put_operands(g, "u", false);
        PUT(g, ", %u", count);
    }
    begin_line(g);
    PUT(g, "%%%u = element %s, ", ++g->names, base);
    PUT(g, index ? "%%%u" : "%u", index ? index : below(g, count));
    return g->names;
}

typedef struct pointer {
    char text[16];
    char type;
} pointer;

static pointer pointer_named(const char *prefix, uint32_t number, char letter)
{
    pointer p = {.type = letter};
    (void)snprintf(p.text, sizeof p.text, "%s%u", prefix, number);
    return p;
}

/* @data0 and @data1 are the same memory; @data2 is apart. */
static pointer buffer_word(generator *g, uint32_t buffer)
{
    begin_line(g);
    PUT(g, "%%%u = member @data%u, 0", ++g->names, buffer);
    return pointer_named("%", put_element(g, pointer_named("%", g->names, 0).text, BUFFER_WORDS), 'u');
}

static pointer any_pointer(generator *g)
{
    if (one_in(g, 4))
        return buffer_word(g, below(g, 3));
    const value *local = one_in(g, 4) ? NULL : find_value(g, 0, true, false);
    uint32_t index = below(g, sizeof g->privates);
    pointer p =
        local ? pointer_named("%", local->number, local->type) : pointer_named("@private", index, g->privates[index]);
    while (*type_of(p.type)->parts && !one_in(g, 4)) {
        const char *parts = type_of(p.type)->parts;
        if (strchr("SR", p.type)) {
            index = below(g, strlen(parts));
            begin_line(g);
            PUT(g, "%%%u = member %s, %u", ++g->names, p.text, index);
            p = pointer_named("%", g->names, parts[index]);
        } else {
            p = pointer_named("%", put_element(g, p.text, (uint32_t)strlen(parts)), *parts);
        }
        if (local && one_in(g, 4))
            publish(g, (value){g->names, p.type, .is_pointer = true});
    }
    return p;
}

static void put_load(generator *g, pointer p)
{
    value v = begin_value(g, p.type);
    PUT(g, "load %s", p.text);
    publish(g, v);
}

static void put_store(generator *g, pointer p)
{
    const value *source = one_in(g, 5) ? find_value(g, p.type, true, true) : NULL;
    begin_line(g);
    if (source && strchr("ASTR", p.type)) {
        PUT(g, "copy_memory %s, %%%u", p.text, source->number);
        return;
    }
    PUT(g, "store %s, ", p.text);
    put_operand(g, p.type);
}

/* Mixes some scalar of a value into the results, so that it is not dead. */
static void put_observation(generator *g, value v)
{
    while (*type_of(v.type)->parts) {
        const char *parts = type_of(v.type)->parts;
        uint32_t index = below(g, strlen(parts));
        uint32_t whole = v.number;
        v = begin_value(g, parts[index]);
        PUT(g, "extract %%%u, %u", whole, index);
    }
    uint32_t word = begin_value(g, 'u').number;
    if (v.type == 'B')
        PUT(g, "select %%%u, 1, 2", v.number);
    else
        PUT(g, "%s %%%u",
            v.type == 'f'   ? "f2s"
            : v.type == 'u' ? "copy"
            : v.type == 'i' ? "bitcast"
                            : "uconvert",
            v.number);
    begin_line(g);
    PUT(g, "%%%u = member @results, %u", ++g->names, below(g, 2));
    uint32_t place = g->names;
    put_steps(g, "uload $_;uimul $_, 31", 'u');
    begin_value(g, 'u');
    PUT(g, "iadd %%%u, %%%u", g->names - 1, word);
    begin_line(g);
    PUT(g, "store %%%u, %%%u", place, g->names);
}

/* Observes most of the values from `first` on that nothing has used. */
static void observe_unused(generator *g, uint32_t first)
{
    for (value *v = g->scope.items + first; v < g->scope.items + g->scope.count; v++) {
        if (!v->is_used && !v->is_pointer && !one_in(g, 4))
            put_observation(g, *v);
        v->is_used = true;
    }
}

static void put_call(generator *g)
{
    uint32_t callee = below(g, g->function);
    const signature *s = &g->functions[callee];
    uint32_t variables[MOST_PARAMS] = {0};
    for (uint32_t i = 0; s->params[i]; i++) {
        const value *variable = find_value(g, s->params[i], true, true);
        if (!variable && s->pointers >> i & 1)
            return;
        variables[i] = s->pointers >> i & 1 ? variable->number : 0;
    }
    value v = {0};
    if (s->result)
        v = begin_value(g, s->result);
    else
        begin_line(g);
    PUT(g, "call @f%u(", callee);
    for (uint32_t i = 0; s->params[i]; i++) {
        PUT(g, "%s", i ? ", " : "");
        if (variables[i])
            PUT(g, "%%%u", variables[i]);
        else
            put_operand(g, s->params[i]);
    }
    PUT(g, ")");
    if (s->result)
        publish(g, v);
}

/* ---- Control flow */

static void put_jump(generator *g, target t)
{
    begin_line(g);
    PUT(g, "%s ^%u", t.keyword, t.label);
    if (t.counter)
        PUT(g, " %%%u", t.counter);
    put_operands(g, t.types, t.counter);
}

static void put_return(generator *g)
{
    begin_line(g);
    PUT(g, "return");
    put_operands(g, (const char[]){g->functions[g->function].result, 0}, false);
}

static void put_statements(generator *g, uint32_t count);

/* After its opening brace. One time in `odds` it ends with another jump than `usual`. */
static void put_region(generator *g, target usual, uint32_t odds, uint32_t outer_scope)
{
    g->depth++;
    put_statements(g, below(g, 7));
    if (!one_in(g, 4))
        observe_unused(g, outer_scope);
    if (!one_in(g, odds))
        put_jump(g, usual);
    else if (one_in(g, 5))
        put_return(g);
    else
        put_jump(g, g->targets.items[below(g, g->targets.count)]);
    g->depth--;
    g->scope.count = outer_scope;
    begin_line(g);
    PUT(g, "}");
}

static target make_target(generator *g, const char *keyword, uint32_t label)
{
    target t = {keyword, label, 0, ""};
    for (uint32_t i = 0, count = below(g, MOST_RESULTS + 1); i < count && i < MOST_RESULTS; i++)
        t.types[i] = pick(g, common_types);
    return t;
}

/* Gives the number of the first. The caller publishes them. */
static uint32_t put_phis(generator *g, const char *letters, bool has_entry_values, bool follows)
{
    uint32_t first = g->names + 1;
    for (; *letters; letters++, follows = true) {
        PUT(g, "%s%%%u: %s", follows ? ", " : "", ++g->names, type_of(*letters)->name);
        if (has_entry_values) {
            PUT(g, " = ");
            put_operand(g, *letters);
        }
    }
    return first;
}

static void publish_phis(generator *g, const char *letters, uint32_t first)
{
    for (uint32_t i = 0; letters[i]; i++)
        publish(g, (value){.number = first + i, .type = letters[i]});
}

static void put_if(generator *g, target exit, uint32_t condition)
{
    uint32_t scope = g->scope.count;
    PUT(g, "if ^%u ", exit.label);
    if (one_in(g, 4))
        put_operand(g, 'B');
    else
        PUT(g, "%%%u", condition);
    PUT(g, " {");
    put_region(g, exit, 4, scope);
    if (*exit.types || one_in(g, 2)) {
        PUT(g, " else {");
        put_region(g, exit, 12, scope);
    }
}

/* Every way round passes the test at the top, so it ends. */
static void put_loop(generator *g, target exit, uint32_t limit)
{
    uint32_t scope = g->scope.count;
    target repeat = make_target(g, "repeat", exit.label);
    uint32_t index = ++g->names;
    PUT(g, "loop ^%u (%%%u: u32 = 0", exit.label, index);
    uint32_t first = put_phis(g, repeat.types, true, true);
    PUT(g, ") {");
    publish_phis(g, "u", index);
    publish_phis(g, repeat.types, first);
    g->depth++;
    g->loop_depth++;
    put_statements(g, one_in(g, 3) ? 2 : 0);
    repeat.counter = begin_value(g, 'u').number;
    PUT(g, "iadd %%%u, 1", index);
    begin_value(g, 'B');
    if (one_in(g, 2))
        PUT(g, "uge %%%u, %%%u", index, limit);
    else
        PUT(g, "uge %%%u, %u", index, below(g, 4));
    begin_line(g);
    PUT(g, "if %%%u {", g->names);
    g->depth++;
    put_jump(g, exit);
    g->depth--;
    begin_line(g);
    PUT(g, "}");
    g->depth--;
    IR_PUSH(g->context, &g->targets, repeat);
    put_region(g, repeat, 10, scope);
    g->targets.count--;
    g->loop_depth--;
}

static void put_switch(generator *g, target exit, uint32_t selector)
{
    uint32_t scope = g->scope.count;
    uint32_t count = 1 + below(g, 4);
    uint32_t fallback = below(g, count);
    uint32_t next = below(g, 2);
    PUT(g, "switch ^%u ", exit.label);
    if (one_in(g, 8))
        PUT(g, "%u {", below(g, 4));
    else
        PUT(g, "%%%u {", selector);
    g->depth++;
    target fall = {"fallthrough", exit.label, 0, ""};
    for (uint32_t i = 0; i < count; i++) {
        begin_line(g);
        PUT(g, "%s", i == fallback ? "default" : "case ");
        for (uint32_t n = 0, values = below(g, 2) + (i != fallback); n < values; n++)
            PUT(g, "%s%u", n || i == fallback ? ", " : "", next++);
        PUT(g, "%s", *fall.types ? " (" : "");
        publish_phis(g, fall.types, put_phis(g, fall.types, true, false));
        PUT(g, "%s {", *fall.types ? ")" : "");
        bool may_fall = i + 1 < count && one_in(g, 2);
        fall = make_target(g, "fallthrough", exit.label);
        if (may_fall)
            IR_PUSH(g->context, &g->targets, fall);
        else
            *fall.types = 0;
        put_region(g, may_fall && !one_in(g, 4) ? fall : exit, 5, scope);
        g->targets.count -= may_fall;
    }
    g->depth--;
    begin_line(g);
    PUT(g, "}");
}

static void put_construct(generator *g)
{
    uint32_t kind = below(g, g->loop_depth < DEEPEST_LOOP ? 8 : 6);
    uint32_t operand = put_steps(g, kind < 4 ? "uixor $u, $u;uiand $_, 1;Bieq $_, 0" : "uiand $u, 3", 'u').number;
    target exit = make_target(g, "exit", ++g->names);
    begin_line(g);
    uint32_t first = put_phis(g, exit.types, false, false);
    PUT(g, "%s", *exit.types ? " = " : "");
    IR_PUSH(g->context, &g->targets, exit);
    if (kind < 4) {
        put_if(g, exit, operand);
    } else if (kind == 4) {
        put_switch(g, exit, operand);
    } else if (kind == 5) {
        PUT(g, "block ^%u {", exit.label);
        put_region(g, exit, 10, g->scope.count);
    } else {
        put_loop(g, exit, operand);
    }
    g->targets.count--;
    publish_phis(g, exit.types, first);
}

static void put_statements(generator *g, uint32_t count)
{
    for (; count && g->budget > 0; count--, g->budget--) {
        uint32_t kind = below(g, 20);
        const rule *r = &rules[below(g, IR_COUNT_OF(rules))];

        if (kind < 3 && g->depth < DEEPEST)
            put_construct(g);
        else if (kind == 3 && g->function)
            put_call(g);
        else if (kind == 4 || kind == 5)
            put_load(g, any_pointer(g));
        else if (kind >= 6 && kind <= 8)
            put_store(g, any_pointer(g));
        else if (kind == 9)
            observe_unused(g, 0);
        else if (kind == 12 || kind == 13)
            put_composite(g);
        else
            publish(g, put_steps(g, r->steps, pick(g, r->types)));
    }
}

/* ---- Functions and the module */

static void put_locals(generator *g)
{
    char letters[MOST_FUNCTIONS * MOST_PARAMS + 4] = "";
    uint32_t count = 0;
    for (uint32_t callee = 0; callee < g->function; callee++)
        for (uint32_t i = 0; i < MOST_PARAMS; i++)
            if (g->functions[callee].pointers >> i & 1)
                letters[count++] = g->functions[callee].params[i];
    for (uint32_t i = below(g, 4); i--;)
        letters[count++] = pick(g, common_types);
    uint32_t first = g->names + 1;
    uint32_t initialised = below(g, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        begin_line(g);
        PUT(g, "var %%%u: %s%s", ++g->names, type_of(letters[i])->name, i < initialised ? " = " : "");
        if (i < initialised)
            put_constant(g, letters[i]);
    }
    put_load(g, buffer_word(g, below(g, 3)));
    put_load(g, buffer_word(g, 2));
    for (uint32_t i = 0; i < count; i++) {
        if (i >= initialised)
            put_store(g, pointer_named("%", first + i, letters[i]));
        publish(g, (value){first + i, letters[i], .is_pointer = true, .is_whole = true});
    }
}

static void put_function(generator *g, bool is_main)
{
    signature *s = &g->functions[g->function];
    g->scope.count = 0;
    g->budget = 5 + (int)below(g, is_main ? 120 : 40);
    PUT(g, is_main ? "\nfunc @main(" : "\nfunc @f%u(", g->function);
    for (uint32_t i = 0, count = is_main ? 0 : below(g, MOST_PARAMS + 1); i < count; i++) {
        bool is_pointer = one_in(g, 2);
        s->params[i] = pick(g, common_types);
        s->pointers |= (uint32_t)is_pointer << i;
        PUT(g, is_pointer ? "%s%%%u: ptr<Function, %s> [Aliased]" : "%s%%%u: %s", i ? ", " : "", ++g->names,
            type_of(s->params[i])->name);
        publish(g, (value){g->names, s->params[i], is_pointer, .is_whole = true});
    }
    PUT(g, ")");
    if (!is_main && !one_in(g, 3)) {
        s->result = pick(g, common_types);
        PUT(g, " -> %s", type_of(s->result)->name);
    }
    PUT(g, "%s {", is_main ? " [mode LocalSize 1 1 1]" : one_in(g, 6) ? " [control DontInline]" : "");
    put_locals(g);
    if (is_main)
        put_observation(g, *find_value(g, 'u', false, false));
    /* Values that come from memory keep the folder from doing all the work. */
    for (uint32_t i = below(g, 8); i--;)
        publish(g, put_steps(g, sources[below(g, IR_COUNT_OF(sources))], 'u'));
    put_statements(g, UINT32_MAX);
    observe_unused(g, 0);
    for (uint32_t i = 0; i < 3; i++) {
        put_load(g, any_pointer(g));
        put_observation(g, *find_value(g, 0, false, false));
    }
    put_return(g);
    PUT(g, "\n}\n");
}

char *test_random_program(ir_context *context, uint64_t seed, size_t *length)
{
    ir_scratch_mark mark = ir_scratch_save(context);
    generator g = {.context = context, .out = {.context = context}, .random = {seed}};
    PUT(&g,
        "shale 1\nspirv 1.4\ncapability Shader\ncapability Int16\ncapability Int64\n"
        "entry_point GLCompute @main, \"main\", @data0, @data1, @data2, @results, @private0, @private1, @private2\n\n"
        "type @S = struct { u32, u32x3, array<u32, 4>, bool }\n"
        "type @R = struct { f32, @S, i32 }\n"
        "type @Data = struct [Block] { array<u32, %d, stride 4> [Offset 0] }\n"
        "type @Results = struct [Block] { u32 [Offset 0], u32 [Offset 4] }\n"
        "var @data0: StorageBuffer @Data [DescriptorSet 0, Binding 0, Aliased]\n"
        "var @data1: StorageBuffer @Data [DescriptorSet 0, Binding 0, Aliased]\n"
        "var @data2: StorageBuffer @Data [DescriptorSet 0, Binding 1]\n"
        "var @results: StorageBuffer @Results [DescriptorSet 0, Binding 2]\n"
        "spec @spec: u32 = 5 [id 0]\n"
        "const @derived: u32 = imul @spec, 3\n",
        BUFFER_WORDS);
    for (uint32_t i = 0; i < sizeof g.privates; i++) {
        g.privates[i] = pick(&g, common_types);
        PUT(&g, "var @private%u: Private %s = ", i, type_of(g.privates[i])->name);
        put_constant(&g, g.privates[i]);
        PUT(&g, "\n");
    }
    for (uint32_t count = below(&g, MOST_FUNCTIONS + 1); g.function <= count; g.function++)
        put_function(&g, g.function == count);
    ir_scratch_restore(context, mark);
    return ir_buffer_text(&g.out, length);
}
