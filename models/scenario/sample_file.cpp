#include "models/scenario/sample_file.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include <fmt/format.h>

#include "models/scenario/csv.hpp"
#include "models/scenario/file_text.hpp"
#include "models/scenario/forms.hpp"
#include "models/scenario/limits.hpp"
#include "models/scenario/quantity.hpp"
#include "models/scenario/suggest.hpp"

namespace acksim::reading {
namespace {

bool begins_like_a_number(std::string_view field) { return field.find_first_of("0123456789.+-") == 0; }

[[noreturn]] void refuse_column(const Input& column, std::string_view text, const std::string& file) {
  const CsvReader any{text, file, [](std::span<const std::string_view> /*row*/) { return true; }};
  column.fail(fmt::format("{} has no column {}", file, excerpt(column->text())),
              suggest(column->text(), any.header()));
}

/// Calls `use` on each field of the column. Its errors get the place of the row.
template <class Use>
void for_each_field(const Input& table, const Input& file, Use use) {
  const std::filesystem::path path = table.context().folder / read_as<std::string>(form::Text{}, file);
  std::string text;
  try {
    text = read_file_text(path, limits::kSampleFileBytes);
  } catch (const InputError& error) {
    file.fail(fmt::format("{}: {}", excerpt(path.string()), error.cause()), error.fix());
  }
  const std::optional<Input> column = table.find("column");
  const std::string wanted = column ? heading_key(read_as<std::string>(form::Text{}, *column)) : "";
  const auto is_wanted = [&](std::string_view heading) { return !column || heading_key(heading) == wanted; };
  CsvReader rows{text, path.string(),
                 [&](std::span<const std::string_view> row) { return std::ranges::any_of(row, is_wanted); }};
  const std::vector<std::string>& header = rows.header();
  if (column && header.empty()) refuse_column(*column, text, path.string());
  if (!column && !header.empty() && (header.size() > 1 || begins_like_a_number(header.front()))) {
    table.fail(fmt::format("{} has {}", path.string(), header.size() > 1 ? "several columns" : "no header"),
               R"(head each column with a name, and pick one: column = "duration")");
  }
  if (std::ranges::count_if(header, is_wanted) > 1) {
    table.fail_at({"column"}, fmt::format("{} has two such columns", path.string()), "rename one");
  }
  const auto index = static_cast<std::size_t>(std::ranges::find_if(header, is_wanted) - header.begin());
  std::size_t& count = table.context().sample_rows;
  const std::size_t before = count;
  while (rows.next()) {
    try {
      if (++count > limits::kSampleRows)
        throw InputError(fmt::format("a scenario may read at most {} values from files", limits::kSampleRows),
                         "use a shorter file");
      use(rows[index]);
    } catch (const InputError& error) {
      throw error.at(rows.origin());
    }
  }
  if (count == before)
    file.fail(fmt::format("{} has no rows", path.string()),
              "give it a header, and then a value on each line");
}

/// Reads decimal commas. "1,234" may as well be a thousand, unless some other field shows that it is not.
class DecimalCommas {
 public:
  std::string_view with_point(std::string_view field) {
    const std::size_t comma = field.find(',');
    if (comma == std::string_view::npos) return field;
    if (!is_in_thousands(field.substr(0, field.find_first_not_of("0123456789", comma + 1)), ',')) {
      are_decimal_ = true;
    } else if (doubtful_.empty()) {
      doubtful_ = field;
    }
    changed_ = field;
    changed_[comma] = '.';
    return changed_;
  }

  void check(const Input& file) const {
    if (doubtful_.empty() || are_decimal_) return;
    file.fail(fmt::format("the comma in {} may mark decimals or thousands", excerpt(doubtful_)),
              "write decimals with a point, and no mark between thousands");
  }

 private:
  std::string changed_;
  std::string doubtful_;
  bool are_decimal_ = false;
};

Time read_unit(const Input& table) {
  const std::optional<Input> unit = table.find("unit");
  if (!unit) return 1s;
  const std::optional<Time> length = parse_time_unit(read_as<std::string>(form::Text{}, *unit));
  if (!length) unit->mismatch(R"("us", "ms", "s", "m", "h" or "d")");
  return *length;
}

[[noreturn]] void refuse_blank() {
  throw InputError("the value is missing", "fill it in, or remove the row");
}

}  // namespace

std::vector<Time> read_time_column(const Input& table, const Input& file, Blanks blanks) {
  const auto unit = static_cast<double>(read_unit(table).count());
  std::vector<Time> times;
  DecimalCommas commas;
  for_each_field(table, file, [&](std::string_view field) {
    if (field.empty() && blanks == Blanks::Skip) return;
    if (field.empty() && blanks == Blanks::Refuse) refuse_blank();
    const std::string_view text = field.empty() ? "never" : commas.with_point(field);
    const std::optional<double> number = parse_number(text);
    const Time time = number ? from_nanoseconds(*number * unit) : parse_time(text);
    if (time < 0s || (time > kLongestTime && (number || blanks != Blanks::Never))) {
      throw InputError(fmt::format("{} is not between 0 and {}", excerpt(field), spell_time(kLongestTime)),
                       "count from time zero; acksim import does that for a trace with dates");
    }
    times.push_back(time);
  });
  commas.check(file);
  if (times.empty()) file.fail("the column is empty", "pick another");
  return times;
}

std::vector<std::int64_t> read_whole_column(const Input& table, const Input& file, const form::Whole& form) {
  std::vector<std::int64_t> numbers;
  for_each_field(table, file, [&](std::string_view field) {
    if (field.empty()) refuse_blank();
    const double number = parse_number(field).value_or(-1);
    if (number != std::floor(number) || number < static_cast<double>(form.least) ||
        number > static_cast<double>(form.most)) {
      throw InputError(fmt::format("{} is not {}", excerpt(field), shape(form).words), "correct it");
    }
    numbers.push_back(static_cast<std::int64_t>(number));
  });
  return numbers;
}

Labels read_label_column(const Input& table, const Input& file) {
  Labels labels;
  std::unordered_map<std::string, std::uint32_t> indices;
  for_each_field(table, file, [&](std::string_view field) {
    if (field.empty()) refuse_blank();
    const auto [entry, is_new] =
        indices.try_emplace(std::string{field}, static_cast<std::uint32_t>(indices.size()));
    if (is_new) labels.names.emplace_back(field);
    if (indices.size() > limits::kEntries)
      throw InputError("the column has too many different names", "pick another");
    labels.rows.push_back(entry->second);
  });
  return labels;
}

}  // namespace acksim::reading
