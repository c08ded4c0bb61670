#include "benchmarks/worker/mapping.hpp"

#include <algorithm>

namespace clrig {

void* map_buffer(const Session& session, const Buffer& buffer, cl_map_flags flags, std::size_t offset,
                 std::size_t bytes) {
  cl_int code = CL_SUCCESS;
  void* mapped = cl::attempt(CL(clEnqueueMapBuffer), session.queue(), buffer.get(), cl_bool{CL_TRUE}, flags,
                             offset, bytes, 0U, nullptr, nullptr, &code);
  if (code != CL_SUCCESS) cl::fail("clEnqueueMapBuffer", code);
  if (mapped == nullptr) cl::fail("clEnqueueMapBuffer", code, "but no memory");
  return mapped;
}

void unmap_buffer(const Session& session, const Buffer& buffer, void* mapped) {
  cl_event event = nullptr;
  cl::call(CL(clEnqueueUnmapMemObject), session.queue(), buffer.get(), mapped, 0U, nullptr, &event);
  const cl::Handle<cl_event> held(event);
  await_event(event, "clEnqueueUnmapMemObject");
}

Pinned::Pinned(const Session& session, std::size_t size)
    : buffer_(session.make_buffer(size, CL_MEM_ALLOC_HOST_PTR)),
      bytes_(static_cast<std::uint8_t*>(map_buffer(session, buffer_, CL_MAP_READ | CL_MAP_WRITE, 0, size)),
             size) {
  std::ranges::fill(bytes_, 0);
}

void Pinned::unmap(const Session& session) {
  unmap_buffer(session, buffer_, std::exchange(bytes_, {}).data());
}

}  // namespace clrig
