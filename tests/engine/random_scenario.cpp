#include "tests/engine/random_scenario.hpp"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "models/brokers/rabbitmq/settings.hpp"
#include "models/brokers/redis/settings.hpp"
#include "models/catalog/kinds.hpp"
#include "models/frameworks/amqp/settings.hpp"
#include "models/frameworks/celery/settings.hpp"
#include "sim/random.hpp"
#include "tests/engine/random_clients.hpp"
#include "tests/engine/random_production.hpp"

namespace acksim::testing {
namespace {

using workload::ArrivalKind, workload::ArrivalStage, workload::ExternalEffect, workload::Failure,
    workload::FailureKind, workload::ResourceKind, workload::ResourceUse;

template <class Kind>
const Kind* named(std::span<const Kind* const> kinds, std::string_view key) {
  return *std::ranges::find(kinds, key, &Kind::key);
}

class Inventor : private Dice {
 public:
  explicit Inventor(std::uint64_t seed) : Dice(Random{seed}.keyed(0)) {
    scenario_.seed = static_cast<std::int64_t>(seed);
  }

  Scenario invent() {
    is_redis_ = sometimes(0.3);
    is_celery_ = is_redis_ || sometimes(0.55);
    has_both_kinds_ = !is_redis_ && sometimes(0.1);
    queue_count_ = count(1, 3);
    broker();
    for (std::int64_t index = 0; index < queue_count_; ++index) queue();
    scenario_.resources = {{"cpu", ResourceKind::Cpu, pick({0.5, 1.9})},
                           {"db", ResourceKind::Lock, pick({1.0, 2.0})}};
    for (std::int64_t left = count(1, 3); left > 0; --left) task();
    for (std::int64_t left = count(1, 2); left > 0; --left) group();
    for (std::int64_t left = count(0, 4); left > 0; --left) fault();
    if (sometimes(0.1)) deploy();
    if (sometimes(0.3)) scenario_.until = pick<Time>({1s, 20s, 2min});
    if (sometimes(0.1)) scenario_.warmup = time();
    return scenario_;
  }

 private:
  QueueId any_queue() { return index_below(static_cast<std::size_t>(queue_count_)); }

  Distribution distribution() {
    switch (count(0, 5)) {
      case 0: return Distribution::exponential(positive_time());
      case 1: return Distribution::lognormal(100ms, 2s);
      case 2:
        return Distribution::mixture({Distribution::uniform(0s, 1s), Distribution::fixed(time())}, {3, 1});
      case 3: return Distribution::list({time(), time(), time()});
      default: return Distribution::fixed(time());
    }
  }

  void broker() {
    BrokerSettings& broker = scenario_.broker;
    broker.kind = named(catalog::broker_kinds(), is_redis_ ? "redis" : "rabbitmq");
    broker.network_delay = pick<Time>({0s, 0s, 1ms, 50ms});
    auto& server = broker.models.edit<rabbitmq::Settings>();
    server.version = pick<Version>({{3, 10}, {4, 2}, {4, 3}});
    if (!is_redis_ && sometimes()) server = {server.version, pick<Time>({1s, 5s}), 1s};
    scenario_.timing.overheads = pick({Overheads::None, Overheads::Measured});
    scenario_.timing.jitter = sometimes(0.3);
    scenario_.timing.stall_chance = 0.2;
  }

  void queue() {
    using rabbitmq::ExchangeType, rabbitmq::QueueArguments, rabbitmq::QueueType;
    QueueSettings& queue =
        scenario_.queues.emplace_back(QueueSettings{"q" + std::to_string(scenario_.queues.size())});
    if (is_redis_) return;
    auto& options = queue.models.edit<rabbitmq::QueueOptions>();
    options.type = pick({QueueType::Classic, QueueType::Quorum});
    options.exchange_type = pick({ExchangeType::Direct, ExchangeType::Topic});
    QueueArguments& arguments = options.arguments;
    if (sometimes(0.4)) queue.dead_letter_queue = any_queue();
    if (sometimes()) arguments.message_ttl = time();
    if (sometimes()) arguments.max_length = count(0, 5);
    arguments.overflow = pick({Overflow::DropHead, Overflow::RejectPublish, Overflow::RejectPublishDlx});
    if (sometimes()) arguments.max_priority = count(1, 10);
    if (sometimes(0.3)) arguments.delivery_limit = count(-1, 3);
    arguments.single_active_consumer = sometimes(0.15);
    if (sometimes(0.1)) arguments.consumer_timeout = positive_time();
  }

  ArrivalStage stage() {
    const double gap = static_cast<double>(positive_time().count());
    switch (count(0, 3)) {
      case 0: return {.kind = ArrivalKind::Every, .gap = gap, .length = 5s};
      case 1: return {.kind = ArrivalKind::Poisson, .gap = gap, .count = count(1, 20)};
      case 2: return {.kind = ArrivalKind::At, .times = {0s, 100ms, 100ms, 3s}};
      default: return {.count = count(1, 12)};
    }
  }

  Failure failure() {
    using enum FailureKind;
    Failure failure{.kind = pick({Raise, Retry, Retry, Requeue, Reject, Crash, CrashWorker})};
    if (failure.kind == Retry && (!is_celery_ || has_both_kinds_)) failure.kind = Raise;
    if (sometimes(0.4)) failure.messages = {count(1, 2), count(3, 6)};
    if (sometimes(0.4)) failure.probability = pick({0.1, 0.5});
    if (sometimes()) {
      failure.from = time();
      failure.to = failure.from + time();
    }
    if (sometimes(0.7)) failure.times = count(1, 3);
    if (is_celery_ && sometimes()) failure.while_retries_below = count(1, 3);
    if (sometimes(0.5)) failure.after = time();
    if (sometimes(0.8)) failure.countdown = {time(), time()};
    return failure;
  }

  void task() {
    Task& task = scenario_.tasks.emplace_back();
    task.name = "t" + std::to_string(scenario_.tasks.size());
    task.count = count(1, 25);
    task.arrivals = {stage(), stage()};
    task.queue = {any_queue(), sometimes(0.7) ? 0 : any_queue()};
    task.duration = distribution();
    if (sometimes(0.4)) task.commit_at = distribution();
    if (sometimes()) task.priority = {count(0, 9), count(0, 9), 0};
    if (sometimes(0.15)) task.expires = Distribution::list({positive_time(), kNever});
    task.unique_key = sometimes(0.3);
    if (sometimes()) task.external = ExternalEffect{time(), sometimes(0.5)};
    if (sometimes()) task.quarantine_after = count(1, 4);
    if (sometimes()) task.uses = {ResourceUse{index_below(2), pick({0.0, 0.4, 1.0})}};
    for (std::int64_t left = count(-1, 2); left > 0; --left) task.failures.push_back(failure());
    if (!is_celery_ || has_both_kinds_) return;
    if (sometimes(0.3)) task.countdown = Distribution::list({0s, pick<Time>({1s, 2500ms, 150s})});
    options(task.models.edit<celery::TaskOptions>());
  }

  void options(celery::TaskOptions& options) {
    options.max_retries = pick<std::int64_t>({0, 1, 3, 3, kUnlimited});
    options.default_retry_delay = time();
    if (sometimes(0.4)) options.autoretry_for = {"Exception"};
    options.retry_backoff = pick({0.0, 1.0, 2.9});
    options.retry_jitter = sometimes(0.5);
    if (sometimes()) options.rate_limit = pick({0.5, 4.0});
    if (sometimes()) options.acks_late = sometimes(0.5);
    if (sometimes(0.1)) options.time_limit = positive_time();
  }

  void plain(WorkerGroup& group) {
    using amqp::AckMode;
    group.kind = named(catalog::framework_kinds(), "amqp");
    auto& settings = group.models.edit<amqp::Settings>();
    settings.prefetch = pick({0, 1, 1, 2, 10});
    settings.global_qos = sometimes(0.15);
    settings.consumer_priority = count(0, 1);
    settings.ack = pick({AckMode::Late, AckMode::Late, AckMode::Late, AckMode::Early, AckMode::Auto});
    if (sometimes()) settings.ack_batch = count(2, 4);
    if (sometimes(0.5)) settings.ack_flush_after = positive_time();
    if (sometimes()) settings.heartbeat = pick<Time>({0s, 1s, 2s});
    if (sometimes()) settings.blocking = false;
    if (sometimes(0.6)) settings.reconnect_after = time();
  }

  void celery(WorkerGroup& group) {
    group.kind = named(catalog::framework_kinds(), "celery");
    const Version version = is_redis_ || sometimes(0.6) ? Version{5, 6} : pick<Version>({{5, 2}, {5, 4}});
    group.models.edit<celery::Launch>() = {version, sometimes(), sometimes(0.5), sometimes(0.5),
                                           sometimes(0.1)};
    auto& settings = group.models.edit<celery::Settings>();
    settings.task_acks_late = sometimes(0.7);
    settings.task_reject_on_worker_lost = sometimes(0.6);
    settings.task_acks_on_failure_or_timeout = sometimes(0.8);
    if (sometimes()) settings.task_time_limit = positive_time();
    if (sometimes()) settings.task_soft_time_limit = positive_time();
    settings.worker_prefetch_multiplier = pick({0, 1, 1, 4});
    settings.worker_disable_prefetch = sometimes();
    if (sometimes(0.1)) settings.worker_eta_task_limit = count(1, 3);
    if (sometimes(0.1)) settings.worker_max_tasks_per_child = count(1, 3);
    if (sometimes(0.3)) settings.worker_soft_shutdown_timeout = time();
    settings.worker_cancel_long_running_tasks_on_connection_loss = sometimes(0.4);
    settings.worker_deduplicate_successful_tasks = sometimes();
    if (sometimes()) settings.broker_heartbeat = pick<Time>({0s, 2s});
    settings.broker_channel_error_retry = sometimes(0.4);
    group.models.edit<redis::TransportOptions>().visibility_timeout = pick<Time>({1s, 30s, 1h});
    group.models.edit<redis::TransportOptions>().queue_order_strategy =
        static_cast<redis::QueueOrder>(count(0, 2));
  }

  void group() {
    const auto id = static_cast<std::uint32_t>(scenario_.groups.size());
    WorkerGroup& group =
        scenario_.groups.emplace_back(WorkerGroup{.name = std::string(1, static_cast<char>('v' + id))});
    group.count = count(1, 3);
    group.queues = {0};
    while (sometimes(0.5) && group.queues.size() < 4) group.queues.push_back(any_queue());
    group.concurrency = pick({1, 1, 2, 4});
    group.slowdown = pick({1.0, 1.0, 0.1, 3.0});
    if (sometimes(0.5)) group.start = time() - 500ms;
    if (sometimes(0.7)) group.restart_after = time();
    if (sometimes()) group.restarts = count(0, 3);
    if (sometimes(0.1)) {
      const auto metric = pick({ScaleMetric::Ready, ScaleMetric::ReadyAndUnacked});
      group.autoscale = Autoscaler{count(0, 1), 3, metric, 2, 1s, time(), time(), time(), ScalerKind::Direct};
    }
    (has_both_kinds_ ? id == 0 : is_celery_) ? celery(group) : plain(group);
    for (std::int64_t index = 1; index <= (group.autoscale ? 3 : group.count.value_or(1)); ++index) {
      scenario_.workers.push_back({group.name + std::to_string(index), id});
    }
  }

  void fault() {
    using enum Signal;
    Fault fault{.worker = index_below(scenario_.workers.size())};
    if (sometimes(0.4)) {
      fault.at_point = FaultPoint{count(1, 4), count(1, 2), static_cast<Point>(count(0, 5))};
      fault.worker = kNone;
      fault.raise = fault.at_point->point == Point::AfterCommit && sometimes(0.3);
    } else if (sometimes(0.15)) {
      fault.every = pick({Distribution::exponential(5s), Distribution::fixed(3s)});
    } else {
      fault.at = time() + time();
    }
    if (!is_redis_ && !fault.raise && sometimes()) {
      fault.disconnect = time();
    } else if (!fault.raise) {
      fault.signal = pick({Kill, Kill, Term, Term, Quit, Stop});
      fault.target = pick({Target::Group, Target::Main, Target::Child});
      if ((fault.signal == Term || fault.signal == Quit) && sometimes(0.4)) fault.grace = time();
    }
    scenario_.faults.push_back(fault);
    if (fault.signal != Stop || !fault.at || sometimes()) return;
    fault.signal = Cont;
    fault.at = *fault.at + time();
    scenario_.faults.push_back(fault);
  }

  void deploy() {
    scenario_.deploys.push_back({index_below(scenario_.groups.size()), time(), pick<Time>({kNever, 20s}),
                                 time(), time(), count(1, 2)});
  }

  Scenario scenario_;
  bool is_redis_ = false;
  bool is_celery_ = false;
  bool has_both_kinds_ = false;
  std::int64_t queue_count_ = 1;
};

}  // namespace

Scenario random_scenario(std::uint64_t seed) { return Inventor{seed}.invent(); }

Scenario random_mix(std::uint64_t seed) {
  Scenario scenario = random_scenario(seed);
  Dice dice{Random{seed}.keyed(1)};
  if (dice.sometimes(0.8)) draw_ties(scenario, dice);
  if (Dice own{Random{seed}.keyed(2)}; own.sometimes(0.5)) draw_pools(scenario, own);
  if (dice.sometimes(0.25)) draw_schedules(scenario, dice);
  draw_production(scenario, dice);
  if (scenario.broker.kind->key() == "redis" && dice.sometimes(0.4)) move_to_sqs(scenario, dice);
  Dice own{Random{seed}.keyed(5)};
  draw_clients(scenario, own);
  if (Dice more{Random{seed}.keyed(6)}; more.sometimes(0.25)) draw_outages(scenario, more);
  return scenario;
}

}  // namespace acksim::testing
