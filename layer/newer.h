/* The parts of Vulkan that are newer than Debian 12's headers, under names that no later header takes. */
#ifndef LAYER_NEWER_H
#define LAYER_NEWER_H

#include <stddef.h>
#include <vulkan/vulkan_core.h>

#define LAYER_TYPE_PIPELINE_FLAGS ((VkStructureType)1000470005)
#define LAYER_TYPE_OBJECT_INFO ((VkStructureType)1000482002)
#define LAYER_TYPE_BINARY_INFO ((VkStructureType)1000483002)
enum { LAYER_CODE_IS_SPIRV = 1 };

/* VkPipelineCreateFlags2CreateInfo */
typedef struct layer_pipeline_flags {
    VkStructureType sType;
    const void *pNext;
    uint64_t flags;
} layer_pipeline_flags;

/* VkPipelineBinaryInfoKHR */
typedef struct layer_binary_info {
    VkStructureType sType;
    const void *pNext;
    uint32_t binaryCount;
    const void *pPipelineBinaries;
} layer_binary_info;

/* VkShaderCreateInfoEXT */
typedef struct layer_object_info {
    VkStructureType sType;
    const void *pNext;
    VkFlags flags;
    VkShaderStageFlagBits stage;
    VkShaderStageFlags nextStage;
    uint32_t codeType;
    size_t codeSize;
    const void *pCode;
    const char *pName;
    uint32_t setLayoutCount;
    const VkDescriptorSetLayout *pSetLayouts;
    uint32_t pushConstantRangeCount;
    const VkPushConstantRange *pPushConstantRanges;
    const VkSpecializationInfo *pSpecializationInfo;
} layer_object_info;

/* vkCreateShadersEXT. A VkShaderEXT is passed as a VkPipeline is, so one type of handle serves both. */
typedef VkResult(VKAPI_PTR *layer_create_objects_fn)(VkDevice device, uint32_t count, const layer_object_info *infos,
                                                     const VkAllocationCallbacks *allocator, VkPipeline *objects);

#ifdef VK_KHR_pipeline_binary
_Static_assert(LAYER_TYPE_PIPELINE_FLAGS == VK_STRUCTURE_TYPE_PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR &&
                   LAYER_TYPE_OBJECT_INFO == VK_STRUCTURE_TYPE_SHADER_CREATE_INFO_EXT &&
                   LAYER_TYPE_BINARY_INFO == VK_STRUCTURE_TYPE_PIPELINE_BINARY_INFO_KHR &&
                   LAYER_CODE_IS_SPIRV == (int)VK_SHADER_CODE_TYPE_SPIRV_EXT &&
                   sizeof(layer_pipeline_flags) == sizeof(VkPipelineCreateFlags2CreateInfoKHR) &&
                   sizeof(layer_binary_info) == sizeof(VkPipelineBinaryInfoKHR) &&
                   sizeof(layer_object_info) == sizeof(VkShaderCreateInfoEXT) &&
                   offsetof(layer_object_info, pCode) == offsetof(VkShaderCreateInfoEXT, pCode),
               "these declarations must agree with Vulkan's");
#endif

#endif
