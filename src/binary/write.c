/* Writes `.irb`. Nodes are numbered in an order that does not depend on their ids, so equal modules give equal files.
 */
#include "binary/binary.h"

#include "binary/format.h"
#include "ir/control.h"
#include "ir/graph.h"

#include <string.h>

enum { LONGEST_NUMBER = 5, MOST_LEADING_NUMBERS = 7, FIRST_CAPACITY = 1024 };

typedef struct writer {
    const ir_module *m;
    ir_context *context;
    uint8_t *bytes;
    size_t size, capacity;
    uint32_t *numbers; /* By id: a global's number, a value's place among those in scope, or a construct's depth. */
    uint32_t value_count;
    uint16_t named[IR_OP_COUNT]; /* One more than its index among the opcodes that were stored by name. */
    uint16_t named_count;
} writer;

static uint8_t *reserve(writer *w, size_t more)
{
    if (IR_UNLIKELY(w->capacity - w->size < more)) {
        size_t capacity = 2 * (w->size + more) + FIRST_CAPACITY;
        w->bytes = ir_reallocate(w->context, w->bytes, capacity, 1);
        w->capacity = capacity;
    }
    return w->bytes + w->size;
}

static void put_bytes(writer *w, const void *bytes, size_t count)
{
    memcpy(reserve(w, count), bytes, count);
    w->size += count;
}

/* Gives the end of what it wrote. */
IR_HOT_INLINE uint8_t *encode(uint8_t *at, uint32_t number)
{
    for (; IR_UNLIKELY(number >= 0x80); number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at = (uint8_t)number;
    return at + 1;
}

static void put(writer *w, uint32_t number)
{
    uint8_t *end = encode(reserve(w, LONGEST_NUMBER), number);
    w->size = (size_t)(end - w->bytes);
}

static const uint8_t codes[IR_OP_COUNT] = {
#define IRB_CODE(id) [IR_OP_##id] = IRB_CODE_OF_##id,
#include "binary/codes.def"
#undef IRB_CODE
};

static void put_opcode(writer *w, ir_op op, bool has_extras)
{
    *reserve(w, 1) = (uint8_t)(codes[op] | (has_extras ? IRB_HAS_EXTRAS : 0));
    w->size++;
    if (codes[op] != IRB_CODE_NAMED)
        return;
    put(w, w->named[op] ? w->named[op] - 1U : w->named_count);
    if (!w->named[op]) {
        w->named[op] = ++w->named_count;
        put_bytes(w, ir_op_name(op), strlen(ir_op_name(op)) + 1);
    }
}

IR_HOT_INLINE uint8_t *encode_operands(const writer *w, uint8_t *at, const ir_node *node)
{
    const ir_module *m = w->m;
    const ir_node *nodes = m->nodes;
    const uint32_t *numbers = w->numbers;
    const uint32_t value_count = w->value_count;
    for (const ir_id *word = m->words + node->words, *end = word + node->operand_count; word < end; word++) {
        ir_id operand = nodes[*word].op == IR_OP_REPLACED ? ir_resolve(m, *word) : *word;
        bool is_global = nodes[operand].parent <= IR_FUNCTIONS;
        at = encode(at, is_global ? numbers[operand] << 1 : (value_count - numbers[operand]) << 1 | 1);
    }
    return at;
}

IR_HOT_INLINE uint8_t *encode_up_to_literals(const writer *w, uint8_t *at, const ir_node *node, uint32_t literals)
{
    at = encode(at, node->operand_count << 3 | IR_MIN(literals, IRB_MANY_LITERALS) << 1 | (node->type != IR_NONE));
    if (literals >= IRB_MANY_LITERALS)
        at = encode(at, literals);
    if (node->type)
        at = encode(at, w->numbers[node->type]);
    return encode_operands(w, at, node);
}

/* All ones is common, and becomes 0. */
IR_HOT_INLINE uint8_t *encode_literal(uint8_t *at, uint32_t literal)
{
    return encode(at, literal + 1);
}

/* A quicker put_node for most instructions: those without a link, notes, a location or a new name. */
static bool put_plain(writer *w, const ir_node *node)
{
    const uint32_t flags = node->flags & ~(uint32_t)IR_ROOMY;
    const uint32_t literal_count = node->literal_count;
    const uint8_t code = codes[node->op];
    if ((code == IRB_CODE_NAMED && !w->named[node->op]) || node->notes | node->location ||
        irb_has_link((ir_op)node->op))
        return false;
    uint8_t *at = reserve(w, LONGEST_NUMBER * ((size_t)node->operand_count + literal_count + MOST_LEADING_NUMBERS));
    const uint32_t *literals = w->m->words + node->words + node->operand_count;
    *at++ = code | (flags ? IRB_HAS_EXTRAS : 0);
    if (code == IRB_CODE_NAMED)
        at = encode(at, w->named[node->op] - 1U);
    if (flags)
        at = encode(encode(at, IRB_HAS_FLAGS), flags);
    at = encode_up_to_literals(w, at, node, literal_count);
    for (uint32_t i = 0; i < literal_count; i++)
        at = encode_literal(at, literals[i]);
    w->size = (size_t)(at - w->bytes);
    return true;
}

/* All but the notes and the location, of which it only says, and gives, whether there are any. */
static bool put_node(writer *w, ir_id id)
{
    const ir_module *m = w->m;
    const ir_node *node = ir_at(m, id);
    ir_op op = ir_op_of(m, id);
    uint32_t flags = node->flags & ~(uint32_t)IR_ROOMY;
    bool is_note = op >= IR_OP_NAME && op < IR_OP_CAPABILITY;
    uint32_t extras = (flags ? IRB_HAS_FLAGS : 0) | (!is_note && ir_notes_of(m, id) ? IRB_HAS_NOTES : 0) |
                      (!is_note && ir_location_of(m, id) ? IRB_HAS_LOCATION : 0);
    put_opcode(w, op, extras);
    const uint32_t operand_count = node->operand_count;
    const uint32_t literal_count = node->literal_count;
    const uint32_t *words = ir_literals(m, id);
    uint8_t *at = reserve(w, LONGEST_NUMBER * ((size_t)operand_count + literal_count + MOST_LEADING_NUMBERS));
    if (extras)
        at = encode(at, extras);
    if (flags)
        at = encode(at, flags);
    uint32_t first = irb_has_link(op);
    at = encode_up_to_literals(w, at, node, literal_count - first);
    for (uint32_t i = first; i < literal_count; i++) {
        if (i < irb_first_text_literal(op)) {
            at = encode_literal(at, words[i]);
        } else {
            irb_store_word(at, words[i]);
            at += 4;
        }
    }
    w->size = (size_t)(at - w->bytes);
    return extras & (IRB_HAS_NOTES | IRB_HAS_LOCATION);
}

static void put_annotations(writer *w, ir_id id)
{
    const ir_module *m = w->m;
    if (ir_location_of(m, id))
        put(w, w->numbers[ir_location_of(m, id)]);
    for (ir_id note = ir_notes_of(m, id); note; note = ir_next(m, note))
        put_node(w, note);
    if (ir_notes_of(m, id))
        put(w, IRB_CODE_END);
}

static void put_items(writer *w, ir_id region, uint32_t depth);

static void put_regions(writer *w, ir_id construct, uint32_t depth)
{
    uint32_t count = 0;
    IR_FOR_EACH_REGION(w->m, region, construct)
        count++;
    put(w, count);
    IR_FOR_EACH_REGION(w->m, region, construct)
        put_node(w, region);
    w->numbers[construct] = depth;
    IR_FOR_EACH_REGION(w->m, region, construct)
        put_items(w, region, depth);
}

static void put_items(writer *w, ir_id region, uint32_t depth)
{
    const ir_module *m = w->m;
    uint32_t outer_count = w->value_count;
    IR_FOR_EACH(m, item, region) {
        if (!put_plain(w, ir_at(m, item)) && put_node(w, item))
            put_annotations(w, item);
        if (ir_type_of(m, item)) {
            w->numbers[item] = ++w->value_count;
        } else if (ir_has_trait(m, item, IR_CONSTRUCT)) {
            put_regions(w, item, depth + 1);
        } else if (ir_op_of(m, item) == IR_OP_JUMP) {
            ir_id construct = ir_target_construct(m, ir_jump_target(m, item));
            put(w, (depth - w->numbers[construct]) << 1 | (construct != ir_jump_target(m, item)));
        }
    }
    if (!ir_has_trait(m, ir_terminator(m, region), IR_TERMINATOR))
        put(w, IRB_CODE_END);
    w->value_count = outer_count;
}

static void put_globals(writer *w)
{
    const ir_module *m = w->m;
    ir_graph graph = ir_graph_create(m, w->context);
    ir_graph_reach_all(&graph);
    const ir_words *order = &graph.order;
    put(w, order->count);
    for (uint32_t i = 0; i < order->count; i++)
        w->numbers[order->items[i]] = i + 1;
    for (uint32_t i = 0; i < order->count; i++)
        put_node(w, order->items[i]);
    for (uint32_t i = 0; i < order->count; i++)
        put_annotations(w, order->items[i]);
    for (ir_id list = IR_HEADER; list <= IR_FUNCTIONS; list++) {
        IR_FOR_EACH(m, item, list)
            put(w, w->numbers[item]);
        put(w, 0);
    }
    put(w, w->numbers[ir_resolve(m, m->workgroup_size)]);
}

uint8_t *ir_binary_write(const ir_module *m, ir_context *context, size_t *size)
{
    ir_scratch_mark mark = ir_scratch_save(context);
    writer w = {.m = m, .context = context, .numbers = ir_scratch_zeroed(context, m->node_count, sizeof *w.numbers)};
    uint8_t header[IRB_HEADER_SIZE] = IRB_MAGIC;
    header[IRB_VERSION_AT] = IRB_VERSION;
    put_bytes(&w, header, sizeof header);
    const uint32_t settings[] = {m->version, m->generator, m->addressing_model, m->memory_model, m->environment};
    for (uint32_t i = 0; i < IR_COUNT_OF(settings); i++)
        put(&w, settings[i]);
    put_globals(&w);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        put_items(&w, ir_first_region(m, function), 0);
    irb_store_word(w.bytes + IRB_CHECKSUM_AT, irb_checksum(w.bytes, w.size));
    ir_scratch_restore(context, mark);
    *size = w.size;
    return w.bytes;
}
