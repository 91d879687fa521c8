#include "opt/numbering.h"

#include "analysis/pointers.h"
#include "base/map.h"

#include <string.h>

enum { FIRST_CAPACITY = 512, IGNORED_FLAGS = IR_NON_UNIFORM | IR_ROOMY };

static bool is_in_scope(const ir_module *m, ir_id id)
{
    const ir_node *node = ir_at(m, id);
    return node->parent && node->op > IR_OP_REPLACED && ir_at(m, node->parent)->scratch;
}

static uint32_t hash_value(const ir_module *m, ir_id id)
{
    const ir_node *node = ir_at(m, id);
    const uint32_t *words = m->words + node->words;
    uint32_t hash = node->type << 9 ^ node->op;
    if (ir_has_trait(m, id, IR_COMMUTES))
        return ir_hash_step(ir_hash_step(hash, IR_MIN(words[0], words[1])), IR_MAX(words[0], words[1]));
    hash = ir_hash_step(0, hash);
    for (uint32_t i = 0; i < node->operand_count + node->literal_count; i++)
        hash = ir_hash_step(hash, words[i]);
    return hash;
}

IR_HOT_INLINE bool are_equal(const ir_module *m, ir_id earlier, ir_id id)
{
    const ir_node *a = ir_at(m, earlier);
    const ir_node *b = ir_at(m, id);
    if (a->op != b->op || a->type != b->type || (a->flags ^ b->flags) & ~(uint32_t)IGNORED_FLAGS ||
        a->operand_count != b->operand_count || a->literal_count != b->literal_count)
        return false;
    const uint32_t *x = m->words + a->words;
    const uint32_t *y = m->words + b->words;
    if (ir_has_trait(m, id, IR_COMMUTES) && x[0] == y[1] && x[1] == y[0])
        return true;
    for (uint32_t i = 0; i < a->operand_count + a->literal_count; i++)
        if (x[i] != y[i])
            return false;
    return true;
}

IR_NO_INLINE static void make_room(ir_numbering *numbering, ir_module *m)
{
    ir_numbering old = *numbering;
    numbering->count = 0;
    for (uint32_t i = 0; i < old.capacity; i++) {
        old.entries[numbering->count] = old.entries[i];
        numbering->count += old.entries[i].id != IR_NONE;
    }
    numbering->capacity = IR_MAX(4 * old.capacity, FIRST_CAPACITY);
    numbering->entries = ir_scratch_zeroed(m->context, numbering->capacity, sizeof *numbering->entries);
    for (uint32_t i = 0; i < numbering->count; i++) {
        uint32_t at = old.entries[i].hash;
        while (numbering->entries[at & (numbering->capacity - 1)].id)
            at++;
        numbering->entries[at & (numbering->capacity - 1)] = old.entries[i];
    }
}

/* Keeps the memory, but only as much of it as is quick to clear. */
void ir_forget_values(ir_numbering *numbering)
{
    if (!numbering->count)
        return;
    if (numbering->count < numbering->capacity / 8)
        numbering->capacity = IR_MAX(numbering->capacity / 4, FIRST_CAPACITY);
    numbering->count = 0;
    memset(numbering->entries, 0, numbering->capacity * sizeof *numbering->entries);
}

/* `*twin` equals `id`, and gives way to it if it cannot be used here. */
static ir_id choose_twin(const ir_module *m, ir_id *twin, ir_id id)
{
    if (!is_in_scope(m, *twin) || (ir_has_trait(m, id, IR_QUAD) && ir_parent(m, *twin) != ir_parent(m, id)))
        *twin = id;
    return *twin;
}

/* A local one if there is any, since constants have many users. */
static ir_id newest_operand(const ir_module *m, ir_id id)
{
    uint64_t newest = IR_NONE;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_raw_operands(m, id)[i];
        newest = IR_MAX(newest, ir_pair(!ir_is_global(m, operand), operand));
    }
    return (ir_id)newest;
}

ir_id ir_number_value(ir_numbering *numbering, ir_module *m, ir_id id)
{
    bool repeats =
        ir_has_trait(m, id, IR_PURE | IR_QUAD) || (ir_op_of(m, id) == IR_OP_LOAD && ir_loads_constant_memory(m, id)) ||
        (ir_op_of(m, id) == IR_OP_LOAD_MEMORY && ir_has_flag(m, id, IR_READ_ONLY) && !ir_has_flag(m, id, IR_VOLATILE));
    if (!repeats || ir_has_flag(m, id, IR_DISTINCT))
        return id;
    if (numbering->first_users) {
        ir_id *first = &numbering->first_users[newest_operand(m, id)];
        if (!*first)
            return *first = id;
        if (are_equal(m, *first, id))
            return choose_twin(m, first, id);
    }
    if (IR_UNLIKELY(numbering->count >= numbering->capacity / 3))
        make_room(numbering, m);
    uint32_t hash = hash_value(m, id);
    for (uint32_t at = hash;; at++) {
        ir_interned *entry = &numbering->entries[at & (numbering->capacity - 1)];
        if (!entry->id) {
            *entry = (ir_interned){hash, id};
            numbering->count++;
            return id;
        }
        if (entry->hash == hash && are_equal(m, entry->id, id))
            return choose_twin(m, &entry->id, id);
    }
}
