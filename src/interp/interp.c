/* Bindings, and the ways to start a shader: workgroups, vertices, primitives, pixels, rays, or a single call. */
#include "interp/machine.h"
#include "ir/memory.h"

#include <inttypes.h>

enum { DEFAULT_SUBGROUP_SIZE = 32, DEFAULT_STEP_LIMIT = 1 << 28, MAX_INVOCATIONS = 1 << 16 };

ir_run ir_run_start(ir_context *context, const ir_module *m)
{
    return (ir_run){
        .context = context, .module = m, .subgroup_size = DEFAULT_SUBGROUP_SIZE, .step_limit = DEFAULT_STEP_LIMIT};
}

void ir_run_release(ir_run *run)
{
    ir_shadow_clear(run->context, &run->undefined);
    ir_free(run->context, run->bindings);
    *run = ir_run_start(run->context, run->module);
}

void ir_run_bind(ir_run *run, const ir_binding *binding)
{
    const ir_binding *old = ir_find_binding(run, binding->kind, binding->slot);
    if (old) {
        run->bindings[old - run->bindings] = *binding;
        return;
    }
    if (run->binding_count == run->binding_capacity) {
        uint32_t capacity = 2 * run->binding_capacity + 8;
        run->bindings = ir_reallocate(run->context, run->bindings, capacity, sizeof *run->bindings);
        run->binding_capacity = capacity;
    }
    run->bindings[run->binding_count++] = *binding;
}

uint64_t ir_run_map(ir_run *run, void *data, size_t size)
{
    if ((uint64_t)size >> (IR_MAPPED_BITS - 1) || run->module->addressing_model == SpvAddressingModelPhysical32)
        ir_fail(run->context, SHALE_ERROR_LIMIT, SHALE_NO_OFFSET,
                "the module's addresses have no room for this memory");
    ir_run_bind(run,
                &(ir_binding){.kind = IR_BIND_MAPPED, .slot.binding = run->mapped_count, .data = data, .size = size});
    return ir_mapped_address(run->mapped_count++);
}

ir_id ir_run_find_entry_point(const ir_module *m, const char *name)
{
    IR_FOR_EACH(m, entry_point, IR_ENTRY_POINTS)
        if (!name || ir_text_is(m, ir_operand(m, entry_point, 1), name))
            return entry_point;
    return IR_NONE;
}

static ir_scratch_mark begin(ir_run *run)
{
    run->fault = IR_FAULT_NONE;
    run->failed_at = IR_NONE;
    run->undefined_use = IR_NONE;
    run->steps = 0;
    return ir_scratch_save(run->context);
}

/* One stage stands for all that are started in the same way. */
static uint32_t kind_of_stage(uint32_t model)
{
    if (ir_is_ray_stage(model))
        return SpvExecutionModelRayGenerationKHR;
    if (ir_is_primitive_stage(model))
        return SpvExecutionModelGeometry;
    return model == SpvExecutionModelKernel ? SpvExecutionModelGLCompute : model;
}

void ir_require_stage(const ir_run *run, ir_id entry_point, uint32_t wanted)
{
    const ir_module *m = run->module;
    uint32_t model = ir_literal(m, entry_point, 0);
    const char *name = ir_spv_enumerant_name(SpvKindExecutionModel, model);
    if (model > SpvExecutionModelKernel && !ir_is_ray_stage(model))
        ir_fail(run->context, SHALE_ERROR_UNSUPPORTED, SHALE_NO_OFFSET, "the interpreter cannot run the stage %s",
                name ? name : "of this entry point");
    if (kind_of_stage(model) != wanted)
        ir_fail(run->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "the entry point's stage is %s, not %s", name,
                wanted == SpvExecutionModelGeometry ? "tessellation or geometry"
                : ir_is_ray_stage(wanted)           ? "one of ray tracing"
                                                    : ir_spv_enumerant_name(SpvKindExecutionModel, wanted));
}

static void start_stage(ir_machine *machine, ir_run *run, ir_id entry_point, uint32_t wanted, uint64_t invocations)
{
    const ir_module *m = run->module;
    ir_require_stage(run, entry_point, wanted);
    ir_machine_start(machine, run, ir_operand(m, entry_point, 0), ir_literal(m, entry_point, 0),
                     (uint32_t)IR_MIN(invocations, UINT32_MAX));
}

static void find_local_size(ir_machine *machine, const uint32_t *given, uint32_t size[3])
{
    const ir_module *m = machine->m;
    ir_id literal = ir_find_mode(m, machine->function, SpvExecutionModeLocalSize);
    ir_id symbolic = ir_find_mode(m, machine->function, SpvExecutionModeLocalSizeId);
    uint64_t invocations = 1;
    for (uint32_t i = 0; i < 3; i++) {
        size[i] = given && machine->model == SpvExecutionModelKernel ? given[i] : 1;
        if (m->workgroup_size)
            size[i] = (uint32_t)ir_constant_cell(machine, ir_resolve(m, m->workgroup_size), i);
        else if (ir_operand_count(m, symbolic) == 3)
            size[i] = (uint32_t)ir_constant_cell(machine, ir_operand(m, symbolic, i), 0);
        else if (ir_literal_count(m, literal) == 4)
            size[i] = ir_literal(m, literal, i + 1);
        invocations = IR_MIN(invocations * size[i], UINT32_MAX);
    }
    if (!invocations || invocations > MAX_INVOCATIONS)
        ir_stop(machine, SHALE_ERROR_LIMIT,
                "the workgroup size is %u,%u,%u, but must come to between 1 and %d invocations", size[0], size[1],
                size[2], MAX_INVOCATIONS);
}

static const ir_binding *argument_binding(ir_machine *machine, ir_id parameter, uint32_t index)
{
    ir_id type = ir_type_of(machine->m, parameter);
    bool is_handle = ir_op_of(machine->m, type) == IR_OP_TYPE_IMAGE || ir_op_of(machine->m, type) == IR_OP_TYPE_SAMPLER;
    const ir_binding *binding =
        ir_find_binding(machine->run, is_handle ? IR_BIND_IMAGE : IR_BIND_BUFFER, (shale_slot){0, index, 0});
    if (!binding)
        ir_stop(machine, SHALE_ERROR_ARGUMENT, "nothing is bound for the kernel's argument %u", index);
    return binding;
}

#define FOR_EACH_PARAMETER(m, id, function) \
    for (ir_id id = ir_next(m, ir_first_region(m, function)); ir_op_of(m, id) == IR_OP_PARAM; (id) = ir_next(m, id))

/* For each argument, a pointer to its bytes or to the memory that it stands for. */
static ir_pointer *place_arguments(ir_machine *machine)
{
    const ir_module *m = machine->m;
    ir_pointer *places = ir_take_memory(machine, ir_operand_count(m, ir_type_of(m, machine->function)), sizeof *places);
    uint32_t index = 0;
    FOR_EACH_PARAMETER(m, parameter, machine->function) {
        const ir_binding *binding = argument_binding(machine, parameter, index);
        ir_object local = {.kind = IR_OBJECT_WORKGROUP,
                           .storage = SpvStorageClassWorkgroup,
                           .variable = parameter,
                           .size = binding->size};
        bool is_local = ir_is_pointer(m, parameter) && ir_storage(m, parameter) == SpvStorageClassWorkgroup;
        places[index] = is_local ? ir_add_object(machine, local) : ir_pointer_to_binding(machine, binding);
        if (ir_find_placement(m, parameter))
            places[index].address = ir_lowered_argument(machine, parameter, binding);
        index++;
    }
    return places;
}

static void pass_arguments(ir_subgroup *s, const ir_pointer *places)
{
    const ir_module *m = s->machine->m;
    FOR_EACH_PARAMETER(m, parameter, s->machine->function) {
        s->machine->at = parameter;
        IR_FOR_EACH_LANE(s, lane) {
            ir_access access = ir_open_access(s, lane, *places, false);
            if (ir_is_pointer(m, parameter))
                ir_write_pointer(s, parameter, lane, *places);
            else if (ir_find_placement(m, parameter))
                ir_pass_lowered_argument(s, parameter, lane, places->address);
            else
                ir_transfer(&access, ir_type_of(m, parameter), ir_batch_from(ir_cells(s, parameter), lane),
                            s->machine->width);
        }
        places++;
    }
}

static void reset_shared_memory(ir_machine *machine)
{
    for (uint32_t i = 0; i < machine->objects.count; i++)
        if (machine->objects.items[i].kind == IR_OBJECT_WORKGROUP)
            ir_reset_object(machine->subgroups, &machine->objects.items[i]);
}

/* Subgroups that cannot wait for each other run one after another, in the same memory. */
static void run_workgroup(ir_machine *machine, uint32_t invocations, const ir_pointer *arguments)
{
    reset_shared_memory(machine);
    for (uint32_t first = 0; first < invocations;) {
        for (uint32_t i = 0; i < machine->subgroup_count; i++, first += machine->width) {
            ir_launch(&machine->subgroups[i], first, IR_MIN(machine->width, invocations - first));
            pass_arguments(&machine->subgroups[i], arguments);
        }
        ir_execute(machine);
    }
}

void ir_check_streams(ir_machine *machine, uint64_t inputs, uint64_t outputs)
{
    for (uint32_t i = 0; i < machine->run->binding_count; i++) {
        const ir_binding *binding = &machine->run->bindings[i];
        bool is_input = binding->kind == IR_BIND_INPUT;
        uint64_t needed = is_input ? inputs : outputs;
        bool suffices = binding->size / IR_LOCATION_SIZE >= needed || (is_input && binding->size == IR_LOCATION_SIZE);
        if ((is_input || binding->kind == IR_BIND_OUTPUT) && !suffices)
            ir_stop(machine, SHALE_ERROR_ARGUMENT, "the %s at location %u has %zu values, but needs %" PRIu64,
                    is_input ? "input" : "output", binding->slot.binding, binding->size / IR_LOCATION_SIZE, needed);
    }
}

void ir_run_dispatch(ir_run *run, ir_id entry_point, const uint32_t groups[3], const uint32_t local_size[3])
{
    ir_scratch_mark mark = begin(run);
    /* The size may be a constant expression, and computing one takes a machine. */
    ir_machine machine;
    uint32_t size[3];
    start_stage(&machine, run, entry_point, SpvExecutionModelGLCompute, 1);
    find_local_size(&machine, local_size, size);
    ir_scratch_restore(run->context, mark);

    uint32_t invocations = size[0] * size[1] * size[2];
    start_stage(&machine, run, entry_point, SpvExecutionModelGLCompute, invocations);
    for (uint32_t i = 0; i < 3; i++) {
        machine.groups[i] = groups[i];
        machine.local_size[i] = size[i];
    }
    machine.forms_quads = ir_find_mode(machine.m, machine.function, SpvExecutionModeDerivativeGroupQuadsKHR) &&
                          size[0] % 2 == 0 && size[1] % 2 == 0;
    ir_check_streams(&machine, 1, 0);
    const ir_pointer *arguments = place_arguments(&machine);
    ir_prepare_functions(&machine);
    ir_create_subgroups(&machine, machine.interleaves ? (invocations - 1) / machine.width + 1 : 1);
    uint32_t *group = machine.group;
    for (group[2] = 0; groups[0] && groups[1] && group[2] < groups[2]; group[2]++)
        for (group[1] = 0; group[1] < groups[1]; group[1]++)
            for (group[0] = 0; group[0] < groups[0]; group[0]++)
                run_workgroup(&machine, invocations, arguments);
    ir_scratch_restore(run->context, mark);
}

static void prepare_graphics_stage(ir_machine *machine, ir_id entry_point)
{
    const ir_module *m = machine->m;
    /* An output has a value, if only its initializer or an undefined one, even if no instruction names it. */
    for (uint32_t i = 2; i < ir_operand_count(m, entry_point); i++) {
        ir_id variable = ir_operand(m, entry_point, i);
        if (ir_op_of(m, variable) == IR_OP_VARIABLE && ir_storage(m, variable) == SpvStorageClassOutput)
            ir_prepare_global(machine, variable);
    }
    ir_prepare_functions(machine);
}

static void run_graphics_stage(ir_machine *machine, ir_id entry_point, uint64_t invocations)
{
    prepare_graphics_stage(machine, entry_point);
    ir_create_subgroups(machine, 1);
    for (uint64_t first = 0; first < invocations; first += machine->width) {
        ir_launch(machine->subgroups, first, (uint32_t)IR_MIN(machine->width, invocations - first));
        if (machine->model == SpvExecutionModelGeometry)
            ir_start_streams(machine);
        ir_execute(machine);
        if (machine->model != SpvExecutionModelGeometry)
            ir_collect_outputs(machine->subgroups);
        ir_forget_stored_outputs(machine, machine->subgroups->launched);
    }
}

void ir_run_vertices(ir_run *run, ir_id entry_point, uint32_t count)
{
    ir_scratch_mark mark = begin(run);
    ir_machine machine;
    start_stage(&machine, run, entry_point, SpvExecutionModelVertex, count);
    ir_check_streams(&machine, count, count);
    run_graphics_stage(&machine, entry_point, count);
    ir_scratch_restore(run->context, mark);
}

void ir_run_draw(ir_run *run, ir_id entry_point, uint32_t width, uint32_t height)
{
    ir_scratch_mark mark = begin(run);
    if (width > IR_MAX_PICTURE_SIZE || height > IR_MAX_PICTURE_SIZE)
        ir_fail(run->context, SHALE_ERROR_LIMIT, SHALE_NO_OFFSET, "a picture has at most %d pixels a side",
                IR_MAX_PICTURE_SIZE);
    uint64_t invocations = (uint64_t)((width + 1) / 2) * ((height + 1) / 2) * 4;
    ir_machine machine;
    start_stage(&machine, run, entry_point, SpvExecutionModelFragment, invocations);
    if (machine.subgroup_size < 4)
        ir_stop(&machine, SHALE_ERROR_ARGUMENT, "a subgroup of a fragment shader needs at least 4 invocations");
    machine.picture[0] = width;
    machine.picture[1] = height;
    machine.is_upside_down = ir_find_mode(machine.m, machine.function, SpvExecutionModeOriginLowerLeft);
    machine.has_integer_centers = ir_find_mode(machine.m, machine.function, SpvExecutionModePixelCenterInteger);
    ir_check_streams(&machine, 3, (uint64_t)width * height);
    run_graphics_stage(&machine, entry_point, invocations);
    ir_scratch_restore(run->context, mark);
}

/* A patch runs as a workgroup does. */
static void run_patches(ir_machine *machine, ir_id entry_point, uint32_t count)
{
    uint32_t size = machine->per_primitive;
    prepare_graphics_stage(machine, entry_point);
    ir_create_subgroups(machine, (size - 1) / machine->width + 1);
    for (uint64_t patch = 0; patch < count; patch++) {
        reset_shared_memory(machine);
        for (uint32_t i = 0, first = 0; first < size; i++, first += machine->width)
            ir_launch(&machine->subgroups[i], patch * size + first, IR_MIN(machine->width, size - first));
        ir_execute(machine);
        ir_collect_patch(machine->subgroups, patch);
        ir_forget_stored_outputs(machine, ir_mask_below(size));
    }
}

static uint64_t invocations_per_primitive(const ir_run *run, ir_id entry_point, uint32_t vertices)
{
    const ir_module *m = run->module;
    ir_id function = ir_operand(m, entry_point, 0);
    if (ir_literal(m, entry_point, 0) == SpvExecutionModelTessellationControl)
        return ir_mode_value(m, function, SpvExecutionModeOutputVertices, vertices);
    if (ir_literal(m, entry_point, 0) == SpvExecutionModelGeometry)
        return ir_mode_value(m, function, SpvExecutionModeInvocations, 1);
    const ir_binding *points =
        ir_find_binding(run, IR_BIND_INPUT, (shale_slot){0, SHALE_BUILT_IN(SpvBuiltInTessCoord), 0});
    return points ? points->size / IR_LOCATION_SIZE : 1;
}

void ir_run_primitives(ir_run *run, ir_id entry_point, uint32_t count, uint32_t vertices)
{
    ir_scratch_mark mark = begin(run);
    const ir_module *m = run->module;
    bool is_control = ir_literal(m, entry_point, 0) == SpvExecutionModelTessellationControl;
    uint64_t each = invocations_per_primitive(run, entry_point, vertices);
    ir_machine machine;
    start_stage(&machine, run, entry_point, SpvExecutionModelGeometry, is_control ? each : each * count);
    uint32_t most = is_control ? IR_MAX_SUBGROUP_SIZE : MAX_INVOCATIONS;
    if (!each || each > most)
        ir_stop(&machine, SHALE_ERROR_LIMIT, "a primitive must have between 1 and %u invocations", most);
    bool is_geometry = machine.model == SpvExecutionModelGeometry;
    machine.per_primitive = (uint32_t)each;
    machine.input_vertices = is_geometry ? ir_vertices_per_input(m, machine.function) : vertices;
    machine.output_vertices = ir_mode_value(m, machine.function, SpvExecutionModeOutputVertices, vertices);
    if (is_control)
        run_patches(&machine, entry_point, count);
    else
        run_graphics_stage(&machine, entry_point, each * count);
    ir_scratch_restore(run->context, mark);
}

void ir_run_rays(ir_run *run, ir_id entry_point, const uint32_t size[3])
{
    ir_scratch_mark mark = begin(run);
    uint64_t invocations = IR_MIN((uint64_t)size[0] * size[1], UINT32_MAX) * size[2];
    ir_machine machine;
    start_stage(&machine, run, entry_point, SpvExecutionModelRayGenerationKHR, invocations);
    if (invocations >= UINT32_MAX)
        ir_stop(&machine, SHALE_ERROR_LIMIT, "a launch must have fewer than %u invocations", UINT32_MAX);
    for (uint32_t i = 0; i < 3; i++)
        machine.groups[i] = size[i];
    ir_prepare_resume_shaders(&machine, entry_point);
    ir_create_subgroups(&machine, 1);
    for (uint64_t first = 0; first < invocations; first += machine.width) {
        ir_launch(machine.subgroups, first, (uint32_t)IR_MIN(machine.width, invocations - first));
        ir_execute_rays(machine.subgroups);
    }
    ir_scratch_restore(run->context, mark);
}

static uint32_t count_passed_cells(ir_subgroup *s, ir_id value)
{
    if (ir_cell_count(s, value) > 2 * IR_MAX_LANES || ir_is_pointer(s->machine->m, value))
        ir_stop(s->machine, SHALE_ERROR_ARGUMENT,
                "a call from outside passes at most %d numbers in a value, and no pointers", 2 * IR_MAX_LANES);
    return ir_cell_count(s, value);
}

bool ir_run_call(ir_run *run, ir_id function, const ir_lanes *arguments, ir_lanes *result)
{
    ir_scratch_mark mark = begin(run);
    ir_machine machine;
    ir_machine_start(&machine, run, function, SpvExecutionModelGLCompute, 1);
    ir_check_streams(&machine, 1, 0);
    ir_prepare_functions(&machine);
    ir_create_subgroups(&machine, 1);
    ir_subgroup *s = machine.subgroups;
    count_passed_cells(s, function);
    reset_shared_memory(&machine);
    ir_launch(s, 0, 1);
    FOR_EACH_PARAMETER(machine.m, parameter, function) {
        for (uint32_t i = 0; i < count_passed_cells(s, parameter); i++)
            ir_write(s, parameter, i, 0, ir_scalar_of(arguments->lane[i], arguments->undefined >> i & 1));
        arguments++;
    }
    ir_execute(&machine);
    if (result)
        ir_gather_lanes(s, function, 0, result);
    bool has_returned = ir_mask_any(ir_mask_without(s->active, s->helpers));
    ir_scratch_restore(run->context, mark);
    return has_returned;
}
