/*
 * Shares registers lane by lane. Each lane of a value has the set of instructions after which it is needed, and two
 * values can be one register if there is a way to lay one's lanes on the other's in which those sets do not meet.
 */
#include "tgsi/write/writer.h"

#include <string.h>

/* A set of instructions: the words of a bit map from `first` up to `end`. */
typedef struct life {
    uint32_t first, end;
    uint64_t *words;
} life;

typedef struct value {
    life lives[4];
    uint32_t home;  /* The value that it has become part of, or itself. */
    uint8_t map[4]; /* Its lanes there. */
    bool is_fixed;  /* Some instruction cares which lanes it has. */
} value;

typedef struct allocator {
    ir_context *context;
    tgsi_program *p;
    value *values;
    uint32_t *first_jump, *next_jump; /* One more than the places of the jumps to an instruction. */
    ir_words work;
} allocator;

void ir_tgsi_link(tgsi_program *p)
{
    tgsi_instruction *code = p->code.items;
    uint32_t open = 0;
    uint32_t loop = 0;
    /* Until it is closed, a construct's label is the one around it. */
    for (uint32_t at = 0; at < p->code.count; at++) {
        uint32_t op = code[at].op;
        if (op == TGSI_ELSE || op == TGSI_ENDIF || op == TGSI_ENDLOOP) {
            uint32_t *innermost = op == TGSI_ENDLOOP ? &loop : &open;
            code[at].label = *innermost;
            *innermost = code[*innermost].label;
            code[code[at].label].label = at;
        }
        if (op == TGSI_UIF || op == TGSI_ELSE || op == TGSI_BGNLOOP || op == TGSI_BRK || op == TGSI_CONT)
            code[at].label = op <= TGSI_ELSE ? open : loop;
        open = op == TGSI_UIF || op == TGSI_ELSE ? at : open;
        loop = op == TGSI_BGNLOOP ? at : loop;
    }
}

static void find_jumps(allocator *a)
{
    const tgsi_instruction *code = a->p->code.items;
    ir_tgsi_link(a->p);
    for (uint32_t at = 0; at < a->p->code.count; at++) {
        uint32_t op = code[at].op;
        if (op != TGSI_UIF && op != TGSI_ELSE && op != TGSI_ENDLOOP && op != TGSI_BRK && op != TGSI_CONT)
            continue;
        uint32_t target = (op == TGSI_BRK ? code[code[at].label].label : code[at].label) + 1;
        a->next_jump[at] = a->first_jump[target];
        a->first_jump[target] = at + 1;
    }
}

static bool falls_through(uint32_t op)
{
    return op != TGSI_ELSE && op != TGSI_ENDLOOP && op < TGSI_BRK;
}

/* ---- Lives */

static void cover(allocator *a, life *l, uint32_t first, uint32_t end)
{
    if (l->words && first >= l->first && end <= l->end)
        return;
    /* Room to grow keeps a long series of joins linear. */
    uint32_t size = l->end - l->first;
    life wider = {first, end, NULL};
    if (l->words) {
        wider.first = first < l->first ? first - IR_MIN(first, size) : l->first;
        wider.end = end > l->end ? end + size : l->end;
    }
    wider.words = ir_scratch_zeroed(a->context, wider.end - wider.first, sizeof *wider.words);
    if (l->words)
        memcpy(wider.words + (l->first - wider.first), l->words, size * sizeof *l->words);
    *l = wider;
}

static void add_place(allocator *a, life *l, uint32_t at)
{
    cover(a, l, at / 64, at / 64 + 1);
    l->words[at / 64 - l->first] |= (uint64_t)1 << at % 64;
}

static bool meet(const life *x, const life *y)
{
    for (uint32_t i = IR_MAX(x->first, y->first); i < IR_MIN(x->end, y->end); i++)
        if (x->words[i - x->first] & y->words[i - y->first])
            return true;
    return false;
}

/* Marks the lane as live after an instruction, and before it too unless that writes it. */
static void reach(allocator *a, uint32_t index, uint32_t lane, uint32_t at)
{
    life *l = &a->values[index].lives[lane];
    if (at / 64 >= l->first && at / 64 < l->end && l->words[at / 64 - l->first] >> at % 64 & 1)
        return;
    add_place(a, l, at);
    const tgsi_operand *to = &a->p->code.items[at].operands[0];
    if (to->file != TGSI_VALUE || to->index.offset != index || !(to->mask >> lane & 1))
        ir_push(a->context, &a->work, at);
}

static void trace_back(allocator *a, uint32_t index, uint32_t lane, uint32_t reader)
{
    for (ir_push(a->context, &a->work, reader); a->work.count;) {
        uint32_t at = ir_pop(&a->work);
        if (at && falls_through(a->p->code.items[at - 1].op))
            reach(a, index, lane, at - 1);
        for (uint32_t jump = a->first_jump[at]; jump; jump = a->next_jump[jump - 1])
            reach(a, index, lane, jump - 1);
    }
}

static allocator find_lives(tgsi_writer *w)
{
    tgsi_program *p = &w->p;
    allocator a = {.context = p->context, .p = p};
    a.values = ir_scratch_zeroed(a.context, w->value_count + 1, sizeof *a.values);
    a.first_jump = ir_scratch_zeroed(a.context, p->code.count, 2 * sizeof *a.first_jump);
    a.next_jump = a.first_jump + p->code.count;
    find_jumps(&a);
    for (uint32_t i = 0; i < w->value_count; i++)
        a.values[i] = (value){.home = i, .map = {0, 1, 2, 3}};
    for (uint32_t at = 0; at < p->code.count; at++) {
        const tgsi_instruction *in = &p->code.items[at];
        for (uint32_t i = 0; i < in->count; i++) {
            const tgsi_operand *o = &in->operands[i];
            if (o->file != TGSI_VALUE)
                continue;
            a.values[o->index.offset].is_fixed |=
                i ? tgsi_form_of(in) == TGSI_FORM_PAIRS : tgsi_form_of(in) > TGSI_FORM_SCALAR;
            TGSI_FOR_EACH_LANE(lane, i ? tgsi_lanes_read(o) : o->mask)
            {
                if (i)
                    trace_back(&a, o->index.offset, lane, at);
                else
                    add_place(&a, &a.values[o->index.offset].lives[lane], at);
            }
        }
    }
    return a;
}

/* ---- Sharing */

/* Gives the value that stands for this one now, and moves the lanes to where they are in it. */
static uint32_t resolve(allocator *a, uint32_t index, uint8_t lanes[4])
{
    for (; a->values[index].home != index; index = a->values[index].home) {
        value *v = &a->values[index];
        const value *up = &a->values[v->home];
        for (uint32_t i = 0; i < 4; i++)
            v->map[i] = up->map[v->map[i]];
        v->home = up->home;
        for (uint32_t i = 0; i < 4; i++)
            lanes[i] = v->map[lanes[i]];
    }
    return index;
}

enum { ANY_LANE = 4 };

/* Makes `guest` part of `host` if it fits. `map` has a lane for each of the guest's, or ANY_LANE. */
static bool join(allocator *a, uint32_t guest, uint32_t host, const uint8_t map[4])
{
    value *g = &a->values[guest];
    value *h = &a->values[host];
    uint8_t chosen[4] = {0, 1, 2, 3};
    uint32_t taken = 0;
    for (uint32_t is_free = 0; is_free < 2; is_free++) {
        for (uint32_t lane = 0; lane < 4; lane++) {
            if (!g->lives[lane].words || (map[lane] == ANY_LANE) != is_free)
                continue;
            uint32_t tries = is_free && !g->is_fixed ? 4 : 1;
            uint32_t there = is_free ? lane : map[lane];
            for (; tries && (taken >> there & 1 || meet(&g->lives[lane], &h->lives[there])); tries--)
                there = (there + 1) % 4;
            if (!tries || (g->is_fixed && there != lane))
                return false;
            chosen[lane] = (uint8_t)there;
            taken |= 1U << there;
        }
    }
    for (uint32_t lane = 0; lane < 4; lane++) {
        const life *l = &g->lives[lane];
        life *into = &h->lives[chosen[lane]];
        if (l->words)
            cover(a, into, l->first, l->end);
        for (uint32_t i = l->first; i < l->end; i++)
            into->words[i - into->first] |= l->words[i - l->first];
    }
    memcpy(g->map, chosen, sizeof chosen);
    g->home = host;
    h->is_fixed |= g->is_fixed;
    return true;
}

static void coalesce_move(allocator *a, const tgsi_instruction *in)
{
    uint32_t sides[2];
    uint8_t lanes[2][4];
    for (uint32_t i = 0; i < 2; i++) {
        memcpy(lanes[i], in->operands[i].swizzle, 4);
        sides[i] = resolve(a, in->operands[i].index.offset, lanes[i]);
    }
    for (uint32_t guest = 2; guest-- && sides[0] != sides[1];) {
        uint8_t map[4] = {ANY_LANE, ANY_LANE, ANY_LANE, ANY_LANE};
        TGSI_FOR_EACH_LANE(place, in->operands[0].mask)
        if (map[lanes[guest][place]] == ANY_LANE)
            map[lanes[guest][place]] = lanes[!guest][place];
        if (join(a, sides[guest], sides[!guest], map))
            return;
    }
}

/* Rewrites the instructions, and takes from each move the lanes that now stay where they are. */
static void rename_values(allocator *a)
{
    for (tgsi_instruction *in = a->p->code.items; in && in < a->p->code.items + a->p->code.count; in++) {
        tgsi_operand *to = &in->operands[0];
        for (uint32_t i = 1; i < in->count; i++)
            if (in->operands[i].file == TGSI_VALUE)
                in->operands[i].index.offset = resolve(a, in->operands[i].index.offset, in->operands[i].swizzle);
        if (to->file != TGSI_VALUE)
            continue;
        uint8_t lanes[4] = {0, 1, 2, 3};
        uint8_t from[4] = {0};
        uint32_t mask = 0;
        to->index.offset = resolve(a, to->index.offset, lanes);
        const tgsi_operand *o = &in->operands[1];
        bool is_within = tgsi_is_plain_move(in) && o->file == TGSI_VALUE && o->index.offset == to->index.offset;
        TGSI_FOR_EACH_LANE(lane, to->mask)
        {
            from[lanes[lane]] = (uint8_t)lane;
            mask |= is_within && o->swizzle[lane] == lanes[lane] ? 0 : 1U << lanes[lane];
        }
        ir_tgsi_permute(in, mask, from);
        in->op = mask ? in->op : TGSI_NOP;
    }
    ir_tgsi_compact(a->p);
}

void ir_tgsi_coalesce(tgsi_writer *w)
{
    const ir_scratch_mark mark = ir_scratch_save(w->p.context);
    allocator a = find_lives(w);
    for (uint32_t at = w->p.code.count; at--;) {
        const tgsi_instruction *in = &w->p.code.items[at];
        if (tgsi_is_plain_move(in) && in->operands[0].file == TGSI_VALUE && in->operands[1].file == TGSI_VALUE)
            coalesce_move(&a, in);
    }
    rename_values(&a);
    ir_scratch_restore(w->p.context, mark);
}

uint32_t ir_tgsi_allocate(tgsi_writer *w, uint32_t first_temporary)
{
    allocator a = find_lives(w);
    ir_words hosts = {0};
    uint32_t *numbers = ir_scratch_zeroed(a.context, w->value_count + 1, sizeof *numbers);
    for (uint32_t index = 0; index < w->value_count; index++) {
        const life *lives = a.values[index].lives;
        if (!lives[0].words && !lives[1].words && !lives[2].words && !lives[3].words)
            continue;
        uint32_t i = 0;
        while (i < hosts.count && !join(&a, index, hosts.items[i], (uint8_t[]){ANY_LANE, ANY_LANE, ANY_LANE, ANY_LANE}))
            i++;
        numbers[index] = i;
        if (i == hosts.count)
            ir_push(a.context, &hosts, index);
    }
    rename_values(&a);
    /* A value that is read and never written has no life, but needs a register. */
    uint32_t least = 0;
    for (tgsi_instruction *in = w->p.code.items; in && in < w->p.code.items + w->p.code.count; in++) {
        for (tgsi_operand *o = in->operands; o < in->operands + in->count; o++) {
            if (o->file == TGSI_VALUE) {
                least = 1;
                o->file = TGSI_TEMP;
                o->index.offset = first_temporary + numbers[o->index.offset];
            }
        }
    }
    return first_temporary + IR_MAX(hosts.count, least);
}
