#include "tests/scenario/round_trip.hpp"

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include "models/scenario/document.hpp"
#include "models/scenario/examples.hpp"
#include "models/scenario/writer.hpp"

namespace acksim::test {
namespace {

void demand(bool holds, const std::string& written) {
  if (!holds) throw std::logic_error("this does not read back the same:\n" + written);
}

/// Only `read` may refuse its input.
template <class Read, class Verify>
bool if_accepted(Read read, Verify verify) {
  std::optional<decltype(read())> result;
  try {
    result = read();
  } catch (const InputError&) {
    return false;
  }
  verify(*result);
  return true;
}

/// Shares of a mixture are scaled again when they are read, which may move their last digit.
bool nearly_equal(const Value& left, const Value& right) {
  if (left.kind() != right.kind()) return false;
  if (left.is(Value::Kind::List)) return std::ranges::equal(left.items(), right.items(), nearly_equal);
  if (left.is(Value::Kind::Table)) {
    return std::ranges::equal(left.entries(), right.entries(), [](const auto& one, const auto& other) {
      return one.key == other.key && nearly_equal(one.value, other.value);
    });
  }
  if (to_inline_toml(left) == to_inline_toml(right)) return true;
  return left.is(Value::Kind::Real) &&
         std::abs(left.number() - right.number()) <= std::abs(left.number()) * 1e-12;
}

template <class Make>
bool try_document(Make make) {
  const auto last_cell = [](const Document& document) {
    return document.cell(document.cell_count() - 1).scenario;
  };
  const auto read = [&] {
    Document document = make();
    if (!document.input_files().empty()) throw InputError("sample files are not tried here", "");
    return std::pair{document, last_cell(document)};
  };
  return if_accepted(read, [&](const std::pair<Document, Scenario>& pair) {
    for (const std::string& written : {to_toml(pair.second), pair.first.to_toml()}) {
      const Scenario again = last_cell(Document::parse(written, pair.first.name()));
      demand(nearly_equal(to_resolved_value(again), to_resolved_value(pair.second)), written);
    }
  });
}

}  // namespace

bool try_every_reader(std::string_view text) {
  const auto anything = [](const auto& /*result*/) {};
  if_accepted([&] { return parse_time(text); },
              [](Time time) { demand(parse_time(spell_time(time)) == time, spell_time(time)); });
  if_accepted([&] { return parse_rate(text); },
              [](double rate) { demand(parse_rate(spell_rate(rate)) == rate, spell_rate(rate)); });
  if_accepted([&] { return parse_bound(text); }, anything);
  if_accepted([&] { return parse_metric_bound(text); }, anything);
  if (text.find('\n') == std::string_view::npos) {
    static const Document kExample = Document::parse(example_called("profile-c").text);
    for (const bool is_swept : {false, true}) {
      try_document([&] {
        Document document = kExample;
        is_swept ? document.sweep(text) : document.set(text);
        return document;
      });
    }
  }
  return try_document([&] { return Document::parse(text); });
}

}  // namespace acksim::test

// The entry point for libFuzzer; see `./dev fuzz-scenario`.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  acksim::test::try_every_reader({bytes, size});
  return 0;
}
