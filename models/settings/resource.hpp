#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/protocol/names.hpp"
#include "models/settings/form.hpp"

namespace acksim::workload {

struct ResourceUse {
  static constexpr std::size_t kMostOfOneTask = 100;

  ResourceId resource = kNone;
  double share = 1;

  static void declare(auto& key) {
    using S = ResourceUse;
    key("resource", &S::resource, form::Name::Resource, "What it needs.").required();
    key("share", &S::share, form::Number{.most = 1}, "How much of the work needs it, counted from the end.");
  }
};

enum class WhenDown : std::uint8_t { Fail, Hang };

/// It has one of `slowdown` and `down`.
struct Outage {
  Time from{};  // `during`: from this up to that.
  Time to{};
  std::optional<double> slowdown;
  std::optional<WhenDown> down;

  static void declare(auto& key) {
    using S = Outage;
    key("during", form::During{}, "When.").required();
    key("slowdown", &S::slowdown, form::Number{.least = 1, .most = 1e6},
        "Work that needs the resource takes this many times as long.");
    key("down", &S::down, form::Choice{{"fail", "hang"}},
        "Instead of `slowdown`: such work raises an exception, or stands still until the end.");
  }
};

enum class ResourceKind : std::uint8_t { Lock, Cpu, Pool, Rate };
enum class WhenFull : std::uint8_t { Wait, Fail };

struct ResourceSettings {
  std::string name;
  ResourceKind kind = ResourceKind::Lock;
  double capacity = 1;         // Whole but for a CPU.
  std::optional<double> rate;  // In a second.
  WhenFull when_full = WhenFull::Wait;
  Time timeout = kNever;
  std::vector<Outage> outages;  // In order of time; they do not overlap.

  /// Whether it can make an execution raise an exception, outages aside.
  [[nodiscard]] bool turns_away() const { return when_full == WhenFull::Fail || timeout != kNever; }

  static void declare(auto& key) {
    using S = ResourceSettings;
    key("kind", &S::kind, form::Choice{{"lock", "cpu", "pool", "rate"}},
        "A lock admits holders first come, first served. A CPU is shared equally, at most a core each. In a "
        "pool, a child or thread keeps its connection until it ends. A rate limits the calls of all "
        "workers.");
    key("capacity", &S::capacity, form::Number{.least = 0.001, .most = 1e6},
        "The holders of a lock, the cores (which may be fractional), the connections, or the calls that a "
        "rate allows in a burst.");
    key("rate", &S::rate, form::Rate{}, "For a rate: how many calls it allows. Each execution makes one.");
    key("when_full", &S::when_full, form::Choice{{"wait", "fail"}},
        "An execution that finds no room waits in its slot, or raises an exception.");
    key("timeout", &S::timeout, form::Span{.least = 1ms, .or_never = true},
        "An execution that has waited this long to get it raises an exception.");
    key("outages", &S::outages, form::Tables{}, "Periods in which it is slow or down.");
  }
};

}  // namespace acksim::workload
