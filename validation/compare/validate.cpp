#include "validation/compare/validate.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "validation/compare/diagnosis.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kUsualReplications = 24;
constexpr std::size_t kFewestReplications = 2;
constexpr std::size_t kRowsSimulated = 1'000'000;  // The budget that fewer replications keep a large run to.
constexpr double kFewestDraws = 30;
constexpr double kMostMissing = 0.02;
constexpr int kCurvePoints = 40;

/// With nothing drawn, the first member is the prediction. Otherwise it is only one draw of many.
double central(const Ensemble& members, bool random, const auto& read) {
  return random ? Sample::of(members, read).mean() : read(members.front());
}

void add_figures(Validation& validation, const Evidence& evidence, const Comparison& comparison,
                 bool random) {
  for (const Gauge& gauge : comparison.gauges.numbers) {
    const auto read = [&](const ObservedRun& run) { return gauge.read(run).low; };
    Figure figure{.name = gauge.name,
                  .unit = gauge.unit,
                  .predicted = central(comparison.stated, random, read),
                  .expected = Sample::of(comparison.stated, read).range(),
                  .judgement = comparison.judgement_of(gauge.name)};
    for (const RealRun& run : evidence.runs) {
      const Range range = gauge.read(run.summary);
      figure.measured.push_back(range.low);
      figure.unrecorded = std::max(figure.unrecorded, range.high - range.low);
    }
    (is_exact(gauge.topic) ? validation.counts : validation.figures).push_back(std::move(figure));
  }
}

void add_curves(Validation& validation, const Evidence& evidence, const Comparison& comparison, bool random) {
  for (const Spread& spread : comparison.gauges.spreads) {
    Curve curve{.name = spread.name, .distance = NAN, .judgement = comparison.judgement_of(spread.name)};
    curve.measured.resize(evidence.runs.size());
    for (int point = 0; point <= kCurvePoints; ++point) {
      const double share = static_cast<double>(point) / kCurvePoints;
      const auto read = [&](const ObservedRun& run) { return spread.read(run).quantile(share); };
      curve.shares.push_back(share);
      curve.predicted.push_back(central(comparison.stated, random, read));
      curve.expected.push_back(Sample::of(comparison.stated, read).range());
      for (std::size_t run = 0; run < evidence.runs.size(); ++run)
        curve.measured[run].push_back(read(evidence.runs[run].summary));
    }
    for (const RealRun& run : evidence.runs) {
      curve.distance = std::fmin(
          curve.distance,
          spread.read(run.summary).distance_to(spread.read(comparison.stated.front()), spread.tolerance));
    }
    if (!std::isnan(curve.distance)) validation.curves.push_back(std::move(curve));
  }
}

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
  double messages = 0;
  double missing = 0;
  for (const RealRun& run : evidence.runs) {
    messages += run.summary.result[Metric::Published];
    missing += static_cast<double>(run.missing);
  }
  const bool unmatched = cannot_be_matched(scenario, evidence);
  if (unmatched || missing > kMostMissing * (messages + missing)) {
    return fmt::format(
        "{} of {} have no record{}", text::number(missing), text::counted(messages + missing, "message"),
        unmatched ? ", and without message numbers there is no telling which" : "; the rest agree");
  }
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
  if (comparison.stated.front().cut_short) {
    validation.warnings.emplace_back(
        "the scenario goes on far longer than the measurements, so it was cut short; set `until` to the "
        "length of the real run");
  }
  // If the clocks agree, the shortest wait is about the predicted one.
  const double least_wait = evidence.runs.front().summary.wait.quantile(0);
  const double usual =
      Sample::of(comparison.stated, [](const ObservedRun& run) { return run.wait.quantile(0); }).quantile(1);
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

  Evidence evidence = gather_evidence(scenario, measurements, runs.runs, interrupt);
  const std::size_t replications =
      options.replications > 0
          ? static_cast<std::size_t>(options.replications)
          : std::clamp(kRowsSimulated / evidence.rows, kFewestReplications, kUsualReplications);
  Comparison comparison = compare(scenario, evidence, replications, interrupt);

  if (cannot_be_matched(scenario, evidence)) comparison.aspects.clear();

  const bool random = is_random_without_jitter(scenario);
  for (const RealRun& run : evidence.runs) validation.runs.push_back(run.source->name);
  validation.replications = static_cast<std::int64_t>(replications);
  validation.absent = absent_columns(measurements.coverage);
  validation.not_judged = comparison.gauges.not_judged;
  add_figures(validation, evidence, comparison, random);
  add_curves(validation, evidence, comparison, random);
  add_warnings(validation, evidence, comparison);
  for (const Aspect& aspect : comparison.aspects) {
    if (!aspect.detail.empty()) validation.checks.push_back({aspect.name, aspect.judgement(), aspect.detail});
  }

  if (comparison.first_difference() != nullptr) {
    validation.verdict = Verdict::Disagrees;
    validation.reason = list_differences(comparison);
    validation.divergence = find_divergence(scenario, evidence, comparison);
    validation.causes = find_causes(document.only(runs.cell), evidence, comparison, interrupt);
  } else if (const std::optional<std::string> reason = shortfall(scenario, evidence)) {
    validation.reason = *reason;
  } else {
    validation.verdict = Verdict::Agrees;
    validation.reason = "everything that could be judged is as predicted";
  }
  validation.timelines = Timelines{scenario, std::move(comparison.stated.front().attempts),
                                   std::move(evidence.runs.front().summary.attempts), measurements.workers};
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
  std::vector<Validation> validations;
  for (const CellRuns& runs : runs_by_cell(scenario, measurements, options.cell)) {
    validations.push_back(validate_cell(scenario, measurements, runs, options, interrupt));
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
