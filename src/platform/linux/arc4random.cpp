// Debian's LLVM calls this, which glibc has only from 2.36 on. The build for Arm runs on 2.34.
#include <cstdint>
#include <cstdlib>
#include <random>

#if defined(__aarch64__) && !__GLIBC_PREREQ(2, 36)
extern "C" uint32_t arc4random() { return std::random_device()(); }
#endif
