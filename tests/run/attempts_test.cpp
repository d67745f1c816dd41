#include <fmt/format.h>

#include "study/run/attempts_writer.hpp"
#include "study/text/digits.hpp"
#include "study/trace/serial_map.hpp"
#include "tests/support/catch.hpp"

namespace acksim {

TEST_CASE("whole numbers and seconds are written as the library writes them") {
  std::array<char, 40> text{};
  for (std::int64_t power = 1; power < 1'000'000'000'000'000; power *= 10) {
    for (const std::int64_t value : {power - 1, power, 7 * power + 3}) {
      CHECK(std::string(text.data(), text::write_whole(text.data(), static_cast<std::uint64_t>(value))) ==
            std::to_string(value));
      CHECK(std::string(text.data(), text::write_seconds(text.data(), std::chrono::microseconds{value})) ==
            fmt::format("{}.{:06}", value / 1'000'000, value % 1'000'000));
    }
  }
  CHECK(std::string(text.data(), text::write_seconds(text.data(), -1'999'999'500ns)) == "-2.000000");
}

TEST_CASE("a serial map keeps what its ring has no room for") {
  constexpr std::uint64_t kKeys = 10'000;
  SerialMap<std::uint64_t> map;
  for (std::uint64_t key = 1; key <= kKeys; ++key) {
    map.insert(key) = 3 * key;
    if (key % 5 == 0) map.erase(key - 1);
  }
  std::uint64_t right = 0;
  for (std::uint64_t key = 1; key <= kKeys; ++key) right += key % 5 != 4 && map.at(key) == 3 * key ? 1U : 0U;
  CHECK(right == kKeys / 5 * 4);
  CHECK_THROWS(map.at(4));
}

TEST_CASE("the attempts table is the same on any number of threads") {
  const Document document = Document::parse(R"(
replications = 200
[queues.a_queue_whose_name_is_longer_than_one_block]
[tasks.job]
count = 60
duration = { exponential = "10ms" }
failures = [{ kind = "requeue", probability = 0.1 }]
[workers.w]
count = 2
[sweep]
"workers.w.prefetch" = [1, 5]
)");
  const auto table_with = [&](std::size_t jobs) {
    std::string table;
    AttemptsWriter writer{[&](std::string_view part) { table += part; }, true, jobs};
    run(document, {.jobs = jobs, .attempts = std::bind_front(&AttemptsWriter::write, &writer)});
    writer.flush();
    return table;
  };
  const std::string table = table_with(1);
  CHECK(std::ranges::count(table, '\n') > 2 * 200 * 60);
  CHECK(table.ends_with(",job,a_queue_whose_name_is_longer_than_one_block,succeeded,\n"));
  CHECK((table == table_with(3)));
}

}  // namespace acksim
