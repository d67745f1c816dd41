#include "app/cli/stated_options.hpp"

#include <algorithm>
#include <array>

#include "study/text/words.hpp"

namespace acksim::cli {
namespace {

constexpr auto kChangeNoResult = std::to_array<std::string_view>(
    {"--jobs", "--format", "--report", "--attempts", "--series", "--save", "--timeline"});

/// What follows an option's name, each time that it was given.
struct StatedValues {
  using Values = std::vector<std::string>;

  Values operator()(const bool* flag) const { return Values(*flag ? 1 : 0); }
  Values operator()(const std::string* word) const { return word->empty() ? Values{} : Values{*word}; }
  Values operator()(const Values* words) const { return *words; }
  Values operator()(const std::optional<std::string>* word) const {
    return *word ? Values{**word} : Values{};
  }
  Values operator()(const std::optional<std::int64_t>* number) const {
    return *number ? Values{std::to_string(**number)} : Values{};
  }
};

}  // namespace

std::vector<std::string> stated_options(const Usage& usage) {
  std::vector<std::string> stated;
  for (const Option& option : usage.options) {
    const std::string name = option.name.substr(option.name.find(',') + 1);
    if (!name.starts_with("--") || std::ranges::count(kChangeNoResult, name) > 0) continue;
    for (const std::string& value : std::visit(StatedValues{}, option.target))
      stated.push_back(value.empty() ? name : name + ' ' + text::shell_word(value));
  }
  return stated;
}

}  // namespace acksim::cli
