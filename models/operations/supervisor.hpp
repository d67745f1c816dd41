#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "models/protocol/fact.hpp"
#include "models/settings/scenario.hpp"
#include "models/world/world_timer.hpp"
#include "sim/random.hpp"

namespace acksim {

/// The operating system's side of each worker: starting, signalling, stopping and restarting its processes.
template <class World>
class Supervisor {
 public:
  explicit Supervisor(World& world)
      : world_(world),
        processes_(world.scenario().workers.size()),
        deferred_(processes_.size()),
        last_ready_(world.scenario().groups.size()) {
    for (WorkerId worker = 0; worker < processes_.size(); ++worker)
      first_starts_.push_back(first_start_of(worker));
  }

  void reset() {
    if (std::exchange(stopped_, 0) > 0) {
      for (std::vector<Event>& events : deferred_) events.clear();
    }
    std::ranges::fill(last_ready_, kNever);
    for (WorkerId worker = 0; worker < processes_.size(); ++worker) {
      Process& process = processes_[worker];
      process = {};
      process.is_retired = first_starts_[worker] == kNever;
      if (!process.is_retired) launch(worker, first_starts_[worker], Reason::None);
    }
  }

  [[nodiscard]] bool is_up(WorkerId worker) const { return processes_[worker].state == State::Up; }
  [[nodiscard]] bool is_retired(WorkerId worker) const { return processes_[worker].is_retired; }
  [[nodiscard]] Time refused_until(WorkerId worker) const { return processes_[worker].refused_until; }

  /// Keeps an event for a stopped main process until it continues.
  bool defers(const Event event) {
    if (stopped_ == 0) [[likely]] {
      return false;
    }
    return defers_if_stopped(event);
  }

  void on_timer(const Event event) {
    const WorkerId worker = event.who();
    Process& process = processes_[worker];
    if (event.stamp() != process.stamp) return;
    if (event.code<WorldTimer>() == WorldTimer::GraceOver)
      return signal(worker, Signal::Kill, Target::Group, Reason::GraceOver);
    process.state = State::Up;
    world_.note(FactKind::WorkerReady, {.reason = process.launched_for, .worker = worker});
    world_.with_worker(worker, [&](auto& model, auto&... port) {
      model.start(port..., process.launched_for == Reason::None, process.head_start);
    });
    world_.on_ready(worker);
  }

  void on_exit(WorkerId worker, Reason reason) {
    Process& process = processes_[worker];
    world_.note(FactKind::WorkerExited, {.reason = reason, .worker = worker});
    process.state = State::Down;
    process.stamp = 0;
    process.pending.reset();
    continue_main(worker);
    const WorkerGroup& group = group_of(worker);
    const Time startup = std::exchange(process.replace_after, kNever);
    if (process.is_retired) return;
    if (startup != kNever) return launch(worker, world_.now() + startup, process.launched_for);
    if (group.restart_after == kNever || process.restarts++ >= group.restarts) return;
    launch(worker, world_.now() + group.restart_after, Reason::Restart);
  }

  /// To the main process or the whole group. After the grace, what is left is killed.
  [[gnu::noinline]] void signal(WorkerId worker, Signal signal, Target target, Reason reason,
                                Time grace = kNever) {
    Process& process = processes_[worker];
    if (process.state != State::Up) return;
    world_.note(FactKind::Signalled,
                {.reason = reason, .signal = signal, .target = target, .worker = worker});
    if (grace != kNever)
      world_.at(world_.now() + grace, world_timer(WorldTimer::GraceOver, worker, process.stamp));
    switch (signal) {
      case Signal::Kill:
        return world_.with_worker(worker, [&](auto& model, auto&... port) { model.die(port..., reason); });
      case Signal::Stop: return freeze(worker, target, true);
      case Signal::Cont: return freeze(worker, target, false);
      default:
        process.pending = Pending{signal, target, reason};
        if (!process.is_stopped) deliver_pending(worker);
    }
  }

  [[gnu::noinline]] void signal_child(WorkerId worker, std::uint32_t slot, Signal signal) {
    if (!is_up(worker)) return;
    world_.note(
        FactKind::Signalled,
        {.reason = Reason::Fault, .signal = signal, .target = Target::Child, .worker = worker, .slot = slot});
    if (signal == Signal::Stop || signal == Signal::Cont)
      return world_.freeze_slot(worker, slot, signal == Signal::Stop);
    world_.signal_child(worker, slot, signal);
  }

  void disconnect(WorkerId worker, Time refusal) {
    Time& until = processes_[worker].refused_until;
    until = std::max(until, world_.now() + refusal);
    world_.cut_connection(worker);
  }

  /// Asks the process to leave if it is there, and has another ready `startup` after it has gone.
  void replace(WorkerId worker, Time grace, Time startup, Reason reason) {
    Process& process = processes_[worker];
    if (process.state != State::Up) return launch(worker, world_.now() + startup, reason);
    process.replace_after = startup;
    process.launched_for = reason;
    signal(worker, Signal::Term, Target::Main, reason, grace);
  }

  void retire(WorkerId worker, Time grace) {
    Process& process = processes_[worker];
    process.is_retired = true;
    if (process.state == State::Up)
      return signal(worker, Signal::Term, Target::Main, Reason::Autoscaler, grace);
    process.state = State::Down;
    process.stamp = 0;
    world_.send_close(worker, Reason::SocketClosed);
  }

  /// One that is still on its way out leaves first.
  void recall(WorkerId worker, Time startup) {
    Process& process = processes_[worker];
    process.is_retired = false;
    if (process.state != State::Up) return launch(worker, world_.now() + startup, Reason::Autoscaler);
    process.replace_after = startup;
    process.launched_for = Reason::Autoscaler;
  }

 private:
  enum class State : std::uint8_t { Down, Booting, Up };

  struct Pending {
    Signal signal;
    Target target;
    Reason reason;
  };

  struct Process {
    State state = State::Down;
    bool is_stopped = false;
    bool is_retired = false;
    Reason launched_for = Reason::None;
    std::optional<Pending> pending;  // A stopped process hears a signal when it continues.
    Stamp stamp = 0;
    std::int64_t restarts = 0;
    Time head_start{};  // Of its periodic timers.
    Time replace_after = kNever;
    Time refused_until = -kNever;
  };

  [[nodiscard]] const WorkerGroup& group_of(WorkerId worker) const {
    return world_.scenario().groups[world_.scenario().workers[worker].group];
  }

  /// By default, just in time to consume by time zero. Never, for one that waits for its autoscaler.
  [[nodiscard]] Time first_start_of(WorkerId worker) const {
    const WorkerGroup& group = group_of(worker);
    const std::int64_t place = worker - world_.layout().first_worker(world_.scenario().workers[worker].group);
    if (place >= group.count.value_or(1)) return kNever;
    return group.start.value_or(-world_.spec(worker).costs->of(Cost::Subscribe) -
                                world_.scenario().broker.network_delay - 1ns);
  }

  [[gnu::noinline, gnu::cold]] bool defers_if_stopped(const Event event) {
    if (!processes_[event.who()].is_stopped) return false;
    deferred_[event.who()].push_back(event);
    return true;
  }

  /// Real workers share no phase, so of those that are ready together all but the first get a head start. It
  /// is the same in every run. A plain consumer's timers count from its connection, whose time may be stated.
  Time head_start_of(WorkerId worker, Time ready, bool is_first_start) {
    const WorkerGroup& group = group_of(worker);
    bool has_company = std::exchange(last_ready_[world_.scenario().workers[worker].group], ready) == ready;
    if (is_first_start && group.kind == WorkerKind::Celery) has_company |= worker > 0 && !group.start;
    if (is_first_start && group.kind == WorkerKind::Amqp) has_company &= !group.start;
    return has_company ? scaled(world_.scenario().timing.start_spread, Random{}.keyed(worker).uniform()) : 0s;
  }

  void launch(WorkerId worker, Time ready, Reason reason) {
    Process& process = processes_[worker];
    process.state = State::Booting;
    process.launched_for = reason;
    process.stamp = world_.new_stamp();
    process.head_start = head_start_of(worker, ready, reason == Reason::None);
    world_.on_launch(worker, ready, process.head_start);
    const Event event = world_timer(WorldTimer::Ready, worker, process.stamp);
    ready <= 0s ? world_.soon(ready, event) : world_.at(ready, event);
  }

  void freeze(WorkerId worker, Target target, bool is_frozen) {
    Process& process = processes_[worker];
    if (process.is_stopped != is_frozen) world_.freeze_main(worker, is_frozen);
    if (!is_frozen) {
      continue_main(worker);
    } else if (!std::exchange(process.is_stopped, true)) {
      ++stopped_;
    }
    if (target == Target::Group || group_of(worker).kind == WorkerKind::Amqp) {
      for (std::uint32_t slot = 0; slot < world_.spec(worker).concurrency; ++slot)
        world_.freeze_slot(worker, slot, is_frozen);
    }
    if (!is_frozen) deliver_pending(worker);
  }

  void continue_main(WorkerId worker) {
    Process& process = processes_[worker];
    if (!std::exchange(process.is_stopped, false)) return;
    --stopped_;
    for (const Event event : deferred_[worker]) world_.soon(world_.now(), event);
    deferred_[worker].clear();
  }

  void deliver_pending(WorkerId worker) {
    if (const auto pending = std::exchange(processes_[worker].pending, std::nullopt)) {
      world_.ask_to_leave(worker, pending->signal, pending->target, pending->reason);
    }
  }

  World& world_;
  std::uint32_t stopped_ = 0;
  std::vector<Process> processes_;
  std::vector<Time> first_starts_;
  std::vector<std::vector<Event>> deferred_;  // By worker.
  std::vector<Time> last_ready_;              // By group: when the last that was launched is ready.
};

}  // namespace acksim
