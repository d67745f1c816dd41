#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "validation/compare/causes/diagnosis.hpp"
#include "validation/compare/causes/lineup.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostRows = 1500;  // A longer run has ranges that are narrow enough.
constexpr std::size_t kRowsSimulated = 600'000;
constexpr std::size_t kMostOwnRuns = 999;
constexpr double kLeastLead = 8;             // Over all real runs, in the logarithm of the likelihood.
constexpr double kLeastExplained = 1.0 / 3;  // Of what is unusual about a run. The model is never perfect.
constexpr double kChance = 0.005;
constexpr double kChanceOfEachOfThree = 0.05;

/// A busy machine can pass for a slow network or another type of queue, but not for these.
bool is_no_matter_of_speed(const Cause& cause) {
  return cause.kind != "network_delay" && cause.kind != "queue_type";
}

/// Holds runs that lie within all their ranges against the scenarios nearby.
class Contest {
 public:
  Contest(const Document& document, const Evidence& evidence, const Comparison& comparison,
          const std::atomic<bool>* interrupt)
      : evidence_(evidence),
        comparison_(comparison),
        lineup_(document, evidence, comparison.gauges, interrupt),
        stated_(lineup_.weighed(document.cell(0).scenario)) {}

  /// The changes that fit far better, the likeliest first.
  [[nodiscard]] std::vector<Cause> winners() const {
    if (!is_unusual()) return {};
    std::vector<Cause> causes = nearby_scenarios(stated_.scenario, evidence_);
    std::erase_if(causes, std::not_fn(is_no_matter_of_speed));
    add_measured_durations(causes, stated_.scenario, evidence_, *comparison_.stated.front());
    const std::vector<Suspect> rivals = lineup_.ranked(std::move(causes), {});
    if (rivals.empty()) return {};
    const Suspect& rival = rivals.front();
    const double lead = (stated_.surprise - rival.surprise) * static_cast<double>(evidence_.runs.size());
    if (lead < kLeastLead || !matters(rival) || !wins(rival)) return {};
    return lineup_.confirmed(rivals, stated_.surprise);
  }

 private:
  [[nodiscard]] bool in_most_runs(const auto& holds) const {
    std::size_t count = 0;
    for (std::size_t run = 0; run < evidence_.runs.size(); ++run) count += holds(run) ? 1 : 0;
    return 2 * count > evidence_.runs.size();
  }

  /// Simulations that no likelihood has learnt from, and that so stand for further real runs.
  [[nodiscard]] std::span<const ObservedRun> fresh(const Suspect& suspect, std::size_t run,
                                                   std::size_t count) const {
    suspect.ensembles[run]->grow_to(lineup_.learnt_from() + count);
    return std::span{suspect.ensembles[run]->members()}.subspan(lineup_.learnt_from(), count);
  }

  [[nodiscard]] Sample own_surprises(std::size_t run) const {
    const std::span own_runs = fresh(stated_, run, lineup_.learnt_from());
    const Likelihood likelihood = lineup_.likelihood(stated_, run);
    return Sample::of(own_runs, [&](const ObservedRun& one) { return likelihood.surprise(one); });
  }

  [[nodiscard]] double real_surprise(std::size_t run) const {
    return lineup_.likelihood(stated_, run).surprise(evidence_.runs[run].summary);
  }

  /// An ordinary run of the stated scenario is not worth the search.
  [[nodiscard]] bool is_unusual() const {
    const auto has_strangers = [](const Aspect& aspect) {
      return std::ranges::none_of(aspect.entries,
                                  [](const Aspect::Entry& one) { return one.strangers.empty(); });
    };
    return std::ranges::any_of(comparison_.aspects, has_strangers) || in_most_runs([&](std::size_t run) {
             return real_surprise(run) > own_surprises(run).quantile(0.75);
           });
  }

  /// Jobs that take a little longer are what a busy machine gives. That counts only if it has consequences.
  [[nodiscard]] bool matters(const Suspect& rival) const {
    const auto moves = [&](Metric metric) {
      const auto read = [metric](const ObservedRun& run) { return run.result[metric]; };
      const double stated = stated_.ensembles.front()->predicted(read);
      return std::abs(rival.ensembles.front()->predicted(read) - stated) >
             stated / 20 + comparison_.gauges.time.slack;
    };
    return rival.cause.kind != "durations" ||
           std::ranges::any_of(
               std::array{Metric::Succeeded, Metric::Executions, Metric::LatencyMean, Metric::LatencyP50},
               moves);
  }

  /// The share of the stated scenario's own runs on which the rival leads as it does on this one. It is 1 if
  /// the rival does not explain the run, or if the two scenarios are too alike to tell.
  [[nodiscard]] double chance_of_lead(const Suspect& rival, std::size_t run) const {
    const auto leads = [&](std::span<const ObservedRun> runs) {
      const Likelihood stated = lineup_.likelihood(stated_, run);
      const Likelihood other = lineup_.likelihood(rival, run);
      return Sample::of(runs,
                        [&](const ObservedRun& one) { return stated.surprise(one) - other.surprise(one); });
    };
    const double real = leads({&evidence_.runs[run].summary, 1}).median();
    const double at_home = leads(fresh(rival, run, lineup_.learnt_from())).median();
    const double unusual = real_surprise(run) - own_surprises(run).median();
    if (real < kLeastExplained * std::max(at_home, unusual) ||
        real < leads(fresh(stated_, run, lineup_.learnt_from())).median() + kLeastLead)
      return 1;
    const std::size_t affordable = kRowsSimulated / stated_.ensembles[run]->effort(evidence_.rows);
    const Sample own = leads(fresh(stated_, run, std::min(kMostOwnRuns, affordable) / evidence_.runs.size()));
    if (at_home <= own.quantile(1 - kChanceOfEachOfThree)) return 1;
    const auto as_large = std::ranges::count_if(own.values(), [&](double lead) { return lead >= real; });
    return static_cast<double>(as_large) / static_cast<double>(own.size());
  }

  [[nodiscard]] bool wins(const Suspect& rival) const {
    std::vector<double> chances(evidence_.runs.size());
    for (std::size_t run = 0; run < chances.size(); ++run) chances[run] = chance_of_lead(rival, run);
    return in_most_runs([&](std::size_t run) { return chances[run] < kChance; }) ||
           (chances.size() >= 3 && std::ranges::max(chances) < kChanceOfEachOfThree);
  }

  const Evidence& evidence_;
  const Comparison& comparison_;
  Lineup lineup_;
  Suspect stated_;
};

}  // namespace

std::vector<Cause> find_better_fit(const Document& document, const Evidence& evidence,
                                   const Comparison& comparison, const std::atomic<bool>* interrupt) {
  if (evidence.rows == 0 || comparison.stated.front()->effort(evidence.rows) > kMostRows) return {};
  const Evidence few = to_diagnose(evidence, comparison);
  return Contest{document, few, comparison, interrupt}.winners();
}

}  // namespace acksim::validation
