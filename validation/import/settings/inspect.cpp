#include "validation/import/settings/inspect.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/frameworks/celery/pasted_keys.hpp"
#include "models/frameworks/celery/translation/translation.hpp"

namespace acksim::validation {
namespace {

void read_active_queues(const Value& reply, WorkerFacts& worker, SystemFacts& facts) {
  worker.active_queues = kept_queues(reply, false);
  const auto is_direct = [](const Value& queue) { return declared_name(queue).ends_with(".dq2"); };
  if (std::erase_if(*worker.active_queues, is_direct) > 0)
    facts.note("each worker's own queue, which worker_direct gives it, is left out");
}

CapturedTask read_captured_task(const Value& task) {
  CapturedTask captured;
  if (const Value* attributes = task.find("options"))
    captured.attributes = what_matters(celery::pasted_options(), *attributes);
  if (const Value* own = task.find("own"); own != nullptr && own->is(Value::Kind::List)) {
    for (const Value& name : own->items()) captured.own.insert(to_text(name));
  }
  if (const Value* queue = task.find("queue"); celery::is_stated(queue)) captured.queue = to_text(*queue);
  return captured;
}

}  // namespace

bool read_inspect_reply(const std::string& worker, const Value& reply, KeyOrder order, SystemFacts& facts) {
  if (reply.is(Value::Kind::List)) {
    const Value::List& items = reply.items();
    const auto is_queue = [](const Value& item) { return item.find("routing_key") != nullptr; };
    if (items.empty()) {
      facts.workers.try_emplace(worker);
    } else if (std::ranges::all_of(items, is_queue)) {
      read_active_queues(reply, facts.workers[worker], facts);
    } else if (std::ranges::all_of(items, [](const Value& item) { return item.is(Value::Kind::Text); })) {
      for (auto& [task, attributes] : read_registered(items))
        facts.workers[worker].registered[task].merge(attributes);
    } else {
      return false;
    }
  } else if (celery::is_table(reply.find("pool")) && celery::is_table(reply.find("broker"))) {
    if (const Value* transport = celery::at(reply, {"broker", "transport"}); celery::is_stated(transport))
      facts.name_broker(BrokerEvidence::Connection, {to_text(*transport) + "://", transport->place()});
    facts.workers[worker].stats = reply;
  } else if (is_celery_conf(reply)) {
    facts.workers[worker].settings = read_conf(reply, order, BrokerEvidence::Settings, facts);
  } else {
    return false;
  }
  return true;
}

void read_captured_application(const Value& application, SystemFacts& facts) {
  const Value* settings = application.find("settings");
  const Value* tasks = application.find("tasks");
  if (*application.find("acksim_capture") != Value{1} || !celery::is_table(settings) ||
      !celery::is_table(tasks)) {
    throw InputError{"this is not as `acksim-lab capture` of this release writes it",
                     "capture the application again"};
  }
  facts.application = read_conf(*settings, KeyOrder::AsWritten, BrokerEvidence::Application, facts);
  if (const Value* version = application.find("celery")) facts.celery_version = release_of(to_text(*version));
  if (const Value* ignored = application.find("ignored");
      celery::is_stated(ignored) && ignored->is(Value::Kind::List)) {
    std::vector<std::string> keys;
    std::ranges::transform(ignored->items(), std::back_inserter(keys), to_text);
    facts.note(fmt::format("in this application Celery reads no such setting, so these are left out: {}",
                           some_names(keys)));
  }
  std::vector<std::string> with_code;
  for (const auto& [name, task] : tasks->entries()) {
    facts.tasks[name] = read_captured_task(task);
    if (celery::is_stated(task.find("base"))) with_code.push_back(name);
  }
  if (!with_code.empty()) {
    facts.note(fmt::format(
        "the class of {} has code of its own around the task; if that takes a lock or retries, state it",
        some_names(with_code)));
  }
}

}  // namespace acksim::validation
