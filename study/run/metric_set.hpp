#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/formats/quantity.hpp"
#include "study/metrics/metric.hpp"

namespace acksim {

/// The names of a cell's values. Cells with the same tasks, queues and workers share one set.
struct MetricSet {
  std::vector<MetricName> names;    // By `MetricLayout`.
  std::vector<std::string> quoted;  // The same names as JSON strings.
  std::vector<std::size_t> shown;   // Those that the caller asked for, in that order, as indices.

  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;

  /// Throws an InputError that offers the nearest name.
  [[nodiscard]] std::size_t index_of(std::string_view name) const;

  /// Also refuses a bound in the wrong unit, such as lost < 2s.
  [[nodiscard]] std::size_t index_of(std::string_view name, const Bound& bound) const;
};

/// Whether a bound has the unit of such a metric, or can do without.
bool suits(const Bound& bound, Unit unit);

/// In a pattern, * stands for any text.
bool matches(std::string_view pattern, std::string_view name);

/// What stands between the separators, without spaces around it. Parts may be empty.
std::vector<std::string_view> split_trimmed(std::string_view text, char separator);

/// "lost, latency_*" as its parts.
std::vector<std::string> parse_patterns(std::string_view list);

/// Without patterns, every metric is shown.
MetricSet metric_set(const Scenario& scenario, std::span<const std::string> patterns = {});

/// Makes each set once, for any number of threads.
class MetricSets {
 public:
  explicit MetricSets(std::vector<std::string> patterns = {}) : patterns_(std::move(patterns)) {}
  std::shared_ptr<const MetricSet> of(const Scenario& scenario);

 private:
  std::vector<std::string> patterns_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const MetricSet>> known_;
  std::size_t names_held_ = 0;
};

}  // namespace acksim
