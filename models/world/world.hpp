#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "models/contract/broker.hpp"
#include "models/contract/framework.hpp"
#include "models/operations/broker_faults.hpp"
#include "models/operations/deployer.hpp"
#include "models/operations/fault_injector.hpp"
#include "models/operations/port.hpp"
#include "models/operations/scaler.hpp"
#include "models/workload/executor.hpp"
#include "models/workload/publisher.hpp"
#include "models/world/end_watch.hpp"
#include "models/world/workers.hpp"

namespace acksim {

/// One scenario's broker, workers, workload and operations, and the loop that hands each event to its owner.
/// It knows no broker and no framework by name. The parts reach one another only through their ports.
///
/// A `Listener` has `note(const Fact&)`, `count_ready(TaskId)`, `wants_to_stop()`, `is_interrupted()`,
/// `hears_points()` and `kIsObserved`. If it `has_stretches()`, it is told before each with `enter_stretch`.
template <class Listener, class BrokerModel, class... Frameworks>
class World {
  using Events = boost::mp11::mp_append<
      typename BrokerModel::Events, FramesToWorkers, typename Frameworks::Events...,
      workload::Publisher::Events, workload::FollowUps::Events, workload::Executor::Events,
      operations::Supervisor::Events, operations::FaultInjector::Events, operations::Replicas::Events,
      operations::Deployer::Events, operations::Scaler::Events, operations::BrokerFaults::Events>;

 public:
  using Event = boost::mp11::mp_rename<Events, PackedVariant>;
  static constexpr bool kIsObserved = Listener::kIsObserved;
  static constexpr bool kIsPulled = BrokerModel::kIsPulled;
  static constexpr bool kFetchesBatches = requires { requires BrokerModel::kFetchesBatches; };

  World(const Scenario& scenario, Listener listener)
      : run_state(scenario, std::move(listener)),
        broker(run_state.description, run_state.workers),
        workers(run_state.description, run_state.workers),
        publisher(run_state.description),
        follow_ups(run_state.description),
        executor(scenario, follow_ups),
        supervisor(run_state.description),
        replicas(scenario, supervisor),
        faults(scenario, supervisor, replicas),
        broker_faults(supervisor),
        deployer(scenario, supervisor, replicas),
        scaler(scenario, supervisor, replicas),
        end_watch(run_state.description) {
    static_assert(PushingBroker<BrokerModel, BrokerPort<World>> ||
                  PulledBroker<BrokerModel, BrokerPort<World>>);
    static_assert((Framework<Frameworks, WorkerPort<World>> && ...));
    task_draws.reserve(scenario.tasks.size());
    for (const Task& task : scenario.tasks)
      task_draws.emplace_back(static_cast<TaskId>(task_draws.size()), task);
  }

  void run(std::int64_t replication, Ending& ending) {
    reset(replication);
    enter_stretch();
    while (handle_events(kEventsBetweenChecks) || enter_stretch()) {
      if (run_state.listener.wants_to_stop()) run_state.end(Stop::Interrupted);
      if (publisher.published() > kMostMessages) run_state.end(Stop::TooMany);
      is_overfull();
    }
    finish(ending);
  }

  /// Goes on to `until` after the last message is settled, since workers still come and go and are paid
  /// for. False if it was interrupted.
  [[gnu::noinline]] bool run_idle_fleet() {
    const Time last = last_moment();
    auto& listener = run_state.listener;
    for (Time next{}; (next = run_state.calendar.next_time()) <= last && !end_watch.only_polls(*this);) {
      if (listener.is_interrupted()) return false;
      run_state.calendar.set_horizon(listener.has_stretches() ? listener.enter_stretch(next, last) : last);
      handle_events(kEventsBetweenChecks);
    }
    return true;
  }

  // The rest is for the ports and the watch over the run's end.

  BrokerPort<World> broker_port() { return BrokerPort<World>{*this}; }
  WorkerPort<World> worker_port() { return WorkerPort<World>{*this}; }
  workload::WorkloadPort<World> workload_port() { return workload::WorkloadPort<World>{*this}; }
  operations::OperationsPort<World> operations_port() { return operations::OperationsPort<World>{*this}; }

  /// Ends the run if so.
  bool is_overfull() {
    if (broker.copies() + run_state.deliveries.in_use() + run_state.calendar.later_count() <= kMostCopies &&
        (run_state.packed_jobs == 0 || !end_watch.is_backlog_hopeless(*this))) [[likely]] {
      return false;
    }
    run_state.end(Stop::Backlog);
    return true;
  }

  void settle_unfinished(const Job& job) {
    workload_port().note(FactKind::Settled, job, {.fate = job.fate(true), .ended = job.last_ended});
  }

  void resume_events(WorkerId id) {
    for (const auto& [worker, event] : deferred_) {
      if (worker == id) run_state.calendar.schedule_soon(run_state.now, event);
    }
    std::erase_if(deferred_, [&](const auto& entry) { return entry.first == id; });
  }

  /// Calls `act` with the part that handles this type of event, and its port. Not for the workers' events.
  template <class Type>
  decltype(auto) with_handler(auto act) {
    if constexpr (Handles<BrokerModel, Type>) {
      return act(broker, broker_port());
    } else if constexpr (Handles<workload::Publisher, Type>) {
      return act(publisher, workload_port());
    } else if constexpr (Handles<workload::FollowUps, Type>) {
      return act(follow_ups, workload_port());
    } else if constexpr (Handles<workload::Executor, Type>) {
      return act(executor, workload_port());
    } else if constexpr (Handles<operations::Supervisor, Type>) {
      return act(supervisor, operations_port());
    } else if constexpr (Handles<operations::Replicas, Type>) {
      return act(replicas, operations_port());
    } else if constexpr (Handles<operations::FaultInjector, Type>) {
      return act(faults, operations_port());
    } else if constexpr (Handles<operations::BrokerFaults, Type>) {
      return act(broker_faults, operations_port());
    } else if constexpr (Handles<operations::Deployer, Type>) {
      return act(deployer, operations_port());
    } else {
      return act(scaler, operations_port());
    }
  }

  RunState<Listener, Event> run_state;
  BrokerModel broker;
  Workers<Frameworks...> workers;
  std::vector<workload::TaskDraws> task_draws;
  workload::Publisher publisher;
  workload::FollowUps follow_ups;
  workload::Executor executor;
  operations::Supervisor supervisor;
  operations::Replicas replicas;
  operations::FaultInjector faults;
  operations::BrokerFaults broker_faults;
  operations::Deployer deployer;
  operations::Scaler scaler;
  EndWatch end_watch;

 private:
  static constexpr int kEventsBetweenChecks = kIsObserved ? 256 : 4096;

  template <class Type>
  using IsFrequent = std::bool_constant<FrequentEvent<Type>>;

  [[gnu::noinline, gnu::flatten]] void reset(std::int64_t replication) {
    run_state.reset(replication);
    for (workload::TaskDraws& task : task_draws) task.reset(run_state.draws);
    deferred_.clear();
    publisher.reset(run_state.draws);
    broker.reset();
    workers.reset();
    executor.reset();
    end_watch.reset();
    replicas.reset();
    supervisor.start(operations_port());
    follow_ups.start(workload_port());
    publisher.start(workload_port());
    faults.start(operations_port());
    broker_faults.start(operations_port());
    deployer.start(operations_port());
    scaler.start(operations_port());
  }

  [[nodiscard]] Time last_moment() const {
    return std::min(run_state.description.scenario.until, kLongestTime);
  }

  /// Lets the calendar run to the end of the stretch that has the next event. False if there is none.
  bool enter_stretch() {
    if (!run_state.listener.has_stretches() || run_state.stop) return false;
    const Time next = run_state.calendar.next_time();
    const Time last = last_moment();
    if (next > last) return false;
    run_state.calendar.set_horizon(run_state.listener.enter_stretch(next, last));
    return true;
  }

  /// False at the end of the run, or of a stretch.
  [[gnu::noinline, gnu::flatten]] bool handle_events(int count) {
    const auto arrive = [this] { publisher.on_arrival(workload_port()); };
    const auto end_work = [this](const Event event) { handle(event.template get<workload::WorkDue>()); };
    const auto prefetch = [](const Event event) { event.template get<workload::WorkDue>().prefetch(); };
    const auto handle_any = [this](const Event event) {
      if (!event.visit(boost::mp11::mp_copy_if<Events, IsFrequent>{},
                       [this](auto one) { this->handle(one); }))
        handle_rare(event);
    };
    for (; count > 0; --count) {
      if (!run_state.calendar.step(run_state.now, arrive, end_work, handle_any, prefetch)) return false;
    }
    return true;
  }

  [[gnu::noinline]] void handle_rare(const Event event) {
    event.visit(boost::mp11::mp_remove_if<Events, IsFrequent>{}, [this](auto one) { this->handle(one); });
  }

  template <class Type>
  void handle(const Type event) {
    if constexpr (DeliveryTimer<Type>) {
      if (is_stale(event)) [[unlikely]] {
        return;
      }
    }
    if constexpr (boost::mp11::mp_contains<FramesToWorkers, Type>::value) {
      if (!defers(event)) workers.with(worker_of(event), [&](auto& worker) { tell(worker, event); });
    } else if constexpr ((Handles<Frameworks, Type> || ...)) {
      if (!defers(event)) (tell_if_own<Frameworks>(event), ...);
    } else {
      with_handler<Type>([&](auto& part, auto port) { part.handle(port, event); });
      if constexpr (PeriodicEvent<Type>) end_watch.on_periodic(*this);
    }
  }

  void tell(auto& worker, Deliver frame) { worker.receive(worker_port(), *frame.delivery); }
  void tell(auto& worker, WindowGranted frame) { worker.on_window_granted(worker_port(), frame.connection); }
  void tell(auto& worker, ConnectionClosed frame) {
    worker.on_closed(worker_port(), frame.connection, frame.reason);
  }

  template <class Model, class Type>
  void tell_if_own([[maybe_unused]] const Type event) {
    if constexpr (Handles<Model, Type>)
      workers.template get<Model>(worker_of(event)).handle(worker_port(), event);
  }

  /// Keeps an event for a stopped main process until it continues.
  bool defers(const auto event) {
    if (!supervisor.has_stopped_any()) [[likely]] {
      return false;
    }
    return defers_if_stopped(worker_of(event), event);
  }

  [[gnu::noinline, gnu::cold]] bool defers_if_stopped(WorkerId worker, const Event event) {
    if (supervisor.is_stopped(worker)) deferred_.emplace_back(worker, event);
    return supervisor.is_stopped(worker);
  }

  Stop why_stopped() {
    if (publisher.is_done() && run_state.jobs.in_use() == 0) return Stop::Done;
    if (run_state.stop) return *run_state.stop;
    if (publisher.is_done() && !end_watch.can_anything_move(*this)) return Stop::Stuck;
    return run_state.description.scenario.until == kNever ? Stop::TooLong : Stop::Until;
  }

  void finish(Ending& ending) {
    const Time until = run_state.description.scenario.until;
    ending.stop = why_stopped();
    const bool lasts_to_until = ending.stop == Stop::Until || (ending.stop == Stop::Stuck && until != kNever);
    run_state.now = std::max(lasts_to_until ? until : run_state.now, Time{});
    ending.time = ending.stop == Stop::Stuck && !lasts_to_until ? run_state.last_change : run_state.now;
    if (run_state.listener.has_stretches()) run_state.listener.enter_stretch(run_state.now, run_state.now);
    end_watch.describe(ending);
    follow_ups.list_loops(ending.loops);
    if (run_state.jobs.in_use() > 0) settle_the_rest(ending);
  }

  [[gnu::noinline]] void settle_the_rest(Ending& ending) {
    const auto id_if_running = [](const Delivery& delivery) {
      return delivery.work.is_running ? delivery.id : 0;
    };
    for_each_left(run_state.deliveries, id_if_running, [&](Delivery& delivery) {
      delivery.work.uses_held = 0;
      delivery.work.is_waiting = false;
      executor.end(workload_port(), delivery, Outcome::Running, Reason::None);
    });
    broker.finish(broker_port());
    if (ending.stop == Stop::Stuck && run_state.jobs_left() == 0) ending.stop = Stop::Done;
    const auto number_if_left = [](const Job& job) { return job.copies > 0 ? job.number : 0; };
    for_each_left(run_state.jobs, number_if_left, [&](Job& job) {
      settle_unfinished(job);
      job.copies = 0;
    });
  }

  /// Visits the records whose key is not 0. Their order in the pool depends on earlier runs, so an observer
  /// gets them in the order of their keys.
  template <class Record>
  static void for_each_left(Pool<Record>& pool, auto key, auto visit) {
    std::vector<Record*> records;
    pool.for_each([&](Record& record) {
      if (key(record) != 0) kIsObserved ? records.push_back(&record) : visit(record);
    });
    if constexpr (kIsObserved) {
      std::ranges::sort(records, {}, [&](const Record* record) { return key(*record); });
      for (Record* record : records) visit(*record);
    }
  }

  std::vector<std::pair<WorkerId, Event>> deferred_;
};

}  // namespace acksim
