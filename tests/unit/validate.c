/* Faults that a pass can make but text cannot express. tests/ir/errors has the rest. */
#include "ir/validate.h"
#include "ir/constants.h"
#include "ir/control.h"
#include "text/text.h"

#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const char source[] = "func @f(%x: u32, %c: bool) -> u32 {\n"
                             "    %a = iadd %x, 1\n"
                             "    %r: u32 = if %c { exit %a } else { exit 2 }\n"
                             "    switch %x { case 0 { } case 1 { } default { } }\n"
                             "    %b = imul %r, %a\n"
                             "    return %b\n"
                             "}\n";

typedef struct fault {
    void (*make)(ir_module *m);
    const char *message; /* NULL if it is no fault. */
    ir_context context;
} fault;

static ir_id first(const ir_module *m, ir_op op)
{
    IR_WALK(m, item, ir_next(m, IR_FUNCTIONS))
        if (ir_op_of(m, item) == op)
            return item;
    return IR_NONE;
}

static void replace_a_value(ir_module *m)
{
    ir_replace(m, first(m, IR_OP_IADD), first(m, IR_OP_PARAM));
}

static void leave_garbage(ir_module *m)
{
    ir_create(m, IR_RECIPE(.op = IR_OP_FADD, .type = IR_BOOL));
}

static void remove_a_used_value(ir_module *m)
{
    ir_remove(m, first(m, IR_OP_IADD));
}

static void unlink_a_used_value(ir_module *m)
{
    ir_unlink(m, first(m, IR_OP_IADD));
}

static void use_a_later_value(ir_module *m)
{
    ir_set_operand(m, first(m, IR_OP_IADD), 0, first(m, IR_OP_IMUL));
}

static void break_a_ring(ir_module *m)
{
    ir_at(m, first(m, IR_OP_IMUL))->next = first(m, IR_OP_IADD);
}

static void change_a_parent(ir_module *m)
{
    ir_at(m, first(m, IR_OP_IMUL))->parent = ir_first_region(m, first(m, IR_OP_IF));
}

static void remove_a_terminator(ir_module *m)
{
    ir_remove(m, first(m, IR_OP_JUMP));
}

static void forget_an_edge(ir_module *m)
{
    ir_at(m, first(m, IR_OP_IF))->edges = IR_NONE;
}

static void list_a_stray_edge(ir_module *m)
{
    ir_create_jump(m, first(m, IR_OP_IF), 1);
}

static void misplace_a_phi(ir_module *m)
{
    ir_add_phi(m, first(m, IR_OP_IADD), IR_BOOL);
}

static void exit_from_outside(ir_module *m)
{
    ir_retarget(m, first(m, IR_OP_JUMP), first(m, IR_OP_SWITCH));
}

static void fall_past_a_case(ir_module *m)
{
    ir_id region = ir_first_region(m, first(m, IR_OP_SWITCH));
    ir_retarget(m, ir_terminator(m, region), ir_sibling(m, ir_sibling(m, region)));
}

static void duplicate_a_constant(ir_module *m)
{
    ir_id copy = ir_duplicate(m, ir_constant_u32(m, 1));
    ir_set_operand(m, first(m, IR_OP_IMUL), 0, copy);
}

static void drop_a_parameter(ir_module *m)
{
    ir_replace(m, first(m, IR_OP_PARAM), ir_constant_u32(m, 1));
}

static void make_and_validate(void *argument)
{
    fault *f = argument;
    ir_module *m = ir_parse(&f->context, source, strlen(source));
    f->make(m);
    ir_validate(m, SHALE_ERROR_INTERNAL, "a-pass");
}

static void is_judged(void **state)
{
    fault *f = *state;
    shale_status status = ir_try(&f->context, make_and_validate, f);
    ir_context_release(&f->context);
    assert_int_equal(status, f->message ? SHALE_ERROR_INTERNAL : SHALE_OK);
    if (f->message && (strncmp(f->context.message, "a-pass: ", 8) != 0 || !strstr(f->context.message, f->message)))
        fail_msg("%s", f->context.message);
}

#define FAULT(function, text)                      \
    {                                              \
#function, is_judged, NULL, NULL, &(fault) \
        {                                          \
            .make = (function), .message = (text)  \
        }                                          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAULT(replace_a_value, NULL),
        FAULT(leave_garbage, NULL),
        FAULT(remove_a_used_value, "an operand has been removed"),
        FAULT(unlink_a_used_value, "an operand is not a global value"),
        FAULT(use_a_later_value, "not in scope"),
        FAULT(break_a_ring, "ring is broken"),
        FAULT(change_a_parent, "its parent is not the region that holds it"),
        FAULT(remove_a_terminator, "has no terminator"),
        FAULT(forget_an_edge, "missing from its target's list"),
        FAULT(list_a_stray_edge, "not a jump to it"),
        FAULT(misplace_a_phi, "does not follow a target"),
        FAULT(exit_from_outside, "its target is not an enclosing construct"),
        FAULT(fall_past_a_case, "or the next case"),
        FAULT(duplicate_a_constant, "not interned"),
        FAULT(drop_a_parameter, "its parameters are not those of its type"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
