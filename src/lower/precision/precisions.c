/*
 * Finds what must keep 32 bits, by walking back from the results that need them: through operands, phis and the
 * branches that choose between their sources, memory and calls.
 */
#include "lower/precision/narrow.h"

#include "analysis/pointers.h"
#include "ir/control.h"
#include "ir/io.h"
#include "ir/notes.h"

enum need {
    NO_NEED,
    AS_DECLARED, /* Feeds a built-in output or a texture coordinate. */
    PINNED       /* Whether narrowing pays depends on the code around, and these must be equal in every shader. */
};

typedef struct influence {
    ir_id source;
    uint32_t next;
} influence;

typedef struct finder {
    const ir_module *m;
    uint8_t *needs;
    uint32_t *first; /* By id: what it depends on besides its operands, as an index into `influences`. */
    IR_ARRAY(influence) influences;
    ir_words work;
    bool relaxes_all, has_invariant_output;
} finder;

static void raise_need(finder *f, ir_id id, uint8_t need)
{
    if (f->needs[id] >= need || (need == AS_DECLARED && !f->relaxes_all))
        return;
    f->needs[id] = need;
    ir_push(f->m->context, &f->work, id);
}

static bool is_decorated(const ir_module *m, ir_id variable, uint32_t decoration)
{
    ir_id type = ir_without_arrays(m, ir_pointee(m, variable));
    return ir_find_decoration(m, variable, IR_WHOLE, decoration) ||
           (type && ir_find_decoration(m, type, IR_ANY_MEMBER, decoration));
}

static void find_output_roots(finder *f)
{
    const ir_module *m = f->m;
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        if (ir_op_of(m, global) != IR_OP_VARIABLE || ir_storage(m, global) != SpvStorageClassOutput)
            continue;
        if (is_decorated(m, global, SpvDecorationInvariant)) {
            f->has_invariant_output = true;
            raise_need(f, global, PINNED);
        } else if (is_decorated(m, global, SpvDecorationBuiltIn)) {
            raise_need(f, global, AS_DECLARED);
        }
    }
}

static void find_roots(finder *f, ir_id id)
{
    const ir_module *m = f->m;
    ir_op op = ir_op_of(m, id);
    if (ir_has_flag(m, id, IR_EXACT))
        raise_need(f, id, PINNED);
    if (op == IR_OP_STORE_OUTPUT || op == IR_OP_STORE_VERTEX_OUTPUT) {
        if (f->has_invariant_output || ir_io_of(m, id).flags & IR_IO_BUILT_IN)
            raise_need(f, id, f->has_invariant_output ? PINNED : AS_DECLARED);
    } else if (op == IR_OP_IMAGE_LOD || op == IR_OP_TEXEL_POINTER) {
        raise_need(f, ir_operand(m, id, 1), AS_DECLARED);
    } else if (ir_is_texture_op(op)) {
        const uint32_t places = 1U << IR_SOURCE_COORDINATE | 1U << IR_SOURCE_COMPARATOR | 1U << IR_SOURCE_DDX |
                                1U << IR_SOURCE_DDY | 1U << IR_SOURCE_OFFSET;
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
            if (places >> ir_literal(m, id, i + 1) & 1)
                raise_need(f, ir_operand(m, id, i), AS_DECLARED);
    }
}

static void add_influence(finder *f, ir_id on, ir_id source)
{
    IR_PUSH(f->m->context, &f->influences, (influence){source, f->first[on]});
    f->first[on] = f->influences.count - 1;
}

static void note_edge(finder *f, ir_id edge, ir_id target)
{
    uint32_t index = 0;
    IR_FOR_EACH_PHI(f->m, phi, target) {
        add_influence(f, phi, ir_operand(f->m, edge, index++));
        add_influence(f, phi, edge);
    }
}

/* A function stands for all that passes between it and its callers. */
static void note_influences(finder *f, ir_id id, ir_id function)
{
    const ir_module *m = f->m;
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_REGION && id != ir_first_region(m, function))
        note_edge(f, id, id);
    if (op == IR_OP_JUMP) {
        note_edge(f, id, ir_jump_target(m, id));
        add_influence(f, ir_target_construct(m, ir_jump_target(m, id)), id);
    }
    if (op == IR_OP_PARAM)
        add_influence(f, id, function);
    if (op == IR_OP_RETURN || op == IR_OP_CALL)
        add_influence(f, op == IR_OP_CALL ? ir_operand(m, id, 0) : function, id);
    if (!ir_has_trait(m, id, IR_WRITES))
        return;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        if (!ir_is_pointer(m, ir_operand(m, id, i)))
            continue;
        ir_id root = ir_pointer_root(m, ir_operand(m, id, i));
        add_influence(f, root, id);
        if (ir_op_of(m, root) == IR_OP_PARAM)
            add_influence(f, function, id);
    }
}

static void spread(finder *f, ir_id id)
{
    const ir_module *m = f->m;
    uint8_t need = f->needs[id];
    for (uint32_t i = f->first[id]; i; i = f->influences.items[i].next)
        raise_need(f, f->influences.items[i].source, need);
    if (ir_is_global(m, id) || ir_op_of(m, id) == IR_OP_REGION)
        return;
    if (ir_has_trait(m, id, IR_TERMINATOR | IR_CONSTRUCT | IR_WRITES) && !ir_is_global(m, ir_enclosing(m, id)))
        raise_need(f, ir_enclosing(m, id), need);
    for (uint32_t i = 0; ir_op_of(m, id) != IR_OP_JUMP && i < ir_operand_count(m, id); i++)
        raise_need(f, ir_operand(m, id, i), need);
}

ir_precisions ir_find_precisions(const ir_module *m, bool relaxes_all)
{
    finder f = {m, ir_scratch_zeroed(m->context, m->node_count, 1), .relaxes_all = relaxes_all};
    find_output_roots(&f);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            find_roots(&f, id);
    if (f.work.count) {
        f.first = ir_scratch_zeroed(m->context, m->node_count, sizeof *f.first);
        IR_PUSH(m->context, &f.influences, (influence){0});
        IR_FOR_EACH(m, function, IR_FUNCTIONS)
            IR_WALK(m, id, function)
                note_influences(&f, id, function);
        while (f.work.count)
            spread(&f, ir_pop(&f.work));
    }
    return (ir_precisions){f.needs, m->node_count, relaxes_all};
}

bool ir_is_pinned(const ir_precisions *precisions, ir_id id)
{
    return id < precisions->count && precisions->needs[id] == PINNED;
}

bool ir_is_relaxed(const ir_precisions *precisions, const ir_module *m, ir_id id)
{
    if (ir_has_flag(m, id, IR_RELAXED))
        return !ir_is_pinned(precisions, id);
    return precisions->relaxes_all && id < precisions->count && precisions->needs[id] == NO_NEED;
}
