/*
 * The state of one dispatch, which the interpreter's files share. All of it is in scratch memory.
 *
 * A value is a row of cells, one for each scalar in it, and a cell has an entry for every lane of a subgroup. A handle
 * takes one cell and a pointer two. Since a value is only used within its region, an instruction without effects may
 * write all lanes, active or not. Only phis and results of calls must leave the other lanes alone.
 */
#ifndef IR_INTERP_MACHINE_H
#define IR_INTERP_MACHINE_H

#include "base/map.h"
#include "interp/interp.h"
#include "ir/carried.h"
#include "ir/constants.h"
#include "ir/control.h"
#include "ir/notes.h"
#include "ir/operation.h"
#include "ir/stages.h"

/* The most bytes of one variable, and of all values and variables of a workgroup. */
#define IR_RUN_MEMORY_LIMIT ((uint64_t)1 << 31)

typedef struct ir_machine ir_machine;
typedef struct ir_subgroup ir_subgroup;
typedef void (*ir_handler)(ir_subgroup *s, ir_id id);

/* Bit i of `undefined` stands for byte i. Arithmetic sets all or none. */
typedef struct ir_scalar {
    uint64_t bits;
    uint8_t undefined;
} ir_scalar;

typedef struct ir_mask {
    uint64_t word[IR_MAX_SUBGROUP_SIZE / 64];
} ir_mask;

/* ---- layout.c: types, as cells and in memory */

/* A stride of 0 is the natural layout. */
typedef struct ir_matrix_layout {
    uint32_t stride;
    bool is_row_major;
} ir_matrix_layout;

typedef struct ir_member_layout {
    uint64_t offset;
    uint32_t first_cell;
    ir_matrix_layout matrix;
} ir_member_layout;

typedef struct ir_layout {
    uint64_t size;   /* In bytes. It and `cells` stop growing far beyond any limit. */
    uint64_t stride; /* Between the parts of anything but a struct. */
    uint32_t cells, alignment;
    uint32_t count; /* Of parts: 0 for a runtime array, and for what has none. */
    ir_id part;     /* IR_NONE for a struct. */
    ir_member_layout *members;
} ir_layout;

const ir_layout *ir_layout_of(ir_machine *machine, ir_id type);

/* Gives a part's offset in bytes, and moves `type` and `matrix` on to the part. A struct must have the member. */
uint64_t ir_enter_part(ir_machine *machine, ir_id *type, ir_matrix_layout *matrix, uint64_t index);

/* ---- objects.c: the pieces of memory that pointers lead to */

typedef enum ir_object_kind {
    IR_OBJECT_NONE,
    IR_OBJECT_BOUND,      /* The caller's memory. */
    IR_OBJECT_DISPATCH,   /* One for the whole dispatch. */
    IR_OBJECT_WORKGROUP,  /* Starts afresh with each workgroup. */
    IR_OBJECT_INVOCATION, /* A copy for each invocation, all at the same address. */
    IR_OBJECT_DESCRIPTORS /* A variable whose address counts descriptors, until an index leads to a bound object. */
} ir_object_kind;

typedef struct ir_object {
    ir_object_kind kind;
    uint32_t storage;
    ir_id variable;
    bool is_read_only;
    uint64_t address, size;
    uint8_t *data;          /* Memory of our own has `size` more bytes behind it, 1 where it is undefined. */
    const uint8_t *initial; /* In the same form, or NULL for undefined. */
    uint64_t offset;        /* Of an invocation's copies in the subgroup's memory, before scaling by the width. */
    const ir_binding *binding;
} ir_object;

typedef struct ir_pointer {
    uint64_t address;
    uint32_t object; /* 0 if the address alone must tell. */
    ir_matrix_layout matrix;
    bool is_stray;   /* An index on the way was out of range. */
    bool is_unbound; /* It leads into a descriptor that has no binding. */
    uint8_t undefined;
} ir_pointer;

const ir_binding *ir_find_binding(const ir_run *run, ir_binding_kind kind, shale_slot slot);
/* Mapped memory comes first, this many bits apart. */
enum { IR_MAPPED_BITS = 36 };
uint64_t ir_mapped_address(uint32_t index);

void ir_add_bound_objects(ir_machine *machine);
/* Gives it an address, and its own memory if it needs any. */
ir_pointer ir_add_object(ir_machine *machine, ir_object object);
/* An object for a variable or a by-value parameter, which it then owns. */
ir_pointer ir_place_variable(ir_machine *machine, ir_id variable);
void ir_initialize_variable(ir_machine *machine, ir_id variable);
ir_pointer ir_pointer_to_binding(const ir_machine *machine, const ir_binding *binding);
/* From an IR_OBJECT_DESCRIPTORS to what is bound there. */
ir_pointer ir_follow_descriptor(const ir_machine *machine, ir_pointer pointer);
_Noreturn void ir_stop_unbound(ir_machine *machine, ir_pointer pointer);
uint32_t ir_object_at(const ir_machine *machine, uint64_t address);
void ir_reset_object(ir_subgroup *s, const ir_object *object);
ir_id ir_variable_type(const ir_module *m, ir_id variable);

/* ---- The machine */

/* What is known about a node before anything runs. */
typedef struct ir_plan {
    ir_handler run; /* NULL for control flow. */
    uint32_t slot, cells;
    ir_batch constant; /* If it has these, they are its cells in every subgroup. */
    union {
        const ir_layout *layout;
        const ir_operation *operation;
    };
    uint32_t object;
    bool is_ready;
    bool is_collective; /* The whole workgroup runs it together: `run` gets the first subgroup, once. */
} ir_plan;

/* A construct or a call that is running. */
typedef struct ir_frame {
    ir_id owner, region;
    ir_mask waiting; /* For a later region. */
    ir_mask onward;  /* Repeating the loop, or falling through. */
    ir_mask left;
} ir_frame;

typedef enum ir_subgroup_state { IR_SUBGROUP_READY, IR_SUBGROUP_WAITING, IR_SUBGROUP_DONE } ir_subgroup_state;

struct ir_subgroup {
    ir_machine *machine;
    ir_batch cells;
    uint8_t *memory;
    ir_frame *frames;
    uint32_t depth;
    ir_id at;
    ir_subgroup_state state;
    uint64_t first; /* Lane 0 as an invocation of the workgroup, a vertex, or a corner of a quad. */
    uint64_t steps;
    uint32_t polls; /* Atomic and volatile accesses since another subgroup had a turn. */
    ir_mask launched, active, helpers;
    ir_mask with_hits; /* These have had a hit accepted, at `hit_distances`. */
    uint32_t hit_distances[IR_MAX_SUBGROUP_SIZE];
    uint32_t lane_count; /* `active` as a list. */
    uint8_t lanes[IR_MAX_SUBGROUP_SIZE];
};

#define IR_NOT_BUILT_IN UINT32_MAX

/* One scalar of an input or output. A lowered one has no object. */
typedef struct ir_port {
    uint32_t object;
    uint64_t offset;
    ir_shape shape;
    uint32_t size;
    uint32_t built_in, index; /* `index` counts the scalars of a built-in. */
    uint32_t component;
    uint32_t vertex, stream;
    bool is_flat, is_per_vertex;
    const ir_binding *binding;
} ir_port;

typedef struct ir_stored_output ir_stored_output;
typedef struct ir_stream ir_stream;

struct ir_machine {
    ir_run *run;
    const ir_module *m;
    ir_context *context;
    ir_id function, at;
    uint32_t model; /* SpvExecutionModel */
    uint32_t width; /* The lanes that a cell has: the subgroup size, or fewer if no more are used. */
    uint32_t subgroup_size;
    bool has_natural_layout;
    uint8_t flushed_widths, truncated_widths;
    uint64_t address_mask;

    ir_plan *plans;
    uint32_t constant_depth;
    ir_subgroup setup; /* Computes constants. */
    uint64_t cell_count, invocation_bytes, bytes_taken;
    uint32_t frame_count;
    bool interleaves; /* Subgroups may wait for each other, so all must exist at once. */
    ir_batch temporary;
    size_t temporary_size;

    IR_ARRAY(ir_object) objects; /* Binding i is object i + 1. */
    uint64_t next_address;
    uint32_t aliased_blocks; /* The one object of all explicitly laid-out shared memory. */
    IR_ARRAY(ir_port) inputs, outputs;
    IR_ARRAY(ir_stored_output) stored_outputs; /* By lowered stores. */
    ir_map stored_places;
    ir_words placements;    /* Pairs of a variable and its note. */
    uint32_t placed_spaces; /* A bit for each space whose variables are among them. */

    ir_subgroup *subgroups;
    uint32_t subgroup_count;
    uint32_t groups[3], local_size[3], group[3];
    uint32_t picture[2];
    uint32_t per_primitive;                   /* Invocations of a tessellation or geometry shader. */
    uint32_t input_vertices, output_vertices; /* Of one primitive or patch. */
    ir_stream *streams;                       /* IR_MAX_STREAMS for each lane. */
    ir_words resume_shaders;                  /* Functions by number, after the entry point's own. */
    uint32_t resume_in[IR_MAX_SUBGROUP_SIZE]; /* By lane: one of those numbers, or 0. */
    ir_mask have_hit;                         /* The lanes whose RayTmax is that of a hit that they reported. */
    uint32_t nearest_hits[IR_MAX_SUBGROUP_SIZE];
    bool forms_quads, is_upside_down, has_integer_centers;
};

/* ---- interp.c */

enum { IR_MAX_PICTURE_SIZE = 1 << 16 };

/* Fails unless the entry point's stage is started as `wanted` is. */
void ir_require_stage(const ir_run *run, ir_id entry_point, uint32_t wanted);
/* Fails unless each bound input and output has this many values. An input may also have just one. */
void ir_check_streams(ir_machine *machine, uint64_t inputs, uint64_t outputs);

/* ---- prepare.c */

void ir_machine_start(ir_machine *machine, ir_run *run, ir_id function, uint32_t model, uint32_t width);
/* Plans the function and all that it calls. */
void ir_prepare_functions(ir_machine *machine);
/* A constant, or a global variable's address. */
void ir_prepare_global(ir_machine *machine, ir_id id);
uint64_t ir_constant_cell(ir_machine *machine, ir_id constant, uint32_t cell);
void ir_create_subgroups(ir_machine *machine, uint32_t count);

/* Zeroed scratch memory that counts against the limit. */
void *ir_take_memory(ir_machine *machine, uint64_t count, uint64_t size);
/* Room for this many scalars, until the next call. */
ir_batch ir_temporary(ir_machine *machine, size_t count);

/* ---- report.c. These blame the instruction that is running. */

_Noreturn void ir_stop(ir_machine *machine, shale_status status, const char *format, ...) IR_PRINTF(3, 4);
_Noreturn void ir_stop_fault(ir_subgroup *s, uint32_t lane, ir_fault fault, const char *format, ...) IR_PRINTF(4, 5);
_Noreturn void ir_stop_malformed(ir_machine *machine);
_Noreturn void ir_stop_unsupported(ir_subgroup *s, ir_id id);
void ir_note_undefined_use(ir_subgroup *s, uint32_t lane);
/* For a message: `"name"`, or `fallback`. */
const char *ir_quoted_name(ir_machine *machine, ir_id id, const char *fallback);

/* ---- execute.c */

void ir_activate(ir_subgroup *s, ir_mask lanes);
/* Sets `count` lanes at the start of the machine's function, with fresh variables. */
void ir_launch(ir_subgroup *s, uint64_t first, uint32_t count);
/* Sets these lanes at the start of a function. Their variables stay as they are. */
void ir_start_function(ir_subgroup *s, ir_id function, ir_mask lanes);
/* Runs all the machine's subgroups to their end. */
void ir_execute(ir_machine *machine);
/* Gives a by-value parameter its own copy of what it points at. */
void ir_copy_by_value(ir_subgroup *s, ir_id parameter);

/* ---- The instructions. Each of these gives NULL for one of another family. */

ir_handler ir_value_handler(ir_machine *machine, ir_id id);
ir_handler ir_pointer_handler(ir_machine *machine, ir_id id);
ir_handler ir_memory_handler(ir_machine *machine, ir_id id);
ir_handler ir_group_handler(ir_machine *machine, ir_id id);
ir_handler ir_quad_handler(ir_machine *machine, ir_id id);
ir_handler ir_lowered_io_handler(ir_machine *machine, ir_id id);
ir_handler ir_system_value_handler(ir_machine *machine, ir_id id);
ir_handler ir_geometry_handler(ir_machine *machine, ir_id id);
ir_handler ir_ray_handler(ir_machine *machine, ir_id id);
ir_handler ir_lowered_memory_handler(ir_machine *machine, ir_id id);
ir_handler ir_texture_handler(ir_machine *machine, ir_id id);
ir_handler ir_carried_handler(ir_machine *machine, ir_id id);
ir_handler ir_extended_handler(ir_machine *machine, ir_id id);
ir_handler ir_cooperative_handler(ir_machine *machine, ir_id id);

/* carried.c: the opcode that does what one of Intel's integer instructions does, or IR_OP_NONE. */
ir_op ir_lanewise_equivalent(uint32_t opcode);

/* ---- values.c */

void ir_do_nothing(ir_subgroup *s, ir_id id);
/* The result is the first operand's cells. */
void ir_run_copy(ir_subgroup *s, ir_id id);
/* Applies the plan's operation to each cell. */
void ir_run_lanewise(ir_subgroup *s, ir_id id);
/* Cells of the active lanes, or of all. */
void ir_copy_active(const ir_subgroup *s, ir_batch to, ir_batch from, uint32_t cells);
void ir_copy_cells(ir_subgroup *s, ir_id to, uint32_t to_cell, ir_id from, uint32_t from_cell, uint32_t cells);
void ir_fill_cells(ir_subgroup *s, ir_id id, ir_scalar value);
/* Whether all active lanes hold the same. */
bool ir_is_uniform(const ir_subgroup *s, ir_id value);
/* Gives every lane what this one holds. */
void ir_spread_lane(const ir_subgroup *s, ir_id id, uint32_t lane);
void ir_gather_lanes(const ir_subgroup *s, ir_id value, uint32_t lane, ir_lanes *lanes);
/* Adds the entry point's float controls. */
void ir_apply_float_controls(const ir_machine *machine, ir_operation *operation);
/* A lanewise operation whose operands and result are scalars of this shape. */
ir_scalar ir_combine_scalars(ir_machine *machine, ir_op op, ir_shape shape, ir_scalar a, ir_scalar b);

/* ---- pointers.c and memory.c */

ir_pointer ir_read_pointer(const ir_subgroup *s, ir_id value, uint32_t lane);
void ir_write_pointer(const ir_subgroup *s, ir_id value, uint32_t lane, ir_pointer pointer);
/* The pointer, `count` times `stride` bytes further on. */
ir_pointer ir_advance_pointer(const ir_machine *machine, ir_pointer pointer, ir_scalar count, uint64_t stride);
/* The bytes between one pointee of this pointer value and the next. */
uint64_t ir_pointer_stride(ir_machine *machine, ir_id pointer);

/* One lane's way into memory. Offsets count from where its pointer points. */
typedef struct ir_access {
    ir_subgroup *s;
    uint32_t lane;
    bool writes;
    ir_pointer pointer;
    const ir_object *object;
    uint8_t *data, *shadow; /* Of the whole object. Bound memory has no shadow here. */
    uint64_t start, size;
} ir_access;

ir_access ir_open_access(ir_subgroup *s, uint32_t lane, ir_pointer pointer, bool writes);
/* An access that is less aligned than it says would go wrong on a device. */
void ir_require_alignment(const ir_access *access, uint32_t alignment);
ir_scalar ir_load_scalar(const ir_access *access, uint64_t offset, uint32_t size);
void ir_store_scalar(const ir_access *access, uint64_t offset, uint32_t size, ir_scalar value);
/* Loads or stores, as the access says. Cell i is at index i * `step` of `cells`. */
void ir_transfer(const ir_access *access, ir_id type, ir_batch cells, size_t step);
void ir_copy_bytes(const ir_access *to, const ir_access *from, uint64_t size);

/* ---- stages.c */

/* Lists the scalars of an input or output variable. */
void ir_add_ports(ir_machine *machine, ir_id variable);
void ir_feed_inputs(ir_subgroup *s);
uint64_t ir_input_value(const ir_subgroup *s, const ir_port *port, uint32_t lane);
/* Gives a built-in input variable of one scalar another value. */
void ir_change_input(ir_subgroup *s, uint32_t lane, uint32_t built_in, uint64_t bits);
/* Writes a lane's outputs of this stream to place `index` of their bindings. */
void ir_deliver_vertex(ir_subgroup *s, uint32_t lane, uint64_t index, uint32_t stream);
/* The same for an output that no variable declares. */
void ir_deliver_word(ir_subgroup *s, uint32_t lane, uint32_t location, uint64_t index, uint32_t component,
                     uint32_t word);
/* Makes a lane's outputs undefined. */
void ir_forget_outputs(ir_subgroup *s, uint32_t lane);
/* The outputs of a tessellation control shader. */
void ir_collect_patch(ir_subgroup *s, uint64_t patch);
/* For the invocations that returned. */
void ir_collect_outputs(ir_subgroup *s);
void ir_local_id(const ir_subgroup *s, uint32_t lane, uint32_t id[3]);
/* As the shader counts rows. It may be just outside the picture. */
void ir_pixel_of(const ir_subgroup *s, uint32_t lane, uint32_t pixel[2]);

/* ---- lowered_io.c */

/*
 * One of the machine's `stored_outputs`. Gives its port, or NULL if this lane has not stored it. Those of a
 * tessellation control shader are kept by vertex instead of by lane, and its patch's own as vertex 0.
 */
const ir_port *ir_stored_value(const ir_machine *machine, uint32_t index, uint32_t lane, ir_scalar *value);
void ir_forget_stored_outputs(ir_machine *machine, ir_mask lanes);

/* ---- geometry.c and rays.c */

void ir_start_streams(ir_machine *machine);
/* Whether it ends an any-hit shader. ir_end_hit tells the caller that the active lanes do so. */
bool ir_ends_hit(const ir_module *m, ir_id id);
void ir_end_hit(ir_subgroup *s, ir_id id);
/* Plans the entry point too. */
void ir_prepare_resume_shaders(ir_machine *machine, ir_id entry_point);
/* Runs a launched subgroup through all its resume shaders, with its payloads. */
void ir_execute_rays(ir_subgroup *s);

/* ---- lowered_memory.c: a kernel's parameter that has a placement */

/* Gives its address, or its offset in shared memory, which is the `place` to pass. */
uint64_t ir_lowered_argument(ir_machine *machine, ir_id parameter, const ir_binding *binding);
void ir_pass_lowered_argument(ir_subgroup *s, ir_id parameter, uint32_t lane, uint64_t place);

/* ---- quads.c and textures.c */

/* The two lanes whose difference is a derivative. Gives false unless both are active. */
bool ir_quad_neighbours(const ir_subgroup *s, uint32_t lane, uint32_t axis, bool is_coarse, uint32_t pair[2]);
/* A handle has the image's object in its low half, and the sampler's in its high half. */
enum { IR_SAMPLER_SHIFT = 32 };

/* ---- Masks and cells */

static inline bool ir_mask_has(ir_mask mask, uint64_t lane)
{
    return lane < IR_MAX_SUBGROUP_SIZE && mask.word[lane / 64] >> lane % 64 & 1;
}

static inline void ir_mask_add(ir_mask *mask, uint32_t lane)
{
    mask->word[lane / 64] |= (uint64_t)1 << lane % 64;
}

static inline ir_mask ir_mask_or(ir_mask a, ir_mask b)
{
    return (ir_mask){{a.word[0] | b.word[0], a.word[1] | b.word[1]}};
}

static inline ir_mask ir_mask_without(ir_mask a, ir_mask b)
{
    return (ir_mask){{a.word[0] & ~b.word[0], a.word[1] & ~b.word[1]}};
}

static inline bool ir_mask_any(ir_mask mask)
{
    return mask.word[0] | mask.word[1];
}

/* The first `count` lanes. */
static inline ir_mask ir_mask_below(uint32_t count)
{
    return (ir_mask){{ir_bit_mask(count), count > 64 ? ir_bit_mask(count - 64) : 0}};
}

#define IR_FOR_EACH_LANE(s, lane) \
    for (uint32_t lane##_at = 0, lane; lane##_at < (s)->lane_count && ((lane) = (s)->lanes[lane##_at], 1); lane##_at++)

static inline ir_batch ir_batch_from(ir_batch batch, size_t index)
{
    return (ir_batch){batch.bits + index, batch.undefined + index};
}

static inline uint32_t ir_cell_count(const ir_subgroup *s, ir_id value)
{
    return s->machine->plans[value].cells;
}

/* Lane l of cell c is at index c * width + l. */
static inline ir_batch ir_cells(const ir_subgroup *s, ir_id value)
{
    const ir_plan *plan = &s->machine->plans[value];
    return plan->constant.bits ? plan->constant : ir_batch_from(s->cells, (size_t)plan->slot * s->machine->width);
}

/* No one has checked the types of a carried instruction, so the next three check what they are asked for. */
static inline ir_id ir_argument(const ir_subgroup *s, ir_id id, uint32_t index)
{
    if (IR_UNLIKELY(index >= ir_operand_count(s->machine->m, id)))
        ir_stop_malformed(s->machine);
    return ir_operand(s->machine->m, id, index);
}

static inline ir_scalar ir_read(const ir_subgroup *s, ir_id value, uint32_t cell, uint32_t lane)
{
    if (IR_UNLIKELY(cell >= ir_cell_count(s, value)))
        ir_stop_malformed(s->machine);
    ir_batch at = ir_batch_from(ir_cells(s, value), (size_t)cell * s->machine->width + lane);
    return (ir_scalar){*at.bits, *at.undefined};
}

static inline void ir_write(const ir_subgroup *s, ir_id value, uint32_t cell, uint32_t lane, ir_scalar scalar)
{
    if (IR_UNLIKELY(cell >= ir_cell_count(s, value)))
        ir_stop_malformed(s->machine);
    ir_batch at = ir_batch_from(ir_cells(s, value), (size_t)cell * s->machine->width + lane);
    *at.bits = scalar.bits;
    *at.undefined = scalar.undefined;
}

static inline ir_scalar ir_scalar_of(uint64_t bits, bool is_undefined)
{
    return (ir_scalar){bits, is_undefined ? IR_ALL_UNDEFINED : 0};
}

/* An integer, sign-extended. */
static inline ir_scalar ir_read_signed(const ir_subgroup *s, ir_id value, uint32_t cell, uint32_t lane)
{
    ir_scalar scalar = ir_read(s, value, cell, lane);
    uint32_t bits = ir_shape_of(s->machine->m, value).bits;
    return ir_scalar_of((uint64_t)ir_sign_extend(scalar.bits, bits ? bits : 64), scalar.undefined);
}

/* The number in a literal node among the operands. */
static inline uint32_t ir_literal_argument(const ir_subgroup *s, ir_id id, uint32_t index)
{
    ir_id literal = ir_argument(s, id, index);
    if (ir_op_of(s->machine->m, literal) != IR_OP_LITERAL)
        ir_stop_malformed(s->machine);
    return ir_literal(s->machine->m, literal, 0);
}

#endif
