#include "study/run/metric_set.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "models/formats/input_error.hpp"
#include "models/formats/suggest.hpp"
#include "study/text/fields.hpp"

namespace acksim {
namespace {

/// Bounds the cache to a few megabytes, however many different cells a sweep has.
constexpr std::size_t kMostNamesHeld = 100'000;

/// Scenarios with the same signature have the same metric names.
std::string signature_of(const Scenario& scenario) {
  std::string signature;
  const auto add = [&](const auto& named) {
    for (const auto& item : named) signature.append(item.name).push_back('\0');
    signature.push_back('\1');
  };
  add(scenario.tasks);
  add(scenario.queues);
  add(scenario.workers);
  add(scenario.workflows);
  add(scenario.groups);
  add(scenario.resources);
  if (scenario.over_time) add(scenario.over_time->times_beyond);
  for (const Task& task : scenario.tasks) signature.push_back(task.lock ? 'L' : '-');
  return signature;
}

}  // namespace

std::optional<std::size_t> MetricSet::find(std::string_view name) const {
  const auto found = std::ranges::find(names, name, &MetricName::name);
  if (found == names.end() || name.empty()) return std::nullopt;
  return static_cast<std::size_t>(found - names.begin());
}

std::size_t MetricSet::index_of(std::string_view name) const {
  if (const auto index = find(name)) return *index;
  std::vector<std::string_view> known;
  known.reserve(names.size());
  for (const MetricName& metric : names) known.emplace_back(metric.name);
  const auto guess = nearest(name, known);
  throw InputError{fmt::format("there is no metric {}", excerpt(name)),
                   guess ? fmt::format("did you mean {}?", excerpt(*guess))
                         : "use a name such as lost, latency_p95, tasks.NAME.wait_max or workers.NAME.busy; "
                           "--format csv shows them all"};
}

std::size_t MetricSet::index_of(std::string_view name, const Bound& bound) const {
  const std::size_t index = index_of(name);
  const Unit unit = names[index].unit;
  if (suits(bound, unit)) return index;
  struct Advice {
    std::string_view kind;
    std::string_view example;
  };
  constexpr std::array kByUnit{Advice{"a count", R"(0 or "<5")"}, Advice{"a time", R"("<2s" or "<=500ms")"},
                               Advice{"a rate", R"(">10/s")"}, Advice{"a share", R"("<80%")"},
                               Advice{"a plain number", R"("<100")"}};
  const Advice advice = kByUnit.at(static_cast<std::size_t>(unit));
  throw InputError{fmt::format("{} is {}, which {} is not", name, advice.kind, excerpt(bound.text)),
                   fmt::format("write it like {}", advice.example)};
}

bool suits(const Bound& bound, Unit unit) {
  const bool plain = bound.dimension == Dimension::Plain;
  const auto needs_no_unit = [](double end) { return end == 0 || std::isinf(end); };
  switch (unit) {
    case Unit::Seconds:
      return bound.dimension == Dimension::Seconds ||
             (plain && needs_no_unit(bound.low) && needs_no_unit(bound.high));
    case Unit::PerSecond: return plain || bound.dimension == Dimension::PerSecond;
    case Unit::Share: return plain || bound.dimension == Dimension::Share;
    case Unit::Count:
    case Unit::Amount: break;
  }
  return plain;
}

bool matches(std::string_view pattern, std::string_view name) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == name;
  if (!name.starts_with(pattern.substr(0, star))) return false;
  name.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  for (std::size_t next = 0; (next = pattern.find('*')) != std::string_view::npos;
       pattern.remove_prefix(next + 1)) {
    const std::size_t found = name.find(pattern.substr(0, next));
    if (found == std::string_view::npos) return false;
    name.remove_prefix(found + next);
  }
  return name.ends_with(pattern);
}

std::vector<std::string_view> split_trimmed(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    parts.push_back(trimmed(text.substr(begin, end - begin)));
    begin = end + 1;
  }
  return parts;
}

std::vector<std::string> parse_patterns(std::string_view list) {
  std::vector<std::string> patterns;
  for (const std::string_view part : split_trimmed(list, ',')) {
    if (!part.empty()) patterns.emplace_back(part);
  }
  return patterns;
}

MetricSet metric_set(const Scenario& scenario, std::span<const std::string> patterns) {
  MetricSet set{.names = metric_names(scenario)};
  set.quoted.reserve(set.names.size());
  for (const MetricName& metric : set.names) set.quoted.push_back(text::json_text(metric.name));
  const std::array<std::string, 1> all{"*"};
  std::vector<bool> taken(set.names.size());
  for (const std::string& pattern : patterns.empty() ? std::span{all} : patterns) {
    for (std::size_t i = 0; i < set.names.size(); ++i) {
      if (taken[i] || set.names[i].name.empty() || !matches(pattern, set.names[i].name)) continue;
      taken[i] = true;
      set.shown.push_back(i);
    }
  }
  return set;
}

std::shared_ptr<const MetricSet> MetricSets::of(const Scenario& scenario) {
  std::string signature = signature_of(scenario);
  {
    const std::scoped_lock lock{mutex_};
    if (const auto found = known_.find(signature); found != known_.end()) return found->second;
  }
  auto set = std::make_shared<const MetricSet>(metric_set(scenario, patterns_));
  const std::scoped_lock lock{mutex_};
  if (names_held_ > kMostNamesHeld) {
    known_.clear();
    names_held_ = 0;
  }
  names_held_ += set->names.size();
  known_.emplace(std::move(signature), set);
  return set;
}

}  // namespace acksim
