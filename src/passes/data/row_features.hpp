// What a map's body takes from each row of the data, and how the terms that it adds depend on that.
#pragma once

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "analysis/uses.hpp"
#include "passes/data/row_summary.hpp"

namespace stanpede::passes {

// A value that follows from the data, the row, and the indexes of some loops within the map.
struct Feature {
  const ir::Value* value;
  std::vector<const ir::Stmt*> loops;
  // Rows merge only if their keys are equal. The terms are polynomials in the other features.
  bool is_key = false;

  std::vector<int> dims() const;
  int width() const;
};

enum class FeatureSet : uint8_t { Keys, Others };

class RowFeatures {
 public:
  RowFeatures(const ir::Stmt& map, const analysis::Uses& uses);

  // False if an iteration depends on its index in some other way. The rest then means nothing.
  bool are_all_that_varies() const { return complete_; }
  const std::vector<Feature>& all() const { return features_; }
  // False for the statements that are features, or only lead to them.
  bool is_computed(const ir::Stmt& stmt) const { return computed_.contains(&stmt); }
  int width(FeatureSet set) const;
  // The columns of the keys, or of the other features, in order.
  Table tabulate(const std::vector<int>& rows, FeatureSet set) const;

  // In the features that are not keys. An acc has the greatest of its terms'.
  int degree(const ir::Value* value) const;
  Factors factors() const;

 private:
  // How a value follows from the data, if it does.
  struct Origin {
    bool is_data = false;
    bool by_row = false;
    std::vector<const ir::Stmt*> loops;
  };

  using Sources = std::set<int>;  // of features
  struct Polynomial {
    int degree = 0;
    Sources sources;
    Sources multipliers;  // if these were keys, the degree would be lower
  };

  const Origin& origin(const ir::Value* value);
  bool is_feature(const ir::Value* value);
  void collect(const ir::Block& block);
  void need(const ir::Values& values);

  void find_degrees();
  void visit(const ir::Block& block);
  void visit(const ir::Stmt& stmt);
  void visit_product(const ir::Stmt& stmt);
  void include(const ir::Value* sum, const ir::Value* term);
  void make_keys(const Sources& sources);
  void make_keys(const ir::Values& values);
  bool only_tests_finiteness(const ir::Stmt& stmt) const;
  bool may_vary_by_row(const ir::Value* value);
  bool runs_alike_for_all_rows(const ir::Stmt& add_to);

  const ir::Stmt& map_;
  const analysis::Uses& uses_;
  bool complete_ = true;
  std::vector<Feature> features_;
  std::unordered_map<const ir::Value*, Origin> origins_;
  std::unordered_set<const ir::Value*> needed_;
  std::unordered_set<const ir::Stmt*> computed_;
  std::unordered_map<const ir::Value*, bool> varying_;

  std::unordered_map<const ir::Value*, Polynomial> polynomials_;  // of a degree above 0
  bool has_new_keys_ = false;
  Sources surplus_;  // to become keys, since some degree is above 2
  int highest_degree_ = 0;
  bool keys_multiply_ = false;
};

}  // namespace stanpede::passes
