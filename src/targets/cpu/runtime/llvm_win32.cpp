// LLVM on Windows is the library that the llvmlite project builds. It shows only that project's own
// functions, which are declared here as its ffi/ folder defines them in the version that
// scripts/cross-toolchain pins.
#include <fmt/core.h>

#include <memory>

#include "platform/shared_library.hpp"
#include "support/errors.hpp"
#include "targets/cpu/runtime/host.hpp"
#include "targets/cpu/runtime/llvm.hpp"

// Touches each page of a large frame in turn, since Windows grows a stack only by the page.
extern "C" void probe_stack() __asm__("___chkstk_ms");

namespace stanpede::targets::cpu {
namespace {

// Windows's calling convention in an ELF file, whose calls reach the host wherever it lies.
constexpr const char* kTriple = "x86_64-pc-windows-msvc-elf";

// The loader sets memory aside for all sections at once, but does not count the offset table's entries for
// calls. The rest of this byte's page holds them.
constexpr const char* kRoomForOffsets = "\n@room_for_offsets = global i8 1, align 4096\n";

using Handle = void*;
using Text = const char*;

#define STANPEDE_LLVMLITE_FUNCTIONS(F)                                                                       \
  F(void, InitializeNativeTarget, ())                                                                        \
  F(void, InitializeNativeAsmPrinter, ())                                                                    \
  F(unsigned, GetVersionInfo, ())                                                                            \
  F(void, GetHostCPUName, (Text*))                                                                           \
  F(int, GetHostCPUFeatures, (Text*))                                                                        \
  F(void, DisposeString, (Text))                                                                             \
  F(Handle, GetTargetFromTriple, (Text, Text * error))                                                       \
  F(Handle, CreateTargetMachine,                                                                             \
    (Handle target, Text triple, Text model, Text features, int level, Text relocation, Text code_model,     \
     int prints, int is_jit, Text abi))                                                                      \
  F(void, DisposeTargetMachine, (Handle))                                                                    \
  F(Handle, CreateTargetMachineData, (Handle machine))                                                       \
  F(void, CopyStringRepOfTargetData, (Handle, Text*))                                                        \
  F(void, DisposeTargetData, (Handle))                                                                       \
  F(Handle, ContextCreate, ())                                                                               \
  F(void, ContextDispose, (Handle))                                                                          \
  F(Handle, ParseAssembly, (Handle context, Text, Text * error))                                             \
  F(int, VerifyModule, (Handle, Text * error))                                                               \
  F(Handle, ModuleFunctionsIter, (Handle module))                                                            \
  F(Handle, FunctionsIterNext, (Handle))                                                                     \
  F(void, DisposeFunctionsIter, (Handle))                                                                    \
  F(Handle, CreatePipelineTuningOptions, ())                                                                 \
  F(void, PTOSetLoopUnrolling, (Handle, bool))                                                               \
  F(void, DisposePipelineTuningOptions, (Handle))                                                            \
  F(Handle, CreatePassBuilder, (Handle machine, Handle options))                                             \
  F(void, DisposePassBuilder, (Handle))                                                                      \
  F(Handle, CreateNewFunctionPassManager, ())                                                                \
  F(void, function_AddSROAPass, (Handle passes))                                                             \
  F(Handle, buildFunctionSimplificationPipeline, (Handle builder, int level))                                \
  F(void, RunNewFunctionPassManager, (Handle passes, Handle function, Handle builder))                       \
  F(void, DisposeNewFunctionPassManger, (Handle))                                                            \
  F(Handle, TargetMachineEmitToMemory, (Handle machine, Handle module, int is_object, Text* error))          \
  F(Text, GetBufferStart, (Handle))                                                                          \
  F(size_t, GetBufferSize, (Handle))                                                                         \
  F(void, DisposeMemoryBuffer, (Handle))                                                                     \
  F(void, AddSymbol, (Text, const void*))                                                                    \
  F(Handle, CreateMCJITCompiler, (Handle module, Handle machine, bool keeps_sections_together, Text* error)) \
  F(Handle, CreateObjectFile, (Text, size_t))                                                                \
  F(void, DisposeObjectFile, (Handle))                                                                       \
  F(void, MCJITAddObjectFile, (Handle engine, Handle object))                                                \
  F(void, FinalizeObject, (Handle engine))                                                                   \
  F(uint64_t, GetFunctionAddress, (Handle engine, Text))                                                     \
  F(void, DisposeExecutionEngine, (Handle))

struct Api {
#define STANPEDE_DECLARE(result, name, parameters) result(*name) parameters;
  STANPEDE_LLVMLITE_FUNCTIONS(STANPEDE_DECLARE)
#undef STANPEDE_DECLARE
};

const Api& api() {
  static const Api functions = [] {
    const SharedLibrary library = SharedLibrary::open_own("stanpede-llvm.dll");
    Api found{};
#define STANPEDE_BIND(result, name, parameters) library.bind(found.name, "LLVMPY_" #name);
    STANPEDE_LLVMLITE_FUNCTIONS(STANPEDE_BIND)
#undef STANPEDE_BIND
    found.InitializeNativeTarget();
    found.InitializeNativeAsmPrinter();
    found.AddSymbol("__chkstk", reinterpret_cast<const void*>(probe_stack));
    for (const Host::Symbol& symbol : Host::symbols()) found.AddSymbol(symbol.name.c_str(), symbol.address);
    return found;
  }();
  return functions;
}

using Owned = std::unique_ptr<void, void (*)(Handle)>;

std::string text_from(const auto& call) {
  Text text = nullptr;
  call(&text);
  std::string copy = text != nullptr ? text : "";
  api().DisposeString(text);
  return copy;
}

// Calls one of the functions that give null if they fail, and then leave a message in their last argument.
Handle attempt(auto function, auto... arguments) {
  Handle result = nullptr;
  const std::string error = text_from([&](Text* text) { result = function(arguments..., text); });
  if (result == nullptr) throw InternalError("LLVM refused the emitted code: " + error);
  return result;
}

Owned new_machine(const Processor& processor, Effort effort) {
  const Text triple = processor.triple.c_str();
  return {api().CreateTargetMachine(attempt(api().GetTargetFromTriple, triple), triple,
                                    processor.model.c_str(), processor.features.c_str(),
                                    effort == Effort::Full ? 1 : 0, "pic", "small", 0, 0, ""),
          api().DisposeTargetMachine};
}

// The context owns it.
Handle parse(const Owned& context, const Owned& machine, const Processor& processor,
             const std::string& assembly) {
  const Owned data(api().CreateTargetMachineData(machine.get()), api().DisposeTargetData);
  const std::string layout =
      text_from([&](Text* text) { api().CopyStringRepOfTargetData(data.get(), text); });
  const std::string whole = fmt::format("target datalayout = \"{}\"\ntarget triple = \"{}\"\n{}", layout,
                                        processor.triple, assembly);
  return attempt(api().ParseAssembly, context.get(), whole.c_str());
}

// llvmlite cannot add each of llvm.cpp's passes. They are all in LLVM's shortest pipeline for a function.
void optimise(Handle module, const Owned& machine, Effort effort) {
  const Owned options(api().CreatePipelineTuningOptions(), api().DisposePipelineTuningOptions);
  api().PTOSetLoopUnrolling(options.get(), false);
  const Owned functions(api().ModuleFunctionsIter(module), api().DisposeFunctionsIter);
  while (const Handle function = api().FunctionsIterNext(functions.get())) {
    // A builder serves one run.
    const Owned builder(api().CreatePassBuilder(machine.get(), options.get()), api().DisposePassBuilder);
    const Owned passes(effort == Effort::Full ? api().buildFunctionSimplificationPipeline(builder.get(), 1)
                                              : api().CreateNewFunctionPassManager(),
                       api().DisposeNewFunctionPassManger);
    if (effort == Effort::Least) api().function_AddSROAPass(passes.get());
    api().RunNewFunctionPassManager(passes.get(), function, builder.get());
  }
}

struct Engine {
  Owned context{api().ContextCreate(), api().ContextDispose};
  Owned jit{nullptr, api().DisposeExecutionEngine};
};

}  // namespace

Processor processor_by_llvm() {
  return {kTriple, text_from(api().GetHostCPUName), text_from(api().GetHostCPUFeatures)};
}

std::string describe_compiler(Effort effort) {
  return fmt::format("llvmlite's LLVM {:x} {}", api().GetVersionInfo(),
                     effort == Effort::Full ? "O1" : "sroa");
}

std::string run_compiler(const std::string& assembly, const Processor& processor, Effort effort) {
  const Owned machine = new_machine(processor, effort);
  const Owned context(api().ContextCreate(), api().ContextDispose);
  const Handle module = parse(context, machine, processor, assembly + kRoomForOffsets);
  attempt([&](Text* error) { return api().VerifyModule(module, error) == 0 ? module : nullptr; });
  optimise(module, machine, effort);
  const Owned object(attempt(api().TargetMachineEmitToMemory, machine.get(), module, 1),
                     api().DisposeMemoryBuffer);
  return {api().GetBufferStart(object.get()), api().GetBufferSize(object.get())};
}

LoadedObject::LoadedObject(const std::string& object) {
  auto engine = std::make_unique<Engine>();
  const Processor plain{kTriple};
  Owned machine = new_machine(plain, Effort::Least);
  const Handle empty = parse(engine->context, machine, plain, "");
  engine->jit.reset(attempt(api().CreateMCJITCompiler, empty, machine.release(), true));
  const Owned file(api().CreateObjectFile(object.data(), object.size()), api().DisposeObjectFile);
  ensure(file != nullptr, "LLVM cannot read the object file that it made");
  api().MCJITAddObjectFile(engine->jit.get(), file.get());
  api().FinalizeObject(engine->jit.get());
  jit_.reset(engine.release());
}

void* LoadedObject::find(const char* name) const {
  const uint64_t address = api().GetFunctionAddress(static_cast<Engine*>(jit_.get())->jit.get(), name);
  ensure(address != 0, "the compiled code lacks a function");
  return reinterpret_cast<void*>(address);
}

void LoadedObject::Dispose::operator()(void* jit) const { delete static_cast<Engine*>(jit); }

}  // namespace stanpede::targets::cpu
