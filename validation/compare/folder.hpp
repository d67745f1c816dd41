#pragma once

#include "validation/compare/validate.hpp"

// A folder of recordings, such as the lab writes.
namespace acksim::validation {

/// Every folder at or below this one that holds a scenario.toml and an attempts.csv, in order of name.
std::vector<Validation> validate_folder(const std::filesystem::path& folder,
                                        std::span<const Parameter> overrides, const ReadOptions& read,
                                        const ValidateOptions& options = {},
                                        const std::atomic<bool>* interrupt = nullptr);

/// The scenarios and tables below a folder, which a report must not replace.
std::vector<std::filesystem::path> recorded_files(const std::filesystem::path& folder);

}  // namespace acksim::validation
