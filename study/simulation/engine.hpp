#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "study/metrics/run_result.hpp"
#include "study/trace/observer.hpp"

namespace acksim {

class Description;

/// One of the two instantiations of the world. Each is compiled in a file of its own.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine(Engine&&) = delete;
  Engine& operator=(const Engine&) = delete;
  Engine& operator=(Engine&&) = delete;
  virtual ~Engine() = default;

  virtual void run(std::int64_t replication, Observer* observer, RunResult& result) = 0;
  virtual void watch(std::int64_t replication, Observer& observer, Ending& ending) = 0;
  [[nodiscard]] virtual const Description& description() const = 0;
};

/// The metrics are inlined, and every other fact costs nothing.
std::unique_ptr<Engine> fast_engine(const Scenario& scenario, const std::atomic<bool>* interrupt);

/// Each fact also goes to the run's observer.
std::unique_ptr<Engine> observed_engine(const Scenario& scenario, const std::atomic<bool>* interrupt);

}  // namespace acksim
