#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "fitting/version.hpp"
#include "frontends/cli/entry.hpp"
#include "frontends/python/bindings.hpp"
#include "platform/interrupt.hpp"
#include "platform/memory.hpp"
#include "platform/programs.hpp"
#include "platform/raw_memory.hpp"
#include "platform/threads.hpp"
#include "support/errors.hpp"
#include "support/random.hpp"

namespace stanpede::python {
namespace {

// A message may quote a program that is not UTF-8.
void raise(const char* kind, const char* message) {
  const auto text =
      nb::steal(PyUnicode_DecodeUTF8(message, std::ssize(std::string_view(message)), "replace"));
  PyErr_SetObject(nb::module_::import_("stanpede._errors").attr(kind).ptr(), text.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) try {
  std::rethrow_exception(thrown);
} catch (const OutOfMemory& error) {
  raise("OutOfMemory", error.what());
} catch (const std::bad_alloc& failure) {
  raise("OutOfMemory", OutOfMemory(failure).what());
} catch (const Interrupted&) {
  PyErr_SetString(PyExc_InterruptedError, "a signal ended the work");
} catch (const InputError& error) {
  raise("ModelError", error.what());
} catch (const DeviceError& error) {
  raise("DeviceError", error.what());
} catch (const UsageError& error) {
  PyErr_SetString(PyExc_ValueError, error.what());
}

// The first word is the command's own path.
int run_command(const std::vector<nb::bytes>& command) {
  std::vector<const char*> words;
  words.reserve(command.size() + 1);
  for (const nb::bytes& word : command) words.push_back(word.c_str());
  words.push_back(nullptr);
  set_own_program(words.front());
  const nb::gil_scoped_release released;
  return cli::run(static_cast<int>(command.size()), words.data());
}

}  // namespace

Array make_array(std::vector<double> values, const std::vector<size_t>& shape) {
  values.reserve(1);  // NumPy takes a null pointer as a request to allocate
  auto owned = std::make_unique<std::vector<double>>(std::move(values));
  const nb::capsule owner(owned.get(),
                          [](void* held) noexcept { delete static_cast<std::vector<double>*>(held); });
  return {owned.release()->data(), shape.size(), shape.data(), owner};
}

io::DataFile read_values(nb::handle values, const std::string& name) {
  io::DataFile file;
  if (nb::isinstance<nb::bytes>(values)) {
    const std::string path = nb::borrow<nb::bytes>(values).c_str();
    run_released([&] { file = io::DataFile::load(path); });
    return file;
  }
  io::Variables variables;
  for (const auto [key, value] : nb::cast<nb::dict>(values)) {
    io::Variable& variable = variables[nb::cast<std::string>(key)];
    if (nb::isinstance<nb::str>(value)) {
      variable.fault = nb::cast<std::string>(value);
      continue;
    }
    const auto array = nb::cast<Given<>>(value);
    variable.dims.assign(array.shape_ptr(), array.shape_ptr() + array.ndim());
    variable.values = copy_of({array.data(), array.size()});
  }
  return io::DataFile::from_variables(std::move(variables), name);
}

}  // namespace stanpede::python

NB_MODULE(engine, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace stanpede;
  using namespace stanpede::python;
  // A notebook or a daemon thread may still hold a model when Python exits.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.def("version", fitting::version);
  module.def("available_cores", available_cores);
  module.def("fresh_seed", fresh_seed);
  module.def("run_command", run_command);
  bind_settings(module);
  bind_model(module);
  bind_algorithms(module);
  bind_run(module);
}
