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

// Calls that take no planted fault, but that users' programs make and so must be observed.
#define CLRIG_FURTHER_CALLS(X)    \
  X(clCreateBufferWithProperties) \
  X(clCreateFromGLTexture)        \
  X(clCreateImage2D)              \
  X(clCreateImage3D)              \
  X(clCreateImageWithProperties)  \
  X(clCreateKernelsInProgram)     \
  X(clCreateProgramWithIL)        \
  X(clCreateSampler)              \
  X(clCreateSubBuffer)            \
  X(clCreateSubDevices)           \
  X(clCreateUserEvent)            \
  X(clEnqueueBarrier)             \
  X(clEnqueueBarrierWithWaitList) \
  X(clEnqueueCopyBufferRect)      \
  X(clEnqueueCopyBufferToImage)   \
  X(clEnqueueCopyImage)           \
  X(clEnqueueCopyImageToBuffer)   \
  X(clEnqueueFillImage)           \
  X(clEnqueueMapImage)            \
  X(clEnqueueMarker)              \
  X(clEnqueueMarkerWithWaitList)  \
  X(clEnqueueMigrateMemObjects)   \
  X(clEnqueueReadBufferRect)      \
  X(clEnqueueSVMMap)              \
  X(clEnqueueSVMMemFill)          \
  X(clEnqueueSVMMemcpy)           \
  X(clEnqueueSVMUnmap)            \
  X(clEnqueueWaitForEvents)       \
  X(clEnqueueWriteBufferRect)     \
  X(clGetImageInfo)               \
  X(clGetKernelInfo)              \
  X(clGetMemObjectInfo)           \
  X(clRetainCommandQueue)         \
  X(clRetainContext)              \
  X(clRetainEvent)                \
  X(clRetainKernel)               \
  X(clRetainMemObject)            \
  X(clRetainProgram)              \
  X(clSetEventCallback)           \
  X(clSetKernelArgSVMPointer)     \
  X(clSetUserEventStatus)

namespace clrig {

std::vector<std::string> opencl_calls();

// The phase that a call implies, for a user's program, which does not report its phases.
Phase phase_of_call(std::string_view call);

// Absent for a vendor's own code.
std::optional<std::string> error_name(int code);
std::optional<int> error_code(std::string_view name);

}  // namespace clrig
