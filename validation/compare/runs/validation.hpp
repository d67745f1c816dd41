#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/scenario/document.hpp"
#include "study/metrics/metric.hpp"
#include "study/trace/attempts.hpp"

namespace acksim::validation {

enum class Verdict : std::uint8_t { Agrees, Disagrees, TooLittleData };
enum class Judgement : std::uint8_t { Agrees, Differs, NotJudged };

/// "agrees", "disagrees", "too little data"; "agrees", "differs", "not judged".
std::string_view name_of(Verdict verdict);
std::string_view name_of(Judgement judgement);

/// Both ends are NaN where there is no sample.
struct Range {
  double low = 0;
  double high = 0;
};

/// One metric, predicted and measured. Times are in seconds.
struct Figure {
  std::string name;  // "executions", "latency_p95", "tasks.job.latency_p95", "split.1" (the busiest worker)
  Unit unit = Unit::Count;
  double predicted = 0;          // What `run` gives.
  Range expected;                // What the scenario's own runs lie in. A value outside it differs.
  std::vector<double> measured;  // Of each real run.
  double unrecorded = 0;    // Messages whose ending no record tells, which may add to the measured count.
  std::size_t outside = 0;  // Real runs.
  Judgement judgement = Judgement::NotJudged;
};

/// One comparison that is more than a figure.
struct Check {
  std::string name;  // "histories", "order", "starts", "depths", "replay", "other_settings", ...
  Judgement judgement = Judgement::NotJudged;
  std::string detail;
};

/// A distribution, as the times below which each of `shares` of its samples lie.
struct Curve {
  std::string name;  // "latency", "wait", "duration"
  std::vector<double> shares;
  std::vector<double> predicted;
  std::vector<Range> expected;
  std::vector<std::vector<double>> measured;  // Of each real run.
  double distance = 0;                        // Kolmogorov-Smirnov, of the nearest real run.
  std::string detail;                         // The quantile that differs, if one does.
  Judgement judgement = Judgement::NotJudged;
};

/// The first place where a real run leaves the prediction.
struct Divergence {
  std::string run;
  std::uint32_t message = 0;
  Time time{};
  std::string sentence;
};

/// What the records show to be otherwise, or a nearby scenario with which they agree.
struct Cause {
  std::string kind;  // "prefetch", "ack", "workers", "concurrency", "durations", "network_delay", ...
  std::vector<Parameter> changes;  // As `--set` takes them.
  std::string sentence;            // "the run behaves like prefetch 10, not 1"
  bool explains = false;           // With the changes, the verdict is "agrees".
};

/// A real run, and the simulation most like it. Ids index the scenario's lists, but measured workers their
/// own.
struct Timelines {
  Scenario scenario;  // With the noise of that simulation.
  std::int64_t replication = 1;
  bool is_replay = false;  // It has the workload that the run really had.
  std::string run;
  std::vector<Attempt> predicted;
  std::vector<Attempt> measured;
  std::vector<std::string> measured_workers;
};

/// One cell of a scenario, held against its measurements.
struct Validation {
  std::string name;    // The cell's, or the folder of a recording.
  std::string format;  // Of the measurements.
  Verdict verdict = Verdict::TooLittleData;
  std::string reason;             // Of the verdict, in a clause.
  std::vector<std::string> runs;  // The names of the real runs.
  std::int64_t replications = 0;  // Simulations that it took.
  double false_alarms = 0;        // At most about this share of the scenario's own runs would disagree.
  std::vector<Figure> counts;
  std::vector<Figure> figures;
  std::vector<Check> checks;
  std::vector<Curve> curves;
  std::optional<Divergence> divergence;
  std::vector<Cause> causes;            // The likeliest first.
  std::vector<std::string> absent;      // Columns that the measurements lack.
  std::vector<std::string> not_judged;  // Each says what, and why.
  std::vector<std::string> warnings;    // Clock skew, missing records, what the reader noticed.
  std::optional<Timelines> timelines;   // Not kept for a folder of recordings.
};

}  // namespace acksim::validation
