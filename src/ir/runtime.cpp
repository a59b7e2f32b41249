#include "ir/runtime.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

namespace stanpede::ir {
namespace {

std::string shown_as_text(double number) {
  if (std::isnan(number)) return "nan";
  if (number >= INT32_MIN && number <= INT32_MAX && std::trunc(number) == number)
    return fmt::format("{:.0f}", number);
  return fmt::format("{:g}", number);
}

std::string text_of(const Site& site, std::span<const double> shown) {
  std::string text;
  for (size_t k = 0; k < site.text.size(); ++k) {
    if (k > 0) text += k <= shown.size() ? shown_as_text(shown[k - 1]) : "...";
    text += site.text[k];
  }
  return text;
}

}  // namespace

void Runtime::print(const Site& site, std::span<const double> shown) {
  if (site.kind == Site::Kind::Message) {
    message_ += text_of(site, shown);
  } else if (output) {
    output(text_of(site, shown));
  }
}

void Runtime::fail(SitePtr site, std::span<const double> shown) {
  if (failure) return;
  std::string message = std::exchange(message_, {}) + text_of(*site, shown);
  failure = Failure{std::move(site), std::move(message)};
}

void Runtime::reset() {
  failure.reset();
  exported.clear();
  message_.clear();
}

}  // namespace stanpede::ir
