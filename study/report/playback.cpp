#include "study/report/playback.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "models/contract/description.hpp"
#include "study/simulation/simulation.hpp"

namespace acksim::report {
namespace {

std::string_view how_it_ends(Outcome outcome) {
  switch (outcome) {
    case Outcome::Ok: return "finishes";
    case Outcome::Retry: return "asks for a retry";
    case Outcome::Timeout: return "runs out of time";
    case Outcome::Killed: return "is killed";
    default: return "fails";
  }
}

class MoveRecorder final : public Observer {
 public:
  MoveRecorder(const Scenario& scenario, std::size_t most, const Moment& around)
      : scenario_(scenario),
        description_(scenario),
        most_(most),
        around_(around),
        depths_(scenario.queues.size()) {}

  void note(const Fact& fact) override {
    if (!playback_.complete) return;
    fact_ = &fact;
    note_broker(fact);
    note_work(fact);
    note_worker(fact);
    note_depth(fact);
    if (fact.kind == FactKind::PointReached) note_pause(fact);
  }

  [[nodiscard]] bool has_seen_enough() const override { return !playback_.complete; }

  Playback finish() && { return std::move(playback_); }

 private:
  void note_broker(const Fact& fact) {
    const auto queue = [&] { return scenario_.queues[fact.queue].name; };
    const auto place = [&] { return fmt::format("queue {}", fact.queue); };
    switch (fact.kind) {
      case FactKind::Enqueued:
        if (fact.reason == Reason::FirstPublish || fact.reason == Reason::PublishHeld)
          return move(fmt::format("is published to {}", queue()), {}, place(), false);
        return move(fmt::format("enters {}", queue()), {"delay"}, place());
      case FactKind::Delayed:
        if (fact.worker == kNone) move("waits in the broker", {}, "delay");
        return;
      case FactKind::Delivered:
        on_the_way_[fact.delivery] = {fact.message, fact.worker};
        return move(fmt::format("is {} to {}", fact.redelivered ? "redelivered" : "delivered", worker()),
                    {place()}, buffer());
      case FactKind::Received: on_the_way_.erase(fact.delivery); return;
      case FactKind::Requeued:
        return move(fmt::format("goes back to {}", queue()), never_received(), place());
      case FactKind::Dropped: {
        std::vector<std::string> from = never_received();
        from.push_back(place());
        return move(fact.target_queue == kNone ? "is discarded" : "is dead-lettered", std::move(from), {});
      }
      case FactKind::Acked: return move("is forgotten by the broker", {}, {});
      case FactKind::Settled:
        if (fact.fate == Fate::Unfinished) return;
        return move(
            fmt::format("{} {}", fact.fate == Fate::Succeeded || fact.fate == Fate::Failed ? "has" : "is",
                        name_of(fact.fate)),
            never_received(), fmt::format("fate {}", name_of(fact.fate)));
      default: return;
    }
  }

  void note_work(const Fact& fact) {
    const auto slot = [&] { return fmt::format("slot {} {}", fact.worker, fact.slot); };
    switch (fact.kind) {
      case FactKind::Deferred: return move("may not run yet", {}, {});
      case FactKind::Forgotten:
        return move(fmt::format("leaves {} without having run", worker()), {buffer()}, {});
      case FactKind::Started: {
        const std::string count =
            fact.retries > 0 || !fact.first ? fmt::format(" with retries = {}", fact.retries) : "";
        const bool counts = description_.worker(fact.worker).task(fact.task).retry.is_possible;
        return move(fmt::format("starts on {}{}", worker(), counts ? count : ""), {buffer()}, slot());
      }
      case FactKind::Blocked:
        return move(fmt::format("waits for {}", scenario_.resources[fact.resource].name), {}, {}, false);
      case FactKind::Unblocked:
        return move(fmt::format("gets {}", scenario_.resources[fact.resource].name), {}, {}, false);
      case FactKind::Committed:
        return move(fact.first ? "commits its effect" : "commits its effect again", {}, "store");
      case FactKind::CommitRefused: return move("is refused a second effect by the unique key", {}, {});
      case FactKind::ExternalEffect:
        return move(fact.first ? "has its external effect" : "has its external effect again", {}, "outside");
      case FactKind::Ended:
        if (fact.outcome == Outcome::Running) return;
        return move(fmt::format("{} on {}", how_it_ends(fact.outcome), worker()), {slot()}, {},
                    fact.reason != Reason::RetryRequested);
      case FactKind::AckSent: return move(fmt::format("is acked by {}", worker()), {}, {});
      case FactKind::RejectSent: return move(fmt::format("is rejected by {}", worker()), {}, {});
      case FactKind::AckLost: return move("has its ack lost", {}, {});
      default: return;
    }
  }

  void note_worker(const Fact& fact) {
    const auto become = [&](std::string_view what, std::string state) {
      add({.text = fmt::format("{} {}.", worker(), what), .state = {{fact.worker, std::move(state)}}});
    };
    switch (fact.kind) {
      case FactKind::WorkerReady: return become("is ready", "");
      case FactKind::ShuttingDown: return become("begins to shut down", "stopping");
      case FactKind::WorkerExited: return become("is gone", "down");
      case FactKind::Signalled:
        return add({.text = fmt::format("{}{} gets {}.", fact.target == Target::Child ? "A child of " : "",
                                        worker(), name_of(fact.signal))});
      case FactKind::Disconnected:
        return add({.text = fmt::format("The broker loses {}{}.", worker(), because())});
      default: return;
    }
  }

  /// The broker states its depths once it has done all that an instant asks for. In between they follow the
  /// moves, so that they match what the viewer sees.
  void note_depth(const Fact& fact) {
    if (fact.queue == kNone) return;
    Depth& depth = depths_[fact.queue];
    const auto less = [](std::uint32_t count) { return count - (count > 0 ? 1 : 0); };
    switch (fact.kind) {
      case FactKind::Enqueued: depth = {fact.queue, depth.ready + 1, depth.unacked}; break;
      case FactKind::Delivered: depth = {fact.queue, less(depth.ready), depth.unacked + 1}; break;
      case FactKind::Requeued: depth = {fact.queue, depth.ready + 1, less(depth.unacked)}; break;
      case FactKind::Acked: depth = {fact.queue, depth.ready, less(depth.unacked)}; break;
      case FactKind::Depth: depth = {fact.queue, fact.ready, fact.unacked}; break;
      default: return;
    }
    if (playback_.complete && !playback_.moves.empty()) {
      std::vector<Depth>& depths = playback_.moves.back().depths;
      std::erase_if(depths, [&](const Depth& earlier) { return earlier.queue == fact.queue; });
      depths.push_back(depth);
    }
  }

  void note_pause(const Fact& fact) {
    std::deque<Move>& moves = playback_.moves;
    for (auto move = moves.rbegin(); move != moves.rend() && move->time == fact.time && !move->pause; ++move)
      move->pause = {fact.message, fact.execution, fact.point};
  }

  /// The buffers in which deliveries of the message are drawn although their workers never got them.
  std::vector<std::string> never_received() {
    std::vector<std::string> places;
    std::erase_if(on_the_way_, [&](const auto& delivery) {
      const auto& [message, worker] = delivery.second;
      if (message == fact_->message) places.push_back(fmt::format("buffer {}", worker));
      return message == fact_->message;
    });
    return places;
  }

  [[nodiscard]] const std::string& worker() const { return scenario_.workers[fact_->worker].name; }
  [[nodiscard]] std::string buffer() const { return fmt::format("buffer {}", fact_->worker); }
  [[nodiscard]] std::string because() const {
    return fact_->reason == Reason::None ? "" : fmt::format(", because {}", text_of(fact_->reason).clause);
  }

  void move(std::string_view phrase, std::vector<std::string> from, std::string to, bool with_reason = true) {
    add({.text = fmt::format("Message {} {}{}.", fact_->message, phrase, with_reason ? because() : ""),
         .message = fact_->message,
         .from = std::move(from),
         .to = std::move(to)});
  }

  void add(Move move) {
    if (playback_.moves.size() == most_) make_room();
    playback_.complete = playback_.moves.size() < most_;
    if (!playback_.complete) return;
    move.time = std::max(fact_->time, Time{});
    playback_.moves.push_back(std::move(move));
  }

  /// Gives up the oldest move, as long as a quarter of them still lead up to the moment that is wanted.
  void make_room() {
    const std::size_t lead = most_ / 4;
    const bool is_early =
        around_.move ? playback_.skipped + lead < *around_.move : playback_.moves[lead].time <= around_.time;
    if (!is_early) return;
    playback_.opening.apply(playback_.moves.front());
    playback_.moves.pop_front();
    ++playback_.skipped;
  }

  const Scenario& scenario_;
  Description description_;
  std::size_t most_;
  Moment around_;
  Playback playback_;
  const Fact* fact_ = nullptr;  // The one being noted.
  std::vector<Depth> depths_;
  std::map<std::uint64_t, std::pair<std::uint32_t, WorkerId>> on_the_way_;
};

}  // namespace

void Scene::apply(const Move& move) {
  for (const std::string& place : move.from) {
    std::deque<std::uint32_t>& messages = places[place];
    if (const auto found = std::ranges::find(messages, move.message); found != messages.end())
      messages.erase(found);
  }
  if (!move.to.empty()) places[move.to].push_back(move.message);
  for (const Depth& depth : move.depths) depths[depth.queue] = depth;
  if (move.state) states[move.state->first] = move.state->second;
}

Playback record_playback(const Scenario& scenario, std::int64_t replication, std::size_t most,
                         const Moment& around) {
  MoveRecorder recorder{scenario, most, around};
  Simulation{scenario}.run(replication, recorder);
  return std::move(recorder).finish();
}

}  // namespace acksim::report
