#pragma once

#include "models/contract/events.hpp"
#include "models/protocol/fact.hpp"
#include "models/settings/costs.hpp"
#include "models/workload/arrivals.hpp"
#include "sim/ring.hpp"

namespace acksim::workload {

/// Numbers messages as they arrive, and publishes them. Bursts and listed times share one publisher, which
/// takes a while over each message.
template <class Port>
class Publisher {
 public:
  void add(const TaskSettings& task) { arrivals_.add(task); }

  void reset(const Random& run) {
    arrivals_.reset(run);
    outbox_.clear();
    numbered_ = unsent_ = 0;
    free_at_ = -kNever;
  }

  void start() { await(arrivals_.next().due); }

  [[nodiscard]] bool is_done() const { return arrivals_.next().due == kNever && outbox_.empty(); }
  [[nodiscard]] std::uint64_t published() const { return numbered_ - unsent_; }

  void on_arrival() {
    const Batch& batch = arrivals_.next();
    const auto number = static_cast<std::uint32_t>(numbered_ + 1);
    if (batch.is_paced) return take_on(batch, number);
    const TaskId task = batch.task;
    const std::uint32_t index = batch.index;
    ++numbered_;
    await(arrivals_.advance());
    publish(task, index, number);
  }

  /// Sends what the publisher has time for, and sets a timer for the rest.
  [[gnu::noinline]] void send_paced() {
    while (!outbox_.empty()) {
      if (free_at_ > port().now()) return port().soon(free_at_, Event{EventKind::PublisherTimer});
      if (port().is_overfull()) return;
      auto& [batch, number] = outbox_.front();
      --unsent_;
      const QueueId queue = publish(batch.task, batch.index++, number++);
      free_at_ = port().now() + port().cost(port().costs_of_queue(queue), Cost::PublishGap);
      if (--batch.count == 0) outbox_.pop_front();
    }
    if (is_done()) port().on_all_published();
  }

 private:
  struct Unsent {
    Batch batch;
    std::uint32_t number = 0;
  };

  [[gnu::noinline]] void take_on(Batch batch, std::uint32_t number) {
    numbered_ += batch.count;
    unsent_ += batch.count;
    const Time next = arrivals_.advance();
    outbox_.push_back({batch, number});
    if (outbox_.size() == 1) send_paced();
    await(next);
  }

  void await(Time due) {
    if (!port().arrival_at(due) && is_done()) port().on_all_published();
  }

  QueueId publish(TaskId task, std::uint32_t index, std::uint32_t number) {
    TaskDraws& draws = port().draws(task);
    const QueueId queue = draws.queue(index);
    Job& job = port().new_job(number, task, index, draws.duration(index), draws.needs_plan());
    port().note(FactKind::Published, job, {.queue = queue});
    if (draws.has_headers()) [[unlikely]] {
      publish_with_headers(job, queue, draws);
    } else {
      port().publish({.job = &job, .queue = queue}, Reason::FirstPublish);
    }
    return queue;
  }

  [[gnu::noinline]] void publish_with_headers(Job& job, QueueId queue, const TaskDraws& draws) {
    job.expires = std::min(job.published + draws.expires(job.index), kNever);
    job.priority = static_cast<std::int16_t>(draws.priority(job.index));
    const Time countdown = draws.countdown(job.index);
    const Time eta = countdown > 0s ? job.published + countdown : -kNever;
    port().publish({.job = &job, .eta = eta, .queue = queue}, Reason::FirstPublish);
  }

  [[nodiscard]] Port& port() const { return Port::around(*this); }

  Arrivals arrivals_;
  Ring<Unsent> outbox_;
  std::uint64_t numbered_ = 0;
  std::uint64_t unsent_ = 0;
  Time free_at_{};
};

}  // namespace acksim::workload
