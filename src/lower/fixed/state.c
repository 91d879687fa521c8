#include "lower/fixed/state.h"

#include "lower/io/variables.h"

enum { VECTOR_SIZE = 16 };

void ir_refuse_fixed(const ir_fixed *f, const char *problem)
{
    ir_fail(f->m->context, SHALE_ERROR_UNSUPPORTED, SHALE_NO_OFFSET, "%s: %s", f->pass, problem);
}

static bool may_matter(const ir_fixed *f, ir_id variable)
{
    const ir_module *m = f->m;
    if (f->stage != SpvExecutionModelFragment && ir_storage(m, variable) == SpvStorageClassInput)
        return false;
    ir_id type = ir_without_arrays(m, ir_pointee(m, variable));
    return (ir_find_decoration(m, variable, IR_WHOLE, SpvDecorationBuiltIn) && type != IR_BOOL) ||
           ir_find_decoration(m, variable, IR_WHOLE, SpvDecorationLocation) ||
           ir_find_decoration(m, type, IR_ANY_MEMBER, SpvDecorationBuiltIn) ||
           ir_find_decoration(m, type, IR_ANY_MEMBER, SpvDecorationLocation);
}

/* An access that stayed behind would escape the pass. */
static void require_lowered(const ir_fixed *f)
{
    ir_module *m = f->m;
    for (uint32_t i = 2; i < ir_operand_count(m, f->entry_point); i++) {
        ir_id variable = ir_operand(m, f->entry_point, i);
        if (ir_at(m, variable)->scratch & IR_IO_USED && may_matter(f, variable))
            ir_refuse_fixed(f, "lower-io cannot lower an input or output; inline calls first");
    }
}

bool ir_run_fixed(ir_module *m, const char *pass, const void *arguments, uint32_t stages, bool (*lower)(ir_fixed *f))
{
    if (!ir_require_own_functions(m, stages, pass))
        return false;
    const ir_lower_io_arguments io = {.modes = IR_MODE_IN | IR_MODE_OUT};
    bool was_raised = ir_lower_io(m, &io);
    ir_find_io_variables(m, io.modes);
    bool changed = false;
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        if (!(ir_stage_bit_of(m, entry) & stages))
            continue;
        ir_fixed f = {m, pass, arguments, entry, ir_literal(m, entry, 0), ir_reached_functions(m, entry)};
        require_lowered(&f);
        changed |= lower(&f);
    }
    if (changed && !ir_lower_io(m, &io))
        ir_recompute_io_bases(m, &(ir_recompute_io_bases_arguments){.modes = io.modes});
    return changed || was_raised;
}

bool ir_rewrite_fixed(const ir_fixed *f, ir_rewriter rewrite, const void *user)
{
    bool changed = false;
    for (uint32_t i = 0; i < f->functions.count; i++)
        changed |= ir_rewrite_function(f->m, f->functions.items[i], IR_OP_NONE, rewrite, user);
    return changed;
}

static ir_id declare_bound(const ir_fixed *f, uint32_t storage, ir_id type, uint64_t set, uint64_t binding)
{
    ir_id variable = ir_declare_variable(f->m, storage, type, SpvDecorationBinding, (uint32_t)binding);
    ir_decorate_with(f->m, variable, IR_WHOLE, SpvDecorationDescriptorSet, (uint32_t)set);
    ir_list_in_interface(f->m, f->entry_point, variable);
    return variable;
}

ir_id ir_declare_state(const ir_fixed *f, uint64_t set, uint64_t binding, uint64_t offset, uint32_t count)
{
    ir_module *m = f->m;
    if (offset % VECTOR_SIZE)
        ir_fail(m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "%s: offset must be a multiple of 16", f->pass);
    ir_id vector = ir_number_type(m, IR_KIND_FLOAT, 32, 4);
    ir_id length = ir_constant_u32(m, count);
    ir_id array =
        ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_ARRAY, IR_OPERANDS(vector, length), IR_LITERALS(VECTOR_SIZE)));
    ir_id block = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_STRUCT, .flags = IR_DISTINCT, IR_OPERANDS(array)));
    ir_decorate_plainly(m, block, SpvDecorationBlock);
    ir_decorate_with(m, block, 0, SpvDecorationOffset, (uint32_t)offset);
    return declare_bound(f, SpvStorageClassUniform, block, set, binding);
}

ir_id ir_load_state(ir_builder *b, ir_id state, uint32_t index)
{
    return ir_build_load(b, ir_build_part_pointer(b, ir_build_part_pointer(b, state, 0), index));
}

ir_id ir_declare_texture(const ir_fixed *f, uint64_t set, uint64_t binding)
{
    ir_module *m = f->m;
    ir_id texel = ir_float_type(m, 32);
    ir_id image = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_IMAGE, IR_OPERANDS(texel),
                                         IR_LITERALS(SpvDim2D, 0, 0, 0, 1, SpvImageFormatUnknown)));
    ir_id type = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_SAMPLED_IMAGE, IR_OPERANDS(image)));
    return declare_bound(f, SpvStorageClassUniformConstant, type, set, binding);
}

ir_id ir_declare_coordinate(const ir_fixed *f, uint64_t location)
{
    ir_module *m = f->m;
    ir_id variable = ir_find_varying(m, f->entry_point, SpvStorageClassInput, (uint32_t)location);
    if (!variable) {
        ir_id type = ir_number_type(m, IR_KIND_FLOAT, 32, 2);
        variable = ir_declare_variable(m, SpvStorageClassInput, type, SpvDecorationLocation, (uint32_t)location);
        ir_list_in_interface(m, f->entry_point, variable);
    }
    ir_shape shape = ir_shape_of_type(m, ir_pointee(m, variable));
    if (shape.kind != IR_KIND_FLOAT || shape.bits != 32 || shape.lanes < 2)
        ir_refuse_fixed(f, "the input at `location` is not a vector of 32-bit floats");
    return variable;
}

ir_id ir_sample_at_input(ir_builder *b, ir_id texture, ir_id coordinate)
{
    ir_id place = ir_build_lanes(b, ir_build_load(b, coordinate), 0, 2);
    ir_id image = ir_build_load(b, texture);
    ir_id level = ir_constant(b->m, ir_float_type(b->m, 32), 0);
    return ir_build(b, IR_RECIPE(.op = IR_OP_SAMPLE_LOD, .type = ir_number_type(b->m, IR_KIND_FLOAT, 32, 4),
                                 IR_OPERANDS(image, place, level),
                                 IR_LITERALS(0, IR_SOURCE_IMAGE, IR_SOURCE_COORDINATE, IR_SOURCE_LOD)));
}

static bool is_helper(uint32_t built_in, uint32_t stage, const void *user)
{
    (void)stage;
    (void)user;
    return built_in == SpvBuiltInHelperInvocation;
}

static ir_id see_demotion(ir_builder *b, ir_id id, const void *user)
{
    (void)user;
    bool is_stale = ir_op_of(b->m, id) == IR_OP_SYSTEM_VALUE && ir_type_of(b->m, id) == IR_BOOL &&
                    ir_literal(b->m, id, 0) == SpvBuiltInHelperInvocation;
    return is_stale ? ir_build(b, IR_RECIPE(.op = IR_OP_IS_HELPER, .type = IR_BOOL)) : id;
}

void ir_discard_if(const ir_fixed *f, ir_builder *b, ir_id condition)
{
    ir_module *m = f->m;
    ir_id guard = ir_place_construct(b, IR_OP_IF, condition);
    ir_id arm = ir_first_region(m, guard);
    ir_append(m, arm, ir_create(m, IR_RECIPE(.op = IR_OP_DEMOTE)));
    ir_end_region(b, arm, guard, NULL, 0);
    ir_end_region(b, ir_sibling(m, arm), guard, NULL, 0);
    ir_add_capability(m, SpvCapabilityDemoteToHelperInvocation);
    if (m->version < SPV_VERSION(1, 6))
        ir_add_extension(m, "SPV_EXT_demote_to_helper_invocation");
    ir_make_system_values(m, is_helper, NULL);
    ir_rewrite_fixed(f, see_demotion, NULL);
}

uint64_t ir_locations_touched(const ir_module *m, ir_id id)
{
    ir_io io = ir_io_as_declared(ir_io_of(m, id));
    uint64_t offset = 0;
    uint32_t count = ir_known_splat(m, ir_operand(m, id, 0), &offset) ? 1 : io.slots;
    if (io.flags & (IR_IO_BUILT_IN | IR_IO_PATCH) || io.location + offset >= 64)
        return 0;
    return ir_bit_mask(count) << (io.location + offset);
}

ir_id ir_build_as_loaded(ir_builder *b, ir_id load, ir_id vector)
{
    ir_module *m = b->m;
    ir_id part = ir_build_lanes(b, vector, ir_io_of(m, load).component, ir_shape_of(m, load).lanes);
    return IR_EMIT(b, IR_X(FCONVERT, ir_type_of(m, load), part));
}
