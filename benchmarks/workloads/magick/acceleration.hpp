// Switches ImageMagick's OpenCL on and off, in versions 6 and 7, and reports the failures that it hides.
#pragma once

#include <Magick++.h>

#include <string>

#include "benchmarks/worker/devices.hpp"

namespace clrig::magick {

// "ImageMagick 6.9.11-60 Q16", of the library that is loaded.
std::string version();

// Starts ImageMagick with OpenCL off. Until then, its first operation would benchmark every device.
void start();
// Makes ImageMagick build its kernels for this device and use no other. Throws unless it has.
void accelerate_on(const FoundDevice& device);
// Releases its OpenCL objects. No image may be left.
void stop();

// ImageMagick swallows OpenCL's errors. This throws the first that the layer saw, as an api-error.
void check_calls();

// Why ImageMagick would resize this image on the CPU although it has a device.
std::string fallback_reason(const Magick::Image& image);

}  // namespace clrig::magick
