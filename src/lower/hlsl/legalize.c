/*
 * HLSL treats resources as values, and its front ends leave it to an optimiser to find the global one behind each use.
 *
 * Needs:  nothing.
 * Leaves: no call, no local or phi that holds a resource, and interpolations of inputs. Loops that ask are unrolled.
 */
#include "analysis/pointers.h"
#include "ir/carried.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "ir/signature.h"
#include "lower/hlsl/choices.h"
#include "lower/passes.h"
#include "opt/exhaustive.h"
#include "opt/variables_to_ssa.h"

enum { MOST_ROUNDS = 32, MOST_PARTS = 64 };

static bool holds_handles(const ir_module *m, ir_id value)
{
    return ir_type_has_trait(m, ir_type_of(m, value), IR_TYPE_OPAQUE) && ir_part_count(m, ir_type_of(m, value));
}

/* Sends a phi's values through a variable that is read part by part, and so will be split. */
static void demote_phi(ir_module *m, ir_id function, ir_id target, ir_id phi, uint32_t place)
{
    ir_id type = ir_type_of(m, phi);
    ir_id pointer_type = ir_pointer_type(m, SpvStorageClassFunction, type);
    ir_id variable = ir_create(m, IR_RECIPE(.op = IR_OP_VARIABLE, .type = pointer_type, IR_OPERANDS(IR_NONE)));
    ir_add_local(m, function, variable);
    ir_id nothing = ir_undef(m, type);
    ir_builder b = ir_builder_before(m, ir_skip_phis(m, target));
    ir_id parts[MOST_PARTS];
    uint32_t count = ir_part_count(m, type);
    for (uint32_t i = 0; i < count; i++) {
        ir_id part = ir_build_part_pointer(&b, variable, i);
        parts[i] = ir_build_load(&b, part);
    }
    ir_id value =
        ir_build(&b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = type, .operands = parts, .operand_count = count));
    IR_FOR_EACH_EDGE(m, edge, target) {
        ir_builder_move(&b, edge == target ? ir_parent(m, target) : edge);
        ir_build(&b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(variable, ir_operand(m, edge, place))));
        ir_set_operand(m, edge, place, nothing);
    }
    /* The edges keep their place, so an unused phi must too. */
    ir_add_phi(m, ir_previous(m, phi), type);
    ir_replace(m, phi, value);
}

static bool demote_aggregate_phis(ir_module *m)
{
    bool changed = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, target, function) {
            if (ir_op_of(m, target) != IR_OP_REGION && !ir_has_trait(m, target, IR_CONSTRUCT))
                continue;
            uint32_t place = 0;
            for (ir_id phi = ir_next(m, target); ir_op_of(m, phi) == IR_OP_PHI; place++) {
                ir_id next = ir_next(m, phi);
                if (holds_handles(m, phi) && ir_part_count(m, ir_type_of(m, phi)) <= MOST_PARTS) {
                    demote_phi(m, function, target, phi, place);
                    changed = true;
                }
                phi = next;
            }
        }
    }
    return changed;
}

/* Follows extracts back to a load from this storage, and gives a pointer to the same part. Else gives IR_NONE. */
static ir_id build_origin(ir_builder *b, ir_id value, uint32_t storage, uint32_t depth)
{
    const ir_module *m = b->m;
    if (ir_op_of(m, value) == IR_OP_LOAD)
        return ir_storage(m, ir_operand(m, value, 0)) == storage && ir_pointee(m, ir_operand(m, value, 0))
                   ? ir_operand(m, value, 0)
                   : IR_NONE;
    if (ir_op_of(m, value) != IR_OP_EXTRACT || depth == IR_MAX_TYPE_DEPTH)
        return IR_NONE;
    ir_id pointer = build_origin(b, ir_operand(m, value, 0), storage, depth + 1);
    for (uint32_t i = 0; pointer && i < ir_literal_count(m, value); i++)
        pointer = ir_build_part_pointer(b, pointer, ir_literal(m, value, i));
    return pointer;
}

static ir_id load_one_resource(ir_builder *b, ir_id extract, const void *user)
{
    (void)user;
    ir_id pointer = holds_handles(b->m, ir_operand(b->m, extract, 0))
                        ? build_origin(b, extract, SpvStorageClassUniformConstant, 0)
                        : IR_NONE;
    return pointer ? ir_build(b, IR_RECIPE(.op = IR_OP_LOAD, .type = ir_type_of(b->m, extract), IR_OPERANDS(pointer)))
                   : extract;
}

/* Follows derefs to a copy of a global array, and gives the same place in the original. Else gives IR_NONE. */
static ir_id build_original(ir_builder *b, ir_id pointer, const ir_words *originals)
{
    ir_module *m = b->m;
    if (ir_op_of(m, pointer) != IR_OP_ELEMENT && ir_op_of(m, pointer) != IR_OP_MEMBER) {
        ir_id original = ir_table_get(originals, pointer);
        return original == pointer ? IR_NONE : original;
    }
    ir_id base = build_original(b, ir_operand(m, pointer, 0), originals);
    if (!base)
        return IR_NONE;
    ir_id type = ir_pointer_type(m, SpvStorageClassUniformConstant, ir_pointee(m, pointer));
    ir_id copy = ir_duplicate(m, pointer);
    ir_at(m, copy)->type = type;
    ir_set_operand(m, copy, 0, base);
    return ir_build_node(b, copy);
}

static ir_id load_original(ir_builder *b, ir_id load, const void *originals)
{
    ir_id pointer = build_original(b, ir_operand(b->m, load, 0), originals);
    if (pointer) {
        ir_set_operand(b->m, load, 0, pointer);
        b->changed = true;
    }
    return load;
}

/* The global array of which this instruction stores a copy, or IR_NONE. */
static ir_id stored_original(const ir_module *m, ir_id id)
{
    ir_id value = ir_op_of(m, id) == IR_OP_STORE ? ir_operand(m, id, 1) : IR_NONE;
    ir_id source = ir_op_of(m, value) == IR_OP_LOAD && holds_handles(m, value) ? ir_operand(m, value, 0) : IR_NONE;
    return ir_op_of(m, source) == IR_OP_VARIABLE && ir_storage(m, source) == SpvStorageClassUniformConstant &&
                   ir_pointee(m, source) == ir_type_of(m, value)
               ? source
               : IR_NONE;
}

/* An array that is passed by value arrives as a copy. Reading the original keeps a run-time index out of a switch. */
static bool forward_array_copies(ir_module *m)
{
    ir_words originals = {0}; /* By local variable: the one global that it holds, or itself. */
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, id, function) {
            ir_op op = ir_op_of(m, id);
            bool only_reads = op == IR_OP_LOAD || op == IR_OP_ELEMENT || op == IR_OP_MEMBER;
            for (uint32_t i = 0; !only_reads && i < ir_operand_count(m, id); i++) {
                ir_id root = ir_pointer_root(m, ir_operand(m, id, i));
                if (ir_op_of(m, root) != IR_OP_VARIABLE || ir_is_global(m, root))
                    continue;
                ir_id source = !i && ir_operand(m, id, 0) == root ? stored_original(m, id) : IR_NONE;
                ir_id known = ir_table_get(&originals, root);
                ir_table_set(m->context, &originals, root, source && (!known || known == source) ? source : root);
            }
        }
    }
    return ir_rewrite_each(m, IR_OP_LOAD, load_original, &originals);
}

/* The reader carries an interpolation of a value. Lanes that were picked from the input are picked from the result. */
static ir_id interpolate_input(ir_builder *b, ir_id id, const void *user)
{
    (void)user;
    ir_module *m = b->m;
    if (ir_carried_opcode(m, id) != SpvOpExtInst || ir_operand_count(m, id) < 3 ||
        ir_op_of(m, ir_operand(m, id, 0)) != IR_OP_STRING || !ir_text_is(m, ir_operand(m, id, 0), "GLSL.std.450") ||
        ir_op_of(m, ir_operand(m, id, 1)) != IR_OP_LITERAL)
        return id;
    uint32_t kind = ir_literal(m, ir_operand(m, id, 1), 0) - SpvGlsl_InterpolateAtCentroid;
    if (kind > 2 || ir_operand_count(m, id) != (kind ? 4U : 3U))
        return id;
    ir_id value = ir_operand(m, id, 2);
    ir_id whole = ir_op_of(m, value) == IR_OP_SHUFFLE ? ir_operand(m, value, 0) : value;
    bool has_one_source =
        whole == value || ir_operand(m, value, 1) == whole || ir_op_of(m, ir_operand(m, value, 1)) == IR_OP_UNDEF;
    const ir_id operands[] = {build_origin(b, whole, SpvStorageClassInput, 0), ir_operand(m, id, kind ? 3 : 2)};
    ir_id result = ir_create(m, IR_RECIPE(.op = (ir_op)(IR_OP_AT_CENTROID + kind), .type = ir_type_of(m, whole),
                                          .operands = operands, .operand_count = kind ? 2 : 1));
    if (!operands[0] || !has_one_source || ir_type_of(m, value) != ir_type_of(m, id) || ir_check_signature(m, result))
        ir_fail(m->context, SHALE_ERROR_INVALID, ir_origin_offset(m, id),
                "only an input can be interpolated, and this value is not just one");
    result = ir_build_node(b, result);
    if (whole == value)
        return result;
    ir_id shuffle = ir_duplicate(m, value);
    ir_set_operand(m, shuffle, 0, result);
    if (ir_operand(m, value, 1) == whole)
        ir_set_operand(m, shuffle, 1, result);
    return ir_build_node(b, shuffle);
}

/* glslang gives no layout to the block of a counter that it first meets as a parameter. */
static bool lacks_layout(const ir_module *m, ir_id variable)
{
    ir_id type = ir_pointee(m, variable);
    return (ir_storage(m, variable) == SpvStorageClassUniform ||
            ir_storage(m, variable) == SpvStorageClassStorageBuffer) &&
           ir_op_of(m, type) == IR_OP_TYPE_STRUCT && ir_part_count(m, type) == 1 &&
           !ir_find_decoration(m, type, IR_ANY_MEMBER, SpvDecorationOffset);
}

/* An unused counter of that kind, or a static variable for resources. Neither is an interface to preserve. */
static bool is_placeholder(const ir_module *m, ir_id global, const ir_words *is_used)
{
    return ir_op_of(m, global) == IR_OP_VARIABLE && !ir_table_get(is_used, global) &&
           (lacks_layout(m, global) || (ir_storage(m, global) == SpvStorageClassPrivate &&
                                        ir_type_has_trait(m, ir_pointee(m, global), IR_TYPE_OPAQUE)));
}

/* As private variables, they go with the other dead globals. */
static bool disown_placeholders(ir_module *m)
{
    ir_words is_used = {0};
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
                ir_table_set(m->context, &is_used, ir_operand(m, id, i), true);
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        uint32_t kept = 2;
        for (uint32_t i = 2; i < ir_operand_count(m, entry); i++)
            if (!is_placeholder(m, ir_operand(m, entry, i), &is_used))
                ir_set_operand(m, entry, kept++, ir_operand(m, entry, i));
        ir_truncate_operands(m, entry, kept);
    }
    bool changed = false;
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        if (is_placeholder(m, global, &is_used)) {
            ir_id type = ir_pointer_type(m, SpvStorageClassPrivate, ir_pointee(m, global));
            ir_at(m, global)->type = type;
            changed = true;
        }
    }
    return changed;
}

static bool lay_out_counters(ir_module *m)
{
    bool changed = false;
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        if (ir_op_of(m, global) == IR_OP_VARIABLE && lacks_layout(m, global)) {
            ir_add_note(m, ir_pointee(m, global),
                        IR_RECIPE(.op = IR_OP_DECORATION, IR_LITERALS(0, SpvDecorationOffset, 0)));
            changed = true;
        }
    }
    return changed;
}

/* An atomic names its image by pointer, which would keep a local in memory. Within this pass it takes the value. */
static ir_id detach_texel_pointer(ir_builder *b, ir_id id, const void *user)
{
    (void)user;
    ir_id pointer = ir_operand(b->m, id, 0);
    if (ir_storage(b->m, pointer) == SpvStorageClassFunction || ir_storage(b->m, pointer) == SpvStorageClassPrivate) {
        ir_id image = ir_build_load(b, pointer);
        ir_set_operand(b->m, id, 0, image);
        b->changed = true;
    }
    return id;
}

static ir_id attach_texel_pointer(ir_builder *b, ir_id id, const void *user)
{
    (void)user;
    ir_id image = ir_operand(b->m, id, 0);
    if (ir_is_pointer(b->m, image))
        return id;
    ir_id pointer = build_origin(b, image, SpvStorageClassUniformConstant, 0);
    if (!pointer)
        ir_fail(b->m->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(b->m, id),
                "cannot tell which global image this atomic works on");
    ir_set_operand(b->m, id, 0, pointer);
    return id;
}

static bool clean_up(ir_module *m, const ir_pass_options *options)
{
    bool changed = ir_simplify(m, options);
    changed |= ir_rewrite_each(m, IR_OP_EXTRACT, load_one_resource, NULL);
    return ir_dead_code(m, options) || changed;
}

static bool resolve_locals(ir_module *m, const ir_pass_options *options)
{
    bool changed = false;
    bool again = true;
    for (uint32_t round = 0; again && round < MOST_ROUNDS; round++) {
        const ir_scratch_mark mark = ir_scratch_save(m->context);
        again = demote_aggregate_phis(m);
        again |= forward_array_copies(m);
        again |= ir_split_variables(m, options);
        again |= ir_promote_variables(m, IR_FIRST_FREE_ID);
        again |= clean_up(m, options);
        again = again || ir_unroll_exhaustively(m) || ir_switch_on_local_indices(m);
        ir_scratch_restore(m->context, mark);
        changed |= again;
    }
    return changed;
}

bool ir_legalize_hlsl(ir_module *m, const ir_legalize_hlsl_arguments *arguments)
{
    if (ir_is_kernel_module(m))
        return false;
    const ir_pass_options *options = arguments->options;
    bool changed = ir_inline_exhaustively(m, true);
    changed |= ir_rewrite_each(m, IR_OP_TEXEL_POINTER, detach_texel_pointer, NULL);
    changed |= ir_localize_variables(m, options);
    changed |= resolve_locals(m, options);
    changed |= ir_rewrite_each(m, IR_OP_CARRIED, interpolate_input, NULL);
    changed |= ir_switch_on_handles(m);
    changed |= ir_dead_code(m, options);
    ir_rewrite_each(m, IR_OP_TEXEL_POINTER, attach_texel_pointer, NULL);
    changed |= clean_up(m, options);
    changed |= ir_lower_samplers(m, &(ir_lower_samplers_arguments){options});
    changed |= disown_placeholders(m);
    changed |= lay_out_counters(m);
    return ir_dead_globals(m, options) || changed;
}
