/* Fills a program's table from what is bound to a run. */
#include "text/buffer.h"
#include "llvm/cpu/engine.h"
#include "llvm/cpu/texels.h"

#include <string.h>

enum { LARGEST_INITIALIZER = 1 << 24, R8_SRGB = 15 };

#define FAIL(run, status, ...) ir_fail((run)->context, status, SHALE_NO_OFFSET, __VA_ARGS__)

typedef struct binder {
    ir_run *run;
    const float *linear; /* Shared by all images in sRGB. */
} binder;

static const float *list_linear_values(ir_context *context)
{
    float *values = ir_scratch(context, UINT8_MAX + 1, sizeof *values);
    for (uint32_t i = 0; i <= UINT8_MAX; i++)
        values[i] = (float)ir_texel_decode(R8_SRGB, &(uint8_t){(uint8_t)i}).f[0];
    return values;
}

static void describe_common_image(binder *b, ir_cpu_image *image)
{
    const shale_image *bound = &image->binding.image;
    const uint32_t extents[] = {bound->width, bound->height, bound->depth};
    image->layers = (int32_t)IR_MAX(bound->layers, 1);
    image->levels = (int32_t)IR_MAX(bound->levels, 1);
    for (uint32_t axis = 0; axis < 3; axis++)
        image->size[axis] = (int32_t)IR_MAX(extents[axis], 1);
    for (int32_t level = 0; level + 1 < image->levels; level++) {
        int32_t count = image->layers;
        for (uint32_t axis = 0; axis < 3; axis++)
            count *= IR_MAX(image->size[axis] >> level, 1);
        image->level_starts[level + 1] = image->level_starts[level] + count;
    }
    if (image->layout.encoding == IR_SRGB)
        image->linear = b->linear = b->linear ? b->linear : list_linear_values(b->run->context);
}

static void describe_image(binder *b, ir_cpu_image *image)
{
    shale_image *bound = &image->binding.image;
    for (uint32_t i = 0; image->binding.has_image && i < 2 * (SpvDimSubpassData + 1); i++)
        image->suited_views |= (uint32_t)!ir_image_problem(&(ir_image_view){bound, i / 2, i % 2}) << i;
    bound->height = IR_MAX(bound->height, 1);
    if (!image->suited_views)
        return;
    if (bound->depth <= 1 && bound->samples <= 1 && bound->size < UINT32_MAX)
        image->plain_format = bound->format;
    image->has_floats = ir_texel_class_of(bound->format) == IR_TEXEL_FLOAT;
    image->layout = ir_texel_layout_of(bound->format);
    uint32_t longest = IR_MAX(IR_MAX(bound->width, bound->height), IR_MAX(bound->depth, bound->layers));
    image->is_common = !image->layout.shared_exponent && image->layout.bits[0] <= 32 && bound->samples <= 1 &&
                       longest <= IR_CPU_LONGEST_SIDE && bound->size >= sizeof(uint32_t) && bound->size <= INT32_MAX;
    if (image->is_common)
        describe_common_image(b, image);
}

static ir_cpu_range range_of(binder *b, const ir_binding *binding)
{
    if (binding->kind != IR_BIND_IMAGE)
        return (ir_cpu_range){binding->data, binding->data ? binding->size : 0};
    ir_cpu_image *copy = ir_scratch(b->run->context, 1, sizeof *copy);
    *copy = (ir_cpu_image){.binding = *binding};
    describe_image(b, copy);
    return (ir_cpu_range){copy, 0};
}

static ir_cpu_range list_mapped(binder *b)
{
    const ir_run *run = b->run;
    ir_cpu_range *list = ir_scratch_zeroed(run->context, run->mapped_count + 1, sizeof *list);
    for (uint32_t i = 0; i < run->binding_count; i++)
        if (run->bindings[i].kind == IR_BIND_MAPPED)
            list[run->bindings[i].slot.binding] = range_of(b, &run->bindings[i]);
    return (ir_cpu_range){list, run->mapped_count};
}

/* (addressing mode, is normalized, filter) */
static ir_cpu_range constant_sampler(binder *b, const ir_module *m, ir_id id)
{
    static const shale_address_mode modes[] = {SHALE_ADDRESS_CLAMP_TO_EDGE, SHALE_ADDRESS_CLAMP_TO_EDGE,
                                               SHALE_ADDRESS_CLAMP_TO_BORDER, SHALE_ADDRESS_REPEAT,
                                               SHALE_ADDRESS_MIRRORED_REPEAT};
    uint32_t numbers[3] = {0};
    for (uint32_t i = 0; i < IR_MIN(ir_operand_count(m, id), 3); i++)
        numbers[i] = ir_op_of(m, ir_operand(m, id, i)) == IR_OP_LITERAL ? ir_literal(m, ir_operand(m, id, i), 0) : 0;
    shale_address_mode mode = modes[numbers[0] % IR_COUNT_OF(modes)];
    shale_filter filter = numbers[2] ? SHALE_FILTER_LINEAR : SHALE_FILTER_NEAREST;
    shale_sampler sampler = {filter, filter, .address = {mode, mode, mode}, .unnormalized = !numbers[1]};
    return range_of(b, &(ir_binding){IR_BIND_IMAGE, .has_sampler = true, .sampler = sampler});
}

static void pack(ir_run *run, const ir_module *m, ir_id type, ir_id value, ir_buffer *out)
{
    ir_shape shape = ir_shape_of_type(m, type);
    if (shape.lanes == 1) {
        uint64_t bits = ir_op_of(m, value) == IR_OP_CONSTANT ? ir_constant_bits(m, value) : 0;
        ir_put_bytes(out, (const char *)&bits, shape.kind == IR_KIND_BOOL ? 4 : shape.bits / 8U);
    }
    if (out->length > LARGEST_INITIALIZER)
        FAIL(run, SHALE_ERROR_LIMIT, "a uniform's initializer has over %d bytes", LARGEST_INITIALIZER);
    for (uint32_t i = 0; i < ir_part_count(m, type); i++)
        pack(run, m, ir_part_type(m, type, i),
             ir_op_of(m, value) == IR_OP_COMPOSITE ? ir_operand(m, value, i) : IR_NONE, out);
}

/* One of OpenGL's loose uniforms that is not bound has its initializer, or is 0. */
static ir_cpu_range initial_value(ir_run *run, const ir_module *m, ir_id variable)
{
    ir_id value = ir_operand(m, variable, 0);
    if (ir_op_of(m, value) != IR_OP_CONSTANT && ir_op_of(m, value) != IR_OP_COMPOSITE)
        return (ir_cpu_range){0};
    ir_buffer bytes = {.context = run->context};
    pack(run, m, ir_type_of(m, value), value, &bytes);
    void *copy = ir_scratch(run->context, bytes.length + 1, 1);
    memcpy(copy, ir_buffer_text(&bytes, NULL), bytes.length);
    ir_free(run->context, bytes.text);
    return (ir_cpu_range){copy, bytes.length};
}

static bool bind_set(binder *to, const ir_cpu_resource *r, uint32_t set, ir_cpu_range *table)
{
    const ir_run *run = to->run;
    static const ir_binding_kind kinds[] = {[IR_CPU_BUFFER] = IR_BIND_BUFFER,
                                            [IR_CPU_IMAGE] = IR_BIND_IMAGE,
                                            [IR_CPU_PUSH_CONSTANTS] = IR_BIND_PUSH_CONSTANTS};
    bool is_bound = false;
    for (const ir_binding *b = run->bindings; b && b < run->bindings + run->binding_count; b++) {
        bool is_here = r->kind == IR_CPU_PUSH_CONSTANTS || (b->slot.set == set && b->slot.binding == r->binding);
        if (b->kind == kinds[r->kind] && is_here && b->slot.element < r->count) {
            table[r->first + b->slot.element] = range_of(to, b);
            is_bound = true;
        }
    }
    return is_bound;
}

/* Elements of an array may stay unbound, and are then empty. */
static void bind_resource(binder *b, const ir_module *m, const ir_cpu_resource *r, ir_cpu_range *table)
{
    ir_run *run = b->run;
    bool is_bound = r->other_set != r->set && bind_set(b, r, r->other_set, table);
    if (bind_set(b, r, r->set, table) || is_bound) {
        if (m->addressing_model == SpvAddressingModelPhysical32 && table[r->first].size >> ir_cpu_offset_bits(m))
            FAIL(run, SHALE_ERROR_LIMIT, "a kernel with 32-bit pointers needs buffers of less than 64 MiB");
        return;
    }
    /* OpenGL lets a unit be empty while nothing reads it. */
    if (r->kind == IR_CPU_IMAGE && m->environment == SHALE_ENVIRONMENT_OPENGL)
        return;
    if (r->kind == IR_CPU_PUSH_CONSTANTS)
        FAIL(run, SHALE_ERROR_ARGUMENT, "the shader reads push constants, but none are bound");
    if (ir_op_of(m, r->node) == IR_OP_PARAM)
        FAIL(run, SHALE_ERROR_ARGUMENT, "nothing is bound for the kernel's argument %u", r->binding);
    if (r->set != SHALE_SET_GL_UNIFORMS)
        FAIL(run, SHALE_ERROR_ARGUMENT, "nothing is bound at set %u, binding %u", r->other_set, r->binding);
    table[r->first] = initial_value(run, m, r->node);
}

const ir_cpu_range *ir_cpu_bind_table(ir_run *run, const ir_cpu_program *program)
{
    ir_cpu_range *table = ir_scratch_zeroed(run->context, program->table_size + 1, sizeof *table);
    binder *b = &(binder){.run = run};
    ir_cpu_range no_image = range_of(b, &(ir_binding){.kind = IR_BIND_IMAGE});
    for (uint32_t i = 0; i < program->resources.count; i++) {
        const ir_cpu_resource *r = &program->resources.items[i];
        for (uint32_t k = 0; r->kind == IR_CPU_IMAGE && k < r->count; k++)
            table[r->first + k] = table[r->first + k].data ? table[r->first + k] : no_image;
        if (r->kind == IR_CPU_MAPPED)
            table[r->first] = list_mapped(b);
        else if (r->kind == IR_CPU_CONSTANT_SAMPLER)
            table[r->first] = constant_sampler(b, program->m, r->node);
        else
            bind_resource(b, program->m, r, table);
    }
    return table;
}
