#include "syntax/older_syntax.hpp"

#include <algorithm>

namespace stanpede::syntax {

void OlderSyntax::record(const Location& where, const std::string& form) {
  if (forms_.empty()) first_ = where;
  if (std::find(forms_.begin(), forms_.end(), form) == forms_.end()) forms_.push_back(form);
}

std::string OlderSyntax::note() const {
  constexpr size_t kShown = 4;
  std::string list;
  for (size_t k = 0; k < std::min(forms_.size(), kShown); ++k) list += (k > 0 ? ", " : "") + forms_[k];
  if (forms_.size() > kShown) list += " and more";
  return describe(first_) + ": accepted older syntax that Stan has removed: " + list;
}

}  // namespace stanpede::syntax
