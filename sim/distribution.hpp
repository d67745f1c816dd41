#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "sim/time.hpp"

namespace acksim {

class Random;

/// Drawing for many messages at once is quicker than for one between every two events.
using TimeBlock = std::array<Time, 32>;

/// Exponential times, with this mean in nanoseconds, for the messages from `first` on.
void draw_exponentials(double mean, std::uint64_t first, Random stream, TimeBlock& values);

/// A time that may differ from one message to the next. Copies are cheap: long lists are shared.
class Distribution {
 public:
  enum class Kind : std::uint8_t { Fixed, Exponential, Uniform, Lognormal, List, Samples, Rotation, Mixture };

  Distribution() = default;
  static Distribution fixed(Time value);
  static Distribution exponential(Time mean);
  static Distribution uniform(Time low, Time high);
  static Distribution lognormal(Time median, Time p95);
  /// The values in order, repeating.
  static Distribution list(std::vector<Time> values);
  /// One of the values, each as likely as any other.
  static Distribution samples(std::vector<Time> values);
  /// The parts in order, repeating.
  static Distribution rotation(std::vector<Distribution> parts);
  /// One of the parts, by weight. The weights need not add up to 1.
  static Distribution mixture(std::vector<Distribution> parts, std::vector<double> weights);

  /// The value for the message with this index, counted from 0. `stream` is keyed by the index here.
  [[nodiscard]] Time draw(std::uint64_t index, const Random& stream) const;

  /// The same for at least `count` messages from `first` on.
  void draw(std::uint64_t first, std::size_t count, Random stream, TimeBlock& values) const;

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is_random() const;
  /// The mean, in seconds.
  [[nodiscard]] double mean() const;
  /// The mean of the square, in seconds squared.
  [[nodiscard]] double mean_square() const;
  /// The largest value; for an unbounded distribution, its 99.9th percentile.
  [[nodiscard]] Time longest() const;

  /// What it was made from: one or two times for the first four kinds, and otherwise values or parts.
  [[nodiscard]] std::pair<Time, Time> parameters() const;
  [[nodiscard]] std::span<const Time> values() const { return table_->values; }
  [[nodiscard]] std::span<const Distribution> parts() const { return table_->parts; }
  [[nodiscard]] std::span<const double> shares() const { return table_->shares; }

 private:
  struct Table {
    std::vector<Time> values;
    std::vector<Distribution> parts;
    std::vector<double> shares;  // Of each part; they add up to 1.
  };

  Distribution(Kind kind, Time scale, double shape) : kind_(kind), scale_(scale), shape_(shape) {}
  Distribution(Kind kind, Table table);
  [[nodiscard]] Time draw_from_table(std::uint64_t index, const Random& stream) const;
  [[nodiscard]] double table_moment(int order) const;

  Kind kind_ = Kind::Fixed;
  Time scale_{};      // The value, the mean, the lower end or the median.
  double shape_ = 0;  // The width in nanoseconds, or the deviation of the logarithm.
  std::shared_ptr<const Table> table_;
};

}  // namespace acksim
