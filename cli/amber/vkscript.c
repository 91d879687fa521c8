/* VkScript, Amber's older language of [sections], as far as compute shaders need it. */
#include "amber/script.h"

#include <string.h>

/* A script has one pipeline, and names its buffers by binding. */
typedef struct vkscript {
    script *s;
    pipeline *pipeline;
    buffer push_constants;
    tolerances within;
    bool measuring; /* In the first of two passes over [test], which only finds each buffer's size. */
} vkscript;

/* `ssbo B N` counts items of the type that the buffer is later given, so the count waits here. */
typedef struct sized_buffer {
    buffer buffer;
    size_t items;
} sized_buffer;

static bool starts_section(const char *line)
{
    return *line == '[';
}

static data_type read_type(script *s, bool std140)
{
    static const scalar_type scalars[] = {{'f', 4}, {'f', 8}, {'i', 4}, {'u', 4}, {'i', 1},
                                          {'u', 1}, {'i', 2}, {'u', 2}, {'i', 8}, {'u', 8}};
    const char *name = words_take(&s->in, "a data type");
    int index = run_word_index("float double int uint int8_t uint8_t int16_t uint16_t int64_t uint64_t", name);
    if (index >= 0)
        return data_type_make(scalars[index], 1, 1, false);

    const char *vector = strstr(name, "vec");
    const char *shape = vector ? vector : strstr(name, "mat");
    if (shape) {
        size_t prefix = (size_t)(shape - name);
        index = prefix ? run_word_index("f d i u i8 u8 i16 u16 i64 u64", run_copy(name, prefix)) : 0;
        int extents = run_word_index(vector ? "2 3 4" : "2 3 4 2x2 2x3 2x4 3x2 3x3 3x4 4x2 4x3 4x4", shape + 3);
        if (index >= 0 && extents >= 0) {
            uint32_t rows = (uint32_t)(2 + extents % 3);
            return data_type_make(scalars[index], rows, vector ? 1 : (uint32_t)(shape[3] - '0'), std140 && !vector);
        }
    }
    run_fail(words_place(&s->in), "unknown data type '%s'", name);
}

/* BINDING or SET:BINDING. */
static sized_buffer *read_binding(vkscript *v)
{
    words *in = &v->s->in;
    const char *text = in->next.text;
    const char *colon = strchr(text, ':');
    number set = {.is_integer = true};
    number index;
    if ((colon && !number_parse(run_copy(text, (size_t)(colon - text)), &set)) ||
        !number_parse(colon ? colon + 1 : text, &index) || !set.is_integer || !index.is_integer ||
        (set.integer | index.integer) > UINT32_MAX)
        words_fail_expecting(in, "BINDING or SET:BINDING");
    words_take(in, "a binding");

    pipeline *p = v->pipeline;
    shale_slot slot = {(uint32_t)set.integer, (uint32_t)index.integer, 0};
    for (size_t i = 0; i < p->binding_count; i++)
        if (p->bindings[i].slot.set == slot.set && p->bindings[i].slot.binding == slot.binding)
            return (sized_buffer *)p->bindings[i].buffer;
    sized_buffer *b = run_allocate(1, sizeof *b);
    b->buffer.name = run_format("buffer %u:%u", slot.set, slot.binding);
    *RUN_APPEND(p->bindings, p->binding_count) = (binding){BINDING_BUFFER, slot, .buffer = &b->buffer};
    return b;
}

/* TYPE OFFSET VALUES */
static void set_data(vkscript *v, buffer *b, bool std140)
{
    words *in = &v->s->in;
    data_type type = read_type(v->s, std140);
    size_t offset = words_count(in);
    value_list values = read_values(in, type.scalar);
    size_t per_item = (size_t)type.rows * type.columns;
    if (values.count % per_item)
        run_fail(words_place(in), "%zu values do not make whole items of %zu", values.count, per_item);
    if (!v->measuring) {
        store_values(&type, values, b->bytes.data + offset);
        return;
    }
    size_t end = offset + values.count / per_item * data_type_size(&type);
    b->bytes.size = end > b->bytes.size ? end : b->bytes.size;
    b->type = type;
}

static void probe(vkscript *v)
{
    enum { FUZZY = COMPARE_GE + 1 };
    words *in = &v->s->in;
    if (!words_accept(in, "ssbo"))
        script_unsupported(v->s, "probes of the framebuffer");
    data_type type = read_type(v->s, false);
    buffer *b = &read_binding(v)->buffer;
    size_t offset = words_count(in);
    int how = words_choice(in, "== != < <= > >= ~=");
    if (v->measuring) {
        b->type = b->type.rows ? b->type : type;
        words_skip_line(in);
    } else if (how == FUZZY) {
        expect_values(v->s, b, &type, offset, COMPARE_EQ, &v->within);
    } else {
        expect_values(v->s, b, &type, offset, (comparison)how, &(tolerances){0});
    }
}

static void compute(vkscript *v)
{
    words *in = &v->s->in;
    if (v->measuring) {
        words_skip_line(in);
    } else if (words_accept(in, "entrypoint")) {
        pipeline_release(v->pipeline);
        v->pipeline->entry_point = words_take(in, "an entry point");
    } else if (v->pipeline->shader) {
        pipeline_dispatch(v->s, v->pipeline);
    } else {
        run_fail(words_place(in), "there is no [compute shader]");
    }
}

static void run_command(vkscript *v)
{
    words *in = &v->s->in;
    if (words_accept(in, "ssbo")) {
        sized_buffer *b = read_binding(v);
        if (words_accept(in, "subdata"))
            set_data(v, &b->buffer, false);
        else
            b->items = words_count(in);
    } else if (words_accept(in, "uniform")) {
        bool is_ubo = words_accept(in, "ubo");
        set_data(v, is_ubo ? &read_binding(v)->buffer : &v->push_constants, is_ubo);
    } else if (words_accept(in, "probe")) {
        probe(v);
    } else if (words_accept(in, "compute")) {
        compute(v);
    } else if (words_accept(in, "tolerance")) {
        v->within = read_tolerances(in);
    } else {
        script_unsupported(v->s, run_format("the command '%s'", words_take(in, "a command")));
    }
    words_end_line(in);
}

static bool in_section(words *in)
{
    return words_next_line(in) && !starts_section(in->next.text);
}

static void allocate_buffers(vkscript *v)
{
    for (size_t i = 0; i < v->pipeline->binding_count; i++) {
        sized_buffer *b = (sized_buffer *)v->pipeline->bindings[i].buffer;
        size_t declared = b->items * (b->buffer.type.rows ? data_type_size(&b->buffer.type) : 1);
        size_t size = declared > b->buffer.bytes.size ? declared : b->buffer.bytes.size;
        b->buffer.bytes = (byte_string){run_allocate(size, 1), size};
    }
    v->push_constants.bytes.data = run_allocate(v->push_constants.bytes.size, 1);
    if (v->push_constants.bytes.size)
        v->pipeline->push_constants = &v->push_constants;
}

static void read_shader(vkscript *v, shader_format format)
{
    shader *sh = run_allocate(1, sizeof *sh);
    /* The language cannot name a version of SPIR-V; this is the newest that its scripts are written for. */
    *sh = (shader){.where = words_place(&v->s->in), .format = format, .environment = "spv1.4"};
    sh->source = words_source(&v->s->in, starts_section);
    v->pipeline->shader = sh;
}

static void read_requirements(script *s)
{
    while (in_section(&s->in)) {
        if (words_accept(&s->in, "fence_timeout"))
            words_count(&s->in);
        else
            script_require(s);
        words_end_line(&s->in);
    }
}

static const char *read_section_name(words *in)
{
    const char *name = words_take(in, "a section");
    while (!in->next.ends_line)
        name = run_format("%s %s", name, words_take(in, "a section"));
    return name;
}

void vkscript_run(script *s)
{
    vkscript v = {.s = s, .pipeline = run_allocate(1, sizeof(pipeline)), .measuring = true};
    v.pipeline->entry_point = "main";
    words *tests = NULL;
    size_t test_count = 0;
    while (words_next_line(&s->in)) {
        const char *section = read_section_name(&s->in);
        if (strcmp(section, "[require]") == 0) {
            read_requirements(s);
        } else if (strcmp(section, "[comment]") == 0) {
            words_source(&s->in, starts_section);
        } else if (strcmp(section, "[compute shader]") == 0) {
            read_shader(&v, FORMAT_GLSL);
        } else if (strcmp(section, "[compute shader spirv]") == 0) {
            read_shader(&v, FORMAT_ASSEMBLY);
        } else if (strcmp(section, "[compute shader spirv hex]") == 0) {
            read_shader(&v, FORMAT_HEX);
        } else if (strcmp(section, "[test]") == 0) {
            *RUN_APPEND(tests, test_count) = s->in;
            while (in_section(&s->in))
                run_command(&v);
        } else {
            script_unsupported(s, run_format("the section %s", section));
        }
    }
    if (!test_count)
        run_fail((place){.name = s->in.path}, "there is no [test] section");

    allocate_buffers(&v);
    v.measuring = false;
    v.within = (tolerances){0};
    for (size_t i = 0; i < test_count; i++)
        for (s->in = tests[i]; in_section(&s->in);)
            run_command(&v);
    pipeline_release(v.pipeline);
}
