// Compiled code, kept on disk between runs. The cache only ever saves time: an entry that is damaged, or that
// another user could have written, is ignored, and so is a folder that cannot be written.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace stanpede {

// $STANPEDE_CACHE, else "stanpede" in the user's cache folder. Empty if there is neither.
std::string default_cache_folder();

// Threads and processes may share a folder: of those that ask for one entry at once, one compiles and the
// others wait for it. In a folder that other users can write, each keeps to a private folder within.
class Cache {
 public:
  // Past `capacity` bytes, the entries that have gone unused longest are removed. An empty folder keeps
  // nothing.
  explicit Cache(std::string folder = default_cache_folder(), uint64_t capacity = uint64_t{512} << 20);

  // What `compile` gives, or gave before for the same code and target. `target` must name all else that the
  // result depends on: the device, the compiler's version and its options.
  std::string get(std::string_view target, std::string_view code,
                  const std::function<std::string()>& compile) const;

  // False if every `get` will have to compile.
  bool can_keep() const;

 private:
  std::string folder_;
  uint64_t capacity_;
};

}  // namespace stanpede
