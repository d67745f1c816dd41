#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "study/check/check.hpp"
#include "study/tune/question.hpp"

namespace acksim::tune {

/// A run without faults loses and repeats nothing, so `check` decides requirements such as `lost = 0`.
class Safety {
 public:
  Safety(const Question& question, const std::atomic<bool>* interrupt);

  /// "nothing lost", for each property that the requirements call for.
  [[nodiscard]] std::vector<std::string> labels() const;

  struct Objection {
    std::size_t properties = 0;  // That are broken, or that the check could not decide. None is no objection.
    std::string text;
  };

  /// From the reduced scenarios alone, which is quick: settings that reduce to the same thing share one
  /// verdict.
  const Objection& objection(Setting setting);

  /// From the whole check, with the full workload.
  [[nodiscard]] Objection objection_in_full(Setting setting) const;

  /// What goes wrong with a setting that has an objection, and which change would cure it. Whole sentences.
  [[nodiscard]] std::vector<std::string> account(Setting setting) const;

 private:
  [[nodiscard]] CheckOptions check_options() const;
  [[nodiscard]] Objection objection_of(const CheckReport& report) const;

  const Question& question_;
  const std::atomic<bool>* interrupt_;
  std::vector<Property> properties_;
  std::map<std::string, Objection> verdicts_;
};

}  // namespace acksim::tune
