#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "models/contract/words.hpp"
#include "study/run/cell_result.hpp"

// What a result must say beside its figures, in every format.
namespace acksim {

/// The broker's, then each different one of the workers'.
std::vector<RuleSet> rule_sets(const Scenario& scenario);

/// The product, and then "4.2 (measured)" or "5.4 (rules of 5.3, not measured)".
std::string describe(const RuleSet& rules);

/// "sleep", "cpu" if every task uses a CPU resource, or "mixed".
std::string_view kind_of_work(const Scenario& scenario);

/// Whether some group of workers has one.
bool has_price(const Scenario& scenario);

/// Whether it matters what the fleet costs: it has a price, or an autoscaler.
bool has_cost(const Scenario& scenario);

/// When the stretch with the highest latency p95 begins, as a sentence. Empty unless the run has several
/// stretches.
std::string describe_worst_stretch(const Scenario& scenario, const RunResult& run);

/// "done", "until", "stuck", "loop", "backlog", "too_many", "too_long" or "interrupted".
std::string_view name_of(Stop stop);

/// How many failed lines of `[expect]` are spelled out.
inline constexpr std::size_t kMostMissesTold = 20;

/// "lost is 1, expected = 0 (jobs.toml:12)", for one line of the cell's `[expect]`.
std::string describe_miss(const CellResult& result, std::size_t line);

}  // namespace acksim
