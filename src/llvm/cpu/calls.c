/* What running code calls, from any thread: the interpreter's sampling, and the evaluator for rare arithmetic. */
#include "interp/image.h"
#include "llvm/cpu/program.h"

#include <stdatomic.h>
#include <string.h>

#define FOR_EACH_LANE(lane, lanes)                                                                                \
    for (uint32_t lane##_rest = (lanes), lane; lane##_rest && ((lane) = (uint32_t)__builtin_ctz(lane##_rest), 1); \
         lane##_rest &= lane##_rest - 1)

void ir_cpu_call_evaluator(ir_cpu_program *program, const ir_cpu_range *table, ir_id id, uint32_t lanes,
                           ir_cpu_row *rows)
{
    (void)table;
    FOR_EACH_LANE(lane, lanes)
    {
        ir_lanes operands[IR_MAX_EVALUATED_OPERANDS];
        ir_lanes result = {0};
        for (uint32_t i = 0; i < ir_operand_count(program->m, id); i++) {
            operands[i].lane[0] = rows[IR_CPU_RESULT_ROWS + i][lane];
            operands[i].undefined = 0;
        }
        ir_evaluate(program->m, id, operands, &result);
        rows[0][lane] = result.lane[0];
    }
}

typedef struct source {
    ir_shape shape; /* Without lanes if it is absent. */
    ir_cpu_row *rows;
} source;

typedef struct texture {
    ir_op op;
    source sources[IR_SOURCE_COUNT];
    ir_shape texel;
    bool is_multisampled, needs_sampler;
    ir_image_view view;
    const shale_sampler *sampler;
    uint32_t axes, lane;
} texture;

static texture describe(const ir_module *m, ir_id id, ir_cpu_row *rows)
{
    texture t = {.op = ir_op_of(m, id), .texel = ir_shape_of(m, id)};
    rows += IR_CPU_RESULT_ROWS;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_shape shape = ir_shape_of(m, ir_operand(m, id, i));
        uint32_t role = t.op >= IR_OP_SAMPLE ? ir_literal(m, id, i + 1) : i < 2 ? i : IR_SOURCE_SAMPLE;
        t.sources[role] = (source){shape, rows};
        rows += IR_MAX(shape.lanes, 1U);
    }
    if (t.op == IR_OP_IMAGE_WRITE)
        t.texel = t.sources[IR_SOURCE_TEXEL].shape;
    ir_id type = ir_type_of(m, ir_operand(m, id, 0));
    t.needs_sampler = ir_op_of(m, type) == IR_OP_TYPE_SAMPLED_IMAGE;
    type = ir_op_of(m, type) == IR_OP_TYPE_IMAGE ? type : ir_operand(m, type, 0);
    t.view = (ir_image_view){NULL, ir_literal(m, type, 0), ir_literal(m, type, 2)};
    t.is_multisampled = ir_literal(m, type, 3);
    t.axes = t.view.dim == SpvDimCube ? 3 : ir_image_axes(&t.view);
    return t;
}

/* Gives NULL, or what is wrong. */
static const char *open_image(texture *t, const ir_cpu_range *table, uint32_t handle)
{
    const ir_binding *image = table[handle & UINT16_MAX].data;
    const ir_binding *sampler = table[handle >> IR_CPU_SAMPLER_SHIFT].data;
    t->view.image = &image->image;
    t->sampler = &sampler->sampler;
    if (!image->has_image)
        return "none is bound";
    if (t->needs_sampler && !sampler->has_sampler)
        return "it has no sampler";
    bool has_floats = ir_texel_class_of(image->image.format) == IR_TEXEL_FLOAT;
    if (t->op >= IR_OP_SAMPLE && has_floats != (t->texel.kind == IR_KIND_FLOAT))
        return has_floats ? "it holds floats, but integers are needed" : "it holds integers, but floats are needed";
    return ir_image_problem(&t->view);
}

static int64_t read_integer(const texture *t, ir_texture_source role, uint32_t component)
{
    const int64_t far = (int64_t)1 << 40; /* Outside every image, and safe to add to. */
    source s = t->sources[role];
    if (component >= s.shape.lanes)
        return 0;
    bool is_offset = role == IR_SOURCE_OFFSET || role == IR_SOURCE_CONST_OFFSET;
    bool is_unsigned = s.shape.bits == 16 && !(s.shape.traits & IR_TYPE_SIGNED) && !is_offset;
    int64_t value = ir_sign_extend(s.rows[component][t->lane], is_unsigned ? 64 : s.shape.bits);
    return IR_MAX(IR_MIN(value, far), -far);
}

static double read_number(const texture *t, ir_texture_source role, uint32_t component)
{
    source s = t->sources[role];
    if (s.shape.kind != IR_KIND_FLOAT || component >= s.shape.lanes)
        return (double)read_integer(t, role, component);
    return ir_float_value(s.rows[component][t->lane], s.shape.bits);
}

static int32_t read_offset(const texture *t, uint32_t axis)
{
    return (int32_t)(read_integer(t, IR_SOURCE_CONST_OFFSET, axis) + read_integer(t, IR_SOURCE_OFFSET, axis));
}

/* One level of detail serves a whole quad. */
static double slope(texture *t, uint32_t axis, uint32_t direction)
{
    uint32_t own = t->lane;
    t->lane = own & ~3U;
    double before = read_number(t, IR_SOURCE_COORDINATE, axis);
    t->lane |= 1U << direction;
    double after = read_number(t, IR_SOURCE_COORDINATE, axis);
    t->lane = own;
    return after - before;
}

static ir_sample_request read_request(texture *t)
{
    bool is_implicit = t->op == IR_OP_SAMPLE || t->op == IR_OP_IMAGE_LOD;
    ir_sample_request request = {.has_gradients = is_implicit || t->sources[IR_SOURCE_DDX].rows,
                                 .has_min_lod = t->sources[IR_SOURCE_MIN_LOD].rows,
                                 .has_reference = t->sources[IR_SOURCE_COMPARATOR].rows,
                                 .lod = read_number(t, IR_SOURCE_LOD, 0),
                                 .bias = read_number(t, IR_SOURCE_BIAS, 0),
                                 .min_lod = read_number(t, IR_SOURCE_MIN_LOD, 0),
                                 .reference = read_number(t, IR_SOURCE_COMPARATOR, 0)};
    for (uint32_t axis = 0; axis < t->axes; axis++) {
        request.coordinate[axis] = read_number(t, IR_SOURCE_COORDINATE, axis);
        request.offset[axis] = read_offset(t, axis);
        request.dx[axis] = is_implicit ? slope(t, axis, 0) : read_number(t, IR_SOURCE_DDX, axis);
        request.dy[axis] = is_implicit ? slope(t, axis, 1) : read_number(t, IR_SOURCE_DDY, axis);
    }
    if (t->view.arrayed && t->op != IR_OP_IMAGE_LOD)
        request.coordinate[t->axes] = read_number(t, IR_SOURCE_COORDINATE, t->axes);
    return request;
}

static ir_texel_position read_position(const texture *t)
{
    ir_texel_position position = {.level = read_integer(t, IR_SOURCE_LOD, 0),
                                  .sample = t->is_multisampled ? read_integer(t, IR_SOURCE_SAMPLE, 0) : 0};
    for (uint32_t axis = 0; axis < IR_MIN(t->axes + t->view.arrayed, 3); axis++)
        position.coordinate[axis] = read_integer(t, IR_SOURCE_COORDINATE, axis) + read_offset(t, axis);
    return position;
}

static ir_texel sample(texture *t)
{
    ir_sample_request request = read_request(t);
    ir_texel texel = {.u = {0}};
    if (t->op == IR_OP_IMAGE_LOD)
        ir_image_query_lod(&t->view, t->sampler, &request, texel.f);
    else if (t->op == IR_OP_GATHER)
        texel = ir_image_gather(&t->view, t->sampler, &request, (uint32_t)read_integer(t, IR_SOURCE_COMPONENT, 0) % 4,
                                NULL);
    else
        texel = ir_image_sample(&t->view, t->sampler, &request);
    return texel;
}

static ir_texel access_texel(const texture *t)
{
    ir_texel_position position = read_position(t);
    ir_texel texel = {.u = {0}};
    if (t->op == IR_OP_TEXEL_POINTER) {
        const uint8_t *bytes = ir_image_address(&t->view, &position);
        texel.u[0] = bytes ? IR_MIN((uint64_t)(bytes - (const uint8_t *)t->view.image->data), UINT32_MAX) : UINT32_MAX;
    } else if (t->op == IR_OP_IMAGE_WRITE) {
        bool is_signed = ir_texel_class_of(t->view.image->format) == IR_TEXEL_SINT;
        for (uint32_t i = 0; i < IR_MIN(t->texel.lanes, 4U); i++) {
            uint64_t bits = t->sources[IR_SOURCE_TEXEL].rows[i][t->lane];
            if (t->texel.kind == IR_KIND_FLOAT)
                texel.f[i] = ir_float_value(bits, t->texel.bits);
            else
                texel.u[i] = is_signed ? (uint64_t)ir_sign_extend(bits, t->texel.bits) : bits;
        }
        ir_image_write(&t->view, &position, &texel);
    } else {
        ir_image_read(&t->view, &position, &texel);
    }
    return texel;
}

static ir_texel query(const texture *t)
{
    uint32_t answer[4] = {t->op == IR_OP_IMAGE_LEVELS ? ir_image_levels(&t->view) : ir_image_samples(&t->view)};
    if (t->op == IR_OP_IMAGE_SIZE || t->op == IR_OP_IMAGE_SIZE_LOD)
        ir_image_query_size(&t->view, read_integer(t, IR_SOURCE_COORDINATE, 0), answer);
    return (ir_texel){.u = {answer[0], answer[1], answer[2], answer[3]}};
}

void ir_cpu_call_texture(ir_cpu_program *program, const ir_cpu_range *table, ir_id id, uint32_t lanes, ir_cpu_row *rows)
{
    texture t = describe(program->m, id, rows);
    uint64_t opened = UINT64_MAX;
    const char *problem = NULL;
    for (uint32_t i = 0; i < IR_CPU_RESULT_ROWS; i++)
        memset(rows[i], t.op == IR_OP_TEXEL_POINTER ? 0xFF : 0, program->width * sizeof **rows);
    FOR_EACH_LANE(lane, lanes)
    {
        uint64_t handle = t.sources[IR_SOURCE_IMAGE].rows[0][lane];
        problem = handle == opened ? problem : open_image(&t, table, (uint32_t)handle);
        opened = handle;
        if (problem) {
            atomic_store(&program->problem, problem);
            continue;
        }
        t.lane = lane;
        ir_texel texel = t.op < IR_OP_IMAGE_LOD                               ? query(&t)
                         : t.op == IR_OP_TEXEL_POINTER || t.op >= IR_OP_FETCH ? access_texel(&t)
                                                                              : sample(&t);
        for (uint32_t i = 0; t.op != IR_OP_IMAGE_WRITE && i < IR_MAX(t.texel.lanes, 1U); i++)
            rows[i][lane] = t.texel.kind == IR_KIND_FLOAT ? ir_float_bits(texel.f[i], t.texel.bits) : texel.u[i];
    }
}
