// All that the GPU target asks of a vendor's API. Sizes and offsets count words of 8 bytes, and every failure
// is a DeviceError.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "platform/peers.hpp"
#include "targets/device.hpp"

namespace stanpede::targets::gpu {

enum class Dialect : uint8_t { Cuda, OpenCl };

inline constexpr int kWarp = 32;  // a smaller group would leave a unit idle

// The figures that shape kernels, and so the order of every sum.
struct Machine {
  Dialect dialect = Dialect::Cuda;
  int units = 132;  // groups that run side by side
  int width = 256;  // the most threads in a group: a power of two. 1 suits a CPU, and leaves no barriers.
  int tile = 4;     // the chains that one pass over the data serves: a power of two, at most `width`
  bool has_algebra = false;
};

class Memory {
 public:
  virtual ~Memory() = default;
  // The host's view of a mailbox or a feed; empty for other memory.
  virtual std::span<double> host() { return {}; }
};

// Compiled kernels.
class Module {
 public:
  virtual ~Module() = default;
};

// Row-major, among a chain's temporaries or the data.
struct Matrix {
  int rows;
  int columns;
  int stride;
  int64_t offset = 0;
  bool is_data = false;
};

// Dense algebra, on matrices A, B and C. Of a symmetric or triangular one, only the lower triangle is
// read; a Gram may write anything above it, and a Factor zeros.
struct AlgebraCall {
  enum class Kind : uint8_t {
    Factor,   // A becomes its Cholesky factor, and B an int that is 0 if there is one
    Solve,    // B = A \ B, for a triangular A
    Gram,     // B = A A'
    Product,  // C = A B
  };
  Kind kind;
  bool transposed = false;   // A' stands for A
  bool accumulates = false;  // a Gram or Product adds to its result
  std::vector<Matrix> matrices;
};

// A kernel or else, for each chain, a list of calls. A kernel takes (data, work, work again, inbox, outbox,
// chains).
struct Launch {
  const Module* module;
  std::string kernel;
  std::array<Memory*, 4> arguments;
  // The tiles of chains come first, so that those that run together read the same rows of the data.
  std::array<int, 2> groups;
  std::array<int, 2> threads;  // of each group
  std::vector<AlgebraCall> calls;
};

// One round trip: the inbox goes over, the kernels run in order, and the outbox comes back. The calls work on
// `data` and `work`.
struct Itinerary {
  const Module* module;
  std::vector<Launch> launches;
  Memory* data;
  Memory* work;
  Memory* inbox;
  Memory* outbox;
  int chains;
  size_t words_in;
  size_t words_out;
  size_t words_of_work;    // for each chain
  Memory* feed = nullptr;  // if set, its host memory, pinned or not, is first copied to `data`
};

// Part of a mailbox, beyond what an itinerary moves.
struct Parcel {
  int64_t offset;
  int64_t words;
};

// An itinerary, made ready to be run many times.
class Trip {
 public:
  virtual ~Trip() = default;
  virtual void start() = 0;
  virtual void finish() = 0;  // waits
  // Of the inbox before the start, and of the outbox after the finish; in ascending order. What lies between
  // them may move too. Mapped memory needs neither.
  virtual void send(std::span<const Parcel> /*parcels*/) {}
  virtual void fetch(std::span<const Parcel> /*parcels*/) {}
};

// Threads may share a driver. It outlives all that it makes.
class Driver {
 public:
  virtual ~Driver() = default;
  virtual const DeviceInfo& info() const = 0;
  virtual Machine machine() const = 0;
  // Whether launches may hold calls. The first answer is slow.
  virtual bool load_algebra() { return false; }
  virtual std::unique_ptr<Module> compile(const std::string& source) = 0;
  virtual std::unique_ptr<Memory> allocate(size_t words) = 0;
  virtual std::unique_ptr<Memory> allocate_mailbox(size_t words) = 0;
  // In the host's memory, pinned so that a trip can copy it while another works.
  virtual std::unique_ptr<Memory> allocate_feed(size_t words) { return allocate_mailbox(words); }
  virtual void write(Memory& memory, size_t offset, const void* bytes, size_t byte_count) = 0;
  virtual std::unique_ptr<Trip> prepare(const Itinerary& itinerary) = 0;

  CardTurn::Queue* turns = nullptr;  // among the processes that share the card
};

}  // namespace stanpede::targets::gpu
