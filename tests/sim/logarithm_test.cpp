#include "sim/logarithm.hpp"

#include <algorithm>
#include <cmath>

#include "sim/random.hpp"
#include "tests/support/catch.hpp"

namespace acksim {

TEST_CASE("the logarithm agrees with the standard library's to 8 digits", "[sim][property]") {
  Random random{1};
  double worst = 0;
  for (int draw = 0; draw < 100'000; ++draw) {
    const double value = std::ldexp(random.above_zero(), -(draw % 53));
    worst = std::max(worst, std::abs(logarithm(value) / std::log(value) - 1));
  }
  CHECK(worst < 1e-8);
  CHECK(logarithm(1) == 0);
}

}  // namespace acksim
