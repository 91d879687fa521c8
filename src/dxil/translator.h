/* What the files of the back end share. Every value of the IR becomes a scalar of LLVM for each of its lanes. */
#ifndef IR_DXIL_TRANSLATOR_H
#define IR_DXIL_TRANSLATOR_H

#include "analysis/float_freedoms.h"
#include "dxil/bitcode.h"
#include "dxil/dxil.h"
#include "ir/constants.h"
#include "ir/control.h"
#include "ir/io.h"
#include "ir/memory.h"
#include "ir/stages.h"

/* The shader flags of the metadata. */
enum dx_feature {
    DX_DOUBLES = 1 << 2,
    DX_EARLY_TESTS = 1 << 3,
    DX_RAW_BUFFERS = 1 << 4,
    DX_LOW_PRECISION = 1 << 5,
    DX_MORE_DOUBLES = 1 << 6,
    DX_EARLY_LAYER = 1 << 9,
    DX_STENCIL = 1 << 11,
    DX_TILED_RESOURCES = 1 << 12,
    DX_TYPED_LOADS = 1 << 13,
    DX_MANY_UAVS = 1 << 15,
    DX_UAVS_EVERYWHERE = 1 << 16,
    DX_ORDERED_VIEWS = 1 << 18,
    DX_WAVES = 1 << 19,
    DX_INT64 = 1 << 20,
    DX_BARYCENTRICS = 1 << 22,
    DX_NATIVE_16 = 1 << 23,
    DX_SHADING_RATE = 1 << 24,
    DX_TYPED_ATOMIC64 = 1 << 27
};

typedef enum dx_class {
#define DX_CLASS(id, ...) DX_##id,
#include "dxil/operations.def"
#undef DX_CLASS
    DX_CLASS_COUNT
} dx_class;

/* The numbers in the next enums are the format's own. */
typedef enum dx_stage { DX_PIXEL, DX_VERTEX, DX_GEOMETRY, DX_HULL, DX_DOMAIN, DX_COMPUTE } dx_stage;
typedef enum dx_view { DX_SRV, DX_UAV, DX_CBV, DX_SAMPLER, DX_VIEW_COUNT } dx_view;
enum { DX_SINT = 4, DX_UINT, DX_SINT64, DX_UINT64, DX_FLOAT = 9, DX_SNORM = 13, DX_UNORM };
enum { DX_ISOLINES = 1, DX_TRIANGLES, DX_QUADS };
enum {
    DX_NO_INTERPOLATION,
    DX_FLAT,
    DX_LINEAR,
    DX_CENTROID,
    DX_SCREEN,
    DX_SCREEN_CENTROID,
    DX_SAMPLED,
    DX_SCREEN_SAMPLED
};
enum { DX_SYNC = 1, DX_FENCE_DEVICE = 2, DX_FENCE_GROUP = 4, DX_FENCE_SHARED = 8 };

typedef enum dx_shape {
    DX_1D = 1,
    DX_2D,
    DX_2D_MULTISAMPLED,
    DX_3D,
    DX_CUBE,
    DX_1D_ARRAY,
    DX_2D_ARRAY,
    DX_2D_MULTISAMPLED_ARRAY,
    DX_CUBE_ARRAY,
    DX_TYPED_BUFFER,
    DX_RAW_BUFFER,
    DX_CONSTANT_BUFFER = 13,
    DX_SAMPLER_STATE
} dx_shape;

typedef struct dx_resource {
    shale_dxil_resource mapping;
    dx_view view;
    dx_shape shape;
    uint32_t id;                    /* Among those of its view. */
    uint32_t component, components; /* Of a texel. */
    uint32_t size;                  /* Of a constant buffer. */
    bool is_coherent, is_ordered, compares, has_atomic64;
    bc_value binding, properties; /* From shader model 6.6 on. */
} dx_resource;

typedef enum dx_semantic {
    DX_GENERIC,
    DX_VERTEX_ID,
    DX_INSTANCE_ID,
    DX_POSITION,
    DX_LAYER,
    DX_VIEWPORT,
    DX_CLIP,
    DX_CULL,
    DX_PRIMITIVE = 10,
    DX_SAMPLE_ID = 12,
    DX_FRONT_FACE,
    DX_SAMPLE_MASK,
    DX_TARGET = 16,
    DX_DEPTH,
    DX_STENCIL_REFERENCE = 20,
    DX_OUTER_LEVEL = 25,
    DX_INNER_LEVEL,
    DX_BARYCENTRIC = 28,
    DX_RATE
} dx_semantic;

enum { DX_INPUTS, DX_OUTPUTS, DX_PATCH, DX_SIGNATURE_COUNT };
enum { DX_ROWS = 32, DX_NO_ROW = 255, DX_MOST_RESOURCES = 4096 };

/* Only tessellation levels have several rows. */
typedef struct dx_element {
    const char *name;
    uint8_t semantic, index, component, interpolation;
    uint8_t row, rows, column, columns;
    uint8_t stream;
    uint8_t used;   /* A bit for each column that is read or written. */
    uint32_t place; /* Of its first word: see ir_dx_place. */
} dx_element;

typedef struct dx_signature {
    IR_ARRAY(dx_element) elements;
    ir_map words; /* From a place to 1 + the element * 4 + its column or row. */
    uint32_t end; /* Past the last place of a location. */
} dx_signature;

/* One run through the entry point. A hull shader has one for each vertex. */
typedef struct dx_invocation {
    uint32_t *slots; /* By id: where a value's lanes, or a target's blocks, are in the translator's `lanes`. */
    bc_value scratch;
    bc_value id;
    bc_block end; /* Where a return goes, if not out of the function. */
} dx_invocation;

typedef struct dx_translator {
    bc_module b;
    ir_module *m;
    const shale_dxil_options *options;
    ir_id entry_point, function;
    ir_id current; /* The instruction that a refusal is about. */
    dx_stage stage;
    uint32_t model; /* From 60 to 66 */
    uint32_t features;
    bool needs_validator_8; /* Else it claims version 1.7, which more validators know. */

    uint32_t group_size[3];
    uint32_t input_vertices, output_vertices;
    uint32_t domain, partitioning, input_primitive, output_primitive, streams, instances;
    bool runs_per_sample, reads_outputs, writes_patch;

    IR_ARRAY(dx_resource) resources;
    uint32_t resource_counts[DX_VIEW_COUNT];
    ir_map resource_of_variable, handles;
    dx_signature signatures[DX_SIGNATURE_COUNT];

    bc_value main, patch_function, shared, constants;
    bc_value outputs; /* In a hull shader, an array that holds those of the whole patch. */
    bc_value functions[DX_CLASS_COUNT][BC_F64 + 1];
    ir_map structs;
    ir_words lanes;
    dx_invocation invocation;
    ir_float_freedoms freedoms;
} dx_translator;

/* ---- values.c */

IR_COLD _Noreturn void ir_dx_refuse(const dx_translator *t, const char *format, ...) IR_PRINTF(2, 3);
/* Refuses `what` below that shader model. */
void ir_dx_require(const dx_translator *t, uint32_t model, const char *what);
void ir_dx_require_derivatives(dx_translator *t);

/* Of a lane of this type. An 8-bit number is held in 32 bits, with zeros above it. */
bc_type ir_dx_type(const dx_translator *t, ir_id type);
/* What is undefined reads as 0, since the validator refuses to read `undef`. */
bc_value ir_dx_lane(dx_translator *t, ir_id value, uint32_t lane);
void ir_dx_define(dx_translator *t, ir_id id, const bc_value *lanes, uint32_t count);

bc_value ir_dx_u32(dx_translator *t, uint32_t value);
bc_value ir_dx_binary(dx_translator *t, uint32_t op, bc_value a, bc_value b);
bc_value ir_dx_binary_with(dx_translator *t, uint32_t op, bc_value a, uint64_t bits);
bc_value ir_dx_compare(dx_translator *t, uint32_t predicate, bc_value a, bc_value b);
bc_value ir_dx_select(dx_translator *t, bc_value condition, bc_value if_true, bc_value if_false);
bc_value ir_dx_cast(dx_translator *t, uint32_t op, bc_type type, bc_value value);
/* Between integers, or between floats, of any width. */
bc_value ir_dx_resize(dx_translator *t, bc_type type, bc_value value, bool is_signed);
bc_value ir_dx_extract(dx_translator *t, bc_type type, bc_value result, uint32_t index);
/* The bits of a number as one `i32`, or two. Gives how many. */
uint32_t ir_dx_to_words(dx_translator *t, bc_value value, bc_value *words);
bc_value ir_dx_from_words(dx_translator *t, bc_type type, const bc_value *words);

/* The type that a letter of operations.def stands for. */
bc_type ir_dx_named_type(dx_translator *t, char letter, bc_type overload);
/* `opcode` is 0 for the class's own. Arguments that are 0, or left out at the end, are `undef`. */
bc_value ir_dx_call(dx_translator *t, dx_class class, uint32_t opcode, bc_type overload, const bc_value *arguments,
                    uint32_t count);
#define DX_CALL(t, class, overload, ...) ir_dx_call(t, DX_##class, 0, overload, BC_LIST(__VA_ARGS__))
#define DX_QUERY(t, class, overload) ir_dx_call(t, DX_##class, 0, overload, NULL, 0)

static inline bc_value dx_u8(dx_translator *t, uint32_t value)
{
    return ir_bc_scalar(&t->b, BC_I8, value);
}

static inline bc_value dx_bool(dx_translator *t, bool value)
{
    return ir_bc_scalar(&t->b, BC_I1, value);
}

static inline bc_value dx_operand(dx_translator *t, ir_id id, uint32_t index)
{
    return ir_dx_lane(t, ir_operand(t->m, id, index), 0);
}

/* An index, which may have any width, as an `i32`. */
static inline bc_value dx_index(dx_translator *t, ir_id value)
{
    return ir_dx_resize(t, BC_I32, ir_dx_lane(t, value, 0), false);
}

enum { DX_ONE = 0x3F800000, DX_HALF = 0x3F000000 };

/* ---- These translate an instruction of their kind into `lanes`, which has room for twice IR_MAX_LANES. */

/* Gives false for what is none of its kind. */
bool ir_dx_arithmetic(dx_translator *t, ir_id id, bc_value *lanes);
void ir_dx_memory(dx_translator *t, ir_id id, bc_value *lanes);
void ir_dx_texture(dx_translator *t, ir_id id, bc_value *lanes);
void ir_dx_io(dx_translator *t, ir_id id, bc_value *lanes);
void ir_dx_system_value(dx_translator *t, ir_id id, bc_value *lanes);
void ir_dx_wave(dx_translator *t, ir_id id, bc_value *lanes);

/* ---- flow.c */

/* From `first` up to `end`, or to the end of its region. Gives false if control does not get there. */
bool ir_dx_translate(dx_translator *t, ir_id first, ir_id end);

/* ---- resources.c */

static inline uint32_t dx_last_register(const shale_dxil_resource *r)
{
    return r->count ? r->place.first_register + r->count - 1 : UINT32_MAX;
}

typedef struct dx_handle {
    bc_value value;
    uint32_t resource;
} dx_handle;

/* Of an image, a pointer to one, or a buffer's index. */
dx_handle ir_dx_handle(dx_translator *t, ir_id value);
bc_value ir_dx_sampler(dx_translator *t, ir_id sampled_image, bool compares);
dx_handle ir_dx_system_buffer(dx_translator *t);
void ir_dx_finish_resources(dx_translator *t);

/* ---- memory.c */

/* In the prologue. */
bc_value ir_dx_local_array(dx_translator *t, uint32_t words);
bc_value ir_dx_load_word(dx_translator *t, bc_value array, bc_value index);
void ir_dx_store_word(dx_translator *t, bc_value array, bc_value index, bc_value word);
bc_value ir_dx_load_system_word(dx_translator *t, uint32_t offset);
/* `arguments` are three coordinates, the value and the comparator. Without a view, it is on shared memory. */
bc_value ir_dx_atomic(dx_translator *t, dx_handle view, ir_atomic atomic, bc_value *arguments, ir_id scope,
                      ir_id semantics);
/* Unless `mask` is all ones, only if the semantics have one of its orders. */
void ir_dx_fence(dx_translator *t, ir_id scope, ir_id semantics, uint32_t mask, bool synchronizes);
void ir_dx_clear_shared(dx_translator *t);

/* ---- signatures.c */

/* A number for a word of a vertex or a patch, which rises by 1 along a compact array and by 4 with each location. */
uint32_t ir_dx_place(ir_io io);
uint32_t ir_dx_built_in_place(uint32_t built_in);
void ir_dx_declare_signatures(dx_translator *t, const ir_module *partner, ir_id partner_entry);

/* ---- io.c */

/* The built-in whose element of the signature a system value is made from. */
uint32_t ir_dx_source_of(uint32_t built_in);
/* A hull shader's function stores its part of `outputs`; any other stores 0 in what it has not written. */
void ir_dx_finish_outputs(dx_translator *t, bc_value vertex);

/* ---- metadata.c and container.c */

void ir_dx_add_metadata(dx_translator *t);
ir_dxil ir_dx_write_container(dx_translator *t);

#endif
