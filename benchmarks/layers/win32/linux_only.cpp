// Takes the place of the parts of the layer that are not built for Windows.
#include <stdexcept>

#include "benchmarks/layers/capture/capture.hpp"
#include "benchmarks/layers/emulate.hpp"

namespace clrig::layer {

void capture::record_launches(cl_icd_dispatch& /*table*/) {}

void imitate_gl_sharing(cl_icd_dispatch& /*table*/) {
  throw std::runtime_error("sharing with OpenGL is imitated only on Linux");
}

}  // namespace clrig::layer
