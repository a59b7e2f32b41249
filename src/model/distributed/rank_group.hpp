// Under `mpirun`, rank 0 leads: it runs the command, prints and writes. The others only evaluate their part
// of each gradient, as it orders.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "model/distributed/split.hpp"

namespace stanpede::model {

// Runs the command. A follower runs it only once the leader has built a model, and only as far as `follow`.
void run_with_ranks(const std::function<void()>& command);

bool is_follower();

// Each rank gives a hash of the program and the data that it read, before it builds the model. A follower
// throws InputError unless its own is the leader's.
void match_inputs(uint64_t hash);

// Tells the followers to build the model too, with this seed for its transformed data.
void summon_followers(uint64_t seed);
uint64_t leader_seed();

// Gives the gradient of all the ranks, and adds the followers' devices to `device_ids`.
std::unique_ptr<targets::Executable> lead(std::unique_ptr<targets::Executable> own, const Part& part,
                                          int dimension, std::string& device_ids);

// Serves the leader to the end, and then leaves the command.
[[noreturn]] void follow(const targets::Executable& own, const Part& part, int dimension,
                         const std::string& device_id);

}  // namespace stanpede::model
