#pragma once

#include <any>
#include <vector>

namespace acksim {

/// The settings that brokers and frameworks keep in a part of the scenario, at most one struct of each type.
/// Only their own models know those types, so the rest of the code neither names them nor depends on them.
class ModelSettings {
 public:
  /// The defaults, if nothing was set.
  template <class Settings>
  [[nodiscard]] const Settings& get() const {
    static const Settings kDefaults{};
    for (const std::any& held : held_) {
      if (const auto* const found = std::any_cast<Settings>(&held)) return *found;
    }
    return kDefaults;
  }

  template <class Settings>
  Settings& edit() {
    for (std::any& held : held_) {
      if (auto* const found = std::any_cast<Settings>(&held)) return *found;
    }
    return held_.emplace_back().emplace<Settings>();
  }

 private:
  std::vector<std::any> held_;
};

}  // namespace acksim
