// The extension module _stanpede.engine. It is private: python/stanpede checks arguments, shapes results and
// shows progress.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "frontends/python/released.hpp"
#include "io/data_file.hpp"
#include "model/model.hpp"
#include "platform/child_process.hpp"

namespace stanpede::python {

namespace nb = nanobind;

template <typename... Shape>
using Given = nb::ndarray<const double, nb::c_contig, nb::device::cpu, Shape...>;
using Array = nb::ndarray<nb::numpy, double>;

// Takes over the values.
Array make_array(std::vector<double> values, const std::vector<size_t>& shape);

// Text crosses as bytes, since a program or a path need not be UTF-8.
inline nb::bytes bytes_of(const std::string& text) { return nb::bytes(text.data(), text.size()); }

// Takes a file's path, or a dictionary with an array, or else a fault, for each name.
io::DataFile read_values(nb::handle values, const std::string& name);

// A model, with the text that it has printed and Python has not yet shown.
class BoundModel {
 public:
  BoundModel(const std::string& path, const std::optional<std::string>& code,
             const std::vector<std::string>& include_paths, io::DataFile data, model::ModelOptions options);

  // The same program and data, with another seed for the transformed data. Only for one that
  // `depends_on_seed`.
  BoundModel(const BoundModel& other, uint64_t seed);

  bool depends_on_seed() const { return inputs_ != nullptr; }
  ~BoundModel();

  // Lasts for a call that works with the model. It is made and destroyed with the GIL, which a fork needs
  // too.
  class Use {
   public:
    // Throws if the model is a parent process's, and has not come through the fork.
    explicit Use(BoundModel& bound);
    Use(const Use&) = delete;
    ~Use() { --bound_.uses_; }

   private:
    BoundModel& bound_;
  };

  const model::Model& model() const { return *model_; }
  const std::string& path() const { return path_; }
  int threads() const { return threads_; }
  void print(std::string_view text);
  bool has_printed();
  std::string take_printed();

 private:
  bool needs_driver() const;

  struct Inputs {
    std::shared_ptr<const syntax::Program> program;
    io::DataFile data;
    model::ModelOptions options;
  };

  void build(const Inputs& inputs, uint64_t seed);

  std::shared_ptr<const Inputs> inputs_;  // kept only if the transformed data has random numbers
  std::string path_;
  int threads_;
  std::string named_device_;
  HomeProcess home_;
  int uses_ = 0;
  std::mutex mutex_;
  std::string printed_;
  std::unique_ptr<model::Model> model_;
};

void bind_settings(nb::module_& module);
void bind_model(nb::module_& module);
void bind_algorithms(nb::module_& module);
void bind_run(nb::module_& module);

}  // namespace stanpede::python
