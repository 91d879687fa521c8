/* Instructions that only compute. Where TGSI defines more than SPIR-V does, the difference is spelled out. */
#include "tgsi/read/reader.h"

static bool is_comparison(ir_op op)
{
    return ir_op_infos[op].signature == IR_SIGNATURE_INT_COMPARE ||
           ir_op_infos[op].signature == IR_SIGNATURE_FLOAT_COMPARE;
}

/* A struct for two results. The first type must decide the second. */
static ir_id pair_type(tgsi_reader *r, ir_id type, ir_id second)
{
    ir_id pair = ir_map_get(&r->variables, ir_pair(TGSI_NO_FILE, type));
    if (!pair) {
        pair = ir_intern(r->m, IR_RECIPE(.op = IR_OP_TYPE_STRUCT, .flags = IR_DISTINCT, IR_OPERANDS(type, second)));
        ir_map_set(r->p.context, &r->variables, ir_pair(TGSI_NO_FILE, type), pair);
    }
    return pair;
}

static ir_id high_product(tgsi_reader *r, ir_id x, ir_id y)
{
    ir_id pair = pair_type(r, ir_type_of(r->m, x), ir_type_of(r->m, x));
    ir_op op = r->in->op == TGSI_UMUL_HI ? IR_OP_UMUL_EXTENDED : IR_OP_SMUL_EXTENDED;
    return ir_build_extract(&r->b, ir_build(&r->b, IR_RECIPE(.op = op, .type = pair, IR_OPERANDS(x, y))), 1);
}

static ir_id compute(tgsi_reader *r, const ir_id s[4])
{
    ir_builder *b = &r->b;
    const tgsi_op_info *info = &ir_tgsi_ops[r->in->op];
    ir_op op = (ir_op)info->ir_op;
    ir_id type = ir_tgsi_type(r, info->result[0]);
    uint32_t flags = r->in->is_precise ? IR_EXACT : 0;
    switch (r->in->op) {
    case TGSI_MOV:
    case TGSI_UARL:
        return s[0];
    case TGSI_ARL:
    case TGSI_ARR:
        return IR_EMIT(b, IR_X(F2S, IR_APPLY(r->in->op == TGSI_ARL ? IR_OP_FLOOR : IR_OP_ROUND_EVEN, s[0])));
    case TGSI_RCP:
    case TGSI_DRCP:
        return IR_EMIT_WITH(b, flags, IR_X(FDIV, IR_K(1), s[0]));
    case TGSI_MAD:
    case TGSI_DMAD:
        return flags ? IR_EMIT_WITH(b, flags, IR_X(FADD, IR_X(FMUL, s[0], s[1]), s[2]))
                     : IR_EMIT(b, IR_X(FMA, s[0], s[1], s[2]));
    case TGSI_FMA:
    case TGSI_DFMA:
        return IR_EMIT_WITH(b, IR_EXACT, IR_X(FMA, s[0], s[1], s[2]));
    case TGSI_LRP:
        return IR_EMIT_WITH(b, flags, IR_X(MIX, s[2], s[1], s[0]));
    case TGSI_CMP:
        return IR_EMIT(b, IR_X(SELECT, IR_X(FLT, s[0], IR_K(0)), s[1], s[2]));
    case TGSI_UCMP:
        return IR_EMIT(b, IR_X(SELECT, IR_X(INE, s[0], IR_K(0)), s[1], s[2]));
    case TGSI_UMAD:
        return IR_EMIT(b, IR_X(IADD, IR_X(IMUL, s[0], s[1]), s[2]));
    case TGSI_UMUL_HI:
    case TGSI_IMUL_HI:
        return high_product(r, s[0], s[1]);
    case TGSI_DP2:
    case TGSI_DP3:
    case TGSI_DP4:
        return IR_EMIT_WITH(b, flags, IR_X(DOT, s[0], s[1]));
    case TGSI_PK2H:
        return IR_EMIT(b, IR_X(PACK_HALF2X16, type, s[0]));
    default:
        break;
    }
    if (op == IR_OP_UDIV || op == IR_OP_UMOD)
        return IR_EMIT(b, IR_X(SELECT, IR_X(IEQ, s[1], IR_K(0)), IR_K(-1), IR_APPLY(op, s[0], s[1])));
    if (ir_op_infos[op].signature == IR_SIGNATURE_INT_SHIFT)
        return IR_EMIT(b, IR_APPLY(op, s[0], IR_X(IAND, s[1], IR_K(info->result[0] == 'q' ? 63 : 31))));
    if (is_comparison(op))
        return IR_EMIT(b, IR_X(SELECT, type, IR_APPLY(op, s[0], s[1]), IR_K(info->result[0] == 'f' ? 1 : -1), IR_K(0)));
    if (op == IR_OP_DDX_FINE || op == IR_OP_DDY_FINE)
        ir_add_capability(r->m, SpvCapabilityDerivativeControl);
    return ir_build(b, IR_RECIPE(.op = op, .flags = op >= IR_OP_FNEG ? flags : 0,
                                 .type = ir_vector_type(r->m, type, ir_shape_of(r->m, s[0]).lanes), .operands = s,
                                 .operand_count = r->in->count - 1U));
}

/* `narrow` is the places of the 32-bit sources, and `wide` of the others. */
static ir_id compute_at(tgsi_reader *r, uint32_t narrow, uint32_t wide)
{
    const tgsi_instruction *in = r->in;
    const char *types = ir_tgsi_ops[in->op].sources;
    /* A plain move keeps all bits. */
    if ((in->op == TGSI_MOV || in->op == TGSI_UCMP) &&
        !(in->operands[in->count - 1].modifiers | in->operands[in->count - 2].modifiers))
        types = "uuu";
    ir_id sources[4] = {0};
    for (uint32_t i = 0; i + 1 < in->count; i++)
        sources[i] = ir_tgsi_source(r, i + 1, types[i], tgsi_is_wide(types[i]) ? wide : narrow);
    return compute(r, sources);
}

/* The only instruction with two results. */
static void read_fraction_and_exponent(tgsi_reader *r)
{
    ir_id x = ir_tgsi_source(r, 2, 'd', 3);
    ir_id type = pair_type(r, ir_type_of(r->m, x), ir_int_type(r->m, 32, true));
    ir_id parts = ir_build(&r->b, IR_RECIPE(.op = IR_OP_FREXP, .type = type, IR_OPERANDS(x)));
    ir_tgsi_result(r, ir_build_extract(&r->b, parts, 0), 15);
    const tgsi_instruction *in = r->in;
    r->in = &(const tgsi_instruction){.operands = {in->operands[1]}};
    ir_tgsi_result(r, ir_build_extract(&r->b, parts, 1), 15);
    r->in = in;
}

static void read_pairs(tgsi_reader *r)
{
    const tgsi_op_info *info = &ir_tgsi_ops[r->in->op];
    uint32_t mask = r->in->operands[0].mask;
    uint32_t pairs = (mask & 3 ? 3 : 0) | (mask & 12 ? 12 : 0);
    if (r->in->op == TGSI_DFRACEXP) {
        read_fraction_and_exponent(r);
    } else if (tgsi_is_wide(info->result[0])) {
        uint32_t narrow = r->in->op == TGSI_DLDEXP ? pairs & 5 : (pairs & 1) | (pairs >> 1 & 2);
        ir_tgsi_result(r, compute_at(r, narrow, pairs), pairs);
    } else if (is_comparison((ir_op)info->ir_op)) {
        /* Each pair gives the first of its own lanes that is written. */
        ir_tgsi_result(r, compute_at(r, 0, pairs), mask & ~((mask & 5) << 1));
    } else {
        ir_tgsi_result(r, compute_at(r, 0, mask & (mask - 1) ? 15 : 3), mask);
    }
}

/* The instructions of the first vertex programs, with a formula for each lane. */
static ir_id read_formulas(tgsi_reader *r)
{
    ir_builder *b = &r->b;
    ir_id x = ir_tgsi_source(r, 1, 'f', 1);
    ir_id y = ir_tgsi_source(r, 1, 'f', 2);
    ir_id one = ir_real_like(r->m, x, 1);
    ir_id lanes[4] = {one, one, one, one};
    if (r->in->op == TGSI_DST) {
        ir_id other = ir_tgsi_source(r, 2, 'f', 2);
        lanes[1] = IR_EMIT(b, IR_X(FMUL, y, other));
        lanes[2] = ir_tgsi_source(r, 1, 'f', 4);
        lanes[3] = ir_tgsi_source(r, 2, 'f', 8);
    } else if (r->in->op == TGSI_LIT) {
        ir_id w = ir_tgsi_source(r, 1, 'f', 8);
        lanes[1] = IR_EMIT(b, IR_X(NMAX, x, IR_K(0)));
        ir_id power = IR_EMIT(b, IR_X(POW, IR_X(NMAX, y, IR_K(0)), IR_X(NCLAMP, w, IR_K(-128), IR_K(128))));
        lanes[2] =
            IR_EMIT(b, IR_X(SELECT, IR_X(FGT, x, IR_K(0)), IR_X(SELECT, IR_X(FEQ, w, IR_K(0)), one, power), IR_K(0)));
    } else if (r->in->op == TGSI_EXP) {
        lanes[0] = IR_EMIT(b, IR_X(EXP2, IR_X(FLOOR, x)));
        lanes[1] = IR_EMIT(b, IR_X(FRACT, x));
        lanes[2] = IR_EMIT(b, IR_X(EXP2, x));
    } else {
        lanes[2] = IR_EMIT(b, IR_X(LOG2, IR_X(FABS, x)));
        lanes[0] = IR_EMIT(b, IR_X(FLOOR, lanes[2]));
        lanes[1] = IR_EMIT(b, IR_X(FDIV, IR_X(FABS, x), IR_X(EXP2, lanes[0])));
    }
    return ir_build_vector(b, lanes, 4);
}

void ir_tgsi_read_arithmetic(tgsi_reader *r)
{
    uint32_t op = r->in->op;
    uint32_t mask = r->in->operands[0].mask;
    if (op >= TGSI_IBFE && op <= TGSI_BFI) {
        /* SPIR-V takes one field for all lanes. */
        ir_id lanes[4];
        uint32_t count = 0;
        TGSI_FOR_EACH_LANE(lane, mask)
        lanes[count++] = compute_at(r, 1U << lane, 0);
        ir_tgsi_result(r, ir_build_vector(&r->b, lanes, count), mask);
    } else if (tgsi_form_of(r->in) == TGSI_FORM_LANES) {
        ir_tgsi_result(r, compute_at(r, mask, 0), mask);
    } else if (tgsi_form_of(r->in) == TGSI_FORM_SCALAR) {
        ir_tgsi_result(r,
                       compute_at(r,
                                  op == TGSI_PK2H  ? 3
                                  : op >= TGSI_DP2 ? (4U << (op - TGSI_DP2)) - 1
                                                   : 1,
                                  0),
                       mask);
    } else if (tgsi_form_of(r->in) == TGSI_FORM_PAIRS) {
        read_pairs(r);
    } else if (op == TGSI_UP2H) {
        ir_id packed = ir_tgsi_source(r, 1, 'u', 1);
        ir_tgsi_result(r, IR_EMIT(&r->b, IR_X(UNPACK_HALF2X16, ir_number_type(r->m, IR_KIND_FLOAT, 32, 2), packed)),
                       15);
    } else {
        ir_tgsi_result(r, read_formulas(r), 15);
    }
}
