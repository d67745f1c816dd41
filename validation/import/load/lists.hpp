#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "validation/import/import.hpp"

namespace acksim::validation {

/// Writes the lists of a replay: into the scenario, or the long ones into files beside it.
class Lists {
 public:
  using Column = std::variant<std::vector<Time>, std::vector<std::int64_t>, std::vector<std::string_view>>;

  /// With an empty stem there are no files.
  explicit Lists(std::string stem) : stem_(std::move(stem)) {}

  Value list(const std::string& heading, Column values);
  /// The same for a list that repeats, so that one value does for many that are alike.
  template <class Item>
  Value repeating(const std::string& heading, std::vector<Item> values) {
    if (std::ranges::count(values, values.front()) == std::ssize(values)) return values.front();
    return list(heading, std::move(values));
  }

  /// The lists so far that are equally long share a file, and later ones get others.
  void close_files();
  std::vector<SampleFile> release() { return std::move(files_); }

 private:
  struct Table {
    std::size_t file = 0;
    std::vector<std::pair<std::string, Column>> columns;
  };

  std::string stem_;
  std::map<std::size_t, Table> open_;  // By length.
  std::vector<SampleFile> files_;
};

/// Times to draw from. Very many are thinned to the means of equal shares, which keeps their mean and tail.
Value samples_of(std::vector<Time> times);

double in_three_digits(double number);

}  // namespace acksim::validation
