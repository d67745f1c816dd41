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

  /// With an empty stem there are no files. Under --rates, a list need only be typical of the trace.
  Lists(std::string stem, bool by_rates) : stem_(std::move(stem)), by_rates_(by_rates) {}

  /// Under --rates, only every so many of a long list are kept.
  [[nodiscard]] std::size_t stride_for(std::size_t length) const;
  template <class Item>
  [[nodiscard]] std::vector<Item> thinned(std::vector<Item> values) const {
    const std::size_t stride = stride_for(values.size());
    for (std::size_t index = 0; index < values.size(); index += stride)
      values[index / stride] = values[index];
    values.resize((values.size() + stride - 1) / stride);
    return values;
  }

  Value list(const std::string& heading, Column values);
  /// The same for a list that repeats, so that one value does for many that are alike.
  template <class Item>
  Value repeating(const std::string& heading, std::vector<Item> values) {
    if (std::ranges::count(values, values.front()) == std::ssize(values)) return values.front();
    return list(heading, std::move(values));
  }

  /// In order, or under --rates as samples to draw from.
  Value times(const std::string& heading, std::vector<Time> values);

  /// The lists so far that are equally long share a file, and later ones get others.
  void close_files();
  std::vector<SampleFile> release() { return std::move(files_); }

 private:
  struct Table {
    std::size_t file = 0;
    std::vector<std::pair<std::string, Column>> columns;
  };

  std::string stem_;
  bool by_rates_;
  std::map<std::size_t, Table> open_;  // By length.
  std::vector<SampleFile> files_;
};

double in_three_digits(double number);

}  // namespace acksim::validation
