#include "analysis/remarks.hpp"

#include "analysis/cost.hpp"
#include "analysis/trip_counts.hpp"

namespace stanpede::analysis {

Remark remark_on(const ir::Stmt& stmt, Remark::Kind kind, std::string cause) {
  return {kind, stmt.line, std::move(cause), cost_of(stmt) * frequency(stmt.parent, nullptr)};
}

}  // namespace stanpede::analysis
