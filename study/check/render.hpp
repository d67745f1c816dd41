#pragma once

#include <span>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "study/check/check.hpp"
#include "study/text/fields.hpp"

namespace acksim {

/// "holds", "FAILS", "FAILS with 2 faults", "publisher can lose"
std::string verdict_word(const Verdicts& row, Property property);

/// "cleanup", "a, b, c and 20 more"
std::string task_list(std::span<const std::string> tasks);

/// The sentence that introduces the report's cure.
std::string cure_heading(const CheckReport& report);

inline constexpr std::string_view kToleratedHeading = "Losses that do not fail the check";

/// One for each tolerated loss, and then how to make them count.
std::vector<std::string> tolerated_sentences(const CheckReport& report);

/// The sentence that introduces the report's `outage_cure`.
std::string outage_cure_heading(const CheckReport& report);

/// "Passed: ...", "Failed: ..." or "Undecided: ...".
std::string conclusion_of(const CheckReport& report);

nlohmann::ordered_json to_json(std::span<const CheckReport> reports);

/// What `acksim check` prints. The CSV has one row for each kind of fault and property.
std::string render(std::span<const CheckReport> reports, text::Format format = text::Format::Table);

}  // namespace acksim
