#pragma once

namespace stanpede::fitting {

// "0.1.0"
const char* version();

}  // namespace stanpede::fitting
