// Arrow's compression of a buffer: its plain length, and then Zstandard's frames. Each of our frames but the
// last has the same number of values, so that a part of a long list can be read without the rest.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/arrow_format.hpp"
#include "io/file_window.hpp"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace stanpede::io::arrow {

constexpr int64_t kFrameValues = 4096;

class Compressor {
 public:
  Compressor();

  void append_buffer(std::string& bytes, std::span<const double> values);

 private:
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> context_;
};

// Appends where the frames of a buffer of so many values lie. False if it is damaged.
bool find_frames(FileWindow& file, ByteRange buffer, int64_t values, std::vector<ByteRange>& frames);

class Decompressor {
 public:
  Decompressor();

  // Copies values from a buffer, given its frames. False if one is damaged.
  bool read(FileWindow& file, const ByteRange* frames, int64_t first, std::span<double> values);

 private:
  bool hold(FileWindow& file, ByteRange frame);

  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> context_;
  int64_t held_offset_ = -1;  // of the last frame, which the next row of a list is likely to need
  std::vector<double> held_;
};

}  // namespace stanpede::io::arrow
