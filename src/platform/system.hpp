// What the portable files of this folder ask of the system. Each system's folder defines these, and those
// functions of the other headers that are its own throughout.
#pragma once

#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "platform/descriptor.hpp"

namespace stanpede::os {

// ---- Files

// Throws the InputError "cannot VERB 'PATH': CAUSE".
[[noreturn]] void fail(std::string_view verb, const std::string& path, std::error_code cause);

// These three throw so.
std::unique_ptr<std::istream> open_bytes(const std::string& path);
std::vector<std::string> names_in(const std::string& folder);
Descriptor open_or_create(const std::string& path);

std::optional<uint64_t> file_size(const std::string& path);  // a pipe has none
std::string resolved(const std::string& path);  // whole, and with no link; empty if it is not there
bool still_lies_at(const Descriptor& file, const std::string& path);
void try_to_remove(const std::string& path);

// A lock belongs to one opening of the file, and ends with it. False only if another has the lock: where
// locks do not work, nobody waits.
bool try_lock_file(const Descriptor& file);
bool try_lock_byte(const Descriptor& file, int64_t place);
void unlock_byte(const Descriptor& file, int64_t place);

// The file's first bytes, which start as zeros, for as long as the process lasts. Null if that fails.
void* map_shared(const Descriptor& file, size_t size);

// ---- Processes

// This program's file. Links need not be resolved.
std::string program_file();
int process_id();
bool is_running(int process);

// The set of cores on which this process may run, as bytes that only serve to compare.
std::string allowed_cores();
// Their number for this process and for its parent, or 0 if it is not known.
int own_core_count();
int parents_core_count();

// As NAME=VALUE. Nothing if it cannot be read.
std::optional<std::vector<std::string>> parents_environment();

// ---- Time

// From a clock that all processes share, and that is quick to read.
uint32_t coarse_milliseconds();
// Keeps to a fraction of a millisecond.
void sleep_briefly(std::chrono::microseconds time);
// The share of a core that the calling thread has had is this over the time that has passed.
double thread_seconds();

// ---- Memory, in bytes

struct Limit {
  double allowed = HUGE_VAL;
  double used = 0;
  const char* name = "";

  double left() const { return allowed - used; }
  bool operator<(const Limit& other) const { return left() < other.left(); }
};
Limit limit_on_mapping();
Limit limit_on_filling();

// Makes malloc set no more than so much address space aside for the threads to come.
void limit_arenas(double bytes);

// ---- Threads

using ThreadHandle = uintptr_t;

// The stack is address space only, until it is touched. `work` must outlast the thread, and not throw.
// 0 if there is no thread to spare.
ThreadHandle start_thread(size_t stack_size, const std::function<void()>& work);
void join_thread(ThreadHandle thread);
void detach_thread(ThreadHandle thread);

// All that the calling thread's stack may grow to.
std::span<const std::byte> thread_stack();

// A second stack for the thread that makes it.
class SpareStack {
 public:
  using Work = std::function<void(std::span<const std::byte> stack)>;

  explicit SpareStack(size_t size);
  SpareStack(const SpareStack&) = delete;
  ~SpareStack();

  // False if there is no memory for it. `work` must not throw.
  bool run(const Work& work);

 private:
  struct State;
  size_t size_;
  std::unique_ptr<State> state_;
};

// ---- The terminal, and requests to stop

enum class Stream : bool { Output, Error };
std::error_code write_stream(Stream stream, std::string_view text);

// The columns of the terminal behind standard error. Nothing unless it is one that can redraw a line,
// and 0 if it does not say.
std::optional<int> error_columns();

// It gets SIGINT or SIGTERM, and may do only what a signal's handler may.
using StopHandler = void (*)(int signal);

// With null, those end the process again.
void handle_stop_signals(StopHandler handler);
[[noreturn]] void end_by_signal(int signal);

// Between these two, `hook` is called ahead of each handler that the process has. On POSIX, so it is for
// SIGALRM.
void hook_signals(StopHandler hook);
void unhook_signals();

}  // namespace stanpede::os
