/* Shader source as an input. The compilers are optional, and are loaded or started only when a source is met. */
#ifndef CLI_SOURCE_SOURCE_H
#define CLI_SOURCE_SOURCE_H

#include "files.h"
#include "settings.h"

extern const char cli_source_help[];

bool cli_take_source_flag(cli_arguments *arguments, cli_source_settings *settings);

/* Whether the name alone says how to compile the file. It does not for an include such as common.glsl. */
bool cli_names_a_shader(const char *path);

/* A module is never source, whatever its file is called. */
bool cli_is_source(const cli_source_settings *settings, const char *path, const cli_bytes *content);

typedef struct cli_source {
    cli_messages *messages;
    const cli_settings *settings;
    const char *path;
    cli_names *files_read; /* May be NULL. */
} cli_source;

/* Replaces the text by SPIR-V. The caller frees the bytes either way. */
bool cli_compile_source(const cli_source *source, cli_bytes *bytes);

/* ---- The compilers */

/* `stage` counts as in glslang/module.h. */
bool cli_run_glslang(const cli_source *source, bool is_hlsl, int stage, const char *text, cli_bytes *spirv);
bool cli_run_clang(const cli_source *source, const char *text, cli_bytes *spirv);

#endif
