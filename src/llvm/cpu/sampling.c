/*
 * Image instructions as src/interp/sample.c and image.c have them, but for a register of lanes at once, and blending
 * in floats. Lanes that meet a cube's corner or an infinity, or lie very far out, are left to that code.
 */
#include "llvm/cpu/texel_vectors.h"

/* One register of lanes of a request. */
typedef struct batch {
    const ir_cpu_site *site;
    const ir_cpu_image *image;
    const shale_sampler *sampler;
    ir_cpu_row *rows;
    uint32_t first;
    bool is_cube, is_unnormalized;
    bool is_plain; /* Floats in two dimensions, without a border or a comparison. */
    ints undone;
    floats position[3]; /* For a cube, on its face; and last the distance along the normal. */
    ints layer, face;
} batch;

INLINE bool has(const batch *b, ir_texture_source role)
{
    return b->site->sources[role].shape.lanes;
}

/* 0 for what is absent. */
INLINE floats source(const batch *b, ir_texture_source role, uint32_t component)
{
    ir_cpu_source s = b->site->sources[role];
    floats value = {0};
    if (component < s.shape.lanes)
        memcpy(&value, &b->rows[s.row + component].narrow[b->first], sizeof value);
    return value;
}

typedef struct level {
    ints size[3], start;
} level;

/* The numbers must be those of levels. */
INLINE void find_level(const ir_cpu_image *image, ints number, level *l)
{
    FOR_EACH_UNROLLED(axis, 3)
        l->size[axis] = most(INTS(image->size[axis]) >> number, INTS(1));
    l->start = image->levels > 1 ? (ints)gather_words(image->level_starts, 4 * number) : INTS(0);
}

/* A plane is a slice or a layer. Places outside the image may give anything. */
INLINE ints index_of(const level *l, ints x, ints y, ints plane)
{
    return (ints)((words)l->start + ((words)plane * (words)l->size[1] + (words)y) * (words)l->size[0] + (words)x);
}

/* ---- Single texels */

INLINE void access_texels(const batch *b, uint32_t lanes, floats texel[4])
{
    const ir_cpu_site *site = b->site;
    const ir_cpu_image *image = b->image;
    ints number = (ints)source(b, IR_SOURCE_LOD, 0);
    ints is_inside = (words)number < (uint32_t)image->levels;
    level l;
    find_level(image, number & is_inside, &l);
    ints at[3];
    FOR_EACH_UNROLLED(axis, 3) {
        uint32_t given = axis == 2 && site->is_arrayed ? IR_MIN(site->axes, 2U) : axis;
        at[axis] = axis < site->axes || (axis == 2 && site->is_arrayed)
                       ? (ints)((words)source(b, IR_SOURCE_COORDINATE, given) + (words)source(b, site->offset, given))
                       : INTS(0);
    }
    ints planes = site->is_arrayed ? INTS(image->layers) : b->is_cube ? INTS(6) : l.size[2];
    is_inside &= ((words)at[0] < (words)l.size[0]) & ((words)at[1] < (words)l.size[1]) & ((words)at[2] < (words)planes);
    ints index = index_of(&l, at[0], at[1], at[2]) & is_inside;
    if (site->op == IR_OP_IMAGE_WRITE) {
        FOR_EACH_UNROLLED(i, 4)
            texel[i] = source(b, IR_SOURCE_TEXEL, i);
        write_texels(image, index, lanes & bits_of(is_inside), texel);
    } else if (site->op == IR_OP_TEXEL_POINTER) {
        texel[0] = (floats)(index * (int32_t)image->layout.size | ~is_inside);
    } else {
        read_texels(image, index, texel);
        FOR_EACH_UNROLLED(i, 4)
            texel[i] = image->layout.bits[i] ? (floats)((ints)texel[i] & is_inside) : texel[i];
    }
}

/* ---- Cubes */

INLINE ints face_of(const floats v[3])
{
    ints is_z = (size_of(v[2]) >= size_of(v[0])) & (size_of(v[2]) >= size_of(v[1]));
    ints is_y = size_of(v[1]) >= size_of(v[0]);
    return choose(is_z, 4 - (v[2] < 0), choose(is_y, 2 - (v[1] < 0), -(v[0] < 0)));
}

INLINE floats outwards(ints face, floats x)
{
    return (floats)((words)x ^ (words)face << 31);
}

/* From x, y and z to along a face's s and t and its normal. */
INLINE void turn_to_face(ints face, floats v[3])
{
    floats s = choose_float(face < 2, -outwards(face, v[2]), choose_float(face < 4, v[0], outwards(face, v[0])));
    floats t = choose_float(face >> 1 == 1, outwards(face, v[2]), -v[1]);
    v[2] = outwards(face, choose_float(face < 2, v[0], choose_float(face < 4, v[1], v[2])));
    v[0] = s;
    v[1] = t;
}

INLINE void turn_from_face(ints face, floats v[3])
{
    floats normal = outwards(face, v[2]);
    floats x = choose_float(face < 2, normal, choose_float(face < 4, v[0], outwards(face, v[0])));
    floats y = choose_float(face >> 1 == 1, normal, -v[1]);
    v[2] = choose_float(face < 2, -outwards(face, v[0]), choose_float(face < 4, outwards(face, v[1]), normal));
    v[0] = x;
    v[1] = y;
}

/* Moves texels that lie just past one edge onto the face that they belong to. It counts half texels from the centre. */
static ints index_on_cube(batch *b, const level *l, ints x, ints y)
{
    ints outside[] = {(words)x >= (words)l->size[0], (words)y >= (words)l->size[0]};
    ints face = b->face;
    if (bits_of(outside[0] | outside[1])) {
        floats size = CONVERT(l->size[0], floats);
        floats v[] = {clamp(CONVERT(2 * x + 1, floats) - size, -size, size),
                      clamp(CONVERT(2 * y + 1, floats) - size, -size, size), size - 1};
        turn_from_face(face, v);
        face = choose(outside[0] ^ outside[1], face_of(v), face);
        turn_to_face(face, v);
        b->undone |= outside[0] & outside[1];
        x = CONVERT(clamp((v[0] + size - 1) / 2, FLOATS(0), size - 1), ints);
        y = CONVERT(clamp((v[1] + size - 1) / 2, FLOATS(0), size - 1), ints);
    }
    return index_of(l, x, y, 6 * b->layer + face);
}

/* ---- Filtering */

/* Along one axis. */
typedef struct taps {
    ints at[2];
    floats weight[2];
} taps;

/* A place in the border becomes -1. */
static ints wrap(shale_address_mode mode, ints at, ints size)
{
    if (mode == SHALE_ADDRESS_CLAMP_TO_BORDER)
        return at | ((words)at >= (words)size);
    if (mode == SHALE_ADDRESS_REPEAT || mode == SHALE_ADDRESS_MIRRORED_REPEAT) {
        ints period = mode == SHALE_ADDRESS_REPEAT ? size : 2 * size;
        at -= period * CONVERT(CONVERT(at, floats) / CONVERT(period, floats), ints);
        at += period & (at < 0);
        return choose(at < size, at, period - 1 - at);
    }
    return least(mode == SHALE_ADDRESS_MIRROR_CLAMP_TO_EDGE ? at ^ (at < 0) : most(at, INTS(0)), size - 1);
}

/* The product is not rounded, so the texel is the interpreter's even on a boundary. */
INLINE void find_taps(batch *b, const level *l, uint32_t axis, ints is_linear, taps *t)
{
    ints size = l->size[axis];
    floats scale = b->is_unnormalized ? FLOATS(1) : CONVERT(size, floats);
    floats shift = CONVERT((ints)source(b, b->site->offset, axis), floats) + CONVERT(is_linear, floats) / 2;
    floats u = multiply_add(b->position[axis], scale, shift);
    ints is_near = size_of(u) < IR_CPU_LONGEST_SIDE;
    b->undone |= ~is_near;
    ints first = CONVERT((floats)((ints)u & is_near), ints);
    floats rest = multiply_add(b->position[axis], scale, shift - CONVERT(first, floats));
    t->at[0] = first + (rest < 0);
    t->at[1] = t->at[0] - is_linear;
    t->weight[1] = (floats)((ints)(rest - CONVERT(rest < 0, floats)) & is_linear);
    t->weight[0] = 1 - t->weight[1];
    if (!bits_of((t->at[0] < 0) | (t->at[1] >= size)))
        return;
    for (uint32_t i = 0; i < 2; i++)
        t->at[i] = b->is_cube ? choose(is_linear, t->at[i], wrap(SHALE_ADDRESS_CLAMP_TO_EDGE, t->at[i], size))
                              : wrap(b->sampler->address[axis], t->at[i], size);
}

/* Vulkan numbers the comparisons by bits for less, equal and greater. */
static floats compare(const batch *b, floats depth)
{
    uint32_t op = b->sampler->compare;
    floats reference = source(b, IR_SOURCE_COMPARATOR, 0);
    if (b->image->layout.encoding == IR_UNORM)
        reference = clamp(reference, FLOATS(0), FLOATS(1));
    ints passes = ((reference < depth) & INTS(1)) | ((reference == depth) & 2) | ((reference > depth) & 4);
    passes = (passes & (op > SHALE_COMPARE_ALWAYS ? 0 : (int32_t)op)) != 0;
    passes |= op == SHALE_COMPARE_ALWAYS ? INTS(-1) : op == SHALE_COMPARE_NOT_EQUAL ? reference != depth : passes;
    return (floats)(passes & (ints)FLOATS(1));
}

INLINE void read_taps(batch *b, const level *l, ints x, ints y, ints z, floats texel[4])
{
    const ir_cpu_image *image = b->image;
    ints is_border = b->is_cube ? INTS(0) : (x | y | z) < 0;
    read_texels(image, b->is_cube ? index_on_cube(b, l, x, y) : index_of(l, x, y, z + b->layer) & ~is_border, texel);
    if (bits_of(is_border)) {
        b->undone |= image->has_floats ? INTS(0) : is_border;
        FOR_EACH_UNROLLED(i, 4)
            if (image->layout.bits[i])
                texel[i] = choose_float(is_border, FLOATS(b->sampler->border[i]), texel[i]);
    }
    if (has(b, IR_SOURCE_COMPARATOR))
        texel[0] = compare(b, texel[0]);
}

INLINE void gather(const batch *b, uint32_t corner, const floats texel[4], floats result[4])
{
    static const uint8_t places[] = {3, 2, 0, 1};
    uint32_t k = ((words)source(b, IR_SOURCE_COMPONENT, 0))[0] % 4;
    result[places[corner % 4]] = k == 0 ? texel[0] : k == 1 ? texel[1] : k == 2 ? texel[2] : texel[3];
}

INLINE void filter_plainly(const batch *b, const level *l, const taps along[2], floats share, floats *restrict result)
{
    FOR_EACH_UNROLLED(i, 4) {
        floats texel[4];
        read_texels(b->image, index_of(l, INTS(0), along[1].at[i / 2], b->layer) + along[0].at[i % 2], texel);
        floats weight = share * along[1].weight[i / 2] * along[0].weight[i % 2];
        if (b->site->op == IR_OP_GATHER) {
            gather(b, i, texel, result);
            continue;
        }
        FOR_EACH_UNROLLED(k, 4)
            result[k] = multiply_add(weight, texel[k], result[k]);
    }
}

/* Adds one level to the result. */
static void filter(batch *b, ints number, ints is_linear, floats share, floats *restrict result)
{
    const bool gathers = b->site->op == IR_OP_GATHER;
    const uint32_t axes = b->is_cube ? 2 : b->site->axes;
    level l;
    taps along[3];
    find_level(b->image, number, &l);
    FOR_EACH_UNROLLED(axis, 3) {
        along[axis].at[0] = INTS(0);
        along[axis].weight[0] = FLOATS(1);
        if (axis < axes)
            find_taps(b, &l, axis, is_linear, &along[axis]);
    }
    uint32_t corners = bits_of(is_linear) ? 1U << axes : 1;
    if (b->is_plain && corners > 1) {
        filter_plainly(b, &l, along, share, result);
        return;
    }
    for (uint32_t i = 0; i < corners; i++) {
        floats texel[4];
        read_taps(b, &l, along[0].at[i & 1], along[1].at[i >> 1 & 1], along[2].at[i >> 2], texel);
        if (gathers) {
            gather(b, i, texel, result);
            continue;
        }
        floats weight = share * along[0].weight[i & 1] * along[1].weight[i >> 1 & 1] * along[2].weight[i >> 2];
        FOR_EACH_UNROLLED(k, 4)
            result[k] = b->image->has_floats ? result[k] + weight * texel[k] : texel[k];
    }
}

/* ---- Level of detail */

/* With x = 2^e m and s = (m - 1) / (m + 1), the logarithm of m is 2 atanh(s). */
INLINE floats binary_logarithm(floats x)
{
    const int32_t root_of_half = 0x3F3504F3;
    ints exponent = ((ints)size_of(x) - root_of_half) >> 23;
    floats m = (floats)((words)size_of(x) - ((words)exponent << 23));
    floats s = (m - 1) / (m + 1);
    floats square = s * s;
    return CONVERT(exponent, floats) + 2.8853900818F * s * (1 + square * (1.F / 3 + square * (0.2F + square / 7)));
}

/* One level of detail serves a whole quad. */
INLINE floats slope(const batch *b, uint32_t axis, uint32_t direction)
{
    if (b->site->op != IR_OP_SAMPLE)
        return source(b, direction ? IR_SOURCE_DDY : IR_SOURCE_DDX, axis);
    floats v = source(b, IR_SOURCE_COORDINATE, axis);
#define CORNER(lane) v[(lane) & ~3]
#define BESIDE(lane) v[((lane) & ~3) + 1]
#define BELOW(lane) v[((lane) & ~3) + 2]
    return (direction ? (floats){EACH_LANE(BELOW)} : (floats){EACH_LANE(BESIDE)}) - (floats){EACH_LANE(CORNER)};
}

INLINE floats squared_step(const batch *b, uint32_t direction)
{
    floats v[3];
    floats sum = {0};
    FOR_EACH_UNROLLED(axis, 3)
        v[axis] = axis < b->site->axes ? slope(b, axis, direction) : FLOATS(0);
    if (b->is_cube) {
        turn_to_face(b->face, v);
        FOR_EACH_UNROLLED(i, 2)
            v[i] = (v[i] / 2 - (b->position[i] - 0.5F) * v[2]) / b->position[2];
        v[2] = FLOATS(0);
    }
    FOR_EACH_UNROLLED(axis, 3) {
        floats step = v[axis] * (float)(b->is_unnormalized ? 1 : b->image->size[axis]);
        sum += step * step;
    }
    return sum;
}

static floats find_detail(batch *b)
{
    floats lod = source(b, IR_SOURCE_LOD, 0);
    if (b->site->op == IR_OP_SAMPLE || has(b, IR_SOURCE_DDX)) {
        floats across = squared_step(b, 0);
        floats down = squared_step(b, 1);
        b->undone |= is_nan(across + down);
        lod = binary_logarithm(choose_float(across > down, across, down)) / 2;
    }
    floats low = FLOATS(b->sampler->min_lod);
    if (has(b, IR_SOURCE_MIN_LOD))
        low = choose_float(source(b, IR_SOURCE_MIN_LOD, 0) > low, source(b, IR_SOURCE_MIN_LOD, 0), low);
    return clamp(lod + b->sampler->lod_bias + source(b, IR_SOURCE_BIAS, 0), low, FLOATS(b->sampler->max_lod));
}

/* ---- Instructions */

INLINE void locate(batch *b)
{
    const float rounder = 0x1.8p23F;
    b->layer = b->face = INTS(0);
    FOR_EACH_UNROLLED(axis, 3)
        b->position[axis] = source(b, IR_SOURCE_COORDINATE, axis);
    if (b->site->is_arrayed) {
        int32_t last = b->image->layers / (b->is_cube ? 6 : 1) - 1;
        floats layer = clamp(source(b, IR_SOURCE_COORDINATE, b->site->axes), FLOATS(0), FLOATS((float)last));
        b->layer = CONVERT(layer + rounder - rounder, ints);
    }
    if (!b->is_cube)
        return;
    b->face = face_of(b->position);
    turn_to_face(b->face, b->position);
    FOR_EACH_UNROLLED(i, 2)
        b->position[i] = clamp(b->position[i] / b->position[2] / 2 + 0.5F, FLOATS(0), FLOATS(1));
}

INLINE void sample(batch *b, floats texel[4])
{
    const shale_sampler *s = b->sampler;
    const bool blends = b->image->has_floats;
    const bool gathers = b->site->op == IR_OP_GATHER;
    locate(b);
    ints is_linear = INTS(-(gathers || (blends && s->mag_filter == SHALE_FILTER_LINEAR)));
    ints number = {0};
    floats rest = {0};
    if (!gathers && (b->image->levels > 1 || s->min_filter != s->mag_filter)) {
        floats lod = find_detail(b);
        is_linear = choose(lod <= 0, is_linear, INTS(-(blends && s->min_filter == SHALE_FILTER_LINEAR)));
        lod = clamp(lod, FLOATS(0), FLOATS((float)(b->image->levels - 1)));
        number = CONVERT(lod, ints);
        rest = lod - CONVERT(number, floats);
        if (!blends || s->mip_filter != SHALE_FILTER_LINEAR) {
            number -= rest > 0.5F;
            rest = FLOATS(0);
        }
    }
    filter(b, number, is_linear, 1 - rest, texel);
    if (bits_of(rest > 0))
        filter(b, number - (rest > 0), is_linear, rest, texel);
    if (blends && !gathers)
        b->undone |= is_nan(texel[0] + texel[1] + texel[2] + texel[3]);
}

uint32_t ir_cpu_serve(const ir_cpu_request *r, uint32_t lanes)
{
    const ir_cpu_site *site = r->site;
    if (site->op == IR_OP_IMAGE_WRITE && !can_encode(r->image))
        return lanes;
    batch b;
    b.site = site;
    b.image = r->image;
    b.sampler = r->sampler;
    b.rows = r->rows;
    b.is_cube = site->dim == SpvDimCube;
    b.is_unnormalized = !b.is_cube && (r->sampler->unnormalized || site->dim == SpvDimRect);
    b.is_plain = site->axes == 2 && r->image->has_floats && !has(&b, IR_SOURCE_COMPARATOR) &&
                 r->sampler->address[0] != SHALE_ADDRESS_CLAMP_TO_BORDER &&
                 r->sampler->address[1] != SHALE_ADDRESS_CLAMP_TO_BORDER;
    uint32_t undone = 0;
    for (b.first = 0; b.first < IR_CPU_MOST_LANES && lanes >> b.first; b.first += LANES) {
        uint32_t own = lanes >> b.first & ((1 << LANES) - 1);
        ints is_own = (INTS((int32_t)own) >> (ints){EACH_LANE(LANE_NUMBER)} & 1) != 0;
        b.undone = INTS(0);
        floats texel[4];
        FOR_EACH_UNROLLED(i, 4)
            texel[i] = FLOATS(0);
        if (site->op >= IR_OP_SAMPLE && site->op <= IR_OP_GATHER)
            sample(&b, texel);
        else
            access_texels(&b, own, texel);
        undone |= (bits_of(b.undone) & own) << b.first;
        FOR_EACH_UNROLLED(i, IR_CPU_RESULT_ROWS) {
            ints row;
            memcpy(&row, &r->rows[i].narrow[b.first], sizeof row);
            row = choose(is_own, (ints)texel[i], row);
            memcpy(&r->rows[i].narrow[b.first], &row, sizeof row);
        }
    }
    return undone;
}
