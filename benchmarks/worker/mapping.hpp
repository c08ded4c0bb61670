// Maps OpenCL buffers into host memory.
#pragma once

#include "benchmarks/worker/session.hpp"

namespace clrig {

// Both block.
void* map_buffer(const Session& session, const Buffer& buffer, cl_map_flags flags, std::size_t offset,
                 std::size_t bytes);
void unmap_buffer(const Session& session, const Buffer& buffer, void* mapped);

// Host memory that the driver has allocated, which a GPU can reach by DMA. It starts as zeros.
class Pinned {
 public:
  Pinned(const Session& session, std::size_t size);

  [[nodiscard]] std::span<std::uint8_t> bytes() const { return bytes_; }
  void unmap(const Session& session);

 private:
  Buffer buffer_;
  std::span<std::uint8_t> bytes_;
};

}  // namespace clrig
