#include <cstdlib>
#include <new>

#include "study/simulation/simulation.hpp"
#include "tests/engine/invariants.hpp"
#include "tests/engine/random_scenario.hpp"
#include "tests/support/catch.hpp"

// The sanitizers bring an operator new of their own.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

// NOLINTBEGIN: this counts the allocations of the whole test program.
thread_local std::size_t allocations_so_far = 0;

[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations_so_far;
  if (void* const memory = std::malloc(size)) return memory;
  throw std::bad_alloc{};
}

[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
// NOLINTEND

namespace acksim::testing {

TEST_CASE("once its pools have grown, a run allocates nothing", "[engine][property]") {
  struct Counter final : Observer {
    void note(const Fact& fact) override {
      if (fact.kind == FactKind::Started) at_last_start = allocations_so_far;
    }
    std::size_t at_last_start = 0;
  };

  int runs_with_work = 0;
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    const Scenario scenario = random_scenario(seed);
    Simulation simulation{scenario};
    if (Invariants watcher{scenario}; simulation.run(1, watcher).ending.stop == Stop::Interrupted) continue;
    const std::size_t before = allocations_so_far;
    Counter counter;
    counter.at_last_start = before;
    runs_with_work += simulation.run(1, counter)[Metric::Executions] > 0 ? 1 : 0;
    INFO("seed " << seed);
    CHECK(counter.at_last_start == before);
  }
  CHECK(runs_with_work > 100);
}

}  // namespace acksim::testing

#endif
