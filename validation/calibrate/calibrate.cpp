#include "validation/calibrate/calibrate.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "validation/calibrate/fits.hpp"
#include "validation/compare/runs/ensemble.hpp"
#include "validation/compare/runs/real_workload.hpp"
#include "validation/compare/runs/recording.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostFolds = 3;
constexpr std::size_t kFewestToHalve = 10;
constexpr std::uint32_t kMessagesKept = 40'000;  // Of a longer run, only the durations come from the rest.
constexpr std::size_t kDrawsAveraged = 100'000;  // Messages simulated for a prediction with random durations.

class Calibrator {
 public:
  Calibrator(const Document& document, std::size_t cell, const Evidence& evidence,
             const std::atomic<bool>* interrupt)
      : document_(document),
        cell_(cell),
        stated_(document.cell(cell).scenario),
        evidence_(evidence),
        interrupt_(interrupt) {}

  [[nodiscard]] const Scenario& stated() const { return stated_; }

  [[nodiscard]] std::vector<Fit> fit(std::span<const RealRun> runs, std::vector<std::string>& notes) const {
    std::vector<Fit> fits;
    if (stated_.timing.overheads == Overheads::None) {
      fits.push_back({{"timing.overheads", "measured"},
                      "none",
                      "the usual costs stand in for those that the runs do not show"});
    }
    for (Fit& each : fit_durations(with(fits), evidence_, runs, notes)) fits.push_back(std::move(each));
    for (Fit& each : fit_overheads(with(fits), runs, interrupt_)) fits.push_back(std::move(each));
    return fits;
  }

  /// Fits on some measurements, and tries the result on others.
  void try_out(std::span<const RealRun> seen, const RealRun& whole, const RealRun& unseen,
               const std::string& name, std::vector<HeldOutError>& errors) const {
    std::vector<std::string> notes;
    const std::vector<double> stated = predict(stated_, whole, unseen);
    const std::vector<double> calibrated = predict(with(fit(seen, notes)), whole, unseen);
    const std::vector<MetricName> names = metric_names(stated_);
    for (const Metric metric : {Metric::Throughput, Metric::LatencyP50, Metric::LatencyP95}) {
      const std::size_t index = MetricLayout::of(metric);
      const double measured = unseen.summary.result[metric];
      if (!(measured > 0) || (metric != Metric::Throughput && !unseen.view.coverage.published)) continue;
      errors.push_back(
          {name, names[index].name, names[index].unit, measured, stated[index], calibrated[index]});
    }
  }

 private:
  [[nodiscard]] Scenario with(std::span<const Fit> fits) const {
    std::vector<Parameter> changes;
    for (const Fit& fit : fits) {
      if (fit.changed) changes.push_back(fit.setting);
    }
    return document_.cell(cell_, changes).scenario;
  }

  /// Random arrivals are given as they came, since no fit could know them.
  [[nodiscard]] std::vector<double> predict(const Scenario& scenario, const RealRun& whole,
                                            const RealRun& unseen) const {
    const Scenario given =
        has_random_arrivals(scenario) ? with_real_arrivals(scenario, whole).value_or(scenario) : scenario;
    const std::size_t draws =
        is_random_without_jitter(given)
            ? std::clamp<std::size_t>(kDrawsAveraged / whole.summary.attempts.size(), 1, 20)
            : 1;
    std::vector<double> means(MetricLayout::kPerTask);
    for (std::size_t draw = 1; draw <= draws; ++draw) {
      const RunResult result =
          simulate(given, static_cast<std::int64_t>(draw), unseen.view, interrupt_).result;
      for (std::size_t index = 0; index < means.size(); ++index)
        means[index] += result.values[index] / static_cast<double>(draws);
    }
    return means;
  }

  const Document& document_;
  std::size_t cell_;
  Scenario stated_;
  const Evidence& evidence_;
  const std::atomic<bool>* interrupt_;
};

void cross_validate(const Calibrator& calibrator, std::vector<RealRun> runs, Calibration& calibration) {
  if (runs.size() == 1) {
    const auto count = static_cast<std::uint32_t>(runs.front().summary.messages.size());
    const RealRun first = narrowed(calibrator.stated(), runs.front(), 1, count / 2);
    if (count < kFewestToHalve || first.summary.attempts.empty()) {
      calibration.notes.emplace_back(
          "one short run leaves nothing to hold back, so the fit's error is unknown; record another run");
      return;
    }
    calibrator.try_out({&first, 1}, runs.front(),
                       narrowed(calibrator.stated(), runs.front(), count / 2 + 1, count), "the second half",
                       calibration.errors);
    return;
  }
  for (std::size_t fold = 0; fold < std::min(runs.size(), kMostFolds); ++fold) {
    std::ranges::rotate(runs, runs.begin() + 1);
    calibrator.try_out(std::span{runs}.first(runs.size() - 1), runs.back(), runs.back(),
                       "run " + runs.back().source->name, calibration.errors);
  }
}

/// A long list is told by its length.
std::string in_brief(const Value& value) {
  constexpr std::size_t kLongest = 60;
  const Value* samples = value.find("samples");
  const Value& list = samples != nullptr ? *samples : value;
  std::string text = to_text(value);
  std::erase(text, '"');
  if (text.size() <= kLongest || !list.is(Value::Kind::List)) return text.substr(0, 4 * kLongest);
  return text::counted(list.items().size(), samples != nullptr ? "sample" : "time");
}

}  // namespace

Calibration calibrate(const Document& stated, const Measurements& measurements,
                      const CalibrateOptions& options, const std::atomic<bool>* interrupt) {
  const Document scenario = as_recorded(stated);
  const std::vector<CellRuns> cells = runs_by_cell(scenario, measurements, options.cell);
  const CellRuns& cell = cells.front();
  const bool has_lengths = std::ranges::any_of(cell.runs, [](const MeasuredRun* run) {
    return std::ranges::any_of(
        run->attempts, [](const Attempt& row) { return row.started != kNever && row.finished != kNever; });
  });
  if (!has_lengths) {
    throw InputError{{measurements.files.empty() ? "" : measurements.files.front().string()},
                     "no execution has both a start and a finish, so there is nothing to fit",
                     "record both, or one of them and the duration"};
  }

  const Evidence evidence =
      gather_evidence(scenario.cell(cell.cell).scenario, measurements, cell.runs, kMessagesKept, interrupt);
  const Calibrator calibrator{scenario, cell.cell, evidence, interrupt};
  Calibration calibration{.scenario = scenario, .notes = measurements.notes};
  if (cells.size() > 1) {
    calibration.notes.push_back(fmt::format("the fit is to the runs of {}; --case picks another",
                                            excerpt(scenario.cell(cell.cell).name)));
  }
  for (const Fit& fit : calibrator.fit(evidence.runs, calibration.notes)) {
    if (fit.changed) calibration.scenario.put(fit.setting.path, fit.setting.value);
    calibration.settings.push_back(
        {fit.setting.path, in_brief(fit.stated), in_brief(fit.setting.value), fit.basis});
  }
  if (evidence.totals)
    calibration.notes.push_back(
        fmt::format("the errors are those of the first {} messages", text::number(kMessagesKept)));
  cross_validate(calibrator, evidence.runs, calibration);
  return calibration;
}

}  // namespace acksim::validation
