/* Scalars, the instructions on them that need no thought, and calls of DXIL's operations. */
#include "dxil/translator.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void ir_dx_refuse(const dx_translator *t, const char *format, ...)
{
    char text[IR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    ir_fail(t->m->context, SHALE_ERROR_UNSUPPORTED, t->current ? ir_origin_offset(t->m, t->current) : SHALE_NO_OFFSET,
            "%s", text);
}

void ir_dx_require(const dx_translator *t, uint32_t model, const char *what)
{
    if (t->model < model)
        ir_dx_refuse(t, "shader model 6.%u lacks %s; 6.%u is the first that does not", t->model - 60, what, model - 60);
}

void ir_dx_require_derivatives(dx_translator *t)
{
    if (t->stage == DX_PIXEL)
        return;
    ir_dx_require(t, 66, "derivatives in compute shaders");
    t->needs_validator_8 = true;
}

bc_type ir_dx_type(const dx_translator *t, ir_id type)
{
    ir_shape shape = ir_shape_of_type(t->m, type);
    if (!shape.kind || shape.traits & IR_TYPE_EXOTIC)
        ir_dx_refuse(t, "%s gives or takes a %s, which DXIL cannot hold as a value",
                     ir_op_name(ir_op_of(t->m, t->current)), ir_op_name(ir_op_of(t->m, type)) + strlen("type_"));
    if (shape.bits == 16)
        ir_dx_require(t, 62, "16-bit types");
    if (shape.kind == IR_KIND_FLOAT)
        return BC_F16 + shape.bits / 32U;
    return shape.bits == 1 ? BC_I1 : shape.bits == 16 ? BC_I16 : shape.bits == 64 ? BC_I64 : BC_I32;
}

bc_value ir_dx_lane(dx_translator *t, ir_id value, uint32_t lane)
{
    ir_module *m = t->m;
    if (t->invocation.slots[value])
        return t->lanes.items[t->invocation.slots[value] + lane];
    /* Only a comparison of pointers needs it as a number. */
    if (ir_op_of(m, value) == IR_OP_BUFFER_INDEX) {
        bc_value element = ir_dx_binary_with(t, BC_MUL, dx_index(t, ir_operand(m, value, 1)), DX_MOST_RESOURCES);
        return ir_dx_binary_with(t, BC_ADD, element, ir_dx_handle(t, value).resource);
    }
    bc_type type = ir_dx_type(t, ir_type_of(m, value));
    uint64_t bits[IR_MAX_LANES] = {0};
    if (ir_op_of(m, value) != IR_OP_UNDEF && !ir_known_lanes(m, value, bits))
        ir_dx_refuse(t, "the constant expression %s cannot be worked out", ir_op_name(ir_op_of(m, value)));
    bc_value lanes[IR_MAX_LANES] = {0};
    for (uint32_t i = 0; i < ir_shape_of(m, value).lanes; i++)
        lanes[i] = ir_bc_scalar(&t->b, type, bits[i]);
    ir_dx_define(t, value, lanes, ir_shape_of(m, value).lanes);
    return lanes[lane];
}

void ir_dx_define(dx_translator *t, ir_id id, const bc_value *lanes, uint32_t count)
{
    t->invocation.slots[id] = t->lanes.count;
    ir_push_all(t->m->context, &t->lanes, lanes, count);
}

bc_value ir_dx_u32(dx_translator *t, uint32_t value)
{
    return ir_bc_scalar(&t->b, BC_I32, value);
}

/* Folds what addresses are made of, since DXIL wants some of them known. */
bc_value ir_dx_binary(dx_translator *t, uint32_t op, bc_value a, bc_value b)
{
    bc_type type = bc_type_of(&t->b, a);
    if (type == BC_I32 && bc_is_known(&t->b, b)) {
        uint64_t x = bc_at(&t->b, a)->bits, y = bc_at(&t->b, b)->bits;
        if (!y && (op == BC_ADD || op == BC_SHL || op == BC_LSHR))
            return a;
        if (bc_is_known(&t->b, a) && (op == BC_ADD || op == BC_MUL || op == BC_AND || op == BC_LSHR))
            return ir_bc_scalar(&t->b, type,
                                op == BC_ADD   ? x + y
                                : op == BC_MUL ? x * y
                                : op == BC_AND ? x & y
                                               : x >> y % 32);
    }
    return ir_bc_emit(&t->b, BC_BINARY, type, BC_LIST(BC_USE(a), BC_USE(b), op));
}

bc_value ir_dx_binary_with(dx_translator *t, uint32_t op, bc_value a, uint64_t bits)
{
    return ir_dx_binary(t, op, a, ir_bc_scalar(&t->b, bc_type_of(&t->b, a), bits));
}

bc_value ir_dx_compare(dx_translator *t, uint32_t predicate, bc_value a, bc_value b)
{
    if (predicate == BC_EQ && bc_is_known(&t->b, a) && bc_is_known(&t->b, b))
        return dx_bool(t, a == b);
    return ir_bc_emit(&t->b, BC_COMPARE, BC_I1, BC_LIST(BC_USE(a), BC_USE(b), predicate));
}

bc_value ir_dx_select(dx_translator *t, bc_value condition, bc_value if_true, bc_value if_false)
{
    if (bc_is_known(&t->b, condition))
        return bc_at(&t->b, condition)->bits ? if_true : if_false;
    return ir_bc_emit(&t->b, BC_SELECT, bc_type_of(&t->b, if_true),
                      BC_LIST(BC_USE(if_true), BC_USE(if_false), BC_USE(condition)));
}

bc_value ir_dx_cast(dx_translator *t, uint32_t op, bc_type type, bc_value value)
{
    const bc_node node = *bc_at(&t->b, value);
    if (node.type == type)
        return value;
    if (node.kind == BC_IS_SCALAR && (op == BC_BITCAST || op == BC_ZEXT || op == BC_TRUNC))
        return ir_bc_scalar(&t->b, type, node.bits);
    if (op == BC_BITCAST && node.kind == BC_IS_INSTRUCTION && node.code == BC_CAST &&
        t->b.words.items[node.first + 2] == BC_BITCAST)
        return t->b.words.items[node.first] - BC_USE(0);
    bc_value result = ir_bc_emit(&t->b, BC_CAST, type, BC_LIST(BC_USE(value), type, op));
    if (op >= BC_F2U && op <= BC_S2F && (type == BC_F64 || node.type == BC_F64))
        bc_at(&t->b, result)->features = DX_MORE_DOUBLES;
    return result;
}

bc_value ir_dx_resize(dx_translator *t, bc_type type, bc_value value, bool is_signed)
{
    bool narrows = type < bc_type_of(&t->b, value);
    if (type >= BC_F16)
        return ir_dx_cast(t, narrows ? BC_FTRUNC : BC_FEXT, type, value);
    return ir_dx_cast(t, narrows ? BC_TRUNC : is_signed ? BC_SEXT : BC_ZEXT, type, value);
}

bc_value ir_dx_extract(dx_translator *t, bc_type type, bc_value result, uint32_t index)
{
    return ir_bc_emit(&t->b, BC_EXTRACT, type, BC_LIST(BC_USE(result), index));
}

uint32_t ir_dx_to_words(dx_translator *t, bc_value value, bc_value *words)
{
    bc_type type = bc_type_of(&t->b, value);
    if (type == BC_F64) {
        value = DX_CALL(t, SPLIT_DOUBLE, BC_F64, value);
        words[0] = ir_dx_extract(t, BC_I32, value, 0);
        words[1] = ir_dx_extract(t, BC_I32, value, 1);
        return 2;
    }
    if (type >= BC_F16)
        value = ir_dx_cast(t, BC_BITCAST, type - BC_F16 + BC_I16, value);
    words[0] = ir_dx_resize(t, BC_I32, value, false);
    if (type == BC_I64)
        words[1] = ir_dx_resize(t, BC_I32, ir_dx_binary_with(t, BC_LSHR, value, 32), false);
    return type == BC_I64 ? 2 : 1;
}

bc_value ir_dx_from_words(dx_translator *t, bc_type type, const bc_value *words)
{
    if (type == BC_F64)
        return DX_CALL(t, MAKE_DOUBLE, BC_F64, words[0], words[1]);
    if (type == BC_I1)
        return ir_dx_compare(t, BC_NE, words[0], ir_dx_u32(t, 0));
    bc_value low = ir_dx_resize(t, type >= BC_F16 ? type - BC_F16 + BC_I16 : type, words[0], false);
    if (type != BC_I64)
        return ir_dx_cast(t, BC_BITCAST, type, low);
    return ir_dx_binary(t, BC_OR, low, ir_dx_binary_with(t, BC_SHL, ir_dx_resize(t, type, words[1], false), 32));
}

static const char overload_names[][5] = {"", ".i1", ".i8", ".i16", ".i32", ".i64", ".f16", ".f32", ".f64"};

static const char *join(char *text, const char *prefix, const char *name, bc_type overload)
{
    const char *parts[] = {prefix, name, overload_names[overload]};
    for (size_t i = 0, at = 0; i < IR_COUNT_OF(parts); at += strlen(parts[i++]))
        memcpy(text + at, parts[i], strlen(parts[i]) + 1);
    return text;
}

enum { LONGEST_NAME = 48, MOST_PARAMETERS = 20 };

bc_type ir_dx_named_type(dx_translator *t, char letter, bc_type overload)
{
    static const struct {
        char letter, name[19], members[6];
    } structs[] = {{'H', "Handle", "*"},        {'R', "ResRet", "ooooi"}, {'C', "CBufRet", "oooo"},
                   {'D', "Dimensions", "iiii"}, {'B', "fouri32", "iiii"}, {'S', "splitdouble", "ii"},
                   {'P', "SamplePos", "ff"},    {'N', "ResBind", "iiic"}, {'A', "ResourceProperties", "ii"}};
    /* clang-format off */
    switch (letter) {
    case 'v': return BC_VOID;
    case 'b': return BC_I1;
    case 'c': return BC_I8;
    case 'i': return BC_I32;
    case 'f': return BC_F32;
    case 'o': return overload;
    case '*': return ir_bc_type(&t->b, NULL, BC_POINTER, BC_LIST(BC_I8, 0));
    default:  break;
    }
    /* clang-format on */
    uint32_t row = 0;
    while (structs[row].letter != letter)
        row++;
    overload = structs[row].members[0] == 'o' ? overload : BC_VOID;
    bc_type type = ir_map_get(&t->structs, ir_pair(row, overload));
    if (type)
        return type;
    uint32_t words[sizeof structs->members] = {0}, count = 1;
    for (const char *member = structs[row].members; *member; member++)
        words[count++] = ir_dx_named_type(t, *member, overload);
    char name[LONGEST_NAME];
    type = ir_bc_type(&t->b, join(name, "dx.types.", structs[row].name, overload), BC_STRUCT, words, count);
    ir_map_set(t->m->context, &t->structs, ir_pair(row, overload), type);
    return type;
}

bc_value ir_dx_call(dx_translator *t, dx_class class, uint32_t opcode, bc_type overload, const bc_value *arguments,
                    uint32_t count)
{
    static const struct {
        uint8_t opcode, attributes;
        char name[30], signature[MOST_PARAMETERS];
        uint32_t features;
    } classes[] = {
#define DX_CLASS(id, opcode, name, signature, attributes, features) {opcode, attributes, name, signature, features},
#include "dxil/operations.def"
#undef DX_CLASS
    };
    enum { EXPLICIT_TYPE = 1 << 15 };
    bc_module *b = &t->b;
    uint32_t words[MOST_PARAMETERS + 5] = {0};
    bc_value *function = &t->functions[class][overload];
    if (!*function) {
        uint32_t length = 1;
        for (const char *letter = classes[class].signature; *letter; letter++) {
            words[length++] = ir_dx_named_type(t, *letter, overload);
            if (length == 2)
                words[length++] = BC_I32;
        }
        char name[LONGEST_NAME];
        *function = ir_bc_function(b, join(name, "dx.op.", classes[class].name, overload),
                                   ir_bc_type(b, NULL, BC_FUNCTION_TYPE, words, length), classes[class].attributes);
    }
    bc_type type = bc_type_of(b, *function);
    const uint32_t *record = b->types.items + b->type_starts.items[type];
    const uint32_t parameter_count = record[1] - 3, *parameters = record + 5;
    words[0] = classes[class].attributes;
    words[1] = EXPLICIT_TYPE;
    words[2] = type;
    words[3] = BC_USE(*function);
    words[4] = BC_USE(ir_dx_u32(t, opcode ? opcode : classes[class].opcode));
    for (uint32_t i = 0; i < parameter_count; i++)
        words[5 + i] = BC_USE(i < count && arguments[i] ? arguments[i] : ir_bc_empty(b, parameters[i], BC_UNDEF));
    bc_value call = ir_bc_emit(b, BC_CALL, record[3], words, 5 + parameter_count);
    bc_at(b, call)->features = classes[class].features;
    return call;
}
