#include "study/simulation/world_engine.hpp"

namespace acksim {

std::unique_ptr<Engine> fast_engine(const Scenario& scenario, const std::atomic<bool>* interrupt) {
  return make_engine<false>(scenario, interrupt);
}

}  // namespace acksim
