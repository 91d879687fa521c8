/* The flags that say how a module is read and optimised. Every command that takes a module shares them. */
#ifndef CLI_SETTINGS_H
#define CLI_SETTINGS_H

#include "arguments.h"
#include "shale/target.h"

typedef struct cli_names {
    char **items;
    size_t count;
} cli_names;

typedef struct cli_spec {
    char *key; /* As it was typed. */
    bool by_id;
    uint32_t id;
    shale_scalar value;
} cli_spec;

enum { CLI_LIMIT_COUNT = SHALE_LIMIT_TYPE_PARTS + 1 };

/* All zeros is -O0. */
typedef struct cli_settings {
    shale_level level;
    uint32_t flags;
    shale_environment environment;
    const char *entry_point;
    const shale_target *target;
    cli_names capabilities, passes, print_after;
    cli_spec *specs;
    size_t spec_count;
    uint32_t limits[CLI_LIMIT_COUNT];
    bool time_passes;
    bool quiet, verbose;
} cli_settings;

extern const char cli_settings_help[];

bool cli_take_setting(cli_arguments *arguments, cli_settings *settings);
void cli_free_settings(cli_settings *settings);

/* New options, without a log or a hook. */
shale_options *cli_make_options(const cli_settings *settings);

/* Of the first pass in a list. Commas between brackets belong to its arguments. */
size_t cli_pass_length(const char *list);

bool cli_has_name(const cli_names *names, const char *name);
bool cli_defines_constant(const shale_module *module, const cli_spec *spec);

#endif
