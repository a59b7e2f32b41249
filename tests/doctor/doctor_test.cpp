// Runs the program, with an empty environment, on machines made of stand-in libraries and folders.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "io/scratch_folder.hpp"
#include "targets/installation.hpp"
#include "targets/live_use.hpp"

namespace stanpede {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Machine : public testing::Test {
 protected:
  void write(const std::string& path, const std::string& text = "") { write_file(make_room(path), text); }

  void install(const std::string& path) { std::filesystem::copy_file(STAND_IN_VENDORS, make_room(path)); }
  void install_cuda_driver() { install("usr/lib/libcuda.so.1"); }
  void install_opencl_loader() { install("usr/lib/libOpenCL.so.1"); }

  // Gives all that is printed, with single spaces between its words.
  std::string run(const std::string& command, const std::string& settings = "") {
    return run_anywhere(
        command, fmt::format("ROOT='{}' LD_PRELOAD='{}' {}", root_.path("root"), STAND_IN_ROOT, settings));
  }

  std::string run_anywhere(const std::string& command, const std::string& settings) {
    const int result =
        std::system(fmt::format("cd '{0}' && env -i ${{TSAN_OPTIONS:+\"TSAN_OPTIONS=$TSAN_OPTIONS\"}} "
                                "STANPEDE_CACHE='{0}/cache' {1} '{2}' {3} >out 2>&1",
                                root_.path(), settings, STANPEDE_PROGRAM, command)
                        .c_str());
    status = WIFEXITED(result) ? WEXITSTATUS(result) : -1;
    std::istringstream printed(read_text_file(root_.path("out")));
    std::string text;
    for (std::string word; printed >> word;) text += word + " ";
    return text;
  }

  std::string path(const std::string& name) const { return root_.path(name); }

  int status = 0;

 private:
  std::string make_room(const std::string& path) const {
    const std::filesystem::path full = root_.path("root/" + path);
    std::filesystem::create_directories(full.parent_path());
    return full;
  }

  ScratchFolder root_;
};

TEST_F(Machine, ThisOnePassesWithNoEnvironment) {
  EXPECT_THAT(run_anywhere("doctor", ""), AllOf(HasSubstr("gradient agrees"), Not(HasSubstr("FAILED"))));
  EXPECT_EQ(status, 0);
}

TEST_F(Machine, WithNoGpuIsHealthy) {
  EXPECT_THAT(run("doctor"),
              AllOf(HasSubstr("No NVIDIA card was found either."),
                    HasSubstr("libOpenCL.so.1, was not found. Install it with `sudo apt install"),
                    HasSubstr("Every usable device passed.")));
  EXPECT_EQ(status, 0);
}

TEST_F(Machine, WithACardButNoDriver) {
  write("sys/bus/pci/devices/0000:01:00.0/vendor", "0x10de\n");
  EXPECT_THAT(run("devices"), HasSubstr("has an NVIDIA card, so an administrator should install the driver"));
}

TEST_F(Machine, WithDamagedLibraries) {
  write("usr/lib/libcuda.so.1", "cut short");
  write("usr/lib/libOpenCL.so.1", "cut short");
  EXPECT_THAT(run("devices"),
              AllOf(HasSubstr("NVIDIA's driver cannot be loaded ("), HasSubstr("file too short"),
                    HasSubstr("libOpenCL.so.1, cannot be loaded (")));
}

TEST_F(Machine, UnderWsl) {
  write("dev/dxg");
  install_opencl_loader();
  EXPECT_THAT(run("devices", "FAULT=platforms"),
              AllOf(HasSubstr("install NVIDIA's driver there, not in Linux"),
                    HasSubstr("NVIDIA offers CUDA but no OpenCL")));
  install("usr/lib/wsl/lib/libcuda.so.1");
  EXPECT_THAT(run("devices"), AllOf(HasSubstr("cuda:0 Stand-in card"), Not(HasSubstr("--device opencl"))));
}

TEST_F(Machine, WhoseDriverDoesNotStart) {
  install_cuda_driver();
  for (const auto& [settings, mend] :
       {std::pair{"CUDA_ERROR=34", "a toolkit's stub"},
        {"CUDA_ERROR=100", "--gres=gpu:1"},
        {"CUDA_ERROR=100 CUDA_VISIBLE_DEVICES=", "CUDA_VISIBLE_DEVICES=\"\" hides"},
        {"CUDA_ERROR=802", "nvidia-fabricmanager"},
        {"CUDA_ERROR=803", "Restart the machine."},
        {"CUDA_ERROR=999", "the driver's own words (error 999). If `nvidia-smi`"},
        {"CUDA_VERSION=10020", "runs CUDA 10.2, but 11.4 or later is needed"},
        {"CUDA_VERSION=11020", "runs CUDA 11.2, but 11.4 or later is needed"}}) {
    EXPECT_THAT(run("devices", settings), HasSubstr(mend));
  }
}

TEST_F(Machine, WithNoNvrtcIsToldWhichSuitsItsCard) {
  install_cuda_driver();
  EXPECT_THAT(run("devices"),
              HasSubstr("NVRTC, was not found. Install NVRTC 12, which needs no admin rights: `pip "
                        "install --upgrade --target ~/.local/lib/stanpede/nvrtc-12 nvidia-cuda-nvrtc-cu12`"));
  EXPECT_THAT(run("devices", "ARCHITECTURE=89"), HasSubstr("'nvidia-cuda-nvrtc==13.*'"));
}

TEST_F(Machine, WithAnNvrtcThatDoesNotSuit) {
  install_cuda_driver();
  install("usr/local/cuda-13.0/lib64/libnvrtc.so.13");
  EXPECT_THAT(run("devices", "CUDA_VERSION=12040 ARCHITECTURE=90"),
              HasSubstr("NVRTC 13.0 is newer than the driver, which runs CUDA 12. Install NVRTC 12"));
  EXPECT_THAT(run("devices", "ARCHITECTURE=120"),
              HasSubstr("too old for this card, of compute capability 12.0"));
  EXPECT_THAT(run("devices"),
              AllOf(HasSubstr("too new for this card, of compute capability 6.1. Install NVRTC 12"),
                    HasSubstr("`--device opencl`")));
  install("home/.local/lib/stanpede/nvidia/cuda_nvrtc/lib/libnvrtc.so.12");
  EXPECT_THAT(
      run("devices"),
      HasSubstr("cuda:0 Stand-in card driver CUDA 13.0, compute capability 6.1, NVRTC 12.0 memory 4.0 GB, of "
                "which 4.0 GB in one allocation; 112 GB/s float64 yes, up to 67 GFLOP/s watchdog"));
}

class Places : public Machine, public testing::WithParamInterface<const char*> {};

TEST_P(Places, HoldAnNvrtcThatIsFound) {
  install_cuda_driver();
  install(std::string(GetParam()) + "/libnvrtc.so.12");
  EXPECT_THAT(run("devices"), HasSubstr("compute capability 6.1, NVRTC 12.0"));
}

INSTANTIATE_TEST_SUITE_P(
    Usual, Places,
    testing::Values("usr/lib", "usr/local/cuda/targets/x86_64-linux/lib", "home/miniforge3/lib",
                    "home/.conda/envs/stan/lib", "home/.local/lib/stanpede/nvrtc-12/nvidia/cuda_nvrtc/lib",
                    "home/.local/lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib",
                    "home/miniconda3/envs/torch/lib/python3.11/site-packages/nvidia/cuda_nvrtc/lib"));

TEST_F(Machine, WithNoOpenClPlatform) {
  install_opencl_loader();
  const auto report = [&](const std::string& settings = "") {
    return run("devices", "FAULT=platforms " + settings);
  };
  EXPECT_THAT(report(), HasSubstr("There is no ICD file in /etc/OpenCL/vendors. Install"));
  EXPECT_THAT(report("OCL_ICD_VENDORS=/typo"),
              HasSubstr("OCL_ICD_VENDORS is \"/typo\", which holds no ICD file"));
  write("etc/OpenCL/vendors/nvidia.icd", "libnvidia-opencl.so.1\n");
  EXPECT_THAT(report(), HasSubstr("nvidia.icd names a driver that cannot be loaded (libnvidia-opencl.so.1:"));
  install("usr/lib/libnvidia-opencl.so.1");
  EXPECT_THAT(report(), HasSubstr("find no device. The account may need to be in the groups"));
}

TEST_F(Machine, WithNvidiasOpenClButNoIcdFile) {
  install_opencl_loader();
  install("usr/local/nvidia/lib64/libnvidia-opencl.so.1");
  EXPECT_THAT(run("devices", "FAULT=platforms DRIVER_GENERATION=1"), HasSubstr("opencl:0:0 Stand-in GPU"));
  EXPECT_THAT(run("devices", "DRIVER_GENERATION=1"), HasSubstr("opencl:1:0 Stand-in GPU"));
  EXPECT_THAT(run("devices", "DRIVER_GENERATION=2"), Not(HasSubstr("opencl:1:0")));
  EXPECT_THAT(run("devices", "DRIVER_GENERATION=1 OCL_ICD_VENDORS=/mine"),
              AllOf(Not(HasSubstr("opencl:1:0")), HasSubstr("OCL_ICD_VENDORS leaves it out")));
  EXPECT_THAT(run("devices", "FAULT=platforms"), HasSubstr("is installed, but finds no card"));
}

TEST_F(Machine, WithAPoclOfItsOwn) {
  install_opencl_loader();
  for (const std::string prefix : {"usr/local", "home/.local"}) {
    install(prefix + "/lib/libpocl.so.2");
    write(prefix + "/etc/OpenCL/vendors/pocl.icd", "/" + prefix + "/lib/libpocl.so.2\n");
  }
  EXPECT_THAT(run("devices", "FAULT=platforms DRIVER_GENERATION=1"),
              AllOf(HasSubstr("opencl:0:0 Stand-in GPU"), Not(HasSubstr("opencl:1:0"))));
}

TEST_F(Machine, IsToldOfItsLibrariesForMatrices) {
  install_cuda_driver();
  install("usr/lib/libnvrtc.so.12");
  install("usr/lib/libcublas.so.13");  // too new for the card
  install_opencl_loader();
  EXPECT_THAT(run("doctor"),
              AllOf(HasSubstr("matrices cuBLAS was not found"), HasSubstr("nvidia-cublas-cu12"),
                    HasSubstr("matrices CLBlast was not found")));
  install("usr/lib/libcublas.so.12");
  write("usr/lib/libclblast.so.1", "cut short");
  EXPECT_THAT(run("doctor"),
              AllOf(HasSubstr("cuSOLVER was not found"), HasSubstr("CLBlast cannot be loaded (")));
  install("usr/lib/libcusolver.so.11");
  install("home/miniforge3/lib/libclblast.so.1");
  EXPECT_THAT(run("doctor"), AllOf(HasSubstr("cuBLAS (libcublas.so.12) and cuSOLVER (libcusolver.so.11)"),
                                   HasSubstr("miniforge3/lib/libclblast.so.1)")));
}

// pip would replace what an earlier command has put in the same folder.
TEST_F(Machine, IsToldAFolderForEachOfPipsCommands) {
  install_cuda_driver();
  EXPECT_THAT(run("doctor"), HasSubstr("--target ~/.local/lib/stanpede/nvrtc-12 "));
  install("home/.local/lib/stanpede/nvrtc-12/nvidia/cuda_nvrtc/lib/libnvrtc.so.12");
  EXPECT_THAT(run("doctor"), HasSubstr("--target ~/.local/lib/stanpede/algebra-12 "));
  install("home/.local/lib/stanpede/algebra-12/nvidia/cublas/lib/libcublas.so.12");
  install("home/.local/lib/stanpede/algebra-12/nvidia/cusolver/lib/libcusolver.so.11");
  EXPECT_THAT(run("doctor"), HasSubstr(") and cuSOLVER ("));
}

TEST_F(Machine, WithNvidiasHpcSdk) {
  const std::string sdk = "opt/nvidia/hpc_sdk/Linux_x86_64/24.5/";
  install_cuda_driver();
  install(sdk + "cuda/12.4/lib64/libnvrtc.so.12");
  install(sdk + "math_libs/12.4/lib64/libcublas.so.12");
  install(sdk + "math_libs/12.4/lib64/libcusolver.so.11");
  EXPECT_THAT(run("doctor"), HasSubstr("math_libs/12.4/lib64/libcublas.so.12) and cuSOLVER ("));
}

class Card : public Machine {
 protected:
  Card() {
    install_cuda_driver();
    for (const std::string name : {"libnvrtc.so.12", "libcublas.so.12", "libcusolver.so.11"})
      install("usr/lib/" + name);
    write("points.json", "[[0.5]]");
    write("m.stan", R"(transformed data { vector[200000] x = sin(linspaced_vector(200000, 0, 99)); }
                       parameters { real a; } model { target += sum(lgamma(2 + tanh(a * x))); })");
  }

  // Gives what the driver carried out.
  std::string evaluate(const std::string& flags, const std::string& settings) {
    write("calls");
    out = run("evaluate root/m.stan --points root/points.json " + flags, "CALLS=root/calls " + settings);
    EXPECT_EQ(status, 0) << settings << ": " << out;
    return read_text_file(path("root/calls"));
  }

  std::string out;
};

TEST_F(Card, IsKnownToOtherProcessesByItsUuid) {
  const auto files_after = [&](int card) {
    evaluate("--device cuda", fmt::format("TMPDIR='{}' CARD={}", path("root"), card));
    const std::vector<std::string> names = list_folder(path(fmt::format("root/stanpede-{}", getuid())));
    const auto count = [&](const char* kind) {
      return std::ranges::count_if(names, [&](const std::string& name) { return name.starts_with(kind); });
    };
    return std::vector<long>{count("turns"), count("memory")};
  };
  EXPECT_THAT(files_after(1), testing::Each(1));
  EXPECT_THAT(files_after(1), testing::Each(1));
  EXPECT_THAT(files_after(2), testing::Each(2));
}

TEST_F(Card, ThatIsBusyAfterItsTrialIsPassedOver) {
  const char* settings = "ARCHITECTURE=90 ";
  evaluate("--threads 1", settings);
  ASSERT_THAT(out, HasSubstr("\"device\": \"cuda:0\""));
  for (const std::string fault : {"FAULT=exclusive", "FAULT=full", "PINNED=0"}) {
    evaluate("--threads 1", settings + fault);
    EXPECT_THAT(out, AllOf(HasSubstr("cuda:0 could be faster, but CUDA could not"),
                           HasSubstr("The model runs on cpu instead."), HasSubstr("\"device\": \"cpu\"")));
    run("bench root/m.stan --device cuda", settings + fault);
    EXPECT_EQ(status, 3);
  }
}

TEST_F(Card, GetsDataThatCannotBePinnedOutsideTheGraph) {
  const std::string flags = "--device cuda --device-memory 1MB";
  EXPECT_THAT(evaluate(flags, ""), testing::MatchesRegex("(graph ){3,}"));
  EXPECT_THAT(evaluate(flags, "PINNED=100000"), testing::MatchesRegex("(copy graph ){3,}"));
  EXPECT_THAT(evaluate(flags, "FAULT=capture"), testing::MatchesRegex("(copy (kernel )+){3,}"));
}

TEST_F(Card, LaunchesPlainlyWhatAGraphCannotHold) {
  write("m.stan", R"(transformed data { array[300] real x = linspaced_array(300, 0, 1); }
    parameters { real<lower=0> rho; }
    model { to_vector(x) ~ multi_normal(zeros_vector(300), add_diag(gp_exp_quad_cov(x, 1, rho), 0.1)); })");
  EXPECT_THAT(evaluate("--device cuda", ""), testing::MatchesRegex("(graph )+"));
  for (const std::string fault : {"potrf", "capture", "graph"})
    EXPECT_THAT(evaluate("--device cuda", "FAULT=" + fault),
                testing::MatchesRegex("(kernel )+potrf (kernel )+"));
}

TEST_F(Machine, WithAnOpenClDeviceThatLacksSomething) {
  install_opencl_loader();
  EXPECT_THAT(
      run("doctor", "FAULT=float64"),
      HasSubstr("opencl:0:0 Stand-in GPU driver OpenCL 1.2, version 7 memory 2.0 GB, of which 512 MB in one "
                "allocation float64 no, but it is usable for sampling in mixed precision"));
  EXPECT_THAT(run("devices --json", "FAULT=float64"), HasSubstr(R"("usable": true, "float64": false)"));
  EXPECT_THAT(run("devices", "FAULT=compiler"), HasSubstr("Its driver has no compiler."));
  EXPECT_THAT(run("doctor", "FAULT=memory"), HasSubstr("(error -6): the machine is out of memory."));
}

TEST_F(Machine, WhoseKernelsFailToBuild) {
  install_cuda_driver();
  install("usr/lib/libnvrtc.so.12");
  install_opencl_loader();
  EXPECT_THAT(
      run("doctor", "FAULT=build"),
      AllOf(HasSubstr("FAILED NVRTC refused the kernels: kernels:1: error: the stand-in refuses mend Update"),
            HasSubstr("FAILED OpenCL refused the kernels (error -11): kernels:1: error: the stand-in"),
            HasSubstr("cuda and opencl failed the test")));
  EXPECT_EQ(status, 3);
}

TEST_F(Machine, WhoseCardComputesWrongly) {
  install_cuda_driver();
  install("usr/lib/libnvrtc.so.12");
  EXPECT_THAT(run("doctor"), HasSubstr("FAILED The gradient is wrong"));
  EXPECT_EQ(status, 3);
}

TEST_F(Machine, WhoseDriverCrashes) {
  install_opencl_loader();
  EXPECT_THAT(run("doctor", "FAULT=crash"),
              HasSubstr("The test of opencl crashed (Segmentation fault). mend Reinstall"));
  EXPECT_EQ(status, 3);
}

TEST_F(Machine, ListsItsDevicesWhenOneIsMisspelt) {
  install_opencl_loader();
  write("m.stan", "parameters { real x; } model { x ~ std_normal(); }");
  EXPECT_THAT(
      run("bench root/m.stan --device 'opencl:{0}:{0}'"),
      AllOf(HasSubstr("with plain numbers, as in opencl:0:0."), HasSubstr("opencl:0:0 Stand-in GPU")));
  EXPECT_EQ(status, 2);
}

// Once it is loaded, the stand-in answers to NVML's name.
TEST(LiveUse, ShowsWhatNvmlKnows) {
  if (targets::is_wsl()) GTEST_SKIP() << "WSL's own NVML comes first";
  ASSERT_TRUE(SharedLibrary::open(STAND_IN_VENDORS));
  const targets::LiveUse use({.pci_address = "00000000:01:00.0"});
  EXPECT_EQ(use.read(), "GPU 97%, 1.5 of 4.0 GB");
  setenv("FAULT", "load", 1);
  EXPECT_EQ(use.read(), "GPU 1.5 of 4.0 GB");
  unsetenv("FAULT");
  EXPECT_EQ(targets::LiveUse({.pci_address = "00000000:02:00.0"}).read(), "");
  EXPECT_EQ(targets::LiveUse({.id = "cpu"}).read(), "");
}

}  // namespace
}  // namespace stanpede
