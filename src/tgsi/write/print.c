/* The finished program as text, laid out as Gallium prints it. Immediates are packed into registers here. */
#include "tgsi/write/writer.h"

#include "text/number.h"

#include <string.h>

enum { RECENT_IMMEDIATES = 256, DEEPEST_INDENT = 32 };

typedef struct immediate {
    uint32_t words[4], count;
    char type; /* f, u, or d for pairs of words. */
} immediate;

typedef struct printer {
    tgsi_writer *w;
    ir_buffer out;
    IR_ARRAY(immediate) immediates;
} printer;

/* Whether the words are floats that any reader gets back exactly from decimals. */
static bool look_like_floats(const tgsi_operand *o)
{
    TGSI_FOR_EACH_LANE(place, o->mask)
    if (o->bits[place] && (o->bits[place] >> 23 & 0xFF) - 64 > 126)
        return false;
    return true;
}

/* Points the swizzle at the source's words, which are added if there is room. */
static bool fit(immediate *into, tgsi_operand *o)
{
    immediate tried = *into;
    uint32_t size = tried.type == 'd' ? 2 : 1;
    TGSI_FOR_EACH_LANE(place, size == 2 ? o->mask & 5 : o->mask)
    {
        uint32_t lane = 0;
        while (lane < tried.count && memcmp(tried.words + lane, o->bits + place, size * sizeof *o->bits) != 0)
            lane += size;
        if (lane == 4)
            return false;
        tried.count = IR_MAX(tried.count, lane + size);
        for (uint32_t i = 0; i < size; i++) {
            tried.words[lane + i] = o->bits[place + i];
            o->swizzle[place + i] = (uint8_t)(lane + i);
        }
    }
    *into = tried;
    return true;
}

static void place_immediate(printer *s, tgsi_operand *o, char type)
{
    type = (char)(tgsi_is_wide(type) ? 'd' : type == 'f' && look_like_floats(o) ? 'f' : 'u');
    uint32_t i = s->immediates.count - IR_MIN(s->immediates.count, RECENT_IMMEDIATES);
    for (;; i++) {
        if (i == s->immediates.count)
            IR_PUSH(s->out.context, &s->immediates, (immediate){.type = type});
        if (s->immediates.items[i].type == type && fit(&s->immediates.items[i], o))
            break;
    }
    if (i >= TGSI_MAX_REGISTERS)
        ir_tgsi_lacks(s->w, "more than 32,768 immediates");
    o->index.offset = i;
}

static void print_immediates(printer *s)
{
    ir_id f32 = ir_float_type(s->w->m, 32);
    for (uint32_t i = 0; i < s->immediates.count; i++) {
        const immediate *im = &s->immediates.items[i];
        ir_put_format(&s->out, "IMM[%u] %s {", i, im->type == 'f' ? "FLT32" : "UINT32");
        for (uint32_t lane = 0; lane < 4; lane++) {
            char text[IR_NUMBER_SIZE];
            if (im->type == 'f') {
                ir_format_number(s->w->m, f32, im->words[lane], text);
                ir_put(&s->out, text);
            } else {
                ir_put_unsigned(&s->out, im->words[lane]);
            }
            ir_put(&s->out, lane < 3 ? ", " : "}\n");
        }
    }
}

static void print_range(printer *s, const char *start, uint32_t first, uint32_t end)
{
    ir_put_format(&s->out, "%s[%u", start, first);
    if (end - first > 1)
        ir_put_format(&s->out, "..%u", end - 1);
    ir_put(&s->out, "]");
}

static void print_declarations(printer *s, uint32_t temporary_count)
{
    const tgsi_writer *w = s->w;
    for (uint32_t unit = 0; unit < TGSI_MAX_UNITS; unit++)
        if (w->constant_sizes[unit])
            ir_put_format(&s->out, "DCL CONST[%u][0..%u]\n", unit, w->constant_sizes[unit] - 1);
    uint32_t first = 0;
    for (uint32_t i = 0; i < w->array_ends.count; first = w->array_ends.items[i++]) {
        print_range(s, "DCL TEMP", first, w->array_ends.items[i]);
        ir_put_format(&s->out, ", ARRAY(%u), LOCAL\n", i + 1);
    }
    if (temporary_count > first) {
        print_range(s, "DCL TEMP", first, temporary_count);
        ir_put(&s->out, "\n");
    }
    for (uint32_t i = 0; i < w->p.file_sizes[TGSI_ADDR]; i++)
        ir_put_format(&s->out, "DCL ADDR[%u]\n", i);
}

static void print_index(printer *s, tgsi_index index)
{
    ir_put(&s->out, "[");
    if (index.file)
        ir_put_format(&s->out, "ADDR[%u].x%s", index.address, index.offset ? "+" : "");
    if (index.offset || !index.file)
        ir_put_unsigned(&s->out, index.offset);
    ir_put(&s->out, "]");
}

/* `lanes` is how many a source's swizzle names, or 0 for a result. */
static void print_operand(printer *s, const tgsi_operand *o, char type, uint32_t lanes)
{
    ir_put_format(&s->out, "%s%s%s", o->modifiers & TGSI_NEGATE ? "-" : "", o->modifiers & TGSI_ABSOLUTE ? "|" : "",
                  ir_tgsi_files[o->file]);
    if (o->has_dimension)
        print_index(s, o->dimension);
    print_index(s, o->index);
    if (o->index.file && o->array)
        ir_put_format(&s->out, "(%u)", o->array);
    char text[6] = ".";
    uint32_t length = 1;
    uint32_t first = 0;
    while (first < 3 && !(o->mask >> first & 1))
        first++;
    /* Places that do not count repeat the first that does. */
    for (uint32_t place = 0; place < lanes; place++)
        text[length++] = "xyzw"[o->swizzle[o->mask >> place & 1 ? place : tgsi_is_wide(type) ? place % 2 : first]];
    TGSI_FOR_EACH_LANE(lane, lanes ? 0 : o->mask)
    text[length++] = "xyzw"[lane];
    if (strcmp(text, ".xyzw") != 0 && (type != 'r' || !lanes))
        ir_put(&s->out, text);
    ir_put(&s->out, o->modifiers & TGSI_ABSOLUTE ? "|" : "");
}

static void print_instruction(printer *s, const tgsi_instruction *in)
{
    const tgsi_op_info *info = &ir_tgsi_ops[in->op];
    uint32_t count = 1 + (uint32_t)strlen(info->sources);
    ir_put_format(&s->out, "%s%s%s", info->name, in->saturates ? "_SAT" : "", in->is_precise ? "_PRECISE" : "");
    for (uint32_t i = !info->result[0]; i < count; i++) {
        ir_put(&s->out, i == !info->result[0] ? " " : ", ");
        print_operand(s, &in->operands[i], (i ? info->sources + i - 1 : info->result)[0], i ? 4 : 0);
    }
    TGSI_FOR_EACH_LANE(bit, in->qualifiers)
    ir_put_format(&s->out, ", %s", ir_tgsi_qualifiers[bit]);
    if (in->target)
        ir_put_format(&s->out, ", %s", ir_tgsi_targets[in->target].name);
    if (in->format)
        ir_put_format(&s->out, ", PIPE_FORMAT_%s", ir_tgsi_formats[in->format]);
    if (count < in->count) {
        ir_put(&s->out, ", ");
        print_operand(s, &in->operands[count], 'u', 3);
    }
    if (in->op == TGSI_UIF || in->op == TGSI_ELSE || in->op == TGSI_BGNLOOP || in->op == TGSI_ENDLOOP)
        ir_put_format(&s->out, " :%u", in->label);
    ir_put(&s->out, "\n");
}

char *ir_tgsi_print(tgsi_writer *w, uint32_t temporary_count, size_t *length)
{
    printer s = {.w = w, .out = w->p.header};
    ir_tgsi_link(&w->p);
    for (tgsi_instruction *in = w->p.code.items; in && in < w->p.code.items + w->p.code.count; in++)
        for (uint32_t i = 1; i < in->count; i++)
            if (in->operands[i].file == TGSI_IMM)
                place_immediate(&s, &in->operands[i], ir_tgsi_ops[in->op].sources[i - 1]);
    print_declarations(&s, temporary_count);
    print_immediates(&s);
    uint32_t depth = 0;
    for (uint32_t at = 0; at < w->p.code.count; at++) {
        uint32_t op = w->p.code.items[at].op;
        depth -= op == TGSI_ELSE || op == TGSI_ENDIF || op == TGSI_ENDLOOP;
        ir_put_format(&s.out, "%3u: %*s", at, 2 * (int)IR_MIN(depth, DEEPEST_INDENT), "");
        print_instruction(&s, &w->p.code.items[at]);
        depth += op == TGSI_UIF || op == TGSI_ELSE || op == TGSI_BGNLOOP;
    }
    return ir_buffer_text(&s.out, length);
}
