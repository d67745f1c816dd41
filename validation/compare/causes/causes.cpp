#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/formats/path.hpp"
#include "models/scenario/writer.hpp"
#include "study/text/words.hpp"
#include "validation/compare/causes/diagnosis.hpp"
#include "validation/compare/causes/likeness.hpp"
#include "validation/compare/runs/real_workload.hpp"
#include "validation/compare/runs/stretch.hpp"

namespace acksim::validation {
namespace {

constexpr double kMostMessagesDiagnosed = 300'000;  // Of a dashboard, which has no opening to go by.
constexpr std::size_t kRunsDiagnosed = 3;
constexpr std::size_t kCandidatesConfirmed = 6;
constexpr std::size_t kScreeningSimulations = 3;
constexpr Effort kConfirming{.most_simulations = 49, .stops_at_a_difference = true};

/// Of two changes that fit alike, prefer the commoner mistake, and the one that all workers share.
double price_of(const Cause& cause) {
  constexpr double kPrice = 0.004;
  const bool is_common = cause.kind == "prefetch" || cause.kind == "workers" ||
                         (cause.kind == "ack" && !(cause.changes.front().value == Value{"auto"}));
  return (is_common ? 0 : 2 * kPrice) + (cause.sentence.starts_with("the run") ? 0 : kPrice);
}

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
        evidence_{.measurements = evidence.measurements, .view = evidence.view, .rows = evidence.rows} {
    // The runs that differ, and only their opening if they are long.
    for (const Aspect::Entry& entry : comparison.first_difference()->entries) {
      if (entry.differs() && evidence_.runs.size() < kRunsDiagnosed)
        evidence_.runs.push_back(evidence.runs[entry.run]);
    }
    if (evidence.rows == 0) evidence_.totals = evidence.totals;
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
    // If the opening of a long run agrees, it cannot tell the cause.
    if ((!kept_.empty() || evidence_.runs.front().totals) && agrees(base, evidence_)) {
      if (count) causes.push_back(*count);
      for (Cause& cause : causes) cause.explains = causes.size() == 1 && !evidence_.runs.front().totals;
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
    for (Cause& cause : nearby) cause.explains = kept_.empty();
    causes.insert(causes.end(), nearby.begin(), nearby.end());
    if (count) causes.push_back(*count);
    if (explained) return causes;
    add_arrivals_cause(causes);
    if (const std::optional<Cause> faults = faults_cause()) causes.insert(causes.begin(), *faults);
    return causes;
  }

 private:
  struct Candidate {
    Cause cause;
    Scenario scenario;
    double misfit = 0;
  };

  [[nodiscard]] bool agrees(const Scenario& scenario, const Evidence& evidence) const {
    return compare(scenario, evidence, kConfirming, interrupt_).first_difference() == nullptr;
  }

  [[nodiscard]] std::vector<Cause> of_dashboard() const {
    const RunResult result = simulate(up_to_the_end(stated_), 1, evidence_.totals->view, interrupt_).result;
    return result[Metric::Published] <= kMostMessagesDiagnosed ? best_nearby(stated_) : std::vector<Cause>{};
  }

  [[nodiscard]] Scenario up_to_the_end(Scenario scenario) const {
    scenario.until = evidence_.totals->until;
    return scenario;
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

  /// No setting makes up for a crash or a deploy that the scenario does not have.
  [[nodiscard]] std::optional<Cause> faults_cause() const {
    const auto shows_fault = [](const Attempt& row) {
      return row.redelivered || row.outcome == Outcome::Killed;
    };
    const bool any_predicted = std::ranges::any_of(ensemble().members(), &ObservedRun::shows_fault);
    if (any_predicted || !stated_.faults.empty() || !stated_.deploys.empty()) return std::nullopt;
    const Attempt* first = nullptr;
    for (const Attempt& row : evidence_.runs.front().summary.attempts) {
      if (shows_fault(row) && (first == nullptr || began(row) < began(*first))) first = &row;
    }
    if (first == nullptr) return std::nullopt;
    return Cause{
        .kind = "faults",
        .sentence = fmt::format(
            "the run had a crash, a deploy or a lost connection, and the scenario has none: message {} "
            "was the first to be {}",
            first->message, first->redelivered ? "redelivered" : "killed")};
  }

  [[nodiscard]] std::vector<Cause> duration_causes() const {
    std::vector<Cause> causes;
    const ObservedRun& predicted = ensemble().members().front();
    const bool is_pooled = predicted.durations.size() < stated_.tasks.size();
    const Value settings = to_value(stated_);
    for (std::size_t task = 0; task < predicted.durations.size(); ++task) {
      const std::string& name = stated_.tasks[task].name;
      const std::string gauge = duration_name(stated_, evidence_.view, task);
      if (comparison_.judgement_of(gauge) != Judgement::Differs &&
          comparison_.judgement_of(gauge + "_mean") != Judgement::Differs)
        continue;

      const auto typical = [&](const ObservedRun& run) { return run.durations[task].mean_below_top(0.03); };
      const double measured =
          Sample::of(evidence_.runs, [&](const RealRun& run) { return typical(run.summary); }).median();
      const double expected = ensemble().predicted(typical);
      // A short job's length is partly overhead, which does not stretch.
      const double work =
          is_pooled ? expected : std::min(expected, stated_.tasks[task].duration.mean() * longest_slowdown());
      const double factor = std::max(0.0, 1 + (measured - expected) / work);
      const std::string jobs = predicted.durations.size() == 1 ? "jobs" : fmt::format("jobs of {}", name);

      Cause cause{.kind = "durations"};
      if (!std::isfinite(factor)) {
        cause.sentence =
            fmt::format("{} took {}, not {}", jobs, text::duration(measured), text::duration(expected));
        if (!is_pooled && measured > expected)
          cause.changes.push_back(
              {fmt::format("tasks.{}.duration", toml_key(name)), rounded(measured - expected)});
      } else if (std::abs(factor - 1) < 0.03) {
        cause.sentence =
            fmt::format("{} took as long as stated on average, but their lengths are spread otherwise", jobs);
      } else {
        cause.sentence = factor > 1
                             ? fmt::format("{} took {:.0f}% longer than stated", jobs, 100 * (factor - 1))
                             : fmt::format("{} took {:.0f}% less time than stated", jobs, 100 * (1 - factor));
        for (const Task& each :
             is_pooled ? std::span{stated_.tasks} : std::span{stated_.tasks}.subspan(task, 1)) {
          const Path path{"tasks", each.name, "duration"};
          if (const Value* duration = value_at(settings, path))
            cause.changes.push_back({spell_path(path), stretched(*duration, std::min(factor, 1e6))});
        }
      }
      causes.push_back(std::move(cause));
    }
    return causes;
  }

  [[nodiscard]] double longest_slowdown() const {
    return stated_.groups.empty() ? 1 : std::ranges::max(stated_.groups, {}, &WorkerGroup::slowdown).slowdown;
  }

  /// By how much the scenario misses the real runs, each on its own workload: at best, and on the whole.
  [[nodiscard]] double misfit_of(const Scenario& scenario) const {
    std::vector<double> misfits;
    for (const RealRun& run : evidence_.runs) {
      const ObservedRun& real = evidence_.totals ? *run.totals : run.summary;
      Ensemble few{
          evidence_.totals ? up_to_the_end(scenario) : faithful_replay(scenario, run).value_or(scenario),
          evidence_.totals ? evidence_.totals->view : run.view, real.result, interrupt_};
      few.grow_to(kScreeningSimulations);
      for (const ObservedRun& member : few.members())
        misfits.push_back(unlikeness(real, member, run.view.coverage));
    }
    const Sample sample{std::move(misfits)};
    return (sample.quantile(0) + sample.mean()) / 2;
  }

  /// The nearby scenarios with which the runs agree: the likest, and others that are about as like.
  [[nodiscard]] std::vector<Cause> best_nearby(const Scenario& base) const {
    std::vector<Candidate> candidates;
    for (Cause& cause : nearby_scenarios(base, evidence_)) {
      std::vector<Parameter> changes = kept_;
      changes.insert(changes.end(), cause.changes.begin(), cause.changes.end());
      try {
        Candidate candidate{.cause = std::move(cause), .scenario = document_.cell(0, changes).scenario};
        candidate.misfit = misfit_of(candidate.scenario) + price_of(candidate.cause);
        candidates.push_back(std::move(candidate));
      } catch (const InputError&) {
        continue;  // A scenario that cannot be is no neighbour.
      }
    }
    const double base_misfit = misfit_of(base);
    std::erase_if(candidates, [&](const Candidate& candidate) {
      return candidate.misfit - price_of(candidate.cause) > base_misfit - 1e-6;
    });
    std::ranges::stable_sort(candidates, {}, &Candidate::misfit);
    for (std::size_t index = 0; index + 1 < candidates.size(); ++index) {
      Cause& cause = candidates[index].cause;
      const Candidate& next = candidates[index + 1];
      if (cause.kind == "prefetch" && next.cause.kind == cause.kind &&
          next.misfit == candidates[index].misfit)
        cause.sentence += " (a larger one would look the same)";
    }

    // Several values of one setting often fit alike; other settings deserve their turn.
    std::vector<Candidate> best;
    for (Candidate& candidate : candidates) {
      const auto of_its_kind = std::ranges::count(best, candidate.cause.kind,
                                                  [](const Candidate& each) { return each.cause.kind; });
      if (best.size() < kCandidatesConfirmed && of_its_kind < 2) best.push_back(std::move(candidate));
    }
    std::vector<Cause> causes;
    for (Candidate& candidate : best) {
      const bool is_runner_up = !causes.empty();
      if (is_runner_up && (candidate.misfit > 1.5 * best.front().misfit + 0.02 ||
                           std::ranges::count(causes, candidate.cause.kind, &Cause::kind) > 0))
        continue;
      candidate.cause.explains = agrees(candidate.scenario, evidence_);
      if (candidate.cause.explains) causes.push_back(candidate.cause);
    }
    return causes;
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

std::vector<Cause> find_causes(const Document& document, const Evidence& evidence,
                               const Comparison& comparison, const std::atomic<bool>* interrupt) {
  return CauseFinder{document, evidence, comparison, interrupt}.find();
}

}  // namespace acksim::validation
