/* What compiled code for the CPU expects of its caller. */
#ifndef IR_LLVM_CPU_PROGRAM_H
#define IR_LLVM_CPU_PROGRAM_H

#include "interp/machine.h"
#include "llvm/translate.h"

enum { IR_CPU_MOST_LANES = 32, IR_CPU_WORK_ALIGNMENT = 64 };

/* The symbol of a kernel's own variables. */
#define IR_CPU_VARIABLES "shale.variables"

/* An entry of the table through which the code finds all memory. An image or a sampler has an ir_cpu_image. */
typedef struct ir_cpu_range {
    void *data;
    uint64_t size;
} ir_cpu_range;

/* Runs the workgroups from `first` to before `end`, counted with x fastest. Each thread needs its own `work`. */
typedef void (*ir_cpu_function)(const ir_cpu_range *table, const uint32_t groups[3], uint64_t first, uint64_t end,
                                void *work);

typedef enum ir_cpu_resource_kind {
    IR_CPU_BUFFER,
    IR_CPU_IMAGE, /* Or a sampler. */
    IR_CPU_PUSH_CONSTANTS,
    IR_CPU_MAPPED, /* `data` is a list of the ranges that have device addresses, and `size` their number. */
    IR_CPU_CONSTANT_SAMPLER
} ir_cpu_resource_kind;

typedef struct ir_cpu_resource {
    ir_cpu_resource_kind kind;
    ir_id node;
    uint32_t set, binding;
    uint32_t other_set;    /* Where else to look: OpenGL has a set for each kind of resource. */
    uint32_t first, count; /* In the table. */
} ir_cpu_resource;

/* One scalar of a vertex or fragment shader's input or output. */
typedef struct ir_cpu_port {
    ir_port port; /* Without its binding. */
    uint32_t location;
    bool is_output;
} ir_cpu_port;

/* An operand of an image instruction. */
typedef struct ir_cpu_source {
    ir_shape shape; /* Without lanes if it is absent. */
    uint32_t row;   /* Of its first component. */
} ir_cpu_source;

/* An image instruction that calls ir_cpu_call_texture. */
typedef struct ir_cpu_site {
    ir_op op;
    ir_cpu_source sources[IR_SOURCE_COUNT];
    ir_texture_source offset; /* Whichever of the two it has. */
    ir_shape texel;
    uint32_t dim, axes; /* A cube has three. */
    bool is_arrayed, is_multisampled, needs_sampler, has_one_handle;
    bool is_common; /* All its numbers have 32 bits and the usual kind. */
} ir_cpu_site;

/* Such a shader runs one subgroup in each call. Its work memory begins with this. Masks have a bit for each lane. */
typedef struct ir_cpu_stage_data {
    uint32_t launched, helpers;
    uint32_t survivors;
    uint32_t padding[13];
    uint64_t rows[][IR_CPU_MOST_LANES]; /* For each port, its lanes packed at their own size; a bool as a byte. */
} ir_cpu_stage_data;

/* A kernel's pointers carry the number of a table entry above this many bits. */
static inline uint32_t ir_cpu_offset_bits(const ir_module *m)
{
    return m->addressing_model == SpvAddressingModelPhysical32 ? 26 : IR_MAPPED_BITS;
}

/* The arrays are blocks of the context, or in its scratch memory while the compilation lasts. */
typedef struct ir_cpu_program {
    /* For the caller to set. */
    bool runs_here;                /* So the code may call into this library. */
    bool is_only_shown;            /* So those calls have names, and not addresses. */
    const ir_run *run;             /* NULL, or where the sizes of a kernel's local arguments are bound. */
    _Atomic(const char *) problem; /* Set by the running code if a bound image does not suit it. */

    const ir_module *m;
    bool calls_avx2; /* The forms of functions that need it, and FMA. */
    uint32_t width, local_size[3];
    uint32_t table_size, variables_size;
    uint64_t work_size;
    IR_ARRAY(ir_cpu_resource) resources;
    IR_ARRAY(ir_cpu_port) ports;
    IR_ARRAY(ir_cpu_site) sites;
} ir_cpu_program;

/* target.c: from an opened module to LLVM's, optimised. */
void ir_cpu_build(ir_llvm *t, ir_cpu_program *program, const char *symbol);
/* prepare.c */
bool ir_cpu_declares_local_size(const ir_module *m, ir_id entry_point);

/* header.c */
void ir_cpu_write_header(ir_llvm *t, const ir_cpu_program *program, const char *symbol);

/* ---- calls.c: what the code calls. Operands and results are rows of lanes. */

typedef union ir_cpu_row {
    uint32_t narrow[IR_CPU_MOST_LANES]; /* Of up to 32 bits. */
    uint64_t wide[IR_CPU_MOST_LANES];
} ir_cpu_row;

typedef void (*ir_cpu_helper)(ir_cpu_program *program, const ir_cpu_range *table, uint32_t which, uint32_t lanes,
                              ir_cpu_row *rows);

/* A handle has the image's table entry in its low half, and the sampler's in its high half. */
enum { IR_CPU_SAMPLER_SHIFT = 16, IR_CPU_RESULT_ROWS = 4 };

/*
 * Copies those of some lanes that are inside the memory between it and a stage, in which they lie at the same stride.
 * `form` has the stride above each lane's size in bytes. Filling gives the others zeros.
 */
typedef void (*ir_cpu_stager)(uint8_t *stage, uint8_t *data, uint64_t size, uint32_t first, uint32_t form,
                              uint32_t lanes);
enum { IR_CPU_STAGE_SIZE = 2048, IR_CPU_STRIDE_SHIFT = 8 };

void ir_cpu_fill_stage(uint8_t *stage, uint8_t *data, uint64_t size, uint32_t first, uint32_t form, uint32_t lanes);
void ir_cpu_empty_stage(uint8_t *stage, uint8_t *data, uint64_t size, uint32_t first, uint32_t form, uint32_t lanes);
/* The lanes' values follow each other from the stage's start, and their offsets from its middle. */
void ir_cpu_scatter_stage(const uint8_t *stage, uint8_t *data, uint64_t size, uint32_t bytes, uint32_t lanes);

ir_cpu_site ir_cpu_describe_site(const ir_module *m, ir_id id);

/* After the result's rows comes one for each component of each operand, zero-extended. */
void ir_cpu_call_texture(ir_cpu_program *program, const ir_cpu_range *table, uint32_t site, uint32_t lanes,
                         ir_cpu_row *rows);
void ir_cpu_call_evaluator(ir_cpu_program *program, const ir_cpu_range *table, ir_id id, uint32_t lanes,
                           ir_cpu_row *rows);

#endif
