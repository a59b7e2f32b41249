#pragma once

#include <memory>

#include "targets/device.hpp"

namespace stanpede::model {

// The device for `--device auto`: a GPU if one is usable and the gradients of all chains hold enough parallel
// work, else null. For a small model no driver is opened.
std::shared_ptr<targets::Device> choose_gpu(const ir::Program& gradient, int chains);

}  // namespace stanpede::model
