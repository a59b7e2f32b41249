#include "model/readers.hpp"

namespace stanpede::model {

lower::Reader data_reader(const io::DataFile& file) {
  return [&file](const lower::Request& request) {
    const io::Wanted wanted{request.name, request.dims, request.declared};
    auto tensor = std::make_shared<ir::Tensor>(ir::Tensor{request.scalar, request.dims});
    if (ir::is_real(request.scalar)) {
      tensor->reals = file.reals(wanted);
    } else {
      tensor->ints = file.ints(wanted);
    }
    return tensor;
  };
}

lower::Reader optional_reader(const io::DataFile& file) {
  return [&file](const lower::Request& request) {
    return file.contains(request.name) ? data_reader(file)(request) : nullptr;
  };
}

}  // namespace stanpede::model
