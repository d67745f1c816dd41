#include "validation/import/load/rates.hpp"

#include <algorithm>
#include <cmath>

#include "models/formats/quantity.hpp"
#include "validation/import/load/lists.hpp"
#include "validation/import/load/traced_run.hpp"

namespace acksim::validation {

/// Bayesian blocks (Scargle and others, 2013), over cells that hold equally many arrivals.
RateCurve curve_of(std::span<const Time> arrivals, Time end) {
  constexpr double kMostCells = 400;
  constexpr double kFalseAlarms = 0.002;
  const auto all = static_cast<double>(arrivals.size());
  const auto cells = static_cast<std::size_t>(std::min({all, 2 * std::sqrt(all), kMostCells}));
  // Pauses are cells too, or a burst would be spread over the lull beside it.
  std::vector<Time> edges{0ns, end};
  for (std::size_t cell = 0; cell < cells; ++cell) {
    const std::size_t first = cell * arrivals.size() / cells;
    const std::size_t last = (cell + 1) * arrivals.size() / cells;
    std::size_t widest = first;
    const auto pause = [&](std::size_t index) {
      return (index + 1 < arrivals.size() ? arrivals[index + 1] : end) - arrivals[index];
    };
    for (std::size_t index = first; index < last; ++index)
      widest = pause(index) > pause(widest) ? index : widest;
    for (const Time edge : {arrivals[first], arrivals[widest] + 1ms, arrivals[widest] + pause(widest)})
      edges.push_back(std::min<Time>(std::chrono::floor<std::chrono::milliseconds>(edge), end));
  }
  std::ranges::sort(edges);
  edges.erase(std::ranges::unique(edges).begin(), edges.end());
  std::vector<double> before;
  for (const Time edge : edges)
    before.push_back(static_cast<double>(std::ranges::lower_bound(arrivals, edge) - arrivals.begin()));
  const auto rate = [&](std::size_t from, std::size_t to) {
    return (before[to] - before[from]) / seconds(edges[to] - edges[from]);
  };

  const double price_of_a_step = 4 - std::log(73.53 * kFalseAlarms * std::pow(all, -0.478));
  std::vector<double> best(edges.size(), -HUGE_VAL);
  std::vector<std::size_t> last_step(edges.size());
  best[0] = 0;
  for (std::size_t to = 1; to < edges.size(); ++to) {
    for (std::size_t from = 0; from < to; ++from) {
      const double count = before[to] - before[from];
      const double fit = best[from] - price_of_a_step + (count > 0 ? count * std::log(rate(from, to)) : 0);
      if (fit <= best[to]) continue;
      best[to] = fit;
      last_step[to] = from;
    }
  }
  RateCurve curve{.end = end};
  for (std::size_t to = edges.size() - 1; to > 0; to = last_step[to]) {
    curve.times.push_back(edges[last_step[to]]);
    curve.rates.push_back(rate(last_step[to], to));
  }
  std::ranges::reverse(curve.times);
  std::ranges::reverse(curve.rates);
  return curve;
}

std::optional<Time> period_of(std::span<const Time> arrivals) {
  constexpr std::size_t kFewest = 4;
  constexpr std::size_t kMostTried = 1000;
  if (arrivals.size() < kFewest) return std::nullopt;
  std::vector<Time> steps;
  for (std::size_t index = 1; index < arrivals.size(); index += 1 + arrivals.size() / kMostTried)
    steps.push_back(arrivals[index] - arrivals[index - 1]);
  const Time period = median_of(steps);
  const auto on_time =
      std::ranges::count_if(steps, [&](Time step) { return abs(step - period) <= period / 20; });
  if (period < 1ms || 10 * on_time < 9 * std::ssize(steps)) return std::nullopt;
  const Time whole = std::chrono::round<std::chrono::seconds>(period);
  return abs(whole - period) <= period / 100 ? whole : std::chrono::round<std::chrono::microseconds>(period);
}

Value arrivals_at(const RateCurve& curve, const std::string& name, Keys& profiles) {
  double messages = 0;
  for (std::size_t step = 0; step < curve.rates.size(); ++step) {
    const Time until = step + 1 < curve.times.size() ? curve.times[step + 1] : curve.end;
    messages += curve.rates[step] * seconds(until - curve.times[step]);
  }
  const double mean = in_three_digits(messages / seconds(curve.end));
  Value::Table stage{{"poisson", spell_rate(mean)}};
  if (std::ranges::count(curve.rates, curve.rates.front()) < std::ssize(curve.rates)) {
    Value::List factors;
    for (const double rate : curve.rates) factors.emplace_back(in_three_digits(rate / mean));
    profiles.emplace(name, Value::table({{"times", Value::list({curve.times.begin(), curve.times.end()})},
                                         {"factors", Value::list(std::move(factors))},
                                         {"step", curve.end - curve.times.back()}}));
    stage.push_back({"profile", name});
  }
  return Value::table(std::move(stage));
}

}  // namespace acksim::validation
