/*
 * Lets only invocations that are not helpers write memory that others can see, for targets that do not mask them.
 *
 * Needs:  no function that a fragment shader shares with another entry point. Memory may be lowered.
 * Leaves: each such write inside an `if`. An atomic gives a helper an undefined value, as it may.
 */
#include "ir/control.h"
#include "ir/memory.h"
#include "ir/rewrite.h"
#include "lower/expression.h"
#include "lower/passes.h"
#include "lower/system/stages.h"
#include "lower/system/values.h"

/* The words of `writes`. */
enum { STORES = 1 << 0, ATOMICS = 1 << 1 };

static bool is_seen_by_others(const ir_module *m, ir_id pointer)
{
    uint32_t storage = ir_storage(m, pointer);
    return storage == SpvStorageClassUniform || storage == SpvStorageClassStorageBuffer ||
           storage == SpvStorageClassPhysicalStorageBuffer || storage == SpvStorageClassImage ||
           storage == SpvStorageClassAtomicCounter;
}

static uint32_t kind_of_write(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_IMAGE_WRITE)
        return STORES;
    if (op == IR_OP_STORE || op == IR_OP_COPY_MEMORY || op == IR_OP_COPY_MEMORY_SIZED)
        return is_seen_by_others(m, ir_operand(m, id, 0)) ? STORES : 0;
    if (op > IR_OP_ATOMIC_LOAD && op <= IR_OP_ATOMIC_COMPARE_SWAP)
        return is_seen_by_others(m, ir_operand(m, id, 0)) ? ATOMICS : 0;
    if ((op != IR_OP_STORE_MEMORY && op != IR_OP_ATOMIC_MEMORY) || ir_space_of(m, id) == IR_SPACE_SCRATCH)
        return 0;
    return op == IR_OP_STORE_MEMORY ? STORES : ir_literal(m, id, IR_MEMORY_ATOMIC) != IR_ATOMIC_LOAD ? ATOMICS : 0;
}

static ir_id guard_write(ir_builder *b, ir_id id, const void *user)
{
    ir_module *m = b->m;
    if (!(kind_of_write(m, id) & ((const ir_lower_helper_writes_arguments *)user)->writes))
        return id;
    ir_id is_helper = ir_build_system_value(b, SpvBuiltInHelperInvocation, IR_BOOL);
    ir_id guard = ir_place_construct(b, IR_OP_IF, IR_EMIT(b, IR_X(NOT, is_helper)));
    ir_id arm = ir_first_region(m, guard);
    ir_id write = ir_duplicate(m, id);
    ir_id type = ir_type_of(m, id);
    ir_id nothing = type ? ir_undef(m, type) : IR_NONE;
    ir_append(m, arm, write);
    ir_end_region(b, arm, guard, &write, type != IR_NONE);
    ir_end_region(b, ir_sibling(m, arm), guard, &nothing, type != IR_NONE);
    return type ? ir_add_phi(m, guard, type) : IR_NONE;
}

bool ir_lower_helper_writes(ir_module *m, const ir_lower_helper_writes_arguments *arguments)
{
    bool changed = false;
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        if (ir_literal(m, entry, 0) != SpvExecutionModelFragment)
            continue;
        ir_words functions = ir_reached_functions(m, entry);
        for (uint32_t i = 0; i < functions.count; i++)
            changed |= ir_rewrite_function(m, functions.items[i], IR_OP_NONE, guard_write, arguments);
    }
    return changed && ir_require_own_functions(m, IR_STAGE_BIT(Fragment), "lower-helper-writes");
}
