/*
 * Lines, scopes, source variables and debug records. The records, and the constants that only they need, are written
 * after all code, so the code is the same with them and without. Until then debug instructions name nodes, not ids.
 */
#include "ir/debug.h"

#include "spirv/write/writer.h"

#define NODE 0x80000000U

enum { FIRST_OPERAND = 5, CACHED_NUMBERS = 1 << 14 };

struct spv_debug {
    ir_id info;
    bool is_opencl;
    ir_words instructions; /* Their positions in the code. */
    ir_words numbers;      /* Small constants, by value. */
    ir_words stack;
    ir_map functions; /* From a DebugFunction to the id of its function. */
    uint32_t void_id, set_id, none_id;
};

void ir_spv_begin_debug_info(spv_writer *w, ir_id info)
{
    if (w->debug)
        return;
    w->debug = ir_scratch_zeroed(w->context, 1, sizeof *w->debug);
    w->debug->info = info;
    w->debug->is_opencl = ir_is_opencl_debug_info(w->m, info);
}

static ir_id number(spv_writer *w, uint32_t value)
{
    ir_id constant = ir_table_get(&w->debug->numbers, value);
    if (!constant) {
        constant = ir_constant_u32(w->m, value);
        if (value < CACHED_NUMBERS)
            ir_table_set(w->context, &w->debug->numbers, value, constant);
    }
    return constant;
}

/* ---- Inside functions */

static void emit(spv_writer *w, uint32_t instruction, const uint32_t *operands, uint32_t count)
{
    ir_words *code = &w->sections[SPV_CODE];
    ir_push(w->context, &w->debug->instructions, code->count);
    IR_RESERVE(w->context, code, FIRST_OPERAND + count);
    uint32_t *words = code->items + code->count;
    words[0] = (FIRST_OPERAND + count) << 16 | SpvOpExtInst;
    words[4] = instruction;
    for (uint32_t i = 0; i < count; i++)
        words[FIRST_OPERAND + i] = operands[i];
    code->count += FIRST_OPERAND + count;
}

static void write_debug_line(spv_writer *w, const ir_position *to)
{
    uint32_t operands[] = {NODE | to->source, to->line, to->last_line, to->column, to->last_column};
    for (uint32_t i = 1; i < IR_COUNT_OF(operands); i++)
        operands[i] = NODE | number(w, operands[i]);
    emit(w, IR_DEBUG_LINE, operands, IR_COUNT_OF(operands));
}

static ir_position writable_position(const spv_writer *w, ir_id location)
{
    ir_position position = ir_position_of(w->m, location);
    if (!w->debug)
        position.scope = position.inlined_at = IR_NONE;
    if (!w->debug || w->debug->is_opencl)
        position.source = IR_NONE;
    if (position.source)
        position.file = IR_NONE;
    return position;
}

void ir_spv_move_to(spv_writer *w, ir_id location)
{
    if (location == w->location)
        return;
    ir_position from = writable_position(w, w->location);
    ir_position to = writable_position(w, location);
    w->location = location;
    if (to.scope != from.scope || to.inlined_at != from.inlined_at)
        emit(w, to.scope ? IR_DEBUG_SCOPE : IR_DEBUG_NO_SCOPE,
             (const uint32_t[]){NODE | to.scope, NODE | to.inlined_at}, to.scope ? 1U + (to.inlined_at != IR_NONE) : 0);
    bool moves = to.line != from.line || to.column != from.column || to.last_line != from.last_line ||
                 to.last_column != from.last_column;
    if (to.source && (moves || to.source != from.source))
        write_debug_line(w, &to);
    else if (!to.source && from.source)
        emit(w, IR_DEBUG_NO_LINE, NULL, 0);
    if (to.file && (moves || to.file != from.file)) {
        uint32_t file = spv_id(w, to.file);
        SPV_EMIT(w, SPV_CODE, SpvOpLine, file, to.line, to.column);
    } else if (!to.file && from.file) {
        SPV_EMIT(w, SPV_CODE, SpvOpNoLine);
    }
}

static void write_note(spv_writer *w, ir_id note, ir_id owner)
{
    ir_module *m = w->m;
    bool declares = ir_op_of(m, note) == IR_OP_DEBUG_DECLARE;
    uint32_t index_count = ir_literal_count(m, note) - 1;
    bool is_variable = ir_op_of(m, owner) == IR_OP_VARIABLE || ir_op_of(m, owner) == IR_OP_PARAM;
    if (declares && (!is_variable || (index_count && w->debug->is_opencl)))
        return;
    uint32_t value = NODE | ir_operand(m, note, IR_NOTE_CONSTANT);
    if (declares || ir_tells_of_owner(m, note))
        value = ir_table_get(&w->ids, owner);
    else if (value == NODE)
        value = NODE | ir_undef(m, ir_int_type(m, 32, false));
    if (!value)
        return;
    uint32_t operands[3 + IR_MAX_DEBUG_INDICES] = {NODE | ir_operand(m, note, IR_NOTE_VARIABLE), value,
                                                   NODE | ir_operand(m, note, IR_NOTE_EXPRESSION)};
    for (uint32_t i = 0; i < index_count; i++)
        operands[3 + i] = NODE | number(w, ir_literal(m, note, 1 + i));
    ir_spv_move_to(w, ir_operand(m, note, IR_NOTE_LOCATION));
    emit(w, declares ? IR_DEBUG_DECLARE : IR_DEBUG_VALUE, operands, 3 + index_count);
}

/* The chain has the latest first. */
static void write_notes(spv_writer *w, ir_id owner)
{
    ir_words *stack = &w->debug->stack;
    IR_FOR_EACH_NOTE(w->m, note, owner)
        if (ir_is_debug_note(w->m, note))
            ir_push(w->context, stack, note);
    while (stack->count)
        write_note(w, ir_pop(stack), owner);
}

static bool is_in_prologue(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    return op == IR_OP_PARAM || op == IR_OP_VARIABLE ||
           (op == IR_OP_REGION && ir_op_of(m, ir_parent(m, id)) == IR_OP_FUNCTION);
}

static void write_prologue(spv_writer *w, ir_id first)
{
    ir_module *m = w->m;
    ir_id body = ir_parent(m, first);
    ir_id record = ir_debug_function(m, ir_parent(m, body));
    uint32_t function = spv_id(w, ir_parent(m, body));
    if (record && w->debug->is_opencl) {
        ir_map_set(w->context, &w->debug->functions, record, function);
    } else if (record) {
        ir_spv_move_to(w, ir_location(m, &(ir_position){.scope = record}));
        emit(w, IR_DEBUG_FUNCTION_DEFINITION, (const uint32_t[]){NODE | record, function}, 2);
    }
    for (ir_id item = ir_next(m, body); item != first; item = ir_next(m, item))
        write_notes(w, item);
}

void ir_spv_write_debug_before(spv_writer *w, ir_id item)
{
    const ir_module *m = w->m;
    ir_id previous = ir_previous(m, item);
    if (is_in_prologue(m, previous)) {
        if (!is_in_prologue(m, item))
            write_prologue(w, item);
    } else if (ir_can_have_notes(m, previous) && ir_at(m, previous)->notes) {
        write_notes(w, previous);
    }
}

/* ---- Records */

static uint32_t record_id(spv_writer *w, ir_id record)
{
    uint32_t id = ir_table_get(&w->ids, record);
    if (!id)
        ir_table_set(w->context, &w->ids, record, id = spv_new_id(w));
    return id;
}

static uint32_t none_id(spv_writer *w)
{
    spv_debug *d = w->debug;
    if (!d->none_id) {
        d->none_id = spv_new_id(w);
        SPV_EMIT(w, SPV_GLOBALS, SpvOpExtInst, d->void_id, d->none_id, d->set_id, IR_DEBUG_INFO_NONE);
    }
    return d->none_id;
}

/* A specialization constant that is gone was a size or a length, for which 0 means unknown, unless it was described. */
static uint32_t stand_in(spv_writer *w, ir_id record, uint32_t index)
{
    uint32_t instruction = ir_literal(w->m, record, 0);
    if (instruction == IR_DEBUG_FUNCTION) {
        uint32_t function = index == IR_DEBUG_FUNCTION_AT ? ir_map_get(&w->debug->functions, record) : 0;
        return function ? function : none_id(w);
    }
    bool was_described = (instruction == IR_DEBUG_GLOBAL_VARIABLE && index == IR_DEBUG_GLOBAL_AT) ||
                         (instruction == IR_DEBUG_TEMPLATE_PARAMETER && index == IR_DEBUG_TEMPLATE_VALUE_AT);
    return was_described ? none_id(w) : spv_id(w, number(w, 0));
}

static uint32_t operand_word(spv_writer *w, ir_id record, uint32_t index)
{
    ir_module *m = w->m;
    ir_id operand = ir_operand(m, record, index);
    if (ir_op_of(m, operand) == IR_OP_DEBUG)
        return record_id(w, operand);
    /* A length must be unsigned, which one that was a specialization constant need not be. */
    if (ir_literal(m, record, 0) == IR_DEBUG_TYPE_ARRAY && ir_op_of(m, operand) == IR_OP_CONSTANT &&
        ir_shape_of(m, operand).bits <= 32)
        operand = number(w, ir_literal(m, operand, 0));
    return operand ? spv_id(w, operand) : stand_in(w, record, index);
}

static void write_record(spv_writer *w, ir_id record)
{
    ir_module *m = w->m;
    spv_debug *d = w->debug;
    uint32_t begin = spv_begin(w, SpvOpExtInst);
    spv_add(w, d->void_id);
    spv_add(w, record_id(w, record));
    spv_add(w, d->set_id);
    spv_add(w, ir_literal(m, record, 0));
    for (uint32_t i = 0; i < ir_operand_count(m, record); i++) {
        spv_add(w, operand_word(w, record, i));
        ir_id operand = ir_operand(m, record, i);
        if (ir_op_of(m, operand) == IR_OP_DEBUG && !spv_has_mark(w, operand, SPV_MARK_WRITTEN) && !d->is_opencl) {
            w->pending.items[begin] = SpvOpExtInstWithForwardRefsKHR;
            w->has_forward_references = true;
        }
    }
    ir_spv_end(w, begin, SPV_GLOBALS);
    spv_set_mark(w, record, SPV_MARK_WRITTEN);
}

/* Those that passes have made are not listed, and come before their first user. Their chains can be of any length. */
static void write_with_unlisted(spv_writer *w, ir_id root)
{
    const ir_module *m = w->m;
    ir_words *stack = &w->debug->stack;
    spv_set_mark(w, root, SPV_MARK_EXPANDED);
    ir_push(w->context, stack, root);
    while (stack->count) {
        ir_id record = stack->items[stack->count - 1];
        ir_id unlisted = IR_NONE;
        for (uint32_t i = 0; !unlisted && i < ir_operand_count(m, record); i++) {
            ir_id operand = ir_operand(m, record, i);
            if (ir_op_of(m, operand) == IR_OP_DEBUG && !spv_has_mark(w, operand, SPV_MARK_EXPANDED))
                unlisted = operand;
        }
        if (unlisted) {
            spv_set_mark(w, unlisted, SPV_MARK_EXPANDED);
            ir_push(w->context, stack, unlisted);
        } else {
            write_record(w, ir_pop(stack));
        }
    }
}

static void complete_instruction(spv_writer *w, uint32_t *words)
{
    words[1] = w->debug->void_id;
    words[2] = spv_new_id(w);
    words[3] = w->debug->set_id;
    for (uint32_t i = FIRST_OPERAND; i < words[0] >> 16; i++) {
        if (!(words[i] & NODE))
            continue;
        ir_id node = words[i] & ~NODE;
        if (!ir_table_get(&w->ids, node) && ir_op_of(w->m, node) == IR_OP_DEBUG)
            write_with_unlisted(w, node);
        words[i] = spv_id(w, node);
    }
}

void ir_spv_finish_debug_info(spv_writer *w)
{
    const ir_module *m = w->m;
    spv_debug *d = w->debug;
    d->void_id = spv_id(w, IR_VOID);
    d->set_id = ir_spv_import(w, ir_operand(m, d->info, 0));
    for (uint32_t i = 1; i < ir_operand_count(m, d->info); i++) {
        ir_id record = ir_operand(m, d->info, i);
        spv_set_mark(w, record, SPV_MARK_EXPANDED);
    }
    for (uint32_t i = 1; i < ir_operand_count(m, d->info); i++) {
        ir_id record = ir_operand(m, d->info, i);
        if (!spv_has_mark(w, record, SPV_MARK_WRITTEN))
            write_with_unlisted(w, record);
        if (ir_is_debug_record(m, record, IR_DEBUG_INFO_NONE) && !d->none_id)
            d->none_id = record_id(w, record);
    }
    for (uint32_t i = 0; i < d->instructions.count; i++)
        complete_instruction(w, w->sections[SPV_CODE].items + d->instructions.items[i]);
}
