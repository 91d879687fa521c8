/*
 * Gathers OpenGL's uniforms outside blocks in one uniform buffer, by location and with the std140 layout.
 *
 * Needs:  inlining, if a uniform is passed to a function; lower-samplers, if a struct holds samplers too.
 * Leaves: loads from that buffer. Each member has its uniform's name and location, and a bool is a u32.
 */
#include "base/map.h"
#include "lower/passes.h"
#include "lower/resources/globals.h"

#include <stdlib.h>

enum { MOST_BYTES = 1 << 20, MOST_STEPS = 1 << 12, SLOT_SIZE = 16 };

/* A type as the buffer holds it. One without numbers has no `type`. */
typedef struct laid_out {
    ir_id type;
    uint64_t size;
    uint32_t alignment, matrix_stride;
} laid_out;

typedef struct gathering {
    ir_module *m;
    IR_ARRAY(laid_out) layouts;
    ir_map by_type; /* One more than the place in `layouts`. */
    ir_map members; /* By old struct and member: one more than the new member. */
} gathering;

typedef struct uniform {
    uint32_t location, place;
} uniform;

static uint64_t round_up(uint64_t size, uint32_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

/* The scalars in a type. More than MOST_BYTES if they cannot be counted, or `budget` runs out. */
static uint64_t count_scalars(const ir_module *m, ir_id type, uint32_t *budget)
{
    ir_op op = ir_op_of(m, type);
    ir_shape shape = ir_shape_of_type(m, type);
    if (shape.kind)
        return shape.bits == 1 || shape.bits >= 32 ? shape.lanes : MOST_BYTES + 1;
    if (op == IR_OP_TYPE_IMAGE || op == IR_OP_TYPE_SAMPLER || op == IR_OP_TYPE_SAMPLED_IMAGE)
        return 0;
    if (!ir_part_count(m, type) || !*budget)
        return MOST_BYTES + 1;
    --*budget;
    uint64_t count = 0;
    for (uint32_t i = 0; i < (op == IR_OP_TYPE_STRUCT ? ir_part_count(m, type) : 1); i++)
        count += count_scalars(m, ir_part_type(m, type, i), budget);
    return IR_MIN(count * (op == IR_OP_TYPE_STRUCT ? 1 : ir_part_count(m, type)), MOST_BYTES + 1);
}

static bool is_loose(const ir_module *m, ir_id variable, const void *user)
{
    const ir_uniforms_to_ubo_arguments *arguments = user;
    if (ir_storage(m, variable) != SpvStorageClassUniformConstant ||
        (ir_operand(m, variable, 0) && !arguments->initialized))
        return false;
    uint64_t count = count_scalars(m, ir_pointee(m, variable), &(uint32_t){MOST_STEPS});
    return count && count <= MOST_BYTES / SLOT_SIZE;
}

static bool loads_numbers(const ir_module *m, ir_id id, uint32_t operand)
{
    return ir_is_loaded(m, id, operand) && !ir_type_has_trait(m, ir_type_of(m, id), IR_TYPE_OPAQUE);
}

/* ---- The layout */

static laid_out lay_out(gathering *g, ir_id type);

/* The members are those of the struct `old`, or else the `variables`. Leaves out what holds no numbers. */
static laid_out lay_out_members(gathering *g, ir_id old, const ir_id *variables, uint32_t count)
{
    ir_module *m = g->m;
    ir_words types = {0};
    ir_words kept = {0};
    for (uint32_t i = 0; i < count; i++) {
        ir_id type = lay_out(g, old ? ir_operand(m, old, i) : ir_pointee(m, variables[i])).type;
        if (!type)
            continue;
        ir_push(m->context, &types, type);
        ir_push(m->context, &kept, i);
        ir_map_set(m->context, &g->members, ir_pair(old, old ? i : variables[i]), types.count);
    }
    laid_out whole = {.alignment = SLOT_SIZE};
    if (types.count)
        whole.type = ir_intern(
            m, IR_RECIPE(IR_OP_TYPE_STRUCT, IR_DISTINCT, .operands = types.items, .operand_count = types.count));
    for (uint32_t i = 0; i < kept.count; i++) {
        ir_id owner = old ? old : variables[kept.items[i]];
        laid_out part = lay_out(g, old ? ir_operand(m, old, kept.items[i]) : ir_pointee(m, owner));
        uint64_t offset = round_up(whole.size, part.alignment);
        whole.size = offset + part.size;
        whole.alignment = IR_MAX(whole.alignment, part.alignment);
        if (whole.size > INT32_MAX)
            ir_fail(m->context, SHALE_ERROR_LIMIT, SHALE_NO_OFFSET, "the uniforms do not fit in one buffer");
        ir_decorate_with(m, whole.type, i, SpvDecorationOffset, (uint32_t)offset);
        if (part.matrix_stride) {
            ir_add_note(m, whole.type, IR_RECIPE(.op = IR_OP_DECORATION, IR_LITERALS(i, SpvDecorationColMajor)));
            ir_decorate_with(m, whole.type, i, SpvDecorationMatrixStride, part.matrix_stride);
        }
        ir_id name = ir_find_name(m, owner, old ? kept.items[i] : IR_WHOLE);
        if (name)
            ir_note_name(m, whole.type, i, ir_text(m, m->context, name));
        uint32_t location = ir_decoration_value(m, owner, IR_WHOLE, SpvDecorationLocation, IR_WHOLE);
        if (location != IR_WHOLE)
            ir_decorate_with(m, whole.type, i, SpvDecorationLocation, location);
    }
    whole.size = round_up(whole.size, whole.alignment);
    return whole;
}

static laid_out lay_out_anew(gathering *g, ir_id type)
{
    ir_module *m = g->m;
    ir_shape shape = ir_shape_of_type(m, type);
    if (shape.kind) {
        uint32_t size = IR_MAX(shape.bits, 32U) / 8;
        ir_id stored = shape.kind == IR_KIND_BOOL ? ir_number_type(m, IR_KIND_INT, 32, shape.lanes) : type;
        return (laid_out){stored, (uint64_t)size * shape.lanes, size * (shape.lanes == 3 ? 4 : shape.lanes), 0};
    }
    uint32_t count = ir_part_count(m, type);
    if (ir_op_of(m, type) == IR_OP_TYPE_STRUCT)
        return lay_out_members(g, type, NULL, count);
    laid_out l = count ? lay_out(g, ir_operand(m, type, 0)) : (laid_out){0};
    if (!l.type)
        return l;
    l.alignment = IR_MAX(l.alignment, SLOT_SIZE);
    uint32_t stride = (uint32_t)round_up(l.size, l.alignment);
    l.size = (uint64_t)stride * count;
    if (ir_op_of(m, type) == IR_OP_TYPE_MATRIX)
        return (laid_out){type, l.size, l.alignment, stride};
    l.type = ir_intern(
        m, IR_RECIPE(.op = IR_OP_TYPE_ARRAY, IR_OPERANDS(l.type, ir_operand(m, type, 1)), IR_LITERALS(stride)));
    return l;
}

static laid_out lay_out(gathering *g, ir_id type)
{
    if (!ir_map_get(&g->by_type, type)) {
        laid_out l = lay_out_anew(g, type);
        IR_PUSH(g->m->context, &g->layouts, l);
        ir_map_set(g->m->context, &g->by_type, type, g->layouts.count);
    }
    return g->layouts.items[ir_map_get(&g->by_type, type) - 1];
}

static int compare_uniforms(const void *left, const void *right)
{
    const uniform *a = left;
    const uniform *b = right;
    return ir_pair(a->location, a->place) < ir_pair(b->location, b->place) ? -1 : a->place != b->place;
}

static ir_id lay_out_block(gathering *g, const ir_words *variables)
{
    ir_module *m = g->m;
    uniform *order = ir_scratch(m->context, variables->count, sizeof *order);
    for (uint32_t i = 0; i < variables->count; i++)
        order[i] = (uniform){ir_decoration_value(m, variables->items[i], IR_WHOLE, SpvDecorationLocation, IR_WHOLE), i};
    qsort(order, variables->count, sizeof *order, compare_uniforms);
    ir_id *sorted = ir_scratch(m->context, variables->count, sizeof *sorted);
    for (uint32_t i = 0; i < variables->count; i++)
        sorted[i] = variables->items[order[i].place];
    ir_id block = lay_out_members(g, IR_NONE, sorted, variables->count).type;
    ir_decorate_plainly(m, block, SpvDecorationBlock);
    return block;
}

/* ---- Loads */

static ir_id follow(ir_builder *b, const gathering *g, ir_id buffer, ir_id old)
{
    ir_module *m = b->m;
    if (!ir_has_trait(m, old, IR_DEREF))
        return ir_build_part_pointer(b, buffer, ir_map_get(&g->members, old) - 1);
    ir_id whole = ir_operand(m, old, 0);
    ir_id pointer = follow(b, g, buffer, whole);
    if (ir_op_of(m, old) == IR_OP_ELEMENT)
        return ir_build_element_like(b, old, pointer, ir_operand(m, old, 1));
    return ir_build_part_pointer(b, pointer,
                                 ir_map_get(&g->members, ir_pair(ir_pointee(m, whole), ir_literal(m, old, 0))) - 1);
}

/* Arrays and structs have other types in the buffer, so they are put together again. */
static ir_id load_as(ir_builder *b, ir_id pointer, ir_id type, uint32_t flags)
{
    ir_module *m = b->m;
    ir_id stored = ir_pointee(m, pointer);
    if (stored == type || ir_shape_of_type(m, type).kind) {
        ir_id value = ir_build(b, IR_RECIPE(.op = IR_OP_LOAD, .flags = flags, .type = stored, IR_OPERANDS(pointer)));
        return stored == type ? value : IR_EMIT(b, IR_X(INE, value, IR_K(0)));
    }
    uint32_t count = ir_part_count(m, type);
    ir_id *parts = ir_scratch(m->context, count, sizeof *parts);
    for (uint32_t i = 0; i < count; i++)
        parts[i] = load_as(b, ir_build_part_pointer(b, pointer, i), ir_part_type(m, type, i), flags);
    return ir_build(b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = type, .operands = parts, .operand_count = count));
}

bool ir_uniforms_to_ubo(ir_module *m, const ir_uniforms_to_ubo_arguments *arguments)
{
    ir_traced t = ir_trace_variables(m, is_loose, loads_numbers, arguments);
    if (!t.variables.count)
        return false;
    gathering g = {.m = m};
    uint32_t set = (uint32_t)arguments->set;
    uint32_t binding = ir_claim_bindings(m, set, (uint32_t)arguments->binding, 1);
    ir_id buffer = ir_declare_resource(m, SpvStorageClassUniform, lay_out_block(&g, &t.variables), set, binding);
    ir_note_name(m, buffer, IR_WHOLE, "uniforms");
    for (uint32_t i = 0; i < t.users.count; i++) {
        ir_id load = t.users.items[i];
        if (!ir_traced_place(m, ir_operand(m, load, 0)))
            continue;
        ir_builder b = ir_builder_before(m, load);
        ir_id pointer = follow(&b, &g, buffer, ir_operand(m, load, 0));
        ir_replace(m, load, load_as(&b, pointer, ir_type_of(m, load), ir_at(m, load)->flags & IR_RELAXED));
    }
    ir_retire_traced(&t);
    return true;
}
