// `task_routes`: the first router that knows a task decides, by its exact name before any pattern.
#include <algorithm>

#include <fmt/format.h>
#include <fnmatch.h>

#include "models/formats/syntax.hpp"
#include "models/frameworks/celery/translation/translation.hpp"

namespace acksim::celery {
namespace {

using reading::Input;

using UseRoute = std::function<void(const std::string& pattern, const Input& route)>;

/// A router is a table, or a list of pairs. False if it is neither, and so code.
bool for_each_route(const Input& router, const UseRoute& use) {
  if (is_table(&*router)) {
    for (const Value::Entry& entry : router->entries()) use(entry.key, router.entry(entry));
    return true;
  }
  if (!router->is(Value::Kind::List)) return false;
  for (std::size_t index = 0; index < router->items().size(); ++index) {
    const Input pair = router.item(index);
    if (!pair->is(Value::Kind::List) || pair->items().size() != 2)
      pair.mismatch("a name and its route", R"(write [[["shop.*", { queue = "slow" }]]])");
    use(to_text(pair->items()[0]), pair.item(1));
  }
  return true;
}

bool matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
}

/// Its name, which is empty if the route has none.
std::string queue_of(const Input& route) {
  if (route->is(Value::Kind::Text)) return route->text() == kMasked ? "" : route->text();
  route.expect_keys(syntax::words("queue", "priority", "exchange", "routing_key", "exchange_type",
                                  "delivery_mode", "serializer", "compression"));
  refuse_own_delivery_mode(route);
  const Value* queue = route->find("queue");
  if (is_table(queue)) queue = queue->find("name");
  return is_stated(queue) ? to_text(*queue) : "";
}

/// Celery publishes straight to the queue, unless the route or the queue's exchange leads through bindings.
void refuse_bindings(const Input& route, const std::string& queue, const Application& app) {
  const Value* key = route->find("routing_key");
  const Value* exchange = route->find("exchange");
  if (!is_stated(key) && !is_stated(exchange)) return;
  std::string binding = queue;
  std::string bound_to = queue;
  bool is_direct = true;
  for (const Input& queues : app.all("task_queues")) {
    for_each_declared_queue(queues, [&](const std::string& name, const Input& declared) {
      if (name != queue) return;
      if (const Value* own = declared->find("routing_key"); is_stated(own)) binding = to_text(*own);
      if (const Value* own = declared->find("exchange"))
        bound_to = to_text(own->find("name") != nullptr ? *own->find("name") : *own);
      const Value* type = exchange_type_of(*declared);
      is_direct = !is_stated(type) || to_text(*type) == "direct";
    });
  }
  std::ranges::replace(binding, '#', '*');
  const bool is_bound = (!is_stated(key) || matches(binding, to_text(*key))) &&
                        (!is_stated(exchange) || to_text(*exchange) == bound_to);
  if (!queue.empty() && (is_bound || (is_direct && (!is_stated(key) || !is_stated(exchange))))) return;
  route.fail("where an exchange and its bindings lead is not modelled", "give this route only its queue");
}

void follow(const Input& route, const Application& app, Value& task) {
  if (task.find("queue") == nullptr) {
    if (*route == Value{kMasked}) {
      route.fail("`celery inspect conf` does not show where this route leads",
                 "write its queue here, or state the task's own");
    }
    const std::string queue = queue_of(route);
    refuse_bindings(route, queue, app);
    if (!queue.empty()) put(task, {"queue"}, {queue, route->place()});
  }
  if (const Value* priority = route->find("priority");
      is_stated(priority) && task.find("priority") == nullptr)
    put(task, {"priority"}, *priority);
}

}  // namespace

QueueNames check_routes(const Input& tasks, const Application& app) {
  QueueNames queues;
  const std::optional<Input> routes = app.find("task_routes");
  if (!routes) return queues;
  reading::for_one_or_each(*routes, [&](const Input& router) {
    for_each_route(router, [&](const std::string& pattern, const Input& route) {
      route.context().attempt([&] {
        if (std::string queue = queue_of(route); !queue.empty()) queues.insert(std::move(queue));
        refuse_unclear_name(tasks, route, pattern);
      });
    });
  });
  return queues;
}

void apply_route(const Input& input, const Application& app, Value& task) {
  const std::optional<Input> routes = app.find("task_routes");
  if (!routes) return;
  const std::string name = real_name({std::string{input.key()}, task});
  bool is_routed = false;
  bool has_patterns = false;
  const auto refuse_code = [&](const Input& code) {
    is_routed = true;
    if (task.find("queue") != nullptr) return;
    code.fail(
        fmt::format("code decides where the task {} goes, and acksim cannot run it", excerpt(input.key())),
        fmt::format("say where with {}.queue", input.path()));
  };
  reading::for_one_or_each(*routes, [&](const Input& router) {
    for (const bool wants_pattern : {false, true}) {
      const bool is_data = for_each_route(router, [&](const std::string& pattern, const Input& route) {
        const bool is_regex = pattern.starts_with("re.compile(");
        if (is_routed || (is_regex || pattern.find('*') != std::string::npos) != wants_pattern) return;
        if (is_regex) return refuse_code(route);
        has_patterns = has_patterns || wants_pattern;
        is_routed = wants_pattern ? matches(pattern, name) : pattern == name;
        if (is_routed) follow(route, app, task);
      });
      if (!is_data && !is_routed) refuse_code(router);
    }
  });
  if (!is_routed && has_patterns && task.find("queue") == nullptr && name.find('.') == std::string::npos)
    input.note(
        "no pattern of task_routes fits this name; if Celery knows it by a longer one, state that as "
        "options.name");
}

}  // namespace acksim::celery
