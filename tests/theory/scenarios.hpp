#pragma once

#include <string_view>
#include <vector>

#include "models/scenario/document.hpp"

namespace acksim::testing {

/// The text with overrides as `--set` takes them.
inline Document document_with(std::string_view text, const std::vector<std::string>& overrides = {}) {
  Document document = Document::parse(text);
  for (const std::string& assignment : overrides) document.set(assignment);
  return document;
}

inline Scenario scenario_with(std::string_view text, const std::vector<std::string>& overrides = {}) {
  return document_with(text, overrides).cell(0).scenario;
}

/// Poisson arrivals and exponential work, with nothing else taking time.
inline constexpr std::string_view kTextbookQueue = R"(
  timing.overheads = "none"
  queues.jobs = {}
  tasks.job = { count = 200000, arrivals = { poisson = "50/s" }, duration = { exponential = "10ms" } }
  workers.w = { count = 1, prefetch = 1 }
)";

}  // namespace acksim::testing
