/*
 * A Vulkan application that runs shaders on a software device: client ROUTE FIRST.spv SECOND.spv VALUE...
 *
 * The route is how they reach the driver. The second is the fragment shader, on routes that draw. Each value gives
 * constants 0 to 3 for one run, or "-" leaves them at their defaults. A run prints the words at the pushed address.
 */
#include "newer.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 3, MOST = 16, TABLE_OFFSET = 256, BUFFER_BYTES = 512, MOST_CODE = 1 << 16, NO_DEVICE = 77 };

#define VK(call) require((call) == VK_SUCCESS, #call)
#define COMMAND(type, name) ((type)vkGetDeviceProcAddr(c->device, #name))

typedef struct client {
    const char *route;
    VkInstance instance;
    VkDevice device;
    VkPipelineLayout layout;
    uint32_t *words;
    VkDeviceAddress address;
    VkShaderModuleCreateInfo code[2];
    VkShaderModule modules[2];
} client;

static const VkPushConstantRange push_range = {VK_SHADER_STAGE_ALL, 0, sizeof(VkDeviceAddress)};

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "client: failed: %s\n", what);
        exit(1);
    }
}

static bool takes(const client *c, const char *route)
{
    return !strcmp(c->route, route);
}

static VkPhysicalDevice find_software_device(client *c)
{
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                       .pApplicationInfo = &application};
    VkPhysicalDevice devices[MOST];
    uint32_t count = MOST;
    VkResult result = vkCreateInstance(&info, NULL, &c->instance);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        exit(NO_DEVICE);
    VK(result);
    VK(vkEnumeratePhysicalDevices(c->instance, &count, devices));
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(devices[i], &properties);
        if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU && properties.apiVersion >= VK_API_VERSION_1_3)
            return devices[i];
    }
    exit(NO_DEVICE);
}

static void open_device(client *c)
{
    static const char *const extensions[] = {"VK_KHR_pipeline_library",       "VK_EXT_graphics_pipeline_library",
                                             "VK_EXT_shader_object",          "VK_KHR_deferred_host_operations",
                                             "VK_KHR_acceleration_structure", "VK_KHR_ray_tracing_pipeline"};
    /* VkPhysicalDeviceShaderObjectFeaturesEXT */
    struct {
        VkBaseOutStructure base;
        VkBool32 shaderObject;
    } objects = {{(VkStructureType)1000482000, NULL}, VK_TRUE};
    VkPhysicalDeviceRayTracingPipelineFeaturesKHR rays = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR, &objects, .rayTracingPipeline = VK_TRUE};
    VkPhysicalDeviceGraphicsPipelineLibraryFeaturesEXT libraries = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT, &rays, VK_TRUE};
    VkPhysicalDeviceVulkan13Features v13 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, &libraries,
                                            .dynamicRendering = VK_TRUE};
    VkPhysicalDeviceVulkan12Features v12 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &v13,
                                            .bufferDeviceAddress = VK_TRUE};
    const VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &(float){1}};
    const VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = &v12,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &queue,
        .enabledExtensionCount = sizeof extensions / sizeof *extensions,
        .ppEnabledExtensionNames = extensions,
        .pEnabledFeatures = &(VkPhysicalDeviceFeatures){.shaderFloat64 = VK_TRUE, .fragmentStoresAndAtomics = VK_TRUE}};
    VkResult result = vkCreateDevice(find_software_device(c), &info, NULL, &c->device);
    if (result == VK_ERROR_EXTENSION_NOT_PRESENT)
        exit(NO_DEVICE);
    VK(result);
    const VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .pushConstantRangeCount = 1,
                                               .pPushConstantRanges = &push_range};
    VK(vkCreatePipelineLayout(c->device, &layout, NULL, &c->layout));
}

/* A software device has one type of memory, which the host sees. */
static void make_buffer(client *c)
{
    const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                     .size = BUFFER_BYTES,
                                     .usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                                              VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR};
    const VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                             .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, BUFFER_BYTES, 0};
    VkBufferDeviceAddressInfo address = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO};
    VkDeviceMemory memory;
    VK(vkCreateBuffer(c->device, &info, NULL, &address.buffer));
    VK(vkAllocateMemory(c->device, &allocation, NULL, &memory));
    VK(vkBindBufferMemory(c->device, address.buffer, memory, 0));
    VK(vkMapMemory(c->device, memory, 0, BUFFER_BYTES, 0, (void **)&c->words));
    c->address = vkGetBufferDeviceAddress(c->device, &address);
}

static VkShaderModuleCreateInfo read_code(const char *path, uint32_t *code)
{
    FILE *file = fopen(path, "rb");
    require(file != NULL, path);
    size_t size = fread(code, 1, MOST_CODE, file);
    (void)fclose(file);
    return (VkShaderModuleCreateInfo){VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = code};
}

/* ---- Pipelines */

static VkPipelineShaderStageCreateInfo stage_of(const client *c, int which, VkShaderStageFlagBits stage,
                                                const VkSpecializationInfo *constants)
{
    return (VkPipelineShaderStageCreateInfo){.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .pNext = c->modules[which] ? NULL : &c->code[which],
                                             .stage = stage,
                                             .module = c->modules[which],
                                             .pName = "main",
                                             .pSpecializationInfo = constants};
}

/* One point on a target of one pixel. Without parts, it is a whole pipeline. */
static VkPipeline make_graphics(const client *c, const VkPipelineShaderStageCreateInfo *stages, uint32_t count,
                                VkGraphicsPipelineLibraryFlagsEXT parts)
{
    const VkGraphicsPipelineLibraryCreateInfoEXT library = {VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT,
                                                            NULL, parts};
    const VkPipelineVertexInputStateCreateInfo input = {.sType =
                                                            VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
    const VkPipelineInputAssemblyStateCreateInfo points = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO};
    const VkPipelineViewportStateCreateInfo viewport = {
        VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, .viewportCount = 1,
        .pViewports = &(VkViewport){0, 0, 1, 1, 0, 1}, .scissorCount = 1, .pScissors = &(VkRect2D){.extent = {1, 1}}};
    const VkPipelineRasterizationStateCreateInfo raster = {VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
                                                           .lineWidth = 1};
    const VkPipelineMultisampleStateCreateInfo samples = {VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                                                          .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
    const VkPipelineDepthStencilStateCreateInfo depth = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO};
    const VkGraphicsPipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                               .pNext = parts ? &library : NULL,
                                               .flags = parts ? VK_PIPELINE_CREATE_LIBRARY_BIT_KHR : 0,
                                               .stageCount = count,
                                               .pStages = stages,
                                               .pVertexInputState = &input,
                                               .pInputAssemblyState = &points,
                                               .pViewportState = &viewport,
                                               .pRasterizationState = &raster,
                                               .pMultisampleState = &samples,
                                               .pDepthStencilState = &depth,
                                               .layout = c->layout};
    VkPipeline pipeline;
    VK(vkCreateGraphicsPipelines(c->device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    return pipeline;
}

static VkPipeline link_libraries(const client *c, const VkPipelineShaderStageCreateInfo stages[2])
{
    const VkPipeline parts[] = {
        make_graphics(c, NULL, 0, VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT),
        make_graphics(c, &stages[0], 1, VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT),
        make_graphics(c, &stages[1], 1, VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT),
        make_graphics(c, NULL, 0, VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT)};
    const VkPipelineLibraryCreateInfoKHR linked = {VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR, NULL, 4, parts};
    const VkGraphicsPipelineCreateInfo info = {VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO, &linked,
                                               .layout = c->layout};
    VkPipeline pipeline;
    VK(vkCreateGraphicsPipelines(c->device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    return pipeline;
}

static VkPipeline make_rays(const client *c, const VkSpecializationInfo *constants)
{
    const VkPipelineShaderStageCreateInfo stage = stage_of(c, 0, VK_SHADER_STAGE_RAYGEN_BIT_KHR, constants);
    const VkRayTracingShaderGroupCreateInfoKHR group = {
        VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR, .closestHitShader = VK_SHADER_UNUSED_KHR,
        .anyHitShader = VK_SHADER_UNUSED_KHR, .intersectionShader = VK_SHADER_UNUSED_KHR};
    const VkRayTracingPipelineCreateInfoKHR info = {.sType = VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR,
                                                    .stageCount = 1,
                                                    .pStages = &stage,
                                                    .groupCount = 1,
                                                    .pGroups = &group,
                                                    .layout = c->layout};
    VkPipeline pipeline;
    VK(COMMAND(PFN_vkCreateRayTracingPipelinesKHR,
               vkCreateRayTracingPipelinesKHR)(c->device, VK_NULL_HANDLE, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    return pipeline;
}

static VkPipeline make_pipeline(const client *c, const VkSpecializationInfo *constants)
{
    const VkPipelineShaderStageCreateInfo stages[] = {stage_of(c, 0, VK_SHADER_STAGE_VERTEX_BIT, constants),
                                                      stage_of(c, 1, VK_SHADER_STAGE_FRAGMENT_BIT, constants)};
    if (takes(c, "graphics"))
        return make_graphics(c, stages, 2, 0);
    if (takes(c, "libraries"))
        return link_libraries(c, stages);
    if (takes(c, "rays"))
        return make_rays(c, constants);

    const layer_object_info object = {.sType = LAYER_TYPE_OBJECT_INFO,
                                      .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                      .codeType = LAYER_CODE_IS_SPIRV,
                                      .codeSize = c->code[0].codeSize,
                                      .pCode = c->code[0].pCode,
                                      .pName = "main",
                                      .pushConstantRangeCount = 1,
                                      .pPushConstantRanges = &push_range,
                                      .pSpecializationInfo = constants};
    const VkComputePipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                              .stage = stage_of(c, 0, VK_SHADER_STAGE_COMPUTE_BIT, constants),
                                              .layout = c->layout};
    VkPipeline made;
    if (takes(c, "object"))
        VK(COMMAND(layer_create_objects_fn, vkCreateShadersEXT)(c->device, 1, &object, NULL, &made));
    else
        VK(vkCreateComputePipelines(c->device, VK_NULL_HANDLE, 1, &info, NULL, &made));
    return made;
}

static VkPipeline specialize(const client *c, const char *value)
{
    typedef struct values {
        double half;
        uint32_t number;
        VkBool32 is_odd;
        uint32_t group_size;
    } values;
    static const VkSpecializationMapEntry entries[] = {{2, offsetof(values, half), 8},
                                                       {0, offsetof(values, number), 4},
                                                       {1, offsetof(values, is_odd), 4},
                                                       {3, offsetof(values, group_size), 4}};
    uint32_t number = (uint32_t)strtoul(value, NULL, 10);
    const VkSpecializationInfo constants = {4, entries, sizeof(values), &(values){number / 2.0, number, number & 1, 2}};
    return make_pipeline(c, strcmp(value, "-") != 0 ? &constants : NULL);
}

/* ---- Running */

static void record(const client *c, VkCommandBuffer commands, VkPipeline pipeline)
{
    typedef void(VKAPI_PTR * bind_objects_fn)(VkCommandBuffer, uint32_t, const VkShaderStageFlagBits *,
                                              const VkPipeline *);
    vkCmdPushConstants(commands, c->layout, VK_SHADER_STAGE_ALL, 0, sizeof c->address, &c->address);
    if (takes(c, "graphics") || takes(c, "libraries")) {
        vkCmdBeginRendering(commands, &(VkRenderingInfo){VK_STRUCTURE_TYPE_RENDERING_INFO, .renderArea.extent = {1, 1},
                                                         .layerCount = 1});
        vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
        vkCmdDraw(commands, 1, 1, 0, 0);
        vkCmdEndRendering(commands);
    } else if (takes(c, "rays")) {
        const VkStridedDeviceAddressRegionKHR table = {c->address + TABLE_OFFSET, 32, 32}, none = {0};
        VK(COMMAND(PFN_vkGetRayTracingShaderGroupHandlesKHR, vkGetRayTracingShaderGroupHandlesKHR)(
            c->device, pipeline, 0, 1, 32, (char *)c->words + TABLE_OFFSET));
        vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, pipeline);
        COMMAND(PFN_vkCmdTraceRaysKHR, vkCmdTraceRaysKHR)(commands, &table, &none, &none, &none, 1, 1, 1);
    } else {
        const VkShaderStageFlagBits stage = VK_SHADER_STAGE_COMPUTE_BIT;
        if (takes(c, "object"))
            COMMAND(bind_objects_fn, vkCmdBindShadersEXT)(commands, 1, &stage, &pipeline);
        else
            vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
        vkCmdDispatch(commands, 1, 1, 1);
    }
}

static void run(const client *c, VkPipeline pipeline)
{
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    VkCommandBufferAllocateInfo allocation = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandBufferCount = 1};
    VkCommandBuffer commands;
    VkQueue queue;
    vkGetDeviceQueue(c->device, 0, 0, &queue);
    VK(vkCreateCommandPool(c->device, &pool, NULL, &allocation.commandPool));
    VK(vkAllocateCommandBuffers(c->device, &allocation, &commands));
    VK(vkBeginCommandBuffer(commands,
                            &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    memset(c->words, 0, BUFFER_BYTES);
    record(c, commands, pipeline);
    VK(vkEndCommandBuffer(commands));
    const VkSubmitInfo submission = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                                     .pCommandBuffers = &commands};
    VK(vkQueueSubmit(queue, 1, &submission, VK_NULL_HANDLE));
    VK(vkQueueWaitIdle(queue));
    vkDestroyCommandPool(c->device, allocation.commandPool, NULL);
    for (int i = 0; i < WORDS; i++)
        printf("%u%c", c->words[i], i + 1 < WORDS ? ' ' : '\n');
}

int main(int argc, char **argv)
{
    static uint32_t code[2][MOST_CODE / 4];
    require(argc > 4 && argc <= MOST, "the arguments");
    client c = {.route = argv[1], .code = {read_code(argv[2], code[0]), read_code(argv[3], code[1])}};
    open_device(&c);
    make_buffer(&c);
    int module_count = takes(&c, "graphics") ? 2 : takes(&c, "chained") || takes(&c, "object") ? 0 : 1;
    for (int i = 0; i < module_count; i++)
        VK(vkCreateShaderModule(c.device, &c.code[i], NULL, &c.modules[i]));
    VkPipeline pipelines[MOST];
    for (int i = 4; i < argc; i++)
        pipelines[i] = specialize(&c, argv[i]);

    /* The pipelines must need neither. */
    for (int i = 0; i < module_count; i++)
        vkDestroyShaderModule(c.device, c.modules[i], NULL);
    memset(code, 0, sizeof code);
    for (int i = 4; i < argc; i++)
        run(&c, pipelines[i]);

    /* Otherwise the count must come at exit. */
    if (takes(&c, "compute")) {
        vkDestroyDevice(c.device, NULL);
        vkDestroyInstance(c.instance, NULL);
    }
    return 0;
}
