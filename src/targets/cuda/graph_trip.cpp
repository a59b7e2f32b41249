#include "targets/cuda/graph_trip.hpp"

#include <algorithm>
#include <deque>

namespace stanpede::targets::cuda {
namespace {

constexpr int kMostLanes = 8;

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

// Where one chain's algebra runs beside the others'.
struct Lane {
  Lane(const Context& context, const gpu::Itinerary& itinerary, std::shared_ptr<const AlgebraApi> algebra)
      : stream(context), queue(std::move(algebra), stream.handle), scratch(context, scratch_for(itinerary)) {}

  size_t scratch_for(const gpu::Itinerary& itinerary) const {
    size_t words = 1;
    for (const gpu::Launch& launch : itinerary.launches) {
      for (const gpu::AlgebraCall& call : launch.calls) words = std::max(words, queue.scratch_for(call));
    }
    return words;
  }

  Stream stream;
  AlgebraQueue queue;
  CardMemory scratch;
};

Address address_of(gpu::Memory* memory) { return static_cast<Addressed*>(memory)->address; }

class GraphTrip : public gpu::Trip {
 public:
  explicit GraphTrip(const Context& context) : cuda_(context), stream_(context) {}
  ~GraphTrip() override {
    if (replay_ != nullptr) cuda_->destroy_replay(replay_);
  }

  void record(const gpu::Itinerary& itinerary, const std::shared_ptr<const AlgebraApi>& algebra) {
    if (std::ranges::any_of(itinerary.launches,
                            [](const gpu::Launch& launch) { return !launch.calls.empty(); })) {
      while (lanes_.size() < std::min(itinerary.chains, kMostLanes))
        lanes_.emplace_back(cuda_, itinerary, algebra);
    }
    cuda_.check(cuda_->begin_capture(stream_.handle, kRelaxedCapture), "record a graph");
    if (itinerary.feed != nullptr) {
      const std::span<double> feed = itinerary.feed->host();
      cuda_.check(
          cuda_->start_copy(address_of(itinerary.data), feed.data(), feed.size_bytes(), stream_.handle),
          "copy the data");
    }
    for (const gpu::Launch& launch : itinerary.launches) {
      launch.calls.empty() ? record_kernel(itinerary, launch) : record_calls(itinerary, launch.calls);
    }
    Handle graph = nullptr;
    cuda_.check(cuda_->end_capture(stream_.handle, &graph), "record a graph");
    const int error = cuda_->instantiate_graph(&replay_, graph, 0);
    cuda_->destroy_graph(graph);
    cuda_.check(error, "build a graph");
  }

  void start() override { cuda_.check(cuda_->launch_replay(replay_, stream_.handle), "launch the kernels"); }
  void finish() override { cuda_.check(cuda_->wait(stream_.handle), "run the kernels"); }

 private:
  void record_kernel(const gpu::Itinerary& itinerary, const gpu::Launch& launch) {
    Address data = address_of(launch.arguments[0]);
    Address work = address_of(launch.arguments[1]);
    Address inbox = address_of(launch.arguments[2]);
    Address outbox = address_of(launch.arguments[3]);
    int chains = itinerary.chains;
    std::array<void*, 6> arguments = {&data, &work, &work, &inbox, &outbox, &chains};
    Handle module = static_cast<const Cubin*>(launch.module)->handle;
    Handle function = nullptr;
    cuda_.check(cuda_->find_function(&function, module, launch.kernel.c_str()), "find a kernel");
    cuda_.check(cuda_->launch(function, launch.groups[0], launch.groups[1], 1, launch.threads[0],
                              launch.threads[1], 1, 0, stream_.handle, arguments.data(), nullptr),
                "launch a kernel");
  }

  void record_calls(const gpu::Itinerary& itinerary, const std::vector<gpu::AlgebraCall>& calls) {
    for (const Lane& lane : lanes_) lane.stream.follow(stream_);
    for (int chain = 0; chain < itinerary.chains; ++chain) {
      const Lane& lane = lanes_[chain % lanes_.size()];
      const Address home = address_of(itinerary.work) + 8 * chain * itinerary.words_of_work;
      for (const gpu::AlgebraCall& call : calls) {
        std::vector<Address> addresses;
        for (const gpu::Matrix& matrix : call.matrices) {
          addresses.push_back((matrix.is_data ? address_of(itinerary.data) : home) + 8 * matrix.offset);
        }
        lane.queue.enqueue(call, addresses, lane.scratch.address);
      }
    }
    for (const Lane& lane : lanes_) stream_.follow(lane.stream);
  }

  const Context& cuda_;
  Stream stream_;
  std::deque<Lane> lanes_;
  Handle replay_ = nullptr;
};

}  // namespace

std::unique_ptr<gpu::Trip> record_trip(const Context& context, const gpu::Itinerary& itinerary,
                                       const std::shared_ptr<const AlgebraApi>& algebra) {
  auto trip = std::make_unique<GraphTrip>(context);
  trip->record(itinerary, algebra);
  return trip;
}

}  // namespace stanpede::targets::cuda
