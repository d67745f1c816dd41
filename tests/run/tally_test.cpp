#include "study/run/tally.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "sim/random.hpp"
#include "study/run/in_order.hpp"
#include "tests/support/catch.hpp"

namespace acksim {
namespace {

Tally tally_of(const std::vector<double>& values) {
  Tally tally{1};
  for (const double value : values) tally.add(std::array{value});
  return tally;
}

Estimate events_in(std::size_t events, std::size_t runs) {
  std::vector<double> counts(runs);
  std::fill_n(counts.begin(), events, 1);
  return tally_of(counts).estimate(0, Unit::Count);
}

}  // namespace

TEST_CASE("the interval is Student's") {
  const Estimate estimate = tally_of({11, 12, 13, 14, 15}).estimate(0, Unit::Seconds);
  const double margin = 2.776445 * std::sqrt(2.5 / 5);
  CHECK(estimate.mean == 13);
  CHECK(estimate.low == Approx(13 - margin));
  CHECK(estimate.high == Approx(13 + margin));
}

TEST_CASE("a large mean does not drown a small spread") {
  const Estimate estimate = tally_of({1e9 + 1, 1e9 + 2, 1e9 + 3}).estimate(0, Unit::Seconds);
  CHECK(estimate.high - estimate.mean == Approx(4.302653 / std::sqrt(3)));
}

TEST_CASE("runs without a sample are left out and counted") {
  const Estimate some = tally_of({kNoSample, 2, kNoSample, 4}).estimate(0, Unit::Seconds);
  CHECK(some.mean == 3);
  CHECK(some.missing == 2);
  CHECK(some.low == 0);

  const Estimate one = tally_of({kNoSample, 2}).estimate(0, Unit::Seconds);
  CHECK(one.mean == 2);
  CHECK(std::isnan(one.high));
  CHECK(std::isnan(tally_of({kNoSample}).estimate(0, Unit::Seconds).mean));
}

TEST_CASE("rare events get exact bounds") {
  const Estimate never = events_in(0, 100);
  CHECK(never.low == 0);
  CHECK(std::pow(1 - never.high, 100) == Approx(0.05));

  const Estimate once = events_in(1, 100);
  CHECK(once.mean == 0.01);
  CHECK(std::pow(1 - once.low, 100) == Approx(0.975));
  CHECK(std::pow(1 - once.high, 100) + 100 * once.high * std::pow(1 - once.high, 99) == Approx(0.025));

  CHECK(events_in(100, 100).low == 1);
  CHECK(tally_of({0, 0, 0}).estimate(0, Unit::Seconds).high == 0);
}

TEST_CASE("intervals hold the true mean 95 times in 100") {
  constexpr std::size_t kTrials = 4000;
  Random random{11};
  Tally tally{kTrials};
  std::vector<double> row(kTrials);
  for (int run = 0; run < 6; ++run) {
    for (double& value : row) value = random.normal();
    tally.add(row);
  }
  double held = 0;
  for (std::size_t trial = 0; trial < kTrials; ++trial) {
    const Estimate estimate = tally.difference(trial, Unit::Seconds);
    held += estimate.low < 0 && estimate.high > 0 ? 1 : 0;
  }
  CHECK(held / kTrials == Approx(0.95).margin(0.012));
}

TEST_CASE("batches are delivered in order, up to a stop or an error", "[threads]") {
  const auto jobs = GENERATE(as<std::size_t>{}, 1, 4);
  constexpr std::size_t kCount = 3000;
  std::vector<std::size_t> delivered;
  const auto run = [&](std::size_t stop_at, std::size_t throw_at) {
    run_in_order(kCount, jobs, 1,
                 [&](std::size_t thread, std::size_t first, std::size_t /*last*/) -> BatchDelivery {
                   if (first == throw_at || thread >= jobs) throw std::runtime_error{"bad item"};
                   return [&delivered, first, stop_at] {
                     delivered.push_back(first);
                     return first != stop_at;
                   };
                 });
  };
  std::vector<std::size_t> expected;
  SECTION("to the end") {
    run(kCount, kCount);
    expected.resize(kCount);
  }
  SECTION("stopped") {
    run(99, kCount);
    expected.resize(100);
  }
  SECTION("failed") {
    CHECK_THROWS_WITH(run(kCount, 100), "bad item");
    expected.resize(100);
  }
  std::iota(expected.begin(), expected.end(), 0);
  CHECK(delivered == expected);
}

}  // namespace acksim
