// CmdStan's arguments: a tree of groups, choices and values.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inference/settings.hpp"

namespace stanpede::io {
class JsonWriter;
}

namespace stanpede::cmdstan {

struct Argument {
  enum class Kind : uint8_t { Group, Choice, Flag, Integer, Real, Text };

  Kind kind = Kind::Group;
  std::string_view name;
  std::string_view meaning;
  std::string preset;
  std::string value = preset;  // a flag's is "true" or "false", and a choice's the name of a member
  bool given = false;
  settings::Range range;
  std::vector<Argument> members;  // a choice's are groups

  // A member of a group, or of the group that a choice has chosen. There must be one.
  const Argument& operator[](std::string_view member) const;
  Argument& operator[](std::string_view member);

  // A direct member, or null.
  const Argument* find(std::string_view member) const;
  Argument* find(std::string_view member);

  bool flag() const { return value == "true"; }
  double real() const;
  int integer() const { return static_cast<int>(real()); }
};

// Every argument, at its default.
Argument argument_tree();

struct Call {
  Argument settings = argument_tree();
  bool asks_for_info = false;
  std::string help;  // if not empty, the call asks for nothing else
};

// Takes the words after the executable's name. It reads no file, and throws only UsageError.
Call parse_arguments(std::span<const std::string> words);

// A line for each setting in force, as the console and a CSV's comments show them.
std::string echo_settings(const Argument& settings, std::string_view line_start);

// The same as members of a JSON object.
void write_settings(io::JsonWriter& json, const Argument& settings);

std::string describe_valid_values(const Argument& argument);
std::string describe_argument(const Argument& argument, bool with_members);
std::string describe_usage(const Argument& tree);

}  // namespace stanpede::cmdstan
