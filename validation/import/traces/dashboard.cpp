#include "validation/import/traces/dashboard.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "models/formats/input_error.hpp"
#include "study/text/words.hpp"
#include "validation/import/traces/draft.hpp"
#include "validation/import/traces/series_checks.hpp"

namespace acksim::validation {
namespace {

/// What some series counted: in all, and in each step of the dashboards' time.
struct Counts {
  std::vector<double> steps;
  double total = 0;
  std::map<std::string, double> by_queue;

  [[nodiscard]] bool has_rate() const {
    return std::ranges::any_of(steps, [](double count) { return count > 0; });
  }
};

class DashboardMaker {
 public:
  DashboardMaker(const AllSeries& all, Measurements& result) : all_(all), result_(result) {
    constexpr double kMostSteps = 2016;  // A week of five minutes.
    double finest = HUGE_VAL;
    for (const auto& [key, series] : all) {
      if (series.points.empty()) continue;
      zero_ = std::fmin(zero_, series.points.begin()->first);
      end_ = std::fmax(end_, series.points.rbegin()->first);
      finest = std::min(finest, least_step(series));
    }
    if (end_ - zero_ > seconds(kLongestTime))
      throw InputError{
          {result.files.front().string()}, "the times lie more than ten years apart", "give one stretch"};
    if (end_ - zero_ >= 1)
      steps_ = static_cast<std::size_t>(std::clamp(std::round((end_ - zero_) / finest), 1.0, kMostSteps));
    for (const auto& [key, series] : all) {
      if (series.meaning < Meaning::Ready) count(series);
    }
  }

  void make() {
    result_.runs.push_back({.name = "1", .zero = is_given(zero_) ? zero_ : 0});
    add_depth_samples();
    add_traffic();
    if (has_rates_)
      result_.notes.emplace_back(
          "the series that lack a metric's name and do not count up are taken as rates a second");
  }

 private:
  using Subject = std::pair<std::string, double>;  // A task, or else a queue; and a bucket's bound.

  static double least_step(const MetricSeries& series) {
    double least = HUGE_VAL;
    double last = -HUGE_VAL;
    for (const auto& [time, value] : series.points) least = std::min(least, time - std::exchange(last, time));
    return least;
  }

  void spread(double from, double to, double count, Counts& counts) const {
    counts.total += count;
    const double width = (end_ - zero_) / static_cast<double>(steps_);
    const double first = (from - zero_) / width;
    const double last = (to - zero_) / width;
    for (auto step = steps_ == 0 ? 0 : static_cast<std::size_t>(first); step < steps_; ++step) {
      const auto begin = static_cast<double>(step);
      if (begin >= last) break;
      counts.steps[step] += count * (std::min(last, begin + 1) - std::max(first, begin)) / (last - first);
    }
  }

  void count(const MetricSeries& series) {
    Counts& counts = counts_[series.meaning][{
        series.meaning == Meaning::Published ? series.queue : series.task, series.bound}];
    counts.steps.resize(steps_);
    const double before = counts.total;
    const bool counts_up = is_counter(series);
    has_rates_ = has_rates_ || (!counts_up && series.points.size() > 1);
    const double step = least_step(series);
    std::pair<double, double> last{kAbsent, kAbsent};
    for (const auto& [time, value] : series.points) {
      if (is_given(last.first) && counts_up) {
        // A counter that falls has begun anew.
        spread(last.first, time, value < last.second ? value : value - last.second, counts);
      } else if (is_given(last.first)) {
        const double from = time - last.first > 2 * step ? time - step : last.first;
        spread(from, time, std::max(value, 0.0) * (time - from), counts);
      }
      last = {time, value};
    }
    // One reading gives no rate, but all that was counted until then.
    if (series.points.size() <= 1)
      ever_[series.meaning][{series.task, series.bound}].total +=
          series.untimed.value_or(std::fmax(last.second, 0));
    counts.by_queue[series.queue] += counts.total - before;
  }

  /// Over the dashboards' time if any series of this meaning has one, or else since the exporter began.
  const std::map<Subject, Counts>& counted(Meaning meaning) {
    const auto& timed = counts_[meaning];
    return std::ranges::any_of(timed, [](const auto& entry) { return entry.second.total > 0; })
               ? timed
               : ever_[meaning];
  }

  double total(Meaning meaning, const std::string& task) {
    const auto found = counted(meaning).find({task, 0});
    return found == counted(meaning).end() ? 0 : found->second.total;
  }

  void add_depth_samples() {
    std::map<std::pair<std::string, bool>, std::string> metrics;  // Two exporters may show the same queue.
    std::map<std::tuple<Time, std::string, bool>, double> depths;
    for (const auto& [key, series] : all_) {
      const bool unacked = series.meaning == Meaning::Unacked;
      if (series.meaning < Meaning::Ready || series.points.empty() ||
          metrics.try_emplace({series.queue, unacked}, series.metric).first->second != series.metric)
        continue;
      for (const auto& [time, value] : series.points)
        depths[{to_the_microsecond(time - zero_), series.queue, unacked}] += value;
    }
    for (const auto& [place, count] : depths) {
      const auto& [time, queue, unacked] = place;
      result_.runs.front().depths.push_back(
          {time, queue, unacked, std::llround(std::clamp(count, 0.0, 1e15))});
    }
  }

  void add_runtimes(MeasuredTraffic& traffic) {
    const auto& buckets = counted(Meaning::RuntimeBucket);
    auto bucket = buckets.lower_bound({traffic.task, -HUGE_VAL});
    // One histogram for all tasks does for those that have none.
    const std::string task =
        bucket != buckets.end() && bucket->first.first == traffic.task ? traffic.task : "";
    double most = 0;
    for (bucket = buckets.lower_bound({task, 0}); bucket != buckets.end() && bucket->first.first == task;
         ++bucket)
      most = std::max(most, traffic.runtimes[bucket->first.second] = bucket->second.total);
    // Prometheus counts a runtime in every bucket above it too. A heatmap does not, and so falls off.
    const bool is_cumulative = most > 0 && traffic.runtimes.rbegin()->second > 0.9 * most;
    double below = 0;
    for (auto& [bound, count] : traffic.runtimes) {
      if (is_cumulative) count = std::max(count - below, 0.0);
      below += count;
    }
    if (below == 0) traffic.runtimes.clear();
    const bool is_same_time = (&buckets == &ever_[Meaning::RuntimeBucket]) ==
                              (&counted(Meaning::RuntimeSum) == &ever_[Meaning::RuntimeSum]);
    if (const double sum = total(Meaning::RuntimeSum, task); sum > 0 && below > 0 && is_same_time)
      traffic.mean_runtime = sum / below;
  }

  void add_task(const std::string& task, const std::string& queue, const Counts& arrivals, double share,
                Meaning meaning) {
    MeasuredTraffic traffic{.task = task, .queue = queue};
    add_runtimes(traffic);
    const double retries = total(Meaning::Retried, task);
    const double failures = total(Meaning::Failed, task);
    double executions = retries + failures + total(Meaning::Succeeded, task);
    if (executions == retries + failures) executions = std::max(executions, share * arrivals.total);
    if (retries > 0) traffic.retried = retries / executions;
    if (failures > 0) traffic.failed = failures / (executions - retries);
    // Every count but that of successes has the retries in it.
    share *= meaning == Meaning::Succeeded ? 1 / std::max(1 - traffic.failed, 0.01) : 1 - traffic.retried;

    traffic.arrivals.end = to_the_microsecond(end_ - zero_);
    const double width = (end_ - zero_) / static_cast<double>(steps_);
    for (std::size_t step = 0; step < steps_; ++step) {
      traffic.arrivals.times.push_back(to_the_microsecond(width * static_cast<double>(step)));
      traffic.arrivals.rates.push_back(share * arrivals.steps[step] / width);
    }
    if (share > 0) result_.traffic.push_back(std::move(traffic));
  }

  /// The broker knows no tasks, so they share its count as they share the executions.
  void add_queue(const std::string& queue, const Counts& arrivals) {
    std::map<std::string, double> executions;
    for (const auto& [key, series] : all_) {
      if (series.meaning != Meaning::RuntimeBucket || !std::isinf(series.bound) ||
          (!series.queue.empty() && !queue.empty() && series.queue != queue))
        continue;
      const auto& buckets = counted(Meaning::RuntimeBucket);
      if (const auto found = buckets.find({series.task, series.bound});
          found != buckets.end() && found->second.total > 0)
        executions[series.task] = found->second.total;
    }
    if (executions.empty()) executions[""] = 1;
    double all = 0;
    for (const auto& [task, count] : executions) all += count;
    for (const auto& [task, count] : executions)
      add_task(task, queue, arrivals, count / all, Meaning::Published);
  }

  void add_traffic() {
    for (const auto& [meaning, subjects] : std::map{counts_}) {
      if (meaning > Meaning::Succeeded) return;
      for (const auto& [subject, counts] : subjects) {
        if (!counts.has_rate()) continue;
        const auto busiest =
            std::ranges::max_element(counts.by_queue, {}, [](const auto& each) { return each.second; });
        meaning == Meaning::Published ? add_queue(subject.first, counts)
                                      : add_task(subject.first, busiest->first, counts, 1, meaning);
      }
      if (result_.traffic.empty()) continue;
      result_.coverage.published = meaning <= Meaning::Published;
      return;
    }
  }

  const AllSeries& all_;
  Measurements& result_;
  double zero_ = kAbsent;
  double end_ = kAbsent;
  std::size_t steps_ = 0;
  std::map<Meaning, std::map<Subject, Counts>> counts_;
  std::map<Meaning, std::map<Subject, Counts>> ever_;  // By scrapes.
  bool has_rates_ = false;
};

}  // namespace

Measurements read_dashboards(std::span<const Source* const> sources, const ReadOptions& options) {
  Measurements result{.anchored = true};
  AllSeries all;
  for (const Source* source : sources) {
    read_metrics(*source, options, all);
    result.files.push_back(source->path);
  }
  check_series(all);
  DashboardMaker{all, result}.make();
  result.from_celery = std::ranges::any_of(all, [](const auto& entry) {
    return entry.second.meaning != Meaning::Published && entry.second.meaning < Meaning::Ready;
  });
  for (const MeasuredTraffic& traffic : result.traffic) {
    if (!traffic.task.empty() && std::ranges::count(result.tasks, traffic.task) == 0)
      result.tasks.push_back(traffic.task);
  }
  return result;
}

void add_depths(const Measurements& dashboards, Measurements& trace) {
  if (trace.runs.empty()) return;
  MeasuredRun& run = trace.runs.front();
  Time last{};
  for (const Attempt& row : run.attempts) {
    for (const Time time : {row.published, row.finished}) last = time == kNever ? last : std::max(last, time);
  }
  const Time shift = to_the_microsecond(dashboards.runs.front().zero - run.zero);
  for (DepthSample sample : dashboards.runs.front().depths) {
    sample.time += shift;
    if (sample.time >= 0s && sample.time <= last) run.depths.push_back(std::move(sample));
  }
  trace.files.insert(trace.files.end(), dashboards.files.begin(), dashboards.files.end());
  trace.notes.push_back(fmt::format("beside the trace, the dashboards give only depths: {} in its time",
                                    text::counted(run.depths.size(), "sample")));
}

}  // namespace acksim::validation
