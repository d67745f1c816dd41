// What Celery's settings say about how a queue's messages are published.
#include <algorithm>

#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"
#include "models/frameworks/celery/translation/translation.hpp"

namespace acksim::celery {
namespace {

bool is_transient_mode(const Value* mode) {
  return mode != nullptr && is_among(to_text(*mode), syntax::words("1", "transient"));
}

/// The sum of kombu's pauses between its tries. A stated policy replaces Celery's own as a whole, so what
/// it leaves out is as in kombu.
Time patience_of(const Value& policy) {
  const auto number = [&](std::string_view key, double otherwise) {
    const Value* value = policy.find(key);
    return value != nullptr && value->is_number() ? std::max(value->number(), 0.0) : otherwise;
  };
  constexpr double kEndless = 1e5;
  const double retries = number("max_retries", kEndless);
  if (retries >= kEndless) return kNever;
  const double start = number("interval_start", 1);
  const double step = number("interval_step", 1);
  const double longest = start + number("interval_max", 1);
  double sum = 0;
  double pause = start;
  for (int retry = 0; retry < retries; ++retry) {
    sum += pause;
    if (longest == 0 || pause + step <= longest) pause += step;
  }
  return sum < seconds(kLongestTime) ? std::chrono::round<std::chrono::milliseconds>(from_seconds(sum))
                                     : kNever;
}

}  // namespace

void describe_publisher(const Application& app, const Value* declared, Value& queue) {
  if (queue.find("publisher") != nullptr && !is_table(queue.find("publisher"))) return;
  const auto derive = [&](Keys path, const Value& value) {
    if (at(queue, path) == nullptr) put(queue, path, value);
  };
  if (const Value* durable = is_table(declared) ? declared->find("durable") : nullptr;
      durable != nullptr && *durable == Value{false})
    derive({"durable"}, *durable);
  if (is_table(declared) && is_transient_mode(at(*declared, {"exchange", "delivery_mode"})))
    derive({"publisher", "persistent"}, false);
  // Where workers differ, the first that states a setting stands for the application.
  for (const reading::Input& mode : app.all("task_default_delivery_mode"))
    derive({"publisher", "persistent"}, !is_transient_mode(&*mode));
  for (const reading::Input& options : app.all("broker_transport_options")) {
    if (const Value* confirms = is_table(&*options) ? options->find("confirm_publish") : nullptr;
        confirms != nullptr && *confirms == Value{true})
      derive({"publisher", "confirms"}, true);
  }
  for (const reading::Input& retries : app.all("task_publish_retry")) {
    if (*retries == Value{false}) derive({"publisher", "retries_for"}, Time{});
  }
  for (const reading::Input& policy : app.all("task_publish_retry_policy")) {
    if (is_table(&*policy) && is_stated(&*policy)) derive({"publisher", "retries_for"}, patience_of(*policy));
  }
}

void refuse_own_delivery_mode(const reading::Input& options) {
  const Value* faults = options.root()->find("faults");
  const auto strikes_broker = [](const Value& fault) {
    return is_table(&fault) && is_stated(fault.find("broker"));
  };
  if (faults == nullptr || !faults->is(Value::Kind::List) ||
      std::ranges::none_of(faults->items(), strikes_broker) ||
      !is_transient_mode(options->find("delivery_mode")))
    return;
  options.fail_at({"delivery_mode"},
                  "a delivery mode for single tasks is not modelled, and the broker fails here",
                  "remove it, and give their queue publisher = { persistent = false }");
}

}  // namespace acksim::celery
