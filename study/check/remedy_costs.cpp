#include "study/check/remedy_costs.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "study/simulation/simulation.hpp"
#include "study/text/words.hpp"

namespace acksim::check {
namespace {

constexpr std::int64_t kMessagesForSpeed = 2000;
constexpr double kSameSpeed = 0.02;

bool breaks(const Risks& risks, Harm harm, const Combination& with) {
  return std::ranges::any_of(risks, [&](const auto& entry) {
    return entry.first.harm == harm &&
           std::ranges::any_of(entry.second.combinations,
                               [&](const Combination& known) { return std::ranges::includes(with, known); });
  });
}

std::string_view danger_of(Harm harm) {
  if (is_loss(harm)) return "a task to be lost";
  switch (harm) {
    case Harm::BrokenWorkflow: return "a workflow to stop short of its end";
    case Harm::DeadLettered: return "a task to be dead-lettered";
    case Harm::Duplicate: return "an effect to be applied twice";
    case Harm::ExternalDuplicate: return "an external effect to be applied twice";
    case Harm::Endless: return "a task to go round without end";
    default: return "a task to be left unfinished";
  }
}

}  // namespace

std::vector<std::string> new_dangers(const Risks& before, const Risks& after, const CheckOptions& options) {
  std::map<Harm, std::vector<Combination>> ways;
  for (const auto& [flaw, risk] : after) {
    if (!property_of(flaw) || flaw.harm == Harm::StatedFailure || is_tolerated(flaw, options)) continue;
    for (const Combination& combination : smallest_of(risk.combinations)) {
      if (breaks(before, flaw.harm, combination)) continue;
      std::vector<Combination>& known = ways[is_loss(flaw.harm) ? Harm::Lost : flaw.harm];
      if (std::ranges::count(known, combination) == 0) known.push_back(combination);
    }
  }
  std::vector<std::string> dangers;
  dangers.reserve(ways.size());
  for (const auto& [harm, combinations] : ways) {
    dangers.push_back(fmt::format("It opens {} for {}: {}.",
                                  combinations.size() > 1 ? "new ways" : "a new way", danger_of(harm),
                                  label_of(combinations)));
  }
  return dangers;
}

RunResult run_for_speed(const Scenario& whole, const std::atomic<bool>* interrupt) {
  Scenario scenario = without_faults(whole);
  scenario.warmup = 0s;
  const std::int64_t most = std::min(kMessagesForSpeed, 50 * kMessagesForSpeed / std::ssize(scenario.tasks));
  for (Task& task : scenario.tasks) task.count = std::min(task.count, most);
  for (workload::Workflow& workflow : scenario.workflows) workflow.count = std::min(workflow.count, most);
  return Simulation{scenario, interrupt}.run(1);
}

bool is_much_slower(const RunResult& run, const RunResult& than) {
  constexpr double kMuch = 1.2;
  return kMuch * run[Metric::Throughput] < than[Metric::Throughput] ||
         run[Metric::LatencyP95] > kMuch * than[Metric::LatencyP95];
}

std::optional<std::string> change_of_speed(const RunResult& before, const RunResult& after) {
  std::vector<std::string> moves;
  for (const auto& [metric, name, unit] : {std::tuple{Metric::Throughput, "throughput", Unit::PerSecond},
                                           std::tuple{Metric::LatencyP95, "p95 latency", Unit::Seconds}}) {
    if (std::isnan(before[metric]) || std::isnan(after[metric])) return std::nullopt;
    if (std::abs(after[metric] - before[metric]) <= kSameSpeed * before[metric]) continue;
    moves.push_back(fmt::format("{} goes from {} to {}", name, text::quantity(before[metric], unit),
                                text::quantity(after[metric], unit)));
  }
  if (moves.empty())
    return fmt::format("Without faults, throughput and p95 latency stay within {}.",
                       text::percent(kSameSpeed));
  return fmt::format("Without faults, {}.", text::listed(moves));
}

}  // namespace acksim::check
