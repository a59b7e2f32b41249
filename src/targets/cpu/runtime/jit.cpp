#include "targets/cpu/runtime/jit.hpp"

#include <fmt/core.h>

#include "platform/cache.hpp"
#include "targets/cpu/runtime/llvm.hpp"

namespace stanpede::targets::cpu {

Processor this_processor() {
  Processor processor = processor_by_llvm();
  auto has = [&](std::string_view feature) {
    return (processor.features + ',').find(fmt::format("+{},", feature)) != std::string::npos;
  };
  if (has("avx512vl") && has("avx512dq")) {
    processor.lanes = 8;
    processor.has_masked_stores = true;
  } else if ((has("avx2") && has("fma")) || processor.triple.starts_with("aarch64")) {
    processor.lanes = 4;  // NEON, which all of those have, works on pairs of registers
  }
  return processor;
}

std::string compile_object(const std::string& assembly, const Processor& processor, Effort effort) {
  const std::string target = fmt::format("{} {} {} {}", describe_compiler(effort), processor.triple,
                                         processor.model, processor.features);
  return Cache().get(target, assembly, [&] { return run_compiler(assembly, processor, effort); });
}

}  // namespace stanpede::targets::cpu
