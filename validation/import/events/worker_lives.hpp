#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "validation/import/traces/draft.hpp"

namespace acksim::validation {

/// When each host was up, and when the collector of the events was not. Times are the files' own.
class WorkerLives {
 public:
  using Change = WorkerChange::Kind;

  /// What became of an execution that has no ending.
  struct Sequel {
    bool was_killed = false;
    double shutdown = kAbsent;  // When its worker began to leave, after which it sends no events.
  };

  explicit WorkerLives(std::size_t hosts) : hosts_(hosts) {}

  /// Every report counts, and some say more.
  void hear(std::uint32_t host, double time) { hosts_[host].heard.push_back(time); }
  void hear_change(std::uint32_t host, double time, Change change) { hosts_[host].changes[time] = change; }
  void hear_heartbeat(std::uint32_t host, double time, bool is_idle);
  void hear_success(double time, double runtime);
  /// Finds the gaps and the deaths. What follows needs it.
  void settle();

  [[nodiscard]] const std::map<double, Change>& changes(std::uint32_t host) const {
    return hosts_[host].changes;
  }
  [[nodiscard]] std::span<const std::pair<double, double>> gaps() const { return gaps_; }
  [[nodiscard]] bool has_gap_after(double time) const { return !gaps_.empty() && gaps_.back().first >= time; }
  /// Whether a later heartbeat of the same process says that it runs nothing.
  [[nodiscard]] bool was_idle_after(std::uint32_t host, double time) const;
  /// Whether its shutdown began between these times.
  [[nodiscard]] bool left_between(std::uint32_t host, double from, double to) const;
  [[nodiscard]] Sequel sequel(std::uint32_t host, double started) const;

 private:
  struct Host {
    std::vector<double> heard;
    std::vector<double> beats;
    std::vector<double> idle;
    std::map<double, Change> changes;
    double period = kAbsent;  // Of its heartbeats.

    [[nodiscard]] bool beat_through(double from, double to) const;
  };

  void find_gaps(std::span<const double> heard);
  static void find_deaths(Host& host, std::span<const double> heard);

  std::vector<Host> hosts_;
  std::map<double, double> long_runs_;  // From the end to the start.
  std::vector<std::pair<double, double>> gaps_;
};

}  // namespace acksim::validation
