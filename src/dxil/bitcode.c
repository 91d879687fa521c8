/* Builds the module of bitcode.h. */
#include "dxil/bitcode.h"

#include <string.h>

static void add_record(bc_module *b, ir_words *list, uint32_t code, const uint32_t *words, uint32_t count)
{
    ir_push_all(b->context, list, BC_LIST(code, count));
    ir_push_all(b->context, list, words, count);
}

static void add_text(bc_module *b, ir_words *list, const char *text)
{
    ir_push(b->context, list, (uint32_t)strlen(text));
    for (; *text; text++)
        ir_push(b->context, list, (uint8_t)*text);
}

static void add_text_record(bc_module *b, ir_words *list, uint32_t code, const char *text)
{
    ir_push(b->context, list, code);
    add_text(b, list, text);
}

bc_type ir_bc_type(bc_module *b, const char *name, uint32_t code, const uint32_t *words, uint32_t count)
{
    if (name) {
        add_text_record(b, &b->types, BC_STRUCT_NAME, name);
    } else {
        uint32_t hash = code;
        for (uint32_t i = 0; i < count; i++)
            hash = ir_hash_step(hash, words[i]);
        uint64_t key = ir_pair(0, hash);
        for (bc_type type; (type = ir_map_get(&b->known_types, key)) != 0; key += ir_pair(1, 0)) {
            const uint32_t *record = b->types.items + b->type_starts.items[type];
            if (record[0] == code && record[1] == count && !memcmp(record + 2, words, count * sizeof *words))
                return type;
        }
        ir_map_set(b->context, &b->known_types, key, b->type_starts.count);
    }
    ir_push(b->context, &b->type_starts, b->types.count);
    add_record(b, &b->types, code, words, count);
    return b->type_starts.count - 1;
}

static bc_value add_node(bc_module *b, bc_kind kind, uint32_t code, bc_type type, const uint32_t *words, uint32_t count)
{
    IR_PUSH(b->context, &b->nodes,
            (bc_node){.kind = (uint8_t)kind, .code = (uint8_t)code, .type = type, .first = b->words.count, count});
    if (count)
        ir_push_all(b->context, &b->words, words, count);
    return b->nodes.count - 1;
}

void ir_bc_start(bc_module *b, ir_context *context)
{
    static const uint32_t scalars[] = {2, 0, 7, 1, 1, 7, 1, 8, 7, 1, 16, 7, 1, 32, 7, 1, 64, 10, 0, 3, 0, 4, 0};
    *b = (bc_module){.context = context};
    ir_push_all(context, &b->types, scalars, IR_COUNT_OF(scalars));
    while (b->type_starts.count <= BC_F64)
        ir_push(context, &b->type_starts, 0);
    ir_push(context, &b->words, 0);
    IR_RESERVE(context, &b->nodes, 256U);
    add_node(b, BC_IS_INSTRUCTION, 0, BC_VOID, NULL, 0);
}

static bc_value intern(bc_module *b, ir_map *known, uint64_t key, uint32_t code, bc_type type, uint64_t bits)
{
    bc_value value = ir_map_get(known, key);
    if (!value) {
        value = add_node(b, BC_IS_SCALAR, code, type, NULL, 0);
        bc_at(b, value)->bits = bits;
        ir_map_set(b->context, known, key, value);
    }
    return value;
}

bc_value ir_bc_scalar(bc_module *b, bc_type type, uint64_t bits)
{
    bits &= UINT64_MAX >> (64 - bc_bits(type));
    return intern(b, &b->known_scalars[type], bits,
                  !bits           ? BC_NULL
                  : type < BC_F16 ? BC_INTEGER
                                  : BC_FLOAT,
                  type, bits);
}

bc_value ir_bc_empty(bc_module *b, bc_type type, uint32_t code)
{
    return intern(b, &b->known_empties, ir_pair(type, code), code, type, 0);
}

bc_value ir_bc_aggregate(bc_module *b, bc_type type, uint32_t code, const uint32_t *words, uint32_t count)
{
    return add_node(b, BC_IS_AGGREGATE, code, type, words, count);
}

static bc_value add_symbol(bc_module *b, bc_kind kind, const char *name, uint32_t code, bc_type type, uint32_t space)
{
    ir_bc_type(b, NULL, BC_POINTER, BC_LIST(type, space));
    bc_value value = add_node(b, kind, code, type, NULL, 0);
    bc_at(b, value)->name = b->words.count;
    add_text(b, &b->words, name);
    return value;
}

bc_value ir_bc_global(bc_module *b, const char *name, bc_type type, uint32_t space, bc_value initializer)
{
    bc_value value = add_symbol(b, BC_IS_GLOBAL, name, space, type, space);
    bc_at(b, value)->initializer = initializer;
    return value;
}

bc_value ir_bc_function(bc_module *b, const char *name, bc_type type, uint32_t attributes)
{
    return add_symbol(b, BC_IS_FUNCTION, name, attributes, type, 0);
}

void ir_bc_begin_body(bc_module *b, bc_value function)
{
    IR_PUSH(b->context, &b->bodies, (bc_body){0});
    bc_at(b, function)->initializer = b->bodies.count;
    bc_at(b, function)->is_live = true;
    ir_bc_begin_block(b, bc_new_block(b));
}

void ir_bc_place(bc_module *b, bc_value instruction)
{
    bc_body *body = &b->bodies.items[b->bodies.count - 1];
    ir_push(b->context, b->in_prologue ? &body->prologue : &body->code, instruction);
}

void ir_bc_begin_block(bc_module *b, bc_block block)
{
    b->block = block;
    ir_bc_place(b, BC_LABEL(block));
}

bc_value ir_bc_emit(bc_module *b, uint32_t code, bc_type type, const uint32_t *words, uint32_t count)
{
    bc_value value = add_node(b, BC_IS_INSTRUCTION, code, type, words, count);
    bc_at(b, value)->is_live = type == BC_VOID;
    ir_bc_place(b, value);
    return value;
}

bc_value ir_bc_phi(bc_module *b, bc_type type)
{
    bc_value phi = add_node(b, BC_IS_INSTRUCTION, BC_PHI, type, NULL, 0);
    bc_at(b, phi)->first = 0;
    return phi;
}

void ir_bc_add_source(bc_module *b, bc_value phi, bc_value value)
{
    ir_push_all(b->context, &b->words, BC_LIST(value, b->block, bc_at(b, phi)->first));
    bc_at(b, phi)->first = b->words.count - 3;
}

bc_metadata ir_bc_text(bc_module *b, const char *text)
{
    add_text_record(b, &b->metadata, BC_METADATA_STRING, text);
    return ++b->metadata_count;
}

bc_metadata ir_bc_wrap(bc_module *b, bc_value value)
{
    if (!ir_map_get(&b->known_metadata, value)) {
        bc_type type = bc_type_of(b, value);
        if (bc_at(b, value)->kind == BC_IS_FUNCTION)
            type = ir_bc_type(b, NULL, BC_POINTER, BC_LIST(type, 0));
        bc_at(b, value)->is_live = true;
        add_record(b, &b->metadata, BC_METADATA_VALUE, BC_LIST(type, value));
        ir_map_set(b->context, &b->known_metadata, value, ++b->metadata_count);
    }
    return ir_map_get(&b->known_metadata, value);
}

bc_metadata ir_bc_node(bc_module *b, const bc_metadata *items, uint32_t count)
{
    add_record(b, &b->metadata, BC_METADATA_NODE, items, count);
    return ++b->metadata_count;
}

void ir_bc_name_node(bc_module *b, const char *name, bc_metadata node)
{
    add_text_record(b, &b->metadata, BC_METADATA_NAME, name);
    add_record(b, &b->metadata, BC_NAMED_NODE, BC_LIST(node - 1));
}

static void reach(bc_module *b, ir_words *stack, bc_value value, uint32_t *types)
{
    bc_node *node = bc_at(b, value);
    *types |= node->type <= BC_F64 ? 1U << node->type : 0;
    if (!node->is_live) {
        node->is_live = true;
        ir_push(b->context, stack, value);
    }
}

uint32_t ir_bc_sweep(bc_module *b, uint32_t *types)
{
    ir_words stack = {0};
    uint32_t features = 0;
    for (bc_value value = 1; value < b->nodes.count; value++)
        if (bc_at(b, value)->is_live)
            ir_push(b->context, &stack, value);
    while (stack.count) {
        const bc_node *node = bc_at(b, ir_pop(&stack));
        const uint32_t *words = b->words.items;
        features |= node->features;
        if (node->kind == BC_IS_GLOBAL)
            reach(b, &stack, node->initializer, types);
        for (uint32_t at = node->first; node->kind == BC_IS_INSTRUCTION && node->code == BC_PHI && at;
             at = words[at + 2])
            reach(b, &stack, words[at], types);
        for (const uint32_t *word = words + node->first; word < words + node->first + node->count; word++)
            if (node->kind == BC_IS_INSTRUCTION ? *word >> 30 == 1 || *word >> 30 == 2 : node->code == BC_AGGREGATE)
                reach(b, &stack, *word << 2 >> 2, types);
    }
    return features;
}
