#pragma once

#include <algorithm>
#include <vector>

#include "models/protocol/records.hpp"

namespace acksim::workload {

/// Cores shared equally among their users, at most one each. All users advance alike, so one clock of
/// service received tells when each will be done.
class Processor {
 public:
  explicit Processor(double cores) : cores_(cores) {}

  void reset() { users_.clear(); }

  void join(Time now, Delivery& delivery, Time need) {
    catch_up(now);
    const User user{served_ + static_cast<double>(need.count()), &delivery};
    users_.insert(std::ranges::lower_bound(users_, user.done_at, std::greater{}, &User::done_at), user);
  }

  /// Returns the service that it still needed.
  Time leave(Time now, const Delivery& delivery) {
    catch_up(now);
    const auto user = std::ranges::find(users_, &delivery, &User::delivery);
    if (user == users_.end()) return {};
    const Time need = from_nanoseconds(std::max(user->done_at - served_, 0.0));
    users_.erase(user);
    return need;
  }

  [[nodiscard]] Time next_done() const {
    if (users_.empty()) return kNever;
    return updated_ + from_nanoseconds(std::max(users_.back().done_at - served_, 0.0) / speed());
  }

  /// Removes and returns a user that is done, if there is one.
  Delivery* take_done(Time now) {
    if (next_done() > now) return nullptr;
    catch_up(now);
    Delivery* const delivery = users_.back().delivery;
    users_.pop_back();
    return delivery;
  }

 private:
  struct User {
    double done_at;
    Delivery* delivery;
  };

  [[nodiscard]] double speed() const { return std::min(1.0, cores_ / static_cast<double>(users_.size())); }

  void catch_up(Time now) {
    served_ = users_.empty() ? 0 : served_ + static_cast<double>((now - updated_).count()) * speed();
    updated_ = now;
  }

  double cores_;
  double served_ = 0;  // In nanoseconds.
  Time updated_{};
  std::vector<User> users_;  // The first to be done stands last.
};

}  // namespace acksim::workload
