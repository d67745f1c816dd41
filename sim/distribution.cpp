#include "sim/distribution.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "sim/exponential.hpp"
#include "sim/logarithm.hpp"
#include "sim/random.hpp"
#include "sim/wide_vectors.hpp"

namespace acksim {
namespace {

constexpr double kNormalP95 = 1.6448536269514722;
constexpr double kNormalP999 = 3.090232306167813;

/// By inversion. Boost's ziggurat branches, and so cannot draw several at a time.
template <std::size_t kCount>
void fill_exponential(double mean, std::uint64_t first, Random stream, std::array<Time, kCount>& values) {
  const Random from = stream.nth(first - 1);
  // In steps, as only the newest processors can do the last one for several at a time.
  std::array<double, kCount> steps;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled at once.
  for (std::size_t place = 0; place < kCount; ++place) steps[place] = from.nth(place).above_zero();
  for (double& step : steps) step = -mean * logarithm(step);
  for (std::size_t place = 0; place < kCount; ++place) values[place] = span_from_nanoseconds(steps[place]);
}

/// In steps, so that the processor can work on several at a time.
template <std::size_t kCount>
void fill_lognormal(double median, double shape, std::uint64_t first, std::size_t count, Random stream,
                    std::array<Time, kCount>& values) {
  std::array<double, kCount> steps;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled at once.
  for (std::size_t place = 0; place < count; ++place) steps[place] = stream.nth(first + place).normal();
  for (std::size_t place = 0; place < count; ++place)
    steps[place] = median * exponential(shape * steps[place]);
  for (std::size_t place = 0; place < count; ++place) values[place] = span_from_nanoseconds(steps[place]);
}

}  // namespace

[[gnu::noinline]] void draw_exponentials(double mean, std::uint64_t first, Random stream, TimeBlock& values) {
  with_wide_vectors([=, &values] { fill_exponential(mean, first, stream, values); });
}

Distribution::Distribution(Kind kind, Table table)
    : kind_(kind), table_(std::make_shared<const Table>(std::move(table))) {}

Distribution Distribution::fixed(Time value) { return {Kind::Fixed, value, 0}; }

Distribution Distribution::exponential(Time mean) { return {Kind::Exponential, mean, 0}; }

Distribution Distribution::uniform(Time low, Time high) {
  return {Kind::Uniform, low, static_cast<double>((high - low).count())};
}

Distribution Distribution::lognormal(Time median, Time p95) {
  return {Kind::Lognormal, median, std::log(seconds(p95) / seconds(median)) / kNormalP95};
}

Distribution Distribution::list(std::vector<Time> values) {
  return {Kind::List, {std::move(values), {}, {}}};
}

Distribution Distribution::samples(std::vector<Time> values) {
  return {Kind::Samples, {std::move(values), {}, {}}};
}

Distribution Distribution::rotation(std::vector<Distribution> parts) {
  std::vector<double> shares(parts.size(), 1 / static_cast<double>(parts.size()));
  return {Kind::Rotation, {{}, std::move(parts), std::move(shares)}};
}

Distribution Distribution::mixture(std::vector<Distribution> parts, std::vector<double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return {Kind::Mixture, {{}, std::move(parts), std::move(weights)}};
}

[[gnu::flatten]] Time Distribution::draw(std::uint64_t index, const Random& stream) const {
  const auto scale = static_cast<double>(scale_.count());
  switch (kind_) {
    case Kind::Fixed: return scale_;
    case Kind::Exponential: {
      std::array<Time, 1> value{};
      fill_exponential(scale, index, stream, value);
      return value[0];
    }
    case Kind::Uniform: return scale_ + from_nanoseconds(shape_ * stream.nth(index).uniform());
    case Kind::Lognormal: {
      std::array<Time, 1> value{};
      fill_lognormal(scale, shape_, index, 1, stream, value);
      return value[0];
    }
    default: return draw_from_table(index, stream);
  }
}

[[gnu::flatten]] void Distribution::draw(std::uint64_t first, std::size_t count, Random stream,
                                         TimeBlock& values) const {
  if (kind_ == Kind::Exponential)
    return draw_exponentials(static_cast<double>(scale_.count()), first, stream, values);
  if (kind_ == Kind::Lognormal) {
    const auto median = static_cast<double>(scale_.count());
    return with_wide_vectors([&] { fill_lognormal(median, shape_, first, count, stream, values); });
  }
  for (std::size_t place = 0; place < count; ++place) values[place] = draw(first + place, stream);
}

[[gnu::noinline]] Time Distribution::draw_from_table(std::uint64_t index, const Random& stream) const {
  const auto& [values, parts, shares] = *table_;
  if (kind_ == Kind::List) return values[index % values.size()];
  if (kind_ == Kind::Rotation) return parts[index % parts.size()].draw(index, stream);
  Random random = stream.keyed(index);
  if (kind_ == Kind::Samples) return values[random.up_to(values.size() - 1)];
  double rest = random.uniform();
  std::size_t part = 0;
  for (; part + 1 < parts.size() && rest >= shares[part]; ++part) rest -= shares[part];
  return parts[part].draw(index, random);
}

bool Distribution::is_random() const {
  if (kind_ == Kind::Rotation) return std::ranges::any_of(table_->parts, &Distribution::is_random);
  return kind_ != Kind::Fixed && kind_ != Kind::List;
}

double Distribution::mean() const {
  switch (kind_) {
    case Kind::Fixed:
    case Kind::Exponential: return seconds(scale_);
    case Kind::Uniform: return seconds(scale_) + shape_ / 2e9;
    case Kind::Lognormal: return seconds(scale_) * std::exp(shape_ * shape_ / 2);
    default: return table_moment(1);
  }
}

double Distribution::mean_square() const {
  if (table_) return table_moment(2);
  const double square = mean() * mean();
  switch (kind_) {
    case Kind::Exponential: return 2 * square;
    case Kind::Uniform: return square + shape_ * shape_ / 12e18;
    case Kind::Lognormal: return square * std::exp(shape_ * shape_);
    default: return square;
  }
}

double Distribution::table_moment(int order) const {
  const auto& [values, parts, shares] = *table_;
  double sum = 0;
  for (const Time value : values) sum += std::pow(seconds(value), order) / static_cast<double>(values.size());
  for (std::size_t part = 0; part < parts.size(); ++part) {
    sum += shares[part] * (order == 1 ? parts[part].mean() : parts[part].mean_square());
  }
  return sum;
}

std::pair<Time, Time> Distribution::parameters() const {
  const bool is_lognormal = kind_ == Kind::Lognormal;
  return {scale_,
          is_lognormal ? scaled(scale_, std::exp(shape_ * kNormalP95)) : scale_ + from_nanoseconds(shape_)};
}

Time Distribution::longest() const {
  switch (kind_) {
    case Kind::Fixed:
    case Kind::Uniform: return scale_ + from_nanoseconds(shape_);
    case Kind::Exponential: return scaled(scale_, std::log(1000.0));
    case Kind::Lognormal: return scaled(scale_, std::exp(shape_ * kNormalP999));
    default: break;
  }
  Time most{};
  for (const Time value : table_->values) most = std::max(most, value);
  for (const Distribution& part : table_->parts) most = std::max(most, part.longest());
  return most;
}

}  // namespace acksim
