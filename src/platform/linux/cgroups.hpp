// The quotas that containers, systemd and batch schedulers set through Linux's control groups.
#pragma once

#include <cmath>
#include <string>

namespace stanpede {

// Infinite where there is none.
struct Quotas {
  double cores = HUGE_VAL;
  double memory = HUGE_VAL;  // in bytes
};

// The tightest over this process's groups and their ancestors, in versions 1 and 2. `root` stands for "/".
Quotas read_quotas(const std::string& root);

// This process's, read once.
const Quotas& own_quotas();

}  // namespace stanpede
