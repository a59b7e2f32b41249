#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <random>
#include <sstream>
#include <thread>

#include "io/arrow_reader.hpp"
#include "io/arrow_writer.hpp"
#include "io/csv_writer.hpp"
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

// Both have two scalars and y[101], where y[k] is the parity of k.
TEST_F(Arrow, ReadsFormatTwoWithCompression) {
  for (const auto& [sample, rows] :
       {std::pair("samples/format-2-zstd-columns.arrow", 400), {"samples/format-2-zstd-lists.arrow", 50}}) {
    const std::vector<Reals> columns = read_all(ArrowReader(sample));
    ASSERT_EQ(columns.size(), 103);
    EXPECT_EQ(columns[101], Reals(rows, 0));
    EXPECT_EQ(columns[102], Reals(rows, 1));
  }
}

// A scalar, a vector of counts below `bound` (or of reals, if that is 0), and another scalar.
struct WideTable {
  WideTable(int width, int rows, int bound) : columns(width + 2, Reals(rows)) {
    for (int k = 1; k <= width; ++k) names.push_back("y." + std::to_string(k));
    names.emplace_back("last");
    std::mt19937 random(width);
    for (Reals& column : columns) {
      const bool is_real = bound == 0 || &column == &columns.front() || &column == &columns.back();
      for (double& value : column) value = is_real ? random() / 7e9 : random() % bound;
    }
    columns[2][1] = HUGE_VAL;
  }

  // In short batches, as a slow chain has them.
  void write(ChainWriter&& writer) const {
    Reals row(columns.size());
    for (size_t i = 0; i < columns[0].size(); ++i) {
      for (size_t k = 0; k < row.size(); ++k) row[k] = columns[k][i];
      writer.write_row(row);
    }
    writer.write_comments(timing_comments(1.25, 0.5));
    writer.flush();
    writer.compact();
  }

  std::vector<std::string> names = {"lp__"};
  std::vector<Reals> columns;
};

TEST_F(Arrow, EndsSmallerThanCsvAndCanBeCopied) {
  for (const auto& [width, rows, bound, has_lists] :
       std::vector<std::tuple<int, int, int, bool>>{{900, 3, 0, true},
                                                    {900, 3, 2, true},
                                                    {5000, 40, 10, true},
                                                    {300, 100, 2, true},
                                                    {300, 40, 0, false},
                                                    {200, 500, 10, false},
                                                    {40, 4200, 2, false}}) {
    SCOPED_TRACE(testing::Message() << width << " by " << rows);
    const ScratchFolder files;
    const std::string binary = files.path("chain.arrow");
    const WideTable table(width, rows, bound);
    table.write(CsvWriter(files.path("chain.csv"), "", table.names));
    table.write(ArrowWriter(binary, "", table.names, 0, arrow_layout_for(table.names.size(), rows)));
    EXPECT_LT(bytes_of(binary).size(), bytes_of(files.path("chain.csv")).size());
    EXPECT_THAT(list_folder(files.path()), ElementsAre("chain.csv", "chain.arrow"));
    EXPECT_EQ(ArrowReader(binary).fields().size(), has_lists ? 3 : width + 2);
    EXPECT_EQ(ArrowReader(binary).facts().warmup_seconds, 1.25);
    Reals block(rows * table.names.size());
    for (const ArrowLayout layout : {ArrowLayout::Columns, ArrowLayout::Lists}) {
      ArrowWriter(path, "", table.names, 0, layout).copy_rows(binary, rows);
      ArrowReader(path).read_block(0, rows, 0, block);
      for (size_t k = 0; k < table.columns.size(); ++k)
        ASSERT_EQ(Reals(&block[k * rows], &block[k * rows] + rows), table.columns[k]);
      remove_file(path);
    }
  }
}

TEST_F(Arrow, RefusesDamageToCompressedFilesByName) {
  const std::string sound = bytes_of("samples/format-2-zstd-lists.arrow");
  write_file(path, sound);
  int refusals = 0;
  for (size_t place = 0; place < sound.size(); ++place) {
    std::string damaged = sound;
    damaged[place] ^= '\xA5';
    overwrite_part_of_file(path, 0, damaged);
    try {
      ArrowReader reader(path);
      Reals block(reader.draws() * reader.columns().size());
      if (reader.draws() > 0) reader.read_block(0, reader.draws(), 0, block);
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), HasSubstr("chain.arrow"));
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 100);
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
    overwrite_part_of_file(path, 0, damaged);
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
