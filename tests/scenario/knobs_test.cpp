#include "models/contract/knobs.hpp"

#include <algorithm>
#include <set>

#include "models/formats/conflict_error.hpp"
#include "models/scenario/examples.hpp"
#include "tests/scenario/reading.hpp"

namespace acksim::testing {
namespace {

std::vector<Knob> knobs_of(const Scenario& scenario) {
  const Description description{scenario};
  const KnobList list{description};
  std::vector<Knob> knobs;
  for (int purpose = 0; purpose <= static_cast<int>(Purpose::Broker); ++purpose) {
    for (const Knob* knob : list.of(static_cast<Purpose>(purpose))) knobs.push_back(*knob);
  }
  return knobs;
}

TEST_CASE("a knob reports the candidate that it was set to", "[scenario][knobs]") {
  std::set<std::string> tried;
  for (const Example& example : examples()) {
    const Document document = Document::parse(example.text);
    for (const Knob& knob : knobs_of(document.cell(0).scenario)) {
      for (const Value& value : knob.candidates) {
        const std::string setting = knob.key + '=' + to_text(value);
        if (tried.contains(setting)) continue;
        CAPTURE(example.name, setting);
        const std::vector<Parameter> change{parse_parameter(knob.path + '=' + to_text(value))};
        try {
          const std::vector<Knob> after = knobs_of(document.cell(0, change).scenario);
          const auto same = std::ranges::find(after, knob.path, &Knob::path);
          REQUIRE(same != after.end());
          CHECK(to_text(same->value) == to_text(value));
          tried.insert(setting);
        } catch (const ConflictError&) {
          continue;  // Another example may allow it.
        }
      }
    }
  }
  for (const char* setting :
       {"prefetch=0", "ack=early", "settings.task_acks_late=true", "type=quorum", "restart_after=5s"})
    CHECK(tried.contains(setting));
}

TEST_CASE("every group has one control for its window and one for the time of its acks",
          "[scenario][knobs]") {
  for (const Example& example : examples()) {
    CAPTURE(example.name);
    const Scenario scenario = Document::parse(example.text).cell(0).scenario;
    const Description description{scenario};
    const KnobList knobs{description};
    for (std::uint32_t group = 0; group < scenario.groups.size(); ++group) {
      const std::vector<const Knob*> controls = knobs.controls(group);
      CHECK(std::ranges::count(controls, Purpose::AckTiming, &Knob::purpose) == 1);
      REQUIRE(std::ranges::count(controls, Purpose::Window, &Knob::purpose) == 1);
      const Knob* window = *std::ranges::find(controls, Purpose::Window, &Knob::purpose);
      CHECK(window->value.integer() == description.groups[group].prefetch);
    }
  }
}

}  // namespace
}  // namespace acksim::testing
