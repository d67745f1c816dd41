#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "models/reading/input.hpp"

// One column of a CSV file. `table` is { file = "trace.csv", column = "duration", unit = "ms" }, and `file`
// is the entry of it that names the file.
namespace acksim::reading {

/// A copy of a document's table, with the name of every sample file passed through `rename`.
Value with_sample_files(const Value& document, const std::function<std::string(const std::string&)>& rename);

enum class Blanks : std::uint8_t { Refuse, Skip, Never };

std::vector<Time> read_time_column(const Input& table, const Input& file, Blanks blanks);

std::vector<std::int64_t> read_whole_column(const Input& table, const Input& file, const form::Whole& form);

std::vector<double> read_number_column(const Input& table, const Input& file, const form::Number& form);

/// A column of names, each stored once.
struct Labels {
  std::vector<std::string> names;
  std::vector<std::uint32_t> rows;  // Indices into `names`.
};
Labels read_label_column(const Input& table, const Input& file);

}  // namespace acksim::reading
