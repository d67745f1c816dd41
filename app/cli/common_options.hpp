#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "app/cli/command.hpp"
#include "models/scenario/document.hpp"
#include "study/text/fields.hpp"

namespace acksim::cli {

class Console;

/// What every command that reads a scenario takes.
class CommonOptions {
 public:
  /// SCENARIO, then the command's own options, then --set, --seed, --replications, --jobs and --format.
  /// `more_formats` are accepted beside table, json and csv.
  std::vector<Option> around(std::vector<Option> own, const std::vector<std::string>& more_formats = {});

  /// The scenario with the overrides in force. Its `notes()` are for the command to pass on.
  [[nodiscard]] Document load() const;
  /// The same, and tells its notes on settings.
  [[nodiscard]] Document load(Console& console) const;

  [[nodiscard]] const std::string& scenario() const { return scenario_; }
  [[nodiscard]] const std::vector<std::string>& overrides() const { return overrides_; }
  [[nodiscard]] std::optional<std::int64_t> seed() const { return seed_; }
  [[nodiscard]] std::optional<std::int64_t> replications() const { return replications_; }
  [[nodiscard]] std::size_t jobs() const;

  /// Table for a format that only one command knows. `format_name` tells those apart, and is empty if none
  /// was
  /// given.
  [[nodiscard]] text::Format format() const;
  [[nodiscard]] const std::string& format_name() const { return format_; }

 private:
  std::string scenario_;
  std::vector<std::string> overrides_;
  std::optional<std::int64_t> seed_;
  std::optional<std::int64_t> replications_;
  std::optional<std::int64_t> jobs_;
  std::string format_;
};

}  // namespace acksim::cli
