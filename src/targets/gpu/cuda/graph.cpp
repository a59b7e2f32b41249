#include "targets/gpu/cuda/graph.hpp"

#include <algorithm>
#include <deque>
#include <functional>

#include "support/errors.hpp"

namespace stanpede::targets::cuda {
namespace {

constexpr size_t kMostBranches = 8;

class Stream {
 public:
  explicit Stream(const Context& context) : cuda_(context) {
    cuda_.check(cuda_->create_stream(&handle, kNonBlockingStream), "create a stream");
    cuda_.check(cuda_->create_event(&mark_, kUntimedEvent), "create an event");
  }
  Stream(const Stream&) = delete;
  ~Stream() {
    cuda_->destroy_event(mark_);
    cuda_->destroy_stream(handle);
  }

  void follow(const Stream& other) const {
    cuda_.check(cuda_->record_event(mark_, other.handle), "order two streams");
    cuda_.check(cuda_->await_event(handle, mark_, 0), "order two streams");
  }

  Handle handle = nullptr;

 private:
  const Context& cuda_;
  Handle mark_ = nullptr;
};

bool overlap(const gpu::Matrix& a, const gpu::Matrix& b) {
  const auto end = [](const gpu::Matrix& matrix) {
    return matrix.offset + (int64_t{matrix.rows} * matrix.stride);
  };
  return a.is_data == b.is_data && a.offset < end(b) && b.offset < end(a);
}

// Whether they are products, none of which reaches another's result.
bool are_independent(const std::vector<gpu::AlgebraCall>& calls) {
  return std::ranges::all_of(calls, [&](const gpu::AlgebraCall& call) {
    const auto reaches_result = [&](const gpu::AlgebraCall& other) {
      return &other != &call &&
             std::ranges::any_of(other.matrices, std::bind_front(overlap, call.matrices.back()));
    };
    return call.kind == gpu::AlgebraCall::Kind::Product && std::ranges::none_of(calls, reaches_result);
  });
}

// For one chain.
size_t useful_branches(const std::vector<gpu::AlgebraCall>& calls) {
  return are_independent(calls) ? calls.size() : 1;
}

// A branch of the graph, where one chain's algebra runs beside the others'. One call for all chains would
// make a chain's sums depend on the batch, since the library picks its method by the sizes.
struct Branch {
  Branch(const Context& context, const gpu::LaunchList& list, std::shared_ptr<const AlgebraApi> algebra)
      : stream(context), queue(std::move(algebra), stream.handle), scratch(context, scratch_for(list)) {}

  size_t scratch_for(const gpu::LaunchList& list) const {
    size_t bytes = gpu::kElementBytes;
    for (const gpu::Launch& launch : list.launches) {
      for (const gpu::AlgebraCall& call : launch.calls) bytes = std::max(bytes, queue.scratch_for(call));
    }
    return bytes;
  }

  Stream stream;
  AlgebraQueue queue;
  CardMemory scratch;
};

Address address_of(gpu::Memory* memory) { return static_cast<Addressed*>(memory)->address; }

// Launches each part, each time.
class PlainLaunches : public gpu::Graph {
 public:
  PlainLaunches(const Context& context, gpu::LaunchList list,
                const std::shared_ptr<const AlgebraApi>& algebra)
      : cuda_(context), stream_(context), list_(std::move(list)) {
    for (const gpu::Launch& launch : list_.launches) {
      if (launch.calls.empty()) continue;
      while (branches_.size() < std::min(list_.chains * useful_branches(launch.calls), kMostBranches))
        branches_.emplace_back(cuda_, list_, algebra);
    }
  }

  void start() override {
    copy_staged();
    launch_all();
  }
  void finish() override { cuda_.check(cuda_->wait(stream_.handle), "run the kernels"); }

 protected:
  bool staging_is_pinned() const { return dynamic_cast<const MappedMemory*>(list_.staging) != nullptr; }

  void copy_staged() const {
    if (list_.staging == nullptr) return;
    const std::span<double> staging = list_.staging->host();
    cuda_.check(
        cuda_->start_copy(address_of(list_.data), staging.data(), staging.size_bytes(), stream_.handle),
        "copy the data");
  }

  void launch_all() const {
    for (const gpu::Launch& launch : list_.launches) {
      launch.calls.empty() ? launch_kernel(launch) : launch_calls(launch.calls);
    }
  }

  const Context& cuda_;
  Stream stream_;

 private:
  void launch_kernel(const gpu::Launch& launch) const {
    Address data = address_of(launch.arguments[0]);
    Address work = address_of(launch.arguments[1]);
    Address input = address_of(launch.arguments[2]);
    Address output = address_of(launch.arguments[3]);
    int chains = list_.chains;
    std::array<void*, 6> arguments = {&data, &work, &work, &input, &output, &chains};
    Handle module = static_cast<const Cubin*>(launch.module)->handle;
    Handle function = nullptr;
    cuda_.check(cuda_->find_function(&function, module, launch.kernel.c_str()), "find a kernel");
    cuda_.check(cuda_->launch(function, launch.groups[0], launch.groups[1], 1, launch.threads[0],
                              launch.threads[1], 1, 0, stream_.handle, arguments.data(), nullptr),
                "launch a kernel");
  }

  void launch_calls(const std::vector<gpu::AlgebraCall>& calls) const {
    for (const Branch& branch : branches_) branch.stream.follow(stream_);
    const size_t useful = useful_branches(calls);
    for (int chain = 0; chain < list_.chains; ++chain) {
      const Address home = address_of(list_.work) + chain * list_.work_bytes;
      for (size_t k = 0; k < calls.size(); ++k) {
        const gpu::AlgebraCall& call = calls[k];
        const Branch& branch = branches_[(chain + (k % useful * list_.chains)) % branches_.size()];
        std::vector<Address> addresses;
        for (const gpu::Matrix& matrix : call.matrices) {
          addresses.push_back((matrix.is_data ? address_of(list_.data) : home) +
                              gpu::bytes_of(matrix.offset));
        }
        branch.queue.enqueue(call, addresses, branch.scratch.address);
      }
    }
    for (const Branch& branch : branches_) stream_.follow(branch.stream);
  }

  gpu::LaunchList list_;
  std::deque<Branch> branches_;
};

class RecordedGraph final : public PlainLaunches {
 public:
  using PlainLaunches::PlainLaunches;
  ~RecordedGraph() override {
    if (replay_ != nullptr) cuda_->destroy_replay(replay_);
  }

  // Whether it could. A fault that has nothing to do with the graph shows again in the plain launches.
  bool record() {
    if (cuda_->begin_capture(stream_.handle, kRelaxedCapture) != 0) return false;
    bool is_whole = true;
    try {
      if (staging_is_pinned()) copy_staged();
      launch_all();
    } catch (const DeviceError&) {
      is_whole = false;
    }
    Handle graph = nullptr;
    if (cuda_->end_capture(stream_.handle, &graph) != 0) return false;
    is_whole = is_whole && cuda_->instantiate_graph(&replay_, graph, 0) == 0;
    cuda_->destroy_graph(graph);
    return is_whole;
  }

  void start() override {
    if (!staging_is_pinned()) copy_staged();  // the driver stages ordinary memory as it is called
    cuda_.check(cuda_->launch_replay(replay_, stream_.handle), "launch the kernels");
  }

 private:
  Handle replay_ = nullptr;
};

}  // namespace

std::unique_ptr<gpu::Graph> record_graph(const Context& context, const gpu::LaunchList& list,
                                         const std::shared_ptr<const AlgebraApi>& algebra) {
  if (auto recorded = std::make_unique<RecordedGraph>(context, list, algebra); recorded->record())
    return recorded;
  // With streams and libraries' handles that no failed recording has touched.
  return std::make_unique<PlainLaunches>(context, list, algebra);
}

}  // namespace stanpede::targets::cuda
