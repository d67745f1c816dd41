#pragma once

#include "models/protocol/costs.hpp"
#include "models/protocol/event.hpp"
#include "models/protocol/fact.hpp"
#include "models/workload/task_draws.hpp"
#include "sim/ring.hpp"

namespace acksim::workload {

/// Numbers messages as they arrive, and publishes them. Bursts and listed times share one publisher, which
/// takes a while over each message.
template <class Port>
class Publisher {
 public:
  explicit Publisher(Port& port) : port_(port) {}

  void add(const TaskSettings& task) { arrivals_.add(task); }

  void reset(const Random& run) {
    arrivals_.reset(run);
    outbox_.clear();
    numbered_ = published_ = 0;
    free_at_ = -kNever;
    await_arrival();
  }

  [[nodiscard]] bool is_done() const { return arrivals_.next().due == kNever && outbox_.empty(); }
  [[nodiscard]] std::uint64_t published() const { return published_; }

  void on_arrival() {
    const Batch batch = arrivals_.next();
    const auto number = static_cast<std::uint32_t>(numbered_ + 1);
    numbered_ += batch.count;
    arrivals_.advance();
    if (batch.is_paced) {
      outbox_.push_back({batch, number});
      if (outbox_.size() == 1) send_paced();
    } else {
      publish(batch.task, batch.index, number);
    }
    await_arrival();
  }

  /// Sends what the publisher has time for, and sets a timer for the rest.
  [[gnu::noinline]] void send_paced() {
    while (!outbox_.empty()) {
      if (free_at_ > port_.now()) return port_.soon(free_at_, Event{EventKind::PublisherTimer});
      if (port_.is_overfull()) return;
      auto& [batch, number] = outbox_.front();
      const QueueId queue = publish(batch.task, batch.index++, number++);
      free_at_ = port_.now() + port_.cost(port_.costs_of_queue(queue), Cost::PublishGap);
      if (--batch.count == 0) outbox_.pop_front();
    }
    if (is_done()) port_.on_all_published();
  }

 private:
  struct Unsent {
    Batch batch;
    std::uint32_t number = 0;
  };

  void await_arrival() {
    if (const Time due = arrivals_.next().due; due != kNever) return port_.arrival_at(due);
    if (outbox_.empty()) port_.on_all_published();
  }

  QueueId publish(TaskId task, std::uint32_t index, std::uint32_t number) {
    const TaskDraws& draws = port_.draws(task);
    const Time now = port_.now();
    const Time countdown = draws.countdown(index);
    ++published_;
    Job& job = port_.new_job();
    job = {.published = now,
           .expires = std::min(now + draws.expires(index), kNever),
           .number = number,
           .index = index,
           .task = task,
           .priority = static_cast<std::int16_t>(draws.priority(index))};
    const Envelope envelope{&job, countdown > 0s ? now + countdown : -kNever, 0, draws.queue(index)};
    port_.note(FactKind::Published, job, {.queue = envelope.queue});
    port_.publish(envelope, Reason::FirstPublish);
    return envelope.queue;
  }

  Port& port_;
  Arrivals arrivals_;
  Ring<Unsent> outbox_;
  std::uint64_t numbered_ = 0;
  std::uint64_t published_ = 0;
  Time free_at_{};
};

}  // namespace acksim::workload
