/* `shale info` for people. */
#include "info.h"
#include "table.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_PUSH_RANGES = 4 };

/* Adds to a list with commas, which is NULL while it is empty. Takes over both. */
static char *append(char *list, char *item)
{
    if (!list)
        return item;
    char *longer = cli_format("%s, %s", list, item);
    free(list);
    free(item);
    return longer;
}

static char *append_number(char *list, const char *label, uint32_t number)
{
    return number == SHALE_ABSENT ? list : append(list, cli_format("%s %u", label, number));
}

static void add_fact(cli_table *table, const char *label, char *text)
{
    if (text) {
        cli_add_text(table, label);
        cli_add_cell(table, text);
    }
}

static char *join_names(const char *const *names)
{
    char *list = NULL;
    for (; *names; names++)
        list = append(list, cli_format("%s", *names));
    return list;
}

static char *describe_counts(const shale_instruction_counts *c)
{
    return cli_format("%" PRIu64 " (arithmetic %" PRIu64 ", memory %" PRIu64 ", image %" PRIu64
                      ", control flow %" PRIu64 ", other %" PRIu64 "); loops %" PRIu64 ", functions %" PRIu64,
                      c->total, c->arithmetic, c->memory, c->image, c->control_flow, c->other, c->loops, c->functions);
}

static char *append_place(char *list, const shale_data_info *data)
{
    list = append_number(list, "location", data->location);
    list = append_number(list, "component", data->component);
    list = append_number(list, "offset", data->offset);
    return data->built_in ? append(list, cli_format("built-in %s", data->built_in)) : list;
}

static const char *describe_access(const shale_variable_info *variable)
{
    if (variable->read)
        return variable->written ? "read, written" : "read";
    return variable->written ? "written" : variable->used ? "not accessed" : "unused";
}

static int rank(const shale_variable_info *variable)
{
    return variable->kind == SHALE_VARIABLE_INPUT ? 0 : variable->kind == SHALE_VARIABLE_OUTPUT ? 1 : 2;
}

static void print_variables(const shale_variable_info *const *variables, bool with_access)
{
    cli_table table = {.alignment = "lllll"};
    for (int wanted = 0; wanted <= 2; wanted++) {
        for (size_t i = 0; variables[i]; i++) {
            const shale_variable_info *v = variables[i];
            if (rank(v) != wanted)
                continue;
            char *place = append_number(NULL, "set", v->set);
            place = append_number(place, v->kind == SHALE_VARIABLE_ARGUMENT ? "position" : "binding", v->binding);
            cli_add_text(&table, v->kind == SHALE_VARIABLE_OTHER ? v->storage_class : cli_variable_kind_name(v->kind));
            cli_add_text(&table, v->data->name);
            cli_add_text(&table, v->data->type);
            cli_add_cell(&table, append_place(place, v->data));
            cli_add_text(&table, with_access ? describe_access(v) : "");
        }
    }
    cli_print_table(&table);
}

static char *describe_workgroup(const shale_entry_point_info *entry)
{
    const uint32_t *size = entry->workgroup_size;
    if (!size[0] && !size[1] && !size[2])
        return NULL;
    char *list = cli_format("%u x %u x %u", size[0], size[1], size[2]);
    for (int i = 0; i < 3; i++)
        if (entry->workgroup_spec_id[i] != SHALE_ABSENT)
            list = append(list, cli_format("%c is spec %u", 'x' + i, entry->workgroup_spec_id[i]));
    return list;
}

static char *describe_modes(const shale_mode_info *const *modes)
{
    char *list = NULL;
    for (; *modes; modes++) {
        char *parameters = NULL;
        for (size_t i = 0; i < (*modes)->parameter_count; i++)
            parameters = append(parameters, cli_format("%u", (*modes)->parameters[i]));
        list = append(list,
                      parameters ? cli_format("%s(%s)", (*modes)->name, parameters) : cli_format("%s", (*modes)->name));
        free(parameters);
    }
    return list;
}

static char *describe_push_range(const shale_push_range *range)
{
    char *list = cli_format("set %u, binding %u", range->set, range->binding);
    list = append_number(list, "element", range->element ? range->element : SHALE_ABSENT);
    list = append(list, cli_format("%u bytes at %u", range->size, range->offset));
    return append_number(list, "loads", range->loads);
}

static void print_entry_point(const shale_entry_point_info *entry)
{
    fputs("\nentry point ", stdout);
    cli_put_escaped(stdout, entry->name);
    putchar('\n');
    cli_table facts = {.alignment = "ll"};
    add_fact(&facts, "stage", cli_format("%s", entry->stage));
    add_fact(&facts, "workgroup size", describe_workgroup(entry));
    add_fact(&facts, "modes", describe_modes(entry->modes));
    add_fact(&facts, "instructions", describe_counts(entry->counts));
    for (size_t i = 0; i < MOST_PUSH_RANGES && entry->push_ranges[i]; i++)
        add_fact(&facts, i ? "" : "worth pushing", describe_push_range(entry->push_ranges[i]));
    cli_print_table(&facts);
    if (*entry->variables)
        putchar('\n');
    print_variables(entry->variables, true);
}

static void print_constants(const shale_spec_constant *const *constants)
{
    if (*constants)
        puts("\nspecialization constants");
    cli_table table = {.alignment = "rlll"};
    for (; *constants; constants++) {
        cli_add_cell(&table, cli_format("%u", (*constants)->id));
        cli_add_text(&table, (*constants)->name);
        cli_add_cell(&table, cli_constant_type(*constants));
        cli_add_cell(&table, cli_constant_default(*constants));
    }
    cli_print_table(&table);
}

static void print_struct(const shale_struct_info *structure)
{
    printf("\nstruct#%u%s", structure->index, *structure->name ? " " : "");
    cli_put_escaped(stdout, structure->name);
    if (structure->size)
        printf(", %" PRIu64 " bytes", structure->size);
    putchar('\n');
    cli_table table = {.alignment = "lll"};
    for (const shale_data_info *const *member = structure->members; *member; member++) {
        const shale_data_info *data = *member;
        char *layout = append_place(NULL, data);
        if (data->offset != SHALE_ABSENT && data->size)
            layout = append(layout, cli_format("size %" PRIu64, data->size));
        layout = append_number(layout, "array stride", data->array_stride);
        layout = append_number(layout, "matrix stride", data->matrix_stride);
        cli_add_text(&table, data->name);
        cli_add_text(&table, data->type);
        cli_add_cell(&table, data->row_major ? append(layout, cli_format("row major")) : layout);
    }
    cli_print_table(&table);
}

void cli_print_info_table(const shale_info *info)
{
    printf("SPIR-V %u.%u\n", info->version_major, info->version_minor);
    cli_table facts = {.alignment = "ll"};
    if (info->environment != SHALE_ENVIRONMENT_AUTO)
        add_fact(&facts, "environment", cli_format("%s", cli_environment_name(info->environment)));
    add_fact(&facts, "memory model", cli_format("%s, %s", info->addressing_model, info->memory_model));
    add_fact(&facts, "capabilities", join_names(info->capabilities));
    add_fact(&facts, "extensions", join_names(info->extensions));
    add_fact(&facts, "instructions", describe_counts(info->counts));
    cli_print_table(&facts);

    for (const shale_entry_point_info *const *entry = info->entry_points; *entry; entry++)
        print_entry_point(*entry);
    if (*info->other_variables)
        puts("\nused by no entry point");
    print_variables(info->other_variables, false);
    print_constants(info->spec_constants);
    for (const shale_struct_info *const *structure = info->structs; *structure; structure++)
        print_struct(*structure);
}
