// What the writer and the reader of Arrow files agree on. A file is the signature, the schema's message, a
// message and a body for each batch of rows, an empty message, and the footer with its size and the
// signature.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace stanpede::io::arrow {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kSignature = "ARROW1";
constexpr size_t kAlignment = 8;

struct ByteRange {
  int64_t offset;
  int64_t bytes;
};

// Before each message.
struct MessagePrefix {
  int32_t marker = -1;
  int32_t bytes = 0;
};

// Raised when a reader of the earlier layout would misread the new one. Only a file with lists or compression
// needs the second.
constexpr std::string_view kPlainFormat = "1";
constexpr std::string_view kCompactFormat = "2";
constexpr std::string_view kFormatKey = "stanpede_format";

// Stan CSV's comments. The schema has those before the rows, and the footer the others.
constexpr std::string_view kCommentsKey = "stan_comments";

// Of a list: its variable's sizes, such as "3.4".
constexpr std::string_view kDimsKey = "stan_dims";

}  // namespace stanpede::io::arrow
