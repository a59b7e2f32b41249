#include "platform/ranks.hpp"

#include <atomic>
#include <cstdlib>
#include <thread>

#include "platform/shared_library.hpp"
#include "platform/system.hpp"
#include "platform/terminal.hpp"
#include "support/errors.hpp"
#include "support/stopwatch.hpp"

namespace stanpede::ranks {
namespace {

constexpr double kSpinSeconds = 0.05;
// `mpirun` kills a second after it asks, and the draws must be put in order by then.
constexpr double kPatienceWhenStopped = 0.1;

// Open MPI's binary interface, which has been the same since its version 3. Handles are addresses.
struct OpenMpi {
  static constexpr int kThreadSerialized = 2;
  static inline void* const kInPlace = reinterpret_cast<void*>(1);

  int (*init_thread)(int*, char***, int required, int* provided);
  int (*finalize)();
  int (*ibcast)(void* buffer, int count, void* type, int root, void* group, void** request);
  int (*ireduce)(const void* from, void* to, int count, void* type, void* op, int root, void* group,
                 void** request);
  int (*test)(void** request, int* done, void* status);
  void* world;
  void* real;
  void* sum;
};

const OpenMpi& mpi() {
  static const OpenMpi api = [] {
    const std::optional<SharedLibrary> library = SharedLibrary::open("libmpi.so.40");
    if (!library) {
      throw DeviceError(
          "mpirun started this process, but Open MPI's libmpi.so.40 was not found. Put its folder in "
          "LD_LIBRARY_PATH, as loading the cluster's Open MPI module does.");
    }
    OpenMpi found{};
    library->bind(found.init_thread, "MPI_Init_thread");
    library->bind(found.finalize, "MPI_Finalize");
    library->bind(found.ibcast, "MPI_Ibcast");
    library->bind(found.ireduce, "MPI_Ireduce");
    library->bind(found.test, "MPI_Test");
    library->bind(found.world, "ompi_mpi_comm_world");
    library->bind(found.real, "ompi_mpi_double");
    library->bind(found.sum, "ompi_mpi_op_sum");
    return found;
  }();
  return api;
}

int from_environment(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atoi(text) : otherwise;
}

std::atomic<bool> is_started = false;

// MPI's own wait could not be interrupted, and would spin through a long compilation.
void wait_for(void* request) {
  const Stopwatch waiting;
  int done = 0;
  for (mpi().test(&request, &done, nullptr); done == 0; mpi().test(&request, &done, nullptr)) {
    if (stop_signal() != 0 && waiting.seconds() > kPatienceWhenStopped) {
      throw DeviceError("another MPI rank has ended, or the job was cancelled");
    }
    if (waiting.seconds() > kSpinSeconds) std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

}  // namespace

bool are_launched() { return from_environment("OMPI_COMM_WORLD_SIZE", 1) > 1; }

int count() { return is_started ? from_environment("OMPI_COMM_WORLD_SIZE", 1) : 1; }
int own() { return is_started ? from_environment("OMPI_COMM_WORLD_RANK", 0) : 0; }
int own_on_this_machine() { return is_started ? from_environment("OMPI_COMM_WORLD_LOCAL_RANK", 0) : 0; }

std::optional<Binding> binding_with_idle_cores() {
  const int here = from_environment("OMPI_COMM_WORLD_LOCAL_SIZE", 0);
  const Binding binding{os::own_core_count(), os::parents_core_count()};
  if (here == 0 || here * binding.own_cores >= binding.launchers_cores) return std::nullopt;
  return binding;
}

void start() {
  is_started = true;
  int provided = 0;
  mpi().init_thread(nullptr, nullptr, OpenMpi::kThreadSerialized, &provided);
}

void broadcast_from_first(std::span<double> numbers) {
  void* request = nullptr;
  mpi().ibcast(numbers.data(), static_cast<int>(numbers.size()), mpi().real, 0, mpi().world, &request);
  wait_for(request);
}

void sum_into_first(std::span<double> numbers) {
  static const bool is_first = own() == 0;
  void* request = nullptr;
  mpi().ireduce(is_first ? OpenMpi::kInPlace : numbers.data(), is_first ? numbers.data() : nullptr,
                static_cast<int>(numbers.size()), mpi().real, mpi().sum, 0, mpi().world, &request);
  wait_for(request);
}

void finish() { mpi().finalize(); }

}  // namespace stanpede::ranks
