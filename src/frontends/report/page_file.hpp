// The report as a file. Every failure is an InputError that names the path.
#pragma once

#include <string>
#include <string_view>

namespace stanpede::report {

// In a fit's folder.
inline constexpr const char* kPageName = "report.html";

// A slip of the path must not cost the user a program or draws, so a page replaces no file but a report.
void check_page_path(const std::string& path);

// If it fails, an earlier report is left as it was.
void write_page(const std::string& path, std::string_view html);

}  // namespace stanpede::report
