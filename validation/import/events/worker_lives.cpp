#include "validation/import/events/worker_lives.hpp"

#include <algorithm>
#include <numeric>

namespace acksim::validation {
namespace {

constexpr double kUsualPeriod = 2;  // Celery's default between heartbeats.
constexpr double kBeatsOfAGap = 2.5;
constexpr double kBeatsOfADeath = 5;
constexpr double kStampSlack = 0.5;
constexpr double kQuickestRestart = 1;  // A process may report a task just before it reports that it is up.

double period_of(std::span<const double> beats) {
  if (beats.size() < 2) return kUsualPeriod;
  std::vector<double> steps(beats.size());
  std::adjacent_difference(beats.begin(), beats.end(), steps.begin());
  const auto middle = steps.begin() + std::ssize(steps) / 2;
  std::nth_element(steps.begin() + 1, middle, steps.end());
  return std::max(*middle, kUsualPeriod);
}

}  // namespace

void WorkerLives::hear_heartbeat(std::uint32_t host, double time, bool is_idle) {
  hosts_[host].beats.push_back(time);
  if (is_idle) hosts_[host].idle.push_back(time);
}

void WorkerLives::hear_success(double time, double runtime) {
  if (runtime > kUsualPeriod) long_runs_[time] = time - runtime;
}

/// Whether one process sent heartbeats up to this silence, and again right after it.
bool WorkerLives::Host::beat_through(double from, double to) const {
  const auto after = std::ranges::lower_bound(beats, to);
  const double longest = kBeatsOfAGap * period;
  if (after == beats.begin() || after == beats.end() || to - from <= longest) return false;
  const auto change = changes.lower_bound(after[-1]);
  return from - after[-1] < longest && *after - to < longest &&
         (change == changes.end() || change->first > *after);
}

void WorkerLives::find_gaps(std::span<const double> heard) {
  for (std::size_t index = 1; index < heard.size(); ++index) {
    const double from = heard[index - 1];
    const double to = heard[index];
    if (to - from <= kBeatsOfAGap * kUsualPeriod) continue;
    // A task on the solo pool keeps its worker silent for as long as it runs.
    const auto run = long_runs_.lower_bound(to);
    if (run != long_runs_.end() && run->first < to + kStampSlack && run->second < from + kStampSlack)
      continue;
    if (std::ranges::any_of(hosts_, [&](const Host& host) { return host.beat_through(from, to); }))
      gaps_.emplace_back(from, to);
  }
}

void WorkerLives::find_deaths(Host& host, std::span<const double> heard) {
  std::vector<double> deaths;
  bool has_left = false;
  for (const auto& [time, change] : host.changes) {
    const auto since = std::ranges::lower_bound(host.heard, time - kQuickestRestart);
    if (change == Change::Up && !has_left && since != host.heard.begin()) {
      // Without heartbeats, it may have been idle for as long as nobody else was heard.
      const double next = *std::ranges::upper_bound(heard, since[-1]);
      deaths.push_back(host.beats.empty() ? std::min(next, time - kQuickestRestart) : since[-1]);
    }
    has_left = change == Change::Leaving;
  }
  if (!has_left && !host.beats.empty() && host.heard.back() + kBeatsOfADeath * host.period < heard.back())
    deaths.push_back(host.heard.back());
  // Just after, so that what it reported last still counts as its own.
  for (const double time : deaths) host.changes.emplace(time + 1e-6, Change::Died);
}

void WorkerLives::settle() {
  std::vector<double> heard;
  for (Host& host : hosts_) {
    for (std::vector<double>* times : {&host.heard, &host.beats, &host.idle}) std::ranges::sort(*times);
    host.period = period_of(host.beats);
    heard.insert(heard.end(), host.heard.begin(), host.heard.end());
  }
  std::ranges::sort(heard);
  find_gaps(heard);
  for (Host& host : hosts_) find_deaths(host, heard);
}

bool WorkerLives::was_idle_after(std::uint32_t host, double time) const {
  const auto idle = std::ranges::upper_bound(hosts_[host].idle, time + kStampSlack);
  const auto change = hosts_[host].changes.upper_bound(time);
  return idle != hosts_[host].idle.end() && (change == hosts_[host].changes.end() || change->first > *idle);
}

bool WorkerLives::left_between(std::uint32_t host, double from, double to) const {
  const auto next = hosts_[host].changes.upper_bound(from);
  return next != hosts_[host].changes.end() && next->first < to && next->second == Change::Leaving;
}

WorkerLives::Sequel WorkerLives::sequel(std::uint32_t host, double started) const {
  const auto next = hosts_[host].changes.upper_bound(started);
  if (next == hosts_[host].changes.end() || was_idle_after(host, started)) return {};
  // It may have ended, unheard, in a gap that began before its worker stopped or as it did.
  const auto gap = std::ranges::lower_bound(gaps_, started, {}, &std::pair<double, double>::first);
  if (gap != gaps_.end() && gap->first < next->first + kBeatsOfAGap * kUsualPeriod) return {};
  return next->second == Change::Leaving ? Sequel{.shutdown = next->first} : Sequel{.was_killed = true};
}

}  // namespace acksim::validation
