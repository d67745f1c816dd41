#include "sim/samples.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "sim/random.hpp"
#include "tests/support/catch.hpp"

namespace acksim {

TEST_CASE("percentiles are exact and nearest-rank at every size", "[sim][property]") {
  const std::size_t count = GENERATE(1, 2, 3, 19, 20, 21, 31, 32, 33, 1000, 9000, 30'000);
  const std::uint64_t most = GENERATE(0ULL, 3ULL, (1ULL << 31) - 1, 4'000'000'000ULL, 1ULL << 45);
  // A few short times that are all in the first set take a path of their own.
  const std::size_t sets_used = GENERATE(1, 2);
  CAPTURE(count, most, sets_used);
  Random random{count + most};
  std::array<Samples, 2> sets;
  // What an earlier run left behind must not count.
  for (std::size_t index = 0; index < Samples::kFirstBlock; ++index) sets[0].add(2s);
  sets[0].clear();
  std::vector<double> sorted;
  for (std::size_t index = 0; index < count; ++index) {
    const Time time{random.up_to(most) >> random.up_to(1) * 15};
    sets[index % sets_used].add(time);
    sorted.push_back(seconds(time));
  }
  std::ranges::sort(sorted);
  const auto rank = [&](double percent) {
    return sorted[static_cast<std::size_t>(std::ceil(static_cast<double>(count) * percent / 100)) - 1];
  };

  const Summary summary = Samples::summarize(std::array<const Samples*, 2>{&sets.front(), &sets.back()});
  CHECK(std::array{summary.p50, summary.p95, summary.p99, summary.max} ==
        std::array{rank(50), rank(95), rank(99), rank(100)});
  CHECK(summary.mean * summary.count == Approx(std::accumulate(sorted.begin(), sorted.end(), 0.0)));
}

TEST_CASE("samples beyond one block all count", "[sim]") {
  Samples set;
  for (int value = 600'000; value > 0; --value) set.add(value * 1us);
  CHECK(Samples::summarize(std::array<const Samples*, 1>{&set}).p95 == seconds(570ms));
}

TEST_CASE("an empty set has no figures", "[sim]") { CHECK(std::isnan(Samples::summarize({}).p50)); }

}  // namespace acksim
