// What a test asks of the system on which it runs.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

namespace stanpede {

inline void set_environment(const char* name, const std::string& value) {
#ifdef _WIN32
  _putenv_s(name, value.c_str());
#else
  setenv(name, value.c_str(), 1);
#endif
}

// As GTEST_SKIP, from any depth.
[[noreturn]] inline void skip_test(const char* reason) {
  [&] { GTEST_SKIP() << reason; }();
  throw ::testing::AssertionException({::testing::TestPartResult::kSkip, __FILE__, __LINE__, reason});
}

}  // namespace stanpede
