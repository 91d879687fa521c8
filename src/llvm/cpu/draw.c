/* Feeds the inputs of vertex and fragment shaders and delivers their outputs, one subgroup at a time. */
#include "llvm/cpu/engine.h"

#include <string.h>

static bool is_fragment(const ir_cpu_launch_plan *plan)
{
    return plan->machine->model == SpvExecutionModelFragment;
}

void ir_cpu_plan_draw(ir_run *run, ir_id entry_point, uint32_t width, uint32_t height, ir_cpu_launch_plan *plan)
{
    const ir_module *m = run->module;
    const ir_cpu_program *p = plan->program;
    ir_id function = ir_operand(m, entry_point, 0);
    plan->machine = ir_scratch(run->context, 1, sizeof *plan->machine);
    *plan->machine = (ir_machine){run,
                                  m,
                                  run->context,
                                  function,
                                  .model = ir_literal(m, entry_point, 0),
                                  .subgroup_size = p->width,
                                  .local_size = {1, 1, 1},
                                  .picture = {width, height},
                                  .per_primitive = 1,
                                  .is_upside_down = ir_find_mode(m, function, SpvExecutionModeOriginLowerLeft),
                                  .has_integer_centers = ir_find_mode(m, function, SpvExecutionModePixelCenterInteger)};
    plan->invocations = is_fragment(plan) ? (uint64_t)((width + 1) / 2) * ((height + 1) / 2) * 4 : width;
    ir_check_streams(plan->machine, is_fragment(plan) ? 3 : width,
                     is_fragment(plan) ? (uint64_t)width * height : width);

    ir_port *ports = ir_scratch(run->context, p->ports.count + 1, sizeof *ports);
    for (uint32_t i = 0; i < p->ports.count; i++) {
        const ir_cpu_port *port = &p->ports.items[i];
        ports[i] = port->port;
        ports[i].binding =
            ir_find_binding(run, port->is_output ? IR_BIND_OUTPUT : IR_BIND_INPUT, (shale_slot){0, port->location, 0});
        /* A built-in without a value fails here, and not on another thread. */
        if (!port->is_output && plan->invocations)
            ir_input_value(&(ir_subgroup){.machine = plan->machine}, &ports[i], 0);
    }
    plan->ports = ports;
}

typedef struct lanes {
    ir_subgroup s;
    uint32_t count;
    uint64_t index[IR_CPU_MOST_LANES]; /* Of the vertex or pixel. */
    double place[IR_CPU_MOST_LANES][2];
} lanes;

static void locate_lanes(const ir_cpu_launch_plan *plan, lanes *l)
{
    const ir_machine *machine = plan->machine;
    l->s.helpers = (ir_mask){{0}};
    for (uint32_t lane = 0; lane < l->count; lane++) {
        l->index[lane] = l->s.first + lane;
        if (!is_fragment(plan))
            continue;
        uint32_t pixel[2];
        ir_pixel_of(&l->s, lane, pixel);
        if (pixel[0] >= machine->picture[0] || pixel[1] >= machine->picture[1])
            ir_mask_add(&l->s.helpers, lane);
        l->index[lane] =
            (uint64_t)(machine->is_upside_down ? machine->picture[1] - 1 - pixel[1] : pixel[1]) * machine->picture[0] +
            pixel[0];
        for (uint32_t i = 0; i < 2; i++)
            l->place[lane][i] = (pixel[i] + 0.5) / machine->picture[i];
        l->place[lane][1] = machine->is_upside_down ? 1 - l->place[lane][1] : l->place[lane][1];
    }
}

static uint8_t *bound_bytes(const ir_port *port, uint64_t index)
{
    return (uint8_t *)port->binding->data + index * IR_LOCATION_SIZE + port->component * 4;
}

static void feed(const ir_cpu_launch_plan *plan, const lanes *l, const ir_port *port, uint8_t *row)
{
    bool is_plain = port->binding && port->size == 4 && port->built_in == IR_NOT_BUILT_IN &&
                    port->binding->size > IR_LOCATION_SIZE && !port->binding->medium_components;
    if (is_plain && !is_fragment(plan)) {
        for (uint32_t lane = 0; lane < l->count; lane++)
            memcpy(row + 4 * lane, bound_bytes(port, l->index[lane]), 4);
    } else if (is_plain && !port->is_flat) {
        float corners[3];
        for (uint32_t i = 0; i < 3; i++)
            memcpy(&corners[i], bound_bytes(port, i), 4);
        double origin = corners[0];
        for (uint32_t lane = 0; lane < l->count; lane++) {
            float value =
                (float)(origin + (corners[1] - origin) * l->place[lane][0] + (corners[2] - origin) * l->place[lane][1]);
            memcpy(row + 4 * lane, &value, 4);
        }
    } else {
        for (uint32_t lane = 0; lane < l->count; lane++) {
            uint64_t bits = ir_input_value(&l->s, port, lane);
            memcpy(row + port->size * lane, &bits, port->size);
        }
    }
}

static void deliver(const lanes *l, uint32_t survivors, const ir_port *port, const uint8_t *row)
{
    for (uint32_t lane = 0; lane < l->count; lane++) {
        if (!(survivors >> lane & 1))
            continue;
        uint8_t *to = bound_bytes(port, l->index[lane]);
        if (port->size == 4) {
            memcpy(to, row + 4 * lane, 4);
        } else {
            memset(to, 0, 4);
            memcpy(to, row + port->size * lane, port->size);
        }
    }
}

/* A pixel's one sample is the first. */
static bool is_coverage(const ir_cpu_port *port)
{
    return port->is_output && port->port.built_in == SpvBuiltInSampleMask && !port->port.index;
}

void ir_cpu_draw_subgroups(const ir_cpu_launch_plan *plan, uint64_t first, uint64_t end, void *work)
{
    const ir_cpu_program *p = plan->program;
    ir_cpu_stage_data *data = work;
    lanes l = {.s.machine = plan->machine};
    for (uint64_t subgroup = first; subgroup < end; subgroup++) {
        l.s.first = subgroup * p->width;
        l.count = (uint32_t)IR_MIN(p->width, plan->invocations - l.s.first);
        locate_lanes(plan, &l);
        data->launched = (uint32_t)ir_bit_mask(l.count);
        data->helpers = (uint32_t)l.s.helpers.word[0];
        for (uint32_t i = 0; i < p->ports.count; i++) {
            if (p->ports.items[i].is_output)
                memset(data->rows[i], is_coverage(&p->ports.items[i]) ? 0xFF : 0, p->width * plan->ports[i].size);
            else
                feed(plan, &l, &plan->ports[i], (uint8_t *)data->rows[i]);
        }
        plan->function(plan->table, plan->groups, 0, 1, work);
        for (uint32_t i = 0; i < p->ports.count; i++)
            for (uint32_t lane = 0; is_coverage(&p->ports.items[i]) && lane < l.count; lane++)
                data->survivors &=
                    ~((~(uint32_t)((const uint8_t *)data->rows[i])[plan->ports[i].size * lane] & 1) << lane);
        for (uint32_t i = 0; i < p->ports.count; i++)
            if (p->ports.items[i].is_output && plan->ports[i].binding)
                deliver(&l, data->survivors, &plan->ports[i], (const uint8_t *)data->rows[i]);
    }
}
