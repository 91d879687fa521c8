/*
 * Calls one function in place of all that have the same body. Callees come first, so their callers can match too.
 *
 * Needs:  nothing.
 * Leaves: the copies, unused.
 */
#include "base/map.h"
#include "ir/calls.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "opt/passes.h"

#include <string.h>

/* A function's `scratch` is the one to call instead, or MUST_STAY. That of anything inside is its position. */
enum { MUST_STAY = 1 };

/* A function is spelled as words, which are equal exactly when the code is. Names and positions are left out. */
typedef struct spelling {
    ir_id function;
    uint32_t first, count;
} spelling;

typedef struct merger {
    ir_module *m;
    ir_words words;
    IR_ARRAY(spelling) spellings;
    ir_map by_hash; /* Counting from 1. */
    bool changed;
} merger;

static void spell(merger *g, uint32_t word)
{
    ir_push(g->m->context, &g->words, word);
}

static void spell_id(merger *g, ir_id id)
{
    spell(g, ir_is_global(g->m, id) ? id : IR_MAX_NODES + ir_at(g->m, id)->scratch);
}

static void spell_content(merger *g, ir_id id)
{
    const ir_module *m = g->m;
    spell(g, (uint32_t)ir_op_of(m, id) << 16 | ir_literal_count(m, id));
    spell(g, ir_at(m, id)->flags & ~(uint32_t)IR_ROOMY);
    spell(g, ir_type_of(m, id));
    spell(g, ir_operand_count(m, id));
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        spell_id(g, ir_operand(m, id, i));
    /* The order of the walk tells which regions an owner has. */
    bool owns = ir_has_trait(m, id, IR_CONSTRUCT) || ir_op_of(m, id) == IR_OP_FUNCTION;
    if (ir_op_of(m, id) == IR_OP_JUMP)
        spell(g, ir_at(m, ir_jump_target(m, id))->scratch);
    else
        for (uint32_t i = owns; i < ir_literal_count(m, id); i++)
            spell(g, ir_literal(m, id, i));
}

static void spell_node(merger *g, ir_id id)
{
    const ir_module *m = g->m;
    spell_content(g, id);
    if (ir_op_of(m, id) != IR_OP_FUNCTION && !ir_can_have_notes(m, id))
        return;
    IR_FOR_EACH_NOTE(m, note, id)
        if (ir_op_of(m, note) == IR_OP_DECORATION || ir_op_of(m, note) == IR_OP_TEXT_DECORATION ||
            ir_op_of(m, note) == IR_OP_MODE)
            spell_content(g, note);
}

static void redirect_calls(merger *g, const ir_call_graph *graph, const ir_function_calls *caller)
{
    ir_module *m = g->m;
    for (uint32_t i = caller->first_call; i < caller->first_call + caller->call_count; i++) {
        ir_id call = graph->calls.items[i];
        ir_id kept = ir_at(m, graph->functions.items[graph->callees.items[i]].function)->scratch;
        if (ir_op_of(m, call) == IR_OP_CALL && kept > MUST_STAY) {
            ir_set_operand(m, call, 0, kept);
            g->changed = true;
        }
    }
}

static void match_function(merger *g, ir_id function)
{
    ir_module *m = g->m;
    spelling own = {function, g->words.count, 0};
    uint32_t position = 0;
    IR_WALK(m, id, function)
        ir_at(m, id)->scratch = position++;
    spell_node(g, function);
    IR_WALK(m, id, function)
        spell_node(g, id);
    own.count = g->words.count - own.first;
    uint32_t hash = 0;
    for (uint32_t i = own.first; i < g->words.count; i++)
        hash = ir_hash_step(hash, g->words.items[i]);
    /* Unequal functions with one hash take the keys after it. */
    for (uint64_t key = ir_pair(hash, 0);; key++) {
        uint32_t number = ir_map_get(&g->by_hash, key);
        if (!number) {
            IR_PUSH(m->context, &g->spellings, own);
            ir_map_set(m->context, &g->by_hash, key, g->spellings.count);
            return;
        }
        const spelling *other = &g->spellings.items[number - 1];
        if (other->count == own.count &&
            !memcmp(g->words.items + other->first, g->words.items + own.first, own.count * sizeof(uint32_t))) {
            ir_at(m, function)->scratch = other->function;
            g->words.count = own.first;
            return;
        }
    }
}

bool ir_merge_functions(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    uint32_t candidates = 0;
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        ir_at(m, function)->scratch = ir_is_declaration(m, function) || ir_is_exported(m, function) ? MUST_STAY : 0;
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        ir_at(m, ir_operand(m, entry, 0))->scratch = MUST_STAY;
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        candidates += ir_at(m, function)->scratch != MUST_STAY;
    if (candidates < 2)
        return false;
    merger g = {.m = m};
    ir_call_graph graph = ir_find_calls(m);
    for (uint32_t i = 0; i < graph.callees_first.count; i++) {
        const ir_function_calls *f = &graph.functions.items[graph.callees_first.items[i]];
        redirect_calls(&g, &graph, f);
        if (ir_at(m, f->function)->scratch != MUST_STAY)
            match_function(&g, f->function);
    }
    return g.changed;
}
