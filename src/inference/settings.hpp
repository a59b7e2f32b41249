// The table in settings.def, as a constant for each setting.
#pragma once

#include <cstdint>
#include <limits>
#include <numbers>
#include <span>
#include <string_view>

namespace stanpede::settings {

struct Range {
  static constexpr Range from_to(double least, double most) { return {least, most}; }
  static constexpr Range between(double least, double most) { return {least, most, true, true}; }

  constexpr bool contains(double value) const {
    return (excludes_least ? value > least : value >= least) &&
           (excludes_most ? value < most : value <= most);
  }

  double least = 0;
  double most = 0;
  bool excludes_least = false;
  bool excludes_most = false;
};

inline constexpr Range kPositive = Range::between(0, std::numeric_limits<double>::infinity());
inline constexpr Range kNotNegative = {.least = 0, .most = kPositive.most, .excludes_most = true};

inline constexpr int kMostChains = 100'000;
inline constexpr int kMostIterations = 1'000'000'000;  // so that two counts add up to an int

struct Count {
  int preset;
  Range range;
};

struct Real {
  double preset;
  Range range;
};

struct Flag {
  bool preset;
};

struct Choice {
  constexpr std::string_view preset() const { return names.front(); }

  std::span<const std::string_view> names;
};

#define COUNT(constant, name, preset, least, most) inline constexpr Count constant{preset, {least, most}};
#define REAL(constant, name, preset, range) inline constexpr Real constant{preset, range};
#define FLAG(constant, name, preset) inline constexpr Flag constant{preset};
#define CHOICE(constant, name, ...)                                    \
  inline constexpr std::string_view constant##Names[] = {__VA_ARGS__}; \
  inline constexpr Choice constant{constant##Names};
#define LIMITS(constant, name, least, most) inline constexpr Range constant{least, most};
#include "inference/settings.def"
#undef COUNT
#undef REAL
#undef FLAG
#undef CHOICE
#undef LIMITS

// Calls visit(name, constant) for each.
void for_each(const auto& visit) {
#define COUNT(constant, name, ...) visit(name, constant);
#define REAL COUNT
#define FLAG COUNT
#define CHOICE COUNT
#define LIMITS COUNT
#include "inference/settings.def"
#undef COUNT
#undef REAL
#undef FLAG
#undef CHOICE
#undef LIMITS
}

}  // namespace stanpede::settings
