// Files and folders. Every failure is an InputError that names the path and the system's reason.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace stanpede {

struct SizeLimit {
  uint64_t bytes = UINT64_MAX;
  std::string_view rule;  // follows "PATH is too long: "
};

// The whole file as UTF-8, without a byte-order mark. A file past the limit is refused unread.
std::string read_text_file(const std::string& path, SizeLimit limit = {});

// The same text, for a file that may be too large to hold. It starts after the byte-order mark, and can seek.
std::unique_ptr<std::istream> open_text_file(const std::string& path);

// No file stays open between calls, so any number can be written side by side.
void write_file(const std::string& path, std::string_view text);
void create_new_file(const std::string& path, std::string_view text);  // fails if there is one
void append_to_file(const std::string& path, std::string_view text);
void overwrite_part_of_file(const std::string& path, int64_t offset, std::string_view text);
void truncate_file(const std::string& path, uint64_t size);
void copy_file(const std::string& from, const std::string& to);  // fails if there is one
void remove_file(const std::string& path);

bool path_exists(const std::string& path);
bool is_folder(const std::string& path);
bool is_plain_file(const std::string& path);  // so that it can be read twice, as a pipe cannot
bool lies_in(const std::string& file, const std::string& folder);

// Makes its parents too. False if it was there already.
bool make_folder(const std::string& path);

// The names in a folder, sorted so that "chain-2" comes before "chain-10".
std::vector<std::string> list_folder(const std::string& path);

std::string join_path(const std::string& folder, const std::string& name);

// The file that a link leads to, so that a renaming replaces that and not the link. Else the path itself.
std::string without_links(const std::string& path);

// "model" for "some/model.stan".
std::string file_stem(const std::string& path);

}  // namespace stanpede
