#pragma once

#include "models/frameworks/celery/pools/prefork/pool.hpp"

namespace acksim::celery {

/// The ways in which a worker comes to an end. From the signal on it starts nothing and acks nothing; all
/// that it owes goes out, and all that it holds returns, only when it closes its channel.
template <class Port, class Worker>
class Shutdown {
 public:
  Shutdown(Port& port, const WorkerSpec& spec, const App& app, ChildPool<Port>& pool, Worker& worker)
      : port_(port), spec_(spec), app_(app), pool_(pool), worker_(worker) {}

  void reset() {
    stage_ = Stage::None;
    has_children_ = true;
    timer_ = 0;
    silent_since_ = kNever;
  }

  [[nodiscard]] bool has_begun() const { return stage_ != Stage::None; }
  [[nodiscard]] bool awaits_wake() const { return stage_ == Stage::Unnoticed; }
  [[nodiscard]] Time silent_since() const { return silent_since_; }

  /// TERM to the main process: running tasks may finish.
  void warm(bool is_loop_asleep) {
    // A handler that acts at once also breaks into the drain that it began.
    if (stage_ == Stage::Draining && app_.release.notices_term_at_once) return cold(false);
    if (has_begun()) return;
    begin(Reason::WarmShutdown, Stage::Unnoticed);
    if (app_.release.notices_term_at_once || !is_loop_asleep) on_wake();
  }

  /// TERM to every process: the children die at once.
  void warm_without_children() {
    pool_.lose_children(Reason::Fault);
    has_children_ = false;
    if (stage_ > Stage::Unnoticed) return on_wake();
    begin(Reason::WarmShutdown, Stage::Draining);
    drain(app_.release.pool_teardown);
  }

  /// An error that the worker does not recover from.
  void after_error(Reason reason) {
    if (stage_ > Stage::Unnoticed) return;
    begin(reason, Stage::Draining);
    drain(kErrorTeardown);
  }

  /// QUIT: running tasks are ended, after the soft timeout if there is one.
  void cold(bool is_loop_asleep) {
    if (stage_ >= Stage::Cancelling) return;
    if (stage_ == Stage::Sleeping) return cold_without_children();
    if (!app_.release.notices_quit_at_once && is_loop_asleep && stage_ <= Stage::Unnoticed)
      return begin(Reason::ColdShutdown, Stage::Unnoticed);
    const Settings& settings = *app_.settings;
    const bool sleeps = app_.release.has_soft_shutdown && settings.worker_soft_shutdown_timeout > 0s &&
                        (pool_.busy() > 0 || settings.worker_enable_soft_shutdown_on_idle);
    running_at_quit_ = pool_.busy();
    if (!sleeps) return cancel_tasks_soon();
    begin(Reason::SoftShutdown, Stage::Sleeping);
    fall_silent();
    worker_.stop_fetching();
    pool_.begin_looks(port_.now() + settings.worker_soft_shutdown_timeout);
    step_after(settings.worker_soft_shutdown_timeout);
  }

  /// QUIT to every process, or a second one: the children die at once, and little is left to tear down.
  void cold_without_children() {
    end_tasks();
    has_children_ = false;
    if (stage_ > Stage::Sleeping) return;
    const Time asleep = stage_ == Stage::Sleeping ? step_at_ - port_.now() : 0s;
    begin(Reason::ColdShutdown, Stage::Closing);
    worker_.cancel_consumers();
    step_after(asleep + app_.release.quit_to_kill + kDrainLook);
  }

  /// The main process has been woken, by a task's end or anything else.
  [[gnu::noinline]] void on_wake() {
    if (stage_ == Stage::Unnoticed && reason_ == Reason::ColdShutdown) return cold(false);
    if (stage_ == Stage::Unnoticed) return drain(app_.release.pool_teardown + kDrainLook);
    if (stage_ != Stage::Draining || pool_.busy() > 0) return;
    stage_ = Stage::Closing;
    step_after(first_tick_from(port_.now(), cancelled_, kDrainLook) - port_.now() + teardown_);
  }

  void on_timer(Stamp timer) {
    if (timer != timer_) return;
    switch (stage_) {
      case Stage::Sleeping: return cancel_tasks_soon();
      case Stage::Cancelling: return cancel_tasks();
      case Stage::Closing: return close();
      default: return worker_.die(reason_);
    }
  }

 private:
  static constexpr Time kErrorTeardown = 1s;
  static constexpr Time kExitWithoutChildren = 140ms;
  static constexpr double kSlowExit = 6.0 / 85;

  enum class Stage : std::uint8_t { None, Unnoticed, Draining, Sleeping, Cancelling, Closing, Exiting };

  void begin(Reason reason, Stage stage) {
    reason_ = reason;
    stage_ = stage;
    port_.note(FactKind::ShuttingDown, {.reason = reason, .worker = spec_.id});
  }

  void step_after(Time delay) {
    timer_ = port_.new_stamp();
    step_at_ = port_.now() + delay;
    port_.at(step_at_, Event{EventKind::WorkerTimer, spec_.id, Timer::ShutdownStep, timer_});
  }

  void fall_silent() {
    silent_since_ = std::min(silent_since_, port_.now());
    port_.on_silence(spec_.id);
  }

  void drain(Time teardown) {
    stage_ = Stage::Draining;
    teardown_ = teardown;
    cancelled_ = port_.now();
    worker_.cancel_consumers();
    pool_.begin_looks(cancelled_);
    if (!app_.release.heartbeats_while_draining) fall_silent();
    on_wake();
  }

  void cancel_tasks_soon() {
    begin(Reason::ColdShutdown, Stage::Cancelling);
    worker_.cancel_consumers();
    step_after(app_.release.quit_to_kill);
  }

  void end_tasks() {
    if (app_.release.quit_answers_for_tasks) return pool_.lose_children(Reason::ColdShutdown);
    pool_.cancel(Reason::ColdShutdown, false);
  }

  /// The pool takes one more look if it has results to collect.
  void cancel_tasks() {
    const bool has_results = pool_.busy() < running_at_quit_;
    has_children_ &= app_.release.quit_spares_idle_children && pool_.busy() < pool_.size();
    end_tasks();
    stage_ = Stage::Closing;
    step_after(app_.release.kill_to_close + (has_results ? kDrainLook : 0s));
  }

  /// The pool's finalizer waits on the pipes of any children that are left. An ack on a channel that the
  /// broker has closed draws another error, and so another look, which takes the place of that wait.
  void close() {
    const bool has_stale_ack = worker_.close_channel() && reason_ == Reason::ConsumerTimeout;
    stage_ = Stage::Exiting;
    const bool is_slow = has_stale_ack || (reason_ == Reason::WarmShutdown && app_.transport.exits_slowly) ||
                         port_.race(kSlowExit);
    const Time with_children = port_.cost(*spec_.costs, Cost::CloseToExit);
    const Time least = std::min(with_children, kExitWithoutChildren) + (is_slow ? kDrainLook : 0s);
    step_after(has_children_ ? std::max(with_children, least) : least);
  }

  Stage stage_ = Stage::None;
  Reason reason_ = Reason::None;
  bool has_children_ = true;
  Stamp timer_ = 0;
  Port& port_;
  const WorkerSpec& spec_;
  const App& app_;
  ChildPool<Port>& pool_;
  Worker& worker_;
  std::uint32_t running_at_quit_ = 0;
  Time step_at_{};
  Time cancelled_{};
  Time teardown_{};
  Time silent_since_ = kNever;
};

}  // namespace acksim::celery
