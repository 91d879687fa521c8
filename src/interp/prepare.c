/* Before anything runs: computes the constants, gives each value its cells and each instruction its handler. */
#include "interp/machine.h"

enum { MAX_CONSTANT_DEPTH = 1024 };

typedef struct planner {
    ir_machine *machine;
    ir_words functions;
    uint32_t deepest;
} planner;

static _Noreturn void stop_too_large(ir_machine *machine)
{
    ir_stop(machine, SHALE_ERROR_LIMIT, "the shader's values and variables need over %u MiB",
            (uint32_t)(IR_RUN_MEMORY_LIMIT >> 20));
}

void *ir_take_memory(ir_machine *machine, uint64_t count, uint64_t size)
{
    if (size && count > (IR_RUN_MEMORY_LIMIT - machine->bytes_taken) / size)
        stop_too_large(machine);
    machine->bytes_taken += count * size;
    return ir_scratch_zeroed(machine->context, (size_t)IR_MAX(count * size, 1), 1);
}

static ir_batch take_scalars(ir_machine *machine, uint64_t count)
{
    uint64_t *bits = ir_take_memory(machine, count, sizeof *bits + 1);
    return (ir_batch){bits, (uint8_t *)(bits + count)};
}

ir_batch ir_temporary(ir_machine *machine, size_t count)
{
    if (count > machine->temporary_size || !machine->temporary.bits) {
        machine->temporary_size = IR_MAX(count, 2 * machine->temporary_size);
        machine->temporary = take_scalars(machine, machine->temporary_size);
    }
    return machine->temporary;
}

static void read_float_controls(ir_machine *machine)
{
    const ir_module *m = machine->m;
    IR_FOR_EACH_NOTE(m, note, machine->function) {
        if (ir_op_of(m, note) != IR_OP_MODE || ir_literal_count(m, note) < 2)
            continue;
        if (ir_literal(m, note, 0) == SpvExecutionModeDenormFlushToZero)
            machine->flushed_widths |= (uint8_t)ir_literal(m, note, 1);
        if (ir_literal(m, note, 0) == SpvExecutionModeRoundingModeRTZ)
            machine->truncated_widths |= (uint8_t)ir_literal(m, note, 1);
    }
    if (machine->truncated_widths & 64)
        ir_stop(machine, SHALE_ERROR_UNSUPPORTED, "the interpreter has no RoundingModeRTZ for 64-bit floats");
}

void ir_machine_start(ir_machine *machine, ir_run *run, ir_id function, uint32_t model, uint32_t width)
{
    const ir_module *m = run->module;
    *machine =
        (ir_machine){.run = run,
                     .m = m,
                     .context = run->context,
                     .function = function,
                     .model = model,
                     .subgroup_size = run->subgroup_size,
                     .has_natural_layout = m->memory_model == SpvMemoryModelOpenCL,
                     .address_mask = m->addressing_model == SpvAddressingModelPhysical32 ? UINT32_MAX : UINT64_MAX,
                     .per_primitive = 1,
                     .groups = {1, 1, 1},
                     .local_size = {1, 1, 1}};
    ir_id required = ir_find_mode(m, function, SpvExecutionModeSubgroupSize);
    if (ir_literal_count(m, required) > 1)
        machine->subgroup_size = ir_literal(m, required, 1);
    uint32_t size = machine->subgroup_size;
    if (!size || size > IR_MAX_SUBGROUP_SIZE || size & (size - 1))
        ir_stop(machine, SHALE_ERROR_UNSUPPORTED, "the interpreter has no subgroups of %u invocations", size);
    machine->width = IR_MAX(IR_MIN(width, size), 1);
    machine->plans = ir_scratch_zeroed(run->context, m->node_count, sizeof *machine->plans);
    machine->setup.machine = machine;
    ir_activate(&machine->setup, ir_mask_below(machine->width));
    read_float_controls(machine);
    ir_add_bound_objects(machine);
}

static ir_handler find_handler(ir_machine *machine, ir_id id)
{
    static ir_handler (*const families[])(ir_machine *, ir_id) = {
        ir_pointer_handler,       ir_value_handler,      ir_memory_handler,   ir_texture_handler,
        ir_quad_handler,          ir_group_handler,      ir_carried_handler,  ir_extended_handler,
        ir_cooperative_handler,   ir_lowered_io_handler, ir_geometry_handler, ir_ray_handler,
        ir_lowered_memory_handler};
    for (uint32_t i = 0; i < IR_COUNT_OF(families); i++) {
        ir_handler handler = families[i](machine, id);
        if (handler)
            return handler;
    }
    return ir_stop_unsupported;
}

static void prepare_operands(ir_machine *machine, ir_id id)
{
    for (uint32_t i = 0; i < ir_operand_count(machine->m, id); i++) {
        ir_id operand = ir_operand(machine->m, id, i);
        if (ir_is_global(machine->m, operand))
            ir_prepare_global(machine, operand);
    }
}

/* For a value that is the same in all invocations, all the time. */
static void make_constant(ir_machine *machine, ir_id id)
{
    const ir_module *m = machine->m;
    ir_plan *plan = &machine->plans[id];
    ir_subgroup *s = &machine->setup;
    plan->cells = ir_layout_of(machine, ir_type_of(m, id))->cells;
    plan->constant = take_scalars(machine, (uint64_t)plan->cells * machine->width);
    switch (ir_op_of(m, id)) {
    case IR_OP_CONSTANT:
    case IR_OP_SPEC:
        ir_fill_cells(s, id, ir_scalar_of(ir_constant_bits(m, id), false));
        break;
    case IR_OP_NULL:
        break;
    case IR_OP_UNDEF:
        ir_fill_cells(s, id, ir_scalar_of(0, true));
        break;
    case IR_OP_VARIABLE: {
        ir_pointer pointer = ir_place_variable(machine, id);
        IR_FOR_EACH_LANE(s, lane)
            ir_write_pointer(s, id, lane, pointer);
        ir_initialize_variable(machine, id);
        break;
    }
    default: {
        prepare_operands(machine, id);
        ir_handler handler = find_handler(machine, id);
        if (plan->is_collective || ir_has_trait(m, id, IR_READS | IR_WRITES | IR_CONVERGENT))
            ir_stop_malformed(machine);
        handler(s, id);
    }
    }
}

void ir_prepare_global(ir_machine *machine, ir_id id)
{
    const ir_module *m = machine->m;
    if (machine->plans[id].is_ready || (!ir_is_constant(m, id) && ir_op_of(m, id) != IR_OP_VARIABLE))
        return;
    machine->plans[id].is_ready = true;
    ir_id outer = machine->at;
    machine->at = id;
    if (++machine->constant_depth > MAX_CONSTANT_DEPTH)
        ir_stop(machine, SHALE_ERROR_LIMIT, "constants are nested more than %d deep", MAX_CONSTANT_DEPTH);
    make_constant(machine, id);
    machine->constant_depth--;
    machine->at = outer;
}

uint64_t ir_constant_cell(ir_machine *machine, ir_id constant, uint32_t cell)
{
    if (ir_is_global(machine->m, constant))
        ir_prepare_global(machine, constant);
    if (!machine->plans[constant].constant.bits)
        ir_stop(machine, SHALE_ERROR_UNSUPPORTED, "the interpreter needs a constant for a scope or a size");
    return ir_read(&machine->setup, constant, cell, 0).bits;
}

/* Gives the first cell after them. */
static uint32_t take_cells(ir_machine *machine, ir_id id, uint32_t cells, uint32_t next)
{
    uint64_t end = (uint64_t)next + cells;
    if (end > IR_RUN_MEMORY_LIMIT / sizeof(uint64_t))
        stop_too_large(machine);
    machine->plans[id].slot = next;
    machine->plans[id].cells = cells;
    machine->cell_count = IR_MAX(machine->cell_count, end);
    return (uint32_t)end;
}

static uint32_t place_value(ir_machine *machine, ir_id id, uint32_t next)
{
    const ir_module *m = machine->m;
    ir_id type = ir_op_of(m, id) == IR_OP_REGISTER ? ir_operand(m, id, 0) : ir_type_of(m, id);
    return take_cells(machine, id, ir_layout_of(machine, type)->cells, next);
}

static uint32_t place_phis(ir_machine *machine, ir_id target, uint32_t next)
{
    IR_FOR_EACH_PHI(machine->m, phi, target)
        next = place_value(machine, phi, next);
    return next;
}

static bool is_fixed_address(const ir_machine *machine, ir_id id)
{
    if (!ir_has_trait(machine->m, id, IR_DEREF))
        return false;
    for (uint32_t i = 0; i < ir_operand_count(machine->m, id); i++)
        if (!machine->plans[ir_operand(machine->m, id, i)].constant.bits)
            return false;
    return true;
}

static bool is_by_value(const ir_module *m, ir_id parameter)
{
    IR_FOR_EACH_NOTE(m, note, parameter)
        if (ir_op_of(m, note) == IR_OP_DECORATION && ir_literal(m, note, 1) == SpvDecorationFuncParamAttr &&
            ir_literal_count(m, note) > 2 && ir_literal(m, note, 2) == SpvFunctionParameterAttributeByVal)
            return ir_is_pointer(m, parameter);
    return false;
}

static void reset_variable(ir_subgroup *s, ir_id id)
{
    ir_reset_object(s, &s->machine->objects.items[s->machine->plans[id].object]);
}

static void want_function(planner *p, ir_id function)
{
    if (!p->machine->plans[function].is_ready)
        ir_push(p->machine->context, &p->functions, function);
    p->machine->plans[function].is_ready = true;
}

static uint32_t prepare_instruction(planner *p, ir_id id, uint32_t next)
{
    ir_machine *machine = p->machine;
    ir_plan *plan = &machine->plans[id];
    ir_op op = ir_op_of(machine->m, id);
    if (op == IR_OP_VARIABLE) {
        make_constant(machine, id);
        plan->run = reset_variable;
        return next;
    }
    prepare_operands(machine, id);
    if (is_fixed_address(machine, id)) {
        make_constant(machine, id);
        plan->run = ir_do_nothing;
        return next;
    }
    next = place_value(machine, id, next);
    if (op == IR_OP_PARAM) {
        plan->run = ir_do_nothing;
        if (is_by_value(machine->m, id)) {
            ir_place_variable(machine, id);
            plan->run = ir_copy_by_value;
        }
    } else if (op == IR_OP_CALL) {
        want_function(p, ir_operand(machine->m, id, 0));
    } else if (!ir_has_trait(machine->m, id, IR_TERMINATOR) && op != IR_OP_DEMOTE && !ir_ends_hit(machine->m, id)) {
        plan->run = find_handler(machine, id);
        machine->interleaves |= plan->is_collective;
    }
    return next;
}

/* Regions of one construct share cells. A phi is written while an earlier region still runs, so it lies outside. */
static void prepare_region(planner *p, ir_id region, uint32_t next, uint32_t depth)
{
    ir_machine *machine = p->machine;
    const ir_module *m = machine->m;
    p->deepest = IR_MAX(p->deepest, depth);
    prepare_operands(machine, region);
    IR_FOR_EACH(m, id, region) {
        machine->at = id;
        if (ir_has_trait(m, id, IR_CONSTRUCT)) {
            prepare_operands(machine, id);
            next = place_phis(machine, id, next);
            /* A switch notes each lane's case. */
            uint32_t inner = take_cells(machine, id, ir_op_of(m, id) == IR_OP_SWITCH, next);
            IR_FOR_EACH_REGION(m, child, id)
                inner = place_phis(machine, child, inner);
            IR_FOR_EACH_REGION(m, child, id)
                prepare_region(p, child, inner, depth + 1);
        } else if (ir_op_of(m, id) != IR_OP_PHI) {
            next = prepare_instruction(p, id, next);
        }
    }
}

void ir_prepare_functions(ir_machine *machine)
{
    planner p = {.machine = machine};
    want_function(&p, machine->function);
    /* The first function's own cells take its result. No function may recurse, so each has one set of cells. */
    take_cells(machine, machine->function, ir_layout_of(machine, ir_return_type(machine->m, machine->function))->cells,
               0);
    while (p.functions.count) {
        p.deepest = 0;
        prepare_region(&p, ir_first_region(machine->m, ir_pop(&p.functions)), (uint32_t)machine->cell_count, 1);
        machine->frame_count += p.deepest;
    }
    machine->at = IR_NONE;
}

void ir_create_subgroups(ir_machine *machine, uint32_t count)
{
    machine->subgroups = ir_take_memory(machine, count, sizeof *machine->subgroups);
    machine->subgroup_count = count;
    for (uint32_t i = 0; i < count; i++) {
        ir_subgroup *s = &machine->subgroups[i];
        s->machine = machine;
        s->cells = take_scalars(machine, machine->cell_count * machine->width);
        s->memory = ir_take_memory(machine, machine->invocation_bytes, machine->width);
        s->frames = ir_take_memory(machine, machine->frame_count, sizeof *s->frames);
    }
}
