/*
 * Passes that change only what is said about code: precision, reflection, descriptor sets and reconvergence.
 *
 * Needs:  nothing.
 * Leaves: the same computation, less debug printf after strip-nonsemantic.
 */
#include "ir/calls.h"
#include "ir/carried.h"
#include "ir/control.h"
#include "ir/debug.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "ir/stages.h"
#include "lower/passes.h"
#include "opt/strip_debug.h"

static bool is_float32(const ir_module *m, ir_id value)
{
    ir_id type = ir_type_of(m, value);
    ir_shape shape = ir_shape_of_type(m, ir_op_of(m, type) == IR_OP_TYPE_MATRIX ? ir_operand(m, type, 0) : type);
    return shape.kind == IR_KIND_FLOAT && shape.bits == 32;
}

static ir_id relax(ir_builder *b, ir_id id, const void *user)
{
    (void)user;
    ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    if (!ir_can_have_notes(m, id) || op == IR_OP_PARAM || op == IR_OP_BITCAST || ir_has_trait(m, id, IR_WRITES))
        return id;
    bool compares = ir_has_trait(m, id, IR_PER_LANE) && ir_shape_of(m, id).kind == IR_KIND_BOOL &&
                    ir_operand_count(m, id) == 2 && is_float32(m, ir_operand(m, id, 0));
    if ((compares || is_float32(m, id)) && !ir_has_flag(m, id, IR_RELAXED)) {
        ir_at(m, id)->flags |= IR_RELAXED;
        b->changed = true;
    }
    return id;
}

bool ir_relax_floats(ir_module *m, const ir_relax_floats_arguments *arguments)
{
    (void)arguments;
    return !ir_is_kernel_module(m) && ir_rewrite_each(m, IR_OP_NONE, relax, NULL);
}

static bool remove_extension(ir_module *m, const char *name)
{
    bool changed = false;
    IR_FOR_EACH_SAFE(m, item, IR_HEADER) {
        if (ir_op_of(m, item) == IR_OP_EXTENSION && ir_text_is(m, item, name)) {
            ir_remove(m, item);
            changed = true;
        }
    }
    return changed;
}

static bool is_reflection(const ir_module *m, ir_id note)
{
    if (ir_op_of(m, note) != IR_OP_DECORATION && ir_op_of(m, note) != IR_OP_TEXT_DECORATION)
        return false;
    uint32_t decoration = ir_literal(m, note, 1);
    return decoration == SpvDecorationUserSemantic || decoration == SpvDecorationUserTypeGOOGLE ||
           decoration == SpvDecorationCounterBuffer;
}

/* A location that has only a file comes from OpLine, and stays. */
static bool is_debug_info(const ir_module *m, ir_id note)
{
    return ir_is_debug_note(m, note) || (ir_op_of(m, note) == IR_OP_LOCATION && ir_operand_count(m, note) > 1);
}

static ir_id drop_nonsemantic(ir_builder *b, ir_id id, const void *user)
{
    (void)user;
    const ir_module *m = b->m;
    bool is_dropped = ir_carried_opcode(m, id) == SpvOpExtInst && ir_type_of(m, id) == IR_VOID &&
                      ir_op_of(m, ir_operand(m, id, 0)) == IR_OP_STRING &&
                      ir_text_begins(m, ir_operand(m, id, 0), "NonSemantic.");
    return is_dropped ? IR_NONE : id;
}

bool ir_strip_nonsemantic(ir_module *m, const ir_strip_nonsemantic_arguments *arguments)
{
    (void)arguments;
    bool changed = ir_strip_notes(m, is_reflection);
    changed |= ir_rewrite_each(m, IR_OP_CARRIED, drop_nonsemantic, NULL);
    changed |= remove_extension(m, "SPV_GOOGLE_hlsl_functionality1");
    changed |= remove_extension(m, "SPV_GOOGLE_user_type");
    IR_FOR_EACH_SAFE(m, item, IR_HEADER) {
        if (ir_op_of(m, item) == IR_OP_DEBUG_INFO && ir_text_begins(m, ir_operand(m, item, 0), "NonSemantic.")) {
            ir_strip_notes(m, is_debug_info);
            ir_remove(m, item);
            changed = true;
        }
    }
    return changed;
}

bool ir_move_descriptor_set(ir_module *m, const ir_move_descriptor_set_arguments *arguments)
{
    bool changed = false;
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        ir_id note = ir_find_decoration(m, global, IR_WHOLE, SpvDecorationDescriptorSet);
        if (note && ir_literal_count(m, note) > 2 && ir_literal(m, note, 2) == arguments->from &&
            arguments->from != arguments->to) {
            ir_literals(m, note)[2] = (uint32_t)arguments->to;
            changed = true;
        }
    }
    return changed;
}

static bool asks_to_reconverge(const ir_module *m, ir_id note)
{
    return ir_op_of(m, note) == IR_OP_MODE && ir_literal(m, note, 0) == SpvExecutionModeMaximallyReconvergesKHR;
}

/* Vulkan allows no promise of reconvergence where a ray-tracing instruction may regroup the invocations. */
static bool may_regroup(const ir_module *m, ir_id entry)
{
    if (!ir_is_ray_stage(ir_literal(m, entry, 0)))
        return false;
    ir_words functions = ir_functions_below(m->context, m, ir_operand(m, entry, 0));
    for (uint32_t i = 0; i < functions.count; i++) {
        IR_WALK(m, item, functions.items[i]) {
            uint32_t opcode = ir_carried_opcode(m, item);
            if (ir_is_shader_call(m, item) || opcode == SpvOpReportIntersectionKHR)
                return true;
        }
    }
    return false;
}

bool ir_set_reconvergence(ir_module *m, const ir_set_reconvergence_arguments *arguments)
{
    static const char extension[] = "SPV_KHR_maximal_reconvergence";
    if (!arguments->maximal) {
        bool changed = ir_strip_notes(m, asks_to_reconverge);
        return remove_extension(m, extension) || changed;
    }
    bool changed = false;
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        ir_id function = ir_operand(m, entry, 0);
        if (!ir_is_kernel_module(m) && !ir_find_mode(m, function, SpvExecutionModeMaximallyReconvergesKHR) &&
            !may_regroup(m, entry)) {
            ir_add_note(m, function, IR_RECIPE(.op = IR_OP_MODE, IR_LITERALS(SpvExecutionModeMaximallyReconvergesKHR)));
            ir_add_extension(m, extension);
            changed = true;
        }
    }
    return changed;
}
