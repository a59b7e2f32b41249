// All that the GPU target asks of a vendor's API. Sizes and offsets count bytes, and every failure is a
// DeviceError.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "platform/peers.hpp"
#include "support/arithmetic.hpp"
#include "targets/device.hpp"

namespace stanpede::targets::gpu {

enum class Dialect : uint8_t { Cuda, OpenCl };

// In a chain's temporaries and in pinned buffers, every element takes this much, an integer too.
inline constexpr int64_t kElementBytes = sizeof(double);
inline constexpr int64_t kCacheLineBytes = 128;

constexpr int64_t bytes_of(int64_t elements) { return elements * kElementBytes; }
constexpr int64_t elements_in(int64_t bytes) { return bytes / kElementBytes; }
constexpr int64_t in_whole_lines(int64_t bytes) {
  return divide_up(bytes, kCacheLineBytes) * kCacheLineBytes;
}

inline constexpr int kWarp = 32;  // a smaller group would leave a unit idle

// The figures that shape the schedule and the kernels, and so the order of every sum. The defaults are an
// H100's.
struct Machine {
  Dialect dialect = Dialect::Cuda;
  int units = 132;  // groups that run side by side
  int width = 256;  // the most threads in a group: a power of two. 1 suits a CPU, and leaves no barriers.
  int tile = 4;     // the chains that one pass over the data serves: a power of two, at most `width`
  bool has_algebra = false;
  bool has_float64 = true;
};

struct CopyRange {
  int64_t offset;
  int64_t bytes;
};

class Memory {
 public:
  virtual ~Memory() = default;
  // The host's view of a pinned or staging buffer; empty for other memory.
  virtual std::span<double> host() { return {}; }
  std::span<double> host_part(CopyRange range) {
    return host().subspan(elements_in(range.offset), elements_in(range.bytes));
  }
};

// Compiled kernels.
class Module {
 public:
  virtual ~Module() = default;
};

// Row-major, among a chain's temporaries or the data. As in BLAS, the stride and offset count elements.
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
  bool transposed = false;       // A' stands for A
  bool is_b_transposed = false;  // in a Product, B' stands for B
  bool accumulates = false;      // a Gram or Product adds to its result
  std::vector<Matrix> matrices;
  ir::Scalar scalar = ir::Scalar::F64;  // of the matrices; only a Product takes F32
  bool is_approximate = false;          // an F32 Product may round its operands to TF32
};

// A kernel or else, for each chain, a list of calls. A kernel takes (data, work, work again, input, output,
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

// One round trip: the input goes over, the kernels run in order, and the output comes back. The calls work on
// `data` and `work`.
struct LaunchList {
  const Module* module;
  std::vector<Launch> launches;
  Memory* data;
  Memory* work;
  Memory* input;
  Memory* output;
  int chains;
  int64_t input_bytes;
  int64_t output_bytes;
  int64_t work_bytes;         // for each chain
  Memory* staging = nullptr;  // if set, its host memory, pinned or not, is first copied to `data`
};

// A launch list, made ready to be run many times.
class Graph {
 public:
  virtual ~Graph() = default;
  virtual void start() = 0;
  virtual void finish() = 0;  // waits
  // Copy more than the launch list does: of the input before the start, and of the output after the finish.
  // The ranges
  // ascend, and what lies between them may move too. Mapped memory needs neither.
  virtual void send(std::span<const CopyRange> /*ranges*/) {}
  virtual void fetch(std::span<const CopyRange> /*ranges*/) {}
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
  virtual std::unique_ptr<Memory> allocate(size_t bytes) = 0;
  // A buffer that both the host and the kernels can use.
  virtual std::unique_ptr<Memory> allocate_pinned(size_t bytes) = 0;
  // In the host's memory, pinned so that one graph can copy it while another works.
  virtual std::unique_ptr<Memory> allocate_staging(size_t bytes) { return allocate_pinned(bytes); }
  virtual void write(Memory& memory, size_t offset, const void* from, size_t bytes) = 0;
  virtual std::unique_ptr<Graph> prepare(const LaunchList& list) = 0;

  CardTurn::Queue* turns = nullptr;  // among the processes that share the card
};

}  // namespace stanpede::targets::gpu
