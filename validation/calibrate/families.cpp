#include "validation/calibrate/families.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <boost/math/special_functions/erf.hpp>

#include "validation/compare/runs/stretch.hpp"

namespace acksim::validation {
namespace {

constexpr Eigen::Index kMostQuantiles = 1000;

Eigen::VectorXd least_squares(const Eigen::MatrixXd& design, const Eigen::VectorXd& values) {
  return (design.transpose() * design).ldlt().solve(design.transpose() * values);
}

double normal_quantile(double share) {
  using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return std::numbers::sqrt2 * boost::math::erf_inv(2 * share - 1, InDouble{});
}

/// Whether the sample has about as many long executions as a distribution expects. `share_below` is its
/// cumulative distribution. The Kolmogorov-Smirnov test is blind to a few executions, however long they are.
bool has_tail_of(const Sample& sample, const auto& share_below) {
  const auto size = static_cast<double>(sample.size());
  return std::ranges::all_of(std::array{1.0, std::ceil(size / 100), std::ceil(size / 20)}, [&](double seen) {
    const double time = sample.values()[sample.size() - static_cast<std::size_t>(seen)];
    const auto expected_above = [&](double factor) { return size * (1 - share_below(factor * time)); };
    // Three deviations of a count, with some room in time; a single execution may be a 1 in 100 chance.
    const double spread = 3 * std::sqrt(seen);
    return expected_above(1 - kScatterOfAFixedTime) >= std::max(0.01 * seen, seen - spread) &&
           expected_above(1 + kScatterOfAFixedTime) <= seen + spread + 3;
  });
}

}  // namespace

std::vector<Family> fit_families(const Sample& sample) {
  const Eigen::Index count = std::min(kMostQuantiles, static_cast<Eigen::Index>(sample.size()));
  const double half_step = 0.5 / static_cast<double>(count);
  const Eigen::ArrayXd shares = Eigen::ArrayXd::LinSpaced(count, half_step, 1 - half_step);
  const Eigen::ArrayXd times =
      shares.unaryExpr([&](double share) { return std::max(1e-6, sample.quantile(share)); });
  const auto line = [&](const Eigen::ArrayXd& inputs, const Eigen::ArrayXd& outputs) {
    Eigen::MatrixXd design = Eigen::MatrixXd::Ones(count, 2);
    design.col(1) = inputs.matrix();
    return least_squares(design, outputs.matrix());
  };

  std::vector<Family> families;
  const auto add = [&](std::string name, const Value& parameters, const auto& share_below, double mean) {
    if (!(std::abs(mean - sample.mean()) <= kErrorOfMean * mean) || !has_tail_of(sample, share_below)) return;
    const double distance = (times.unaryExpr(share_below) - shares).abs().maxCoeff() + half_step;
    families.push_back({Value::table({{name, parameters}}), name, distance});
  };

  // The exponential has one parameter, its mean.
  add(
      "exponential", rounded(sample.mean()),
      [mean = sample.mean()](double time) { return 1 - std::exp(-time / mean); }, sample.mean());

  const Eigen::VectorXd uniform = line(shares, times);
  const double low = std::max(0.0, uniform[0]);
  const double high = uniform[0] + uniform[1];
  add(
      "uniform", Value::list({rounded(low), rounded(high)}),
      [&](double time) { return std::clamp((time - low) / (high - low), 0.0, 1.0); }, (low + high) / 2);

  const Eigen::VectorXd logs = line(shares.unaryExpr(&normal_quantile), times.log());
  const auto lognormal_share = [&](double time) {
    return std::erfc((logs[0] - std::log(time)) / logs[1] / std::numbers::sqrt2) / 2;
  };
  add("lognormal",
      Value::table({{"median", rounded(std::exp(logs[0]))},
                    {"p95", rounded(std::exp(logs[0] + logs[1] * normal_quantile(0.95)))}}),
      lognormal_share, std::exp(logs[0] + logs[1] * logs[1] / 2));
  return families;
}

Value samples_of(const Sample& sample) {
  const std::size_t slices = std::min<std::size_t>(sample.size(), kMostQuantiles);
  Value::List values;
  for (std::size_t slice = 0; slice < slices; ++slice) {
    const auto first = sample.values().begin() + static_cast<std::ptrdiff_t>(slice * sample.size() / slices);
    const auto last =
        sample.values().begin() + static_cast<std::ptrdiff_t>((slice + 1) * sample.size() / slices);
    values.emplace_back(rounded(Sample{{first, last}}.mean()));
  }
  return Value::table({{"samples", Value::list(std::move(values))}});
}

}  // namespace acksim::validation
