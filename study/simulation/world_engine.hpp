#pragma once

#include "models/catalog/models.hpp"
#include "models/world/world.hpp"
#include "study/metrics/collector.hpp"
#include "study/metrics/incidents.hpp"
#include "study/metrics/wait_accounts.hpp"
#include "study/metrics/workflow_tally.hpp"
#include "study/simulation/engine.hpp"

namespace acksim {

template <bool kObserved>
class RunListener {
 public:
  static constexpr bool kIsObserved = kObserved;

  RunListener(const Scenario& scenario, const std::atomic<bool>* interrupt)
      : collector_(scenario),
        waits_(scenario),
        incidents_(scenario),
        workflows_(scenario),
        interrupt_(interrupt) {}

  void begin(Observer* observer) {
    collector_.reset();
    waits_.reset();
    incidents_.reset();
    workflows_.reset();
    observer_ = observer;
  }

  [[gnu::always_inline]] void note(const Fact& fact) {
    collector_.note(fact);
    incidents_.note(fact);  // It reads where the message was before this fact.
    waits_.note(fact);
    workflows_.note(fact);
    if constexpr (kObserved) observer_->note(fact);
  }

  void count_ready(TaskId task) { collector_.count_ready(task); }

  [[nodiscard]] bool wants_to_stop() const {
    return (interrupt_ != nullptr && interrupt_->load(std::memory_order_relaxed)) ||
           (kObserved && observer_->has_seen_enough());
  }

  void finish(RunResult& result) const {
    collector_.finish(result);
    waits_.finish(result);
    incidents_.finish(result.findings);
    workflows_.finish(result);
  }

 private:
  Collector collector_;
  WaitAccounts waits_;
  Incidents incidents_;
  WorkflowTally workflows_;
  Observer* observer_ = nullptr;
  const std::atomic<bool>* interrupt_;
};

template <bool kObserved, class... Models>
class WorldEngine final : public Engine {
 public:
  WorldEngine(const Scenario& scenario, const std::atomic<bool>* interrupt)
      : world_(scenario, {scenario, interrupt}) {}

  void run(std::int64_t replication, Observer* observer, RunResult& result) override {
    world_.run_state.listener.begin(observer);
    world_.run(replication, result.ending);
    world_.run_state.listener.finish(result);
  }

 private:
  World<RunListener<kObserved>, Models...> world_;
};

template <class Framework>
using CanPull = std::bool_constant<Framework::kCanPull>;

/// The world is compiled for each broker, with the frameworks that can use it.
template <bool kObserved>
std::unique_ptr<Engine> make_engine(const Scenario& scenario, const std::atomic<bool>* interrupt) {
  using namespace boost::mp11;  // NOLINT(google-build-using-namespace): all its names begin with mp_.
  std::unique_ptr<Engine> engine;
  mp_for_each<mp_transform<mp_identity, catalog::Brokers>>([&]<class Broker>(mp_identity<Broker>) {
    if (scenario.broker.kind != &Broker::kind()) return;
    using Frameworks =
        mp_if_c<Broker::kIsPulled, mp_copy_if<catalog::Frameworks, CanPull>, catalog::Frameworks>;
    [&]<class... Each>(TypeList<Each...>) {
      engine = std::make_unique<WorldEngine<kObserved, Broker, Each...>>(scenario, interrupt);
    }(Frameworks{});
  });
  return engine;
}

}  // namespace acksim
