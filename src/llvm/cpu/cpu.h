/* The state of a translation for the CPU. One call of the function that it builds runs one subgroup. */
#ifndef IR_LLVM_CPU_CPU_H
#define IR_LLVM_CPU_CPU_H

#include "analysis/divergence.h"
#include "ir/memory.h"
#include "llvm/cpu/program.h"

#define IR_NO_STRIDE INT32_MIN

/* What is known of a value across the lanes, whether they are active or not. */
typedef struct ir_lane_facts {
    int32_t stride;      /* Lane i holds lane 0's value plus i times this, which may wrap. 0 if it is uniform. */
    uint8_t zeros;       /* Low bits of lane 0's value that are 0. */
    bool is_from_memory; /* It varies with data, so that no pattern is to be expected. */
    bool is_regular;     /* A test that compares strides, and so nearly always treats all lanes alike. */
    ir_id parameter;     /* The kernel's pointer that it probably points into. */
    uint64_t most;       /* As an unsigned number. */
} ir_lane_facts;

/* The parameters of the subgroup's function. Only one with barriers uses the last two. */
enum {
    IR_CPU_TABLE,
    IR_CPU_GROUPS,
    IR_CPU_GROUP_X,
    IR_CPU_SUBGROUP = IR_CPU_GROUP_X + 3,
    IR_CPU_WORK,
    IR_CPU_SHARED,
    IR_CPU_SCRATCH,
    IR_CPU_FRAME,
    IR_CPU_STATE,
    IR_CPU_PARAMETERS
};

/* Shared and scratch memory have this many bytes before and after them, which stray lanes may touch. */
enum { IR_CPU_MARGIN = 4096 };

/* What the function gives: 0 at its start, and a barrier's number from 1. */
#define IR_CPU_FINISHED UINT32_MAX

typedef struct ir_cpu_target ir_cpu_target;

typedef struct ir_cpu {
    ir_llvm *t;
    ir_module *m;
    LLVMBuilderRef b;
    ir_cpu_program *program;
    uint32_t width, subgroups;
    bool is_checked, is_x86, has_avx2, shares_slow_ways;
    bool has_irregular_masks; /* Some lanes part for another reason than an end of their range. */

    ir_divergence divergence;
    ir_lane_facts *facts;
    uint8_t *uses;             /* By id: 0, 1, or 2 for more. */
    LLVMValueRef *first_lanes; /* By id: lane 0 of a value that has a stride. */

    LLVMTypeRef pointer, mask_type;
    LLVMValueRef function, parameters[IR_CPU_PARAMETERS];
    LLVMValueRef mask;    /* The active lanes, as 32 bits of ones each: that is what vector comparisons give. */
    LLVMValueRef helpers; /* In a fragment shader, a variable with such a mask. */
    LLVMValueRef zeros, sink, constants, variables, rows, stage;

    ir_cpu_target **targets;             /* By id. */
    IR_ARRAY(LLVMBasicBlockRef) resumes; /* The block after each barrier. Its one predecessor ends at the barrier. */

    uint32_t first_entry[IR_SPACE_COUNT], entry_count[IR_SPACE_COUNT];
    uint32_t mapped_entry;
    uint32_t shared_size, scratch_size, frame_size, constants_size;
    const uint8_t *tables; /* The constant data of a shader, if it has any. */
} ir_cpu;

/* ---- prepare.c */

void ir_cpu_prepare(ir_cpu *c, uint32_t native_lanes);

/* ---- rare.c, workgroups.c and float_modes.c: steps of that */

void ir_cpu_rewrite_rare(ir_cpu *c);
void ir_cpu_rewrite_workgroups(ir_cpu *c);
void ir_cpu_apply_float_modes(ir_cpu *c);

/* ---- strides.c */

void ir_cpu_find_strides(ir_cpu *c);

/* ---- lanes.c: small steps on lanes and masks */

LLVMValueRef ir_cpu_u32(const ir_cpu *c, uint64_t value);
LLVMValueRef ir_cpu_u64(const ir_cpu *c, uint64_t value);
/* The constant vector of `first`, `first + stride` and so on. */
LLVMValueRef ir_cpu_steps(LLVMTypeRef scalar, int64_t first, int64_t stride, uint32_t count);
/* A vector, even of a uniform value. */
LLVMValueRef ir_cpu_spread(ir_cpu *c, LLVMValueRef value);
/* Sets a value that has a stride from its lane 0. */
void ir_cpu_set_first_lane(ir_cpu *c, ir_id id, LLVMValueRef first);
/* Also of a uniform value. */
LLVMValueRef ir_cpu_first_lane(ir_cpu *c, ir_id id);
/* A uniform value is its own lane. */
LLVMValueRef ir_cpu_lane(ir_cpu *c, LLVMValueRef value, LLVMValueRef lane);
LLVMValueRef ir_cpu_first_active(ir_cpu *c, LLVMValueRef value);
LLVMValueRef ir_cpu_shuffle(ir_cpu *c, LLVMValueRef a, LLVMValueRef b, const uint32_t *lanes, uint32_t count);
LLVMValueRef ir_cpu_slice(ir_cpu *c, LLVMValueRef value, uint32_t first, uint32_t count);
/* `count` is a power of two. It overwrites the pieces. */
LLVMValueRef ir_cpu_concatenate(ir_cpu *c, LLVMValueRef *pieces, uint32_t count);
/* An integer at another width, zero-extended. */
LLVMValueRef ir_cpu_resize(ir_cpu *c, LLVMValueRef value, LLVMTypeRef scalar);
LLVMValueRef ir_cpu_bitcast(ir_cpu *c, LLVMValueRef value, LLVMTypeRef scalar);

LLVMValueRef ir_cpu_mask_of(ir_cpu *c, LLVMValueRef booleans);
LLVMValueRef ir_cpu_booleans(ir_cpu *c, LLVMValueRef mask);
/* An i32 with a bit for each lane. */
LLVMValueRef ir_cpu_bits(ir_cpu *c, LLVMValueRef mask);
LLVMValueRef ir_cpu_mask_from_bits(ir_cpu *c, LLVMValueRef bits);
LLVMValueRef ir_cpu_any(ir_cpu *c, LLVMValueRef mask);
LLVMValueRef ir_cpu_all(ir_cpu *c, LLVMValueRef mask);
LLVMValueRef ir_cpu_without(ir_cpu *c, LLVMValueRef mask, LLVMValueRef others);
/* The active lanes that are no helpers. */
LLVMValueRef ir_cpu_writers(ir_cpu *c);

/* On the stack, for LLVM to turn into values. */
LLVMValueRef ir_cpu_variable(ir_cpu *c, LLVMTypeRef type);
LLVMValueRef ir_cpu_read(ir_cpu *c, LLVMValueRef variable);
LLVMValueRef ir_cpu_at(ir_cpu *c, LLVMValueRef pointer, LLVMValueRef bytes);
/* These two assume no alignment. */
LLVMValueRef ir_cpu_load(ir_cpu *c, LLVMTypeRef type, LLVMValueRef pointer);
LLVMValueRef ir_cpu_store(ir_cpu *c, LLVMValueRef value, LLVMValueRef pointer);
/* Of what stays the same for the whole dispatch. */
LLVMValueRef ir_cpu_load_fixed(ir_cpu *c, LLVMTypeRef type, LLVMValueRef pointer, uint64_t offset);
uint32_t ir_cpu_size_of(const ir_cpu *c, LLVMTypeRef type);

/* Goes on in a new block where `usual` holds, and gives the block for where it does not. */
LLVMBasicBlockRef ir_cpu_expect(ir_cpu *c, LLVMValueRef usual);
/* For the branch that repeats a loop. */
void ir_cpu_keep_rolled(ir_cpu *c, LLVMValueRef branch);
void ir_cpu_go_to(ir_cpu *c, LLVMBasicBlockRef block);

/* A loop over the lanes of a mask. */
typedef struct ir_cpu_lane_loop {
    LLVMValueRef lane, rest;
    LLVMBasicBlockRef head, end;
} ir_cpu_lane_loop;

ir_cpu_lane_loop ir_cpu_begin_lanes(ir_cpu *c, LLVMValueRef mask);
void ir_cpu_set_lane(ir_cpu *c, const ir_cpu_lane_loop *loop, LLVMValueRef variable, LLVMValueRef scalar);
void ir_cpu_end_lanes(ir_cpu *c, const ir_cpu_lane_loop *loop);

/* A function in this process. `result` is NULL if it gives nothing. */
LLVMValueRef ir_cpu_call_function(ir_cpu *c, uintptr_t address, LLVMTypeRef result, LLVMValueRef *arguments,
                                  uint32_t count);
/* Has a function of calls.c do the instruction, and gives `count` components of this type. */
void ir_cpu_call_helper(ir_cpu *c, ir_cpu_helper helper, ir_id id, LLVMValueRef mask, LLVMTypeRef type,
                        LLVMValueRef *results, uint32_t count);

/* ---- flow.c */

void ir_cpu_translate_body(ir_cpu *c);

/* ---- instructions.c */

void ir_cpu_translate(ir_cpu *c, ir_id id);

/* ---- barriers.c */

/* Makes the function return at each barrier, and go on from there when it is called with that state. */
void ir_cpu_split_at_barriers(ir_cpu *c);

/* ---- resources.c */

void ir_cpu_lay_out_table(ir_cpu *c);
/* A scalar or a vector of entries, for an index into the space's own table. */
LLVMValueRef ir_cpu_entry(ir_cpu *c, ir_space space, LLVMValueRef index);
/* The entry of a kernel's parameter or a constant sampler. */
uint32_t ir_cpu_entry_of(const ir_cpu *c, ir_id node);

typedef struct ir_cpu_region {
    LLVMValueRef data, size; /* A pointer and an i64. */
    LLVMValueRef address;    /* That of its first byte, or NULL if it is reached by offset. */
} ir_cpu_region;

ir_cpu_region ir_cpu_region_of_entry(ir_cpu *c, LLVMValueRef entry);
ir_cpu_region ir_cpu_region_of_constants(ir_cpu *c);
ir_cpu_region ir_cpu_region_of_parameter(ir_cpu *c, ir_id parameter);
/* An empty one if there is none at this scalar address. */
ir_cpu_region ir_cpu_region_at(ir_cpu *c, LLVMValueRef address);
uint64_t ir_cpu_address_of_variables(const ir_cpu *c);
bool ir_cpu_translate_resource(ir_cpu *c, ir_id id);

/* ---- variables.c */

/* Before lowering. */
void ir_cpu_make_tables(ir_cpu *c);
/* Once the table is laid out. Each variable's value is then its address, as an i64. */
void ir_cpu_add_variables(ir_cpu *c);

/* ---- access.c */

typedef struct ir_cpu_access {
    ir_cpu_region region; /* Without data if it may differ between lanes. Then they have `entries`, or addresses. */
    LLVMValueRef entries;
    LLVMValueRef images; /* The same for an atomic, as handles. */
    bool by_address;
    bool is_private; /* Only this thread uses the memory, and every place is inside it or its margins. */
    bool is_fixed;   /* Nothing changes it during a dispatch. */
    bool is_volatile, is_scattered;
    LLVMValueRef place; /* An offset or an address. */
    LLVMValueRef first; /* NULL, or lane 0's place, which the others follow at `stride`. */
    int32_t stride;
    LLVMTypeRef type;
    uint32_t count;
} ir_cpu_access;

/* Outside the memory, loads give 0 and stores do nothing. */
void ir_cpu_load_lanes(ir_cpu *c, const ir_cpu_access *access, LLVMValueRef *parts);
void ir_cpu_store_lanes(ir_cpu *c, const ir_cpu_access *access, LLVMValueRef *parts);
/* `value` and `comparator` are NULL where the operation has none. */
LLVMValueRef ir_cpu_update_lanes(ir_cpu *c, const ir_cpu_access *access, ir_atomic atomic, LLVMValueRef value,
                                 LLVMValueRef comparator);

/* ---- Each of these gives false, or NULL, for an instruction of another family. */

bool ir_cpu_translate_memory(ir_cpu *c, ir_id id);
bool ir_cpu_translate_subgroup(ir_cpu *c, ir_id id);
bool ir_cpu_translate_stage(ir_cpu *c, ir_id id);
bool ir_cpu_translate_image(ir_cpu *c, ir_id id);
LLVMValueRef ir_cpu_math(ir_llvm *t, ir_id id, LLVMValueRef *operands);

/* ---- subgroups.c */

/* `op` is a group operation, and `kind` says whether it reduces or scans. Only the lanes of the mask take part. */
LLVMValueRef ir_cpu_reduce(ir_cpu *c, ir_op op, uint32_t kind, LLVMValueRef value, LLVMValueRef mask);

/* ---- images.c */

/* The texels behind a scalar handle. */
ir_cpu_region ir_cpu_region_of_image(ir_cpu *c, LLVMValueRef handle);

/* ---- stages.c */

void ir_cpu_launch(ir_cpu *c);
void ir_cpu_finish(ir_cpu *c);

static inline bool ir_cpu_has_workgroups(const ir_llvm *t)
{
    return t->stage == SpvExecutionModelGLCompute || t->stage == SpvExecutionModelKernel;
}

#endif
