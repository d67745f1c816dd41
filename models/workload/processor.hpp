#pragma once

#include <algorithm>
#include <vector>

#include "models/protocol/records.hpp"

namespace acksim::workload {

/// Cores shared equally among processes, at most one each. All processes advance alike, so one clock of
/// service received tells when each user will be done. Threads under one interpreter lock split their share.
class Processor {
 public:
  explicit Processor(double cores) : cores_(cores) {}

  void reset() {
    users_.clear();
    processes_ = 0;
  }

  void join(Time now, Delivery& delivery, Time need, bool shares_core) {
    catch_up(now);
    const WorkerId process = shares_core ? delivery.worker : kNone;
    const double threads = split_anew(process, 1);
    const User user{served_ + static_cast<double>(need.count()) * threads, &delivery, process};
    users_.insert(std::ranges::lower_bound(users_, user.done_at, std::greater{}, &User::done_at), user);
  }

  /// Returns the service that it still needed.
  Time leave(Time now, const Delivery& delivery) {
    catch_up(now);
    const auto user = std::ranges::find(users_, &delivery, &User::delivery);
    if (user == users_.end()) return {};
    const User gone = *user;
    users_.erase(user);
    return from_nanoseconds(std::max(gone.done_at - served_, 0.0) / split_anew(gone.process, -1));
  }

  [[nodiscard]] std::uint32_t processes() const { return static_cast<std::uint32_t>(processes_); }

  [[nodiscard]] Time next_done() const {
    if (users_.empty()) return kNever;
    return updated_ + from_nanoseconds(std::max(users_.back().done_at - served_, 0.0) / speed());
  }

  /// Removes and returns a user that is done, if there is one.
  Delivery* take_done(Time now) {
    if (next_done() > now) return nullptr;
    catch_up(now);
    const User done = users_.back();
    users_.pop_back();
    split_anew(done.process, -1);
    return done.delivery;
  }

 private:
  struct User {
    double done_at;
    Delivery* delivery;
    WorkerId process;  // kNone if it has one of its own.
  };

  /// A user that is not listed comes or goes. Returns how many threads its process has, that one included.
  double split_anew(WorkerId process, int change) {
    const auto others =
        static_cast<double>(process == kNone ? 0 : std::ranges::count(users_, process, &User::process));
    if (others == 0) {
      processes_ += change;
      return 1;
    }
    const double stretch = change > 0 ? (others + 1) / others : others / (others + 1);
    for (User& user : users_) {
      if (user.process == process) user.done_at = served_ + (user.done_at - served_) * stretch;
    }
    std::ranges::sort(users_, std::greater{}, &User::done_at);
    return others + 1;
  }

  [[nodiscard]] double speed() const { return std::min(1.0, cores_ / processes_); }

  void catch_up(Time now) {
    served_ = users_.empty() ? 0 : served_ + static_cast<double>((now - updated_).count()) * speed();
    updated_ = now;
  }

  double cores_;
  int processes_ = 0;
  double served_ = 0;  // In nanoseconds.
  Time updated_{};
  std::vector<User> users_;  // The first to be done stands last.
};

}  // namespace acksim::workload
