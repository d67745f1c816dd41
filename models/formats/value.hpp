#pragma once

#include <any>
#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "models/formats/input_error.hpp"
#include "sim/time.hpp"

namespace acksim {

/// A value of a scenario file that remembers where it was written. It never changes and copies share it,
/// so an override costs only the tables on its path, and threads need no lock.
class Value {
 public:
  enum class Kind : std::uint8_t { Boolean, Integer, Real, Text, List, Table };
  struct Entry;
  using List = std::vector<Value>;
  using Table = std::vector<Entry>;  // In the order written.

  struct Place {
    std::shared_ptr<const std::string> file;
    std::uint32_t line;

    static Place of(const std::string& name) { return {std::make_shared<const std::string>(name), 0}; }
    [[nodiscard]] Origin origin() const { return {file ? *file : "", line}; }
  };

  /// An empty table.
  Value();
  // NOLINTBEGIN(google-explicit-constructor): so that Value::table({{"at", 1s}, {"signal", "KILL"}}) reads
  // well.
  Value(bool flag, Place place = {});
  Value(std::int64_t number, Place place = {});
  Value(double number, Place place = {});
  Value(std::string text, Place place = {});
  Value(const char* text) : Value(std::string{text}) {}
  Value(std::string_view text) : Value(std::string{text}) {}
  template <std::integral Integer>
  Value(Integer number) : Value(static_cast<std::int64_t>(number), Place{}) {}
  /// The time as text with a unit.
  template <class Rep, class Period>
  Value(std::chrono::duration<Rep, Period> time) : Value(spelled(time)) {}
  // NOLINTEND(google-explicit-constructor)
  static Value list(List items, Place place = {});
  static Value table(Table entries, Place place = {});

  [[nodiscard]] Kind kind() const;
  [[nodiscard]] bool is(Kind wanted) const { return kind() == wanted; }
  [[nodiscard]] bool is_number() const { return is(Kind::Integer) || is(Kind::Real); }

  /// Each is for its own kind only; `number` is for Integer and Real.
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] const List& items() const;
  [[nodiscard]] const Table& entries() const;

  /// Null if this is no table or lacks the key.
  [[nodiscard]] const Value* find(std::string_view key) const;

  [[nodiscard]] const Place& place() const;
  [[nodiscard]] Origin origin() const { return place().origin(); }

  /// What `make` gave when this was first called, so that a long list is converted once for all cells.
  template <class Make>
  auto remembered(Make make) const {
    using Result = decltype(make());
    const std::any* memory = recall();
    const auto* result = std::any_cast<Result>(memory != nullptr ? memory : remember(make()));
    return result != nullptr ? *result : make();
  }

  /// By content, wherever they were written.
  friend bool operator==(const Value& left, const Value& right);

 private:
  struct Node;
  static Value spelled(Time time);
  explicit Value(std::shared_ptr<const Node> node);
  [[nodiscard]] const std::any* recall() const;
  const std::any* remember(std::any result) const;

  std::shared_ptr<const Node> node_;
};

struct Value::Entry {
  std::string key;
  Value value;
  friend bool operator==(const Entry&, const Entry&) = default;
};

/// A whole TOML file, as a table. `name` is for errors.
Value parse_toml(std::string_view text, const std::string& name);

/// One value as typed on a command line: TOML, or else text without its quotes, as in 2s or [1s, 2s].
Value parse_value(std::string_view text, const std::string& origin);
Value parse_value(std::string_view text, const Value::Place& place);

/// Splits at the commas that stand outside brackets and quotes.
std::vector<std::string_view> split_values(std::string_view text);

/// "1,2,4", "1s,2s", "1..64", "0..100:10", "1s..5s:500ms" (a step), "1..64:x2" (a factor), or a mix.
Value::List parse_values(std::string_view text, const std::string& origin);
Value::List parse_values(std::string_view text, const Value::Place& place);

/// A table as a tidy TOML file.
std::string to_toml(const Value& table);

/// As it would stand after "key = ".
std::string to_inline_toml(const Value& value);

/// For people and for `--set`: inline TOML, but a lone text without its quotes.
std::string to_text(const Value& value);

/// A number that is not finite becomes null.
nlohmann::ordered_json as_json(const Value& value);

/// A null becomes "none", which is how a scenario writes Python's None.
Value value_from_json(const nlohmann::ordered_json& json, const std::string& name);

}  // namespace acksim
