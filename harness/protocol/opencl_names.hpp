// OpenCL's calls and error codes by name, for code that must not include its headers.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/protocol/outcome.hpp"

// The calls that the layer intercepts.
#define CLRIG_OPENCL_CALLS(X)           \
  X(clGetPlatformIDs)                   \
  X(clGetPlatformInfo)                  \
  X(clGetDeviceIDs)                     \
  X(clGetDeviceInfo)                    \
  X(clCreateContext)                    \
  X(clCreateContextFromType)            \
  X(clGetContextInfo)                   \
  X(clReleaseContext)                   \
  X(clCreateCommandQueue)               \
  X(clCreateCommandQueueWithProperties) \
  X(clGetCommandQueueInfo)              \
  X(clReleaseCommandQueue)              \
  X(clCreateBuffer)                     \
  X(clCreateImage)                      \
  X(clReleaseMemObject)                 \
  X(clCreateProgramWithSource)          \
  X(clCreateProgramWithBinary)          \
  X(clBuildProgram)                     \
  X(clCompileProgram)                   \
  X(clLinkProgram)                      \
  X(clGetProgramInfo)                   \
  X(clGetProgramBuildInfo)              \
  X(clReleaseProgram)                   \
  X(clCreateKernel)                     \
  X(clGetKernelWorkGroupInfo)           \
  X(clSetKernelArg)                     \
  X(clReleaseKernel)                    \
  X(clEnqueueNDRangeKernel)             \
  X(clEnqueueTask)                      \
  X(clEnqueueReadBuffer)                \
  X(clEnqueueWriteBuffer)               \
  X(clEnqueueCopyBuffer)                \
  X(clEnqueueFillBuffer)                \
  X(clEnqueueMapBuffer)                 \
  X(clEnqueueUnmapMemObject)            \
  X(clEnqueueReadImage)                 \
  X(clEnqueueWriteImage)                \
  X(clCreateFromGLBuffer)               \
  X(clEnqueueAcquireGLObjects)          \
  X(clEnqueueReleaseGLObjects)          \
  X(clWaitForEvents)                    \
  X(clGetEventInfo)                     \
  X(clGetEventProfilingInfo)            \
  X(clReleaseEvent)                     \
  X(clFlush)                            \
  X(clFinish)

namespace clrig {

std::vector<std::string> opencl_calls();

// The phase that a call implies, for a user's program, which does not report its phases.
Phase phase_of_call(std::string_view call);

// Absent for a vendor's own code.
std::optional<std::string> error_name(int code);
std::optional<int> error_code(std::string_view name);

}  // namespace clrig
