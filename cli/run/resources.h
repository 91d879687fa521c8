/* What the flags of `shale run` bind to a shader, and what they save and print afterwards. */
#ifndef CLI_RUN_RESOURCES_H
#define CLI_RUN_RESOURCES_H

#include "run/data.h"
#include "run/interpreter.h"

typedef enum slot_kind { SLOT_DESCRIPTOR, SLOT_PUSH_CONSTANTS, SLOT_INPUT, SLOT_OUTPUT } slot_kind;

/* All that is said about one slot. */
typedef struct resource {
    slot_kind kind;
    shale_slot slot; /* An input's or output's location is in `binding`. */
    const char *name;
    place argument; /* The first to name it. */

    bool has_data, has_sampler;
    data content;
    shale_image image; /* Of no format for a buffer. */
    shale_sampler sampler;
    size_t value_count; /* Of an input or an output. */
    uint64_t address;   /* Once it is mapped. */
} resource;

typedef struct result_request {
    size_t resource;
    scalar_type type;
    const char *path; /* NULL to print. */
} result_request;

typedef struct resource_set {
    resource *items;
    size_t count;
    result_request *results;
    size_t result_count;
    uint32_t width, height, vertices; /* Zero unless the shader is drawn, or run for vertices. */
} resource_set;

/* ---- flags.c */

bool resources_take_flag(cli_arguments *arguments, resource_set *set);

/* The slot that `name` means, which is added if it is new. */
resource *resources_find(resource_set *set, place argument, const char *name);

/* Up to three numbers from 1, with `separator` between them. Gives how many, or 0; those left out become 1. */
size_t parse_extents(const char *text, char separator, uint32_t extents[3]);

/* ---- resources.c */

/* Linear, repeating, and "less or equal" for comparisons. */
extern const shale_sampler run_default_sampler;

/* Once all flags are known: gives every resource its final bytes, and checks that each request can be met. */
void resources_complete(resource_set *set);
void resources_bind(resource_set *set, shale_run *run);

/* Saves and prints. Gives false if a file could not be written. */
bool resources_report(const resource_set *set, const shale_run *run, bool quiet);

#endif
