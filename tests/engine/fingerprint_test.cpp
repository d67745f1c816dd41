#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>

#include <boost/crc.hpp>
#include <fmt/format.h>

#include "study/simulation/simulation.hpp"
#include "tests/engine/random_scenario.hpp"
#include "tests/support/catch.hpp"

namespace acksim {
namespace {

/// A checksum of a run's facts. Reasons count by their names, so that adding one changes nothing.
class Fingerprint final : public Observer {
 public:
  void note(const Fact& fact) override {
    // These serve the count of costs and use, and follow from the others.
    if (fact.kind == FactKind::WorkerLaunched || fact.kind == FactKind::WorkerAbandoned ||
        fact.kind == FactKind::ResourceUse)
      return;
    ++facts_;
    const std::string_view reason = text_of(fact.reason).key;
    crc_.process_bytes(reason.data(), reason.size());
    add(fact.kind, fact.outcome, fact.fate, fact.state, fact.point, fact.signal, fact.target, fact.first,
        fact.redelivered, fact.requeue, fact.message, fact.task, fact.queue, fact.target_queue, fact.worker,
        fact.resource, fact.slot, fact.execution, fact.retries, fact.ready, fact.unacked, fact.window,
        fact.delivery, fact.time, fact.published, fact.started, fact.ended, fact.until);
  }

  [[nodiscard]] bool has_seen_enough() const override { return facts_ > 5'000; }

  void add_run(std::uint64_t seed) {
    facts_ = 0;
    const Scenario scenario = testing::random_scenario(seed);
    const Ending ending = Simulation{scenario}.run(1, *this).ending;
    add(ending.stop, ending.time);
  }

  [[nodiscard]] std::uint32_t value() const { return crc_.checksum(); }

 private:
  void add(const auto&... fields) { (crc_.process_bytes(&fields, sizeof fields), ...); }

  boost::crc_32_type crc_;
  std::size_t facts_ = 0;
};

}  // namespace

// This holds the engine still while code is moved. After a change to a rule or to the random scenarios, run
// it with ACKSIM_NEW_FINGERPRINTS=1 to write the file anew.
TEST_CASE("the facts of 3,000 random scenarios are as they were", "[fingerprint][long]") {
  constexpr std::uint64_t kSeedsInLine = 100;
  std::string now;
  for (std::uint64_t first = 1; first <= 3000; first += kSeedsInLine) {
    Fingerprint fingerprint;
    for (std::uint64_t seed = first; seed < first + kSeedsInLine; ++seed) fingerprint.add_run(seed);
    now += fmt::format("seeds {} to {}: {:08x}\n", first, first + kSeedsInLine - 1, fingerprint.value());
  }
  const std::string path = ACKSIM_SOURCE_DIR "/tests/engine/fingerprints.txt";
  if (std::getenv("ACKSIM_NEW_FINGERPRINTS") != nullptr) std::ofstream{path} << now;
  std::ostringstream kept;
  kept << std::ifstream{path}.rdbuf();
  CHECK(now == kept.str());
}

}  // namespace acksim
