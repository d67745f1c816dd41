#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/formats/path.hpp"
#include "models/scenario/document.hpp"

// The parts of a file that vary a scenario or judge it: cases, the sweep, expectations and [tune].
namespace acksim::reading {

/// A change to a scenario's table.
struct Override {
  enum class Action : std::uint8_t { Set, Erase };

  Override(std::string_view path_text, Value new_value, Action what = Action::Set);

  [[nodiscard]] Value apply(const Value& root) const;

  Path path;
  std::string name;  // The path in its one spelling.
  Value value;
  Action action;
};

/// With this value in force at the path, however the table spelled what it replaces.
Value overridden(Value root, const Path& path, const Value& value);

struct SweptKey {
  Path path;
  std::string name;
  std::shared_ptr<const Value::List> values;
  bool is_from_the_file = false;
  std::string label;  // The end of its name, if that tells it from the other axes.
};

/// An override that holds in every cell.
struct Edit {
  Override change;
  bool is_parameter = false;
};

struct Case {
  std::string name;
  std::vector<Override> sets;
  std::optional<Value> expect_table;                       // As written.
  std::shared_ptr<const std::vector<Expectation>> expect;  // The file's, overlaid by its own.
};

std::vector<Expectation> read_expectations(const Value& table, std::string_view where);
std::vector<Axis> read_axes(const Value& table, std::string_view where);
std::vector<Case> read_cases(const Value& list, const Value& base, const std::vector<Expectation>& shared);
TuneTable read_tune(const Value& table);

/// A slip in the name of a worker, task, queue or resource would otherwise make a new one, unnoticed.
void check_name_exists(const Value& root, const Path& path, const Value& value);

}  // namespace acksim::reading
