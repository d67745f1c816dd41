#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "app/python/binding.hpp"
#include "study/sweep/columns.hpp"

// Tables in the shape in which pandas keeps them, so that Python does nothing for each row.
namespace acksim::python {

/// The seconds in "200ms", or the rate per second in "30/m", as the value of the key at `path`. Unset for any
/// other text.
std::optional<double> number_in(std::string_view path, std::string_view text);

/// The columns' names, and a list of blocks: a 2-D array of the columns of one type, and their positions.
py::tuple blocks_of(std::vector<ResultColumn> columns);

/// Gathers the attempts table. It touches nothing of Python's until `release`.
class AttemptColumns {
 public:
  void add(const Cell& cell, std::int64_t replication, std::span<const Attempt> rows);

  /// By name: an array, or for a column of few texts, its codes and those texts. A code of -1 is no value.
  py::dict release(bool name_cells);

 private:
  /// One code for each name, whichever cell has it.
  struct Category {
    std::vector<std::string> names;
    std::unordered_map<std::string, std::int32_t> known;
    std::vector<std::int32_t> by_id;  // In the current cell.
    std::vector<std::int32_t> codes;

    std::int32_t code_of(const std::string& name);
    void add(std::uint32_t id) { codes.push_back(id < by_id.size() ? by_id[id] : -1); }
  };

  void begin_cell(const Cell& cell);

  std::string cell_name_;
  std::int64_t replication_ = INT64_MAX;
  Category cell_, worker_, task_, queue_;
  std::vector<std::int64_t> run_, message_, retries_;
  std::vector<std::int8_t> redelivered_, outcome_, fate_;
  std::vector<double> published_, started_, committed_, finished_;
  std::vector<double> parent_;  // NaN for a message that has none.
};

}  // namespace acksim::python
