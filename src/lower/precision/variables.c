/*
 * Keeps relaxed variables in 16 bits: numbers, vectors, matrices, and arrays of those.
 *
 * Needs:  nothing. It takes variables that are only loaded and stored; a whole array only from a constant.
 * Leaves: a narrowing before each store and a widening after each load.
 */
#include "ir/control.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/passes.h"
#include "lower/precision/narrow.h"

/* The bits of the parameters. */
enum { MODE_FUNCTION = 1, MODE_PRIVATE = 2, MODE_WORKGROUP = 4 };
enum { TYPE_FLOAT = 1, TYPE_INT = 2 };

/* A pointer's `scratch` is the variable that it leads into, for as long as that variable's own is. */
typedef struct chooser {
    ir_module *m;
    const ir_lower_mediump_vars_arguments *arguments;
    ir_words candidates;
} chooser;

static bool is_chosen(const ir_module *m, ir_id pointer)
{
    return ir_at(m, ir_at(m, pointer)->scratch)->scratch;
}

static bool is_constant_in_range(const ir_module *m, ir_id value)
{
    return ir_is_known_or_undefined(m, value) && ir_fit_in_16_bits(m, value) != IR_OUT_OF_RANGE;
}

static void consider(chooser *c, ir_id variable)
{
    ir_module *m = c->m;
    uint32_t storage = ir_storage(m, variable);
    uint32_t mode = storage == SpvStorageClassFunction    ? MODE_FUNCTION
                    : storage == SpvStorageClassPrivate   ? MODE_PRIVATE
                    : storage == SpvStorageClassWorkgroup ? MODE_WORKGROUP
                                                          : 0;
    if (!(c->arguments->modes & mode) || !ir_pointee(m, variable) || ir_has_flag(m, variable, IR_VOLATILE))
        return;
    ir_shape shape = ir_leaf_shape(m, ir_pointee(m, variable));
    bool is_float = shape.kind == IR_KIND_FLOAT;
    ir_id initializer = ir_operand(m, variable, 0);
    if (shape.bits != 32 || !(c->arguments->types & (is_float ? TYPE_FLOAT : TYPE_INT)) ||
        !(ir_has_flag(m, variable, IR_RELAXED) || (is_float && c->arguments->all)) ||
        (initializer && !is_constant_in_range(m, initializer)) || ir_is_exported(m, variable))
        return;
    ir_at(m, variable)->scratch = variable;
    ir_push(m->context, &c->candidates, variable);
}

/* Shaders keep a float's bits in a mediump integer by mistake, and get away with it on desktop drivers. */
static bool is_float_as_integer(const ir_module *m, ir_id value)
{
    return ir_op_of(m, value) == IR_OP_BITCAST && ir_shape_of(m, value).kind == IR_KIND_INT &&
           ir_shape_of(m, ir_operand(m, value, 0)).kind == IR_KIND_FLOAT;
}

static bool can_narrow_use(const ir_module *m, ir_id user)
{
    ir_op op = ir_op_of(m, user);
    if ((op != IR_OP_LOAD && op != IR_OP_STORE) || ir_has_flag(m, user, IR_VOLATILE) || ir_literal_count(m, user))
        return op == IR_OP_ELEMENT;
    if (op == IR_OP_STORE && ir_is_known_or_undefined(m, ir_operand(m, user, 1)))
        return is_constant_in_range(m, ir_operand(m, user, 1));
    if (op == IR_OP_STORE && is_float_as_integer(m, ir_operand(m, user, 1)))
        return false;
    return ir_op_of(m, ir_pointee(m, ir_operand(m, user, 0))) != IR_OP_TYPE_ARRAY;
}

static void check_uses(ir_module *m, ir_id user)
{
    for (uint32_t i = 0; i < ir_operand_count(m, user); i++) {
        ir_id variable = ir_at(m, ir_operand(m, user, i))->scratch;
        if (variable && (i || !can_narrow_use(m, user)))
            ir_at(m, variable)->scratch = IR_NONE;
        else if (variable && ir_op_of(m, user) == IR_OP_ELEMENT)
            ir_at(m, user)->scratch = variable;
    }
}

static void narrow_pointer(ir_module *m, ir_id pointer)
{
    ir_id pointee = ir_resized_type(m, ir_pointee(m, pointer), 16);
    ir_id type = ir_pointer_type(m, ir_storage(m, pointer), pointee);
    ir_at(m, pointer)->type = type;
    ir_at(m, pointer)->flags &= ~(uint32_t)IR_RELAXED;
}

static ir_id narrow_access(ir_builder *b, ir_id id, const void *user)
{
    (void)user;
    ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    if ((op != IR_OP_ELEMENT && op != IR_OP_LOAD && op != IR_OP_STORE) || !is_chosen(m, ir_operand(m, id, 0)))
        return id;
    if (op == IR_OP_ELEMENT) {
        narrow_pointer(m, id);
    } else if (op == IR_OP_STORE) {
        ir_id value = ir_build_narrowing(b, ir_operand(m, id, 1));
        ir_set_operand(m, id, 1, value);
    } else {
        ir_id load = ir_duplicate(m, id);
        ir_at(m, load)->type = ir_pointee(m, ir_operand(m, id, 0));
        ir_at(m, load)->flags &= ~(uint32_t)IR_RELAXED;
        return ir_build_widening(b, ir_build_node(b, load));
    }
    return id;
}

static bool narrow_variables(const chooser *c)
{
    ir_module *m = c->m;
    ir_precisions precisions = ir_find_precisions(m, c->arguments->all);
    bool changed = false;
    for (uint32_t i = 0; i < c->candidates.count; i++) {
        ir_id variable = c->candidates.items[i];
        if (!is_chosen(m, variable) || !ir_is_relaxed(&precisions, m, variable)) {
            ir_at(m, variable)->scratch = IR_NONE;
            continue;
        }
        narrow_pointer(m, variable);
        if (ir_operand(m, variable, 0)) {
            ir_id initializer = ir_narrow_constant(m, ir_operand(m, variable, 0));
            ir_set_operand(m, variable, 0, initializer);
        }
        changed = true;
    }
    return changed;
}

bool ir_lower_mediump_vars(ir_module *m, const ir_lower_mediump_vars_arguments *arguments)
{
    if (!ir_may_lower_precision(m))
        return false;
    chooser c = {m, arguments, {0}};
    ir_clear_scratch(m);
    IR_FOR_EACH(m, global, IR_GLOBALS)
        if (ir_op_of(m, global) == IR_OP_VARIABLE)
            consider(&c, global);
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        ir_id id = ir_next(m, ir_first_region(m, function));
        for (; ir_op_of(m, id) == IR_OP_PARAM || ir_op_of(m, id) == IR_OP_VARIABLE; id = ir_next(m, id))
            if (ir_op_of(m, id) == IR_OP_VARIABLE)
                consider(&c, id);
    }
    if (!c.candidates.count)
        return false;
    IR_FOR_EACH(m, global, IR_GLOBALS)
        check_uses(m, global);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            check_uses(m, id);
    if (!narrow_variables(&c))
        return false;
    ir_rewrite_each(m, IR_OP_NONE, narrow_access, NULL);
    return true;
}
