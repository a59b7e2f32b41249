#include "targets/gpu/codegen/translation.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "targets/gpu/codegen/dialect.hpp"
#include "targets/gpu/codegen/group_writer.hpp"
#include "targets/gpu/passes/algebra.hpp"
#include "targets/gpu/passes/repeated_loops.hpp"
#include "targets/gpu/passes/scatters.hpp"

namespace stanpede::targets::gpu {
namespace {

using ir::Op;

constexpr double kLongSequence = 4000;
// In statements. So much code with no loop around it is unrolled algebra, which needs all the registers it
// can get.
constexpr size_t kLongBody = 1000;

// What a phase takes from outside, and what it changes.
struct Needs {
  ValueSet uses;
  ValueSet makes;
  ValueSet writes;
};

// What a repeated loop goes on with: whether to go on, and then the carries.
struct Handover {
  ir::Stmt* loop;
  ir::Values values;
};

// Enough for the longest map that the group shares out.
int threads_for(const Phase& phase, const Machine& machine) {
  const auto suits_warp = [](const ir::Stmt* map) { return repeats_only_short_maps(*map); };
  if (phase.kind == Phase::Kind::Groups && std::ranges::all_of(phase.stmts, suits_warp))
    return std::min(kWarp, machine.width);
  int64_t longest = kWarp;
  for (ir::Stmt* stmt : phase.stmts) {
    ir::walk(*stmt, [&](ir::Stmt& inner) {
      if (inner.mapping == ir::Mapping::Group)
        longest = std::max(longest, iterations_of(perfect_nest(inner)));
    });
  }
  int most = phase.kind == Phase::Kind::Chain ? machine.width : std::max(1, machine.width / 2);
  // A group that holds a recurrence mostly waits for one thread. Narrow groups can all do that at once.
  for (size_t m = 0; phase.kind == Phase::Kind::Groups && m < phase.stmts.size(); ++m) {
    if (sequence_length(perfect_nest(*phase.stmts[m]).back()->body()) < kLongSequence) continue;
    const int64_t resident = int64_t{2} * machine.width * machine.units;
    while (most > kWarp && int64_t{most} * phase.groups[m] * machine.tile > resident) most /= 2;
  }
  return std::min<uint64_t>(std::bit_ceil(uint64_t(longest)), most);
}

class RegionWriter {
 public:
  RegionWriter(const Region& region, const Machine& machine, Translation& result)
      : region_(region),
        machine_(machine),
        result_(result),
        resources_{region.buffers, result.data, result.sites, region.tile, {}, machine.has_float64} {
    for (size_t k = 0; k < region.phases.size(); ++k) needs_.push_back(needs_of(k));
  }

  void write() {
    RegionCode code{.tile = region_.tile,
                    .input_bytes = bytes_of(region_.pinned_input.length),
                    .output_bytes = bytes_of(region_.pinned_output.length + 1)};
    if (!region_.exits.empty()) overlay_buffers_of_blocks();
    std::string text;
    for (size_t k = 0; k < region_.phases.size(); ++k) {
      Kernel& kernel = code.kernels.emplace_back(shape_of(k));
      if (region_.phases[k].kind == Phase::Kind::Algebra) {
        for (const ir::Stmt* stmt : region_.phases[k].stmts) kernel.calls.push_back(located(*stmt));
      } else {
        text += write_kernel(k, kernel);
      }
    }
    if (region_.has_copying_phases)
      code.in_place = {start_of(region_.inputs[0]), start_of(region_.outputs[0])};
    code.work_bytes = resources_.arena.bytes();
    result_.source +=
        fmt::format("\n#undef WORK_LENGTH\n#define WORK_LENGTH {}\n{}", elements_in(code.work_bytes), text);
    result_.regions.push_back(std::move(code));
  }

 private:
  // What just one basic block uses is dead when that block ends.
  void overlay_buffers_of_blocks() {
    ValueMap<std::set<int>> users;
    for (size_t k = 0; k < needs_.size(); ++k) {
      for (ir::Value* value : needs_[k].uses) users[value].insert(region_.phases[k].block);
    }
    std::vector<ValueMap<int64_t>> own(region_.exits.size() + 1);
    for (const auto& [value, blocks] : users) {
      if (value->is(Op::Alloc) && blocks.size() == 1 && !region_.buffers.has_aliases(value))
        own[*blocks.begin()][value] = room_for(value, 1, region_.buffers);
    }
    resources_.arena.overlay(own);
  }

  int64_t start_of(ir::Value* buffer) {
    return resources_.arena.index_of(buffer, room_for(buffer, 1, resources_.buffers));
  }

  bool ends_loop(size_t k) const {
    return region_.phases[k].loop != nullptr && region_.phases[k + 1].loop != region_.phases[k].loop;
  }

  // A repeated loop keeps its carries in the places of its results.
  std::vector<Handover> handovers_of(size_t k) const {
    std::vector<Handover> handovers;
    for (ir::Stmt* loop : region_.phases[k].started_loops) handovers.push_back({loop, loop->operands});
    if (ir::Stmt* loop = region_.phases[k].loop; ends_loop(k))
      handovers.push_back({loop, loop->body().yields});
    return handovers;
  }

  Needs needs_of(size_t k) const {
    Needs needs;
    for (ir::Stmt* stmt : region_.phases[k].stmts) {
      const Usage usage = resources_.buffers.usage_of(*stmt);
      for (ir::Value* value : usage.uses) {
        if (!needs.makes.contains(value)) needs.uses.insert(value);
      }
      needs.makes.insert(stmt->results.begin(), stmt->results.end());
      needs.writes.merge(resources_.buffers.writes(usage));
    }
    for (const Handover& handover : handovers_of(k)) {
      for (ir::Value* value : handover.values) {
        if (!value->is_constant() && !needs.makes.contains(value)) needs.uses.insert(value);
      }
    }
    if (ir::Value* exit = region_.phases[k].exit; exit != nullptr && !needs.makes.contains(exit))
      needs.uses.insert(exit);
    return needs;
  }

  int phases_using(ir::Value* value) const {
    return std::ranges::count_if(needs_, [&](const Needs& needs) { return needs.uses.contains(value); });
  }

  bool is_computed(ir::Value* value) const {
    return std::ranges::any_of(needs_, [&](const Needs& needs) { return needs.makes.contains(value); });
  }

  // With no data to share among chains, a warp had better cross the bus in one long piece.
  bool only_copies(size_t k) const {
    const ValueSet& uses = needs_[k].uses;
    const auto is_pinned = [&](ir::Value* value) {
      return region_.pinned_input.offsets.contains(value) || region_.pinned_output.offsets.contains(value);
    };
    return std::ranges::any_of(uses, is_pinned) &&
           std::ranges::none_of(uses, [](ir::Value* value) { return value->is(Op::Data); });
  }

  Kernel shape_of(size_t k) const {
    const Phase& phase = region_.phases[k];
    Kernel kernel{fmt::format("region{}_phase{}", result_.regions.size(), k), 1, threads_for(phase, machine_),
                  1};
    if (!phase.groups.empty()) kernel.groups = std::ranges::max(phase.groups);
    if (phase.kind == Phase::Kind::Rows) {
      kernel.thread_count = phase.rows;
      kernel.chains_per_group = only_copies(k) ? 1 : region_.tile;
    }
    for (const ir::Stmt* stmt : phase.stmts) kernel.report.add(*stmt);
    kernel.block = phase.block;
    if (ends_loop(k)) {
      kernel.loop_length = static_cast<int>(std::ranges::count(region_.phases, phase.loop, &Phase::loop));
      kernel.repetitions = repetitions_of(*phase.loop);
    }
    return kernel;
  }

  // More groups hide more of each other's waits, and leave each fewer registers for its private sums.
  int groups_per_unit(const Phase& phase) const {
    if (phase.kind == Phase::Kind::Chain) return 1;
    const bool is_rows = phase.kind == Phase::Kind::Rows;
    if (is_rows && phase.rows * region_.tile == machine_.width &&
        2 * std::ranges::max(phase.groups) <= machine_.units)
      return 1;
    // A tile of one chain: so few groups of four chains all run at once even with more registers.
    int groups =
        is_rows && region_.tile == 1 && 4 * std::ranges::max(phase.groups) <= 3 * machine_.units ? 3 : 4;
    for (size_t m = 0; m < phase.stmts.size(); ++m) {
      if (is_rows) groups = std::min(groups, groups_of_unit_for(sums_through_loop(*phase.stmts[m])));
      if (is_rows && has_long_private_array(*phase.stmts[m])) groups = std::min(groups, 2);
      if (phase.stmts[m]->body().stmts.size() > kLongBody) groups = 1;
      int64_t sums = 0;
      for (ir::Value* partials : resources_.buffers.usage_of(*phase.stmts[m]).privatised)
        sums += resources_.buffers.capacity(partials);
      if (sums > kFewPrivateSumsOfGrid * phase.groups[m]) groups = std::min(groups, 2);
    }
    return groups;
  }

  bool has_long_private_array(const ir::Stmt& map) const {
    constexpr int64_t kLongArray = 24;
    return std::ranges::any_of(map.body().stmts, [&](const ir::Stmt* stmt) {
      return stmt->op == Op::Alloc && resources_.buffers.fits_a_thread(stmt->result()) &&
             resources_.buffers.capacity(stmt->result()) >= kLongArray;
    });
  }

  // The most sums that a thread of the map adds to in one of its own loops.
  int64_t sums_through_loop(ir::Stmt& map) const {
    int64_t most = 0;
    for (ir::Stmt* stmt : map.body().stmts) {
      if (stmt->op != Op::Loop) continue;
      int64_t sums = 0;
      for (ir::Value* acc : resources_.buffers.usage_of(*stmt).adds) {
        if (acc->block == &map.body() && resources_.buffers.fits_a_thread(acc))
          sums += resources_.buffers.capacity(acc);
      }
      most = std::max(most, sums);
    }
    return most;
  }

  AlgebraCall located(const ir::Stmt& stmt) {
    AlgebraCall call = region_.calls.at(&stmt);
    for (size_t k = 0; k < call.matrices.size(); ++k) {
      ir::Value* buffer = buffer_of_matrix(stmt, k);
      Matrix& matrix = call.matrices[k];
      matrix.is_data = buffer->is(Op::Data);
      matrix.offset +=
          matrix.is_data ? elements_in(result_.data.offset_of(buffer->def->data)) : start_of(buffer);
    }
    return call;
  }

  std::string write_kernel(size_t k, const Kernel& kernel) {
    const Phase& phase = region_.phases[k];
    ThreadWriter thread(resources_);
    GroupWriter group(resources_.buffers, thread, kernel.thread_count, kernel.chains_per_group);
    thread.outline_math_if_long(phase.stmts, kernel.name);
    write_start(k, thread.code);
    for (ir::Value* value : needs_[k].uses) declare(value, k, thread, group);
    if (ends_loop(k) || phase.exit != nullptr)
      thread.code.line("BARRIER;");  // all have read what this kernel will overwrite
    if (phase.kind == Phase::Kind::Chain) {
      thread.escapable({}, [&] {
        group.write_chain(phase.stmts);
        write_spills(k, thread.code);
      });
    }
    for (size_t m = 0; m < phase.groups.size(); ++m)
      group.write_grid(*phase.stmts[m], phase.kind, phase.groups[m]);
    write_end(k, thread.code);

    return fmt::format("\n{}KERNEL({}, {}) {}(PARAMETERS) {{\n{}{}{}}}\n", thread.functions.text(),
                       kernel.thread_count * kernel.chains_per_group, groups_per_unit(phase), kernel.name,
                       group.shared_declarations(), thread.private_arrays.text(), thread.code.text());
  }

  // A thread does no work once `failure` is set. What another group of this kernel sets must not count, or
  // the site that is reported would depend on timing.
  void write_start(size_t k, Code& code) {
    code.line("const int chain = BLOCK_X * CHAINS_IN_TILE + CHAIN_IN_TILE;");
    code.line("const i64 home = (i64)(chain / {0}) * WORK_LENGTH * {0} + chain % {0};", region_.tile);
    code.line("GLOBAL int* flag = (GLOBAL int*)(work + home);");
    if (k == 0) code.line("if (BLOCK_Y == 0 && THREAD_INDEX == 0) *flag = NO_FAILURE;");
    code.line("int failure = chain < chains{} ? NO_FAILURE : -1;",
              k == 0 ? "" : fmt::format(" && *flag >= {}", result_.sites.size()));
    if (const int block = region_.phases[k].block; block > 0)
      code.line("if (flag[1] != {}) failure = -1;", block);
    if (ir::Stmt* loop = region_.phases[k].loop) code.line("if (!{}) failure = -1;", goes_on(*loop));
  }

  void write_end(size_t k, Code& code) {
    const bool is_chain = region_.phases[k].kind == Phase::Kind::Chain;
    const bool is_last = k + 1 == region_.phases.size();
    if (is_chain && k == 0) code.line("BARRIER;");
    code.line("if (failure >= 0 && failure != NO_FAILURE) ATOMIC_MIN(flag, failure);");
    if (ends_loop(k)) {
      code.line("BARRIER;");
      code.line(
          "if (THREAD_INDEX == 0 && chain < chains && *(volatile GLOBAL int*)flag != NO_FAILURE) {} = 0;",
          goes_on(*region_.phases[k].loop));
    }
    if (region_.phases[k].exit != nullptr) write_exit(code);
    if (!is_last) return;
    if (is_chain) code.line("BARRIER;");
    code.line(
        "if (BLOCK_Y == 0 && THREAD_INDEX == 0 && chain < chains) *(GLOBAL int*)({}) = *(volatile GLOBAL "
        "int*)flag;",
        output_at(region_.pinned_output.length));
  }

  // Tells the host which block the chain waits for. One that has failed waits for none.
  void write_exit(Code& code) {
    code.line("BARRIER;");
    code.open("if (THREAD_INDEX == 0 && chain < chains)");
    code.line("GLOBAL int* status = (GLOBAL int*)({});", output_at(region_.pinned_output.length));
    code.line("const int site = *(volatile GLOBAL int*)flag;");
    code.line("if (site != NO_FAILURE) flag[1] = {};", region_.exits.size() + 1);
    code.line("status[0] = site;");
    code.line("status[1] = flag[1];");
    code.close();
  }

  std::string output_at(int64_t offset) const {
    return fmt::format("output + (i64)chain * {} + {}", region_.pinned_output.length + 1, offset);
  }

  // Where a value waits for the kernels after the one that computes it.
  std::string spill_of(ir::Value* value, const char* memory) {
    return fmt::format("*(GLOBAL {}*)({} + home + {})", variable_type(value), memory,
                       resources_.arena.index_of(value, 1) * region_.tile);
  }

  // Its place is that of the loop's first argument, which has no other use for one.
  std::string goes_on(const ir::Stmt& loop) {
    return fmt::format("*(GLOBAL int*)(work + home + {})",
                       resources_.arena.index_of(loop.body().args[0], 1) * region_.tile);
  }

  // The result that a value shares its place with, if it is a carry or a result of a repeated loop.
  static ir::Value* loop_result_for(ir::Value* value) {
    const ir::Stmt* maker = value->def != nullptr ? value->def : value->block->owner;
    return maker != nullptr && is_repeated(*maker) ? maker->results[value->position] : nullptr;
  }

  void write_spills(size_t k, Code& code) {
    if (ir::Value* exit = region_.phases[k].exit)
      code.line("if (THREAD_INDEX == 0) flag[1] = {};", name_of(exit));
    for (const auto& [loop, values] : handovers_of(k)) {
      code.line("if (THREAD_INDEX == 0) {} = {};", goes_on(*loop), name_of(values[0]));
      for (ir::Value* result : loop->results)
        code.line("if (THREAD_INDEX == 0) {} = {};", spill_of(result, "work"),
                  name_of(values[result->position + 1]));
    }
    for (ir::Value* value : needs_[k].makes) {
      if (phases_using(value) > 0)
        code.line("if (THREAD_INDEX == 0) {} = {};", spill_of(value, "work"), name_of(value));
    }
  }

  void declare(ir::Value* value, size_t k, ThreadWriter& thread, GroupWriter& group) {
    if (ir::Value* result = loop_result_for(value)) {
      thread.code.line("const {} {} = {};", variable_type(value), name_of(value), spill_of(result, "work"));
    } else if (is_computed(value)) {
      thread.code.line("const {} {} = {};", variable_type(value), name_of(value), spill_of(value, "settled"));
    } else if (region_.pinned_input.offsets.contains(value)) {
      const std::string address = fmt::format("input + (i64)chain * {} + {}", region_.pinned_input.length,
                                              region_.pinned_input.offsets.at(value));
      thread.declare_pinned(value, address, Access::ReadOnly);
    } else if (region_.pinned_output.offsets.contains(value)) {
      thread.declare_pinned(value, output_at(region_.pinned_output.offsets.at(value)), Access::ReadWrite);
    } else if (value->is(Op::Data)) {
      thread.declare_data(value);
    } else if (region_.phases[k].kind != Phase::Kind::Chain || phases_using(value) > 1 ||
               region_.phases[k].loop != nullptr || !group.share(value)) {
      thread.declare_in_arena(value, {},
                              needs_[k].writes.contains(value) ? Access::ReadWrite : Access::ReadOnly);
    }
  }

  const Region& region_;
  const Machine& machine_;
  Translation& result_;
  Resources resources_;
  std::vector<Needs> needs_;
};

bool has_float32(const Region& region) {
  bool found = false;
  ir::walk(*region.function().body, [&](const ir::Stmt& stmt) {
    found |= std::ranges::any_of(stmt.operands, &ir::Value::is_float32) ||
             std::ranges::any_of(stmt.results, &ir::Value::is_float32);
  });
  return found;
}

// See the prelude's add_f64.
std::string with_integers_for_doubles(std::string_view source) {
  constexpr std::string_view kDouble = "double";
  std::string text;
  for (size_t at = 0; (at = source.find(kDouble)) != std::string_view::npos;
       source.remove_prefix(at + kDouble.size()))
    text.append(source.substr(0, at)).append("i64");
  return text.append(source);
}

}  // namespace

Translation translate(ir::Program program, const Machine& machine, const ir::Routine& launch,
                      const Dump& dump) {
  Partition partition = partition_into_kernels(std::move(program), machine, launch, dump);
  Translation result{
      .source = prelude(machine), .host = std::move(partition.host), .remarks = std::move(partition.remarks)};
  if (!machine.has_float64 || std::ranges::any_of(partition.regions, has_float32))
    result.source += float32_prelude(machine);
  for (const Region& region : partition.regions) RegionWriter(region, machine, result).write();
  if (!machine.has_float64) result.source = with_integers_for_doubles(result.source);
  return result;
}

}  // namespace stanpede::targets::gpu
