#include "study/tune/table.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/formats/input_error.hpp"

namespace acksim::tune {
namespace {

template <class Entry, class Name>
void lay_over(std::vector<Entry>& entries, const std::vector<Entry>& stronger, Name name) {
  std::erase_if(entries,
                [&](const Entry& entry) { return std::ranges::count(stronger, entry.*name, name) > 0; });
  entries.insert(entries.end(), stronger.begin(), stronger.end());
}

}  // namespace

TuneTable table_in_force(const Document& document, const TuneOptions& options) {
  TuneTable table = document.tune();
  if (!options.goals.empty()) table.goals = options.goals;
  table.faults = options.faults.value_or(table.faults);
  if (table.faults < 0 || table.faults > TuneOptions::kMostFaults) {
    throw InputError{fmt::format("tune cannot check {} faults", table.faults),
                     fmt::format("give 0 to {}", TuneOptions::kMostFaults)};
  }
  lay_over(table.require, options.require, &Expectation::metric);

  if (table.vary.empty() && options.vary.empty()) table.vary = document.axes();
  Document plain = document;
  plain.erase("cases");
  plain.erase("sweep");
  const std::vector<std::string> fixed = plain.parameter_paths();
  std::erase_if(table.vary, [&](const Axis& axis) { return std::ranges::count(fixed, axis.path) > 0; });
  for (const Axis& axis : options.vary) {
    if (std::ranges::count(fixed, axis.path) > 0) {
      throw InputError{fmt::format("{} is both set and varied", excerpt(axis.path)),
                       "leave out one of the two"};
    }
    const auto same = std::ranges::find(table.vary, axis.path, &Axis::path);
    (same == table.vary.end() ? table.vary.emplace_back() : *same) = axis;
  }
  if (table.vary.empty()) {
    throw InputError{{document.name()},
                     "there is nothing to vary",
                     "give a range, as in --vary workers.NAME.count=1..32, or a [tune.vary] table"};
  }
  return table;
}

}  // namespace acksim::tune
