#include "study/explain/remarks.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "study/explain/harm_remarks.hpp"
#include "study/explain/loops.hpp"
#include "study/explain/narrator.hpp"
#include "study/explain/wait_remarks.hpp"
#include "study/explain/wait_settings.hpp"
#include "study/explain/workflow_stories.hpp"
#include "study/metrics/notable.hpp"
#include "study/simulation/simulation.hpp"
#include "study/text/words.hpp"

namespace acksim {
namespace {

// A remark must not cost as much as a long run itself, so each search for a cause has its budget of facts.
constexpr std::int64_t kFactsForCauses = 2'000'000;
constexpr std::int64_t kFactsForParkedWork = 100'000;
constexpr std::uint32_t kLastMessageTold = 2'000'000;  // A narrator skips to it in a fraction of a second.

/// Finds the message that was held longest while another worker had nothing to do.
class ParkedWork {
 public:
  ParkedWork(const Description& description, Time at_least)
      : surroundings_(description), peer_{.idle = at_least} {}

  void note(const Fact& fact) {
    if (fact.kind == FactKind::Started && surroundings_.time_held(fact) > peer_.idle) {
      if (const explain::IdlePeer peer = surroundings_.idle_peer(fact); peer.idle > peer_.idle) {
        peer_ = peer;
        start_ = fact;
        held_ = surroundings_.time_held(fact);
      }
    }
    surroundings_.note(fact);
  }

  [[nodiscard]] std::optional<Remark> remark(const explain::Wording& wording) const {
    if (peer_.worker == kNone) return std::nullopt;
    return Remark{
        RemarkKind::ParkedWork, start_.message,
        fmt::format("Work was parked: {} held {} for {} behind other jobs, and for {} of that {} had "
                    "nothing to do ({}).",
                    wording.worker(start_.worker), wording.message(start_.message, start_.task),
                    text::duration(held_), peer_.idle == held_ ? "all" : text::duration(peer_.idle),
                    wording.worker(peer_.worker), wording.window_setting(start_))};
  }

 private:
  explain::Surroundings surroundings_;
  explain::IdlePeer peer_;
  Fact start_;
  Time held_{};
};

/// A narrator that gives up when its budget is spent.
class BriefNarrator final : public Observer {
 public:
  BriefNarrator(const Scenario& scenario, std::span<const std::uint32_t> messages, const RunResult& result)
      : narrator_(scenario, messages, result) {}

  void note(const Fact& fact) override {
    if (++facts_ <= kFactsForCauses) narrator_.note(fact);
  }
  [[nodiscard]] Interest interest() const override { return narrator_.interest(); }
  [[nodiscard]] bool has_seen_enough() const override {
    return facts_ >= kFactsForCauses || narrator_.has_seen_enough();
  }
  [[nodiscard]] const Narrator& narrator() const { return narrator_; }

 private:
  Narrator narrator_;
  std::int64_t facts_ = 0;
};

/// Watches the run again, for what the metrics do not keep.
class SecondRun final : public Observer {
 public:
  SecondRun(const Description& description, const RunResult& result)
      : backlog_(description.scenario, result),
        watches_parking_(description.scenario.workers.size() > 1 && result[Metric::WaitMax] > 0),
        // A message held for under a fifth of the longest latency is not worth a remark.
        parked_(description, std::max<Time>(50ms, result[Metric::LatencySamples] > 0
                                                      ? from_seconds(result[Metric::LatencyMax] / 5)
                                                      : 0s)) {}

  void note(const Fact& fact) override {
    if (++facts_ > kFactsForCauses) return;
    backlog_.note(fact);
    if (watches_parking()) parked_.note(fact);
  }

  [[nodiscard]] Interest interest() const override { return {FactKinds::all_but_points()}; }

  [[nodiscard]] bool has_seen_enough() const override {
    return facts_ >= kFactsForCauses || (backlog_.has_seen_enough() && !watches_parking());
  }

  [[nodiscard]] const explain::BacklogStory& backlog() const { return backlog_; }
  [[nodiscard]] const ParkedWork& parked() const { return parked_; }

 private:
  [[nodiscard]] bool watches_parking() const { return watches_parking_ && facts_ < kFactsForParkedWork; }

  explain::BacklogStory backlog_;
  bool watches_parking_;
  ParkedWork parked_;
  std::int64_t facts_ = 0;
};

std::optional<Remark> limit_remark(const RunResult& result) {
  const Ending& ending = result.ending;
  std::string cause;
  switch (ending.stop) {
    case Stop::Backlog:
      cause =
          fmt::format("{} unfinished{}, and acksim cannot hold a backlog that is or would become so large",
                      text::counted(result[Metric::Unfinished], "message was", "messages were"),
                      result.backlog_grows ? " because work arrives faster than it is done" : "");
      break;
    case Stop::TooMany:
      cause = fmt::format("it had published {} messages, the limit", text::number(kMostMessages));
      break;
    case Stop::TooLong:
      cause = fmt::format("it had lasted {}, the limit", text::duration(kLongestTime));
      break;
    case Stop::Interrupted: cause = "it was interrupted"; break;
    default: return std::nullopt;
  }
  return Remark{RemarkKind::CutShort, 0,
                fmt::format("The run stopped at {}: {}. The figures cover only that part.",
                            text::instant(ending.time), cause)};
}

Remark loop_remark(const Ending& ending, const explain::Wording& wording) {
  const Loop& loop = ending.loops.front();
  std::string text = explain::loop_headline(loop, wording);
  if (ending.stop == Stop::Loop)
    text += fmt::format(" The run was stopped at {}.", text::instant(ending.time));
  if (ending.loops.size() > 1) text += " Other messages loop too.";
  return {RemarkKind::Loop, loop.message, text};
}

Remark refusal_remark(const Ending& ending, const explain::Wording& wording) {
  const WorkerId worker = ending.refused.front();
  const auto others = static_cast<double>(ending.refused.size() - 1);
  const std::string who =
      wording.worker(worker) + (others > 0 ? " and " + text::counted(others, "other worker") : "");
  const std::uint32_t group = wording.scenario().workers[worker].group;
  return {RemarkKind::RefusedConsumer, 0,
          fmt::format("The broker refuses {}: {}.", who,
                      wording.group_of(worker).kind->words().refusal(wording.description(), group))};
}

Remark backlog_remark(const RunResult& result, const explain::Wording& wording) {
  return {RemarkKind::Backlog, 0,
          fmt::format("Work arrives faster than it is done: the backlog of {} grew for as long as messages "
                      "came. The waits and latencies are not steady; a longer run gives longer ones.",
                      wording.queue(result.findings.growing_queue))};
}

bool loops(const Ending& ending, std::uint32_t message) {
  return std::ranges::find(ending.loops, message, &Loop::message) != ending.loops.end();
}

Remark unfinished_remark(const RunResult& result, const Narrator& narrator) {
  const std::uint32_t message = result.examples.unfinished;
  const double count = result[Metric::Unfinished];
  const std::string total = text::counted(count, "message is", "messages are") + " unfinished";
  const auto remark = [&](const std::string& text) { return Remark{RemarkKind::Unfinished, message, text}; };
  if (loops(result.ending, message)) return remark(total + ", counting those that loop.");
  const std::optional<Story> story =
      narrator.is_settled(message) ? narrator.story(message, result.ending) : std::nullopt;
  if (!story) return remark(fmt::format("{}. For the cause, explain message {}.", total, message));
  if (count == 1) return remark(story->headline);
  // "Message 2 is unfinished: ..." need not repeat the verb.
  constexpr std::string_view kVerb = " is unfinished";
  const std::size_t verb = story->headline.find(fmt::format("{}: ", kVerb));
  return remark(fmt::format("{}, such as m{}{}", total, story->headline.substr(1, verb - 1),
                            story->headline.substr(verb + kVerb.size())));
}

Remark exit_remark(const WorkerExits& exits, const explain::Wording& wording) {
  const WorkerGroup& group = wording.group_of(exits.first_worker);
  // Each of its queues may have a value of its own.
  std::vector<std::string> settings;
  for (const QueueId queue : group.queues) {
    std::string setting = wording.setting(exits.reason, {.queue = queue, .worker = exits.first_worker});
    if (!setting.empty() && std::ranges::count(settings, setting) == 0)
      settings.push_back(std::move(setting));
  }
  if (const std::string_view key = text_of(exits.reason).setting; settings.empty() && !key.empty())
    settings.emplace_back(key);
  std::string text = fmt::format("Worker {} exited at {}, because {}{}.", wording.worker(exits.first_worker),
                                 text::instant(exits.first_time), text_of(exits.reason).clause,
                                 settings.empty() ? "" : " (" + text::listed(settings, "or") + ")");
  if (exits.count > 1) {
    text += fmt::format(" In all, that happened {} to workers.{}.", text::times(exits.count), group.name);
  } else if (group.restart_after == kNever && exits.reason != Reason::GraceOver) {
    text += " It has no restart_after.";
  }
  return {RemarkKind::WorkerExit, 0, std::move(text)};
}

Remark broken_remark(const BrokenWorkflows& broken, const Scenario& scenario) {
  return {RemarkKind::BrokenWorkflow, broken.first_message,
          fmt::format("{} of workflow {} broke off{} {}.", text::counted(broken.count, "run"),
                      scenario.workflows[broken.workflow].name, broken.count == 1 ? ":" : ". In the first,",
                      explain::setback_clause(broken.reason, broken.first_message))};
}

Remark rate_limit_remark(const LateTokens& late, const explain::Wording& wording) {
  return {RemarkKind::SlowedRateLimit, late.message,
          fmt::format(
              "A rate limit let messages through more slowly than it states: {} started late, from {} on. "
              "The first was {}: {}. Each message that waits at the limit adds a timer, so this happens "
              "under a backlog.",
              text::counted(late.count, "message"), text::instant(late.time),
              wording.message(late.message, late.task), text_of(Reason::TimersPiledUp).clause)};
}

Remark countdowns_remark(const HeldCountdowns& held, const explain::Wording& wording) {
  return {RemarkKind::HeldCountdowns, 0,
          fmt::format(
              "Worker {} had {} messages in memory at {}, all waiting for a countdown or a retry: {} ({}).",
              wording.worker(held.worker), text::number(held.count), text::instant(held.time),
              text_of(Reason::Countdown).clause, explain::setting_behind(held, wording))};
}

}  // namespace

std::vector<Remark> remarks_on(const Scenario& scenario, std::int64_t replication, const RunResult& result,
                               const std::atomic<bool>* interrupt) {
  const Ending& ending = result.ending;
  const bool tells_unfinished = leaves_work_undone(result);
  std::vector<std::uint32_t> messages = explain::harm_examples(result);
  if (tells_unfinished && !loops(ending, result.examples.unfinished))
    messages.push_back(result.examples.unfinished);
  const explain::Wording wording{scenario};
  std::erase_if(messages, [](std::uint32_t message) { return message > kLastMessageTold; });
  BriefNarrator stories{scenario, messages, result};
  SecondRun second_run{wording.description(), result};
  Simulation simulation{scenario, interrupt};
  if (!stories.has_seen_enough()) simulation.watch(replication, stories);
  if (!second_run.has_seen_enough()) simulation.watch(replication, second_run);

  std::vector<Remark> remarks;
  if (auto remark = limit_remark(result)) remarks.push_back(std::move(*remark));
  if (!ending.loops.empty()) remarks.push_back(loop_remark(ending, wording));
  if (!ending.refused.empty()) remarks.push_back(refusal_remark(ending, wording));
  // One headline can tell of two harms.
  const auto add_once = [&](Remark remark) {
    const auto is_its_headline = [&](const Remark& told) {
      return told.kind != remark.kind && told.text == remark.text;
    };
    if (std::ranges::none_of(remarks, is_its_headline)) remarks.push_back(std::move(remark));
  };
  for (Remark& remark : explain::harm_remarks(result, stories.narrator(), wording))
    add_once(std::move(remark));
  for (const BrokenWorkflows& broken : result.findings.broken_workflows)
    remarks.push_back(broken_remark(broken, scenario));
  if (tells_unfinished) add_once(unfinished_remark(result, stories.narrator()));
  for (const WorkerExits& exits : result.findings.exits) {
    if (is_unplanned(exits)) remarks.push_back(exit_remark(exits, wording));
  }
  if (result.backlog_grows && ending.stop != Stop::Backlog && ending.loops.empty())
    remarks.push_back(backlog_remark(result, wording));
  if (auto remark = second_run.backlog().remark(wording)) remarks.push_back(std::move(*remark));
  for (Remark& remark : explain::wait_remarks(result, wording)) remarks.push_back(std::move(remark));
  if (result.findings.late_tokens.count > 0)
    remarks.push_back(rate_limit_remark(result.findings.late_tokens, wording));
  if (holds_many_countdowns(result))
    remarks.push_back(countdowns_remark(result.findings.held_countdowns, wording));
  if (auto remark = second_run.parked().remark(wording)) remarks.push_back(std::move(*remark));
  return remarks;
}

}  // namespace acksim
