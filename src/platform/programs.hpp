// This program, its environment, and the scripts that it makes. Every failure is an InputError that names the
// path.
#pragma once

#include <string>
#include <string_view>

namespace stanpede {

// With links resolved.
std::string own_program_path();

// For a command that runs inside an interpreter: the script that starts it. Call it before any thread starts.
void set_own_program(std::string path);

// Empty if the variable is not set.
std::string environment(const std::string& name);

std::string absolute_path(const std::string& path);

// Whether both paths lead to one file that exists.
bool is_same_file(const std::string& one, const std::string& other);

enum class Runs : bool { No, Yes };

// Each replaces what is there in one step, so that no other process sees it half made.
void publish_file(const std::string& path, std::string_view text, Runs runs);
void publish_link(const std::string& path, const std::string& target);

}  // namespace stanpede
