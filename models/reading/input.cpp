#include "models/reading/input.hpp"

#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/formats/conflict_error.hpp"
#include "models/formats/path.hpp"
#include "models/formats/quantity.hpp"
#include "models/formats/suggest.hpp"
#include "models/formats/syntax.hpp"

namespace acksim::reading {
namespace {

std::string shown(const Value& value) {
  if (value.is(Value::Kind::List)) return "a list";
  if (value.is(Value::Kind::Table)) return "a table";
  return value.is(Value::Kind::Text) ? excerpt(value.text()) : to_text(value);
}

[[noreturn]] void fail_below(const Input& input, std::span<const std::string_view> below,
                             std::string_view cause, std::string_view fix) {
  const std::optional<Input> next = below.empty() ? std::nullopt : input.find(below.front());
  if (next) fail_below(*next, below.subspan(1), cause, fix);
  input.fail(cause, fix);
}

}  // namespace

void Context::keep(const InputError& error) {
  constexpr std::size_t kMostErrors = 50;
  has_only_conflicts = has_only_conflicts && dynamic_cast<const ConflictError*>(&error) != nullptr;
  if (std::ranges::count(errors, error.cause(), &InputError::cause) == 0) errors.push_back(error);
  has_given_up = has_given_up || errors.size() >= kMostErrors;
}

void Context::raise_errors() {
  if (errors.empty()) return;
  std::ranges::stable_sort(errors, {}, &InputError::line);
  if (has_only_conflicts) throw ConflictError{InputError{errors}};
  throw InputError{errors};
}

std::string Input::path() const {
  if (parent_ == nullptr) return "";
  const std::string above = parent_->path();
  const bool in_list = parent_->value_->is(Value::Kind::List);
  const std::string key = in_list ? std::to_string(index_) : toml_key(key_);
  return above + (above.empty() ? "" : ".") + (key.size() > 80 ? excerpt(key_) : key);
}

std::optional<Input> Input::find(std::string_view key) const {
  if (!value_->is(Value::Kind::Table)) return std::nullopt;
  const auto found = std::ranges::find(value_->entries(), key, &Value::Entry::key);
  return found != value_->entries().end() ? std::optional{entry(*found)} : std::nullopt;
}

Input Input::require(std::string_view key, std::string_view example) const {
  const std::optional<Input> found = find(key);
  if (!found) fail(fmt::format("{} is missing", key), fmt::format("add {} = {}", key, example));
  return *found;
}

bool Input::is_none() const { return value_->is(Value::Kind::Text) && same_letters(value_->text(), "none"); }

void Input::expect(Value::Kind kind, std::string_view wanted) const {
  if (!value_->is(kind)) mismatch(wanted);
}

void Input::expect_keys(std::span<const std::string_view> keys,
                        std::span<const std::string_view> more) const {
  expect(Value::Kind::Table, "a table");
  for (const Value::Entry& each : value_->entries()) {
    if (is_among(each.key, keys) || is_among(each.key, more)) continue;
    std::vector<std::string_view> known(keys.begin(), keys.end());
    known.insert(known.end(), more.begin(), more.end());
    entry(each).unknown(known);
  }
}

Input Input::one_of(std::span<const std::string_view> kinds) const {
  std::optional<Input> found;
  for (const Value::Entry& each : value_->entries()) {
    if (!is_among(each.key, kinds)) continue;
    if (found)
      entry(each).fail(fmt::format("it cannot stand beside {}", found->key()), "keep one of the two");
    found = entry(each);
  }
  if (!found) fail("its kind is missing", fmt::format("add one of {}", fmt::join(kinds, ", ")));
  return *found;
}

void Input::note(std::string_view remark) const {
  if (context_->notes != nullptr) context_->notes->push_back(fmt::format("{}: {}", path(), remark));
}

void Input::fail(std::string_view cause, std::string_view fix) const {
  // A value that a program made has no place, but the table around it may.
  const Input* placed = this;
  while (!placed->value_->place().file && placed->parent_ != nullptr) placed = placed->parent_;
  Origin origin = placed->value_->origin();
  if (placed != this || parent_ == nullptr) origin.line = 0;
  const std::string where = path();
  throw InputError(origin, fmt::format("{}{}{}", where, where.empty() ? "" : ": ", cause), std::string{fix});
}

void Input::fail_at(std::initializer_list<std::string_view> below, std::string_view cause,
                    std::string_view fix) const {
  fail_below(*this, below, cause, fix);
}

void Input::mismatch(std::string_view wanted, std::string_view fix) const {
  fail(fmt::format("expected {}, not {}", wanted, shown(*value_)),
       fix.empty() ? fmt::format("change it to {}", wanted) : std::string{fix});
}

void Input::unknown(std::span<const std::string_view> known) const {
  fail("unknown key", suggest(key_, known));
}

Value Output::time(Time time) const {
  if (!resolved) return time;
  return std::chrono::abs(time) >= kNever ? none() : Value{seconds(time)};
}

Value Output::times(std::span<const Time> times) const {
  Value::List items;
  items.reserve(times.size());
  for (const Time each : times) items.push_back(time(each));
  return Value::list(std::move(items));
}

Value Output::none() const { return resolved ? Value{std::nan("")} : Value{"none"}; }

}  // namespace acksim::reading
