#include <algorithm>

#include <fmt/format.h>

#include "models/formats/limits.hpp"
#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"
#include "validation/import/settings/broker_export.hpp"

namespace acksim::validation {
namespace {

// By default libstdc++ backtracks, and takes years over a pattern such as (a*)*b. libc++ gives up by itself.
#ifdef __GLIBCXX__
constexpr auto kPolicySyntax = std::regex::ECMAScript | std::regex_constants::__polynomial;
#else
constexpr auto kPolicySyntax = std::regex::ECMAScript;
#endif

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

bool applies_to(const Policy& policy, const std::string& queue, const std::string& type) {
  return (policy.target == "all" || policy.target == "queues" || policy.target == type + "_queues") &&
         std::regex_search(queue, policy.pattern, policy.where);
}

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

/// Of the policies that match, only the one with the highest priority applies.
Definition first_match(const std::vector<Policy>& policies, const std::string& queue, const std::string& type,
                       std::vector<std::string>& notes) {
  for (const Policy& policy : policies) {
    if (!applies_to(policy, queue, type)) continue;
    if (type_supports(type, *policy.settings)) return *policy.settings;
    notes.push_back(fmt::format(
        "RabbitMQ does not apply the policy {} to {} at all, since it has a key that a {} queue lacks",
        excerpt(policy.name), excerpt(queue), type));
  }
  return Definition::object();
}

}  // namespace

Policies::Policies(const Export& source) {
  for (const Definition* policy : source.own("policies")) policies_.push_back(read_policy(*policy));
  for (const Definition* parameter : source.own("parameters")) {
    if (parameter->value("component", "") != "operator_policy") continue;
    operator_policies_.push_back(read_policy(parameter->at("value")));
    operator_policies_.back().name = parameter->value("name", "");
  }
  for (auto* policies : {&policies_, &operator_policies_})
    std::ranges::stable_sort(*policies, std::greater{}, &Policy::priority);
}

void Policies::apply(const std::string& queue, const std::string& type, Definition& arguments,
                     std::vector<std::string>& notes) const {
  // An operator's policy caps the user's limits, and outranks its other keys.
  Definition policy = first_match(policies_, queue, type, notes);
  const Definition imposed = first_match(operator_policies_, queue, type, notes);
  for (const auto& [key, value] : imposed.items()) {
    if (!policy.contains(key) || !is_lower_limit(policy[key], value)) policy[key] = value;
  }
  // Of two limits the lower holds. Otherwise the queue's argument does, but for a quorum queue's overflow.
  for (const auto& [name, value] : policy.items()) {
    const std::string key = "x-" + name;
    if (name == "max-priority" || name == "single-active-consumer" || name == "queue-type" ||
        name.starts_with("ha-") || name == "target-group-size")
      continue;
    const bool is_lower = arguments.contains(key) && is_lower_limit(value, arguments[key]);
    if (!arguments.contains(key) || is_lower || (type == "quorum" && name == "overflow"))
      arguments[key] = value;
  }
}

}  // namespace acksim::validation
