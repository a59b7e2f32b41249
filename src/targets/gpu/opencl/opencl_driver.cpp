#include "targets/gpu/opencl/opencl_driver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <mutex>

#include "platform/cache.hpp"
#include "support/errors.hpp"
#include "targets/gpu/opencl/algebra.hpp"
#include "targets/gpu/opencl/discovery.hpp"

namespace stanpede::targets::opencl {
namespace {

Owned<cl_mem> create_buffer(cl_context context, cl_mem_flags flags, size_t bytes) {
  return create("allocate memory", api().clReleaseMemObject, api().clCreateBuffer, context, flags, bytes,
                nullptr);
}

Owned<cl_command_queue> create_queue(cl_context context, cl_device_id device) {
  return create("create a queue", api().clReleaseCommandQueue, api().clCreateCommandQueue, context, device,
                0);
}

struct Buffer : gpu::Memory {
  Buffer(cl_context context, size_t bytes) : handle(create_buffer(context, CL_MEM_READ_WRITE, bytes)) {}
  Owned<cl_mem> handle;
};

cl_mem handle_of(gpu::Memory* memory) { return static_cast<Buffer*>(memory)->handle.get(); }

class Pinned : public gpu::Memory {
 public:
  Pinned(cl_context context, cl_command_queue queue, size_t bytes)
      : queue_(queue), buffer_(create_buffer(context, CL_MEM_ALLOC_HOST_PTR, bytes)) {
    cl_int error = CL_SUCCESS;
    void* pointer = api().clEnqueueMapBuffer(queue, buffer_.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                             bytes, 0, nullptr, nullptr, &error);
    check(error, "map memory");
    host_ = {static_cast<double*>(pointer), bytes / sizeof(double)};
  }
  ~Pinned() override {
    api().clEnqueueUnmapMemObject(queue_, buffer_.get(), host_.data(), 0, nullptr, nullptr);
    api().clFinish(queue_);
  }
  std::span<double> host() override { return host_; }

 private:
  cl_command_queue queue_;
  Owned<cl_mem> buffer_;
  std::span<double> host_;
};

// Kernels may not use mapped memory here, so a graph copies from and to a pinned twin.
struct TwinnedBuffer : Buffer {
  TwinnedBuffer(cl_context context, cl_command_queue queue, size_t bytes)
      : Buffer(context, bytes), twin(context, queue, bytes) {}
  std::span<double> host() override { return twin.host(); }

  Pinned twin;
};

struct Program : gpu::Module {
  explicit Program(Owned<cl_program> built) : handle(std::move(built)) {}
  Owned<cl_program> handle;
};

cl_program handle_of(const gpu::Module* module) { return static_cast<const Program*>(module)->handle.get(); }

// Ranges that lie close together go as one.
std::vector<gpu::CopyRange> bundled(std::span<const gpu::CopyRange> ranges) {
  constexpr int64_t kBytesWorthACopy = 128 << 10;
  std::vector<gpu::CopyRange> bundles;
  for (const gpu::CopyRange& range : ranges) {
    if (bundles.empty() || range.offset - bundles.back().offset - bundles.back().bytes > kBytesWorthACopy)
      bundles.push_back(range);
    bundles.back().bytes = range.offset + range.bytes - bundles.back().offset;
  }
  return bundles;
}

class QueuedGraph : public gpu::Graph {
 public:
  QueuedGraph(Owned<cl_command_queue> queue, const gpu::LaunchList& list, const gpu::Module* algebra)
      : queue_(std::move(queue)), list_(list) {
    if (std::ranges::any_of(list.launches, [](const gpu::Launch& launch) { return !launch.calls.empty(); })) {
      algebra_.emplace(queue_.get(), algebra != nullptr ? handle_of(algebra) : nullptr,
                       AlgebraQueue::Storage{handle_of(list.data), handle_of(list.work), list.work_bytes,
                                             static_cast<size_t>(list.chains)});
    }
    for (const gpu::Launch& launch : list.launches) {
      if (!launch.calls.empty()) {
        kernels_.emplace_back(nullptr, api().clReleaseKernel);
        continue;
      }
      kernels_.push_back(create_kernel(handle_of(launch.module), launch.kernel.c_str()));
      cl_kernel kernel = kernels_.back().get();
      const auto& [data, work, input, output] = launch.arguments;
      cl_uint position = 0;
      for (gpu::Memory* memory : {data, work, work, input, output}) {
        cl_mem handle = handle_of(memory);
        check(api().clSetKernelArg(kernel, position++, sizeof(cl_mem), &handle), "pass an argument");
      }
      check(api().clSetKernelArg(kernel, position, sizeof(int), &list.chains), "pass an argument");
    }
  }

  void start() override {
    if (list_.staging != nullptr) {
      const std::span<double> staging = list_.staging->host();
      check(api().clEnqueueWriteBuffer(queue_.get(), handle_of(list_.data), CL_FALSE, 0, staging.size_bytes(),
                                       staging.data(), 0, nullptr, nullptr),
            "copy the data");
    }
    write({0, list_.input_bytes});
    for (size_t k = 0; k < kernels_.size(); ++k) {
      const gpu::Launch& launch = list_.launches[k];
      for (const gpu::AlgebraCall& call : launch.calls) algebra_->enqueue(call);
      if (!kernels_[k]) continue;
      const std::array<size_t, 2> local = {size_t(launch.threads[0]), size_t(launch.threads[1])};
      const std::array<size_t, 2> global = {launch.groups[0] * local[0], launch.groups[1] * local[1]};
      check(api().clEnqueueNDRangeKernel(queue_.get(), kernels_[k].get(), 2, nullptr, global.data(),
                                         local.data(), 0, nullptr, nullptr),
            "launch a kernel");
    }
    read({0, list_.output_bytes});
    check(api().clFlush(queue_.get()), "run the kernels");
  }

  void finish() override { check(api().clFinish(queue_.get()), "run the kernels"); }

  void send(std::span<const gpu::CopyRange> ranges) override {
    for (const gpu::CopyRange& range : bundled(ranges)) write(range);
  }

  void fetch(std::span<const gpu::CopyRange> ranges) override {
    for (const gpu::CopyRange& range : bundled(ranges)) read(range);
    if (!ranges.empty()) finish();
  }

 private:
  void write(const gpu::CopyRange& range) const {
    check(api().clEnqueueWriteBuffer(queue_.get(), handle_of(list_.input), CL_FALSE, range.offset,
                                     range.bytes, list_.input->host_part(range).data(), 0, nullptr, nullptr),
          "send the points");
  }

  void read(const gpu::CopyRange& range) const {
    check(api().clEnqueueReadBuffer(queue_.get(), handle_of(list_.output), CL_FALSE, range.offset,
                                    range.bytes, list_.output->host_part(range).data(), 0, nullptr, nullptr),
          "fetch the results");
  }

  Owned<cl_command_queue> queue_;
  gpu::LaunchList list_;
  std::vector<Owned<cl_kernel>> kernels_;  // null for a launch of calls
  std::optional<AlgebraQueue> algebra_;
};

class OpenClDriver : public gpu::Driver {
 public:
  explicit OpenClDriver(const Found& found)
      : device_(found.device),
        info_(found.info),
        context_(create("open the device", api().clReleaseContext, api().clCreateContext, nullptr, 1,
                        &device_, nullptr, nullptr)),
        queue_(create_queue(context_.get(), device_)) {}

  const DeviceInfo& info() const override { return info_; }

  gpu::Machine machine() const override {
    // On a CPU the count is fixed, so that sums do not depend on how many cores there are.
    if (!info_.is_gpu)
      return {.dialect = gpu::Dialect::OpenCl,
              .units = 16,
              .width = 1,
              .tile = 1,
              .has_float64 = info_.has_float64};
    const size_t limit = std::bit_floor(property<size_t>(device_, CL_DEVICE_MAX_WORK_GROUP_SIZE));
    const int widest = static_cast<int>(std::clamp<size_t>(limit, 1, 256));
    return {.dialect = gpu::Dialect::OpenCl,
            .units = static_cast<int>(property<cl_uint>(device_, CL_DEVICE_MAX_COMPUTE_UNITS)),
            .width = widest,
            .tile = std::min(widest, 4),
            .has_float64 = info_.has_float64};
  }

  bool load_algebra() override {
    std::call_once(algebra_sought_, [&] {
      if (has_clblast() && info_.has_float64) algebra_ = compile(kAlgebraSource);
    });
    return has_clblast();
  }

  std::unique_ptr<gpu::Module> compile(const std::string& source) override {
    // PoCL keeps its own cache, and to hand over a binary it would compile each kernel a second time.
    if (!info_.is_gpu) return std::make_unique<Program>(from_source(source));
    const std::string target = fmt::format("opencl {} {}", info_.name, info_.driver);
    return std::make_unique<Program>(
        from_binary(Cache().get(target, source, [&] { return binary_of(from_source(source).get()); })));
  }
  std::unique_ptr<gpu::Memory> allocate(size_t bytes) override {
    return std::make_unique<Buffer>(context_.get(), bytes);
  }
  std::unique_ptr<gpu::Memory> allocate_pinned(size_t bytes) override {
    return std::make_unique<TwinnedBuffer>(context_.get(), queue_.get(), bytes);
  }
  std::unique_ptr<gpu::Memory> allocate_staging(size_t bytes) override {
    return std::make_unique<Pinned>(context_.get(), queue_.get(), bytes);
  }
  void write(gpu::Memory& memory, size_t offset, const void* from, size_t bytes) override {
    check(api().clEnqueueWriteBuffer(queue_.get(), handle_of(&memory), CL_FALSE, offset, bytes, from, 0,
                                     nullptr, nullptr),
          "copy the data");
    check(api().clFinish(queue_.get()), "copy the data");
  }
  std::unique_ptr<gpu::Graph> prepare(const gpu::LaunchList& list) override {
    return std::make_unique<QueuedGraph>(create_queue(context_.get(), device_), list, algebra_.get());
  }

 private:
  Owned<cl_program> from_source(const std::string& source) const {
    const char* text = source.c_str();
    return built(create("read the kernels", api().clReleaseProgram, api().clCreateProgramWithSource,
                        context_.get(), 1, &text, nullptr));
  }

  Owned<cl_program> from_binary(const std::string& binary) const {
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    const size_t size = binary.size();
    return built(create("load the kernels", api().clReleaseProgram, api().clCreateProgramWithBinary,
                        context_.get(), 1, &device_, &size, &bytes, nullptr));
  }

  Owned<cl_program> built(Owned<cl_program> program) const {
    const cl_int error =
        api().clBuildProgram(program.get(), 1, &device_, "-cl-std=CL1.2 -w", nullptr, nullptr);
    if (error == CL_SUCCESS) return program;
    size_t size = 0;
    api().clGetProgramBuildInfo(program.get(), device_, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
    std::string log(size, '\0');
    api().clGetProgramBuildInfo(program.get(), device_, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
    throw DeviceError(fmt::format("OpenCL refused the kernels (error {}):\n{}", error, log.c_str()));
  }

  static std::string binary_of(cl_program program) {
    size_t size = 0;
    check(api().clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr),
          "save the kernels");
    std::string binary(size, '\0');
    char* bytes = binary.data();
    check(api().clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr),
          "save the kernels");
    return binary;
  }

  cl_device_id device_;
  DeviceInfo info_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  std::once_flag algebra_sought_;
  std::unique_ptr<gpu::Module> algebra_;
};

std::shared_ptr<gpu::Driver> open(const Found& found) {
  const DeviceInfo& info = found.info;
  if (!info.usable)
    throw DeviceError(fmt::format("{} ({}) cannot be used. {}", info.id, info.name, info.reason));
  return std::make_shared<OpenClDriver>(found);
}

}  // namespace

std::shared_ptr<gpu::Driver> open_at(int platform, int device) {
  const std::string id = fmt::format("opencl:{}:{}", platform, device);
  for (const Found& found : find_devices()) {
    if (found.info.id == id) return open(found);
  }
  throw DeviceError(fmt::format("there is no {}. `stanpede devices` lists the devices.", id));
}

std::shared_ptr<gpu::Driver> open_best() {
  const std::vector<Found> devices = find_devices();
  const auto merit = [](const Found& found) { return std::pair(found.info.usable, found.info.is_gpu); };
  return open(*std::ranges::max_element(devices, {}, merit));
}

}  // namespace stanpede::targets::opencl
