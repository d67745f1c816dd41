#include "validation/compare/validate.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "validation/compare/causes/diagnosis.hpp"
#include "validation/compare/output/results.hpp"
#include "validation/compare/runs/real_workload.hpp"
#include "validation/compare/runs/recording.hpp"

namespace acksim::validation {
namespace {

constexpr std::uint32_t kMessagesInDetail = 6000;
constexpr double kFewestDraws = 30;
constexpr std::size_t kFewestDepths = 5;
constexpr double kFalseAlarms = 0.01;  // What the ranges leave of it is for a better fit.
constexpr double kMostMissing = 0.02;

std::vector<std::string> absent_columns(const Coverage& coverage) {
  std::vector<std::string> names;
  for (const auto& [name, present] : {std::pair{"worker", coverage.worker},
                                      {"retries", coverage.retries},
                                      {"redelivered", coverage.redelivered},
                                      {"published", coverage.published},
                                      {"started", coverage.started},
                                      {"committed", coverage.committed},
                                      {"finished", coverage.finished},
                                      {"outcome", coverage.outcome}}) {
    if (!present) names.emplace_back(name);
  }
  return names;
}

/// With gaps in the records, messages can be matched only by numbers that the file itself gives. Of a
/// random workload, records with publish times count as its beginning.
bool cannot_be_matched(const Scenario& scenario, const Evidence& evidence) {
  const bool needs_numbers = !evidence.view.coverage.numbered || !has_random_arrivals(scenario);
  return needs_numbers && std::ranges::any_of(evidence.runs, [](const RealRun& run) {
           return run.missing > 0 && run.source->renumbered;
         });
}

/// Why agreement would mean little, if it would.
std::optional<std::string> shortfall(const Scenario& scenario, const Evidence& evidence) {
  if (evidence.rows == 0) {
    if (evidence.totals->view.probes.size() >= kFewestDepths) return std::nullopt;
    return fmt::format("it takes {} samples of the depth of the scenario's queues, and there are {}",
                       kFewestDepths, evidence.totals->view.probes.size());
  }
  double messages = 0;
  double missing = 0;
  double hidden = 0;
  for (const RealRun& run : evidence.runs) {
    messages += (run.totals ? *run.totals : run.summary).result[Metric::Published];
    hidden += static_cast<double>(run.summary.hidden);
    missing += static_cast<double>(run.missing);
  }
  const bool unmatched = cannot_be_matched(scenario, evidence);
  if (unmatched || missing > kMostMissing * (messages + missing)) {
    return fmt::format(
        "{} of {} have no record{}", text::number(missing), text::counted(messages + missing, "message"),
        unmatched ? ", and without message numbers there is no telling which" : "; the rest agree");
  }
  if (hidden > messages)
    return fmt::format("most of the {} were under way when the recording began or broke off",
                       text::counted(messages + hidden, "message"));
  if (has_random_workload(scenario) && messages < kFewestDraws) {
    return fmt::format("the workload is random, and {} cannot show its distribution; record at least {}",
                       text::counted(messages, "message"), kFewestDraws);
  }
  const Coverage& coverage = evidence.view.coverage;
  if (!coverage.started && !coverage.finished)
    return "the counts agree, but there is no start or finish time";
  return std::nullopt;
}

std::string list_differences(const Comparison& comparison) {
  constexpr std::array<std::string_view, 10> kTopics{"counts",
                                                     "messages' histories",
                                                     "fates",
                                                     "final states",
                                                     "durations",
                                                     "arrivals",
                                                     "timing",
                                                     "the split over workers",
                                                     "the order of starts",
                                                     "queue depths"};
  std::vector<std::string> topics;
  for (std::size_t topic = 0; topic < kTopics.size(); ++topic) {
    if (comparison.differs_in(static_cast<Topic>(topic))) topics.emplace_back(kTopics.at(topic));
  }
  return "the run differs in " + text::listed(topics);
}

void add_warnings(Validation& validation, const Evidence& evidence, const Comparison& comparison) {
  validation.warnings.insert(validation.warnings.end(), evidence.notes.begin(), evidence.notes.end());
  const auto gappy = std::ranges::find_if(evidence.runs, &RealRun::missing);
  if (gappy != evidence.runs.end()) {
    validation.warnings.push_back(
        fmt::format("run {} has no record of {} that the prediction runs. That is no proof that they never "
                    "ran, so both sides are compared without them",
                    gappy->source->name, text::counted(gappy->missing, "message")));
  }
  for (const RealRun& run : evidence.runs) {
    if (run.summary.hidden == 0) continue;
    validation.warnings.push_back(
        fmt::format("{} of run {} {} under way when the recording began or broke off. That is missing "
                    "data and no loss, so both sides are compared without what was under way then",
                    text::counted(run.summary.hidden, "message"), run.source->name,
                    run.summary.hidden == 1 ? "was" : "were"));
  }
  if (evidence.rows == 0) return;
  if (evidence.totals) {
    validation.not_judged.push_back(
        fmt::format("durations, workers and single messages after the first {}; counts, latency and wait are "
                    "of the whole run",
                    text::number(kMessagesInDetail)));
  }
  const std::vector<ObservedRun>& members = comparison.stated.front()->members();
  if (members.front().cut_short) {
    validation.warnings.emplace_back(
        "the scenario goes on far longer than the measurements, so it was cut short; set `until` to the "
        "length of the real run");
  }
  // If the clocks agree, the shortest wait is about the predicted one.
  const double least_wait = evidence.runs.front().summary.wait.quantile(0);
  const double usual =
      Sample::of(members, [](const ObservedRun& run) { return run.wait.quantile(0); }).quantile(1);
  if (evidence.view.coverage.published && least_wait > 2 * usual + 10 * comparison.gauges.time.slack) {
    validation.warnings.push_back(
        fmt::format("possible clock skew: no message started within {} of its publish, though the prediction "
                    "has one start within {}; "
                    "the workers began late, or their clock is ahead of the publisher's",
                    text::duration(least_wait), text::duration(usual)));
  }
}

Validation validate_cell(const Document& document, const Measurements& measurements, const CellRuns& runs,
                         const ValidateOptions& options, const std::atomic<bool>* interrupt) {
  const Cell cell = document.cell(runs.cell);
  const Scenario& scenario = cell.scenario;
  Validation validation{.name = cell.name, .format = measurements.format, .warnings = measurements.notes};
  if (runs.runs.empty()) {
    validation.reason = "the measurements hold no execution and no message";
    return validation;
  }

  if (!measurements.silent_worker.empty()) {
    validation.reason = fmt::format("the tasks of {} have no record", measurements.silent_worker);
    return validation;
  }

  Evidence evidence = gather_evidence(scenario, measurements, runs.runs, kMessagesInDetail, interrupt);
  Comparison comparison = compare(
      scenario, evidence, {.most_simulations = static_cast<std::size_t>(options.replications)}, interrupt);
  if (cannot_be_matched(scenario, evidence)) {
    for (Aspect& aspect : comparison.aspects) aspect.judged = false;
  }

  for (const RealRun& run : evidence.runs) validation.runs.push_back(run.source->name);
  validation.replications = static_cast<std::int64_t>(comparison.simulations);
  validation.false_alarms = std::min(1.0, std::max(kFalseAlarms, comparison.false_alarms));
  if (evidence.rows > 0) validation.absent = absent_columns(measurements.coverage);
  validation.not_judged = comparison.gauges.not_judged;
  add_results(validation, evidence, comparison);
  add_warnings(validation, evidence, comparison);

  std::optional<Nearest> nearest;
  if (evidence.rows > 0) nearest = find_nearest(evidence, comparison);
  // A replay only guesses who held what when a recording began, which another setting can make up for.
  const bool begins_amid_work = std::ranges::any_of(evidence.runs, [](const RealRun& run) {
    return !run.view.gaps.empty() && std::ranges::min(run.view.gaps).first == -kNever;
  });
  const bool may_fit_better = comparison.first_difference() == nullptr && options.replications == 0 &&
                              !begins_amid_work && !cannot_be_matched(scenario, evidence);
  const std::vector<Cause> better =
      may_fit_better ? find_better_fit(document.only(runs.cell), evidence, comparison, interrupt)
                     : std::vector<Cause>{};
  if (!better.empty()) {
    validation.verdict = Verdict::Disagrees;
    validation.reason =
        "no figure is out of range by itself, but together they fit another setting far better";
    validation.checks.push_back(
        {"other_settings", Judgement::Differs, "one of them fits the run better than chance allows"});
    validation.divergence = find_divergence(*nearest, evidence, comparison);
    validation.causes = better;
  } else if (comparison.first_difference() != nullptr) {
    validation.verdict = Verdict::Disagrees;
    validation.reason = list_differences(comparison);
    if (nearest) validation.divergence = find_divergence(*nearest, evidence, comparison);
    validation.causes = find_causes(document.only(runs.cell), evidence, comparison, interrupt);
  } else if (const std::optional<std::string> reason = shortfall(scenario, evidence)) {
    validation.reason = *reason;
  } else {
    validation.verdict = Verdict::Agrees;
    validation.reason = "everything that could be judged is as predicted";
  }
  if (nearest) {
    validation.timelines =
        Timelines{std::move(nearest->scenario), nearest->replication,
                  nearest->is_replay,           validation.runs[nearest->run],
                  nearest->simulated->attempts, std::move(evidence.runs[nearest->run].summary.attempts),
                  measurements.workers};
  }
  return validation;
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  return std::array<std::string_view, 3>{"agrees", "disagrees", "too little data"}.at(
      static_cast<std::size_t>(verdict));
}

std::string_view name_of(Judgement judgement) {
  return std::array<std::string_view, 3>{"agrees", "differs", "not judged"}.at(
      static_cast<std::size_t>(judgement));
}

std::vector<Validation> validate(const Document& scenario, const Measurements& measurements,
                                 const ValidateOptions& options, const std::atomic<bool>* interrupt) {
  const Document recorded = as_recorded(scenario);
  std::vector<Validation> validations;
  for (const CellRuns& runs : runs_by_cell(scenario, measurements, options.cell)) {
    validations.push_back(validate_cell(recorded, measurements, runs, options, interrupt));
  }
  return validations;
}

std::vector<std::filesystem::path> input_files(const Document& scenario, const Measurements& measurements) {
  std::vector<std::filesystem::path> files = scenario.input_files();
  files.insert(files.end(), measurements.files.begin(), measurements.files.end());
  return files;
}

Verdict overall(std::span<const Validation> validations) {
  for (const Verdict verdict : {Verdict::Disagrees, Verdict::TooLittleData}) {
    if (std::ranges::count(validations, verdict, &Validation::verdict) > 0) return verdict;
  }
  return Verdict::Agrees;
}

}  // namespace acksim::validation
