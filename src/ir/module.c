#include "ir/module.h"

#include "base/map.h"
#include "ir/control.h"
#include "ir/debug.h"
#include "ir/limits.h"
#include "ir/types.h"

#include <string.h>

enum { SMALLEST_TABLE = 256, SMALLEST_ROOM = 4, LARGE_MODULE_WORDS = 2048, WORDS_PER_NODE = 8 };

ir_module *ir_module_create(ir_context *context, size_t expected_words)
{
    ir_module *m = ir_reallocate(context, NULL, 1, sizeof *m);
    const uint32_t most_nodes = ir_limit(context, SHALE_LIMIT_NODES);
    uint32_t words = (uint32_t)IR_MIN(expected_words, most_nodes);
    *m = (ir_module){.context = context,
                     .node_capacity = IR_MIN(words / 2 + 128, most_nodes),
                     .word_capacity = words + 256,
                     .interned_capacity = words < LARGE_MODULE_WORDS ? SMALLEST_TABLE : 4 * SMALLEST_TABLE,
                     .version = SPV_VERSION(1, 0),
                     .memory_model = SpvMemoryModelGLSL450,
                     .environment = SHALE_ENVIRONMENT_VULKAN};
    m->nodes = ir_reallocate(context, NULL, m->node_capacity, sizeof *m->nodes);
    m->words = ir_reallocate(context, NULL, m->word_capacity, sizeof *m->words);
    m->interned = ir_reallocate(context, NULL, m->interned_capacity, sizeof *m->interned);
    memset(m->interned, 0, m->interned_capacity * sizeof *m->interned);

    ir_allocate(m, IR_OP_NONE, IR_NONE, 0, 0);
    for (ir_id list = IR_HEADER; list <= IR_FUNCTIONS; list++)
        ir_create_region(m, NULL, 0);
    ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_VOID));
    ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_BOOL));
    return m;
}

static void *copy_array(ir_context *context, const void *items, uint32_t count, uint32_t capacity, size_t size)
{
    return memcpy(ir_reallocate(context, NULL, capacity, size), items, count * size);
}

ir_module *ir_module_clone(ir_context *context, const ir_module *original)
{
    ir_check_limit(context, SHALE_LIMIT_NODES, original->node_count, SHALE_NO_OFFSET);
    ir_module *m = copy_array(context, original, 1, 1, sizeof *m);
    m->context = context;
    m->node_capacity = IR_MIN(m->node_count + m->node_count / 2, ir_limit(context, SHALE_LIMIT_NODES));
    m->word_capacity = m->word_count + m->word_count / 2 + 1;
    m->nodes = copy_array(context, m->nodes, m->node_count, m->node_capacity, sizeof *m->nodes);
    m->words = copy_array(context, m->words, m->word_count, m->word_capacity, sizeof *m->words);
    m->interned = copy_array(context, m->interned, m->interned_capacity, m->interned_capacity, sizeof *m->interned);
    return m;
}

void ir_module_free(ir_module *m)
{
    ir_free(m->context, m->nodes);
    ir_free(m->context, m->words);
    ir_free(m->context, m->interned);
    ir_free(m->context, m);
}

bool ir_has_made_any(const ir_module *m, ir_op first, ir_op last)
{
    return memchr(m->has_made + first, true, last + 1U - first);
}

void ir_grow(ir_module *m, uint32_t more_words)
{
    uint64_t words = (uint64_t)m->word_count + more_words;
    ir_check_limit(m->context, SHALE_LIMIT_NODES, IR_MAX(m->node_count + 1, words / WORDS_PER_NODE), SHALE_NO_OFFSET);
    if (m->node_count == m->node_capacity) {
        uint32_t capacity = IR_MIN(2 * m->node_capacity, ir_limit(m->context, SHALE_LIMIT_NODES));
        m->nodes = ir_reallocate(m->context, m->nodes, capacity, sizeof *m->nodes);
        m->node_capacity = capacity;
    }
    if (words > m->word_capacity) {
        m->words = ir_reallocate(m->context, m->words, (size_t)(2 * words), sizeof *m->words);
        m->word_capacity = (uint32_t)(2 * words);
    }
}

void ir_too_many_literals(ir_module *m, ir_op op)
{
    ir_fail(m->context, SHALE_ERROR_LIMIT, SHALE_NO_OFFSET, "%s has more than %d literal words", ir_op_name(op),
            UINT16_MAX);
}

ir_id ir_duplicate(ir_module *m, ir_id id)
{
    ir_id copy = ir_allocate(m, ir_op_of(m, id), ir_type_of(m, id), ir_operand_count(m, id), ir_literal_count(m, id));
    const ir_node *from = ir_at(m, id);
    ir_node *to = ir_at(m, copy);
    to->flags = from->flags & ~(uint32_t)IR_ROOMY;
    to->notes = from->notes;
    to->location = from->location;
    to->origin = from->origin;
    for (uint32_t i = 0; i < from->operand_count + from->literal_count; i++)
        m->words[to->words + i] = m->words[from->words + i];
    if (IR_UNLIKELY(to->notes) && ir_can_have_notes(m, copy))
        ir_unshare_debug_notes(m, copy);
    return copy;
}

IR_HOT_INLINE uint32_t hash_recipe(const ir_recipe *recipe)
{
    uint32_t hash = ir_hash_step(recipe->type << 9 ^ (uint32_t)recipe->op, recipe->flags);
    for (uint32_t i = 0; i < recipe->operand_count; i++)
        hash = ir_hash_step(hash, recipe->operands[i]);
    for (uint32_t i = 0; i < recipe->literal_count; i++)
        hash = ir_hash_step(hash, recipe->literals[i]);
    return hash;
}

IR_HOT_INLINE bool follows_recipe(const ir_module *m, ir_id id, const ir_recipe *recipe)
{
    const ir_node *node = ir_at(m, id);
    if (node->op != recipe->op || node->type != recipe->type || node->flags != recipe->flags ||
        node->operand_count != recipe->operand_count || node->literal_count != recipe->literal_count)
        return false;
    const uint32_t *words = m->words + node->words;
    for (uint32_t i = 0; i < recipe->operand_count; i++)
        if (*words++ != recipe->operands[i])
            return false;
    for (uint32_t i = 0; i < recipe->literal_count; i++)
        if (*words++ != recipe->literals[i])
            return false;
    return true;
}

IR_COLD static void grow_table(ir_module *m)
{
    uint32_t capacity = 4 * m->interned_capacity;
    ir_interned *table = ir_reallocate(m->context, NULL, capacity, sizeof *table);
    memset(table, 0, capacity * sizeof *table);
    for (const ir_interned *old = m->interned; old < m->interned + m->interned_capacity; old++) {
        if (!old->id)
            continue;
        uint32_t at = old->hash;
        while (table[at & (capacity - 1)].id)
            at++;
        table[at & (capacity - 1)] = *old;
    }
    ir_free(m->context, m->interned);
    m->interned = table;
    m->interned_capacity = capacity;
}

/* The entry with this content, or the empty one that is to hold it. */
IR_HOT_INLINE ir_interned *find_entry(ir_module *m, const ir_recipe *recipe)
{
    if (IR_UNLIKELY(m->interned_count >= m->interned_capacity / 2))
        grow_table(m);
    uint32_t hash = hash_recipe(recipe);
    for (uint32_t at = hash;; at++) {
        ir_interned *entry = &m->interned[at & (m->interned_capacity - 1)];
        if (!entry->id) {
            entry->hash = hash;
            m->interned_count++;
            return entry;
        }
        if (entry->hash == hash && follows_recipe(m, entry->id, recipe))
            return entry;
    }
}

static ir_id create_global(ir_module *m, const ir_recipe *recipe)
{
    ir_id id = ir_create(m, recipe);
    if (ir_has_trait(m, id, IR_IS_TYPE))
        ir_describe_type(m, id);
    return id;
}

ir_id ir_intern(ir_module *m, const ir_recipe *recipe)
{
    if (recipe->flags & IR_DISTINCT)
        return create_global(m, recipe);
    ir_interned *entry = find_entry(m, recipe);
    if (!entry->id)
        entry->id = create_global(m, recipe);
    return entry->id;
}

ir_id ir_intern_scalar(ir_module *m, ir_id type, uint64_t bits)
{
    const ir_recipe recipe = {.op = IR_OP_CONSTANT, .type = type, IR_LITERALS((uint32_t)bits, (uint32_t)(bits >> 32))};
    ir_interned *entry = find_entry(m, &recipe);
    if (!entry->id)
        entry->id = ir_create(m, &recipe);
    return entry->id;
}

ir_id ir_intern_node(ir_module *m, ir_id id)
{
    ir_update_operands(m, id);
    if (ir_has_trait(m, id, IR_IS_TYPE))
        ir_describe_type(m, id);
    const ir_node *node = ir_at(m, id);
    if (node->flags & IR_DISTINCT)
        return id;
    ir_interned *entry = find_entry(m, IR_RECIPE(ir_op_of(m, id), node->flags, node->type, ir_raw_operands(m, id),
                                                 node->operand_count, ir_literals(m, id), node->literal_count));
    if (!entry->id)
        entry->id = id;
    return entry->id;
}

void ir_remove(ir_module *m, ir_id id)
{
    if (ir_has_trait(m, id, IR_CONSTRUCT) || ir_op_of(m, id) == IR_OP_FUNCTION)
        IR_FOR_EACH_REGION(m, region, id)
            ir_discard_region(m, region);
    if (IR_UNLIKELY(m->nodes[id].notes) && ir_can_have_notes(m, id))
        ir_hand_on_debug_notes(m, id, IR_NONE);
    ir_unlink(m, id);
    m->nodes[id].op = IR_OP_REMOVED;
}

void ir_replace(ir_module *m, ir_id id, ir_id with)
{
    if (IR_UNLIKELY(m->nodes[id].notes) && ir_can_have_notes(m, id))
        ir_hand_on_debug_notes(m, id, with);
    ir_unlink(m, id);
    ir_node *node = ir_at(m, id);
    /* Users must still be seen to depend on a non-uniform value, and marking too much is harmless. */
    if (IR_UNLIKELY(node->flags & IR_NON_UNIFORM) && !ir_is_global(m, with) && ir_op_of(m, with) != IR_OP_VARIABLE)
        m->nodes[with].flags |= IR_NON_UNIFORM;
    node->op = IR_OP_REPLACED;
    node->words = with;
}

void ir_update_operands(ir_module *m, ir_id id)
{
    ir_id *operands = ir_raw_operands(m, id);
    for (uint32_t i = ir_operand_count(m, id); i--;) {
        ir_id old = operands[i];
        if (ir_op_of(m, old) != IR_OP_REPLACED)
            continue;
        operands[i] = ir_resolve(m, old);
        while (old != operands[i]) {
            ir_id step = m->nodes[old].words;
            m->nodes[old].words = operands[i];
            old = step;
        }
    }
}

void ir_append_operand(ir_module *m, ir_id id, ir_id value)
{
    uint32_t count = ir_operand_count(m, id);
    uint32_t literal_count = ir_literal_count(m, id);
    /* A roomy node has space up to the next power of two. */
    if (!ir_has_flag(m, id, IR_ROOMY) || (count >= SMALLEST_ROOM && (count & (count - 1)) == 0)) {
        uint32_t room = SMALLEST_ROOM;
        while (room <= count)
            room *= 2;
        if (m->word_capacity - m->word_count < room + literal_count)
            ir_grow(m, room + literal_count);
        memcpy(m->words + m->word_count, ir_raw_operands(m, id), (count + literal_count) * sizeof *m->words);
        m->nodes[id].words = m->word_count;
        m->nodes[id].flags |= IR_ROOMY;
        m->word_count += room + literal_count;
    }
    uint32_t *words = ir_raw_operands(m, id) + count;
    for (uint32_t i = literal_count; i; i--)
        words[i] = words[i - 1];
    words[0] = value;
    m->nodes[id].operand_count++;
}

void ir_truncate_operands(ir_module *m, ir_id id, uint32_t count)
{
    memmove(ir_raw_operands(m, id) + count, ir_literals(m, id), ir_literal_count(m, id) * sizeof *m->words);
    m->nodes[id].operand_count = count;
}

void ir_clear_scratch(ir_module *m)
{
    for (ir_node *node = m->nodes; node < m->nodes + m->node_count; node++)
        node->scratch = 0;
}
