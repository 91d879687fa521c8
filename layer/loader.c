/* The layer's side of the Vulkan loader's interface: it joins the chain of each instance and device. */
#include "device.h"

#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

/* An instance or a device. */
typedef struct owner {
    struct owner *next;
    const void *key;
    VkInstance instance;
    PFN_vkGetInstanceProcAddr next_instance_command;
    PFN_vkDestroyInstance next_destroy_instance;
    layer_device *device;
} owner;

static pthread_mutex_t owners_lock = PTHREAD_MUTEX_INITIALIZER;
static owner *owners;

/* A handle begins with the loader's table, which an instance shares with its physical devices. */
static const void *key_of(const void *handle)
{
    return *(const void *const *)handle;
}

static void add_owner(owner *added, const void *handle)
{
    pthread_mutex_lock(&owners_lock);
    added->key = key_of(handle);
    added->next = owners;
    owners = added;
    pthread_mutex_unlock(&owners_lock);
}

static owner *find_owner(const void *handle, bool removes)
{
    pthread_mutex_lock(&owners_lock);
    owner **link = &owners;
    while (*link && (*link)->key != key_of(handle))
        link = &(*link)->next;
    owner *found = *link;
    if (found && removes)
        *link = found->next;
    pthread_mutex_unlock(&owners_lock);
    return found;
}

layer_device *layer_device_of(VkDevice handle)
{
    return find_owner(handle, false)->device;
}

/* Many programs exit without destroying their device. Other threads may still be using it, so nothing is freed. */
__attribute__((destructor)) static void count_at_exit(void)
{
    pthread_mutex_lock(&owners_lock);
    for (const owner *o = owners; o; o = o->next)
        if (o->device)
            layer_write_count(&o->device->report);
    pthread_mutex_unlock(&owners_lock);
}

/* ---- Devices */

static VkResult VKAPI_CALL create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                                         const VkAllocationCallbacks *allocator, VkDevice *handle)
{
    /* This structure is the loader's, and each layer must advance it. */
    VkLayerDeviceCreateInfo *chain = (VkLayerDeviceCreateInfo *)info->pNext;
    while (chain &&
           (chain->sType != VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO || chain->function != VK_LAYER_LINK_INFO))
        chain = (VkLayerDeviceCreateInfo *)chain->pNext;
    const owner *parent = find_owner(physical, false);
    if (!chain || !parent)
        return VK_ERROR_INITIALIZATION_FAILED;
    const VkLayerDeviceLink link = *chain->u.pLayerInfo;
    chain->u.pLayerInfo = link.pNext;
    PFN_vkCreateDevice create = (PFN_vkCreateDevice)link.pfnNextGetInstanceProcAddr(parent->instance, "vkCreateDevice");

    owner *added = calloc(1, sizeof *added);
    layer_device *device = calloc(1, sizeof *device);
    VkResult result = added && device ? create(physical, info, allocator, handle) : VK_ERROR_OUT_OF_HOST_MEMORY;
    if (result != VK_SUCCESS) {
        free(added);
        free(device);
        return result;
    }
    device->handle = *handle;
    device->next.GetDeviceProcAddr = link.pfnNextGetDeviceProcAddr;
#define LAYER_COMMAND(name, type, ours) device->next.name = (type)link.pfnNextGetDeviceProcAddr(*handle, "vk" #name);
#include "commands.def"
    pthread_mutex_init(&device->lock, NULL);
    layer_open_report(&device->report);
    added->device = device;
    add_owner(added, *handle);
    return result;
}

static void VKAPI_CALL destroy_device(VkDevice handle, const VkAllocationCallbacks *allocator)
{
    if (!handle)
        return;
    owner *removed = find_owner(handle, true);
    layer_device *device = removed->device;
    layer_write_count(&device->report);
    device->next.DestroyDevice(handle, allocator);
    layer_forget_sources(device);
    layer_close_report(&device->report);
    pthread_mutex_destroy(&device->lock);
    free(device);
    free(removed);
}

static PFN_vkVoidFunction VKAPI_CALL device_command(VkDevice handle, const char *name);

/* The layer offers a command only where what lies below it does. */
static PFN_vkVoidFunction in_place_of(PFN_vkVoidFunction next, const char *wanted)
{
    static const struct {
        const char *name;
        PFN_vkVoidFunction ours;
    } commands[] = {
        {"vkGetDeviceProcAddr", (PFN_vkVoidFunction)device_command},
#define LAYER_COMMAND(name, type, ours) {"vk" #name, (PFN_vkVoidFunction)(ours)},
#include "commands.def"
    };
    for (size_t i = 0; next && i < sizeof commands / sizeof *commands; i++)
        if (commands[i].ours && !strcmp(wanted, commands[i].name))
            return commands[i].ours;
    return next;
}

static PFN_vkVoidFunction VKAPI_CALL device_command(VkDevice handle, const char *name)
{
    return handle ? in_place_of(layer_device_of(handle)->next.GetDeviceProcAddr(handle, name), name) : NULL;
}

/* ---- Instances */

static VkResult VKAPI_CALL create_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
                                           VkInstance *handle)
{
    VkLayerInstanceCreateInfo *chain = (VkLayerInstanceCreateInfo *)info->pNext;
    while (chain &&
           (chain->sType != VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO || chain->function != VK_LAYER_LINK_INFO))
        chain = (VkLayerInstanceCreateInfo *)chain->pNext;
    if (!chain)
        return VK_ERROR_INITIALIZATION_FAILED;
    PFN_vkGetInstanceProcAddr next = chain->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    chain->u.pLayerInfo = chain->u.pLayerInfo->pNext;
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)next(NULL, "vkCreateInstance");

    owner *added = calloc(1, sizeof *added);
    VkResult result = added ? create(info, allocator, handle) : VK_ERROR_OUT_OF_HOST_MEMORY;
    if (result != VK_SUCCESS) {
        free(added);
        return result;
    }
    added->instance = *handle;
    added->next_instance_command = next;
    /* Asked later, the loader would answer with the top of the chain. */
    added->next_destroy_instance = (PFN_vkDestroyInstance)next(*handle, "vkDestroyInstance");
    add_owner(added, *handle);
    return result;
}

static void VKAPI_CALL destroy_instance(VkInstance handle, const VkAllocationCallbacks *allocator)
{
    if (!handle)
        return;
    owner *removed = find_owner(handle, true);
    removed->next_destroy_instance(handle, allocator);
    free(removed);
}

static PFN_vkVoidFunction VKAPI_CALL instance_command(VkInstance handle, const char *name)
{
    if (!strcmp(name, "vkGetInstanceProcAddr"))
        return (PFN_vkVoidFunction)instance_command;
    if (!strcmp(name, "vkCreateInstance"))
        return (PFN_vkVoidFunction)create_instance;
    if (!strcmp(name, "vkDestroyInstance"))
        return (PFN_vkVoidFunction)destroy_instance;
    if (!strcmp(name, "vkCreateDevice"))
        return (PFN_vkVoidFunction)create_device;
    const owner *found = handle ? find_owner(handle, false) : NULL;
    return found ? in_place_of(found->next_instance_command(handle, name), name) : NULL;
}

__attribute__((visibility("default"))) VkResult VKAPI_CALL
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
    if (pVersionStruct->loaderLayerInterfaceVersion < 2)
        return VK_ERROR_INITIALIZATION_FAILED;
    pVersionStruct->loaderLayerInterfaceVersion = 2;
    pVersionStruct->pfnGetInstanceProcAddr = instance_command;
    pVersionStruct->pfnGetDeviceProcAddr = device_command;
    pVersionStruct->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
