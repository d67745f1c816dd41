#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/scenario/document.hpp"

namespace acksim {

/// The settings that tell a document's cells apart, with a value also for the cases that leave one alone.
class ParameterColumns {
 public:
  explicit ParameterColumns(const Document& document);

  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }

  /// What the cell sets, or else what the file says. Null where the setting has its default.
  [[nodiscard]] const Value* value(const Cell& cell, std::size_t column) const;

 private:
  std::vector<std::string> paths_;
  std::vector<std::optional<Value>> of_file_;
};

std::vector<std::string> swept_paths(const Document& document);

/// Shortens a path to its last key if no other of `paths` ends alike: always in a heading, and elsewhere if
/// the key is the real software's own, as under `settings` or `arguments`.
std::string short_label(const std::string& path, const std::vector<std::string>& paths, bool is_heading);

}  // namespace acksim
