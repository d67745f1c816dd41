// Which workers there are, and which replies and which line of a Procfile belong to each.
#include "validation/import/settings/fleet.hpp"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <fnmatch.h>

#include "models/frameworks/celery/translation/command_line.hpp"
#include "validation/import/settings/inspect.hpp"

namespace acksim::validation {
namespace {

std::string before_host(const std::string& node) { return node.substr(0, node.find('@')); }
std::string host_of(const std::string& node) { return node.substr(node.find('@') + 1); }

/// The names that a line can give its worker, as a pattern. Celery fills in the host for %h, %n and %d.
std::string node_pattern(const WorkerCommand& command) {
  std::string pattern = "*";
  for (const celery::Flag& flag : celery::command_line(command.line)->flags) {
    if (flag.name == "-n" || flag.name == "--hostname") pattern = flag.value;
  }
  for (const char* variable : {"%%h", "%%n", "%%d", "%h", "%n", "%d"})
    boost::replace_all(pattern, variable, "*");
  if (const std::size_t variable = pattern.find_first_of("$`"); variable != std::string::npos)
    return pattern.substr(0, variable) + '*';
  if (pattern.find('@') == std::string::npos) return "celery@" + pattern;
  return pattern.ends_with('@') ? pattern + '*' : pattern;
}

std::vector<std::string> sorted_names(std::vector<std::string> names) {
  std::ranges::sort(names);
  return names;
}

/// Null unless one line alone can have started the worker. Heroku names a host "worker.1".
const WorkerCommand* command_of(const std::string& node, const WorkerFacts* replies,
                                const SystemFacts& facts) {
  std::vector<const WorkerCommand*> lines;
  for (const WorkerCommand& command : facts.commands) lines.push_back(&command);
  const auto narrow = [&](auto fits) {
    if (lines.size() > 1 && std::ranges::any_of(lines, fits))
      std::erase_if(lines, [&](const WorkerCommand* line) { return !fits(line); });
  };
  narrow([&](const WorkerCommand* line) {
    return fnmatch(node_pattern(*line).c_str(), node.c_str(), 0) == 0 ||
           before_host(node_pattern(*line)) == node;
  });
  narrow([&](const WorkerCommand* line) {
    return line->name == before_host(node) || line->name == host_of(node).substr(0, host_of(node).find('.'));
  });
  if (lines.size() > 1 && replies != nullptr && replies->active_queues) {
    std::vector<std::string> active;
    std::ranges::transform(*replies->active_queues, std::back_inserter(active), declared_name);
    SystemFacts unheard{.application = replies->settings};
    narrow([&](const WorkerCommand* line) {
      return sorted_names(describe_worker(nullptr, line, unheard).queues) == sorted_names(active);
    });
  }
  const auto is_like_first = [&](const WorkerCommand* line) { return line->line == lines.front()->line; };
  return !lines.empty() && std::ranges::all_of(lines, is_like_first) ? lines.front() : nullptr;
}

/// A log may name a worker by only a part of its name. Empty unless one that replied alone fits.
std::string node_of(const std::string& name, const SystemFacts& facts) {
  if (facts.workers.contains(name)) return name;
  std::vector<std::string> nodes;
  for (const auto& [node, replies] : facts.workers) {
    if (before_host(node) == name || host_of(node) == name) nodes.push_back(node);
  }
  return nodes.size() == 1 ? nodes.front() : "";
}

/// What all of them have in common.
FleetWorker usual_worker(const Fleet& fleet, SystemFacts& facts) {
  if (fleet.empty())
    return describe_worker(nullptr, facts.commands.size() == 1 ? facts.commands.data() : nullptr, facts);
  FleetWorker usual = fleet.begin()->second;
  for (const auto& [name, other] : fleet) {
    if (other.queues != usual.queues) usual.queues.clear();
    if (other.keys == usual.keys && other.overridden == usual.overridden) continue;
    // Its concurrency is then asked for.
    usual.keys.clear();
    usual.overridden.clear();
    facts.note(
        "the workers differ, so those that no file describes by name get only the application's settings");
  }
  return usual;
}

class FleetFinder {
 public:
  explicit FleetFinder(SystemFacts& facts) : facts_(facts) {
    for (const auto& [node, replies] : facts.workers) described_[node] = describe(node, &replies);
  }

  Fleet of_trace(const Measurements& trace) {
    Fleet fleet;
    Fleet unseen = described_;
    bool all_replied = true;
    for (const std::string& name : trace.workers) {
      const std::string node = node_of(name, facts_);
      all_replied = all_replied && !node.empty();
      unseen.erase(node);
      const bool has_own_line =
          described_.empty() || (facts_.commands.size() > 1 && command_of(name, nullptr, facts_) != nullptr);
      fleet[name] = !node.empty()  ? described_.at(node)
                    : has_own_line ? describe(name, nullptr)
                                   : usual_worker(described_, facts_);
    }
    // Events come from the whole cluster, so these were there and got no task. A log is one worker's.
    if (all_replied && trace.coverage.published) {
      fleet.merge(unseen);
    } else if (unseen.size() < described_.size() && !unseen.empty()) {
      std::vector<std::string> names;
      for (const auto& [node, worker] : unseen) names.push_back(node);
      facts_.note(fmt::format("the trace shows no task on {}, so that is left out", some_names(names)));
    }
    return fleet;
  }

  Fleet of_settings() {
    if (!described_.empty() || facts_.commands.empty()) return described_;
    Fleet fleet;
    for (const WorkerCommand& command : facts_.commands) {
      used_.insert(command.name);
      fleet[command.name] = describe_worker(nullptr, &command, facts_);
    }
    return fleet;
  }

  void note_what_is_left_over() {
    std::vector<std::string> unused;
    for (const WorkerCommand& command : facts_.commands) {
      if (!used_.contains(command.name)) unused.push_back(command.name);
    }
    if (!unmatched_.empty()) {
      facts_.note(
          fmt::format("nothing shows which line of the Procfile started {}, so its flags are left out",
                      some_names(unmatched_)));
    } else if (!unused.empty()) {
      facts_.note(
          fmt::format("no worker was seen for {} of the Procfile, so that is left out", some_names(unused)));
    }
  }

 private:
  FleetWorker describe(const std::string& node, const WorkerFacts* replies) {
    const WorkerCommand* command = command_of(node, replies, facts_);
    if (command == nullptr && !facts_.commands.empty()) unmatched_.push_back(node);
    for (const WorkerCommand& line : facts_.commands) {
      if (command != nullptr && line.line == command->line) used_.insert(line.name);
    }
    return describe_worker(replies, command, facts_);
  }

  SystemFacts& facts_;
  Fleet described_;  // Those that replied.
  std::set<std::string> used_;
  std::vector<std::string> unmatched_;
};

Fleet fleet_by_name(SystemFacts& facts, const Measurements* trace, const Answers& answers) {
  FleetFinder finder{facts};
  const bool is_traced = trace != nullptr && !trace->workers.empty();
  Fleet fleet = is_traced && !answers.workers ? finder.of_trace(*trace) : finder.of_settings();
  finder.note_what_is_left_over();
  if (!is_traced && !answers.workers && facts.workers.empty() && !fleet.empty())
    facts.note(
        "a Procfile does not say how many of each worker run, so there is one; state each group's count");
  const bool needs_workers = trace != nullptr || facts.application || answers.concurrency ||
                             answers.prefetch || answers.prefetch_multiplier || !answers.client.empty();
  if (answers.workers || (fleet.empty() && needs_workers)) return {{"", usual_worker(fleet, facts)}};
  return fleet;
}

}  // namespace

Fleet fleet_of(SystemFacts& facts, const Measurements* trace, const Answers& answers, bool celery) {
  Fleet fleet = consumers_of(facts);
  if (celery && !fleet.empty()) {
    std::set<std::string> queues;
    for (const auto& [name, worker] : fleet) {
      if (!worker.product.empty()) queues.insert(worker.queues.begin(), worker.queues.end());
    }
    if (!queues.empty()) {
      facts.note(fmt::format(
          "the consumers of {} that are not Celery's are left out; add them as a group of workers",
          some_names({queues.begin(), queues.end()})));
    }
  }
  if (celery || fleet.empty()) {
    fleet = fleet_by_name(facts, trace, answers);
  } else if (answers.workers) {
    fleet = {{"", usual_worker(fleet, facts)}};
  }
  for (auto& [name, worker] : fleet) {
    if (!answers.client.empty())
      worker.keys.insert_or_assign("client", Value{answers.client, Value::Place::of("--client")});
  }
  return fleet;
}

bool has_embedded_beat(const Fleet& fleet) {
  const auto is_beat = [](const Value& flag) { return flag.text() == "-B" || flag.text() == "--beat"; };
  return std::ranges::any_of(fleet, [&](const auto& entry) {
    const Value* flags = stated_in(entry.second.keys, "flags");
    return flags != nullptr && std::ranges::any_of(flags->items(), is_beat);
  });
}

}  // namespace acksim::validation
