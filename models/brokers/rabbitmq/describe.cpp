#include <algorithm>

#include "models/brokers/rabbitmq/kind.hpp"
#include "models/brokers/rabbitmq/release.hpp"
#include "models/brokers/rabbitmq/settings.hpp"

namespace acksim::rabbitmq {
namespace {

/// What prefetch 0 means on a quorum queue.
constexpr std::int64_t kWidestQuorumWindow = 2000;

/// With pika as the publisher and the consumer.
const CostProfile& costs_of(QueueType type) {
  using enum Cost;
  static const CostProfile kClassic{{PublishGap, {60}},
                                    {PublishToQueue, {900}},
                                    {QueueService, {44}},
                                    {QueueToWorker, {100}},
                                    {Subscribe, {2000}},
                                    {AckToBroker, {110, 170, 590, 970}},
                                    {JobGap, {55, 115, 280, 380}},
                                    {JobOverhead, {3, 105, 150, 170}},
                                    {SocketClose, {5000}},
                                    {DeadLetter, {3000}}};
  static const CostProfile kQuorum = CostProfile{
      {PublishToQueue, {1200}},
      {QueueService, {53}},
      {LogSync, {500}},
      {Subscribe, {2900}},
      {AckToBroker,
       {620, 750, 1400, 1750}}}.over(kClassic);
  return type == QueueType::Quorum ? kQuorum : kClassic;
}

AckTimeout ack_timeout_of(const QueueOptions& queue, const Settings& broker, const Release& release) {
  const bool has_own = release.per_queue_consumer_timeout && queue.arguments.consumer_timeout;
  const bool has_any = release.timeout_closes_channel || queue.type == QueueType::Quorum;
  return {.limit = !has_any  ? kNever
                   : has_own ? queue.arguments.consumer_timeout.value_or(kNever)
                             : broker.consumer_timeout,
          .reason = Reason::ConsumerTimeout,
          .setting = has_own ? "x-consumer-timeout" : "consumer_timeout",
          .consequence = release.timeout_closes_channel
                             ? "the broker can close the channel and deliver it again"
                             : "the broker can take it back and deliver it again"};
}

QueueRules rules_of(const QueueSettings& settings, const Settings& broker, const Release& release) {
  const auto& queue = settings.models.get<QueueOptions>();
  const bool is_quorum = queue.type == QueueType::Quorum;
  const std::int64_t delivery_limit = queue.arguments.delivery_limit.value_or(release.default_delivery_limit);
  return {.noun = is_quorum ? "quorum queue" : "classic queue",
          .dead_letter_queue = settings.dead_letter_queue,
          .message_ttl = queue.arguments.message_ttl,
          .max_length = queue.arguments.max_length,
          .overflow = queue.arguments.overflow,
          .refuses_down_to_percent = is_quorum && queue.arguments.overflow != Overflow::DropHead ? 80 : 100,
          .delivery_limit = is_quorum && delivery_limit >= 0 ? delivery_limit : kUnlimited,
          .counts_nacks = release.nack_counts_as_delivery,
          .ack_timeout = ack_timeout_of(queue, broker, release),
          .has_single_active_consumer = queue.arguments.single_active_consumer,
          .full_consumers_keep_their_place = !is_quorum,
          .refuses_shared_window = is_quorum,
          .widest_window = is_quorum ? kWidestQuorumWindow : kUnlimited,
          .logs_answers = is_quorum,
          .can_route_delays = queue.exchange_type == ExchangeType::Topic,
          .cost_profile = &costs_of(queue.type),
          .can_fail_over = is_quorum};
}

}  // namespace

const Kind& kind() {
  static const Kind kKind;
  return kKind;
}

void Kind::describe(Description& description) const {
  const auto& settings = description.scenario.broker.models.get<Settings>();
  const Release release = release_for(settings.version);
  description.broker = {.has_shared_windows = release.global_qos,
                        .permits_transient_queues = settings.permit_transient_nonexcl_queues.value_or(
                            release.permits_transient_queues),
                        .longest_heartbeat = 60s,
                        .can_go_down = true,
                        .has_memory_alarm = true,
                        .fails_over_in_place = true};
  description.queues.reserve(description.scenario.queues.size());
  for (const QueueSettings& queue : description.scenario.queues)
    description.queues.push_back(rules_of(queue, settings, release));
}

void Kind::let_messages_wait(Scenario& scenario) const {
  scenario.broker.models.edit<Settings>().consumer_timeout = kNever;
  for (QueueId queue = 0; queue < scenario.queues.size(); ++queue) {
    QueueArguments& arguments = scenario.queues[queue].models.edit<QueueOptions>().arguments;
    const auto takes = [&](const WorkerGroup& group) {
      return group.most_workers() > 0 && std::ranges::count(group.queues, queue) > 0;
    };
    // In a queue that nobody consumes, the TTL is what moves a message on.
    if (arguments.message_ttl != kNever)
      arguments.message_ttl = std::ranges::any_of(scenario.groups, takes) ? kNever : 1ms;
    arguments.max_length = kUnlimited;
    arguments.consumer_timeout.reset();
  }
}

}  // namespace acksim::rabbitmq
