#include "io/arrow_compression.hpp"

#include <zstd.h>

#include <algorithm>
#include <new>

namespace stanpede::io::arrow {
namespace {

// For small integers, the higher levels are slower and gain little or nothing.
constexpr int kLevel = 1;
constexpr int64_t kMostFrameBytes = ZSTD_COMPRESSBOUND(kFrameValues * sizeof(double));

}  // namespace

Compressor::Compressor() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!context_) throw std::bad_alloc();
}

void Compressor::append_buffer(std::string& bytes, std::span<const double> values) {
  const auto length = static_cast<int64_t>(values.size_bytes());
  bytes.append(reinterpret_cast<const char*>(&length), sizeof length);
  while (!values.empty()) {
    const std::span frame = values.first(std::min(std::ssize(values), kFrameValues));
    const size_t start = bytes.size();
    bytes.resize(start + ZSTD_compressBound(frame.size_bytes()));
    const size_t size = ZSTD_compressCCtx(context_.get(), &bytes[start], bytes.size() - start, frame.data(),
                                          frame.size_bytes(), kLevel);
    if (ZSTD_isError(size) != 0)
      throw std::bad_alloc();  // with room for the worst case, nothing else can fail
    bytes.resize(start + size);
    values = values.subspan(frame.size());
  }
}

bool find_frames(FileWindow& file, ByteRange buffer, int64_t values, std::vector<ByteRange>& frames) {
  const int64_t end = buffer.offset + buffer.bytes;
  for (int64_t next = buffer.offset + int64_t{sizeof(int64_t)}; values > 0; values -= kFrameValues) {
    if (next >= end) return false;
    int64_t size = std::min(end - next, kMostFrameBytes);
    if (values > kFrameValues) {
      const std::string_view bytes = file.view(next, size, 4 * kMostFrameBytes);
      const size_t found = ZSTD_findFrameCompressedSize(bytes.data(), bytes.size());
      if (ZSTD_isError(found) != 0) return false;
      size = static_cast<int64_t>(found);
    }
    frames.push_back({next, size});
    next += size;
  }
  return true;
}

Decompressor::Decompressor() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!context_) throw std::bad_alloc();
}

bool Decompressor::read(FileWindow& file, const ByteRange* frames, int64_t first, std::span<double> values) {
  while (!values.empty()) {
    const int64_t skipped = first % kFrameValues;
    const int64_t count = std::min(std::ssize(values), kFrameValues - skipped);
    if (!hold(file, frames[first / kFrameValues]) || std::ssize(held_) < skipped + count) return false;
    std::copy_n(&held_[skipped], count, values.begin());
    first += count;
    values = values.subspan(count);
  }
  return true;
}

bool Decompressor::hold(FileWindow& file, ByteRange frame) {
  if (frame.offset == held_offset_) return true;
  const std::string_view bytes = file.view(frame.offset, frame.bytes);
  const uint64_t plain_bytes = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
  if (plain_bytes > kFrameValues * sizeof(double)) return false;  // as the codes of its errors are
  held_.resize(plain_bytes / sizeof(double));
  const size_t size = ZSTD_decompressDCtx(context_.get(), held_.data(), held_.size() * sizeof(double),
                                          bytes.data(), bytes.size());
  held_offset_ = size == plain_bytes ? frame.offset : -1;
  return size == plain_bytes;
}

}  // namespace stanpede::io::arrow
