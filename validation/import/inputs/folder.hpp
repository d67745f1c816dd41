#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace acksim::validation {

/// The files that were named, and those of the folders that were.
struct InputFiles {
  std::vector<std::filesystem::path> files;
  std::vector<std::string> notes;  // They name each file of a folder that is not read.
};

enum class Wanted : std::uint8_t { Everything, Measurements };

/// A folder stands for every file in it and below it that acksim knows. Of several kinds of trace it gives
/// the one that shows most, so that no execution counts twice.
InputFiles expand_folders(std::span<const std::filesystem::path> paths, Wanted wanted);

}  // namespace acksim::validation
