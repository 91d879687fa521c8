/* What running code calls, from any thread: the interpreter's sampling, and the evaluator for rare arithmetic. */
#include "llvm/cpu/texels.h"

#include <stdatomic.h>
#include <string.h>

static inline void copy_lanes(uint8_t *stage, uint8_t *data, uint64_t size, uint32_t first, uint32_t form,
                              uint32_t lanes, bool fills)
{
    uint32_t stride = form >> IR_CPU_STRIDE_SHIFT;
    uint32_t bytes = form & ((1U << IR_CPU_STRIDE_SHIFT) - 1);
    IR_CPU_FOR_EACH_LANE(lane, lanes) {
        uint32_t offset = first + lane * stride;
        uint8_t *own = stage + lane * stride;
        if ((uint64_t)offset + bytes > IR_MIN(size, UINT32_MAX)) {
            memset(own, 0, bytes);
            continue;
        }
        uint8_t *to = fills ? own : data + offset;
        const uint8_t *from = fills ? data + offset : own;
        if (bytes == 4)
            memcpy(to, from, 4);
        else if (bytes == 16)
            memcpy(to, from, 16);
        else
            memcpy(to, from, bytes);
    }
}

void ir_cpu_fill_stage(uint8_t *stage, uint8_t *data, uint64_t size, uint32_t first, uint32_t form, uint32_t lanes)
{
    copy_lanes(stage, data, size, first, form, lanes, true);
}

void ir_cpu_empty_stage(uint8_t *stage, uint8_t *data, uint64_t size, uint32_t first, uint32_t form, uint32_t lanes)
{
    copy_lanes(stage, data, size, first, form, lanes, false);
}

static inline void scatter(const uint8_t *stage, uint8_t *data, uint64_t size, uint32_t bytes, uint32_t lanes)
{
    size = IR_MIN(size, UINT32_MAX);
    IR_CPU_FOR_EACH_LANE(lane, lanes) {
        uint32_t offset;
        memcpy(&offset, stage + IR_CPU_STAGE_SIZE / 2 + lane * sizeof offset, sizeof offset);
        if ((uint64_t)offset + bytes <= size)
            memcpy(data + offset, stage + (size_t)lane * bytes, bytes);
    }
}

void ir_cpu_scatter_stage(const uint8_t *stage, uint8_t *data, uint64_t size, uint32_t bytes, uint32_t lanes)
{
    if (bytes == 4)
        scatter(stage, data, size, 4, lanes);
    else if (bytes == 16)
        scatter(stage, data, size, 16, lanes);
    else
        scatter(stage, data, size, bytes, lanes);
}

static uint64_t get(const ir_cpu_row *row, ir_shape shape, uint32_t lane)
{
    return shape.bits > 32 ? row->wide[lane] : row->narrow[lane];
}

static void set(ir_cpu_row *row, ir_shape shape, uint32_t lane, uint64_t bits)
{
    if (shape.bits > 32)
        row->wide[lane] = bits;
    else
        row->narrow[lane] = (uint32_t)bits;
}

void ir_cpu_call_evaluator(ir_cpu_program *program, const ir_cpu_range *table, ir_id id, uint32_t lanes,
                           ir_cpu_row *rows)
{
    (void)table;
    IR_CPU_FOR_EACH_LANE(lane, lanes) {
        ir_lanes operands[IR_MAX_EVALUATED_OPERANDS];
        ir_lanes result = {0};
        for (uint32_t i = 0; i < ir_operand_count(program->m, id); i++) {
            operands[i].lane[0] =
                get(&rows[IR_CPU_RESULT_ROWS + i], ir_shape_of(program->m, ir_operand(program->m, id, i)), lane);
            operands[i].undefined = 0;
        }
        ir_evaluate(program->m, id, operands, &result);
        set(rows, ir_shape_of(program->m, id), lane, result.lane[0]);
    }
}

static bool is_common(const ir_cpu_site *site)
{
    bool samples = site->op >= IR_OP_SAMPLE && site->op <= IR_OP_GATHER;
    bool fits = site->op == IR_OP_TEXEL_POINTER || (site->op >= IR_OP_SAMPLE && site->texel.bits == 32);
    for (uint32_t role = IR_SOURCE_COORDINATE; role < IR_SOURCE_COUNT; role++) {
        ir_shape shape = site->sources[role].shape;
        bool is_real = samples && role != IR_SOURCE_COMPONENT && role != site->offset;
        fits &=
            !shape.lanes || (shape.bits == 32 && (role == IR_SOURCE_TEXEL || is_real == (shape.kind == IR_KIND_FLOAT)));
    }
    return fits && !site->is_multisampled && (site->offset == IR_SOURCE_OFFSET || !site->sources[IR_SOURCE_OFFSET].row);
}

ir_cpu_site ir_cpu_describe_site(const ir_module *m, ir_id id)
{
    ir_cpu_site site = {.op = ir_op_of(m, id), .texel = ir_shape_of(m, id)};
    for (uint32_t i = 0, row = IR_CPU_RESULT_ROWS; i < ir_operand_count(m, id); i++) {
        ir_shape shape = ir_shape_of(m, ir_operand(m, id, i));
        uint32_t role = site.op >= IR_OP_SAMPLE ? ir_literal(m, id, i + 1) : i < 2 ? i : IR_SOURCE_SAMPLE;
        site.sources[role] = (ir_cpu_source){shape, row};
        row += IR_MAX(shape.lanes, 1U);
    }
    site.offset = site.sources[IR_SOURCE_CONST_OFFSET].row ? IR_SOURCE_CONST_OFFSET : IR_SOURCE_OFFSET;
    if (site.op == IR_OP_IMAGE_WRITE)
        site.texel = site.sources[IR_SOURCE_TEXEL].shape;
    ir_id type = ir_type_of(m, ir_operand(m, id, 0));
    site.needs_sampler = ir_op_of(m, type) == IR_OP_TYPE_SAMPLED_IMAGE;
    type = ir_op_of(m, type) == IR_OP_TYPE_IMAGE ? type : ir_operand(m, type, 0);
    site.dim = ir_literal(m, type, 0) > SpvDimSubpassData ? SpvDim2D : ir_literal(m, type, 0);
    site.is_arrayed = ir_literal(m, type, 2);
    site.is_multisampled = ir_literal(m, type, 3);
    site.axes = site.dim == SpvDimCube ? 3 : ir_image_axes(&(ir_image_view){.dim = site.dim});
    ir_id component = site.op == IR_OP_GATHER ? ir_texture_operand(m, id, IR_SOURCE_COMPONENT) : IR_NONE;
    site.is_common =
        is_common(&site) &&
        (site.op != IR_OP_GATHER || site.dim == SpvDim2D || site.dim == SpvDimCube || site.dim == SpvDimRect) &&
        (!component || ir_is_known(m, component));
    return site;
}

/* One lane, for the interpreter's code. */
typedef struct texture {
    const ir_cpu_site *site;
    ir_cpu_row *rows;
    ir_image_view view;
    const shale_sampler *sampler;
    uint32_t lane;
} texture;

static int64_t read_integer(const texture *t, ir_texture_source role, uint32_t component)
{
    const int64_t far = (int64_t)1 << 40; /* Outside every image, and safe to add to. */
    ir_cpu_source s = t->site->sources[role];
    if (component >= s.shape.lanes)
        return 0;
    bool is_offset = role == IR_SOURCE_OFFSET || role == IR_SOURCE_CONST_OFFSET;
    bool is_unsigned = s.shape.bits == 16 && !(s.shape.traits & IR_TYPE_SIGNED) && !is_offset;
    int64_t value = ir_sign_extend(get(&t->rows[s.row + component], s.shape, t->lane), is_unsigned ? 64 : s.shape.bits);
    return IR_MAX(IR_MIN(value, far), -far);
}

static double read_number(const texture *t, ir_texture_source role, uint32_t component)
{
    ir_cpu_source s = t->site->sources[role];
    if (s.shape.kind != IR_KIND_FLOAT || component >= s.shape.lanes)
        return (double)read_integer(t, role, component);
    return ir_float_value(get(&t->rows[s.row + component], s.shape, t->lane), s.shape.bits);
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
    bool is_implicit = t->site->op == IR_OP_SAMPLE || t->site->op == IR_OP_IMAGE_LOD;
    ir_sample_request request = {.has_gradients = is_implicit || t->site->sources[IR_SOURCE_DDX].row,
                                 .has_min_lod = t->site->sources[IR_SOURCE_MIN_LOD].row,
                                 .has_reference = t->site->sources[IR_SOURCE_COMPARATOR].row,
                                 .lod = read_number(t, IR_SOURCE_LOD, 0),
                                 .bias = read_number(t, IR_SOURCE_BIAS, 0),
                                 .min_lod = read_number(t, IR_SOURCE_MIN_LOD, 0),
                                 .reference = read_number(t, IR_SOURCE_COMPARATOR, 0)};
    for (uint32_t axis = 0; axis < t->site->axes; axis++) {
        request.coordinate[axis] = read_number(t, IR_SOURCE_COORDINATE, axis);
        request.offset[axis] = read_offset(t, axis);
        request.dx[axis] = is_implicit ? slope(t, axis, 0) : read_number(t, IR_SOURCE_DDX, axis);
        request.dy[axis] = is_implicit ? slope(t, axis, 1) : read_number(t, IR_SOURCE_DDY, axis);
    }
    if (t->view.arrayed && t->site->op != IR_OP_IMAGE_LOD)
        request.coordinate[t->site->axes] = read_number(t, IR_SOURCE_COORDINATE, t->site->axes);
    return request;
}

static ir_texel_position read_position(const texture *t)
{
    ir_texel_position position = {.level = read_integer(t, IR_SOURCE_LOD, 0),
                                  .sample = t->site->is_multisampled ? read_integer(t, IR_SOURCE_SAMPLE, 0) : 0};
    for (uint32_t axis = 0; axis < IR_MIN(t->site->axes + t->view.arrayed, 3); axis++)
        position.coordinate[axis] = read_integer(t, IR_SOURCE_COORDINATE, axis) + read_offset(t, axis);
    return position;
}

static ir_texel sample(texture *t)
{
    ir_sample_request request = read_request(t);
    ir_texel texel = {.u = {0}};
    if (t->site->op == IR_OP_IMAGE_LOD)
        ir_image_query_lod(&t->view, t->sampler, &request, texel.f);
    else if (t->site->op == IR_OP_GATHER)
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
    if (t->site->op == IR_OP_TEXEL_POINTER) {
        const uint8_t *bytes = ir_image_address(&t->view, &position);
        texel.u[0] = bytes ? IR_MIN((uint64_t)(bytes - (const uint8_t *)t->view.image->data), UINT32_MAX) : UINT32_MAX;
    } else if (t->site->op == IR_OP_IMAGE_WRITE) {
        bool is_signed = ir_texel_class_of(t->view.image->format) == IR_TEXEL_SINT;
        for (uint32_t i = 0; i < IR_MIN(t->site->texel.lanes, 4U); i++) {
            uint64_t bits = get(&t->rows[t->site->sources[IR_SOURCE_TEXEL].row + i], t->site->texel, t->lane);
            if (t->site->texel.kind == IR_KIND_FLOAT)
                texel.f[i] = ir_float_value(bits, t->site->texel.bits);
            else
                texel.u[i] = is_signed ? (uint64_t)ir_sign_extend(bits, t->site->texel.bits) : bits;
        }
        ir_image_write(&t->view, &position, &texel);
    } else {
        ir_image_read(&t->view, &position, &texel);
    }
    return texel;
}

static ir_texel query(const texture *t)
{
    uint32_t answer[4] = {t->site->op == IR_OP_IMAGE_LEVELS ? ir_image_levels(&t->view) : ir_image_samples(&t->view)};
    if (t->site->op == IR_OP_IMAGE_SIZE || t->site->op == IR_OP_IMAGE_SIZE_LOD)
        ir_image_query_size(&t->view, read_integer(t, IR_SOURCE_COORDINATE, 0), answer);
    return (ir_texel){.u = {answer[0], answer[1], answer[2], answer[3]}};
}

static void interpret(const ir_cpu_request *r, uint32_t lanes)
{
    const ir_cpu_site *site = r->site;
    texture t = {site, r->rows, {&r->image->binding.image, site->dim, site->is_arrayed}, r->sampler, 0};
    IR_CPU_FOR_EACH_LANE(lane, lanes) {
        t.lane = lane;
        ir_texel texel = site->op < IR_OP_IMAGE_LOD                                   ? query(&t)
                         : site->op == IR_OP_TEXEL_POINTER || site->op >= IR_OP_FETCH ? access_texel(&t)
                                                                                      : sample(&t);
        for (uint32_t i = 0; site->op != IR_OP_IMAGE_WRITE && i < IR_MAX(site->texel.lanes, 1U); i++)
            set(&r->rows[i], site->texel, lane,
                site->texel.kind == IR_KIND_FLOAT ? ir_float_bits(texel.f[i], site->texel.bits) : texel.u[i]);
    }
}

static const char *find_problem(const ir_cpu_site *site, const ir_cpu_image *image, const ir_binding *sampler)
{
    if (!image->binding.has_image)
        return "none is bound";
    if (site->needs_sampler && !sampler->has_sampler)
        return "it has no sampler";
    if (!(image->suited_views >> (2 * site->dim + site->is_arrayed) & 1))
        return ir_image_problem(&(ir_image_view){&image->binding.image, site->dim, site->is_arrayed});
    if (site->op >= IR_OP_SAMPLE && image->has_floats != (site->texel.kind == IR_KIND_FLOAT))
        return image->has_floats ? "it holds floats, but integers are needed"
                                 : "it holds integers, but floats are needed";
    return NULL;
}

void ir_cpu_call_texture(ir_cpu_program *program, const ir_cpu_range *table, uint32_t site, uint32_t lanes,
                         ir_cpu_row *rows)
{
    const ir_cpu_site *s = &program->sites.items[site];
    const uint32_t *handles = rows[s->sources[IR_SOURCE_IMAGE].row].narrow;
    while (lanes) {
        uint32_t handle = handles[__builtin_ctz(lanes)];
        uint32_t alike = s->has_one_handle ? lanes : 0;
        IR_CPU_FOR_EACH_LANE(lane, lanes & ~alike)
            alike |= (uint32_t)(handles[lane] == handle) << lane;
        lanes &= ~alike;
        const ir_cpu_image *sampler = table[handle >> IR_CPU_SAMPLER_SHIFT].data;
        ir_cpu_request r = {s, table[handle & UINT16_MAX].data, &sampler->binding.sampler, rows};
        const char *problem = find_problem(s, r.image, &sampler->binding);
        if (problem) {
            atomic_store(&program->problem, problem);
            IR_CPU_FOR_EACH_LANE(lane, alike)
                for (uint32_t i = 0; i < IR_CPU_RESULT_ROWS; i++)
                    set(&rows[i], s->texel, lane, s->op == IR_OP_TEXEL_POINTER ? UINT32_MAX : 0);
            continue;
        }
        if (s->is_common && r.image->is_common)
            alike =
                program->calls_avx2 && program->width > 4 ? ir_cpu_serve_with_avx2(&r, alike) : ir_cpu_serve(&r, alike);
        if (alike)
            interpret(&r, alike);
    }
}
