#include "targets/cpu/runtime/llvm.hpp"

#include <fmt/core.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <array>
#include <mutex>
#include <type_traits>

#include "support/errors.hpp"
#include "targets/cpu/runtime/host.hpp"

namespace stanpede::targets::cpu {
namespace {

// Our own passes have already fused, hoisted and vectorised, so LLVM's standard pipelines would spend most of
// their time finding nothing. The first early-cse folds the offsets of unrolled loops, so that sroa can split
// their buffers.
constexpr const char* kFullPipeline =
    "function(early-cse,sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(licm),loop(indvars),early-cse<memssa>,adce,simplifycfg)";
constexpr const char* kLeastPipeline = "function(sroa)";

const char* pipeline_for(Effort effort) { return effort == Effort::Full ? kFullPipeline : kLeastPipeline; }

template <typename Handle>
auto owned(Handle handle, void (*dispose)(Handle)) {
  return std::unique_ptr<std::remove_pointer_t<Handle>, void (*)(Handle)>(handle, dispose);
}

std::string take_message(char* message) { return owned(message, LLVMDisposeMessage).get(); }

void check(LLVMErrorRef error) {
  if (error == nullptr) return;
  throw DeviceError(
      fmt::format("LLVM failed: {}", owned(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage).get()));
}

// Calls one of the functions that say whether they failed, and leave a message in their last argument.
template <typename Function, typename... Arguments>
void attempt(Function function, Arguments... arguments) {
  char* text = nullptr;
  bool failed = function(arguments..., &text);
  auto message = owned(text, LLVMDisposeMessage);
  if (failed) throw InternalError(fmt::format("LLVM refused the emitted code: {}", message.get()));
}

// LLVM leaves instructions in their order, for the processor to overlap. But a solver's step is a chain of
// waits that is longer than the processor looks ahead. With AVX2, overlapping them gains up to a third.
void schedule_for_overlap() {
  const std::string features = take_message(LLVMGetHostCPUFeatures());
  if (features.find("+avx2") == std::string::npos || features.find("+avx512vl") != std::string::npos) return;
  constexpr std::array kWords = {"stanpede", "-pre-RA-sched=list-ilp"};
  LLVMParseCommandLineOptions(kWords.size(), kWords.data(), "");
}

void start_llvm() {
  static std::once_flag once;
  std::call_once(once, [] {
    if (LLVMInitializeNativeTarget() || LLVMInitializeNativeAsmPrinter()) {
      throw DeviceError("This build of LLVM cannot make code for this processor.");
    }
    schedule_for_overlap();
  });
}

LLVMMemoryBufferRef buffer_of(const std::string& bytes) {
  return LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.data(), bytes.size(), "stanpede");
}

LLVMTargetMachineRef new_machine(const Processor& processor, Effort effort) {
  LLVMTargetRef target = nullptr;
  attempt(LLVMGetTargetFromTriple, processor.triple.c_str(), &target);
  return LLVMCreateTargetMachine(
      target, processor.triple.c_str(), processor.model.c_str(), processor.features.c_str(),
      effort == Effort::Full ? LLVMCodeGenLevelLess : LLVMCodeGenLevelNone, LLVMRelocPIC, LLVMCodeModelSmall);
}

}  // namespace

Processor processor_by_llvm() {
  return {take_message(LLVMGetDefaultTargetTriple()), take_message(LLVMGetHostCPUName()),
          take_message(LLVMGetHostCPUFeatures())};
}

std::string describe_compiler(Effort effort) {
  return fmt::format("LLVM {} {}", LLVM_VERSION_STRING, pipeline_for(effort));
}

std::string run_compiler(const std::string& assembly, const Processor& processor, Effort effort) {
  start_llvm();
  auto machine = owned(new_machine(processor, effort), LLVMDisposeTargetMachine);
  auto context = owned(LLVMContextCreate(), LLVMContextDispose);
  LLVMModuleRef parsed = nullptr;
  attempt(LLVMParseIRInContext, context.get(), buffer_of(assembly), &parsed);
  auto module = owned(parsed, LLVMDisposeModule);
  LLVMSetTarget(parsed, processor.triple.c_str());
  LLVMSetModuleDataLayout(parsed,
                          owned(LLVMCreateTargetDataLayout(machine.get()), LLVMDisposeTargetData).get());
  attempt(LLVMVerifyModule, parsed, LLVMReturnStatusAction);

  auto options = owned(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  check(LLVMRunPasses(parsed, pipeline_for(effort), machine.get(), options.get()));

  LLVMMemoryBufferRef emitted = nullptr;
  attempt([&](char** message) {
    return LLVMTargetMachineEmitToMemoryBuffer(machine.get(), parsed, LLVMObjectFile, message, &emitted);
  });
  auto object = owned(emitted, LLVMDisposeMemoryBuffer);
  return {LLVMGetBufferStart(emitted), LLVMGetBufferSize(emitted)};
}

LoadedObject::LoadedObject(const std::string& object) {
  start_llvm();
  LLVMOrcLLJITRef jit = nullptr;
  check(LLVMOrcCreateLLJIT(&jit, nullptr));
  jit_.reset(jit);

  std::vector<LLVMOrcCSymbolMapPair> symbols;
  for (const Host::Symbol& symbol : Host::symbols()) {
    LLVMJITSymbolFlags flags{LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0};
    symbols.push_back({LLVMOrcLLJITMangleAndIntern(jit, symbol.name.c_str()),
                       {reinterpret_cast<LLVMOrcExecutorAddress>(symbol.address), flags}});
  }
  LLVMOrcJITDylibRef library = LLVMOrcLLJITGetMainJITDylib(jit);
  check(LLVMOrcJITDylibDefine(library, LLVMOrcAbsoluteSymbols(symbols.data(), symbols.size())));
  check(LLVMOrcLLJITAddObjectFile(jit, library, buffer_of(object)));
}

void* LoadedObject::find(const char* name) const {
  LLVMOrcExecutorAddress address = 0;
  check(LLVMOrcLLJITLookup(static_cast<LLVMOrcLLJITRef>(jit_.get()), &address, name));
  return reinterpret_cast<void*>(address);
}

void LoadedObject::Dispose::operator()(void* jit) const {
  LLVMConsumeError(LLVMOrcDisposeLLJIT(static_cast<LLVMOrcLLJITRef>(jit)));
}

}  // namespace stanpede::targets::cpu
