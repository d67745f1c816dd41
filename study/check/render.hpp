#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "study/check/check.hpp"
#include "study/text/fields.hpp"

namespace acksim {

/// "holds", "FAILS", "FAILS with 2 faults"
std::string verdict_word(const Verdicts& row, Property property);

/// One sentence: "Passed: ...", "Failed: ..." or "Undecided: ...".
std::string conclusion_of(const CheckReport& report);

nlohmann::ordered_json to_json(std::span<const CheckReport> reports);

/// What `acksim check` prints. The CSV has one row for each kind of fault and property.
std::string render(std::span<const CheckReport> reports, text::Format format = text::Format::Table);

/// A scenario file that `run` replays, with comments on what it shows and on how it differs from its source.
std::string counterexample_file(const Violation& violation);

/// Writes each counterexample into the folder, which it makes if need be, and returns the paths. A file's
/// name is the counterexample's, after the case's number if there are several. Throws OutputError.
std::vector<std::filesystem::path> save_counterexamples(std::span<const CheckReport> reports,
                                                        const std::filesystem::path& folder,
                                                        std::span<const std::filesystem::path> inputs);

}  // namespace acksim
