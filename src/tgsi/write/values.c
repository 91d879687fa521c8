/* Values as lists of words, and the instructions that bring words together. */
#include "tgsi/write/writer.h"

#include "ir/limits.h"

#include <string.h>

void ir_tgsi_lacks(const tgsi_writer *w, const char *what)
{
    ir_fail(w->p.context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(w->m, w->id), "TGSI has no %s (`%s`)", what,
            ir_op_name(ir_op_of(w->m, w->id)));
}

uint32_t ir_tgsi_word_count(const tgsi_writer *w, ir_id type)
{
    ir_shape shape = ir_shape_of_type(w->m, type);
    if (!shape.kind || shape.lanes > 4)
        ir_tgsi_lacks(w, "value of this type");
    if (shape.kind != IR_KIND_BOOL && shape.bits != 32 && shape.bits != 64)
        ir_tgsi_lacks(w, "8- or 16-bit numbers");
    return shape.lanes * (shape.bits == 64 ? 2U : 1U);
}

tgsi_value *ir_tgsi_undefined(tgsi_writer *w, uint32_t count)
{
    tgsi_value *v = ir_scratch_zeroed(w->p.context, 1, sizeof *v);
    v->count = count;
    v->region = w->region;
    return v;
}

tgsi_value *ir_tgsi_new_registers(tgsi_writer *w, uint32_t count)
{
    tgsi_value *v = ir_tgsi_undefined(w, count);
    for (uint32_t i = 0; i < count; i++)
        v->words[i] = (tgsi_word){TGSI_VALUE, i % 4, .index = w->value_count + i / 4};
    w->value_count += (count + 3) / 4;
    return v;
}

tgsi_value *ir_tgsi_number(tgsi_writer *w, uint32_t bits)
{
    tgsi_value *v = ir_tgsi_undefined(w, 1);
    v->words[0] = (tgsi_word){TGSI_IMM, .index = bits};
    return v;
}

tgsi_value *ir_tgsi_slice(tgsi_writer *w, const tgsi_value *v, uint32_t first, uint32_t count)
{
    tgsi_value *part = ir_tgsi_undefined(w, count);
    for (uint32_t i = 0; i < count; i++)
        part->words[i] = v->words[(first + i) % IR_MAX(v->count, 1)];
    return part;
}

tgsi_value *ir_tgsi_constant_value(tgsi_writer *w, ir_id id)
{
    const ir_module *m = w->m;
    tgsi_value *v = ir_tgsi_undefined(w, ir_tgsi_word_count(w, ir_type_of(m, id)));
    uint64_t lanes[IR_MAX_LANES];
    if (ir_op_of(m, id) != IR_OP_UNDEF && !ir_known_lanes(m, id, lanes))
        ir_tgsi_lacks(w, "constant of this kind");
    ir_shape shape = ir_shape_of(m, id);
    for (uint32_t i = 0; i < v->count && ir_op_of(m, id) != IR_OP_UNDEF; i++) {
        uint32_t lane = shape.bits == 64 ? i / 2 : i;
        uint32_t bits = (uint32_t)(shape.bits == 64 ? lanes[lane] >> (i % 2 * 32) : lanes[lane]);
        if (ir_op_of(m, id) != IR_OP_COMPOSITE || ir_op_of(m, ir_operand(m, id, lane)) != IR_OP_UNDEF)
            v->words[i] = (tgsi_word){TGSI_IMM, .index = shape.kind == IR_KIND_BOOL ? 0 - bits : bits};
    }
    return v;
}

tgsi_value *ir_tgsi_value(tgsi_writer *w, ir_id id)
{
    if (!w->values[id])
        w->values[id] = ir_op_of(w->m, id) == IR_OP_VARIABLE ? ir_tgsi_variable(w, id) : ir_tgsi_constant_value(w, id);
    return w->values[id];
}

tgsi_value *ir_tgsi_argument(tgsi_writer *w, uint32_t operand)
{
    return ir_tgsi_value(w, ir_operand(w->m, w->id, operand));
}

ir_id ir_tgsi_split_sum(const ir_module *m, ir_id sum, uint32_t *constant)
{
    uint64_t bits = 0;
    while (ir_op_of(m, sum) == IR_OP_IADD && ir_known_splat(m, ir_operand(m, sum, 1), &bits) &&
           bits < TGSI_MAX_REGISTERS) {
        *constant += (uint32_t)bits;
        sum = ir_operand(m, sum, 0);
    }
    if (!ir_known_splat(m, sum, &bits) && ir_op_of(m, sum) != IR_OP_UNDEF)
        return sum;
    *constant += ir_op_of(m, sum) == IR_OP_UNDEF ? 0 : (uint32_t)bits;
    return IR_NONE;
}

/* ---- Instructions */

tgsi_instruction *ir_tgsi_add(tgsi_writer *w, tgsi_op op, const tgsi_operand *operands, uint32_t count)
{
    tgsi_instruction in = {
        (uint8_t)op, (uint8_t)IR_MAX(count, 1),
        .is_precise = op != TGSI_MOV && op < TGSI_TEX &&
                      (ir_has_flag(w->m, w->id, IR_EXACT) || (w->keeps_nan && strpbrk(ir_tgsi_ops[op].sources, "fd")))};
    for (uint32_t i = 0; i < count; i++)
        in.operands[i] = operands[i];
    if (ir_tgsi_ops[op].form == TGSI_FORM_FLOW)
        memset(w->addresses, 0, sizeof w->addresses);
    ir_check_limit(w->p.context, SHALE_LIMIT_NODES, w->p.code.count * (sizeof in / sizeof(ir_node)), SHALE_NO_OFFSET);
    IR_PUSH(w->p.context, &w->p.code, in);
    return &w->p.code.items[w->p.code.count - 1];
}

tgsi_operand ir_tgsi_register(tgsi_word word, uint32_t count)
{
    return (tgsi_operand){word.file,
                          .mask = (uint8_t)((1U << count) - 1),
                          word.has_dimension,
                          {0, 1, 2, 3},
                          .index = {.offset = word.file == TGSI_IMM ? 0 : word.index},
                          .dimension = {.offset = word.dimension}};
}

static bool share_register(tgsi_word a, tgsi_word b)
{
    return a.file == b.file && a.modifiers == b.modifiers &&
           (a.file == TGSI_IMM || (a.index == b.index && a.dimension == b.dimension));
}

/* A source for those of the places in `mask` whose words lie with the first that is defined. */
static tgsi_operand first_group(const tgsi_writer *w, const tgsi_word words[4], uint32_t mask, uint32_t *rest)
{
    tgsi_word first = {.file = TGSI_NO_FILE};
    TGSI_FOR_EACH_LANE(place, mask)
    first = first.file ? first : words[place];
    if (first.file > TGSI_CONST && first.file != TGSI_VALUE)
        ir_tgsi_lacks(w, "resources as values");
    first.file = first.file ? first.file : TGSI_IMM;
    tgsi_operand o = ir_tgsi_register(first, 0);
    o.modifiers = first.modifiers;
    *rest = 0;
    TGSI_FOR_EACH_LANE(place, mask)
    {
        tgsi_word word = words[place].file ? words[place] : first;
        if (share_register(word, first)) {
            o.mask |= (uint8_t)((words[place].file ? 1U : 0U) << place);
            o.swizzle[place] = word.lane;
            o.bits[place] = word.index;
        } else {
            *rest |= 1U << place;
        }
    }
    return o;
}

void ir_tgsi_move(tgsi_writer *w, tgsi_operand to, uint32_t lane, const tgsi_value *v)
{
    to.index.offset += lane / 4;
    lane %= 4;
    for (uint32_t done = 0; done < v->count; lane = 0, to.index.offset++) {
        tgsi_word words[4] = {0};
        uint32_t rest = 0;
        for (; lane < 4 && done < v->count; lane++) {
            words[lane] = v->words[done++];
            rest |= 1U << lane;
        }
        while (rest) {
            tgsi_operand from = first_group(w, words, rest, &rest);
            to.mask = from.mask;
            if (to.mask)
                ir_tgsi_add(w, TGSI_MOV, (const tgsi_operand[]){to, from}, 2);
        }
    }
}

tgsi_operand ir_tgsi_operand(tgsi_writer *w, tgsi_value *v, char type)
{
    uint32_t mask = (1U << v->count) - 1;
    uint32_t rest = 0;
    if (!v->count || v->count > 4)
        ir_tgsi_lacks(w, "operand of this type");
    tgsi_operand o = first_group(w, v->words, mask, &rest);
    for (uint32_t i = 0; tgsi_is_wide(type) && o.file != TGSI_IMM && i < v->count; i += 2)
        rest |= o.swizzle[i] % 2 || o.swizzle[i + 1] != o.swizzle[i] + 1;
    if (rest || (o.modifiers && type != 'f')) {
        /* Modifiers that all words share stay on the operand, since only plain moves can vanish. */
        uint8_t shared = type == 'f' ? o.modifiers : 0;
        for (uint32_t i = 0; i < v->count; i++)
            shared = v->words[i].modifiers == shared ? shared : 0;
        tgsi_value plain = *v;
        tgsi_value *gathered = ir_tgsi_new_registers(w, v->count);
        for (uint32_t i = 0; i < v->count; i++) {
            plain.words[i].modifiers ^= shared;
            gathered->words[i].modifiers = shared;
        }
        ir_tgsi_move(w, ir_tgsi_register(gathered->words[0], 4), 0, &plain);
        o = first_group(w, gathered->words, mask, &rest);
        /* Later uses share the copy, if they cannot run without it. */
        if (v->region == w->region)
            *v = *gathered;
    }
    o.mask = (uint8_t)mask;
    return o;
}

static tgsi_operand part_of(tgsi_writer *w, tgsi_value *v, uint32_t first, uint32_t count, char type)
{
    return ir_tgsi_operand(w, count == v->count ? v : ir_tgsi_slice(w, v, first, count), type);
}

tgsi_value *ir_tgsi_apply(tgsi_writer *w, tgsi_op op, tgsi_value *const sources[4])
{
    const tgsi_op_info *info = &ir_tgsi_ops[op];
    uint32_t source_count = (uint32_t)strlen(info->sources);
    uint32_t size = tgsi_is_wide(info->result[0]) ? 2 : 1;
    uint32_t lanes = 1;
    /* Drivers disagree on the second number of a 64-bit instruction, and some lack it, so those go one at a time. */
    uint32_t step = info->form == TGSI_FORM_LANES ? 4 : 1;
    for (uint32_t i = 0; i < source_count; i++)
        lanes = IR_MAX(lanes, sources[i]->count >> tgsi_is_wide(info->sources[i]));
    tgsi_value *result = ir_tgsi_undefined(w, lanes * size);
    for (uint32_t lane = 0; lane < lanes; lane += step) {
        uint32_t count = IR_MIN(step, lanes - lane);
        const tgsi_value *part = ir_tgsi_new_registers(w, count * size);
        tgsi_operand operands[5] = {ir_tgsi_register(part->words[0], part->count)};
        for (uint32_t i = 0; i < source_count; i++) {
            uint32_t source_size = tgsi_is_wide(info->sources[i]) ? 2 : 1;
            operands[i + 1] = part_of(w, sources[i], lane * source_size, count * source_size, info->sources[i]);
        }
        ir_tgsi_add(w, op, operands, source_count + 1);
        memcpy(result->words + (size_t)lane * size, part->words, part->count * sizeof *part->words);
    }
    return result;
}

/* ---- Indirect addressing */

void ir_tgsi_add_to_index(tgsi_writer *w, tgsi_index *index, tgsi_word word, uint32_t address)
{
    /* An index that is out of range gives no defined result, but must be a number that TGSI has. */
    if (word.file == TGSI_IMM && index->offset + word.index < TGSI_MAX_REGISTERS)
        index->offset += word.index;
    if (word.file == TGSI_IMM || !word.file)
        return;
    if (memcmp(&w->addresses[address], &word, sizeof word) != 0) {
        tgsi_operand from = ir_tgsi_operand(w, &(tgsi_value){1, .words = {word}}, 'u');
        ir_tgsi_add(w, TGSI_UARL,
                    (const tgsi_operand[]){ir_tgsi_register((tgsi_word){TGSI_ADDR, .index = address}, 1), from}, 2);
        w->addresses[address] = word;
        w->p.file_sizes[TGSI_ADDR] = IR_MAX(w->p.file_sizes[TGSI_ADDR], address + 1);
    }
    *index = (tgsi_index){index->offset, (uint16_t)address, TGSI_ADDR, 0};
}

tgsi_value *ir_tgsi_fetch(tgsi_writer *w, tgsi_operand from, uint32_t lane, uint32_t count)
{
    bool is_fixed = from.file > TGSI_OUT && !from.index.file && !from.dimension.file;
    tgsi_value *v = ir_tgsi_undefined(w, count);
    from.index.offset += lane / 4;
    lane %= 4;
    for (uint32_t done = 0; done < count; lane = 0, from.index.offset++) {
        tgsi_word word = {from.file, 0, 0, from.has_dimension, from.dimension.offset, from.index.offset};
        uint32_t end = IR_MIN(4, lane + count - done);
        if (!is_fixed) {
            word = ir_tgsi_new_registers(w, 1)->words[0];
            tgsi_operand to = ir_tgsi_register(word, 4);
            to.mask = from.mask = (uint8_t)((1U << end) - (1U << lane));
            ir_tgsi_add(w, TGSI_MOV, (const tgsi_operand[]){to, from}, 2);
        }
        for (; lane < end; lane++) {
            word.lane = (uint8_t)lane;
            v->words[done++] = word;
        }
    }
    return v;
}
