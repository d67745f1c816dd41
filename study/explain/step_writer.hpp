#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "study/explain/record.hpp"
#include "study/explain/wording.hpp"

namespace acksim::explain {

/// Shorter waits are overheads, and are not told.
inline constexpr Time kNoticeable = 20ms;

/// One of a message's facts, what surrounds it, and the steps that have been written before it.
class StepWriter {
 public:
  StepWriter(const Record& record, std::size_t index, const Wording& wording, std::vector<Step>& steps)
      : facts_(record.facts()), wording_(wording), index_(index), steps_(steps) {}

 protected:
  [[nodiscard]] const RecordedFact& recorded() const { return facts_[index_]; }
  [[nodiscard]] const Fact& fact() const { return recorded().fact; }
  [[nodiscard]] const std::string& worker() const { return wording_.worker(fact().worker); }
  [[nodiscard]] const Task& task() const { return wording_.scenario().tasks[fact().task]; }
  [[nodiscard]] std::string queue() const { return wording_.queue(fact().queue); }
  [[nodiscard]] std::string_view broker() const { return wording_.broker().subject; }
  [[nodiscard]] const BrokerRules& broker_rules() const { return wording_.description().broker; }
  [[nodiscard]] const WorkerRules& worker_rules() const { return wording_.rules_of(fact().worker); }
  [[nodiscard]] std::string_view because() const { return text_of(fact().reason).clause; }

  /// Whether the fact just before this one, stored states aside, is of this kind.
  [[nodiscard]] bool follows(FactKind kind) const {
    std::size_t before = index_;
    while (before > 0 && facts_[before - 1].fact.kind == FactKind::Stored) --before;
    return before > 0 && facts_[before - 1].fact.kind == kind;
  }

  [[nodiscard]] const RecordedFact* of_delivery(FactKind kind) const {
    const auto found = std::ranges::find_if(facts_, [&](const RecordedFact& other) {
      // A retry in the process is another execution of the same delivery.
      const bool is_other_run =
          other.fact.execution != fact().execution && other.fact.execution != 0 && fact().execution != 0;
      return other.fact.kind == kind && other.fact.delivery == fact().delivery && !is_other_run;
    });
    return found == facts_.end() ? nullptr : &*found;
  }

  void say(std::string text, std::string setting) {
    steps_.push_back({fact().time, std::move(text), std::move(setting), recorded().views});
  }
  void say(std::string text) { say(std::move(text), wording_.setting(fact().reason, fact())); }

  /// The fact is part of the last step.
  void absorb(std::string_view more = {}) {
    if (steps_.empty()) return;
    steps_.back().views = recorded().views;
    if (!more.empty()) steps_.back().text.append(" ").append(more);
  }

  std::span<const RecordedFact> facts_;
  const Wording& wording_;
  std::size_t index_;

 private:
  std::vector<Step>& steps_;
};

// Each writes the step for a fact of its kind, adds to the last step, or says nothing.
void tell_of_message(const StepWriter& writer);
void tell_of_delivery(const StepWriter& writer);
void tell_of_execution(const StepWriter& writer);
void tell_of_worker(const StepWriter& writer);

}  // namespace acksim::explain
