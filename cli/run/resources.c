#include "run/resources.h"

#include "files.h"

#include <string.h>

/* An input or output is four components of 32 bits. */
enum { COMPONENT_SIZE = 4, VALUE_SIZE = 16, CORNERS = 3 };

static const scalar_type f32 = {'f', 4};

const shale_sampler run_default_sampler = {.mag_filter = SHALE_FILTER_LINEAR,
                                           .min_filter = SHALE_FILTER_LINEAR,
                                           .mip_filter = SHALE_FILTER_LINEAR,
                                           .compare = SHALE_COMPARE_LESS_OR_EQUAL,
                                           .max_lod = 1000};

/* ---- Before the run */

static uint32_t at_least_one(uint32_t count)
{
    return count ? count : 1;
}

/* From the data: a shape is (height, width[, channels]), with the layers one below the other; otherwise one row. */
static void infer_extents(resource *r)
{
    const array *a = &r->content.numbers;
    shale_image *image = &r->image;
    size_t texel_size = shale_image_size(&(shale_image){.format = image->format, .width = 1});
    size_t width = a->rank >= 2 ? a->shape[1] : a->bytes.size / texel_size;
    size_t height = a->rank >= 2 ? a->shape[0] / image->layers : 1;
    if (!width || !height || width > UINT32_MAX || height > UINT32_MAX)
        run_fail(r->argument, "the image needs a size, as in --image %s=FORMAT,64x64", r->name);
    image->width = (uint32_t)width;
    image->height = (uint32_t)height;
    image->depth = 1;
}

static void complete_image(resource *r)
{
    array *a = &r->content.numbers;
    shale_image *image = &r->image;
    if (!image->format)
        image->format = a->type.size == 1 ? SHALE_TEXEL_R8G8B8A8_UNORM : SHALE_TEXEL_R16G16B16A16_UNORM;
    image->layers = at_least_one(image->layers);
    image->samples = at_least_one(image->samples);
    if (!image->width)
        infer_extents(r);
    image->size = shale_image_size(image);
    if (!image->size)
        run_fail(r->argument, "the image is too large, or has too many mip levels for its size");

    place input = {.name = r->argument.name};
    if (r->has_data && !r->content.is_picture) {
        if (a->bytes.size != image->size)
            run_fail(input, "the image needs %zu bytes, but the data has %zu", image->size, a->bytes.size);
        image->data = a->bytes.data;
        return;
    }
    image->data = run_allocate(image->size, 1);
    if (r->content.is_picture) {
        if (a->shape[1] != image->width || a->shape[0] != (size_t)image->height * image->depth * image->layers ||
            image->levels > 1 || image->samples > 1)
            run_fail(input, "a picture of %zux%zu does not fill the image", a->shape[1], a->shape[0]);
        image_from_picture(image, a);
    }
    *a = (array){.bytes = {image->data, image->size}};
}

/* Widens each value to four components, of which the missing ones are 0, 0, 0, 1. */
static void complete_input(const resource_set *set, resource *r)
{
    array *a = &r->content.numbers;
    scalar_type type = a->type.kind ? a->type : f32;
    size_t width = type.size > COMPONENT_SIZE ? type.size : COMPONENT_SIZE;
    size_t most = VALUE_SIZE / width;
    size_t numbers = a->bytes.size / type.size;
    r->value_count = set->vertices ? set->vertices : numbers <= most ? 1 : CORNERS;
    size_t each = numbers / r->value_count;
    if (!each || each > most || each * r->value_count * type.size != a->bytes.size)
        run_fail((place){.name = r->argument.name}, "%s needs 1 to %zu numbers for each of %zu %s, but has %zu",
                 r->name, most, r->value_count, set->vertices ? "vertices" : "corners", numbers);

    uint8_t *values = run_allocate(r->value_count, VALUE_SIZE);
    for (size_t i = 0; i < r->value_count; i++) {
        uint8_t *value = values + i * VALUE_SIZE;
        if (each < most && width == COMPONENT_SIZE)
            scalar_store(type, value + VALUE_SIZE - width, type.kind == 'f' ? scalar_from_real(type, 1) : 1);
        for (size_t c = 0; c < each; c++)
            memcpy(value + c * width, a->bytes.data + (i * each + c) * type.size, type.size);
    }
    *a = (array){.bytes = {values, r->value_count * VALUE_SIZE}, .type = type};
}

static void complete_output(const resource_set *set, resource *r)
{
    array *a = &r->content.numbers;
    if (set->vertices) {
        r->value_count = set->vertices;
        *a = (array){.type = f32, .rank = 2, .shape = {set->vertices, 4}};
    } else {
        r->value_count = (size_t)set->width * set->height;
        *a = (array){.type = f32, .rank = 3, .shape = {set->height, set->width, 4}};
    }
    a->bytes = (byte_string){run_allocate(r->value_count, VALUE_SIZE), r->value_count * VALUE_SIZE};
    if (!set->vertices)
        r->image = (shale_image){
            a->bytes.data, a->bytes.size, SHALE_TEXEL_R32G32B32A32_SFLOAT, set->width, set->height, 1, 1, 1, 1};
}

static void complete_resource(const resource_set *set, resource *r)
{
    bool is_image = r->image.format || r->content.is_picture;
    if (r->kind != SLOT_DESCRIPTOR && (is_image || r->has_sampler))
        run_fail(r->argument, "%s cannot be an image or a sampler", r->name);
    if ((r->kind == SLOT_INPUT || r->kind == SLOT_OUTPUT) && !set->width && !set->vertices)
        run_fail(r->argument, "inputs and outputs need --size WxH or --vertices N");
    if ((r->kind == SLOT_INPUT || is_image) && r->content.address_count)
        run_fail(r->argument, "only buffers and push constants can hold addresses");
    if (r->has_sampler && r->has_data && !is_image)
        run_fail(r->argument, "%s has a sampler, so its data needs --image %s=FORMAT", r->name, r->name);

    if (is_image)
        complete_image(r);
    else if (r->kind == SLOT_OUTPUT)
        complete_output(set, r);
    else if (!r->has_data && !r->has_sampler)
        run_fail(r->argument, "nothing is bound to %s", r->name);
    else if (r->kind == SLOT_INPUT)
        complete_input(set, r);
}

static void complete_request(const resource *r, result_request *request)
{
    const array *a = &r->content.numbers;
    bool wants_type = !request->path || run_has_extension(request->path, ".npy");
    if (!a->bytes.data)
        run_fail(r->argument, "%s is a sampler, which has no data", r->name);
    if (request->path && run_has_extension(request->path, ".png") && !r->image.format)
        run_fail(r->argument, "%s is not an image, so it cannot be saved as PNG", r->name);
    if (!request->type.kind)
        request->type = a->type;
    if (!request->type.kind && r->image.format)
        return;
    if (!request->type.kind)
        request->type = (scalar_type){'u', a->bytes.size % 4 ? 1 : 4};
    if (wants_type && a->bytes.size % request->type.size)
        run_fail(r->argument, "the %zu bytes of %s are not a whole number of %c%d", a->bytes.size, r->name,
                 request->type.kind, 8 * request->type.size);
}

void resources_complete(resource_set *set)
{
    /* A slot that only an address names is added here, and so found to be unbound. */
    for (size_t i = 0; i < set->count; i++) {
        for (size_t k = 0; k < set->items[i].content.address_count; k++)
            resources_find(set, set->items[i].argument, set->items[i].content.addresses[k].slot);
        complete_resource(set, &set->items[i]);
    }
    for (size_t i = 0; i < set->result_count; i++)
        complete_request(&set->items[set->results[i].resource], &set->results[i]);
}

static shale_status bind_resource(const resource *r, shale_run *run)
{
    byte_string bytes = r->content.numbers.bytes;
    if (r->kind == SLOT_PUSH_CONSTANTS)
        return shale_run_bind_push_constants(run, bytes.data, bytes.size);
    if (r->kind == SLOT_INPUT)
        return shale_run_bind_input(run, r->slot.binding, bytes.data, r->value_count);
    if (r->kind == SLOT_OUTPUT)
        return shale_run_bind_output(run, r->slot.binding, bytes.data, r->value_count);
    if (r->image.format || r->has_sampler)
        return shale_run_bind_image(run, r->slot, r->image.format ? &r->image : NULL,
                                    r->has_sampler ? &r->sampler : &run_default_sampler);
    return shale_run_bind_buffer(run, r->slot, bytes.data, bytes.size);
}

static void fill_in_address(resource_set *set, shale_run *run, const resource *user, address_use use)
{
    resource *target = resources_find(set, user->argument, use.slot);
    byte_string bytes = target->content.numbers.bytes;
    if (!target->address)
        run_check((place){.name = user->argument.name}, run,
                  shale_run_map(run, bytes.data, bytes.size, &target->address));
    scalar_store((scalar_type){'u', 8}, user->content.numbers.bytes.data + use.offset, target->address);
}

void resources_bind(resource_set *set, shale_run *run)
{
    for (size_t i = 0; i < set->count; i++) {
        const resource *r = &set->items[i];
        for (size_t k = 0; k < r->content.address_count; k++)
            fill_in_address(set, run, r, r->content.addresses[k]);
        run_check((place){.name = r->argument.name}, run, bind_resource(r, run));
    }
}

/* ---- After the run */

/* As the shader sees them, in doubles, which hold every channel of up to 32 bits exactly. */
static array texels_as_numbers(const shale_image *image)
{
    array a = {.type = {'f', 8}, .rank = 3};
    a.shape[0] = (size_t)image->height * image->depth * image->layers;
    a.shape[1] = (size_t)image->width * image->samples;
    a.shape[2] = 4;
    size_t count = a.shape[0] * a.shape[1];
    double *numbers = run_allocate(count, 4 * sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        shale_image_get_texel(image, i, numbers + 4 * i);
    a.bytes = (byte_string){(uint8_t *)numbers, count * 4 * sizeof *numbers};
    return a;
}

static array requested_numbers(const resource *r, scalar_type type)
{
    if (!type.kind)
        return texels_as_numbers(&r->image);
    array a = r->content.numbers;
    if (!a.rank || a.type.size != type.size)
        a = (array){a.bytes, .rank = 1, .shape = {a.bytes.size / type.size}};
    a.type = type;
    return a;
}

static byte_string encode(const resource *r, const result_request *request)
{
    if (run_has_extension(request->path, ".npy")) {
        array numbers = requested_numbers(r, request->type);
        return npy_encode(&numbers);
    }
    if (run_has_extension(request->path, ".png")) {
        array picture = picture_from_image(&r->image);
        return picture_encode((place){.name = request->path}, &picture);
    }
    return r->content.numbers.bytes;
}

bool resources_report(const resource_set *set, const shale_run *run, bool quiet)
{
    bool saved = true;
    for (size_t i = 0; i < set->result_count; i++) {
        const result_request *request = &set->results[i];
        const resource *r = &set->items[request->resource];
        byte_string bytes = r->content.numbers.bytes;
        size_t undefined = quiet ? 0 : shale_run_undefined_bytes(run, bytes.data, bytes.size, NULL);
        if (undefined)
            run_warn((place){0}, "%zu of the %zu bytes of %s hold undefined values", undefined, bytes.size, r->name);
        if (request->path) {
            byte_string file = encode(r, request);
            fflush(stdout);
            saved &= cli_write_file(NULL, request->path, file.data, file.size);
        } else {
            array numbers = requested_numbers(r, request->type);
            array_print(&numbers);
        }
    }
    return saved;
}
