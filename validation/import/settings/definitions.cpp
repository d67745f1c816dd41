#include <algorithm>
#include <memory>
#include <regex>
#include <set>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/brokers/rabbitmq/kind.hpp"
#include "models/formats/limits.hpp"
#include "models/formats/quantity.hpp"
#include "models/formats/suggest.hpp"
#include "models/formats/syntax.hpp"
#include "models/scenario/real_keys.hpp"
#include "study/text/words.hpp"
#include "validation/import/settings/system.hpp"

namespace acksim::validation {
namespace {

using Definition = nlohmann::json;

// By default libstdc++ backtracks, and takes years over a pattern such as (a*)*b. libc++ gives up by itself.
#ifdef __GLIBCXX__
constexpr auto kPolicySyntax = std::regex::ECMAScript | std::regex_constants::__polynomial;
#else
constexpr auto kPolicySyntax = std::regex::ECMAScript;
#endif

Value setting_from(const Definition& json) { return plain_setting(value_from_json(json, "")); }

/// Celery's own queues for events, remote control and delays, and those that a broker names.
bool is_plumbing(std::string_view name) {
  return name.starts_with("celeryev.") || name.ends_with(".pidbox") || name.starts_with("celery_delayed_") ||
         name.starts_with("amq.gen");
}

/// In a topic binding, * stands for one word and # for any number.
bool topic_matches(const std::string& pattern, const std::string& key) {
  if (pattern.find_first_of("*#") == std::string::npos) return pattern == key;
  std::vector<std::string> parts;
  std::vector<std::string> words;
  boost::split(parts, pattern, boost::is_any_of("."));
  boost::split(words, key, boost::is_any_of("."));
  std::vector<bool> reached(words.size() + 1);  // Whether the parts so far can cover this many words.
  reached[0] = true;
  for (const std::string& part : parts) {
    std::vector<bool> next(reached.size());
    for (std::size_t count = 0; count < reached.size(); ++count) {
      next[count] = part == "#"
                        ? reached[count] || (count > 0 && next[count - 1])
                        : count > 0 && reached[count - 1] && (part == "*" || part == words[count - 1]);
    }
    reached = std::move(next);
  }
  return reached.back();
}

/// A policy with a key that the queue's type lacks does not match it at all. From each type's `capabilities`.
bool type_supports(const std::string& type, const Definition& settings) {
  constexpr auto kOfStreams =
      syntax::words("max-age", "stream-max-segment-size-bytes", "initial-cluster-size");
  constexpr auto kNotForClassic =
      syntax::words("delivery-limit", "dead-letter-strategy", "max-in-memory-length", "max-in-memory-bytes",
                    "target-group-size");
  constexpr auto kNotForQuorum =
      syntax::words("max-priority", "queue-mode", "ha-mode", "ha-params", "ha-sync-mode",
                    "ha-promote-on-shutdown", "ha-promote-on-failure", "queue-master-locator");
  const auto items = settings.items();
  return std::none_of(items.begin(), items.end(), [&](const auto& item) {
    return is_among(item.key(), kOfStreams) ||
           (type == "quorum" ? is_among(item.key(), kNotForQuorum) : is_among(item.key(), kNotForClassic));
  });
}

/// A negative limit is none.
bool is_lower_limit(const Definition& one, const Definition& other) {
  const auto rank = [](const Definition& limit) { return limit < 0 ? INFINITY : limit.get<double>(); };
  return one.is_number() && other.is_number() && rank(one) < rank(other);
}

struct Policy {
  std::string name;
  const Definition* settings;
  std::string target;
  double priority;
  std::regex pattern;
  std::regex_constants::match_flag_type where;

  [[nodiscard]] bool applies_to(const std::string& queue, const std::string& type) const {
    return (target == "all" || target == "queues" || target == type + "_queues") &&
           std::regex_search(queue, pattern, where);
  }
};

Policy read_policy(const Definition& policy) {
  const auto pattern = policy.at("pattern").get<std::string>();
  // The library would try even an anchored pattern at every place in the name.
  const bool is_anchored = pattern.starts_with('^') && pattern.find('|') == std::string::npos;
  try {
    if (pattern.size() <= limits::kNameBytes * 4) {
      return {policy.value("name", ""),
              &policy.at("definition"),
              policy.value("apply-to", "all"),
              parse_number(to_text(setting_from(policy.value("priority", Definition{})))).value_or(0),
              std::regex{pattern, kPolicySyntax},
              is_anchored ? std::regex_constants::match_continuous : std::regex_constants::match_default};
    }
  } catch (const std::regex_error&) {  // NOLINT(bugprone-empty-catch): refused below.
  }
  throw InputError{fmt::format("the pattern {} of a policy cannot be read", excerpt(pattern)),
                   "write it as a plainer regular expression in a copy of the file"};
}

/// The queues, exchanges, bindings and policies of one virtual host.
class VirtualHost {
 public:
  VirtualHost(Definition definitions, std::string name)
      : definitions_(std::move(definitions)), name_(std::move(name)) {
    for (const Definition* exchange : own("exchanges")) {
      exchange_types_[exchange->at("name")] = exchange->value("type", "direct");
      if (const Definition::json_pointer other{"/arguments/alternate-exchange"}; exchange->contains(other))
        alternates_[exchange->at("name")] = exchange->at(other);
    }
    for (const Definition* binding : own("bindings")) {
      bindings_from_[binding->at("source")].emplace(binding->value("routing_key", ""), binding);
      if (binding->value("destination_type", "queue") == "queue")
        bindings_to_.emplace(binding->at("destination"), binding);
    }
    for (const Definition* policy : own("policies")) policies_.push_back(read_policy(*policy));
    for (const Definition* parameter : own("parameters")) {
      if (parameter->value("component", "") != "operator_policy") continue;
      operator_policies_.push_back(read_policy(parameter->at("value")));
      operator_policies_.back().name = parameter->value("name", "");
    }
    for (auto* policies : {&policies_, &operator_policies_})
      std::ranges::stable_sort(*policies, std::greater{}, &Policy::priority);
    for (const Definition* host : own("vhosts")) {
      if (host->value("name", "") == name_) read_default_type(*host);
    }
    read_default_type(definitions_);  // An export of one vhost has it at the top.
    for (const Definition* queue : own("queues")) names_.insert(queue->at("name").get<std::string>());
  }

  void read(SystemFacts& facts) const {
    for (const Definition* queue : own("queues")) {
      const auto name = queue->at("name").get<std::string>();
      if (!is_plumbing(name)) facts.queues[name] = read_queue(name, *queue);
    }
  }

  /// One that a client declares with these keys of a scenario.
  [[nodiscard]] QueueFacts declare(const std::string& name, const Value& keys) const {
    return read_queue(name, Definition(as_json(keys)));
  }

 private:
  using Bindings = std::multimap<std::string, const Definition*>;

  void read_default_type(const Definition& host) {
    for (const char* place : {"/default_queue_type", "/metadata/default_queue_type"}) {
      const Definition::json_pointer type{place};
      if (host.contains(type) && host[type].is_string() && host[type] != "undefined")
        default_type_ = host[type];
    }
  }

  [[nodiscard]] std::vector<const Definition*> own(const char* list) const {
    std::vector<const Definition*> items;
    if (!definitions_.contains(list)) return items;
    for (const Definition& item : definitions_[list]) {
      if (item.value("vhost", name_) == name_) items.push_back(&item);
    }
    return items;
  }

  /// Of the policies that match, only the one with the highest priority applies.
  static Definition first_match(const std::vector<Policy>& policies, const std::string& queue,
                                const std::string& type, std::vector<std::string>& notes) {
    for (const Policy& policy : policies) {
      if (!policy.applies_to(queue, type)) continue;
      if (type_supports(type, *policy.settings)) return *policy.settings;
      notes.push_back(fmt::format(
          "RabbitMQ does not apply the policy {} to {} at all, since it has a key that a {} queue lacks",
          excerpt(policy.name), excerpt(queue), type));
    }
    return Definition::object();
  }

  /// An operator's policy caps the user's limits, and outranks its other keys.
  [[nodiscard]] Definition policy_for(const std::string& queue, const std::string& type,
                                      std::vector<std::string>& notes) const {
    Definition policy = first_match(policies_, queue, type, notes);
    const Definition imposed = first_match(operator_policies_, queue, type, notes);
    for (const auto& [key, value] : imposed.items()) {
      if (!policy.contains(key) || !is_lower_limit(policy[key], value)) policy[key] = value;
    }
    return policy;
  }

  /// Of two limits the lower holds. Otherwise the queue's argument does, but for a quorum queue's overflow.
  static void apply_policy(const Definition& policy, bool is_quorum, Definition& arguments) {
    for (const auto& [name, value] : policy.items()) {
      const std::string key = "x-" + name;
      if (name == "max-priority" || name == "single-active-consumer" || name == "queue-type" ||
          name.starts_with("ha-") || name == "target-group-size")
        continue;
      const bool is_lower = arguments.contains(key) && is_lower_limit(value, arguments[key]);
      if (!arguments.contains(key) || is_lower || (is_quorum && name == "overflow")) arguments[key] = value;
    }
  }

  [[nodiscard]] std::vector<const Definition*> bindings_that_take(const std::string& exchange,
                                                                  const std::string& key) const {
    const auto bound = bindings_from_.find(exchange);
    if (bound == bindings_from_.end()) return {};
    const auto declared = exchange_types_.find(exchange);
    // An export leaves out amq.topic and its like.
    const std::string type =
        declared != exchange_types_.end() ? declared->second : exchange.substr(exchange.find('.') + 1);
    const bool is_direct = type != "fanout" && type != "headers" && type != "topic";
    std::vector<const Definition*> bindings;
    for (auto [entry, end] = is_direct ? bound->second.equal_range(key)
                                       : std::pair{bound->second.begin(), bound->second.end()};
         entry != end; ++entry) {
      if (type != "topic" || topic_matches(entry->first, key)) bindings.push_back(entry->second);
    }
    return bindings;
  }

  [[nodiscard]] std::set<std::string> route(const std::string& exchange, const std::string& key) const {
    if (exchange.empty()) return names_.contains(key) ? std::set{key} : std::set<std::string>{};
    std::set<std::string> queues;
    std::set<std::string> seen{exchange};
    for (std::vector<std::string> open{exchange}; !open.empty();) {
      const std::string source = std::move(open.back());
      open.pop_back();
      const std::vector<const Definition*> bindings = bindings_that_take(source, key);
      if (const auto other = alternates_.find(source);
          bindings.empty() && other != alternates_.end() && seen.insert(other->second).second)
        open.push_back(other->second);
      for (const Definition* binding : bindings) {
        const auto destination = binding->at("destination").get<std::string>();
        if (binding->value("destination_type", "queue") == "queue") {
          if (names_.contains(destination)) queues.insert(destination);
        } else if (seen.insert(destination).second) {
          open.push_back(destination);
        }
      }
    }
    return queues;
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
      for (auto [entry, end] = bindings_to_.equal_range(name); entry != end; ++entry)
        keys.insert(entry->second->value("routing_key", ""));
      keys.insert(name);
    }

    std::set<std::string> targets;
    for (const std::string& key : keys) targets.merge(route(exchange, key));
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
    if (definition.value("auto_delete", false)) {
      queue.keys.emplace("auto_delete", true);  // So that the scenario is refused at this line.
      queue.notes.push_back(
          fmt::format("{} is deleted with its messages when its last consumer leaves, which is not modelled",
                      excerpt(name)));
    }
    apply_policy(policy_for(name, type, queue.notes), type == "quorum", arguments);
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
    for (auto [entry, end] = bindings_to_.equal_range(name); type == "quorum" && entry != end; ++entry) {
      const auto exchange = exchange_types_.find(entry->second->at("source"));
      if (exchange != exchange_types_.end() && exchange->second == "topic" && !is_plumbing(exchange->first))
        queue.keys.emplace("exchange_type", "topic");
    }
    return queue;
  }

  Definition definitions_;
  std::string name_;
  std::string default_type_ = "classic";
  std::map<std::string, std::string> alternates_;  // Where an exchange sends what no binding takes.
  std::set<std::string> names_;
  std::map<std::string, std::string> exchange_types_;
  std::map<std::string, Bindings> bindings_from_;  // By exchange, and then by routing key.
  Bindings bindings_to_;                           // By queue.
  std::vector<Policy> policies_;
  std::vector<Policy> operator_policies_;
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
  facts.note("an export does not hold consumer_timeout; if rabbitmq.conf sets it, add it under [broker]");
}

}  // namespace acksim::validation
