// A program of a user's own, built against the installed library.
#include <iostream>

#include "models/scenario/document.hpp"
#include "study/simulation/simulation.hpp"

int main() {
  const auto document = acksim::Document::parse(R"(
      timing.overheads = "none"
      queues.jobs = {}
      tasks.job = { count = 30, duration = "1s" }
      workers.w = { count = 3, prefetch = 1 })");
  const acksim::Scenario scenario = document.cell(0).scenario;
  acksim::Simulation simulation(scenario);
  std::cout << simulation.run(1)[acksim::Metric::Elapsed] << " s\n";
}
