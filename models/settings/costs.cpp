#include "models/settings/costs.hpp"

namespace acksim {
namespace {

using Profiles = std::array<CostCurve, kCostProfileCount>;

constexpr CostCurve us(int value) { return CostCurve::flat(value * 1us); }

constexpr CostCurve us(int at0, int at1, int at5, int at50) {
  return {{at0 * 1us, at1 * 1us, at5 * 1us, at50 * 1us}};
}

constexpr Profiles everywhere(int value) { return {us(value), us(value), us(value), us(value), us(value)}; }
constexpr Profiles in_celery(int value) { return {us(0), us(0), us(value), us(value), us(value)}; }
constexpr Profiles on_redis(int value) { return {us(0), us(0), us(0), us(0), us(value)}; }

// Medians on one two-core Linux machine, over loopback.
// The columns: plain on classic, plain on quorum, Celery 5.2, Celery 5.6, Celery on Redis.
constexpr std::array<CostDeclaration, kCostCount> kDeclarations{{
    {Cost::PublishGap,
     "publish_gap",
     "Between two publishes of a burst.",
     {us(60), us(60), us(200), us(200), us(1100)}},
    {Cost::PublishToQueue,
     "publish_to_queue",
     "From a publish until the message is in its queue.",
     {us(900), us(1200), us(2300), us(2300), us(2300)}},
    {Cost::QueueService,
     "queue_service",
     "The least time between two deliveries from one RabbitMQ queue: the inverse of its top rate.",
     {us(44), us(53), us(44), us(44), us(0)}},
    {Cost::LogSync,
     "log_sync",
     "One write of a quorum queue's log to disk; part of ack_to_broker. Acks that come during it wait for "
     "the next.",
     {us(0), us(500), us(500), us(500), us(0)}},
    {Cost::QueueToWorker,
     "queue_to_worker",
     "From the queue to the worker, beside the network delay.",
     {us(100), us(100), us(100), us(100), us(500)}},
    {Cost::Subscribe,
     "subscribe",
     "From a plain consumer's start until the queue knows of it, beside the network delay.",
     {us(2000), us(2900), us(0), us(0), us(0)}},
    {Cost::AckToBroker,
     "ack_to_broker",
     "From sending an ack, a reject or a new window until the broker has it, beside the network delay.",
     {us(110, 170, 590, 970), us(620, 750, 1400, 1750), us(600), us(600), us(600)}},
    {Cost::JobGap,
     "job_gap",
     "From a finish to the next start, when the next message is already held.",
     {us(55, 115, 280, 380), us(55, 115, 280, 380), us(1400), us(1100), us(1800)}},
    {Cost::JobOverhead,
     "job_overhead",
     "How much longer than its stated duration an execution takes.",
     {us(3, 105, 150, 170), us(3, 105, 150, 170), us(1000), us(700), us(1000)}},
    {Cost::SocketClose, "socket_close", "From a kill until the broker sees the socket close.",
     everywhere(5000)},
    {Cost::DeadLetter, "dead_letter", "From one queue to its dead-letter queue.", everywhere(3000)},
    {Cost::HandOver, "hand_over", "From Celery's main process to a child; part of job_gap.", in_celery(500)},
    {Cost::ChildReplacement, "child_replacement", "Replacing a child that has died.", in_celery(50'000)},
    {Cost::TimeLimitReplacement, "time_limit_replacement",
     "Replacing a child that the hard time limit has killed.", in_celery(90'000)},
    {Cost::ChildRecycling, "child_recycling", "Replacing a child after worker_max_tasks_per_child.",
     in_celery(200'000)},
    {Cost::CloseToExit, "close_to_exit",
     "From closing the channel until a Celery worker has exited. Without children it takes at most 140 ms.",
     in_celery(550'000)},
    {Cost::Reconnect, "reconnect", "From a lost connection until Celery consumes again.", in_celery(30'000)},
    {Cost::Boot, "boot", "From a Celery worker's boot, when its rate limits start, until it is ready.",
     in_celery(100'000)},
    {Cost::PopToRedis, "pop_to_redis", "From sending a pop until Redis has it, beside the network delay.",
     on_redis(200)},
    {Cost::EmptyPopLateness, "empty_pop_lateness", "How much longer than its 1 s an empty pop takes.",
     on_redis(20'000)},
    {Cost::SweepLateness, "sweep_lateness", "How much longer than 100 s the period of the sweep is.",
     on_redis(17'000)},
    {Cost::SweepToReady, "sweep_to_ready",
     "From the sweep on connecting until the worker is ready, mingle aside.", on_redis(15'000)},
}};

}  // namespace

std::span<const CostDeclaration, kCostCount> cost_declarations() { return kDeclarations; }

Costs::Costs(const TimingSettings& timing, CostProfile profile) {
  for (const CostDeclaration& declaration : kDeclarations) {
    const auto index = static_cast<std::size_t>(declaration.cost);
    const CostCurve measured = declaration.measured[static_cast<std::size_t>(profile)];
    curves_[index] =
        timing.costs[index].value_or(timing.overheads == Overheads::None ? CostCurve{} : measured);
    for (Time& value : curves_[index].values) value = scaled(value, timing.cost_scale);
    const Time first = curves_[index].values[0];
    const bool is_flat = curves_[index].values == CostCurve::flat(first).values;
    constants_[index] = is_flat && (!timing.draws_everything() || first == 0s) ? first : -1ns;
  }
}

}  // namespace acksim
