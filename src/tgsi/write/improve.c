/* Removes lanes that nothing reads, and joins instructions that stand near each other without an effect between. */
#include "tgsi/write/writer.h"

#include <string.h>

enum { WINDOW = 48 };

typedef struct usage {
    uint32_t writers, readers, last_writer;
    uint8_t lanes; /* That something live reads. */
} usage;

typedef struct improver {
    tgsi_writer *w;
    tgsi_instruction *code;
    usage *values;
} improver;

static bool is_pure(const tgsi_instruction *in)
{
    return tgsi_form_of(in) < TGSI_FORM_EFFECT && !(in->qualifiers & TGSI_VOLATILE);
}

static void drop(tgsi_instruction *in)
{
    *in = (tgsi_instruction){.op = TGSI_NOP, .count = 1};
}

void ir_tgsi_compact(tgsi_program *p)
{
    tgsi_instruction *code = p->code.items;
    uint32_t count = 0;
    for (uint32_t i = 0; i < p->code.count; i++) {
        if (code[i].op == TGSI_ENDIF) {
            count -= code[count - 1].op == TGSI_ELSE;
            if (code[count - 1].op == TGSI_UIF) {
                count--;
                continue;
            }
        }
        if (code[i].op != TGSI_NOP)
            code[count++] = code[i];
    }
    p->code.count = count;
}

void ir_tgsi_permute(tgsi_instruction *in, uint32_t mask, const uint8_t from[4])
{
    in->operands[0].mask = (uint8_t)mask;
    for (uint32_t i = 1; i < in->count && tgsi_form_of(in) == TGSI_FORM_LANES; i++) {
        const tgsi_operand old = in->operands[i];
        in->operands[i].mask = (uint8_t)mask;
        TGSI_FOR_EACH_LANE(lane, mask)
        {
            in->operands[i].swizzle[lane] = old.swizzle[from[lane]];
            in->operands[i].bits[lane] = old.bits[from[lane]];
        }
    }
}

/* ---- Dead lanes */

/* The lanes of the result that must stay. */
static uint32_t needed_lanes(const improver *s, const tgsi_instruction *in)
{
    const tgsi_operand *to = &in->operands[0];
    if (to->file != TGSI_VALUE || !is_pure(in))
        return 15;
    uint32_t lanes = to->mask & s->values[to->index.offset].lanes;
    return lanes && (tgsi_form_of(in) == TGSI_FORM_PAIRS || in->op == TGSI_LOAD) ? to->mask : lanes;
}

static bool mark_sources(improver *s, const tgsi_instruction *in)
{
    uint32_t needed = needed_lanes(s, in);
    bool changed = false;
    for (uint32_t i = 1; needed && i < in->count; i++) {
        tgsi_operand o = in->operands[i];
        if (o.file != TGSI_VALUE)
            continue;
        o.mask &= tgsi_form_of(in) == TGSI_FORM_LANES ? (uint8_t)needed : 15;
        changed |= (tgsi_lanes_read(&o) & ~(uint32_t)s->values[o.index.offset].lanes) != 0;
        s->values[o.index.offset].lanes |= (uint8_t)tgsi_lanes_read(&o);
    }
    return changed;
}

/* Also counts the writers and readers that remain. */
static void remove_dead_lanes(improver *s)
{
    tgsi_program *p = &s->w->p;
    memset(s->values, 0, s->w->value_count * sizeof *s->values);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t at = p->code.count; at--;)
            changed |= mark_sources(s, &s->code[at]);
    }
    for (tgsi_instruction *in = s->code; in < s->code + p->code.count; in++) {
        uint32_t needed = needed_lanes(s, in);
        if (!needed)
            drop(in);
        else if (needed != 15)
            ir_tgsi_permute(in, needed, (const uint8_t[]){0, 1, 2, 3});
    }
    ir_tgsi_compact(p);
    for (uint32_t at = 0; at < p->code.count; at++) {
        for (uint32_t i = 0; i < s->code[at].count; i++) {
            if (s->code[at].operands[i].file != TGSI_VALUE)
                continue;
            usage *value = &s->values[s->code[at].operands[i].index.offset];
            *(i ? &value->readers : &value->writers) += 1;
            value->last_writer = i ? value->last_writer : at;
        }
    }
}

/* ---- Dependences */

static bool may_overlap(const tgsi_operand *written, const tgsi_operand *o, uint32_t lanes)
{
    if (written->file == TGSI_ADDR && ((o->index.file && o->index.address == written->index.offset) ||
                                       (o->dimension.file && o->dimension.address == written->index.offset)))
        return true;
    return o->file && o->file == written->file && lanes & written->mask &&
           (o->index.file || written->index.file || o->index.offset == written->index.offset);
}

/* Whether `in` reads what `writer` writes. */
static bool reads(const tgsi_instruction *in, const tgsi_instruction *writer)
{
    for (uint32_t i = 0; i < in->count; i++)
        if (may_overlap(&writer->operands[0], &in->operands[i], i ? tgsi_lanes_read(&in->operands[i]) : 0))
            return true;
    return false;
}

/* Whether `in` could stand anywhere between two places. */
static bool can_pass(const improver *s, const tgsi_instruction *in, uint32_t first, uint32_t last)
{
    if (first >= last || last - first > WINDOW)
        return false;
    for (const tgsi_instruction *other = s->code + first + 1; other < s->code + last; other++)
        if ((tgsi_form_of(other) >= TGSI_FORM_EFFECT && other->op != TGSI_NOP) || reads(in, other) ||
            reads(other, in) || may_overlap(&other->operands[0], &in->operands[0], in->operands[0].mask))
            return false;
    return true;
}

static bool same_register(const tgsi_operand *a, const tgsi_operand *b)
{
    return a->file == b->file && a->modifiers == b->modifiers && !memcmp(&a->index, &b->index, sizeof a->index) &&
           !memcmp(&a->dimension, &b->dimension, sizeof a->dimension);
}

/* The place of the one instruction that writes a source, or `absent`. */
static uint32_t only_writer(const improver *s, const tgsi_operand *o, uint32_t absent)
{
    if (o->file != TGSI_VALUE || s->values[o->index.offset].writers != 1)
        return absent;
    uint32_t at = s->values[o->index.offset].last_writer;
    const tgsi_operand *to = &s->code[at].operands[0];
    return to->file == TGSI_VALUE && to->index.offset == o->index.offset && !(tgsi_lanes_read(o) & ~(uint32_t)to->mask)
               ? at
               : absent;
}

/* The built-in that a result goes to, or NULL. Drivers take few forms of write to these. */
static const tgsi_semantic *built_in_of(const improver *s, const tgsi_operand *to)
{
    const tgsi_declaration *d = to->file == TGSI_OUT ? ir_tgsi_declaration(&s->w->p, TGSI_OUT, to->index.offset) : NULL;
    return d && d->semantic->is_built_in && d->semantic->place != SpvBuiltInPosition ? d->semantic : NULL;
}

/* ---- Joining. Each looks back from the instruction at `at`. */

/* Reads an array or an output where it is, rather than a copy. */
static void forward_moves(improver *s, uint32_t at)
{
    tgsi_instruction *in = &s->code[at];
    for (uint32_t i = 1; i < in->count && tgsi_form_of(in) <= TGSI_FORM_SCALAR; i++) {
        tgsi_operand *o = &in->operands[i];
        uint32_t from = only_writer(s, o, at);
        tgsi_instruction move = s->code[from];
        move.operands[0].file = TGSI_NO_FILE;
        if (!tgsi_is_plain_move(&move) || move.operands[1].file == TGSI_VALUE || !can_pass(s, &move, from, at))
            continue;
        ir_tgsi_permute(&move, o->mask, o->swizzle);
        move.operands[1].modifiers = o->modifiers;
        *o = move.operands[1];
    }
}

static bool are_alike(const tgsi_instruction *a, const tgsi_instruction *b)
{
    if (a->op != b->op || a->saturates != b->saturates || a->is_precise != b->is_precise ||
        a->operands[0].mask & b->operands[0].mask)
        return false;
    for (uint32_t i = 0; i < a->count; i++)
        if (!same_register(&a->operands[i], &b->operands[i]))
            return false;
    return true;
}

/* Makes one instruction of two that write different lanes of a register. */
static void merge_lanes(improver *s, uint32_t at)
{
    tgsi_instruction *in = &s->code[at];
    const tgsi_semantic *built_in = built_in_of(s, &in->operands[0]);
    /* Some drivers take one bit field for all lanes. */
    if (tgsi_form_of(in) != TGSI_FORM_LANES || (in->op >= TGSI_IBFE && in->op <= TGSI_BFI) ||
        (built_in && built_in->is_patch))
        return;
    for (uint32_t before = at; before-- && at - before <= WINDOW;) {
        tgsi_instruction *other = &s->code[before];
        if (!are_alike(in, other) || reads(in, other))
            continue;
        bool sinks = can_pass(s, other, before, at);
        if (!sinks && !can_pass(s, in, before, at))
            continue;
        tgsi_instruction *kept = sinks ? in : other;
        tgsi_instruction *gone = sinks ? other : in;
        for (uint32_t i = 0; i < in->count; i++) {
            kept->operands[i].mask |= gone->operands[0].mask;
            TGSI_FOR_EACH_LANE(lane, gone->operands[0].mask)
            {
                kept->operands[i].swizzle[lane] = gone->operands[i].swizzle[lane];
                kept->operands[i].bits[lane] = gone->operands[i].bits[lane];
            }
        }
        drop(gone);
    }
}

static void fuse_product(improver *s, uint32_t at)
{
    tgsi_instruction *sum = &s->code[at];
    if (sum->op != TGSI_UADD && (sum->op != TGSI_ADD || sum->is_precise || s->w->has_invariant_output))
        return;
    for (uint32_t i = 1; i < 3; i++) {
        const tgsi_operand *o = &sum->operands[i];
        uint32_t from = only_writer(s, o, at);
        tgsi_instruction product = s->code[from];
        if (product.op != (sum->op == TGSI_ADD ? TGSI_MUL : TGSI_UMUL) || product.is_precise || product.saturates ||
            s->values[o->index.offset].readers != 1 || o->modifiers & TGSI_ABSOLUTE || !can_pass(s, &product, from, at))
            continue;
        ir_tgsi_permute(&product, o->mask, o->swizzle);
        product.operands[1].modifiers ^= o->modifiers;
        sum->operands[3] = sum->operands[3 - i];
        sum->operands[1] = product.operands[1];
        sum->operands[2] = product.operands[2];
        sum->op = sum->op == TGSI_ADD ? TGSI_MAD : TGSI_UMAD;
        sum->count = 4;
        drop(&s->code[from]);
        return;
    }
}

/* Lets an instruction write where the one move that reads it would. */
static void absorb_move(improver *s, uint32_t at)
{
    tgsi_instruction *move = &s->code[at];
    const tgsi_operand *o = &move->operands[1];
    uint32_t from = move->op == TGSI_MOV && !o->modifiers ? only_writer(s, o, at) : at;
    tgsi_instruction *in = &s->code[from];
    tgsi_instruction write = {.count = 1, .operands = {move->operands[0]}};
    if (!can_pass(s, &write, from, at) || s->values[o->index.offset].readers != 1 || !is_pure(in) ||
        built_in_of(s, &move->operands[0]) ||
        (move->saturates &&
         (ir_tgsi_ops[in->op].result[0] != 'f' || tgsi_form_of(in) > TGSI_FORM_SCALAR || in->op == TGSI_UCMP)))
        return;
    if (tgsi_form_of(in) > TGSI_FORM_SCALAR) {
        TGSI_FOR_EACH_LANE(lane, o->mask)
        if (o->swizzle[lane] != lane)
            return;
        if (o->mask != in->operands[0].mask)
            return;
    }
    ir_tgsi_permute(in, o->mask, o->swizzle);
    in->operands[0] = move->operands[0];
    in->saturates |= move->saturates;
    if (in->operands[0].file == TGSI_VALUE)
        s->values[in->operands[0].index.offset].last_writer = from;
    drop(move);
}

void ir_tgsi_improve(tgsi_writer *w)
{
    static void (*const steps[])(improver *, uint32_t) = {forward_moves, merge_lanes, fuse_product, absorb_move,
                                                          merge_lanes};
    const ir_scratch_mark mark = ir_scratch_save(w->p.context);
    improver s = {w, w->p.code.items, ir_scratch(w->p.context, w->value_count + 1, sizeof(usage))};
    for (uint32_t step = 0; step < IR_COUNT_OF(steps); step++) {
        remove_dead_lanes(&s);
        for (uint32_t at = 0; at < w->p.code.count; at++)
            steps[step](&s, at);
    }
    ir_tgsi_compact(&w->p);
    ir_scratch_restore(w->p.context, mark);
}
