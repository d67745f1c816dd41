#pragma once

#include <utility>

#include "models/frameworks/celery/shutdown.hpp"
#include "sim/branchless.hpp"

namespace acksim::celery {

/// The main process of a Celery worker, on either broker: its connection and its event loop. The loop
/// sleeps until something wakes it, so what one pass leaves undone waits for the next.
template <class Port>
class Worker {
 public:
  Worker(Port& port, const WorkerSpec& spec, const App& app, Gossip& gossip)
      : port_(port),
        spec_(spec),
        app_(app),
        window_(*app.settings, spec.concurrency, app.shares_window()),
        inbox_(port, app),
        pool_(port, spec, app, inbox_, owed_),
        shutdown_(port, spec, app, pool_, *this),
        gossip_(gossip) {}

  [[gnu::noinline]] void reset() {
    inbox_.reset();
    pool_.reset();
    shutdown_.reset();
    owed_.clear();
    loop_ = Loop::Off;
    life_ = connection_ = 0;
    wake_ = {};
    loop_free_at_ = last_frame_ = -kNever;
    origin_ = {};
    frozen_since_ = first_gossip_ = kNever;
  }

  void start(bool /*is_first_start*/, Time head_start) {
    head_start_ = head_start;
    life_ = port_.new_stamp();
    inbox_.boot(port_.now() - port_.cost(*spec_.costs, Cost::Boot));
    running_at_loss_ = failed_connects_ = 0;
    has_connected_ = false;
    connect(false);
  }

  [[gnu::noinline]] void die(Reason reason) {
    const Reason cause =
        reason == Reason::ColdShutdown || reason == Reason::WarmShutdown ? reason : Reason::WorkerKilled;
    pool_.die(cause);
    inbox_.forget(cause);
    port_.abandon_all(owed_, cause);
    if (connection_ != 0) port_.send_close(spec_.id, Reason::SocketClosed);
    leave_gossip();
    reset();
    port_.on_exit(spec_.id, reason);
  }

  /// TERM or QUIT.
  void on_signal(Signal signal, Target target) {
    if (signal == Signal::Quit && target == Target::Group) {
      shutdown_.cold_without_children();
    } else if (signal == Signal::Quit || app_.launch->term_means_quit) {
      shutdown_.cold(loop_ == Loop::Asleep);
    } else if (target == Target::Group) {
      shutdown_.warm_without_children();
    } else {
      shutdown_.warm(loop_ == Loop::Asleep);
    }
    if (shutdown_.awaits_wake()) await_wake();
  }

  /// Where TERM is remapped, children ignore it.
  void signal_child(std::uint32_t slot, Signal signal) {
    if (signal != Signal::Term || !app_.launch->term_means_quit) pool_.kill_child(slot, Reason::Fault);
  }

  void set_frozen(bool is_frozen) {
    frozen_since_ = is_frozen ? port_.now() : kNever;
    if (!is_frozen) set_wake(port_.now());
  }

  [[nodiscard]] Silence silence() const {
    return {std::min(frozen_since_, shutdown_.silent_since()), last_frame_};
  }
  [[nodiscard]] Delivery* delivery_in(std::uint32_t slot) const { return pool_.delivery_in(slot); }

  [[gnu::noinline, gnu::flatten]] void receive(Delivery& delivery) {
    if (delivery.connection != connection_) [[unlikely]] {
      return port_.abandon(delivery, Reason::SocketClosed);
    }
    port_.note(FactKind::Received, delivery);
    if (app_.transport.is_pulled) loop_free_at_ = loop_free() + app_.transport.round_trip;
    has_expired(delivery) ? revoke(delivery) : inbox_.receive(delivery, window_);
    // What arrives during a call to the broker is handled there, and is no wake.
    if (loop_ != Loop::Calling) wake();
  }

  void on_qos_ok(Stamp connection) {
    if (connection != connection_ || loop_ != Loop::Calling) return;
    loop_ = Loop::Asleep;
    if (shutdown_.has_begun()) return shutdown_.on_wake();
    finish_pass();
    if (std::exchange(is_woken_, false)) wake();
  }

  [[gnu::noinline]] void on_closed(Stamp connection, Reason reason) {
    if (connection != connection_) return;
    disconnect(reason);
    if (reason == Reason::GlobalQosOnQuorum || reason == Reason::TransientQueue)
      return port_.on_refused(spec_.id);
    const bool retries_error =
        app_.settings->broker_channel_error_retry && app_.release.can_retry_channel_errors;
    if (reason == Reason::ConsumerTimeout && !retries_error) return shutdown_.after_error(reason);
    if (shutdown_.has_begun()) return shutdown_.on_wake();
    if (!app_.settings->broker_connection_retry) return shutdown_.after_error(reason);

    if (app_.settings->worker_cancel_long_running_tasks_on_connection_loss) {
      pool_.cancel(Reason::CancelledOnConnectionLoss, true);
      inbox_.forget(reason);
    }
    const bool reduces = app_.release.reduces_window_on_reconnect &&
                         app_.settings->worker_enable_prefetch_count_reduction &&
                         (app_.shares_window() || !app_.release.reduces_only_shared_window);
    running_at_loss_ = reduces ? pool_.busy() : 0;
    failed_connects_ = 0;
    after(port_.cost(*spec_.costs, Cost::Reconnect), Timer::Reconnect, life_);
  }

  [[gnu::noinline, gnu::flatten]] void on_work_end(Delivery& delivery) { pool_.on_work_end(delivery); }

  [[gnu::noinline, gnu::flatten]] void on_task_timer(const Event event) {
    const auto code = event.code<Timer>();
    auto& delivery = event.subject<Delivery>();
    if (code == Timer::CountdownOver || code == Timer::Token) {
      inbox_.on_timer(delivery, code);
    } else if (!pool_.on_task_timer(code, delivery) || (code == Timer::Accept && has_nothing_to_do())) {
      return;
    }
    wake();
  }

  [[gnu::noinline]] void on_timer(const Event event) {
    switch (event.code<Timer>()) {
      case Timer::Wake:
        if (event.stamp() == life_ && wake_.rings(port_.now())) wake();
        return;
      case Timer::LoopBegins:
        if (event.stamp() == connection_) begin_loop();
        return;
      case Timer::Reconnect:
        if (event.stamp() == life_ && !shutdown_.has_begun()) connect(!app_.launch->without_mingle);
        return;
      case Timer::MingleOver:
        if (event.stamp() == life_ && !shutdown_.has_begun()) connect(false);
        return;
      case Timer::ShutdownStep: return shutdown_.on_timer(event.stamp());
      default:
        if (pool_.on_child_timer(event)) wake();
    }
  }

  // The steps of a shutdown.

  void stop_fetching() {
    if (app_.transport.is_pulled) cancel_consumers();
  }

  void cancel_consumers() {
    leave_gossip();
    if (connection_ != 0) port_.send_cancel(spec_.id);
    last_frame_ = port_.now();
  }

  /// True if any answer was owed.
  bool close_channel() {
    const bool owes = !owed_.empty();
    send_answers();
    disconnect(Reason::ChannelClosed);
    return owes;
  }

 private:
  enum class Loop : std::uint8_t {
    Off,
    Asleep,
    Calling,  // It waits for the broker to confirm a new window.
  };

  static constexpr Time kReconnectStep = 2s;
  static constexpr Time kLongestReconnectGap = 32s;

  void after(Time delay, Timer code, Stamp stamp) {
    port_.at(port_.now() + delay, Event{EventKind::WorkerTimer, spec_.id, code, stamp});
  }

  /// Its start is the moment after its first mingle.
  void connect(bool mingles) {
    if (port_.refused_for(spec_.id) > 0s) {
      if (++failed_connects_ > app_.most_reconnects(!has_connected_))
        return shutdown_.after_error(Reason::ConnectionCut);
      return after(std::min(failed_connects_ * kReconnectStep, kLongestReconnectGap), Timer::Reconnect,
                   life_);
    }
    has_connected_ = true;
    if (mingles) return after(kMingle, Timer::MingleOver, life_);
    connection_ = port_.new_stamp();
    last_frame_ = port_.now();
    origin_ = port_.now() - head_start_;
    is_woken_ = false;
    window_.open(running_at_loss_);
    pool_.open(origin_);
    join_gossip();
    subscription_ = {
        .heartbeat = app_.heartbeat(),
        .window = window_.size(),
        .is_window_shared = app_.shares_window(),
        .has_transient_queue = app_.has_transient_control_queue() || app_.has_transient_event_queue(),
        .opened = origin_};
    port_.note(FactKind::WindowChanged, {.worker = spec_.id, .window = window_.size()});
    port_.send_subscribe(spec_.id, connection_, subscription_);
    app_.transport.loop_delay > 0s ? after(app_.transport.loop_delay, Timer::LoopBegins, connection_)
                                   : begin_loop();
  }

  void disconnect(Reason reason) {
    if (std::exchange(connection_, 0) != 0) port_.send_close(spec_.id, Reason::ChannelClosed);
    loop_ = Loop::Off;
    leave_gossip();
    inbox_.forget(reason);
  }

  /// What fell due before the loop began is in line by its first pass.
  void begin_loop() {
    loop_ = Loop::Asleep;
    inbox_.fire_timers(window_);
    wake();
  }

  /// A pass sends a changed window, then owed answers, and then sees to timers and idle children.
  void wake() {
    if (shutdown_.has_begun()) [[unlikely]] {
      return shutdown_.on_wake();
    }
    if (loop_ != Loop::Asleep) [[unlikely]] {
      is_woken_ = loop_ == Loop::Calling;
      return;
    }
    if (window_.has_changed() && !send_window()) return;
    finish_pass();
  }

  /// False if the pass has to wait for the broker.
  [[gnu::noinline]] bool send_window() {
    window_.commit();
    port_.note(FactKind::WindowChanged, {.worker = spec_.id, .window = window_.size()});
    if (app_.transport.is_pulled) return true;
    loop_ = Loop::Calling;
    port_.send_qos(spec_.id, window_.size());
    return false;
  }

  void finish_pass() {
    send_answers();
    if (inbox_.has_due_timers()) [[unlikely]] {
      if (!app_.release.hands_over_after_timers) hand_over();
      inbox_.fire_timers(window_);
      if (app_.release.hands_over_after_timers) hand_over();
      if (can_hand_over()) await_wake();
    } else {
      hand_over();
    }
    if (app_.transport.is_pulled) {
      const bool is_full =
          app_.settings->worker_disable_prefetch && inbox_.in_line() + pool_.busy() >= pool_.size();
      port_.poll(spec_.id, window_.size(), !is_full, loop_free());
    }
    if (window_.has_changed()) [[unlikely]] {
      await_wake();
    }
  }

  /// Whatever a pass leaves undone sets a wake.
  [[nodiscard]] bool has_nothing_to_do() const {
    return owed_.empty() && !wake_.is_set() && loop_ == Loop::Asleep;
  }

  [[nodiscard]] bool can_hand_over() const { return inbox_.in_line() > 0 && pool_.has_idle_child(); }
  [[nodiscard]] Time loop_free() const { return later(port_.now(), loop_free_at_); }

  void hand_over() {
    while (can_hand_over()) {
      Delivery& delivery = inbox_.take();
      has_expired(delivery) ? revoke(delivery) : pool_.hand_over(delivery, loop_free());
    }
  }

  void send_answers() {
    while (!owed_.empty()) {
      Delivery& delivery = take_front(owed_);
      last_frame_ = port_.now();
      if (delivery.connection == connection_ && window_.restore()) set_wake(port_.now());
      if (app_.transport.is_pulled) {
        loop_free_at_ = loop_free() + port_.cost(*spec_.costs, Cost::AckToBroker) + app_.transport.round_trip;
      }
      port_.send_answer(delivery, {});
      port_.let_go(delivery);
    }
  }

  [[nodiscard]] bool has_expired(const Delivery& delivery) const {
    return delivery.job().expires < port_.now();
  }

  [[gnu::noinline]] void revoke(Delivery& delivery) {
    delivery.job().dropped = true;
    port_.note(FactKind::Forgotten, delivery, {.reason = Reason::ExpiredInWorker});
    if (app_.policy_of(delivery).stores_errors)
      port_.note(FactKind::Stored, delivery, {.state = TaskState::Revoked});
    delivery.verdict = {Answer::Ack, Reason::ExpiredInWorker};
    owed_.push_back(delivery);
    set_wake(port_.now());
  }

  /// Something is left undone, so the next periodic wake matters.
  [[gnu::noinline]] void await_wake() {
    Time next = next_periodic_wake(app_, origin_, port_.now());
    if (!app_.launch->without_gossip) next = std::min(next, gossip_.next_after(port_.now()));
    if (app_.transport.is_pulled) next = std::min(next, port_.next_empty_answer(spec_.id));
    set_wake(next);
  }

  void set_wake(Time time) {
    port_.set(wake_, time, Event{EventKind::WorkerTimer, spec_.id, Timer::Wake, life_});
  }

  void join_gossip() {
    if (app_.launch->without_heartbeat) return;
    first_gossip_ = origin_ + spec_.costs->of(Cost::PublishToQueue) + spec_.costs->of(Cost::QueueToWorker) +
                    app_.transport.round_trip;
    gossip_.join(first_gossip_);
  }

  void leave_gossip() {
    if (first_gossip_ != kNever) gossip_.leave(std::exchange(first_gossip_, kNever));
  }

  Port& port_;
  const WorkerSpec& spec_;
  const App& app_;
  Loop loop_ = Loop::Off;
  bool is_woken_ = false;  // During a call.
  Stamp connection_ = 0;
  Time loop_free_at_{};  // On Redis, an ack and the entry as unacked block the loop.
  Time last_frame_{};
  List<Delivery> owed_;
  Window window_;
  Inbox<Port> inbox_;
  ChildPool<Port> pool_;
  Shutdown<Port, Worker> shutdown_;
  Gossip& gossip_;
  Stamp life_ = 0;
  std::uint32_t running_at_loss_ = 0;
  std::uint32_t failed_connects_ = 0;
  bool has_connected_ = false;  // In this life.
  Alarm wake_;
  Time origin_{};  // Of its periodic timers.
  Time head_start_{};
  Time first_gossip_ = kNever;
  Time frozen_since_ = kNever;
  Subscription subscription_;
};

}  // namespace acksim::celery
