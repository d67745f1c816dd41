#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "models/contract/events.hpp"
#include "models/contract/worker_spec.hpp"
#include "models/protocol/fact.hpp"

namespace acksim::operations {

/// The operating system's side of each worker: starting, signalling, stopping and restarting its processes.
class Supervisor {
 public:
  struct Ready {
    WorkerId worker;
    Stamp process;
  };
  struct GraceOver {
    WorkerId worker;
    Stamp process;
  };
  using Events = TypeList<Ready, GraceOver>;

  explicit Supervisor(const Description& description)
      : scenario_(description.scenario),
        processes_(scenario_.workers.size()),
        last_ready_(scenario_.groups.size()) {
    first_starts_.reserve(processes_.size());
    for (WorkerId worker = 0; worker < processes_.size(); ++worker)
      first_starts_.push_back(first_start_of(description, worker));
  }

  void start(auto port) {
    stopped_ = 0;
    all_refused_until_ = -kNever;
    std::ranges::fill(last_ready_, kNever);
    for (WorkerId worker = 0; worker < processes_.size(); ++worker) {
      Process& process = processes_[worker];
      process = {};
      process.is_retired = first_starts_[worker] == kNever;
      if (!process.is_retired) launch(port, worker, first_starts_[worker], Reason::None);
    }
  }

  [[nodiscard]] bool is_up(WorkerId worker) const { return processes_[worker].state == State::Up; }
  [[nodiscard]] bool is_retired(WorkerId worker) const { return processes_[worker].is_retired; }
  [[nodiscard]] Time refused_until(WorkerId worker) const {
    return std::max(processes_[worker].refused_until, all_refused_until_);
  }
  [[nodiscard]] Time last_told_to_stop(WorkerId worker) const { return processes_[worker].told_to_stop; }

  [[nodiscard]] bool has_stopped_any() const { return stopped_ > 0; }
  [[nodiscard]] bool is_stopped(WorkerId worker) const { return processes_[worker].is_stopped; }

  void handle(auto port, Ready ready) {
    Process& process = processes_[ready.worker];
    if (ready.process != process.stamp) return;
    process.state = State::Up;
    port.note(FactKind::WorkerReady, {.reason = process.launched_for, .worker = ready.worker});
    port.start(ready.worker, process.launched_for == Reason::None, process.head_start);
  }

  void handle(auto port, GraceOver over) {
    if (over.process == processes_[over.worker].stamp)
      signal(port, over.worker, Signal::Kill, Target::Group, Reason::GraceOver);
  }

  void on_exit(auto port, WorkerId worker, Reason reason) {
    Process& process = processes_[worker];
    port.assert_that(process.state == State::Up, "only a worker that is up exits");
    port.note(FactKind::WorkerExited, {.reason = reason, .worker = worker});
    process.state = State::Down;
    process.stamp = 0;
    process.pending.reset();
    continue_main(port, worker);
    port.on_exit(worker);
    const WorkerGroup& group = group_of(worker);
    const Time startup = std::exchange(process.replace_after, kNever);
    if (process.is_retired) return;
    if (startup != kNever) return launch(port, worker, port.now() + startup, process.launched_for);
    if (group.restart_after == kNever || process.restarts++ >= group.restarts) return;
    launch(port, worker, port.now() + back_off(process, group, port.now()) + group.restart_after,
           Reason::Restart);
  }

  /// To the main process or the whole group. After the grace, what is left is killed.
  [[gnu::noinline]] void signal(auto port, WorkerId worker, Signal signal, Target target, Reason reason,
                                Time grace = kNever) {
    Process& process = processes_[worker];
    if (process.state != State::Up) return;
    port.note(FactKind::Signalled, {.reason = reason, .signal = signal, .target = target, .worker = worker});
    if (grace != kNever) port.at(port.now() + grace, GraceOver{worker, process.stamp});
    switch (signal) {
      case Signal::Kill: return port.kill(worker, reason);
      case Signal::Stop: return freeze(port, worker, target, true);
      case Signal::Cont: return freeze(port, worker, target, false);
      default:
        process.told_to_stop = port.now();
        process.pending = Pending{signal, target, reason};
        if (!process.is_stopped) deliver_pending(port, worker);
    }
  }

  [[gnu::noinline]] void signal_child(auto port, WorkerId worker, std::uint32_t slot, Signal signal) {
    if (!is_up(worker)) return;
    port.note(
        FactKind::Signalled,
        {.reason = Reason::Fault, .signal = signal, .target = Target::Child, .worker = worker, .slot = slot});
    if (signal == Signal::Stop || signal == Signal::Cont)
      return port.freeze_slot(worker, slot, signal == Signal::Stop);
    if (signal != Signal::Kill) processes_[worker].told_to_stop = port.now();
    port.signal_child(worker, slot, signal);
  }

  void disconnect(auto port, WorkerId worker, Time refusal) {
    Time& until = processes_[worker].refused_until;
    until = std::max(until, port.now() + refusal);
    port.cut_connection(worker);
  }

  void refuse_all_until(Time time) { all_refused_until_ = time; }

  /// Asks the process to leave if it is there, and has another ready `startup` after it has gone.
  void replace(auto port, WorkerId worker, Time grace, Time startup, Reason reason) {
    Process& process = processes_[worker];
    if (process.state != State::Up) return launch(port, worker, port.now() + startup, reason);
    process.replace_after = startup;
    process.launched_for = reason;
    signal(port, worker, Signal::Term, Target::Main, reason, grace);
  }

  void kill_after(auto port, WorkerId worker, Time grace) {
    if (is_up(worker)) port.at(port.now() + grace, GraceOver{worker, processes_[worker].stamp});
  }

  /// A new pod, in the place of one that is retired and gone. It owes nothing to that one's restarts.
  void create(auto port, WorkerId worker, Time startup, Reason reason) {
    processes_[worker] = {};
    launch(port, worker, port.now() + startup, reason);
  }

  void retire(auto port, WorkerId worker, Time grace, Reason reason) {
    Process& process = processes_[worker];
    process.is_retired = true;
    if (process.state == State::Up && reason == Reason::Eviction && grace == 0s)
      return signal(port, worker, Signal::Kill, Target::Group, reason);
    if (process.state == State::Up) return signal(port, worker, Signal::Term, Target::Main, reason, grace);
    if (process.state == State::Booting)
      port.note(FactKind::WorkerAbandoned, {.reason = reason, .worker = worker});
    process.state = State::Down;
    process.stamp = 0;
    port.abort_start(worker);
  }

  /// One that is still on its way out leaves first.
  void recall(auto port, WorkerId worker, Time startup) {
    Process& process = processes_[worker];
    process.is_retired = false;
    if (process.state != State::Up) return launch(port, worker, port.now() + startup, Reason::Autoscaler);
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
    Time backoff{};  // Of its next restart.
    Time restarted = -kNever;
    Time refused_until = -kNever;
    Time told_to_stop = -kNever;  // By TERM or QUIT.
  };

  /// The kubelet's: nothing the first time, and again after ten minutes without an exit.
  static Time back_off(Process& process, const WorkerGroup& group, Time now) {
    constexpr Time kFirst = 10s;
    constexpr Time kLongest = 5min;
    if (!group.restart_backoff.value_or(false)) return 0s;
    const Time wait = now > process.restarted + 2 * kLongest ? 0s : process.backoff;
    process.backoff = std::clamp(2 * wait, kFirst, kLongest);
    process.restarted = now + wait;
    return wait;
  }

  [[nodiscard]] const WorkerGroup& group_of(WorkerId worker) const {
    return scenario_.groups[scenario_.workers[worker].group];
  }

  /// By default, just in time to consume by time zero. Never, for one that waits for its autoscaler.
  [[nodiscard]] Time first_start_of(const Description& description, WorkerId worker) const {
    const WorkerGroup& group = group_of(worker);
    const WorkerName& name = scenario_.workers[worker];
    if (name.is_spare || worker - scenario_.first_worker(name.group) >= group.count.value_or(1))
      return kNever;
    return group.start.value_or(-description.costs(description.worker(worker)).of(Cost::Subscribe) -
                                scenario_.broker.network_delay - 1ns);
  }

  /// Real workers share no phase, so of those that are ready together all but the first get a head start. The
  /// timers of a worker without a loop of its own count from its connection, whose time may be stated.
  Time head_start_of(const WorkerSpec& worker, Time ready, bool is_first_start, Random phases) {
    const bool has_stated_start = scenario_.groups[worker.group].start.has_value();
    bool has_company = std::exchange(last_ready_[worker.group], ready) == ready;
    if (is_first_start && worker.rules->has_own_loop) has_company |= worker.id > 0 && !has_stated_start;
    if (is_first_start && !worker.rules->has_own_loop) has_company &= !has_stated_start;
    return has_company ? scaled(scenario_.timing.start_spread, phases.keyed(worker.id).uniform()) : 0s;
  }

  void launch(auto port, WorkerId worker, Time ready, Reason reason) {
    Process& process = processes_[worker];
    process.state = State::Booting;
    process.launched_for = reason;
    process.stamp = port.new_stamp();
    const Random phases = scenario_.timing.draws_everything() ? port.run_draws().keyed(UINT64_MAX) : Random{};
    process.head_start = head_start_of(port.spec(worker), ready, reason == Reason::None, phases);
    if (reason != Reason::None)
      port.note(FactKind::WorkerLaunched, {.reason = reason, .worker = worker, .until = ready});
    port.expect(worker, ready, process.head_start);
    const Ready event{worker, process.stamp};
    ready <= 0s ? port.soon(ready, event) : port.at(ready, event);
  }

  void freeze(auto port, WorkerId worker, Target target, bool is_frozen) {
    Process& process = processes_[worker];
    if (process.is_stopped != is_frozen) port.freeze_main(worker, is_frozen);
    if (!is_frozen) {
      continue_main(port, worker);
    } else if (!std::exchange(process.is_stopped, true)) {
      ++stopped_;
    }
    if (target == Target::Group || !port.spec(worker).rules->has_children) {
      for (std::uint32_t slot = 0; slot < port.spec(worker).concurrency; ++slot)
        port.freeze_slot(worker, slot, is_frozen);
    }
    if (!is_frozen) deliver_pending(port, worker);
  }

  void continue_main(auto port, WorkerId worker) {
    Process& process = processes_[worker];
    if (!std::exchange(process.is_stopped, false)) return;
    --stopped_;
    port.resume_events(worker);
  }

  void deliver_pending(auto port, WorkerId worker) {
    if (const auto pending = std::exchange(processes_[worker].pending, std::nullopt)) {
      port.ask_to_leave(worker, pending->signal, pending->target, pending->reason);
    }
  }

  const Scenario& scenario_;
  std::uint32_t stopped_ = 0;
  Time all_refused_until_ = -kNever;
  std::vector<Process> processes_;
  std::vector<Time> first_starts_;
  std::vector<Time> last_ready_;  // By group: when the last that was launched is ready.
};

}  // namespace acksim::operations
