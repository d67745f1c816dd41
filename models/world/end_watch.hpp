#pragma once

#include <cstdint>
#include <utility>

#include <boost/container/flat_set.hpp>

#include "models/contract/connection.hpp"
#include "models/contract/events.hpp"
#include "models/world/loop_guard.hpp"

namespace acksim {

/// Ends a run that has nothing left to do but repeat itself. The calendar never empties then, so this looks
/// through it for an event that could still move a message.
class EndWatch {
 public:
  explicit EndWatch(const Description& description) : guard_(description) {}

  void reset() {
    guard_.reset();
    refused_.clear();
    loop_ = {};
    quiet_ = {};
    last_other_ = 0;
  }

  void on_refused(WorkerId worker) { refused_.insert(worker); }

  [[gnu::noinline]] void on_repeat(auto& world, const Delivery& delivery, const workload::Failure* failure) {
    auto& run = world.run_state;
    const std::uint64_t settled = world.publisher.published() - run.jobs_left();
    const LoopGuard::Advice advice = guard_.on_repeat(delivery, failure, run.now, settled);
    if (advice == LoopGuard::Advice::GoOn) return;
    const Mark last = std::exchange(loop_, {run.calendar.scheduled(), settled});
    const bool is_quiet = last.scheduled > 0 && last.progress == settled && world.publisher.is_done();
    const auto moves_another = [&](auto event) {
      const Prospect prospect = prospect_of(world, event);
      return prospect.can_move_a_message && !prospect.serves_only_loops;
    };
    if (advice == LoopGuard::Advice::Stop ||
        (is_quiet && !run.calendar.any_before(last.scheduled, moves_another)))
      run.end(Stop::Loop);
  }

  /// Workers are paid for up to `until`, so a run that has one first lets its fleet come to rest.
  [[gnu::noinline]] void on_periodic(auto& world) {
    if (!world.publisher.is_done() || world.run_state.stop) return;
    const bool is_open_ended = world.run_state.description.scenario.until == kNever;
    if ((is_open_ended && !can_anything_move(world)) ||
        (has_long_been_quiet(world) && workers_only_restart(world)))
      world.run_state.end(Stop::Stuck);
  }

  /// A worker whose tasks wait for ever still wakes, and may sweep. That matters only for an unacked message,
  /// and not once that is long overdue.
  [[gnu::noinline]] void on_worker_tick(auto& world) {
    if (!world.publisher.is_done() || !has_long_been_quiet(world)) return;
    const auto& run = world.run_state;
    for (QueueId queue = 0; queue < run.description.queues.size(); ++queue) {
      const Time limit = run.description.queues[queue].ack_timeout.limit;
      if (world.broker.depth(queue).unacked > 0 && limit != kNever &&
          run.now - run.last_change < limit + kLongOverdue)
        return;
    }
    if (workers_only_restart(world)) world.run_state.end(Stop::Stuck);
  }

  /// Whether so many packed messages wait that the run should stop. It does so early, before memory runs out,
  /// if the backlog is on course for the limit, or has doubled while workers were busy and arrivals go on.
  [[gnu::noinline]] bool is_backlog_hopeless(auto& world) {
    const auto& run = world.run_state;
    const std::uint64_t published = world.publisher.published();
    const std::uint64_t settled = published - run.jobs_left();
    if (run.packed_jobs < kLargeBacklog / 2) settled_at_half_ = settled;
    if (run.packed_jobs <= kLargeBacklog) return false;
    const double share = static_cast<double>(run.packed_jobs) / static_cast<double>(published);
    return share * world.publisher.expected_in_all() > kMostWaiting ||
           (settled > settled_at_half_ && world.publisher.awaits_arrivals());
  }

  /// Whether a whole round of the broker's events has led to nothing else, as with idle workers that poll.
  [[gnu::noinline]] bool only_polls(auto& world) {
    const auto& calendar = world.run_state.calendar;
    const auto is_of_another = [](auto pending) {
      bool found = false;
      pending.visit([&]<class Type>(Type) { found = !Handles<decltype(world.broker), Type>; });
      return found;
    };
    if (last_other_ == 0 || calendar.any_before(UINT64_MAX, is_of_another))
      last_other_ = calendar.scheduled();
    return !calendar.any_before(last_other_, [](auto) { return true; });
  }

  /// By an event that was scheduled up to this mark of the calendar.
  [[nodiscard]] bool can_anything_move(auto& world, std::uint64_t mark = UINT64_MAX) const {
    return world.run_state.calendar.any_before(
        mark, [&](auto event) { return prospect_of(world, event).can_move_a_message; });
  }

  void describe(Ending& ending) const {
    guard_.list_loops(ending.loops);
    ending.refused.assign(refused_.begin(), refused_.end());
  }

 private:
  static constexpr std::uint64_t kQuietRounds = 1000;
  static constexpr Time kLongOverdue = 1h;  // A worker that sweeps at all does so every few minutes.

  struct Mark {
    std::uint64_t scheduled = 0;
    std::uint64_t progress = 0;
    std::uint64_t rounds = 0;
  };

  /// What a pending event may bring about.
  struct Prospect {
    bool can_move_a_message = true;
    bool serves_only_loops = false;  // It carries a loop on, or keeps watch over one.
    bool needs_worker = false;       // It is a step in the life of a worker or its connection.
  };

  [[gnu::noinline]] Prospect prospect_of(auto& world, const auto pending) const {
    Prospect prospect;
    pending.visit([&]<class Type>(const Type event) {
      if constexpr (DeliveryTimer<Type>) {
        prospect.can_move_a_message = !is_stale(event);
        prospect.serves_only_loops = !is_stale(event) && event.delivery->job().is_looping;
      } else if constexpr (PeriodicEvent<Type> ||
                           requires { world.broker.can_move_a_message(world.broker_port(), event); }) {
        prospect.can_move_a_message = world.template with_handler<Type>(
            [&](const auto& part, auto port) { return part.can_move_a_message(port, event); });
      } else if constexpr (WorkerEvent<Type>) {
        prospect.can_move_a_message = has_work_for(world, worker_of(event));
        prospect.needs_worker = true;
      }
      if constexpr (requires { world.broker.serves_only_loops(event); })
        prospect.serves_only_loops = world.broker.serves_only_loops(event);
    });
    return prospect;
  }

  [[gnu::noinline]] bool has_work_for(auto& world, WorkerId worker) const {
    if (refused_.contains(worker)) return false;
    if (world.run_state.deliveries.in_use() > 0 || world.broker.has_copies_outside_queues()) return true;
    const QueueDepth depth = world.operations_port().depth_for(world.run_state.workers[worker].group);
    return depth.ready + depth.unacked > 0;
  }

  /// True once in a great many rounds in which no message has moved.
  bool has_long_been_quiet(auto& world) {
    const auto change = static_cast<std::uint64_t>(world.run_state.last_change.count());
    if (change != quiet_.progress || quiet_.scheduled == 0)
      quiet_ = {world.run_state.calendar.scheduled(), change};
    return ++quiet_.rounds % kQuietRounds == 0;
  }

  /// Faults can come so often that workers keep starting and never get to work.
  [[nodiscard]] bool workers_only_restart(auto& world) const {
    const auto needs_no_worker = [&](auto event) {
      const Prospect prospect = prospect_of(world, event);
      return prospect.can_move_a_message && !prospect.needs_worker;
    };
    return !can_anything_move(world, quiet_.scheduled) &&
           !world.run_state.calendar.any_before(UINT64_MAX, needs_no_worker);
  }

  LoopGuard guard_;
  std::uint64_t settled_at_half_ = 0;  // When the backlog was half of a large one.
  std::uint64_t last_other_ = 0;  // The calendar's mark when it last held an event that is not the broker's.
  Mark loop_;                     // The last look at a loop.
  Mark quiet_;                    // The first round in which no message moved.
  boost::container::flat_set<WorkerId> refused_;  // Consumers that the broker will never accept.
};

}  // namespace acksim
