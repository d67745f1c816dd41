// The queues that Celery declares by itself, who consumes them, and where a task without a route goes.
#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "models/contract/kinds.hpp"
#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"
#include "models/frameworks/celery/translation/command_line.hpp"
#include "models/frameworks/celery/translation/translation.hpp"

namespace acksim::celery {
namespace {

using reading::Input;

using Declared = std::map<std::string, Value, std::less<>>;  // As `task_queues` has them.

void put_unless_set(Value& table, Keys path, const Value* value) {
  if (is_stated(value) && at(table, path) == nullptr) put(table, path, *value);
}

/// Whether a message for the one could reach the other too.
bool may_share_messages(const Value& one, const Value& other) {
  const Value* type = exchange_type_of(one);
  const Value* exchange = one.find("exchange");
  if (!is_stated(type) || to_text(*type) == "direct" || exchange == nullptr ||
      other.find("exchange") == nullptr || *exchange != *other.find("exchange"))
    return false;
  const auto fixed_part = [](const Value& queue) {
    const std::string key = is_stated(queue.find("routing_key")) ? to_text(*queue.find("routing_key")) : "#";
    const std::size_t wildcard = key.find_first_of("*#");
    return wildcard == std::string::npos ? key + ' ' : key.substr(0, wildcard);
  };
  return fixed_part(one).starts_with(fixed_part(other)) || fixed_part(other).starts_with(fixed_part(one));
}

void check_declared(const Input& queue, const Declared& others) {
  if (!is_table(&*queue)) return;
  queue.expect_keys(syntax::words(
      "name", "exchange", "exchange_type", "routing_key", "binding_key", "queue_arguments",
      "binding_arguments", "consumer_arguments", "durable", "exclusive", "auto_delete", "no_ack", "alias",
      "bindings", "no_declare", "expires", "message_ttl", "max_length", "max_length_bytes", "max_priority"));
  for (const char* key :
       {"exclusive", "auto_delete", "no_ack", "alias", "bindings", "expires", "max_length_bytes"}) {
    if (const Value* value = queue->find(key); is_stated(value) && *value != Value{false})
      queue.fail_at({key}, fmt::format("{} would change the outcome, and is not modelled", key), "remove it");
  }
  if (const Value* type = exchange_type_of(*queue);
      is_stated(type) && !is_among(to_text(*type), syntax::words("direct", "topic")))
    queue.fail(fmt::format("a {} exchange is not modelled", excerpt(to_text(*type))), "remove this queue");
  for (const auto& [name, other] : others) {
    if (may_share_messages(*queue, other))
      queue.fail(
          fmt::format("its exchange may copy messages to {} too, which is not modelled", excerpt(name)),
          "give each queue a routing_key of its own");
  }
}

Declared declared_queues(const Application& app) {
  Declared declared;
  for (const Input& queues : app.all("task_queues")) {
    for_each_declared_queue(queues, [&](const std::string& name, const Input& queue) {
      const auto same = declared.find(name);
      if (same == declared.end()) queue.context().attempt([&] { check_declared(queue, declared); });
      if (declared.emplace(name, *queue).first->second != *queue)
        queue.fail("workers that declare one queue differently are not modelled",
                   "give all workers the same");
    });
  }
  return declared;
}

/// What Celery asks of a broker that has queue arguments. The scenario's own keys for the queue outrank it.
void describe_queue(const Application& app, const Value* declared, bool is_default, Value& queue) {
  const auto setting = [&](std::string_view key) {
    const std::optional<Input> found = app.find(key);
    return found ? &**found : nullptr;
  };
  const Value* type = declared != nullptr ? at(*declared, {"queue_arguments", "x-queue-type"})
                                          : setting(is_default ? "task_default_queue_type"
                                                               : "task_create_missing_queue_type");
  if (at(queue, {"arguments", "x-queue-type"}) == nullptr) put_unless_set(queue, {"type"}, type);
  const bool has_default_exchange = declared != nullptr ? !is_stated(declared->find("exchange")) : is_default;
  put_unless_set(queue, {"exchange_type"},
                 has_default_exchange  ? setting("task_default_exchange_type")
                 : declared != nullptr ? exchange_type_of(*declared)
                                       : setting("task_create_missing_queue_exchange_type"));
  if (declared != nullptr) {
    put_unless_set(queue, {"arguments", "x-max-priority"}, declared->find("max_priority"));
    put_unless_set(queue, {"arguments", "x-max-length"}, declared->find("max_length"));
    if (const Value* ttl = declared->find("message_ttl"); is_stated(ttl)) {
      const Value time = as_time(*ttl);
      put_unless_set(queue, {"arguments", "x-message-ttl"}, &time);
    }
    if (const Value* arguments = declared->find("queue_arguments"); is_table(arguments)) {
      for (const auto& [key, value] : arguments->entries()) {
        if (key != "x-queue-type") put_unless_set(queue, {"arguments", key}, &value);
      }
    }
  }
  put_unless_set(queue, {"arguments", "x-max-priority"}, setting("task_queue_max_priority"));
}

bool speaks_amqp(const Input& root) {
  const std::span<const BrokerKind* const> brokers = root.context().brokers;
  const Value* kind = at(*root, {"broker", "kind"});
  const auto named = std::ranges::find_if(brokers, [&](const BrokerKind* each) {
    return kind == nullptr || same_letters(each->key(), to_text(*kind));
  });
  return named != brokers.end() && (*named)->address_schemes().find("amqp") != std::string_view::npos;
}

/// Of the last -Q and the last -X.
struct Selection {
  std::optional<Value> included;
  std::optional<Value> excluded;
};

Selection selection_of(const Input& worker) {
  Selection selection;
  for_each_flag(worker, [&](const Flag& flag, const Input& place) {
    if (key_of_flag(flag.name) != "queues") return;
    (flag.name == "-Q" || flag.name == "--queues" ? selection.included : selection.excluded) =
        place.parsed([&] { return value_of_flag(flag, place->place()); });
  });
  return selection;
}

Value::List one_or_each(const Value* names) {
  if (names == nullptr || is_table(names)) return {};
  return names->is(Value::Kind::List) ? names->items() : Value::List{*names};
}

class Queues {
 public:
  Queues(const Input& root, const Application& app, QueueNames implied)
      : app_(app), declared_(declared_queues(app)), implied_(std::move(implied)) {
    if (const Value* own = root->find("queues")) {
      for (const auto& [name, queue] : own->entries()) queues_.emplace(name, queue);
    }
    for (const auto& [name, queue] : declared_) queues_.try_emplace(name, Value::table({}, queue.place()));
    for (const Input& worker : app.workers()) {
      const Value names = selection_of(worker).included.value_or(Value::list({}));
      for (const Value& name : names.items()) implied_.insert(name.text());
    }
    stands_in_ = queues_.size() == 1 && implied_.empty() && declared_.empty();
    makes_default_ = queues_.empty() || !implied_.empty() || !declared_.empty();
  }

  Value with_queues(const Input& input) {
    Value worker = *input;
    const Selection selection = selection_of(input);
    if (const auto own = input.find("queues"); own && selection.included && **own != *selection.included)
      own->note("-Q on the command line outranks it");
    Value::List names = one_or_each(selection.included ? &*selection.included : worker.find("queues"));
    if (!selection.included && !input.has("queues")) names = all_for(input);
    if (selection.excluded)
      std::erase_if(names, [&](const Value& name) {
        return std::ranges::count(selection.excluded->items(), name) > 0;
      });
    if (selection.excluded && names.empty())
      input.fail_at({input.has("flags") ? "flags" : "command"}, "-X leaves it no queue",
                    "remove -X, or name its queues with -Q");
    for (const Value& name : names) use(name);
    if (!names.empty()) put(worker, {"queues"}, Value::list(std::move(names), worker.place()));
    return worker;
  }

  Value with_queue(const Input& input) {
    Value task = *input;
    if (!input.has("queue") && !stands_in_) {
      const std::optional<Input> stated = app_.find("task_default_queue");
      const Value name = stated ? **stated : Value{std::string{kDefaultQueue}, task.place()};
      if (is_known(name) || (stated && makes_default_)) put(task, {"queue"}, name);
    }
    for (const char* key : {"queue", "retry_queue"}) {
      for (const Value& name : one_or_each(task.find(key))) use(name);
    }
    return task;
  }

  Value table(bool has_arguments) {
    Value::Table entries;
    for (auto& [name, queue] : queues_) {
      const auto declared = declared_.find(name);
      if (has_arguments && is_table(&queue) &&
          (queue.find("arguments") == nullptr || is_table(queue.find("arguments")))) {
        describe_queue(app_, declared != declared_.end() ? &declared->second : nullptr,
                       stands_in_ || (declared_.empty() && is_default(name)), queue);
      }
      if (is_table(&queue))
        describe_publisher(app_, declared != declared_.end() ? &declared->second : nullptr, queue);
      entries.push_back({name, queue});
    }
    return Value::table(std::move(entries));
  }

 private:
  static constexpr std::string_view kDefaultQueue = "celery";

  [[nodiscard]] bool is_known(const Value& name) const {
    return queues_.contains(to_text(name)) || implied_.contains(to_text(name));
  }

  [[nodiscard]] bool is_default(const std::string& name) const {
    const std::vector<Input> stated = app_.all("task_default_queue");
    return stated.empty()
               ? name == kDefaultQueue
               : std::ranges::any_of(stated, [&](const Input& each) { return to_text(*each) == name; });
  }

  /// Without -Q a worker consumes those of `task_queues`, or else the default queue.
  Value::List all_for(const Input& worker) {
    Value::List names;
    if (const auto queues = app_.find("task_queues", worker)) {
      for_each_declared_queue(*queues, [&](const std::string& name, const Input& queue) {
        names.emplace_back(name, queue->place());
      });
    } else if (!stands_in_) {
      const std::optional<Input> stated = app_.find("task_default_queue", worker);
      const Value name = stated ? **stated : Value{std::string{kDefaultQueue}, worker->place()};
      if (makes_default_ || is_known(name)) names.push_back(name);
    }
    return names;
  }

  /// Any other name that the scenario lacks is left for the reader to refuse.
  void use(const Value& name) {
    const std::string text = to_text(name);
    const bool is_own_default = is_default(text) && makes_default_;
    if (!implied_.contains(text) && !is_own_default) return;
    const bool is_missing = !declared_.contains(text) && !(declared_.empty() && is_own_default);
    queues_.try_emplace(text, Value::table({}, name.place()));
    if (!is_missing || !missing_.insert(text).second) return;
    for (const Input& creates : app_.all("task_create_missing_queues")) {
      if (*creates != Value{false}) continue;
      creates.context().attempt([&] {
        creates.fail(fmt::format("with this off, Celery refuses the queue {}", excerpt(text)),
                     "add it to task_queues");
      });
      break;
    }
  }

  const Application& app_;
  Declared declared_;
  QueueNames implied_;
  QueueNames missing_;  // In use, and not in `task_queues`.
  std::map<std::string, Value, std::less<>> queues_;
  bool stands_in_ = false;  // Nothing names a queue but the scenario's only one, which is then the default.
  bool makes_default_ = false;
};

}  // namespace

const Value* exchange_type_of(const Value& queue) {
  return is_table(queue.find("exchange")) ? at(queue, {"exchange", "type"}) : queue.find("exchange_type");
}

void for_each_declared_queue(const Input& task_queues,
                             const std::function<void(const std::string&, const Input&)>& use) {
  if (is_table(&*task_queues)) {
    for (const Value::Entry& entry : task_queues->entries()) use(entry.key, task_queues.entry(entry));
    return;
  }
  task_queues.expect(Value::Kind::List, "a list of queues");
  reading::for_one_or_each(task_queues, [&](const Input& queue) {
    if (!is_table(&*queue) && (!queue->is(Value::Kind::Text) || queue->text().starts_with('<')))
      queue.mismatch("a queue", R"(write its name, or a table such as { name = "mail", max_priority = 9 })");
    use(to_text(is_table(&*queue) ? *queue.require("name", R"("mail")") : *queue), queue);
  });
}

void translate_queues(const Input& input, const Application& app, QueueNames implied, Value& root) {
  if (input.has("queues") && !is_table(input->find("queues"))) return;
  Queues queues{input, app, std::move(implied)};
  for (const Input& worker : app.workers())
    input.context().attempt(
        [&] { put(root, {"workers", std::string{worker.key()}}, queues.with_queues(worker)); });
  if (const auto tasks = input.find("tasks"); tasks && is_table(&**tasks)) {
    Value::Table entries = (*tasks)->entries();
    for (Value::Entry& entry : entries) {
      if (is_table(&entry.value))
        input.context().attempt([&] { entry.value = queues.with_queue(tasks->entry(entry)); });
    }
    put(root, {"tasks"}, Value::table(std::move(entries), (*tasks)->place()));
  }
  put(root, {"queues"}, queues.table(speaks_amqp(input)));
}

}  // namespace acksim::celery
