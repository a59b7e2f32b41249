// A checkpoint's contents: fields with names such as "sampler/chain/0/step_size". docs/resuming.md has the
// layout. A class lists its fields once, in a member `archive`, which serves to save and to restore them.
//
// A later release must open today's checkpoints. So a name never changes its meaning, fields that nothing
// asks for are ignored, and a new field is restored only if `has` finds it.
#pragma once

#include <climits>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stanpede {

// A handle: its copies and groups share the fields.
class Archive {
 public:
  static Archive to_save(size_t expected_bytes = 0);
  // Takes any bytes at all. `name` is for messages. This and each restoring call throw InputError for a
  // fault.
  static Archive to_restore(std::string bytes, std::string name);

  size_t size() const;  // in bytes
  // Ends the saving.
  std::string take_bytes() const;

  bool restores() const;
  // Of an archive that restores: whether it has this field.
  bool has(std::string_view name) const;

  Archive group(std::string_view name) const;
  Archive group(std::string_view name, size_t index) const;

  // From 0 to `most`.
  template <typename Integer>
  void count(std::string_view name, Integer& value, int64_t most = INT_MAX / 2) const {
    value = static_cast<Integer>(exchange_count(name, static_cast<int64_t>(value), most));
  }
  void flag(std::string_view name, bool& value) const { count(name, value, 1); }
  void number(std::string_view name, double& value) const { numbers(name, {&value, 1}); }
  // Exactly this many.
  void numbers(std::string_view name, std::span<double> values) const;
  // Any number of rows of this width.
  void rows(std::string_view name, std::vector<double>& values, size_t width, size_t most_rows) const;
  void text(std::string_view name, std::string& value) const;

 private:
  struct Store;

  Archive(std::shared_ptr<Store> store, std::string prefix);
  int64_t exchange_count(std::string_view name, int64_t value, int64_t most) const;

  std::shared_ptr<Store> store_;
  std::string prefix_;
};

}  // namespace stanpede
