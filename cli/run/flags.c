/* The flags of `shale run` that name a slot. */
#include "run/resources.h"

#include <string.h>

enum { BUILT_IN_POSITION = 0, BUILT_IN_FRAG_DEPTH = 22 };

/* Splits a copy of the text at the first separator. `*rest` becomes NULL if there is none. */
static const char *take_part(const char **rest, char separator)
{
    const char *end = strchr(*rest, separator);
    const char *part = end ? run_copy(*rest, (size_t)(end - *rest)) : *rest;
    *rest = end ? end + 1 : NULL;
    return part;
}

size_t parse_extents(const char *text, char separator, uint32_t extents[3])
{
    size_t count = 0;
    extents[1] = extents[2] = 1;
    for (; text; count++)
        if (count == 3 || !cli_parse_number(take_part(&text, separator), &extents[count]) || !extents[count])
            return 0;
    return count;
}

/* ---- Slots */

static bool parse_location(const char *text, uint32_t *location)
{
    int built_in = run_word_index("position depth", text);
    if (built_in < 0)
        return cli_parse_number(text, location) && *location < SHALE_SECOND_SOURCE(0);
    *location = SHALE_BUILT_IN(built_in ? BUILT_IN_FRAG_DEPTH : BUILT_IN_POSITION);
    return true;
}

static bool parse_slot(const char *text, resource *r)
{
    static const uint32_t named_sets[] = {0, SHALE_SET_GL_UNIFORM_BLOCKS, SHALE_SET_GL_ATOMIC_COUNTERS,
                                          SHALE_SET_GL_IMAGES, SHALE_SET_GL_UNIFORMS};
    const char *first = take_part(&text, ':');
    if (!text) {
        r->kind = SLOT_PUSH_CONSTANTS;
        return strcmp(first, "push") == 0;
    }
    int direction = run_word_index("in out", first);
    if (direction >= 0) {
        r->kind = direction ? SLOT_OUTPUT : SLOT_INPUT;
        return parse_location(text, &r->slot.binding);
    }
    int named = run_word_index("arg ubo atomic image uniform", first);
    if (named >= 0)
        r->slot.set = named_sets[named];
    else if (!cli_parse_number(first, &r->slot.set))
        return false;
    if (!cli_parse_number(take_part(&text, ':'), &r->slot.binding))
        return false;
    return !text || cli_parse_number(text, &r->slot.element);
}

resource *resources_find(resource_set *set, place argument, const char *name)
{
    resource wanted = {.name = name, .argument = argument};
    if (!parse_slot(name, &wanted))
        run_fail(argument, "\"%s\" is not a slot, such as 0:1, arg:2, push, in:0 or out:0", name);
    for (resource *r = set->items; r && r < set->items + set->count; r++)
        if (r->kind == wanted.kind && memcmp(&r->slot, &wanted.slot, sizeof r->slot) == 0)
            return r;
    resource *added = RUN_APPEND(set->items, set->count);
    *added = wanted;
    return added;
}

/* ---- What follows the slot */

static void take_data(resource_set *set, resource *r, place argument, const char *value)
{
    (void)set;
    if (r->has_data)
        run_fail(argument, "%s is already bound", r->name);
    if (r->kind == SLOT_OUTPUT)
        run_fail(argument, "an output cannot be bound; use --save or --print");
    r->content = data_read(argument, value);
    r->has_data = true;
}

static void take_image(resource_set *set, resource *r, place argument, const char *value)
{
    (void)set;
    shale_image *image = &r->image;
    const char *format = take_part(&value, ',');
    *image = (shale_image){.format = shale_texel_format_named(format)};
    if (!image->format)
        run_fail(argument, "there is no format \"%s\"; formats have Vulkan's names, such as R8G8B8A8_UNORM", format);
    while (value) {
        const char *count = take_part(&value, ',');
        const char *key = take_part(&count, '=');
        uint32_t *const fields[] = {&image->layers, &image->levels, &image->samples};
        int field = run_word_index("layers levels samples", key);
        uint32_t extents[3];
        if (!count && parse_extents(key, 'x', extents)) {
            image->width = extents[0];
            image->height = extents[1];
            image->depth = extents[2];
        } else if (field < 0 || !count || !cli_parse_number(count, fields[field])) {
            run_fail(argument, "expected WxH, WxHxD, layers=N, levels=N or samples=N, not \"%s\"", key);
        }
    }
}

static bool apply_sampler_word(shale_sampler *sampler, const char *word)
{
    int filter = run_word_index("nearest linear", word);
    int address = run_word_index("repeat mirror clamp border mirror-clamp", word);
    int compare = run_word_index("never less equal less-equal greater not-equal greater-equal always", word);
    if (filter >= 0)
        sampler->mag_filter = sampler->min_filter = sampler->mip_filter = (shale_filter)filter;
    else if (address >= 0)
        sampler->address[0] = sampler->address[1] = sampler->address[2] = (shale_address_mode)address;
    else if (compare >= 0)
        sampler->compare = (shale_compare)compare;
    else if (strcmp(word, "unnormalized") == 0)
        sampler->unnormalized = true;
    else
        return false;
    return true;
}

static void take_sampler(resource_set *set, resource *r, place argument, const char *value)
{
    (void)set;
    r->has_sampler = true;
    r->sampler = run_default_sampler;
    while (value) {
        const char *word = take_part(&value, ',');
        if (!apply_sampler_word(&r->sampler, word))
            run_fail(argument, "\"%s\" is not a filter, an address mode or a comparison", word);
    }
}

static void take_save(resource_set *set, resource *r, place argument, const char *value)
{
    scalar_type type = take_type_prefix(&value);
    if (!*value)
        run_fail(argument, "name a file");
    *RUN_APPEND(set->results, set->result_count) = (result_request){(size_t)(r - set->items), type, value};
}

static void take_print(resource_set *set, resource *r, place argument, const char *value)
{
    scalar_type type = value ? scalar_type_named(value) : (scalar_type){0};
    if (value && !type.kind)
        run_fail(argument, "\"%s\" is not a type, such as u32, i8 or f16", value);
    *RUN_APPEND(set->results, set->result_count) = (result_request){(size_t)(r - set->items), type, NULL};
}

bool resources_take_flag(cli_arguments *arguments, resource_set *set)
{
    static const struct {
        const char *flag;
        const char *slot; /* NULL if the argument begins with one. */
        void (*take)(resource_set *set, resource *r, place argument, const char *value);
    } flags[] = {{"--bind", NULL, take_data},       {"--push", "push", take_data}, {"--image", NULL, take_image},
                 {"--sampler", NULL, take_sampler}, {"--save", NULL, take_save},   {"-o", "out:0", take_save},
                 {"--print", NULL, take_print}};

    for (size_t i = 0; i < RUN_COUNT_OF(flags); i++) {
        const char *value;
        if (!cli_take_value(arguments, flags[i].flag, &value))
            continue;
        place argument = {run_format("%s %.60s", flags[i].flag, value), 0, true};
        resource *r = resources_find(set, argument, flags[i].slot ? flags[i].slot : take_part(&value, '='));
        if (!value && flags[i].take != take_print)
            run_fail(argument, "expected SLOT=VALUE");
        flags[i].take(set, r, argument, value);
        return true;
    }
    return false;
}
