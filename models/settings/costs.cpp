#include "models/settings/costs.hpp"

#include <algorithm>

namespace acksim {
namespace {

constexpr std::array<CostDeclaration, kCostCount> kDeclarations{{
    {Cost::PublishGap, "publish_gap", "Between two publishes of a burst."},
    {Cost::PublishToQueue, "publish_to_queue", "From a publish until the message is in its queue."},
    {Cost::QueueService, "queue_service",
     "The least time between two deliveries from one RabbitMQ queue: the inverse of its top rate."},
    {Cost::LogSync, "log_sync",
     "One write of a quorum queue's log to disk; part of ack_to_broker. Acks that come during it wait for "
     "the next."},
    {Cost::QueueToWorker, "queue_to_worker", "From the queue to the worker, beside the network delay."},
    {Cost::Subscribe, "subscribe",
     "From a plain consumer's start until the queue knows of it, beside the network delay."},
    {Cost::AckToBroker, "ack_to_broker",
     "From sending an ack, a reject or a new window until the broker has it, beside the network delay."},
    {Cost::JobGap, "job_gap", "From a finish to the next start, when the next message is already held."},
    {Cost::JobOverhead, "job_overhead", "How much longer than its stated duration an execution takes."},
    {Cost::SocketClose, "socket_close", "From a kill until the broker sees the socket close."},
    {Cost::DeadLetter, "dead_letter", "From one queue to its dead-letter queue."},
    {Cost::HandOver, "hand_over", "From Celery's main process to a child; part of job_gap."},
    {Cost::ChildReplacement, "child_replacement", "Replacing a child that has died."},
    {Cost::TimeLimitReplacement, "time_limit_replacement",
     "Replacing a child that the hard time limit has killed."},
    {Cost::ChildRecycling, "child_recycling", "Replacing a child after worker_max_tasks_per_child."},
    {Cost::GreenletBackend, "greenlet_backend",
     "After each task on gevent or eventlet, Celery makes a result backend. It grows with the installed "
     "packages."},
    {Cost::FirstPublish, "first_publish",
     "How much longer a worker's process takes over its first publish, beside ten round trips to connect."},
    {Cost::CloseToExit, "close_to_exit",
     "From closing the channel until a Celery worker has exited. Without children it takes at most 140 ms."},
    {Cost::Reconnect, "reconnect", "From a lost connection until Celery consumes again."},
    {Cost::DelayQueues, "delay_queues",
     "How much longer that takes beside a quorum queue, as Celery declares its 28 queues for delays again."},
    {Cost::Boot, "boot", "From a Celery worker's boot, when its rate limits start, until it is ready."},
    {Cost::PopToBroker, "pop_to_redis",
     "From sending a fetch until the broker has it, beside the network delay."},
    {Cost::EmptyPopLateness, "empty_pop_lateness", "How much longer than its 1 s an empty pop takes."},
    {Cost::SweepLateness, "sweep_lateness", "How much longer than 100 s the period of the sweep is."},
    {Cost::SweepToReady, "sweep_to_ready",
     "From the sweep on connecting until the worker is ready, mingle aside."},
}};

}  // namespace

std::span<const CostDeclaration, kCostCount> cost_declarations() { return kDeclarations; }

CostProfile::CostProfile(std::initializer_list<Measured> costs) {
  for (const auto& [cost, microseconds] : costs) {
    CostCurve& curve =
        curves_.at(static_cast<std::size_t>(cost)).emplace(CostCurve::flat(*microseconds.begin() * 1us));
    std::ranges::transform(microseconds, curve.values.begin(), [](int value) { return value * 1us; });
  }
}

CostProfile CostProfile::over(const CostProfile& base) const {
  CostProfile both = base;
  for (std::size_t cost = 0; cost < kCostCount; ++cost) {
    if (curves_[cost]) both.curves_[cost] = curves_[cost];
  }
  return both;
}

Costs::Costs(const TimingSettings& timing, const CostProfile& profile) {
  for (const CostDeclaration& declaration : kDeclarations) {
    const auto index = static_cast<std::size_t>(declaration.cost);
    const CostCurve measured = profile[declaration.cost];
    curves_[index] =
        timing.costs[index].value_or(timing.overheads == Overheads::None ? CostCurve{} : measured);
    for (Time& value : curves_[index].values) value = scaled(value, timing.cost_scale);
    const Time first = curves_[index].values[0];
    const bool is_flat = curves_[index].values == CostCurve::flat(first).values;
    constants_[index] = is_flat && (!timing.draws_everything() || first == 0s) ? first : -1ns;
  }
}

}  // namespace acksim
