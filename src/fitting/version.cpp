#include "fitting/version.hpp"

namespace stanpede::fitting {

const char* version() { return STANPEDE_VERSION; }

}  // namespace stanpede::fitting
