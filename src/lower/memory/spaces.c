/* Gathers shared, temporary and constant variables into one array of words each. */
#include "lower/memory/lowering.h"

#include "ir/control.h"
#include "ir/notes.h"
#include "opt/debug_info.h"

enum { LARGEST_CONSTANT_DATA = 1 << 24 };

uint32_t ir_variable_alignment(ir_memory_lowering *l, ir_id variable)
{
    const ir_module *m = l->m;
    ir_extent e = ir_measure(&l->measurer, ir_data_type(m, variable));
    uint32_t declared = ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationAlignment, 0);
    bool is_small = ir_op_of(m, e.size) == IR_OP_CONSTANT && ir_constant_bits(m, e.size) < IR_LARGEST_ALIGNMENT;
    uint32_t alignment = IR_MAX(e.alignment, is_small ? 4 : IR_LARGEST_ALIGNMENT);
    return IR_MAX(alignment, declared & (0 - declared));
}

ir_id ir_take_room(ir_memory_lowering *l, ir_space space, ir_id size, uint32_t alignment)
{
    ir_module *m = l->m;
    if (!l->sizes[space]) {
        ir_id earlier = ir_space_variable(m, space);
        ir_id type = earlier ? ir_data_type(m, earlier) : IR_NONE;
        l->sizes[space] = type ? ir_measure(&l->measurer, type).size : ir_constant_u32(m, 0);
    }
    ir_id offset = ir_align_size(m, l->sizes[space], alignment);
    ir_id end = l->sizes[space] = ir_combine_sizes(m, IR_OP_IADD, offset, size);
    if (ir_op_of(m, end) == IR_OP_CONSTANT && ir_constant_bits(m, end) >> 29)
        ir_fail(m->context, SHALE_ERROR_LIMIT, SHALE_NO_OFFSET, "the variables need over 512 MiB of %s memory",
                ir_memory_word(IR_MEMORY_SPACE, space));
    return offset;
}

/* Gives false unless all of the value is known now. */
static bool write_constant(ir_memory_lowering *l, ir_id value, uint64_t at)
{
    ir_module *m = l->m;
    ir_id type = ir_type_of(m, value);
    ir_op op = ir_op_of(m, value);
    ir_extent e = ir_measure(&l->measurer, type);
    for (uint64_t i = 0; op == IR_OP_CONSTANT && i < ir_constant_bits(m, e.size); i++) {
        uint32_t word = (uint32_t)((at + i) / 4);
        uint32_t byte = (uint8_t)(ir_constant_bits(m, value) >> 8 * i);
        if (at + i >= LARGEST_CONSTANT_DATA)
            return false;
        ir_table_set(m->context, &l->constant_data, word,
                     ir_table_get(&l->constant_data, word) | byte << (at + i) % 4 * 8);
    }
    for (uint32_t i = 0; op == IR_OP_COMPOSITE && i < ir_operand_count(m, value); i++) {
        uint64_t offset = ir_op_of(m, type) == IR_OP_TYPE_STRUCT
                              ? ir_constant_bits(m, ir_field_of(&l->measurer, type, i).offset)
                              : i * ir_constant_bits(m, e.stride);
        if (!write_constant(l, ir_operand(m, value, i), at + offset))
            return false;
    }
    return ir_is_known(m, value) || op == IR_OP_UNDEF;
}

/* What does not go into the constant data stays a buffer of its own, which only an address can reach. */
static bool place_constant(ir_memory_lowering *l, ir_id variable, ir_id size)
{
    ir_module *m = l->m;
    if (!ir_operand(m, variable, 0) || l->marks[variable] & IR_ROOT_PINNED || ir_op_of(m, size) != IR_OP_CONSTANT ||
        ir_find_decoration(m, variable, IR_WHOLE, SpvDecorationLinkageAttributes) ||
        (!l->sizes[IR_SPACE_CONSTANT] && ir_space_variable(m, IR_SPACE_CONSTANT)) ||
        ir_constant_bits(m, size) +
                ir_constant_bits(m, l->sizes[IR_SPACE_CONSTANT] ? l->sizes[IR_SPACE_CONSTANT] : size) >
            LARGEST_CONSTANT_DATA)
        return false;
    ir_id offset = ir_take_room(l, IR_SPACE_CONSTANT, size, ir_variable_alignment(l, variable));
    if (!write_constant(l, ir_operand(m, variable, 0), ir_constant_bits(m, offset)))
        return false;
    ir_map_set(m->context, &l->offsets, variable, offset);
    return true;
}

static bool is_shared_block(const ir_module *m, ir_id id)
{
    return ir_op_of(m, id) == IR_OP_VARIABLE && ir_storage(m, id) == SpvStorageClassWorkgroup &&
           ir_find_decoration(m, ir_data_type(m, id), IR_WHOLE, SpvDecorationBlock);
}

static void place_variable(ir_memory_lowering *l, ir_id variable, bool takes_known_sizes)
{
    ir_module *m = l->m;
    if (!(l->marks[variable] & IR_ROOT_LOWERED) || is_shared_block(m, variable))
        return;
    ir_class class = ir_class_of_variable(l->m, variable);
    if (class < IR_CLASS_SHARED)
        return;
    ir_id size = ir_measure(&l->measurer, ir_data_type(m, variable)).size;
    if ((ir_op_of(m, size) == IR_OP_CONSTANT) != takes_known_sizes)
        return;
    if (class == IR_CLASS_CONSTANT) {
        l->has_constant_parameters |= !place_constant(l, variable, size);
        return;
    }
    ir_id initializer = ir_operand(m, variable, 0);
    l->zeroes_shared |= class == IR_CLASS_SHARED && initializer && ir_op_of(m, initializer) != IR_OP_UNDEF;
    ir_space space = class == IR_CLASS_SHARED ? IR_SPACE_SHARED : IR_SPACE_SCRATCH;
    ir_map_set(m->context, &l->offsets, variable, ir_take_room(l, space, size, ir_variable_alignment(l, variable)));
}

/* Blocks in shared memory all overlap, so they are lowered all together or not at all. */
static void place_shared_blocks(ir_memory_lowering *l)
{
    ir_module *m = l->m;
    ir_id size = IR_NONE;
    bool keeps = false;
    bool lowers = false;
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        if (!is_shared_block(m, global))
            continue;
        l->has_shared_blocks = true;
        ir_id own = ir_measure(&l->measurer, ir_data_type(m, global)).size;
        size = size ? ir_combine_sizes(m, IR_OP_UMAX, size, own) : own;
        lowers |= l->marks[global] & IR_ROOT_LOWERED;
        keeps |= (l->marks[global] & (IR_ROOT_USED | IR_ROOT_LOWERED)) == IR_ROOT_USED;
    }
    ir_id offset = lowers && !keeps ? ir_take_room(l, IR_SPACE_SHARED, size, IR_LARGEST_ALIGNMENT) : IR_NONE;
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        if (!lowers || !is_shared_block(m, global))
            continue;
        l->marks[global] = offset ? IR_ROOT_LOWERED : 0;
        if (offset) {
            ir_map_set(m->context, &l->offsets, global, offset);
            l->zeroes_shared |= ir_operand(m, global, 0) != IR_NONE;
        }
    }
}

/* Sizes that are known go first, so that their offsets are known too. */
void ir_lay_out_spaces(ir_memory_lowering *l)
{
    const ir_module *m = l->m;
    place_shared_blocks(l);
    for (uint32_t round = 0; round < 2; round++) {
        IR_FOR_EACH(m, global, IR_GLOBALS)
            place_variable(l, global, !round);
        IR_FOR_EACH(m, function, IR_FUNCTIONS)
            for (ir_id id = ir_next(m, ir_first_region(m, function));
                 ir_op_of(m, id) == IR_OP_PARAM || ir_op_of(m, id) == IR_OP_VARIABLE; id = ir_next(m, id))
                place_variable(l, id, !round);
    }
    uint8_t *constant = &l->formats[IR_CLASS_CONSTANT];
    if (*constant == IR_FORMAT_OFFSET32 && (l->has_constant_parameters || l->constant_as_global))
        *constant = l->formats[IR_CLASS_GLOBAL] ? l->formats[IR_CLASS_GLOBAL] : IR_FORMAT_ADDRESS64;
}

static ir_id constant_words(ir_memory_lowering *l, ir_id type)
{
    ir_module *m = l->m;
    uint32_t count = ir_part_count(m, type);
    ir_id *words = ir_scratch(m->context, count, sizeof *words);
    for (uint32_t i = 0; i < count; i++)
        words[i] = ir_constant_u32(m, ir_table_get(&l->constant_data, i));
    return ir_composite(m, type, words, count);
}

static void declare_space(ir_memory_lowering *l, ir_space space, uint32_t storage)
{
    ir_module *m = l->m;
    if (!l->sizes[space])
        return;
    ir_id size = ir_align_size(m, ir_combine_sizes(m, IR_OP_UMAX, l->sizes[space], ir_constant_u32(m, 1)), 4);
    ir_id length = ir_op_of(m, size) == IR_OP_CONSTANT ? ir_constant_u32(m, ir_literal(m, size, 0) / 4)
                                                       : ir_combine_sizes(m, IR_OP_USHR, size, ir_constant_u32(m, 2));
    ir_id type =
        ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_ARRAY, IR_OPERANDS(ir_type_of(m, size), length), IR_LITERALS(0)));
    ir_id variable = ir_space_variable(m, space);
    if (!variable) {
        variable = ir_create(m, IR_RECIPE(.op = IR_OP_VARIABLE, IR_OPERANDS(IR_NONE)));
        ir_add_note(m, variable, IR_RECIPE(.op = IR_OP_PLACEMENT, IR_LITERALS(space, 0, 0)));
        ir_append(m, IR_GLOBALS, variable);
    }
    bool is_zeroed = ir_operand(m, variable, 0) || (space == IR_SPACE_SHARED && l->zeroes_shared);
    ir_id initializer = space == IR_SPACE_CONSTANT ? constant_words(l, type) : is_zeroed ? ir_null(m, type) : IR_NONE;
    type = ir_pointer_type(m, storage, type);
    ir_at(m, variable)->type = type;
    ir_truncate_operands(m, variable, 1);
    ir_set_operand(m, variable, 0, initializer);
    ir_classify_variable(m, variable);
}

void ir_declare_spaces(ir_memory_lowering *l)
{
    ir_module *m = l->m;
    declare_space(l, IR_SPACE_SHARED, SpvStorageClassWorkgroup);
    declare_space(l, IR_SPACE_SCRATCH, SpvStorageClassPrivate);
    declare_space(l, IR_SPACE_CONSTANT, SpvStorageClassUniformConstant);
    if (!l->offsets.count)
        return;
    bool *is_live = ir_scratch(m->context, m->node_count, sizeof *is_live);
    for (ir_id id = 0; id < m->node_count; id++)
        is_live[id] = ir_op_of(m, id) != IR_OP_VARIABLE || !ir_map_get(&l->offsets, id);
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        uint32_t kept = 2;
        for (uint32_t i = 2; i < ir_operand_count(m, entry); i++)
            if (is_live[ir_operand(m, entry, i)])
                ir_set_operand(m, entry, kept++, ir_operand(m, entry, i));
        ir_truncate_operands(m, entry, kept);
    }
    ir_debug_forget(m, is_live);
    IR_FOR_EACH_SAFE(m, global, IR_GLOBALS)
        if (ir_map_get(&l->offsets, global))
            ir_remove(m, global);
}
