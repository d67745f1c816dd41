#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "models/contract/shelf.hpp"
#include "models/scenario/document.hpp"
#include "study/simulation/simulation.hpp"
#include "tests/support/catch.hpp"

namespace acksim {
namespace {

/// Fresh messages of two priorities, some of which expire, with countdowns and retries among them.
constexpr auto kMixedBacklog = R"(
  [tasks.job]
  count = 15000
  arrivals = { poisson = "3000/s" }
  duration = { exponential = "2ms" }
  priority = [0, 0, 6]
  expires = ["never", "never", "never", "20s"]
  countdown = ["0s", "0s", "0s", "0s", "1s"]
  failures = [{ kind = "retry", probability = 0.05, countdown = "0s" }]
  [workers.w]
  kind = "celery"
  concurrency = 2
  start = "3s"
)";

class Starts final : public Observer {
 public:
  void note(const Fact& fact) override {
    if (fact.kind == FactKind::Started) messages.push_back(fact.message);
  }
  std::vector<std::uint32_t> messages;
};

struct Served {
  std::vector<double> values;
  std::vector<std::uint32_t> starts;
};

Served run_of(const std::string& text) {
  const Scenario scenario = Document::parse(text).cell(0).scenario;
  Starts starts;
  std::vector<double> values = Simulation{scenario}.run(1, starts).values;
  std::ranges::replace_if(values, [](double value) { return std::isnan(value); }, -1);
  return {values, starts.messages};
}

}  // namespace

TEST_CASE("packing the far end of a long queue changes no result", "[engine]") {
  const std::string broker =
      GENERATE("queues.jobs.arguments.x-max-priority = 9\n", "queues.jobs.type = 'quorum'\n",
               "broker.kind = 'redis'\nqueues.jobs = {}\n");
  const std::string until = GENERATE("", "until = '8s'\n");
  // Nothing is packed while an outage of the broker lies ahead.
  const std::string outage = "faults = [{ at = '1h', broker = 'restart', for = '1s' }]\n";
  const Served packed = run_of(until + broker + kMixedBacklog);
  const Served whole = run_of(until + outage + broker + kMixedBacklog);
  CHECK(packed.starts == whole.starts);
  CHECK(packed.values == whole.values);
}

TEST_CASE("a long queue serves its messages in order", "[engine]") {
  const std::string broker = GENERATE("", "broker.kind = 'redis'\n");
  constexpr std::uint32_t kCount = 3 * Shelf<int>::kFrom;
  const Served run = run_of(broker + "queues.jobs = {}\nworkers.w = { kind = 'celery', concurrency = 1 }\n" +
                            "tasks.job = { duration = '10ms', count = " + std::to_string(kCount) + " }");
  CHECK(run.starts.size() == kCount);
  CHECK(std::ranges::is_sorted(run.starts));
}

}  // namespace acksim
