#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "models/scenario/document.hpp"
#include "study/text/fields.hpp"
#include "validation/compare/validation.hpp"
#include "validation/import/measurements.hpp"

namespace acksim::validation {

struct ValidateOptions {
  std::string cell;               // Which case was run. Not needed if there is one, or the table says.
  std::int64_t replications = 0;  // Jittered ones. 0: 24, and fewer for a large run.
  bool diagnose = true;           // On disagreement, try nearby scenarios.
  std::size_t jobs = 1;           // For a folder of recordings.
};

/// One result for each cell that the measurements hold.
std::vector<Validation> validate(const Document& scenario, const Measurements& measurements,
                                 const ValidateOptions& options = {},
                                 const std::atomic<bool>* interrupt = nullptr);

/// Every folder at or below this one that holds a scenario.toml and an attempts.csv, in order of name.
std::vector<Validation> validate_folder(const std::filesystem::path& folder,
                                        std::span<const Parameter> overrides = {},
                                        const ValidateOptions& options = {},
                                        const std::atomic<bool>* interrupt = nullptr);

/// The scenarios and tables below a folder, which a report must not replace.
std::vector<std::filesystem::path> recorded_files(const std::filesystem::path& folder);

/// Disagrees if one does; else too little data if one has.
Verdict overall(std::span<const Validation> validations);

/// {"verdict": ..., "validations": [...]}, without the timelines.
nlohmann::ordered_json to_json(std::span<const Validation> validations);

/// As a table, one validation is shown in full, and several get a line each.
std::string render(std::span<const Validation> validations, text::Format format);

}  // namespace acksim::validation
