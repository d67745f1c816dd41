#include "models/formats/quantity.hpp"

#include <cmath>

#include "models/formats/suggest.hpp"
#include "sim/random.hpp"
#include "tests/scenario/reading.hpp"

namespace acksim::testing {

TEST_CASE("times are read exactly", "[scenario]") {
  CHECK(parse_time("200ms") == 200ms);
  CHECK(parse_time(" 1.5 s ") == 1500ms);
  CHECK(parse_time("-1.143s") == -1143ms);
  CHECK(parse_time("1h30m") == 90min);
  CHECK(parse_time("0.001us") == 1ns);
  CHECK(parse_time("1e3ms") == 1s);
  CHECK(parse_time("3650d") == kLongestTime);
  CHECK(parse_time("never") == kNever);
  for (const char* bad : {"", "5", "s", "1x", "1M", "1s2h", "1s1s", "1,5s", "1..5s", "--1s", "nans", "3651d",
                          "1e300s", "1h30"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(parse_time(bad), InputError);
  }
}

TEST_CASE("a spelled time or rate reads back as itself", "[scenario]") {
  CHECK(spell_time(90s) == "90s");
  CHECK(spell_time(2h) == "2h");
  CHECK(spell_time(-10'445us) == "-10.445ms");
  CHECK(spell_rate(parse_rate("100/m")) == "100/m");
  Random random{3};
  for (int round = 0; round < 2000; ++round) {
    const Time time{random.up_to(static_cast<std::uint64_t>(kLongestTime.count()) >> random.up_to(58))};
    REQUIRE(parse_time(spell_time(time)) == time);
    const double rate = std::exp(random.uniform() * 30 - 15);
    REQUIRE(parse_rate(spell_rate(rate)) == rate);
  }
}

TEST_CASE("rates need a period", "[scenario]") {
  CHECK(parse_rate("24/s") == 24);
  CHECK(parse_rate("120 / m") == 2);
  CHECK(parse_rate("1/5s") == 0.2);
  for (const char* bad : {"24", "/s", "-1/s", "1/0s", "1/never", "1/x", "1e30/s", "inf/s"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(parse_rate(bad), InputError);
  }
}

TEST_CASE("bounds hold where they say", "[scenario]") {
  CHECK(parse_bound("<2s").holds(1.999));
  CHECK_FALSE(parse_bound("<2s").holds(2));
  CHECK(parse_bound("<= 2s").holds(2));
  CHECK(parse_bound("0.3").holds(0.1 + 0.2));
  CHECK_FALSE(parse_bound("0").holds(1e-9));
  CHECK_FALSE(parse_bound(">=0").holds(std::nan("")));
  CHECK(parse_bound(">60/m").dimension == Dimension::PerSecond);
  CHECK(parse_bound(">60/m").low == 1);
  CHECK(parse_bound("<80%").high == 0.8);
  CHECK(parse_bound("500ms..2s").holds(0.5));
  CHECK_FALSE(parse_bound("500ms..2s").holds(2.1));
  CHECK(parse_metric_bound("tasks.a.latency_p95 < 2s").metric == "tasks.a.latency_p95");
  for (const char* bad : {"", "<", "few", "2s..1s", "1..2s", "<1..2", "x%"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(parse_bound(bad), InputError);
  }
}

TEST_CASE("values on a command line need no quotes", "[scenario]") {
  const auto read = [](std::string_view text) { return to_inline_toml(parse_value(text, "test")); };
  CHECK(read("2s") == R"("2s")");
  CHECK(read("True") == "true");
  CHECK(read("1_000") == "1000");
  CHECK(read(R"("10")") == R"("10")");
  CHECK(read("[1s, 2s,3]") == R"(["1s", "2s", 3])");
  CHECK(read(R"({lognormal={median=1s, "p95"="a,b"}})") ==
        R"({ lognormal = { median = "1s", p95 = "a,b" } })");
}

TEST_CASE("ranges expand to their values", "[scenario]") {
  const auto read = [](std::string_view text) { return to_text(Value::list(parse_values(text, "test"))); };
  CHECK(read("1..3,10") == "[1, 2, 3, 10]");
  CHECK(read("0..25:10") == "[0, 10, 20]");
  CHECK(read("1..64:x4") == "[1, 4, 16, 64]");
  CHECK(read("1..4:x1.2") == "[1, 2, 3, 4]");
  CHECK(read("0.1..0.3:0.1") == "[0.1, 0.2, 0.3]");
  CHECK(read("500ms..1.5s:500ms") == R"(["500ms", "1s", "1.5s"])");
  CHECK(read("10/s..20/s:10/s") == R"(["10/s", "20/s"])");
  CHECK(read("[1s,2s],3s") == R"([["1s", "2s"], "3s"])");
  for (const char* bad :
       {"3..1", "1s..2s", "1..2s:1", "1..5:0", "0..8:x2", "1..1000000000000", "1,,2", "1..", "1..1e300:x2"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(parse_values(bad, "test"), InputError);
  }
}

TEST_CASE("a slip is matched to the nearest name", "[scenario]") {
  const std::vector<std::string> known{"prefetch", "count", "concurrency", "task_acks_late"};
  CHECK(suggest("prefecth", known) == R"(did you mean "prefetch"?)");
  CHECK(suggest("prefetch_count", known) == R"(did you mean "prefetch"?)");
  CHECK(suggest("CELERY_TASK_ACKS_LATE", known) == R"(did you mean "task_acks_late"?)");
  CHECK(suggest("zebra", known) == "use one of prefetch, count, concurrency, task_acks_late");
}

}  // namespace acksim::testing
