/* Writes the live part of a module as LLVM 3.7's bitstream. No record is abbreviated. */
#include "dxil/bitcode.h"

#include <string.h>

enum { END_BLOCK, ENTER_BLOCK, PLAIN_RECORD = 3, ID_BITS = 2 };
enum {
    MODULE_BLOCK = 8,
    ATTRIBUTE_BLOCK,
    ATTRIBUTE_GROUP_BLOCK,
    CONSTANT_BLOCK,
    FUNCTION_BLOCK,
    SYMBOL_BLOCK = 14,
    METADATA_BLOCK,
    TYPE_BLOCK = 17
};
enum { VERSION = 1, TRIPLE, DATA_LAYOUT, GLOBAL = 7, FUNCTION };
enum { COUNT = 1, SET_TYPE = 1, SYMBOL = 1, ATTRIBUTE_LIST = 2, ATTRIBUTE_GROUP = 3, INTERNAL_LINKAGE = 3 };

typedef struct writer {
    bc_module *b;
    ir_words *output;
    uint64_t pending;
    uint32_t pending_bits;
    uint32_t next_number;
    uint32_t *block_numbers;
} writer;

static IR_NO_INLINE void flush_word(writer *w)
{
    ir_push(w->b->context, w->output, (uint32_t)w->pending);
    w->pending >>= 32;
    w->pending_bits -= 32;
}

static inline void put_bits(writer *w, uint32_t value, uint32_t count)
{
    w->pending |= (uint64_t)value << w->pending_bits;
    w->pending_bits += count;
    if (w->pending_bits >= 32)
        flush_word(w);
}

/* Five bits at a time, with a sixth that says whether more follow. Nearly all values fit two such pieces. */
static IR_NO_INLINE void put(writer *w, uint64_t value)
{
    for (; value >= 1024; value >>= 5)
        put_bits(w, (value & 31) | 32, 6);
    uint32_t has_two = value >= 32;
    put_bits(w, (uint32_t)((value & 31) | has_two << 5 | value >> 5 << 6), 6U << has_two);
}

static void put_signed(writer *w, int64_t value)
{
    put(w, value < 0 ? (0 - (uint64_t)value) << 1 | 1 : (uint64_t)value << 1);
}

static void begin_record(writer *w, uint32_t code, size_t count)
{
    put_bits(w, PLAIN_RECORD, ID_BITS);
    put(w, code);
    put(w, count);
}

static void put_all(writer *w, const uint32_t *words, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        put(w, words[i]);
}

static void put_record(writer *w, uint32_t code, const uint32_t *words, uint32_t count)
{
    begin_record(w, code, count);
    put_all(w, words, count);
}

static void put_characters(writer *w, const char *text, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put(w, (uint8_t)text[i]);
}

static void put_text(writer *w, uint32_t code, const char *text)
{
    begin_record(w, code, strlen(text));
    put_characters(w, text, strlen(text));
}

/* Gives where the block's content begins. */
static uint32_t enter(writer *w, uint32_t block)
{
    put_bits(w, ENTER_BLOCK | block << ID_BITS | ID_BITS << (ID_BITS + 8), ID_BITS + 8 + 4);
    put_bits(w, 0, (32 - w->pending_bits) % 32);
    put_bits(w, 0, 32);
    return w->output->count;
}

static void leave(writer *w, uint32_t start)
{
    put_bits(w, END_BLOCK, ID_BITS);
    put_bits(w, 0, (32 - w->pending_bits) % 32);
    w->output->items[start - 1] = w->output->count - start;
}

static void write_attributes(writer *w)
{
#define GROUP(text)            \
    {                          \
        sizeof(text) - 1, text \
    }
    /* Each is a kind, then a number or two strings: nounwind is 18, readonly 21, readnone 20, noduplicate 12. */
    static const struct {
        uint8_t size;
        char text[31];
    } groups[] = {GROUP("\0\22"),
                  GROUP("\0\22\0\25"),
                  GROUP("\0\22\0\24"),
                  GROUP("\0\14\0\22"),
                  GROUP("\4fp32-denorm-mode\0preserve\0"),
                  GROUP("\4fp32-denorm-mode\0ftz\0")};
#undef GROUP
    uint32_t start = enter(w, ATTRIBUTE_GROUP_BLOCK);
    for (uint32_t i = 0; i < IR_COUNT_OF(groups); i++) {
        begin_record(w, ATTRIBUTE_GROUP, groups[i].size + 2U);
        put_all(w, BC_LIST(i + 1, UINT32_MAX));
        put_characters(w, groups[i].text, groups[i].size);
    }
    leave(w, start);
    start = enter(w, ATTRIBUTE_BLOCK);
    for (uint32_t i = 0; i < IR_COUNT_OF(groups); i++)
        put_record(w, ATTRIBUTE_LIST, BC_LIST(i + 1));
    leave(w, start);
}

static void write_records(writer *w, uint32_t block, const ir_words *list)
{
    uint32_t start = enter(w, block);
    if (block == TYPE_BLOCK)
        put_record(w, COUNT, BC_LIST(w->b->type_starts.count));
    for (const uint32_t *record = list->items; record && record < list->items + list->count; record += 2 + record[1]) {
        if (block == METADATA_BLOCK && record[0] == BC_METADATA_VALUE)
            put_record(w, record[0], BC_LIST(record[2], bc_at(w->b, record[3])->number));
        else
            put_record(w, record[0], record + 2, record[1]);
    }
    leave(w, start);
}

static void write_symbol(writer *w, const bc_node *node)
{
    if (node->kind == BC_IS_FUNCTION) {
        put_record(w, FUNCTION, BC_LIST(node->type, 0, !node->initializer, 0, node->code, 0, 0, 0, 0, 0));
        return;
    }
    bool is_constant = node->code != BC_SHARED_SPACE;
    put_record(w, GLOBAL,
               BC_LIST(node->type, (uint32_t)node->code << 2 | 2 | is_constant,
                       bc_at(w->b, node->initializer)->number + 1, is_constant ? INTERNAL_LINKAGE : 0, 3, 0));
}

static void write_constant(writer *w, const bc_node *node)
{
    begin_record(w, node->code, node->code == BC_INTEGER || node->code == BC_FLOAT ? 1 : node->count);
    if (node->code == BC_INTEGER) {
        uint64_t sign = (uint64_t)1 << (bc_bits(node->type) - 1);
        put_signed(w, (int64_t)((node->bits ^ sign) - sign));
    } else if (node->code == BC_FLOAT) {
        put(w, node->bits);
    }
    for (uint32_t i = 0; i < node->count; i++) {
        uint32_t word = w->b->words.items[node->first + i];
        put(w, node->code == BC_DATA ? word : bc_at(w->b, word)->number);
    }
}

static void write_instruction(writer *w, const bc_node *node)
{
    const uint32_t *words = w->b->words.items;
    if (node->code == BC_PHI) {
        uint32_t count = 1;
        for (uint32_t at = node->first; at; at = words[at + 2])
            count += 2;
        begin_record(w, BC_PHI, count);
        put(w, node->type);
        for (uint32_t at = node->first; at; at = words[at + 2]) {
            put_signed(w, (int64_t)node->number - bc_at(w->b, words[at])->number);
            put(w, w->block_numbers[words[at + 1]]);
        }
        return;
    }
    begin_record(w, node->code, node->count);
    for (uint32_t i = 0; i < node->count; i++) {
        uint32_t word = words[node->first + i], tag = word >> 30, index = word << 2 >> 2;
        put(w, tag == 0   ? word
               : tag == 1 ? node->number - bc_at(w->b, index)->number
               : tag == 2 ? bc_at(w->b, index)->number
                          : w->block_numbers[index]);
    }
}

static void write_body(writer *w, bc_body *body)
{
    ir_words *all = &body->prologue;
    ir_push_all(w->b->context, all, body->code.items, body->code.count);
    uint32_t number = w->next_number, block_count = 0, kept = 0;
    for (uint32_t i = 0; i < all->count; i++) {
        uint32_t item = all->items[i];
        if (item >> 30) {
            w->block_numbers[item << 2 >> 2] = block_count++;
        } else if (bc_at(w->b, item)->is_live) {
            bc_at(w->b, item)->number = number;
            number += bc_type_of(w->b, item) != BC_VOID;
            all->items[kept++] = item;
        }
    }
    uint32_t start = enter(w, FUNCTION_BLOCK);
    put_record(w, COUNT, BC_LIST(block_count));
    for (uint32_t i = 0; i < kept; i++)
        write_instruction(w, bc_at(w->b, all->items[i]));
    leave(w, start);
}

/* Numbers the live values outside functions, and gives them in that order. */
static ir_words number_globals(writer *w)
{
    bc_module *b = w->b;
    ir_words by_kind[BC_IS_INSTRUCTION] = {0};
    for (bc_value value = 1; value < b->nodes.count; value++)
        if (bc_at(b, value)->kind != BC_IS_INSTRUCTION && bc_at(b, value)->is_live)
            ir_push(b->context, &by_kind[bc_at(b, value)->kind], value);
    for (uint32_t kind = 1; kind < BC_IS_INSTRUCTION; kind++)
        if (by_kind[kind].count)
            ir_push_all(b->context, by_kind, by_kind[kind].items, by_kind[kind].count);
    for (; w->next_number < by_kind->count; w->next_number++)
        bc_at(b, by_kind->items[w->next_number])->number = w->next_number;
    return *by_kind;
}

void ir_bc_write(bc_module *b, const char *data_layout, ir_words *output)
{
    writer *w = &(writer){b, output, .block_numbers = ir_scratch(b->context, b->block_count + 1, sizeof(uint32_t))};
    const ir_words globals = number_globals(w);
    put_bits(w, 0xDEC04342, 32);
    uint32_t module = enter(w, MODULE_BLOCK);
    put_record(w, VERSION, BC_LIST(1));
    write_attributes(w);
    write_records(w, TYPE_BLOCK, &b->types);
    put_text(w, TRIPLE, "dxil-ms-dx");
    put_text(w, DATA_LAYOUT, data_layout);
    uint32_t symbol_count = 0;
    for (; bc_at(b, globals.items[symbol_count])->kind < BC_IS_SCALAR; symbol_count++)
        write_symbol(w, bc_at(b, globals.items[symbol_count]));

    uint32_t start = enter(w, CONSTANT_BLOCK);
    for (uint32_t i = symbol_count, type = BC_VOID; i < globals.count; i++) {
        const bc_node *node = bc_at(b, globals.items[i]);
        if (node->type != type)
            put_record(w, SET_TYPE, &node->type, 1);
        type = node->type;
        write_constant(w, node);
    }
    leave(w, start);
    write_records(w, METADATA_BLOCK, &b->metadata);

    start = enter(w, SYMBOL_BLOCK);
    for (uint32_t i = 0; i < symbol_count; i++) {
        const uint32_t *name = b->words.items + bc_at(b, globals.items[i])->name;
        begin_record(w, SYMBOL, name[0] + 1);
        put(w, i);
        put_all(w, name + 1, name[0]);
    }
    leave(w, start);
    for (uint32_t i = 0; i < symbol_count; i++) {
        const bc_node *node = bc_at(b, globals.items[i]);
        if (node->kind == BC_IS_FUNCTION && node->initializer)
            write_body(w, &b->bodies.items[node->initializer - 1]);
    }
    leave(w, module);
}
