#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "study/check/check.hpp"

namespace acksim {

/// A scenario file that `run` replays, with comments on what it shows and on how it differs from its source.
std::string counterexample_file(const Violation& violation);

/// Writes each counterexample into the folder, which it makes if need be, and returns the paths. A file's
/// name is the counterexample's, after the case's number if there are several. Throws OutputError.
std::vector<std::filesystem::path> save_counterexamples(std::span<const CheckReport> reports,
                                                        const std::filesystem::path& folder,
                                                        std::span<const std::filesystem::path> inputs);

}  // namespace acksim
