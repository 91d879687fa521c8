/* The layer between this program as its loader and this program as its driver, which fails on request. */
#include "newer.h"
#include "shale/shale.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vk_layer.h>

#define LAYER(name) ((PFN_vk##name)layer.pfnGetDeviceProcAddr(device, "vk" #name))

enum { MOST_CODE = 1 << 16, THREADS = 4, VALUES = 70 };

/* What the driver makes of a module, and of a pipeline's first stage. */
typedef struct object {
    size_t size;
    uint32_t code[];
} object;

static VkNegotiateLayerInterface layer;
static const void *instance_table = &instance_table, *device_table = &device_table;
static VkDevice device = (VkDevice)&device_table;
static VkShaderModuleCreateInfo blur, fade;
static char count_file[] = "/tmp/shale-layer-XXXXXX";
static atomic_int live_objects;

/* What the driver is to do. */
static struct behaviour {
    bool fails_modules, fails_all_pipelines;
    const VkShaderModuleCreateInfo *demands; /* Of this shader, a pipeline may only have the original. */
    VkShaderModule only_module;
} driver;

/* ---- The driver */

static void *make_object(const void *code, size_t size)
{
    object *made = malloc(sizeof *made + size);
    made->size = size;
    memcpy(made->code, code, size);
    live_objects++;
    return made;
}

static void VKAPI_CALL destroy_object(VkDevice owner, void *handle, const VkAllocationCallbacks *allocator)
{
    (void)owner, (void)allocator;
    if (handle && handle != driver.only_module) {
        live_objects--;
        free(handle);
    }
}

static bool holds(const void *handle, const VkShaderModuleCreateInfo *original)
{
    const object *o = handle;
    return o->size == original->codeSize && !memcmp(o->code, original->pCode, o->size);
}

static VkResult VKAPI_CALL create_module(VkDevice owner, const VkShaderModuleCreateInfo *info,
                                         const VkAllocationCallbacks *allocator, VkShaderModule *module)
{
    (void)owner, (void)allocator;
    if (driver.fails_modules)
        return VK_ERROR_INVALID_SHADER_NV;
    *module = driver.only_module && info == &fade ? driver.only_module : make_object(info->pCode, info->codeSize);
    return VK_SUCCESS;
}

/* A compute pipeline's layout says which shader it is. */
static VkResult VKAPI_CALL create_compute(VkDevice owner, VkPipelineCache cache, uint32_t count,
                                          const VkComputePipelineCreateInfo *infos,
                                          const VkAllocationCallbacks *allocator, VkPipeline *made)
{
    (void)owner, (void)cache, (void)allocator;
    VkResult result = VK_SUCCESS;
    for (uint32_t i = 0; i < count; i++) {
        const object *module = (const object *)infos[i].stage.module;
        bool is_demanded = driver.demands && (const void *)infos[i].layout == driver.demands;
        made[i] = VK_NULL_HANDLE;
        if (driver.fails_all_pipelines || (is_demanded && !holds(module, driver.demands)))
            result = VK_ERROR_UNKNOWN;
        else if (infos[i].flags & VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT)
            result = VK_PIPELINE_COMPILE_REQUIRED;
        else
            made[i] = make_object(module->code, module->size);
    }
    return result;
}

/* The pipeline is the address of its stages. */
static VkResult VKAPI_CALL create_graphics(VkDevice owner, VkPipelineCache cache, uint32_t count,
                                           const VkGraphicsPipelineCreateInfo *infos,
                                           const VkAllocationCallbacks *allocator, VkPipeline *made)
{
    (void)owner, (void)cache, (void)count, (void)allocator;
    *made = (VkPipeline)infos->pStages;
    return VK_SUCCESS;
}

static VkResult VKAPI_CALL create_rays(VkDevice owner, VkDeferredOperationKHR operation, VkPipelineCache cache,
                                       uint32_t count, const VkRayTracingPipelineCreateInfoKHR *infos,
                                       const VkAllocationCallbacks *allocator, VkPipeline *made)
{
    if (operation)
        return VK_OPERATION_DEFERRED_KHR;
    return create_compute(owner, cache, count, &(VkComputePipelineCreateInfo){.stage = *infos->pStages}, allocator,
                          made);
}

static VkResult VKAPI_CALL create_objects(VkDevice owner, uint32_t count, const layer_object_info *infos,
                                          const VkAllocationCallbacks *allocator, VkPipeline *made)
{
    (void)owner, (void)count, (void)allocator;
    bool fails = driver.demands && infos->pCode != driver.demands->pCode;
    *made = fails ? VK_NULL_HANDLE : make_object(infos->pCode, infos->codeSize);
    return fails ? VK_ERROR_UNKNOWN : VK_SUCCESS;
}

static VkResult VKAPI_CALL create_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
                                           VkInstance *made)
{
    (void)info, (void)allocator;
    *made = (VkInstance)&instance_table;
    return VK_SUCCESS;
}

static VkResult VKAPI_CALL create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                                         const VkAllocationCallbacks *allocator, VkDevice *made)
{
    (void)physical, (void)info, (void)allocator;
    *made = (VkDevice)&device_table;
    return VK_SUCCESS;
}

static void VKAPI_CALL destroy_owner(void *owner, const VkAllocationCallbacks *allocator)
{
    (void)owner, (void)allocator;
}

static PFN_vkVoidFunction VKAPI_CALL device_command(VkDevice owner, const char *name)
{
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } commands[] = {{"vkCreateInstance", (PFN_vkVoidFunction)create_instance},
                    {"vkCreateDevice", (PFN_vkVoidFunction)create_device},
                    {"vkDestroyInstance", (PFN_vkVoidFunction)destroy_owner},
                    {"vkDestroyDevice", (PFN_vkVoidFunction)destroy_owner},
                    {"vkCreateShaderModule", (PFN_vkVoidFunction)create_module},
                    {"vkCreateComputePipelines", (PFN_vkVoidFunction)create_compute},
                    {"vkCreateGraphicsPipelines", (PFN_vkVoidFunction)create_graphics},
                    {"vkCreateRayTracingPipelinesKHR", (PFN_vkVoidFunction)create_rays},
                    {"vkCreateShadersEXT", (PFN_vkVoidFunction)create_objects},
                    {"vkDestroyShaderModule", (PFN_vkVoidFunction)destroy_object},
                    {"vkDestroyShaderEXT", (PFN_vkVoidFunction)destroy_object},
                    {"vkDestroyPipeline", (PFN_vkVoidFunction)destroy_object}};
    (void)owner;
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (!strcmp(name, commands[i].name))
            return commands[i].function;
    return NULL;
}

static PFN_vkVoidFunction VKAPI_CALL instance_command(VkInstance owner, const char *name)
{
    (void)owner;
    return device_command(NULL, name);
}

/* ---- The loader */

static int open_device(void **state)
{
    (void)state;
    driver = (struct behaviour){0};
    VkInstance instance;
    VkLayerInstanceLink below = {.pfnNextGetInstanceProcAddr = instance_command};
    VkLayerInstanceCreateInfo chain = {VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, .u.pLayerInfo = &below};
    VkLayerDeviceLink device_below = {NULL, instance_command, device_command};
    VkLayerDeviceCreateInfo device_chain = {VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, .u.pLayerInfo = &device_below};
    return truncate(count_file, 0) ||
           ((PFN_vkCreateInstance)layer.pfnGetInstanceProcAddr(NULL, "vkCreateInstance"))(
               &(VkInstanceCreateInfo){.pNext = &chain}, NULL, &instance) ||
           ((PFN_vkCreateDevice)layer.pfnGetInstanceProcAddr(instance, "vkCreateDevice"))(
               (VkPhysicalDevice)instance, &(VkDeviceCreateInfo){.pNext = &device_chain}, NULL, &device);
}

/* Each part must be in the count that the layer then writes. */
static void close_device(const char *shaders, const char *stages)
{
    VkInstance instance = (VkInstance)&instance_table;
    LAYER(DestroyDevice)(device, NULL);
    ((PFN_vkDestroyInstance)layer.pfnGetInstanceProcAddr(instance, "vkDestroyInstance"))(instance, NULL);
    assert_int_equal(live_objects, 0);
    char line[512];
    FILE *file = fopen(count_file, "r");
    assert_non_null(fgets(line, sizeof line, file));
    (void)fclose(file);
    if (!strstr(line, shaders) || !strstr(line, stages))
        fail_msg("the count is %s", line);
}

/* ---- The application */

static VkShaderModule module_of(const VkShaderModuleCreateInfo *code)
{
    VkShaderModule module = VK_NULL_HANDLE;
    LAYER(CreateShaderModule)(device, code, NULL, &module);
    return module;
}

static VkComputePipelineCreateInfo compute_of(const VkShaderModuleCreateInfo *code)
{
    return (VkComputePipelineCreateInfo){.stage.module = module_of(code), .layout = (VkPipelineLayout)code};
}

/* Destroys the pipeline. */
static bool was_original(VkPipeline pipeline, const VkShaderModuleCreateInfo *code)
{
    assert_non_null(pipeline);
    bool same = holds(pipeline, code);
    LAYER(DestroyPipeline)(device, pipeline, NULL);
    return same;
}

static bool gets_original(const VkComputePipelineCreateInfo *info)
{
    VkPipeline pipeline;
    assert_int_equal(LAYER(CreateComputePipelines)(device, VK_NULL_HANDLE, 1, info, NULL, &pipeline), VK_SUCCESS);
    return was_original(pipeline, (const VkShaderModuleCreateInfo *)info->layout);
}

static void done_with(const VkComputePipelineCreateInfo *info)
{
    LAYER(DestroyShaderModule)(device, info->stage.module, NULL);
}

/* ---- Tests */

static void only_the_pipeline_that_failed_gets_its_original(void **state)
{
    (void)state;
    VkComputePipelineCreateInfo infos[] = {compute_of(&fade), compute_of(&blur)}, saved[2];
    memcpy(saved, infos, sizeof infos);
    VkPipeline made[2];
    driver.demands = &blur;
    assert_int_equal(LAYER(CreateComputePipelines)(device, VK_NULL_HANDLE, 2, infos, NULL, made), VK_SUCCESS);
    assert_memory_equal(saved, infos, sizeof infos);
    assert_false(was_original(made[0], &fade));
    assert_true(was_original(made[1], &blur));
    driver.demands = NULL;
    assert_true(gets_original(&infos[1]));
    done_with(&infos[0]);
    done_with(&infos[1]);
    close_device("\"seen\": 2, \"optimized\": 1, \"specialized\": 0, \"refused\": 0, \"rejected\": 1",
                 "\"stages\": 3, \"stages_replaced\": 1");
}

static void a_rejected_module_gives_way_to_the_original(void **state)
{
    (void)state;
    const VkComputePipelineCreateInfo info = compute_of(&fade);
    driver.fails_modules = true;
    assert_true(gets_original(&info));
    done_with(&info);
    close_device("\"rejected\": 1", "\"stages_replaced\": 0");
}

static void other_failures_are_passed_on_and_blame_no_shader(void **state)
{
    (void)state;
    VkComputePipelineCreateInfo info = compute_of(&fade);
    VkPipeline made;
    driver.fails_all_pipelines = true;
    assert_int_equal(LAYER(CreateComputePipelines)(device, VK_NULL_HANDLE, 1, &info, NULL, &made), VK_ERROR_UNKNOWN);
    driver.fails_all_pipelines = false;
    info.flags = VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT;
    assert_int_equal(LAYER(CreateComputePipelines)(device, VK_NULL_HANDLE, 1, &info, NULL, &made),
                     VK_PIPELINE_COMPILE_REQUIRED);
    info.flags = 0;
    assert_false(gets_original(&info));
    done_with(&info);
    close_device("\"rejected\": 0", "\"stages\": 1, \"stages_replaced\": 1");
}

static void shader_objects_fall_back_and_binaries_are_not_read(void **state)
{
    (void)state;
    layer_create_objects_fn create = (layer_create_objects_fn)layer.pfnGetDeviceProcAddr(device, "vkCreateShadersEXT");
    const struct {
        uint32_t type;
        const VkShaderModuleCreateInfo *demands;
    } cases[] = {{0, NULL}, {LAYER_CODE_IS_SPIRV, NULL}, {LAYER_CODE_IS_SPIRV, &fade}};
    for (size_t i = 0; i < 3; i++) {
        const layer_object_info info = {.codeType = cases[i].type, .codeSize = fade.codeSize, .pCode = fade.pCode};
        VkPipeline made;
        driver.demands = cases[i].demands;
        assert_int_equal(create(device, 1, &info, NULL, &made), VK_SUCCESS);
        assert_int_equal(was_original(made, &fade), i != 1);
    }
    close_device("\"seen\": 1, \"optimized\": 0", "\"stages\": 3, \"stages_replaced\": 1");
}

static void malformed_constants_are_left_to_the_driver(void **state)
{
    (void)state;
    VkComputePipelineCreateInfo info = compute_of(&blur);
    const uint32_t data[] = {2, 3};
    const VkSpecializationMapEntry entries[][2] = {
        {{0, 0, 4}, {99, 64, 1}}, {{0, 0, 2}, {99, 0, 4}}, {{0, 5, 4}, {99, 0, 4}}, {{0, 0, 4}, {0, 4, 4}}};
    for (size_t i = 0; i < 4; i++) {
        const VkSpecializationInfo constants = {2, entries[i], sizeof data, data};
        info.stage.pSpecializationInfo = &constants;
        assert_int_equal(gets_original(&info), i != 0);
    }
    done_with(&info);
    close_device("\"optimized\": 1", "\"stages\": 4, \"stages_replaced\": 1");
}

static bool passes_stages_on(const void *chain, VkPipelineCreateFlags flags, const VkPipelineShaderStageCreateInfo *two)
{
    const VkGraphicsPipelineCreateInfo info = {.pNext = chain, .flags = flags, .stageCount = 2, .pStages = two};
    VkPipeline made;
    assert_int_equal(LAYER(CreateGraphicsPipelines)(device, VK_NULL_HANDLE, 1, &info, NULL, &made), VK_SUCCESS);
    return (const void *)made == two;
}

static void stages_that_vulkan_ignores_are_not_read(void **state)
{
    (void)state;
    const VkPipelineShaderStageCreateInfo *garbage = (const VkPipelineShaderStageCreateInfo *)(uintptr_t)64;
    const VkGraphicsPipelineLibraryCreateInfoEXT input = {VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT,
                                                          NULL,
                                                          VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT};
    const VkPipelineLibraryCreateInfoKHR linked = {VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR,
                                                   .libraryCount = 1};
    const layer_pipeline_flags wide = {LAYER_TYPE_PIPELINE_FLAGS, NULL, VK_PIPELINE_CREATE_LIBRARY_BIT_KHR};
    assert_true(passes_stages_on(&input, 0, garbage));
    assert_true(passes_stages_on(&linked, 0, garbage));
    assert_true(passes_stages_on(&wide, 0, garbage));
    assert_true(passes_stages_on(NULL, VK_PIPELINE_CREATE_LIBRARY_BIT_KHR, garbage));
    close_device("\"seen\": 0", "\"stages\": 0");
}

static void identifiers_and_binaries_are_left_alone(void **state)
{
    (void)state;
    VkPipelineShaderStageModuleIdentifierCreateInfoEXT identifier = {
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT, .identifierSize = 4};
    const VkPipelineShaderStageCreateInfo stages[] = {{.module = module_of(&fade)}, {.pNext = &identifier}};
    assert_true(holds(stages[0].module, &fade));
    assert_true(passes_stages_on(NULL, 0, stages));
    identifier.identifierSize = 0;
    assert_true(passes_stages_on(&(layer_binary_info){LAYER_TYPE_BINARY_INFO, .binaryCount = 1}, 0, stages));
    assert_false(passes_stages_on(&(layer_binary_info){LAYER_TYPE_BINARY_INFO, .binaryCount = 0}, 0, stages));
    /* As by an application that never destroys it. */
    destroy_object(device, stages[0].module, NULL);
    close_device("\"seen\": 1", "\"stages\": 6, \"stages_replaced\": 1");
}

static void ray_tracing_pipelines_are_not_deferred(void **state)
{
    (void)state;
    const VkComputePipelineCreateInfo compute = compute_of(&fade);
    const VkRayTracingPipelineCreateInfoKHR info = {.stageCount = 1, .pStages = &compute.stage};
    VkPipeline made;
    assert_int_equal(LAYER(CreateRayTracingPipelinesKHR)(device, (VkDeferredOperationKHR)&info, VK_NULL_HANDLE, 1,
                                                         &info, NULL, &made),
                     VK_OPERATION_NOT_DEFERRED_KHR);
    assert_false(was_original(made, &fade));
    assert_null(LAYER(CreateRayTracingPipelinesNV));
    done_with(&compute);
    close_device("\"optimized\": 1", "\"stages_replaced\": 1");
}

static void a_handle_given_twice_lasts_until_both_are_destroyed(void **state)
{
    (void)state;
    VkShaderModule module = driver.only_module = make_object(fade.pCode, fade.codeSize);
    const VkComputePipelineCreateInfo first = compute_of(&fade), second = compute_of(&fade);
    done_with(&first);
    assert_false(gets_original(&second));
    done_with(&second);
    driver.only_module = VK_NULL_HANDLE;
    destroy_object(device, module, NULL);
    close_device("\"rejected\": 0", "\"stages_replaced\": 1");
}

/* What the library gives for the blur with this radius. */
static bool is_variant(VkPipeline pipeline, uint32_t radius)
{
    shale_options *options = shale_options_create(NULL, NULL);
    shale_options_set_flags(options, SHALE_PRESERVE_BINDINGS | SHALE_PRESERVE_INTERFACE | SHALE_FREEZE_SPEC_CONSTANTS);
    shale_options_specialize(options, 1, (shale_scalar){SHALE_SCALAR_BITS, {.u = radius}});
    shale_result *result = shale_optimize(blur.pCode, blur.codeSize, options);
    bool same = holds(pipeline, &(VkShaderModuleCreateInfo){.codeSize = shale_result_size(result),
                                                            .pCode = shale_result_data(result)});
    shale_result_free(result);
    shale_options_free(options);
    return same;
}

/* More variants than a module keeps, from a shared module and from chained code, while other modules come and go. */
static void *make_variants(void *module)
{
    bool is_right = true;
    for (uint32_t radius = 0; radius < VALUES; radius++) {
        const VkSpecializationInfo constants = {1, &(VkSpecializationMapEntry){1, 0, 4}, 4, &radius};
        const VkComputePipelineCreateInfo infos[] = {{.stage = {.module = module, .pSpecializationInfo = &constants}},
                                                     {.stage.pNext = &blur}};
        VkPipeline made[2];
        VkShaderModule other = module_of(&fade);
        fesetround(FE_UPWARD);
        LAYER(CreateComputePipelines)(device, VK_NULL_HANDLE, 2, infos, NULL, made);
        is_right &= fegetround() == FE_UPWARD;
        fesetround(FE_TONEAREST);
        is_right &= is_variant(made[0], radius);
        LAYER(DestroyShaderModule)(device, other, NULL);
        for (int i = 0; i < 2; i++)
            LAYER(DestroyPipeline)(device, made[i], NULL);
    }
    return is_right ? module : NULL;
}

static void threads_share_a_module(void **state)
{
    (void)state;
    VkShaderModule module = module_of(&blur);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, make_variants, module), 0);
    for (int i = 0; i < THREADS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    LAYER(DestroyShaderModule)(device, module, NULL);
    close_device("\"refused\": 0", "\"stages\": 560, \"stages_replaced\": 560");
}

static VkShaderModuleCreateInfo read_code(const char *path, uint32_t *code)
{
    FILE *file = fopen(path, "rb");
    size_t size = fread(code, 1, MOST_CODE, file);
    (void)fclose(file);
    return (VkShaderModuleCreateInfo){VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = code};
}

int main(void)
{
    static uint32_t code[2][MOST_CODE / 4];
    blur = read_code("examples/blur.comp.spv", code[0]);
    fade = read_code("examples/fade.frag.spv", code[1]);
    void *library = dlopen(LAYER_LIBRARY, RTLD_NOW);
    if (!library) {
        puts(dlerror());
        return 1;
    }
    layer.loaderLayerInterfaceVersion = 2;
    ((PFN_vkNegotiateLoaderLayerInterfaceVersion)dlsym(library, "vkNegotiateLoaderLayerInterfaceVersion"))(&layer);
    close(mkstemp(count_file));
    setenv("SHALE_LAYER_COUNT", count_file, 1);

    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(only_the_pipeline_that_failed_gets_its_original, open_device),
        cmocka_unit_test_setup(a_rejected_module_gives_way_to_the_original, open_device),
        cmocka_unit_test_setup(other_failures_are_passed_on_and_blame_no_shader, open_device),
        cmocka_unit_test_setup(shader_objects_fall_back_and_binaries_are_not_read, open_device),
        cmocka_unit_test_setup(malformed_constants_are_left_to_the_driver, open_device),
        cmocka_unit_test_setup(stages_that_vulkan_ignores_are_not_read, open_device),
        cmocka_unit_test_setup(identifiers_and_binaries_are_left_alone, open_device),
        cmocka_unit_test_setup(ray_tracing_pipelines_are_not_deferred, open_device),
        cmocka_unit_test_setup(a_handle_given_twice_lasts_until_both_are_destroyed, open_device),
        cmocka_unit_test_setup(threads_share_a_module, open_device),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(count_file);
    return failures;
}
