#include "api/registry.h"

#include "lower/passes.h"
#include "shale/shale.h"

#include <string.h>

typedef enum parameter_kind {
    FLAG = 'F',
    NUMBER = 'N',
    CHOICE = 'C',
    SET = 'S',
    OPCODES = 'O',
    LIST = 'L'
} parameter_kind;

typedef struct parameter {
    const char *name; /* NULL after the last. */
    parameter_kind kind;
    const char *words;
    const char *initial;
    uint64_t largest;
} parameter;

typedef struct pass_row {
    const char *name;
    const char *summary;
    bool (*optimize)(ir_module *m, const ir_pass_options *options);
    bool (*lower)(ir_module *m, const ir_pass_options *options, const uint64_t *values);
    /* Of each, its kind, then its name, words and default, each with a terminator. Pointers would need relocating. */
    const char *parameters;
    const uint64_t *largest;
} pass_row;

/* ---- The tables */

#define IR_FLAG(name, initial) "F" #name "\0false|true\0" initial "\0"
#define IR_NUMBER(name, largest, initial) "N" #name "\0\0" initial "\0"
#define IR_CHOICE(name, words, initial) "C" #name "\0" words "\0" initial "\0"
#define IR_SET(name, words, initial) "S" #name "\0" words "\0" initial "\0"
#define IR_OPCODES(name, initial) "O" #name "\0\0" initial "\0"
#define IR_LIST(name, item) "L" #name "\0" item "\0none\0"
#define IR_LOWERING(name, function, summary, parameters) static const char function##_parameters[] = "" parameters;
#include "lower/passes.def"
#undef IR_LOWERING
#undef IR_FLAG
#undef IR_NUMBER
#undef IR_CHOICE
#undef IR_SET
#undef IR_OPCODES
#undef IR_LIST

#define IR_FLAG(name, initial) 0,
#define IR_NUMBER(name, largest, initial) largest,
#define IR_CHOICE(name, words, initial) 0,
#define IR_SET(name, words, initial) 0,
#define IR_OPCODES(name, initial) 0,
#define IR_LIST(name, item) UINT32_MAX,
/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` is a list of initializers. */
#define IR_LOWERING(name, function, summary, parameters)         \
    static const uint64_t function##_largest[] = {parameters 0}; \
    _Static_assert(IR_COUNT_OF(function##_largest) <= IR_MAX_PARAMETERS + 1, name " has too many parameters");
/* NOLINTEND(bugprone-macro-parentheses) */
#include "lower/passes.def"
#undef IR_LOWERING
#undef IR_FLAG
#undef IR_NUMBER
#undef IR_CHOICE
#undef IR_SET
#undef IR_OPCODES
#undef IR_LIST

#define IR_FLAG(name, initial) arguments.name = *values++ != 0;
#define IR_NUMBER(name, largest, initial) arguments.name = *values++;
#define IR_CHOICE(name, words, initial) arguments.name = (uint32_t)*values++;
#define IR_SET(name, words, initial) arguments.name = (uint32_t)*values++;
#define IR_OPCODES(name, initial) memcpy(&arguments.name, values + *values, sizeof arguments.name), values++;
#define IR_LIST(name, item) arguments.name = (ir_numbers){values + (*values >> 32), (uint32_t)*values}, values++;
#define IR_LOWERING(name, function, summary, parameters)                                              \
    static bool call_##function(ir_module *m, const ir_pass_options *options, const uint64_t *values) \
    {                                                                                                 \
        function##_arguments arguments = {.options = options};                                        \
        parameters(void) values;                                                                      \
        return function(m, &arguments);                                                               \
    }
#include "lower/passes.def"
#undef IR_LOWERING
#undef IR_FLAG
#undef IR_NUMBER
#undef IR_CHOICE
#undef IR_SET
#undef IR_OPCODES
#undef IR_LIST

static const pass_row passes[] = {
#define IR_PASS(name, function, summary) {name, summary, function, NULL, "", NULL},
#include "opt/passes.def"
#define IR_FLAG(name, initial) "\n" #name ": true or false (default " initial ")"
#define IR_NUMBER(name, largest, initial) "\n" #name ": a number (default " initial ")"
#define IR_CHOICE(name, words, initial) "\n" #name ": one of " words " (default " initial ")"
#define IR_SET(name, words, initial) "\n" #name ": any of " words " (default " initial ")"
#define IR_OPCODES(name, initial) "\n" #name ": opcodes, as in fract|pow (default " initial ")"
#define IR_LIST(name, item) "\n" #name ": any number of " item ", parted by | (default none)"
#define IR_LOWERING(name, function, summary, parameters) \
    {name, summary parameters, NULL, call_##function, function##_parameters, function##_largest},
#include "lower/passes.def"
};

const char *shale_pass_name(size_t index)
{
    return index < IR_COUNT_OF(passes) ? passes[index].name : NULL;
}

const char *shale_pass_summary(size_t index)
{
    return index < IR_COUNT_OF(passes) ? passes[index].summary : NULL;
}

bool ir_call_pass(ir_module *m, uint32_t pass, const uint64_t *values, const ir_pass_options *options)
{
    const pass_row *row = &passes[pass];
    return row->optimize ? row->optimize(m, options) : row->lower(m, options, values);
}

/* ---- Reading arguments */

static parameter parameter_of(const pass_row *pass, uint32_t index)
{
    const char *at = pass->parameters;
    for (uint32_t i = 0; i < 3 * index; i++)
        at += strlen(at) + 1;
    if (!*at)
        return (parameter){0};
    const char *words = at + strlen(at) + 1;
    return (parameter){at + 1, (parameter_kind)*at, words, words + strlen(words) + 1, pass->largest[index]};
}

typedef struct word {
    const char *text;
    int length;
} word;

enum { LONGEST_WORD = 100 };

#define REFUSE(context, ...) ir_fail(context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, __VA_ARGS__)

static word take_word(const char **at)
{
    *at += strspn(*at, " ");
    size_t length = strcspn(*at, " (),=|:");
    word taken = {*at, (int)IR_MIN(length, LONGEST_WORD)};
    *at += taken.length;
    return taken;
}

static bool take_sign(const char **at, char sign)
{
    *at += strspn(*at, " ");
    bool is_there = **at == sign;
    *at += is_there;
    return is_there;
}

static bool is_word(word w, const char *text)
{
    return (!w.length || *w.text == *text) && !strncmp(w.text, text, (size_t)w.length) && !text[w.length];
}

static bool parse_number(word w, uint64_t largest, uint64_t *value)
{
    static const char digits[] = "0123456789abcdef";
    uint32_t radix = w.length > 2 && !strncmp(w.text, "0x", 2) ? 16 : 10;
    *value = 0;
    for (int i = radix == 16 ? 2 : 0; i < w.length; i++) {
        char letter = w.text[i];
        const char *found = memchr(digits, letter >= 'A' && letter <= 'F' ? letter - 'A' + 'a' : letter, radix);
        uint64_t digit = found ? (uint64_t)(found - digits) : 0;
        if (!found || digit > largest || *value > (largest - digit) / radix)
            return false;
        *value = *value * radix + digit;
    }
    return w.length;
}

/* The place of the word among the parameter's, or a mask if they form a set. */
static uint64_t parse_word(ir_context *context, const pass_row *pass, const parameter *p, word w)
{
    uint32_t place = 0;
    const char *at = p->words;
    do {
        word known = take_word(&at);
        if (known.length == w.length && !strncmp(known.text, w.text, (size_t)w.length))
            return p->kind == SET ? (uint64_t)1 << place : place;
        place++;
    } while (take_sign(&at, '|'));
    if (p->kind == SET && (is_word(w, "all") || is_word(w, "none")))
        return is_word(w, "all") ? ((uint64_t)1 << place) - 1 : 0;
    REFUSE(context, "%s: %s takes %s of %s, not \"%.*s\"", pass->name, p->name, p->kind == SET ? "any" : "one",
           p->words, w.length, w.text);
}

static uint64_t take_value(ir_context *context, const pass_row *pass, const parameter *p, const char **at)
{
    uint64_t value = 0;
    do {
        word w = take_word(at);
        if (p->kind != NUMBER)
            value |= parse_word(context, pass, p, w);
        else if (!parse_number(w, p->largest, &value))
            REFUSE(context, "%s: %s takes a number from 0 to %llu, not \"%.*s\"", pass->name, p->name,
                   (unsigned long long)p->largest, w.length, w.text);
    } while (p->kind == SET && take_sign(at, '|'));
    return value;
}

static uint64_t take_list(ir_context *context, ir_pass_call *call, const parameter *p, uint32_t index, const char **at)
{
    const pass_row *pass = &passes[call->pass];
    const char *start = *at;
    if (is_word(take_word(at), "none"))
        return 0;
    *at = start;
    uint32_t first = call->listed;
    do {
        for (const char *field = p->words; field; field = strchr(field + 1, ':')) {
            if (call->listed == IR_MAX_LISTED)
                REFUSE(context, "%s: its lists hold more than %d numbers", pass->name, IR_MAX_LISTED);
            if ((field != p->words && !take_sign(at, ':')) ||
                !parse_number(take_word(at), p->largest, &call->values[IR_MAX_PARAMETERS + call->listed++]))
                REFUSE(context, "%s: %s takes numbers as %s, parted by |", pass->name, p->name, p->words);
        }
    } while (take_sign(at, '|'));
    return (uint64_t)(IR_MAX_PARAMETERS + first - index) << 32 | (call->listed - first);
}

static ir_op_set take_opcode_set(ir_context *context, const char *owner, const char **at)
{
    ir_op_set set = {{0}};
    do {
        word w = take_word(at);
        uint32_t op = IR_OP_CONSTRUCT;
        while (op < IR_OP_COUNT && !is_word(w, ir_op_name((ir_op)op)))
            op++;
        if (op < IR_OP_COUNT || is_word(w, "compound"))
            ir_op_set_add(&set, op < IR_OP_COUNT ? (ir_op)op : IR_COMPOUND_OPS);
        else if (!is_word(w, "none"))
            REFUSE(context, "%s: there is no opcode \"%.*s\"", owner, w.length, w.text);
    } while (take_sign(at, '|'));
    return set;
}

ir_op_set ir_parse_opcodes(ir_context *context, const char *text)
{
    ir_op_set set = take_opcode_set(context, "the target", &text);
    if (*text)
        REFUSE(context, "the target: \"%s\" is left over", text);
    return set;
}

/* Opcodes must be a pass's first or second parameter. They are kept among the later values, at the distance given. */
static uint64_t take_opcodes(ir_context *context, ir_pass_call *call, uint32_t index, const char **at)
{
    ir_op_set set = take_opcode_set(context, passes[call->pass].name, at);
    uint32_t place = (index + 1) * IR_OP_SET_WORDS;
    memcpy(call->values + place, &set, sizeof set);
    return place - index;
}

static uint64_t take_argument(ir_context *context, ir_pass_call *call, uint32_t index, const char **at)
{
    const pass_row *pass = &passes[call->pass];
    const parameter p = parameter_of(pass, index);
    if (p.kind == LIST)
        return take_list(context, call, &p, index, at);
    return p.kind == OPCODES ? take_opcodes(context, call, index, at) : take_value(context, pass, &p, at);
}

static void take_arguments(ir_context *context, ir_pass_call *call, const char **at)
{
    const pass_row *pass = &passes[call->pass];
    bool is_given[IR_MAX_PARAMETERS] = {false};
    do {
        word name = take_word(at);
        uint32_t i = 0;
        parameter p = parameter_of(pass, 0);
        while (p.name && !is_word(name, p.name))
            p = parameter_of(pass, ++i);
        if (!p.name)
            REFUSE(context, "%s has no parameter \"%.*s\"", pass->name, name.length, name.text);
        if (is_given[i])
            REFUSE(context, "%s: %s is given twice", pass->name, p.name);
        is_given[i] = true;
        bool has_value = take_sign(at, '=');
        if (!has_value && p.kind != FLAG)
            REFUSE(context, "%s: %s needs \"=\" and a value", pass->name, p.name);
        call->values[i] = has_value ? take_argument(context, call, i, at) : 1;
    } while (take_sign(at, ','));
    if (!take_sign(at, ')'))
        REFUSE(context, "%s: expected \",\" or \")\" before \"%s\"", pass->name, *at);
}

ir_pass_call ir_parse_pass_call(ir_context *context, const char *text)
{
    ir_pass_call call = {0};
    word name = take_word(&text);
    while (call.pass < IR_COUNT_OF(passes) && !is_word(name, passes[call.pass].name))
        call.pass++;
    if (call.pass == IR_COUNT_OF(passes))
        REFUSE(context, "there is no pass \"%.*s\"", name.length, name.text);

    const pass_row *pass = &passes[call.pass];
    for (uint32_t i = 0; parameter_of(pass, i).name; i++) {
        const char *initial = parameter_of(pass, i).initial;
        call.values[i] = take_argument(context, &call, i, &initial);
    }
    if (take_sign(&text, '(') && !take_sign(&text, ')'))
        take_arguments(context, &call, &text);
    if (text[strspn(text, " ")])
        REFUSE(context, "%s: \"%s\" is left over", pass->name, text);
    return call;
}
