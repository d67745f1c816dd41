#pragma once

#include <map>
#include <regex>
#include <set>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "validation/import/settings/system.hpp"

// The parts of RabbitMQ's definitions export.
namespace acksim::validation {

using Definition = nlohmann::json;

inline Value setting_from(const Definition& json) { return plain_setting(value_from_json(json, "")); }

/// Celery's own queues for events, remote control and delays, and those that a broker names.
inline bool is_plumbing(std::string_view name) {
  return name.starts_with("celeryev.") || name.ends_with(".pidbox") || name.starts_with("celery_delayed_") ||
         name.starts_with("amq.gen");
}

/// An export, and the virtual host that is read from it.
struct Export {
  Definition definitions;
  std::string vhost;

  [[nodiscard]] std::vector<const Definition*> own(const char* list) const {
    std::vector<const Definition*> items;
    if (!definitions.contains(list)) return items;
    for (const Definition& item : definitions[list]) {
      if (item.value("vhost", vhost) == vhost) items.push_back(&item);
    }
    return items;
  }
};

struct Policy {
  std::string name;
  const Definition* settings;
  std::string target;
  double priority;
  std::regex pattern;
  std::regex_constants::match_flag_type where;
};

/// The users' and the operators'. The export must outlive it.
class Policies {
 public:
  explicit Policies(const Export& source);

  /// Adds what they set for this queue to its arguments.
  void apply(const std::string& queue, const std::string& type, Definition& arguments,
             std::vector<std::string>& notes) const;

 private:
  std::vector<Policy> policies_;
  std::vector<Policy> operator_policies_;
};

/// With their bindings. The export must outlive it.
class Exchanges {
 public:
  explicit Exchanges(const Export& source);

  /// The queues that a message reaches.
  [[nodiscard]] std::set<std::string> route(const std::string& exchange, const std::string& key) const;
  [[nodiscard]] std::set<std::string> keys_that_reach(const std::string& queue) const;
  [[nodiscard]] bool is_bound_by_topic(const std::string& queue) const;

 private:
  using Bindings = std::multimap<std::string, const Definition*>;

  [[nodiscard]] std::vector<const Definition*> bindings_that_take(const std::string& exchange,
                                                                  const std::string& key) const;

  std::set<std::string> queues_;
  std::map<std::string, std::string> types_;
  std::map<std::string, std::string> alternates_;  // Where an exchange sends what no binding takes.
  std::map<std::string, Bindings> bindings_from_;  // By exchange, and then by routing key.
  Bindings bindings_to_;                           // By queue.
};

}  // namespace acksim::validation
