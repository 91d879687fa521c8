/*
 * Creates a compute pipeline from each module before and after optimisation, and sums the driver's instruction counts
 * and the time that creation takes. The modules may use push constants, and storage buffers in set 0.
 *
 *     RADV_FORCE_FAMILY=navi21 MESA_SHADER_CACHE_DISABLE=true bench-pipelines FILE...
 *
 * With --count before the files, it only prints the instruction count of each as it is, or 0.
 */
#include "support.h"

#include <vulkan/vulkan.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BINDINGS = 16, PUSH_CONSTANT_BYTES = 256, MOST_STATISTICS = 64, MOST_LISTINGS = 8 };

typedef struct driver {
    VkDevice device;
    VkPipelineLayout layout;
    PFN_vkGetPipelineExecutableStatisticsKHR get_statistics;
    PFN_vkGetPipelineExecutableInternalRepresentationsKHR get_listings;
    VkPipelineCreateFlags more_flags;
} driver;

typedef struct cost {
    uint64_t instructions; /* 0 if the driver refused the module. */
    double seconds;
} cost;

static VkDevice open_device(void)
{
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo instance_info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                          .pApplicationInfo = &application};
    VkInstance instance = NULL;
    bench_require(vkCreateInstance(&instance_info, NULL, &instance) == VK_SUCCESS, "there is no Vulkan driver");
    uint32_t count = 1;
    VkPhysicalDevice physical = NULL;
    bench_require(vkEnumeratePhysicalDevices(instance, &count, &physical) >= VK_SUCCESS && count, "there is no device");

    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
        .pipelineExecutableInfo = VK_TRUE};
    const char *extension = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
    VkDeviceCreateInfo device_info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                      .pNext = &statistics,
                                      .enabledExtensionCount = 1,
                                      .ppEnabledExtensionNames = &extension};
    VkDevice device = NULL;
    bench_require(vkCreateDevice(physical, &device_info, NULL, &device) == VK_SUCCESS,
                  "the device gives no statistics");
    return device;
}

static driver open_driver(void)
{
    driver d = {.device = open_device()};
    VkDescriptorSetLayoutBinding bindings[BINDINGS];
    for (uint32_t i = 0; i < BINDINGS; i++)
        bindings[i] =
            (VkDescriptorSetLayoutBinding){i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    VkDescriptorSetLayoutCreateInfo set_info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = BINDINGS, .pBindings = bindings};
    VkDescriptorSetLayout set = VK_NULL_HANDLE;
    bench_require(vkCreateDescriptorSetLayout(d.device, &set_info, NULL, &set) == VK_SUCCESS,
                  "cannot make a set layout");
    VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, PUSH_CONSTANT_BYTES};
    VkPipelineLayoutCreateInfo layout_info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                              .setLayoutCount = 1,
                                              .pSetLayouts = &set,
                                              .pushConstantRangeCount = 1,
                                              .pPushConstantRanges = &range};
    bench_require(vkCreatePipelineLayout(d.device, &layout_info, NULL, &d.layout) == VK_SUCCESS,
                  "cannot make a layout");
    d.get_statistics =
        (PFN_vkGetPipelineExecutableStatisticsKHR)vkGetDeviceProcAddr(d.device, "vkGetPipelineExecutableStatisticsKHR");
    d.get_listings = (PFN_vkGetPipelineExecutableInternalRepresentationsKHR)vkGetDeviceProcAddr(
        d.device, "vkGetPipelineExecutableInternalRepresentationsKHR");
    return d;
}

/* For a driver without that statistic, such as RADV on LLVM: the indented lines of its assembly that hold code. */
static uint64_t count_listed_instructions(const driver *d, const VkPipelineExecutableInfoKHR *info)
{
    VkPipelineExecutableInternalRepresentationKHR listings[MOST_LISTINGS];
    uint32_t count = MOST_LISTINGS;
    for (uint32_t i = 0; i < count; i++)
        listings[i] = (VkPipelineExecutableInternalRepresentationKHR){
            .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR};
    d->get_listings(d->device, info, &count, listings);
    uint32_t which = 0;
    while (which < count && strcmp(listings[which].name, "Assembly") != 0)
        which++;
    char *text = which < count ? calloc(listings[which].dataSize + 1, 1) : NULL;
    if (!text)
        return 0;
    listings[which].pData = text;
    d->get_listings(d->device, info, &count, listings);
    uint64_t instructions = 0;
    for (const char *line = text; (line = strstr(line, "\n\t")); line++)
        instructions += line[2] >= 'a' && line[2] <= 'z' && strncmp(line + 2, "s_code_end", 10) != 0;
    free(text);
    return instructions;
}

static uint64_t count_instructions(const driver *d, VkPipeline pipeline)
{
    VkPipelineExecutableStatisticKHR statistics[MOST_STATISTICS];
    uint32_t count = MOST_STATISTICS;
    for (uint32_t i = 0; i < count; i++)
        statistics[i] =
            (VkPipelineExecutableStatisticKHR){.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR};
    VkPipelineExecutableInfoKHR info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, .pipeline = pipeline};
    d->get_statistics(d->device, &info, &count, statistics);
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(statistics[i].name, "Instructions") == 0)
            return statistics[i].value.u64;
    return d->more_flags ? count_listed_instructions(d, &info) : 0;
}

static cost create_pipeline(const driver *d, const void *code, size_t size)
{
    VkShaderModuleCreateInfo module_info = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = code};
    VkComputePipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                        .flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR | d->more_flags,
                                        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                  .pName = "main"},
                                        .layout = d->layout};
    VkPipeline pipeline = VK_NULL_HANDLE;
    cost result = {0};
    clock_t start = clock();
    if (vkCreateShaderModule(d->device, &module_info, NULL, &info.stage.module) == VK_SUCCESS &&
        vkCreateComputePipelines(d->device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline) == VK_SUCCESS) {
        result.seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
        result.instructions = count_instructions(d, pipeline);
    }
    vkDestroyPipeline(d->device, pipeline, NULL);
    vkDestroyShaderModule(d->device, info.stage.module, NULL);
    return result;
}

static int print_counts(driver d, int count, char **paths)
{
    d.more_flags = VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR;
    for (int i = 0; i < count; i++) {
        bench_file file = bench_read_file(paths[i]);
        printf("%llu\n", (unsigned long long)create_pipeline(&d, file.data, file.size).instructions);
        free(file.data);
    }
    return 0;
}

int main(int argc, char **argv)
{
    bench_require(argc > 1, "usage: bench-pipelines [--count] FILE...");
    driver d = open_driver();
    if (strcmp(argv[1], "--count") == 0)
        return print_counts(d, argc - 2, argv + 2);
    cost sums[2] = {{0}};
    int counted = 0;
    for (int i = 1; i < argc; i++) {
        bench_file file = bench_read_file(argv[i]);
        shale_result *result = bench_checked(shale_optimize(file.data, file.size, NULL));
        cost before = create_pipeline(&d, file.data, file.size);
        free(file.data);
        cost after = create_pipeline(&d, shale_result_data(result), shale_result_size(result));
        shale_result_free(result);
        bench_require(!before.instructions || after.instructions, "the driver refuses an optimised module");
        if (!before.instructions)
            continue;
        counted++;
        sums[0] = (cost){sums[0].instructions + before.instructions, sums[0].seconds + before.seconds};
        sums[1] = (cost){sums[1].instructions + after.instructions, sums[1].seconds + after.seconds};
    }
    bench_require(counted, "the driver counted no instructions");
    printf("%d kernels: %llu instructions before, %llu after (%.3f); creation %.2f s before, %.2f s after (%.3f)\n",
           counted, (unsigned long long)sums[0].instructions, (unsigned long long)sums[1].instructions,
           (double)sums[1].instructions / (double)sums[0].instructions, sums[0].seconds, sums[1].seconds,
           sums[1].seconds / sums[0].seconds);
    return 0;
}
