#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "models/protocol/names.hpp"

namespace acksim::validation {

/// Numbers names in order of appearance.
class NameTable {
 public:
  /// kNone for an empty name.
  std::uint32_t operator()(std::string_view name);
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  std::vector<std::string> release() { return std::move(names_); }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t position = kNone;
  };

  Slot& slot_of(std::uint32_t hash, const auto& is_match);

  std::vector<std::string> names_;
  // Open addressing, since a map of nodes would take a third of the time of importing a million ids.
  std::vector<Slot> slots_ = std::vector<Slot>(16);
  std::uint32_t last_ = kNone;
};

}  // namespace acksim::validation
