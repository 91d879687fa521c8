#include "analysis/liveness.h"

#include "ir/control.h"

typedef struct use {
    ir_id value;
    ir_id at; /* The user, or the body of the loop at whose end it counts. */
} use;

typedef struct scanner {
    ir_liveness live;
    const ir_modifiers *modifiers;
    const bool *only;
    uint32_t position;
    ir_words loops; /* Around the instruction, outermost first. */
    IR_ARRAY(use) uses;
} scanner;

/* The outermost loop around the instruction that begins after the definition, or IR_NONE. */
static ir_id loop_after(const scanner *s, uint32_t definition)
{
    uint32_t low = 0;
    for (uint32_t high = s->loops.count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (s->live.nodes[s->loops.items[middle]].position > definition)
            high = middle;
        else
            low = middle + 1;
    }
    return ir_table_get(&s->loops, low);
}

/* The uses of an edge into a region count at `at`, its construct. */
static void note_uses(scanner *s, ir_id user, ir_id at)
{
    const ir_module *m = s->live.m;
    uint32_t count = ir_operand_count(m, user);
    /* A store that is folded still needs its register. */
    if (s->modifiers && ir_is_folded(s->modifiers, user))
        count = ir_op_of(m, user) == IR_OP_STORE_REGISTER;
    for (uint32_t i = 0; i < count; i++) {
        ir_id value = s->modifiers ? ir_source_of(s->modifiers, user, i).value : ir_operand(m, user, i);
        if ((s->only && !s->only[value]) || ir_is_global(m, value))
            continue;
        ir_id loop = loop_after(s, s->live.nodes[value].position);
        IR_PUSH(m->context, &s->uses, (use){value, loop ? ir_first_region(m, loop) : at});
        s->live.nodes[value].use_count++;
    }
}

static void scan_region(scanner *s, ir_id region)
{
    const ir_module *m = s->live.m;
    s->live.nodes[region].position = ++s->position;
    IR_FOR_EACH(m, id, region) {
        s->live.nodes[id].position = ++s->position;
        note_uses(s, id, id);
        if (!ir_has_trait(m, id, IR_CONSTRUCT))
            continue;
        IR_FOR_EACH_REGION(m, inner, id)
            note_uses(s, inner, id);
        bool is_loop = ir_op_of(m, id) == IR_OP_LOOP;
        if (is_loop)
            ir_push(m->context, &s->loops, id);
        IR_FOR_EACH_REGION(m, inner, id)
            scan_region(s, inner);
        s->loops.count -= is_loop;
        s->live.nodes[id].end = s->position;
    }
    s->live.nodes[region].end = ++s->position;
}

ir_liveness ir_find_liveness(const ir_module *m, const ir_modifiers *modifiers, const bool *only)
{
    ir_live_node *nodes = ir_scratch_zeroed(m->context, m->node_count, sizeof *nodes);
    scanner s = {.live = {.m = m, .nodes = nodes}, .modifiers = modifiers, .only = only};
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        scan_region(&s, ir_first_region(m, function));
    s.live.uses = ir_scratch(m->context, s.uses.count + 1, sizeof *s.live.uses);
    for (uint32_t i = 0, next = 1; i < s.uses.count; i++) {
        ir_live_node *value = &nodes[s.uses.items[i].value];
        const ir_live_node *at = &nodes[s.uses.items[i].at];
        if (!value->first_use) {
            value->first_use = next;
            next += value->use_count;
            value->use_count = 0;
        }
        bool is_in_loop = ir_op_of(m, s.uses.items[i].at) == IR_OP_REGION;
        s.live.uses[value->first_use + value->use_count++] = is_in_loop ? at->end : at->position;
    }
    return s.live;
}

uint32_t ir_live_until(const ir_liveness *liveness, ir_id value)
{
    const ir_live_node *node = &liveness->nodes[value];
    return node->use_count ? liveness->uses[node->first_use + node->use_count - 1] : node->position;
}

/* 0 if there is none. */
static uint32_t first_use_after(const ir_liveness *liveness, ir_id value, uint32_t position)
{
    const uint32_t *uses = liveness->uses + liveness->nodes[value].first_use;
    uint32_t count = liveness->nodes[value].use_count;
    uint32_t low = 0;
    for (uint32_t high = count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (uses[middle] > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low < count ? uses[low] : 0;
}

bool ir_is_live_after(const ir_liveness *liveness, ir_id value, ir_id at)
{
    const ir_module *m = liveness->m;
    const ir_live_node *nodes = liveness->nodes;
    uint32_t next = first_use_after(liveness, value, nodes[at].position);
    for (ir_id region = ir_parent(m, at); next > nodes[region].end;) {
        ir_id construct = ir_parent(m, region);
        if (ir_op_of(m, construct) == IR_OP_FUNCTION)
            return false;
        /* Only a case that falls through reaches the later regions of its construct. */
        if (next <= nodes[construct].end) {
            if (ir_next_jump(m, ir_sibling(m, region)))
                return true;
            next = first_use_after(liveness, value, nodes[construct].end);
        }
        region = ir_parent(m, construct);
    }
    return next;
}
