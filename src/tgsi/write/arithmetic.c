/* Chooses instructions for what only computes. A boolean is all ones or zero. */
#include "tgsi/write/writer.h"

#include "ir/rewrite.h"
#include "lower/expression.h"

#include <string.h>

enum { ONE = 0x3F800000 };

static char letter_of(const ir_module *m, ir_id value)
{
    ir_shape shape = ir_shape_of(m, value);
    return (shape.kind == IR_KIND_FLOAT ? "fd" : "uq")[shape.bits == 64];
}

static bool is_constant(const ir_module *m, ir_id value, uint64_t wanted)
{
    uint64_t bits = 0;
    return ir_known_splat(m, value, &bits) && bits == wanted;
}

static bool is_float_zero(const ir_module *m, ir_id value)
{
    return is_constant(m, value, 0) || is_constant(m, value, 1U << 31);
}

/* TGSI_OP_COUNT if there is none. */
static tgsi_op find_op(ir_op op, char result, char source)
{
    uint32_t row = 0;
    while (row < TGSI_OP_COUNT && (ir_tgsi_ops[row].ir_op != op || ir_tgsi_ops[row].result[0] != result ||
                                   ir_tgsi_ops[row].sources[0] != source))
        row++;
    return (tgsi_op)row;
}

static tgsi_value *modified(tgsi_writer *w, const tgsi_value *v, uint8_t modifier)
{
    tgsi_value *result = ir_tgsi_slice(w, v, 0, v->count);
    for (tgsi_word *word = result->words; word < result->words + v->count; word++) {
        if (word->file == TGSI_IMM)
            word->index = modifier == TGSI_NEGATE ? word->index ^ 1U << 31 : word->index & INT32_MAX;
        else if (word->file)
            word->modifiers = modifier == TGSI_NEGATE ? word->modifiers ^ modifier : modifier;
    }
    return result;
}

/* For the types that have no modifier. Subtractions of one value share the instruction. */
static tgsi_value *negated(tgsi_writer *w, tgsi_op op, tgsi_value *v)
{
    if (!v->negation || v->negation->region != w->region)
        v->negation = TGSI_APPLY(w, op, v);
    return v->negation;
}

static ir_id split_product(ir_builder *b, ir_id id, const void *user)
{
    (void)user;
    const ir_module *m = b->m;
    ir_id pair = ir_operand(m, id, 0);
    ir_op op = ir_op_of(m, pair);
    if ((op != IR_OP_UMUL_EXTENDED && op != IR_OP_SMUL_EXTENDED) || !ir_literal_count(m, id) ||
        ir_shape_of(m, id).bits != 32)
        return id;
    op = !ir_literal(m, id, 0) ? IR_OP_IMUL : op == IR_OP_UMUL_EXTENDED ? IR_OP_U_MUL_HI : IR_OP_S_MUL_HI;
    ir_id half = IR_EMIT(b, IR_APPLY(op, ir_operand(m, pair, 0), ir_operand(m, pair, 1)));
    return ir_literal_count(m, id) > 1 ? ir_build_extract(b, half, ir_literal(m, id, 1)) : half;
}

void ir_tgsi_split_products(ir_module *m)
{
    ir_rewrite_each(m, IR_OP_EXTRACT, split_product, NULL);
}

/* ---- Words that only change places */

static tgsi_value *rearrange(tgsi_writer *w, ir_op op)
{
    const ir_module *m = w->m;
    uint32_t count = ir_tgsi_word_count(w, ir_type_of(m, w->id));
    uint32_t size = ir_shape_of(m, w->id).bits == 64 ? 2 : 1;
    if (op == IR_OP_EXTRACT)
        return ir_tgsi_slice(w, ir_tgsi_argument(w, 0), ir_literal_count(m, w->id) ? size * ir_literal(m, w->id, 0) : 0,
                             count);
    tgsi_word all[2 * TGSI_MAX_WORDS];
    uint32_t total = 0;
    for (uint32_t i = 0; i < ir_operand_count(m, w->id); i++) {
        const tgsi_value *part = ir_tgsi_argument(w, i);
        if (!part->count)
            ir_tgsi_lacks(w, "pointers or resources as values");
        memcpy(all + total, part->words, part->count * sizeof *all);
        total += part->count;
    }
    tgsi_value *v = ir_tgsi_undefined(w, count);
    for (uint32_t i = 0; i < count; i++) {
        if (op == IR_OP_INSERT)
            v->words[i] = all[!ir_literal_count(m, w->id) || i / size == ir_literal(m, w->id, 0) ? i % (total - count)
                                                                                                 : total - count + i];
        else if (op != IR_OP_SHUFFLE)
            v->words[i] = all[i];
        else if (ir_literal(m, w->id, i / size) != IR_UNDEFINED_LANE)
            v->words[i] = all[ir_literal(m, w->id, i / size) * size + i % size];
    }
    return v;
}

/* Each word, followed by `high` or else by itself. */
static tgsi_value *widened(tgsi_writer *w, const tgsi_value *v, const tgsi_value *high)
{
    tgsi_value *wide = ir_tgsi_undefined(w, 2 * v->count);
    for (uint32_t i = 0; i < wide->count; i++)
        wide->words[i] = i % 2 && high ? high->words[0] : v->words[i / 2];
    return wide;
}

static tgsi_value *low_words(tgsi_writer *w, const tgsi_value *v)
{
    tgsi_value *low = ir_tgsi_undefined(w, v->count / 2);
    for (uint32_t i = 0; i < low->count; i++)
        low->words[i] = v->words[(size_t)2 * i];
    return low;
}

/* ---- Selection */

tgsi_value *ir_tgsi_condition(tgsi_writer *w, ir_id condition, bool *is_inverted)
{
    const ir_module *m = w->m;
    for (*is_inverted = false; ir_op_of(m, condition) == IR_OP_NOT; condition = ir_operand(m, condition, 0))
        *is_inverted = !*is_inverted;
    ir_op op = ir_op_of(m, condition);
    if ((op == IR_OP_INE || op == IR_OP_IEQ) && is_constant(m, ir_operand(m, condition, 1), 0) &&
        letter_of(m, ir_operand(m, condition, 0)) == 'u') {
        *is_inverted ^= op == IR_OP_IEQ;
        condition = ir_operand(m, condition, 0);
    }
    return ir_tgsi_value(w, condition);
}

tgsi_value *ir_tgsi_sign_test(tgsi_writer *w, ir_id condition)
{
    const ir_module *m = w->m;
    if (ir_op_of(m, condition) != IR_OP_FLT || letter_of(m, ir_operand(m, condition, 0)) != 'f')
        return NULL;
    if (is_float_zero(m, ir_operand(m, condition, 1)))
        return ir_tgsi_value(w, ir_operand(m, condition, 0));
    return is_float_zero(m, ir_operand(m, condition, 0))
               ? modified(w, ir_tgsi_value(w, ir_operand(m, condition, 1)), TGSI_NEGATE)
               : NULL;
}

/* Whether it only says again what TGSI's unsigned division gives for a divisor of zero. */
static bool guards_division(const ir_module *m, ir_id condition, ir_id if_true, ir_id if_false)
{
    return (ir_op_of(m, if_false) == IR_OP_UDIV || ir_op_of(m, if_false) == IR_OP_UMOD) &&
           ir_op_of(m, condition) == IR_OP_IEQ && ir_operand(m, condition, 0) == ir_operand(m, if_false, 1) &&
           is_constant(m, ir_operand(m, condition, 1), 0) &&
           is_constant(m, if_true, ir_bit_mask(ir_shape_of(m, if_true).bits));
}

static tgsi_value *write_select(tgsi_writer *w, tgsi_value *const s[4])
{
    const ir_module *m = w->m;
    ir_id condition = ir_operand(m, w->id, 0);
    ir_id if_true = ir_operand(m, w->id, 1);
    ir_id if_false = ir_operand(m, w->id, 2);
    ir_shape shape = ir_shape_of(m, w->id);
    if (w->is_from_tgsi && guards_division(m, condition, if_true, if_false))
        return s[2];
    if (shape.bits == 32 && is_constant(m, if_false, 0)) {
        if (is_constant(m, if_true, UINT32_MAX))
            return ir_tgsi_slice(w, s[0], 0, shape.lanes);
        tgsi_op test = find_op(ir_op_of(m, condition), 'f', 'f');
        if (test >= TGSI_SEQ && test <= TGSI_SLE && is_constant(m, if_true, ONE) &&
            letter_of(m, ir_operand(m, condition, 0)) == 'f')
            return ir_tgsi_slice(w,
                                 TGSI_APPLY(w, test, ir_tgsi_value(w, ir_operand(m, condition, 0)),
                                            ir_tgsi_value(w, ir_operand(m, condition, 1))),
                                 0, shape.lanes);
    }
    tgsi_value *sign = letter_of(m, w->id) == 'f' ? ir_tgsi_sign_test(w, condition) : NULL;
    if (sign)
        return TGSI_APPLY(w, TGSI_CMP, sign, s[1], s[2]);
    bool is_inverted = false;
    tgsi_value *test = ir_tgsi_condition(w, condition, &is_inverted);
    return TGSI_APPLY(w, TGSI_UCMP, shape.bits == 64 ? widened(w, test, NULL) : test, s[1 + is_inverted],
                      s[2 - is_inverted]);
}

/* ---- Arithmetic */

static tgsi_instruction *last_instruction(const tgsi_writer *w)
{
    return &w->p.code.items[w->p.code.count - 1];
}

static tgsi_value *write_reduction(tgsi_writer *w, tgsi_op op, uint32_t count, tgsi_value *const s[4])
{
    tgsi_value *result = ir_tgsi_new_registers(w, count);
    tgsi_operand operands[3] = {ir_tgsi_register(result->words[0], count)};
    operands[1] = ir_tgsi_operand(w, s[0], ir_tgsi_ops[op].sources[0]);
    if (s[1])
        operands[2] = ir_tgsi_operand(w, s[1], 'f');
    ir_tgsi_add(w, op, operands, s[1] ? 3 : 2);
    return result;
}

static tgsi_value *write_double_dot(tgsi_writer *w, tgsi_value *const s[4])
{
    tgsi_value *products = TGSI_APPLY(w, TGSI_DMUL, s[0], s[1]);
    tgsi_value *sum = ir_tgsi_slice(w, products, 0, 2);
    for (uint32_t i = 2; i < products->count; i += 2)
        sum = TGSI_APPLY(w, TGSI_DADD, sum, ir_tgsi_slice(w, products, i, 2));
    return sum;
}

static tgsi_value *write_clamp(tgsi_writer *w, bool is_wide, tgsi_value *const s[4])
{
    const ir_module *m = w->m;
    if (!is_wide && is_constant(m, ir_operand(m, w->id, 1), 0) && is_constant(m, ir_operand(m, w->id, 2), ONE)) {
        tgsi_value *result = TGSI_APPLY(w, TGSI_MOV, s[0]);
        last_instruction(w)->saturates = true;
        return result;
    }
    tgsi_value *raised = TGSI_APPLY(w, is_wide ? TGSI_DMAX : TGSI_MAX, s[0], s[1]);
    return TGSI_APPLY(w, is_wide ? TGSI_DMIN : TGSI_MIN, raised, s[2]);
}

static tgsi_value *write_double_mix(tgsi_writer *w, tgsi_value *const s[4])
{
    tgsi_value *one = ir_tgsi_undefined(w, 2);
    one->words[0] = (tgsi_word){.file = TGSI_IMM};
    one->words[1] = (tgsi_word){TGSI_IMM, .index = 0x3FF00000};
    tgsi_value *rest = TGSI_APPLY(w, TGSI_DADD, one, TGSI_APPLY(w, TGSI_DNEG, s[2]));
    return TGSI_APPLY(w, TGSI_DMAD, s[0], rest, TGSI_APPLY(w, TGSI_DMUL, s[1], s[2]));
}

/* TGSI masks the count itself. */
static tgsi_value *shift_count(tgsi_writer *w)
{
    const ir_module *m = w->m;
    ir_id count = ir_operand(m, w->id, 1);
    if (w->is_from_tgsi && ir_op_of(m, count) == IR_OP_IAND &&
        is_constant(m, ir_operand(m, count, 1), ir_shape_of(m, w->id).bits - 1U))
        count = ir_operand(m, count, 0);
    return ir_tgsi_value(w, count);
}

/* Opcodes that are another on TGSI's registers. */
static ir_op same_as(const ir_module *m, ir_id id)
{
    static const uint16_t pairs[][2] = {{IR_OP_NOT, IR_OP_INOT},
                                        {IR_OP_AND, IR_OP_IAND},
                                        {IR_OP_OR, IR_OP_IOR},
                                        {IR_OP_BNE, IR_OP_IXOR},
                                        {IR_OP_BEQ, IR_OP_IEQ},
                                        {IR_OP_FMIN, IR_OP_NMIN},
                                        {IR_OP_FMAX, IR_OP_NMAX},
                                        {IR_OP_FCLAMP, IR_OP_NCLAMP},
                                        {IR_OP_ROUND, IR_OP_ROUND_EVEN},
                                        {IR_OP_VECTOR_SCALE, IR_OP_FMUL},
                                        {IR_OP_DDX_COARSE, IR_OP_DDX},
                                        {IR_OP_DDY_COARSE, IR_OP_DDY},
                                        {IR_OP_COPY, IR_OP_BITCAST},
                                        {IR_OP_PACK_DOUBLE2X32, IR_OP_BITCAST},
                                        {IR_OP_UNPACK_DOUBLE2X32, IR_OP_BITCAST}};
    ir_op op = ir_op_of(m, id);
    for (uint32_t i = 0; i < IR_COUNT_OF(pairs); i++)
        if (pairs[i][0] == op)
            return pairs[i][1];
    return op == IR_OP_FMA && ir_has_flag(m, id, IR_EXACT) ? IR_OP_FUSED_FMA : op;
}

static tgsi_value *write_from_table(tgsi_writer *w, ir_op op, char result, char source, tgsi_value *s[4])
{
    if (ir_op_infos[op].signature == IR_SIGNATURE_INT_SHIFT)
        s[1] = shift_count(w);
    tgsi_op found = find_op(op, result, source);
    if (found == TGSI_OP_COUNT || ir_has_flag(w->m, w->id, IR_ROUNDING | IR_SATURATE))
        ir_tgsi_lacks(w, "instruction for this operation on these types");
    /* Counts and exponents have 32 bits. */
    for (uint32_t i = 1; i < ir_operand_count(w->m, w->id); i++)
        if (ir_tgsi_ops[found].sources[i] == 'u' && letter_of(w->m, ir_operand(w->m, w->id, i)) == 'q')
            s[i] = low_words(w, s[i]);
    return ir_tgsi_apply(w, found, s);
}

tgsi_value *ir_tgsi_write_arithmetic(tgsi_writer *w)
{
    const ir_module *m = w->m;
    ir_op op = same_as(m, w->id);
    if ((op >= IR_OP_CONSTRUCT && op <= IR_OP_SHUFFLE) || op == IR_OP_BITCAST)
        return rearrange(w, op);
    tgsi_value *s[4] = {0};
    if (!ir_operand_count(m, w->id) || ir_operand_count(m, w->id) > 4)
        ir_tgsi_lacks(w, "such instruction");
    ir_tgsi_word_count(w, ir_type_of(m, w->id));
    for (uint32_t i = 0; i < ir_operand_count(m, w->id); i++)
        s[i] = ir_tgsi_argument(w, i);
    char result = letter_of(m, w->id);
    char source = letter_of(m, ir_operand(m, w->id, 0));
    bool is_wide = tgsi_is_wide(source);
    switch (op) {
    case IR_OP_SELECT:
        return write_select(w, s);
    case IR_OP_FNEG:
    case IR_OP_FABS:
        if (!is_wide)
            return modified(w, s[0], op == IR_OP_FNEG ? TGSI_NEGATE : TGSI_ABSOLUTE);
        break;
    case IR_OP_FSUB:
        return TGSI_APPLY(w, is_wide ? TGSI_DADD : TGSI_ADD, s[0],
                          is_wide ? negated(w, TGSI_DNEG, s[1]) : modified(w, s[1], TGSI_NEGATE));
    case IR_OP_ISUB:
        return TGSI_APPLY(w, is_wide ? TGSI_U64ADD : TGSI_UADD, s[0],
                          negated(w, is_wide ? TGSI_I64NEG : TGSI_INEG, s[1]));
    case IR_OP_DOT:
        return is_wide ? write_double_dot(w, s)
                       : write_reduction(w, s[0]->count > 1 ? TGSI_DP2 + s[0]->count - 2 : TGSI_MUL, 1, s);
    case IR_OP_MIX:
        return is_wide ? write_double_mix(w, s) : TGSI_APPLY(w, TGSI_LRP, s[2], s[1], s[0]);
    case IR_OP_NCLAMP:
        return write_clamp(w, is_wide, s);
    case IR_OP_PACK_HALF2X16:
        return write_reduction(w, TGSI_PK2H, 1, s);
    case IR_OP_UNPACK_HALF2X16:
        return write_reduction(w, TGSI_UP2H, 2, s);
    case IR_OP_UCONVERT:
    case IR_OP_SCONVERT:
        if (is_wide || op == IR_OP_UCONVERT)
            return result == source ? s[0] : is_wide ? low_words(w, s[0]) : widened(w, s[0], ir_tgsi_number(w, 0));
        break;
    case IR_OP_INOT:
    case IR_OP_IAND:
    case IR_OP_IOR:
    case IR_OP_IXOR:
        return ir_tgsi_apply(w, find_op(op, 'u', 'u'), s);
    default:
        break;
    }
    return write_from_table(w, op, result, source, s);
}
