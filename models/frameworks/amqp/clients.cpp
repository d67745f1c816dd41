#include "models/frameworks/amqp/clients.hpp"

#include <vector>

namespace acksim::amqp {
namespace {

using Times = std::vector<Time>;

/// Stands for an event loop, which starts every message that it is sent.
constexpr std::int64_t kUnboundedSlots = 1000;

// A table, which docs/consumers.md repeats.
// NOLINTNEXTLINE(readability-function-size)
std::vector<Client> listed() {
  return {
      {.key = "aio-pika",
       .name = "aio-pika",
       .version = "9.6",
       .was_run = true,
       .concurrency = kUnboundedSlots,
       .runs_all_at_once = true,
       .settings = {.blocking = false, .reconnect_after = 5s, .recovery = {.on_exception = Answer::Discard}}},
      {.key = "bunny",
       .name = "Bunny",
       .version = "2.19",
       .was_run = true,
       .settings = {.ack = AckMode::Auto, .blocking = false, .reconnect_after = 5s}},
      // It holds delays on a connection and in a window of their own, so that they hold up no other message.
      {.key = "dramatiq",
       .name = "Dramatiq",
       .version = "2.2",
       .was_run = true,
       .concurrency = 8,
       .prefetch_per_slot = 2,
       .settings = {.blocking = false,
                    .reconnect_after = 3s,
                    .delays = Delays::Broker,
                    .on_term = OnTerm::Finish,
                    .cancel_on_term = false,
                    .shutdown_timeout = 10min,
                    .recovery = {.on_exception = Answer::Discard,
                                 .max_retries = 20,
                                 .retry_delay = Times{15s},
                                 .retry_backoff = 2,
                                 .retry_delay_max = 7 * 24h,
                                 .retry_jitter = std::vector{1.0, 2.0},
                                 .time_limit = 10min}}},
      {.key = "kicks",
       .name = "Kicks",
       .version = "3.3",
       .concurrency = 10,
       .settings = {.prefetch = 10,
                    .heartbeat = 30s,
                    .blocking = false,
                    .reconnect_after = 5s,
                    .delays = Delays::Broker,
                    .on_term = OnTerm::Drain,
                    .recovery = {.on_exception = Answer::Discard}}},
      // With the driver vyuldashev/laravel-queue-rabbitmq 14.5.
      {.key = "laravel",
       .name = "Laravel",
       .version = "12.52",
       .settings = {.heartbeat = 0s,
                    .poll = 3s,
                    .delays = Delays::Broker,
                    .on_term = OnTerm::Finish,
                    .recovery = {.on_exception = Answer::Discard,
                                 .time_limit = 60s,
                                 .time_limit_exits = true}}},
      {.key = "masstransit",
       .name = "MassTransit",
       .version = "8.5",
       .concurrency = kUnboundedSlots,
       .runs_all_at_once = true,
       .settings = {.prefetch = 16,
                    .blocking = false,
                    .reconnect_after = 3s,
                    .delays = Delays::Broker,
                    .on_term = OnTerm::Finish}},
      {.key = "nestjs",
       .name = "NestJS",
       .version = "12.6",
       .concurrency = kUnboundedSlots,
       .runs_all_at_once = true,
       .settings = {.ack = AckMode::Auto, .heartbeat = 5s, .blocking = false, .reconnect_after = 5s}},
      {.key = "nservicebus",
       .name = "NServiceBus.RabbitMQ",
       .version = "11.2",
       .concurrency = 2,
       .prefetch_per_slot = 3,
       .settings = {.blocking = false,
                    .reconnect_after = 10s,
                    .delays = Delays::Broker,
                    .on_term = OnTerm::Finish,
                    .cancel_on_term = false,
                    .recovery = {.immediate_retries = 5,
                                 .max_retries = 3,
                                 .retry_delay = Times{10s, 20s, 30s}}}},
      // Its manual says that it drains. But an application stops it without blocking, and since 3.0.6 it then
      // counts as stopped at once, and requeues what it has not begun.
      {.key = "spring-amqp",
       .name = "Spring AMQP",
       .version = "4.2",
       .settings = {.prefetch = 250,
                    .blocking = false,
                    .reconnect_after = 5s,
                    .delays = Delays::Broker,
                    .on_term = OnTerm::Finish,
                    .shutdown_timeout = 5s,
                    .recovery = {.on_exception = Answer::Requeue}}},
      {.key = "symfony",
       .name = "Symfony Messenger",
       .version = "7.1",
       .settings = {.heartbeat = 0s,
                    .poll = 1s,
                    .delays = Delays::Broker,
                    .on_term = OnTerm::Finish,
                    .recovery = {.on_exception = Answer::Discard,
                                 .max_retries = 3,
                                 .retry_delay = Times{1s},
                                 .retry_backoff = 2,
                                 .retry_jitter = std::vector{0.9, 1.1},
                                 .reject_retried = true,
                                 .redelivery_fails = true}}},
  };
}

}  // namespace

std::span<const Client> clients() {
  static const std::vector<Client> kClients = listed();
  return kClients;
}

}  // namespace acksim::amqp
