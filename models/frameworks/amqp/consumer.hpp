#pragma once

#include <utility>

#include <boost/container/small_vector.hpp>

#include "models/contract/connection.hpp"
#include "models/contract/events.hpp"
#include "models/contract/worker_spec.hpp"
#include "models/frameworks/amqp/kind.hpp"
#include "models/frameworks/amqp/library.hpp"
#include "models/frameworks/amqp/settings.hpp"
#include "models/protocol/fact.hpp"

namespace acksim::amqp {

/// A plain AMQP consumer, such as one written with pika. Its work runs in a pool of threads, or blocks the
/// connection's own thread. What a client library adds is in `Library`, off the way of a plain message.
class Consumer {
 public:
  struct Begin {
    Delivery* delivery;
    Stamp timer;
  };
  struct Conclude {
    Delivery* delivery;
    Stamp timer;
  };
  struct SlotFree {
    static constexpr bool kIsFrequent = true;
    WorkerId worker;
    Stamp life;
    std::uint32_t slot;
  };
  struct Flush {
    WorkerId worker;
    Stamp batch;
  };
  struct Reconnect {
    WorkerId worker;
    Stamp life;
  };
  using Events = boost::mp11::mp_append<TypeList<SlotFree, Begin, Conclude, Flush, Reconnect>, LibraryEvents>;

  struct Shared {
    explicit Shared(const Description& described) : description(described), scenario(described.scenario) {}
    static void reset() {}
    const Description& description;
    const Scenario& scenario;
  };

  static constexpr bool kCanPull = false;
  static const FrameworkKind& kind() { return amqp::kind(); }

  Consumer(const Shared& shared, const WorkerSpec& spec)
      : id_(spec.id),
        ack_(shared.scenario.groups[spec.group].models.get<Settings>().ack),
        is_batched_(spec.rules->ack_batch > 1),
        is_blocking_(spec.rules->is_blocking),
        slots_(spec.concurrency),
        job_gap_(spec.costs->charge(Cost::JobGap)),
        spec_(spec),
        settings_(shared.scenario.groups[spec.group].models.get<Settings>()),
        subscription_{.worker = spec.id, .window = static_cast<std::uint32_t>(spec.rules->window)},
        library_(shared.description, spec, *this) {}

  void reset() {
    buffer_.clear();
    owed_.clear();
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) slots_[slot] = {.next_free = slot + 1};
    slots_.back().next_free = kNone;
    first_free_ = busy_ = owed_count_ = 0;
    connection_ = plain_connection_ = life_ = flush_timer_ = 0;
    closed_for_ = Reason::None;
    is_flush_due_ = false;
    has_chores_ = library_.is_on();
    library_.reset();
    frozen_since_ = kNever;
    last_ack_ = -kNever;
  }

  void start(auto port, bool is_first_start, Time head_start) {
    life_ = port.new_stamp();
    acks_plainly_ = ack_ == AckMode::Late && !is_batched_ && !port.watches_points() && !library_.is_on();
    const Time opened = port.now() - head_start;
    connect(port, is_first_start ? settings_.connect.value_or(opened) : opened);
  }

  [[gnu::noinline, gnu::cold]] void die(auto port, Reason reason) {
    exit(port, reason, Reason::WorkerKilled, Reason::SocketClosed);
  }

  void set_frozen(auto port, bool is_frozen) {
    frozen_since_ = is_frozen ? std::min(silence().since, port.now()) : kNever;
  }

  static void on_computing(auto /*port*/, Delivery& /*delivery*/) {}

  [[nodiscard]] Silence silence() const {
    return {std::min(frozen_since_, is_blocking_ && busy_ > 0 ? last_served_ : kNever), last_ack_};
  }

  [[nodiscard]] Delivery* delivery_in(std::uint32_t slot) const { return slots_[slot].delivery; }

  void receive(auto port, Delivery& delivery) {
    if (delivery.connection != plain_connection_) [[unlikely]] {
      return receive_otherwise(port, delivery);
    }
    port.note(FactKind::Received, delivery);
    line_up(port, delivery);
  }

  void on_closed(auto port, Stamp connection, Reason reason) {
    if (connection != connection_) return;
    closed_for_ = reason;
    if (!is_blocking_ || busy_ == 0) notice_close(port);
  }

  void on_work_end(auto port, Delivery& delivery) {
    if (delivery.work.end == WorkEnd::Done) [[likely]] {
      port.end_work(delivery, Outcome::Ok, Reason::None);
      delivery.verdict = verdict_on(TaskEnd::Succeeded);
    } else if (delivery.work.end == WorkEnd::Crash || delivery.work.end == WorkEnd::CrashWorker) {
      return port.crash(id_);
    } else if (library_.is_on() && task_end_of(delivery.work.end) == TaskEnd::Failed) {
      return library_.on_exception(port, delivery, Reason::Raised);
    } else {
      delivery.verdict = verdict_on(task_end_of(delivery.work.end));
      port.end_work(delivery, Outcome::Failed, delivery.verdict.reason);
    }
    conclude(port, delivery);
  }

  /// It has no children, and no handler for QUIT.
  void on_signal(auto port, Signal signal, Target /*target*/, Reason reason) {
    signal == Signal::Term&& settings_.on_term != OnTerm::Die ? library_.stop(port) : die(port, reason);
  }
  void signal_child(auto port, std::uint32_t /*slot*/, Signal /*signal*/) { die(port, Reason::Fault); }

  /// It never changes its window. One that polls hears this when its next look will find a message.
  void on_window_granted(auto port, Stamp connection) {
    if (connection == connection_) library_.on_sleep_over(port);
  }

  void handle(auto port, Begin event) { begin(port, *event.delivery); }
  void handle(auto port, Conclude event) { conclude(port, *event.delivery); }

  void handle(auto port, SlotFree event) {
    if (event.life == life_) refill(port, event.slot);
  }

  void handle(auto port, Flush event) {
    if (event.batch != flush_timer_) return;
    is_flush_due_ = has_chores_ = true;
    if (!is_blocking_ || busy_ == 0) flush(port, {});
  }

  void handle(auto port, Reconnect event) {
    if (event.life == life_ && !library_.is_stopping()) connect(port, port.now());
  }

  void handle(auto port, auto event) { library_.handle(port, event); }

 private:
  friend Library<Consumer>;

  struct Slot {
    Delivery* delivery = nullptr;
    std::uint32_t next_free = kNone;
  };

  /// What it has not finished ends for `cause`.
  [[gnu::noinline, gnu::cold]] void exit(auto port, Reason reason, Reason cause, Reason closing) {
    for (const Slot& slot : slots_) {
      if (slot.delivery != nullptr) port.abandon(*slot.delivery, cause);
    }
    port.abandon_all(buffer_, cause);
    port.abandon_all(owed_, cause);
    library_.forget(port, cause);
    if (connection_ != 0) port.close(id_, closing);
    reset();
    port.on_exit(id_, reason);
  }

  [[gnu::noinline]] void receive_otherwise(auto port, Delivery& delivery) {
    if (delivery.connection != connection_) return port.abandon(delivery, Reason::SocketClosed);
    port.note(FactKind::Received, delivery);
    library_.receive(port, delivery);
  }

  void line_up(auto port, Delivery& delivery) {
    if (first_free_ == kNone) return buffer_.push_back(delivery);
    const std::uint32_t slot = std::exchange(first_free_, slots_[first_free_].next_free);
    last_served_ = port.now();
    ++busy_;
    assign(port, slot, delivery);
  }

  [[gnu::noinline, gnu::flatten]] void connect(auto port, Time opened) {
    if (const Time allowed = port.now() + port.refused_for(id_); port.now() < allowed) {
      const Time pause = settings_.reconnect_after;
      const bool has_pause = pause > 0s && pause < kNever;
      return reconnect_at(port, has_pause ? first_tick_from(allowed, port.now(), pause) : allowed);
    }
    connection_ = port.new_stamp();
    last_served_ = last_ack_ = port.now();
    subscription_.opened = opened;
    port.open(subscription_, connection_);
    if (library_.is_on()) return library_.on_connected(port);
    plain_connection_ = connection_;
  }

  void reconnect_at(auto port, Time time) { port.at(time, Reconnect{id_, life_}); }

  /// A blocking consumer's buffer goes with its channel. A pool works off what it has been given.
  [[gnu::noinline, gnu::cold]] void notice_close(auto port) {
    const Reason reason = std::exchange(closed_for_, Reason::None);
    connection_ = plain_connection_ = 0;
    port.close(id_, Reason::ChannelClosed);
    library_.forget(port, reason);
    if (is_blocking_) port.abandon_all(buffer_, reason);
    flush(port, {});
    if (reason == Reason::GlobalQosOnQuorum) return port.on_refused(id_);
    if (settings_.reconnect_after != kNever) reconnect_at(port, port.now() + settings_.reconnect_after);
  }

  void assign(auto port, std::uint32_t slot, Delivery& delivery) {
    port.assert_that(slots_[slot].delivery == nullptr, "a slot runs one job at a time");
    slots_[slot].delivery = &delivery;
    delivery.slot = slot;
    begin(port, delivery);
  }

  void begin(auto port, Delivery& delivery) {
    if (!acks_plainly_) [[unlikely]] {
      if (port.pauses_before_start(delivery, ack_ == AckMode::Early))
        return port.soon(port.now(), Begin{&delivery, port.new_timer(delivery)});
      // A retry in the process begins a delivery that has had its early ack.
      if (ack_ == AckMode::Early && !delivery.is_answered && !delivery.is_shared) {
        if (closed_for_ != Reason::None) return give_up(port, delivery);
        delivery.verdict = {Answer::Ack, Reason::EarlyAck};
        delivery.is_shared = true;
        owe(port, delivery, {});
      }
      if (library_.is_on()) library_.on_begin(port, delivery);
    }
    port.begin_work(delivery, spec_);
  }

  /// The early ack raised an error, so the work never begins.
  [[gnu::noinline, gnu::cold]] void give_up(auto port, Delivery& delivery) {
    const std::uint32_t slot = delivery.slot;
    slots_[slot].delivery = nullptr;
    port.abandon(delivery, closed_for_);
    notice_close(port);
    free(port, slot);
  }

  /// After the work: the answer, and the gap before this slot's next job.
  void conclude(auto port, Delivery& delivery) {
    if (!acks_plainly_ && ack_ == AckMode::Late && port.pauses_at(Point::BeforeAck, delivery)) [[unlikely]] {
      return port.soon(port.now(), Conclude{&delivery, port.new_timer(delivery)});
    }
    const std::uint32_t slot = delivery.slot;
    const Time slept = port.now() - delivery.work.started;
    slots_[slot].delivery = nullptr;
    if (acks_plainly_) [[likely]] {
      send(port, delivery, slept);
      serve_socket(port);
    } else {
      ack_ == AckMode::Late ? owe(port, delivery, slept) : port.let_go(delivery);
    }
    const Time gap = port.cost(job_gap_, slept);
    if (gap == 0s) return refill(port, slot);
    port.soon(port.now() + gap, SlotFree{id_, life_, slot});
  }

  void refill(auto port, std::uint32_t slot) {
    buffer_.empty() ? free(port, slot) : assign(port, slot, take_front(buffer_));
  }

  void free(auto port, std::uint32_t slot) {
    slots_[slot].next_free = std::exchange(first_free_, slot);
    --busy_;
    if (has_chores_) [[unlikely]] {
      return do_chores(port);
    }
    serve_socket(port);
  }

  [[gnu::noinline]] void do_chores(auto port) {
    if (is_flush_due_) flush(port, {});
    serve_socket(port);
    has_chores_ = library_.is_on();
    if (has_chores_) library_.on_slot_free(port);
  }

  void serve_socket(auto port) {
    if (closed_for_ != Reason::None) [[unlikely]] {
      notice_close(port);
    }
  }

  void owe(auto port, Delivery& delivery, Time slept) {
    if (is_batched_ && delivery.verdict.answer == Answer::Ack && delivery.connection == connection_)
        [[unlikely]] {
      return add_to_batch(port, delivery, slept);
    }
    send(port, delivery, slept);
    serve_socket(port);
  }

  [[gnu::noinline]] void add_to_batch(auto port, Delivery& delivery, Time slept) {
    if (ack_ == AckMode::Late) delivery.verdict.reason = Reason::BatchAck;
    owed_.push_back(delivery);
    if (++owed_count_ >= spec_.rules->ack_batch) {
      flush(port, slept);
      serve_socket(port);
    } else if (owed_count_ == 1 && spec_.rules->ack_flush_after != kNever) {
      flush_timer_ = port.new_stamp();
      port.at(port.now() + spec_.rules->ack_flush_after, Flush{id_, flush_timer_});
    }
  }

  [[gnu::noinline]] void flush(auto port, Time slept) {
    owed_count_ = flush_timer_ = 0;
    is_flush_due_ = false;
    while (!owed_.empty()) send(port, take_front(owed_), slept);
  }

  void send(auto port, Delivery& delivery, Time slept) {
    last_served_ = last_ack_ = port.now();
    port.answer(delivery, slept);
    port.let_go(delivery);
  }

  WorkerId id_;
  AckMode ack_;
  bool is_batched_;
  bool acks_plainly_ = false;  // Late, one by one, and with no fault at a point: one test instead of three.
  bool is_blocking_;
  bool has_chores_ = false;           // When a slot falls free: a flush, or the library's.
  Reason closed_for_ = Reason::None;  // The broker has closed the channel, unnoticed so far.
  Stamp connection_ = 0;
  Stamp plain_connection_ = 0;  // The same, unless the library has to see each delivery.
  Stamp life_ = 0;
  std::uint32_t first_free_ = 0;
  std::uint32_t busy_ = 0;
  List<Delivery> buffer_;
  Time last_served_{};
  Time last_ack_{};
  boost::container::small_vector<Slot, 1> slots_;
  Charge job_gap_;
  WorkerSpec spec_;

  const Settings& settings_;
  List<Delivery> owed_;
  std::uint32_t owed_count_ = 0;
  Stamp flush_timer_ = 0;
  Time frozen_since_ = kNever;
  bool is_flush_due_ = false;
  Subscription subscription_;
  Library<Consumer> library_;
};

}  // namespace acksim::amqp
