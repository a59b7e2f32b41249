#include "report/page_file.hpp"

#include <fmt/core.h>

#include "io/file_window.hpp"
#include "report/report.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/safe_files.hpp"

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
