#include "validation/import/system.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/formats/limits.hpp"
#include "models/formats/quantity.hpp"
#include "validation/import/json.hpp"

namespace acksim::validation {
namespace {

/// `celery inspect` prints each worker's JSON under a line "->  w1@host: OK".
bool read_printed_replies(const Source& source, SystemFacts& facts) {
  constexpr std::string_view kArrow = "->";
  constexpr std::string_view kOk = ": OK";
  const std::string_view text = source.text;
  for (std::size_t at = text.find(kArrow); at != std::string_view::npos; at = text.find(kArrow, at)) {
    at += kArrow.size();
    const std::size_t name_end = text.substr(0, text.find_first_of("\r\n", at)).find(kOk, at);
    if (name_end == std::string_view::npos) return false;
    const std::string worker{trimmed(text.substr(at, name_end - at))};
    at = name_end + kOk.size();
    if (!read_inspect_reply(worker, read_json_tree(source, at), facts)) return false;
  }
  return true;
}

bool read_any_settings(const Source& source, const std::string& vhost, SystemFacts& facts) {
  if (source.text.find("->") < source.json_begins) return read_printed_replies(source, facts);
  std::size_t end = source.json_begins;
  const nlohmann::json json = read_json_tree(source, end);
  if (!json.is_object() || json.empty()) return false;
  if (const std::size_t second = source.text.find('{', end); second != std::string::npos)
    refuse_json(source, {second, "A second document follows the first; give each a file of its own."});
  if (json.contains("queues") && json["queues"].is_array()) {
    read_definitions(json, vhost, facts);
    return true;
  }
  if (is_celery_conf(json)) return read_inspect_reply("w", json, facts);
  const auto replies = json.items();
  return std::all_of(replies.begin(), replies.end(), [&](const auto& reply) {
    return read_inspect_reply(reply.key(), reply.value(), facts);
  });
}

}  // namespace

Value table_of(const Keys& keys) {
  Value::Table entries;
  for (const auto& [key, value] : keys) entries.push_back({key, value});
  return Value::table(std::move(entries));
}

Value setting_from(const nlohmann::json& json) {
  if (json.is_object()) return json.empty() ? Value{} : Value{"..."};
  if (!json.is_array()) return value_from_json(json, "");
  Value::List items;
  for (const nlohmann::json& item : json) items.push_back(setting_from(item));
  return Value::list(std::move(items));
}

std::string release_of(std::string_view version) {
  const std::string_view numbers = version.substr(0, version.find_first_not_of("0123456789."));
  return std::string{numbers.substr(0, numbers.find_last_not_of('.') + 1)};
}

std::string queue_of_task(const SystemFacts& facts, const std::string& task) {
  for (const bool exactly : {true, false}) {
    for (const auto& [pattern, queue] : facts.routes) {
      const std::size_t star = pattern.find('*');
      const bool fits = star != std::string::npos && task.starts_with(pattern.substr(0, star)) &&
                        task.ends_with(pattern.substr(pattern.rfind('*') + 1));
      if (exactly ? pattern == task : fits) return queue;
    }
  }
  const bool is_the_only_one = facts.has_definitions && facts.queues.size() == 1;
  return is_the_only_one ? facts.queues.begin()->first : facts.default_queue;
}

Keys options_of_task(const SystemFacts& facts, const std::string& task) {
  Keys options;
  for (const std::string& name : {std::string{"*"}, task}) {  // Celery applies those for all tasks last.
    if (const auto found = facts.task_options.find(name); found != facts.task_options.end())
      options.insert(found->second.begin(), found->second.end());
  }
  return options;
}

void read_settings(const Source& source, const std::string& vhost, SystemFacts& facts) {
  if (source.text.size() > limits::kFileBytes) {
    throw InputError{
        {source.name()},
        fmt::format("settings of more than {} MiB are past the limit", limits::kFileBytes >> 20U),
        "export one vhost"};
  }
  try {
    if (read_any_settings(source, vhost, facts)) return;
  } catch (const InputError& error) {
    throw error.file() == source.name() ? error : error.at({source.name()});
  } catch (const nlohmann::json::exception& error) {
    // These name a key or a type, and never a value.
    const std::string_view what = error.what();
    throw InputError{
        {source.name()},
        fmt::format("this is not as RabbitMQ or Celery writes it: {}", what.substr(what.find(' ') + 1)),
        "give the file as it was exported"};
  }
  throw InputError{{source.name()},
                   "this JSON is neither Celery's events, Flower's tasks, a definitions export nor a reply "
                   "of `celery inspect`",
                   "see `acksim import --help` for what can be read"};
}

}  // namespace acksim::validation
