// A round trip as a CUDA graph: recorded once, and replayed with one call. Where that cannot be
// recorded, as some versions of a library's calls cannot, its parts are launched one by one.
#pragma once

#include "targets/gpu/cuda/algebra.hpp"
#include "targets/gpu/cuda/context.hpp"

namespace stanpede::targets::cuda {

std::unique_ptr<gpu::Graph> record_graph(const Context& context, const gpu::LaunchList& list,
                                         const std::shared_ptr<const AlgebraApi>& algebra);

}  // namespace stanpede::targets::cuda
