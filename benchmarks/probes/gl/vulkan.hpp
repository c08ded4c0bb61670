// Allocates the memory and semaphores that OpenCL and OpenGL share.
#pragma once

#include <vulkan/vulkan_core.h>

#include <vector>

#include "benchmarks/worker/devices.hpp"

namespace clrig {

// A buffer's memory and some semaphores for others to import. OpenCL and OpenGL can both import them but
// neither can export, so Vulkan does; it runs no commands.
class VulkanExports {
 public:
  // Throws `unsupported` if Vulkan lacks the device or an extension.
  VulkanExports(const Uuid& device, std::size_t bytes, std::size_t semaphores);

  // May be more than was asked for.
  [[nodiscard]] std::size_t allocated_bytes() const { return allocated_; }
  // Each call gives a new descriptor, which the importer then owns.
  [[nodiscard]] int memory_descriptor() const;
  [[nodiscard]] int semaphore_descriptor(std::size_t index) const;

  // Not a destructor: after a failure, nothing more is asked of the driver.
  void close();

 private:
  [[nodiscard]] VkPhysicalDevice find_device(const Uuid& uuid) const;
  void open_device(VkPhysicalDevice physical, bool with_semaphores);
  void allocate(VkPhysicalDevice physical, std::size_t bytes);

  VkInstance instance_ = nullptr;
  VkDevice device_ = nullptr;
  VkBuffer buffer_ = nullptr;
  VkDeviceMemory memory_ = nullptr;
  std::size_t allocated_ = 0;
  std::vector<VkSemaphore> semaphores_;
};

}  // namespace clrig
