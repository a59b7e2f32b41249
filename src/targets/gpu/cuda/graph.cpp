#include "targets/gpu/cuda/graph.hpp"

#include <algorithm>
#include <deque>

#include "support/errors.hpp"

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

// Launches each part, each time.
class PlainTrip : public gpu::Trip {
 public:
  PlainTrip(const Context& context, gpu::Itinerary itinerary,
            const std::shared_ptr<const AlgebraApi>& algebra)
      : cuda_(context), stream_(context), itinerary_(std::move(itinerary)) {
    if (std::ranges::any_of(itinerary_.launches,
                            [](const gpu::Launch& launch) { return !launch.calls.empty(); })) {
      while (lanes_.size() < std::min(itinerary_.chains, kMostLanes))
        lanes_.emplace_back(cuda_, itinerary_, algebra);
    }
  }

  void start() override {
    copy_feed();
    launch_all();
  }
  void finish() override { cuda_.check(cuda_->wait(stream_.handle), "run the kernels"); }

 protected:
  bool feed_is_pinned() const { return dynamic_cast<const MappedMemory*>(itinerary_.feed) != nullptr; }

  void copy_feed() const {
    if (itinerary_.feed == nullptr) return;
    const std::span<double> feed = itinerary_.feed->host();
    cuda_.check(
        cuda_->start_copy(address_of(itinerary_.data), feed.data(), feed.size_bytes(), stream_.handle),
        "copy the data");
  }

  void launch_all() const {
    for (const gpu::Launch& launch : itinerary_.launches) {
      launch.calls.empty() ? launch_kernel(launch) : launch_calls(launch.calls);
    }
  }

  const Context& cuda_;
  Stream stream_;

 private:
  void launch_kernel(const gpu::Launch& launch) const {
    Address data = address_of(launch.arguments[0]);
    Address work = address_of(launch.arguments[1]);
    Address inbox = address_of(launch.arguments[2]);
    Address outbox = address_of(launch.arguments[3]);
    int chains = itinerary_.chains;
    std::array<void*, 6> arguments = {&data, &work, &work, &inbox, &outbox, &chains};
    Handle module = static_cast<const Cubin*>(launch.module)->handle;
    Handle function = nullptr;
    cuda_.check(cuda_->find_function(&function, module, launch.kernel.c_str()), "find a kernel");
    cuda_.check(cuda_->launch(function, launch.groups[0], launch.groups[1], 1, launch.threads[0],
                              launch.threads[1], 1, 0, stream_.handle, arguments.data(), nullptr),
                "launch a kernel");
  }

  void launch_calls(const std::vector<gpu::AlgebraCall>& calls) const {
    for (const Lane& lane : lanes_) lane.stream.follow(stream_);
    for (int chain = 0; chain < itinerary_.chains; ++chain) {
      const Lane& lane = lanes_[chain % lanes_.size()];
      const Address home = address_of(itinerary_.work) + 8 * chain * itinerary_.words_of_work;
      for (const gpu::AlgebraCall& call : calls) {
        std::vector<Address> addresses;
        for (const gpu::Matrix& matrix : call.matrices) {
          addresses.push_back((matrix.is_data ? address_of(itinerary_.data) : home) + 8 * matrix.offset);
        }
        lane.queue.enqueue(call, addresses, lane.scratch.address);
      }
    }
    for (const Lane& lane : lanes_) stream_.follow(lane.stream);
  }

  gpu::Itinerary itinerary_;
  std::deque<Lane> lanes_;
};

class GraphTrip final : public PlainTrip {
 public:
  using PlainTrip::PlainTrip;
  ~GraphTrip() override {
    if (replay_ != nullptr) cuda_->destroy_replay(replay_);
  }

  // Whether it could. A fault that has nothing to do with the graph shows again in the plain launches.
  bool record() {
    if (cuda_->begin_capture(stream_.handle, kRelaxedCapture) != 0) return false;
    bool is_whole = true;
    try {
      if (feed_is_pinned()) copy_feed();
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
    if (!feed_is_pinned()) copy_feed();  // the driver stages ordinary memory as it is called
    cuda_.check(cuda_->launch_replay(replay_, stream_.handle), "launch the kernels");
  }

 private:
  Handle replay_ = nullptr;
};

}  // namespace

std::unique_ptr<gpu::Trip> record_trip(const Context& context, const gpu::Itinerary& itinerary,
                                       const std::shared_ptr<const AlgebraApi>& algebra) {
  if (auto trip = std::make_unique<GraphTrip>(context, itinerary, algebra); trip->record()) return trip;
  // With streams and libraries' handles that no failed recording has touched.
  return std::make_unique<PlainTrip>(context, itinerary, algebra);
}

}  // namespace stanpede::targets::cuda
