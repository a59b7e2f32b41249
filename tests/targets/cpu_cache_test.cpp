#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "io/scratch_folder.hpp"
#include "platform/cache.hpp"

namespace stanpede {
namespace {

namespace fs = std::filesystem;

class CacheTest : public testing::Test {
 protected:
  // Whether the cache had to compile. Either way, it must give the right contents.
  static bool compiles(const Cache& cache, const std::string& target, const std::string& code) {
    bool compiled = false;
    std::string contents = target + '\0' + code;
    auto compile = [&] {
      compiled = true;
      return contents;
    };
    EXPECT_EQ(cache.get(target, code, compile), contents);
    return compiled;
  }
  std::vector<fs::path> entries() const {
    return {fs::directory_iterator(folder_), fs::directory_iterator()};
  }

  ScratchFolder scratch_;
  std::string root_ = scratch_.path();
  std::string folder_ = root_ + "/nested/cache";
};

TEST_F(CacheTest, KeysByTargetAndCode) {
  Cache cache(folder_);
  EXPECT_TRUE(compiles(cache, "ab", "c"));
  EXPECT_TRUE(compiles(cache, "a", "bc"));
  EXPECT_TRUE(compiles(cache, "ab", "d"));
  EXPECT_FALSE(compiles(Cache(folder_), "ab", "c"));
  EXPECT_EQ(entries().size(), 3);
}

#ifndef _WIN32  // Wine does not keep access control lists
TEST_F(CacheTest, IsPrivateAndDistrustsSharedEntries) {
  Cache cache(folder_);
  compiles(cache, "cpu", "code");
  fs::path entry = entries().at(0);
  EXPECT_EQ(fs::status(folder_).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(entry).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  fs::permissions(entry, fs::perms::others_write, fs::perm_options::add);
  EXPECT_TRUE(compiles(cache, "cpu", "code"));
}

TEST_F(CacheTest, KeepsToItsOwnPartOfASharedFolder) {
  Cache cache(folder_);
  compiles(cache, "cpu", "code");
  fs::permissions(folder_, fs::perms::all);
  EXPECT_TRUE(compiles(cache, "cpu", "code"));
  EXPECT_FALSE(compiles(cache, "cpu", "code"));
  const fs::path own = folder_ + "/stanpede-" + std::to_string(geteuid());
  EXPECT_EQ(fs::status(own).permissions(), fs::perms::owner_all);

  fs::permissions(own, fs::perms::all);
  EXPECT_FALSE(cache.can_keep());
  EXPECT_TRUE(compiles(cache, "cpu", "code"));
}

TEST_F(CacheTest, IgnoresWhatIsNoPlainFileOfItsUser) {
  Cache cache(folder_);
  compiles(cache, "cpu", "code");
  const fs::path entry = entries().at(0);
  if (chown(entry.c_str(), geteuid() + 1, -1) == 0) EXPECT_TRUE(compiles(cache, "cpu", "code"));
  fs::rename(entry, root_ + "/elsewhere");
  fs::create_symlink(root_ + "/elsewhere", entry);
  EXPECT_TRUE(compiles(cache, "cpu", "code"));
  fs::remove(entry);
  fs::create_directory(entry);
  EXPECT_TRUE(compiles(cache, "cpu", "code"));
  EXPECT_EQ(entries().size(), 1);
}
#endif

TEST_F(CacheTest, ReplacesDamagedEntries) {
  Cache cache(folder_);
  compiles(cache, "cpu", "code");
  fs::path entry = entries().at(0);
  for (auto size = fs::file_size(entry); size-- > 0;) {
    std::fstream(entry, std::ios::in | std::ios::out | std::ios::binary)
        .seekp(static_cast<std::streamoff>(size))
        .put('?');
    EXPECT_TRUE(compiles(cache, "cpu", "code")) << "changed byte " << size;
    fs::resize_file(entry, size);
    EXPECT_TRUE(compiles(cache, "cpu", "code")) << "cut to " << size;
  }
  EXPECT_FALSE(compiles(cache, "cpu", "code"));
}

TEST_F(CacheTest, IgnoresAnEntryUnderAnotherName) {
  Cache cache(folder_);
  compiles(cache, "cpu", "one");
  compiles(cache, "cpu", "two");
  std::vector<fs::path> both = entries();
  fs::copy_file(both[0], both[1], fs::copy_options::overwrite_existing);
  EXPECT_EQ(compiles(cache, "cpu", "one") + compiles(cache, "cpu", "two"), 1);
}

TEST_F(CacheTest, WorksWithoutAWritableFolder) {
  std::ofstream(root_ + "/nested") << "a file in the way";
  for (const std::string& folder : {folder_, std::string()}) {
    EXPECT_TRUE(compiles(Cache(folder), "cpu", "code"));
    EXPECT_TRUE(compiles(Cache(folder), "cpu", "code"));
  }
}

TEST_F(CacheTest, DropsTheStalestEntriesAndNothingElse) {
  Cache cache(folder_, 1 << 20);
  auto code = [](char letter) { return std::string(200'000, letter); };
  compiles(cache, "cpu", code('a'));
  compiles(cache, "cpu", code('b'));
  std::ofstream(folder_ + "/notes.txt") << "mine";
  for (const fs::path& path : entries()) {
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
  }
  EXPECT_FALSE(compiles(cache, "cpu", code('a')));
  compiles(cache, "cpu", code('c'));
  EXPECT_EQ(entries().size(), 3);
  EXPECT_TRUE(fs::exists(folder_ + "/notes.txt"));
  EXPECT_FALSE(compiles(cache, "cpu", code('a')));
  EXPECT_TRUE(compiles(cache, "cpu", code('b')));
}

}  // namespace
}  // namespace stanpede
