#include "fuzz.h"

#include "api/handles.h"
#include "ir/validate.h"
#include "shale/dxil.h"
#include "shale/info.h"

#include <stdio.h>
#include <stdlib.h>

void fuzz_finding(const char *what, const char *message)
{
    (void)fprintf(stderr, "FINDING: %s: %s\n", what, message);
    abort();
}

shale_options *fuzz_options(void)
{
    shale_options *options = shale_options_create(NULL, NULL);
    shale_options_set_limit(options, SHALE_LIMIT_NODES, 1 << 18);
    return options;
}

static bool is_success(const shale_result *result)
{
    const shale_status status = shale_result_status(result);
    if (status == SHALE_ERROR_INTERNAL)
        fuzz_finding("internal error", shale_result_message(result));
    if (status != SHALE_OK && !*shale_result_message(result))
        fuzz_finding("an error", "no message");
    return status == SHALE_OK;
}

bool fuzz_succeeded(shale_result *result)
{
    const bool succeeded = is_success(result);
    shale_result_free(result);
    return succeeded;
}

static void validate(void *module)
{
    ir_validate(module, SHALE_ERROR_INTERNAL, "");
}

void fuzz_require_valid(const shale_module *module, const char *step)
{
    if (ir_try(module->ir->context, validate, module->ir) != SHALE_OK)
        fuzz_finding(step, module->ir->context->message);
}

/* What shale writes, it must read. */
static void write_and_read(const shale_module *module, shale_format format)
{
    shale_result *written = shale_module_write(module, format);
    if (is_success(written) && format != SHALE_FORMAT_DOT) {
        shale_module *again = NULL;
        shale_result *read = shale_module_read(shale_result_data(written), shale_result_size(written), NULL, &again);
        if (!is_success(read) && format != SHALE_FORMAT_SPIRV && shale_result_status(read) != SHALE_ERROR_LIMIT)
            fuzz_finding("the output cannot be read", shale_result_message(read));
        shale_result_free(read);
        shale_module_free(again);
    }
    shale_result_free(written);
}

void fuzz_transform(const shale_module *module, const shale_options *options)
{
    fuzz_require_valid(module, "read");
    shale_module *derived = NULL;
    if (!fuzz_succeeded(shale_module_derive(module, options, &derived)))
        return;
    fuzz_require_valid(derived, "the passes");
    for (shale_format format = SHALE_FORMAT_SPIRV; format <= SHALE_FORMAT_DOT; format++)
        write_and_read(derived, format);
    shale_info *info = NULL;
    fuzz_succeeded(shale_module_info(derived, &info));
    shale_info_free(info);
    shale_module_free(derived);
}

void fuzz_module(const uint8_t *data, size_t size, shale_format format)
{
    static const struct {
        shale_level level;
        uint32_t flags;
    } settings[] = {
        {SHALE_LEVEL_SPEED, 0},
        {SHALE_LEVEL_SPEED, SHALE_FREEZE_SPEC_CONSTANTS | SHALE_STRIP_DEBUG},
        {SHALE_LEVEL_NONE, 0},
        {SHALE_LEVEL_SPEED, SHALE_PRESERVE_BINDINGS | SHALE_PRESERVE_INTERFACE | SHALE_PRESERVE_SPEC_CONSTANTS},
        {SHALE_LEVEL_SIZE, 0},
        {SHALE_LEVEL_SPEED, SHALE_FP16_ALL},
        {SHALE_LEVEL_SPEED, 0},
    };
    shale_options *options = fuzz_options();
    shale_options_set_formats(options, format, SHALE_FORMAT_DEFAULT);
    shale_options_set_level(options, settings[size % IR_COUNT_OF(settings)].level);
    shale_options_set_flags(options, settings[size % IR_COUNT_OF(settings)].flags);
    shale_module *module = NULL;
    if (fuzz_succeeded(shale_module_read(data, size, options, &module))) {
        fuzz_transform(module, options);
        const shale_dxil_options dxil = {sizeof dxil, .shader_model = size % 3 ? 66 : 60, .patch_vertices = 3};
        fuzz_succeeded(shale_compile_dxil(module, options, &dxil, NULL));
    }
    shale_module_free(module);
    shale_options_free(options);
}
