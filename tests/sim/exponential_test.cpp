#include "sim/exponential.hpp"

#include <algorithm>
#include <cmath>

#include "sim/random.hpp"
#include "tests/support/catch.hpp"

namespace acksim {

TEST_CASE("the exponential agrees with the standard library's to 15 digits", "[sim][property]") {
  Random random{1};
  double worst = 0;
  for (int draw = 0; draw < 100'000; ++draw) {
    const double power = std::ldexp(1400 * random.uniform() - 700, -(draw % 20));
    worst = std::max(worst, std::abs(exponential(power) / std::exp(power) - 1));
  }
  CHECK(worst < 1e-15);
  CHECK(exponential(0) == 1);
}

}  // namespace acksim
