#include "targets/cpu/runtime/host.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "platform/memory.hpp"
#include "platform/threads.hpp"
#include "runtime/recursion.hpp"
#include "support/errors.hpp"
#include "support/log_gamma.hpp"

namespace stanpede::targets::cpu {
namespace {

constexpr double kDeepestRecursion = 256 << 20;  // in bytes of stack
constexpr size_t kLeastTape = 256;
constexpr int64_t kManyHeapBuffers = 256;
constexpr size_t kShareOfMemory = 8;  // each chain has a Host

template <int kArity>
struct Math;
template <>
struct Math<1> {
  using Function = double (*)(double);
};
template <>
struct Math<2> {
  using Function = double (*)(double, double);
};

// Replaces each lane of `x` that the mask chooses. A second operand's lanes start at x[kMostLanes].
template <int kArity, typename Math<kArity>::Function kFunction>
int32_t each_lane(double* x, uint32_t mask) {
  for (; mask != 0; mask &= mask - 1) {
    int lane = std::countr_zero(mask);
    if constexpr (kArity == 1) {
      x[lane] = kFunction(x[lane]);
    } else {
      x[lane] = kFunction(x[lane], x[kMostLanes + lane]);
    }
  }
  return 0;
}

template <typename Function>
Host::Symbol symbol(std::string_view name, Function* function) {
  return {fmt::format("host.{}", name), reinterpret_cast<const void*>(function)};
}

template <int kArity, typename Math<kArity>::Function kFunction>
void add_math(std::vector<Host::Symbol>& symbols, std::string_view name) {
  symbols.push_back(symbol(name, kFunction));
  symbols.push_back(symbol(fmt::format("each_{}", name), each_lane<kArity, kFunction>));
}

ir::TensorPtr copy_of(ir::Scalar scalar, const ir::Operand& array) {
  auto tensor = std::make_shared<ir::Tensor>();
  tensor->scalar = scalar;
  tensor->dims.assign(array.dims.begin(), array.dims.end());
  size_t size = 1;
  for (int dim : array.dims) size *= dim;
  if (scalar == ir::Scalar::F64) {
    const auto* reals = static_cast<const double*>(array.elements);
    tensor->reals.assign(reals, reals + size);
  } else {
    const auto* ints = static_cast<const int32_t*>(array.elements);
    tensor->ints.assign(ints, ints + size);
  }
  return tensor;
}

}  // namespace

Host::Host(std::span<const Request> requests, RunChunks run_chunks, runtime::routines::RunParts run_parts)
    : requests_(requests),
      run_chunks_(std::move(run_chunks)),
      run_parts_(std::move(run_parts)),
      recurses_(std::any_of(requests.begin(), requests.end(),
                            [](const Request& r) { return r.op == ir::Op::Call; })) {
  context_.host = this;
}

void Host::run(Entry entry, const std::byte* constants, std::byte* arena, const void* in, void* out,
               ir::Runtime& runtime, const Deadline& deadline) {
  runtime.reset();
  runtime_ = &runtime;
  context_.heap_buffers_in_use = 0;
  context_.deadline = deadline;
  if (recurses_) limit_recursion();
  entry(&context_, constants, arena, in, out);
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

// Runaway recursion must meet this limit before the system kills the process for its memory.
void Host::limit_recursion() {
  static const auto kMostStack =
      static_cast<size_t>(std::min(kDeepestRecursion, memory_limit() / (2 * kShareOfMemory)));
  context_.stack_limit =
      stack_floor() + (std::max(stack_left(), kMostStack) - kMostStack) + runtime::kStackReserve;
}

const std::vector<Host::Symbol>& Host::symbols() {
  static const std::vector<Symbol> kSymbols = [] {
    std::vector<Symbol> all{symbol("serve", serve), symbol("fail", serve),
                            symbol("take_heap_buffer", take_heap_buffer), symbol("grow_tape", grow_tape),
                            symbol("run_chunks", run_chunks)};
    add_math<1, log_gamma>(all, "lgamma");
    add_math<1, ::cbrt>(all, "cbrt");
    add_math<1, ::exp>(all, "exp");
    add_math<1, ::expm1>(all, "expm1");
    add_math<1, ::log>(all, "log");
    add_math<1, ::log1p>(all, "log1p");
    add_math<2, ::pow>(all, "pow");
    add_math<1, ::sin>(all, "sin");
    add_math<1, ::cos>(all, "cos");
    add_math<1, ::tan>(all, "tan");
    add_math<1, ::asin>(all, "asin");
    add_math<1, ::acos>(all, "acos");
    add_math<1, ::atan>(all, "atan");
    add_math<2, ::atan2>(all, "atan2");
    add_math<1, ::sinh>(all, "sinh");
    add_math<1, ::cosh>(all, "cosh");
    add_math<1, ::tanh>(all, "tanh");
    add_math<1, ::asinh>(all, "asinh");
    add_math<1, ::acosh>(all, "acosh");
    add_math<1, ::atanh>(all, "atanh");
    add_math<1, ::erf>(all, "erf");
    add_math<1, ::erfc>(all, "erfc");
    add_math<2, ::fmod>(all, "fmod");
    add_math<1, ::tgamma>(all, "tgamma");
    return all;
  }();
  return kSymbols;
}

template <typename Work>
Status Host::guarded(const Work& work) noexcept {
  try {
    work();
    return Status::Done;
  } catch (...) {
    error_ = std::current_exception();
    return Status::Stopped;
  }
}

// Keeps what lies below `top`.
void Host::OwnedHeapBuffer::reserve(size_t words, std::string_view purpose, std::string_view advice) try {
  RawMemory larger(words * sizeof(Word) + 2 * kPadding);
  auto* start = reinterpret_cast<Word*>(larger.data() + kPadding);
  top = std::copy(begin, top, start);
  begin = start;
  end = start + words;
  memory = std::move(larger);
} catch (const std::bad_alloc& failure) {
  throw OutOfMemory(failure, purpose, advice);
}

HeapBuffer* Host::take_heap_buffer(Context* context, int64_t bytes) noexcept {
  OwnedHeapBuffer* heap = nullptr;
  Status status = context->host->guarded([&] {
    std::deque<OwnedHeapBuffer>& buffers = context->host->heap_buffers_;
    if (context->heap_buffers_in_use == buffers.size()) buffers.emplace_back();
    heap = &buffers[context->heap_buffers_in_use++];
    heap->top = heap->begin;
    size_t wanted = bytes / sizeof(Word) + 1;
    size_t held = heap->end - heap->begin;
    if (wanted <= held) return;
    heap->reserve(
        std::max(wanted, held + held / 2), "an array of the program",
        "Check the sizes of its local variables and that its recursions end, or use fewer threads.");
    context->host->note_growth((heap->end - heap->begin - held) * sizeof(Word));
  });
  return status == Status::Done ? heap : nullptr;
}

// Recursion on large arrays would exhaust the memory long before the stack. The next call now finds no stack
// left.
void Host::note_growth(size_t bytes) {
  heap_bytes_ += bytes;
  if (recurses_ && context_.heap_buffers_in_use > kManyHeapBuffers &&
      static_cast<double>(heap_bytes_) > memory_limit() / kShareOfMemory) {
    context_.stack_limit = static_cast<const std::byte*>(__builtin_frame_address(0)) + runtime::kStackReserve;
  }
}

Status Host::grow_tape(Context* context, HeapBuffer* tape) noexcept {
  return context->host->guarded([&] {
    static_cast<OwnedHeapBuffer*>(tape)->reserve(
        std::max<size_t>(kLeastTape, 2 * (tape->end - tape->begin)),
        "the steps of a loop, which the gradient goes back over",
        "Check that each `while` loop ends, take fewer steps, or use fewer threads.");
  });
}

Status Host::serve(Context* context, int32_t request, Word* words) noexcept {
  Host& host = *context->host;
  return host.guarded([&] { host.carry_out(host.requests_[request], words); });
}

Status Host::run_chunks(Context* context, int32_t map, Word* words) noexcept {
  Host& host = *context->host;
  const Status status =
      host.guarded([&] { host.runtime_->failure = host.run_chunks_(map, words, context->deadline); });
  return host.runtime_->failure ? Status::Stopped : status;
}

void Host::carry_out(const Request& request, Word* words) {
  const ir::Attributes& attributes = request.attributes;
  context_.deadline.check(attributes.line);
  switch (request.op) {
    case ir::Op::Check: runtime_->fail(attributes.site, shown(request, words)); break;
    case ir::Op::Print: runtime_->print(*attributes.site, shown(request, words)); break;
    case ir::Op::Uniform: words->real = runtime_->uniform(); break;
    case ir::Op::SelectStream:
      runtime_->select_stream(static_cast<int>(shown(request, words).front()));
      break;
    case ir::Op::Export:
      runtime_->exported.push_back(copy_of(request.operands.front().scalar, arrays(request, words).front()));
      break;
    case ir::Op::Routine: {
      std::span<const ir::Operand> all = arrays(request, words);
      const auto operands = all.first(all.size() - attributes.outputs),
                 results = all.last(attributes.outputs);
      if (run_parts_ && attributes.routine->kind == ir::RoutineKind::Product) {
        multiply(runtime::routines::transposes_of(*attributes.routine), operands, results, run_parts_);
      } else {
        attributes.routine->run(operands, results);
      }
      break;
    }
    case ir::Op::Call: runtime::throw_too_deep(attributes.line);
    case ir::Op::Loop:
    case ir::Op::Map:
    case ir::Op::While: throw Interrupted(attributes.line);
    default: throw InternalError("the host cannot carry out this statement");
  }
}

std::span<const double> Host::shown(const Request& request, const Word* words) {
  shown_.clear();
  for (ir::Type type : request.operands) {
    Word word = *words++;
    shown_.push_back(type.is_real() ? word.real : word.integer);
  }
  return shown_;
}

// Each buffer, with the dims that follow it.
std::span<const ir::Operand> Host::arrays(const Request& request, const Word* words) {
  arrays_.clear();
  dims_.resize(request.operands.size());
  for (size_t k = 0; k < request.operands.size(); ++k) {
    if (request.operands[k].kind == ir::Kind::Buffer) {
      arrays_.push_back({words[k].address, std::span(dims_).subspan(k + 1, 0), request.operands[k].scalar});
    } else {
      dims_[k] = words[k].integer;
      std::span<const int>& dims = arrays_.back().dims;
      dims = {dims.data(), dims.size() + 1};
    }
  }
  return arrays_;
}

}  // namespace stanpede::targets::cpu
