#include "analysis/remarks.hpp"

#include "analysis/cost.hpp"
#include "analysis/trip_counts.hpp"

namespace stanpede::analysis {

Remark remark_on(const ir::Stmt& stmt, Remark::Kind kind, std::string cause) {
  return {kind, stmt.line, std::move(cause), cost_of(stmt) * frequency(stmt.parent, nullptr)};
}

Remark remark_on(const ir::Stmt& stmt, Remark::Kind kind, const Obstacle& obstacle) {
  Remark remark = remark_on(stmt, kind, describe(obstacle));
  if (obstacle.stmt->line > 0) remark.line = obstacle.stmt->line;
  return remark;
}

}  // namespace stanpede::analysis
