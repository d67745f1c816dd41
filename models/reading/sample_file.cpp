#include "models/reading/sample_file.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "models/formats/csv.hpp"
#include "models/formats/csv_fields.hpp"
#include "models/formats/file_text.hpp"
#include "models/formats/limits.hpp"
#include "models/formats/quantity.hpp"
#include "models/formats/suggest.hpp"
#include "models/formats/syntax.hpp"
#include "models/reading/forms.hpp"

namespace acksim::reading {
namespace {

bool begins_like_a_number(std::string_view field) { return field.find_first_of("0123456789.+-") == 0; }

using Rename = std::function<std::string(const std::string&)>;

/// Under [sweep] and [tune] a list holds the values to try, so `samples` there lists files, and not times.
Value renamed_in(const Value& value, const Rename& rename, bool lists_choices) {
  if (value.is(Value::Kind::List)) {
    Value::List items = value.items();
    for (Value& item : items) item = renamed_in(item, rename, false);
    return Value::list(std::move(items), value.place());
  }
  if (!value.is(Value::Kind::Table)) return value;
  const auto rename_if_text = [&](Value& name) {
    if (name.is(Value::Kind::Text)) name = {rename(name.text()), name.place()};
  };
  Value::Table entries = value.entries();
  for (auto& [key, item] : entries) {
    item = renamed_in(item, rename, lists_choices);
    if (!is_among(std::string_view{key}.substr(key.rfind('.') + 1), syntax::words("file", "samples")))
      continue;
    rename_if_text(item);
    if (!lists_choices || !item.is(Value::Kind::List)) continue;
    Value::List choices = item.items();
    std::ranges::for_each(choices, rename_if_text);
    item = Value::list(std::move(choices), item.place());
  }
  return Value::table(std::move(entries), value.place());
}

std::string read_sample_text(const Input& input, const std::filesystem::path& path) {
  try {
    return read_file_text(path, limits::kSampleFileBytes);
  } catch (const InputError& error) {
    input.fail(fmt::format("{}: {}", excerpt(path.string()), error.cause()), error.fix());
  }
}

void check_rows(const Input& input, std::size_t rows) {
  if (rows > limits::kSampleRows) {
    input.fail(fmt::format("the columns that it reads from files are past the limit of {} rows in all",
                           limits::kSampleRows),
               "use shorter files");
  }
}

/// Lines are counted many times faster than they are read, so too many are refused before the first is read.
void check_all_rows(const Input& root, const std::filesystem::path& first, std::size_t its_rows) {
  std::map<std::filesystem::path, std::size_t> rows_of{{first, its_rows}};
  std::size_t total = 0;
  with_sample_files(*root, [&](const std::string& file) {
    const auto [entry, is_new] = rows_of.try_emplace(root.context().folder / file);
    // A pipe can be read only once.
    if (std::error_code unknown; is_new && is_regular_file(entry->first, unknown))
      entry->second = most_rows_in(read_sample_text(root, entry->first));
    check_rows(root, total += entry->second);
    return file;
  });
}

[[noreturn]] void refuse_column(const Input& column, std::string_view text, const std::string& file) {
  const CsvReader any{text, file, [](std::span<const std::string_view> /*row*/) { return true; }};
  column.fail(fmt::format("{} has no column {}", file, excerpt(column->text())),
              any.header().empty() ? "give it a header, and then a value on each line"
                                   : suggest(column->text(), any.header()));
}

/// Calls `use` on each field of the column. Its errors get the place of the row.
template <class Use>
void for_each_field(const Input& table, const Input& file, Use use) {
  const std::filesystem::path path = table.context().folder / read_as<std::string>(form::Text{}, file);
  const std::string text = read_sample_text(file, path);
  const std::size_t most_rows = most_rows_in(text);
  std::size_t& all_rows = table.context().sample_rows;
  check_rows(file, all_rows += most_rows);
  if (all_rows == most_rows) check_all_rows(table.root(), path, most_rows);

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
  if (!rows.next())
    file.fail(fmt::format("{} has no rows", path.string()),
              "give it a header, and then a value on each line");
  do {
    try {
      use(rows[index]);
    } catch (const InputError& error) {
      throw error.at(rows.origin());
    }
  } while (rows.next());
}

/// A time with its unit, and perhaps with a decimal comma.
Time read_spelled_time(std::string_view field, TableNumbers& numbers) {
  if (field.find(',') == std::string_view::npos) return parse_time(field);
  numbers.read(field.substr(0, field.find_first_not_of("0123456789,")));
  return parse_time(boost::replace_first_copy(std::string{field}, ",", "."));
}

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

Value with_sample_files(const Value& document, const Rename& rename) {
  Value::Table entries = document.entries();
  for (auto& [key, item] : entries) item = renamed_in(item, rename, key == "sweep" || key == "tune");
  return Value::table(std::move(entries), document.place());
}

std::vector<Time> read_time_column(const Input& table, const Input& file, Blanks blanks) {
  const auto unit = static_cast<double>(read_unit(table).count());
  std::vector<Time> times;
  TableNumbers numbers;
  for_each_field(table, file, [&](std::string_view written) {
    // So Prometheus writes the bound of a histogram's last bucket.
    const std::string_view field = same_letters(written, "+Inf") ? "never" : without_null(written);
    if (field.empty() && blanks == Blanks::Skip) return;
    if (field.empty() && blanks == Blanks::Refuse) refuse_blank();
    const std::optional<double> number = numbers.read(field);
    const Time time = number ? from_nanoseconds(*number * unit)
                             : read_spelled_time(field.empty() ? "never" : field, numbers);
    if (time < 0s || (time > kLongestTime && (number || blanks != Blanks::Never))) {
      throw InputError(fmt::format("{} is not between 0 and {}", excerpt(field), spell_time(kLongestTime)),
                       "count from time zero; acksim import does that for a trace with dates");
    }
    times.push_back(time);
  });
  file.parsed([&] { numbers.settle(","); });
  if (times.empty()) file.fail("the column is empty", "pick another");
  return times;
}

std::vector<std::int64_t> read_whole_column(const Input& table, const Input& file, const form::Whole& form) {
  std::vector<std::int64_t> numbers;
  for_each_field(table, file, [&](std::string_view field) {
    if (field.empty()) refuse_blank();
    const std::optional<std::uint32_t> whole = whole_in_field(field);
    const double number = whole ? *whole : parse_number(field).value_or(NAN);
    if (number != std::floor(number) || number < static_cast<double>(form.least) ||
        number > static_cast<double>(form.most)) {
      throw InputError(fmt::format("{} is not {}", excerpt(field), shape(form).words), "correct it");
    }
    numbers.push_back(static_cast<std::int64_t>(number));
  });
  return numbers;
}

std::vector<double> read_number_column(const Input& table, const Input& file, const form::Number& form) {
  std::vector<double> column;
  TableNumbers numbers;
  for_each_field(table, file, [&](std::string_view field) {
    if (without_null(field).empty()) refuse_blank();
    const double number = numbers.read(field).value_or(NAN);
    if (std::isnan(number) || number < form.least || number > form.most)
      throw InputError(fmt::format("{} is not a number from {}", excerpt(field), form.least), "correct it");
    column.push_back(number);
  });
  file.parsed([&] { numbers.settle(","); });
  return column;
}

Labels read_label_column(const Input& table, const Input& file) {
  Labels labels;
  std::unordered_map<std::string, std::uint32_t> indices;
  for_each_field(table, file, [&](std::string_view field) {
    if (field.empty()) refuse_blank();
    const auto [entry, is_new] =
        indices.try_emplace(std::string{without_guard(field)}, static_cast<std::uint32_t>(indices.size()));
    if (is_new) labels.names.push_back(entry->first);
    if (indices.size() > limits::kEntries)
      throw InputError("the column has too many different names", "pick another");
    labels.rows.push_back(entry->second);
  });
  return labels;
}

}  // namespace acksim::reading
