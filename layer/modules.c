/*
 * Finds the source of a module or of bare code. The application's own module always holds its original code, so
 * whatever the layer leaves alone or gives up on works as it would without it.
 */
#include "device.h"

#include <search.h>
#include <stdlib.h>

typedef struct module_entry {
    VkShaderModule handle;
    layer_source *source;
    size_t creations; /* A driver may give equal modules one handle. */
} module_entry;

static int compare_entries(const void *left, const void *right)
{
    uint64_t a = (uint64_t)((const module_entry *)left)->handle;
    uint64_t b = (uint64_t)((const module_entry *)right)->handle;
    return (a > b) - (a < b);
}

static module_entry *find_entry(layer_device *device, VkShaderModule module)
{
    module_entry **found = tfind(&(module_entry){.handle = module}, &device->modules, compare_entries);
    return found ? *found : NULL;
}

static void free_entry(module_entry *entry)
{
    layer_release_source(entry->source);
    free(entry);
}

static void remove_entry(layer_device *device, module_entry *entry)
{
    tdelete(entry, &device->modules, compare_entries);
    free_entry(entry);
}

VkResult VKAPI_CALL layer_create_module(VkDevice handle, const VkShaderModuleCreateInfo *info,
                                        const VkAllocationCallbacks *allocator, VkShaderModule *module)
{
    layer_device *device = layer_device_of(handle);
    VkResult result = device->next.CreateShaderModule(handle, info, allocator, module);
    module_entry *entry = result == VK_SUCCESS ? malloc(sizeof *entry) : NULL;
    if (!entry)
        return result;
    *entry = (module_entry){*module, layer_read_source(&device->report, info->pCode, info->codeSize), 0};

    pthread_mutex_lock(&device->lock);
    module_entry **place = tsearch(entry, &device->modules, compare_entries);
    if (place)
        (*place)->creations++;
    if (!place || *place != entry)
        free_entry(entry);
    pthread_mutex_unlock(&device->lock);
    return result;
}

/* The entry goes first: once the driver has the handle back, another thread may be given it. */
void VKAPI_CALL layer_destroy_module(VkDevice handle, VkShaderModule module, const VkAllocationCallbacks *allocator)
{
    layer_device *device = layer_device_of(handle);
    pthread_mutex_lock(&device->lock);
    module_entry *entry = find_entry(device, module);
    if (entry && !--entry->creations)
        remove_entry(device, entry);
    pthread_mutex_unlock(&device->lock);
    device->next.DestroyShaderModule(handle, module, allocator);
}

layer_source *layer_source_of_module(layer_device *device, VkShaderModule module)
{
    pthread_mutex_lock(&device->lock);
    const module_entry *entry = find_entry(device, module);
    layer_source *source = entry && entry->source ? layer_hold_source(entry->source) : NULL;
    pthread_mutex_unlock(&device->lock);
    return source;
}

layer_source *layer_source_of_code(layer_device *device, const void *code, size_t size)
{
    layer_source *source = NULL;
    pthread_mutex_lock(&device->lock);
    for (size_t i = 0; i < LAYER_RECENT_SOURCES && device->recent[i] && !source; i++)
        if (layer_source_is(device->recent[i], code, size))
            source = layer_hold_source(device->recent[i]);
    pthread_mutex_unlock(&device->lock);
    if (source)
        return source;

    source = layer_read_source(&device->report, code, size);
    if (source) {
        pthread_mutex_lock(&device->lock);
        layer_source **oldest = &device->recent[device->next_recent++ % LAYER_RECENT_SOURCES];
        layer_release_source(*oldest);
        *oldest = layer_hold_source(source);
        pthread_mutex_unlock(&device->lock);
    }
    return source;
}

void layer_forget_sources(layer_device *device)
{
    while (device->modules)
        remove_entry(device, *(module_entry **)device->modules);
    for (size_t i = 0; i < LAYER_RECENT_SOURCES; i++)
        layer_release_source(device->recent[i]);
}
