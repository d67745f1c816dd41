#include "study/topology/drawing.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "models/contract/kinds.hpp"
#include "models/contract/phrases.hpp"
#include "models/formats/quantity.hpp"
#include "study/topology/handling.hpp"
#include "study/topology/hazards.hpp"
#include "study/topology/routes.hpp"

namespace acksim::topology {
namespace {

constexpr std::string_view kAlarm = R"(color="#b3261e", penwidth=2)";

/// Text between the quotes of a label, where Graphviz would read backslashes and HTML entities.
std::string escaped(std::string_view text) {
  std::string out;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') out += '\\';
    out += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    if (letter == '&') out += "amp;";
  }
  return out;
}

std::string label_from(const std::vector<std::string>& lines) {
  std::string label;
  for (const std::string& line : lines) label += (label.empty() ? "" : "\\n") + escaped(line);
  return label;
}

/// Flush left, in lines of about 60 letters.
std::string note_from(std::string_view text) {
  constexpr std::size_t kWidth = 60;
  std::string label;
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t end = std::min(text.find(' ', begin + kWidth), text.size());
    label += escaped(text.substr(begin, end - begin)) + "\\l";
    begin = end + 1;
  }
  return label;
}

std::vector<std::string> queue_lines(const std::string& name, const QueueRules& queue) {
  std::vector<std::string> lines{name, std::string{queue.noun}};
  if (queue.message_ttl != kNever) lines.push_back("TTL " + spell_time(queue.message_ttl));
  if (queue.max_length != kUnlimited) lines.push_back(fmt::format("max length {}", queue.max_length));
  if (queue.delivery_limit != kUnlimited)
    lines.push_back(fmt::format("delivery limit {}", queue.delivery_limit));
  return lines;
}

std::vector<std::string> group_lines(const WorkerGroup& group) {
  const std::string count = group.autoscale
                                ? fmt::format("{} to {}", group.autoscale->min, group.autoscale->max)
                                : fmt::to_string(group.most_workers());
  return {group.name, fmt::format("{} {}{}", count, group.kind->phrases().worker, count == "1" ? "" : "s"),
          fmt::format("concurrency {}", group.concurrency)};
}

class Drawing {
 public:
  explicit Drawing(const Scenario& scenario)
      : scenario_(scenario),
        description_(scenario),
        routes_(trace_routes(description_)),
        hazards_(find_hazards(description_)) {}

  std::string body() && {
    for (TaskId task = 0; task < scenario_.tasks.size(); ++task) draw_task(task);
    for (QueueId queue = 0; queue < scenario_.queues.size(); ++queue) draw_queue(queue);
    for (std::uint32_t group = 0; group < scenario_.groups.size(); ++group) {
      node(fmt::format("w{}", group), label_from(group_lines(scenario_.groups[group])),
           R"(shape=box, style="filled,rounded", fillcolor="#e3f2e1")");
    }
    for (std::size_t index = 0; index < hazards_.size(); ++index) draw_hazard(index);
    return std::move(text_);
  }

 private:
  void node(const std::string& name, const std::string& label, std::string_view looks) {
    text_ += fmt::format("  {} [label=\"{}\", {}];\n", name, label, looks);
  }

  void edge(char from_kind, std::size_t from, char to_kind, std::size_t to,
            const std::vector<std::string>& lines, std::string_view looks = "style=solid") {
    text_ += fmt::format("  {}{} -> {}{} [label=\"{}\", {}];\n", from_kind, from, to_kind, to,
                         label_from(lines), looks);
  }

  void draw_task(TaskId task) {
    node(fmt::format("t{}", task), label_from({scenario_.tasks[task].name, "task"}),
         R"(shape=ellipse, fillcolor="#f1f1f1")");
    for (const QueueId queue : routes_.published[task]) edge('t', task, 'q', queue, {});
  }

  void draw_queue(QueueId queue) {
    node(fmt::format("q{}", queue),
         label_from(queue_lines(scenario_.queues[queue].name, description_.queues[queue])),
         R"(shape=box, fillcolor="#dfeaf8")");
    if (const QueueId target = scenario_.queues[queue].dead_letter_queue; target != kNone) {
      edge('q', queue, 'q', target, {"dead letters"}, "style=dashed");
    }
    for (const std::uint32_t index : routes_.consumers[queue]) {
      const std::int64_t window = description_.window_on(index, queue);
      edge('q', queue, 'w', index,
           {window == kUnlimited ? "no prefetch limit" : fmt::format("prefetch {}", window)}, "weight=4");
      if (const auto ways = ways_back(queue, description_.groups[index]); !ways.empty())
        edge('w', index, 'q', queue, ways, "style=dashed");
    }
  }

  /// The retries and requeues that the scenario's failures lead to.
  [[nodiscard]] std::vector<std::string> ways_back(QueueId queue, const WorkerRules& group) const {
    std::vector<std::string> ways;
    for (const TaskId index : routes_.visitors[queue]) {
      const Task& task = scenario_.tasks[index];
      const auto leads_to = [&](FailureOutcome outcome) {
        return std::ranges::any_of(task.failures, [&](const auto& failure) {
          return outcome_of(failure, group, index, 0) == outcome ||
                 outcome_of(failure, group, index) == outcome;
        });
      };
      if (leads_to(FailureOutcome::Retried)) {
        const std::int64_t most = group.task(index).retry.most;
        ways.push_back(fmt::format("{}: retry, {}", task.name,
                                   most == kUnlimited ? "no limit" : fmt::format("at most {}", most)));
      }
      if (leads_to(FailureOutcome::Nacked) || leads_to(FailureOutcome::Returned))
        ways.push_back(task.name + ": requeue");
    }
    return ways;
  }

  void draw_hazard(std::size_t index) {
    const Hazard& hazard = hazards_[index];
    node(fmt::format("h{}", index), note_from(describe(hazard)),
         fmt::format(R"(shape=note, fillcolor="#fdecea", fontsize=10, {})", kAlarm));
    const bool at_queue =
        hazard.kind == HazardKind::UnconsumedQueue || hazard.kind == HazardKind::UnboundedCycle;
    edge(at_queue ? 'q' : 'w', at_queue ? hazard.queue : hazard.group, 'h', index, {},
         fmt::format("style=dotted, arrowhead=none, {}", kAlarm));
  }

  const Scenario& scenario_;
  Description description_;
  Routes routes_;
  std::vector<Hazard> hazards_;
  std::string text_;
};

}  // namespace

std::string draw_dot(const Scenario& scenario, std::string_view name) {
  const bool named = !name.empty() && name != scenario.title;
  return fmt::format(R"(digraph topology {{
  graph [label="{}", labelloc=t, rankdir=LR, fontname=Helvetica, nodesep=0.4];
  node [fontname=Helvetica, fontsize=12, style=filled, margin="0.15,0.08"];
  edge [fontname=Helvetica, fontsize=10];
{}}}
)",
                     escaped(named ? fmt::format("{}: {}", scenario.title, name) : scenario.title),
                     Drawing{scenario}.body());
}

}  // namespace acksim::topology
