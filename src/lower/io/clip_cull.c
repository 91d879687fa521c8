/*
 * Puts the cull distances behind the clip distances, in one array.
 *
 * Needs:  lower-io.
 * Leaves: no instruction on CullDistance, and new bases. The declarations stay apart.
 */
#include "ir/control.h"
#include "lower/io/variables.h"
#include "lower/passes.h"

static bool is_distance(const ir_module *m, ir_id id, uint32_t built_in)
{
    if (!ir_is_io_op(ir_op_of(m, id)))
        return false;
    ir_io io = ir_io_as_declared(ir_io_of(m, id));
    return io.flags & IR_IO_COMPACT && io.location == built_in;
}

static uint64_t side_of(const ir_module *m, const ir_owners *owners, ir_id function, ir_id id)
{
    ir_id entry_point = owners->are_shared ? IR_NONE : ir_table_get(&owners->entry_points, function);
    return ir_pair(entry_point, ir_is_output_op(ir_op_of(m, id))) + 1;
}

bool ir_combine_clip_cull(ir_module *m, const ir_combine_clip_cull_arguments *arguments)
{
    ir_owners owners = ir_find_owners(m);
    ir_map clip_counts = {0};
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, id, function) {
            uint64_t side = side_of(m, &owners, function, id);
            if (is_distance(m, id, SpvBuiltInClipDistance) && ir_io_of(m, id).slots > ir_map_get(&clip_counts, side))
                ir_map_set(m->context, &clip_counts, side, ir_io_of(m, id).slots);
        }
    }
    bool changed = false;
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, id, function) {
            if (!is_distance(m, id, SpvBuiltInCullDistance) ||
                !ir_has_mode(arguments->modes, ir_is_output_op(ir_op_of(m, id))))
                continue;
            uint32_t clip_count = ir_map_get(&clip_counts, side_of(m, &owners, function, id));
            ir_io io = ir_io_of(m, id);
            io.location = SpvBuiltInClipDistance;
            io.component = IR_MAX(clip_count, (uint32_t)arguments->clip_count);
            io.flags |= IR_IO_CULL;
            changed |= ir_set_io(m, id, io);
        }
    }
    if (changed)
        ir_recompute_io_bases(m, &(ir_recompute_io_bases_arguments){arguments->options, arguments->modes});
    return changed;
}
