#include "study/explain/wait_remarks.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include <fmt/format.h>

#include "study/explain/wait_settings.hpp"
#include "study/metrics/backlog.hpp"
#include "study/metrics/notable.hpp"
#include "study/text/words.hpp"
#include "study/topology/handling.hpp"

namespace acksim::explain {
namespace {

constexpr double kSecondCauseFrom = 0.2;
constexpr std::size_t kMostOtherTasksNamed = 3;
constexpr std::int32_t kSmallestBacklogTold = 100;

/// Largest first. `task` may be kNone, for all messages.
std::array<WaitCause, kWaitCauses> ranked_causes(const RunResult& result, TaskId task) {
  std::array<WaitCause, kWaitCauses> causes{};
  for (std::size_t index = 0; index < kWaitCauses; ++index) causes.at(index) = static_cast<WaitCause>(index);
  std::ranges::stable_sort(causes, std::greater{},
                           [&](WaitCause cause) { return result.of(task, share_of(cause)); });
  return causes;
}

/// The task whose messages spent most time on this cause.
TaskId most_affected_task(const RunResult& result, WaitCause cause, const Scenario& scenario) {
  TaskId worst = 0;
  double most = 0;
  for (TaskId task = 0; task < scenario.tasks.size(); ++task) {
    const double spent = result.of(task, share_of(cause)) * result.of(task, Metric::TotalWaitMean) *
                         result.of(task, Metric::WaitSamples);
    if (spent > most) {
      worst = task;
      most = spent;
    }
  }
  return worst;
}

/// A plain wait in a worker's line leaves no example. Then it names no message, but a worker of the task.
WaitExample example_of(const RunResult& result, TaskId task, WaitCause cause, const Scenario& scenario) {
  if (task == kNone) task = most_affected_task(result, cause, scenario);
  for (const WaitExample& example : result.findings.wait_examples) {
    if (example.task == task && example.cause == cause) return example;
  }
  for (const QueueId queue : scenario.tasks[task].queue) {
    for (WorkerId worker = 0; worker < scenario.workers.size(); ++worker) {
      if (topology::consumes(scenario.groups[scenario.workers[worker].group], queue))
        return {.task = task, .cause = cause, .queue = queue, .worker = worker};
    }
  }
  return {.task = task, .cause = cause, .queue = scenario.tasks[task].queue.front()};
}

std::string cause_sentences(const WaitExample& example, const std::string& share, const RunResult& result,
                            const Wording& wording) {
  const std::string setting = setting_behind(example, result, wording);
  std::string text = fmt::format("For {}, {}", share, clause_of(example.cause));
  if (example.cause == WaitCause::Stranded && example.returned_for != Reason::None) {
    text += fmt::format(". The broker took message {} back only when {}", example.message,
                        text_of(example.returned_for).clause);
  }
  return text + (setting.empty() ? "." : " (" + setting + ").");
}

Remark wait_remark(const RunResult& result, TaskId task, const Wording& wording) {
  const Scenario& scenario = wording.scenario();
  std::string of_task = task == kNone ? "" : " of task " + scenario.tasks[task].name;
  if (result.of(task, Metric::WaitSamples) < result.of(task, Metric::Published) && scenario.warmup == 0s)
    of_task += " that did start";
  const std::string mean = text::duration(result.of(task, Metric::TotalWaitMean));
  const bool restarts = result.of(task, Metric::TotalWaitMean) > result.of(task, Metric::WaitMean);
  const std::string_view until = restarts ? " from publish to last start" : "";
  std::string text = result.of(task, Metric::WaitSamples) == 1
                         ? fmt::format("One message{} waited {}{}.", of_task, mean, until)
                         : fmt::format("Messages{} waited {} on average{}, and {} at most.", of_task, mean,
                                       until, text::duration(result.of(task, Metric::TotalWaitMax)));
  const auto causes = ranked_causes(result, task);
  const auto share = [&](std::size_t rank) { return result.of(task, share_of(causes.at(rank))); };
  const WaitExample example = example_of(result, task, causes[0], scenario);
  text += ' ' + cause_sentences(example, text::percent(share(0)) + " of that time", result, wording);
  if (share(1) >= kSecondCauseFrom) {
    text += ' ' + cause_sentences(example_of(result, task, causes[1], scenario), text::percent(share(1)),
                                  result, wording);
  }
  return {RemarkKind::LongWait, example.message, std::move(text)};
}

std::string other_tasks_sentence(std::span<const TaskId> tasks, const Scenario& scenario) {
  if (tasks.empty()) return {};
  std::vector<std::string> names;
  for (const TaskId task : tasks.first(std::min(tasks.size(), kMostOtherTasksNamed)))
    names.push_back(scenario.tasks[task].name);
  if (tasks.size() > names.size()) names.push_back(text::counted(tasks.size() - names.size(), "other"));
  return fmt::format(" {} {} also waited long, with the same main cause.",
                     tasks.size() == 1 ? "Task" : "Tasks", text::listed(names));
}

/// A burst at the very start is stated in the scenario, so it is not worth a remark.
bool is_notable(const BacklogPeak& peak, const RunResult& result, const Scenario& scenario) {
  return peak.size >= kSmallestBacklogTold && result.findings.growing_queue != peak.queue &&
         result.ending.loops.empty() && (peak.began > 1s || has_arrival_rate(scenario)) &&
         (has_long_wait(result) || peak.drained == kNever);
}

}  // namespace

std::string_view clause_of(WaitCause cause) {
  switch (cause) {
    case WaitCause::NoWorker: return "no worker was consuming the queue";
    case WaitCause::NoFreeSlot: return "no worker of the queue had a free slot";
    case WaitCause::Window: return "a worker had a free slot, but the broker could not send it more";
    case WaitCause::WindowOfCountdowns:
      return "a worker had a free slot, but its prefetch window was full of messages waiting for a countdown "
             "or "
             "a retry";
    case WaitCause::WindowOfRateLimited:
      return "a worker had a free slot, but its prefetch window was full of messages waiting for a rate "
             "limit";
    case WaitCause::Parked: return "the message was held by a busy worker while another had a free slot";
    case WaitCause::Countdown: return "the message was waiting out its own countdown or retry delay";
    case WaitCause::RateLimit: return "the message was held back by its task's rate limit";
    case WaitCause::Stranded:
      return "the message was unacked with a worker that had died, stopped or disconnected, so no other "
             "could "
             "take it";
    case WaitCause::EarlierExecutions: return "an earlier execution of the message was running";
    case WaitCause::Transit: return "the message was on its way to the queue, to a worker or to a free slot";
  }
  return {};
}

std::vector<Remark> wait_remarks(const RunResult& result, const Wording& wording) {
  const Scenario& scenario = wording.scenario();
  std::vector<TaskId> tasks(scenario.tasks.size());
  std::iota(tasks.begin(), tasks.end(), TaskId{0});
  std::erase_if(tasks, [&](TaskId task) { return !has_long_wait(result, task); });
  std::ranges::stable_sort(tasks, std::greater{},
                           [&](TaskId task) { return result.of(task, Metric::TotalWaitMean); });

  ByCause<std::vector<TaskId>> led_by;
  std::vector<WaitCause> causes;
  for (const TaskId task : tasks) {
    const WaitCause cause = ranked_causes(result, task).front();
    if (led_by[cause].empty()) causes.push_back(cause);
    led_by[cause].push_back(task);
  }
  std::vector<Remark> remarks;
  if (has_long_wait(result) && led_by[ranked_causes(result, kNone).front()].empty())
    remarks.push_back(wait_remark(result, kNone, wording));
  for (const WaitCause cause : causes) {
    Remark& remark = remarks.emplace_back(wait_remark(result, led_by[cause].front(), wording));
    remark.text += other_tasks_sentence(std::span{led_by[cause]}.subspan(1), scenario);
  }
  return remarks;
}

BacklogStory::BacklogStory(const Scenario& scenario, const RunResult& result)
    : scenario_(scenario),
      peak_(result.findings.backlog_peak),
      is_notable_(is_notable(peak_, result, scenario)),
      may_be_thrown_away_(2 * (result[Metric::Lost] + result[Metric::Dropped]) >= peak_.size),
      work_(scenario.tasks.size()) {}

void BacklogStory::note(const Fact& fact) {
  if (has_seen_enough() || fact.time < peak_.began) return;
  is_past_peak_ = fact.time > peak_.peaked;
  if (is_past_peak_) return;
  if (fact.queue == peak_.queue) {
    entered_ += fact.kind == FactKind::Enqueued || fact.kind == FactKind::Requeued ? 1 : 0;
    started_ += fact.kind == FactKind::Started ? 1 : 0;
  }
  if (fact.kind == FactKind::Ended &&
      topology::consumes(scenario_.groups[scenario_.workers[fact.worker].group], peak_.queue)) {
    work_[fact.task].seconds += seconds(fact.time - fact.started);
    ++work_[fact.task].executions;
  }
}

std::string BacklogStory::heaviest_task(const Wording& wording) const {
  const auto heaviest = std::ranges::max_element(work_, {}, &Work::seconds);
  double all = 0;
  for (const Work& work : work_) all += work.seconds;
  if (all == 0) return {};
  const std::string each = text::duration(heaviest->seconds / static_cast<double>(heaviest->executions));
  if (work_.size() == 1) return fmt::format(" An execution took {} on average.", each);
  return fmt::format(" Task {} took {} of the workers' busy time, at {} an execution.",
                     wording.scenario().tasks[static_cast<TaskId>(heaviest - work_.begin())].name,
                     text::percent(heaviest->seconds / all), each);
}

std::optional<Remark> BacklogStory::remark(const Wording& wording) const {
  if (!is_notable_) return std::nullopt;
  const auto moment = [](Time time) {
    return time < 1h ? text::duration(time) : text::instant(std::chrono::round<std::chrono::seconds>(time));
  };
  const std::string began = moment(peak_.began);
  const std::string peaked = moment(peak_.peaked);
  std::string text = fmt::format(
      "A backlog built up in {} {}, when {} messages were waiting. It {}.", wording.queue(peak_.queue),
      began == peaked
          ? "at " + began
          : fmt::format("from {}{} until {}", began, peak_.began < 1h ? " into the run" : "", peaked),
      text::number(peak_.size),
      peak_.drained == kNever
          ? "had not drained when the run ended"
          : (may_be_thrown_away_ ? "was gone by " : "had drained by ") + moment(peak_.drained));
  // Otherwise most of it had come earlier, and now fell due.
  if (is_past_peak_ && 2 * (entered_ - started_) >= peak_.size) {
    text += fmt::format(" While it built up, {} entered the queue and {} started.",
                        text::counted(entered_, "message"), text::number(started_));
  }
  const auto& spent = peak_.causes.values;
  const auto cause = static_cast<WaitCause>(std::ranges::max_element(spent) - spent.begin());
  const Time length = peak_.peaked - peak_.began;
  // Under Window, the backlog may as well have been in the workers, which that clause would deny.
  if (2 * peak_.causes[cause] > length && cause != WaitCause::Window) {
    text += fmt::format(" For {} of the build-up, {}.",
                        text::percent(seconds(peak_.causes[cause]) / seconds(length)), clause_of(cause));
    if (cause == WaitCause::NoFreeSlot && is_past_peak_) text += heaviest_task(wording);
  }
  return Remark{RemarkKind::BacklogPeak, 0, std::move(text)};
}

}  // namespace acksim::explain
