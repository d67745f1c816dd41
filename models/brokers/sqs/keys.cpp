#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "models/brokers/sqs/kind.hpp"
#include "models/brokers/sqs/settings.hpp"
#include "models/formats/quantity.hpp"
#include "models/reading/declarer.hpp"

namespace acksim::sqs {
namespace {

using reading::Input, reading::Output, reading::Shape, reading::Written;

/// SQS takes its times in whole seconds.
struct Seconds {
  Time least{};
  Time most{};
};
struct TargetForm {};
struct PredefinedForm {};

constexpr Seconds kVisibility{1s, kLongestVisibilityTimeout};

void read(Seconds form, const Input& input, Time& time) {
  reading::read(form::Span{.least = form.least, .bare = 1s}, input, time);
  if (time > form.most || time % 1s != 0s)
    input.mismatch(fmt::format("whole seconds, up to {}", spell_time(form.most)));
}

Written write(Seconds /*form*/, Time time, const Output& output) { return output.time(time); }

Shape shape(Seconds form) {
  return {fmt::format("whole seconds from {} to {}", spell_time(form.least), spell_time(form.most)),
          reading::shape(form::Span{.bare = 1s}).schema};
}

/// An ARN ends in the queue's name.
void read(TargetForm /*form*/, const Input& input, QueueId& target) {
  const auto arn = reading::read_as<std::string>(form::Text{}, input);
  target = look_up(form::Name::Queue, input, arn.starts_with("arn:") ? arn.substr(arn.rfind(':') + 1) : arn);
}

Written write(TargetForm /*form*/, QueueId target, const Output& output) {
  return reading::write(form::Name::Queue, target, output);
}

Shape shape(TargetForm /*form*/) { return {"a queue's name or ARN", reading::shape(form::Text{}).schema}; }

void read_backoff(const Input& policy, PredefinedQueue& queue) {
  policy.expect(Value::Kind::Table, "a table such as { 1 = 10, 2 = 20 }");
  for (const Value::Entry& step : policy->entries()) {
    std::int64_t receives = 0;
    const char* const end = std::to_address(step.key.end());
    if (std::from_chars(step.key.data(), end, receives).ptr != end || receives < 1)
      policy.entry(step).fail("the key is no number of receives", "write it as { 1 = 10, 2 = 20 }");
    read(Seconds{0s, kLongestVisibilityTimeout}, policy.entry(step), queue.backoff_policy[receives]);
  }
}

void read(PredefinedForm /*form*/, const Input& input, PredefinedQueues& queues) {
  if (input.is_none()) return;
  input.expect(Value::Kind::Table, "a table of queues");
  for (const Value::Entry& entry : input->entries()) {
    const Input keys = input.entry(entry);
    keys.expect_keys(std::to_array<std::string_view>(
        {"url", "region", "access_key_id", "secret_access_key", "backoff_policy", "backoff_tasks"}));
    PredefinedQueue& queue = queues[entry.key];
    if (const auto policy = keys.find("backoff_policy")) read_backoff(*policy, queue);
    if (const auto tasks = keys.find("backoff_tasks")) {
      reading::for_one_or_each(*tasks, [&](const Input& task) {
        queue.backoff_tasks.push_back(reading::read_as<std::string>(form::Text{}, task));
      });
    }
  }
}

Written write(PredefinedForm /*form*/, const PredefinedQueues& queues, const Output& output) {
  if (queues.empty()) return std::nullopt;
  Value::Table entries;
  for (const auto& [name, queue] : queues) {
    Value::Table policy;
    for (const auto& [receives, time] : queue.backoff_policy)
      policy.push_back({std::to_string(receives), output.time(time)});
    Value::Table keys{{"backoff_policy", Value::table(std::move(policy))}};
    if (!queue.backoff_tasks.empty())
      keys.push_back(
          {"backoff_tasks", Value::list({queue.backoff_tasks.begin(), queue.backoff_tasks.end()})});
    entries.push_back({name, Value::table(std::move(keys))});
  }
  return Value::table(std::move(entries));
}

Shape shape(PredefinedForm /*form*/) { return {"a table of queues", R"({"type": ["object", "string"]})"}; }

void check_redrive(const Input& input, const QueueSettings& queue) {
  const bool has_limit = queue.models.get<QueueOptions>().max_receive_count != kUnlimited;
  const auto refuse = [&](std::string_view cause, std::string_view fix) {
    input.fail_at({"attributes", "RedrivePolicy"}, cause, fix);
  };
  if (has_limit != (queue.dead_letter_queue != kNone))
    refuse("it needs both deadLetterTargetArn and maxReceiveCount", "state both, or remove it");
  if (!has_limit) return;
  const QueueSettings& target = input.scenario().queues[queue.dead_letter_queue];
  if (&target == &queue) refuse("a queue cannot be its own dead-letter queue", "name another queue");
  if (is_fifo(target.name) != is_fifo(queue.name))
    refuse("a queue and its dead-letter queue have to be of one type", "end both names in .fifo, or neither");
}

/// Celery's option counts only for a queue that Celery creates, and then for whichever process comes first.
void check_visibility_is_known(const Input& input, const QueueSettings& queue) {
  if (queue.models.get<QueueOptions>().visibility_timeout) return;
  const std::vector<WorkerGroup>& groups = input.scenario().groups;
  constexpr std::string_view kFix =
      "add attributes = { VisibilityTimeout = 30 }, with the queue's real value";
  for (const WorkerGroup& group : groups) {
    const auto& options = group.models.get<TransportOptions>();
    if (options.predefined_queues.contains(queue.name))
      input.fail("a predefined queue has its own visibility timeout, whatever Celery's option says", kFix);
    if (options.visibility_timeout != groups.front().models.get<TransportOptions>().visibility_timeout)
      input.fail("the workers differ in visibility_timeout, and the first to create the queue decides", kFix);
  }
}

void check_queue(const Input& input, const QueueSettings& queue) {
  constexpr std::string_view kFix = R"(remove it, or use the broker "rabbitmq")";
  if (const auto arguments = input.find("arguments"); arguments && !(*arguments)->entries().empty())
    arguments->entry((*arguments)->entries().front()).fail("SQS has no queue arguments", kFix);
  if (const auto type = input.find("type"); type && same_letters(to_text(**type), "quorum"))
    type->fail("SQS has no quorum queues", kFix);
  if (!is_fifo(queue.name) && queue.models.get<QueueOptions>().message_groups != 1)
    input.fail_at({"message_groups"}, "only a FIFO queue has message groups",
                  "end the queue's name in .fifo");
  check_redrive(input, queue);
  check_visibility_is_known(input, queue);
}

void check_predefined(const Input& input, const WorkerGroup& group) {
  const PredefinedQueues& predefined = group.models.get<TransportOptions>().predefined_queues;
  for (const QueueId queue : group.queues) {
    const std::string& name = input.scenario().queues[queue].name;
    if (predefined.empty() || predefined.contains(name)) continue;
    input.fail_at({"settings", "broker_transport_options", "predefined_queues"},
                  fmt::format("Celery refuses the queue {}, which is not among them", excerpt(name)),
                  "add it");
  }
}

}  // namespace

void Kind::declare(reading::Declarer<QueueSettings>& key) const {
  using Keys = reading::Declarer<QueueSettings>;
  using S = QueueOptions;
  key.only(*this).table(
      "attributes", "SQS's attributes of the queue. A bare number is seconds.", [](Keys& attribute) {
        attribute
            .of_model<S>()("VisibilityTimeout", &S::visibility_timeout, kVisibility,
                           "How long a received message stays hidden unless it is deleted.")
            .unset("Celery's `visibility_timeout`");
        attribute.of_model<S>()("MessageRetentionPeriod", &S::retention, Seconds{1min, 14 * 24h},
                                "SQS deletes a message this long after it was sent.");
        attribute.table(
            "RedrivePolicy", "Moves a message that has been received too often.", [](Keys& policy) {
              policy("deadLetterTargetArn", &QueueSettings::dead_letter_queue, TargetForm{},
                     "The dead-letter queue.");
              policy.of_model<S>()("maxReceiveCount", &S::max_receive_count,
                                   form::Whole{.least = 1, .most = 1000, .or_none = true},
                                   "How many times a message may be received before it is moved.");
            });
      });
  key.only(*this).of_model<S>()(
      "message_groups", &S::message_groups, form::Whole{.least = 1, .or_none = true},
      R"(For an SQS queue whose name ends in .fifo: how many values of `MessageGroupId` its messages take in )"
      R"(turn. With "none", each has its own. Celery by itself uses one.)");
}

void Kind::declare_client_options(reading::Declarer<WorkerGroup>& key) const {
  using S = TransportOptions;
  auto option = key.only(*this).of_model<S>();
  option("visibility_timeout", &S::visibility_timeout, kVisibility,
         "On SQS, the `VisibilityTimeout` of the queues that Celery creates.");
  option("wait_time_seconds", &S::wait_time, Seconds{1s, 20s},
         "How long a receive from SQS waits for a message. Short polling, with 0, is not modelled.");
  option("polling_interval", &S::polling_interval, form::Span{.least = 1ms, .bare = 1s},
         "How long a gevent or eventlet worker sleeps when it gets nothing from SQS.");
  option(
      "predefined_queues", &S::predefined_queues, PredefinedForm{},
      "SQS queues that exist already. Their `backoff_policy` hides a rejected message of the `backoff_tasks` "
      "for a time that depends on how often it was received.")
      .unset("Celery creates them");
}

void Kind::check(const Input& root) const {
  const Scenario& scenario = root.scenario();
  for_each_named(root, "queues", scenario.queues,
                 [&](const Input& input, QueueId queue) { check_queue(input, scenario.queues[queue]); });
  for_each_named(root, "workers", scenario.groups, [&](const Input& input, std::uint32_t group) {
    check_predefined(input, scenario.groups[group]);
  });
}

}  // namespace acksim::sqs
