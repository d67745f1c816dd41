#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/formats/path.hpp"
#include "study/text/words.hpp"
#include "validation/compare/causes/diagnosis.hpp"
#include "validation/compare/causes/lineup.hpp"
#include "validation/compare/runs/real_workload.hpp"

namespace acksim::validation {
namespace {

constexpr double kMostMessagesDiagnosed = 300'000;  // Of a dashboard, which has no opening to go by.
constexpr std::size_t kRunsDiagnosed = 3;
constexpr double kPromisingLead = 10;  // In the logarithm of the likelihood.

/// Looks for the changes that bring a scenario to its measurements. Those that the records show directly
/// come first, and stay in force while nearby settings are tried.
class CauseFinder {
 public:
  CauseFinder(const Document& document, const Evidence& evidence, const Comparison& comparison,
              const std::atomic<bool>* interrupt)
      : document_(document),
        stated_(document.cell(0).scenario),
        comparison_(comparison),
        interrupt_(interrupt),
        evidence_(to_diagnose(evidence, comparison)) {
    const RealRun& first = evidence_.runs.front();
    published_ = (first.totals ? *first.totals : first.summary).result[Metric::Published];
  }

  std::vector<Cause> find() {
    if (evidence_.rows == 0) return of_dashboard();
    std::vector<Cause> causes;
    std::optional<Cause> count = count_cause();
    if (count) keep(*count);
    if (comparison_.differs_in(Topic::Durations)) {
      for (Cause& cause : duration_causes()) causes.push_back(keep(std::move(cause)));
    }

    const Scenario base = document_.cell(0, kept_).scenario;
    // If the opening of a long run agrees, no setting is the cause, but something that happened later.
    if ((!kept_.empty() || evidence_.runs.front().totals) && agrees(base, evidence_)) {
      if (count) causes.push_back(*count);
      for (Cause& cause : causes) cause.explains = causes.size() == 1 && !evidence_.runs.front().totals;
      if (!evidence_.runs.front().totals) return causes;
      for (Cause& cause : late_duration_causes(stated_, evidence_)) causes.push_back(std::move(cause));
      add_fault_cause(causes);
      return causes;
    }

    // A job's length depends on its worker and on what else runs there, so another setting may explain it.
    if (!causes.empty() && !count) {
      const std::vector<Parameter> durations = std::exchange(kept_, {});
      std::vector<Cause> alone = best_nearby(stated_);
      if (!alone.empty()) return alone;
      kept_ = durations;
    }

    std::vector<Cause> nearby = best_nearby(base);
    const bool explained = !nearby.empty();
    for (Cause& cause : nearby) cause.explains = cause.explains && kept_.empty();
    causes.insert(causes.end(), nearby.begin(), nearby.end());
    if (count) causes.push_back(*count);
    if (explained) return causes;
    add_arrivals_cause(causes);
    add_fault_cause(causes);
    return causes;
  }

 private:
  [[nodiscard]] bool agrees(const Scenario& scenario, const Evidence& evidence) const {
    return compare(scenario, evidence, kQuickLook, interrupt_).first_difference() == nullptr;
  }

  [[nodiscard]] std::vector<Cause> of_dashboard() const {
    const std::shared_ptr<Ensemble> whole = whole_ensemble(stated_, evidence_, interrupt_);
    whole->grow_to(1);
    if (whole->members().front().result[Metric::Published] > kMostMessagesDiagnosed) return {};
    return best_nearby(stated_);
  }

  [[nodiscard]] const Ensemble& ensemble() const { return *comparison_.stated.front(); }

  Cause keep(Cause cause) {
    kept_.insert(kept_.end(), cause.changes.begin(), cause.changes.end());
    return cause;
  }

  [[nodiscard]] std::optional<Cause> count_cause() const {
    const Aspect* published = comparison_.find("published");
    const double predicted = published->predicted;
    if (stated_.tasks.size() != 1 || stated_.tasks.front().count == kUnlimited ||
        published_ == static_cast<double>(stated_.tasks.front().count))
      return std::nullopt;
    if (published->judgement() != Judgement::Differs) return std::nullopt;
    return Cause{
        "count",
        {{fmt::format("tasks.{}.count", toml_key(stated_.tasks.front().name)),
          static_cast<std::int64_t>(published_)}},
        fmt::format("the run had {}, not {}", text::counted(published_, "message"), text::number(predicted))};
  }

  [[nodiscard]] std::vector<Cause> duration_causes() const {
    std::vector<Cause> causes;
    for (std::size_t task = 0; task < evidence_.runs.front().summary.durations.size(); ++task) {
      const std::string gauge = duration_name(stated_, evidence_.view, task);
      if (comparison_.judgement_of(gauge) == Judgement::Differs ||
          comparison_.judgement_of(gauge + "_mean") == Judgement::Differs)
        causes.push_back(duration_cause(stated_, evidence_, ensemble(), task));
    }
    return causes;
  }

  [[nodiscard]] std::vector<Cause> best_nearby(const Scenario& base) const {
    const Lineup lineup{document_, evidence_, comparison_.gauges, interrupt_};
    std::vector<Cause> nearby = nearby_scenarios(base, evidence_);
    if (kept_.empty() && evidence_.rows > 0 && !comparison_.differs_in(Topic::Durations))
      add_measured_durations(nearby, base, evidence_, ensemble());
    const std::vector<Suspect> suspects = lineup.ranked(std::move(nearby), kept_);
    const double unchanged = lineup.weighed(base).surprise;
    std::vector<Cause> causes = lineup.confirmed(suspects, unchanged);
    if (!causes.empty() || suspects.empty() || suspects.front().surprise > unchanged - kPromisingLead)
      return causes;
    return with_second_change(lineup, suspects.front());
  }

  /// A change that helps much, but not enough, may be one of two. Both are named if they explain the runs.
  [[nodiscard]] std::vector<Cause> with_second_change(const Lineup& lineup, const Suspect& first) const {
    std::vector<Parameter> kept = kept_;
    kept.insert(kept.end(), first.cause.changes.begin(), first.cause.changes.end());
    std::vector<Cause> nearby = nearby_scenarios(first.scenario, evidence_);
    std::erase_if(nearby, [&](const Cause& cause) {
      return std::ranges::count(kept, cause.changes.front().path, &Parameter::path) > 0;
    });
    std::vector<Cause> second =
        lineup.confirmed(lineup.ranked(std::move(nearby), kept), first.surprise - kPromisingLead);
    if (second.empty()) return {};
    second.front().explains = false;
    return {first.cause, second.front()};
  }

  void add_fault_cause(std::vector<Cause>& causes) const {
    if (const std::optional<Cause> fault = fault_cause(stated_, evidence_.runs.front(), ensemble()))
      causes.insert(causes.begin(), *fault);
  }

  void add_arrivals_cause(std::vector<Cause>& causes) const {
    const RealRun& run = evidence_.runs.front();
    const std::optional<Scenario> replay = with_real_arrivals(document_.cell(0, kept_).scenario, run);
    if (!replay) return;
    const Evidence alone{.measurements = evidence_.measurements,
                         .view = evidence_.view,
                         .runs = {run},
                         .rows = evidence_.rows};
    const bool explains = agrees(*replay, alone);
    if (!comparison_.differs_in(Topic::Arrivals) && !(explains && has_random_arrivals(stated_))) return;

    const double real = run.summary.arrivals.quantile(1);
    const double stated =
        ensemble().predicted([](const ObservedRun& one) { return one.arrivals.quantile(1); });
    const std::string how =
        comparison_.judgement_of("arrivals_last") == Judgement::Differs
            ? fmt::format("message {} was published at {}, not at about {}", run.summary.messages.size(),
                          text::duration(real), text::duration(stated))
            : "they came over about the same time, but in another pattern";
    causes.insert(explains ? causes.begin() : causes.end(),
                  Cause{.kind = "arrivals",
                        .sentence = "messages did not arrive as stated: " + how,
                        .explains = explains && kept_.empty()});
  }

  const Document& document_;
  Scenario stated_;
  const Comparison& comparison_;
  const std::atomic<bool>* interrupt_;
  Evidence evidence_;
  double published_ = 0;
  std::vector<Parameter> kept_;
};

}  // namespace

Evidence to_diagnose(const Evidence& evidence, const Comparison& comparison) {
  Evidence few{.measurements = evidence.measurements,
               .view = evidence.view,
               .rows = evidence.rows,
               .tasks = evidence.tasks};
  if (evidence.rows == 0) few.totals = evidence.totals;
  const Aspect* difference = comparison.first_difference();
  for (std::size_t run = 0; run < evidence.runs.size() && few.runs.size() < kRunsDiagnosed; ++run) {
    const auto differs = [run](const Aspect::Entry& entry) { return entry.run == run && entry.differs(); };
    if (difference == nullptr || std::ranges::any_of(difference->entries, differs))
      few.runs.push_back(evidence.runs[run]);
  }
  return few;
}

std::vector<Cause> find_causes(const Document& document, const Evidence& evidence,
                               const Comparison& comparison, const std::atomic<bool>* interrupt) {
  return CauseFinder{document, evidence, comparison, interrupt}.find();
}

}  // namespace acksim::validation
