#pragma once

#include <cstdint>
#include <utility>

#include <boost/container/flat_set.hpp>

#include "models/brokers/rabbitmq/queues.hpp"
#include "models/brokers/redis/broker.hpp"
#include "models/world/loop_guard.hpp"
#include "models/world/world_timer.hpp"

namespace acksim {

/// Ends a run that has nothing left to do but repeat itself. The calendar never empties then, so this looks
/// through it for business: an event that could still move a message.
template <class World>
class EndWatch {
 public:
  explicit EndWatch(World& world) : world_(world), guard_(world.scenario()) {}

  void reset() {
    guard_.reset();
    refused_.clear();
    loop_ = {};
    quiet_ = {};
  }

  void on_refused(WorkerId worker) { refused_.insert(worker); }

  [[gnu::noinline]] void on_repeat(const Delivery& delivery, const workload::Failure* failure) {
    const LoopGuard::Advice advice = guard_.on_repeat(delivery, failure, world_.now(), world_.settled());
    if (advice == LoopGuard::Advice::GoOn) return;
    const Mark last = std::exchange(loop_, {world_.calendar().scheduled(), world_.settled()});
    const bool is_quiet = last.scheduled > 0 && last.progress == loop_.progress && world_.is_all_published();
    const auto is_other_business = [&](const Event& event) {
      return is_business(event) && !belongs_to_loop(event);
    };
    if (advice == LoopGuard::Advice::Stop ||
        (is_quiet && !world_.calendar().any_before(last.scheduled, is_other_business))) {
      world_.stop(Stop::Loop);
    }
  }

  /// After a fault, a deploy, a poll or a sweep.
  [[gnu::noinline]] void on_periodic() {
    if (!world_.is_all_published()) return;
    const auto change = static_cast<std::uint64_t>(world_.last_change().count());
    if (change != quiet_.progress || quiet_.scheduled == 0) quiet_ = {world_.calendar().scheduled(), change};
    if (!has_business() || (++quiet_.rounds % kPatience == 0 && only_workers_stir()))
      world_.stop(Stop::Stuck);
  }

  [[nodiscard]] bool has_business() const {
    return world_.calendar().any_before(UINT64_MAX, [&](const Event& event) { return is_business(event); });
  }

  void describe(Ending& ending) const {
    guard_.list_loops(ending.loops);
    ending.refused.assign(refused_.begin(), refused_.end());
  }

 private:
  static constexpr std::uint64_t kPatience = 1000;

  struct Mark {
    std::uint64_t scheduled = 0;
    std::uint64_t progress = 0;
    std::uint64_t rounds = 0;
  };

  static bool is_about_a_delivery(const Event& event) {
    return event.kind() == EventKind::WorkStep || event.kind() == EventKind::TaskTimer;
  }

  [[nodiscard]] bool is_sweep(const Event& event) const {
    const auto code = event.code<redis::Timer>();
    return event.kind() == EventKind::BrokerTimer && world_.is_redis() &&
           (code == redis::Timer::Sweep || code == redis::Timer::FirstSweep);
  }

  /// Whether it is a step in the life of a worker or its connection, which `who` then names.
  [[nodiscard]] bool is_about_a_worker(const Event& event) const {
    switch (event.kind()) {
      case EventKind::WorldTimer: return event.code<WorldTimer>() <= WorldTimer::GraceOver;
      case EventKind::BrokerTimer:
        return world_.is_redis() ? event.code<redis::Timer>() != redis::Timer::Push && !is_sweep(event)
                                 : event.code<rabbitmq::Timer>() == rabbitmq::Timer::Watch;
      default: return event.kind() <= EventKind::Closed || event.kind() == EventKind::WorkerTimer;
    }
  }

  [[nodiscard]] bool is_business(const Event& event) const {
    if (is_about_a_delivery(event)) return !event.is_stale();
    if (is_sweep(event)) return world_.redis().is_due_to_sweep(event);
    if (is_about_a_worker(event))
      return !refused_.contains(event.who()) && world_.has_messages_for(event.who());
    return event.kind() != EventKind::WorldTimer || world_.is_operation_left(event);
  }

  /// Faults can come so often that workers keep starting and never get to work.
  [[nodiscard]] bool only_workers_stir() const {
    const auto is_waited_for = [&](const Event& event) { return is_business(event); };
    const auto needs_no_worker = [&](const Event& event) {
      return !is_about_a_worker(event) && is_business(event);
    };
    return !world_.calendar().any_before(quiet_.scheduled, is_waited_for) &&
           !world_.calendar().any_before(UINT64_MAX, needs_no_worker);
  }

  /// The timers that keep watch over a loop, or carry it on, are part of it.
  [[nodiscard]] bool belongs_to_loop(const Event& event) const {
    if (is_about_a_delivery(event)) return event.subject<Delivery>().job().is_looping;
    if (is_sweep(event)) return world_.redis().has_only_loops_unacked();
    return event.kind() == EventKind::BrokerTimer && is_about_a_worker(event);
  }

  World& world_;
  LoopGuard guard_;
  Mark loop_;                                     // The last look at a loop.
  Mark quiet_;                                    // The first round in which no message moved.
  boost::container::flat_set<WorkerId> refused_;  // Consumers that the broker will never accept.
};

}  // namespace acksim
