#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// What the fields of a table hold, as programs and spreadsheets write them.
namespace acksim {

/// Empty for NULL, NaN, n/a and the like; otherwise the field itself.
std::string_view without_null(std::string_view field);

/// Without the apostrophe that keeps a spreadsheet from taking it for a formula.
std::string_view without_guard(std::string_view field);

/// Spreadsheets and pandas may write 3 as "3.0" or "3,00".
std::optional<std::uint32_t> whole_in_field(std::string_view field);

/// Reads the numbers of one table. What "1,234" means depends on the others, so it keeps the evidence.
class TableNumbers {
 public:
  /// With either decimal mark, and perhaps in groups of three digits. A lone mark counts as a decimal one.
  std::optional<double> read(std::string_view field);

  /// Throws an InputError without a place if a lone mark may have parted thousands: no field shows that it
  /// is decimal, and either it is among the `suspects` or a field shows that the other mark is.
  void settle(std::string_view suspects) const;

 private:
  struct Mark {
    char letter;
    bool is_decimal = false;
    std::string doubtful;  // The first field in which it may part thousands.
  };

  Mark& evidence_on(char letter) { return marks_.at(letter == '.' ? 0 : 1); }

  std::array<Mark, 2> marks_{{{'.'}, {','}}};
};

}  // namespace acksim
