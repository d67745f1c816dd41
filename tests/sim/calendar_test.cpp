#include "sim/calendar.hpp"

#include <set>
#include <utility>

#include "sim/alarm.hpp"
#include "sim/random.hpp"
#include "tests/support/catch.hpp"

namespace acksim {

TEST_CASE("events come in order of time, then of scheduling, wherever they are kept", "[sim][property]") {
  Random random{GENERATE(1U, 2U, 3U)};
  Calendar<int> calendar;
  std::set<std::pair<Time, int>> expected;
  Time now = -1us;
  int arrival = -1;
  int mismatches = 0;
  const auto handle = [&](int event) {
    mismatches += expected.extract(expected.begin()).value() == std::pair{now, event} ? 0 : 1;
  };
  const auto arrive = [&] {
    handle(std::exchange(arrival, -1));
    calendar.schedule_arrival(Time::max());
  };
  const auto step = [&] { return calendar.step(now, arrive, handle, handle, [](int) {}); };
  for (int event = 0; event < 20'000; ++event) {
    const Time time = now + Time{random.up_to(random.chance(0.9) ? 5 : 5000)};
    expected.emplace(time, event);
    if (arrival < 0) {
      arrival = event;
      calendar.schedule_arrival(time);
    } else if (random.chance(0.5)) {
      calendar.schedule_soon(time, event);
    } else {
      random.chance(0.5) ? calendar.schedule(time, event) : calendar.schedule_later(time, event);
    }
    while (random.chance(0.48)) step();
  }
  REQUIRE(expected.size() > 100);
  calendar.set_horizon(expected.begin()->first - 1ns);
  CHECK_FALSE(step());
  calendar.set_horizon(expected.begin()->first);
  CHECK(step());
  CHECK(mismatches == 0);
}

TEST_CASE("an alarm rings once, at the earliest time that it was set to", "[sim]") {
  Alarm alarm;
  CHECK(alarm.set(5s));
  CHECK_FALSE(alarm.set(7s));
  CHECK(alarm.set(3s));
  CHECK(alarm.rings(3s));
  CHECK_FALSE(alarm.rings(5s));
}

}  // namespace acksim
