#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "study/run/cell_result.hpp"
#include "study/simulation/simulation.hpp"

namespace acksim {

/// The cell that others are compared with, and its values run by run as far as some megabytes hold them.
struct Baseline {
  CellResult result;
  std::vector<double> rows;
};

/// Tallies a cell less the baseline. Draws are keyed by replication, so both saw the same workload.
class Pairing {
 public:
  Pairing(const CellResult& result, const Baseline& baseline, const std::atomic<bool>* interrupt);

  void add(std::int64_t replication, std::span<const double> mine);
  [[nodiscard]] const Tally& tally() const { return tally_; }

 private:
  std::span<const double> baseline_row(std::int64_t replication);

  const Baseline* baseline_;
  const std::atomic<bool>* interrupt_;
  std::size_t shared_ = 0;
  std::vector<std::pair<std::size_t, std::size_t>> moved_;
  std::vector<double> row_;
  Tally tally_;
  std::optional<Simulation> rerun_;
};

}  // namespace acksim
