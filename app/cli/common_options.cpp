#include "app/cli/common_options.hpp"

#include "app/cli/console.hpp"
#include "study/run/in_order.hpp"
#include "study/text/words.hpp"

namespace acksim::cli {

std::vector<Option> CommonOptions::around(std::vector<Option> own,
                                          const std::vector<std::string>& more_formats) {
  std::vector<std::string> formats{"table", "json", "csv"};
  formats.insert(formats.end(), more_formats.begin(), more_formats.end());
  own.insert(own.begin(), {.name = "SCENARIO",
                           .help = "A scenario file, or the name of a bundled example",
                           .target = &scenario_,
                           .required = true});
  own.insert(own.end(), {{"--set", "PATH=VALUE", "Override a setting; may be repeated", &overrides_},
                         {"--seed", "N", "The seed of the random numbers", &seed_},
                         {"--replications", "N",
                          "How many times to run each cell, each with new random numbers", &replications_, 1},
                         {"-j,--jobs", "N", "Threads to use (default: every core); changes no result", &jobs_,
                          1, kMostJobs},
                         {.name = "--format",
                          .value = "FORMAT",
                          .help = text::listed(formats, "or") + " (default: table)",
                          .target = &format_,
                          .choices = formats}});
  return own;
}

Document CommonOptions::load() const {
  Document document = Document::load(scenario_);
  for (const std::string& assignment : overrides_) document.set(assignment);
  const auto put = [&](const std::string& key, std::optional<std::int64_t> number) {
    if (number) document.put(key, parse_value(std::to_string(*number), "--" + key));
  };
  put("seed", seed_);
  put("replications", replications_);
  for (const std::filesystem::path& input : document.input_files()) Console::refuse_to_print_into(input);
  return document;
}

Document CommonOptions::load(Console& console) const {
  Document document = load();
  for (const std::string& note : document.notes_on_settings()) console.note(note);
  return document;
}

std::size_t CommonOptions::jobs() const {
  return jobs_ ? static_cast<std::size_t>(*jobs_) : available_cores();
}

text::Format CommonOptions::format() const {
  if (format_ == "markdown") return text::Format::Markdown;
  if (format_ == "json") return text::Format::Json;
  return format_ == "csv" ? text::Format::Csv : text::Format::Table;
}

}  // namespace acksim::cli
