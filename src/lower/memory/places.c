/* Address arithmetic, and the conversion of places to numbers and back. */
#include "lower/memory/lowering.h"

#include "ir/notes.h"

static const uint8_t spaces[IR_CLASS_COUNT] = {
    [IR_CLASS_UNIFORM] = IR_SPACE_UNIFORM,   [IR_CLASS_STORAGE] = IR_SPACE_STORAGE,
    [IR_CLASS_DEVICE] = IR_SPACE_GLOBAL,     [IR_CLASS_PUSH_CONSTANT] = IR_SPACE_PUSH_CONSTANT,
    [IR_CLASS_GLOBAL] = IR_SPACE_GLOBAL,     [IR_CLASS_SHARED] = IR_SPACE_SHARED,
    [IR_CLASS_TEMPORARY] = IR_SPACE_SCRATCH, [IR_CLASS_CONSTANT] = IR_SPACE_CONSTANT,
    [IR_CLASS_GENERIC] = IR_SPACE_GENERIC};

ir_space ir_space_of_class(ir_class class)
{
    return (ir_space)spaces[class];
}

ir_addressing ir_addressing_of(ir_format format)
{
    return format >= IR_FORMAT_ADDRESS32 ? IR_BY_ADDRESS : IR_BY_OFFSET;
}

static uint32_t format_bits(uint32_t format)
{
    return format >= IR_FORMAT_ADDRESS64 ? 64 : 32;
}

static bool is_bare_address(const ir_place *p)
{
    return p->format == IR_FORMAT_ADDRESS32 || p->format == IR_FORMAT_ADDRESS64;
}

static uint32_t packed_bits(const ir_memory_lowering *l, ir_class class, uint32_t format)
{
    return ir_is_physical_class(l, class) ? l->pointer_bits : format == IR_FORMAT_ADDRESS64 ? 64 : 32;
}

/* Keeps offset 0 apart from null. */
static uint64_t tag_of(const ir_memory_lowering *l, const ir_place *p)
{
    bool is_physical = ir_is_physical_class(l, p->class);
    return ir_space_tag(is_physical ? p->space : IR_SPACE_SHARED, is_physical ? l->pointer_bits : 32);
}

ir_id ir_packed_type(ir_memory_lowering *l, ir_class class)
{
    uint32_t format = l->formats[class == IR_CLASS_UNIFORM ? l->uniform_class : class];
    return ir_unsigned_type(l->m, packed_bits(l, class, format),
                            format == IR_FORMAT_INDEX_OFFSET ? 2
                            : format == IR_FORMAT_BOUNDED64  ? 4
                                                             : 1);
}

ir_place ir_place_from(ir_memory_lowering *l, ir_id source, ir_id pointer_type)
{
    const ir_module *m = l->m;
    ir_class declared = ir_class_of(ir_literal(m, pointer_type, 0));
    ir_place p = {.source = source,
                  .pointer_type = pointer_type,
                  .type = ir_operand(m, pointer_type, 0),
                  .stride = ir_literal(m, pointer_type, 1)};
    if (ir_op_of(m, source) == IR_OP_VARIABLE) {
        p.class = (uint8_t)ir_class_of_variable(l->m, source);
        p.qualities = ir_qualities_of(m, source);
        p.is_loose = declared == IR_CLASS_CONSTANT && p.class == IR_CLASS_UNIFORM;
    } else {
        p.class = declared == IR_CLASS_UNIFORM ? l->uniform_class : (uint8_t)declared;
        p.qualities = l->qualities[declared];
        p.packed = source;
    }
    p.space = spaces[p.class];
    p.format = l->formats[p.class];
    if (p.space == IR_SPACE_UNIFORM || p.space == IR_SPACE_PUSH_CONSTANT || p.space == IR_SPACE_CONSTANT)
        p.flags = IR_READ_ONLY;
    return p;
}

ir_id ir_build_buffer_index(ir_builder *b, ir_id variable, ir_id element, uint32_t flags)
{
    ir_module *m = b->m;
    ir_id note = ir_find_placement(m, variable);
    if (!note || !ir_literal(m, note, IR_PLACED_COUNT))
        return ir_build(
            b, IR_RECIPE(IR_OP_BUFFER_INDEX, flags, ir_int_type(m, 32, false), IR_OPERANDS(variable, element)));
    ir_id index = ir_build_resize(b, element, 32, false);
    index = ir_build_add_constant(b, index, ir_literal(m, note, IR_PLACED_FIRST));
    if (!ir_is_global(m, index))
        ir_at(m, index)->flags |= flags;
    return index;
}

static ir_id full_offset(ir_memory_lowering *l, const ir_place *p)
{
    return p->offset ? ir_build_add_constant(&l->b, p->offset, p->constant)
                     : ir_constant(l->m, ir_unsigned_type(l->m, p->bits, 1), p->constant);
}

static ir_id add_to_base(ir_memory_lowering *l, ir_id base, ir_id offset)
{
    ir_id wide = ir_build_resize(&l->b, offset, ir_shape_of(l->m, base).bits, false);
    return ir_build(&l->b, IR_RECIPE(.op = IR_OP_IADD, .type = ir_type_of(l->m, base), IR_OPERANDS(base, wide)));
}

/* Moves the base into the offset, which can then go below it. */
static void widen(ir_memory_lowering *l, ir_place *p)
{
    if (!p->base || !is_bare_address(p))
        return;
    p->bits = (uint8_t)packed_bits(l, p->class, p->format);
    p->offset = ir_build_resize(&l->b, p->offset ? add_to_base(l, p->base, p->offset) : p->base, p->bits, false);
    p->base = IR_NONE;
}

static void find_base(ir_memory_lowering *l, ir_place *p)
{
    if (ir_addressing_of(p->format) == IR_BY_ADDRESS)
        p->base = ir_build_space_query(&l->b, IR_OP_MEMORY_ADDRESS, format_bits(p->format), p->index, p->space);
    if (p->format == IR_FORMAT_BOUNDED64)
        p->bound = ir_build_space_query(&l->b, IR_OP_MEMORY_SIZE, 32, p->index, p->space);
    if (ir_is_physical_class(l, p->class))
        widen(l, p);
}

static void choose_descriptor(ir_memory_lowering *l, ir_place *p)
{
    p->index = ir_build_buffer_index(&l->b, p->descriptors, full_offset(l, p), p->flags & IR_NON_UNIFORM);
    p->alignment = p->class < IR_CLASS_GLOBAL ? l->buffer_alignment : ir_measure(&l->measurer, p->type).alignment;
    p->descriptors = p->offset = IR_NONE;
    p->constant = 0;
    find_base(l, p);
}

static void open_variable(ir_memory_lowering *l, ir_place *p, ir_id variable)
{
    ir_module *m = l->m;
    ir_id offset = ir_map_get(&l->offsets, variable);
    if (!offset && p->space != IR_SPACE_PUSH_CONSTANT) {
        p->descriptors = variable;
        if (p->class >= IR_CLASS_GLOBAL || p->is_loose || !ir_is_array_type(m, ir_data_type(m, variable)))
            choose_descriptor(l, p);
        return;
    }
    p->alignment = IR_LARGEST_ALIGNMENT;
    if (!offset && !ir_find_placement(m, variable))
        ir_add_note(m, variable, IR_RECIPE(.op = IR_OP_PLACEMENT, IR_LITERALS(p->space, 0, 0)));
    if (ir_op_of(m, offset) == IR_OP_CONSTANT) {
        p->constant = ir_constant_bits(m, offset);
    } else if (offset) {
        p->offset = offset;
        p->alignment = ir_op_of(m, variable) == IR_OP_VARIABLE ? ir_variable_alignment(l, variable) : p->alignment;
    }
    find_base(l, p);
}

static void unpack(ir_memory_lowering *l, ir_place *p, ir_id packed)
{
    ir_builder *b = &l->b;
    p->alignment = 1;
    if (is_bare_address(p)) {
        p->offset = packed;
        p->bits = ir_shape_of(l->m, packed).bits;
        return;
    }
    p->offset = ir_build_resize(b, ir_build_lane(b, packed, ir_shape_of(l->m, packed).lanes - 1U), 32, false);
    if (p->format == IR_FORMAT_BOUNDED64) {
        p->base = ir_build_cast(b, ir_unsigned_type(l->m, 64, 1), ir_build_lanes(b, packed, 0, 2));
        p->bound = ir_build_lane(b, packed, 2);
        return;
    }
    p->constant = (uint32_t)(0 - tag_of(l, p));
    if (p->format == IR_FORMAT_INDEX_OFFSET)
        p->index = ir_build_lane(b, packed, 0);
    /* Nothing says that all invocations chose the same buffer. */
    p->flags |= p->format == IR_FORMAT_INDEX_OFFSET ? IR_NON_UNIFORM : 0;
}

void ir_open_place(ir_memory_lowering *l, ir_place *p)
{
    ir_id source = p->source;
    if (!source)
        return;
    p->source = IR_NONE;
    p->index = ir_constant_u32(l->m, 0);
    p->bits = 32;
    if (p->packed)
        unpack(l, p, source);
    else
        open_variable(l, p, source);
}

ir_id ir_address_of_place(ir_memory_lowering *l, const ir_place *p)
{
    ir_builder *b = &l->b;
    if (!p->base) {
        ir_place narrow = *p;
        narrow.bits = (uint8_t)format_bits(p->format);
        narrow.offset = p->offset ? ir_build_resize(b, p->offset, narrow.bits, false) : IR_NONE;
        return full_offset(l, &narrow);
    }
    if (p->format == IR_FORMAT_BOUNDED64)
        return add_to_base(l, p->base, full_offset(l, p));
    return ir_build_add_constant(b, p->offset ? add_to_base(l, p->base, p->offset) : p->base, p->constant);
}

ir_id ir_pack_place(ir_memory_lowering *l, ir_place p)
{
    ir_builder *b = &l->b;
    if (p.packed)
        return p.packed;
    ir_open_place(l, &p);
    widen(l, &p);
    ir_id offset = full_offset(l, &p);
    if (is_bare_address(&p))
        return offset;
    if (p.format == IR_FORMAT_BOUNDED64) {
        ir_id halves = ir_build_cast(b, ir_unsigned_type(l->m, 32, 2), p.base);
        return IR_VECTOR(b, halves, p.bound, offset);
    }
    offset =
        ir_build_add_constant(b, ir_build_resize(b, offset, packed_bits(l, p.class, p.format), false), tag_of(l, &p));
    return p.format == IR_FORMAT_INDEX_OFFSET ? IR_VECTOR(b, p.index, offset) : offset;
}

static void add_scaled(ir_memory_lowering *l, ir_place *p, ir_id count, ir_id stride)
{
    ir_module *m = l->m;
    ir_builder *b = &l->b;
    uint64_t step = ir_op_of(m, stride) == IR_OP_CONSTANT ? ir_constant_bits(m, stride) : 0;
    p->packed = IR_NONE;
    if (step && ir_op_of(m, count) == IR_OP_CONSTANT) {
        p->constant += step * (uint64_t)ir_sign_extend(ir_constant_bits(m, count), ir_shape_of(m, count).bits);
        return;
    }
    p->flags |= ir_at(m, count)->flags & (p->descriptors ? IR_NON_UNIFORM : 0);
    p->alignment = ir_alignment_after(p->alignment, step ? step : 1);
    ir_id term = ir_build_resize(b, count, p->bits, true);
    ir_id type = ir_type_of(m, term);
    if (step != 1) {
        stride = step ? ir_constant(m, type, step) : ir_build_resize(b, stride, p->bits, false);
        term = ir_build(b, IR_RECIPE(.op = IR_OP_IMUL, .type = type, IR_OPERANDS(term, stride)));
    }
    p->offset = p->offset ? ir_build(b, IR_RECIPE(.op = IR_OP_IADD, .type = type, IR_OPERANDS(p->offset, term))) : term;
}

void ir_advance_place(ir_memory_lowering *l, ir_place *p, ir_id count, ir_id stride)
{
    ir_open_place(l, p);
    widen(l, p);
    add_scaled(l, p, count, stride);
}

static ir_measurer *measurer_for(ir_memory_lowering *l, const ir_place *p)
{
    return p->is_loose ? &l->loose_measurer : &l->measurer;
}

ir_id ir_stride_of_place(ir_memory_lowering *l, const ir_place *p)
{
    bool is_implicit = p->class == IR_CLASS_SHARED && p->type && !l->has_shared_blocks;
    return p->stride && !is_implicit ? ir_constant_u32(l->m, p->stride) : ir_measure(measurer_for(l, p), p->type).size;
}

static void enter_descriptors(ir_memory_lowering *l, ir_place *p, ir_id index)
{
    ir_module *m = l->m;
    ir_id inside = ir_constant_u32(m, 1);
    for (ir_id type = p->type; ir_op_of(m, type) == IR_OP_TYPE_ARRAY; type = ir_operand(m, type, 0))
        inside = ir_combine_sizes(m, IR_OP_IMUL, inside, ir_length_of(m, type));
    add_scaled(l, p, index, inside);
    if (!ir_is_array_type(m, p->type))
        choose_descriptor(l, p);
}

ir_place ir_part_of_place(ir_memory_lowering *l, ir_place p, ir_id index, uint32_t number)
{
    ir_module *m = l->m;
    ir_id whole = p.type;
    ir_op op = ir_op_of(m, whole);
    p.type = ir_part_type(m, whole, number);
    if (!p.type)
        ir_fail(m->context, SHALE_ERROR_INVALID, ir_origin_offset(m, l->b.before), "an index selects no part");
    if (p.format == IR_FORMAT_KEEP) {
        ir_id type = ir_pointer_type(m, ir_storage(m, p.packed), ir_part_type(m, ir_pointee(m, p.packed), number));
        p.packed = index ? ir_build(&l->b, IR_RECIPE(.op = IR_OP_ELEMENT, .type = type, IR_OPERANDS(p.packed, index)))
                         : ir_build_part_pointer(&l->b, p.packed, number);
        return p;
    }
    ir_open_place(l, &p);
    ir_measurer *r = measurer_for(l, &p);
    if (op == IR_OP_TYPE_STRUCT) {
        ir_field field = ir_field_of(r, whole, number);
        p.matrix_stride = field.matrix_stride;
        p.is_row_major = field.is_row_major;
        p.qualities |= field.qualities;
        p.is_in_packed_struct |= ir_is_kernel_module(m) && ir_find_decoration(m, whole, IR_WHOLE, SpvDecorationCPacked);
        add_scaled(l, &p, field.offset, ir_constant_u32(m, 1));
        return p;
    }
    index = index ? index : ir_constant_u32(m, number);
    if (p.descriptors) {
        enter_descriptors(l, &p, index);
        return p;
    }
    ir_id stride = ir_measure(r, whole).stride;
    if (op == IR_OP_TYPE_MATRIX && p.is_row_major) {
        stride = ir_measure(r, p.type).stride;
    } else if (op == IR_OP_TYPE_MATRIX || op == IR_OP_TYPE_VECTOR) {
        if (op == IR_OP_TYPE_MATRIX ? p.matrix_stride != 0 : p.is_row_major)
            stride = ir_constant_u32(m, p.matrix_stride);
        p.matrix_stride = 0;
        p.is_row_major = false;
    }
    add_scaled(l, &p, index, stride);
    return p;
}

void ir_assume_alignment(ir_place *p, uint32_t alignment)
{
    if (alignment > ir_alignment_of_place(p)) {
        p->alignment = alignment;
        p->aligned_at = p->constant;
    }
}

ir_id ir_points_into(ir_memory_lowering *l, ir_id packed, ir_class class)
{
    ir_builder *b = &l->b;
    ir_space space = spaces[class];
    if (!l->is_whole[class])
        return ir_constant(l->m, IR_BOOL, false);
    if (l->formats[class] == IR_FORMAT_OFFSET32) {
        ir_id high = ir_build_resize(b, IR_EMIT(b, IR_X(USHR, packed, IR_WIDTH(-3))), 32, false);
        return IR_EMIT(b, IR_X(IEQ, high, IR_K(ir_space_tag(space, 3))));
    }
    ir_id zero = ir_constant_u32(l->m, 0);
    ir_id base = ir_build_space_query(b, IR_OP_MEMORY_ADDRESS, format_bits(l->formats[class]), zero, space);
    ir_id size = ir_build_space_query(b, IR_OP_MEMORY_SIZE, 32, zero, space);
    ir_id type = ir_type_of(l->m, packed);
    return IR_EMIT(b, IR_X(ULT, IR_X(ISUB, packed, IR_X(UCONVERT, type, base)), IR_X(UCONVERT, type, size)));
}

ir_id ir_place_to_pointer(ir_memory_lowering *l, ir_place p, ir_id type)
{
    ir_open_place(l, &p);
    ir_addressing addressing = ir_addressing_of(p.format);
    ir_id address = ir_address_of_place(l, &p);
    ir_id index = addressing == IR_BY_OFFSET ? p.index : ir_constant_u32(l->m, 0);
    uint32_t flags = (p.flags & IR_NON_UNIFORM) | ir_quality_flags(p.qualities);
    return ir_build(
        &l->b, IR_RECIPE(IR_OP_TO_POINTER, flags, type, IR_OPERANDS(index, address), IR_LITERALS(p.space, addressing)));
}
