#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "study/check/vocabulary.hpp"
#include "study/tune/question.hpp"

namespace acksim::tuner {

/// No run without faults loses or repeats anything, so `lost = 0` and its like are put to `check`.
class Safety {
 public:
  Safety(const Question& question, const std::atomic<bool>* interrupt);

  /// "nothing lost", for each property that the requirements call for.
  [[nodiscard]] std::vector<std::string> labels() const;

  struct Objection {
    std::size_t properties = 0;  // That are broken, or that the check could not decide. None is no objection.
    std::string text;
  };

  /// Settings that `check` cuts down to the same thing share one verdict.
  const Objection& objection(Setting setting);

  /// What goes wrong with a setting that has an objection, and which change would cure it. Whole sentences.
  [[nodiscard]] std::vector<std::string> account(Setting setting) const;

 private:
  const Question& question_;
  const std::atomic<bool>* interrupt_;
  std::vector<Property> properties_;
  std::map<std::string, Objection> verdicts_;
};

}  // namespace acksim::tuner
