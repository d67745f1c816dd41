#include "validation/import/load/dashboard_load.hpp"

#include <cmath>
#include <set>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "validation/import/load/lists.hpp"
#include "validation/import/load/rates.hpp"
#include "validation/import/traces/draft.hpp"

namespace acksim::validation {
namespace {

/// The model spreads a bucket evenly, but real runtimes crowd at one end. So where their mean is known, each
/// bucket is cut into parts whose weights fall or rise as much as it takes to meet it.
class Runtimes {
 public:
  explicit Runtimes(const MeasuredTraffic& traffic) : buckets_(traffic.runtimes) {
    constexpr double kSteepest = 30;
    constexpr int kHalvings = 30;
    std::erase_if(buckets_,
                  [](const auto& bucket) { return std::isinf(bucket.first) && bucket.second == 0; });
    if (std::isinf(buckets_.rbegin()->first)) close_last_bucket(traffic.mean_runtime);
    if (!traffic.mean_runtime) return;
    parts_ = 8;
    double low = -kSteepest;
    double high = kSteepest;
    for (int step = 0; step < kHalvings; ++step) {
      tilt_ = (low + high) / 2;
      (mean() < *traffic.mean_runtime ? low : high) = tilt_;
    }
  }

  [[nodiscard]] Value histogram() const {
    Value::List bounds;
    Value::List counts;
    for_each_part([&](double /*from*/, double to, double count) {
      const Value bound = to_the_microsecond(to);
      if (!bounds.empty() && bounds.back() == bound) return;
      bounds.push_back(bound);
      counts.emplace_back(in_three_digits(count));
    });
    return Value::table(
        {{"histogram", Value::table({{"bounds", Value::list(bounds)}, {"counts", Value::list(counts)}})}});
  }

  /// The bound above which nothing is known of some runtimes.
  [[nodiscard]] std::optional<double> open_above() const { return open_above_; }

 private:
  void for_each_part(const auto& visit) const {
    double sum = 0;
    for (int part = 0; part < parts_; ++part) sum += std::exp(tilt_ * part / parts_);
    double from = 0;
    for (const auto& [to, count] : buckets_) {
      const int parts = count > 0 ? parts_ : 1;
      const double width = (to - from) / parts;
      for (int part = 0; part < parts; ++part)
        visit(from + part * width, from + (part + 1) * width, count * std::exp(tilt_ * part / parts_) / sum);
      from = to;
    }
  }

  [[nodiscard]] double mean() const {
    double all = 0;
    double sum = 0;
    for_each_part([&](double from, double to, double count) {
      all += count;
      sum += count * (from + to) / 2;
    });
    return all > 0 ? sum / all : 0;
  }

  /// It gets all the time that the others cannot account for.
  void close_last_bucket(std::optional<double> known_mean) {
    const double beyond = buckets_.extract(HUGE_VAL).mapped();
    const double last = buckets_.empty() ? 0 : buckets_.rbegin()->first;
    double within = 0;
    for (const auto& [bound, count] : buckets_) within += count;
    const double their_mean = known_mean ? (*known_mean * (within + beyond) - mean() * within) / beyond : 0;
    if (!known_mean) open_above_ = last;
    buckets_[std::clamp(2 * their_mean - last, std::max(2 * last, 1e-3), seconds(kLongestTime))] += beyond;
  }

  std::map<double, double> buckets_;
  int parts_ = 1;
  double tilt_ = 0;
  std::optional<double> open_above_;
};

Value failures_of(const MeasuredTraffic& traffic) {
  Value::List failures;
  for (const auto& [kind, chance] :
       {std::pair{"retry", traffic.retried}, std::pair{"raise", traffic.failed}}) {
    if (chance > 0)
      failures.push_back(Value::table({{"kind", kind}, {"probability", in_three_digits(chance)}}));
  }
  return Value::list(std::move(failures));
}

}  // namespace

Replay load_of_dashboards(const Measurements& dashboards, const SystemFacts& facts, bool celery) {
  if (dashboards.traffic.empty()) {
    throw InputError{
        {dashboards.files.front().string()},
        "these metrics show no rate of arrivals, which takes a counter at two times or more",
        "add a range query of celery_task_sent_total or rabbitmq_queue_messages_published_total"};
  }
  Replay load;
  Keys tasks;
  Keys profiles;
  std::set<std::string> queues;
  for (const MeasuredTraffic& traffic : dashboards.traffic) {
    std::string name = traffic.task.empty() ? traffic.queue : traffic.task;
    if (name.empty()) name = "job";
    if (tasks.contains(name)) name += "-" + traffic.queue;
    Value::Table keys;
    if (const std::string queue = traffic.queue.empty() ? queue_of_task(facts, name) : traffic.queue;
        !queue.empty())
      keys.push_back({"queue", *queues.insert(queue).first});
    keys.push_back({"arrivals", arrivals_at(traffic.arrivals, name, profiles)});
    if (traffic.runtimes.empty()) {
      load.notes.push_back(
          fmt::format("no metric shows how long {} runs: add celery_task_runtime_bucket, or state "
                      "its duration",
                      excerpt(name)));
    } else {
      const Runtimes runtimes{traffic};
      keys.push_back({"duration", runtimes.histogram()});
      if (const std::optional<double> bound = runtimes.open_above()) {
        load.notes.push_back(
            fmt::format("some executions of {} ran over {}, the highest bucket, and are taken to "
                        "end within twice that; celery_task_runtime_sum would tell",
                        excerpt(name), text::duration(*bound)));
      }
    }
    if (const Value failures = failures_of(traffic); celery && !failures.items().empty())
      keys.push_back({"failures", failures});
    tasks.emplace(name, Value::table(std::move(keys)));
  }
  load.queues.assign(queues.begin(), queues.end());
  load.root = {{"until", std::chrono::ceil<std::chrono::seconds>(dashboards.traffic.front().arrivals.end)},
               {"replications", 10},
               {"timing", Value::table({{"job_overhead", 0s}})},
               {"tasks", table_of(tasks)}};
  if (!profiles.empty()) load.root.emplace("profiles", table_of(profiles));
  if (!dashboards.coverage.published) {
    load.notes.emplace_back(
        "no metric counts publishes, so messages arrive as fast as the workers took them, and "
        "any backlog in the broker is missing; add celery_task_sent_total");
  }
  load.notes.emplace_back(
      "dashboards do not show which tasks publish others, or bursts shorter than their step; "
      "all messages arrive by themselves, at random");
  return load;
}

}  // namespace acksim::validation
