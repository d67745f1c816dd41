#include "app/cli/measurement_options.hpp"

#include "app/cli/console.hpp"

namespace acksim::cli {

std::vector<Option> MeasurementOptions::around(Option files, std::vector<Option> own) {
  files.target = &files_;
  own.insert(own.begin(), std::move(files));
  own.insert(own.end(), {{"--column", "NAME=HEADING",
                          "Which of a table's columns holds message, worker, published, started, finished, "
                          "duration, outcome, task and so on; may be repeated",
                          &options_.columns},
                         {"--outcome", "WORD=OUTCOME",
                          "What a word in the outcome column means; may be repeated", &options_.outcomes},
                         {.name = "--time-unit",
                          .value = "UNIT",
                          .help = "Of bare numbers in a table: d (a spreadsheet's days), s, ms, us or ns",
                          .target = &options_.time_unit,
                          .choices = {"d", "s", "ms", "us", "ns"}},
                         {.name = "--dates",
                          .value = "ORDER",
                          .help = "day-first or month-first, for dates such as 01/02/2026",
                          .target = &dates_,
                          .choices = {"day-first", "month-first"}}});
  return own;
}

std::vector<std::filesystem::path> MeasurementOptions::files() const {
  for (const std::string& file : files_) Console::refuse_to_print_into(file);
  return {files_.begin(), files_.end()};
}

validation::ReadOptions MeasurementOptions::read_options() const {
  validation::ReadOptions options = options_;
  if (!dates_.empty())
    options.date_order =
        dates_ == "day-first" ? validation::DateOrder::DayFirst : validation::DateOrder::MonthFirst;
  return options;
}

}  // namespace acksim::cli
