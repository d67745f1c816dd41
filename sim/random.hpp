#pragma once

#include <bit>
#include <cstdint>

#include <boost/random/normal_distribution.hpp>
#include <boost/random/uniform_int_distribution.hpp>

namespace acksim {

/// A SplitMix64 generator, cheap enough to seed for a single draw. Deriving one from a key, instead of
/// sharing a stream, keeps a draw the same whatever else a run does.
class Random {
 public:
  using result_type = std::uint64_t;

  constexpr explicit Random(std::uint64_t seed = 0) : state_(seed) {}

  /// An independent generator, fixed by this one's state and the key.
  [[nodiscard]] constexpr Random keyed(std::uint64_t key) const {
    return Random{mix(state_ + (key + 1) * kKeyStride)};
  }

  /// The same for one of many messages, with half the work: it leaves the mixing to the draw.
  [[nodiscard]] constexpr Random nth(std::uint64_t index) const {
    return Random{state_ + (index + 1) * kKeyStride};
  }

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }
  constexpr result_type operator()() { return mix(state_ += kStride); }

  /// In [0, 1). Converting all 64 bits would branch on the top one.
  double uniform() { return static_cast<double>(static_cast<std::int64_t>((*this)() >> 11)) * 0x1p-53; }

  /// In (0, 1], with no conversion that would keep a loop from vectorising.
  double above_zero() {
    return 2 - std::bit_cast<double>(std::bit_cast<std::uint64_t>(1.0) | (*this)() >> 12);
  }

  double normal() { return boost::random::normal_distribution<double>{}(*this); }

  /// As `uniform() < probability`, in whole numbers so that a loop can vectorise.
  bool chance(double probability) {
    const double bound = probability * 0x1p53;
    const auto whole = static_cast<std::int64_t>(bound);
    return static_cast<std::int64_t>((*this)() >> 11) < whole + (static_cast<double>(whole) < bound ? 1 : 0);
  }

  std::uint64_t up_to(std::uint64_t most) {
    return boost::random::uniform_int_distribution<std::uint64_t>{0, most}(*this);
  }

 private:
  static constexpr std::uint64_t kStride = 0x9e3779b97f4a7c15;
  static constexpr std::uint64_t kKeyStride = 0xd1b54a32d192ed03;

  static constexpr std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint64_t state_;
};

}  // namespace acksim
