#pragma once

#include "models/contract/worker_spec.hpp"
#include "models/frameworks/celery/app.hpp"
#include "models/protocol/fact.hpp"

namespace acksim::celery {

struct ShutdownStep {
  WorkerId worker;
  Stamp timer;
};

/// The ways in which a worker comes to an end. From the signal on it acks nothing, and gives its children
/// nothing new. All that it owes goes out, and all that it holds returns, only when it closes its channel.
template <class Worker>
class Shutdown {
 public:
  Shutdown(const WorkerSpec& spec, const App& app, Worker& worker)
      : spec_(spec), app_(app), worker_(worker) {}

  void reset() {
    stage_ = Stage::None;
    has_children_ = spec_.rules->has_children;
    timer_ = 0;
    silent_since_ = kNever;
  }

  [[nodiscard]] bool has_begun() const { return stage_ != Stage::None; }
  [[nodiscard]] bool awaits_wake() const { return stage_ == Stage::Unnoticed; }
  [[nodiscard]] bool can_start_tasks() const {
    return !spec_.rules->has_children && stage_ <= Stage::Draining;
  }
  [[nodiscard]] Time silent_since() const { return silent_since_; }

  /// TERM to the main process: running tasks may finish.
  void warm(auto port, bool is_loop_asleep) {
    // A handler that acts at once also breaks into the drain that it began.
    const bool acts_at_once = app_.release.notices_term_at_once && spec_.rules->has_children;
    if (stage_ == Stage::Draining && acts_at_once) return cold(port, false);
    if (has_begun()) return;
    begin(port, Reason::WarmShutdown, Stage::Unnoticed);
    if (acts_at_once || !is_loop_asleep) on_wake(port);
  }

  /// TERM to every process: the children die at once.
  void warm_without_children(auto port) {
    worker_.pool().lose_children(port, Reason::Fault);
    has_children_ = false;
    if (stage_ > Stage::Unnoticed) return on_wake(port);
    begin(port, Reason::WarmShutdown, Stage::Draining);
    drain(port, app_.release.pool_teardown);
  }

  /// An error that the worker does not recover from.
  void after_error(auto port, Reason reason) {
    if (stage_ > Stage::Unnoticed) return;
    begin(port, reason, Stage::Draining);
    drain(port, kErrorTeardown);
  }

  /// QUIT: running tasks are ended, after the soft timeout if there is one.
  void cold(auto port, bool is_loop_asleep) {
    if (stage_ >= Stage::Cancelling) return;
    if (stage_ == Stage::Sleeping) return cold_without_children(port);
    if (!app_.release.notices_quit_at_once && is_loop_asleep && stage_ <= Stage::Unnoticed)
      return begin(port, Reason::ColdShutdown, Stage::Unnoticed);
    const Settings& settings = *app_.settings;
    const bool sleeps = app_.release.has_soft_shutdown && settings.worker_soft_shutdown_timeout > 0s &&
                        (worker_.pool().busy() > 0 || settings.worker_enable_soft_shutdown_on_idle);
    running_at_quit_ = worker_.pool().busy();
    if (!sleeps) return cancel_tasks_soon(port);
    begin(port, Reason::SoftShutdown, Stage::Sleeping);
    fall_silent(port);
    worker_.stop_fetching(port);
    worker_.pool().begin_looks(port.now() + settings.worker_soft_shutdown_timeout);
    step_after(port, settings.worker_soft_shutdown_timeout);
  }

  /// QUIT to every process, or a second one: the children die at once, and little is left to tear down.
  void cold_without_children(auto port) {
    end_tasks(port);
    has_children_ = false;
    if (stage_ > Stage::Sleeping) return;
    const Time asleep = stage_ == Stage::Sleeping ? step_at_ - port.now() : 0s;
    begin(port, Reason::ColdShutdown, Stage::Closing);
    worker_.cancel_consumers(port);
    step_after(port, asleep + app_.release.quit_to_kill + kDrainLook);
  }

  /// The main process has been woken, by a task's end or anything else.
  [[gnu::noinline]] void on_wake(auto port) {
    if (stage_ == Stage::Unnoticed && reason_ == Reason::ColdShutdown) return cold(port, false);
    if (stage_ == Stage::Unnoticed) return drain(port, app_.release.pool_teardown + kDrainLook);
    if (stage_ != Stage::Draining || worker_.pool().busy() > 0) return;
    stage_ = Stage::Closing;
    if (!spec_.rules->has_children) return step_after(port, {});
    step_after(port, first_tick_from(port.now(), cancelled_, kDrainLook) - port.now() + teardown_);
  }

  void on_timer(auto port, ShutdownStep step) {
    if (step.timer != timer_) return;
    switch (stage_) {
      case Stage::Sleeping: return cancel_tasks_soon(port);
      case Stage::Cancelling: return cancel_tasks(port);
      case Stage::Closing: return close(port);
      default: return worker_.die(port, reason_);
    }
  }

 private:
  static constexpr Time kErrorTeardown = 1s;
  static constexpr Time kExitWithoutChildren = 140ms;
  static constexpr double kSlowExit = 6.0 / 85;

  enum class Stage : std::uint8_t { None, Unnoticed, Draining, Sleeping, Cancelling, Closing, Exiting };

  void begin(auto port, Reason reason, Stage stage) {
    reason_ = reason;
    stage_ = stage;
    port.note(FactKind::ShuttingDown, {.reason = reason, .worker = spec_.id});
  }

  void step_after(auto port, Time delay) {
    timer_ = port.new_stamp();
    step_at_ = port.now() + delay;
    port.at(step_at_, ShutdownStep{spec_.id, timer_});
  }

  void fall_silent(auto port) {
    silent_since_ = std::min(silent_since_, port.now());
    port.on_silence(spec_.id);
  }

  void drain(auto port, Time teardown) {
    stage_ = Stage::Draining;
    teardown_ = teardown;
    cancelled_ = port.now();
    worker_.cancel_consumers(port);
    worker_.pool().begin_looks(cancelled_);
    worker_.start_what_it_holds(port);
    if (spec_.rules->has_children ? !app_.release.heartbeats_while_draining : !app_.pool->is_green)
      fall_silent(port);
    on_wake(port);
  }

  void cancel_tasks_soon(auto port) {
    begin(port, Reason::ColdShutdown, Stage::Cancelling);
    worker_.cancel_consumers(port);
    step_after(port, app_.release.quit_to_kill);
  }

  void end_tasks(auto port) {
    if (app_.release.quit_answers_for_tasks) return worker_.pool().lose_children(port, Reason::ColdShutdown);
    worker_.pool().cancel(port, Reason::ColdShutdown, false);
  }

  /// The pool takes one more look if it has results to collect.
  void cancel_tasks(auto port) {
    const bool has_results = worker_.pool().busy() < running_at_quit_;
    has_children_ &= app_.release.quit_spares_idle_children && worker_.pool().busy() < worker_.pool().size();
    end_tasks(port);
    stage_ = Stage::Closing;
    step_after(port, app_.release.kill_to_close + (has_results ? kDrainLook : 0s));
  }

  /// The pool's finalizer waits on the pipes of any children that are left. An ack on a channel that the
  /// broker has closed draws another error, and so another look, which takes the place of that wait.
  void close(auto port) {
    const bool has_stale_ack = worker_.close_channel(port) && reason_ == Reason::ConsumerTimeout;
    stage_ = Stage::Exiting;
    const bool is_slow =
        spec_.rules->has_children &&
        (has_stale_ack || (reason_ == Reason::WarmShutdown && port.kIsPulled) || port.race(kSlowExit));
    const Time with_children = port.cost(*spec_.costs, Cost::CloseToExit);
    const Time least = std::min(with_children, kExitWithoutChildren) + (is_slow ? kDrainLook : 0s);
    step_after(port, has_children_ ? std::max(with_children, least) : least);
  }

  Stage stage_ = Stage::None;
  Reason reason_ = Reason::None;
  bool has_children_ = true;
  Stamp timer_ = 0;
  const WorkerSpec& spec_;
  const App& app_;
  Worker& worker_;
  std::uint32_t running_at_quit_ = 0;
  Time step_at_{};
  Time cancelled_{};
  Time teardown_{};
  Time silent_since_ = kNever;
};

}  // namespace acksim::celery
