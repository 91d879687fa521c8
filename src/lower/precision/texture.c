/*
 * 16-bit sources and results of texture instructions: taking them where they are at hand, and converting where a
 * target insists. SPIR-V allows few of them, so these passes are mostly for drivers.
 *
 * Needs:  nothing.
 * Leaves: conversions that are no longer used. Queries are not texture instructions, and stay as they are.
 */
#include "ir/control.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/passes.h"
#include "lower/precision/narrow.h"

/* In the order of the parameters' words. */
typedef enum kind { COORDINATE, COMPARATOR, BIAS, LOD, DERIVATIVES, OFFSET, SAMPLE, MIN_LOD, KIND_COUNT } kind;
enum { TYPE_FLOAT = 1, TYPE_INT = 2 };
enum { NO_RESULTS, ANY_RESULTS, WHOLE_IMAGES };
enum { ROUNDS_ANYHOW, ROUNDS_TO_EVEN, ROUNDS_TO_ZERO };
enum { KEEP, TO_16, TO_32, LIKE_FIRST_KIND };

enum { MAX_MOVES = 3, USES_DISAGREE = IR_HEADER };

/* KIND_COUNT for what has no size to choose. */
static kind kind_of(const ir_module *m, ir_id id, uint32_t index)
{
    switch (ir_literal(m, id, index + 1)) {
    case IR_SOURCE_COORDINATE:
        return COORDINATE;
    case IR_SOURCE_COMPARATOR:
        return COMPARATOR;
    case IR_SOURCE_BIAS:
        return BIAS;
    case IR_SOURCE_LOD:
        return LOD;
    case IR_SOURCE_DDX:
    case IR_SOURCE_DDY:
        return DERIVATIVES;
    case IR_SOURCE_CONST_OFFSET:
        return ir_is_known(m, ir_operand(m, id, index)) ? OFFSET : KIND_COUNT;
    case IR_SOURCE_OFFSET:
        return OFFSET;
    case IR_SOURCE_SAMPLE:
        return SAMPLE;
    case IR_SOURCE_MIN_LOD:
        return MIN_LOD;
    default:
        return KIND_COUNT;
    }
}

static ir_op conversion_for(kind source, ir_shape shape)
{
    return shape.kind == IR_KIND_FLOAT ? IR_OP_FCONVERT : source == OFFSET ? IR_OP_SCONVERT : IR_OP_UCONVERT;
}

static ir_id type_for(ir_module *m, ir_id value, ir_op conversion, uint32_t bits)
{
    ir_id type = ir_resized_type(m, ir_type_of(m, value), bits);
    return conversion == IR_OP_FCONVERT ? type : ir_type_with_sign(m, type, conversion == IR_OP_SCONVERT);
}

static bool may_fold(const ir_module *m, ir_id id)
{
    if (!ir_is_texture_op(ir_op_of(m, id)))
        return false;
    ir_id type = ir_type_of(m, ir_operand(m, id, 0));
    return ir_literal(m, ir_op_of(m, type) == IR_OP_TYPE_IMAGE ? type : ir_operand(m, type, 0), 0) != SpvDimCube;
}

static bool has_type(uint32_t types, ir_shape shape)
{
    return shape.bits == 32 && types & (shape.kind == IR_KIND_FLOAT ? TYPE_FLOAT : TYPE_INT);
}

/* ---- Folding sources */

typedef enum makeup { ONLY_CONSTANTS, WIDENED, TRULY_WIDE } makeup;

static makeup makeup_of(const ir_module *m, ir_id value, ir_op widening, uint32_t depth)
{
    ir_op op = ir_op_of(m, value);
    ir_shape shape = ir_shape_of(m, value);
    if (shape.bits != 32)
        return TRULY_WIDE;
    if (ir_is_known_or_undefined(m, value)) {
        uint64_t lanes[IR_MAX_LANES] = {0};
        bool fits = shape.kind != IR_KIND_FLOAT || ir_fit_in_16_bits(m, value) == IR_FITS_EXACTLY;
        for (uint32_t i = 0; shape.kind == IR_KIND_INT && i < shape.lanes && ir_known_lanes(m, value, lanes); i++)
            fits &= (uint32_t)(lanes[i] + (widening == IR_OP_SCONVERT ? 0x8000 : 0)) <= UINT16_MAX;
        return fits ? ONLY_CONSTANTS : TRULY_WIDE;
    }
    if (op == widening && ir_is_widening(m, value))
        return WIDENED;
    if (op < IR_OP_CONSTRUCT || op > IR_OP_SHUFFLE || depth == MAX_MOVES || ir_is_global(m, value))
        return TRULY_WIDE;
    makeup worst = ONLY_CONSTANTS;
    for (uint32_t i = 0; i < ir_operand_count(m, value); i++) {
        makeup part = makeup_of(m, ir_operand(m, value, i), widening, depth + 1);
        worst = IR_MAX(worst, part);
    }
    return worst;
}

static ir_id build_unwidened(ir_builder *b, ir_id value, ir_op widening)
{
    ir_module *m = b->m;
    ir_id type = type_for(m, value, widening, 16);
    if (ir_is_known_or_undefined(m, value))
        return ir_build_cast(b, type, ir_narrow_constant(m, value));
    if (ir_op_of(m, value) == widening)
        return ir_build_cast(b, type, ir_operand(m, value, 0));
    ir_id copy = ir_duplicate(m, value);
    ir_at(m, copy)->type = type;
    ir_at(m, copy)->flags &= ~(uint32_t)IR_RELAXED;
    for (uint32_t i = 0; i < ir_operand_count(m, value); i++) {
        ir_id part = build_unwidened(b, ir_operand(m, value, i), widening);
        ir_set_operand(m, copy, i, part);
    }
    return ir_build_node(b, copy);
}

static ir_id fold_sources(ir_builder *b, ir_id id, const void *user)
{
    const ir_fold_16bit_texture_arguments *arguments = user;
    ir_module *m = b->m;
    if (!may_fold(m, id))
        return id;
    /* By kind, so that both derivatives keep one size. */
    makeup makeups[KIND_COUNT + 1] = {[KIND_COUNT] = TRULY_WIDE};
    for (uint32_t i = 1; i < ir_operand_count(m, id); i++) {
        kind source = kind_of(m, id, i);
        ir_id value = ir_operand(m, id, i);
        ir_shape shape = ir_shape_of(m, value);
        bool is_selected = arguments->sources >> source & 1 && has_type(arguments->types, shape);
        makeup found = is_selected ? makeup_of(m, value, conversion_for(source, shape), 0) : TRULY_WIDE;
        makeups[source] = IR_MAX(makeups[source], found);
    }
    for (uint32_t i = 1; i < ir_operand_count(m, id); i++) {
        kind source = kind_of(m, id, i);
        if (makeups[source] != WIDENED)
            continue;
        ir_id value = ir_operand(m, id, i);
        value = build_unwidened(b, value, conversion_for(source, ir_shape_of(m, value)));
        ir_set_operand(m, id, i, value);
        b->changed = true;
    }
    return id;
}

/* ---- Folding results. A result's `scratch` is the narrowing that all its uses are like. */

typedef struct folder {
    ir_module *m;
    const ir_fold_16bit_texture_arguments *arguments;
    uint32_t default_rounding; /* The flags of the modes that entry points state for 16 bits. */
} folder;

static uint32_t find_default_rounding(const ir_module *m)
{
    uint32_t flags = 0;
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        IR_FOR_EACH_NOTE(m, note, ir_operand(m, entry, 0)) {
            if (ir_op_of(m, note) != IR_OP_MODE || ir_literal_count(m, note) < 2 || ir_literal(m, note, 1) != 16)
                continue;
            flags |= ir_literal(m, note, 0) == SpvExecutionModeRoundingModeRTE ? IR_ROUND_EVEN : 0;
            flags |= ir_literal(m, note, 0) == SpvExecutionModeRoundingModeRTZ ? IR_ROUND_ZERO : 0;
        }
    }
    return flags;
}

static bool rounding_allows(const folder *f, ir_id narrowing)
{
    static const uint32_t flags[] = {[ROUNDS_TO_EVEN] = IR_ROUND_EVEN, [ROUNDS_TO_ZERO] = IR_ROUND_ZERO};
    uint32_t wanted = ir_at(f->m, narrowing)->flags & IR_ROUNDING;
    wanted = wanted ? wanted : f->default_rounding;
    return ir_op_of(f->m, narrowing) != IR_OP_FCONVERT || !wanted || wanted == flags[f->arguments->rounding];
}

static void note_result_uses(const folder *f, ir_id user)
{
    ir_module *m = f->m;
    for (uint32_t i = 0; i < ir_operand_count(m, user); i++) {
        ir_id result = ir_operand(m, user, i);
        if (!may_fold(m, result))
            continue;
        ir_id model = ir_at(m, result)->scratch ? ir_at(m, result)->scratch : user;
        bool agrees = has_type(f->arguments->types, ir_shape_of(m, result)) && ir_is_narrowing(m, user) &&
                      ir_type_of(m, user) == ir_type_of(m, model) && rounding_allows(f, user);
        ir_at(m, result)->scratch = agrees ? model : USES_DISAGREE;
    }
}

/* What leads to an image has the variable in its `scratch`, and so has the variable while all its results agree. */
static void note_image_uses(ir_module *m, ir_id user)
{
    ir_op op = ir_op_of(m, user);
    for (uint32_t i = 0; i < ir_operand_count(m, user); i++) {
        ir_id variable = ir_at(m, ir_operand(m, user, i))->scratch;
        if (ir_op_of(m, variable) != IR_OP_VARIABLE)
            continue;
        if (!i && (op == IR_OP_ELEMENT || op == IR_OP_LOAD || op == IR_OP_IMAGE || op == IR_OP_SAMPLED_IMAGE))
            ir_at(m, user)->scratch = variable;
        else if (ir_is_texture_op(op) ? ir_at(m, user)->scratch <= USES_DISAGREE
                                      : op < IR_OP_IMAGE_SIZE || op > IR_OP_IMAGE_LOD)
            ir_at(m, variable)->scratch = IR_NONE;
    }
}

static bool is_sampled_float_image(const ir_module *m, ir_id type)
{
    type = ir_without_arrays(m, type);
    type = ir_op_of(m, type) == IR_OP_TYPE_SAMPLED_IMAGE ? ir_operand(m, type, 0) : type;
    return ir_op_of(m, type) == IR_OP_TYPE_IMAGE && ir_literal(m, type, 4) == 1 &&
           has_type(TYPE_FLOAT, ir_shape_of_type(m, ir_operand(m, type, 0)));
}

static bool leads_to_narrow_image(const ir_module *m, ir_id id)
{
    ir_id variable = ir_at(m, id)->scratch;
    return ir_op_of(m, variable) == IR_OP_VARIABLE && ir_at(m, variable)->scratch;
}

/* The texel is at the end of the chain of first operands. */
static ir_id with_narrow_texel(ir_module *m, ir_id type)
{
    if (ir_op_of(m, type) == IR_OP_TYPE_FLOAT)
        return ir_resized_type(m, type, 16);
    ir_id part = with_narrow_texel(m, ir_operand(m, type, 0));
    ir_words words = {0};
    uint32_t count = ir_operand_count(m, type);
    ir_push_all(m->context, &words, ir_raw_operands(m, type), count + ir_literal_count(m, type));
    words.items[0] = part;
    return ir_intern(m, IR_RECIPE(.op = ir_op_of(m, type), .operands = words.items, .operand_count = count,
                                  .literals = words.items + count, .literal_count = words.count - count));
}

static void narrow_image(ir_module *m, ir_id id)
{
    ir_id type = with_narrow_texel(m, ir_type_of(m, id));
    ir_at(m, id)->type = type;
    ir_at(m, id)->flags &= ~(uint32_t)IR_RELAXED;
}

static void narrow_images(ir_module *m)
{
    IR_FOR_EACH(m, global, IR_GLOBALS)
        if (ir_op_of(m, global) == IR_OP_VARIABLE && is_sampled_float_image(m, ir_pointee(m, global)))
            ir_at(m, global)->scratch = global;
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            note_image_uses(m, id);
    ir_words used = {0};
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, id, function) {
            if (!ir_is_texture_op(ir_op_of(m, id)))
                continue;
            if (leads_to_narrow_image(m, ir_operand(m, id, 0)))
                ir_table_set(m->context, &used, ir_at(m, ir_operand(m, id, 0))->scratch, true);
            else
                ir_at(m, id)->scratch = USES_DISAGREE;
        }
    }
    IR_FOR_EACH(m, global, IR_GLOBALS)
        if (ir_table_get(&used, global))
            narrow_image(m, global);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            if (ir_table_get(&used, ir_at(m, id)->scratch))
                narrow_image(m, id);
}

static ir_id fold_result(ir_builder *b, ir_id id, const void *user)
{
    (void)user;
    ir_module *m = b->m;
    if (ir_is_texture_op(ir_op_of(m, id)) && ir_at(m, id)->scratch > USES_DISAGREE) {
        ir_at(m, id)->type = ir_type_of(m, ir_at(m, id)->scratch);
        ir_at(m, id)->flags &= ~(uint32_t)IR_RELAXED;
        ir_resized_type(m, ir_type_of(m, id), 16);
    }
    return ir_is_spent_conversion(m, id) ? ir_operand(m, id, 0) : id;
}

bool ir_fold_16bit_texture(ir_module *m, const ir_fold_16bit_texture_arguments *arguments)
{
    bool changed = ir_rewrite_each(m, IR_OP_NONE, fold_sources, arguments);
    if (arguments->results == NO_RESULTS)
        return changed;
    const folder f = {m, arguments, find_default_rounding(m)};
    ir_clear_scratch(m);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            note_result_uses(&f, id);
    if (arguments->results == WHOLE_IMAGES)
        narrow_images(m);
    return ir_rewrite_each(m, IR_OP_NONE, fold_result, NULL) || changed;
}

/* ---- Legalising */

/* A source that follows another gets the size that the other ends up with. Those in a circle get the largest. */
static uint32_t legal_size(const uint32_t *constraints, const uint32_t *sizes, uint32_t source)
{
    uint32_t largest = 0;
    for (uint32_t steps = 0; steps < 2 * KIND_COUNT; steps++) {
        uint32_t constraint = constraints[source];
        if (constraint == TO_16 || constraint == TO_32)
            return constraint == TO_16 ? 16 : 32;
        if (constraint == KEEP || !sizes[constraint - LIKE_FIRST_KIND])
            return sizes[source];
        source = constraint - LIKE_FIRST_KIND;
        largest = steps < KIND_COUNT ? 0 : IR_MAX(largest, sizes[source]);
    }
    return largest;
}

static ir_id legalize_sources(ir_builder *b, ir_id id, const void *user)
{
    const uint32_t *constraints = user;
    ir_module *m = b->m;
    if (!ir_is_texture_op(ir_op_of(m, id)))
        return id;
    uint32_t sizes[KIND_COUNT + 1] = {0};
    for (uint32_t i = 1; i < ir_operand_count(m, id); i++)
        sizes[kind_of(m, id, i)] = ir_shape_of(m, ir_operand(m, id, i)).bits;
    for (uint32_t i = 1; i < ir_operand_count(m, id); i++) {
        kind source = kind_of(m, id, i);
        if (source == KIND_COUNT || constraints[source] == KEEP)
            continue;
        ir_id value = ir_operand(m, id, i);
        uint32_t bits = legal_size(constraints, sizes, source);
        if (bits == ir_shape_of(m, value).bits)
            continue;
        ir_op op = conversion_for(source, ir_shape_of(m, value));
        ir_id type = type_for(m, value, op, bits);
        value = ir_build(b, IR_RECIPE(.op = op, .type = type, IR_OPERANDS(value)));
        ir_set_operand(m, id, i, value);
        b->changed = true;
    }
    return id;
}

bool ir_legalize_16bit_texture(ir_module *m, const ir_legalize_16bit_texture_arguments *arguments)
{
    const uint32_t constraints[KIND_COUNT] = {arguments->coordinate, arguments->comparator,  arguments->bias,
                                              arguments->lod,        arguments->derivatives, arguments->offset,
                                              arguments->sample,     arguments->min_lod};
    return ir_rewrite_each(m, IR_OP_NONE, legalize_sources, constraints);
}
