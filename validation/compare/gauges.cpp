#include "validation/compare/gauges.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/contract/description.hpp"
#include "study/text/words.hpp"
#include "validation/compare/ensemble.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostWorkersShown = 8;
constexpr double kTimeShare = 0.02;
constexpr double kOneProcessSlack = 0.008;  // One pause of a process.
constexpr double kChildrenSlack = 0.06;     // A worker is several processes, and their first job is slow.

class GaugeChooser {
 public:
  GaugeChooser(const Scenario& scenario, const Evidence& evidence, const ObservedRun& predicted)
      : scenario_(scenario), evidence_(evidence), coverage_(evidence.view.coverage), predicted_(predicted) {
    const bool has_children = std::ranges::any_of(Description{scenario}.groups, &WorkerRules::has_children);
    gauges_.time = {kTimeShare, has_children ? kChildrenSlack : kOneProcessSlack};
  }

  Gauges choose() {
    choose_counts();
    choose_endings();
    choose_times();
    choose_workload();
    choose_workers();
    return std::move(gauges_);
  }

 private:
  void add(std::string name, Unit unit, Topic topic, Tolerance tolerance, const auto& read,
           bool judged = true) {
    const auto as_range = [read](const ObservedRun& run) {
      const double value = read(run);
      return Range{value, value};
    };
    gauges_.numbers.push_back({std::move(name), unit, topic, as_range, tolerance, judged});
  }

  void add_metric(std::size_t index, Topic topic, Tolerance tolerance = {}, bool judged = true) {
    add(
        names_[index].name, names_[index].unit, topic, tolerance,
        [index](const ObservedRun& run) { return run.result.values[index]; }, judged);
  }

  /// Says what a missing column leaves open.
  bool needs(bool has, std::string_view what, std::string_view why) {
    if (!has) gauges_.not_judged.push_back(fmt::format("{}, since {}", what, why));
    return has;
  }

  bool any_run(const auto& test) const { return std::ranges::any_of(evidence_.runs, test); }

  void choose_counts() {
    const auto count = [&](Metric metric) { add_metric(MetricLayout::of(metric), Topic::Counts); };
    count(Metric::Published);
    if (needs(coverage_.outcome, "successes and failures",
              "there is no outcome column (every finish counts as a success)")) {
      count(Metric::Succeeded);
    }
    count(Metric::Executions);
    if (needs(coverage_.retries, "retries", "there is no retries column")) count(Metric::Retries);
    if (needs(coverage_.redelivered, "redeliveries", "the records have no redelivered flag"))
      count(Metric::Redeliveries);
    if (needs(coverage_.committed, "effects and duplicate effects", "no commit is recorded")) {
      count(Metric::Effects);
      count(Metric::DuplicateEffects);
    }
    needs(coverage_.detail != Detail::Ended, "executions that were killed or still ran",
          "a log has no line for them");
    needs(coverage_.detail != Detail::Last, "all but each task's last execution", "Flower keeps no other");
    needs(coverage_.numbered, "each message's history and turn",
          "messages are matched by their publish times");
  }

  /// A message whose ending is not recorded may have had any but success.
  template <class Ending>
  void add_ending(std::string name, Topic topic, std::optional<Ending> ObservedMessage::* field,
                  Ending ending) {
    const auto read = [field, ending](const ObservedRun& run) {
      Range range;
      for (const ObservedMessage& message : run.messages) {
        if (message.rows == 0) continue;
        range.low += message.*field == ending ? 1 : 0;
        range.high += (message.*field).value_or(ending) == ending ? 1 : 0;
      }
      return range;
    };
    gauges_.numbers.push_back({std::move(name), Unit::Count, topic, read});
  }

  void choose_endings() {
    const bool has_fates = any_run([](const RealRun& run) {
      return run.source->has_events ||
             std::ranges::all_of(run.summary.messages, [](const ObservedMessage& message) {
               return message.rows == 0 || message.fate;
             });
    });
    if (needs(has_fates && coverage_.outcome, "the fates of messages that did not succeed",
              "there is no events.csv")) {
      for (const Fate fate : {Fate::Unfinished, Fate::Dropped, Fate::Failed, Fate::Lost}) {
        add_ending(std::string{name_of(fate)}, Topic::Fates, &ObservedMessage::fate, fate);
      }
    }
    if (any_run([](const RealRun& run) { return run.summary.ready_at_end && run.view.messages.empty(); })) {
      add("ready", Unit::Count, Topic::Fates, {},
          [](const ObservedRun& run) { return run.ready_at_end.value_or(NAN); });
    }
    const bool has_states = any_run([](const RealRun& run) {
      return std::ranges::any_of(run.summary.messages,
                                 [](const ObservedMessage& message) { return message.state.has_value(); });
    });
    if (has_states) {
      for (const TaskState state : {TaskState::Success, TaskState::Failure, TaskState::Retry,
                                    TaskState::Revoked, TaskState::Pending}) {
        add_ending(fmt::format("states.{}", name_of(state)), Topic::States, &ObservedMessage::state, state);
      }
    }
    needs(evidence_.view.depths, "Ready and Unacked over time", "they were not sampled");
  }

  void choose_times() {
    const Tolerance time = gauges_.time;
    const double skew = seconds(evidence_.measurements->skew);
    const bool one_clock =
        needs(skew <= time.slack + time.share * predicted_.latency.median() || skew == 0, "latency and wait",
              fmt::format("the clocks differ by {}", text::duration(skew)));
    const bool since_publish =
        needs(coverage_.published, "latency, wait and arrivals", "there is no publish time");
    const auto add_percentiles = [&](Metric median, Metric tail, const std::string& name,
                                     Sample ObservedRun::* sample) {
      add_metric(MetricLayout::of(median), Topic::Timing, time, one_clock);
      add_metric(MetricLayout::of(tail), Topic::Timing, {time.share, 2 * time.slack}, one_clock);
      gauges_.spreads.push_back({name, Topic::Timing,
                                 [sample](const ObservedRun& run) -> const Sample& { return run.*sample; },
                                 time, one_clock});
    };

    if (needs(coverage_.finished, "throughput, latency and durations", "there is no finish time")) {
      const double elapsed = predicted_.result[Metric::Elapsed];
      const double blur = elapsed > 0 ? (time.slack + skew) / elapsed : 0;
      add_metric(MetricLayout::of(Metric::Throughput), Topic::Timing, {time.share + blur, 0});
      if (since_publish)
        add_percentiles(Metric::LatencyP50, Metric::LatencyP95, "latency", &ObservedRun::latency);
    }
    if (needs(coverage_.started, "wait and durations", "there is no start time") && since_publish) {
      add_percentiles(Metric::WaitP50, Metric::WaitP95, "wait", &ObservedRun::wait);
    }
    if (!since_publish || !coverage_.finished || !evidence_.view.by_task || scenario_.tasks.size() == 1)
      return;
    for (TaskId task = 0; task < scenario_.tasks.size(); ++task) {
      add_metric(MetricLayout::of(task, Metric::LatencyP95), Topic::Timing, {time.share, 2 * time.slack},
                 one_clock);
    }
  }

  void choose_workload() {
    if (coverage_.published) {
      // A real publisher is slower than the model's by the machine; only a lag that shows in the run counts.
      const Tolerance lag{0.05, 0.15 + 0.05 * predicted_.last_finish};
      add("arrivals_p50", Unit::Seconds, Topic::Arrivals, lag,
          [](const ObservedRun& run) { return run.arrivals.median(); });
      add("arrivals_last", Unit::Seconds, Topic::Arrivals, lag,
          [](const ObservedRun& run) { return run.arrivals.quantile(1); });
    }
    if (!coverage_.started || !coverage_.finished) return;
    // A scheduler shares the cores less evenly than the model does, and a few are never wholly free.
    const bool contends = has_contention(scenario_);
    const double overshoot = gauges_.time.slack > kOneProcessSlack ? 1e-3 : 3e-5;
    for (std::size_t task = 0; task < predicted_.durations.size(); ++task) {
      const std::string name = duration_name(scenario_, predicted_, task);
      const auto count = static_cast<double>(std::max<std::size_t>(1, predicted_.durations[task].size()));
      // With one execution more or fewer, the mean moves by up to the longest over their number.
      const bool count_varies = any_run([&](const RealRun& run) {
        return run.summary.durations[task].size() != predicted_.durations[task].size();
      });
      const double odd_one =
          count_varies && !predicted_.durations[task].empty()
              ? predicted_.durations[task].quantile(1) - predicted_.durations[task].quantile(0)
              : 0;
      add(name + "_mean", Unit::Seconds, Topic::Durations,
          {contends ? 0.08 : 0.04, (2 * kOneProcessSlack + odd_one) / count + 2.5e-4 + overshoot},
          [task](const ObservedRun& run) { return run.durations[task].mean(); });
      gauges_.spreads.push_back(
          {name,
           Topic::Durations,
           [task](const ObservedRun& run) -> const Sample& { return run.durations[task]; },
           {0.04, overshoot},
           !contends});
    }
  }

  void choose_workers() {
    if (any_run([](const RealRun& run) { return run.summary.subscribers.has_value(); })) {
      add("workers_subscribed", Unit::Count, Topic::Split, {},
          [](const ObservedRun& run) { return run.subscribers.value_or(NAN); });
    }
    if (!needs(coverage_.worker, "the split over workers, and each worker's order",
               "there is no worker column"))
      return;
    std::size_t workers = predicted_.split.size();
    for (const RealRun& run : evidence_.runs) workers = std::max(workers, run.summary.split.size());
    add("workers_used", Unit::Count, Topic::Split, {},
        [](const ObservedRun& run) { return static_cast<double>(run.split.size()); });
    for (std::size_t rank = 0; workers > 1 && rank < workers; ++rank) {
      if (rank >= kMostWorkersShown - 1 && rank + 1 < workers) continue;
      add(fmt::format("split.{}", rank + 1), Unit::Count, Topic::Split,
          {has_contention(scenario_) ? 0.15 : 0.03, 0},
          [rank](const ObservedRun& run) { return rank < run.split.size() ? run.split[rank] : 0; });
    }
    if (coverage_.numbered && coverage_.started) {
      // Two workers can be a millisecond out of step, which is many places where jobs are very short.
      const double cycle = predicted_.durations.front().median() + predicted_.gaps.median();
      const double places = 0.5 + (cycle > 0 ? 1e-3 / cycle : 0);
      add("overtaking", Unit::Count, Topic::Order, {0.25, places},
          [](const ObservedRun& run) { return run.overtaking; });
    }
  }

  const Scenario& scenario_;
  const Evidence& evidence_;
  const Coverage& coverage_;
  const ObservedRun& predicted_;
  std::vector<MetricName> names_ = metric_names(scenario_);
  Gauges gauges_;
};

}  // namespace

std::string duration_name(const Scenario& scenario, const ObservedRun& predicted, std::size_t task) {
  return predicted.durations.size() == 1 ? "duration"
                                         : fmt::format("tasks.{}.duration", scenario.tasks[task].name);
}

Gauges choose_gauges(const Scenario& scenario, const Evidence& evidence, const ObservedRun& predicted) {
  return GaugeChooser{scenario, evidence, predicted}.choose();
}

}  // namespace acksim::validation
