#include <cmath>
#include <sstream>

#include "sim/random.hpp"
#include "study/text/fields.hpp"
#include "study/text/table.hpp"
#include "study/text/words.hpp"
#include "tests/support/catch.hpp"

namespace acksim::text {

TEST_CASE("figures have three digits and a fitting unit") {
  CHECK(number(1'200'000) == "1,200,000");
  CHECK(number(-1234.4) == "-1,234");
  CHECK(number(29.54) == "29.5");
  CHECK(number(0.001234) == "0.00123");
  CHECK(number(std::nan("")) == "-");
  CHECK(duration(0.00035) == "350 us");
  CHECK(duration(0.99996) == "1 s");
  CHECK(duration(21.149) == "21.1 s");
  CHECK(duration(30min) == "30 min");
  CHECK(duration(72h) == "3 d");
  CHECK(duration(kNever) == "never");
  CHECK(instant(1'800'004'300us) == "1800.004 s");
  CHECK(instant(47'159'555ms) == "13:05:59.555");
  CHECK(instant(33h + 5s) == "09:00:05 on day 2");
  CHECK(instant(2h - 1us) == "02:00:00");
  CHECK(rate(1.4249) == "1.42/s");
  CHECK(percent(0.871) == "87%");
  CHECK(percent(0.997) == "99.7%");
  CHECK(percent(0.00002) == "0.002%");
  CHECK(counted(1, "retry", "retries") == "1 retry");
  CHECK(counted(1200, "message") == "1,200 messages");
}

TEST_CASE("a margin decides the digits") {
  CHECK(with_margin(0.21234, 0.0041, Unit::Seconds) == "212 ± 4 ms");
  CHECK(with_margin(24.0512, 0.123, Unit::PerSecond) == "24.05 ± 0.12/s");
  CHECK(with_margin(0.801, 0.004, Unit::Share) == "80.1 ± 0.4%");
  CHECK(with_margin(30, 0, Unit::Count) == "30");
  CHECK(with_margin(30, std::nan(""), Unit::Count) == "30");
}

TEST_CASE("sentences wrap between words and hang under their lead") {
  CHECK(paragraph("one two three four", "- ", 12) == "- one two\n  three four\n");
  CHECK(lines_of("abcdefg", 3) == std::vector<std::string>{"abc", "def", "g"});
  CHECK(lines_of("队列队列", 5) == std::vector<std::string>{"队列", "队列"});
  CHECK(printable("a\x1b[2J\nb\xc2\x9b") == "a [2J b ");
  CHECK(shell_word("a.b=1") == "a.b=1");
  const std::string first = "acksim --set " + std::string(70, 'x');
  const std::string second = "--case " + shell_word("it's --a long name");
  CHECK(shell_lines(first + " " + second, "$ ") == "$ " + first + " \\\n    " + second + "\n");
  CHECK(shell_word("it's $HOME") == R"('it'\''s $HOME')");
}

TEST_CASE("a table aligns by what a terminal shows") {
  Table table{{{"queue", Align::Left}, {"p95"}}};
  table.add_row({"队列", "2 ± 1 s"});
  table.add_row({"a"});
  CHECK(table.render() ==
        "queue      p95\n"
        "-----  -------\n"
        "队列   2 ± 1 s\n"
        "a\n");
}

TEST_CASE("no table passes the page or loses a character") {
  Random random{7};
  for (int round = 0; round < 100; ++round) {
    const auto words = [&](char letter, std::uint64_t longest) {
      std::string text(random.up_to(random.chance(0.1) ? longest : 12), letter);
      for (char& place : text) place = random.chance(0.1) ? ' ' : letter;
      return text;
    };
    std::vector<Column> columns;
    std::vector<std::string> fields;
    std::ptrdiff_t letters = 0;
    for (std::uint64_t i = 0, count = 1 + random.up_to(14); i < count; ++i) {
      columns.push_back({words('h', 120), random.chance(0.5) ? Align::Left : Align::Right});
      // Key columns are repeated in every block, so they are not counted.
      fields.push_back(words(i < 2 ? 'k' : 'x', 250));
      letters += std::ranges::count(fields.back(), 'x');
    }
    Table table{columns, 1 + random.up_to(1)};
    table.add_row(fields);
    const std::string text = table.render();
    CHECK(std::ranges::count(text, 'x') == letters);
    std::istringstream lines{text};
    for (std::string line; std::getline(lines, line);) REQUIRE(line.size() <= kPageWidth);
  }
}

TEST_CASE("text in CSV stays text") {
  CHECK(csv_text("=1+1") == "'=1+1");
  CHECK(csv_text("  @SUM(A1)") == "'  @SUM(A1)");
  CHECK(csv_text("+1") == "'+1");
  CHECK(csv_text("-2+3") == "'-2+3");
  CHECK(csv_text("-1e1+1") == "'-1e1+1");
  CHECK(csv_text("\t=A1") == "\"'\t=A1\"");
  CHECK(csv_text("a;=1") == "\"a;=1\"");
  CHECK(csv_text("say \"no\", twice") == R"("say ""no"", twice")");
  CHECK(csv_text("-1.5s") == "-1.5s");
  CHECK(csv_text("-2e-05") == "-2e-05");
}

TEST_CASE("numbers and JSON text read back as they were") {
  for (const double value : {0.0, 30.0, -4.0, 0.1, 1.0 / 3, 1e15, 2.5e-300})
    CHECK(std::stod(csv_number(value)) == value);
  CHECK(csv_number(1e6) == "1000000");
  CHECK(csv_number(std::nan("")).empty());
  CHECK(json_text("a\"b\n") == R"("a\"b\n")");
  CHECK(json_text("\xff") == "\"\xef\xbf\xbd\"");
}

}  // namespace acksim::text
