#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "app/cli/command.hpp"
#include "validation/import/measurements.hpp"

namespace acksim::cli {

/// What every command that reads measurements takes.
class MeasurementOptions {
 public:
  /// The files as a positional argument, then the command's own options, then those for reading a table.
  std::vector<Option> around(Option files, std::vector<Option> own);

  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  [[nodiscard]] validation::ReadOptions read_options() const;

 private:
  std::vector<std::string> files_;
  validation::ReadOptions options_;
  std::string dates_;
};

}  // namespace acksim::cli
