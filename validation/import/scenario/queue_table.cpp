#include "validation/import/scenario/queue_table.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/frameworks/celery/translation/translation.hpp"
#include "validation/import/settings/inspect.hpp"

namespace acksim::validation {
namespace {

/// What RabbitMQ makes of a queue: one of its export, or one that Celery would declare there.
QueueFacts queue_called(const std::string& name, const SystemFacts& facts) {
  if (const auto exported = facts.queues.find(name); exported != facts.queues.end()) return exported->second;
  if (!facts.describe_queue) return {};
  const Keys* settings = facts.usual_settings();
  const Translated declared =
      translate_celery({{"flags", Value::list({"-Q", name})},
                        {"settings", table_of(settings != nullptr ? *settings : Keys{})}});
  const Value* queue = celery::at(declared.root, {"queues", name});
  return facts.describe_queue(name, queue != nullptr ? *queue : Value{});
}

/// Celery's name for each queue in SQS. There it may have a prefix, and has dashes for its dots.
std::map<std::string, std::string> names_in_celery(std::span<const std::string> names,
                                                   const SystemFacts& facts) {
  std::map<std::string, std::string> known;
  for (const auto& [real, attributes] : facts.sqs_attributes) {
    const auto ends_it = [&real = real](std::string name) {
      std::ranges::replace(name, '.', '-');
      return real.ends_with(name) ||
             (name.ends_with("-fifo") && real.ends_with(name.replace(name.size() - 5, 1, ".")));
    };
    std::string best;
    for (const std::string& name : names) best = name.size() > best.size() && ends_it(name) ? name : best;
    known.emplace(real, best.empty() ? real : best);
  }
  return known;
}

void add_sqs_attributes(std::vector<std::string>& names, SystemFacts& facts) {
  const std::map<std::string, std::string> known = names_in_celery(names, facts);
  std::map<std::string, Keys> by_name;
  for (const auto& [real, attributes] : facts.sqs_attributes) {
    if (!by_name.emplace(known.at(real), attributes).second) {
      throw InputError{fmt::format("several of the exported SQS queues could be {}", excerpt(known.at(real))),
                       "give the attributes of one environment's queues"};
    }
    names.push_back(known.at(real));
  }
  const Value* options = setting_of(facts, "broker_transport_options");
  std::set<std::string> unknown;
  for (const std::string& name : names) {
    if (by_name.contains(name)) continue;
    if (options != nullptr && celery::at(*options, {"predefined_queues", name}) != nullptr) {
      unknown.insert(name);
    } else if (!facts.sqs_creation_attributes.empty()) {
      by_name.emplace(name, facts.sqs_creation_attributes);
    }
  }
  for (const auto& [name, keys] : by_name) {
    Value attributes = table_of(keys);
    if (const Value* target = celery::at(attributes, {"RedrivePolicy", "deadLetterTargetArn"})) {
      const auto exported = known.find(target->text());
      names.push_back(exported != known.end() ? exported->second : target->text());
      celery::put(attributes, {"RedrivePolicy", "deadLetterTargetArn"}, names.back());
    }
    facts.queues[name].keys.emplace("attributes", attributes);
  }
  if (!unknown.empty()) {
    facts.note(
        fmt::format("no file shows the VisibilityTimeout and RedrivePolicy of {}; import the output of `aws "
                    "sqs get-queue-attributes` too, or state the queue's `attributes`",
                    some_names({unknown.begin(), unknown.end()})));
  }
}

}  // namespace

Value queue_table(const std::set<std::string>& used, bool with_all_exported, SystemFacts& facts) {
  std::vector<std::string> open{used.begin(), used.end()};
  if (with_all_exported) {
    for (const auto& [name, queue] : facts.queues) open.push_back(name);
  }
  if (const Value* declared = setting_of(facts, "task_queues"))
    std::ranges::transform(declared->items(), std::back_inserter(open), declared_name);
  add_sqs_attributes(open, facts);
  Keys queues;
  while (!open.empty()) {
    const std::string name = std::move(open.back());
    open.pop_back();
    if (queues.contains(name)) continue;
    QueueFacts queue = queue_called(name, facts);
    if (const Value* target = stated_in(queue.arguments, "x-dead-letter-routing-key"))
      open.push_back(to_text(*target));
    if (!queue.arguments.empty()) queue.keys.emplace("arguments", table_of(queue.arguments));
    queues.emplace(name, table_of(queue.keys));
    facts.notes.insert(facts.notes.end(), queue.notes.begin(), queue.notes.end());
  }
  return table_of(queues);
}

}  // namespace acksim::validation
