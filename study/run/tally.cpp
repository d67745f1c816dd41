#include "study/run/tally.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/beta.hpp>

#include "sim/wide_vectors.hpp"

namespace acksim {
namespace {

constexpr double kRisk = 0.05;

// long double differs between platforms; double does not.
using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

/// Quantiles take microseconds, and a sweep asks for the same few again and again.
template <class Compute>
double remembered(std::int64_t runs, std::int64_t events, Compute compute) {
  struct Entry {
    std::int64_t runs = 0;
    std::int64_t events = 0;
    double value = 0;
  };
  thread_local std::array<Entry, 128> entries{};
  Entry& entry = entries.at(static_cast<std::size_t>(runs * 31 + events) % entries.size());
  if (entry.runs != runs || entry.events != events) entry = {runs, events, compute()};
  return entry.value;
}

double student_factor(std::int64_t runs) {
  return remembered(runs, 0, [&] {
    const boost::math::students_t_distribution<double, InDouble> student{static_cast<double>(runs - 1)};
    return quantile(student, 1 - kRisk / 2);
  });
}

/// The lower end of Clopper and Pearson's interval.
double least_chance(std::int64_t events, std::int64_t runs) {
  return remembered(runs, events, [&] {
    return boost::math::ibeta_inv(static_cast<double>(events), static_cast<double>(runs - events + 1),
                                  kRisk / 2, InDouble{});
  });
}

/// Written without a branch and without aliases, so that the compiler does several metrics at a time.
void accumulate(std::size_t metrics, const double* __restrict row, const double* __restrict origin,
                double* __restrict sum, double* __restrict squares, double* __restrict samples) {
  for (std::size_t i = 0; i < metrics; ++i) {
    const double distance = row[i] - origin[i];
    const bool sampled = !std::isnan(distance);
    const double counted = sampled ? distance : 0.0;
    sum[i] += counted;
    squares[i] += counted * counted;
    samples[i] += sampled ? 1.0 : 0.0;
  }
}

}  // namespace

double unseen_bound(std::int64_t runs) {
  return remembered(runs, 0, [&] { return -std::expm1(std::log(kRisk) / static_cast<double>(runs)); });
}

void Tally::add(std::span<const double> row) {
  if (runs_++ == 0) {
    parts_.assign(PartCount * stride(), 0.0);
    std::ranges::transform(row, parts_.begin(), [](double value) { return std::isnan(value) ? 0.0 : value; });
  }
  const auto part = [&](Part which) { return parts_.data() + which * stride(); };
  with_wide_vectors(
      [&] { accumulate(metrics_, row.data(), part(Origin), part(Sum), part(Squares), part(Samples)); });
}

Estimate Tally::student(std::size_t metric) const {
  const double samples = runs_ == 0 ? 0 : at(Samples, metric);
  const auto count = static_cast<std::int64_t>(samples);
  Estimate estimate{.missing = runs_ - count};
  if (count == 0) return estimate;
  const double drift = at(Sum, metric) / samples;
  estimate.mean = at(Origin, metric) + drift;
  if (count == 1) return estimate;
  const double spread = std::max(0.0, at(Squares, metric) - drift * at(Sum, metric));
  const double margin = student_factor(count) * std::sqrt(spread / (samples - 1) / samples);
  estimate.low = estimate.mean - margin;
  estimate.high = estimate.mean + margin;
  return estimate;
}

Estimate Tally::estimate(std::size_t metric, Unit unit) const {
  Estimate estimate = student(metric);
  if (std::isnan(estimate.low)) return estimate;
  estimate.low = std::max(estimate.low, 0.0);
  if (unit == Unit::Share) estimate.high = std::min(estimate.high, std::max(1.0, estimate.mean));
  if (unit != Unit::Count) return estimate;

  // Counts are whole, so these sums are exact, and equal only if every count was 0 or 1.
  const std::int64_t runs = runs_ - estimate.missing;
  const double origin = at(Origin, metric);
  const double total = at(Sum, metric) + origin * at(Samples, metric);
  const double squares = at(Squares, metric) + origin * (at(Sum, metric) + total);
  estimate.mean = total / at(Samples, metric);
  if (total == 0) {
    estimate.high = unseen_bound(runs);
  } else if (const auto events = static_cast<std::int64_t>(total); total == squares && events < runs) {
    estimate.low = least_chance(events, runs);
    estimate.high = 1 - least_chance(runs - events, runs);
  }
  return estimate;
}

Estimate Tally::difference(std::size_t metric, Unit unit) const {
  Estimate estimate = student(metric);
  if (unit == Unit::Count && estimate.low == 0 && estimate.high == 0) {
    estimate.high = unseen_bound(runs_ - estimate.missing);
    estimate.low = -estimate.high;
  }
  return estimate;
}

}  // namespace acksim
