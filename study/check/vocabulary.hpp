#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/settings/operations.hpp"

namespace acksim {

/// What `check` gives a verdict on.
enum class Property : std::uint8_t {
  NoLoss,       // Every task succeeds, with faults and without.
  NoDuplicate,  // No effect, in the store or external, is applied twice.
  Ends,         // Every task comes to an end.
};
inline constexpr std::array kProperties{Property::NoLoss, Property::NoDuplicate, Property::Ends};

enum class FaultKind : std::uint8_t {
  WorkerKilled,
  ChildKilled,
  TermThenKill,
  ConnectionLost,
  Exception,     // After the commit.
  Poison,        // One message always kills the process that runs it.
  WorkerPoison,  // One message always kills its whole worker, and not just a child process.
  BrokerRestarted,
  BrokerKilled,
  BrokerFailover,
  MemoryAlarm,
  OwnFaults,  // The faults, deploys and crashing tasks that the scenario states, taken together.
};
/// The kinds that a check injects.
inline constexpr std::array kFaultKinds{
    FaultKind::WorkerKilled, FaultKind::ChildKilled,    FaultKind::TermThenKill, FaultKind::ConnectionLost,
    FaultKind::Exception,    FaultKind::Poison,         FaultKind::WorkerPoison, FaultKind::BrokerRestarted,
    FaultKind::BrokerKilled, FaultKind::BrokerFailover, FaultKind::MemoryAlarm};

/// Unset for a kind that does not strike the broker.
constexpr std::optional<BrokerFault> broker_fault_of(FaultKind kind) {
  switch (kind) {
    case FaultKind::BrokerRestarted: return BrokerFault::Restart;
    case FaultKind::BrokerKilled: return BrokerFault::Kill;
    case FaultKind::BrokerFailover: return BrokerFault::Failover;
    case FaultKind::MemoryAlarm: return BrokerFault::MemoryAlarm;
    default: return std::nullopt;
  }
}

/// Where a task is lost that no worker had yet.
enum class LostBy : std::uint8_t { Publisher, Broker, Fetch };

/// "no_loss", "child_killed", "publisher"
std::string_view name_of(Property property);
std::string_view name_of(FaultKind kind);
std::string_view name_of(LostBy by);

/// The reverse of `name_of`. Throws InputError.
FaultKind fault_kind_named(std::string_view name);
Property property_named(std::string_view name);

/// "nothing is lost"
std::string_view promise_of(Property property);

/// "nothing lost", "child killed"
std::string_view label_of(Property property);
std::string_view label_of(FaultKind kind);

/// The kinds of some faults, in ascending order.
using Combination = std::vector<FaultKind>;

/// "worker killed; child killed + connection lost", "any two of worker killed and child killed"
std::string label_of(std::span<const Combination> combinations);

}  // namespace acksim
