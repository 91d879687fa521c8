/*
 * Gives each phi a register, and each edge a parallel copy. Values that meet in phis share a register wherever their
 * lives do not overlap, so that most copies fall away. One walk in program order decides that: of the values in a
 * register, only the latest that is in scope can still be live, so a newcomer needs to be compared with that one alone.
 *
 * Needs:  nothing.
 * Leaves: no phi. A value in a register is stored right after its definition, and loaded right before each use.
 */
#include "analysis/liveness.h"
#include "base/map.h"
#include "ir/builder.h"
#include "ir/control.h"
#include "ir/registers.h"
#include "lower/passes.h"

enum { MOST_HINTS = 8 };

/* Registers count from 1. */
typedef struct value_state {
    uint32_t home;   /* Its register. For a phi that is yet to come, the one it would like. */
    ir_id feeds;     /* A phi that it goes to. */
    ir_id displaced; /* What was in its register before. */
} value_state;

typedef struct register_state {
    ir_id type, occupant, declaration;
    uint32_t flags;
    ir_id entry;      /* If it is kept for the phis of cases: their value on entry. */
    ir_id pending;    /* Within a parallel copy: the value that is yet to be stored to it, */
    uint32_t readers; /* and how many copies are yet to read it. */
} register_state;

typedef struct converter {
    ir_module *m;
    ir_liveness live;
    const bool *meets; /* By id: whether it is a phi or goes to one. */
    value_state *values;
    ir_id first_new;
    IR_ARRAY(register_state) registers;
    ir_map case_registers; /* By switch and position of the phi: the latest. */
    ir_words phis, written, ready;
    ir_builder b;
    uint32_t position;
} converter;

/* ---- Choosing registers */

static void note_edges(converter *c, ir_id target)
{
    const ir_module *m = c->m;
    IR_FOR_EACH_EDGE(m, edge, target) {
        uint32_t index = 0;
        IR_FOR_EACH_PHI(m, phi, target) {
            ir_id value = ir_operand(m, edge, index++);
            if (!c->values[value].feeds && value != phi && c->live.nodes[phi].use_count)
                c->values[value].feeds = phi;
        }
    }
}

static bool is_free(converter *c, uint32_t number, ir_id newcomer)
{
    register_state *r = &c->registers.items[number];
    if (r->entry)
        return false;
    while (r->occupant && c->live.nodes[ir_parent(c->m, r->occupant)].end < c->live.nodes[newcomer].position)
        r->occupant = c->values[r->occupant].displaced;
    return !r->occupant || !ir_is_live_after(&c->live, r->occupant, newcomer);
}

/* The register of the nearest phi that the value goes on to, if it is free. */
static uint32_t hinted_register(converter *c, ir_id value)
{
    ir_id phi = value;
    for (uint32_t i = 0; phi && i < MOST_HINTS; i++, phi = c->values[phi].feeds)
        if (c->values[phi].home && is_free(c, c->values[phi].home, value))
            return c->values[phi].home;
    return 0;
}

/* 0 asks for a new register. */
static void settle(converter *c, ir_id value, uint32_t number)
{
    const ir_module *m = c->m;
    if (!number) {
        number = c->registers.count;
        IR_PUSH(m->context, &c->registers, (register_state){.type = ir_type_of(m, value), .flags = IR_RELAXED});
    }
    register_state *r = &c->registers.items[number];
    value_state *state = &c->values[value];
    state->home = number;
    state->displaced = r->occupant;
    r->occupant = value;
    r->flags &= ir_at(m, value)->flags;
}

/* Whether the phi that a value goes to comes later, and the value ends there. */
static bool can_lead(const converter *c, ir_id value)
{
    ir_id phi = c->values[value].feeds;
    return phi && !c->values[phi].home && !ir_is_live_after(&c->live, value, phi);
}

/*
 * The entry values of all cases are stored before the switch, where other registers are still in use. So the phis of
 * cases share only with each other.
 */
static void choose_case_registers(converter *c, ir_id region)
{
    const ir_module *m = c->m;
    uint32_t index = 0;
    IR_FOR_EACH_PHI(m, phi, region) {
        ir_id entry = ir_operand(m, region, index);
        uint64_t key = ir_pair(ir_parent(m, region), index++);
        uint32_t number = ir_map_get(&c->case_registers, key);
        if (!c->live.nodes[phi].use_count)
            continue;
        bool is_stored = c->registers.items[number].entry == entry;
        settle(c, phi, is_stored ? number : 0);
        c->registers.items[c->values[phi].home].entry = entry;
        ir_map_set(m->context, &c->case_registers, key, c->values[phi].home);
        if (is_stored) /* An undefined value needs no copy. */
            ir_set_operand(c->m, region, index - 1, ir_undef(c->m, ir_type_of(m, phi)));
    }
}

static void choose_register(converter *c, ir_id id)
{
    const ir_module *m = c->m;
    bool is_phi = ir_op_of(m, id) == IR_OP_PHI;
    if (is_phi && !c->live.nodes[id].use_count)
        return;
    if (!is_phi && (!c->values[id].feeds || ir_op_of(m, id) == IR_OP_PARAM ||
                    ir_type_has_trait(m, ir_type_of(m, id), IR_TYPE_OPAQUE) || ir_is_pointer(m, id)))
        return;
    bool leads = can_lead(c, id);
    uint32_t number = hinted_register(c, id);
    if (is_phi || number || leads)
        settle(c, id, number);
    if (leads)
        c->values[c->values[id].feeds].home = c->values[id].home;
}

/* ---- Loads and stores */

static uint32_t home_of(const converter *c, ir_id value)
{
    return value < c->first_new && c->meets[value] ? c->values[value].home : 0;
}

/* A declaration stands as late as it can, and moves outwards when an access needs it to. */
static ir_id declaration_of(converter *c, uint32_t number)
{
    ir_module *m = c->m;
    register_state *r = &c->registers.items[number];
    if (!r->declaration)
        r->declaration = ir_build_node(&c->b, ir_create_register(m, r->type, r->flags));
    while (c->live.nodes[ir_parent(m, r->declaration)].end < c->position) {
        ir_id construct = ir_enclosing(m, r->declaration);
        ir_unlink(m, r->declaration);
        ir_insert_before(m, r->declaration, construct);
    }
    return r->declaration;
}

static ir_id fetch(converter *c, ir_id value)
{
    if (!home_of(c, value))
        return value;
    ir_id from = declaration_of(c, home_of(c, value));
    uint32_t flags = ir_at(c->m, value)->flags & (IR_RELAXED | IR_NON_UNIFORM);
    return ir_build(&c->b, IR_RECIPE(IR_OP_LOAD_REGISTER, flags, ir_type_of(c->m, value), IR_OPERANDS(from)));
}

static void store(converter *c, uint32_t number, ir_id value)
{
    ir_id to = declaration_of(c, number);
    ir_build(&c->b, IR_RECIPE(.op = IR_OP_STORE_REGISTER, IR_OPERANDS(to, value)));
}

/* Loads what is to go to a register. Its source may then be overwritten, unless others still want it. */
static ir_id read_source(converter *c, uint32_t number)
{
    register_state *registers = c->registers.items;
    uint32_t source = home_of(c, registers[number].pending);
    if (source && !--registers[source].readers && registers[source].pending)
        ir_push(c->m->context, &c->ready, source);
    return fetch(c, registers[number].pending);
}

static void copy_in_parallel(converter *c, ir_id edge, ir_id target)
{
    ir_module *m = c->m;
    register_state *registers = c->registers.items;
    uint32_t index = 0;
    c->written.count = 0;
    IR_FOR_EACH_PHI(m, phi, target) {
        ir_id value = ir_operand(m, edge, index++);
        uint32_t number = home_of(c, phi);
        /* A loop's register is declared outside it, even if nothing is stored on the way in. */
        if (number)
            declaration_of(c, number);
        if (!number || number == home_of(c, value) || ir_op_of(m, value) == IR_OP_UNDEF)
            continue;
        registers[number].pending = value;
        registers[home_of(c, value)].readers++;
        ir_push(m->context, &c->written, number);
    }
    ir_truncate_operands(m, edge, 0);
    for (uint32_t i = c->written.count; i--;)
        if (!registers[c->written.items[i]].readers)
            ir_push(m->context, &c->ready, c->written.items[i]);
    for (uint32_t i = 0; i < c->written.count;) {
        uint32_t number = c->ready.count ? ir_pop(&c->ready) : c->written.items[i];
        if (!registers[number].pending) {
            i++;
        } else if (registers[number].readers) {
            /* Only cycles are left. A value that is loaded ahead of its store opens this one. */
            registers[number].pending = read_source(c, number);
        } else {
            store(c, number, read_source(c, number));
            registers[number].pending = IR_NONE;
        }
    }
}

static void convert_instruction(converter *c, ir_id id)
{
    ir_module *m = c->m;
    ir_builder_move(&c->b, id);
    c->position = c->live.nodes[id].position;
    if (ir_op_of(m, id) == IR_OP_JUMP)
        copy_in_parallel(c, id, ir_jump_target(m, id));
    if (ir_has_trait(m, id, IR_CONSTRUCT))
        IR_FOR_EACH_REGION(m, region, id)
            copy_in_parallel(c, region, region);
    uint32_t home = ir_op_of(m, id) == IR_OP_PHI ? 0 : home_of(c, id);
    if (home)
        declaration_of(c, home);
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id value = fetch(c, ir_operand(m, id, i));
        ir_set_operand(m, id, i, value);
    }
    c->b.before = ir_next(m, id);
    if (home)
        store(c, home, id);
}

/* Marks the phis and what goes to them, since nothing else can get a register. Gives false if there is no phi. */
static bool list_instructions(const ir_module *m, ir_words *order, bool *meets)
{
    bool has_phi = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, id, function) {
            ir_op op = ir_op_of(m, id);
            ir_push(m->context, order, id);
            has_phi |= op == IR_OP_PHI;
            meets[id] |= op == IR_OP_PHI;
            for (uint32_t i = 0; (op == IR_OP_JUMP || op == IR_OP_REGION) && i < ir_operand_count(m, id); i++)
                meets[ir_operand(m, id, i)] = true;
        }
    }
    return has_phi;
}

static void choose_registers(converter *c, const ir_words *order)
{
    const ir_module *m = c->m;
    for (uint32_t i = 0; i < order->count; i++) {
        ir_id id = order->items[i];
        if (ir_has_trait(m, id, IR_CONSTRUCT))
            note_edges(c, id);
        if (ir_op_of(m, id) == IR_OP_LOOP)
            note_edges(c, ir_first_region(m, id));
    }
    for (uint32_t i = 0; i < order->count; i++) {
        ir_id id = order->items[i];
        if (ir_op_of(m, id) == IR_OP_PHI)
            ir_push(m->context, &c->phis, id);
        if (ir_op_of(m, id) == IR_OP_REGION && ir_op_of(m, ir_parent(m, id)) == IR_OP_SWITCH)
            choose_case_registers(c, id);
        else if (c->meets[id] && !c->registers.items[c->values[id].home].entry)
            choose_register(c, id);
    }
}

bool ir_out_of_ssa(ir_module *m, const ir_out_of_ssa_arguments *arguments)
{
    (void)arguments;
    ir_words order = {0};
    if (!m->has_made[IR_OP_PHI])
        return false;
    bool *meets = ir_scratch_zeroed(m->context, m->node_count, sizeof *meets);
    if (!list_instructions(m, &order, meets))
        return false;
    converter c = {
        .m = m, .live = ir_find_liveness(m, NULL, meets), .meets = meets, .first_new = m->node_count, .b = {.m = m}};
    c.values = ir_scratch_zeroed(m->context, m->node_count, sizeof *c.values);
    IR_PUSH(m->context, &c.registers, (register_state){0});
    choose_registers(&c, &order);
    for (uint32_t i = 0; i < order.count; i++)
        if (ir_op_of(m, order.items[i]) != IR_OP_REGION)
            convert_instruction(&c, order.items[i]);
    while (c.phis.count)
        ir_remove(m, ir_pop(&c.phis));
    return true;
}
