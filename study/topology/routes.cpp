#include "study/topology/routes.hpp"

#include <algorithm>

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/connected_components.hpp>
#include <boost/graph/strong_components.hpp>

#include "models/workload/lineage.hpp"

namespace acksim::topology {
namespace {

/// The vertices are the queues, and the edges lead to their dead-letter queues.
using DeadLetterGraph = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS>;

/// The vertices are the queues and then the groups, and an edge is a consumer.
using ConsumerGraph = boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS>;

/// A queue has an edge only if something can make it dead-letter a message.
DeadLetterGraph dead_letter_graph(const Description& description, const Routes& routes) {
  const Scenario& scenario = description.scenario;
  const bool expiry =
      std::ranges::any_of(scenario.tasks, [](const Task& task) { return task.expires.has_value(); });
  DeadLetterGraph graph{scenario.queues.size()};
  for (QueueId queue = 0; queue < scenario.queues.size(); ++queue) {
    const QueueRules& rules = description.queues[queue];
    const bool lets_go =
        routes.is_consumed(queue) || expiry || rules.message_ttl != kNever || rules.max_length != kUnlimited;
    if (scenario.queues[queue].dead_letter_queue != kNone && lets_go)
      add_edge(queue, scenario.queues[queue].dead_letter_queue, graph);
  }
  return graph;
}

std::vector<QueueId> reachable(const DeadLetterGraph& graph, const std::vector<QueueId>& sources) {
  std::vector<QueueId> found;
  std::vector<boost::default_color_type> colors(num_vertices(graph), boost::white_color);
  boost::queue<std::size_t> frontier;
  const auto record = boost::write_property(boost::identity_property_map{}, std::back_inserter(found),
                                            boost::on_discover_vertex{});
  boost::breadth_first_visit(graph, sources.begin(), sources.end(), frontier, boost::make_bfs_visitor(record),
                             colors.data());
  return found;
}

/// A queue has one dead-letter queue, so a strong component with an edge in it is a simple circle.
std::vector<std::vector<QueueId>> circles(const DeadLetterGraph& graph) {
  std::vector<std::size_t> component(num_vertices(graph));
  std::vector<bool> listed(boost::strong_components(graph, component.data()));
  const auto next = [&](QueueId queue) {
    return static_cast<QueueId>(*adjacent_vertices(queue, graph).first);
  };
  std::vector<std::vector<QueueId>> found;
  for (QueueId first = 0; first < component.size(); ++first) {
    if (out_degree(first, graph) == 0 || component[next(first)] != component[first]) continue;
    if (listed[component[first]]) continue;
    listed[component[first]] = true;
    std::vector<QueueId>& circle = found.emplace_back(1, first);
    for (QueueId queue = next(first); queue != first; queue = next(queue)) circle.push_back(queue);
  }
  return found;
}

}  // namespace

std::vector<std::uint32_t> distinct(std::vector<std::uint32_t> ids) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

/// By task, and then by workflow: whether it has arrivals, or follows from something that has.
static std::vector<bool> ever_published(const Scenario& scenario) {
  const workload::Lineage lineage{scenario};
  std::vector<std::uint32_t> roots;
  for (TaskId id = 0; id < scenario.tasks.size(); ++id) {
    if (scenario.tasks[id].count > 0) roots.push_back(id);
  }
  for (WorkflowId id = 0; id < scenario.workflows.size(); ++id) {
    if (scenario.workflows[id].count > 0) roots.push_back(lineage.end_of_workflow(id));
  }
  std::vector<bool> published = lineage.reached_from(roots, false);
  for (const std::uint32_t root : roots) published[root] = true;
  return published;
}

Routes trace_routes(const Description& description) {
  const Scenario& scenario = description.scenario;
  Routes routes;
  routes.visitors.resize(scenario.queues.size());
  routes.consumers.resize(scenario.queues.size());
  for (std::uint32_t group = 0; group < scenario.groups.size(); ++group) {
    if (scenario.groups[group].most_workers() == 0) continue;
    for (const QueueId queue : distinct(scenario.groups[group].queues))
      routes.consumers[queue].push_back(group);
  }

  const DeadLetterGraph graph = dead_letter_graph(description, routes);
  const std::vector<bool> is_published = ever_published(scenario);
  const bool dead_letters = num_edges(graph) > 0;
  for (TaskId task = 0; task < scenario.tasks.size(); ++task) {
    const Task& settings = scenario.tasks[task];
    std::vector<QueueId> queues = settings.queue;
    if (settings.retry_queue != kNone) queues.push_back(settings.retry_queue);
    const auto& first = routes.published.emplace_back(is_published[task] ? distinct(std::move(queues))
                                                                         : std::vector<QueueId>{});
    routes.reached.push_back(dead_letters ? reachable(graph, first) : first);
    for (const QueueId queue : routes.reached.back()) routes.visitors[queue].push_back(task);
  }
  if (dead_letters) routes.cycles = circles(graph);
  return routes;
}

std::int64_t fillable_window(const Description& description, const Routes& routes, std::uint32_t index) {
  const WorkerGroup& group = description.scenario.groups[index];
  std::int64_t total = 0;
  for (const QueueId queue : distinct(group.queues)) {
    if (routes.visitors[queue].empty()) continue;
    const std::int64_t window = description.window_on(index, queue);
    if (window == kUnlimited || description.groups[index].shares_window) return window;
    total += window;
  }
  return total;
}

std::vector<Subsystem> find_subsystems(const Scenario& scenario, const Routes& routes) {
  const std::size_t queues = scenario.queues.size();
  ConsumerGraph graph{queues + scenario.groups.size()};
  for (QueueId queue = 0; queue < queues; ++queue) {
    for (const std::uint32_t group : routes.consumers[queue]) add_edge(queue, queues + group, graph);
  }
  std::vector<std::size_t> component(num_vertices(graph));
  std::vector<Subsystem> subsystems(boost::connected_components(graph, component.data()));
  for (QueueId queue = 0; queue < queues; ++queue) subsystems[component[queue]].queues.push_back(queue);
  for (std::uint32_t group = 0; group < scenario.groups.size(); ++group) {
    subsystems[component[queues + group]].groups.push_back(group);
  }
  std::erase_if(subsystems, [](const Subsystem& subsystem) {
    return subsystem.queues.empty() || subsystem.groups.empty();
  });
  return subsystems;
}

}  // namespace acksim::topology
