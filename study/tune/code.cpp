#include "study/tune/code.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/brokers/rabbitmq/settings.hpp"
#include "models/contract/kinds.hpp"
#include "models/formats/path.hpp"
#include "models/frameworks/amqp/settings.hpp"
#include "models/frameworks/celery/settings.hpp"
#include "study/text/fields.hpp"
#include "study/text/words.hpp"

namespace acksim::tuner {
namespace {

/// A time becomes a number of `unit`: seconds for Celery and pika, milliseconds for RabbitMQ's arguments.
std::string python(const Value& value, Time unit = 1s) {
  std::vector<std::string> parts;
  switch (value.kind()) {
    case Value::Kind::Boolean: return value.boolean() ? "True" : "False";
    case Value::Kind::Integer:
    case Value::Kind::Real: return to_text(value);
    case Value::Kind::List:
      for (const Value& item : value.items()) parts.push_back(python(item, unit));
      return fmt::format("[{}]", fmt::join(parts, ", "));
    case Value::Kind::Table:
      for (const auto& [key, item] : value.entries())
        parts.push_back(fmt::format("{}: {}", text::json_text(key), python(item, unit)));
      return fmt::format("{{{}}}", fmt::join(parts, ", "));
    case Value::Kind::Text: break;
  }
  if (same_letters(value.text(), "none")) return "None";
  try {
    const Time time = parse_time(value.text());
    return time == kNever
               ? "None"
               : text::csv_number(static_cast<double>(time.count()) / static_cast<double>(unit.count()));
  } catch (const InputError&) {
    return text::json_text(value.text());
  }
}

/// The varied keys below a path, without it.
Value::Table below(std::span<const Parameter> varied, const std::string& prefix) {
  Value::Table found;
  for (const auto& [spelled, value] : varied) {
    // Without the quotes that a name with dots may have.
    const std::string path = fmt::to_string(fmt::join(parse_path(spelled), "."));
    if (path.starts_with(prefix)) found.push_back({path.substr(prefix.size()), value});
  }
  return found;
}

bool has(const Value::Table& table, std::string_view key) {
  return std::ranges::count(table, key, &Value::Entry::key) > 0;
}

std::string celery_code(const WorkerGroup& group, std::span<const Parameter> varied) {
  Value::Table settings{
      {"worker_concurrency", group.concurrency},
      {"worker_prefetch_multiplier", group.models.get<celery::Settings>().worker_prefetch_multiplier},
      {"task_acks_late", group.models.get<celery::Settings>().task_acks_late}};
  if (group.models.get<celery::Settings>().task_reject_on_worker_lost)
    settings.push_back({"task_reject_on_worker_lost", true});
  const std::string prefix = fmt::format("workers.{}.settings.", group.name);
  for (const Value::Entry& entry : below(varied, prefix)) {
    if (entry.key.find('.') == std::string::npos && !has(settings, entry.key)) settings.push_back(entry);
  }
  std::string code = "app.conf.update(\n";
  for (const auto& [key, value] : settings) code += fmt::format("    {}={},\n", key, python(value));
  code += ")\n";
  if (const Value::Table transport = below(varied, prefix + "broker_transport_options.");
      !transport.empty()) {
    code += fmt::format("app.conf.broker_transport_options.update({})\n", python(Value::table(transport)));
  }
  return code;
}

std::string pika_code(const Scenario& scenario, const WorkerGroup& group, const Value::Table& varied) {
  const amqp::Settings& settings = group.models.get<amqp::Settings>();
  std::string code;
  if (has(varied, "heartbeat"))
    code += fmt::format("parameters.heartbeat = {}\n", python(settings.heartbeat));
  if (group.concurrency > 1)
    code += fmt::format("pool = ThreadPoolExecutor(max_workers={})\n", group.concurrency);
  code += fmt::format("channel.basic_qos(prefetch_count={}{})\n", settings.prefetch,
                      settings.global_qos ? ", global_qos=True" : "");
  const std::string priority =
      settings.consumer_priority == 0
          ? ""
          : fmt::format(R"(, arguments={{"x-priority": {}}})", settings.consumer_priority);
  for (const QueueId queue : group.queues) {
    code += fmt::format("channel.basic_consume({}, on_message, auto_ack={}{})\n",
                        text::json_text(scenario.queues[queue].name),
                        python(settings.ack == amqp::AckMode::Auto), priority);
  }
  if (settings.ack == amqp::AckMode::Auto) return code;
  return code +
         fmt::format("# Ack {} the work{}.\n", settings.ack == amqp::AckMode::Late ? "after" : "before",
                     settings.ack_batch > 1
                         ? fmt::format(", once for every {} messages (multiple=True)", settings.ack_batch)
                         : "");
}

}  // namespace

std::string code_for(const Scenario& scenario, std::span<const Parameter> varied) {
  std::string code;
  const auto add = [&](const std::string& heading, const std::string& lines) {
    code += fmt::format("{}# {}\n{}", code.empty() ? "" : "\n", text::printable(heading), lines);
  };
  for (const WorkerGroup& group : scenario.groups) {
    const Value::Table keys = below(varied, fmt::format("workers.{}.", group.name));
    if (keys.empty()) continue;
    const bool celery = group.kind->key() == "celery";
    const std::string_view noun = celery ? "Celery worker" : "pika consumer";
    add(fmt::format("workers.{}: {}", group.name,
                    group.autoscale
                        ? fmt::format("{} to {} {}s", group.autoscale->min, group.autoscale->max, noun)
                        : text::counted(group.count.value_or(1), noun)),
        celery ? celery_code(group, varied) : pika_code(scenario, group, keys));
  }
  for (const QueueSettings& queue : scenario.queues) {
    Value::Table arguments = below(varied, fmt::format("queues.{}.arguments.", queue.name));
    if (has(below(varied, fmt::format("queues.{}.", queue.name)), "type")) {
      arguments.push_back(
          {"x-queue-type", queue.models.get<rabbitmq::QueueOptions>().type == rabbitmq::QueueType::Quorum
                               ? "quorum"
                               : "classic"});
    }
    if (!arguments.empty())
      add("queues." + queue.name,
          fmt::format("arguments.update({})\n", python(Value::table(arguments), 1ms)));
  }
  for (const Task& task : scenario.tasks) {
    std::vector<std::string> options;
    for (const auto& [key, value] : below(varied, fmt::format("tasks.{}.options.", task.name))) {
      options.push_back(fmt::format("{}={}", key, python(value)));
    }
    if (!options.empty())
      add("tasks." + task.name, fmt::format("configured = app.task({})\n", fmt::join(options, ", ")));
  }
  return code;
}

std::string as_assignments(std::span<const Parameter> parameters) {
  std::vector<std::string> assignments;
  assignments.reserve(parameters.size());
  for (const auto& [path, value] : parameters)
    assignments.push_back(fmt::format("{}={}", path, to_text(value)));
  return fmt::to_string(fmt::join(assignments, ", "));
}

}  // namespace acksim::tuner
