#include "validation/compare/judging/gauges.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "models/contract/description.hpp"
#include "study/text/words.hpp"
#include "validation/compare/runs/real_workload.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostWorkersShown = 8;
constexpr double kTimeShare = 0.02;
constexpr double kOneProcessPause = 0.008;
constexpr double kChildrenPause = 0.06;  // A worker is several processes, and their first job is slow.

class GaugeChooser {
 public:
  GaugeChooser(const Scenario& scenario, const Evidence& evidence)
      : scenario_(scenario),
        evidence_(evidence),
        coverage_(evidence.view.coverage),
        real_(evidence.runs.front().summary) {
    const bool has_processes = std::ranges::any_of(
        Description{scenario}.groups,
        [](const WorkerRules& rules) { return rules.has_children || rules.has_own_loop; });
    gauges_.time = {kTimeShare, has_processes ? kChildrenPause : kOneProcessPause};
    // Noise decides whether a message at the edge of a gap shows.
    for (const RealRun& run : evidence.runs) {
      const auto incomplete = std::ranges::count_if(run.source->traces, &MessageTrace::is_incomplete);
      const double running = std::min(static_cast<double>(run.summary.hidden), run.summary.slots);
      if (!run.view.gaps.empty()) edge_ = std::max(edge_, 2 + running + static_cast<double>(incomplete));
    }
  }

  Gauges choose() {
    if (evidence_.rows > 0) {
      choose_counts();
      choose_endings();
      choose_times();
      choose_workload();
      choose_workers();
    } else {
      needs(false, "anything but the depth of the queues", "a dashboard shows no single message");
    }
    choose_depths();
    return std::move(gauges_);
  }

 private:
  Gauge& add(std::string name, Unit unit, Topic topic, Tolerance grain, const auto& read) {
    return gauges_.numbers.emplace_back(Gauge{
        std::move(name), unit, topic, [read](const ObservedRun& run) { return Reading{read(run)}; }, grain});
  }

  /// `in_totals`: a long run's record shows it as a plain simulation does.
  void add_metric(std::size_t index, Topic topic, Tolerance grain, bool in_totals, bool judged = true) {
    Gauge& gauge = add(names_[index].name, names_[index].unit, topic, grain,
                       [index](const ObservedRun& run) { return run.result.values[index]; });
    gauge.judged = judged;
    if (!evidence_.totals || !in_totals) return;
    gauges_.totals.push_back(gauge);
    if (topic == Topic::Counts && evidence_.totals->is_cut) gauges_.totals.back().grain = {0.01, 2};
  }

  void add_spread(const std::string& name, Topic topic, Tolerance grain, bool judged, const auto& read) {
    gauges_.spreads.push_back({name, read, grain});
    for (const int percent : {10, 25, 50, 75}) {
      if (!judged || (percent == 50 && topic == Topic::Timing)) continue;
      const auto quantile = [read, share = percent / 100.0](const ObservedRun& run) {
        const Sample& sample = read(run);
        if (static_cast<double>(sample.size()) * std::min(share, 1 - share) < 2) return Reading{NAN};
        // One that lies on a step between two kinds of job may fall to either side.
        const double play = 0.02 + 1 / static_cast<double>(sample.size() + 1);
        return Reading{sample.quantile(share), sample.quantile(share - play), sample.quantile(share + play)};
      };
      gauges_.numbers.push_back({.name = fmt::format("{}_p{}", name, percent),
                                 .unit = Unit::Seconds,
                                 .topic = topic,
                                 .read = quantile,
                                 .grain = grain,
                                 .part_of = name});
    }
  }

  /// Says what a missing column leaves open.
  bool needs(bool has, std::string_view what, std::string_view why) {
    if (!has) gauges_.not_judged.push_back(fmt::format("{}, since {}", what, why));
    return has;
  }

  bool any_run(const auto& test) const { return std::ranges::any_of(evidence_.runs, test); }

  void choose_counts() {
    const bool is_whole = evidence_.totals && !evidence_.totals->has_holes;
    const auto count = [&](Metric metric) {
      const bool shows = coverage_.detail == Detail::Every || metric <= Metric::Succeeded;
      add_metric(MetricLayout::of(metric), Topic::Counts, {0, edge_}, is_whole && shows && coverage_.outcome);
    };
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
    needs(!any_run([](const RealRun& run) { return !run.view.coverage.numbered; }),
          "each message's history and turn",
          coverage_.numbered ? "a gap hides how many came before it"
                             : "messages are matched by their publish times");
  }

  /// A message whose ending is not recorded may have had any but success.
  template <class Ending>
  void add_ending(std::string name, Topic topic, std::optional<Ending> ObservedMessage::* field,
                  Ending ending) {
    const auto read = [field, ending](const ObservedRun& run) {
      Reading reading;
      for (const ObservedMessage& message : run.messages) {
        if (message.rows == 0) continue;
        reading.low += message.*field == ending ? 1 : 0;
        reading.high += (message.*field).value_or(ending) == ending ? 1 : 0;
      }
      reading.value = reading.low;
      return reading;
    };
    gauges_.numbers.push_back({std::move(name), Unit::Count, topic, read, {0, edge_}});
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
  }

  void choose_times() {
    const Tolerance time = gauges_.time;
    const Tolerance tail{time.share, 2 * time.slack};
    const double skew = seconds(evidence_.measurements->skew);
    const bool one_clock = gauges_.has_one_clock = needs(
        skew <= time.slack, "latency and wait", fmt::format("the clocks differ by {}", text::duration(skew)));
    const bool since_publish =
        needs(coverage_.published, "latency, wait and arrivals", "there is no publish time");
    const bool in_totals = coverage_.detail != Detail::Last && coverage_.outcome;
    const auto add_time = [&](std::size_t index, Tolerance grain) {
      add_metric(index, Topic::Timing, grain, in_totals, one_clock);
    };

    if (needs(coverage_.finished, "throughput, latency and durations", "there is no finish time")) {
      const double elapsed = real_.result[Metric::Elapsed];
      // How late the publisher may be is judged under arrivals.
      const double drift = seconds(std::ranges::max(evidence_.runs | std::views::transform(&RealRun::drift)));
      const double blur =
          elapsed > 0 ? (time.slack + skew + drift) / elapsed + edge_ / real_.result[Metric::Published] : 0;
      add_metric(MetricLayout::of(Metric::Throughput), Topic::Timing, {time.share + blur, 0},
                 in_totals && since_publish && evidence_.totals && !evidence_.totals->has_holes);
    }
    if (coverage_.finished && since_publish) {
      add_time(MetricLayout::of(Metric::LatencyMean), time);
      add_time(MetricLayout::of(Metric::LatencyP50), time);
      add_time(MetricLayout::of(Metric::LatencyP95), tail);
      add_spread("latency", Topic::Timing, time, one_clock,
                 [](const ObservedRun& run) -> const Sample& { return run.latency; });
    }
    if (needs(coverage_.started, "wait and durations", "there is no start time") && since_publish) {
      add_time(MetricLayout::of(Metric::WaitP50), time);
      add_time(MetricLayout::of(Metric::WaitP95), tail);
      add_spread("wait", Topic::Timing, time, one_clock,
                 [](const ObservedRun& run) -> const Sample& { return run.wait; });
    }
    if (!since_publish || !evidence_.view.by_task || scenario_.tasks.size() == 1) return;
    const bool by_task = in_totals && !evidence_.tasks.empty();
    for (TaskId task = 0; task < scenario_.tasks.size(); ++task) {
      if (coverage_.finished)
        add_metric(MetricLayout::of(task, Metric::LatencyP95), Topic::Timing, tail, by_task, one_clock);
      if (coverage_.started)
        add_metric(MetricLayout::of(task, Metric::WaitMean), Topic::Timing, time, by_task, one_clock);
    }
  }

  void choose_workload() {
    if (coverage_.published) {
      // A real publisher is slower than the model's by the machine; only a lag that shows in the run counts.
      const Tolerance lag{0.05, 0.15 + 0.05 * real_.last_finish};
      add("arrivals_p50", Unit::Seconds, Topic::Arrivals, lag,
          [](const ObservedRun& run) { return run.arrivals.median(); });
      add("arrivals_last", Unit::Seconds, Topic::Arrivals, lag,
          [](const ObservedRun& run) { return run.arrivals.quantile(1); });
    }
    if (!coverage_.started || !coverage_.finished) return;
    // A scheduler shares the cores less evenly than the model does, and a few are never wholly free.
    const bool contends = has_contention(scenario_);
    const Tolerance length{contends ? 4 * kTimeShare : kTimeShare, gauges_.time.slack / 50};
    for (std::size_t task = 0; task < real_.durations.size(); ++task) {
      const Sample& real = real_.durations[task];
      const std::string name = duration_name(scenario_, evidence_.view, task);
      // The mean moves by one pause over the number of jobs, or by a job at the edge of a gap.
      const double odd = 2 * gauges_.time.slack + (edge_ > 0 && !real.empty() ? real.quantile(1) : 0);
      add(name + "_mean", Unit::Seconds, Topic::Durations,
          {length.share, length.slack + odd / static_cast<double>(real.size() + 1)},
          [task](const ObservedRun& run) { return run.durations[task].mean(); });
      add_spread(name, Topic::Durations, length, !contends,
                 [task](const ObservedRun& run) -> const Sample& { return run.durations[task]; });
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
    std::size_t workers = 0;
    for (const RealRun& run : evidence_.runs) workers = std::max(workers, run.summary.split.size());
    add("workers_used", Unit::Count, Topic::Split, {},
        [](const ObservedRun& run) { return static_cast<double>(run.split.size()); });
    for (std::size_t rank = 0; workers > 1 && rank < workers; ++rank) {
      if (rank >= kMostWorkersShown - 1 && rank + 1 < workers) continue;
      add(fmt::format("split.{}", rank + 1), Unit::Count, Topic::Split,
          {has_contention(scenario_) ? 0.15 : kTimeShare, edge_},
          [rank](const ObservedRun& run) { return rank < run.split.size() ? run.split[rank] : 0; });
    }
    if (!coverage_.started) return;
    if (coverage_.finished) {
      add("slots_used", Unit::Count, Topic::Split, {}, [](const ObservedRun& run) { return run.slots; });
    }
    if (coverage_.finished && coverage_.published) {
      add("wait_beside_free_slot", Unit::Seconds, Topic::Timing, {kTimeShare, gauges_.time.slack / 2},
          [](const ObservedRun& run) { return run.parked; })
          .judged = gauges_.has_one_clock;
    }
    if (coverage_.finished && coverage_.published) {
      gauges_.hints.push_back({"gap_between_jobs",
                               Unit::Seconds,
                               Topic::Timing,
                               [](const ObservedRun& run) { return Reading{run.gaps.quantile(0.25)}; },
                               {0, gauges_.time.slack / 10}});
    }
    if (coverage_.numbered) {
      // Two workers can be a millisecond out of step, which is many places where jobs are very short.
      const double cycle = real_.durations.front().median() + real_.gaps.median();
      add("overtaking", Unit::Count, Topic::Order, {0.1, 0.25 + (cycle > 0 ? 1e-3 / cycle : 0)},
          [](const ObservedRun& run) { return run.overtaking; })
          .is_whole = false;
    }
  }

  /// events.csv has a sample for each change, of which a mean says nothing. A dashboard's are evenly spaced.
  void choose_depths() {
    const std::vector<Probe>& probes = (evidence_.totals ? evidence_.totals->view : evidence_.view).probes;
    if (!needs(!probes.empty(), "Ready and Unacked over time", "they were not sampled") ||
        evidence_.runs.front().source->has_events)
      return;
    std::set<std::pair<QueueId, bool>> series;
    for (const Probe& probe : probes) series.emplace(probe.queue, probe.unacked);
    for (const auto& [queue, unacked] : series) {
      std::vector<std::size_t> own;
      for (std::size_t index = 0; index < probes.size(); ++index) {
        if (probes[index].queue == queue && probes[index].unacked == unacked) own.push_back(index);
      }
      const std::string name = fmt::format(
          "{}{}", queue < scenario_.queues.size() ? "queues." + scenario_.queues[queue].name + "." : "",
          unacked ? "unacked" : "ready");
      for (const bool peak : {false, true}) {
        const auto read = [own, peak](const ObservedRun& run) {
          const Sample counts = Sample::of(own, [&](std::size_t index) { return run.depths[index].value; });
          return Reading{peak ? counts.quantile(1) : counts.mean()};
        };
        (evidence_.totals ? gauges_.totals : gauges_.numbers)
            .push_back({name + (peak ? "_peak" : "_mean"),
                        Unit::Count,
                        Topic::Depths,
                        read,
                        {0.1, peak ? 2 : 0.5},
                        true,
                        peak});
      }
    }
  }

  const Scenario& scenario_;
  const Evidence& evidence_;
  const Coverage& coverage_;
  const ObservedRun& real_;
  std::vector<MetricName> names_ = metric_names(scenario_);
  double edge_ = 0;
  Gauges gauges_;
};

}  // namespace

std::string duration_name(const Scenario& scenario, const View& view, std::size_t task) {
  return view.by_task && scenario.tasks.size() > 1
             ? fmt::format("tasks.{}.duration", scenario.tasks[task].name)
             : "duration";
}

Gauges choose_gauges(const Scenario& scenario, const Evidence& evidence) {
  return GaugeChooser{scenario, evidence}.choose();
}

}  // namespace acksim::validation
