/*
 * Turns copies between pointers into loads and stores of scalars and vectors, in loops if they are big.
 *
 * Needs:  typed pointers; for a copy by size, pointers that are addresses.
 * Leaves: no other copy_memory or copy_memory_sized.
 */
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/alu/access.h"
#include "lower/constructs.h"
#include "lower/expression.h"
#include "lower/passes.h"

/* Gives 0 past the last operand, or for one that is no number. */
static uint32_t take_number(const ir_module *m, ir_id id, uint32_t *at)
{
    ir_id operand = *at < ir_operand_count(m, id) ? ir_operand(m, id, (*at)++) : IR_NONE;
    return ir_op_of(m, operand) == IR_OP_LITERAL ? ir_literal(m, operand, 0) : 0;
}

/* One mask is for both places. Of two, the first is the target's. */
static void read_memory_operands(const ir_module *m, ir_id id, uint32_t at, ir_typed_place places[2])
{
    for (uint32_t side = 0; side < 2 && at < ir_operand_count(m, id); side++) {
        uint32_t mask = take_number(m, id, &at);
        places[1].alignment = places[side].alignment = mask & SpvMemoryAccessAlignedMask ? take_number(m, id, &at) : 0;
        places[1].flags = places[side].flags = (mask & SpvMemoryAccessVolatileMask ? IR_VOLATILE : 0U) |
                                               (mask & SpvMemoryAccessNontemporalMask ? IR_NONTEMPORAL : 0U) |
                                               (mask & SpvMemoryAccessNonPrivatePointerMask ? IR_NON_PRIVATE : 0U);
        for (uint32_t i = 0; i < 2; i++) {
            if (!(mask & (uint32_t)SpvMemoryAccessMakePointerAvailableMask << i) || at == ir_operand_count(m, id))
                continue;
            ir_id scope = ir_operand(m, id, at++);
            if (ir_shape_of(m, scope).kind == IR_KIND_INT && ir_shape_of(m, scope).lanes == 1)
                places[i].scope = scope;
        }
    }
}

static bool copy_bytes(ir_builder *b, ir_typed_place places[2], ir_id size)
{
    ir_module *m = b->m;
    if (!ir_is_physical_storage(m, SpvStorageClassFunction) || ir_shape_of(m, size).kind != IR_KIND_INT ||
        ir_shape_of(m, size).lanes != 1)
        return false;
    ir_add_capability(m, SpvCapabilityInt8);
    ir_counted_loop loop = ir_open_counted_loop(b, size, NULL, 0);
    for (ir_typed_place *p = places; p < places + 2; p++) {
        ir_id type = ir_pointer_type(m, ir_storage(m, p->pointer), ir_int_type(m, 8, false));
        ir_id bytes = ir_build_cast(b, type, p->pointer);
        p->pointer = ir_build(b, IR_RECIPE(.op = IR_OP_OFFSET, .type = type, IR_OPERANDS(bytes, loop.index)));
        p->alignment = 1;
    }
    ir_store_place(b, places[0], ir_load_place(b, places[1]));
    ir_close_counted_loop(b, &loop, NULL);
    return true;
}

static ir_id lower_copy(ir_builder *b, ir_id id, const void *user)
{
    (void)user;
    ir_module *m = b->m;
    bool is_sized = ir_op_of(m, id) == IR_OP_COPY_MEMORY_SIZED;
    if (!is_sized && ir_op_of(m, id) != IR_OP_COPY_MEMORY)
        return id;
    ir_typed_place places[] = {{.pointer = ir_operand(m, id, 0)}, {.pointer = ir_operand(m, id, 1)}};
    read_memory_operands(m, id, is_sized ? 3 : 2, places);
    if (is_sized)
        return ir_operand_count(m, id) > 2 && copy_bytes(b, places, ir_operand(m, id, 2)) ? IR_NONE : id;
    ir_id type = ir_pointee(m, places[0].pointer);
    if (type <= IR_VOID || type != ir_pointee(m, places[1].pointer))
        return id;
    ir_copy_place(b, places[0], places[1]);
    return IR_NONE;
}

bool ir_lower_var_copies(ir_module *m, const ir_lower_var_copies_arguments *arguments)
{
    (void)arguments;
    if (!m->has_made[IR_OP_COPY_MEMORY] && !m->has_made[IR_OP_COPY_MEMORY_SIZED])
        return false;
    ir_clear_scratch(m);
    return ir_rewrite_each(m, IR_OP_NONE, lower_copy, NULL);
}
