/* The flags that say how a module is read and optimised. Every command that takes a module shares them. */
#ifndef CLI_SETTINGS_H
#define CLI_SETTINGS_H

#include "arguments.h"
#include "names.h"
#include "shale/target.h"

typedef struct cli_spec {
    char *key; /* As it was typed. */
    bool by_id;
    uint32_t id;
    shale_scalar value;
} cli_spec;

typedef struct cli_target_env {
    char name[20];
    uint8_t environment;
    uint8_t version;     /* Of the API, such as 12. For an environment of SPIR-V alone, Vulkan's. */
    uint8_t spirv_minor; /* The newest that it takes. */
} cli_target_env;

typedef enum cli_language { CLI_NO_LANGUAGE, CLI_GLSL, CLI_HLSL, CLI_OPENCL_C } cli_language;

typedef struct cli_source_settings {
    cli_language language;
    const char *stage;
    cli_names include_folders, macros;
} cli_source_settings;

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
    const cli_target_env *target_env;
    cli_source_settings source;
    cli_spec *defaults;
    size_t default_count;
    cli_names config_files, config_words;
    cli_names steps;    /* Levels and passes in the order given, which become `passes` if `follows_flags` is set. */
    bool follows_flags; /* Whether the passes are chosen as spirv-opt chooses them. */
    bool has_level;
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

/* Takes NAME=N. */
void cli_set_limit(const cli_arguments *arguments, cli_settings *settings, const char *text);
bool cli_parse_scalar(const char *text, shale_scalar *value);

bool cli_defines_constant(const shale_module *module, const cli_spec *spec);

#endif
