/*
 * Splits a ray-tracing shader at each trace or call, into shaders that end where they make one.
 *
 * Needs:  inlining. A call in another function than the entry point's stays as it is.
 * Leaves: each call between a resume_in and a return, an entry point that goes on after each, and one variable that
 *         holds what they keep. Resume shaders may load more than they use, so dead-code should follow.
 *
 * The function is first cut after each call, and what is cut off is set aside as the call's tail. A resume shader is a
 * copy of a tail, and then of whatever its jumps lead to. Each enclosing construct becomes a block for that.
 */
#include "ir/control.h"
#include "ir/copy.h"
#include "ir/stages.h"
#include "lower/constructs.h"
#include "lower/passes.h"
#include "lower/stages/frame.h"
#include "lower/system/values.h"

#include <string.h>

typedef struct splitter {
    ir_module *m;
    ir_id function, stack;
    ir_call_frame frame;
    ir_copier copier;
    ir_id *tails;   /* By site: a region without an owner. */
    ir_words homes; /* By tail: the region that it was cut from. */
    ir_words loads; /* By node: the slot that it was loaded from. */
    ir_words targets, blocks;
} splitter;

static void end_region(ir_module *m, ir_id region, ir_op op)
{
    ir_append(m, region, ir_create(m, IR_RECIPE(.op = op)));
}

static ir_id declare_stack(ir_module *m, const ir_words *slots)
{
    ir_id type = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_STRUCT, .flags = IR_DISTINCT, .operands = slots->items,
                                        .operand_count = slots->count));
    ir_id pointer = ir_pointer_type(m, SpvStorageClassCallableDataKHR, type);
    ir_id stack = ir_create(m, IR_RECIPE(.op = IR_OP_VARIABLE, .type = pointer, IR_OPERANDS(IR_NONE)));
    ir_append(m, IR_GLOBALS, stack);
    return stack;
}

static void cut(splitter *s, uint32_t index)
{
    ir_module *m = s->m;
    ir_call_site site = s->frame.sites.items[index];
    ir_builder b = ir_builder_before(m, site.call);
    for (uint32_t i = 0; i < site.kept_count; i++) {
        ir_kept kept = s->frame.kept.items[site.first_kept + i];
        if (!kept.slot)
            continue;
        ir_id value = ir_op_of(m, kept.id) == IR_OP_VARIABLE ? ir_build_load(&b, kept.id) : kept.id;
        ir_id slot = ir_build_part_pointer(&b, s->stack, kept.slot - 1);
        ir_build_store(&b, slot, value);
    }
    ir_id number = ir_constant_u32(m, index + 1);
    if (ir_op_of(m, site.call) == IR_OP_RESUME_IN)
        ir_set_operand(m, site.call, 0, number);
    else
        ir_build(&b, IR_RECIPE(.op = IR_OP_RESUME_IN, IR_OPERANDS(number)));
    s->tails[index] = ir_create_region(m, NULL, 0);
    ir_table_set(m->context, &s->homes, s->tails[index], ir_parent(m, site.call));
    ir_move_rest(m, ir_next(m, site.call), s->tails[index]);
    end_region(m, ir_parent(m, site.call), IR_OP_RETURN);
}

static void restore(splitter *s, ir_call_site site, ir_id body)
{
    ir_module *m = s->m;
    const ir_kept *kept = s->frame.kept.items;
    for (uint32_t i = site.first_kept; i < site.first_kept + site.kept_count; i++)
        if (ir_op_of(m, kept[i].id) == IR_OP_VARIABLE && !ir_is_global(m, kept[i].id))
            ir_copy_instruction(&s->copier, kept[i].id, body);
    ir_builder b = ir_builder_before(m, site.call);
    b.before = body;
    for (uint32_t i = site.first_kept; i < site.first_kept + site.kept_count; i++) {
        ir_id id = kept[i].id;
        bool is_variable = ir_op_of(m, id) == IR_OP_VARIABLE;
        ir_id value = kept[i].slot ? ir_build_load(&b, ir_build_part_pointer(&b, s->stack, kept[i].slot - 1)) : IR_NONE;
        if (value && is_variable) {
            ir_build_store(&b, ir_copy_of(&s->copier, id), value);
        } else if (value) {
            ir_at(m, value)->flags |= ir_at(m, id)->flags & (IR_RELAXED | IR_NON_UNIFORM);
            ir_substitute(&s->copier, id, value);
            ir_table_set(m->context, &s->loads, value, kept[i].slot);
        } else if (!is_variable) {
            ir_copy_instruction(&s->copier, id, body);
        }
    }
}

/* Lists where the jumps in a tail and after it can go, from the nearest on. */
static void find_targets(splitter *s, ir_id region)
{
    ir_module *m = s->m;
    for (s->targets.count = 0;; region = ir_parent(m, ir_parent(m, region))) {
        region = ir_table_get(&s->homes, region) ? ir_table_get(&s->homes, region) : region;
        ir_id construct = ir_parent(m, region);
        if (construct == s->function)
            return;
        if (ir_op_of(m, construct) == IR_OP_LOOP)
            ir_push(m->context, &s->targets, region);
        for (ir_id next = ir_sibling(m, region); next && ir_next_jump(m, next); next = ir_sibling(m, next))
            ir_push(m->context, &s->targets, next);
        ir_push(m->context, &s->targets, construct);
    }
}

/* Gives `to` the phis that `from` has, and an edge takes them as its operands. */
static void pass_phis(ir_module *m, ir_id from, ir_id to, ir_id edge)
{
    uint32_t index = 0;
    IR_FOR_EACH_PHI(m, phi, from) {
        to = ir_add_phi(m, to, ir_type_of(m, phi));
        ir_at(m, to)->flags |= ir_at(m, phi)->flags & (IR_RELAXED | IR_NON_UNIFORM);
        ir_set_operand(m, edge, index++, to);
    }
}

/* The trip that the call was in ends at `block`. The whole loop follows, for the other trips. */
static void enter_loop(splitter *s, ir_id body, ir_id block)
{
    ir_module *m = s->m;
    ir_id loop = ir_parent(m, body);
    ir_id end = ir_copy_of(&s->copier, loop);
    ir_id copy = ir_copy_instruction(&s->copier, loop, ir_parent(m, block));
    pass_phis(m, body, block, ir_first_region(m, copy));
    if (!ir_next_jump(m, copy)) {
        end_region(m, ir_parent(m, block), IR_OP_UNREACHABLE);
        return;
    }
    ir_id exit = ir_create_jump(m, end, ir_operand_count(m, ir_next_jump(m, copy)));
    ir_append(m, ir_parent(m, block), exit);
    pass_phis(m, loop, copy, exit);
}

static void copy_continuation(splitter *s, ir_id tail, ir_id region)
{
    ir_module *m = s->m;
    for (uint32_t i = s->targets.count; i--;) {
        ir_id block = ir_create_construct(m, IR_OP_BLOCK, IR_NONE);
        ir_append(m, region, block);
        ir_substitute(&s->copier, s->targets.items[i], block);
        ir_table_set(m->context, &s->blocks, i, block);
        region = ir_first_region(m, block);
    }
    ir_copy_rest(&s->copier, ir_next(m, tail), region);
    for (uint32_t i = 0; i < s->targets.count; i++) {
        ir_id target = s->targets.items[i];
        ir_id block = s->blocks.items[i];
        if (!ir_next_jump(m, block))
            end_region(m, ir_parent(m, block), IR_OP_UNREACHABLE);
        else if (ir_op_of(m, ir_parent(m, target)) == IR_OP_LOOP)
            enter_loop(s, target, block);
        else
            ir_copy_rest(&s->copier, ir_next(m, target), ir_parent(m, block));
    }
}

/* What only passes through a shader stays in its slot. */
static void drop_needless_stores(splitter *s, ir_id function)
{
    ir_module *m = s->m;
    IR_WALK(m, id, function) {
        if (ir_op_of(m, id) != IR_OP_STORE)
            continue;
        ir_id slot = ir_operand(m, id, 0);
        if (ir_op_of(m, slot) == IR_OP_MEMBER && ir_operand(m, slot, 0) == s->stack &&
            ir_table_get(&s->loads, ir_operand(m, id, 1)) == ir_literal(m, slot, 0) + 1) {
            ir_remove(m, slot);
            ir_remove(m, id);
        }
    }
}

static ir_id make_resume_function(splitter *s, uint32_t index)
{
    ir_module *m = s->m;
    ir_call_site site = s->frame.sites.items[index];
    find_targets(s, s->tails[index]);
    if (s->targets.count + s->frame.deepest > IR_MAX_DEPTH)
        ir_refuse_shader_call(m, site.call, SHALE_ERROR_LIMIT, "this call is nested too deeply");
    ir_id function = ir_create_function(m, ir_type_of(m, s->function), 0);
    IR_FOR_EACH_NOTE(m, note, s->function) {
        if (ir_op_of(m, note) == IR_OP_MODE) {
            ir_id copy = ir_duplicate(m, note);
            ir_at(m, copy)->next = ir_at(m, function)->notes;
            ir_at(m, function)->notes = copy;
        }
    }
    restore(s, site, ir_first_region(m, function));
    copy_continuation(s, s->tails[index], ir_first_region(m, function));
    drop_needless_stores(s, function);
    return function;
}

static void add_resume_entry_point(ir_module *m, ir_id entry_point, uint32_t number, ir_id function)
{
    const char *text = ir_resume_name(m, m->context, entry_point, number);
    ir_id name = ir_string(m, text, strlen(text));
    ir_id entry = ir_duplicate(m, entry_point);
    ir_set_operand(m, entry, 0, function);
    ir_set_operand(m, entry, 1, name);
    ir_append(m, IR_ENTRY_POINTS, entry);
}

static bool split(ir_module *m, ir_id entry_point)
{
    splitter s = {m, ir_operand(m, entry_point, 0), .frame = ir_plan_call_frame(m, entry_point), .copier.m = m};
    uint32_t count = s.frame.sites.count;
    if (!count)
        return false;
    if (ir_operand_count(m, ir_type_of(m, s.function)) != 1 || ir_return_type(m, s.function) != IR_VOID)
        ir_refuse_shader_call(m, s.function, SHALE_ERROR_UNSUPPORTED, "the entry point takes or gives a value");
    uint64_t most_nodes = m->node_count + s.frame.budget;
    s.stack = s.frame.slots.count ? declare_stack(m, &s.frame.slots) : IR_NONE;
    ir_words entries = {0};
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        if (ir_operand(m, entry, 0) != s.function)
            continue;
        if (ir_find_resume_shader(m, m->context, entry, 1))
            ir_refuse_shader_call(m, entry, SHALE_ERROR_UNSUPPORTED, "the name of its first resume shader is in use");
        ir_push(m->context, &entries, entry);
        if (s.stack)
            ir_list_in_interface(m, entry, s.stack);
    }
    s.tails = ir_scratch(m->context, count, sizeof *s.tails);
    /* From the last, so that nothing moves twice. */
    for (uint32_t i = count; i--;)
        cut(&s, i);
    for (uint32_t i = 0; i < count; i++) {
        ir_id function = make_resume_function(&s, i);
        if (m->node_count > most_nodes)
            ir_refuse_shader_call(m, s.frame.sites.items[i].call, SHALE_ERROR_LIMIT,
                                  "the resume shaders grow too large");
        for (uint32_t k = 0; k < entries.count; k++)
            add_resume_entry_point(m, entries.items[k], i + 1, function);
    }
    for (uint32_t i = 0; i < count; i++)
        ir_discard_region(m, s.tails[i]);
    return true;
}

bool ir_lower_shader_calls(ir_module *m, const ir_lower_shader_calls_arguments *arguments)
{
    (void)arguments;
    bool changed = false;
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        ir_scratch_mark mark = ir_scratch_save(m->context);
        if (ir_is_ray_stage(ir_literal(m, entry, 0))) {
            /* Only values can be saved on the stack. */
            changed |= ir_registers_to_ssa(m, &(ir_registers_to_ssa_arguments){0});
            changed |= split(m, entry);
        }
        ir_scratch_restore(m->context, mark);
    }
    return changed;
}
