#include "syntax/names.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

namespace stanpede::syntax {
namespace {

bool same_letter(char a, char b) {
  return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

// The fewest insertions, deletions, changes and swaps of neighbours between two names, ignoring case.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> before_last(b.size() + 1), last(b.size() + 1), row(b.size() + 1);
  std::iota(last.begin(), last.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + !same_letter(a[i - 1], b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before_last[j - 2] + 1);
      }
    }
    before_last.swap(last);
    last.swap(row);
  }
  return last.back();
}

}  // namespace

bool is_density(std::string_view name) { return name.ends_with("_lpdf") || name.ends_with("_lpmf"); }

bool is_unnormalized(std::string_view name) { return name.ends_with("_lupdf") || name.ends_with("_lupmf"); }

bool is_conditional(std::string_view name) {
  return is_density(name) || is_unnormalized(name) || name.ends_with("_cdf") || name.ends_with("_lcdf") ||
         name.ends_with("_lccdf");
}

bool has_effects(std::string_view name) {
  return name.ends_with("_rng") || name.ends_with("_lp") || name.ends_with("_jacobian");
}

std::string normalized(std::string_view name) {
  std::string result(name);
  if (is_unnormalized(name)) result.erase(name.size() - 4, 1);
  return result;
}

std::string unnormalized(std::string_view density) {
  return std::string(density).insert(density.size() - 3, "u");
}

std::string suggest(std::string_view name, const std::vector<std::string>& candidates) {
  constexpr size_t kLongestName = 100;
  if (name.size() > kLongestName) return {};
  size_t limit = std::min<size_t>(name.size() / 3, 3) + 1;
  const std::string* nearest = nullptr;
  for (const std::string& candidate : candidates) {
    if (candidate == name || candidate.size() >= name.size() + limit) continue;
    if (const size_t distance = edit_distance(name, candidate); distance < limit) {
      limit = distance;
      nearest = &candidate;
    }
  }
  return nearest ? "Did you mean '" + *nearest + "'?" : "";
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (end > start) parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::string listed(const std::vector<std::string>& items, std::string_view before_last) {
  std::string text;
  for (size_t k = 0; k < items.size(); ++k) {
    if (k > 0) text += k + 1 == items.size() ? before_last : ", ";
    text += items[k];
  }
  return text;
}

}  // namespace stanpede::syntax
