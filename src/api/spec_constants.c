#include "api/spec_constants.h"

#include "ir/constants.h"
#include "ir/notes.h"
#include "opt/specialize.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct scalar_type {
    shale_scalar_kind kind;
    uint32_t bits;
    int fraction_bits;
    bool has_infinity;
} scalar_type;

static scalar_type type_of_constant(const ir_module *m, ir_id constant)
{
    /* Of SPIR-V's FPEncoding. */
    enum { BFLOAT16 = 0, FLOAT8_E4M3 = 4214 };

    ir_id type = ir_type_of(m, constant);
    if (type == IR_BOOL)
        return (scalar_type){.kind = SHALE_SCALAR_BOOL, .bits = 1};
    uint32_t bits = ir_literal(m, type, 0);
    if (ir_op_of(m, type) == IR_OP_TYPE_INT)
        return (scalar_type){.kind = ir_literal(m, type, 1) ? SHALE_SCALAR_INT : SHALE_SCALAR_UINT, .bits = bits};
    if (ir_literal_count(m, type) == 1)
        return (scalar_type){SHALE_SCALAR_FLOAT, bits, bits == 64 ? 52 : bits == 32 ? 23 : 10, true};
    uint32_t encoding = ir_literal(m, type, 1);
    int fraction_bits = encoding == BFLOAT16 ? 7 : encoding == FLOAT8_E4M3 ? 3 : 2;
    return (scalar_type){SHALE_SCALAR_FLOAT, bits, fraction_bits, encoding != FLOAT8_E4M3};
}

static uint32_t spec_id(const ir_module *m, ir_id global)
{
    return ir_op_of(m, global) == IR_OP_SPEC ? ir_literal(m, global, 2) : IR_NO_SPEC_ID;
}

/* ---- Floats of any width. Without its sign, a float's bits count its values in order. */

static int least_exponent(scalar_type type)
{
    int exponent_bits = IR_MAX(IR_MIN((int)type.bits - 1 - type.fraction_bits, 11), 1);
    return 2 - (1 << (exponent_bits - 1));
}

static uint64_t first_not_finite(scalar_type type)
{
    uint64_t all = ir_bit_mask(type.bits - 1);
    return type.has_infinity ? all & ~ir_bit_mask((uint32_t)type.fraction_bits) : all;
}

static double float_from_bits(scalar_type type, uint64_t bits)
{
    uint64_t magnitude = bits & ir_bit_mask(type.bits - 1);
    double sign = magnitude == bits ? 1 : -1;
    if (magnitude >= first_not_finite(type))
        return type.has_infinity && magnitude == first_not_finite(type) ? sign * INFINITY : NAN;
    uint64_t steps = IR_MAX(magnitude >> type.fraction_bits, 1U) - 1;
    uint64_t significand = magnitude - (steps << type.fraction_bits);
    return sign * ldexp((double)significand, (int)steps + least_exponent(type) - type.fraction_bits);
}

/* Rounds to nearest, ties to even. A finite number that would become infinite does not fit. */
static bool float_to_bits(scalar_type type, double value, uint64_t *bits)
{
    uint64_t sign = (uint64_t)(signbit(value) != 0) << (type.bits - 1);
    if (!isfinite(value)) {
        *bits = sign | first_not_finite(type) | (uint64_t)(isnan(value) != 0) << (type.fraction_bits - 1);
        return type.has_infinity || isnan(value);
    }
    int exponent = value == 0 ? least_exponent(type) : IR_MAX(ilogb(value), least_exponent(type));
    double scaled = ldexp(fabs(value), type.fraction_bits - exponent);
    uint64_t significand = (uint64_t)scaled;
    double rest = scaled - (double)significand;
    significand += rest > 0.5 || (rest == 0.5 && significand & 1);
    uint64_t magnitude = ((uint64_t)(exponent - least_exponent(type)) << type.fraction_bits) + significand;
    *bits = sign | magnitude;
    return magnitude < first_not_finite(type);
}

/* ---- From the caller's values */

static bool integer_to_bits(scalar_type type, bool negative, uint64_t magnitude, uint64_t *bits)
{
    if (type.kind == SHALE_SCALAR_FLOAT)
        return float_to_bits(type, negative ? -(double)magnitude : (double)magnitude, bits);
    *bits = (negative ? 0 - magnitude : magnitude) & ir_bit_mask(type.bits);
    if (type.kind == SHALE_SCALAR_INT)
        return magnitude <= ir_bit_mask(type.bits - 1) + negative;
    return !negative && magnitude <= ir_bit_mask(type.bits);
}

static bool scalar_to_bits(scalar_type type, shale_scalar value, uint64_t *bits)
{
    switch (value.kind) {
    case SHALE_SCALAR_BOOL:
        return integer_to_bits(type, false, value.as.b, bits);
    case SHALE_SCALAR_INT:
        return integer_to_bits(type, value.as.i < 0, value.as.i < 0 ? 0 - value.as.u : value.as.u, bits);
    case SHALE_SCALAR_UINT:
        return integer_to_bits(type, false, value.as.u, bits);
    case SHALE_SCALAR_FLOAT:
        if (type.kind == SHALE_SCALAR_FLOAT)
            return float_to_bits(type, value.as.f, bits);
        return fabs(value.as.f) < 0x1p64 && value.as.f == trunc(value.as.f) &&
               integer_to_bits(type, value.as.f < 0, (uint64_t)fabs(value.as.f), bits);
    default:
        *bits = type.kind == SHALE_SCALAR_BOOL ? value.as.u != 0 : value.as.u;
        return *bits <= ir_bit_mask(type.bits);
    }
}

static _Noreturn void fail_to_fit(const ir_module *m, ir_id constant, shale_scalar value)
{
    static const char kinds[][24] = {"bool", "signed integer", "unsigned integer", "float"};
    char text[32];
    if (value.kind == SHALE_SCALAR_FLOAT)
        (void)snprintf(text, sizeof text, "%.15g", value.as.f);
    else if (value.kind == SHALE_SCALAR_INT)
        (void)snprintf(text, sizeof text, "%" PRId64, value.as.i);
    else if (value.kind == SHALE_SCALAR_BITS)
        (void)snprintf(text, sizeof text, "%#" PRIx64, value.as.u);
    else
        (void)snprintf(text, sizeof text, "%" PRIu64, value.kind == SHALE_SCALAR_BOOL ? value.as.b : value.as.u);
    scalar_type type = type_of_constant(m, constant);
    ir_fail(m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET,
            "%s does not fit specialization constant %u, a %u-bit %s", text, spec_id(m, constant), type.bits,
            kinds[type.kind]);
}

static bool names_constant(const ir_module *m, const ir_spec_request *request, ir_id constant)
{
    if (!request->name)
        return request->id == spec_id(m, constant);
    ir_id name = ir_find_name(m, constant, IR_WHOLE);
    return name && ir_text_is(m, name, request->name);
}

static bool set_default(ir_module *m, ir_id constant, uint64_t bits)
{
    bool changes = ir_constant_bits(m, constant) != bits;
    ir_literals(m, constant)[0] = (uint32_t)bits;
    ir_literals(m, constant)[1] = (uint32_t)(bits >> 32);
    return changes;
}

bool ir_apply_spec_requests(ir_module *m, const shale_options *options)
{
    const ir_scratch_mark mark = ir_scratch_save(m->context);
    ir_words constants = {0};
    IR_FOR_EACH(m, global, IR_GLOBALS)
        if (spec_id(m, global) != IR_NO_SPEC_ID)
            ir_push(m->context, &constants, global);

    IR_ARRAY(ir_spec_value) values = {0};
    bool changed = false;
    for (uint32_t i = 0; i < options->spec_count; i++) {
        const ir_spec_request *request = &options->specs[i];
        for (uint32_t k = 0; k < constants.count; k++) {
            ir_id constant = constants.items[k];
            if (!names_constant(m, request, constant))
                continue;
            ir_spec_value value = {.id = spec_id(m, constant)};
            if (!scalar_to_bits(type_of_constant(m, constant), request->value, &value.bits))
                fail_to_fit(m, constant, request->value);
            if (request->stays_open)
                changed |= set_default(m, constant, value.bits);
            else
                IR_PUSH(m->context, &values, value);
        }
    }
    changed |= ir_specialize(m, values.items, values.count, options->flags & SHALE_FREEZE_SPEC_CONSTANTS);
    ir_scratch_restore(m->context, mark);
    return changed;
}

/* ---- For the caller */

static shale_scalar scalar_from_bits(scalar_type type, uint64_t bits)
{
    switch (type.kind) {
    case SHALE_SCALAR_BOOL:
        return (shale_scalar){type.kind, {.b = bits != 0}};
    case SHALE_SCALAR_INT:
        return (shale_scalar){type.kind, {.i = ir_sign_extend(bits, type.bits)}};
    case SHALE_SCALAR_FLOAT:
        return (shale_scalar){type.kind, {.f = float_from_bits(type, bits)}};
    default:
        return (shale_scalar){type.kind, {.u = bits}};
    }
}

/* Names lie in the module's order, which settles ties. */
static int compare_constants(const void *left, const void *right)
{
    const shale_spec_constant *a = left;
    const shale_spec_constant *b = right;
    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    return (a->name > b->name) - (a->name < b->name);
}

shale_spec_constant *ir_list_spec_constants(const ir_module *m, ir_context *context, uint32_t *count)
{
    IR_ARRAY(shale_spec_constant) found = {0};
    size_t text_size = 0;
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        if (spec_id(m, global) == IR_NO_SPEC_ID)
            continue;
        scalar_type type = type_of_constant(m, global);
        const char *name = ir_text(m, context, ir_find_name(m, global, IR_WHOLE));
        text_size += strlen(name) + 1;
        IR_PUSH(context, &found,
                (shale_spec_constant){spec_id(m, global), name, type.bits,
                                      scalar_from_bits(type, ir_constant_bits(m, global))});
    }
    *count = found.count;
    if (!found.count)
        return NULL;

    shale_spec_constant *list = ir_reallocate(context, NULL, 1, found.count * sizeof *list + text_size);
    char *text = (char *)(list + found.count);
    for (uint32_t i = 0; i < found.count; i++) {
        size_t size = strlen(found.items[i].name) + 1;
        list[i] = found.items[i];
        list[i].name = memcpy(text, found.items[i].name, size);
        text += size;
    }
    qsort(list, found.count, sizeof *list, compare_constants);
    return list;
}
