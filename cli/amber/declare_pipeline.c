/* SAMPLER, PIPELINE and DERIVE_PIPELINE. */
#include "amber/script.h"

#include <string.h>

static void read_sampler_setting(words *in, shale_sampler *sampler)
{
    int axis = run_word_index("ADDRESS_MODE_U ADDRESS_MODE_V ADDRESS_MODE_W", in->next.text);
    if (axis >= 0) {
        words_take(in, "an address mode");
        sampler->address[axis] = (shale_address_mode)words_choice(
            in, "repeat mirrored_repeat clamp_to_edge clamp_to_border mirrored_clamp_to_edge");
    } else if (words_accept(in, "MAG_FILTER")) {
        sampler->mag_filter = (shale_filter)words_choice(in, "nearest linear");
    } else if (words_accept(in, "MIN_FILTER")) {
        sampler->min_filter = (shale_filter)words_choice(in, "nearest linear");
    } else if (words_accept(in, "BORDER_COLOR")) {
        int colour = words_choice(in, "float_transparent_black int_transparent_black float_opaque_black "
                                      "int_opaque_black float_opaque_white int_opaque_white") /
                     2;
        for (int c = 0; c < 4; c++)
            sampler->border[c] = colour == 2 || (colour == 1 && c == 3) ? 1 : 0;
    } else if (words_accept(in, "MIN_LOD")) {
        sampler->min_lod = (float)words_number(in).real;
    } else if (words_accept(in, "MAX_LOD")) {
        sampler->max_lod = (float)words_number(in).real;
    } else if (words_accept(in, "COMPARE")) {
        words_choice(in, "on off"); /* The shader's instruction decides. */
    } else if (words_accept(in, "COMPARE_OP")) {
        sampler->compare =
            (shale_compare)words_choice(in, "never less equal less_or_equal greater not_equal greater_or_equal always");
    } else if (words_accept(in, "UNNORMALIZED_COORDS")) {
        sampler->unnormalized = true;
    } else if (!words_accept(in, "NORMALIZED_COORDS")) {
        words_fail_expecting(in, "a sampler setting");
    }
}

void declare_sampler(script *s)
{
    shale_sampler *sampler = script_declare(s, OBJECT_SAMPLER, sizeof *sampler);
    sampler->max_lod = 1;
    while (!s->in.next.ends_line)
        read_sampler_setting(&s->in, sampler);
    if (sampler->unnormalized)
        sampler->min_lod = sampler->max_lod = 0;
}

/* ---- BIND */

static void read_binding_options(words *in, binding *elements, size_t count)
{
    while (!in->next.ends_line) {
        int option = words_choice(in, "OFFSET DESCRIPTOR_OFFSET DESCRIPTOR_RANGE BASE_MIP_LEVEL");
        uint32_t level = option == 3 ? words_count(in) : 0;
        for (binding *b = elements; b < elements + count; b++) {
            if (option == 3)
                b->base_level = level;
            else if (option == 2)
                b->range = words_accept(in, "-1") ? 0 : words_count(in);
            else
                b->offset += words_count(in);
        }
    }
}

static void read_buffer_use(script *s, binding *elements, size_t count)
{
    words *in = &s->in;
    words_expect(in, "AS");
    int use = words_choice(in, "uniform storage uniform_dynamic storage_dynamic uniform_texel_buffer "
                               "storage_texel_buffer storage_image sampled_image combined_image_sampler");
    enum { FIRST_IMAGE = 4, COMBINED = 8 };
    const shale_sampler *sampler = NULL;
    if (use == COMBINED) {
        words_expect(in, "SAMPLER");
        sampler = script_find(s, OBJECT_SAMPLER);
    }
    for (size_t i = 0; i < count; i++) {
        elements[i].kind = use >= FIRST_IMAGE ? BINDING_IMAGE : BINDING_BUFFER;
        elements[i].sampler = sampler;
    }
}

static bool accept_push_constants(words *in)
{
    words ahead = *in;
    if (!words_accept(&ahead, "AS") || !words_accept(&ahead, "push_constant"))
        return false;
    *in = ahead;
    return true;
}

static void read_bind(script *s, pipeline *p)
{
    words *in = &s->in;
    int form = words_choice(in, "BUFFER BUFFER_ARRAY SAMPLER SAMPLER_ARRAY");
    bool is_sampler = form >= 2;
    bool is_array = form % 2;
    binding *elements = NULL;
    size_t count = 0;
    do {
        binding *b = RUN_APPEND(elements, count);
        b->kind = BINDING_SAMPLER;
        if (is_sampler)
            b->sampler = script_find(s, OBJECT_SAMPLER);
        else
            b->buffer = script_find(s, OBJECT_BUFFER);
    } while (is_array && strcmp(in->next.text, is_sampler ? "DESCRIPTOR_SET" : "AS") != 0);

    if (form == 0 && accept_push_constants(in)) {
        p->push_constants = elements[0].buffer;
        return;
    }
    if (!is_sampler)
        read_buffer_use(s, elements, count);
    words_expect(in, "DESCRIPTOR_SET");
    shale_slot slot = {.set = words_count(in)};
    words_expect(in, "BINDING");
    slot.binding = words_count(in);
    read_binding_options(in, elements, count);
    for (; slot.element < count; slot.element++) {
        elements[slot.element].slot = slot;
        *RUN_APPEND(p->bindings, p->binding_count) = elements[slot.element];
    }
}

/* ---- The rest of a pipeline */

static void read_attach(script *s, pipeline *p)
{
    words *in = &s->in;
    shader *sh = script_find(s, OBJECT_SHADER);
    if (sh != p->shader)
        p->specialization_count = p->spirv_opt_pass_count = 0;
    p->shader = sh;
    if (words_accept(in, "TYPE"))
        words_expect(in, "compute");
    p->entry_point = words_accept(in, "ENTRY_POINT") ? words_take(in, "an entry point") : "main";
    while (words_accept(in, "SPECIALIZE")) {
        specialization *constant = RUN_APPEND(p->specializations, p->specialization_count);
        constant->id = words_count(in);
        words_expect(in, "AS");
        scalar_type type = {"iuf"[words_choice(in, "int32 uint32 float")], 4};
        constant->bits = (uint32_t)read_value(in, type);
    }
}

/* Subgroups are always full when they can be, and never vary. */
static void read_subgroup(script *s, pipeline *p)
{
    words *in = &s->in;
    script_find(s, OBJECT_SHADER);
    while (!words_end_block(in, "SUBGROUP")) {
        if (words_choice(in, "REQUIRED_SIZE FULLY_POPULATED VARYING_SIZE") != 0)
            words_choice(in, "on off");
        else if (words_has_number(in))
            p->subgroup_size = words_count(in);
        else
            p->subgroup_size = words_choice(in, "MIN MAX") == 0 ? 4 : 128;
    }
}

static void read_optimization(script *s, pipeline *p)
{
    script_find(s, OBJECT_SHADER);
    while (!words_end_block(&s->in, "SHADER_OPTIMIZATION")) {
        /* Only passes: other arguments of spirv-opt name files. */
        const char *pass = s->in.next.text;
        if ((strncmp(pass, "--", 2) != 0 || !pass[2]) && run_word_index("-O -Os", pass) < 0)
            words_fail_expecting(&s->in, "a pass of spirv-opt");
        *RUN_APPEND(p->spirv_opt_passes, p->spirv_opt_pass_count) = words_take(&s->in, "a pass");
    }
}

static void read_pipeline_body(script *s, pipeline *p)
{
    static void (*const readers[])(script *, pipeline *) = {read_attach, read_bind, read_subgroup, read_optimization};
    words_end_line(&s->in);
    while (!words_end_block(&s->in, "PIPELINE")) {
        readers[words_choice(&s->in, "ATTACH BIND SUBGROUP SHADER_OPTIMIZATION")](s, p);
        words_end_line(&s->in);
    }
    if (!p->shader)
        run_fail(words_place(&s->in), "the pipeline has no shader");
}

void declare_pipeline(script *s)
{
    if (!words_accept(&s->in, "compute"))
        script_unsupported(s, run_format("%s pipelines", words_take(&s->in, "a pipeline type")));
    read_pipeline_body(s, script_declare(s, OBJECT_PIPELINE, sizeof(pipeline)));
}

void derive_pipeline(script *s)
{
    pipeline *p = script_declare(s, OBJECT_PIPELINE, sizeof *p);
    words_expect(&s->in, "FROM");
    const pipeline parent = *(const pipeline *)script_find(s, OBJECT_PIPELINE);
    *p = (pipeline){.shader = parent.shader,
                    .entry_point = parent.entry_point,
                    .push_constants = parent.push_constants,
                    .subgroup_size = parent.subgroup_size};
    for (size_t i = 0; i < parent.specialization_count; i++)
        *RUN_APPEND(p->specializations, p->specialization_count) = parent.specializations[i];
    for (size_t i = 0; i < parent.spirv_opt_pass_count; i++)
        *RUN_APPEND(p->spirv_opt_passes, p->spirv_opt_pass_count) = parent.spirv_opt_passes[i];
    for (size_t i = 0; i < parent.binding_count; i++)
        *RUN_APPEND(p->bindings, p->binding_count) = parent.bindings[i];
    read_pipeline_body(s, p);
}
