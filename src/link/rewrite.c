/* Declares a variable for each piece, and turns the accesses to the old variables into accesses to those. */
#include "link/boundary.h"

#include "ir/notes.h"
#include "lower/io/variables.h"
#include "lower/precision/narrow.h"

typedef struct rewriter {
    const ir_boundary *boundary;
    ir_side *side;
    ir_id *variables; /* By piece. */
    ir_builder b;
    const ir_varying_use *use;
} rewriter;

static void decorate(ir_module *m, ir_id id, uint32_t decoration, uint32_t value)
{
    ir_add_note(m, id, IR_RECIPE(.op = IR_OP_DECORATION, IR_LITERALS(IR_WHOLE, decoration, value)));
}

static void decorate_traits(ir_module *m, ir_id variable, uint32_t traits)
{
    /* In the order of ir_lane_trait. */
    static const uint32_t decorations[] = {SpvDecorationFlat,     SpvDecorationNoPerspective,
                                           SpvDecorationCentroid, SpvDecorationSample,
                                           SpvDecorationPatch,    SpvDecorationPerPrimitiveEXT};
    for (uint32_t i = 0; i < IR_COUNT_OF(decorations); i++)
        if (traits >> i & 1)
            ir_add_note(m, variable, IR_RECIPE(.op = IR_OP_DECORATION, IR_LITERALS(IR_WHOLE, decorations[i])));
}

static void allow_16bit_varyings(ir_module *m)
{
    static const char extension[] = "SPV_KHR_16bit_storage";
    ir_add_capability(m, SpvCapabilityStorageInputOutput16);
    if (m->version >= SPV_VERSION(1, 3))
        return;
    IR_FOR_EACH(m, item, IR_HEADER)
        if (ir_op_of(m, item) == IR_OP_EXTENSION && ir_text_is(m, item, extension))
            return;
    ir_words text = ir_pack_text(m->context, extension, sizeof extension - 1);
    ir_append(m, IR_HEADER,
              ir_create(m, IR_RECIPE(.op = IR_OP_EXTENSION, .literals = text.items, .literal_count = text.count)));
}

static void copy_name(ir_module *m, ir_id from, ir_id to)
{
    ir_id name = ir_find_name(m, from, IR_WHOLE);
    ir_words words = {0};
    if (!name)
        return;
    ir_push_all(m->context, &words, ir_literals(m, name), ir_literal_count(m, name));
    ir_add_note(m, to, IR_RECIPE(.op = IR_OP_NAME, .literals = words.items, .literal_count = words.count));
}

static ir_id declare_piece(const rewriter *r, const ir_piece *piece)
{
    const ir_side *side = r->side;
    ir_module *m = side->m;
    const ir_lane *lane = ir_lane_facing(side, &r->boundary->out.lanes.items[piece->lanes[0]]);
    const ir_varying *old = ir_varying_of(side, lane);
    ir_id type = ir_vector_type(m, ir_scalar_type(m, lane->leaf), piece->count);
    if (piece->traits & IR_LANE_NARROW) {
        type = ir_resized_type(m, type, 16);
        allow_16bit_varyings(m);
    }
    bool is_relaxed = lane->traits & IR_LANE_RELAXED && ir_shape_of_type(m, type).bits == 32;
    if (old->length)
        type = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_ARRAY, IR_OPERANDS(type, old->length), IR_LITERALS(0)));
    type = ir_pointer_type(m, ir_storage(m, old->variable), type);
    ir_id variable = ir_create(
        m, IR_RECIPE(.op = IR_OP_VARIABLE, .flags = is_relaxed ? IR_RELAXED : 0, .type = type, IR_OPERANDS(IR_NONE)));
    /* Sample needs a capability, and means nothing on an output. */
    decorate_traits(m, variable, side->is_output ? piece->traits & ~(uint32_t)IR_LANE_SAMPLE : piece->traits);
    if (piece->component)
        decorate(m, variable, SpvDecorationComponent, piece->component);
    decorate(m, variable, SpvDecorationLocation, piece->location);
    copy_name(m, old->variable, variable);
    ir_append(m, IR_GLOBALS, variable);
    ir_classify_variable(m, variable);
    ir_append_operand(m, side->entry_point, variable);
    return variable;
}

static ir_id point_at_piece(rewriter *r, uint32_t piece)
{
    ir_id variable = r->variables[piece];
    return r->use->vertex ? ir_build_deref(&r->b, variable, r->use->vertex) : variable;
}

static bool is_narrow(const rewriter *r, uint32_t piece)
{
    return r->boundary->pieces.items[piece].traits & IR_LANE_NARROW;
}

static ir_id lane_of(ir_builder *b, ir_id value, uint32_t lane)
{
    return ir_shape_of(b->m, value).lanes == 1 ? value : ir_build_extract(b, value, lane);
}

static ir_id join(ir_builder *b, const ir_id *scalars, uint32_t count)
{
    ir_id type = ir_vector_type(b->m, ir_type_of(b->m, scalars[0]), count);
    if (count == 1)
        return scalars[0];
    return ir_build(b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = type, .operands = scalars, .operand_count = count));
}

/* A piece lies within one vector, so a store gives it either all its scalars or one. */
static void store_piece(rewriter *r, const ir_lane *lane, uint32_t first, ir_id value)
{
    ir_module *m = r->b.m;
    const ir_piece *piece = &r->boundary->pieces.items[lane->piece];
    const uint32_t lanes = ir_shape_of(m, value).lanes;
    ir_id pointer = point_at_piece(r, lane->piece);
    if (lanes == 1 && piece->count > 1) {
        pointer = ir_build_deref(&r->b, pointer, ir_constant_u32(m, lane->in_piece));
    } else if (lanes > piece->count) {
        ir_id scalars[4] = {0};
        for (uint32_t i = 0; i < piece->count; i++)
            scalars[i] = ir_build_extract(&r->b, value, piece->lanes[i] - first);
        value = join(&r->b, scalars, piece->count);
    }
    if (is_narrow(r, lane->piece))
        value = ir_build_narrowing(&r->b, value);
    ir_build(&r->b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(pointer, value)));
}

static void store_parts(rewriter *r, uint32_t first, ir_id value)
{
    ir_module *m = r->b.m;
    ir_id type = ir_type_of(m, value);
    const uint32_t lanes = ir_shape_of_type(m, type).lanes;
    for (uint32_t i = 0; i < lanes; i++) {
        const ir_lane *lane = &r->side->lanes.items[first + i];
        if (lane->piece && (lanes == 1 || !lane->in_piece))
            store_piece(r, lane, first, value);
    }
    for (uint32_t i = 0; !lanes && i < ir_part_count(m, type); i++) {
        store_parts(r, first, ir_build_extract(&r->b, value, i));
        first += ir_lanes_in(m, ir_part_type(m, type, i));
    }
}

static ir_id load_piece(rewriter *r, uint32_t piece)
{
    ir_module *m = r->b.m;
    ir_id pointer = point_at_piece(r, piece);
    uint32_t flags = ir_at(m, r->use->id)->flags & (IR_NON_UNIFORM | (is_narrow(r, piece) ? 0 : IR_RELAXED));
    ir_id value = ir_build(
        &r->b, IR_RECIPE(.op = IR_OP_LOAD, .flags = flags, .type = ir_pointee(m, pointer), IR_OPERANDS(pointer)));
    return is_narrow(r, piece) ? ir_build_widening(&r->b, value) : value;
}

static ir_id load_leaf(rewriter *r, const ir_lane *lanes, ir_id type)
{
    ir_module *m = r->b.m;
    const uint32_t count = ir_shape_of_type(m, type).lanes;
    ir_id loads[4] = {0};
    ir_id scalars[4] = {0};
    for (uint32_t i = 0; i < count; i++) {
        if (!lanes[i].piece) {
            scalars[i] = lanes[i].replacement ? lanes[i].replacement : ir_undef(m, ir_scalar_type(m, type));
            continue;
        }
        for (uint32_t k = 0; k < i; k++)
            loads[i] = lanes[k].piece == lanes[i].piece ? loads[k] : loads[i];
        loads[i] = loads[i] ? loads[i] : load_piece(r, lanes[i].piece);
        scalars[i] = lane_of(&r->b, loads[i], lanes[i].in_piece);
    }
    return join(&r->b, scalars, count);
}

static ir_id load_parts(rewriter *r, uint32_t first, ir_id type)
{
    ir_module *m = r->b.m;
    if (ir_shape_of_type(m, type).kind)
        return load_leaf(r, &r->side->lanes.items[first], type);
    uint32_t count = ir_part_count(m, type);
    ir_id *parts = ir_scratch(m->context, count, sizeof *parts);
    for (uint32_t i = 0; i < count; i++) {
        parts[i] = load_parts(r, first, ir_part_type(m, type, i));
        first += ir_lanes_in(m, ir_part_type(m, type, i));
    }
    return ir_build(&r->b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = type, .operands = parts, .operand_count = count));
}

/* An index into descriptors must stay marked, wherever it now comes from. */
static ir_id keep_non_uniform(rewriter *r, ir_id value)
{
    ir_module *m = r->b.m;
    if (ir_has_flag(m, r->use->id, IR_NON_UNIFORM) && !ir_is_global(m, value))
        ir_at(m, value)->flags |= IR_NON_UNIFORM;
    return value;
}

bool ir_can_make_private(const ir_side *side, const ir_varying *varying)
{
    const ir_module *m = side->m;
    return !varying->escapes && side->stage != SpvExecutionModelTessellationControl && !ir_is_mesh_stage(side->stage) &&
           ir_op_of(m, ir_without_arrays(m, varying->type)) != IR_OP_TYPE_STRUCT &&
           ir_can_compute_with(m, varying->type);
}

static void make_private(ir_module *m, ir_id pointer)
{
    ir_id type = ir_pointer_type(m, SpvStorageClassPrivate, ir_pointee(m, pointer));
    ir_at(m, pointer)->type = type;
}

static void retire_variable(const ir_side *side, const ir_varying *varying, bool is_still_used)
{
    ir_module *m = side->m;
    make_private(m, varying->variable);
    ir_at(m, varying->variable)->notes = IR_NONE;
    if (is_still_used && m->version >= SPV_VERSION(1, 4))
        return;
    uint32_t kept = 2;
    for (uint32_t i = 2; i < ir_operand_count(m, side->entry_point); i++)
        if (ir_operand(m, side->entry_point, i) != varying->variable)
            ir_set_operand(m, side->entry_point, kept++, ir_operand(m, side->entry_point, i));
    ir_truncate_operands(m, side->entry_point, kept);
}

static void rewrite_use(rewriter *r, const ir_varying_use *use)
{
    ir_module *m = r->side->m;
    const ir_varying *varying = &r->side->varyings.items[use->varying];
    const bool becomes_private = r->side->is_output && varying->is_dropped && varying->is_loaded;
    const ir_op op = ir_op_of(m, use->id);
    if (varying->is_whole && !varying->is_dropped)
        return;
    if (op == IR_OP_VARIABLE) {
        retire_variable(r->side, varying, becomes_private);
        return;
    }
    if (becomes_private) {
        if (ir_has_trait(m, use->id, IR_DEREF))
            make_private(m, use->id);
        return;
    }
    r->use = use;
    r->b = ir_builder_before(m, use->id);
    if (op == IR_OP_LOAD) {
        ir_replace(m, use->id, keep_non_uniform(r, load_parts(r, use->lane, ir_type_of(m, use->id))));
        return;
    }
    if (op == IR_OP_STORE && !varying->is_dropped)
        store_parts(r, use->lane, ir_operand(m, use->id, 1));
    ir_remove(m, use->id);
}

void ir_rewrite_side(const ir_boundary *boundary, ir_side *side)
{
    ir_module *m = side->m;
    rewriter r = {boundary, side, .variables = ir_scratch(m->context, boundary->pieces.count, sizeof(ir_id))};
    for (uint32_t i = 1; i < boundary->pieces.count; i++)
        r.variables[i] = declare_piece(&r, &boundary->pieces.items[i]);
    IR_FOR_EACH_IN(ir_varying_use, use, side->uses) {
        use->vertex = ir_resolve(m, use->vertex);
        rewrite_use(&r, use);
    }
}
