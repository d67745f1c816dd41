#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/formats/quantity.hpp"
#include "models/formats/value.hpp"
#include "models/settings/scenario.hpp"

namespace acksim {

/// One key and its value. A path is "workers.w.prefetch" or "faults.0.at"; lists count from 0.
struct Parameter {
  std::string path;
  Value value;
};

/// One dimension of a sweep.
struct Axis {
  std::string path;
  Value::List values;
};

/// One line of `[expect]`.
struct Expectation {
  std::string metric;  // Not checked here: metrics belong to the study.
  Bound bound;
  Origin origin;
};

/// The `[tune]` table as written. The study resolves its names.
struct TuneTable {
  struct Goal {
    std::string name;  // Of a varied key or a metric.
    bool maximize = false;
    Origin origin;
  };
  std::vector<Goal> goals;  // In the order written.
  std::vector<Axis> vary;
  std::vector<Expectation> require;
  std::int64_t faults = 1;
};

/// One case with one combination of the sweep.
struct Cell {
  std::string name;  // The case's, then the swept values: "baseline, prefetch=10". With neither, the title.
  std::size_t case_index = 0;
  std::vector<Parameter> parameters;                       // What the case, the sweep and `set` put in force.
  std::shared_ptr<const std::vector<Expectation>> expect;  // Never null. Empty after `set`.
  Scenario scenario;
};

/// "PATH=VALUE", as `--set` takes it.
Parameter parse_parameter(std::string_view text, std::string_view option = "--set");

/// "PATH=1,2,4" or "PATH=1..64", as `--sweep` takes it; see `parse_values`.
Axis parse_axis(std::string_view text, std::string_view option = "--sweep");

/// A scenario file with its overrides. Copies are cheap and independent, and any number of threads may
/// call the const members at once. Bad input throws InputError; settings are checked when a cell is made.
/// From weakest to strongest: the file, a case, the sweep, `set`, and the `extra` of one call.
class Document {
 public:
  /// A file, or else the bundled example of that name.
  static Document load(const std::string& path_or_example);
  /// `name` stands in errors and gives the default title. Other files are looked for in `folder`.
  static Document parse(std::string_view text, const std::string& name = "scenario",
                        const std::filesystem::path& folder = {});
  /// From a table that a program has built.
  explicit Document(const Value& root, const std::string& name = "scenario",
                    const std::filesystem::path& folder = {});

  /// `--set`: holds in every cell, shows among its parameters, and switches `[expect]` off.
  void set(const Parameter& parameter);
  void set(std::string_view assignment) { set(parse_parameter(assignment)); }
  /// Like `set`, but no parameter, and `[expect]` stays on: for `--seed`, and for programs that edit.
  void put(std::string_view path, const Value& value);
  /// Takes a key out of every cell, if it is there. Also "cases", "sweep" and "expect".
  void erase(std::string_view path);
  /// `--sweep`: a further dimension, or new values for one that is there. Switches `[expect]` off.
  void sweep(const Axis& axis);
  void sweep(std::string_view assignment) { sweep(parse_axis(assignment)); }
  /// `--keep-expect`: switches `[expect]` on again after `set` or `sweep`.
  void keep_expectations();

  /// The file's path as given, or the example's name.
  [[nodiscard]] const std::string& name() const;
  /// The text that it was parsed from, with the files that it extends worked in; empty if it was built from a
  /// table.
  [[nodiscard]] const std::string& source() const;
  [[nodiscard]] const std::filesystem::path& folder() const;
  /// The scenario's file, those that it extends and its sample files: what no output may overwrite.
  [[nodiscard]] std::vector<std::filesystem::path> input_files() const;
  /// Sentences for standard error: "[expect] is skipped under --set".
  [[nodiscard]] std::vector<std::string> notes() const;
  /// Those of them that concern every command: a setting that the real system would ignore, and the like.
  [[nodiscard]] std::vector<std::string> notes_on_settings() const;

  /// Empty without `[[cases]]`.
  [[nodiscard]] std::vector<std::string> case_names() const;
  [[nodiscard]] std::vector<Axis> axes() const;
  [[nodiscard]] TuneTable tune() const;
  /// Every path that is a parameter of some cell, in order of appearance: the columns of a tidy table.
  [[nodiscard]] std::vector<std::string> parameter_paths() const;

  /// An equal document for another thread, whose cells do not contend for the same reference counts.
  [[nodiscard]] Document unshared() const;

  /// At least 1. Cells go case by case; within a case the last axis changes fastest.
  [[nodiscard]] std::size_t cell_count() const;
  [[nodiscard]] Cell cell(std::size_t index, std::span<const Parameter> extra = {}) const;
  /// The first cell of the case with this name, or the cell with this name or number (from 1).
  [[nodiscard]] std::size_t find_cell(std::string_view name) const;
  /// Reads each case with each swept value once, so that most errors show before a long sweep starts.
  void check() const;

  /// One cell as a document of its own, without cases, sweep or expectations.
  [[nodiscard]] Document only(std::size_t index) const;
  /// The whole document as a table, overrides worked in. Document{tree()} has the same cells.
  [[nodiscard]] Value tree() const;
  /// `tree` with command lines, old names and the like put into the declared keys.
  [[nodiscard]] Value translated_tree() const;
  /// `tree` as a file to be saved in `folder`, from where it finds its sample files. Comments are lost.
  [[nodiscard]] std::string to_toml(const std::filesystem::path& folder = {}) const;

 private:
  struct State;
  void change(const std::function<void(State&)>& how);

  std::shared_ptr<const State> state_;
};

}  // namespace acksim
