#pragma once

#include <utility>

#include <boost/container/small_vector.hpp>

#include "models/consumer/settings.hpp"
#include "models/protocol/event.hpp"
#include "models/protocol/fact.hpp"
#include "models/protocol/worker_spec.hpp"

namespace acksim::consumer {

enum class Timer : std::uint8_t { Begin, Answer, SlotFree, Flush, Reconnect };

/// A plain AMQP consumer, such as one written with pika. Its work runs in a pool of threads, or blocks the
/// connection's own thread.
template <class Port>
class Consumer {
 public:
  Consumer(Port& port, const WorkerSpec& spec, const Settings& settings)
      : port_(port),
        id_(spec.id),
        ack_(settings.ack),
        is_batched_(settings.ack_batch > 1),
        is_blocking_(settings.blocking.value_or(spec.concurrency == 1)),
        slots_(spec.concurrency),
        spec_(spec),
        settings_(settings) {}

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

  void start(bool is_first_start) {
    life_ = port_.new_stamp();
    connect(is_first_start ? settings_.connect.value_or(port_.now()) : port_.now());
  }

  [[gnu::noinline]] void die(Reason reason) {
    for (const Slot& slot : slots_) {
      if (slot.delivery != nullptr) port_.abandon(*slot.delivery, Reason::WorkerKilled);
    }
    port_.abandon_all(buffer_, Reason::WorkerKilled);
    port_.abandon_all(owed_, Reason::WorkerKilled);
    if (connection_ != 0) port_.send_close(id_, Reason::SocketClosed);
    reset();
    port_.on_exit(id_, reason);
  }

  void set_frozen(bool is_frozen) {
    frozen_since_ = is_frozen ? std::min(silence().since, port_.now()) : kNever;
  }

  [[nodiscard]] Silence silence() const {
    return {std::min(frozen_since_, is_blocking_ && busy_ > 0 ? last_served_ : kNever), last_ack_};
  }

  [[nodiscard]] Delivery* delivery_in(std::uint32_t slot) const { return slots_[slot].delivery; }

  void receive(Delivery& delivery) {
    if (delivery.connection != connection_) [[unlikely]] {
      return port_.abandon(delivery, Reason::SocketClosed);
    }
    port_.note(FactKind::Received, delivery);
    if (first_free_ == kNone) return buffer_.push_back(delivery);
    const std::uint32_t slot = std::exchange(first_free_, slots_[first_free_].next_free);
    last_served_ = port_.now();
    ++busy_;
    assign(slot, delivery);
  }

  void on_closed(Stamp connection, Reason reason) {
    if (connection != connection_) return;
    closed_for_ = reason;
    if (!is_blocking_ || busy_ == 0) notice_close();
  }

  void on_work_end(Delivery& delivery) {
    if (delivery.work.end == WorkEnd::Done) [[likely]] {
      port_.end_work(delivery, Outcome::Ok, Reason::None);
      delivery.verdict = {Answer::Ack, Reason::LateAck};
    } else if (delivery.work.end == WorkEnd::Crash || delivery.work.end == WorkEnd::CrashWorker) {
      return port_.crash(id_);
    } else {
      delivery.verdict = verdict_on_failure(delivery.work.end);
      port_.end_work(delivery, Outcome::Failed, delivery.verdict.reason);
    }
    conclude(delivery);
  }

  [[gnu::noinline]] void on_task_timer(const Event& event) {
    auto& delivery = event.subject<Delivery>();
    event.code<Timer>() == Timer::Begin ? begin(delivery) : conclude(delivery);
  }

  void on_timer(const Event& event) {
    const auto code = event.code<Timer>();
    if (code == Timer::Flush) {
      if (event.stamp() != flush_timer_) return;
      is_flush_due_ = true;
      if (!is_blocking_ || busy_ == 0) flush({});
    } else if (event.stamp() == life_) {
      code == Timer::SlotFree ? refill(static_cast<std::uint32_t>(&event.subject<Slot>() - slots_.data()))
                              : connect(port_.now());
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

  [[gnu::noinline]] void connect(Time opened) {
    if (const Time allowed = port_.now() + port_.refused_for(id_); port_.now() < allowed) {
      const Time pause = settings_.reconnect_after;
      const bool has_pause = pause > 0s && pause < kNever;
      return reconnect_at(has_pause ? first_tick_from(allowed, port_.now(), pause) : allowed);
    }
    connection_ = port_.new_stamp();
    last_served_ = last_ack_ = port_.now();
    subscription_ = {.opened = opened,
                     .heartbeat = settings_.heartbeat,
                     .window = static_cast<std::uint32_t>(settings_.prefetch),
                     .is_window_shared = settings_.global_qos,
                     .auto_ack = ack_ == AckMode::Auto,
                     .requeues_by_nack = true};
    port_.send_subscribe(id_, connection_, subscription_);
  }

  void reconnect_at(Time time) {
    port_.at(time, Event{EventKind::WorkerTimer, id_, Timer::Reconnect, life_});
  }

  /// A blocking consumer's buffer goes with its channel. A pool works off what it has been given.
  [[gnu::noinline]] void notice_close() {
    const Reason reason = std::exchange(closed_for_, Reason::None);
    connection_ = 0;
    port_.send_close(id_, Reason::ChannelClosed);
    if (is_blocking_) port_.abandon_all(buffer_, reason);
    flush({});
    if (reason == Reason::GlobalQosOnQuorum) return port_.on_refused(id_);
    if (settings_.reconnect_after != kNever) reconnect_at(port_.now() + settings_.reconnect_after);
  }

  void assign(std::uint32_t slot, Delivery& delivery) {
    slots_[slot].delivery = &delivery;
    delivery.slot = slot;
    begin(delivery);
  }

  void begin(Delivery& delivery) {
    if (port_.pauses_before_start(delivery, ack_ == AckMode::Early))
      return resume_later(delivery, Timer::Begin);
    if (ack_ == AckMode::Early) [[unlikely]] {
      if (closed_for_ != Reason::None) return give_up(delivery);
      delivery.verdict = {Answer::Ack, Reason::EarlyAck};
      delivery.is_shared = true;
      owe(delivery, {});
    }
    port_.begin_work(delivery, spec_);
  }

  /// The early ack raised an error, so the work never begins.
  [[gnu::noinline]] void give_up(Delivery& delivery) {
    const std::uint32_t slot = delivery.slot;
    slots_[slot].delivery = nullptr;
    port_.abandon(delivery, closed_for_);
    notice_close();
    free(slot);
  }

  /// After the work: the answer, and the gap before this slot's next job.
  void conclude(Delivery& delivery) {
    const bool answers = ack_ == AckMode::Late;
    if (answers && port_.pauses_at(Point::BeforeAck, delivery)) return resume_later(delivery, Timer::Answer);
    const std::uint32_t slot = delivery.slot;
    const Time slept = port_.now() - delivery.work.started;
    slots_[slot].delivery = nullptr;
    answers ? owe(delivery, slept) : port_.let_go(delivery);
    const Time gap = port_.cost(*spec_.costs, Cost::JobGap, slept);
    if (gap == 0s) return refill(slot);
    port_.soon(port_.now() + gap, Event{EventKind::WorkerTimer, id_, Timer::SlotFree, life_, &slots_[slot]});
  }

  void refill(std::uint32_t slot) { buffer_.empty() ? free(slot) : assign(slot, take_front(buffer_)); }

  void free(std::uint32_t slot) {
    slots_[slot].next_free = std::exchange(first_free_, slot);
    --busy_;
    if (is_flush_due_) [[unlikely]] {
      flush({});
    }
    serve_socket();
  }

  void serve_socket() {
    if (closed_for_ != Reason::None) [[unlikely]] {
      notice_close();
    }
  }

  void owe(Delivery& delivery, Time slept) {
    if (is_batched_ && delivery.verdict.answer == Answer::Ack && delivery.connection == connection_)
        [[unlikely]] {
      return add_to_batch(delivery, slept);
    }
    send(delivery, slept);
    serve_socket();
  }

  [[gnu::noinline]] void add_to_batch(Delivery& delivery, Time slept) {
    if (ack_ == AckMode::Late) delivery.verdict.reason = Reason::BatchAck;
    owed_.push_back(delivery);
    if (++owed_count_ >= settings_.ack_batch) {
      flush(slept);
      serve_socket();
    } else if (owed_count_ == 1 && settings_.ack_flush_after != kNever) {
      flush_timer_ = port_.new_stamp();
      port_.at(port_.now() + settings_.ack_flush_after,
               Event{EventKind::WorkerTimer, id_, Timer::Flush, flush_timer_});
    }
  }

  [[gnu::noinline]] void flush(Time slept) {
    owed_count_ = flush_timer_ = 0;
    is_flush_due_ = false;
    while (!owed_.empty()) send(take_front(owed_), slept);
  }

  void send(Delivery& delivery, Time slept) {
    last_served_ = last_ack_ = port_.now();
    port_.send_answer(delivery, slept);
    port_.let_go(delivery);
  }

  [[gnu::noinline]] void resume_later(Delivery& delivery, Timer code) {
    port_.soon(port_.now(), port_.timer_for(delivery, EventKind::TaskTimer, code));
  }

  Port& port_;
  WorkerId id_;
  AckMode ack_;
  bool is_batched_;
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
  WorkerSpec spec_;

  const Settings& settings_;
  List<Delivery> owed_;
  std::uint32_t owed_count_ = 0;
  Stamp flush_timer_ = 0;
  Time frozen_since_ = kNever;
  Subscription subscription_;
};

}  // namespace acksim::consumer
