#include "frontends/report/page_file.hpp"

#include <fmt/core.h>

#include "frontends/report/report.hpp"
#include "io/file_window.hpp"
#include "platform/files.hpp"
#include "platform/safe_files.hpp"
#include "support/errors.hpp"

namespace stanpede::report {

void check_page_path(const std::string& path) {
  if (!is_plain_file(path) || io::FileWindow(path).size() == 0 || is_report(path)) return;
  throw InputError(
      fmt::format("'{}' is there already, and is not a report\nChoose another name for the page.", path));
}

void write_page(const std::string& path, std::string_view html) {
  check_page_path(path);
  // A pipe or a device is written to, and never replaced.
  if (path_exists(path) && !is_plain_file(path)) return write_file(path, html);
  replace_file(without_links(path), html);
}

}  // namespace stanpede::report
