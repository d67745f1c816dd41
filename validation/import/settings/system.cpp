#include "validation/import/settings/system.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/formats/limits.hpp"
#include "models/formats/quantity.hpp"
#include "models/frameworks/celery/translation/translation.hpp"
#include "study/text/words.hpp"
#include "validation/import/settings/inspect.hpp"
#include "validation/import/traces/json.hpp"

namespace acksim::validation {
namespace {

constexpr std::string_view kReplyArrow = "->";
constexpr std::string_view kReplyOk = ": OK";
constexpr std::string_view kReplyBlanks = " \t\r\n";

std::string_view line_from(std::string_view text, std::size_t begin) {
  return text.substr(begin, text.find_first_of("\r\n", begin) - begin);
}

/// `celery inspect` prints each worker's reply under a line "->  w1@host: OK".
std::size_t find_printed_reply(std::string_view text, std::size_t from) {
  for (std::size_t at = text.find_first_not_of(kReplyBlanks, from); at != std::string_view::npos;) {
    const std::string_view line = line_from(text, at);
    if (line.starts_with(kReplyArrow) && line.find(kReplyOk) != std::string_view::npos) return at;
    at = text.find_first_not_of(kReplyBlanks, at + line.size());
  }
  return std::string_view::npos;
}

bool opens_with_printed_reply(const Source& source) {
  constexpr std::size_t kOpening = 1 << 14;  // Room for the application's warnings.
  return find_printed_reply(std::string_view{source.text}.substr(0, kOpening), 0) != std::string_view::npos;
}

/// A table is JSON, and a list has a line for each item.
Value read_printed_reply(const Source& source, std::size_t& at) {
  const std::string_view text = source.text;
  Value::List items;
  while ((at = std::min(text.find_first_not_of(kReplyBlanks, at), text.size())) < text.size()) {
    if (text[at] == '{' && items.empty()) return value_from_json(read_json_tree(source, at), source.name());
    const std::string_view line = line_from(text, at);
    if (!line.starts_with("* ")) break;
    if (line.starts_with("* {"))
      throw InputError{"this reply can be read only as JSON", "run `celery inspect` again with --json"};
    items.emplace_back(trimmed(line.substr(1)));
    at += line.size();
  }
  return Value::list(std::move(items));
}

bool read_printed_replies(const Source& source, SystemFacts& facts) {
  const std::string_view text = source.text;
  for (std::size_t at = 0; (at = find_printed_reply(text, at)) != std::string_view::npos;) {
    at += kReplyArrow.size();
    const std::size_t name_end = text.find(kReplyOk, at);
    const std::string worker{trimmed(text.substr(at, name_end - at))};
    at = name_end + kReplyOk.size();
    if (!read_inspect_reply(worker, read_printed_reply(source, at), KeyOrder::Sorted, facts)) return false;
  }
  return true;
}

bool read_json_settings(const nlohmann::ordered_json& json, const std::string& file, const std::string& vhost,
                        SystemFacts& facts) {
  if (json.is_array()) return read_management_list(value_from_json(json, file), vhost, facts);
  if (!json.is_object() || json.empty()) return false;
  const auto lists = [&](const char* key) { return json.contains(key) && json[key].is_array(); };
  if (lists("queues") || lists("policies")) {
    read_definitions(nlohmann::json(json), vhost, facts);
    return true;
  }
  const Value tree = value_from_json(json, file);
  if (tree.find("acksim_capture") != nullptr) {
    read_captured_application(tree, facts);
    return true;
  }
  if (read_sqs_attributes(tree, facts)) return true;
  if (is_celery_conf(tree)) return read_inspect_reply("w", tree, KeyOrder::AsWritten, facts);
  return std::ranges::all_of(tree.entries(), [&](const Value::Entry& reply) {
    // Any program may write a list of names, but only Celery's workers have such names.
    const bool is_telling = reply.value.is(Value::Kind::Table) || reply.key.find('@') != std::string::npos ||
                            (reply.value.is(Value::Kind::List) && !reply.value.items().empty() &&
                             reply.value.items().front().is(Value::Kind::Table));
    return is_telling && read_inspect_reply(reply.key, reply.value, KeyOrder::AsWritten, facts);
  });
}

bool read_any_settings(const Source& source, const std::string& vhost, SystemFacts& facts) {
  if (is_procfile(source)) {
    read_procfile(source, facts);
    return true;
  }
  if (opens_with_printed_reply(source)) return read_printed_replies(source, facts);
  std::size_t end = source.json_begins;
  if (!read_json_settings(read_json_tree(source, end), source.name(), vhost, facts)) return false;
  if (const std::size_t second = source.text.find('{', end); second != std::string::npos)
    refuse_json(source, {second, "A second document follows the first; give each a file of its own."});
  return true;
}

}  // namespace

Value table_of(const Keys& keys) {
  Value::Table entries;
  for (const auto& [key, value] : keys) entries.push_back({key, value});
  return Value::table(std::move(entries));
}

const Value* stated_in(const Keys& keys, std::string_view key) {
  const auto found = keys.find(key);
  return found != keys.end() && celery::is_stated(&found->second) ? &found->second : nullptr;
}

Value plain_setting(const Value& value) {
  if (value.is(Value::Kind::Table)) return value.entries().empty() ? value : Value{"..."};
  if (!value.is(Value::Kind::List)) return value;
  Value::List items;
  for (const Value& item : value.items()) items.push_back(plain_setting(item));
  return Value::list(std::move(items));
}

std::string release_of(std::string_view version) {
  const std::string_view numbers = version.substr(0, version.find_first_not_of("0123456789."));
  return std::string{numbers.substr(0, numbers.find_last_not_of('.') + 1)};
}

std::string some_names(const std::vector<std::string>& names) {
  constexpr std::size_t kMostNamed = 12;
  std::vector<std::string> shown;
  for (std::size_t index = 0; index < std::min(names.size(), kMostNamed); ++index)
    shown.push_back(excerpt(names[index]));
  if (names.size() > kMostNamed) shown.push_back(fmt::format("{} more", names.size() - kMostNamed));
  return text::listed(shown);
}

void SystemFacts::note(std::string sentence) {
  if (std::ranges::count(notes, sentence) == 0) notes.push_back(std::move(sentence));
}

void SystemFacts::name_broker(BrokerEvidence evidence, const Value& address) {
  // It may be a list of addresses to fail over to.
  if (address.is(Value::Kind::List) && !address.items().empty())
    return name_broker(evidence, address.items().front());
  const std::size_t end = address.is(Value::Kind::Text) ? address.text().find("://") : std::string::npos;
  if (end != std::string::npos)
    transports.insert_or_assign(evidence, Value{address.text().substr(0, end), address.place()});
}

const Keys* SystemFacts::usual_settings() const {
  for (const auto& [name, worker] : workers) {
    if (worker.settings) return &*worker.settings;
  }
  return application ? &*application : nullptr;
}

bool may_hold_settings(const Source& source) {
  return source.kind == SourceKind::Settings || is_procfile(source) ||
         (source.kind == SourceKind::Table && opens_with_printed_reply(source));
}

bool read_settings(const Source& source, const std::string& vhost, SystemFacts& facts) {
  if (source.text.size() > limits::kFileBytes) {
    throw InputError{
        {source.name()},
        fmt::format("settings of more than {} MiB are past the limit", limits::kFileBytes >> 20U),
        "export one vhost"};
  }
  try {
    return read_any_settings(source, vhost, facts);
  } catch (const InputError& error) {
    throw error.file() == source.name() ? error : error.at({source.name()});
  } catch (const nlohmann::json::exception& error) {
    // These name a key or a type, and never a value.
    const std::string_view what = error.what();
    throw InputError{{source.name()},
                     fmt::format("this is not as RabbitMQ writes it: {}", what.substr(what.find(' ') + 1)),
                     "give the file as it was exported"};
  }
}

}  // namespace acksim::validation
