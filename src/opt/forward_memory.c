/*
 * Follows what is in memory through one walk: a load takes the value that is known to be there, a store goes if it
 * changes nothing or nothing can read it, and stores to the parts of a value, or in both arms of an if, become one.
 *
 * Needs:  nothing. Numbered values make more indices equal.
 * Leaves: dead code.
 */
#include "analysis/alias.h"
#include "analysis/pointers.h"
#include "ir/builder.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "opt/passes.h"

enum { WINDOW = 32, MOST_JOINED_PARTS = 8, MOST_FRAMES_SEARCHED = 16 };

/* The walk remembers the last WINDOW accesses in a ring, so a set of them is a word. */
typedef uint32_t slots;

typedef struct access {
    ir_address address;
    ir_id value;
    ir_id store; /* IR_NONE for a load. */
} access;

/* A construct that the walk is in; its `scratch` is the index of this. Bits of reused slots only keep stores alive. */
typedef struct frame {
    slots entering; /* Stores that reach regions that are still to come. */
    slots leaving;  /* Stores that reach an exit. */
    uint32_t first_serial;
} frame;

typedef struct forwarder {
    ir_module *m;
    ir_aliasing aliasing;
    access *ring;
    uint32_t serial;
    slots known;    /* Their value is in memory here, on every path. */
    slots reaching; /* Stores that may not have been overwritten on the way here. */
    slots unread;   /* Stores that nothing has been able to read so far. */
    IR_ARRAY(frame) frames;
    ir_map loop_writes;
    bool changed;
} forwarder;

static uint32_t lowest_slot(slots set)
{
#if defined(__GNUC__)
    return (uint32_t)__builtin_ctz(set);
#else
    uint32_t slot = 0;
    while (!(set >> slot & 1))
        slot++;
    return slot;
#endif
}

#define FOR_EACH_SLOT(slot, set)                                                                          \
    for (slots slot##_left = (set), (slot) = 0; slot##_left && ((slot) = lowest_slot(slot##_left), true); \
         slot##_left &= slot##_left - 1)

static slots used_since(const forwarder *f, uint32_t serial)
{
    if (f->serial - serial >= WINDOW)
        return UINT32_MAX;
    uint64_t run = (((uint64_t)1 << (f->serial - serial)) - 1) << serial % WINDOW;
    return (slots)(run | run >> WINDOW);
}

static slots touching(const forwarder *f, slots among, ir_memory memory)
{
    slots found = 0;
    FOR_EACH_SLOT(slot, memory ? among : 0)
        found |= f->ring[slot].address.memory & memory ? 1U << slot : 0;
    return found;
}

static void remember(forwarder *f, const ir_address *address, ir_id value, ir_id store)
{
    uint32_t slot = f->serial++ % WINDOW;
    slots bit = 1U << slot;
    f->ring[slot] = (access){*address, value, store};
    /* A conversion with a rounding mode may be used by stores alone. */
    f->known = ir_has_flag(f->m, value, IR_ROUNDING) ? f->known & ~bit : f->known | bit;
    f->reaching = store ? f->reaching | bit : f->reaching & ~bit;
    f->unread = store ? f->unread | bit : f->unread & ~bit;
}

static void apply_effects(forwarder *f, ir_effects effects)
{
    f->unread &= ~touching(f, f->unread & f->reaching, effects.reads);
    f->known &= ~touching(f, f->known, effects.writes);
}

/* The unread stores from which every path leads here. */
static slots unshared_stores(const forwarder *f)
{
    if (f->frames.count > MOST_FRAMES_SEARCHED)
        return 0;
    slots elsewhere = 0;
    for (uint32_t i = 0; i < f->frames.count; i++)
        elsewhere |= f->frames.items[i].entering | f->frames.items[i].leaving;
    return f->unread & f->reaching & ~elsewhere;
}

static void remove_stores(forwarder *f, slots dead)
{
    FOR_EACH_SLOT(slot, dead) {
        ir_remove(f->m, f->ring[slot].store);
        f->changed = true;
    }
    f->unread &= ~dead;
}

/* ---- Parts of values */

static bool can_take_apart(const ir_module *m, ir_id type)
{
    return !ir_type_has_trait(m, type, IR_TYPE_OPAQUE | IR_TYPE_EXOTIC) && ir_can_compute_with(m, type);
}

/* The indices from what `whole` holds to a part of it, if they are known and in range. */
static bool find_path(const ir_module *m, const access *whole, const ir_address *part, uint32_t *path)
{
    ir_id type = ir_type_of(m, ir_resolve(m, whole->value));
    if (!can_take_apart(m, type))
        return false;
    for (uint32_t i = whole->address.step_count; i < part->step_count; i++) {
        if (part->steps[i].value || part->steps[i].constant >= ir_part_count(m, type))
            return false;
        *path++ = part->steps[i].constant;
        type = ir_part_type(m, type, part->steps[i].constant);
    }
    return true;
}

/* Fills in the parts of `whole` that these accesses hold, and says whether none is missing now. */
static bool gather_parts(const forwarder *f, slots among, const ir_address *whole, ir_id *parts, uint32_t count)
{
    FOR_EACH_SLOT(slot, among) {
        const ir_address *part = &f->ring[slot].address;
        if (part->step_count != whole->step_count + 1)
            continue;
        ir_index index = part->steps[whole->step_count];
        if (!index.value && index.constant < count && !parts[index.constant] &&
            ir_compare_addresses(f->m, whole, part) == IR_OVERLAP_CONTAINS)
            parts[index.constant] = ir_resolve(f->m, f->ring[slot].value);
    }
    for (uint32_t i = 0; i < count; i++)
        if (!parts[i])
            return false;
    return true;
}

/* ---- Loads */

/* A load of what was stored out of bounds gives something else. */
static bool can_read_back(const access *earlier, const ir_address *address)
{
    return !earlier->store || !(address->traits & IR_ADDRESS_UNCHECKED);
}

static ir_id known_value(forwarder *f, ir_id load, const ir_address *address)
{
    ir_module *m = f->m;
    ir_builder b = ir_builder_before(m, load);
    ir_id type = ir_type_of(m, load);
    uint32_t path[IR_MAX_ADDRESS_STEPS];
    slots inner = 0;
    FOR_EACH_SLOT(slot, f->known) {
        const access *earlier = &f->ring[slot];
        if (earlier->address.root != address->root || !can_read_back(earlier, address))
            continue;
        ir_overlap overlap = ir_compare_addresses(m, &earlier->address, address);
        ir_id value = ir_resolve(m, earlier->value);
        if (overlap == IR_OVERLAP_SAME && ir_type_of(m, value) == type)
            return value;
        if (overlap == IR_OVERLAP_CONTAINS && find_path(m, earlier, address, path))
            return ir_build(&b,
                            IR_RECIPE(.op = IR_OP_EXTRACT, .flags = ir_at(m, load)->flags & IR_RELAXED, .type = type,
                                      IR_OPERANDS(value), .literals = path,
                                      .literal_count = (uint32_t)address->step_count - earlier->address.step_count));
        inner |= overlap == IR_OVERLAP_INSIDE ? 1U << slot : 0;
    }
    ir_id parts[MOST_JOINED_PARTS] = {0};
    uint32_t count = inner ? ir_part_count(m, type) : 0;
    if (!count || count > MOST_JOINED_PARTS || !can_take_apart(m, type) ||
        !gather_parts(f, inner, address, parts, count))
        return IR_NONE;
    return ir_build(&b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .flags = ir_at(m, load)->flags & IR_RELAXED, .type = type,
                                  .operands = parts, .operand_count = count));
}

static void visit_load(forwarder *f, ir_id load, const ir_address *address)
{
    ir_module *m = f->m;
    ir_id value = known_value(f, load, address);
    if (value) {
        ir_replace(m, load, value);
        f->changed = true;
        return;
    }
    FOR_EACH_SLOT(slot, f->unread & f->reaching)
        if (ir_compare_addresses(m, &f->ring[slot].address, address) != IR_OVERLAP_NONE)
            f->unread &= ~(1U << slot);
    /* A relaxed load may have lost bits that the next one needs. */
    if (!ir_has_flag(m, load, IR_RELAXED) || ir_has_flag(m, address->root, IR_RELAXED))
        remember(f, address, load, IR_NONE);
}

/* ---- Stores */

/* Whether it can give way to a store that says nothing of alignment or uniformity. */
static bool is_simple_store(const ir_module *m, ir_id store)
{
    ir_id value = ir_operand(m, store, 1);
    return !ir_literal_count(m, store) && !ir_has_flag(m, store, IR_NONTEMPORAL | IR_NON_UNIFORM) &&
           !ir_has_flag(m, ir_operand(m, store, 0), IR_NON_UNIFORM | IR_DISTINCT) &&
           !ir_has_flag(m, value, IR_ROUNDING) && can_take_apart(m, ir_type_of(m, value));
}

static slots simple_stores_to(const forwarder *f, slots among, ir_id root)
{
    slots found = 0;
    FOR_EACH_SLOT(slot, among)
        if (f->ring[slot].address.root == root && is_simple_store(f->m, f->ring[slot].store))
            found |= 1U << slot;
    return found;
}

static void rewrite_store(forwarder *f, ir_id store, ir_id pointer, const ir_recipe *value)
{
    ir_builder b = ir_builder_before(f->m, store);
    ir_id built = ir_build(&b, value);
    ir_set_operand(f->m, store, 0, pointer);
    ir_set_operand(f->m, store, 1, built);
    f->changed = true;
}

/* Makes a store to a part of what was just stored a store to all of that. */
static bool patch_earlier_store(forwarder *f, ir_id store, const ir_address *address, slots candidates)
{
    ir_module *m = f->m;
    uint32_t path[IR_MAX_ADDRESS_STEPS];
    FOR_EACH_SLOT(slot, candidates) {
        const access *earlier = &f->ring[slot];
        ir_id whole = ir_resolve(m, earlier->value);
        if (ir_compare_addresses(m, &earlier->address, address) != IR_OVERLAP_CONTAINS ||
            ir_part_count(m, ir_type_of(m, whole)) > MOST_JOINED_PARTS || !find_path(m, earlier, address, path))
            continue;
        rewrite_store(f, store, ir_operand(m, earlier->store, 0),
                      IR_RECIPE(.op = IR_OP_INSERT, .type = ir_type_of(m, whole),
                                IR_OPERANDS(ir_operand(m, store, 1), whole), .literals = path,
                                .literal_count = (uint32_t)address->step_count - earlier->address.step_count));
        return true;
    }
    return false;
}

/* An array of blocks has an element per descriptor, and a mesh shader's output one per vertex or primitive. */
static bool can_store_whole(const ir_module *m, ir_id pointer)
{
    ir_id type = ir_pointee(m, pointer);
    if (ir_op_of(m, type) != IR_OP_TYPE_ARRAY)
        return can_take_apart(m, type);
    if (ir_storage(m, pointer) == SpvStorageClassOutput && (ir_declares_capability(m, SpvCapabilityMeshShadingEXT) ||
                                                            ir_declares_capability(m, SpvCapabilityMeshShadingNV)))
        return false;
    return ir_shape_of_type(m, ir_operand(m, type, 0)).kind && can_take_apart(m, type);
}

/* Makes the last of the stores to all elements of a vector, matrix or array a store to the whole. */
static bool complete_earlier_stores(forwarder *f, ir_id store, const ir_address *address, slots candidates)
{
    ir_module *m = f->m;
    ir_id pointer = ir_operand(m, store, 0);
    if (ir_op_of(m, pointer) != IR_OP_ELEMENT)
        return false;
    ir_id holder = ir_operand(m, pointer, 0);
    ir_id type = ir_pointee(m, holder);
    uint32_t count = ir_part_count(m, type);
    ir_address whole = *address;
    ir_index last = whole.steps[--whole.step_count];
    if (last.value || last.constant >= count || count > MOST_JOINED_PARTS || !can_store_whole(m, holder))
        return false;
    ir_id parts[MOST_JOINED_PARTS] = {0};
    parts[last.constant] = ir_operand(m, store, 1);
    if (!gather_parts(f, candidates, &whole, parts, count))
        return false;
    rewrite_store(f, store, holder,
                  IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = type, .operands = parts, .operand_count = count));
    return true;
}

/* The earlier stores are left to die as any others that are overwritten. */
static bool widen_store(forwarder *f, ir_id store, const ir_address *address)
{
    if (address->step_count == 1 || address->traits & IR_ADDRESS_UNCHECKED || !(f->known & f->unread))
        return false;
    slots candidates = simple_stores_to(f, f->known & unshared_stores(f), address->root);
    return candidates && is_simple_store(f->m, store) &&
           (patch_earlier_store(f, store, address, candidates) ||
            complete_earlier_stores(f, store, address, candidates));
}

/* With an index that is too large, a store to a part of a buffer may land outside the whole. */
static bool may_stray(const ir_address *part, const ir_address *whole)
{
    for (uint32_t i = whole->step_count; part->memory & IR_MEMORY_BUFFER && i < part->step_count; i++)
        if (part->steps[i].value)
            return true;
    return false;
}

static void visit_store(forwarder *f, ir_id store, const ir_address *address)
{
    ir_module *m = f->m;
    ir_id value = ir_operand(m, store, 1);
    /* Drivers give an output that is never written other junk than one that is written with nothing. */
    bool is_needless = ir_op_of(m, value) == IR_OP_UNDEF && !(address->memory & IR_MEMORY_OUTPUT);
    slots touched = 0;
    slots covered = 0;
    FOR_EACH_SLOT(slot, f->known | (f->reaching & f->unread)) {
        const access *earlier = &f->ring[slot];
        ir_overlap overlap = ir_compare_addresses(m, address, &earlier->address);
        touched |= overlap != IR_OVERLAP_NONE ? 1U << slot : 0;
        covered |=
            overlap == IR_OVERLAP_SAME || (overlap == IR_OVERLAP_CONTAINS && !may_stray(&earlier->address, address))
                ? 1U << slot
                : 0;
        is_needless |= overlap == IR_OVERLAP_SAME && f->known >> slot & 1 && ir_resolve(m, earlier->value) == value;
    }
    if (is_needless) {
        ir_remove(m, store);
        f->changed = true;
    } else if (widen_store(f, store, address)) {
        ir_address wider;
        ir_find_address(&f->aliasing, ir_operand(m, store, 0), &wider);
        visit_store(f, store, &wider);
    } else {
        if (covered & f->unread)
            remove_stores(f, covered & unshared_stores(f));
        f->known &= ~touched;
        f->reaching &= ~covered;
        remember(f, address, value, store);
    }
}

static void visit_access(forwarder *f, ir_id id)
{
    ir_module *m = f->m;
    ir_id pointer = ir_operand(m, id, 0);
    if (ir_has_flag(m, ir_pointer_root(m, pointer), IR_READ_ONLY))
        return;
    ir_address address;
    ir_find_address(&f->aliasing, pointer, &address);
    if (address.traits & (IR_ADDRESS_UNSTABLE | IR_ADDRESS_VAGUE) || !ir_is_plain_access(m, id))
        apply_effects(f, (ir_effects){address.memory, address.memory});
    else if (ir_op_of(m, id) == IR_OP_LOAD)
        visit_load(f, id, &address);
    else
        visit_store(f, id, &address);
}

/* ---- Stores in both arms */

static bool can_leave(const ir_module *m, ir_id pointer, ir_id arm)
{
    for (; ir_parent(m, pointer) == arm; pointer = ir_operand(m, pointer, 0))
        if (!ir_has_trait(m, pointer, IR_DEREF) ||
            (ir_operand_count(m, pointer) > 1 && ir_parent(m, ir_operand(m, pointer, 1)) == arm))
            return false;
    return true;
}

static void move_out(ir_module *m, ir_id pointer, ir_id arm)
{
    if (ir_parent(m, pointer) != arm)
        return;
    move_out(m, ir_operand(m, pointer, 0), arm);
    ir_unlink(m, pointer);
    ir_insert_before(m, pointer, ir_parent(m, arm));
}

static void store_before(forwarder *f, ir_id construct, const access *pair[2], ir_id next)
{
    ir_module *m = f->m;
    ir_id pointer = ir_operand(m, pair[0]->store, 0);
    ir_id phi = ir_add_phi(m, ir_previous(m, ir_skip_phis(m, construct)), ir_pointee(m, pointer));
    uint32_t side = 0;
    IR_FOR_EACH_REGION(m, arm, construct)
        ir_append_operand(m, ir_terminator(m, arm), ir_resolve(m, pair[side++]->value));
    ir_builder b = ir_builder_before(m, pair[0]->store);
    b.before = next;
    ir_build(&b, IR_RECIPE(.op = IR_OP_STORE, IR_OPERANDS(pointer, phi)));
    f->changed = true;
}

static bool ends_by_meeting(const ir_module *m, ir_id construct)
{
    IR_FOR_EACH_REGION(m, arm, construct)
        if (!ir_jumps_to(m, ir_terminator(m, arm), construct))
            return false;
    return !ir_next_jump(m, ir_next_jump(m, ir_next_jump(m, construct)));
}

/* A store that is the last to its address at the end of one arm, with another such for the other arm. */
static void join_stores(forwarder *f, ir_id construct, slots first, slots second)
{
    ir_module *m = f->m;
    slots movable = unshared_stores(f) & (first ^ second);
    if (!(first & movable) || !(second & movable) || !ends_by_meeting(m, construct))
        return;
    ir_id next = ir_skip_phis(m, construct);
    /* In the order of the program. */
    for (uint32_t i = 0; i < WINDOW; i++) {
        uint32_t slot = (f->serial + i) % WINDOW;
        const access *pair[2] = {&f->ring[slot], NULL};
        if (!((first & movable) >> slot & 1) || !is_simple_store(m, pair[0]->store))
            continue;
        FOR_EACH_SLOT(other, simple_stores_to(f, second & movable, pair[0]->address.root))
            if (ir_compare_addresses(m, &pair[0]->address, &f->ring[other].address) == IR_OVERLAP_SAME)
                pair[1] = &f->ring[other];
        ir_id pointer = ir_operand(m, pair[0]->store, 0);
        ir_id arm = ir_first_region(m, construct);
        if (pair[1] && can_leave(m, pointer, arm)) {
            move_out(m, pointer, arm);
            store_before(f, construct, pair, next);
        }
    }
}

/* ---- The walk */

static void visit_region(forwarder *f, ir_id region);

static ir_memory writes_within(forwarder *f, ir_id construct)
{
    ir_module *m = f->m;
    bool is_loop = ir_op_of(m, construct) == IR_OP_LOOP;
    /* The map holds no zero, so the body says whether the loop was seen. */
    if (is_loop && ir_map_get(&f->loop_writes, ir_first_region(m, construct)))
        return ir_map_get(&f->loop_writes, construct);
    ir_memory writes = 0;
    IR_FOR_EACH_REGION(m, region, construct)
        IR_FOR_EACH(m, id, region)
            if (!ir_has_trait(m, id, IR_PURE))
                writes |=
                    ir_has_trait(m, id, IR_CONSTRUCT) ? writes_within(f, id) : ir_effects_of(&f->aliasing, id).writes;
    if (is_loop)
        ir_map_set(m->context, &f->loop_writes, ir_first_region(m, construct), true);
    if (is_loop && writes)
        ir_map_set(m->context, &f->loop_writes, construct, writes);
    return writes;
}

static void visit_construct(forwarder *f, ir_id construct)
{
    ir_module *m = f->m;
    if (ir_op_of(m, construct) == IR_OP_LOOP && f->known)
        f->known &= ~touching(f, f->known, writes_within(f, construct));
    uint32_t depth = f->frames.count;
    uint32_t start = f->serial;
    ir_at(m, construct)->scratch = depth;
    IR_PUSH(m->context, &f->frames, (frame){.entering = f->reaching, .first_serial = start});
    slots before = f->known;
    slots first = 0; /* What is known at the end of the region before the last. */
    IR_FOR_EACH_REGION(m, region, construct) {
        first = f->known;
        /* A case may be entered from the one before. */
        f->known = (ir_op_of(m, construct) == IR_OP_IF ? before : f->known) & ~used_since(f, start);
        f->reaching = f->frames.items[depth].entering;
        if (!ir_sibling(m, region))
            f->frames.items[depth].entering = 0;
        uint32_t region_start = f->serial;
        visit_region(f, region);
        first &= ~used_since(f, region_start);
    }
    f->reaching = f->frames.items[--f->frames.count].leaving;
    if (ir_op_of(m, construct) == IR_OP_IF && f->unread)
        join_stores(f, construct, first, f->known);
    f->known &= first & ~used_since(f, start);
}

static void visit_terminator(forwarder *f, ir_id id)
{
    const ir_module *m = f->m;
    if (ir_op_of(m, id) != IR_OP_JUMP) {
        bool is_return = ir_op_of(m, id) == IR_OP_RETURN;
        f->unread &= ~touching(f, f->unread & f->reaching, is_return ? IR_MEMORY_NOT_LOCAL : UINT32_MAX);
        return;
    }
    ir_id target = ir_jump_target(m, id);
    ir_id construct = ir_target_construct(m, target);
    frame *to = &f->frames.items[ir_at(m, construct)->scratch];
    if (target == construct)
        to->leaving |= f->reaching;
    else if (ir_op_of(m, construct) == IR_OP_SWITCH)
        to->entering |= f->reaching;
    else /* The next trip may read what this one stored, and the loop need not end. */
        f->unread &=
            ~(f->reaching & used_since(f, to->first_serial)) & ~touching(f, f->unread & f->reaching, IR_MEMORY_SHARED);
}

static void visit_region(forwarder *f, ir_id region)
{
    ir_module *m = f->m;
    IR_FOR_EACH(m, id, region) {
        if (!ir_has_trait(m, id, IR_OPAQUE | IR_CONSTRUCT | IR_TERMINATOR))
            continue;
        if (ir_op_of(m, id) == IR_OP_LOAD || ir_op_of(m, id) == IR_OP_STORE)
            visit_access(f, id);
        else if (ir_has_trait(m, id, IR_CONSTRUCT))
            visit_construct(f, id);
        else if (ir_has_trait(m, id, IR_TERMINATOR))
            visit_terminator(f, id);
        else if (f->known | f->unread)
            apply_effects(f, ir_effects_of(&f->aliasing, id));
    }
}

bool ir_forward_memory(ir_module *m, const ir_pass_options *options)
{
    (void)options;
    forwarder f = {.m = m, .aliasing = {.m = m}, .ring = ir_scratch(m->context, WINDOW, sizeof(access))};
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        ir_alias_function(&f.aliasing, function);
        f.known = f.reaching = f.serial = 0;
        visit_region(&f, ir_first_region(m, function));
        remove_stores(&f, f.unread);
    }
    return f.changed;
}
