// The one interface behind which the CPU, CUDA and OpenCL stand.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/runtime.hpp"
#include "targets/kernel_report.hpp"

namespace stanpede {
struct LeapfrogSlot;
}

namespace stanpede::targets {

struct Target;

// Memory for running one program on a fixed number of slots, one for each chain. One thread uses it at a
// time.
class Batch {
 public:
  virtual ~Batch() = default;
  // On a GPU these are mapped memory, where the device allows it.
  virtual std::span<double> input(int slot) = 0;
  virtual std::span<const double> output(int slot) = 0;
  // The slot's random numbers and printing and, after a run, its failure.
  virtual ir::Runtime& runtime(int slot) = 0;
  // Runs the first `count` slots and waits. A slot's result depends on neither its place nor the count.
  virtual void run(int count) = 0;
  // Null unless the batch keeps trajectories. Then a run carries out each slot's order.
  virtual const LeapfrogSlot* leapfrog(int /*slot*/) { return nullptr; }
};

// A compiled program with its data in place. It outlives its batches, and threads may share it.
class Executable {
 public:
  virtual ~Executable() = default;
  virtual std::unique_ptr<Batch> open(int slots) const = 0;
  // For a gradient: a batch that keeps a trajectory for each slot on the device, if there is a way and room.
  virtual std::unique_ptr<Batch> open_for_trajectories(int slots, int /*max_depth*/) const {
    return open(slots);
  }
};

struct CompileOptions {
  bool runs_once = false;  // compile quickly, rather than well
  std::function<void(std::string_view title, std::string_view text)> dump;  // takes the emitted code, if set

  // For devices with memory of their own.
  uint64_t memory = 0;    // the most bytes to take there; 0 for what the device can spare
  double operations = 0;  // of one run for one chain, roughly
  // If set, gives slice `index` of `count` of the program, with only its part of the data. Their results add
  // up.
  std::function<ir::Program(int index, int count)> slice;
};

struct DeviceInfo {
  std::string id;  // "cpu", "cuda:0" or "opencl:0:0"
  std::string name;
  bool usable = true;
  std::string reason;   // why not
  bool is_gpu = false;  // false for a CPU behind OpenCL too

  // The rest is empty or 0 where it is not known, and for "cpu".
  std::string driver;               // with its version
  std::string pci_address;          // of an NVIDIA card
  uint64_t memory = 0;              // in bytes
  uint64_t largest_allocation = 0;  // in bytes
  int units = 0;                    // multiprocessors or compute units
  double float64_rate = 0;          // at peak, in operations a second; a multiply-add is two
  double bandwidth = 0;             // of its memory at peak, in bytes a second; OpenCL does not tell
  bool has_watchdog = false;        // a display ends any kernel that runs for seconds
  std::string uuid;                 // in hexadecimal
  double float32_rate = 0;          // like float64_rate
  bool has_float64 = true;          // if not, it can run only the float32 gradient

  // The same in every process. An id is not: Slurm shows each job its own card as "cuda:0".
  const std::string& identity() const {
    return !uuid.empty() ? uuid : !pci_address.empty() ? pci_address : id;
  }
};

// The bytes that a program may take on the device, given the user's limit. For both, 0 means no limit.
inline double usable_memory(const DeviceInfo& device, uint64_t limit) {
  if (limit > 0 && (device.memory == 0 || limit <= device.memory)) return static_cast<double>(limit);
  return 0.75 *
         static_cast<double>(device.memory);  // the rest is for the driver, its libraries and the display
}

class Device {
 public:
  virtual ~Device() = default;
  virtual const DeviceInfo& info() const = 0;
  virtual Target target() const = 0;
  // Takes buffer form, scheduled for that target.
  virtual std::unique_ptr<Executable> compile(ir::Program program, const CompileOptions& options) = 0;
  // The kernels that `compile` would make of it, and what its passes would say. If there are points, each
  // kernel is timed at them.
  virtual Inspection inspect(ir::Program program, Points points) = 0;
};

// Opens every driver. A missing one is listed as not usable, with the reason.
std::vector<DeviceInfo> list_devices();
// The same for one of "cpu", "cuda" and "opencl".
std::vector<DeviceInfo> list_devices(std::string_view family);

// Takes "cpu", "cuda[:N]" or "opencl[:PLATFORM:DEVICE]", and opens only that driver. Throws UsageError for
// another form, and DeviceError if the device cannot be used.
std::shared_ptr<Device> open_device(std::string_view id);

}  // namespace stanpede::targets
