/* Runs the kernels on the first Vulkan device, whose memory must be the host's. */
#include "kernels.h"

#include <vulkan/vulkan.h>

#define CHECK(call) bench_require((call) == VK_SUCCESS, #call)

static struct {
    VkPhysicalDeviceProperties properties;
    VkDevice device;
    VkQueue queue;
    VkCommandBuffer commands;
    VkDeviceMemory memories[MOST_BINDINGS];
    VkDescriptorBufferInfo buffers[MOST_BINDINGS];
    VkImage images[MOST_BINDINGS];
    VkDescriptorImageInfo views[MOST_BINDINGS];
    VkDescriptorSet set;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    bool has_run;
} v;

const char *vulkan_open(void)
{
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    VkInstance instance = NULL;
    CHECK(vkCreateInstance(
        &(VkInstanceCreateInfo){VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application}, NULL,
        &instance));
    uint32_t count = 1;
    VkPhysicalDevice physical = NULL;
    bench_require(vkEnumeratePhysicalDevices(instance, &count, &physical) >= VK_SUCCESS && count, "there is no device");
    vkGetPhysicalDeviceProperties(physical, &v.properties);
    VkPhysicalDeviceVulkan12Features newer = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                              .storageBuffer8BitAccess = VK_TRUE};
    VkPhysicalDeviceVulkan11Features older = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &newer,
                                              .storageBuffer16BitAccess = VK_TRUE};
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    CHECK(vkCreateDevice(physical,
                         &(VkDeviceCreateInfo){VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &older, .queueCreateInfoCount = 1,
                                               .pQueueCreateInfos = &queue},
                         NULL, &v.device));
    vkGetDeviceQueue(v.device, 0, 0, &v.queue);
    VkCommandPool pool = VK_NULL_HANDLE;
    CHECK(vkCreateCommandPool(v.device,
                              &(VkCommandPoolCreateInfo){VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                                         .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT},
                              NULL, &pool));
    CHECK(vkAllocateCommandBuffers(v.device,
                                   &(VkCommandBufferAllocateInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                                  .commandPool = pool, .commandBufferCount = 1},
                                   &v.commands));
    return v.properties.deviceName;
}

static const VkImageSubresourceRange whole_image = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

static void make_image(uint32_t i)
{
    VkImageCreateInfo info = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                              .imageType = VK_IMAGE_TYPE_2D,
                              .format = VK_FORMAT_R8G8B8A8_UNORM,
                              .extent = {PICTURE_SIDE, PICTURE_SIDE, 1},
                              .mipLevels = 1,
                              .arrayLayers = 1,
                              .samples = VK_SAMPLE_COUNT_1_BIT,
                              .tiling = VK_IMAGE_TILING_LINEAR,
                              .usage = VK_IMAGE_USAGE_STORAGE_BIT,
                              .initialLayout = VK_IMAGE_LAYOUT_PREINITIALIZED};
    CHECK(vkCreateImage(v.device, &info, NULL, &v.images[i]));
    CHECK(vkBindImageMemory(v.device, v.images[i], v.memories[i], 0));
    v.views[i].imageLayout = VK_IMAGE_LAYOUT_GENERAL;
    CHECK(vkCreateImageView(v.device,
                            &(VkImageViewCreateInfo){VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, .image = v.images[i],
                                                     .viewType = VK_IMAGE_VIEW_TYPE_2D, .format = info.format,
                                                     .subresourceRange = whole_image},
                            NULL, &v.views[i].imageView));
}

void vulkan_allocate(const kernel *k, void **memory)
{
    for (uint32_t i = 0; i < MOST_BINDINGS && k->bindings[i].contents; i++) {
        size_t size = k->bindings[i].size;
        CHECK(vkAllocateMemory(
            v.device, &(VkMemoryAllocateInfo){VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = size + 4096},
            NULL, &v.memories[i]));
        CHECK(vkMapMemory(v.device, v.memories[i], 0, size, 0, &memory[i]));
        if (k->bindings[i].contents == PIXELS) {
            make_image(i);
            continue;
        }
        v.buffers[i].range = size;
        CHECK(vkCreateBuffer(v.device,
                             &(VkBufferCreateInfo){VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
                                                   .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT},
                             NULL, &v.buffers[i].buffer));
        CHECK(vkBindBufferMemory(v.device, v.buffers[i].buffer, v.memories[i], 0));
    }
}

static void bind(const kernel *k)
{
    VkDescriptorSetLayoutBinding bindings[MOST_BINDINGS];
    uint32_t count = 0;
    for (; count < MOST_BINDINGS && k->bindings[count].contents; count++)
        bindings[count] = (VkDescriptorSetLayoutBinding){
            count, v.images[count] ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
            VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    VkDescriptorSetLayout layout = VK_NULL_HANDLE;
    CHECK(vkCreateDescriptorSetLayout(
        v.device,
        &(VkDescriptorSetLayoutCreateInfo){VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = count,
                                           .pBindings = bindings},
        NULL, &layout));
    VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, count},
                                    {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, count}};
    VkDescriptorPool pool = VK_NULL_HANDLE;
    CHECK(vkCreateDescriptorPool(v.device,
                                 &(VkDescriptorPoolCreateInfo){VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                                               .maxSets = 1, .poolSizeCount = 2, .pPoolSizes = sizes},
                                 NULL, &pool));
    CHECK(vkAllocateDescriptorSets(
        v.device,
        &(VkDescriptorSetAllocateInfo){VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL, pool, 1, &layout},
        &v.set));
    for (uint32_t i = 0; i < count; i++)
        vkUpdateDescriptorSets(v.device, 1,
                               &(VkWriteDescriptorSet){VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, NULL, v.set, i, 0, 1,
                                                       bindings[i].descriptorType, &v.views[i], &v.buffers[i], NULL},
                               0, NULL);
    VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof k->push};
    CHECK(vkCreatePipelineLayout(
        v.device,
        &(VkPipelineLayoutCreateInfo){VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, 1, &layout, 1, &range},
        NULL, &v.layout));
}

static void compile(const kernel *k, bench_file spirv, void *const *memory)
{
    (void)memory;
    bind(k);
    VkSpecializationMapEntry entries[MOST_CONSTANTS];
    VkSpecializationInfo constants = {0, entries, sizeof k->constants, k->constants};
    for (uint32_t id = 0; id < MOST_CONSTANTS && k->constants[id]; id++)
        entries[constants.mapEntryCount++] = (VkSpecializationMapEntry){id, 4 * id, 4};
    VkComputePipelineCreateInfo info = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .layout = v.layout,
                                        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main",
                                                  .pSpecializationInfo = &constants}};
    CHECK(vkCreateShaderModule(v.device,
                               &(VkShaderModuleCreateInfo){VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                                           .codeSize = spirv.size, .pCode = spirv.data},
                               NULL, &info.stage.module));
    CHECK(vkCreateComputePipelines(v.device, VK_NULL_HANDLE, 1, &info, NULL, &v.pipeline));
    vkDestroyShaderModule(v.device, info.stage.module, NULL);
}

static void run(const kernel *k, const uint32_t groups[3])
{
    CHECK(vkBeginCommandBuffer(v.commands,
                               &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    for (uint32_t i = 0; !v.has_run && i < MOST_BINDINGS && v.images[i]; i++) {
        VkImageMemoryBarrier barrier = {
            VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER, .oldLayout = VK_IMAGE_LAYOUT_PREINITIALIZED,
            .newLayout = VK_IMAGE_LAYOUT_GENERAL, .image = v.images[i], .subresourceRange = whole_image};
        vkCmdPipelineBarrier(v.commands, VK_PIPELINE_STAGE_HOST_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 0, NULL,
                             0, NULL, 1, &barrier);
    }
    v.has_run = true;
    vkCmdBindPipeline(v.commands, VK_PIPELINE_BIND_POINT_COMPUTE, v.pipeline);
    vkCmdBindDescriptorSets(v.commands, VK_PIPELINE_BIND_POINT_COMPUTE, v.layout, 0, 1, &v.set, 0, NULL);
    vkCmdPushConstants(v.commands, v.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof k->push, k->push);
    vkCmdDispatch(v.commands, groups[0], groups[1], groups[2]);
    CHECK(vkEndCommandBuffer(v.commands));
    CHECK(vkQueueSubmit(
        v.queue, 1,
        &(VkSubmitInfo){VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &v.commands},
        VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(v.queue));
}

static void forget(void)
{
    vkDestroyPipeline(v.device, v.pipeline, NULL);
}

void vulkan_free(void)
{
    for (uint32_t i = 0; i < MOST_BINDINGS; i++) {
        vkDestroyImageView(v.device, v.views[i].imageView, NULL);
        vkDestroyImage(v.device, v.images[i], NULL);
        vkDestroyBuffer(v.device, v.buffers[i].buffer, NULL);
        vkFreeMemory(v.device, v.memories[i], NULL);
        v.views[i].imageView = VK_NULL_HANDLE;
        v.images[i] = VK_NULL_HANDLE;
        v.buffers[i].buffer = VK_NULL_HANDLE;
        v.memories[i] = VK_NULL_HANDLE;
    }
    v.has_run = false;
}

const engine vulkan_engine = {compile, run, forget};
