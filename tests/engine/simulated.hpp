#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "models/scenario/document.hpp"
#include "study/simulation/simulation.hpp"

namespace acksim::testing {

/// One observed run of a scenario's text, with overheads off unless an override says otherwise.
struct Simulated final : Observer {
  explicit Simulated(std::string_view text, const std::vector<std::string>& overrides = {}) {
    Document document = Document::parse(text);
    document.set("timing.overheads=none");
    for (const std::string& assignment : overrides) document.set(assignment);
    scenario = document.cell(0).scenario;
    result = Simulation{scenario}.run(1, *this);
  }

  void note(const Fact& fact) override {
    if (facts.size() < 100'000) facts.push_back(fact);
  }

  double operator[](Metric metric) const { return result[metric]; }

  /// One field of each fact of a kind, in order.
  template <class Field>
  [[nodiscard]] std::vector<Field> all(FactKind kind, Field Fact::* field) const {
    std::vector<Field> found;
    for (const Fact& fact : facts) {
      if (fact.kind == kind) found.push_back(fact.*field);
    }
    return found;
  }

  [[nodiscard]] std::vector<std::uint32_t> start_order() const {
    return all(FactKind::Started, &Fact::message);
  }
  [[nodiscard]] std::vector<Time> times(FactKind kind) const { return all(kind, &Fact::time); }

  Scenario scenario;
  RunResult result;
  std::vector<Fact> facts;
};

using Numbers = std::vector<std::uint32_t>;
using Times = std::vector<Time>;

}  // namespace acksim::testing
