#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/frameworks/amqp/clients.hpp"
#include "models/frameworks/amqp/kind.hpp"
#include "models/frameworks/amqp/settings.hpp"
#include "models/reading/declarer.hpp"

namespace acksim::amqp {
namespace {

using reading::Input;

struct ClientForm {};

std::vector<std::string_view> client_keys() {
  std::vector<std::string_view> keys;
  for (const Client& client : clients()) keys.push_back(client.key);
  return keys;
}

/// It is read first, so that every other key overrides it.
void read(ClientForm /*form*/, const Input& input, Settings& settings) {
  if (input.is_none()) return;
  const auto name = reading::read_as<std::string>(form::Text{}, input);
  const auto client = std::ranges::find(clients(), std::string_view{name}, &Client::key);
  if (client == clients().end()) {
    input.fail(
        fmt::format("the defaults of {} are not known", excerpt(name)),
        fmt::format("use one of {}, or state its behaviour key by key", fmt::join(client_keys(), ", ")));
  }
  settings = client->settings;
  settings.client = &*client;
}

/// The keys that it has set are written in its place.
reading::Written write(ClientForm /*form*/, const Settings& /*settings*/, const reading::Output& /*output*/) {
  return std::nullopt;
}

reading::Shape shape(ClientForm /*form*/) {
  const std::string quoted = fmt::format(R"("{}")", fmt::join(client_keys(), R"(", ")"));
  return {"one of " + quoted, fmt::format(R"({{"enum": [{}, "none"]}})", quoted)};
}

/// The defaults that follow from other keys.
void settle_client(const Input& input, const Client& client, WorkerGroup& group) {
  auto& settings = group.models.edit<Settings>();
  if (!input.has("concurrency")) {
    const bool fills_window =
        client.runs_all_at_once && settings.prefetch > 0 && settings.ack != AckMode::Auto;
    group.concurrency = fills_window ? settings.prefetch : client.concurrency;
  }
  if (!input.has("prefetch") && client.prefetch_per_slot > 0)
    settings.prefetch = std::min(client.prefetch_per_slot * group.concurrency, kMostPrefetch);
  if (!input.has("prefetch") && settings.poll != kNever) settings.prefetch = 0;
  Recovery& recovery = settings.recovery;
  if (!input.has("on_exception") && recovery.on_exception == Answer::Requeue) {
    if (recovery.has_retries()) recovery.on_exception = Answer::Discard;
    if (recovery.error_queue) recovery.on_exception = Answer::Ack;
  }
}

void check_polling(const Input& input, const WorkerGroup& group, const Settings& settings) {
  const auto refuse_if = [&](bool is_stated, std::string_view key, std::string_view fix) {
    if (is_stated)
      input.fail_at({key}, "a consumer that polls fetches one message, runs it and answers for it", fix);
  };
  refuse_if(group.concurrency > 1, "concurrency", "state the number of processes as count");
  refuse_if(settings.ack != AckMode::Late, "ack", R"(use "late")");
  for (const auto& [is_stated, key] : {std::pair{settings.prefetch > 0, "prefetch"},
                                       {settings.global_qos, "global_qos"},
                                       {settings.consumer_priority != 0, "consumer_priority"},
                                       {settings.ack_batch > 1, "ack_batch"}})
    refuse_if(is_stated, key, R"(remove it, or use poll = "never")");
}

void check_recovery(const Input& input, const Recovery& recovery) {
  if (recovery.on_exception == Answer::Requeue &&
      (recovery.has_retries() || recovery.error_queue || recovery.redelivery_fails)) {
    input.fail_at({"on_exception"}, "requeuing a message that it has given up on is not modelled",
                  R"(use "reject" or "ack", or remove the retries, error_queue and redelivery_fails)");
  }
  if (const auto& jitter = recovery.retry_jitter;
      jitter && (jitter->size() != 2 || jitter->front() > jitter->back() || jitter->back() <= 0)) {
    input.fail_at({"retry_jitter"}, "it takes the least factor and then the greatest, which is above 0",
                  "write it as [1, 2]");
  }
  if (recovery.redelivery_fails && recovery.immediate_retries > 0)
    input.fail_at({"immediate_retries"}, "they are not modelled beside redelivery_fails", "use max_retries");
  if (recovery.time_limit != kNever && recovery.immediate_retries > 0 && recovery.immediate_retry_delay > 0s)
    input.fail_at({"immediate_retry_delay"}, "it is not modelled beside a time_limit", "remove one of them");
}

void check_error_queue(const Input& input, const Description& description) {
  const Scenario& scenario = description.scenario;
  const QueueId queue = reading::read_as<QueueId>(form::Name::Queue, input);
  const auto consumes = [&](const WorkerGroup& group) { return std::ranges::count(group.queues, queue) > 0; };
  if (std::ranges::any_of(scenario.groups, consumes) || scenario.queues[queue].dead_letter_queue != kNone ||
      description.queues[queue].message_ttl != kNever) {
    input.fail("an error queue is modelled only as a place where messages stay",
               R"(name a queue with no consumer, TTL or dead-letter route, or use on_exception = "reject")");
  }
}

void refuse_what_needs_celery(const Input& input, const Task& task, const WorkerGroup& group) {
  const auto cause = [&](std::string_view subject) {
    return fmt::format("{} applies only to Celery, and the plain consumer {} takes this task", subject,
                       excerpt(group.name));
  };
  constexpr const char* kFix = R"(remove it, or give that worker kind = "celery")";
  if (const auto options = input.find("options"); options && !(*options)->entries().empty())
    options->fail(cause("it"), kFix);
  const std::optional<Input> failures = input.find("failures");
  for (std::size_t index = 0; failures && index < task.failures.size(); ++index) {
    if (task.failures[index].kind == workload::FailureKind::Retry) {
      failures->item(index).fail_at(
          {"kind"}, cause("retry"),
          R"(use "raise" with the worker's max_retries, or give it kind = "celery")");
    }
    if (task.failures[index].while_retries_below != kUnlimited &&
        !group.models.get<Settings>().recovery.has_retries()) {
      failures->item(index).fail_at(
          {"while_retries_below"},
          fmt::format("the plain consumer {} takes this task, and has no retries", excerpt(group.name)),
          "use times instead, or give that worker max_retries");
    }
  }
}

void check_group(const Input& input, const Description& description, const WorkerGroup& group) {
  const Scenario& scenario = description.scenario;
  const auto& settings = group.models.get<Settings>();
  if (settings.recovery.error_queue) check_error_queue(input.require("error_queue", ""), description);
  const auto takes_any = [&](auto test) {
    return std::ranges::any_of(scenario.tasks,
                               [&](const Task& task) { return test(task) && group.takes(task); });
  };
  if (settings.client != nullptr && settings.client->settings.ack == AckMode::Auto &&
      settings.ack == AckMode::Late && !input.has("on_exception") &&
      takes_any([](const Task& task) { return task.has_failure(workload::FailureKind::Raise); })) {
    input.fail_at({"ack"},
                  fmt::format("with it, {} leaves the answer to your handler", settings.client->name),
                  R"(say what that does after an exception, as in on_exception = "reject")");
  }
  if (settings.recovery.max_retries == 0 &&
      !takes_any([](const Task& task) { return task.countdown.has_value(); }))
    return;
  for (const QueueId queue : group.queues) {
    const QueueRules& rules = description.queues[queue];
    if (rules.delays_exactly == (settings.delays == Delays::Broker)) continue;
    input.fail_at(
        {"delays"},
        fmt::format("{} shares the queue {}, and keeps its delays elsewhere",
                    excerpt(scenario.groups[rules.publisher].name), excerpt(scenario.queues[queue].name)),
        "give both the same delays");
  }
}

}  // namespace

void Kind::declare(reading::Declarer<WorkerGroup>& key,
                   std::span<const BrokerKind* const> /*brokers*/) const {
  key.only(*this)
      .of_model<Settings>()(
          "client", ClientForm{},
          "A library whose [defaults](consumers.md#clients) it takes. Any key overrides them.")
      .unset("a bare pika consumer")
      .translated();
  key.only(*this).include<Settings>();
}

void Kind::finish(const Input& input, WorkerGroup& group) const {
  if (const Client* client = group.models.get<Settings>().client) settle_client(input, *client, group);
  const auto& settings = group.models.get<Settings>();
  if (settings.poll != kNever) check_polling(input, group, settings);
  check_recovery(input, settings.recovery);
  if (settings.on_term == OnTerm::Drain && !settings.cancel_on_term) {
    input.fail_at({"on_term"}, "draining without a cancel ends only by a race, which is not modelled",
                  "add cancel_on_term = true");
  }
  if (settings.recovery.redelivery_fails && settings.ack != AckMode::Late)
    input.fail_at({"redelivery_fails"}, "it is modelled only with late acks", R"(use ack = "late")");
  if (settings.blocking.value_or(false) && group.concurrency > 1) {
    input.fail_at({"blocking"}, "the connection's thread runs one job at a time",
                  "remove it, or use concurrency = 1");
  }
  if (settings.connect && *settings.connect > group.start.value_or(0s)) {
    input.fail_at({"connect"}, "it comes after the worker's start", "connect earlier, or start later");
  }
}

void Kind::check(const Input& root, const Description& description) const {
  const Scenario& scenario = description.scenario;
  std::vector<const WorkerGroup*> first_takers(scenario.queues.size());
  for (const WorkerGroup& group : scenario.groups) {
    if (group.kind != this) continue;
    if (description.broker.is_pulled) {
      root.fail_at({"workers", group.name, "kind"},
                   fmt::format("{} is modelled only as Celery's broker, and this is a plain consumer",
                               scenario.broker.kind->name()),
                   R"(use kind = "celery")");
    }
    for (const QueueId queue : group.queues) {
      if (first_takers[queue] == nullptr) first_takers[queue] = &group;
    }
  }
  for_each_named(root, "workers", scenario.groups, [&](const Input& input, std::uint32_t index) {
    if (scenario.groups[index].kind == this) check_group(input, description, scenario.groups[index]);
  });
  for_each_named(root, "tasks", scenario.tasks, [&](const Input& input, TaskId id) {
    const Task& task = scenario.tasks[id];
    const auto taken =
        std::ranges::find_if(task.queue, [&](QueueId queue) { return first_takers[queue] != nullptr; });
    if (taken != task.queue.end()) refuse_what_needs_celery(input, task, *first_takers[*taken]);
  });
}

}  // namespace acksim::amqp
