/*
 * In local, private and shared variables, a 64-bit scalar becomes a pair of words, and a vector or a matrix an array,
 * so that every path to a part stays as it is. A variable stays if its address goes anywhere else.
 */
#include "base/map.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/wide/words.h"

enum { MOST_ACCESSED_PARTS = 256 };

/* A pointer's `scratch` is the variable that it points into. That of a variable that must stay is 0. */
typedef struct retyper {
    ir_module *m;
    ir_map *narrowed; /* Types and constants. */
} retyper;

static ir_id narrow_type(const retyper *r, ir_id type)
{
    ir_module *m = r->m;
    ir_op op = ir_op_of(m, type);
    if (ir_shape_of_type(m, type).bits == 64)
        return ir_pairs_type(m, ir_shape_of_type(m, type).lanes);
    if (op != IR_OP_TYPE_MATRIX && op != IR_OP_TYPE_ARRAY && op != IR_OP_TYPE_STRUCT)
        return type;
    if (ir_map_get(r->narrowed, type))
        return ir_map_get(r->narrowed, type);
    ir_words parts = {0};
    bool differs = false;
    for (uint32_t i = 0; i < ir_operand_count(m, type); i++) {
        ir_push(m->context, &parts, narrow_type(r, ir_operand(m, type, i)));
        differs |= parts.items[i] != ir_operand(m, type, i);
    }
    if (op == IR_OP_TYPE_MATRIX)
        ir_push(m->context, &parts, ir_constant_u32(m, ir_part_count(m, type)));
    bool is_struct = op == IR_OP_TYPE_STRUCT;
    ir_id narrow = !differs
                       ? type
                       : ir_intern(m, IR_RECIPE(is_struct ? op : IR_OP_TYPE_ARRAY, is_struct ? IR_DISTINCT : 0, IR_NONE,
                                                parts.items, parts.count, (const uint32_t[]){0}, !is_struct));
    ir_map_set(m->context, r->narrowed, type, narrow);
    return narrow;
}

/* The constant is known or undefined. */
static ir_id narrow_constant(const retyper *r, ir_id value)
{
    ir_module *m = r->m;
    ir_id type = narrow_type(r, ir_type_of(m, value));
    ir_op op = ir_op_of(m, value);
    if (type == ir_type_of(m, value))
        return value;
    if (op == IR_OP_CONSTANT)
        return ir_constant_from_lanes(m, type, (const uint64_t[]){ir_literal(m, value, 0), ir_literal(m, value, 1)});
    if (op != IR_OP_COMPOSITE)
        return op == IR_OP_NULL ? ir_null(m, type) : ir_undef(m, type);
    if (!ir_map_get(r->narrowed, value)) {
        ir_words parts = {0};
        for (uint32_t i = 0; i < ir_operand_count(m, value); i++)
            ir_push(m->context, &parts, narrow_constant(r, ir_operand(m, value, i)));
        ir_map_set(m->context, r->narrowed, value, ir_composite(m, type, parts.items, parts.count));
    }
    return ir_map_get(r->narrowed, value);
}

/* Takes the parts that an access of this type comes to out of `budget`, and gives whether that was enough. */
static bool can_split(const retyper *r, ir_id type, uint32_t *budget)
{
    if (!*budget)
        return false;
    --*budget;
    if (ir_shape_of_type(r->m, type).kind || narrow_type(r, type) == type)
        return true;
    for (uint32_t i = 0; i < ir_part_count(r->m, type); i++)
        if (!can_split(r, ir_part_type(r->m, type, i), budget))
            return false;
    return ir_part_count(r->m, type);
}

static bool is_candidate(const retyper *r, ir_id variable)
{
    const ir_module *m = r->m;
    ir_id type = ir_pointee(m, variable);
    ir_id initializer = ir_operand(m, variable, 0);
    uint32_t storage = ir_storage(m, variable);
    bool is_own = storage == SpvStorageClassFunction || storage == SpvStorageClassPrivate ||
                  (storage == SpvStorageClassWorkgroup && !ir_is_physical_storage(m, storage) &&
                   !ir_declares_capability(m, SpvCapabilityWorkgroupMemoryExplicitLayoutKHR));
    return is_own && type && narrow_type(r, type) != type && !ir_is_exported(m, variable) &&
           (!initializer || ir_is_known(m, initializer) || ir_op_of(m, initializer) == IR_OP_UNDEF);
}

/* Gives whether it is a variable that may change. */
static bool note_uses(const retyper *r, ir_id id)
{
    ir_module *m = r->m;
    ir_op op = ir_op_of(m, id);
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id pointer = ir_operand(m, id, i);
        ir_id variable = ir_at(m, pointer)->scratch;
        uint32_t budget = MOST_ACCESSED_PARTS;
        if (!variable || narrow_type(r, ir_pointee(m, pointer)) == ir_pointee(m, pointer))
            continue;
        if (op == IR_OP_MEMBER || op == IR_OP_ELEMENT)
            ir_at(m, id)->scratch = variable;
        else if (i || (op != IR_OP_LOAD && op != IR_OP_STORE) || !can_split(r, ir_pointee(m, pointer), &budget))
            ir_at(m, variable)->scratch = 0;
    }
    if (op != IR_OP_VARIABLE || !is_candidate(r, id))
        return false;
    ir_at(m, id)->scratch = id;
    return true;
}

static bool changes(const ir_module *m, ir_id pointer)
{
    return ir_at(m, ir_at(m, pointer)->scratch)->scratch;
}

static void retype_pointer(const retyper *r, ir_id pointer)
{
    ir_module *m = r->m;
    ir_id pointee = narrow_type(r, ir_pointee(m, pointer));
    if (pointee != ir_pointee(m, pointer)) {
        ir_id type = ir_pointer_type(m, ir_storage(m, pointer), pointee);
        ir_at(m, pointer)->type = type;
    } else {
        ir_at(m, pointer)->scratch = 0;
    }
    if (ir_op_of(m, pointer) == IR_OP_VARIABLE && ir_operand(m, pointer, 0)) {
        ir_id initializer = narrow_constant(r, ir_operand(m, pointer, 0));
        ir_set_operand(m, pointer, 0, initializer);
    }
}

/* Loads a value that had `type`, or stores `value`, as `access` does. */
static ir_id access_parts(ir_builder *b, ir_id access, ir_id pointer, ir_id type, ir_id value)
{
    ir_module *m = b->m;
    ir_id held = ir_pointee(m, pointer);
    if (held == type || ir_shape_of_type(m, type).lanes == 1) {
        ir_id stored = value && held != type ? ir_split_pair(b, value) : value;
        ir_id copy = ir_build_variant(b, access, value ? IR_NONE : held, 1, stored);
        ir_set_operand(m, copy, 0, pointer);
        if (ir_literal_count(m, copy) && pointer != ir_operand(m, access, 0))
            ir_at(m, copy)->literal_count = 0;
        return value ? IR_NONE : ir_build_cast(b, type, copy);
    }
    ir_words parts = {0};
    for (uint32_t i = 0; i < ir_part_count(m, type); i++) {
        ir_id part = ir_build_part_pointer(b, pointer, i);
        part = access_parts(b, access, part, ir_part_type(m, type, i), value ? ir_build_extract(b, value, i) : IR_NONE);
        ir_push(m->context, &parts, part);
    }
    if (value)
        return IR_NONE;
    return ir_build(
        b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = type, .operands = parts.items, .operand_count = parts.count));
}

static ir_id retype(ir_builder *b, ir_id id, const void *user)
{
    const ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    if (changes(m, id)) {
        retype_pointer(user, id);
        b->changed = true;
    }
    if ((op != IR_OP_LOAD && op != IR_OP_STORE) || !changes(m, ir_operand(m, id, 0)))
        return id;
    ir_id value = op == IR_OP_STORE ? ir_operand(m, id, 1) : IR_NONE;
    return access_parts(b, id, ir_operand(m, id, 0), ir_type_of(m, value ? value : id), value);
}

bool ir_split_wide_variables(ir_module *m)
{
    const retyper r = {m, &(ir_map){0}};
    ir_clear_scratch(m);
    bool any = false;
    IR_FOR_EACH(m, global, IR_GLOBALS)
        any |= note_uses(&r, global);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            any |= note_uses(&r, id);
    bool changed = false;
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        if (changes(m, global)) {
            retype_pointer(&r, global);
            changed = true;
        }
    }
    return (any && ir_rewrite_each(m, IR_OP_NONE, retype, &r)) || changed;
}
