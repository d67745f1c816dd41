#include "study/check/search.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "models/scenario/writer.hpp"
#include "sim/interrupt.hpp"
#include "study/run/in_order.hpp"

namespace acksim::check {
namespace {

/// So many searches advance side by side. It is fixed, so that no result depends on the number of threads.
constexpr std::size_t kMostAbreast = 16;

/// Returns the names that it has replaced by numbers.
template <class Named>
std::vector<std::string> number(std::vector<Named>& list) {
  std::vector<std::string> names;
  names.reserve(list.size());
  for (Named& each : list) names.push_back(std::exchange(each.name, std::to_string(names.size())));
  return names;
}

/// The same for two searches only if they differ in nothing but names.
std::string nameless_key(const ReducedScenario& reduced, const CheckOptions& options) {
  Scenario scenario = reduced.scenario;
  std::string key =
      fmt::format("{} {} {} {} {} {} {} ", reduced.faults, reduced.is_family, reduced.least_grace.count(),
                  reduced.most_executions, options.strict, options.allow_failures, options.allow_unavoidable);
  for (const FaultKind kind : kFaultKinds) key += options.tries(kind) ? '+' : '-';
  for (const Task& task : scenario.tasks) key += options.watches(task) ? '+' : '-';
  // A name can decide a queue's type.
  const Description description{reduced.scenario};
  for (const QueueRules& queue : description.queues) key += queue.noun;

  std::vector<std::string> names = number(scenario.tasks);
  std::ranges::copy(number(scenario.queues), std::back_inserter(names));
  number(scenario.groups);
  number(scenario.workers);
  scenario.title.clear();
  const std::string text = to_toml(scenario);
  // A model's own settings can hold a name.
  for (const std::string& name : names) key += text.find(name) != std::string::npos ? '\n' + name : "\n";
  return key + text;
}

/// One search, and the reduced scenarios that share it.
struct Shared {
  Explorer* explorer = nullptr;
  std::vector<std::size_t> twins;
};

/// The searches that are furthest behind; none if all are done.
std::vector<const Shared*> next_to_advance(std::span<const Shared> all) {
  std::vector<const Shared*> next;
  for (const Shared& each : all) {
    if (each.explorer->is_done()) continue;
    if (!next.empty() && each.explorer->depth() < next.front()->explorer->depth()) next.clear();
    if (next.empty() || each.explorer->depth() == next.front()->explorer->depth()) next.push_back(&each);
  }
  return next;
}

bool must_stop(std::span<const Shared> all, const std::function<bool(const Flaw&)>& gives_up_at) {
  std::int64_t facts = 0;
  for (const auto& [explorer, twins] : all) {
    facts += explorer->facts;
    if (explorer->has_given_up()) return true;
    for (const auto& [flaw, witnesses] : explorer->witnesses) {
      if (gives_up_at && gives_up_at(flaw)) return true;
    }
  }
  return facts >= kMostFacts;
}

void show_progress(std::span<const Shared> all, std::int64_t depth, const CheckOptions& options) {
  double done = 0;
  double total = 0;
  for (const auto& [explorer, twins] : all) {
    const auto [expanded, parents] = explorer->progress(depth);
    done += static_cast<double>(expanded);
    total += static_cast<double>(parents);
  }
  if (options.progress) options.progress(done, total);
}

void gather(const Shared& shared, std::span<const ReducedScenario> reductions, SearchResult& result) {
  const Explorer& explorer = *shared.explorer;
  result.runs += explorer.runs;
  for (const auto& [flaw, witnesses] : explorer.witnesses) {
    for (auto [combination, witness] : witnesses) {
      witness.trial.reduced = shared.twins.front();
      offer(result.witnesses, flaw, witness);
    }
  }
  for (const std::size_t twin : shared.twins) {
    result.baselines[twin] = explorer.baseline;
    for (const auto& [harm, trial] : explorer.first_trials) {
      const std::string& task = reductions[twin].scenario.tasks[harm.second].name;
      const auto [entry, is_new] = result.by_task[harm.first].try_emplace(task, trial);
      if (is_new) entry->second.reduced = twin;
    }
  }
}

}  // namespace

SearchResult Searches::of(std::span<const ReducedScenario> reductions, const CheckOptions& options,
                          const std::function<bool(const Flaw&)>& gives_up_at) {
  std::vector<Shared> all;
  for (std::size_t index = 0; index < reductions.size(); ++index) {
    const ReducedScenario& reduced = reductions[index];
    Explorer* const explorer =
        &explorers_.try_emplace(nameless_key(reduced, options), reduced, options).first->second;
    const auto shared = std::ranges::find(all, explorer, &Shared::explorer);
    (shared == all.end() ? all.emplace_back(Shared{explorer}) : *shared).twins.push_back(index);
  }

  std::vector<const Shared*> next = next_to_advance(all);
  while (!next.empty() && !must_stop(all, gives_up_at) && !is_raised(options.interrupt)) {
    const std::int64_t depth = next.front()->explorer->depth();
    run_in_order(std::min(next.size(), kMostAbreast), options.jobs, 1,
                 [&](std::size_t, std::size_t index, std::size_t) -> BatchDelivery {
                   next[index]->explorer->advance(reductions[next[index]->twins.front()], options);
                   return [] { return true; };
                 });
    show_progress(all, depth, options);
    next = next_to_advance(all);
  }

  SearchResult result{.baselines = std::vector<MessageLog>(reductions.size()),
                      .depth = next.empty() ? options.faults : next.front()->explorer->depth(),
                      .complete = next.empty()};
  for (const Shared& shared : all) gather(shared, reductions, result);
  return result;
}

std::vector<Combination> smallest_of(const std::set<Combination>& combinations) {
  std::vector<Combination> smallest;
  for (const Combination& combination : combinations) {
    const auto is_part = [&](const Combination& other) {
      return other != combination && std::ranges::includes(combination, other);
    };
    if (std::ranges::none_of(combinations, is_part)) smallest.push_back(combination);
  }
  std::ranges::stable_sort(smallest, {}, &Combination::size);
  return smallest;
}

}  // namespace acksim::check
