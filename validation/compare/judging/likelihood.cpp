#include "validation/compare/judging/likelihood.hpp"

#include <algorithm>
#include <cmath>

namespace acksim::validation {
namespace {

constexpr double kUsualPartOfAPause = 1.0 / 8;  // A gauge's grain allows for the worst one.

double on_scale(const Gauge& gauge, double value) {
  if (!is_skewed(gauge.unit) || std::isnan(value)) return value;
  return std::log(std::max(0.0, value) + kUsualPartOfAPause * gauge.grain.slack + 1e-6);
}

/// Neighbours in a run rise and fall together, so many of them weigh only as their square root.
double pooled(double sum, double count) { return 2 * sum / std::sqrt(std::max(count, 1.0)); }

}  // namespace

Likelihood::Likelihood(const Gauges& gauges, const ObservedRun& real, std::span<const ObservedRun> simulated)
    : time_(gauges.time), real_(real), simulated_(simulated) {
  for (const auto* list : {real.messages.empty() ? &gauges.totals : &gauges.numbers, &gauges.hints}) {
    for (const Gauge& gauge : *list) {
      if (!gauge.judged) continue;
      Density& density = densities_.emplace_back(Density{.gauge = &gauge});
      for (const ObservedRun& run : simulated)
        density.values.push_back(on_scale(gauge, gauge.read(run).value));
      const Sample sample{density.values};
      const double middle = sample.empty() ? 0 : sample.median();
      const double grain =
          is_skewed(gauge.unit) ? 0.02 : 0.3 + gauge.grain.slack + gauge.grain.share * middle;
      density.width = grain + (sample.empty() ? 0 : (sample.quantile(0.85) - sample.quantile(0.15)) / 3);
    }
  }
}

double Likelihood::Density::surprise(Reading reading) const {
  constexpr double kUnheardOf = 1e-4;  // The weight of a value where a simulation has none, or the reverse.
  const double low = on_scale(*gauge, reading.low);
  const double high = on_scale(*gauge, reading.high);
  double sum = 0;
  for (const double value : values) {
    if (std::isnan(value) || std::isnan(low)) {
      sum += std::isnan(value) == std::isnan(low) ? 1 : kUnheardOf;
      continue;
    }
    const double away = (value - std::clamp(value, low, high)) / width;
    sum += 1 / ((1 + away * away) * (1 + away * away) * width);
  }
  return -std::log(sum / static_cast<double>(values.size()));
}

double Likelihood::surprise_of_matches(double matches) const {
  return -std::log(0.02 + matches / static_cast<double>(simulated_.size()));
}

double Likelihood::surprise_of_messages(const ObservedRun& run) const {
  double sum = 0;
  double count = 0;
  for (std::size_t task = 0; task < run.by_task.size(); ++task) {
    for (std::size_t place = 0; place < run.by_task[task].size(); ++place) {
      const ObservedMessage* one = run.in_place(task, place);
      const ObservedMessage* real = real_.in_place(task, place);
      if (one == nullptr || real == nullptr) continue;
      const bool is_timed = one->started != kNever;
      const Time play = is_timed ? from_seconds(time_.slack) + scaled(abs(one->started), time_.share) : 0ns;
      double histories = 0;
      double orders = 0;
      double starts = 0;
      for (const ObservedRun& simulated : simulated_) {
        const ObservedMessage* other = simulated.in_place(task, place);
        if (other == nullptr) continue;
        const bool same = other->loops ? one->opening == other->opening : one->history == other->history;
        histories += same && (!real->state || one->state == other->state) ? 1 : 0;
        orders += one->order == 0 || one->order == other->order ? 1 : other->order == 0 ? 0.5 : 0;
        starts +=
            !is_timed || (other->started != kNever && abs(one->started - other->started) <= play) ? 1 : 0;
      }
      sum += surprise_of_matches(histories) + surprise_of_matches(orders) + surprise_of_matches(starts);
      ++count;
    }
  }
  return pooled(sum, count);
}

double Likelihood::surprise_of_depths(const ObservedRun& run) const {
  double sum = 0;
  double count = 0;
  for (std::size_t probe = 0; probe < real_.depths.size(); ++probe) {
    if (std::isnan(real_.depths[probe].value)) continue;
    const double depth = run.depths[probe].value;
    double matches = 0;
    for (const ObservedRun& simulated : simulated_) {
      const double away =
          depth - std::clamp(depth, simulated.depths[probe].low, simulated.depths[probe].high);
      matches += 1 / (1 + 4 * std::abs(away));
    }
    sum += surprise_of_matches(matches);
    ++count;
  }
  return pooled(sum, count);
}

double Likelihood::surprise(const ObservedRun& run) const {
  double total = surprise_of_depths(run) + surprise_of_messages(run);
  for (const Density& density : densities_) total += density.surprise(density.gauge->read(run));
  return total;
}

}  // namespace acksim::validation
