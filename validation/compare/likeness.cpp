#include "validation/compare/likeness.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "study/text/words.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostDepthSamples = 400;
constexpr Time kSampleLag = 250ms;
constexpr Time kUnackedLag = 1s;  // The broker's statistics of consumers are refreshed less often.

/// From 0 for equal values to 1 where one is a tiny part of the other.
double contrast(double one, double other, double floor) {
  if (std::isnan(one) || std::isnan(other)) return std::isnan(one) == std::isnan(other) ? 0 : 1;
  return std::abs(one - other) / (std::max(std::abs(one), std::abs(other)) + floor);
}

/// The least and the most that a queue held between two moments.
Range depths_between(std::span<const Depth> changes, bool unacked, Time from, Time to) {
  const auto value = [&](const Depth& depth) {
    return static_cast<double>(unacked ? depth.unacked : depth.ready);
  };
  auto change = std::ranges::upper_bound(changes, from, {}, &Depth::time);
  const double first = change == changes.begin() ? 0 : value(*std::prev(change));
  Range range{first, first};
  for (; change != changes.end() && change->time <= to; ++change) {
    range = {std::min(range.low, value(*change)), std::max(range.high, value(*change))};
  }
  return range;
}

}  // namespace

double unlikeness(const RealRun& real, const ObservedRun& simulated) {
  const ObservedRun& run = real.summary;
  double messages = 0;
  double histories = 0;
  double orders = 0;
  double starts = 0;
  const std::size_t common =
      real.view.coverage.numbered ? std::min(run.messages.size(), simulated.messages.size()) : 0;
  for (std::uint32_t number = 1; number <= common; ++number) {
    const ObservedMessage& one = run.messages[number - 1];
    const ObservedMessage& other = simulated.messages[number - 1];
    if (one.rows == 0 || other.rows == 0) continue;
    ++messages;
    const bool same_history = other.loops ? one.opening == other.opening : one.history == other.history;
    histories += !same_history || (one.state && one.state != other.state) ? 1 : 0;
    orders += one.order != 0 && other.order != 0 && one.order != other.order ? 1 : 0;
    const Time start = began(run.rows_of(number).front());
    const Time other_start = began(simulated.rows_of(number).front());
    if (start != kNever && other_start != kNever) starts += std::abs(seconds(start - other_start));
  }
  messages = std::max(messages, 1.0);

  double total =
      std::sqrt(histories / messages) + orders / messages / 4 + starts / messages / (run.last_finish + 0.01);
  for (const Metric metric :
       {Metric::Executions, Metric::Throughput, Metric::LatencyP50, Metric::LatencyP95}) {
    total += contrast(run.result[metric], simulated.result[metric], 1e-3);
  }
  if (run.ready_at_end && simulated.ready_at_end)
    total += contrast(*run.ready_at_end, *simulated.ready_at_end, 1);
  total += contrast(run.overtaking, simulated.overtaking, 2) / 2;
  total += contrast(run.gaps.median(), simulated.gaps.median(), 1e-4) / 10;
  if (real.view.coverage.worker)
    total +=
        contrast(static_cast<double>(run.split.size()), static_cast<double>(simulated.split.size()), 1e-9);
  return total;
}

DepthFit fit_depths(const Scenario& scenario, const RealRun& real,
                    std::span<const ObservedRun* const> simulated) {
  DepthFit fit;
  const std::vector<DepthSample>& samples = real.source->depths;
  if (!real.view.messages.empty()) return fit;
  const std::size_t stride = 1 + samples.size() / kMostDepthSamples;
  for (std::size_t index = 0; index < samples.size(); index += stride) {
    const DepthSample& sample = samples[index];
    const auto queue = std::ranges::find(scenario.queues, sample.queue, &QueueSettings::name);
    if (queue == scenario.queues.end()) continue;
    const Time time = sample.time + real.shift;
    const Time play = kSampleLag + abs(time) / 50;
    Range range{INFINITY, 0};
    for (const ObservedRun* member : simulated) {
      const Range own =
          depths_between(member->depths[static_cast<std::size_t>(queue - scenario.queues.begin())],
                         sample.unacked, time - play - (sample.unacked ? kUnackedLag : 0ns), time + play);
      range = {std::min(range.low, own.low), std::max(range.high, own.high)};
    }
    ++fit.samples;
    const auto count = static_cast<double>(sample.count);
    fit.ends_outside = count < range.low || count > range.high;
    if (fit.ends_outside && fit.outside++ == 0) {
      fit.detail =
          fmt::format("at {} of run {}, {} had {} {}, not {}", text::instant(time), real.source->name,
                      queue->name, sample.count, sample.unacked ? "Unacked" : "Ready",
                      range.low == range.high ? text::number(range.low)
                                              : text::number(range.low) + " to " + text::number(range.high));
    }
  }
  const std::string samples_text = text::counted(fit.samples, "sample");
  fit.detail = fit.agrees() ? fmt::format("{} of {} as predicted", fit.samples - fit.outside, samples_text)
                            : fmt::format("{} of {} differ: {}", fit.outside, samples_text, fit.detail);
  return fit;
}

}  // namespace acksim::validation
