// OpenCL's drivers ("installable client drivers"). The loader knows one only by an ICD file or a variable,
// and containers and conda often leave it without either, so we open the drivers that it has missed.
#pragma once

#include <string>
#include <vector>

#include "targets/gpu/opencl/api.hpp"

namespace stanpede::targets::opencl {

// The loader's platforms, in its order, and then those of the other drivers that are installed.
const std::vector<cl_platform_id>& platforms();

// The name or path of the driver's library.
std::string library_named_in(const std::string& icd_file);

}  // namespace stanpede::targets::opencl
