#include "study/explain/remarks.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "models/topology/handling.hpp"
#include "study/explain/headline.hpp"
#include "study/explain/narrator.hpp"
#include "study/simulation/simulation.hpp"
#include "study/text/words.hpp"

namespace acksim {
namespace {

// A remark must not cost as much as a long run itself, so each search for a cause has its budget of facts.
constexpr std::int64_t kFactsForCauses = 2'000'000;
constexpr std::int64_t kFactsForParkedWork = 100'000;

/// A kind of remark that counts messages, and tells of the first.
struct CountedRemark {
  RemarkKind kind;
  Metric metric;
  std::uint32_t Examples::* example;
  std::string_view noun;
  std::string_view of_one;
  std::string_view of_many;
};

constexpr std::array kCountedRemarks{
    CountedRemark{RemarkKind::Lost, Metric::Lost, &Examples::lost, "message", "was lost", "were lost"},
    CountedRemark{RemarkKind::DuplicateEffect, Metric::DuplicateEffects, &Examples::duplicate_effect,
                  "effect", "was a duplicate", "were duplicates"},
    CountedRemark{RemarkKind::DuplicateExternalEffect, Metric::DuplicateExternalEffects,
                  &Examples::duplicate_external_effect, "external effect", "was a duplicate",
                  "were duplicates"},
    CountedRemark{RemarkKind::Dropped, Metric::Dropped, &Examples::dropped, "message", "was dropped",
                  "were dropped"},
    CountedRemark{RemarkKind::Failed, Metric::Failed, &Examples::failed, "message", "failed", "failed"},
    CountedRemark{RemarkKind::Unfinished, Metric::Unfinished, &Examples::unfinished, "message",
                  "is unfinished", "are unfinished"},
};

/// Finds the message that was held longest while another worker had nothing to do.
class ParkedWork {
 public:
  ParkedWork(const Scenario& scenario, Time at_least) : surroundings_(scenario), peer_{.idle = at_least} {}

  void note(const Fact& fact) {
    if (fact.kind == FactKind::Started && surroundings_.time_held(fact) > peer_.idle) {
      if (const why::IdlePeer peer = surroundings_.idle_peer(fact); peer.idle > peer_.idle) {
        peer_ = peer;
        start_ = fact;
        held_ = surroundings_.time_held(fact);
      }
    }
    surroundings_.note(fact);
  }

  [[nodiscard]] std::optional<Remark> remark(const why::Wording& wording) const {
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
  why::Surroundings surroundings_;
  why::IdlePeer peer_;
  Fact start_;
  Time held_{};
};

/// The second look at a run.
class Inquiry final : public Observer {
 public:
  Inquiry(const Scenario& scenario, std::span<const std::uint32_t> messages, const RunResult& result)
      : narrator_(scenario, messages),
        watches_parking_(scenario.workers.size() > 1 && result[Metric::WaitMax] > 0),
        // Beside the longest latency, a shorter hold is not what the reader should look at.
        parked_(scenario, std::max<Time>(50ms, result[Metric::LatencySamples] > 0
                                                   ? from_seconds(result[Metric::LatencyMax] / 5)
                                                   : 0s)) {}

  void note(const Fact& fact) override {
    if (++facts_ > kFactsForCauses) return;
    narrator_.note(fact);
    if (watches_parking()) parked_.note(fact);
  }

  [[nodiscard]] bool has_seen_enough() const override {
    return facts_ >= kFactsForCauses || (narrator_.has_seen_enough() && !watches_parking());
  }

  [[nodiscard]] const Narrator& narrator() const { return narrator_; }
  [[nodiscard]] const ParkedWork& parked() const { return parked_; }

 private:
  [[nodiscard]] bool watches_parking() const { return watches_parking_ && facts_ < kFactsForParkedWork; }

  Narrator narrator_;
  bool watches_parking_;
  ParkedWork parked_;
  std::int64_t facts_ = 0;
};

std::optional<Remark> limit_remark(const Ending& ending) {
  std::string cause;
  switch (ending.stop) {
    case Stop::Backlog:
      cause = fmt::format(
          "the broker and the workers held over {} copies of messages, the limit, as work "
          "arrives faster than it is done",
          text::number(kMostCopies));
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

Remark loop_remark(const Ending& ending, const why::Wording& wording) {
  const Loop& loop = ending.loops.front();
  std::string text = why::loop_headline(loop, wording);
  if (ending.stop == Stop::Loop)
    text += fmt::format(" The run was stopped at {}.", text::instant(ending.time));
  if (ending.loops.size() > 1) text += " Other messages loop too.";
  return {RemarkKind::Loop, loop.message, text};
}

Remark refusal_remark(const Ending& ending, const why::Wording& wording) {
  const WorkerId worker = ending.refused.front();
  const auto others = static_cast<double>(ending.refused.size() - 1);
  const std::string who =
      wording.worker(worker) + (others > 0 ? " and " + text::counted(others, "other worker") : "");
  const std::string remedy = topology::transient_queue_remedy(wording.scenario(), wording.group_of(worker));
  if (!remedy.empty()) {
    return {
        RemarkKind::RefusedConsumer, 0,
        fmt::format("The broker refuses {}: it permits no queue that is neither durable nor exclusive, and "
                    "Celery declares one for control or gossip. To mend that, {}.",
                    who, remedy)};
  }
  return {RemarkKind::RefusedConsumer, 0,
          fmt::format("The broker refuses {}: a quorum queue takes no consumer with global qos{}.", who,
                      wording.is_celery(worker) ? ", which this release of Celery always asks for"
                                                : " (global_qos = true)")};
}

Remark backlog_remark(const Scenario& scenario, const RunResult& result) {
  const MetricLayout layout{scenario};
  const auto peak = [&](QueueId queue) {
    return result.values[layout.of(queue, QueueMetric::PeakReady)] +
           result.values[layout.of(queue, QueueMetric::PeakUnacked)];
  };
  QueueId worst = 0;
  for (QueueId queue = 1; queue < scenario.queues.size(); ++queue)
    worst = peak(queue) > peak(worst) ? queue : worst;
  return {
      RemarkKind::Backlog, 0,
      fmt::format("Work arrives faster than it is done: the backlog of queue {} grew for as long as messages "
                  "came. The waits and latencies are not steady; a longer run gives longer ones.",
                  scenario.queues[worst].name)};
}

bool deserves_remark(const CountedRemark& what, const RunResult& result) {
  return what.kind == RemarkKind::Unfinished ? leaves_work_undone(result) : result[what.metric] > 0;
}

bool loops(const Ending& ending, std::uint32_t message) {
  return std::ranges::find(ending.loops, message, &Loop::message) != ending.loops.end();
}

Remark count_remark(const CountedRemark& what, const RunResult& result, const std::optional<Story>& story) {
  const std::uint32_t message = result.examples.*what.example;
  const double count = result[what.metric];
  const std::string total =
      fmt::format("{} {}", text::counted(count, what.noun), count == 1 ? what.of_one : what.of_many);
  if (loops(result.ending, message)) {
    return {what.kind, message,
            total + (what.kind == RemarkKind::Unfinished ? ": the loop holds up others."
                                                         : ", because of the loop.")};
  }
  if (!story)
    return {what.kind, message, fmt::format("{}. For the cause, explain message {}.", total, message)};
  const bool says_it_all =
      count == 1 || (what.kind == RemarkKind::DuplicateEffect && count + 1 == story->views.effects);
  if (says_it_all) return {what.kind, message, story->headline};
  // "Message 2 was lost: ..." need not repeat the verb of "23 messages were lost".
  const std::size_t verb = story->headline.find(fmt::format(" {}: ", what.of_one));
  if (verb == std::string::npos) return {what.kind, message, total + ". " + story->headline};
  return {what.kind, message,
          fmt::format("{}, such as m{}{}", total, story->headline.substr(1, verb - 1),
                      story->headline.substr(verb + 1 + what.of_one.size()))};
}

}  // namespace

std::vector<Remark> remarks_on(const Scenario& scenario, std::int64_t replication, const RunResult& result,
                               const std::atomic<bool>* interrupt) {
  const Ending& ending = result.ending;
  std::vector<std::uint32_t> messages;
  for (const CountedRemark& what : kCountedRemarks) {
    const std::uint32_t message = result.examples.*what.example;
    if (deserves_remark(what, result) && !loops(ending, message)) messages.push_back(message);
  }
  Inquiry inquiry{scenario, messages, result};
  if (!inquiry.has_seen_enough()) Simulation{scenario, interrupt}.run(replication, inquiry);

  const why::Wording wording{scenario};
  std::vector<Remark> remarks;
  if (auto remark = limit_remark(ending)) remarks.push_back(std::move(*remark));
  if (!ending.loops.empty()) remarks.push_back(loop_remark(ending, wording));
  if (!ending.refused.empty()) remarks.push_back(refusal_remark(ending, wording));
  for (const CountedRemark& what : kCountedRemarks) {
    if (!deserves_remark(what, result)) continue;
    const std::uint32_t message = result.examples.*what.example;
    const bool known = inquiry.narrator().is_settled(message);
    Remark remark =
        count_remark(what, result, known ? inquiry.narrator().story(message, ending) : std::nullopt);
    if (std::ranges::find(remarks, remark.text, &Remark::text) == remarks.end())
      remarks.push_back(std::move(remark));
  }
  if (result.backlog_grows && ending.stop != Stop::Backlog && ending.loops.empty())
    remarks.push_back(backlog_remark(scenario, result));
  if (auto remark = inquiry.parked().remark(wording)) remarks.push_back(std::move(*remark));
  return remarks;
}

}  // namespace acksim
