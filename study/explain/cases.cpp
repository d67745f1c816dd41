#include "study/explain/cases.hpp"

#include <fmt/format.h>

namespace acksim {

std::vector<Cell> chosen_cases(const Document& document, const std::optional<std::string>& name) {
  constexpr std::size_t kMostCells = 100;
  if (name) return {document.cell(document.find_cell(*name))};
  if (document.cell_count() > kMostCells) {
    throw InputError{{.file = document.name()},
                     fmt::format("it has {} cells, and this command takes at most {} at once",
                                 document.cell_count(), kMostCells),
                     "pick one with --case, by its name or its number"};
  }
  std::vector<Cell> cells;
  cells.reserve(document.cell_count());
  for (std::size_t index = 0; index < document.cell_count(); ++index) cells.push_back(document.cell(index));
  return cells;
}

}  // namespace acksim
