// The samples are the fuzzer's seeds, and what it has found. A name starts with what the reader must do.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "fuzz/readers.hpp"

namespace stanpede::fuzz {

TEST(Samples, AreAcceptedOrRefusedAsTheirNamesSay) {
  for (const auto& [name, read] : readers()) {
    for (const auto& entry : std::filesystem::directory_iterator("samples/" + name)) {
      std::ifstream file(entry.path(), std::ios::binary);
      const std::string bytes(std::istreambuf_iterator<char>(file), {});
      EXPECT_EQ(read(bytes), entry.path().filename().string().starts_with("accept")) << entry.path();
    }
  }
}

}  // namespace stanpede::fuzz
