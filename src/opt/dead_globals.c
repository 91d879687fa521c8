/*
 * Removes the functions, variables and specialization constants that nothing reaches, and the capabilities that only
 * they needed. Types and plain constants need no pass: the writers leave out what is unused.
 *
 * Needs:  dead code, to find much.
 * Leaves: outputs, payloads and whatever else another stage or the API could miss.
 */
#include "ir/control.h"
#include "ir/memory.h"
#include "ir/notes.h"
#include "ir/types.h"
#include "opt/capabilities.h"
#include "opt/debug_info.h"
#include "opt/passes.h"

typedef struct collector {
    ir_module *m;
    bool *is_live;
    bool follows_types; /* They can only keep a specialization constant or a capability alive. */
    ir_words work;
    ir_feature_use used;
} collector;

static void mark(collector *c, ir_id id)
{
    id = ir_resolve(c->m, id);
    if (!c->is_live[id]) {
        c->is_live[id] = true;
        ir_push(c->m->context, &c->work, id);
    }
}

IR_HOT_INLINE void mark_parts(collector *c, ir_id id)
{
    const ir_node node = *ir_at(c->m, id);
    const bool *is_live = c->is_live;
    const ir_id *operands = c->m->words + node.words;
    c->used.ops[node.op] = true;
    if (IR_UNLIKELY(c->follows_types && !is_live[node.type]))
        mark(c, node.type);
    for (uint32_t i = 0; i < node.operand_count; i++)
        if (IR_UNLIKELY(!is_live[operands[i]]))
            mark(c, operands[i]);
}

static void mark_notes(collector *c, ir_id id)
{
    IR_FOR_EACH_NOTE(c->m, note, id)
        if (ir_operand_count(c->m, note) && !ir_is_debug_note(c->m, note))
            mark_parts(c, note);
}

static void mark_reachable(collector *c)
{
    const ir_module *m = c->m;
    while (c->work.count) {
        ir_id id = ir_pop(&c->work);
        mark_parts(c, id);
        mark_notes(c, id);
        ir_note_global_features(&c->used, m, id);
        if (ir_op_of(m, id) != IR_OP_FUNCTION)
            continue;
        IR_WALK(m, item, id) {
            /* A local value is met before its uses, so only globals ever get into `work`. */
            c->is_live[item] = true;
            mark_parts(c, item);
            if (ir_has_flag(m, item, IR_DISTINCT) || ir_op_of(m, item) == IR_OP_VARIABLE)
                mark_notes(c, item);
        }
    }
}

/* Merely declaring one of these makes a fragment shader run for every sample. */
static bool forces_sample_shading(const ir_module *m, ir_id variable)
{
    uint32_t builtin = ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationBuiltIn, 0);
    if (builtin == SpvBuiltInSampleId || builtin == SpvBuiltInSamplePosition)
        return true;
    return ir_find_decoration(m, variable, IR_WHOLE, SpvDecorationSample) ||
           ir_find_decoration(m, ir_pointee(m, variable), IR_ANY_MEMBER, SpvDecorationSample);
}

static bool is_root(const ir_module *m, ir_id global, const ir_pass_options *options)
{
    if (ir_op_of(m, global) == IR_OP_SPEC)
        return options->preserve_spec_constants;
    if (ir_is_exported(m, global) || ir_find_placement(m, global))
        return true;
    switch (ir_storage(m, global)) {
    case SpvStorageClassInput:
        return forces_sample_shading(m, global);
    case SpvStorageClassUniformConstant:
    case SpvStorageClassUniform:
    case SpvStorageClassStorageBuffer:
    case SpvStorageClassAtomicCounter:
    case SpvStorageClassPushConstant:
    case SpvStorageClassShaderRecordBufferKHR:
        return options->preserve_bindings;
    case SpvStorageClassWorkgroup:
        /* Explicitly laid-out blocks overlap, so one's initializer clears the others too. */
        return ir_operand(m, global, 0) && ir_declares_capability(m, SpvCapabilityWorkgroupMemoryExplicitLayoutKHR);
    case SpvStorageClassPrivate:
    case SpvStorageClassCrossWorkgroup:
        return false;
    default:
        return true;
    }
}

static void mark_roots(collector *c, const ir_pass_options *options)
{
    const ir_module *m = c->m;
    mark(c, ir_resolve(m, m->workgroup_size));
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        for (uint32_t i = options->preserve_interface ? ir_operand_count(m, entry) : 1; i--;)
            mark(c, ir_operand(m, entry, i));
    IR_FOR_EACH(m, global, IR_GLOBALS)
        if (is_root(m, global, options))
            mark(c, global);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        if (ir_is_exported(m, function))
            mark(c, function);
}

/* Lowered loads do not name the variables that declare them. */
static void mark_declarations(collector *c)
{
    const bool *ops = c->used.ops;
    bool has_inputs = ops[IR_OP_LOAD_INPUT] || ops[IR_OP_LOAD_VERTEX_INPUT] || ops[IR_OP_LOAD_INTERPOLATED];
    if (!has_inputs && !ops[IR_OP_SYSTEM_VALUE] && !ops[IR_OP_VOLATILE_VALUE])
        return;
    IR_FOR_EACH(c->m, global, IR_GLOBALS)
        if (ir_op_of(c->m, global) == IR_OP_VARIABLE && ir_storage(c->m, global) == SpvStorageClassInput &&
            (has_inputs || !ir_find_decoration(c->m, global, IR_WHOLE, SpvDecorationLocation)))
            mark(c, global);
    mark_reachable(c);
}

static void prune_interface(collector *c, ir_id entry)
{
    uint32_t kept = 2;
    for (uint32_t i = 2; i < ir_operand_count(c->m, entry); i++)
        if (c->is_live[ir_operand(c->m, entry, i)])
            ir_set_operand(c->m, entry, kept++, ir_operand(c->m, entry, i));
    ir_truncate_operands(c->m, entry, kept);
}

bool ir_dead_globals(ir_module *m, const ir_pass_options *options)
{
    collector c = {.m = m, .is_live = ir_scratch_zeroed(m->context, m->node_count, sizeof(bool))};
    c.is_live[IR_NONE] = true;
    c.follows_types = m->has_made[IR_OP_SPEC] || m->has_made[IR_OP_DEBUG] || ir_has_type_capabilities(m);
    mark_roots(&c, options);
    mark_reachable(&c);
    mark_declarations(&c);
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        prune_interface(&c, entry);
    ir_debug_forget(m, c.is_live);
    bool changed = false;
    for (ir_id list = IR_GLOBALS; list <= IR_FUNCTIONS; list++) {
        IR_FOR_EACH(m, item, list) {
            if (!c.is_live[item]) {
                ir_remove(m, item);
                changed = true;
            }
        }
    }
    return ir_trim_capabilities(m, &c.used) || changed;
}
