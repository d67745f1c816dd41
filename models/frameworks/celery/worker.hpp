#pragma once

#include <array>
#include <utility>
#include <vector>

#include "models/frameworks/celery/blocking_loop.hpp"
#include "models/frameworks/celery/connection.hpp"
#include "models/frameworks/celery/event_loop.hpp"
#include "models/frameworks/celery/kind.hpp"
#include "models/frameworks/celery/pools/autoscaler.hpp"
#include "models/frameworks/celery/pools/pool.hpp"
#include "models/frameworks/celery/shutdown.hpp"
#include "models/frameworks/celery/wakes.hpp"
#include "sim/branchless.hpp"

namespace acksim::celery {

/// The main process of a Celery worker, on any broker. It passes messages between its connection, its inbox
/// and its pool. Which of its two loops does so, and when, depends on the pool.
template <class... Pools>
class Worker {
 public:
  struct LoopBegins {
    WorkerId worker;
    Stamp connection;
  };
  using Events = boost::mp11::mp_unique<boost::mp11::mp_append<
      typename Pools::Events..., TypeList<Inbox::Due, RateLimits::Token, WakeClock::Wake, LoopBegins, Connect,
                                          ShutdownStep, PoolAutoscaler::Tick, Memory::Overrun>>>;

  struct Shared {
    explicit Shared(const Description& description) : apps(kind().apps(description)) {}
    void reset() { gossip.reset(); }

    std::vector<App> apps;  // By group.
    Gossip gossip;
  };

  static constexpr bool kCanPull = true;

  static const Kind& kind() {
    static constexpr std::array kPools{Pools::kTraits...};
    static const Kind kKind{kPools};
    return kKind;
  }

  Worker(Shared& shared, const WorkerSpec& spec)
      : spec_(spec),
        app_(shared.apps[spec.group]),
        is_plain_(app_.pool->has_children && !app_.launch->pool_autoscale),
        connection_(spec, app_, *this),
        wakes_(spec, app_, shared.gossip),
        window_(spec, app_.settings->worker_prefetch_multiplier, app_.asks_to_share_window),
        memory_(spec),
        inbox_(spec, memory_),
        requests_(spec, app_, inbox_, memory_),
        pool_(spec, app_, requests_),
        shutdown_(spec, app_, *this),
        blocking_(spec, app_, *this) {}

  [[gnu::noinline]] void reset() {
    memory_.reset();
    inbox_.reset();
    pool_.reset();
    shutdown_.reset();
    blocking_.reset();
    autoscaler_.reset();
    window_.reset();
    connection_.reset();
    wakes_.reset();
    requests_.owed().clear();
    loop_.stop();
    life_ = 0;
    loop_free_at_ = last_frame_ = -kNever;
    frozen_since_ = kNever;
  }

  void start(auto port, bool /*is_first_start*/, Time head_start) {
    life_ = port.new_stamp();
    inbox_.limits().boot(port.now() - port.cost(*spec_.costs, Cost::Boot));
    connection_.start(port, head_start);
  }

  [[gnu::noinline]] void die(auto port, Reason reason) {
    const Reason cause =
        reason == Reason::ColdShutdown || reason == Reason::WarmShutdown ? reason : Reason::WorkerKilled;
    pool_.die(port, cause);
    inbox_.forget(port, cause);
    blocking_.forget(port, cause);
    port.abandon_all(requests_.owed(), cause);
    if (connection_.stamp() != 0) port.close(spec_.id, Reason::SocketClosed);
    wakes_.leave_gossip();
    reset();
    port.on_exit(spec_.id, reason);
  }

  /// TERM or QUIT.
  void on_signal(auto port, Signal signal, Target target, Reason /*reason*/) {
    if (!app_.pool->has_children) {
      shutdown_.warm(port, loop_.is_running() || blocking_.is_running());
    } else if (signal == Signal::Quit && target == Target::Group) {
      shutdown_.cold_without_children(port);
    } else if (signal == Signal::Quit || app_.launch->term_means_quit) {
      shutdown_.cold(port, loop_.is_asleep());
    } else if (target == Target::Group) {
      shutdown_.warm_without_children(port);
    } else {
      shutdown_.warm(port, loop_.is_asleep());
    }
    if (shutdown_.awaits_wake()) go_on_later(port);
  }

  /// Where TERM is remapped, children ignore it.
  void signal_child(auto port, std::uint32_t slot, Signal signal) {
    if (signal != Signal::Term || !app_.launch->term_means_quit) pool_.kill_slot(port, slot, Reason::Fault);
  }

  void set_frozen(auto port, bool is_frozen) {
    frozen_since_ = is_frozen ? port.now() : kNever;
    if (!is_frozen) set_wake(port, port.now());
  }

  [[nodiscard]] Silence silence() const {
    return {std::min({frozen_since_, shutdown_.silent_since(), pool_.monopolised_since()}), last_frame_};
  }
  [[nodiscard]] Delivery* delivery_in(std::uint32_t slot) const { return pool_.delivery_in(slot); }

  [[gnu::noinline, gnu::flatten]] void receive(auto port, Delivery& delivery) {
    if (delivery.connection != connection_.stamp()) [[unlikely]] {
      return port.abandon(delivery, Reason::SocketClosed);
    }
    port.note(FactKind::Received, delivery);
    if (is_plain_) [[likely]] {
      read(port, delivery);
    } else if (!receive_for_other_pool(port, delivery)) {
      return;
    }
    // What arrives during a call to the broker is handled there, and is no wake.
    if (!loop_.is_calling() && !port.kFetchesBatches) wake_quickly(port);
  }

  void on_fetched(auto port) { wake(port); }

  void on_window_granted(auto port, Stamp connection) {
    if (connection != connection_.stamp()) return;
    blocking_.is_running() ? blocking_.on_window_granted(port) : loop_.on_window_granted(port, *this);
  }

  [[gnu::noinline]] void on_closed(auto port, Stamp connection, Reason reason) {
    if (connection != connection_.stamp()) return;
    blocking_.is_running() ? blocking_.on_closed(port, reason) : connection_.lose(port, reason);
  }

  [[gnu::noinline]] void on_computing(auto port, Delivery& delivery) {
    pool_.on_computing(port, delivery);
    blocking_.run(port);
  }

  [[gnu::noinline, gnu::flatten]] void on_work_end(auto port, Delivery& delivery) {
    pool_.on_work_end(port, delivery);
  }

  /// The events of the pool.
  template <FrequentEvent Event>
  [[gnu::noinline, gnu::flatten]] void handle(auto port, Event event) {
    handle_for_pool(port, event);
  }
  template <class Event>
  void handle(auto port, Event event) {
    handle_for_pool(port, event);
  }

  void handle(auto port, Inbox::Due event) {
    if (inbox_.on_timer(event)) on_timer_due(port);
  }

  void handle(auto port, RateLimits::Token event) {
    if (inbox_.limits().on_token(event.task, port.now())) on_timer_due(port);
  }

  void handle(auto port, PoolAutoscaler::Tick event) {
    if (event.connection != connection_.stamp() || !autoscaler_.rings(port.now()) || shutdown_.has_begun())
      return;
    scale_pool(port);
    wake(port);
    port.on_tick();
  }

  [[gnu::noinline]] void handle(auto port, Memory::Overrun /*event*/) {
    while (memory_.is_over_limit()) {
      const std::uint32_t slot = memory_.victim();
      if (slot == kNone) return port.crash(spec_.id, Reason::OutOfMemory);
      port.note(FactKind::Signalled, {.reason = Reason::OutOfMemory,
                                      .signal = Signal::Kill,
                                      .target = Target::Child,
                                      .worker = spec_.id,
                                      .slot = slot});
      pool_.kill_slot(port, slot, Reason::OutOfMemory);
    }
  }

  void handle(auto port, WakeClock::Wake event) {
    if (event.life != life_ || !wakes_.rings(port.now())) return;
    blocking_.is_running() ? blocking_.run(port) : loop_.on_alarm(port, *this);
    port.on_tick();
  }

  void handle(auto port, LoopBegins event) {
    if (event.connection == connection_.stamp()) begin_loop(port);
  }

  void handle(auto port, Connect event) {
    if (event.life == life_ && !shutdown_.has_begun()) connection_.connect(port, event.prepares);
  }

  void handle(auto port, ShutdownStep event) { shutdown_.on_timer(port, event); }

  // The steps of a shutdown.

  AnyPool<Pools...>& pool() { return pool_; }

  void stop_fetching(auto port) {
    if constexpr (port.kIsPulled) cancel_consumers(port);
  }

  void cancel_consumers(auto port) {
    wakes_.leave_gossip();
    if (connection_.stamp() != 0) port.cancel(spec_.id);
    last_frame_ = port.now();
  }

  /// A pool without children runs all that the worker has been sent, even while it drains.
  void start_what_it_holds(auto port) {
    if (shutdown_.can_start_tasks()) blocking_.drain(port);
  }

  /// True if any answer was owed.
  bool close_channel(auto port) {
    const bool owes = !requests_.owed().empty();
    send_answers(port);
    connection_.close(port, Reason::ChannelClosed);
    return owes;
  }

 private:
  friend BlockingLoop<Worker>;
  friend Connection<Worker>;
  friend EventLoop;

  /// From ready until the loop begins, for children of a broker that pushes.
  static constexpr Time kLoopDelay = 100ms;

  /// The pool says whether its event wakes the loop.
  template <class Event>
  void handle_for_pool(auto port, Event event) {
    const Wakes wakes = pool_.handle(port, event);
    if (wakes == Wakes::Loop || (wakes == Wakes::LoopIfBusy && !has_nothing_to_do()))
      return FrequentEvent<Event> ? wake_quickly(port) : wake(port);
    if (wakes == Wakes::Later) go_on_later(port);
    if (wakes == Wakes::ByException) break_loop(port);
  }

  void read(auto port, Delivery& delivery) {
    if constexpr (port.kIsPulled && !port.kFetchesBatches)
      loop_free_at_ = loop_free(port) + port.round_trip();
    has_expired(port, delivery) ? revoke(port, delivery) : inbox_.receive(port, delivery, window_);
  }

  /// False if the message is seen to, so that it need not wake the loop.
  [[gnu::noinline]] bool receive_for_other_pool(auto port, Delivery& delivery) {
    if (blocking_.is_running()) {
      blocking_.on_delivery(port, delivery);
      return false;
    }
    read(port, delivery);
    if (shutdown_.can_start_tasks()) hand_over(port);
    if (app_.launch->pool_autoscale && !shutdown_.has_begun() && !delivery.envelope.has_eta() &&
        app_.rules_of(delivery).token_interval == 0s)
      scale_pool(port);
    return true;
  }

  void scale_pool(auto port) {
    const PoolAutoscale limits =
        app_.launch->pool_autoscale.value_or(PoolAutoscale{}).within(spec_.concurrency);
    autoscaler_.look(port, limits, pool_, inbox_.in_line());
    if (pool_.size() > limits.min) await_autoscaler(port);
  }

  void await_autoscaler(auto port) {
    autoscaler_.await_tick(port, wakes_.origin(), {spec_.id, connection_.stamp()});
  }

  void on_timer_due(auto port) {
    if (app_.pool->is_green) {
      start_due_tasks(port);
      blocking_.run(port);
    } else if (!inbox_.budget().oversleeps()) {
      wake(port);
    }
  }

  /// A green worker's timers run beside its loop.
  void start_due_tasks(auto port) {
    if (!shutdown_.can_start_tasks()) return;
    inbox_.budget().begin_pass(false);
    inbox_.fire_timers(port, window_);
    hand_over(port);
  }

  /// It takes the result backend's socket error for the broker's.
  [[gnu::noinline]] void break_loop(auto port) {
    if (!blocking_.is_running()) return go_on_later(port);
    send_answers(port);
    connection_.lose(port, Reason::ResultNotStored);
  }

  [[nodiscard]] std::uint32_t slots_for_window() const {
    return app_.pool->counts_only_busy_slots ? pool_.running() : pool_.size();
  }

  /// For a new connection. Returns the window to ask for.
  std::uint32_t set_up_loop(auto port, Time origin) {
    last_frame_ = port.now();
    window_.open();
    autoscaler_.cancel_tick();
    pool_.open(port, origin);
    wakes_.open(port, origin);
    port.note(FactKind::WindowChanged, {.worker = spec_.id, .window = window_.size()});
    return window_.size();
  }

  void on_connected(auto port) {
    if (app_.launch->pool_autoscale) scale_pool(port);
    if (port.kIsPulled || !app_.pool->has_children) return begin_loop(port);
    port.at(port.now() + kLoopDelay, LoopBegins{spec_.id, connection_.stamp()});
  }

  void on_disconnected(auto port, Reason reason) {
    loop_.stop();
    wakes_.leave_gossip();
    inbox_.forget(port, reason, app_.pool->is_green && shutdown_.can_start_tasks());
    blocking_.forget(port, reason);
  }

  void begin_loop(auto port) {
    app_.pool->can_hold_up_loop() ? blocking_.begin(port) : loop_.begin(port, *this);
  }

  [[gnu::noinline]] void wake(auto port) {
    if (blocking_.is_running()) return blocking_.wake(port);
    shutdown_.has_begun() ? shutdown_.on_wake(port) : loop_.wake(port, *this);
  }

  void wake_quickly(auto port) {
    if (!loop_.try_usual_pass(port, *this)) wake(port);
  }

  /// False if the pass has to wait for the broker.
  [[gnu::noinline]] bool send_window(auto port) {
    window_.commit();
    port.note(FactKind::WindowChanged, {.worker = spec_.id, .window = window_.size()});
    if constexpr (!port.kIsPulled) port.set_window(spec_.id, window_.size());
    return port.kIsPulled;
  }

  /// False if it has to try again at the next wake.
  [[nodiscard]] bool fetch(auto port) {
    const bool wants_more = !spec_.rules->fetches_only_for_free_slot || has_free_place();
    return port.poll(spec_.id, {window_.size(), wants_more, loop_free(port)});
  }

  [[nodiscard]] bool has_free_place() const { return inbox_.in_line() + pool_.busy() < spec_.concurrency; }

  /// Something has changed without waking the loop.
  [[gnu::noinline]] void go_on_later(auto port) {
    if (blocking_.is_running()) return blocking_.run(port);
    if (shutdown_.has_begun() && !shutdown_.awaits_wake()) return shutdown_.on_wake(port);
    if (shutdown_.has_begun() || !requests_.owed().empty() || spec_.rules->fetches_only_for_free_slot)
      await_wake(port);
  }

  /// Whatever a pass leaves undone sets a wake.
  [[nodiscard]] bool has_nothing_to_do() const {
    return requests_.owed().empty() && !wakes_.is_set() && loop_.is_asleep();
  }

  [[nodiscard]] bool can_hand_over() const { return inbox_.in_line() > 0 && pool_.has_free_slot(); }
  [[nodiscard]] Time loop_free(auto port) const { return later(port.now(), loop_free_at_); }

  void hand_over(auto port) {
    while (can_hand_over()) hand_over(port, inbox_.take());
  }

  /// False if it has expired.
  bool hand_over(auto port, Delivery& delivery) {
    const bool is_expired = has_expired(port, delivery);
    is_expired ? revoke(port, delivery) : pool_.submit(port, delivery, loop_free(port));
    return !is_expired;
  }

  void send_answers(auto port) {
    while (!requests_.owed().empty()) send_answer(port);
  }

  void send_answer(auto port) {
    Delivery& delivery = take_front(requests_.owed());
    last_frame_ = port.now();
    if (window_.is_reduced() && delivery.connection == connection_.stamp() &&
        window_.restore(slots_for_window()))
      set_wake(port, port.now());
    if constexpr (port.kIsPulled) {
      loop_free_at_ = loop_free(port) + port.cost(*spec_.costs, Cost::AckToBroker) + port.round_trip();
    }
    port.answer(delivery, {});
    port.let_go(delivery);
  }

  [[nodiscard]] bool has_expired(auto port, const Delivery& delivery) const {
    return delivery.job().expires < port.now();
  }

  [[gnu::noinline]] void revoke(auto port, Delivery& delivery) {
    delivery.job().dropped = true;
    port.note(FactKind::Forgotten, delivery, {.reason = Reason::ExpiredInWorker});
    if (app_.rules_of(delivery).results.stores_errors)
      port.note(FactKind::Stored, delivery, {.state = TaskState::Revoked});
    if (delivery.job().has_ties) port.report_revoked(delivery);
    delivery.verdict = {Answer::Ack, Reason::ExpiredInWorker};
    requests_.owed().push_back(delivery);
    set_wake(port, port.now());
  }

  /// Something is left undone, so the next periodic wake matters.
  [[gnu::noinline]] void await_wake(auto port) { set_wake(port, wakes_.next(port)); }
  void set_wake(auto port, Time time) { wakes_.set(port, time, life_); }

  const WorkerSpec& spec_;
  const App& app_;
  bool is_plain_;  // Children of a fixed number, for which a message takes the short way.
  EventLoop loop_;
  Connection<Worker> connection_;
  Time loop_free_at_{};  // On Redis, an ack and the entry as unacked block the loop.
  Time last_frame_{};
  WakeClock wakes_;
  Window window_;
  Memory memory_;
  Inbox inbox_;
  Requests requests_;
  AnyPool<Pools...> pool_;
  Shutdown<Worker> shutdown_;
  BlockingLoop<Worker> blocking_;
  PoolAutoscaler autoscaler_;
  Stamp life_ = 0;
  Time frozen_since_ = kNever;
};

}  // namespace acksim::celery
