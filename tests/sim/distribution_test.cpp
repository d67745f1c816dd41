#include "sim/distribution.hpp"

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

}  // namespace acksim
