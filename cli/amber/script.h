/*
 * What AmberScript and VkScript share. A script's commands take effect as they are read, since every name is declared
 * before its use.
 */
#ifndef CLI_AMBER_SCRIPT_H
#define CLI_AMBER_SCRIPT_H

#include "amber/amber.h"
#include "amber/words.h"

typedef enum object_kind { OBJECT_SHADER, OBJECT_BUFFER, OBJECT_SAMPLER, OBJECT_PIPELINE, OBJECT_FILE } object_kind;

typedef struct script_object {
    object_kind kind;
    const char *name;
    void *object;
} script_object;

typedef struct script {
    words in;
    run_settings settings;
    script_object *objects;
    size_t object_count;
    size_t expectations, failures;
} script;

/* ---- script.c */

void amberscript_run(script *s);
void vkscript_run(script *s);

_Noreturn void script_unsupported(const script *s, const char *what);

/* These take the name from the script. */
void *script_declare(script *s, object_kind kind, size_t size);
void *script_find(script *s, object_kind kind);
const char *script_file_path(script *s);

/* Takes the name of a feature, a property or an extension, and fails unless the interpreter has it. */
void script_require(script *s);

/* ---- buffer.c */

/* A scalar, a vector, a matrix or a texel. */
typedef struct data_type {
    scalar_type scalar;
    uint32_t rows, columns;
    uint32_t padded_rows;
    shale_texel_format format; /* Or SHALE_TEXEL_UNDEFINED. */
    uint8_t channels;          /* A bit for each of R, G, B and A that the format has. */
} data_type;

typedef struct buffer {
    const char *name;
    data_type type;
    byte_string bytes;
    shale_image image; /* Only the extents and counts; the width is 0 for a plain buffer. */
} buffer;

typedef struct value_list {
    uint64_t *bits;
    size_t count;
} value_list;

data_type data_type_make(scalar_type scalar, uint32_t rows, uint32_t columns, bool pad_to_four);
size_t data_type_size(const data_type *type);
/* Where the index-th number of an array of this type lies. */
size_t data_type_offset(const data_type *type, size_t index);

uint64_t read_value(words *w, scalar_type type);
/* At least one, up to the end of the line. */
value_list read_values(words *w, scalar_type type);
void store_values(const data_type *type, value_list values, uint8_t *bytes);

/* The buffer as an image, or as a row of texels if it has no extents. */
shale_image buffer_image(const script *s, const buffer *b);

/* These follow their keyword. */
void declare_buffer(script *s);
void declare_image(script *s);
void copy_buffer(script *s);

/* ---- shader.c */

typedef enum shader_format { FORMAT_GLSL, FORMAT_HLSL, FORMAT_ASSEMBLY, FORMAT_HEX, FORMAT_BINARY } shader_format;

typedef struct shader {
    place where;      /* The line before the source's first. */
    const char *path; /* Of the source, if it is not in the script. */
    shader_format format;
    const char *environment; /* As TARGET_ENV gives it. */
    byte_string source;
    byte_string spirv; /* Once it is needed. */
} shader;

byte_string shader_compile(shader *sh, const char *entry_point);
byte_string shader_run_spirv_opt(const shader *sh, const char *const *passes, size_t count);

/* ---- pipeline.c */

typedef enum binding_kind { BINDING_BUFFER, BINDING_IMAGE, BINDING_SAMPLER } binding_kind;

typedef struct binding {
    binding_kind kind;
    shale_slot slot;
    buffer *buffer;
    const shale_sampler *sampler;
    size_t offset, range; /* A range of 0 runs to the end. */
    uint32_t base_level;
} binding;

typedef struct specialization {
    uint32_t id, bits;
} specialization;

typedef struct pipeline {
    shader *shader;
    const char *entry_point;
    specialization *specializations;
    size_t specialization_count;
    const char **spirv_opt_passes;
    size_t spirv_opt_pass_count;
    binding *bindings;
    size_t binding_count;
    const buffer *push_constants;
    uint32_t subgroup_size; /* Or 0 for any. */

    shale_module *module; /* These two are made at the first dispatch. */
    shale_run *run;
} pipeline;

/* Takes the three counts of workgroups from the script. */
void pipeline_dispatch(script *s, pipeline *p);
void pipeline_release(pipeline *p);

/* ---- declare_pipeline.c. These follow their keyword. */

void declare_sampler(script *s);
void declare_pipeline(script *s);
void derive_pipeline(script *s);

/* ---- expect.c */

typedef enum comparison { COMPARE_EQ, COMPARE_NE, COMPARE_LT, COMPARE_LE, COMPARE_GT, COMPARE_GE } comparison;

/* One for all components, or one for each. With none, integers must be equal and floats all but equal. */
typedef struct tolerances {
    double amount[4];
    bool is_percent[4];
    size_t count;
} tolerances;

tolerances read_tolerances(words *w);

/* Takes the values from the rest of the line. */
void expect_values(script *s, const buffer *b, const data_type *type, size_t offset, comparison how,
                   const tolerances *within);
/* Follows EXPECT. */
void expect(script *s);

#endif
