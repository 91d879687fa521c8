/* A script's names and requirements, and the choice between its two languages. */
#include "amber/script.h"

#include <stdio.h>
#include <string.h>

static const char *const kind_names[] = {"shader", "buffer", "sampler", "pipeline", "virtual file"};

/* Groups of features and properties, of which the interpreter has every member. */
static const char feature_groups[] =
    "VariablePointerFeatures Float16Int8Features VulkanMemoryModelFeatures ZeroInitializeWorkgroupMemoryFeatures "
    "Storage8BitFeatures Storage16BitFeatures SubgroupSizeControl SubgroupSupportedOperations SubgroupSupportedStages "
    "ShaderSubgroupExtendedTypesFeatures BufferDeviceAddressFeatures FloatControlsProperties";

static const char features[] =
    "robustBufferAccess imageCubeArray shaderImageGatherExtended shaderStorageImageExtendedFormats "
    "shaderStorageImageMultisample shaderStorageImageReadWithoutFormat shaderStorageImageWriteWithoutFormat "
    "shaderUniformBufferArrayDynamicIndexing shaderSampledImageArrayDynamicIndexing "
    "shaderStorageBufferArrayDynamicIndexing shaderStorageImageArrayDynamicIndexing shaderFloat64 shaderInt64 "
    "shaderInt16 shaderResourceMinLod vertexPipelineStoresAndAtomics fragmentStoresAndAtomics "
    "VK_KHR_get_physical_device_properties2 VK_KHR_storage_buffer_storage_class VK_KHR_variable_pointers "
    "VK_KHR_8bit_storage VK_KHR_16bit_storage VK_KHR_shader_float16_int8 VK_KHR_spirv_1_4 VK_KHR_vulkan_memory_model "
    "VK_KHR_workgroup_memory_explicit_layout VK_KHR_zero_initialize_workgroup_memory VK_KHR_shader_float_controls "
    "VK_KHR_shader_float_controls2 VK_KHR_shader_atomic_int64 VK_KHR_buffer_device_address VK_KHR_relaxed_block_layout "
    "VK_KHR_uniform_buffer_standard_layout VK_KHR_shader_subgroup_extended_types VK_KHR_shader_non_semantic_info "
    "VK_KHR_shader_subgroup_uniform_control_flow VK_KHR_shader_maximal_reconvergence VK_KHR_shader_subgroup_rotate "
    "VK_KHR_shader_integer_dot_product VK_KHR_shader_expect_assume VK_KHR_shader_terminate_invocation "
    "VK_KHR_sampler_mirror_clamp_to_edge VK_KHR_maintenance4 VK_EXT_descriptor_indexing VK_EXT_scalar_block_layout "
    "VK_EXT_subgroup_size_control VK_EXT_shader_atomic_float VK_EXT_shader_atomic_float2 "
    "VK_EXT_shader_image_atomic_int64";

void script_unsupported(const script *s, const char *what)
{
    run_fail(words_place(&s->in), "not supported: %s", what);
}

void script_require(script *s)
{
    const char *name = words_take(&s->in, "the name of a feature or an extension");
    const char *group = run_copy(name, strcspn(name, "."));
    if (run_word_index(features, name) < 0 && run_word_index(feature_groups, group) < 0)
        script_unsupported(s, name);
    s->settings.robust |= strcmp(name, "robustBufferAccess") == 0;
}

static void *look_up(const script *s, object_kind kind, const char *name)
{
    for (size_t i = 0; i < s->object_count; i++)
        if (s->objects[i].kind == kind && strcmp(s->objects[i].name, name) == 0)
            return s->objects[i].object;
    return NULL;
}

void *script_declare(script *s, object_kind kind, size_t size)
{
    const char *name = words_take(&s->in, "a name");
    if (look_up(s, kind, name))
        run_fail(words_place(&s->in), "there is already a %s named '%s'", kind_names[kind], name);
    void *object = run_allocate(1, size);
    *RUN_APPEND(s->objects, s->object_count) = (script_object){kind, name, object};
    return object;
}

void *script_find(script *s, object_kind kind)
{
    const char *name = words_take(&s->in, "a name");
    void *object = look_up(s, kind, name);
    if (!object)
        run_fail(words_place(&s->in), "there is no %s named '%s'", kind_names[kind], name);
    return object;
}

const char *script_file_path(script *s)
{
    const char *name = words_take(&s->in, "a file name");
    const char *slash = strrchr(s->in.path, '/');
    return !slash || *name == '/' ? name : run_format("%.*s/%s", (int)(slash - s->in.path), s->in.path, name);
}

bool amber_run(const char *path, const run_settings *settings)
{
    script s = {.in = words_open(path, run_read_text((place){0}, path)), .settings = *settings};
    if (!words_next_line(&s.in))
        run_fail((place){.name = path}, "the script is empty");
    if (s.in.next.text[0] == '[')
        vkscript_run(&s);
    else
        amberscript_run(&s);

    for (size_t i = 0; i < s.object_count; i++)
        if (s.objects[i].kind == OBJECT_PIPELINE)
            pipeline_release(s.objects[i].object);
    printf("%s: %zu of %zu expectations hold\n", s.failures ? "FAIL" : "pass", s.expectations - s.failures,
           s.expectations);
    return !s.failures;
}
