#include "sim/distribution.hpp"

#include <cmath>
#include <utility>

#include "sim/random.hpp"
#include "tests/support/catch.hpp"

namespace acksim {

TEST_CASE("draws have the moments that their distribution states", "[sim]") {
  const Distribution distribution =
      GENERATE(Distribution::fixed(3s), Distribution::exponential(10ms), Distribution::uniform(1s, 3s),
               Distribution::lognormal(100ms, 300ms), Distribution::list({1s, 2s, 6s}),
               Distribution::samples({1s, 2s, 6s}),
               Distribution::rotation({Distribution::fixed(1s), Distribution::exponential(2s)}),
               Distribution::mixture({Distribution::exponential(1s), Distribution::fixed(5s)}, {3, 1}));
  constexpr std::uint64_t kDraws = 120'000;
  double sum = 0;
  double squares = 0;
  for (std::uint64_t index = 0; index < kDraws; ++index) {
    const double value = seconds(distribution.draw(index, Random{7}));
    sum += value;
    squares += value * value;
  }
  CHECK(sum / kDraws == Approx(distribution.mean()).epsilon(0.01));
  CHECK(squares / kDraws == Approx(distribution.mean_square()).epsilon(0.03));
}

TEST_CASE("a block holds the same draws as one at a time", "[sim]") {
  const Distribution distribution = GENERATE(Distribution::exponential(10ms), Distribution::uniform(1s, 3s));
  TimeBlock block{};
  distribution.draw(100, block.size(), Random{7}, block);
  TimeBlock singly{};
  for (std::size_t place = 0; place < singly.size(); ++place)
    singly[place] = distribution.draw(100 + place, Random{7});
  CHECK(block == singly);
}

TEST_CASE("exponential draws have its tail, and neighbours are unrelated", "[sim]") {
  constexpr std::uint64_t kDraws = 400'000;
  const Distribution distribution = Distribution::exponential(1s);
  const Random stream = Random{1}.keyed(GENERATE(1U, 2U));
  double in_tail = 0;
  double products = 0;
  double last = 1;
  for (std::uint64_t index = 0; index < kDraws; ++index) {
    const double value = seconds(distribution.draw(index, stream));
    in_tail += value > 4 ? 1 : 0;
    products += value * std::exchange(last, value);
  }
  CHECK(in_tail / kDraws == Approx(std::exp(-4)).epsilon(0.05));
  CHECK(products / kDraws == Approx(1).epsilon(0.015));
}

}  // namespace acksim
