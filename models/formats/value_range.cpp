#include <cmath>

#include <fmt/format.h>

#include "models/formats/limits.hpp"
#include "models/formats/quantity.hpp"
#include "models/formats/value.hpp"

namespace acksim {
namespace {

/// One of the three numbers of "1s..5s:500ms". Times are in nanoseconds.
struct RangeTerm {
  enum class Kind : std::uint8_t { Whole, Real, Span, Rate };
  double amount = 1;
  Kind kind = Kind::Whole;

  [[nodiscard]] bool is_number() const { return kind <= Kind::Real; }
};

RangeTerm parse_term(std::string_view text) {
  using enum RangeTerm::Kind;
  if (const auto number = parse_number(text)) return {*number, parse_whole(text) ? Whole : Real};
  if (text.find('/') != std::string_view::npos) return {parse_rate(text), Rate};
  return {static_cast<double>(parse_time(text).count()), Span};
}

Value term_value(const RangeTerm& term, const Value::Place& place) {
  if (term.kind == RangeTerm::Kind::Whole)
    return {static_cast<std::int64_t>(std::llround(term.amount)), place};
  if (term.kind == RangeTerm::Kind::Span) return {spell_time(from_nanoseconds(term.amount)), place};
  // Without the rounding, 0.1..0.5:0.1 would give 0.30000000000000004.
  const double tidy = parse_number(fmt::format("{:.12g}", term.amount)).value_or(term.amount);
  return term.kind == RangeTerm::Kind::Real ? Value{tidy, place} : Value{spell_rate(tidy), place};
}

void expand_range(std::string_view range, const Value::Place& place, Value::List& values) {
  const auto refuse = [&](std::string_view cause) {
    return InputError(fmt::format("the range {} {}", excerpt(range), cause),
                      "write it as 1..64, with a step as 1s..5s:500ms, or with a factor as 1..64:x2");
  };
  const std::size_t dots = range.find("..");
  const std::size_t colon = range.find(':', dots);
  const bool has_step = colon != std::string_view::npos;
  const std::string_view stride = has_step ? trimmed(range.substr(colon + 1)) : "1";
  const bool multiplies = stride.starts_with('x');
  const RangeTerm from = parse_term(range.substr(0, dots));
  const RangeTerm to = parse_term(range.substr(dots + 2, has_step ? colon - dots - 2 : colon));
  const RangeTerm step = parse_term(stride.substr(multiplies ? 1 : 0));

  const auto alike = [&](const RangeTerm& term) {
    return from.is_number() ? term.is_number() : term.kind == from.kind;
  };
  if (!has_step && std::max(from.kind, to.kind) != RangeTerm::Kind::Whole) throw refuse("needs a step");
  if (!alike(to) || !(multiplies ? step.is_number() : alike(step))) throw refuse("mixes units");
  if (from.amount > to.amount) throw refuse("is empty");
  if (std::max(std::abs(from.amount), std::abs(to.amount)) > 1e18) throw refuse("reaches too far");
  if (multiplies ? step.amount <= 1 || from.amount <= 0 : step.amount <= 0)
    throw refuse("never reaches its end");

  const double steps = multiplies ? std::log(to.amount / from.amount) / std::log(step.amount)
                                  : (to.amount - from.amount) / step.amount;
  if (!(steps + static_cast<double>(values.size()) < static_cast<double>(limits::kAxisValues))) {
    throw InputError(fmt::format("{} has more than {} values", excerpt(range), limits::kAxisValues),
                     "use a larger step");
  }
  const auto kind = multiplies ? std::max(from.kind, to.kind) : std::max({from.kind, to.kind, step.kind});
  const auto last = static_cast<int>(steps + 1e-9);
  for (int index = 0; index <= last; ++index) {
    const double amount =
        multiplies ? from.amount * std::pow(step.amount, index) : from.amount + step.amount * index;
    const Value value = term_value({amount, kind}, place);
    if (index == 0 || value != values.back()) values.push_back(value);
  }
}

}  // namespace

Value::List parse_values(std::string_view text, const std::string& origin) {
  return parse_values(text, Value::Place::of(origin));
}

Value::List parse_values(std::string_view text, const Value::Place& place) {
  Value::List values;
  try {
    for (const std::string_view piece : split_values(text)) {
      if (piece.empty()) throw InputError("a value is missing", "write the values as 1,2,4 or 1..64");
      if (piece.find_first_of("-.0123456789") == 0 && piece.find("..") != std::string_view::npos) {
        expand_range(piece, place, values);
      } else {
        values.push_back(parse_value(piece, place));
      }
    }
  } catch (const InputError& error) {
    throw error.at(place.origin());
  }
  return values;
}

}  // namespace acksim
