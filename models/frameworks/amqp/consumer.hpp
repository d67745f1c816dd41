#pragma once

#include <utility>

#include <boost/container/small_vector.hpp>

#include "models/contract/events.hpp"
#include "models/contract/worker_spec.hpp"
#include "models/frameworks/amqp/settings.hpp"
#include "models/protocol/fact.hpp"

namespace acksim::amqp {

enum class Timer : std::uint8_t { Begin, Answer, SlotFree, Flush, Reconnect };

/// A plain AMQP consumer, such as one written with pika. Its work runs in a pool of threads, or blocks the
/// connection's own thread.
template <class Port>
class Consumer {
 public:
  Consumer(const WorkerSpec& spec, const Settings& settings, bool watches_points)
      : id_(spec.id),
        ack_(settings.ack),
        is_batched_(settings.ack_batch > 1),
        acks_plainly_(ack_ == AckMode::Late && !is_batched_ && !watches_points),
        is_blocking_(settings.blocking.value_or(spec.concurrency == 1)),
        slots_(spec.concurrency),
        job_gap_(spec.costs->charge(Cost::JobGap)),
        spec_(spec),
        settings_(settings),
        subscription_{.heartbeat = settings.heartbeat,
                      .window = static_cast<std::uint32_t>(settings.prefetch),
                      .is_window_shared = settings.global_qos,
                      .auto_ack = ack_ == AckMode::Auto,
                      .requeues_by_nack = true} {}

  void reset() {
    buffer_.clear();
    owed_.clear();
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) slots_[slot] = {.next_free = slot + 1};
    slots_.back().next_free = kNone;
    first_free_ = busy_ = owed_count_ = 0;
    connection_ = life_ = flush_timer_ = 0;
    closed_for_ = Reason::None;
    is_flush_due_ = false;
    frozen_since_ = kNever;
    last_ack_ = -kNever;
  }

  void start(Port& port, bool is_first_start, Time head_start) {
    life_ = port.new_stamp();
    const Time opened = port.now() - head_start;
    connect(port, is_first_start ? settings_.connect.value_or(opened) : opened);
  }

  [[gnu::noinline, gnu::cold]] void die(Port& port, Reason reason) {
    for (const Slot& slot : slots_) {
      if (slot.delivery != nullptr) port.abandon(*slot.delivery, Reason::WorkerKilled);
    }
    port.abandon_all(buffer_, Reason::WorkerKilled);
    port.abandon_all(owed_, Reason::WorkerKilled);
    if (connection_ != 0) port.send_close(id_, Reason::SocketClosed);
    reset();
    port.on_exit(id_, reason);
  }

  void set_frozen(Port& port, bool is_frozen) {
    frozen_since_ = is_frozen ? std::min(silence().since, port.now()) : kNever;
  }

  [[nodiscard]] Silence silence() const {
    return {std::min(frozen_since_, is_blocking_ && busy_ > 0 ? last_served_ : kNever), last_ack_};
  }

  [[nodiscard]] Delivery* delivery_in(std::uint32_t slot) const { return slots_[slot].delivery; }

  void receive(Port& port, Delivery& delivery) {
    if (delivery.connection != connection_) [[unlikely]] {
      return port.abandon(delivery, Reason::SocketClosed);
    }
    port.note(FactKind::Received, delivery);
    if (first_free_ == kNone) return buffer_.push_back(delivery);
    const std::uint32_t slot = std::exchange(first_free_, slots_[first_free_].next_free);
    last_served_ = port.now();
    ++busy_;
    assign(port, slot, delivery);
  }

  void on_closed(Port& port, Stamp connection, Reason reason) {
    if (connection != connection_) return;
    closed_for_ = reason;
    if (!is_blocking_ || busy_ == 0) notice_close(port);
  }

  void on_work_end(Port& port, Delivery& delivery) {
    if (delivery.work.end == WorkEnd::Done) [[likely]] {
      port.end_work(delivery, Outcome::Ok, Reason::None);
      delivery.verdict = {Answer::Ack, Reason::LateAck};
    } else if (delivery.work.end == WorkEnd::Crash || delivery.work.end == WorkEnd::CrashWorker) {
      return port.crash(id_);
    } else {
      delivery.verdict = verdict_on_failure(delivery.work.end);
      port.end_work(delivery, Outcome::Failed, delivery.verdict.reason);
    }
    conclude(port, delivery);
  }

  [[gnu::noinline]] void on_task_timer(Port& port, const Event event) {
    auto& delivery = event.subject<Delivery>();
    event.code<Timer>() == Timer::Begin ? begin(port, delivery) : conclude(port, delivery);
  }

  void on_timer(Port& port, const Event event) {
    const auto code = event.code<Timer>();
    if (code == Timer::Flush) {
      if (event.stamp() != flush_timer_) return;
      is_flush_due_ = true;
      if (!is_blocking_ || busy_ == 0) flush(port, {});
    } else if (event.stamp() == life_) {
      code == Timer::SlotFree
          ? refill(port, static_cast<std::uint32_t>(&event.subject<Slot>() - slots_.data()))
          : connect(port, port.now());
    }
  }

 private:
  struct Slot {
    Delivery* delivery = nullptr;
    std::uint32_t next_free = kNone;
  };

  /// The handler catches an exception, logs it and acks.
  static Verdict verdict_on_failure(WorkEnd end) {
    switch (end) {
      case WorkEnd::Requeue: return {Answer::Requeue, Reason::RequeueRequested};
      case WorkEnd::Reject: return {Answer::Discard, Reason::RejectRequested};
      case WorkEnd::Quarantine: return {Answer::Discard, Reason::Quarantined};
      default: return {Answer::Ack, Reason::Raised};
    }
  }

  [[gnu::noinline, gnu::flatten]] void connect(Port& port, Time opened) {
    if (const Time allowed = port.now() + port.refused_for(id_); port.now() < allowed) {
      const Time pause = settings_.reconnect_after;
      const bool has_pause = pause > 0s && pause < kNever;
      return reconnect_at(port, has_pause ? first_tick_from(allowed, port.now(), pause) : allowed);
    }
    connection_ = port.new_stamp();
    last_served_ = last_ack_ = port.now();
    subscription_.opened = opened;
    port.send_subscribe(id_, connection_, subscription_);
  }

  void reconnect_at(Port& port, Time time) {
    port.at(time, Event{EventKind::WorkerTimer, id_, Timer::Reconnect, life_});
  }

  /// A blocking consumer's buffer goes with its channel. A pool works off what it has been given.
  [[gnu::noinline, gnu::cold]] void notice_close(Port& port) {
    const Reason reason = std::exchange(closed_for_, Reason::None);
    connection_ = 0;
    port.send_close(id_, Reason::ChannelClosed);
    if (is_blocking_) port.abandon_all(buffer_, reason);
    flush(port, {});
    if (reason == Reason::GlobalQosOnQuorum) return port.on_refused(id_);
    if (settings_.reconnect_after != kNever) reconnect_at(port, port.now() + settings_.reconnect_after);
  }

  void assign(Port& port, std::uint32_t slot, Delivery& delivery) {
    slots_[slot].delivery = &delivery;
    delivery.slot = slot;
    begin(port, delivery);
  }

  void begin(Port& port, Delivery& delivery) {
    if (!acks_plainly_) [[unlikely]] {
      if (port.pauses_before_start(delivery, ack_ == AckMode::Early))
        return resume_later(port, delivery, Timer::Begin);
      if (ack_ == AckMode::Early) {
        if (closed_for_ != Reason::None) return give_up(port, delivery);
        delivery.verdict = {Answer::Ack, Reason::EarlyAck};
        delivery.is_shared = true;
        owe(port, delivery, {});
      }
    }
    port.begin_work(delivery, spec_);
  }

  /// The early ack raised an error, so the work never begins.
  [[gnu::noinline, gnu::cold]] void give_up(Port& port, Delivery& delivery) {
    const std::uint32_t slot = delivery.slot;
    slots_[slot].delivery = nullptr;
    port.abandon(delivery, closed_for_);
    notice_close(port);
    free(port, slot);
  }

  /// After the work: the answer, and the gap before this slot's next job.
  void conclude(Port& port, Delivery& delivery) {
    if (!acks_plainly_ && ack_ == AckMode::Late && port.pauses_at(Point::BeforeAck, delivery)) [[unlikely]] {
      return resume_later(port, delivery, Timer::Answer);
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
    port.soon(port.now() + gap, Event{EventKind::WorkerTimer, id_, Timer::SlotFree, life_, &slots_[slot]});
  }

  void refill(Port& port, std::uint32_t slot) {
    buffer_.empty() ? free(port, slot) : assign(port, slot, take_front(buffer_));
  }

  void free(Port& port, std::uint32_t slot) {
    slots_[slot].next_free = std::exchange(first_free_, slot);
    --busy_;
    if (is_flush_due_) [[unlikely]] {
      flush(port, {});
    }
    serve_socket(port);
  }

  void serve_socket(Port& port) {
    if (closed_for_ != Reason::None) [[unlikely]] {
      notice_close(port);
    }
  }

  void owe(Port& port, Delivery& delivery, Time slept) {
    if (is_batched_ && delivery.verdict.answer == Answer::Ack && delivery.connection == connection_)
        [[unlikely]] {
      return add_to_batch(port, delivery, slept);
    }
    send(port, delivery, slept);
    serve_socket(port);
  }

  [[gnu::noinline]] void add_to_batch(Port& port, Delivery& delivery, Time slept) {
    if (ack_ == AckMode::Late) delivery.verdict.reason = Reason::BatchAck;
    owed_.push_back(delivery);
    if (++owed_count_ >= settings_.ack_batch) {
      flush(port, slept);
      serve_socket(port);
    } else if (owed_count_ == 1 && settings_.ack_flush_after != kNever) {
      flush_timer_ = port.new_stamp();
      port.at(port.now() + settings_.ack_flush_after,
              Event{EventKind::WorkerTimer, id_, Timer::Flush, flush_timer_});
    }
  }

  [[gnu::noinline]] void flush(Port& port, Time slept) {
    owed_count_ = flush_timer_ = 0;
    is_flush_due_ = false;
    while (!owed_.empty()) send(port, take_front(owed_), slept);
  }

  void send(Port& port, Delivery& delivery, Time slept) {
    last_served_ = last_ack_ = port.now();
    port.send_answer(delivery, slept);
    port.let_go(delivery);
  }

  [[gnu::noinline, gnu::cold]] void resume_later(Port& port, Delivery& delivery, Timer code) {
    port.soon(port.now(), port.timer_for(delivery, EventKind::TaskTimer, code));
  }

  WorkerId id_;
  AckMode ack_;
  bool is_batched_;
  bool acks_plainly_;
  bool is_blocking_;
  bool is_flush_due_ = false;
  Reason closed_for_ =
      Reason::None;  // The broker has closed the channel, and the consumer has not looked yet.
  Stamp connection_ = 0;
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
  Subscription subscription_;
};

}  // namespace acksim::amqp
