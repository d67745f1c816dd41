#pragma once

#include <atomic>
#include <filesystem>
#include <string>
#include <vector>

#include "models/scenario/document.hpp"
#include "study/metrics/metric.hpp"
#include "study/text/fields.hpp"
#include "validation/import/measurements.hpp"

namespace acksim::validation {

struct CalibrateOptions {
  std::string cell;  // Which case was run; as for `validate`.
};

/// One setting, before and after.
struct Fitted {
  std::string path;  // "tasks.job.duration", "timing.job_gap", "broker.network_delay"
  std::string stated;
  std::string fitted;
  std::string basis;  // What in the measurements it rests on.
};

/// A figure of measurements that a fit did not see. Times are in seconds.
struct HeldOutError {
  std::string held_out;  // "run 3", "the second half"
  std::string metric;
  Unit unit = Unit::Seconds;
  double measured = 0;
  double stated = 0;  // By the scenario as it was.
  double calibrated = 0;
};

struct Calibration {
  Document scenario;  // With the fitted settings; its cases stay.
  std::vector<Fitted> settings;
  std::vector<HeldOutError> errors;
  std::vector<std::string> notes;
};

Calibration calibrate(const Document& stated, const Measurements& measurements,
                      const CalibrateOptions& options = {}, const std::atomic<bool>* interrupt = nullptr);

/// The calibrated scenario as a file to be saved in `folder`, under its report as a comment.
std::string to_toml(const Calibration& calibration, const std::filesystem::path& folder = {});

/// The JSON also holds the text of the scenario.
std::string render(const Calibration& calibration, text::Format format);

}  // namespace acksim::validation
