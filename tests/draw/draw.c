/*
 * Draws one scene with each of several pipelines on a software Vulkan device. The job comes on standard input as
 * tests/cli/drawing.py packs it; the pixels of each target of each pipeline go to standard output. The end of the
 * process frees everything.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

enum { SIDE = 48, TEXTURE_SIDE = 4, PIXEL_BYTES = 16, PUSH_BYTES = 256, NO_DEVICE = 77 };
enum { SETS = 8, MOST = 64, MOST_STAGES = 5, MOST_TARGETS = 8, MOST_BYTES = 1 << 22 };

#define VK(call) require((call) == VK_SUCCESS, #call)

typedef struct buffer {
    VkBuffer handle;
    void *data;
} buffer;

typedef struct scene {
    VkDevice device;
    VkQueue queue;
    VkCommandBuffer commands;
    VkSampler sampler;
    uint32_t vertex_count, attribute_count, target_count;
    VkVertexInputBindingDescription vertex_binding;
    VkVertexInputAttributeDescription attributes[MOST];
    buffer vertices, push, pixels;
    VkDescriptorSet sets[SETS];
    VkPipelineLayout layout;
    VkFormat formats[MOST_TARGETS];
    VkImage targets[MOST_TARGETS];
    VkRenderingAttachmentInfo attachments[MOST_TARGETS];
} scene;

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "draw: failed: %s\n", what);
        exit(1);
    }
}

static uint32_t read_word(uint32_t most)
{
    uint32_t word = 0;
    require(fread(&word, sizeof word, 1, stdin) == 1 && word <= most, "reading a number");
    return word;
}

static void read_bytes(void *data, size_t size)
{
    require(fread(data, 1, size, stdin) == size, "reading bytes");
}

static VkPhysicalDevice find_software_device(void)
{
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                       .pApplicationInfo = &application};
    VkInstance instance;
    VkPhysicalDevice devices[MOST];
    uint32_t count = MOST;
    if (vkCreateInstance(&info, NULL, &instance) || vkEnumeratePhysicalDevices(instance, &count, devices))
        exit(NO_DEVICE);
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(devices[i], &properties);
        if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU && properties.apiVersion >= VK_API_VERSION_1_3)
            return devices[i];
    }
    exit(NO_DEVICE);
}

/* With every feature that the device has. */
static void open_device(scene *s, bool needs_mesh, bool needs_16bit_varyings)
{
    VkPhysicalDevice physical = find_software_device();
    VkPhysicalDeviceMeshShaderFeaturesEXT mesh = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT};
    VkPhysicalDeviceVulkan13Features v13 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                            .pNext = needs_mesh ? &mesh : NULL};
    VkPhysicalDeviceVulkan12Features v12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                            .pNext = &v13};
    VkPhysicalDeviceVulkan11Features v11 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                            .pNext = &v12};
    VkPhysicalDeviceFeatures2 features = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &v11};
    vkGetPhysicalDeviceFeatures2(physical, &features);
    if ((needs_mesh && !mesh.meshShader) || (needs_16bit_varyings && !v11.storageInputOutput16))
        exit(NO_DEVICE);
    const VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &(float){1}};
    const VkDeviceCreateInfo device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                       .pNext = &features,
                                       .queueCreateInfoCount = 1,
                                       .pQueueCreateInfos = &queue,
                                       .enabledExtensionCount = needs_mesh,
                                       .ppEnabledExtensionNames = &(const char *){VK_EXT_MESH_SHADER_EXTENSION_NAME}};
    VK(vkCreateDevice(physical, &device, NULL, &s->device));
    vkGetDeviceQueue(s->device, 0, 0, &s->queue);

    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
    VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandBufferCount = 1};
    VK(vkCreateCommandPool(s->device, &pool, NULL, &commands.commandPool));
    VK(vkAllocateCommandBuffers(s->device, &commands, &s->commands));
    const VkSamplerCreateInfo sampler = {
        .sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, .magFilter = VK_FILTER_LINEAR, .minFilter = VK_FILTER_LINEAR};
    VK(vkCreateSampler(s->device, &sampler, NULL, &s->sampler));
}

static void begin(const scene *s)
{
    const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VK(vkBeginCommandBuffer(s->commands, &info));
}

static void finish(const scene *s)
{
    const VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &s->commands};
    VK(vkEndCommandBuffer(s->commands));
    VK(vkQueueSubmit(s->queue, 1, &info, VK_NULL_HANDLE));
    VK(vkQueueWaitIdle(s->queue));
}

/* ---- Resources. A software device has one type of memory, which the host sees. */

static VkDeviceMemory allocate(const scene *s, VkMemoryRequirements needs)
{
    const VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = needs.size};
    VkDeviceMemory memory;
    VK(vkAllocateMemory(s->device, &info, NULL, &memory));
    return memory;
}

static buffer make_buffer(const scene *s, size_t size)
{
    const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                     .size = size + PUSH_BYTES,
                                     .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                              VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                              VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
    buffer made;
    VkMemoryRequirements needs;
    VK(vkCreateBuffer(s->device, &info, NULL, &made.handle));
    vkGetBufferMemoryRequirements(s->device, made.handle, &needs);
    VkDeviceMemory memory = allocate(s, needs);
    VK(vkBindBufferMemory(s->device, made.handle, memory, 0));
    VK(vkMapMemory(s->device, memory, 0, VK_WHOLE_SIZE, 0, &made.data));
    memset(made.data, 0, info.size);
    return made;
}

static buffer read_buffer(const scene *s)
{
    uint32_t size = read_word(MOST_BYTES);
    buffer made = make_buffer(s, size);
    read_bytes(made.data, size);
    return made;
}

/* In the general layout, and filled from `texels` if that is given. */
static VkImageView make_image(const scene *s, VkFormat format, VkImageViewType type, VkBuffer texels, VkImage *image)
{
    const bool is_cube = type == VK_IMAGE_VIEW_TYPE_CUBE || type == VK_IMAGE_VIEW_TYPE_CUBE_ARRAY;
    const bool is_3d = type == VK_IMAGE_VIEW_TYPE_3D;
    const uint32_t side = texels ? TEXTURE_SIDE : SIDE;
    const VkImageCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                    .flags = is_cube ? VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT : 0,
                                    .imageType = is_3d ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
                                    .format = format,
                                    .extent = {side, side, is_3d ? side : 1},
                                    .mipLevels = 1,
                                    .arrayLayers = is_cube || type == VK_IMAGE_VIEW_TYPE_2D_ARRAY ? 6 : 1,
                                    .samples = VK_SAMPLE_COUNT_1_BIT,
                                    .usage =
                                        texels ? VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT
                                               : VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT};
    VkMemoryRequirements needs;
    VK(vkCreateImage(s->device, &info, NULL, image));
    vkGetImageMemoryRequirements(s->device, *image, &needs);
    VK(vkBindImageMemory(s->device, *image, allocate(s, needs), 0));

    const VkImageSubresourceRange all = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, info.arrayLayers};
    const VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                          .dstAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                          .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                          .image = *image,
                                          .subresourceRange = all};
    const VkBufferImageCopy copy = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, info.arrayLayers},
                                    .imageExtent = info.extent};
    begin(s);
    vkCmdPipelineBarrier(s->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0,
                         NULL, 0, NULL, 1, &barrier);
    if (texels)
        vkCmdCopyBufferToImage(s->commands, texels, *image, VK_IMAGE_LAYOUT_GENERAL, 1, &copy);
    finish(s);
    const VkImageViewCreateInfo view_info = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                             .image = *image,
                                             .viewType = type,
                                             .format = format,
                                             .subresourceRange = all};
    VkImageView view;
    VK(vkCreateImageView(s->device, &view_info, NULL, &view));
    return view;
}

static void fill_binding(const scene *s, VkDescriptorSet set, const VkDescriptorSetLayoutBinding *binding)
{
    const VkImageViewType type = (VkImageViewType)read_word(VK_IMAGE_VIEW_TYPE_CUBE_ARRAY);
    const VkDescriptorBufferInfo data = {read_buffer(s).handle, 0, VK_WHOLE_SIZE};
    VkDescriptorImageInfo texture = {.sampler = s->sampler, .imageLayout = VK_IMAGE_LAYOUT_GENERAL};
    VkImage image;
    if (binding->descriptorType <= VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE)
        texture.imageView = make_image(s, VK_FORMAT_R8G8B8A8_UNORM, type, data.buffer, &image);
    for (uint32_t i = 0; i < binding->descriptorCount; i++) {
        const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                            .dstSet = set,
                                            .dstBinding = binding->binding,
                                            .dstArrayElement = i,
                                            .descriptorCount = 1,
                                            .descriptorType = binding->descriptorType,
                                            .pImageInfo = &texture,
                                            .pBufferInfo = &data};
        vkUpdateDescriptorSets(s->device, 1, &write, 0, NULL);
    }
}

static VkDescriptorSetLayout read_set(const scene *s, VkDescriptorSet *set)
{
    VkDescriptorSetLayoutBinding bindings[MOST] = {0};
    VkDescriptorPoolSize sizes[MOST + 1] = {{VK_DESCRIPTOR_TYPE_SAMPLER, 1}};
    const uint32_t count = read_word(MOST);
    for (uint32_t i = 0; i < count; i++) {
        bindings[i].binding = read_word(UINT16_MAX);
        bindings[i].descriptorType = (VkDescriptorType)read_word(VK_DESCRIPTOR_TYPE_STORAGE_BUFFER);
        bindings[i].descriptorCount = read_word(MOST);
        bindings[i].stageFlags = VK_SHADER_STAGE_ALL;
        sizes[i + 1] = (VkDescriptorPoolSize){bindings[i].descriptorType, bindings[i].descriptorCount};
    }
    const VkDescriptorSetLayoutCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = count, .pBindings = bindings};
    const VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                             .maxSets = 1,
                                             .poolSizeCount = count + 1,
                                             .pPoolSizes = sizes};
    VkDescriptorSetLayout layout;
    VkDescriptorSetAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorSetCount = 1, .pSetLayouts = &layout};
    VK(vkCreateDescriptorSetLayout(s->device, &info, NULL, &layout));
    VK(vkCreateDescriptorPool(s->device, &pool, NULL, &allocation.descriptorPool));
    VK(vkAllocateDescriptorSets(s->device, &allocation, set));
    for (uint32_t i = 0; i < count; i++)
        fill_binding(s, *set, &bindings[i]);
    return layout;
}

static void read_scene(scene *s)
{
    s->vertex_count = read_word(UINT16_MAX);
    s->vertex_binding.stride = read_word(UINT16_MAX);
    s->attribute_count = read_word(MOST);
    read_bytes(s->attributes, s->attribute_count * sizeof *s->attributes);
    s->vertices = read_buffer(s);
    s->push = read_buffer(s);

    VkDescriptorSetLayout layouts[SETS];
    for (uint32_t i = 0; i < SETS; i++)
        layouts[i] = read_set(s, &s->sets[i]);
    const VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .setLayoutCount = SETS,
                                               .pSetLayouts = layouts,
                                               .pushConstantRangeCount = 1,
                                               .pPushConstantRanges =
                                                   &(VkPushConstantRange){VK_SHADER_STAGE_ALL, 0, PUSH_BYTES}};
    VK(vkCreatePipelineLayout(s->device, &layout, NULL, &s->layout));

    s->pixels = make_buffer(s, (size_t)SIDE * SIDE * PIXEL_BYTES);
    s->target_count = read_word(MOST_TARGETS);
    const uint32_t clear = read_word(UINT32_MAX);
    for (uint32_t i = 0; i < s->target_count; i++) {
        s->formats[i] = (VkFormat)read_word(VK_FORMAT_R32G32B32A32_SFLOAT);
        s->attachments[i] = (VkRenderingAttachmentInfo){
            .sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
            .imageView = make_image(s, s->formats[i], VK_IMAGE_VIEW_TYPE_2D, VK_NULL_HANDLE, &s->targets[i]),
            .imageLayout = VK_IMAGE_LAYOUT_GENERAL,
            .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
            .clearValue.color.uint32 = {clear, clear, clear, clear}};
    }
}

/* ---- Pipelines */

static VkPipelineShaderStageCreateInfo read_stage(const scene *s)
{
    VkPipelineShaderStageCreateInfo stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO};
    stage.stage = (VkShaderStageFlagBits)read_word(VK_SHADER_STAGE_MESH_BIT_EXT);
    stage.pName = read_buffer(s).data;
    VkShaderModuleCreateInfo module = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO};
    module.codeSize = read_word(MOST_BYTES);
    void *code = make_buffer(s, module.codeSize).data;
    read_bytes(code, module.codeSize);
    module.pCode = code;
    VK(vkCreateShaderModule(s->device, &module, NULL, &stage.module));
    return stage;
}

static VkPipeline read_pipeline(const scene *s)
{
    VkPipelineShaderStageCreateInfo stages[MOST_STAGES] = {0};
    const uint32_t count = read_word(MOST_STAGES);
    for (uint32_t i = 0; i < count; i++)
        stages[i] = read_stage(s);
    const bool tessellates = stages[1].stage == VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT;
    VkPipelineColorBlendAttachmentState blends[MOST_TARGETS] = {0};
    for (uint32_t i = 0; i < s->target_count; i++)
        blends[i].colorWriteMask = 0xF;
    const VkGraphicsPipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
        .pNext = &(VkPipelineRenderingCreateInfo){.sType = VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO,
                                                  .colorAttachmentCount = s->target_count,
                                                  .pColorAttachmentFormats = s->formats},
        .stageCount = count,
        .pStages = stages,
        .pVertexInputState =
            &(VkPipelineVertexInputStateCreateInfo){.sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
                                                    .vertexBindingDescriptionCount = 1,
                                                    .pVertexBindingDescriptions = &s->vertex_binding,
                                                    .vertexAttributeDescriptionCount = s->attribute_count,
                                                    .pVertexAttributeDescriptions = s->attributes},
        .pInputAssemblyState =
            &(VkPipelineInputAssemblyStateCreateInfo){
                .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
                .topology = tessellates ? VK_PRIMITIVE_TOPOLOGY_PATCH_LIST : VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
        .pTessellationState =
            &(VkPipelineTessellationStateCreateInfo){.sType = VK_STRUCTURE_TYPE_PIPELINE_TESSELLATION_STATE_CREATE_INFO,
                                                     .patchControlPoints = 3},
        .pViewportState =
            &(VkPipelineViewportStateCreateInfo){.sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
                                                 .viewportCount = 1,
                                                 .pViewports = &(VkViewport){0, 0, SIDE, SIDE, 0, 1},
                                                 .scissorCount = 1,
                                                 .pScissors = &(VkRect2D){.extent = {SIDE, SIDE}}},
        .pRasterizationState = &(
            VkPipelineRasterizationStateCreateInfo){.sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
                                                    .depthClampEnable = 1,
                                                    .lineWidth = 1},
        .pMultisampleState =
            &(VkPipelineMultisampleStateCreateInfo){.sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                                                    .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT},
        .pColorBlendState =
            &(VkPipelineColorBlendStateCreateInfo){.sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
                                                   .attachmentCount = s->target_count,
                                                   .pAttachments = blends},
        .layout = s->layout};
    VkPipeline pipeline;
    VK(vkCreateGraphicsPipelines(s->device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    return pipeline;
}

static void draw(const scene *s, VkPipeline pipeline, bool is_mesh)
{
    const VkRenderingInfo rendering = {.sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                                       .renderArea.extent = {SIDE, SIDE},
                                       .layerCount = 1,
                                       .colorAttachmentCount = s->target_count,
                                       .pColorAttachments = s->attachments};
    begin(s);
    vkCmdBeginRendering(s->commands, &rendering);
    vkCmdBindPipeline(s->commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    vkCmdBindDescriptorSets(s->commands, VK_PIPELINE_BIND_POINT_GRAPHICS, s->layout, 0, SETS, s->sets, 0, NULL);
    vkCmdPushConstants(s->commands, s->layout, VK_SHADER_STAGE_ALL, 0, PUSH_BYTES, s->push.data);
    vkCmdBindVertexBuffers(s->commands, 0, 1, &s->vertices.handle, &(VkDeviceSize){0});
    if (is_mesh)
        ((PFN_vkCmdDrawMeshTasksEXT)vkGetDeviceProcAddr(s->device, "vkCmdDrawMeshTasksEXT"))(s->commands, 1, 1, 1);
    else
        vkCmdDraw(s->commands, s->vertex_count, 1, 0, 0);
    vkCmdEndRendering(s->commands);
    finish(s);

    const VkBufferImageCopy copy = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                    .imageExtent = {SIDE, SIDE, 1}};
    for (uint32_t i = 0; i < s->target_count; i++) {
        begin(s);
        vkCmdCopyImageToBuffer(s->commands, s->targets[i], VK_IMAGE_LAYOUT_GENERAL, s->pixels.handle, 1, &copy);
        finish(s);
        require(fwrite(s->pixels.data, (size_t)SIDE * SIDE * PIXEL_BYTES, 1, stdout) == 1, "writing the picture");
    }
}

int main(void)
{
    scene s = {0};
    const bool is_mesh = read_word(1);
    open_device(&s, is_mesh, read_word(1));
    read_scene(&s);
    for (uint32_t count = read_word(MOST); count; count--)
        draw(&s, read_pipeline(&s), is_mesh);
    return fflush(stdout) != 0;
}
