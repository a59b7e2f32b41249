// Hands the table of settings to python/stanpede/_settings.py.
#include "inference/settings.hpp"

#include <nanobind/stl/string_view.h>

#include "frontends/python/bindings.hpp"

namespace stanpede::python {
namespace {

nb::tuple limits_of(const settings::Range& range) {
  return nb::make_tuple(range.least, range.most, range.excludes_least, range.excludes_most);
}

// Its kind, its default and its limits.
nb::tuple row_of(const settings::Range& range) {
  return nb::make_tuple("count", nb::none(), limits_of(range));
}
nb::tuple row_of(const settings::Count& count) {
  return nb::make_tuple("count", count.preset, limits_of(count.range));
}
nb::tuple row_of(const settings::Real& real) {
  return nb::make_tuple("real", real.preset, limits_of(real.range));
}
nb::tuple row_of(const settings::Flag& flag) { return nb::make_tuple("flag", flag.preset, nb::none()); }

nb::tuple row_of(const settings::Choice& choice) {
  nb::list names;
  for (const std::string_view name : choice.names) names.append(name);
  return nb::make_tuple("choice", choice.preset(), names);
}

}  // namespace

void bind_settings(nb::module_& module) {
  module.def("settings", [] {
    nb::dict table;
    settings::for_each([&](const char* name, const auto& setting) { table[name] = row_of(setting); });
    return table;
  });
}

}  // namespace stanpede::python
