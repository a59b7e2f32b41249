#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <sstream>
#include <thread>

#include "io/arrow_reader.hpp"
#include "io/arrow_writer.hpp"
#include "io/run_record.hpp"
#include "io/scratch_folder.hpp"

namespace stanpede::io {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Reals = std::vector<double>;

const std::vector<std::string> kColumns = {"lp__", "b.1", "b.2"};

Reals row_at(int i) { return {-1.0 * i, 1.0 / i, 1e300 * i}; }

std::string bytes_of(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

// One column at a time.
std::vector<Reals> read_all(ChainReader&& reader) {
  std::vector<Reals> columns(reader.columns().size(), Reals(reader.draws()));
  for (Reals& column : columns) reader.read_columns(std::array{std::span(column)});
  return columns;
}

class Arrow : public testing::Test {
 protected:
  // In batches of 8 rows.
  ArrowWriter write(int rows, std::string_view comments = "# seed = 7\n") const {
    ArrowWriter writer(path, comments, kColumns, 0);
    for (int i = 1; i <= rows; ++i) writer.write_row(row_at(i));
    return writer;
  }

  void expect_rows(int first, int last) const {
    const std::vector<Reals> columns = read_all(ArrowReader(path));
    ASSERT_EQ(columns[0].size(), last + 1 - first);
    for (int i = 0; first + i <= last; ++i) {
      EXPECT_EQ((Reals{columns[0][i], columns[1][i], columns[2][i]}), row_at(first + i));
    }
  }

  ScratchFolder folder;
  std::string path = folder.path("chain.arrow");
};

// Files of this format are in users' hands. A new format gets a new sample, and the reader keeps this one.
TEST_F(Arrow, ReadsFormatOne) {
  ArrowReader reader("samples/format-1.arrow");
  EXPECT_THAT(reader.columns(), ElementsAre("lp__", "accept_stat__", "half", "y.1", "y.2"));
  EXPECT_EQ(reader.facts().text("stanpede_device"), "cpu");
  EXPECT_EQ(reader.facts().count("seed"), 7);
  const std::vector<Reals> columns = read_all(std::move(reader));
  EXPECT_EQ(columns[2], Reals(3, 0.5));
  EXPECT_EQ(columns[3], Reals(3, 1.0 / 3));
  EXPECT_EQ(columns[4], Reals(3, -HUGE_VAL));
}

TEST_F(Arrow, ReadsFormatTwo) {
  ArrowReader reader("samples/format-2.arrow");
  ASSERT_EQ(reader.columns().size(), 1007);
  EXPECT_THAT(std::span(reader.columns()).first(6),
              ElementsAre("lp__", "accept_stat__", "half", "m.1.1", "m.2.1", "m.1.2"));
  EXPECT_EQ(reader.columns().back(), "y.1000");
  const std::vector<Reals> columns = read_all(std::move(reader));
  EXPECT_EQ(columns[2], Reals(2, 0.5));
  EXPECT_EQ(columns[4], Reals(2, 21));
  EXPECT_EQ(columns.back(), Reals(2, 1000));
}

TEST_F(Arrow, ListsOnlyWhatHasAnArraysNames) {
  const std::vector<std::string> names = {"a.1.1", "a.2.1", "z.real", "z.imag", "b.2",
                                          "c.1.1", "c.1.2", "c.2.1",  "c.2.2",  "t:1.1"};
  std::vector<std::string> found;
  for (const ArrowField& field : arrow_fields(names, ArrowLayout::Lists)) found.push_back(field.name);
  EXPECT_THAT(found, ElementsAre("a", "z.real", "z.imag", "b.2", "c.1.1", "c.1.2", "c.2.1", "c.2.2", "t:1"));
}

TEST_F(Arrow, ListsAreSkippedCutAndCopiedAsColumnsAre) {
  ArrowWriter lists(path, "# save_warmup = true\n# num_warmup = 3\n", kColumns, 0, ArrowLayout::Lists);
  for (int i = 1; i <= 21; ++i) lists.write_row(row_at(i));
  lists.flush();
  expect_rows(4, 21);
  EXPECT_THAT(read_all(ArrowReader(path, LeadingRows::Skip, 9))[2], ElementsAre(4e300, 1e300 * 13));
  lists.cut(19, "# save_warmup = true\n# num_warmup = 3\n");
  expect_rows(4, 19);
  int rows = 19;
  for (const ArrowLayout layout : {ArrowLayout::Lists, ArrowLayout::Columns, ArrowLayout::Lists}) {
    const std::string from = std::exchange(path, path + "+");
    ArrowWriter(path, "", kColumns, 0, layout).copy_rows(from, --rows);
    expect_rows(1, rows);
  }
}

TEST_F(Arrow, KeepsRowsSettingsAndTimes) {
  ArrowWriter writer = write(21);
  writer.write_comments(timing_comments(1.25, 0.5));
  writer.flush();
  expect_rows(1, 21);
  const ChainReaders readers = open_chains({folder.path()});
  EXPECT_EQ(readers.at(0)->facts().count("seed"), 7);
  EXPECT_EQ(readers.at(0)->facts().warmup_seconds, 1.25);
  EXPECT_EQ(readers.at(0)->facts().sampling_seconds, 0.5);
}

TEST_F(Arrow, LeavesOutSavedWarmup) {
  write(21, "# save_warmup = true\n# num_warmup = 10\n").flush();
  expect_rows(11, 21);
  EXPECT_EQ(ArrowReader(path, LeadingRows::Keep).draws(), 21);
}

TEST_F(Arrow, StridesAcrossBatchesAndScansEveryDraw) {
  write(21, "# save_warmup = true\n# num_warmup = 2\n").flush();
  EXPECT_THAT(read_all(ArrowReader(path, LeadingRows::Skip, 5))[0], ElementsAre(-3, -8, -13, -18));
  EXPECT_THAT(read_all(ArrowReader(path, LeadingRows::Skip, 18))[0], ElementsAre(-3, -21));
  Reals scanned;
  ArrowReader(path, LeadingRows::Skip, 5).scan_column(1, [&](double value) { scanned.push_back(value); });
  EXPECT_EQ(scanned, read_all(ArrowReader(path))[1]);
}

TEST_F(Arrow, IsCutWithinABatchOrBetweenTwo) {
  ArrowWriter writer = write(21);
  for (const int rows : {19, 16, 3}) {
    writer.cut(rows, "# seed = 8\n");
    expect_rows(1, rows);
  }
  EXPECT_EQ(ArrowReader(path).facts().count("seed"), 8);
}

TEST_F(Arrow, ShowsASlowChainsRowsWithoutABatchForEach) {
  ArrowWriter writer = write(2);
  std::this_thread::sleep_for(std::chrono::milliseconds(1050));
  writer.write_row(row_at(3));
  expect_rows(1, 3);
  writer.write_row(row_at(4));
  writer.flush();
  const std::string slow = bytes_of(path);
  remove_file(path);
  write(4).flush();
  EXPECT_EQ(slow, bytes_of(path));
}

TEST_F(Arrow, GivesTheWholeBatchesOfAFileThatWasCutShort) {
  write(24);
  int rows = 24;
  for (size_t size = bytes_of(path).size(); rows > 0; size -= 5) {
    truncate_file(path, size);
    const int left = ArrowReader(path).draws();
    ASSERT_TRUE(left == rows || left == rows - 8) << size;
    expect_rows(1, rows = left);
  }
}

TEST_F(Arrow, RefusesDamageByName) {
  write(8);
  const std::string sound = bytes_of(path);
  int refusals = 0;
  for (size_t place = 0; place < sound.size(); ++place) {
    std::string damaged = sound;
    damaged[place] ^= '\xA5';
    write_file(path, damaged);
    try {
      read_all(ArrowReader(path));
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), HasSubstr("chain.arrow"));
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 100);
}

TEST_F(Arrow, RefusesALaterFormat) {
  write(8);
  std::string bytes = bytes_of(path);
  bytes[bytes.rfind(std::string("\1\0\0\0"
                                "1",
                                5),
                    bytes.find("stanpede_format")) +
        4] = '3';
  write_file(path, bytes);
  EXPECT_THAT([&] { ArrowReader{path}; }, ThrowsMessage<InputError>(HasSubstr("has format '3'")));
}

TEST_F(Arrow, NeverReplacesAFile) {
  write_file(path, "precious");
  EXPECT_THROW(write(1), InputError);
  EXPECT_EQ(bytes_of(path), "precious");
}

}  // namespace
}  // namespace stanpede::io
