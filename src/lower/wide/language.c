/* Reads a routine and builds its instructions in one go. The routines are shale's own, so none is malformed. */
#include "ir/control.h"
#include "ir/notes.h"
#include "lower/constructs.h"
#include "lower/wide/emulator.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_VARIABLES = 32, MAX_ARGUMENTS = 4 };

typedef struct name {
    const char *text;
    size_t length;
} name;

typedef struct frame {
    ir_emulator *e;
    const char *at;
    uint32_t count;
    name names[MAX_VARIABLES];
    ir_id values[MAX_VARIABLES];
} frame;

/* ---- Finding routines */

static const ir_routine *search(const ir_routine *routine, const char *text, size_t length)
{
    for (; routine->text; routine++)
        if (routine->text[0] == text[0] && strncmp(routine->text, text, length) == 0 && routine->text[length] == '(')
            return routine;
    return NULL;
}

const ir_routine *ir_find_routine(const ir_emulator *e, const char *text, size_t length)
{
    const ir_routine *own = search(e->routines, text, length);
    return own ? own : search(ir_common_routines, text, length);
}

const ir_routine *ir_routine_for(ir_emulator *e, ir_op op)
{
    if (!e->found[op]) {
        const ir_routine *routine = search(e->routines, ir_op_name(op), strlen(ir_op_name(op)));
        e->found[op] = (uint8_t)(routine && routine->traits & e->classes ? routine - e->routines + 2 : 1);
    }
    return e->found[op] == 1 ? NULL : &e->routines[e->found[op] - 2];
}

/* ---- Operations */

static ir_id type_of(const ir_emulator *e, ir_id value)
{
    return ir_type_of(e->b.m, value);
}

static bool is_constant(const ir_module *m, ir_id value, uint64_t bits)
{
    return ir_op_of(m, value) == IR_OP_CONSTANT && ir_constant_bits(m, value) == bits;
}

/* Settings and widened words leave many operations that do nothing. */
static ir_id shortcut(const ir_module *m, ir_op op, ir_id x, ir_id y)
{
    if (op == IR_OP_AND || op == IR_OP_OR) {
        bool decides = op == IR_OP_OR;
        if (is_constant(m, x, decides) || is_constant(m, y, !decides))
            return x;
        return ir_op_of(m, x) == IR_OP_CONSTANT || ir_op_of(m, y) == IR_OP_CONSTANT ? y : IR_NONE;
    }
    bool adds = op == IR_OP_IADD || op == IR_OP_IOR || op == IR_OP_IXOR;
    bool shifts = op == IR_OP_ISHL || op == IR_OP_USHR || op == IR_OP_SSHR;
    bool clears = op == IR_OP_IAND || op == IR_OP_IMUL;
    if (is_constant(m, y, 0) ? adds || shifts || op == IR_OP_ISUB : is_constant(m, x, 0) && (clears || shifts))
        return x;
    return (adds && is_constant(m, x, 0)) || (clears && is_constant(m, y, 0)) ? y : IR_NONE;
}

/* An operation on 64 bits is lowered in turn, if its class is. */
static ir_id emit(ir_emulator *e, ir_op op, ir_id type, ir_id x, ir_id y, ir_id z)
{
    const ir_id operands[MAX_ARGUMENTS] = {x, y, z};
    ir_id known = shortcut(e->b.m, op, x, y);
    if (known)
        return known;
    const ir_routine *routine = type == e->u64 || type_of(e, x) == e->u64 ? ir_routine_for(e, op) : NULL;
    if (routine)
        return ir_run_routine(e, routine, operands);
    uint32_t count = 1U + (y != IR_NONE) + (z != IR_NONE);
    return ir_build(&e->b, IR_RECIPE(.op = op, .type = type, .operands = operands, .operand_count = count));
}

static ir_id convert(ir_emulator *e, ir_id value, ir_id type)
{
    ir_module *m = e->b.m;
    ir_id from = type_of(e, value);
    if (from == type)
        return value;
    if (type == IR_BOOL)
        return emit(e, IR_OP_INE, IR_BOOL, value, ir_constant(m, from, 0), IR_NONE);
    if (ir_op_of(m, value) == IR_OP_CONSTANT)
        return ir_constant(m, type, ir_constant_bits(m, value));
    ir_id zero = ir_constant(m, e->u32, 0);
    if (from == IR_BOOL)
        value = emit(e, IR_OP_SELECT, e->u32, value, ir_constant(m, e->u32, 1), zero);
    return type == e->u32 ? value : ir_join_words(&e->b, e->u64, value, zero);
}

static ir_id wider_type(const ir_emulator *e, ir_id x, ir_id y)
{
    return type_of(e, x) == e->u64 || type_of(e, y) == e->u64 ? e->u64 : e->u32;
}

static ir_id binary(ir_emulator *e, ir_op op, ir_id x, ir_id y)
{
    ir_signature signature = (ir_signature)ir_op_infos[op].signature;
    if (signature == IR_SIGNATURE_INT_SHIFT) {
        x = convert(e, x, wider_type(e, x, x));
        y = convert(e, y, e->u32);
        return emit(e, op, type_of(e, x), x, y, IR_NONE);
    }
    if (op == IR_OP_INE && type_of(e, x) == IR_BOOL && type_of(e, y) == IR_BOOL)
        return emit(e, IR_OP_BNE, IR_BOOL, x, y, IR_NONE);
    ir_id type = signature == IR_SIGNATURE_BOOL_BINARY ? IR_BOOL : wider_type(e, x, y);
    x = convert(e, x, type);
    y = convert(e, y, type);
    return emit(e, op, signature == IR_SIGNATURE_INT_COMPARE ? IR_BOOL : type, x, y, IR_NONE);
}

static ir_id choose(ir_emulator *e, ir_id condition, ir_id x, ir_id y)
{
    ir_id type = type_of(e, x) == type_of(e, y) ? type_of(e, x) : wider_type(e, x, y);
    condition = convert(e, condition, IR_BOOL);
    if (ir_op_of(e->b.m, condition) == IR_OP_CONSTANT)
        return convert(e, ir_constant_bits(e->b.m, condition) ? x : y, type);
    x = convert(e, x, type);
    y = convert(e, y, type);
    return emit(e, IR_OP_SELECT, type, condition, x, y);
}

static ir_id multiply_high(ir_emulator *e, ir_id x, ir_id y)
{
    ir_module *m = e->b.m;
    if (is_constant(m, x, 0) || is_constant(m, y, 0))
        return ir_constant(m, e->u32, 0);
    if (!e->product_type)
        e->product_type =
            ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_STRUCT, .flags = IR_DISTINCT, IR_OPERANDS(e->u32, e->u32)));
    return ir_build_extract(&e->b, emit(e, IR_OP_UMUL_EXTENDED, e->product_type, x, y, IR_NONE), 1);
}

static ir_id leading_zeros(ir_emulator *e, ir_id x)
{
    if (ir_is_kernel_module(e->b.m))
        return emit(e, IR_OP_CLZ, e->u32, x, IR_NONE, IR_NONE);
    ir_id highest = emit(e, IR_OP_FIND_UMSB, e->u32, x, IR_NONE, IR_NONE);
    return binary(e, IR_OP_ISUB, ir_constant(e->b.m, e->u32, 31), highest);
}

static ir_id word_of(ir_emulator *e, ir_id value, uint32_t index)
{
    uint32_t at = 0;
    while (at < IR_COUNT_OF(e->recent.values) && e->recent.values[at] != value)
        at++;
    if (at == IR_COUNT_OF(e->recent.values)) {
        at = e->recent.count++ % IR_COUNT_OF(e->recent.values);
        e->recent.values[at] = value;
        ir_split_words(&e->b, value, e->recent.words[at]);
    }
    return e->recent.words[at][index];
}

static bool is(name n, const char *text)
{
    return n.text[0] == text[0] && strncmp(n.text, text, n.length) == 0 && !text[n.length];
}

static ir_id call(ir_emulator *e, name n, const ir_id *arguments)
{
    ir_id x = arguments[0];
    ir_id y = arguments[1];
    if (is(n, "lo"))
        return type_of(e, x) == e->u64 ? word_of(e, x, 0) : convert(e, x, e->u32);
    if (is(n, "hi"))
        return word_of(e, convert(e, x, e->u64), 1);
    if (is(n, "join")) {
        x = convert(e, x, e->u32);
        return ir_join_words(&e->b, e->u64, x, convert(e, y, e->u32));
    }
    if (is(n, "wide") || (is(n, "signed_wide") && type_of(e, x) == e->u64))
        return convert(e, x, e->u64);
    if (is(n, "signed_wide"))
        return ir_join_words(&e->b, e->u64, x, binary(e, IR_OP_SSHR, x, ir_constant(e->b.m, e->u32, 31)));
    if (is(n, "slt") || is(n, "sshr"))
        return binary(e, is(n, "slt") ? IR_OP_SLT : IR_OP_SSHR, x, y);
    if (is(n, "mul_high"))
        return multiply_high(e, x, y);
    if (is(n, "clz"))
        return leading_zeros(e, x);
    if (is(n, "bit_count") || is(n, "bit_reverse"))
        return emit(e, is(n, "bit_count") ? IR_OP_BIT_COUNT : IR_OP_BIT_REVERSE, e->u32, x, IR_NONE, IR_NONE);
    return ir_run_routine(e, ir_find_routine(e, n.text, n.length), arguments);
}

/* ---- Reading. Quoting leaves at most one blank between tokens. */

static void advance(frame *f, size_t length)
{
    f->at += length;
    f->at += *f->at == ' ';
}

static bool accept(frame *f, char wanted)
{
    bool is_there = *f->at == wanted;
    if (is_there)
        advance(f, 1);
    return is_there;
}

static name read_name(frame *f)
{
    name n = {f->at, 0};
    for (char c = *f->at; (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_';)
        c = n.text[++n.length];
    advance(f, n.length);
    return n;
}

/* A name that is new gets IR_NONE. */
static ir_id *variable(frame *f, name n)
{
    for (uint32_t i = 0; i < f->count; i++)
        if (f->names[i].length == n.length && *f->names[i].text == *n.text &&
            memcmp(f->names[i].text, n.text, n.length) == 0)
            return &f->values[i];
    assert(f->count < MAX_VARIABLES);
    f->names[f->count] = n;
    f->values[f->count] = IR_NONE;
    return &f->values[f->count++];
}

static ir_id value_of(frame *f, name n)
{
    static const char names[IR_SETTING_COUNT][14] = {"from_bits",   "from_fraction", "from_field", "to_bits",
                                                     "to_fraction", "to_field",      "nearest",    "upward",
                                                     "downward",    "is_opencl"};
    ir_id *value = variable(f, n);
    for (uint32_t i = 0; !*value && i < IR_SETTING_COUNT; i++)
        if (is(n, names[i]))
            *value = ir_constant(f->e->b.m, i < IR_NEAREST ? f->e->u32 : IR_BOOL, f->e->settings[i]);
    assert(*value);
    return *value;
}

static ir_id read_expression(frame *f);

static ir_id read_operand(frame *f)
{
    ir_emulator *e = f->e;
    if (accept(f, '!'))
        return emit(e, IR_OP_NOT, IR_BOOL, convert(e, read_operand(f), IR_BOOL), IR_NONE, IR_NONE);
    bool inverts = accept(f, '~');
    if (inverts || accept(f, '-')) {
        ir_id x = read_operand(f);
        x = convert(e, x, wider_type(e, x, x));
        return emit(e, inverts ? IR_OP_INOT : IR_OP_INEG, type_of(e, x), x, IR_NONE, IR_NONE);
    }
    if (accept(f, '(')) {
        ir_id x = read_expression(f);
        accept(f, ')');
        return x;
    }
    name n = read_name(f);
    if (n.text[0] <= '9') {
        uint64_t bits = strtoull(n.text, NULL, 0);
        return ir_constant(e->b.m, bits >> 32 ? e->u64 : e->u32, bits);
    }
    if (!accept(f, '('))
        return value_of(f, n);
    ir_id arguments[MAX_ARGUMENTS] = {0};
    for (uint32_t i = 0; i < MAX_ARGUMENTS && !accept(f, ')'); i += accept(f, ','))
        arguments[i] = read_expression(f);
    return call(e, n, arguments);
}

static bool ends_operands(char c)
{
    return !c || c == ')' || c == ',' || c == ';' || c == '?' || c == ':';
}

static ir_id read_binary(frame *f, uint32_t least_binding)
{
    static const struct {
        char text[3];
        uint8_t binding;
        uint16_t op;
    } operators[] = {{"||", 1, IR_OP_OR},  {"&&", 2, IR_OP_AND}, {"==", 3, IR_OP_IEQ},  {"!=", 3, IR_OP_INE},
                     {"<=", 3, IR_OP_ULE}, {">=", 3, IR_OP_UGE}, {"<<", 7, IR_OP_ISHL}, {">>", 7, IR_OP_USHR},
                     {"<", 3, IR_OP_ULT},  {">", 3, IR_OP_UGT},  {"|", 4, IR_OP_IOR},   {"^", 5, IR_OP_IXOR},
                     {"&", 6, IR_OP_IAND}, {"+", 8, IR_OP_IADD}, {"-", 8, IR_OP_ISUB},  {"*", 9, IR_OP_IMUL},
                     {"/", 9, IR_OP_UDIV}};
    ir_id x = read_operand(f);
    for (uint32_t i = 0; i < IR_COUNT_OF(operators) && (i || !ends_operands(*f->at));) {
        const char *text = operators[i].text;
        if (text[0] != f->at[0] || (text[1] && text[1] != f->at[1])) {
            i++;
            continue;
        }
        if (operators[i].binding < least_binding)
            break;
        advance(f, text[1] ? 2 : 1);
        ir_id y = read_binary(f, operators[i].binding + 1U);
        x = binary(f->e, (ir_op)operators[i].op, x, y);
        i = 0;
    }
    return x;
}

static ir_id read_expression(frame *f)
{
    ir_id condition = read_binary(f, 0);
    if (!accept(f, '?'))
        return condition;
    ir_id x = read_expression(f);
    accept(f, ':');
    ir_id y = read_expression(f);
    return choose(f->e, condition, x, y);
}

static void read_statements(frame *f);

static void read_loop(frame *f)
{
    accept(f, '(');
    ir_id trips = read_expression(f);
    ir_id *changing[MAX_ARGUMENTS];
    ir_id values[MAX_ARGUMENTS];
    uint32_t count = 0;
    for (; count < MAX_ARGUMENTS && (accept(f, ';') || accept(f, ',')); count++) {
        changing[count] = variable(f, read_name(f));
        values[count] = *changing[count];
    }
    accept(f, ')');
    accept(f, '{');
    ir_counted_loop loop = ir_open_counted_loop(&f->e->b, trips, values, count);
    for (uint32_t i = 0; i < count; i++)
        *changing[i] = values[i];
    read_statements(f);
    accept(f, '}');
    for (uint32_t i = 0; i < count; i++)
        values[i] = *changing[i];
    ir_close_counted_loop(&f->e->b, &loop, values);
    f->e->recent = (ir_recent_splits){0};
    for (uint32_t i = 0; i < count; i++)
        *changing[i] = values[i];
}

static void read_statements(frame *f)
{
    for (;;) {
        const char *start = f->at;
        name n = read_name(f);
        if (is(n, "repeat")) {
            read_loop(f);
        } else if (n.length && accept(f, '=') && *f->at != '=') {
            ir_id value = read_expression(f);
            *variable(f, n) = value;
            accept(f, ';');
        } else {
            f->at = start;
            return;
        }
    }
}

static ir_id read_body(frame *f)
{
    read_statements(f);
    ir_id result = read_expression(f);
    assert(!*f->at);
    return result;
}

/* ---- Functions */

static ir_id function_type(ir_module *m, const ir_id *types, uint32_t count)
{
    return ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_FUNCTION, .operands = types, .operand_count = count));
}

static ir_id make_function(frame *f, name n)
{
    ir_emulator *e = f->e;
    ir_module *m = e->b.m;
    ir_id types[1 + MAX_ARGUMENTS] = {e->u64};
    uint32_t count = f->count;
    for (uint32_t i = 0; i < count; i++)
        types[1 + i] = type_of(e, f->values[i]);
    ir_id function = ir_create_function(m, function_type(m, types, 1 + count), 0);
    ir_id body = ir_first_region(m, function);
    ir_id *value = f->values;
    IR_FOR_EACH(m, parameter, body)
        *value++ = parameter;
    ir_id end = ir_create(m, IR_RECIPE(.op = IR_OP_RETURN, IR_OPERANDS(IR_NONE)));
    ir_append(m, body, end);

    ir_builder caller = e->b;
    e->b = ir_builder_before(m, end);
    e->recent = (ir_recent_splits){0};
    ir_id result = read_body(f);
    e->b = caller;
    e->recent = (ir_recent_splits){0};
    ir_set_operand(m, end, 0, result);
    types[0] = type_of(e, result);
    ir_id type = function_type(m, types, 1 + count);
    ir_at(m, function)->type = type;

    ir_words text = {0};
    ir_words packed = ir_pack_text(m->context, n.text, n.length);
    ir_push(m->context, &text, IR_WHOLE);
    ir_push_all(m->context, &text, packed.items, packed.count);
    ir_add_note(m, function, IR_RECIPE(.op = IR_OP_NAME, .literals = text.items, .literal_count = text.count));
    return function;
}

/* There is a function for each routine, its settings, and the widths of its arguments. */
static ir_id call_shared(frame *f, const ir_routine *routine, name n)
{
    ir_emulator *e = f->e;
    ir_id operands[1 + MAX_ARGUMENTS];
    uint32_t count = f->count;
    uint32_t variant = e->settings[IR_FROM_BITS] << 7 | e->settings[IR_TO_BITS];
    for (uint32_t i = IR_NEAREST; i < IR_SETTING_COUNT; i++)
        variant = variant << 1 | e->settings[i];
    for (uint32_t i = 0; i < count; i++) {
        operands[1 + i] = f->values[i];
        variant = variant << 2 | ir_shape_of(e->b.m, f->values[i]).bits / 32U;
    }
    uint64_t key = ir_pair((uint32_t)(routine - e->routines), variant);
    if (!ir_map_get(&e->functions, key))
        ir_map_set(e->b.m->context, &e->functions, key, make_function(f, n));
    operands[0] = ir_map_get(&e->functions, key);
    return ir_build(&e->b, IR_RECIPE(.op = IR_OP_CALL, .type = ir_return_type(e->b.m, operands[0]),
                                     .operands = operands, .operand_count = 1 + count));
}

ir_id ir_run_routine(ir_emulator *e, const ir_routine *routine, const ir_id *arguments)
{
    frame f;
    f.e = e;
    f.at = routine->text;
    f.count = 0;
    name n = read_name(&f);
    while (accept(&f, '(') || accept(&f, ','))
        *variable(&f, read_name(&f)) = *arguments++;
    accept(&f, ')');
    return routine->traits & IR_SHARED ? call_shared(&f, routine, n) : read_body(&f);
}

ir_id ir_run_named(ir_emulator *e, const char *text, const ir_id *arguments)
{
    return ir_run_routine(e, ir_find_routine(e, text, strlen(text)), arguments);
}
