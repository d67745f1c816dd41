#pragma once

#include <deque>
#include <functional>
#include <initializer_list>
#include <set>
#include <string>

#include "models/formats/path.hpp"
#include "models/reading/input.hpp"

// Puts what is written in Celery's own terms into the scenario's declared keys. It works on the table, before
// that is read, so each value keeps its line and is checked as if the user had written that key.
namespace acksim::celery {

using Keys = std::initializer_list<std::string>;

inline const Value* at(const Value& table, Keys path) { return value_at(table, path); }
inline void put(Value& table, Keys path, const Value& value) { table = with_value(table, path, value); }
inline void drop(Value& table, Keys path) { table = without_value(table, path); }

inline bool is_table(const Value* value) { return value != nullptr && value->is(Value::Kind::Table); }

/// What `celery inspect conf` prints for a value whose key has a word such as "api" or "pass" in it.
inline constexpr std::string_view kMasked = "********";

/// It is there, and is not Python's None or an empty table or list.
bool is_stated(const Value* value);

/// It says so, or has a command line.
bool is_celery_worker(const Value& worker);

/// The settings of routes, queues, annotations and schedules belong to the application, and so hold for all
/// its workers.
class Application {
 public:
  explicit Application(const reading::Input& root);
  Application(const Application&) = delete;
  Application(Application&&) = delete;
  Application& operator=(const Application&) = delete;
  Application& operator=(Application&&) = delete;
  ~Application() = default;

  [[nodiscard]] const std::deque<reading::Input>& workers() const { return workers_; }
  [[nodiscard]] std::vector<reading::Input> all(std::string_view key) const;

  /// Fails if two workers state different values.
  [[nodiscard]] std::optional<reading::Input> find(std::string_view key) const;
  /// The worker's own, if it has one.
  [[nodiscard]] std::optional<reading::Input> find(std::string_view key, const reading::Input& worker) const;

 private:
  std::optional<reading::Input> table_;
  std::deque<reading::Input> workers_;
  std::deque<reading::Input> settings_;
};

/// Queues that Celery makes when they are first used.
using QueueNames = std::set<std::string, std::less<>>;

// tasks.cpp
Value translate_tasks(const reading::Input& tasks, const Application& app, QueueNames& routed);
/// What `task_annotations` sets for a task, the strongest last.
Value::Table annotations_for(const Value& annotations, const Value::Entry& task);
/// The name that Celery knows a task by.
std::string real_name(const Value::Entry& task);
/// Fails if a key of the settings may be meant for a task whose real name is not stated.
void refuse_unclear_name(const reading::Input& tasks, const reading::Input& place, std::string_view name);

// routes.cpp
void apply_route(const reading::Input& input, const Application& app, Value& task);
QueueNames check_routes(const reading::Input& tasks, const Application& app);

// beat.cpp
void apply_beat_schedule(const reading::Input& input, const Application& app, Value& task);
void check_beat_schedule(const reading::Input& tasks, const Application& app);
/// Once the scenario is read, for a worker with `--beat`.
void check_embedded_beat(const reading::Input& worker, const Scenario& scenario);
/// A number of seconds, or a timedelta as Python prints it, as a time with a unit.
Value as_time(const Value& written);

// publishing.cpp
/// Fills in `durable` and `publisher` where the queue leaves them open. `declared` may be null.
void describe_publisher(const Application& app, const Value* declared, Value& queue);
/// For the options of a route or of a schedule's entry.
void refuse_own_delivery_mode(const reading::Input& options);

// queues.cpp
void translate_queues(const reading::Input& input, const Application& app, QueueNames implied, Value& root);
const Value* exchange_type_of(const Value& queue);
/// Each queue of `task_queues`, in whichever form that is written, with its name.
void for_each_declared_queue(const reading::Input& task_queues,
                             const std::function<void(const std::string&, const reading::Input&)>& use);

}  // namespace acksim::celery
