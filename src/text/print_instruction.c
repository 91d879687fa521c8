/* Prints single lines: instructions, the heads of constructs and cases, and the heads of functions. */
#include "text/printer.h"

#include "ir/constants.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "text/number.h"
#include "text/syntax.h"

/* The instruction with its operands resolved. It lasts until the next call. */
static ir_recipe recipe_of(ir_printer *p, ir_id id)
{
    const ir_module *m = p->m;
    p->operands.count = 0;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        ir_push(p->context, &p->operands, ir_operand(m, id, i));
    return (ir_recipe){
        ir_op_of(m, id),        0, ir_type_of(m, id), p->operands.items, p->operands.count, ir_literals(m, id),
        ir_literal_count(m, id)};
}

/* A guess at the enumeration of a literal operand. The text names the enumeration, so a wrong guess loses nothing. */
static uint32_t guess_kind(const ir_recipe *r, uint32_t index)
{
    uint32_t signature = ir_op_infos[r->op].signature;
    if (signature == IR_SIGNATURE_GROUP_REDUCE || signature == IR_SIGNATURE_BALLOT_COUNT)
        return SpvKindGroupOperation;
    const spv_instruction *row = ir_carries_opcode(r->op) ? ir_spv_instruction(SPV_SET_CORE, r->literals[0]) : NULL;
    if (!row || index >= row->operands.count)
        return IR_NO_KIND;
    const spv_operand *operands = ir_spv_operands(row->operands);
    for (uint32_t i = 0; i < index; i++)
        if (ir_spv_kind(operands[i].kind)->form == SPV_FORM_MASK)
            return IR_NO_KIND;
    return operands[index].kind;
}

static void print_literal_node(ir_printer *p, const ir_recipe *r, uint32_t index)
{
    const ir_module *m = p->m;
    uint32_t value = ir_literal(m, r->operands[index], 0);
    uint32_t kind = guess_kind(r, index);
    const spv_instruction *extended = NULL;
    bool is_glsl = kind == SpvKindLiteralExtInstInteger && ir_text_is(m, r->operands[0], "GLSL.std.450");
    if (is_glsl || (kind == SpvKindLiteralExtInstInteger && ir_text_is(m, r->operands[0], "OpenCL.std")))
        extended = ir_spv_instruction(is_glsl ? SPV_SET_GLSL : SPV_SET_OPENCL, value);
    if (extended)
        ir_put_format(&p->out, "#%s.%s", is_glsl ? "GLSL" : "OpenCL", ir_spv_name(extended->name));
    else if (kind != IR_NO_KIND && ir_spv_enumerant(kind, value))
        ir_put_format(&p->out, "#%s.%s", ir_spv_name(ir_spv_kind(kind)->name), ir_spv_enumerant_name(kind, value));
    else
        ir_spell_out(p, r->operands[index], IR_NONE);
}

static void print_operands(ir_printer *p, const ir_recipe *r, bool has_type)
{
    /* Follows what the parser knows at each operand: all labels, and the constants to its left. */
    p->known.count = 0;
    for (uint32_t i = 0; i < r->operand_count; i++)
        ir_push(p->context, &p->known, p->labels[r->operands[i]].number ? r->operands[i] : IR_NONE);
    ir_recipe known = *r;
    known.operands = p->known.items;
    known.type = has_type ? r->type : IR_NONE;
    bool is_call = r->op == IR_OP_CALL;
    for (uint32_t i = 0; i < r->operand_count; i++) {
        ir_id operand = r->operands[i];
        ir_put(&p->out, !i ? " " : is_call && i == 1 ? "" : ", ");
        if (i >= 2 && ir_op_infos[r->op].signature == IR_SIGNATURE_TEXTURE)
            ir_put_format(&p->out, "%s: ", ir_texture_source_word(r->literals[i + 1]));
        if (p->labels[operand].number)
            ir_print_label(p, operand);
        else if (ir_op_of(p->m, operand) == IR_OP_LITERAL)
            print_literal_node(p, r, i);
        else
            ir_spell_out(p, operand, ir_expect_operand(p->m, &known, i));
        p->known.items[i] = operand;
        ir_put(&p->out, is_call && !i ? "(" : "");
    }
    ir_put(&p->out, is_call ? ")" : "");
}

void ir_print_operation(ir_printer *p, ir_id id, bool has_type, uint32_t implied_flags)
{
    ir_recipe r = recipe_of(p, id);
    bool has_indices = ir_operands_before_indices(r.op);
    uint32_t shown = has_indices || ir_op_infos[r.op].signature == IR_SIGNATURE_TEXTURE ? r.literal_count : 0;
    ir_put(&p->out, ir_op_name(r.op));
    if (ir_carries_opcode(r.op)) {
        const spv_instruction *row = ir_spv_instruction(SPV_SET_CORE, r.literals[shown++]);
        ir_put_format(&p->out, " %s", ir_spv_name(row->name));
    } else if (r.op == IR_OP_ENTRY_POINT || r.op == IR_OP_CAPABILITY) {
        ir_put(&p->out, " ");
        ir_print_word(p, r.op == IR_OP_CAPABILITY ? SpvKindCapability : SpvKindExecutionModel, r.literals[shown++]);
    } else if (r.op == IR_OP_EXTENSION) {
        ir_put(&p->out, " ");
        shown = r.literal_count;
        ir_print_string(p, r.literals, shown);
    }
    print_operands(p, &r, has_type);
    for (uint32_t i = 0; has_indices && i < r.literal_count; i++) {
        if (r.op == IR_OP_SHUFFLE && r.literals[i] == IR_UNDEFINED_LANE)
            ir_put(&p->out, ", undef");
        else
            ir_put_format(&p->out, ", %u", r.literals[i]);
    }
    ir_print_attributes(p, id, implied_flags, shown);
}

static void print_typed_label(ir_printer *p, ir_id id)
{
    ir_print_label(p, id);
    ir_put(&p->out, ": ");
    ir_print_operand(p, ir_type_of(p->m, id), IR_NONE);
}

void ir_print_variable(ir_printer *p, ir_id id)
{
    const ir_module *m = p->m;
    ir_id type = ir_type_of(m, id);
    if (p->labels[type].number || !ir_pointee(m, id) || ir_literal(m, type, 1)) {
        ir_put(&p->out, ir_is_global(m, id) ? "global " : "");
        print_typed_label(p, id);
        ir_put(&p->out, " = ");
        ir_print_operation(p, id, true, 0);
        return;
    }
    ir_put(&p->out, "var ");
    ir_print_label(p, id);
    ir_put(&p->out, ": ");
    if (ir_is_global(m, id))
        ir_put_format(&p->out, "%s ", ir_spv_enumerant_name(SpvKindStorageClass, ir_storage(m, id)));
    ir_print_operand(p, ir_pointee(m, id), IR_NONE);
    if (ir_operand(m, id, 0)) {
        ir_put(&p->out, " = ");
        ir_print_operand(p, ir_operand(m, id, 0), ir_pointee(m, id));
    }
    ir_print_attributes(p, id, 0, 0);
}

/* The phis of a loop's body or a case, with their values on entry. */
static void print_entry_values(ir_printer *p, ir_id region)
{
    const ir_module *m = p->m;
    uint32_t index = 0;
    IR_FOR_EACH_PHI(m, phi, region) {
        ir_put(&p->out, index ? ", " : " (");
        print_typed_label(p, phi);
        ir_print_attributes(p, phi, 0, 0);
        ir_put(&p->out, " = ");
        ir_print_operand(p, ir_operand(m, region, index++), ir_type_of(m, phi));
    }
    ir_put(&p->out, index ? ")" : "");
}

static void print_construct_label(ir_printer *p, ir_id construct)
{
    ir_put(&p->out, " ");
    ir_print_label(p, construct);
}

static void print_construct(ir_printer *p, ir_id id)
{
    const ir_module *m = p->m;
    IR_FOR_EACH_PHI(m, phi, id) {
        print_typed_label(p, phi);
        ir_print_attributes(p, phi, 0, 0);
        ir_put(&p->out, ir_op_of(m, ir_next(m, phi)) == IR_OP_PHI ? ", " : " = ");
    }
    ir_put(&p->out, ir_op_name(ir_op_of(m, id)));
    if (p->labels[id].number)
        print_construct_label(p, id);
    if (ir_operand_count(m, id)) {
        ir_put(&p->out, " ");
        ir_print_operand(p, ir_operand(m, id, 0), IR_NONE);
    }
    if (ir_op_of(m, id) == IR_OP_LOOP)
        print_entry_values(p, ir_first_region(m, id));
    ir_print_attributes(p, id, 0, 1);
}

void ir_print_case(ir_printer *p, ir_id region)
{
    const ir_module *m = p->m;
    ir_id type = ir_type_of(m, ir_operand(m, ir_parent(m, region), 0));
    uint32_t count = ir_literal_count(m, region);
    for (uint32_t i = 0; i < count; i += 2) {
        char number[IR_NUMBER_SIZE];
        ir_format_number(m, type, ir_pair(ir_literal(m, region, i + 1), ir_literal(m, region, i)), number);
        ir_put_format(&p->out, "%s%s", i ? ", " : "case ", number);
    }
    if (ir_has_flag(m, region, IR_DEFAULT))
        ir_put(&p->out, count ? ", default" : "default");
    print_entry_values(p, region);
    ir_print_attributes(p, region, IR_DEFAULT, count);
}

static void print_jump(ir_printer *p, ir_id jump)
{
    const ir_module *m = p->m;
    ir_id target = ir_jump_target(m, jump);
    ir_id construct = ir_target_construct(m, target);
    ir_put(&p->out, target == construct ? "exit" : ir_op_of(m, construct) == IR_OP_LOOP ? "repeat" : "fallthrough");
    if (construct != ir_enclosing(m, jump))
        print_construct_label(p, construct);
    uint32_t index = 0;
    IR_FOR_EACH_PHI(m, phi, target) {
        ir_put(&p->out, index ? ", " : " ");
        ir_print_operand(p, ir_operand(m, jump, index++), ir_type_of(m, phi));
    }
    ir_print_attributes(p, jump, 0, 1);
}

static void print_return(ir_printer *p, ir_id id)
{
    ir_put(&p->out, "return");
    if (ir_operand_count(p->m, id)) {
        ir_id value = ir_operand(p->m, id, 0);
        ir_put(&p->out, " ");
        ir_print_operand(p, value, ir_type_of(p->m, value));
    }
    ir_print_attributes(p, id, 0, 0);
}

void ir_print_instruction(ir_printer *p, ir_id id)
{
    ir_op op = ir_op_of(p->m, id);
    if (ir_has_trait(p->m, id, IR_CONSTRUCT)) {
        print_construct(p, id);
    } else if (op == IR_OP_JUMP) {
        print_jump(p, id);
    } else if (op == IR_OP_RETURN) {
        print_return(p, id);
    } else if (op == IR_OP_VARIABLE) {
        ir_print_variable(p, id);
    } else if (!p->labels[id].number) {
        ir_print_operation(p, id, false, 0);
    } else {
        ir_recipe r = recipe_of(p, id);
        bool has_type = !ir_is_implied(p->m, ir_imply_type(p->m, &r), r.type);
        if (has_type)
            print_typed_label(p, id);
        else
            ir_print_label(p, id);
        ir_put(&p->out, " = ");
        ir_print_operation(p, id, has_type, 0);
    }
}

void ir_print_function_head(ir_printer *p, ir_id function)
{
    const ir_module *m = p->m;
    ir_id body = ir_first_region(m, function);
    ir_put(&p->out, "func ");
    ir_print_label(p, function);
    ir_put(&p->out, "(");
    for (ir_id param = ir_next(m, body); ir_op_of(m, param) == IR_OP_PARAM; param = ir_next(m, param)) {
        ir_put(&p->out, param == ir_next(m, body) ? "" : ", ");
        print_typed_label(p, param);
        ir_print_attributes(p, param, 0, 0);
    }
    ir_put(&p->out, ")");
    if (ir_return_type(m, function) != IR_VOID) {
        ir_put(&p->out, " -> ");
        ir_print_operand(p, ir_return_type(m, function), IR_NONE);
    }
    ir_print_attributes(p, function, 0, ir_literal(m, function, 1) ? 1 : 2);
}
