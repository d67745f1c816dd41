#pragma once

#include "models/catalog/models.hpp"
#include "models/world/world.hpp"
#include "study/metrics/tallies.hpp"
#include "study/simulation/engine.hpp"

namespace acksim {

template <bool kObserved>
class RunListener : public Tallies {
 public:
  static constexpr bool kIsObserved = kObserved;

  RunListener(const Scenario& scenario, const std::atomic<bool>* interrupt)
      : Tallies(scenario), interrupt_(interrupt) {}

  void begin(Observer* observer, bool counts) {
    if (counts) reset();
    observer_ = observer;
    counts_ = counts;
    if constexpr (kObserved) {
      interest_ = observer->interest();
      hears_points_ = interest_.kinds.has(FactKind::PointReached);
    }
  }

  [[gnu::always_inline]] void note(const Fact& fact) {
    if (counts()) Tallies::note(fact);
    if constexpr (kObserved) {
      if (fact.kind == FactKind::Published && fact.message >= interest_.wakes_at)
        interest_.kinds = FactKinds::all();
      // Only the copy has to be in memory, so a fact that nobody needs is never put together.
      if (interest_.kinds.has(fact.kind)) observer_->note(Fact{fact});
    }
  }

  [[nodiscard]] bool hears_points() const { return kObserved && hears_points_; }

  void count_ready(TaskId task) {
    if (counts()) Tallies::count_ready(task);
  }

  [[nodiscard]] bool has_stretches() const { return counts() && Tallies::has_stretches(); }

  [[nodiscard]] bool wants_to_stop() {
    if constexpr (kObserved) interest_ = observer_->interest();
    return is_interrupted() || (kObserved && observer_->has_seen_enough());
  }

  [[nodiscard]] bool is_interrupted() const {
    return interrupt_ != nullptr && interrupt_->load(std::memory_order_relaxed);
  }

  void dismiss_observer() { interest_.kinds = {}; }

 private:
  [[nodiscard]] bool counts() const { return !kObserved || counts_; }

  Observer* observer_ = nullptr;
  Interest interest_;
  bool counts_ = true;
  bool hears_points_ = false;
  const std::atomic<bool>* interrupt_;
};

template <bool kObserved, class... Models>
class WorldEngine final : public Engine {
 public:
  WorldEngine(const Scenario& scenario, const std::atomic<bool>* interrupt)
      : world_(scenario, {scenario, interrupt}) {}

  void run(std::int64_t replication, Observer* observer, RunResult& result) override {
    auto& listener = world_.run_state.listener;
    listener.begin(observer, true);
    world_.run(replication, result.ending);
    Time end = world_.run_state.now;
    listener.finish_work(result, end);
    if (const Time until = description().scenario.until;
        result.ending.stop == Stop::Done && until != kNever) {
      listener.dismiss_observer();
      if (!world_.run_idle_fleet()) result.ending.stop = Stop::Interrupted;
      end = result.ending.stop == Stop::Done ? until : world_.run_state.now;
    }
    listener.finish_fleet(result, end);
  }

  void watch(std::int64_t replication, Observer& observer, Ending& ending) override {
    world_.run_state.listener.begin(&observer, false);
    world_.run(replication, ending);
  }

  [[nodiscard]] const Description& description() const override { return world_.run_state.description; }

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
