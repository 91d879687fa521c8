/* A source is an application's SPIR-V, read once. A variant is its optimised code for one set of constants. */
#ifndef LAYER_SOURCE_H
#define LAYER_SOURCE_H

#include "report.h"

#include <vulkan/vulkan_core.h>

typedef struct layer_source layer_source;
typedef struct layer_variant layer_variant;

/* Copies the code, and optimises it now if it has no constants. The caller holds a reference. NULL without memory. */
layer_source *layer_read_source(layer_report *report, const void *code, size_t size);
bool layer_source_is(const layer_source *source, const void *code, size_t size);
layer_source *layer_hold_source(layer_source *source);
void layer_release_source(layer_source *source);

/* NULL where the original must be used. A variant must be released before its source. */
layer_variant *layer_find_variant(layer_source *source, const VkSpecializationInfo *specialization);
const shale_result *layer_variant_code(const layer_variant *variant);
/* The driver would not take it, so it is not offered again. */
void layer_reject_variant(layer_variant *variant);
void layer_release_variant(layer_variant *variant);

#endif
