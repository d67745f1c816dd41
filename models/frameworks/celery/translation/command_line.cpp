#include "models/frameworks/celery/translation/command_line.hpp"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>
#include <boost/tokenizer.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"

namespace acksim::celery {
namespace {

struct Word {
  std::string text;
  std::size_t item = 0;
};

constexpr auto kSwitches =
    syntax::words("-E", "--events", "--task-events", "-D", "--detach", "-B", "--beat", "-q", "--quiet", "-C",
                  "--no-color", "--skip-checks", "--disable-prefetch", "--purge", "--discard",
                  "--without-gossip", "--without-mingle", "--without-heartbeat");

constexpr auto kKeysOfFlags = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"-c", "concurrency"},
    {"--concurrency", "concurrency"},
    {"-Q", "queues"},
    {"--queues", "queues"},
    {"-X", "queues"},
    {"--exclude-queues", "queues"},
    {"-P", "pool"},
    {"--pool", "pool"},
    {"--autoscale", "pool_autoscale"},
    {"--prefetch-multiplier", "worker_prefetch_multiplier"},
    {"--disable-prefetch", "worker_disable_prefetch"},
    {"--time-limit", "task_time_limit"},
    {"--soft-time-limit", "task_soft_time_limit"},
    {"--max-tasks-per-child", "worker_max_tasks_per_child"},
    {"--max-memory-per-child", "worker_max_memory_per_child"},
});

/// At any of these letters, outside quotes.
std::vector<std::string> split_at(const std::string& text, const char* letters) {
  const boost::tokenizer words{text, boost::escaped_list_separator<char>{"", letters, "\"'"}};
  std::vector<std::string> found;
  std::ranges::copy_if(words.begin(), words.end(), std::back_inserter(found),
                       [](const std::string& word) { return !word.empty(); });
  return found;
}

void add_words(std::string text, std::size_t item, std::vector<Word>& words) {
  boost::replace_all(text, "\\\r\n", " ");
  boost::replace_all(text, "\\\n", " ");
  boost::replace_all(text, "\u00a0", " ");  // As copied from a web page.
  for (std::string& word : split_at(text, " \t\r\n")) {
    // As in sh -c "celery worker".
    if (!words.empty() && words.back().text == "-c" && word.find("celery ") != std::string::npos) {
      add_words(word, item, words);
    } else {
      words.push_back({std::move(word), item});
    }
  }
}

std::vector<Word> words_of(const Value& written) {
  std::vector<Word> words;
  std::size_t item = 0;
  for (const Value& each : written.is(Value::Kind::List) ? written.items() : Value::List{written}) {
    if (each.is(Value::Kind::List) || each.is(Value::Kind::Table) ||
        (!written.is(Value::Kind::List) && !each.is(Value::Kind::Text)))
      throw InputError("expected a command line", R"(write it as text, or as a list such as ["-c", "4"])");
    add_words(to_text(each), item++, words);
  }
  return words;
}

bool begins_arguments(const Word& word) {
  return word.text.starts_with('-') ||
         is_among(word.text, syntax::words("worker", "beat", "multi", "flower"));
}

bool is_call_of_celery(const Word& word, const Word& next) {
  return (word.text == "celery" || word.text.ends_with("/celery")) && begins_arguments(next);
}

/// A pipe, a redirection, a comment, or the next command.
bool ends_command(const Word& word) {
  return word.text.find_first_of("&|;<>#") == 0 || word.text.starts_with("2>") || word.text.starts_with("1>");
}

/// Short flags may stand together, as in -EB or -Ec4.
void add_flags(std::string_view word, std::size_t item, std::vector<Flag>& flags) {
  const bool is_short = word.size() > 1 && word[1] != '-';
  const std::string_view name = word.substr(0, is_short ? 2 : word.find('='));
  const std::string_view rest = word.substr(name.size());
  const bool has_more =
      is_short && !rest.empty() && rest[0] != '=' && rest[0] != '-' && is_among(name, kSwitches);
  flags.push_back(
      {std::string{name}, has_more ? "" : std::string{rest.substr(rest.starts_with('=') ? 1 : 0)}, item});
  if (has_more) add_flags(fmt::format("-{}", rest.substr(0, 80)), item, flags);
}

[[noreturn]] void refuse_word(const std::string& word) {
  if (word == "beat") {
    throw InputError(
        "this starts a scheduler, which is no worker",
        "remove this table: a task with a schedule has one scheduler unless [beat] says otherwise");
  }
  throw InputError(fmt::format("{} is neither a flag of celery worker nor the value of one", excerpt(word)),
                   "give the command line of one celery worker, and settings under settings");
}

CommandLine parse(const Value& written) {
  const std::vector<Word> words = words_of(written);
  CommandLine line;
  auto word = words.begin();
  if (word != words.end() && !begins_arguments(*word)) {
    const auto call = std::ranges::adjacent_find(words, is_call_of_celery);
    if (call == words.end()) {
      throw InputError("it does not start a celery worker",
                       R"(write the line that does, such as "celery -A app worker -c 4")");
    }
    for (; word <= call; ++word) line.launcher.push_back(word->text);
  }
  bool has_subcommand = false;
  bool awaits_value = false;
  for (; word != words.end() && !ends_command(*word); ++word) {
    if (word->text.starts_with('-')) {
      add_flags(word->text, word->item, line.flags);
      awaits_value = line.flags.back().value.empty() && !word->text.ends_with('=') &&
                     !is_among(line.flags.back().name, kSwitches);
    } else if (std::exchange(awaits_value, false)) {
      line.flags.back().value = word->text;
    } else if (word->text == "worker" && !std::exchange(has_subcommand, true)) {
      line.global_flags = line.flags.size();
    } else {
      refuse_word(word->text);
    }
  }
  if (std::adjacent_find(word, words.end(), is_call_of_celery) != words.end())
    throw InputError("it starts celery twice", "give each worker a table of its own");
  return line;
}

Value number_in(const Flag& flag, const std::string& text, const Value::Place& place) {
  if (const auto whole = parse_whole(text)) return {*whole, place};
  if (const auto number = parse_number(text)) return {*number, place};
  throw InputError(fmt::format("{} takes a number, not {}", flag.name, excerpt(text)),
                   "write a number after it");
}

Value autoscale_in(const Flag& flag, const Value::Place& place) {
  Value::List ends;
  for (const std::string& part : split_at(flag.value, ",")) ends.push_back(number_in(flag, part, place));
  if (ends.empty() || ends.size() > 2)
    throw InputError("--autoscale takes one or two numbers", "write --autoscale=MAX,MIN");
  if (ends.size() == 1) ends.emplace_back(std::int64_t{0}, place);
  std::ranges::sort(ends, {}, &Value::number);
  return Value::table({{"max", ends[1]}, {"min", ends[0]}}, place);
}

}  // namespace

std::string CommandLine::spelled() const {
  const auto quoted = [](const std::string& word) {
    return word.find_first_of(" \t\r\n") == std::string::npos ? word : "'" + word + "'";
  };
  std::vector<std::string> words;
  std::ranges::transform(launcher, std::back_inserter(words), quoted);
  for (std::size_t index = 0; index <= flags.size(); ++index) {
    if (index == global_flags && (index > 0 || !launcher.empty())) words.emplace_back("worker");
    if (index == flags.size()) break;
    const auto& [name, value, item] = flags[index];
    words.push_back(value.empty() ? name : name + (name.starts_with("--") ? "=" : " ") + quoted(value));
  }
  return fmt::to_string(fmt::join(words, " "));
}

std::shared_ptr<const CommandLine> command_line(const Value& written) {
  return written.remembered([&] {
    try {
      return std::make_shared<const CommandLine>(parse(written));
    } catch (const InputError& error) {
      return std::make_shared<const CommandLine>(CommandLine{.problem = error});
    }
  });
}

void for_each_flag(const reading::Input& worker,
                   const std::function<void(const Flag&, const reading::Input&)>& use) {
  for (const std::string_view key : kCommandKeys) {
    const std::optional<reading::Input> input = worker.find(key);
    if (!input) continue;
    const std::shared_ptr<const CommandLine> line = command_line(**input);
    for (const Flag& flag : line->flags) {
      worker.context().attempt(
          [&] { use(flag, (*input)->is(Value::Kind::List) ? input->item(flag.item) : *input); });
    }
  }
}

std::string_view key_of_flag(std::string_view name) {
  const auto* found = std::ranges::find(kKeysOfFlags, name, &decltype(kKeysOfFlags)::value_type::first);
  return found != kKeysOfFlags.end() ? found->second : "";
}

std::vector<std::string_view> flags_with_keys() {
  std::vector<std::string_view> names;
  names.reserve(kKeysOfFlags.size());
  for (const auto& [name, key] : kKeysOfFlags) names.push_back(name);
  return names;
}

std::optional<Value> value_of_flag(const Flag& flag, const Value::Place& place) {
  const std::string_view key = key_of_flag(flag.name);
  if (is_among(flag.name, kSwitches) != flag.value.empty()) {
    throw InputError(fmt::format("{} takes {} value", flag.name, flag.value.empty() ? "a" : "no"),
                     flag.value.empty() ? "write one after it" : "remove the value, or the whole flag");
  }
  if (flag.value.find_first_of("$`{") != std::string::npos) {
    throw InputError(fmt::format("the value of {} is a variable, {}", flag.name, excerpt(flag.value)),
                     "write its value in its place");
  }
  if (flag.value.empty()) return Value{true, place};
  if (key == "pool_autoscale") return autoscale_in(flag, place);
  if (key == "pool") {
    if (flag.value == "prefork") return std::nullopt;  // Celery cannot tell it from its default.
    return Value{flag.value == "processes" ? std::string{"prefork"} : flag.value, place};
  }
  if (key == "queues") {
    Value::List names;
    for (std::string& name : split_at(flag.value, ",")) {
      if (std::ranges::count(names, name, &Value::text) == 0) names.emplace_back(std::move(name), place);
    }
    return Value::list(std::move(names), place);
  }
  Value number = number_in(flag, flag.value, place);
  if (number.number() == 0 && (key == "concurrency" || key == "worker_prefetch_multiplier"))
    return std::nullopt;
  return number;
}

}  // namespace acksim::celery
