/* Sampling as in the Vulkan specification's "Image Operations", in double precision and without anisotropy. */
#include "base/context.h"
#include "interp/image.h"

#include <math.h>

/* A request whose layer and cube face are chosen. */
typedef struct sampling {
    const ir_image_view *view;
    const shale_sampler *sampler;
    const ir_sample_request *request;
    uint32_t axes;
    bool is_cube, is_float, unnormalized;
    double position[3], dx[3], dy[3];
    int64_t layer; /* For a cube, that of its first face. */
    uint32_t face;
} sampling;

/* One mip level, and the filter used in it. */
typedef struct level_view {
    uint32_t level;
    uint32_t size[4];
    bool linear;
} level_view;

/* NaN becomes `low`. */
static double clamp(double value, double low, double high)
{
    return fmin(fmax(value, low), high);
}

/* ---- Cubes ---- */

/* For each face, the axes of a direction that its s and t follow, and their signs. */
static const struct {
    uint8_t axis[2];
    int8_t sign[2];
} faces[6] = {{{2, 1}, {-1, -1}}, {{2, 1}, {1, -1}}, {{0, 2}, {1, 1}},
              {{0, 2}, {1, -1}},  {{0, 1}, {1, -1}}, {{0, 1}, {-1, -1}}};

static uint32_t face_of(const double direction[3])
{
    double x = fabs(direction[0]);
    double y = fabs(direction[1]);
    double z = fabs(direction[2]);
    uint32_t major = z >= x && z >= y ? 2 : y >= x ? 1 : 0;
    return 2 * major + (direction[major] < 0);
}

static double along_face(uint32_t face, uint32_t i, const double vector[3])
{
    return faces[face].sign[i] * vector[faces[face].axis[i]];
}

static double along_normal(uint32_t face, const double vector[3])
{
    return face % 2 ? -vector[face / 2] : vector[face / 2];
}

static void project_onto_face(sampling *s)
{
    const ir_sample_request *r = s->request;
    s->face = face_of(r->coordinate);
    double major = along_normal(s->face, r->coordinate);
    for (uint32_t i = 0; i < 2; i++) {
        double ratio = along_face(s->face, i, r->coordinate) / major;
        s->position[i] = clamp(0.5 * ratio + 0.5, 0, 1);
        s->dx[i] = 0.5 * (along_face(s->face, i, r->dx) - ratio * along_normal(s->face, r->dx)) / major;
        s->dy[i] = 0.5 * (along_face(s->face, i, r->dy) - ratio * along_normal(s->face, r->dy)) / major;
    }
}

/* Moves a texel that lies just past one edge onto the face that it belongs to, which it gives. */
static uint32_t cross_edge(uint32_t face, double size, int64_t index[2])
{
    /* In half texels from the cube's centre. Folding over the edge brings the texel half a texel inwards. */
    double point[3] = {0};
    point[face / 2] = face % 2 ? 1 - size : size - 1;
    for (uint32_t i = 0; i < 2; i++)
        point[faces[face].axis[i]] = faces[face].sign[i] * clamp(2 * (double)index[i] + 1 - size, -size, size);
    uint32_t neighbour = face_of(point);
    for (uint32_t i = 0; i < 2; i++)
        index[i] = (int64_t)((along_face(neighbour, i, point) + size - 1) / 2);
    return neighbour;
}

/* ---- Single texels ---- */

static bool compare(shale_compare op, float reference, float depth)
{
    switch (op) {
    case SHALE_COMPARE_LESS:
        return reference < depth;
    case SHALE_COMPARE_EQUAL:
        return reference == depth;
    case SHALE_COMPARE_LESS_OR_EQUAL:
        return reference <= depth;
    case SHALE_COMPARE_GREATER:
        return reference > depth;
    case SHALE_COMPARE_NOT_EQUAL:
        return reference != depth;
    case SHALE_COMPARE_GREATER_OR_EQUAL:
        return reference >= depth;
    default:
        return op == SHALE_COMPARE_ALWAYS;
    }
}

/* The texel at a position, or the border outside the image; then the comparison, if there is one. */
static ir_texel texel_or_border(const sampling *s, const ir_texel_position *position)
{
    shale_texel_format format = s->view->image->format;
    ir_texel texel;
    if (!ir_image_read(s->view, position, &texel)) {
        const float *border = s->sampler->border;
        texel = ir_texel_from_numbers(format, (const double[]){border[0], border[1], border[2], border[3]});
        ir_texel_complete(format, &texel);
    }
    if (!s->request->has_reference)
        return texel;
    double reference = s->request->reference;
    if (ir_texel_is_unorm(format))
        reference = clamp(reference, 0, 1);
    return (ir_texel){.f = {compare(s->sampler->compare, (float)reference, (float)texel.f[0]), 0, 0, 1}};
}

static int64_t modulo(int64_t index, int64_t size)
{
    return (index % size + size) % size;
}

static int64_t mirror(int64_t index)
{
    return index >= 0 ? index : -1 - index;
}

static int64_t wrap(shale_address_mode mode, int64_t index, int64_t size)
{
    switch (mode) {
    case SHALE_ADDRESS_REPEAT:
        return modulo(index, size);
    case SHALE_ADDRESS_MIRRORED_REPEAT:
        return size - 1 - mirror(modulo(index, 2 * size) - size);
    case SHALE_ADDRESS_CLAMP_TO_BORDER:
        return index;
    case SHALE_ADDRESS_MIRROR_CLAMP_TO_EDGE:
        return IR_MIN(mirror(index), size - 1);
    default:
        return IR_MAX(IR_MIN(index, size - 1), 0);
    }
}

static ir_texel face_texel(const sampling *s, const level_view *l, int64_t x, int64_t y)
{
    int64_t index[2] = {x, y};
    bool inside = x >= 0 && x < l->size[0] && y >= 0 && y < l->size[0];
    uint32_t face = inside ? s->face : cross_edge(s->face, l->size[0], index);
    return texel_or_border(s, &(ir_texel_position){{index[0], index[1], s->layer + face}, l->level, 0});
}

static ir_texel cube_texel(const sampling *s, const level_view *l, const int64_t index[3])
{
    int64_t x = wrap(SHALE_ADDRESS_CLAMP_TO_EDGE, index[0], l->size[0]);
    int64_t y = wrap(SHALE_ADDRESS_CLAMP_TO_EDGE, index[1], l->size[0]);
    bool past_corner = x != index[0] && y != index[1];
    if (!l->linear || (past_corner && !s->is_float))
        return face_texel(s, l, x, y);
    if (!past_corner)
        return face_texel(s, l, index[0], index[1]);

    /* Only three texels meet at a corner; their mean stands in for the fourth. */
    ir_texel mean = face_texel(s, l, x, y);
    ir_texel beside = face_texel(s, l, index[0], y);
    ir_texel above = face_texel(s, l, x, index[1]);
    for (uint32_t c = 0; c < 4; c++)
        mean.f[c] = (mean.f[c] + beside.f[c] + above.f[c]) / 3;
    return mean;
}

static ir_texel wrapped_texel(const sampling *s, const level_view *l, const int64_t index[3])
{
    if (s->is_cube)
        return cube_texel(s, l, index);
    ir_texel_position position = {.level = l->level};
    for (uint32_t axis = 0; axis < s->axes; axis++)
        position.coordinate[axis] = wrap(s->sampler->address[axis], index[axis], l->size[axis]);
    if (s->axes < 3)
        position.coordinate[s->axes] = s->layer;
    return texel_or_border(s, &position);
}

/* ---- Filtering ---- */

static sampling begin(const ir_image_view *view, const shale_sampler *sampler, const ir_sample_request *request)
{
    sampling s = {.view = view, .sampler = sampler, .request = request, .axes = ir_image_axes(view)};
    s.is_cube = view->dim == SpvDimCube;
    s.is_float = request->has_reference || ir_texel_class_of(view->image->format) == IR_TEXEL_FLOAT;
    s.unnormalized = !s.is_cube && (sampler->unnormalized || view->dim == SpvDimRect);
    for (uint32_t axis = 0; axis < s.axes; axis++) {
        s.position[axis] = request->coordinate[axis];
        s.dx[axis] = request->dx[axis];
        s.dy[axis] = request->dy[axis];
    }
    if (s.is_cube)
        project_onto_face(&s);
    if (view->arrayed) {
        uint32_t size[4];
        ir_image_query_size(view, 0, size);
        s.layer = (int64_t)clamp(rint(request->coordinate[s.axes + s.is_cube]), 0, size[s.axes] - 1.0);
        s.layer *= s.is_cube ? 6 : 1;
    }
    return s;
}

static level_view view_level(const sampling *s, uint32_t level, bool linear)
{
    level_view l = {.level = level, .linear = linear};
    ir_image_query_size(s->view, level, l.size);
    return l;
}

/* The first texel under the filter, and how far towards the next the position lies. */
static void footprint(const sampling *s, const level_view *l, int64_t first[3], double fraction[3])
{
    for (uint32_t axis = 0; axis < s->axes; axis++) {
        double u = s->position[axis] * (s->unnormalized ? 1 : l->size[axis]) + s->request->offset[axis];
        u = isnan(u) ? 0 : clamp(l->linear ? u - 0.5 : u, -0x1p60, 0x1p60);
        first[axis] = (int64_t)floor(u);
        fraction[axis] = u - floor(u);
    }
}

static void accumulate(ir_texel *sum, const ir_texel *texel, double weight)
{
    for (uint32_t c = 0; c < 4; c++)
        sum->f[c] += weight * texel->f[c];
}

static ir_texel filter_level(const sampling *s, uint32_t level, bool linear)
{
    level_view l = view_level(s, level, linear);
    int64_t first[3] = {0};
    double fraction[3] = {0};
    footprint(s, &l, first, fraction);
    if (!linear)
        return wrapped_texel(s, &l, first);

    ir_texel sum = {0};
    for (uint32_t corner = 0; corner < 1U << s->axes; corner++) {
        int64_t index[3];
        double weight = 1;
        for (uint32_t axis = 0; axis < 3; axis++) {
            uint32_t step = corner >> axis & 1;
            index[axis] = first[axis] + step;
            weight *= step ? fraction[axis] : 1 - fraction[axis];
        }
        /* An infinity beside a texel's centre must not spoil it. */
        if (weight > 0) {
            ir_texel texel = wrapped_texel(s, &l, index);
            accumulate(&sum, &texel, weight);
        }
    }
    return sum;
}

/* ---- Level of detail ---- */

static double unclamped_lod(const sampling *s)
{
    double base = s->request->lod;
    if (s->request->has_gradients) {
        level_view l = view_level(s, 0, false);
        double x = 0;
        double y = 0;
        for (uint32_t axis = 0; axis < s->axes; axis++) {
            double scale = s->unnormalized ? 1 : l.size[axis];
            x = hypot(x, s->dx[axis] * scale);
            y = hypot(y, s->dy[axis] * scale);
        }
        base = log2(fmax(x, y));
    }
    return base + s->sampler->lod_bias + s->request->bias;
}

static double clamped_lod(const sampling *s)
{
    double low = s->request->has_min_lod ? fmax(s->sampler->min_lod, s->request->min_lod) : s->sampler->min_lod;
    return clamp(unclamped_lod(s), low, s->sampler->max_lod);
}

/* Has a fraction only if two levels are blended. */
static double level_for(const sampling *s, double lod)
{
    double level = clamp(lod, 0, ir_image_levels(s->view) - 1.0);
    return s->is_float && s->sampler->mip_filter == SHALE_FILTER_LINEAR ? level : fabs(ceil(level + 0.5) - 1);
}

ir_texel ir_image_sample(const ir_image_view *view, const shale_sampler *sampler, const ir_sample_request *request)
{
    sampling s = begin(view, sampler, request);
    double lod = clamped_lod(&s);
    bool linear = s.is_float && (lod <= 0 ? sampler->mag_filter : sampler->min_filter) == SHALE_FILTER_LINEAR;
    double level = level_for(&s, lod);
    double fraction = level - floor(level);

    ir_texel fine = filter_level(&s, (uint32_t)level, linear);
    if (fraction == 0)
        return fine;
    ir_texel coarse = filter_level(&s, (uint32_t)level + 1, linear);
    ir_texel sum = {0};
    accumulate(&sum, &fine, 1 - fraction);
    accumulate(&sum, &coarse, fraction);
    return sum;
}

ir_texel ir_image_gather(const ir_image_view *view, const shale_sampler *sampler, const ir_sample_request *request,
                         uint32_t channel, const int32_t *offsets)
{
    static const int32_t square[8] = {0, 1, 1, 1, 1, 0, 0, 0};
    const int32_t *steps = offsets ? offsets : square;
    sampling s = begin(view, sampler, request);
    level_view l = view_level(&s, 0, true);
    int64_t first[3] = {0};
    double fraction[3];
    footprint(&s, &l, first, fraction);

    ir_texel result;
    for (size_t i = 0; i < 4; i++) {
        ir_texel texel =
            wrapped_texel(&s, &l, (const int64_t[]){first[0] + steps[2 * i], first[1] + steps[2 * i + 1], 0});
        result.u[i] = texel.u[request->has_reference ? 0 : channel % 4];
    }
    return result;
}

void ir_image_query_lod(const ir_image_view *view, const shale_sampler *sampler, const ir_sample_request *request,
                        double result[2])
{
    sampling s = begin(view, sampler, request);
    result[0] = level_for(&s, clamped_lod(&s));
    result[1] = unclamped_lod(&s);
}
