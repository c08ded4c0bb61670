#include "benchmarks/probes/gl/vulkan.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "benchmarks/probes/gl/lazy_function.hpp"

#define VK(function) CLRIG_LAZY(global_symbol, function)
#define VK_EXTENSION(function) CLRIG_LAZY(finder_for(device_), function)

namespace clrig {
namespace {

constexpr auto memory_kind = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
constexpr auto semaphore_kind = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT;

template <class Pointer, class... Arguments>
void call_vulkan(cl::Function<Pointer> function, Arguments... arguments) {
  if (const VkResult code = cl::attempt(function, arguments...); code < VK_SUCCESS)
    throw WorkFailed(function.name, code, fmt::format("{} returned {}", function.name, int{code}));
}

auto finder_for(VkDevice device) {
  return [device](const char* name) { return VK(vkGetDeviceProcAddr).pointer(device, name); };
}

// For the calls that end in a count and a place.
template <class Item, class Pointer, class... Leading>
std::vector<Item> enumerate(cl::Function<Pointer> function, Leading... leading) {
  std::uint32_t count = 0;
  call_vulkan(function, leading..., &count, nullptr);
  std::vector<Item> items(count);
  call_vulkan(function, leading..., &count, items.data());
  return items;
}

std::uint32_t device_local_type(VkPhysicalDevice physical, std::uint32_t allowed) {
  VkPhysicalDeviceMemoryProperties memory{};
  cl::attempt(VK(vkGetPhysicalDeviceMemoryProperties), physical, &memory);
  for (std::uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
    const bool local = (memory.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) != 0;
    if (local && ((allowed >> type) & 1U) != 0) return type;
  }
  throw unsupported("Vulkan cannot export the device's own memory");
}

}  // namespace

VulkanExports::VulkanExports(const Uuid& device, std::size_t bytes, std::size_t semaphores)
    : semaphores_(semaphores) {
  open_library("libvulkan.so.1");
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo instance{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                      .pApplicationInfo = &application};
  call_vulkan(VK(vkCreateInstance), &instance, nullptr, &instance_);
  VkPhysicalDevice physical = find_device(device);
  open_device(physical, semaphores > 0);
  allocate(physical, bytes);

  const VkExportSemaphoreCreateInfo exported{.sType = VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO,
                                             .handleTypes = semaphore_kind};
  const VkSemaphoreCreateInfo binary{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &exported};
  for (VkSemaphore& semaphore : semaphores_)
    call_vulkan(VK(vkCreateSemaphore), device_, &binary, nullptr, &semaphore);
}

VkPhysicalDevice VulkanExports::find_device(const Uuid& uuid) const {
  for (VkPhysicalDevice physical : enumerate<VkPhysicalDevice>(VK(vkEnumeratePhysicalDevices), instance_)) {
    VkPhysicalDeviceIDProperties ids{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &ids};
    cl::attempt(VK(vkGetPhysicalDeviceProperties2), physical, &all);
    if (std::ranges::equal(ids.deviceUUID, uuid)) return physical;
  }
  throw WorkFailed(Outcome::unsupported, "Vulkan has no device " + id_of(uuid));
}

void VulkanExports::open_device(VkPhysicalDevice physical, bool with_semaphores) {
  std::vector<const char*> wanted{VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME};
  if (with_semaphores) wanted.push_back(VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME);
  std::string offered;
  for (const auto& one :
       enumerate<VkExtensionProperties>(VK(vkEnumerateDeviceExtensionProperties), physical, nullptr))
    offered += std::string(std::data(one.extensionName)) + ' ';
  for (const char* extension : wanted) require_extension(offered, extension, "Vulkan");

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
  const VkDeviceCreateInfo device{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queue,
                                  .enabledExtensionCount = static_cast<std::uint32_t>(wanted.size()),
                                  .ppEnabledExtensionNames = wanted.data()};
  call_vulkan(VK(vkCreateDevice), physical, &device, nullptr, &device_);
}

void VulkanExports::allocate(VkPhysicalDevice physical, std::size_t bytes) {
  const VkExternalMemoryBufferCreateInfo external{
      .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, .handleTypes = memory_kind};
  const VkBufferCreateInfo buffer{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .pNext = &external,
      .size = bytes,
      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT};
  call_vulkan(VK(vkCreateBuffer), device_, &buffer, nullptr, &buffer_);
  VkMemoryRequirements needs{};
  cl::attempt(VK(vkGetBufferMemoryRequirements), device_, buffer_, &needs);
  allocated_ = needs.size;

  const VkExportMemoryAllocateInfo exported{.sType = VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
                                            .handleTypes = memory_kind};
  const VkMemoryAllocateInfo memory{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                    .pNext = &exported,
                                    .allocationSize = needs.size,
                                    .memoryTypeIndex = device_local_type(physical, needs.memoryTypeBits)};
  call_vulkan(VK(vkAllocateMemory), device_, &memory, nullptr, &memory_);
  call_vulkan(VK(vkBindBufferMemory), device_, buffer_, memory_, VkDeviceSize{0});
}

int VulkanExports::memory_descriptor() const {
  const VkMemoryGetFdInfoKHR wanted{
      .sType = VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, .memory = memory_, .handleType = memory_kind};
  int descriptor = -1;
  call_vulkan(VK_EXTENSION(vkGetMemoryFdKHR), device_, &wanted, &descriptor);
  return descriptor;
}

int VulkanExports::semaphore_descriptor(std::size_t index) const {
  const VkSemaphoreGetFdInfoKHR wanted{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR,
                                       .semaphore = semaphores_.at(index),
                                       .handleType = semaphore_kind};
  int descriptor = -1;
  call_vulkan(VK_EXTENSION(vkGetSemaphoreFdKHR), device_, &wanted, &descriptor);
  return descriptor;
}

void VulkanExports::close() {
  for (VkSemaphore semaphore : semaphores_) cl::attempt(VK(vkDestroySemaphore), device_, semaphore, nullptr);
  cl::attempt(VK(vkDestroyBuffer), device_, buffer_, nullptr);
  cl::attempt(VK(vkFreeMemory), device_, memory_, nullptr);
  cl::attempt(VK(vkDestroyDevice), device_, nullptr);
  // The instance is left to the end of the process. On NVIDIA's driver, destroying it terminates EGL's
  // display.
}

}  // namespace clrig
