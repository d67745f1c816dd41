#pragma once

#include <algorithm>
#include <vector>

#include "models/settings/scenario.hpp"

namespace acksim {

struct BrokerOutage {
  BrokerFault kind{};
  Time begins{};
  Time ends{};
};

/// The most that one repeating fault brings about in a run.
inline constexpr std::uint64_t kMostBrokerOutages = 100'000;

/// Those of one run, in order. A repeat that falls within another outage has nothing to strike.
inline std::vector<BrokerOutage> broker_outages(const Scenario& scenario, const Random& run) {
  std::vector<BrokerOutage> strikes;
  for (std::size_t index = 0; index < scenario.faults.size(); ++index) {
    const Fault& fault = scenario.faults[index];
    if (!fault.broker) continue;
    Time time = fault.at.value_or(0s);
    for (std::uint64_t count = 0; count < (fault.every ? kMostBrokerOutages : 1); ++count) {
      if (fault.every) time += gap_before_fault(scenario, run, index, count);
      if (time >= scenario.until) break;
      strikes.push_back({*fault.broker, time, time + fault.length.value_or(0s)});
    }
  }
  std::ranges::stable_sort(strikes, {}, &BrokerOutage::begins);
  std::vector<BrokerOutage> outages;
  for (const BrokerOutage& strike : strikes) {
    if (outages.empty() || outages.back().ends < strike.begins) outages.push_back(strike);
  }
  return outages;
}

}  // namespace acksim
