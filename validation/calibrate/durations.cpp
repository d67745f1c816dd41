#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "models/contract/description.hpp"
#include "models/formats/path.hpp"
#include "models/scenario/writer.hpp"
#include "sim/random.hpp"
#include "study/text/words.hpp"
#include "validation/calibrate/families.hpp"
#include "validation/calibrate/fits.hpp"
#include "validation/compare/runs/ensemble.hpp"
#include "validation/compare/runs/real_workload.hpp"
#include "validation/compare/runs/stretch.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kFewestForAFamily = 20;
constexpr double kMostLengths = 200'000;  // Of one task in one run. Of more, about so many are drawn.
constexpr double kPauses = 0.03;          // The share of executions that a machine's pauses may lengthen.
constexpr double kMachinePause = 0.1;     // In seconds.

/// The work of one message: its measured length, less the usual overhead.
struct Work {
  std::size_t index = 0;  // Among its task's messages.
  double measured = 0;
  double stated = 0;
  double overhead = 0;
};

class DurationFitter {
 public:
  DurationFitter(const Task& task, std::vector<Work> work, bool numbered, Fit fit)
      : task_(task),
        work_(std::move(work)),
        numbered_(numbered),
        fit_(std::move(fit)),
        executions_(text::counted(work_.size(), "execution")) {}

  Fit fit() {
    const bool has_pattern =
        !task_.duration.is_random() && (numbered_ || task_.duration.kind() == Distribution::Kind::Fixed);
    if (!has_pattern || !(keeps_stated() || stretches_stated() || fits_each_place())) fit_distribution();
    return std::move(fit_);
  }

 private:
  /// Whether the executions lie close to this prediction of them: the bulk, the tail and the mean. A
  /// machine's pauses may lengthen a few, but only by a little.
  bool follows(const auto& predict) const {
    const auto misses = [&](double scatter, double pause) {
      return Sample::of(work_, [&](const Work& each) {
        return std::abs(each.measured - predict(each)) /
               (scatter * predict(each) + 2 * each.overhead + pause);
      });
    };
    const double mean = Sample::of(work_, &Work::measured).mean();
    const double overhead = Sample::of(work_, &Work::overhead).mean();
    return misses(kScatterOfAFixedTime, 1e-5).quantile(0.8) <= 1 &&
           misses(kScatterOfAFixedTime, kMachinePause / 10).quantile(1 - kPauses) <= 1 &&
           misses(4 * kScatterOfAFixedTime, kMachinePause).quantile(1) <= 1 &&
           std::abs(Sample::of(work_, predict).mean() - mean) <= kErrorOfMean * mean + 2 * overhead + 1e-5;
  }

  bool decide(Value value, std::string_view how) {
    fit_.changed = !(value == fit_.stated);
    fit_.setting.value = std::move(value);
    fit_.basis = fmt::format("{}: {}", executions_, how);
    return true;
  }

  /// A small and steady excess is overhead, which is fitted with the other costs.
  bool keeps_stated() {
    const double excess =
        Sample::of(work_, [](const Work& each) {
          return (each.measured - each.stated) / (each.overhead + 0.002 * each.stated + 1e-5);
        }).median();
    return excess >= -1 && excess <= 1.5 && follows([](const Work& each) { return each.stated; }) &&
           decide(fit_.stated, "as stated");
  }

  bool stretches_stated() {
    const double typical = Sample::of(work_, [](const Work& each) {
                             return each.stated > 0 ? each.measured / each.stated : NAN;
                           }).median();
    std::vector<Work> steady = work_;
    std::erase_if(steady, [&](const Work& each) {
      return !(each.measured <= 2 * typical * each.stated + each.overhead);
    });
    if (steady.empty()) return false;
    double products = 0;
    double squares = 0;
    for (const Work& each : steady) {
      products += each.stated * each.measured;
      squares += each.stated * each.stated;
    }
    const double factor = squares > 0 ? products / squares : 0;  // By least squares.
    return follows([&](const Work& each) { return factor * each.stated; }) &&
           decide(stretched(fit_.stated, factor), fmt::format("{:.3g} times as stated", factor));
  }

  /// A list whose places each have their own steady length.
  bool fits_each_place() {
    if (task_.duration.kind() != Distribution::Kind::List) return false;
    std::vector<std::vector<double>> places(task_.duration.values().size());
    for (const Work& each : work_) places[each.index % places.size()].push_back(each.measured);
    if (std::ranges::any_of(places, [](const auto& place) { return place.size() < 2; })) return false;
    std::vector<double> lengths;
    Value::List values;
    for (std::vector<double>& place : places)
      values.emplace_back(rounded(lengths.emplace_back(Sample{std::move(place)}.median())));
    return follows([&](const Work& each) { return lengths[each.index % lengths.size()]; }) &&
           decide(Value::list(std::move(values)), "the median of each place in the list");
  }

  void fit_distribution() {
    const Sample sample = Sample::of(work_, &Work::measured);
    const double steady = sample.mean_below_top(kPauses);
    if (follows([&](const Work& /*each*/) { return steady; })) {
      decide(rounded(steady), "all about alike");
      return;
    }
    // The 5% limit of the Kolmogorov-Smirnov test where parameters are fitted; below 2% a difference is moot.
    const double limit = std::max(0.02, 1.05 / std::sqrt(static_cast<double>(sample.size())));
    std::vector<Family> families =
        sample.size() < kFewestForAFamily ? std::vector<Family>{} : fit_families(sample);
    std::erase_if(families, [&](const Family& family) { return !(family.distance <= limit); });
    if (families.empty()) {
      decide(samples_of(sample), "no family fits, so the samples themselves");
      return;
    }
    // The plainest family wins wherever it fits.
    const Family& best = families.front().name == "exponential"
                             ? families.front()
                             : *std::ranges::min_element(families, {}, &Family::distance);
    decide(best.value,
           fmt::format("{} fits, at a Kolmogorov-Smirnov distance of {:.3f}", best.name, best.distance));
  }

  const Task& task_;
  std::vector<Work> work_;
  bool numbered_;
  Fit fit_;
  std::string executions_;
};

/// The slowdown of the worker that ran a message: the common one, or that of the worker of this name.
std::optional<double> slowdown_of(const Scenario& scenario, const Measurements& measurements,
                                  const Attempt& row) {
  if (const std::optional<double> common = common_slowdown(scenario)) return common;
  if (!measurements.coverage.worker || row.worker == kNone) return std::nullopt;
  const std::string& name = measurements.workers[row.worker];
  const auto worker = std::ranges::find(scenario.workers, name.substr(0, name.find('@')), &WorkerName::name);
  return worker == scenario.workers.end() ? std::nullopt
                                          : std::optional{scenario.groups[worker->group].slowdown};
}

/// A little more than the time limit, if that ended one of the message's executions: its work takes at least
/// so long.
std::optional<Time> length_past_limit(const Description& description, TaskId task,
                                      std::span<const Attempt> rows) {
  if (std::ranges::count(rows, Outcome::Timeout, &Attempt::outcome) == 0) return std::nullopt;
  Time limit{};
  for (const WorkerRules& group : description.groups) {
    if (const Time own = group.task(task).first_time_limit(); own != kNever) limit = std::max(limit, own);
  }
  return limit > 0s ? std::optional{scaled(limit, 1 + kScatterOfAFixedTime)} : std::nullopt;
}

}  // namespace

std::vector<Fit> fit_durations(const Scenario& scenario, const Evidence& evidence,
                               std::span<const RealRun> runs, std::vector<std::string>& notes) {
  const Measurements& measurements = *evidence.measurements;
  if (!runs.front().view.by_task) {
    notes.emplace_back(
        "the durations stay as stated, since the measurements do not tell the scenario's tasks apart");
    return {};
  }
  const Costs costs = costs_of(scenario);
  const Description description{scenario};
  std::vector<std::vector<Work>> work(scenario.tasks.size());
  std::vector<std::size_t> timed_out(scenario.tasks.size());
  bool numbered = measurements.coverage.numbered;
  for (const RealRun& run : runs) {
    std::vector<std::size_t> counts(scenario.tasks.size());
    // The later rows of a long run are still as they were read, with the measurements' own task ids.
    const bool is_long = run.totals && (!evidence.tasks.empty() || scenario.tasks.size() == 1);
    const std::span<const Attempt> all = is_long ? run.source->attempts : run.summary.attempts;
    std::uint32_t latest = 0;
    for (auto first = all.begin(), last = first; first != all.end(); first = last) {
      last =
          std::find_if(first, all.end(), [&](const Attempt& row) { return row.message != first->message; });
      const std::span<const Attempt> rows{first, last};
      const TaskId id = !is_long                                         ? first->task
                        : evidence.tasks.empty() || first->task == kNone ? 0
                                                                         : evidence.tasks[first->task];
      const std::uint32_t skipped = first->message - std::exchange(latest, first->message) - 1;
      numbered = numbered && (skipped == 0 || scenario.tasks.size() == 1);
      counts[0] += skipped;
      const std::size_t index = counts[id]++;
      const double messages = is_long ? run.totals->result.of(id, Metric::Published) : 0;
      if (Random{first->message}.keyed(0).uniform() * messages > kMostLengths) continue;
      std::optional<Time> length = length_of_work(rows, scenario.tasks[id]);
      if (!length) {
        length = length_past_limit(description, id, rows);
        timed_out[id] += length ? 1 : 0;
      }
      const std::optional<double> slowdown =
          length ? slowdown_of(scenario, measurements, rows.back()) : std::nullopt;
      if (!length || !slowdown) continue;
      const Time overhead = costs.of(Cost::JobOverhead, *length);
      work[id].push_back({index, std::max(0.0, seconds(*length - overhead)) / *slowdown,
                          seconds(scenario.tasks[id].duration.draw(index, Random{})), seconds(overhead)});
    }
  }

  std::vector<Fit> fits;
  const Value settings = to_value(scenario);
  for (std::size_t id = 0; id < work.size(); ++id) {
    const Task& task = scenario.tasks[id];
    const Path path{"tasks", task.name, "duration"};
    if (!task.uses.empty() || work[id].empty()) {
      notes.push_back(fmt::format("the duration of {} stays as stated, since {}", task.name,
                                  !task.uses.empty()
                                      ? "its executions include waiting for a resource"
                                      : "no whole execution of it shows its length on a known worker"));
      continue;
    }
    if (timed_out[id] > 0) {
      notes.push_back(fmt::format(
          "the time limit ended {} of {}; the fit puts that work just past the limit, and it may be longer",
          text::counted(timed_out[id], "message"), task.name));
    }
    const Value* stated = value_at(settings, path);
    fits.push_back(
        DurationFitter{task,
                       std::move(work[id]),
                       numbered,
                       {.setting{spell_path(path)}, .stated = stated != nullptr ? *stated : Value{0s}}}
            .fit());
  }
  return fits;
}

}  // namespace acksim::validation
