// Reverse-mode differentiation. Each read of an array becomes an addition to the accumulator of its
// cotangent. reverse/differentiator.hpp explains the method.
//
//   map 100 (%i: i32) {           %dx: acc f64[100] = new_acc %zeros
//     %a: f64 = index %x, %i      map 100 (%i: i32) {
//     %b: f64 = exp %a              %a: f64 = index %x, %i
//     add_to %total, %b       =>    %b: f64 = exp %a
//   }                               add_to %total, %b
//   %lp: f64 = freeze %total        add_to %dx, %i, %b
//   yield %lp                     }
//                                 %lp: f64 = freeze %total
//                                 %gradient: f64[100] = freeze %dx
//                                 yield %lp, %gradient
#pragma once

#include <vector>

#include "analysis/scans.hpp"
#include "ir/ir.hpp"

namespace stanpede::passes {

inline constexpr double kLongestTapes = 1 << 23;

// What a `while` that iterates to a tolerance keeps for its adjoint. See Note [Retracing].
enum class Whiles : uint8_t { Taped, Retraced };
std::vector<const ir::Stmt*> loops_to_retrace(const ir::Function& function);

// The program must have one real result. The new one gives that result, then its derivative by each
// parameter. A loop whose tapes would hold more elements than `longest_tapes` keeps only its carries.
ir::Program reverse_mode(const ir::Program& program, analysis::Scans scans = analysis::Scans::InSequence,
                         Whiles whiles = Whiles::Taped, double longest_tapes = kLongestTapes);

}  // namespace stanpede::passes
