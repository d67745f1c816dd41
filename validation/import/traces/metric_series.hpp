#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "validation/import/source.hpp"

// Prometheus's text and JSON and Grafana's CSV, under the names of celery-exporter and RabbitMQ's plugin.
namespace acksim::validation {

/// The counts of arrivals come first, from the best.
enum class Meaning : std::uint8_t {
  Sent,
  Published,  // To a queue, whatever the task.
  Received,
  Started,
  Succeeded,
  Failed,
  Retried,
  RuntimeBucket,
  RuntimeSum,
  Ready,
  Unacked,
};

struct MetricSeries {
  Meaning meaning{};
  std::string metric;  // Empty where a query has dropped the name, so that the values may be rates.
  std::string task;    // Each is empty if no label tells.
  std::string queue;
  std::string file;                 // The first that has it.
  std::string counted;              // Its labels, but for those that only say where it was scraped.
  std::string scraped;              // Those.
  double bound = 0;                 // Of a bucket, in seconds.
  std::map<double, double> points;  // By epoch time.
  std::optional<double> untimed;    // From a scrape, which does not say when it was made.
};

/// By name and labels, so that several files can continue one series.
using AllSeries = std::map<std::string, MetricSeries>;

/// By the file's opening and its name.
bool has_metrics(const Source& source);
/// Passes over the metrics that tell nothing of a queue or its tasks.
void read_metrics(const Source& source, const ReadOptions& options, AllSeries& all);

}  // namespace acksim::validation
