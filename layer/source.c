#include "source.h"

#include <fenv.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Further variants are made for each use, so that a module's memory is bounded. */
enum { MOST_KEPT_VARIANTS = 64, HASH_DIGITS = 16 };

/* What a pipeline says of one of the module's constants. It has no padding, so that it can be compared as bytes. */
typedef struct setting {
    uint64_t bits;
    uint32_t id;
    enum { AT_DEFAULT, GIVEN, MALFORMED } state;
} setting;

struct layer_variant {
    layer_source *source;
    shale_result *code; /* NULL unless the outcome is LAYER_OPTIMIZED. */
    layer_counter outcome;
    char name[2 * HASH_DIGITS + 2];
    bool is_kept;
    atomic_bool is_rejected;
    setting settings[];
};

struct layer_source {
    layer_report *report;
    atomic_uint references;
    shale_module *module; /* NULL once no more variants can be needed. */
    size_t constant_count;
    char name[HASH_DIGITS + 1];
    pthread_mutex_t lock; /* For the list of variants. */
    layer_variant *variants[MOST_KEPT_VARIANTS];
    size_t variant_count;
    size_t size;
    char code[];
};

/* FNV-1a. It only names files. */
static uint64_t hash_of(const void *data, size_t size)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (const unsigned char *at = data; size; size--)
        hash = (hash ^ *at++) * 0x100000001b3;
    return hash;
}

/* ---- Constants */

static bool read_entry(const VkSpecializationInfo *info, const VkSpecializationMapEntry *entry, uint32_t width,
                       uint64_t *bits)
{
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } value;
    size_t size = width == 1 ? sizeof(VkBool32) : width / 8;
    if (entry->size != size || size > sizeof value || size > info->dataSize || entry->offset > info->dataSize - size)
        return false;
    memcpy(&value, (const char *)info->pData + entry->offset, size);
    *bits = size == 1 ? value.u8 : size == 2 ? value.u16 : size == 4 ? value.u32 : value.u64;
    return true;
}

/* Drivers differ on an entry of the wrong size or a repeated one, so those are left to the driver. */
static setting find_setting(const shale_spec_constant *constant, const VkSpecializationInfo *info)
{
    setting found = {.id = constant->id, .state = AT_DEFAULT};
    for (uint32_t i = 0; info && i < info->mapEntryCount; i++) {
        const VkSpecializationMapEntry *entry = &info->pMapEntries[i];
        if (entry->constantID == constant->id)
            found.state =
                found.state == AT_DEFAULT && read_entry(info, entry, constant->bits, &found.bits) ? GIVEN : MALFORMED;
    }
    return found;
}

static void dump_settings(const layer_variant *variant)
{
    const layer_source *source = variant->source;
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return;
    for (const setting *s = variant->settings; s < variant->settings + source->constant_count; s++)
        if (s->state == GIVEN)
            fprintf(stream, "%" PRIu32 " 0x%" PRIx64 "\n", s->id, s->bits);
    if (fclose(stream) == 0)
        layer_dump(source->report, "before", variant->name, "txt", text, size);
    free(text);
}

/* ---- Calling shale */

static shale_options *make_options(const layer_report *report)
{
    shale_options *options = shale_options_create(NULL, NULL);
    if (options) {
        shale_options_set_formats(options, SHALE_FORMAT_SPIRV, SHALE_FORMAT_SPIRV);
        shale_options_set_environment(options, SHALE_ENVIRONMENT_VULKAN);
        shale_options_set_level(options, report->level);
        shale_options_set_flags(options,
                                SHALE_PRESERVE_BINDINGS | SHALE_PRESERVE_INTERFACE | SHALE_FREEZE_SPEC_CONSTANTS);
    }
    return options;
}

/* Games run with denormals flushed or traps on, and neither may reach the folding of constants. */
static fenv_t enter_default_floats(void)
{
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    return callers;
}

/* Gives why it cannot, or NULL. */
static const char *add_settings(shale_options *options, const layer_variant *variant)
{
    for (const setting *s = variant->settings; s < variant->settings + variant->source->constant_count; s++) {
        if (s->state == MALFORMED)
            return "an entry of VkSpecializationInfo is repeated, out of range or of the wrong size";
        if (s->state == GIVEN &&
            shale_options_specialize(options, s->id, (shale_scalar){SHALE_SCALAR_BITS, {.u = s->bits}}) != SHALE_OK)
            return "out of memory";
    }
    return NULL;
}

static layer_counter optimize(layer_variant *variant)
{
    const layer_source *source = variant->source;
    layer_report *report = source->report;
    if (source->constant_count && report->dump_folder) {
        layer_dump(report, "before", variant->name, "spv", source->code, source->size);
        dump_settings(variant);
    }
    if (layer_skips(report, variant->name)) {
        layer_log(report, variant->name, "skipped", "it is in SHALE_LAYER_SKIP");
        return LAYER_SKIPPED;
    }

    shale_options *options = make_options(report);
    const char *problem = options ? add_settings(options, variant) : "out of memory";
    const fenv_t callers = enter_default_floats();
    shale_result *result = problem ? NULL : shale_module_optimize(source->module, options);
    fesetenv(&callers);
    shale_options_free(options);
    if (problem || shale_result_status(result) != SHALE_OK) {
        layer_log(report, variant->name, "refused", problem ? problem : shale_result_message(result));
        shale_result_free(result);
        return LAYER_REFUSED;
    }

    char sizes[64];
    (void)snprintf(sizes, sizeof sizes, "%zu to %zu bytes", source->size, shale_result_size(result));
    layer_log(report, variant->name, "optimized", sizes);
    layer_dump(report, "after", variant->name, "spv", shale_result_data(result), shale_result_size(result));
    variant->code = result;
    return LAYER_OPTIMIZED;
}

static void read_module(layer_source *source)
{
    layer_report *report = source->report;
    if (layer_skips(report, source->name)) {
        layer_log(report, source->name, "skipped", "it is in SHALE_LAYER_SKIP");
        report->counts[LAYER_SKIPPED]++;
        return;
    }
    shale_options *options = make_options(report);
    const fenv_t callers = enter_default_floats();
    shale_result *result = options ? shale_module_read(source->code, source->size, options, &source->module) : NULL;
    fesetenv(&callers);
    if (!source->module) {
        layer_log(report, source->name, "refused", result ? shale_result_message(result) : "out of memory");
        report->counts[LAYER_REFUSED]++;
    }
    shale_result_free(result);
    shale_options_free(options);
}

/* ---- Variants */

static void free_variant(layer_variant *variant)
{
    shale_result_free(variant->code);
    free(variant);
}

static void count_variant(const layer_variant *variant, long change)
{
    atomic_long *counts = variant->source->report->counts;
    counts[variant->outcome] += change;
    if (variant->code && variant->source->constant_count)
        counts[LAYER_SPECIALIZED] += change;
}

/* The caller holds the lock. */
static layer_variant *find_equal(const layer_source *source, const layer_variant *wanted)
{
    for (size_t i = 0; i < source->variant_count; i++)
        if (!memcmp(source->variants[i]->settings, wanted->settings, source->constant_count * sizeof(setting)))
            return source->variants[i];
    return NULL;
}

/* Optimises outside the lock, so that threads make a module's variants at once. Of two equal ones the first stays. */
static layer_variant *find_or_make(layer_source *source, layer_variant *wanted)
{
    pthread_mutex_lock(&source->lock);
    layer_variant *known = find_equal(source, wanted);
    pthread_mutex_unlock(&source->lock);
    if (known || !source->module)
        return known;

    (void)snprintf(wanted->name, sizeof wanted->name, source->constant_count ? "%s-%016" PRIx64 : "%s", source->name,
                   hash_of(wanted->settings, source->constant_count * sizeof(setting)));
    wanted->outcome = optimize(wanted);

    pthread_mutex_lock(&source->lock);
    known = find_equal(source, wanted);
    if (!known) {
        count_variant(wanted, 1);
        wanted->is_kept = source->variant_count < MOST_KEPT_VARIANTS;
        if (wanted->is_kept)
            source->variants[source->variant_count++] = wanted;
    }
    pthread_mutex_unlock(&source->lock);
    return known ? known : wanted;
}

layer_variant *layer_find_variant(layer_source *source, const VkSpecializationInfo *specialization)
{
    layer_variant *wanted = calloc(1, sizeof *wanted + source->constant_count * sizeof(setting));
    if (!wanted)
        return NULL;
    wanted->source = source;
    for (size_t i = 0; i < source->constant_count; i++)
        wanted->settings[i] = find_setting(shale_module_spec_constant(source->module, i), specialization);

    layer_variant *variant = find_or_make(source, wanted);
    if (variant != wanted)
        free_variant(wanted);
    if (variant && variant->code && !variant->is_rejected)
        return variant;
    layer_release_variant(variant);
    return NULL;
}

const shale_result *layer_variant_code(const layer_variant *variant)
{
    return variant->code;
}

void layer_reject_variant(layer_variant *variant)
{
    if (atomic_exchange(&variant->is_rejected, true))
        return;
    layer_report *report = variant->source->report;
    count_variant(variant, -1);
    report->counts[LAYER_REJECTED]++;
    layer_log(report, variant->name, "rejected", "the driver failed with the optimised code");
}

void layer_release_variant(layer_variant *variant)
{
    if (variant && !variant->is_kept)
        free_variant(variant);
}

/* ---- Sources */

layer_source *layer_read_source(layer_report *report, const void *code, size_t size)
{
    layer_source *source = calloc(1, sizeof *source + size);
    if (!source || pthread_mutex_init(&source->lock, NULL) != 0) {
        free(source);
        report->counts[LAYER_REFUSED]++;
        return NULL;
    }
    source->report = report;
    source->references = 1;
    source->size = size;
    memcpy(source->code, code, size);
    (void)snprintf(source->name, sizeof source->name, "%016" PRIx64, hash_of(code, size));
    layer_dump(report, "before", source->name, "spv", code, size);

    read_module(source);
    while (source->module && shale_module_spec_constant(source->module, source->constant_count))
        source->constant_count++;
    if (!source->constant_count) {
        layer_release_variant(layer_find_variant(source, NULL));
        shale_module_free(source->module);
        source->module = NULL;
    }
    return source;
}

bool layer_source_is(const layer_source *source, const void *code, size_t size)
{
    return source->size == size && !memcmp(source->code, code, size);
}

layer_source *layer_hold_source(layer_source *source)
{
    source->references++;
    return source;
}

void layer_release_source(layer_source *source)
{
    if (!source || --source->references)
        return;
    for (size_t i = 0; i < source->variant_count; i++)
        free_variant(source->variants[i]);
    shale_module_free(source->module);
    pthread_mutex_destroy(&source->lock);
    free(source);
}
