// Stacks OpenCL layers on a dispatch table, as an ICD loader does.
#pragma once

#include <CL/cl_layer.h>

#include <string>

namespace clrig::layer {

inline constexpr cl_uint entry_count = sizeof(cl_icd_dispatch) / sizeof(void*);

// A table may be shorter than ours, and a layer leaves empty the entries that it does not intercept.
void overlay(cl_icd_dispatch& table, const cl_icd_dispatch* over, cl_uint entries);
// Loads the layers in a list of paths, the lowest first, and puts their entries in the table. Throws.
void chain_layers(const std::string& paths, cl_icd_dispatch& table);

}  // namespace clrig::layer
