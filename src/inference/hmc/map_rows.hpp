// A triangular map as the rows of two substitutions, for a device.
//
// A hub is a coordinate with hundreds of children, or an ancestor of one. Hubs have stages of their own,
// since they would tie all other rows into one work group. Without them, the effects of each subject or
// region are apart from the rest.
#pragma once

#include "density/device_map.hpp"
#include "inference/hmc/triangular_map.hpp"

namespace stanpede::inference {

inline constexpr int kLeastChildrenOfHub = 256;

DeviceMap rows_of(const TriangularMap& map, size_t dimension);

}  // namespace stanpede::inference
