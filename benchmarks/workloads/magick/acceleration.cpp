#include "benchmarks/workloads/magick/acceleration.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <memory>

#include "benchmarks/workloads/magick/device_index.hpp"
#include "harness/images/magick_workload.hpp"

namespace clrig::magick {
namespace {

using namespace MagickCore;

// ImageMagick needs somewhere to put its errors. They go unread, since the layer records more.
auto new_exception_info() {
  return std::unique_ptr<ExceptionInfo, decltype(&DestroyExceptionInfo)>(AcquireExceptionInfo(),
                                                                         DestroyExceptionInfo);
}

#if MagickLibVersion < 0x700

// The list of features cannot be trusted: it may name OpenCL in a build without it.
bool has_opencl() {
  return GetDefaultOpenCLEnv() != nullptr;
}

void switch_off() {
  InitImageMagickOpenCL(MAGICK_OPENCL_OFF, nullptr, nullptr, new_exception_info().get());
}

void switch_on(const FoundDevice& device) {
  cl_device_id handle = device.handle;
  InitImageMagickOpenCL(MAGICK_OPENCL_DEVICE_SELECT_USER, static_cast<void*>(&handle), nullptr,
                        new_exception_info().get());
}

#else

bool has_opencl() {
  return SetOpenCLEnabled(MagickTrue) == MagickTrue;
}

void switch_off() {
  SetOpenCLEnabled(MagickFalse);
}

void switch_on(const FoundDevice& device) {
  const std::size_t position = index_in_device_list(device.handle);
  std::size_t count = 0;
  MagickCLDevice* devices = GetOpenCLDevices(&count, new_exception_info().get());
  for (std::size_t i = 0; i < count; ++i)
    SetOpenCLDeviceEnabled(devices[i], i == position ? MagickTrue : MagickFalse);
  // Asking again builds the kernels for the device that is now enabled.
  GetOpenCLDevices(&count, new_exception_info().get());
}

#endif

// ImageMagick opens the loader by this name. Any other loader would have neither the layer nor the device.
void check_loader() {
  void* loader = ::dlopen("libOpenCL.so", RTLD_NOW);
  if (loader == nullptr || ::dlsym(loader, "clCreateContext") != ::dlsym(RTLD_NEXT, "clCreateContext")) {
    throw WorkFailed(Outcome::harness_error,
                     "libOpenCL.so is not the worker's own OpenCL loader; clrig needs the whole folder that "
                     "it was installed in");
  }
}

// ImageMagick leaves the build log in its kernel cache, under a name that depends on the version.
std::string build_log() {
  const fs::path cache = environment_variable("MAGICK_OPENCL_CACHE_DIR").value_or("");
  const char* name = MagickLibVersion < 0x700 ? "magick_badcl_build.log" : "magick_badcl.log";
  std::string log = read_file(cache / "ImageMagick" / name).value_or("");
  if (log.starts_with("build options:")) log.erase(0, log.find('\n') + 1);
  std::erase(log, '\0');
  return log;
}

}  // namespace

std::string version() {
  // The full text continues with the machine, a date and a URL.
  const auto words = split(GetMagickVersion(nullptr), ' ');
  return fmt::format("{} {} {}", words.at(0), words.at(1), words.at(2));
}

void start() {
  Magick::InitializeMagick(nullptr);
  switch_off();
}

void accelerate_on(const FoundDevice& device) {
  if (!has_opencl()) throw unsupported("{} was built without OpenCL; {}", version(), magick_advice);
  check_loader();
  progress().enter(Phase::context);
  switch_on(device);

  const Observed& observed = progress_page().observed;
  const bool placed = observed.on_device(device.handle, &DeviceCounts::contexts) > 0;
  if (!placed && observed.total(&DeviceCounts::contexts) > 0)
    throw fallback("other-device", "asked for a context on {} but got one on another device", device.id);
  check_calls();
  if (!placed) {
    const auto choice = environment_variable("MAGICK_OCL_DEVICE");
    throw fallback("no-context", "ImageMagick made no context on {}{}", device.id,
                   choice ? "; MAGICK_OCL_DEVICE is " + *choice : "");
  }
}

void stop() {
  Magick::TerminateMagick();
}

void check_calls() {
  // WorkFailed keeps a pointer to the call's name.
  thread_local std::optional<FailedCall> failed;
  failed = progress_page().observed.failure.get();
  if (!failed) return;
  const char* call = failed->call.c_str();
  // The worker reports the phase that it is in, and ImageMagick may have gone on to the next.
  progress().enter(failed->phase);
  if (failed->from_event) {
    throw WorkFailed(call, failed->code,
                     fmt::format("the launch succeeded, but the kernel's event has status {}", failed->code));
  }
  cl::fail(call, failed->code, failed->code == CL_BUILD_PROGRAM_FAILURE ? build_log() : "");
}

std::string fallback_reason(const Magick::Image& image) {
  const ColorspaceType space = image.colorSpace();
  if (image.classType() == PseudoClass)
    return "it is a palette image, as greyscale files may be too; convert it to true colour";
  if (space != sRGBColorspace && space != RGBColorspace && space != GRAYColorspace) {
    return fmt::format("its colour space is {}; convert it to sRGB",
                       CommandOptionToMnemonic(MagickColorspaceOptions, space));
  }
  if (GetImagePixelCacheType(image.constImage()) != MemoryCache)
    return "its pixels are not in memory; raise ImageMagick's memory and area limits";
  return "it gave no reason; a device with too little local memory for the scale, or low ImageMagick memory "
         "limits, have this effect";
}

}  // namespace clrig::magick
