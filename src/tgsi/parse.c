/* TGSI text to a program, a line at a time. What the registers of an instruction mean is left to the reader. */
#include "tgsi/program.h"

#include "ir/limits.h"
#include "ir/types.h"
#include "text/number.h"

#include <string.h>

enum { LONGEST_QUOTE = 40 };

typedef struct parser {
    tgsi_program *p;
    const char *text;
    uint32_t size;
    uint32_t at, length; /* The token in hand. It is empty at the end of a line. */
    ir_module *types;    /* For parsing numbers. */
} parser;

#define FAIL(s, at, ...) ir_fail_at(&(s)->p->source, SHALE_ERROR_INVALID, at, __VA_ARGS__)

/* ---- Tokens */

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word_part(char c)
{
    return is_digit(c) || c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z');
}

static char peek(const parser *s, uint32_t at)
{
    return (char)(at < s->size ? s->text[at] : '\n');
}

static void advance(parser *s)
{
    s->at += s->length;
    while (peek(s, s->at) == ' ' || peek(s, s->at) == '\t' || peek(s, s->at) == '\r')
        s->at++;
    s->length = 0;
    while (is_word_part(peek(s, s->at + s->length)))
        s->length++;
    if (!s->length && peek(s, s->at) != '\n')
        s->length = 1;
}

/* Gives false at the end of the text. */
static bool find_line(parser *s)
{
    while (!s->length && s->at < s->size) {
        s->length = 1;
        advance(s);
    }
    return s->length;
}

static parser start(tgsi_program *p, const char *text, size_t length)
{
    parser s = {p, text, (uint32_t)IR_MIN(length, IR_MAX_INPUT_BYTES),
                .at = length >= 3 && !memcmp(text, "\xEF\xBB\xBF", 3) ? 3 : 0};
    advance(&s);
    find_line(&s);
    return s;
}

static _Noreturn void unexpected(const parser *s, const char *wanted)
{
    if (!s->length)
        FAIL(s, s->at, "expected %s, found the end of the line", wanted);
    if (s->text[s->at] < ' ' || s->text[s->at] > '~')
        FAIL(s, s->at, "expected %s, found the byte 0x%02X", wanted, (uint8_t)s->text[s->at]);
    FAIL(s, s->at, "expected %s, found `%.*s`", wanted, (int)IR_MIN(s->length, LONGEST_QUOTE), s->text + s->at);
}

static _Noreturn void unsupported(const parser *s, const char *kind)
{
    if (!is_word_part(peek(s, s->at)))
        unexpected(s, "a name");
    ir_fail_at(&s->p->source, SHALE_ERROR_UNSUPPORTED, s->at, "the %s `%.*s` is unknown or not supported here", kind,
               (int)IR_MIN(s->length, LONGEST_QUOTE), s->text + s->at);
}

static bool sees(const parser *s, const char *word)
{
    return s->length && s->text[s->at] == word[0] && strlen(word) == s->length &&
           !memcmp(s->text + s->at, word, s->length);
}

static bool accept(parser *s, const char *word)
{
    bool found = sees(s, word);
    if (found)
        advance(s);
    return found;
}

static void expect(parser *s, const char *sign)
{
    if (!accept(s, sign))
        unexpected(s, (const char[]){'`', sign[0], '`', 0});
}

/* Takes a word of a table whose rows begin with their names, and stores its row. */
static bool accept_row(parser *s, const void *table, size_t stride, uint32_t count, uint8_t *row)
{
    for (uint32_t i = 0; i < count; i++) {
        if (accept(s, (const char *)table + i * stride)) {
            *row = (uint8_t)i;
            return true;
        }
    }
    return false;
}

#define ACCEPT_ROW(s, table, row) accept_row(s, table, sizeof *(table), IR_COUNT_OF(table), row)

static bool accept_target(parser *s, uint8_t *row)
{
    uint32_t count = 0;
    while (ir_tgsi_targets[count].name[0])
        count++;
    return accept_row(s, ir_tgsi_targets, sizeof *ir_tgsi_targets, count, row);
}

static bool accept_format(parser *s, uint8_t *row)
{
    static const char prefix[] = "PIPE_FORMAT_";
    if (s->length < sizeof prefix || memcmp(s->text + s->at, prefix, sizeof prefix - 1) != 0)
        return false;
    s->at += (uint32_t)sizeof prefix - 1;
    s->length -= (uint32_t)sizeof prefix - 1;
    if (!ACCEPT_ROW(s, ir_tgsi_formats, row))
        unsupported(s, "image format");
    return true;
}

static uint32_t number(parser *s, uint32_t limit)
{
    uint64_t value = 0;
    if (!s->length || !ir_parse_unsigned(s->text + s->at, s->length, &value))
        unexpected(s, "a number");
    if (value >= limit)
        FAIL(s, s->at, "this number must be below %u", limit);
    advance(s);
    return (uint32_t)value;
}

static uint32_t enclosed(parser *s, const char *open, uint32_t limit)
{
    expect(s, open);
    uint32_t value = number(s, limit);
    expect(s, *open == '(' ? ")" : "]");
    return value;
}

/* Gives how many lanes follow a dot. */
static uint32_t lanes(parser *s, uint8_t picked[4])
{
    if (!accept(s, "."))
        return 0;
    uint32_t count = s->length;
    for (uint32_t i = 0; i < IR_MAX(count, 1); i++) {
        char c = (char)(peek(s, s->at + i) | 32);
        if (i >= 4 || c < 'w' || c > 'z')
            unexpected(s, "up to four of x, y, z and w");
        picked[i] = (uint8_t)((c - 'x') & 3);
    }
    advance(s);
    return count;
}

static uint8_t write_mask(parser *s)
{
    uint8_t picked[4];
    uint32_t at = s->at;
    uint32_t count = lanes(s, picked);
    uint32_t mask = count ? 0 : 15;
    for (uint32_t i = 0; i < count; i++) {
        if (mask >> picked[i])
            FAIL(s, at, "a write mask names each lane once, in the order xyzw");
        mask |= 1U << picked[i];
    }
    return (uint8_t)mask;
}

static uint8_t file(parser *s)
{
    uint8_t row = 0;
    if (sees(s, "NULL") || !ACCEPT_ROW(s, ir_tgsi_files, &row)) {
        if (!is_word_part(peek(s, s->at)))
            unexpected(s, "a register");
        unsupported(s, "register file");
    }
    return row;
}

/* ---- Declarations */

static void parse_property(parser *s)
{
    static const char sizes[][24] = {"CS_FIXED_BLOCK_WIDTH", "CS_FIXED_BLOCK_HEIGHT", "CS_FIXED_BLOCK_DEPTH",
                                     "NUM_CLIPDIST_ENABLED", "NUM_CULLDIST_ENABLED"};
    tgsi_program *p = s->p;
    uint8_t row = 0;
    if (ACCEPT_ROW(s, sizes, &row)) {
        *(row < 3    ? &p->block_size[row]
          : row == 3 ? &p->clip_count
                     : &p->cull_count) = number(s, row < 3 ? 1 << 16 : 9);
        return;
    }
    const parser name = *s;
    for (uint32_t i = 0; i < 2; i++) {
        if (!is_word_part(peek(s, s->at)))
            unexpected(s, i ? "the property's value" : "a property");
        if (!i)
            advance(s);
    }
    for (uint32_t i = 0; ir_tgsi_properties[i].name[0]; i++) {
        const tgsi_property *known = &ir_tgsi_properties[i];
        if (tgsi_has_property(p->stage, known) && sees(&name, known->name) &&
            (!known->value[0] || accept(s, known->value))) {
            ir_push(p->context, &p->modes, i);
            ir_push(p->context, &p->modes, known->value[0] ? 0 : number(s, 1 << 16));
            return;
        }
    }
    advance(s);
}

static void parse_semantic(parser *s, tgsi_declaration *d)
{
    const tgsi_semantic *row = ir_tgsi_semantics;
    while (row->name[0] && !(row->uses & ir_tgsi_semantic_use(s->p, d->file) && accept(s, row->name)))
        row++;
    if (!row->name[0])
        unsupported(s, "semantic");
    d->semantic = row;
    if (sees(s, "["))
        d->semantic_index = enclosed(s, "[", TGSI_MAX_REGISTERS);
}

static void parse_detail(parser *s, tgsi_declaration *d)
{
    static const char hints[][8] = {"LOCAL", "WR", "ATOMIC", "SHARED", "UNORM", "SNORM"};
    uint8_t hint = 0;
    if (accept(s, "ARRAY")) {
        d->array = enclosed(s, "(", TGSI_MAX_REGISTERS);
    } else if (accept(s, "INVARIANT")) {
        d->is_invariant = true;
    } else if (accept(s, "STREAM")) {
        for (uint32_t i = 0; i < 4; i++) {
            expect(s, i ? "," : "(");
            uint8_t stream = (uint8_t)number(s, 4);
            d->stream = i ? d->stream : stream;
        }
        expect(s, ")");
    } else if (d->file >= TGSI_OUT && d->file <= TGSI_SV && !d->semantic) {
        parse_semantic(s, d);
    } else if (!ACCEPT_ROW(s, ir_tgsi_interpolations, &d->interpolation) &&
               !ACCEPT_ROW(s, ir_tgsi_samplings, &d->sampling) && !ACCEPT_ROW(s, ir_tgsi_texels, &d->texel) &&
               !accept_target(s, &d->target) && !accept_format(s, &d->format) && !ACCEPT_ROW(s, hints, &hint)) {
        unsupported(s, "qualifier");
    }
}

static void check_semantic(const parser *s, tgsi_declaration *d)
{
    if (d->file == TGSI_IN && s->p->stage == SpvExecutionModelVertex) {
        d->semantic = ir_tgsi_semantics;
        d->semantic_index = d->first;
    }
    if (!d->semantic)
        FAIL(s, d->at, "this declaration needs a semantic");
    if (s->p->stage == SpvExecutionModelGLCompute && d->file != TGSI_SV)
        FAIL(s, d->at, "a compute shader has no inputs and outputs");
    uint32_t count = !d->semantic->is_built_in                      ? d->semantic->size
                     : d->semantic->place == SpvBuiltInClipDistance ? 2
                                                                    : 1;
    if (d->semantic_index + d->last - d->first >= count)
        FAIL(s, d->at, "the indices of %s must be below %u", d->semantic->name, count);
    d->is_per_vertex = ir_tgsi_is_per_vertex(s->p, d->file, d->semantic);
}

/* Gives the file. */
static uint32_t parse_declaration(parser *s)
{
    tgsi_program *p = s->p;
    tgsi_declaration d = {.at = s->at};
    d.file = file(s);
    uint32_t dimension = 0;
    for (uint32_t i = 0; i == 0 || (i == 1 && sees(s, "[")); i++) {
        dimension = d.first;
        expect(s, "[");
        if (!i && accept(s, "]")) {
            if (!sees(s, "["))
                unexpected(s, "`[`");
            continue;
        }
        d.first = d.last = number(s, d.file == TGSI_CONST  ? TGSI_MAX_CONSTANTS
                                     : d.file > TGSI_CONST ? TGSI_MAX_UNITS
                                                           : TGSI_MAX_REGISTERS);
        if (accept(s, ".")) {
            expect(s, ".");
            d.last = number(s, d.file == TGSI_CONST  ? TGSI_MAX_CONSTANTS
                               : d.file > TGSI_CONST ? TGSI_MAX_UNITS
                                                     : TGSI_MAX_REGISTERS);
        }
        expect(s, "]");
    }
    write_mask(s);
    while (accept(s, ","))
        parse_detail(s, &d);
    if (d.last < d.first || d.file == TGSI_IMM || dimension >= TGSI_MAX_UNITS + (d.file != TGSI_CONST))
        FAIL(s, d.at, "these registers cannot be declared");
    if (d.file == TGSI_CONST) {
        p->constant_sizes[dimension] = IR_MAX(p->constant_sizes[dimension], d.last + 1);
        return d.file;
    }
    if (d.file >= TGSI_OUT && d.file <= TGSI_SV)
        check_semantic(s, &d);
    /* Gallium repeats a declaration for each varying that is packed into a register. */
    const tgsi_declaration *old = ir_tgsi_declaration(p, d.file, d.first);
    if (old && d.semantic && old->semantic == d.semantic && d.last <= old->last &&
        old->semantic_index - old->first == d.semantic_index - d.first)
        return d.file;
    IR_PUSH(p->context, &p->declarations, d);
    for (uint32_t i = d.first; i <= d.last; i++) {
        if (ir_tgsi_declaration(p, d.file, i))
            FAIL(s, d.at, "%s[%u] is declared twice", ir_tgsi_files[d.file], i);
        ir_map_set(p->context, &p->declared, ir_pair(d.file, i), p->declarations.count);
    }
    p->file_sizes[d.file] = IR_MAX(p->file_sizes[d.file], d.last + 1);
    return d.file;
}

static void parse_immediate(parser *s)
{
    static const char types[][8] = {"FLT32", "UINT32", "INT32", "FLT64", "UINT64", "INT64"};
    tgsi_program *p = s->p;
    uint32_t at = s->at;
    if (sees(s, "[") && enclosed(s, "[", TGSI_MAX_REGISTERS) != p->immediates.count / 4)
        FAIL(s, at, "the next immediate is number %u", p->immediates.count / 4);
    uint8_t row = 0;
    if (!ACCEPT_ROW(s, types, &row))
        unexpected(s, "a type such as FLT32");
    if (!s->types)
        s->types = ir_module_create(p->context, 0);
    uint32_t size = row < 3 ? 1 : 2;
    uint32_t words[4] = {0};
    expect(s, "{");
    for (uint32_t i = 0; i < 4 && (!i || accept(s, ",")); i += size) {
        for (char c;
             c = peek(s, s->at + s->length), s->length && (is_word_part(c) || c == '.' || c == '-' || c == '+');)
            s->length++;
        ir_id type =
            row % 3 ? ir_int_type(s->types, 32 * size, peek(s, s->at) == '-') : ir_float_type(s->types, 32 * size);
        uint64_t bits = 0;
        bool is_negative_nan = sees(s, "-nan");
        if (!s->length ||
            ir_parse_number(s->types, type, s->text + s->at + is_negative_nan, s->length - is_negative_nan, &bits))
            unexpected(s, "a number of this type");
        words[i + size - 1] = (uint32_t)(bits >> 32);
        words[i] = (uint32_t)bits;
        advance(s);
    }
    expect(s, "}");
    ir_push_all(p->context, &p->immediates, words, 4);
}

/* ---- Instructions */

static tgsi_index parse_index(parser *s)
{
    tgsi_index index = {0};
    expect(s, "[");
    if (is_digit(peek(s, s->at))) {
        index.offset = number(s, TGSI_MAX_REGISTERS);
    } else {
        uint8_t picked[4] = {0};
        index.file = file(s);
        index.address = (uint16_t)enclosed(s, "[", TGSI_MAX_REGISTERS);
        lanes(s, picked);
        index.lane = picked[0];
        if (accept(s, "+"))
            index.offset = number(s, TGSI_MAX_REGISTERS);
        else if (accept(s, "-"))
            index.offset = 0 - number(s, TGSI_MAX_REGISTERS);
    }
    expect(s, "]");
    return index;
}

static tgsi_operand parse_operand(parser *s, bool is_result)
{
    tgsi_operand o = {.swizzle = {0, 1, 2, 3}, .at = s->at};
    if (!is_result && accept(s, "-"))
        o.modifiers = TGSI_NEGATE;
    if (!is_result && accept(s, "|"))
        o.modifiers |= TGSI_ABSOLUTE;
    o.file = file(s);
    o.index = parse_index(s);
    o.has_dimension = sees(s, "[");
    if (o.has_dimension) {
        o.dimension = o.index;
        o.index = parse_index(s);
    }
    if (sees(s, "("))
        o.array = enclosed(s, "(", TGSI_MAX_REGISTERS);
    if (is_result)
        o.mask = write_mask(s);
    for (uint32_t count = is_result ? 0 : lanes(s, o.swizzle); count && count < 4; count++)
        o.swizzle[count] = o.swizzle[count - 1];
    if (o.modifiers & TGSI_ABSOLUTE)
        expect(s, "|");
    return o;
}

static bool cut_suffix(parser *s, const char *suffix)
{
    uint32_t length = (uint32_t)strlen(suffix);
    bool found = s->length > length && !memcmp(s->text + s->at + s->length - length, suffix, length);
    s->length -= found ? length : 0;
    return found;
}

static void parse_instruction(parser *s)
{
    if (is_digit(peek(s, s->at))) {
        number(s, UINT32_MAX);
        expect(s, ":");
    }
    tgsi_instruction in = {.at = s->at, .count = 1};
    parser name = *s;
    in.is_precise = cut_suffix(&name, "_PRECISE");
    in.saturates = cut_suffix(&name, "_SAT");
    if (!ACCEPT_ROW(&name, ir_tgsi_ops, &in.op))
        unsupported(s, "opcode");
    advance(s);
    const tgsi_op_info *info = &ir_tgsi_ops[in.op];
    if (info->result[0])
        in.operands[0] = parse_operand(s, true);
    for (const char *type = info->sources; *type; type++) {
        if (info->result[0] || in.count > 1)
            expect(s, ",");
        in.operands[in.count++] = parse_operand(s, in.op == TGSI_DFRACEXP && *type == 'r');
    }
    if (tgsi_is_texture_op(in.op)) {
        expect(s, ",");
        if (!accept_target(s, &in.target) || !in.target)
            unexpected(s, "a texture target such as 2D");
        if (accept(s, ","))
            in.operands[in.count++] = parse_operand(s, false);
    }
    while (in.op >= TGSI_RESQ && in.op <= TGSI_ATOMCAS && accept(s, ",")) {
        uint8_t row = 0;
        if (ACCEPT_ROW(s, ir_tgsi_qualifiers, &row))
            in.qualifiers |= (uint8_t)(1 << row);
        else if (!accept_target(s, &in.target) && !accept_format(s, &in.format))
            unsupported(s, "qualifier");
    }
    if (info->form == TGSI_FORM_FLOW && accept(s, ":"))
        in.label = number(s, UINT32_MAX);
    /* An instruction takes the memory of this many nodes. */
    ir_check_limit(s->p->context, SHALE_LIMIT_NODES, s->p->code.count * (sizeof in / sizeof(ir_node)), in.at);
    IR_PUSH(s->p->context, &s->p->code, in);
}

bool ir_looks_like_tgsi(const void *bytes, size_t size)
{
    parser s = start(NULL, bytes, size);
    return ACCEPT_ROW(&s, ir_tgsi_stages, &(uint8_t){0});
}

void ir_tgsi_parse(tgsi_program *p, const char *text, size_t length)
{
    parser *s = &(parser){0};
    *s = start(p, text, length);
    p->source = (ir_lexer){.context = p->context, .text = text, .size = s->size};
    p->header.context = p->context;
    while (find_line(s) || !p->header.length) {
        uint32_t first = s->at;
        bool is_kept = false;
        if (!p->header.length) {
            uint8_t stage = 0;
            is_kept = ACCEPT_ROW(s, ir_tgsi_stages, &stage);
            if (!is_kept)
                unexpected(s, "a stage such as VERT or FRAG");
            p->stage = stage;
        } else if (accept(s, "PROPERTY")) {
            /* A hint from the program that it was linked in, and one that virglrenderer refuses. */
            is_kept = !sees(s, "NEXT_SHADER");
            parse_property(s);
        } else if (accept(s, "DCL")) {
            is_kept = parse_declaration(s) > TGSI_ADDR;
        } else if (accept(s, "IMM")) {
            parse_immediate(s);
        } else {
            parse_instruction(s);
        }
        if (s->length)
            unexpected(s, "the end of the line");
        uint32_t end = s->at;
        while (text[end - 1] <= ' ')
            end--;
        if (is_kept) {
            ir_put_bytes(&p->header, text + first, end - first);
            ir_put(&p->header, "\n");
        }
    }
    if (s->types)
        ir_module_free(s->types);
}
