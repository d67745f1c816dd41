#include "study/simulation/world_engine.hpp"

namespace acksim {

std::unique_ptr<Engine> observed_engine(const Scenario& scenario, const std::atomic<bool>* interrupt) {
  return make_engine<true>(scenario, interrupt);
}

}  // namespace acksim
