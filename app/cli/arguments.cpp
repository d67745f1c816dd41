#include "app/cli/arguments.hpp"

#include <algorithm>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "acksim_version.hpp"
#include "models/formats/input_error.hpp"
#include "models/formats/quantity.hpp"
#include "models/formats/suggest.hpp"
#include "study/text/words.hpp"

namespace acksim::cli {
namespace {

constexpr std::size_t kHelpColumn = 30;

std::string long_name(const Option& option) { return option.name.substr(option.name.rfind(',') + 1); }

/// Converts an option's text and stores it. CLI11's own conversions read 010 as octal and let 2^64 overflow.
class Receiver {
 public:
  Receiver(const Option& option, const std::string& text) : option_(&option), text_(&text) {}

  void operator()(bool* flag) const { *flag = true; }
  void operator()(std::string* target) const { *target = chosen(); }
  void operator()(std::optional<std::string>* target) const { *target = chosen(); }
  void operator()(std::vector<std::string>* target) const { target->push_back(chosen()); }

  void operator()(std::optional<std::int64_t>* target) const {
    std::string digits = *text_;
    std::erase(digits, '_');
    const std::optional<std::int64_t> number = parse_whole(digits);
    if (!number || *number < option_->least || *number > option_->most) {
      refuse(fmt::format("give a whole number{}{}",
                         option_->least > INT64_MIN ? fmt::format(" from {}", option_->least) : "",
                         option_->most < INT64_MAX ? fmt::format(" up to {}", option_->most) : ""));
    }
    *target = number;
  }

 private:
  [[nodiscard]] std::string chosen() const {
    if (text_->empty()) refuse("give a value that is not empty");
    // Its value was forgotten, and it would swallow the next option.
    if (option_->name.starts_with('-') && text_->starts_with("--"))
      refuse("put its " + option_->value + " after it");
    if (option_->choices.empty()) return *text_;
    const auto choice = std::ranges::find_if(
        option_->choices, [&](const std::string& known) { return same_letters(known, *text_); });
    if (choice == option_->choices.end()) refuse("choose " + text::listed(option_->choices, "or"));
    return *choice;
  }

  [[noreturn]] void refuse(const std::string& fix) const {
    throw InputError{fmt::format("{} cannot be {}", long_name(*option_), excerpt(*text_)), fix};
  }

  const Option* option_;
  const std::string* text_;
};

void declare(CLI::App& app, const Option& option) {
  if (bool* const* flag = std::get_if<bool*>(&option.target)) {
    app.add_flag(option.name, **flag, option.help);
    return;
  }
  const auto receive = [&option](const CLI::results_t& texts) {
    for (const std::string& text : texts) std::visit(Receiver{option, text}, option.target);
    return true;
  };
  CLI::Option* declared = app.add_option(option.name, CLI::callback_t{receive}, option.help);
  declared->type_name(option.value)->required(option.required);
  const bool repeats = std::holds_alternative<std::vector<std::string>*>(option.target);
  declared->multi_option_policy(repeats ? CLI::MultiOptionPolicy::TakeAll : CLI::MultiOptionPolicy::TakeLast);
  if (repeats && !option.name.starts_with('-')) declared->expected(1, -1)->allow_extra_args();
}

std::string help_entry(const std::string& term, std::string_view help, std::size_t column) {
  const std::string lead = fmt::format("  {:<{}}", term, column - 2);
  if (lead.ends_with("  ")) return text::paragraph(help, lead);
  return "  " + term + '\n' + text::paragraph(help, std::string(column, ' '));
}

std::string help_of(const Usage& usage) {
  std::string synopsis = "acksim " + usage.name;
  std::string entries;
  for (const Option& option : usage.options) {
    std::string term = option.name;
    if (!term.starts_with('-')) {
      if (std::holds_alternative<std::vector<std::string>*>(option.target)) term += "...";
      synopsis += option.required ? ' ' + term : " [" + term + ']';
    } else if (!option.value.empty()) {
      term += ' ' + option.value;
    }
    if (const std::size_t comma = term.find(",-"); comma != std::string::npos) term.insert(comma + 1, " ");
    entries += help_entry(term, option.help, kHelpColumn);
  }
  entries += help_entry("-h, --help", "Show this help", kHelpColumn);
  std::string help =
      fmt::format("{}\nUsage: {} [OPTIONS]\n\n{}", text::paragraph(usage.summary), synopsis, entries);
  if (!usage.examples.empty()) help += "\nExamples:\n";
  for (const std::string& example : usage.examples) help += "  " + example + '\n';
  return help;
}

std::string overview_of(const std::vector<Usage>& usages) {
  std::string help =
      "acksim predicts what a message broker and its workers will do, and shows why.\n\n"
      "Usage: acksim COMMAND [OPTIONS]\n\n";
  for (const Usage& usage : usages) help += help_entry(usage.name, usage.summary, kHelpColumn / 2);
  return help +
         "\nExamples:\n"
         "  acksim run prefetch-matrix\n"
         "  acksim run profile-a --set workers.w.settings.task_acks_late=true\n"
         "  acksim explain profile-a\n"
         "  acksim examples\n\n"
         "acksim COMMAND --help shows a command's options, and acksim --version the release.\n"
         "Exit status: 0 done; 1 a check or expectation failed; 2 bad input or output; 130 interrupted.\n";
}

[[noreturn]] void refuse_extra(const std::string& argument, const Usage& usage) {
  std::vector<std::string> names;
  names.reserve(usage.options.size());
  for (const Option& option : usage.options) names.push_back(long_name(option));
  const std::string name = argument.substr(0, argument.find('='));
  const auto guess = nearest(name, std::vector<std::string_view>(names.begin(), names.end()));
  std::string fix = fmt::format("see acksim {} --help", usage.name);
  if (argument.starts_with('-') && guess) {
    fix = fmt::format("did you mean {}?", *guess);
  } else if (!argument.starts_with('-') && name != argument) {
    fix = "each override needs a --set of its own";
  }
  throw InputError{fmt::format("acksim {} does not take {}", usage.name, excerpt(argument)), fix};
}

/// False if the arguments ask for help.
bool parse_options(std::vector<std::string> reversed, const Usage& usage) {
  CLI::App app{usage.summary, "acksim " + usage.name};
  app.allow_extras();
  for (const Option& option : usage.options) declare(app, option);
  try {
    app.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    return false;
  } catch (const CLI::ArgumentMismatch& error) {
    const std::string_view message = error.what();
    throw InputError{fmt::format("{} needs a value", message.substr(0, message.find(':'))),
                     fmt::format("see acksim {} --help", usage.name)};
  } catch (const CLI::ParseError& error) {
    throw InputError{error.what(), fmt::format("see acksim {} --help", usage.name)};
  }
  for (const std::string& extra : app.remaining()) {
    if (extra != "--") refuse_extra(extra, usage);
  }
  return true;
}

}  // namespace

Request parse_arguments(const std::vector<std::string>& arguments,
                        std::span<const std::unique_ptr<Command>> commands) {
  std::vector<Usage> usages;
  std::vector<std::string> names;
  for (const auto& command : commands) {
    usages.push_back(command->usage());
    names.push_back(usages.back().name);
  }
  const std::string first = arguments.empty() ? "help" : arguments.front();
  if (first == "--version" || first == "-V") return {.answer = fmt::format("acksim {}\n", kProgramVersion)};
  const bool wants_help = first == "help" || first == "--help" || first == "-h";
  if (wants_help && arguments.size() < 2) return {.answer = overview_of(usages)};

  const std::string& name = arguments[wants_help ? 1 : 0];
  const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  if (index == names.size()) {
    throw InputError{
        fmt::format("there is no command {}", excerpt(name)),
        name.ends_with(".toml") ? "did you mean acksim run " + name + "?" : suggest(name, names)};
  }
  if (wants_help || !parse_options({arguments.rbegin(), arguments.rend() - 1}, usages[index])) {
    return {.answer = help_of(usages[index])};
  }
  return {.command = commands[index].get()};
}

}  // namespace acksim::cli
