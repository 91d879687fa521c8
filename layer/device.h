/* What the layer knows of a device, and the commands that it takes over. */
#ifndef LAYER_DEVICE_H
#define LAYER_DEVICE_H

#include "newer.h"
#include "source.h"

#include <pthread.h>

enum { LAYER_RECENT_SOURCES = 256 };

typedef struct layer_device {
    VkDevice handle;
    /* Of the next layer or the driver. */
    struct {
        PFN_vkGetDeviceProcAddr GetDeviceProcAddr;
#define LAYER_COMMAND(name, type, ours) type name;
#include "commands.def"
    } next;
    layer_report report;

    pthread_mutex_t lock; /* For the rest. */
    void *modules;        /* A tree of <search.h>, from each VkShaderModule to its source. */
    /* Of code that comes without a module, and so with no word of when it is done with. */
    layer_source *recent[LAYER_RECENT_SOURCES];
    size_t next_recent;
} layer_device;

/* ---- loader.c */

layer_device *layer_device_of(VkDevice handle);

/* ---- modules.c. The caller releases each source, which may be NULL. */

layer_source *layer_source_of_module(layer_device *device, VkShaderModule module);
layer_source *layer_source_of_code(layer_device *device, const void *code, size_t size);
void layer_forget_sources(layer_device *device);

VkResult VKAPI_CALL layer_create_module(VkDevice handle, const VkShaderModuleCreateInfo *info,
                                        const VkAllocationCallbacks *allocator, VkShaderModule *module);
void VKAPI_CALL layer_destroy_module(VkDevice handle, VkShaderModule module, const VkAllocationCallbacks *allocator);

/* ---- pipelines.c */

VkResult VKAPI_CALL layer_create_graphics(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                          const VkGraphicsPipelineCreateInfo *infos,
                                          const VkAllocationCallbacks *allocator, VkPipeline *made);
VkResult VKAPI_CALL layer_create_compute(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                         const VkComputePipelineCreateInfo *infos,
                                         const VkAllocationCallbacks *allocator, VkPipeline *made);
VkResult VKAPI_CALL layer_create_rays(VkDevice handle, VkDeferredOperationKHR operation, VkPipelineCache cache,
                                      uint32_t count, const VkRayTracingPipelineCreateInfoKHR *infos,
                                      const VkAllocationCallbacks *allocator, VkPipeline *made);
VkResult VKAPI_CALL layer_create_rays_nv(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                         const VkRayTracingPipelineCreateInfoNV *infos,
                                         const VkAllocationCallbacks *allocator, VkPipeline *made);
VkResult VKAPI_CALL layer_create_objects(VkDevice handle, uint32_t count, const layer_object_info *infos,
                                         const VkAllocationCallbacks *allocator, VkPipeline *made);

#endif
