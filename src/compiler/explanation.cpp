#include "compiler/explanation.hpp"

#include <algorithm>
#include <iterator>

#include "compiler/compiler.hpp"
#include "compiler/notes.hpp"

namespace stanpede::compiler {

void explain(const syntax::Program& program, Pipeline density,
             std::span<const std::shared_ptr<targets::Device>> devices, targets::Points points,
             Explanation& explanation) {
  density.optimise_density();
  describe_division(density.program(), explanation.division);

  const int shards = explanation.division.shards;
  if (Demand& demand = explanation.job.demand; demand.statements == 0)
    demand = Gradient(density, {0, shards}).demand();
  analysis::Remarks remarks;
  density.collect(remarks);
  std::set<Note> notes;
  for (int k = 0; k < std::ssize(devices); ++k) {
    const targets::Target target = devices[k]->target();
    Pipeline gradient = density.gradient(target, {k % shards, shards});
    Backdrop backdrop{work_of(density.program()) / shards, work_of(gradient.program())};
    ir::Program code = gradient.finish(target);
    backdrop.parallel_runs = parallel_runs_of_loops(code);
    targets::Inspection inspection = devices[k]->inspect(std::move(code), points);
    std::ranges::move(inspection.kernels, std::back_inserter(explanation.kernels));
    std::ranges::move(inspection.remarks, std::back_inserter(remarks));
    notes.merge(put_in_words(remarks, program, backdrop));
    remarks.clear();
  }
  explanation.notes.assign(notes.begin(), notes.end());
  if (!points.empty()) explanation.profiles = time_profiles(program, explanation.kernels);
}

}  // namespace stanpede::compiler
