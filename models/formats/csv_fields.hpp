#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// What the fields of a table hold, as programs and spreadsheets write them.
namespace acksim {

bool is_null_word(std::string_view field);

/// Empty for NULL, NaN, n/a and the like; otherwise the field itself.
inline std::string_view without_null(std::string_view field) {
  const char first = field.empty() ? '0' : field.front();
  const bool may_be_null = first == 'N' || first == 'n' || first == '#' || first == '-' || first == '\\';
  return may_be_null && is_null_word(field) ? std::string_view{} : field;
}

/// Without the apostrophe that keeps a spreadsheet from taking it for a formula.
inline std::string_view without_guard(std::string_view field) {
  return field.starts_with('\'') && field.substr(1, 1).find_first_of("=+-@") == 0 ? field.substr(1) : field;
}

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
