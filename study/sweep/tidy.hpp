#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "study/sweep/sweep_header.hpp"

namespace acksim {

enum class FieldKind : std::uint8_t { Text, Setting, Number, Integer, Flag };

struct Field {
  std::string name;
  FieldKind kind = FieldKind::Number;
};

/// Takes the fields of a row from left to right.
class RowSink {
 public:
  RowSink() = default;
  RowSink(const RowSink&) = delete;
  RowSink(RowSink&&) = delete;
  RowSink& operator=(const RowSink&) = delete;
  RowSink& operator=(RowSink&&) = delete;
  virtual ~RowSink() = default;

  virtual void text(std::string_view text) = 0;
  virtual void setting(const Value* value) = 0;              // Null is the default.
  virtual void numbers(std::span<const double> values) = 0;  // Also integers. NaN is an empty field.
  virtual void flag(bool value) = 0;
};

/// Results with one row for each cell and one column for each variable: the CSV, and Python's frames.
class TidyTable {
 public:
  explicit TidyTable(const SweepHeader& header);

  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }

  /// Any number of threads may call this at once.
  void put_row(const CellResult& result, RowSink& sink) const;

  /// How the CSV line of this cell ends. With `missed`, only if it missed an expectation.
  [[nodiscard]] std::string line_end(std::size_t index, bool missed) const;

 private:
  [[nodiscard]] std::vector<double> figures_of(const CellResult& result) const;

  const SweepHeader* header_;
  std::vector<Field> fields_;
  std::vector<std::size_t> parameters_;
  std::size_t per_metric_ = 0;
  std::unordered_map<std::string_view, std::size_t> places_;
};

}  // namespace acksim
