#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "validation/import/settings/broker_export.hpp"

namespace acksim::validation {
namespace {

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

}  // namespace

Exchanges::Exchanges(const Export& source) {
  for (const Definition* queue : source.own("queues")) queues_.insert(queue->at("name").get<std::string>());
  for (const Definition* exchange : source.own("exchanges")) {
    types_[exchange->at("name")] = exchange->value("type", "direct");
    if (const Definition::json_pointer other{"/arguments/alternate-exchange"}; exchange->contains(other))
      alternates_[exchange->at("name")] = exchange->at(other);
  }
  for (const Definition* binding : source.own("bindings")) {
    bindings_from_[binding->at("source")].emplace(binding->value("routing_key", ""), binding);
    if (binding->value("destination_type", "queue") == "queue")
      bindings_to_.emplace(binding->at("destination"), binding);
  }
}

std::set<std::string> Exchanges::keys_that_reach(const std::string& queue) const {
  std::set<std::string> keys;
  for (auto [entry, end] = bindings_to_.equal_range(queue); entry != end; ++entry)
    keys.insert(entry->second->value("routing_key", ""));
  return keys;
}

bool Exchanges::is_bound_by_topic(const std::string& queue) const {
  const auto [begin, end] = bindings_to_.equal_range(queue);
  return std::any_of(begin, end, [&](const auto& entry) {
    const auto exchange = types_.find(entry.second->at("source"));
    return exchange != types_.end() && exchange->second == "topic" && !is_plumbing(exchange->first);
  });
}

std::vector<const Definition*> Exchanges::bindings_that_take(const std::string& exchange,
                                                             const std::string& key) const {
  const auto bound = bindings_from_.find(exchange);
  if (bound == bindings_from_.end()) return {};
  const auto declared = types_.find(exchange);
  // An export leaves out amq.topic and its like.
  const std::string type =
      declared != types_.end() ? declared->second : exchange.substr(exchange.find('.') + 1);
  const bool is_direct = type != "fanout" && type != "headers" && type != "topic";
  std::vector<const Definition*> bindings;
  for (auto [entry, end] = is_direct ? bound->second.equal_range(key)
                                     : std::pair{bound->second.begin(), bound->second.end()};
       entry != end; ++entry) {
    if (type != "topic" || topic_matches(entry->first, key)) bindings.push_back(entry->second);
  }
  return bindings;
}

std::set<std::string> Exchanges::route(const std::string& exchange, const std::string& key) const {
  if (exchange.empty()) return queues_.contains(key) ? std::set{key} : std::set<std::string>{};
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
        if (queues_.contains(destination)) queues.insert(destination);
      } else if (seen.insert(destination).second) {
        open.push_back(destination);
      }
    }
  }
  return queues;
}

}  // namespace acksim::validation
