/*
 * Numbers the slots that are in use without holes: built-ins, then generic locations, patch locations and 16-bit slots,
 * and last the second source of dual-source blending. Inputs and outputs count separately.
 *
 * Needs:  lower-io.
 * Leaves: each entry point numbered on its own, unless two share a function.
 */
#include "ir/control.h"
#include "lower/io/variables.h"
#include "lower/passes.h"

#include <stdlib.h>

/* The whole slots that one instruction can reach. */
typedef struct range {
    uint64_t group; /* An entry point's inputs, or its outputs. */
    uint64_t first, end;
    ir_id id;
} range;

static range range_of(const ir_module *m, ir_id id, ir_id entry_point)
{
    ir_io io = ir_io_of(m, id);
    uint32_t space = io.flags & IR_IO_SECOND_SOURCE ? 4
                     : io.flags & IR_IO_BUILT_IN    ? 0
                     : io.flags & IR_IO_HALF_SLOT   ? 3
                     : io.flags & IR_IO_PATCH       ? 2
                                                    : 1;
    uint32_t count = io.flags & IR_IO_COMPACT     ? (io.component + io.slots + 3) / 4
                     : io.flags & IR_IO_HALF_SLOT ? (!!(io.flags & IR_IO_HIGH) + io.slots + 1) / 2
                                                  : io.slots;
    /* A built-in of several slots does not run into the next built-in. */
    uint64_t first = (uint64_t)space << 48 | (uint64_t)io.location << (space ? 0 : 16);
    return (range){ir_pair(entry_point, ir_is_output_op(ir_op_of(m, id))), first, first + count, id};
}

static int compare_ranges(const void *left, const void *right)
{
    const range *a = left;
    const range *b = right;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

bool ir_recompute_io_bases(ir_module *m, const ir_recompute_io_bases_arguments *arguments)
{
    ir_owners owners = ir_find_owners(m);
    IR_ARRAY(range) ranges = {0};
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        ir_id entry_point = owners.are_shared ? IR_NONE : ir_table_get(&owners.entry_points, function);
        IR_WALK(m, id, function)
            if (ir_is_io_op(ir_op_of(m, id)) && ir_has_mode(arguments->modes, ir_is_output_op(ir_op_of(m, id))))
                IR_PUSH(m->context, &ranges, range_of(m, id, entry_point));
    }
    if (!ranges.count)
        return false;
    qsort(ranges.items, ranges.count, sizeof(range), compare_ranges);

    bool changed = false;
    uint64_t end = 0;  /* Of the slots that have a number. */
    uint32_t used = 0; /* How many those are. */
    for (const range *r = ranges.items; r && r < ranges.items + ranges.count; r++) {
        if (r > ranges.items && r->group != r[-1].group)
            end = used = 0;
        end = IR_MAX(end, r->first);
        ir_io io = ir_io_of(m, r->id);
        io.base = used - (uint32_t)(end - r->first);
        changed |= ir_set_io(m, r->id, io);
        used += r->end > end ? (uint32_t)(r->end - end) : 0;
        end = IR_MAX(end, r->end);
    }
    return changed;
}
