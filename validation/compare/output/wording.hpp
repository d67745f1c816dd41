#pragma once

#include <string>
#include <vector>

#include "validation/compare/runs/validation.hpp"

// A validation in words, for the terminal and for the page. Nothing is wrapped or escaped here.
namespace acksim::validation {

using Rows = std::vector<std::vector<std::string>>;

struct Statement {
  std::string label;  // "Verdict", "Likeliest cause", "Not judged"
  std::string text;
  std::string advice;  // A line that is to be copied whole, such as the `--set` that agrees. May be empty.
};

Range measured_range(const Figure& figure);

/// A count that is zero all round says nothing, unless it is one of the three that people confuse.
bool is_worth_a_row(const Figure& figure);

/// For people: "latency p95 of charge" for "tasks.charge.latency_p95".
std::string label_of(const std::string& name);

/// What was held against what.
std::string heading_of(const Validation& validation);

/// Label, predicted, expected range, measured, judgement. An empty row parts the counts from the times.
Rows figure_rows(const Validation& validation);

/// Label, judgement, detail: of the checks and the distributions.
Rows check_rows(const Validation& validation);

/// Absent columns, what was not judged, and warnings.
std::vector<Statement> caveats(const Validation& validation);

/// The verdict; on disagreement also the first difference and the causes.
std::vector<Statement> conclusion(const Validation& validation);

}  // namespace acksim::validation
