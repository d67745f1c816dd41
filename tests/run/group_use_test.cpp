#include <cmath>

#include "study/run/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim {

TEST_CASE("each group of workers has its share of the cores, and its own wait for a lock") {
  // For 2 s, four processes share two cores. Meanwhile four executions of 1 s take turns at a lock.
  const CellResult cell = run(Document::parse(R"(
timing.overheads = "none"
window = "2s"
[resources]
machine = { kind = "cpu", capacity = 2 }
row = { kind = "lock" }
[queues]
a = {}
b = {}
c = {}
[tasks]
a = { queue = "a", count = 3, duration = "1s", uses = { resource = "machine" } }
b = { queue = "b", count = 1, duration = "1s", uses = { resource = "machine" } }
c = { queue = "c", count = 4, duration = "1s", uses = { resource = "row" } }
[workers]
a = { queues = ["a"], concurrency = 4 }
b = { queues = ["b"], concurrency = 4 }
c = { queues = ["c"], concurrency = 4 }
)"),
                              {.detail = Detail::Stretches})
                              .cells.front();
  const auto is = [&](std::string_view name, double value) {
    return std::abs(cell.estimates[cell.metrics->index_of(name)].mean - value) < 1e-6;
  };
  CHECK(is("workers.a.cpu_cores", 0.75));
  CHECK(is("workers.b.cpu_cores", 0.25));
  CHECK(is("workers.c.cpu_cores", 0));
  CHECK(is("workers.a.resource_wait_time", 0));
  CHECK(is("workers.c.resource_wait_time", 6));
  CHECK(std::abs(cell.detail[cell.metrics->index_of("workers.a.cpu_cores")] - 1.5) < 1e-6);
}

}  // namespace acksim
