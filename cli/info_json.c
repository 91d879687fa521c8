/* `shale info --json`. What the module does not give is left out. */
#include "info.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct json {
    int depth;
    bool after_value;
} json;

/* Bytes that are not UTF-8 are written as the code points of the same numbers. */
static void put_string(const char *text)
{
    putchar('"');
    while (*text) {
        size_t length = cli_printable_length(text);
        if (*text == '"' || *text == '\\')
            putchar('\\');
        if (length)
            fwrite(text, 1, length, stdout);
        else
            printf("\\u%04x", (unsigned char)*text);
        text += length ? length : 1;
    }
    putchar('"');
}

/* In an array the key is NULL. */
static void begin_value(json *j, const char *key)
{
    if (j->depth)
        printf("%s\n%*s", j->after_value ? "," : "", 2 * j->depth, "");
    if (key)
        printf("\"%s\": ", key);
    j->after_value = true;
}

static void open_group(json *j, const char *key, char bracket)
{
    begin_value(j, key);
    putchar(bracket);
    j->depth++;
    j->after_value = false;
}

static void close_group(json *j, char bracket)
{
    j->depth--;
    if (j->after_value)
        printf("\n%*s", 2 * j->depth, "");
    putchar(bracket);
    j->after_value = true;
}

static void write_string(json *j, const char *key, const char *text)
{
    if (text) {
        begin_value(j, key);
        put_string(text);
    }
}

static void write_number(json *j, const char *key, uint64_t number)
{
    begin_value(j, key);
    printf("%" PRIu64, number);
}

static void write_if_given(json *j, const char *key, uint32_t number)
{
    if (number != SHALE_ABSENT)
        write_number(j, key, number);
}

static void write_bool(json *j, const char *key, bool value)
{
    begin_value(j, key);
    fputs(value ? "true" : "false", stdout);
}

static void write_numbers(json *j, const char *key, const uint32_t *numbers, size_t count, bool absent_is_null)
{
    begin_value(j, key);
    putchar('[');
    for (size_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", stdout);
        if (absent_is_null && numbers[i] == SHALE_ABSENT)
            fputs("null", stdout);
        else
            printf("%u", numbers[i]);
    }
    putchar(']');
}

static void write_strings(json *j, const char *key, const char *const *texts)
{
    open_group(j, key, '[');
    for (; *texts; texts++)
        write_string(j, NULL, *texts);
    close_group(j, ']');
}

static void write_counts(json *j, const shale_instruction_counts *counts)
{
    open_group(j, "instructions", '{');
    write_number(j, "total", counts->total);
    write_number(j, "arithmetic", counts->arithmetic);
    write_number(j, "memory", counts->memory);
    write_number(j, "image", counts->image);
    write_number(j, "control_flow", counts->control_flow);
    write_number(j, "other", counts->other);
    write_number(j, "loops", counts->loops);
    write_number(j, "functions", counts->functions);
    close_group(j, '}');
}

static void write_data(json *j, const shale_data_info *data)
{
    write_string(j, "name", data->name);
    write_string(j, "type", data->type);
    if (data->structure)
        write_number(j, "struct", data->structure->index);
    if (data->size)
        write_number(j, "size", data->size);
    write_if_given(j, "offset", data->offset);
    write_if_given(j, "array_length", data->array_length);
    write_if_given(j, "array_stride", data->array_stride);
    write_if_given(j, "matrix_stride", data->matrix_stride);
    if (data->matrix_stride != SHALE_ABSENT)
        write_bool(j, "row_major", data->row_major);
    write_if_given(j, "location", data->location);
    write_if_given(j, "component", data->component);
    write_string(j, "built_in", data->built_in);
}

static void write_variable(json *j, const shale_variable_info *variable, bool with_access)
{
    open_group(j, NULL, '{');
    write_string(j, "kind", cli_variable_kind_name(variable->kind));
    write_data(j, variable->data);
    write_string(j, "storage_class", variable->storage_class);
    write_if_given(j, "set", variable->set);
    write_if_given(j, "binding", variable->binding);
    if (with_access) {
        write_bool(j, "used", variable->used);
        write_bool(j, "read", variable->read);
        write_bool(j, "written", variable->written);
    }
    close_group(j, '}');
}

static void write_variable_lists(json *j, const shale_variable_info *const *variables)
{
    static const struct {
        const char *key;
        shale_variable_kind first, last;
    } lists[] = {{"inputs", SHALE_VARIABLE_INPUT, SHALE_VARIABLE_INPUT},
                 {"outputs", SHALE_VARIABLE_OUTPUT, SHALE_VARIABLE_OUTPUT},
                 {"resources", SHALE_VARIABLE_UNIFORM_BUFFER, SHALE_VARIABLE_ATOMIC_COUNTER},
                 {"push_constants", SHALE_VARIABLE_PUSH_CONSTANTS, SHALE_VARIABLE_PUSH_CONSTANTS},
                 {"shared", SHALE_VARIABLE_SHARED, SHALE_VARIABLE_SHARED},
                 {"arguments", SHALE_VARIABLE_ARGUMENT, SHALE_VARIABLE_ARGUMENT},
                 {"other", SHALE_VARIABLE_OTHER, SHALE_VARIABLE_OTHER}};
    for (size_t list = 0; list < sizeof lists / sizeof *lists; list++) {
        open_group(j, lists[list].key, '[');
        for (size_t i = 0; variables[i]; i++)
            if (variables[i]->kind >= lists[list].first && variables[i]->kind <= lists[list].last)
                write_variable(j, variables[i], true);
        close_group(j, ']');
    }
}

static void write_push_ranges(json *j, const shale_push_range *const *ranges)
{
    open_group(j, "push_ranges", '[');
    for (; *ranges; ranges++) {
        open_group(j, NULL, '{');
        write_number(j, "set", (*ranges)->set);
        write_number(j, "binding", (*ranges)->binding);
        write_number(j, "element", (*ranges)->element);
        write_number(j, "offset", (*ranges)->offset);
        write_number(j, "size", (*ranges)->size);
        write_number(j, "loads", (*ranges)->loads);
        close_group(j, '}');
    }
    close_group(j, ']');
}

static void write_entry_point(json *j, const shale_entry_point_info *entry)
{
    open_group(j, NULL, '{');
    write_string(j, "name", entry->name);
    write_string(j, "stage", entry->stage);
    if (entry->workgroup_size[0] || entry->workgroup_size[1] || entry->workgroup_size[2]) {
        write_numbers(j, "workgroup_size", entry->workgroup_size, 3, false);
        write_numbers(j, "workgroup_spec_ids", entry->workgroup_spec_id, 3, true);
    }
    open_group(j, "modes", '[');
    for (const shale_mode_info *const *mode = entry->modes; *mode; mode++) {
        open_group(j, NULL, '{');
        write_string(j, "name", (*mode)->name);
        write_numbers(j, "parameters", (*mode)->parameters, (*mode)->parameter_count, false);
        close_group(j, '}');
    }
    close_group(j, ']');
    write_variable_lists(j, entry->variables);
    write_push_ranges(j, entry->push_ranges);
    write_counts(j, entry->counts);
    close_group(j, '}');
}

static void write_constant(json *j, const shale_spec_constant *constant)
{
    char *type = cli_constant_type(constant);
    char *value = cli_constant_default(constant);
    open_group(j, NULL, '{');
    write_number(j, "id", constant->id);
    write_string(j, "name", constant->name);
    write_string(j, "type", type);
    begin_value(j, "default");
    /* JSON has no numbers for infinity and NaN. */
    if (constant->default_value.kind == SHALE_SCALAR_FLOAT && !isfinite(constant->default_value.as.f))
        put_string(value);
    else
        fputs(value, stdout);
    close_group(j, '}');
    free(type);
    free(value);
}

static void write_struct(json *j, const shale_struct_info *structure)
{
    open_group(j, NULL, '{');
    write_string(j, "name", structure->name);
    if (structure->size)
        write_number(j, "size", structure->size);
    open_group(j, "members", '[');
    for (const shale_data_info *const *member = structure->members; *member; member++) {
        open_group(j, NULL, '{');
        write_data(j, *member);
        close_group(j, '}');
    }
    close_group(j, ']');
    close_group(j, '}');
}

void cli_print_info_json(const shale_info *info)
{
    json *j = &(json){0};
    open_group(j, NULL, '{');
    write_numbers(j, "version", (const uint32_t[]){info->version_major, info->version_minor}, 2, false);
    write_string(j, "environment", cli_environment_name(info->environment));
    write_string(j, "addressing_model", info->addressing_model);
    write_string(j, "memory_model", info->memory_model);
    write_strings(j, "capabilities", info->capabilities);
    write_strings(j, "extensions", info->extensions);
    write_counts(j, info->counts);

    open_group(j, "entry_points", '[');
    for (size_t i = 0; info->entry_points[i]; i++)
        write_entry_point(j, info->entry_points[i]);
    close_group(j, ']');
    open_group(j, "other_variables", '[');
    for (size_t i = 0; info->other_variables[i]; i++)
        write_variable(j, info->other_variables[i], false);
    close_group(j, ']');
    open_group(j, "spec_constants", '[');
    for (size_t i = 0; info->spec_constants[i]; i++)
        write_constant(j, info->spec_constants[i]);
    close_group(j, ']');
    open_group(j, "structs", '[');
    for (size_t i = 0; info->structs[i]; i++)
        write_struct(j, info->structs[i]);
    close_group(j, ']');

    close_group(j, '}');
    putchar('\n');
}
