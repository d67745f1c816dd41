#pragma once

#include <algorithm>
#include <vector>

#include "study/trace/observer.hpp"

namespace acksim {

/// Several observers of one run. Each gets the facts that it needs.
class Audience final : public Observer {
 public:
  void add(Observer& observer) { members_.push_back({&observer}); }

  void note(const Fact& fact) override {
    for (auto& [observer, interest] : members_) {
      if (fact.kind == FactKind::Published && fact.message >= interest.wakes_at)
        interest.kinds = FactKinds::all();
      if (interest.kinds.has(fact.kind)) observer->note(fact);
    }
  }

  [[nodiscard]] Interest interest() const override {
    Interest of_all{.kinds = {}};
    for (const Member& member : members_) {
      member.interest = member.observer->interest();
      of_all = of_all | member.interest;
    }
    return of_all;
  }

  [[nodiscard]] bool has_seen_enough() const override {
    return std::ranges::all_of(members_, &Observer::has_seen_enough, &Member::observer);
  }

 private:
  struct Member {
    Observer* observer;
    mutable Interest interest;  // Its last answer.
  };

  std::vector<Member> members_;
};

}  // namespace acksim
