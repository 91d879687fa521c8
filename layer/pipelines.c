/*
 * Creates pipelines and shader objects from copies of the application's structures, with optimised code in them. The
 * modules for that code last for the one call. Specialization info stays, since Vulkan ignores ids that a module lacks.
 */
#include "device.h"

#include <stdlib.h>
#include <string.h>

/* Of one stage. Any member may be null. */
typedef struct replacement {
    layer_source *source;
    layer_variant *variant;
    VkShaderModule module;
} replacement;

/* One pipeline or shader object of a call. */
typedef struct item {
    replacement *replacements;
    VkPipelineShaderStageCreateInfo *stages;
    uint32_t stage_count, replaced_count;
    bool is_withdrawn; /* It failed with optimised code, and has the original again. */
} item;

typedef struct call call;
struct call {
    layer_device *device;
    VkPipelineCache cache;
    uint32_t count;
    const void *infos;
    size_t info_size;
    const VkAllocationCallbacks *allocator;
    VkPipeline *made;
    void (*rewrite)(layer_device *device, item *it, void *copy);
    VkResult (*create)(const call *c, const void *infos);
};

static const void *find_chained(const void *chain, VkStructureType type)
{
    const VkBaseInStructure *link = chain;
    while (link && link->sType != type)
        link = link->pNext;
    return link;
}

/* ---- Stages */

static void replace_stage(layer_device *device, replacement *r, VkPipelineShaderStageCreateInfo *stage)
{
    const VkShaderModuleCreateInfo *chained = find_chained(stage->pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
    if (stage->module)
        r->source = layer_source_of_module(device, stage->module);
    else if (chained)
        r->source = layer_source_of_code(device, chained->pCode, chained->codeSize);
    r->variant = r->source ? layer_find_variant(r->source, stage->pSpecializationInfo) : NULL;
    if (!r->variant)
        return;

    const shale_result *code = layer_variant_code(r->variant);
    const VkShaderModuleCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = shale_result_size(code),
                                           .pCode = shale_result_data(code)};
    if (device->next.CreateShaderModule(device->handle, &info, NULL, &r->module) != VK_SUCCESS) {
        r->module = VK_NULL_HANDLE;
        layer_reject_variant(r->variant);
        return;
    }
    /* A module overrides chained code, so the chain, whose structures may be unknown here, needs no copy. */
    stage->module = r->module;
    if (chained && stage->pNext == chained)
        stage->pNext = chained->pNext;
}

/* Whether the driver is to find the pipeline by what the application calls it, and not compile it. */
static bool is_precompiled(const void *chain, const VkPipelineShaderStageCreateInfo *stages, uint32_t count)
{
    const layer_binary_info *binaries = find_chained(chain, LAYER_TYPE_BINARY_INFO);
    if (binaries && binaries->binaryCount)
        return true;
    for (uint32_t i = 0; i < count; i++) {
        const VkPipelineShaderStageModuleIdentifierCreateInfoEXT *identifier =
            find_chained(stages[i].pNext, VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT);
        if (identifier && identifier->identifierSize)
            return true;
    }
    return false;
}

/* Gives the stages to use. `chain` is the pipeline's. */
static const VkPipelineShaderStageCreateInfo *replace_stages(layer_device *device, item *it, const void *chain,
                                                             const VkPipelineShaderStageCreateInfo *stages,
                                                             uint32_t count)
{
    it->stage_count = count;
    /* NVIDIA's shader groups repeat the stages inside the chain. */
    if (!count || is_precompiled(chain, stages, count) ||
        find_chained(chain, VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_SHADER_GROUPS_CREATE_INFO_NV))
        return stages;
    it->stages = calloc(count, sizeof *it->stages);
    it->replacements = calloc(count, sizeof *it->replacements);
    if (!it->stages || !it->replacements)
        return stages;
    for (uint32_t i = 0; i < count; i++) {
        it->stages[i] = stages[i];
        replace_stage(device, &it->replacements[i], &it->stages[i]);
        it->replaced_count += it->replacements[i].module != VK_NULL_HANDLE;
    }
    return it->stages;
}

/* ---- Any call */

/* The optimised code is to blame only if the original then worked. */
static void finish_item(layer_device *device, item *it, bool is_made)
{
    if (is_made) {
        device->report.counts[LAYER_STAGES] += it->stage_count;
        device->report.counts[LAYER_STAGES_REPLACED] += it->is_withdrawn ? 0 : it->replaced_count;
    }
    for (uint32_t i = 0; it->replacements && i < it->stage_count; i++) {
        const replacement *r = &it->replacements[i];
        if (r->variant && it->is_withdrawn && is_made)
            layer_reject_variant(r->variant);
        if (r->module)
            device->next.DestroyShaderModule(device->handle, r->module, NULL);
        layer_release_variant(r->variant);
        layer_release_source(r->source);
    }
    free(it->replacements);
    free(it->stages);
}

/* Gives the original back to each item that failed without it, and tells whether there was one. */
static bool withdraw_failures(const call *c, item *items, char *copies)
{
    bool found = false;
    for (uint32_t i = 0; i < c->count; i++)
        if (!c->made[i] && items[i].replaced_count && !items[i].is_withdrawn) {
            memcpy(copies + i * c->info_size, (const char *)c->infos + i * c->info_size, c->info_size);
            found = items[i].is_withdrawn = true;
        }
    return found;
}

/* A retry repeats the whole call, since its items may name each other by index. */
static VkResult create_until_settled(const call *c, item *items, char *copies, PFN_vkDestroyPipeline destroy)
{
    for (;;) {
        memset(c->made, 0, c->count * sizeof *c->made);
        VkResult result = c->create(c, copies);
        if (result >= VK_SUCCESS || !withdraw_failures(c, items, copies))
            return result;
        for (uint32_t i = 0; i < c->count; i++)
            if (c->made[i])
                destroy(c->device->handle, c->made[i], c->allocator);
    }
}

static VkResult run(const call *c, PFN_vkDestroyPipeline destroy)
{
    item *items = calloc(c->count, sizeof *items);
    char *copies = calloc(c->count, c->info_size);
    VkResult result;
    if (c->count && items && copies) {
        memcpy(copies, c->infos, c->count * c->info_size);
        for (uint32_t i = 0; i < c->count; i++)
            c->rewrite(c->device, &items[i], copies + i * c->info_size);
        result = create_until_settled(c, items, copies, destroy);
        for (uint32_t i = 0; i < c->count; i++)
            finish_item(c->device, &items[i], c->made[i] != VK_NULL_HANDLE);
    } else {
        result = c->create(c, c->infos);
    }
    free(copies);
    free(items);
    return result;
}

static VkResult run_for_pipelines(const call *c)
{
    return run(c, c->device->next.DestroyPipeline);
}

/* ---- Graphics */

/* If not, its list of stages may hold anything. */
static bool has_shader_state(const VkGraphicsPipelineCreateInfo *info)
{
    const VkGraphicsPipelineLibraryCreateInfoEXT *parts =
        find_chained(info->pNext, VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT);
    if (parts)
        return parts->flags & (VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT |
                               VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT);
    const VkPipelineLibraryCreateInfoKHR *linked =
        find_chained(info->pNext, VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR);
    const layer_pipeline_flags *wide = find_chained(info->pNext, LAYER_TYPE_PIPELINE_FLAGS);
    return !((wide ? wide->flags : info->flags) & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR) &&
           !(linked && linked->libraryCount);
}

static void rewrite_graphics(layer_device *device, item *it, void *copy)
{
    VkGraphicsPipelineCreateInfo *info = copy;
    if (has_shader_state(info))
        info->pStages = replace_stages(device, it, info->pNext, info->pStages, info->stageCount);
}

static VkResult create_graphics(const call *c, const void *infos)
{
    return c->device->next.CreateGraphicsPipelines(c->device->handle, c->cache, c->count, infos, c->allocator, c->made);
}

VkResult VKAPI_CALL layer_create_graphics(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                          const VkGraphicsPipelineCreateInfo *infos,
                                          const VkAllocationCallbacks *allocator, VkPipeline *made)
{
    return run_for_pipelines(&(call){layer_device_of(handle), cache, count, infos, sizeof *infos, allocator, made,
                                     rewrite_graphics, create_graphics});
}

/* ---- Compute */

static void rewrite_compute(layer_device *device, item *it, void *copy)
{
    VkComputePipelineCreateInfo *info = copy;
    info->stage = *replace_stages(device, it, info->pNext, &info->stage, 1);
}

static VkResult create_compute(const call *c, const void *infos)
{
    return c->device->next.CreateComputePipelines(c->device->handle, c->cache, c->count, infos, c->allocator, c->made);
}

VkResult VKAPI_CALL layer_create_compute(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                         const VkComputePipelineCreateInfo *infos,
                                         const VkAllocationCallbacks *allocator, VkPipeline *made)
{
    return run_for_pipelines(&(call){layer_device_of(handle), cache, count, infos, sizeof *infos, allocator, made,
                                     rewrite_compute, create_compute});
}

/* ---- Ray tracing */

static void rewrite_rays(layer_device *device, item *it, void *copy)
{
    VkRayTracingPipelineCreateInfoKHR *info = copy;
    info->pStages = replace_stages(device, it, info->pNext, info->pStages, info->stageCount);
}

static VkResult create_rays(const call *c, const void *infos)
{
    return c->device->next.CreateRayTracingPipelinesKHR(c->device->handle, VK_NULL_HANDLE, c->cache, c->count, infos,
                                                        c->allocator, c->made);
}

/* Never deferred, as Vulkan allows: a failure that came later could not be retried. */
VkResult VKAPI_CALL layer_create_rays(VkDevice handle, VkDeferredOperationKHR operation, VkPipelineCache cache,
                                      uint32_t count, const VkRayTracingPipelineCreateInfoKHR *infos,
                                      const VkAllocationCallbacks *allocator, VkPipeline *made)
{
    VkResult result = run_for_pipelines(&(call){layer_device_of(handle), cache, count, infos, sizeof *infos, allocator,
                                                made, rewrite_rays, create_rays});
    return operation && result == VK_SUCCESS ? VK_OPERATION_NOT_DEFERRED_KHR : result;
}

static void rewrite_rays_nv(layer_device *device, item *it, void *copy)
{
    VkRayTracingPipelineCreateInfoNV *info = copy;
    info->pStages = replace_stages(device, it, info->pNext, info->pStages, info->stageCount);
}

static VkResult create_rays_nv(const call *c, const void *infos)
{
    return c->device->next.CreateRayTracingPipelinesNV(c->device->handle, c->cache, c->count, infos, c->allocator,
                                                       c->made);
}

VkResult VKAPI_CALL layer_create_rays_nv(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                         const VkRayTracingPipelineCreateInfoNV *infos,
                                         const VkAllocationCallbacks *allocator, VkPipeline *made)
{
    return run_for_pipelines(&(call){layer_device_of(handle), cache, count, infos, sizeof *infos, allocator, made,
                                     rewrite_rays_nv, create_rays_nv});
}

/* ---- Shader objects */

static void rewrite_object(layer_device *device, item *it, void *copy)
{
    layer_object_info *info = copy;
    it->stage_count = 1;
    replacement *r = it->replacements = info->codeType == LAYER_CODE_IS_SPIRV ? calloc(1, sizeof *r) : NULL;
    if (!r)
        return;
    r->source = layer_source_of_code(device, info->pCode, info->codeSize);
    r->variant = r->source ? layer_find_variant(r->source, info->pSpecializationInfo) : NULL;
    if (!r->variant)
        return;
    info->pCode = shale_result_data(layer_variant_code(r->variant));
    info->codeSize = shale_result_size(layer_variant_code(r->variant));
    it->replaced_count = 1;
}

static VkResult create_objects(const call *c, const void *infos)
{
    return c->device->next.CreateShadersEXT(c->device->handle, c->count, infos, c->allocator, c->made);
}

VkResult VKAPI_CALL layer_create_objects(VkDevice handle, uint32_t count, const layer_object_info *infos,
                                         const VkAllocationCallbacks *allocator, VkPipeline *made)
{
    layer_device *device = layer_device_of(handle);
    return run(
        &(call){device, VK_NULL_HANDLE, count, infos, sizeof *infos, allocator, made, rewrite_object, create_objects},
        device->next.DestroyShaderEXT);
}
