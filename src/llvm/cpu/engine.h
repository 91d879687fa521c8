/* The CPU engine: compiled code behind a shale_run. */
#ifndef IR_LLVM_CPU_ENGINE_H
#define IR_LLVM_CPU_ENGINE_H

#include "llvm/cpu/program.h"

/* One dispatch or draw. The threads only read it. */
typedef struct ir_cpu_launch_plan {
    const ir_cpu_program *program;
    ir_cpu_function function;
    const ir_cpu_range *table;
    uint32_t groups[3];

    ir_machine *machine; /* Just enough of one for the interpreter to give the value of an input. */
    const ir_port *ports;
    uint64_t invocations;
} ir_cpu_launch_plan;

/* bind.c. The table is in scratch memory. */
const ir_cpu_range *ir_cpu_bind_table(ir_run *run, const ir_cpu_program *program);

/* draw.c: vertex and fragment shaders. `height` is 0 for vertices. */
void ir_cpu_plan_draw(ir_run *run, ir_id entry_point, uint32_t width, uint32_t height, ir_cpu_launch_plan *plan);
void ir_cpu_draw_subgroups(const ir_cpu_launch_plan *plan, uint64_t first, uint64_t end, void *work);

#endif
