/* Types are drawn at random and kept if the opcodes' signatures accept them, so no rule needs an example of its own. */
#include "rule_tests.h"

#include "ir/control.h"
#include "ir/evaluate.h"
#include "ir/notes.h"
#include "ir/signature.h"

#include <math.h>
#include <string.h>

enum { TRIES_PER_INSTRUCTION = 60, MAX_OPERANDS = 4 };

/* What most types of one instance have in common. */
typedef struct theme {
    uint32_t int_bits, float_bits, lanes;
    bool is_signed;
} theme;

static uint64_t random_bits(instance *in)
{
    in->random ^= in->random << 13;
    in->random ^= in->random >> 7;
    in->random ^= in->random << 17;
    return in->random;
}

uint64_t random_below(instance *in, uint64_t limit)
{
    return (random_bits(in) >> 16) % limit;
}

static uint64_t random_integer(instance *in, uint32_t bits)
{
    uint32_t position = (uint32_t)random_below(in, bits);
    switch (random_below(in, 10)) {
    case 0:
        return random_below(in, 5) - 2;
    case 1:
    case 2:
        return position + random_below(in, 2);
    case 3:
        return (uint64_t)1 << position;
    case 4:
    case 5:
        return ir_bit_mask(position + 1);
    case 6:
        return ~ir_bit_mask(position);
    case 7:
        return ((uint64_t)1 << (bits - 1)) + random_below(in, 3) - 1;
    case 8:
        return random_below(in, 2) ? bits - random_below(in, 2) : random_bits(in) & ir_bit_mask(position);
    default:
        return random_bits(in);
    }
}

static uint64_t random_float(instance *in, uint32_t bits)
{
    static const double specials[] = {0, -0.0, 1, -1, 0.5, INFINITY, -INFINITY, NAN};
    uint64_t choice = random_below(in, 8);
    if (choice < 2)
        return ir_float_bits(specials[random_below(in, IR_COUNT_OF(specials))], bits);
    if (choice < 6 || in->rule->freedoms & IR_ALLOW_INEXACT)
        return ir_float_bits(((double)random_below(in, 65) - 32) / 8, bits);
    return random_integer(in, bits);
}

uint64_t random_lane(instance *in, ir_shape shape)
{
    uint64_t bits = shape.kind == IR_KIND_FLOAT ? random_float(in, shape.bits)
                    : shape.kind == IR_KIND_INT ? random_integer(in, shape.bits)
                                                : random_below(in, 2);
    return bits & ir_bit_mask(shape.bits);
}

void begin_instances(instance *in, ir_context *context, const ir_rule *rule, bool is_kernel)
{
    static const uint32_t capabilities[] = {SpvCapabilityInt8, SpvCapabilityInt16, SpvCapabilityFloat16};
    in->m = ir_module_create(context, 0);
    in->m->version = SPV_VERSION(1, 4);
    in->m->memory_model = is_kernel ? SpvMemoryModelOpenCL : SpvMemoryModelGLSL450;
    for (uint32_t i = 0; i < IR_COUNT_OF(capabilities); i++)
        ir_add_capability(in->m, capabilities[i]);
    in->rule = rule;
    in->pattern = ir_rule_steps + rule->first_step;
    in->slot_count = 1;
    for (uint32_t slot = 0; slot < in->slot_count; slot++) {
        in->first_operand[slot] = in->slot_count;
        in->slot_count += ir_steps[in->pattern[slot]].operand_count;
    }
}

/* ---- Types */

static ir_id random_scalar(instance *in, theme t, ir_kind kind, bool strays)
{
    if (kind == IR_KIND_BOOL)
        return IR_BOOL;
    if (kind == IR_KIND_FLOAT)
        return ir_float_type(in->m, strays ? 16U << random_below(in, 3) : t.float_bits);
    return ir_int_type(in->m, strays ? 8U << random_below(in, 4) : t.int_bits, t.is_signed);
}

static ir_id random_type(instance *in, theme t, bool strays)
{
    ir_kind kind = (ir_kind)(IR_KIND_BOOL + random_below(in, 3));
    uint32_t lanes = strays ? 1 + (uint32_t)random_below(in, 4) : t.lanes;
    ir_id type = ir_vector_type(in->m, random_scalar(in, t, kind, strays && random_below(in, 2)), lanes);
    if (kind != IR_KIND_FLOAT || lanes == 1 || random_below(in, 2))
        return type;
    uint32_t columns = strays ? 2 + (uint32_t)random_below(in, 3) : lanes;
    return ir_intern(in->m, IR_RECIPE(.op = IR_OP_TYPE_MATRIX, IR_OPERANDS(type), IR_LITERALS(columns)));
}

static ir_id with_random_sign(instance *in, ir_id type)
{
    bool may_change = ir_shape_of_type(in->m, type).kind == IR_KIND_INT && !random_below(in, 8);
    return may_change ? ir_type_with_sign(in->m, type, random_below(in, 2)) : type;
}

/* The letters are those of signatures.def. */
static ir_id type_for_letter(instance *in, theme t, char letter, const ir_id *related, bool strays)
{
    ir_module *m = in->m;
    ir_kind kind = strchr("iI", letter) ? IR_KIND_INT : strchr("bBc", letter) ? IR_KIND_BOOL : IR_KIND_FLOAT;
    uint32_t lanes = related[0] && strchr("ifb", letter) ? ir_shape_of_type(m, related[0]).lanes : t.lanes;
    if (strchr("=1", letter))
        return related[letter == '1'];
    if (strchr("~!", letter))
        return with_random_sign(in, related[letter == '!']);
    if (letter == 'e')
        return ir_scalar_type(m, related[0]);
    if (letter == 'V' && ir_shape_of_type(m, related[0]).lanes == 1)
        return ir_vector_type(m, related[0], IR_MAX(t.lanes, 2));
    if (strchr("ifbcxIFB", letter) && lanes)
        return ir_vector_type(m, random_scalar(in, t, kind, strays), strchr("IFB", letter) ? 1 : lanes);
    return letter == 'S' ? ir_scalar_type(m, random_type(in, t, false)) : random_type(in, t, strays);
}

static const char *letters_of(instance *in, ir_op op)
{
    if (op == IR_OP_SELECT)
        return random_below(in, 4) ? "*b==" : "*B==";
    if (op == IR_OP_CONSTRUCT)
        return "ne";
    return *ir_signature_pattern(op) ? ir_signature_pattern(op) : "*****";
}

static bool is_resize(ir_op op)
{
    return op == IR_OP_UCONVERT || op == IR_OP_SCONVERT || op == IR_OP_FCONVERT;
}

/* Gives IR_NONE if the types do not fit. */
static ir_id create_for_slot(instance *in, uint32_t slot, const ir_id *given)
{
    ir_module *m = in->m;
    ir_step step = ir_steps[in->pattern[slot]];
    ir_op op = (ir_op)step.kind;
    ir_id operands[IR_MAX_LANES];
    uint32_t count = op == IR_OP_CONSTRUCT ? ir_shape_of_type(m, in->types[slot]).lanes : step.operand_count;
    for (uint32_t i = 0; i < count; i++)
        operands[i] = given[op == IR_OP_CONSTRUCT ? 0 : i];
    if (step.value && random_below(in, 2)) {
        op = (ir_op)step.value;
        operands[0] = given[1];
        operands[1] = given[0];
    }
    if (op == IR_OP_CONSTRUCT && count < 2)
        return IR_NONE;
    ir_id id = ir_create(m, IR_RECIPE(op, 0, in->types[slot], operands, count, NULL, 0));
    bool keeps_width = is_resize(op) && ir_shape_of(m, id).bits == ir_shape_of(m, operands[0]).bits;
    return keeps_width || ir_check_signature(m, id) ? IR_NONE : id;
}

static bool choose_operand_types(instance *in, theme t, uint32_t slot)
{
    ir_op op = (ir_op)ir_steps[in->pattern[slot]].kind;
    ir_id *types = in->types + in->first_operand[slot];
    for (uint32_t tries = 0; tries < (*ir_signature_pattern(op) ? 4 : TRIES_PER_INSTRUCTION); tries++) {
        const char *letters = letters_of(in, op);
        ir_id operands[MAX_OPERANDS] = {IR_NONE};
        for (uint32_t i = 0; i < ir_steps[in->pattern[slot]].operand_count; i++) {
            bool strays = is_resize(op) || !random_below(in, tries < 4 ? 6 : 2);
            types[i] = type_for_letter(in, t, letters[1 + i], (ir_id[]){in->types[slot], types[0]}, strays);
            ir_step step = ir_steps[in->pattern[in->first_operand[slot] + i]];
            if (step.kind == IR_STEP_SLOT)
                types[i] = in->types[step.value];
            operands[i] = ir_undef(in->m, types[i]);
        }
        if (create_for_slot(in, slot, operands))
            return true;
    }
    return false;
}

bool choose_types(instance *in, uint32_t int_bits, uint32_t lanes)
{
    theme t = {int_bits, 16U << random_below(in, 3), lanes, false};
    t.is_signed = !ir_is_kernel_module(in->m) && random_below(in, 2);
    char letter = letters_of(in, (ir_op)ir_steps[in->pattern[0]].kind)[0];
    in->types[0] = type_for_letter(in, t, letter, (ir_id[]){IR_NONE, IR_NONE}, false);
    for (uint32_t slot = 0; slot < in->slot_count; slot++) {
        ir_step step = ir_steps[in->pattern[slot]];
        ir_shape shape = ir_shape_of_type(in->m, in->types[slot]);
        uint64_t bits = 0;
        if (step.kind < IR_OP_COUNT && !choose_operand_types(in, t, slot))
            return false;
        if ((step.kind == IR_STEP_KNOWN && !shape.kind) ||
            (step.kind >= IR_STEP_BOOL && !ir_literal_step_bits(step, shape, &bits)))
            return false;
    }
    return true;
}

/* ---- Values */

ir_id add_parameter(instance *in, ir_id type)
{
    ir_id id = ir_allocate(in->m, IR_OP_PARAM, type, 0, 0);
    ir_insert_after(in->m, id, in->region);
    return id;
}

ir_id add_instruction(instance *in, const ir_recipe *recipe)
{
    ir_id id = ir_create(in->m, recipe);
    ir_append(in->m, in->region, id);
    return id;
}

static ir_id random_constant(instance *in, ir_id type)
{
    ir_shape shape = ir_shape_of_type(in->m, type);
    uint64_t lanes[IR_MAX_LANES] = {0};
    uint64_t choice = random_below(in, 4);
    for (uint32_t i = 0; choice && i < shape.lanes; i++)
        lanes[i] = i && choice > 1 ? lanes[0] : random_lane(in, shape);
    if (!choice)
        lanes[random_below(in, shape.lanes)] = shape.kind == IR_KIND_FLOAT ? ir_float_bits(1, shape.bits) : 1;
    /* Conditions compare constants, so their edges are where two are equal or neighbours. */
    if (shape.kind == IR_KIND_INT && !random_below(in, 3))
        return ir_constant(in->m, type, in->last_constant + random_below(in, 3) - 1);
    in->last_constant = lanes[0];
    return ir_constant_from_lanes(in->m, type, lanes);
}

static ir_id make_leaf(instance *in, uint32_t slot, const uint64_t **first_constant)
{
    ir_id type = in->types[slot];
    uint64_t bits = 0;
    switch (ir_steps[in->pattern[slot]].kind) {
    case IR_STEP_UNDEF:
        return ir_undef(in->m, type);
    case IR_STEP_KNOWN:
        if (!*first_constant)
            return random_constant(in, type);
        bits = in->last_constant = **first_constant;
        *first_constant = NULL;
        return ir_constant(in->m, type, bits);
    case IR_STEP_ANY:
        return add_parameter(in, type);
    case IR_STEP_ONES: {
        ir_id value = add_parameter(in, type);
        ir_id mask = random_constant(in, type);
        return add_instruction(in, IR_RECIPE(.op = IR_OP_IAND, .type = type, IR_OPERANDS(value, mask)));
    }
    default:
        ir_literal_step_bits(ir_steps[in->pattern[slot]], ir_shape_of_type(in->m, type), &bits);
        return ir_constant(in->m, type, bits);
    }
}

static ir_id make_value(instance *in, uint32_t slot, const uint64_t **first_constant)
{
    ir_step step = ir_steps[in->pattern[slot]];
    if (in->values[slot])
        return in->values[slot];
    if (step.kind == IR_STEP_SLOT)
        return make_value(in, (uint32_t)step.value, first_constant);
    if (step.kind >= IR_OP_COUNT)
        return in->values[slot] = make_leaf(in, slot, first_constant);
    ir_id operands[MAX_OPERANDS] = {IR_NONE};
    for (uint32_t i = 0; i < step.operand_count; i++) {
        operands[i] = make_value(in, in->first_operand[slot] + i, first_constant);
        if (!operands[i])
            return IR_NONE;
    }
    ir_id id = create_for_slot(in, slot, operands);
    if (id) {
        ir_append(in->m, in->region, id);
        ir_at(in->m, id)->flags = IR_FAST_MATH | in->rule->freedoms;
        ir_at(in->m, id)->scratch = 1;
    }
    return in->values[slot] = id;
}

bool build_instance(instance *in, const uint64_t *first_constant)
{
    in->region = ir_create_region(in->m, NULL, 0);
    memset(in->values, 0, sizeof in->values);
    return make_value(in, 0, &first_constant) != IR_NONE;
}

uint32_t input_bits(const instance *in)
{
    uint32_t bits = 0;
    IR_FOR_EACH(in->m, id, in->region) {
        ir_shape shape = ir_shape_of(in->m, id);
        if (ir_op_of(in->m, id) == IR_OP_PARAM)
            bits += shape.kind ? (uint32_t)shape.bits * shape.lanes : 64;
    }
    return bits;
}
