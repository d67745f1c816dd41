#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "models/scenario/document.hpp"
#include "study/run/tally.hpp"

namespace acksim {

/// What theory gives for one quantity, beside what the simulation gave. NaN is a figure that is not there.
struct TheoryFigure {
  std::string name;     // "queues.jobs.load"; where a metric measures the same, that metric's name.
  std::string subject;  // "queue jobs"; empty for the whole scenario.
  std::string label;    // "load"
  Unit unit = Unit::Count;
  double theory = kNoSample;
  Estimate simulated;
  std::string basis;  // "Erlang C, exact", "limited by workers.w"
};

struct CellTheory {
  std::string name;
  std::vector<Parameter> parameters;
  std::int64_t replications = 0;  // 0 if it was not simulated.
  std::vector<TheoryFigure> figures;
  std::vector<std::string> assumptions;  // Whole sentences.
  std::vector<std::string> gaps;         // Where theory does not apply, and why. Whole sentences.
};

struct EstimateOptions {
  bool simulate = true;
  std::size_t jobs = 1;
  const std::atomic<bool>* interrupt = nullptr;  // Once raised, the cells finished so far are kept.
  std::function<void(double cells_done)> progress;
};

/// The most cells that one call takes.
inline constexpr std::size_t kMostEstimatedCells = 10'000;

/// Theory and simulation for every cell.
std::vector<CellTheory> estimate(const Document& document, const EstimateOptions& options = {});

}  // namespace acksim
