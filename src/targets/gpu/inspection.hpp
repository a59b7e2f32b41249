// Device::inspect for a GPU.
#pragma once

#include "targets/gpu/codegen/translation.hpp"

namespace stanpede::targets::gpu {

std::vector<KernelReport> inspect(const std::shared_ptr<Driver>& driver, Translation translation,
                                  Points points);

}  // namespace stanpede::targets::gpu
