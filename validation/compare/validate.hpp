#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "models/scenario/document.hpp"
#include "study/text/fields.hpp"
#include "validation/compare/runs/validation.hpp"
#include "validation/import/measurements.hpp"

namespace acksim::validation {

struct ValidateOptions {
  std::string cell;               // Which case was run. Not needed if there is one, or the table says.
  std::int64_t replications = 0;  // The most to simulate. 0: 399, and fewer for a large run.
  std::size_t jobs = 1;           // For a folder of recordings.
};

/// One result for each cell that the measurements hold.
std::vector<Validation> validate(const Document& scenario, const Measurements& measurements,
                                 const ValidateOptions& options = {},
                                 const std::atomic<bool>* interrupt = nullptr);

/// The files of both, which no output may replace.
std::vector<std::filesystem::path> input_files(const Document& scenario, const Measurements& measurements);

/// Disagrees if one does; else too little data if one has.
Verdict overall(std::span<const Validation> validations);

/// As a table, one validation is shown in full, and several get a line each.
std::string render(std::span<const Validation> validations, text::Format format);

}  // namespace acksim::validation
