#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/settings/form.hpp"

namespace acksim::workload {

/// The shape of traffic over time. The reader makes plain stages of it, so no run or analysis reads it.
struct Profile {
  std::string name;
  std::vector<double> factors;  // Never empty.
  std::optional<Time> step;
  std::vector<Time> times;  // Empty, or ascending and one for each factor.
  std::vector<double> days;
  bool repeat = true;

  static void declare(auto& key) {
    using S = Profile;
    key("factors", &S::factors, form::Numbers{}, "Each in turn multiplies the rate, from time zero on.")
        .required();
    key("step", &S::step, form::Span{.least = 1ms}, "How long each lasts. With `times`, the last one.")
        .unset("1h; with `times`, as long as the one before");
    key("times", &S::times, form::Instants{}, "When each begins, if the steps are uneven.").unset("none");
    key("days", &S::days, form::Numbers{},
        "One more factor for each pass through `factors`: seven make a week of a day.")
        .unset("1");
    key("repeat", &S::repeat, form::Flag{}, "It begins anew at its end. Otherwise no more messages come.");
  }
};

}  // namespace acksim::workload
