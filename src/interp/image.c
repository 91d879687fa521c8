/* Where an image's texels lie in memory, and access to single ones. */
#include "interp/image.h"

#include "base/context.h"

static uint32_t at_least_one(uint32_t count)
{
    return count ? count : 1;
}

static uint32_t extent_at(uint32_t extent, uint32_t level)
{
    return at_least_one(extent >> level);
}

/* 0 on overflow. */
static size_t multiply(size_t a, size_t b)
{
    return b && a <= SIZE_MAX / b ? a * b : 0;
}

static size_t level_texels(const shale_image *image, uint32_t level)
{
    size_t count = multiply(extent_at(image->width, level), extent_at(image->height, level));
    count = multiply(count, extent_at(image->depth, level));
    return multiply(multiply(count, at_least_one(image->layers)), at_least_one(image->samples));
}

size_t shale_image_size(const shale_image *image)
{
    if (!image)
        return 0;
    uint32_t levels = at_least_one(image->levels);
    uint32_t longest = IR_MAX(image->width, IR_MAX(image->height, image->depth));
    if (!image->width || levels > 32 || !(longest >> (levels - 1)))
        return 0;
    size_t total = 0;
    for (uint32_t level = 0; level < levels; level++) {
        size_t count = level_texels(image, level);
        if (!count || count > SIZE_MAX - total)
            return 0;
        total += count;
    }
    return multiply(total, ir_texel_size(image->format));
}

static void *texel_by_index(const shale_image *image, size_t index)
{
    size_t size = shale_image_size(image);
    if (!size || !image->data || image->size < size)
        return NULL;
    uint32_t texel_size = ir_texel_size(image->format);
    return index < size / texel_size ? (uint8_t *)image->data + index * texel_size : NULL;
}

bool shale_image_get_texel(const shale_image *image, size_t index, double rgba[4])
{
    const void *bytes = texel_by_index(image, index);
    if (!bytes)
        return false;
    ir_texel texel = ir_texel_decode(image->format, bytes);
    ir_texel_class kind = ir_texel_class_of(image->format);
    for (uint32_t c = 0; c < 4; c++) {
        if (kind == IR_TEXEL_FLOAT)
            rgba[c] = texel.f[c];
        else
            rgba[c] = kind == IR_TEXEL_UINT ? (double)texel.u[c] : (double)(int64_t)texel.u[c];
    }
    return true;
}

bool shale_image_set_texel(const shale_image *image, size_t index, const double rgba[4])
{
    void *bytes = texel_by_index(image, index);
    if (!bytes)
        return false;
    ir_texel texel = ir_texel_from_numbers(image->format, rgba);
    ir_texel_encode(image->format, &texel, bytes);
    return true;
}

uint32_t ir_image_axes(const ir_image_view *view)
{
    return view->dim == SpvDim1D || view->dim == SpvDimBuffer ? 1 : view->dim == SpvDim3D ? 3 : 2;
}

const char *ir_image_problem(const ir_image_view *view)
{
    const shale_image *image = view->image;
    if (!ir_texel_size(image->format))
        return "its format is not supported";
    size_t size = shale_image_size(image);
    if (!size)
        return "its extents and mip levels are not valid";
    if (!image->data || image->size < size)
        return "its data is smaller than its format and extents need";
    if (ir_image_axes(view) < 2 && image->height > 1)
        return "it has a height, but the shader declares one dimension";
    if (ir_image_axes(view) < 3 && image->depth > 1)
        return "it has a depth, but the shader does not declare a 3D image";
    if (view->dim == SpvDim3D && view->arrayed)
        return "a 3D image cannot be arrayed";
    if (view->dim == SpvDimCube && (image->width != at_least_one(image->height) || at_least_one(image->layers) % 6))
        return "a cube needs square faces and six layers";
    return NULL;
}

uint32_t ir_image_levels(const ir_image_view *view)
{
    return at_least_one(view->image->levels);
}

uint32_t ir_image_samples(const ir_image_view *view)
{
    return at_least_one(view->image->samples);
}

bool ir_image_query_size(const ir_image_view *view, int64_t level, uint32_t size[4])
{
    const shale_image *image = view->image;
    size[0] = size[1] = size[2] = size[3] = 0;
    if (level < 0 || level >= ir_image_levels(view))
        return false;
    const uint32_t extents[3] = {image->width, image->height, image->depth};
    uint32_t axes = ir_image_axes(view);
    for (uint32_t axis = 0; axis < axes; axis++)
        size[axis] = extent_at(extents[axis], (uint32_t)level);
    if (view->arrayed)
        size[axes] = at_least_one(image->layers) / (view->dim == SpvDimCube ? 6 : 1);
    return true;
}

static bool within(int64_t index, uint32_t count)
{
    return index >= 0 && index < count;
}

void *ir_image_address(const ir_image_view *view, const ir_texel_position *position)
{
    const shale_image *image = view->image;
    uint32_t size[4];
    if (!ir_image_query_size(view, position->level, size) || !within(position->sample, ir_image_samples(view)))
        return NULL;

    uint32_t axes = ir_image_axes(view);
    if (view->dim == SpvDimCube)
        size[axes] = view->arrayed ? image->layers : 6;
    size_t index = 0;
    for (uint32_t axis = size[axes] ? axes + 1 : axes; axis-- > 0;) {
        if (!within(position->coordinate[axis], size[axis]))
            return NULL;
        index = index * size[axis] + (size_t)position->coordinate[axis];
    }
    index = index * ir_image_samples(view) + (size_t)position->sample;
    for (uint32_t level = 0; level < position->level; level++)
        index += level_texels(image, level);
    return (uint8_t *)image->data + index * ir_texel_size(image->format);
}

bool ir_image_read(const ir_image_view *view, const ir_texel_position *position, ir_texel *texel)
{
    const void *bytes = ir_image_address(view, position);
    if (!bytes) {
        *texel = (ir_texel){0};
        ir_texel_complete(view->image->format, texel);
        return false;
    }
    *texel = ir_texel_decode(view->image->format, bytes);
    return true;
}

bool ir_image_write(const ir_image_view *view, const ir_texel_position *position, const ir_texel *texel)
{
    void *bytes = ir_image_address(view, position);
    if (bytes)
        ir_texel_encode(view->image->format, texel, bytes);
    return bytes != NULL;
}
