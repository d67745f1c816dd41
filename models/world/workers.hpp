#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "models/contract/worker_spec.hpp"

namespace acksim {

/// Every worker of a scenario, each as the model of its group's framework.
template <class... Frameworks>
class Workers {
 public:
  Workers(const Description& description, std::span<const WorkerSpec> specs) : frameworks_(specs.size()) {
    std::uint8_t index = 0;
    (add<Frameworks>(description, specs, index++), ...);
  }

  void reset() { (reset<Frameworks>(), ...); }

  /// The worker has to be of this framework.
  template <class Framework>
  Framework& get(WorkerId id) {
    return *std::get<Fleet<Framework>>(fleets_).workers[id];
  }

  /// Calls `act` with the worker, whatever its framework.
  template <std::size_t kIndex = 0>
  decltype(auto) with(WorkerId id, auto act) {
    if constexpr (kIndex + 1 < sizeof...(Frameworks)) {
      if (frameworks_[id] != kIndex) [[unlikely]] {
        return with<kIndex + 1>(id, act);
      }
    }
    return act(*std::get<kIndex>(fleets_).workers[id]);
  }

 private:
  template <class Framework>
  struct Fleet {
    std::optional<typename Framework::Shared> shared;
    std::vector<std::optional<Framework>> workers;  // By id; empty if the scenario has none of them.
  };

  template <class Framework>
  void add(const Description& description, std::span<const WorkerSpec> specs, std::uint8_t index) {
    auto& fleet = std::get<Fleet<Framework>>(fleets_);
    for (const WorkerSpec& spec : specs) {
      if (description.scenario.groups[spec.group].kind != &Framework::kind()) continue;
      if (!fleet.shared) {
        fleet.shared.emplace(description);
        fleet.workers = std::vector<std::optional<Framework>>(specs.size());
      }
      fleet.workers[spec.id].emplace(*fleet.shared, spec);
      frameworks_[spec.id] = index;
    }
  }

  template <class Framework>
  void reset() {
    auto& fleet = std::get<Fleet<Framework>>(fleets_);
    if (fleet.shared) fleet.shared->reset();
    for (std::optional<Framework>& worker : fleet.workers) {
      if (worker) worker->reset();
    }
  }

  std::vector<std::uint8_t> frameworks_;  // By worker.
  std::tuple<Fleet<Frameworks>...> fleets_;
};

}  // namespace acksim
