#include "study/check/vocabulary.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "models/formats/input_error.hpp"
#include "models/formats/quantity.hpp"
#include "study/text/words.hpp"

namespace acksim {
namespace {

struct Spelling {
  std::string_view name;
  std::string_view label;
  std::string_view promise;
};

Spelling spelling_of(Property property) {
  switch (property) {
    case Property::NoLoss: return {"no_loss", "nothing lost", "nothing is lost"};
    case Property::NoDuplicate: return {"no_duplicate", "no effect twice", "no effect is applied twice"};
    case Property::Ends: return {"ends", "every task ends", "every task ends"};
  }
  return {};
}

Spelling spelling_of(FaultKind kind) {
  switch (kind) {
    case FaultKind::ChildKilled: return {"child_killed", "child killed"};
    case FaultKind::WorkerKilled: return {"worker_killed", "worker killed"};
    case FaultKind::TermThenKill: return {"term_then_kill", "TERM then KILL"};
    case FaultKind::ConnectionLost: return {"connection_lost", "connection lost"};
    case FaultKind::Exception: return {"exception", "exception after the commit"};
    case FaultKind::Poison: return {"poison", "task always kills its process"};
    case FaultKind::WorkerPoison: return {"worker_poison", "task always kills its worker"};
    case FaultKind::BrokerRestarted: return {"broker_restarted", "broker restarted"};
    case FaultKind::BrokerKilled: return {"broker_killed", "broker killed"};
    case FaultKind::BrokerFailover: return {"broker_failover", "broker fails over"};
    case FaultKind::MemoryAlarm: return {"memory_alarm", "memory alarm"};
    case FaultKind::OwnFaults: return {"own_faults", "the scenario's own faults"};
  }
  return {};
}

template <class Named>
Named named(std::string_view name, const std::vector<Named>& all, std::string_view what) {
  std::vector<std::string> names;
  for (const Named each : all) {
    if (same_letters(name, name_of(each))) return each;
    names.emplace_back(name_of(each));
  }
  throw InputError{fmt::format("there is no {} called {}", what, excerpt(name)),
                   "use " + text::listed(names, "or")};
}

std::string label_of_one(const Combination& combination) {
  if (combination == Combination{FaultKind::OwnFaults}) return std::string{label_of(FaultKind::OwnFaults)};
  std::string label;
  for (const FaultKind kind : kFaultKinds) {
    const auto count = std::ranges::count(combination, kind);
    if (count == 0) continue;
    label += (label.empty() ? "" : " + ") + std::string{label_of(kind)} +
             (count > 1 ? ' ' + text::times(count) : "");
  }
  return label.empty() ? "no fault" : label;
}

}  // namespace

std::string_view name_of(Property property) { return spelling_of(property).name; }
std::string_view name_of(FaultKind kind) { return spelling_of(kind).name; }
std::string_view name_of(LostBy by) {
  return std::array{"publisher", "broker", "fetch"}.at(static_cast<std::size_t>(by));
}
std::string_view label_of(Property property) { return spelling_of(property).label; }
std::string_view label_of(FaultKind kind) { return spelling_of(kind).label; }

std::string_view promise_of(Property property) { return spelling_of(property).promise; }

FaultKind fault_kind_named(std::string_view name) {
  std::vector<FaultKind> kinds{kFaultKinds.begin(), kFaultKinds.end()};
  kinds.push_back(FaultKind::OwnFaults);
  return named(name, kinds, "kind of fault");
}

Property property_named(std::string_view name) {
  return named<Property>(name, {kProperties.begin(), kProperties.end()}, "property");
}

std::string label_of(std::span<const Combination> combinations) {
  // Where some kinds do it in every pairing, the pairs are not spelled out.
  std::vector<FaultKind> pairing;
  const auto has = [&](FaultKind one, FaultKind other) {
    return std::ranges::count(combinations, Combination{one, other}) > 0;
  };
  for (const FaultKind kind : kFaultKinds) {
    if (has(kind, kind) && std::ranges::all_of(pairing, [&](FaultKind other) { return has(other, kind); }))
      pairing.push_back(kind);
  }
  const auto pairs = [&](FaultKind kind) {
    return pairing.size() > 1 && std::ranges::count(pairing, kind) > 0;
  };

  std::vector<std::string> ways;
  for (const Combination& combination : combinations) {
    if (combination.size() != 2 || !std::ranges::all_of(combination, pairs))
      ways.push_back(label_of_one(combination));
  }
  if (pairing.size() > 1) {
    std::vector<std::string> labels;
    for (const FaultKind kind : pairing) labels.emplace_back(label_of(kind));
    ways.push_back("any two of " + text::listed(labels));
  }
  return fmt::format("{}", fmt::join(ways, "; "));
}

}  // namespace acksim
