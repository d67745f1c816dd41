// A Procfile has a line "NAME: COMMAND" for each kind of process.
#include <algorithm>

#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "models/frameworks/celery/translation/command_line.hpp"
#include "models/reading/pasted.hpp"
#include "validation/import/settings/inspect.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostProcfileBytes = 1 << 20;

/// Calls `use` with the number, name and command of each line. The name is empty if the line has none.
template <class Use>
void for_each_process(std::string_view text, Use use) {
  constexpr std::string_view kNameLetters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  for (std::uint32_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = trimmed(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
    if (line.empty() || line.starts_with('#')) continue;
    const std::size_t colon = line.find(':');
    const std::string_view name = trimmed(line.substr(0, colon));
    const bool is_named = colon != std::string_view::npos &&
                          name.find_first_not_of(kNameLetters) == std::string_view::npos &&
                          !parse_whole(name);
    use(number, is_named ? name : "", is_named ? trimmed(line.substr(colon + 1)) : line);
  }
}

bool has_command_word(std::string_view command, std::string_view wanted) {
  return std::ranges::any_of(reading::split_words(command), [&](std::string_view word) {
    word = word.substr(0, word.find_last_not_of("\"';") + 1);
    return word.substr(word.find_last_of("/\"'") + 1) == wanted;
  });
}

}  // namespace

bool is_procfile(const Source& source) {
  if (source.text.size() > kMostProcfileBytes) return false;
  if (same_letters(source.path.stem().string(), "Procfile")) return true;
  bool all_are_named = source.kind == SourceKind::Table;
  bool calls_celery = false;
  for_each_process(source.text, [&](std::uint32_t, std::string_view name, std::string_view command) {
    all_are_named = all_are_named && !name.empty();
    calls_celery = calls_celery || (all_are_named && has_command_word(command, "celery"));
  });
  return all_are_named && calls_celery;
}

void read_procfile(const Source& source, SystemFacts& facts) {
  const Value::Place file = Value::Place::of(source.name());
  std::vector<std::string> others;
  for_each_process(source.text, [&](std::uint32_t number, std::string_view name, std::string_view command) {
    if (name.empty()) {
      throw InputError{
          {source.name(), number}, "this is no line of a Procfile", "write NAME: COMMAND, all on one line"};
    }
    const Value line{std::string{command}, {file.file, number}};
    const bool is_celery = has_command_word(command, "celery");
    const bool is_readable = is_celery && !celery::command_line(line)->problem;
    if (is_celery && !is_readable && has_command_word(command, "beat") &&
        !has_command_word(command, "worker")) {
      ++facts.schedulers;
    } else if (is_celery && (has_command_word(command, "worker") || has_command_word(command, "multi"))) {
      facts.commands.push_back({std::string{name}, line});
    } else if (name != "web" && name != "release") {
      others.emplace_back(name);
    }
  });
  if (!others.empty()) {
    facts.note(fmt::format("the Procfile does not call `celery worker` for {}, so that is left out",
                           some_names(others)));
  }
}

}  // namespace acksim::validation
