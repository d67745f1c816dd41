// The queues of RabbitMQ's definitions export, with what policies and exchanges make of them.
#include <memory>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/brokers/rabbitmq/kind.hpp"
#include "models/formats/limits.hpp"
#include "models/formats/suggest.hpp"
#include "models/scenario/real_keys.hpp"
#include "study/text/words.hpp"
#include "validation/import/settings/broker_export.hpp"

namespace acksim::validation {
namespace {

/// The queues, exchanges, bindings and policies of one virtual host.
class VirtualHost {
 public:
  VirtualHost(Definition definitions, std::string name) : export_{std::move(definitions), std::move(name)} {
    for (const Definition* host : export_.own("vhosts")) {
      if (host->value("name", "") == export_.vhost) read_default_type(*host);
    }
    read_default_type(export_.definitions);  // An export of one vhost has it at the top.
  }

  void read(SystemFacts& facts) const {
    for (const Definition* queue : export_.own("queues")) {
      const auto name = queue->at("name").get<std::string>();
      if (!is_plumbing(name)) facts.queues[name] = read_queue(name, *queue);
    }
  }

  /// One that a client declares with these keys of a scenario.
  [[nodiscard]] QueueFacts declare(const std::string& name, const Value& keys) const {
    return read_queue(name, Definition(as_json(keys)));
  }

 private:
  void read_default_type(const Definition& host) {
    for (const char* place : {"/default_queue_type", "/metadata/default_queue_type"}) {
      const Definition::json_pointer type{place};
      if (host.contains(type) && host[type].is_string() && host[type] != "undefined")
        default_type_ = host[type];
    }
  }

  /// A scenario names the dead-letter queue itself, so the exchange's bindings are followed here.
  void resolve_dead_letters(const std::string& name, Definition& arguments, QueueFacts& queue) const {
    constexpr const char* kExchange = "x-dead-letter-exchange";
    constexpr const char* kKey = "x-dead-letter-routing-key";
    std::set<std::string> keys;
    if (arguments.contains(kKey)) keys.insert(arguments[kKey].get<std::string>());
    arguments.erase(kKey);
    if (!arguments.contains(kExchange)) return;
    const auto exchange = arguments[kExchange].get<std::string>();
    arguments.erase(kExchange);
    if (keys.empty()) {
      // A dead letter keeps the key that it was published with.
      keys = exchanges_.keys_that_reach(name);
      keys.insert(name);
    }

    std::set<std::string> targets;
    for (const std::string& key : keys) targets.merge(exchanges_.route(exchange, key));
    if (targets.empty()) {
      queue.notes.push_back(fmt::format(
          "no queue is bound to take the dead letters of {} from the exchange {}, so they are discarded",
          excerpt(name), excerpt(exchange)));
      return;
    }
    arguments[kExchange] = "";
    arguments[kKey] = *targets.begin();
    if (targets.size() > 1) {
      queue.notes.push_back(fmt::format(
          "the dead letters of {} can go to {}, and a scenario has one such queue: it names the first",
          excerpt(name), text::listed(std::vector<std::string>{targets.begin(), targets.end()})));
    }
  }

  [[nodiscard]] QueueFacts read_queue(const std::string& name, const Definition& definition) const {
    if (name.size() > limits::kNameBytes)
      throw InputError{"a queue's name is longer than RabbitMQ allows", "give the file as it was exported"};
    Definition arguments = definition.value("arguments", Definition::object());
    if (!arguments.is_object()) arguments = Definition::object();
    const std::string type = arguments.value("x-queue-type", definition.value("type", default_type_));
    arguments.erase("x-queue-type");

    QueueFacts queue;
    if (type != "classic") queue.keys.emplace("type", type);
    if (!definition.value("durable", true)) queue.keys.emplace("durable", false);
    if (definition.value("auto_delete", false)) {
      queue.keys.emplace("auto_delete", true);  // So that the scenario is refused at this line.
      queue.notes.push_back(
          fmt::format("{} is deleted with its messages when its last consumer leaves, which is not modelled",
                      excerpt(name)));
    }
    policies_.apply(name, type, arguments, queue.notes);
    resolve_dead_letters(name, arguments, queue);
    for (const auto& [key, json] : arguments.items()) {
      // One that is not modelled is kept, so that the scenario is refused at its line.
      if (const Value value = setting_from(json);
          reading::changes_outcomes(rabbitmq::pasted_arguments(), key, value)) {
        queue.arguments.emplace(key, value);
      } else if (!reading::is_real(rabbitmq::pasted_arguments(), key)) {
        queue.notes.push_back(
            fmt::format("{} has the argument or policy {}, which acksim does not know and leaves out",
                        excerpt(name), excerpt(key)));
      }
    }
    if (type == "quorum" && exchanges_.is_bound_by_topic(name)) queue.keys.emplace("exchange_type", "topic");
    return queue;
  }

  Export export_;
  Policies policies_{export_};
  Exchanges exchanges_{export_};
  std::string default_type_ = "classic";
};

std::string choose_vhost(const Definition& definitions, const std::string& chosen) {
  std::set<std::string> hosts;
  for (const char* list : {"queues", "policies"}) {
    if (!hosts.empty() || !definitions.contains(list)) continue;
    for (const Definition& item : definitions[list]) {
      if (!is_plumbing(item.value("name", "")))
        hosts.insert(item.value("vhost", chosen.empty() ? "/" : chosen));
    }
  }
  const std::vector<std::string> names{hosts.begin(), hosts.end()};
  if (!chosen.empty() && !hosts.contains(chosen))
    throw InputError{"no queue is in the vhost " + excerpt(chosen), suggest(chosen, names)};
  if (chosen.empty() && hosts.size() > 1) {
    throw InputError{"it has queues in several vhosts: " + text::printable(text::listed(names)),
                     "choose one with --vhost"};
  }
  return chosen.empty() && !hosts.empty() ? names.front() : chosen.empty() ? "/" : chosen;
}

}  // namespace

void read_definitions(Definition definitions, const std::string& vhost, SystemFacts& facts) {
  const std::string version = definitions.value("rabbitmq_version", definitions.value("rabbit_version", ""));
  if (!version.empty()) facts.broker.insert_or_assign("version", release_of(version));
  std::string name = choose_vhost(definitions, vhost);
  const auto host = std::make_shared<const VirtualHost>(std::move(definitions), std::move(name));
  host->read(facts);
  facts.describe_queue = [host](const std::string& queue, const Value& keys) {
    try {
      return host->declare(queue, keys);
    } catch (const Definition::exception&) {
      throw InputError{
          fmt::format("the export and the settings give {} arguments that cannot be read", excerpt(queue)),
          "give the files as they were exported"};
    }
  };
}

}  // namespace acksim::validation
