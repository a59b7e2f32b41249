// A fit as one HTML page, which needs nothing else. This side gathers the figures, and page/ draws them.
#pragma once

#include <string>
#include <vector>

#include "fitting/output/fit_notes.hpp"
#include "io/chain_reader.hpp"

namespace stanpede::report {

struct ReportOptions {
  fitting::FitNotes notes;
  std::vector<std::string> plotted;  // "theta" or "theta[7]": plotted even if a large fit has many worse
  fitting::Spelling spelling = fitting::Spelling::Flags;
  int threads = 1;
};

struct Report {
  std::string html;
  fitting::Verdict verdict;
};

// Reads the draws once, in bounded memory.
Report make_report(io::ChainReaders chains, const ReportOptions& options);

// Whether a file begins as our pages do.
bool is_report(const std::string& path);

}  // namespace stanpede::report
