#pragma once

#include <algorithm>
#include <atomic>

#include "platform/threads.hpp"

namespace stanpede {

// Calls work(0) to work(count - 1), as threads fall free.
inline void for_each_in_parallel(size_t count, int threads, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  run_on_threads(static_cast<int>(std::min<size_t>(threads, count)), [&](int) {
    for (size_t index = next++; index < count; index = next++) work(index);
  });
}

}  // namespace stanpede
