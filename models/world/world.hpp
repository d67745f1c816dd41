#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "models/operations/fault_injector.hpp"
#include "models/operations/scaler.hpp"
#include "models/workload/executor.hpp"
#include "models/workload/publisher.hpp"
#include "models/world/end_watch.hpp"
#include "models/world/wiring.hpp"
#include "sim/owner_of.hpp"

namespace acksim {

/// One scenario's broker, workers, workload and operations, and the loop that runs them. It is the port
/// through which every model reaches the others.
///
/// A `Listener` has `note(const Fact&)`, `count_ready(TaskId)`, `wants_to_stop()` and `kIsObserved`.
template <class Listener>
class World : public Wiring<World<Listener>, Listener> {
  using Base = Wiring<World, Listener>;

 public:
  using Base::kIsObserved, Base::note, Base::now, Base::scenario, Base::stop, Base::with_worker;

  World(const Scenario& scenario, Listener listener)
      : Base(*this, scenario, std::move(listener)),
        executor_(*this, scenario.resources),
        supervisor_(*this),
        faults_(*this, supervisor_),
        deployer_(*this, supervisor_),
        scaler_(*this, supervisor_, deployer_),
        end_watch_(*this) {
    for (const Task& task : scenario.tasks) publisher_.add(task);
    this->wire(*this);
  }

  void run(std::int64_t replication, Ending& ending) {
    reset(replication);
    constexpr int kEventsBetweenChecks = kIsObserved ? 256 : 4096;
    while (handle_events(kEventsBetweenChecks)) {
      if (this->listener_.wants_to_stop()) stop(Stop::Interrupted);
      if (publisher_.published() > kMostMessages) stop(Stop::TooMany);
      is_overfull();
    }
    finish(ending);
  }

  // Its parts find it from their own addresses, so the compiler knows that all of them mean one object.

  static World& around(const workload::Publisher<World>& part) { return owner_of(part, &World::publisher_); }
  static World& around(const workload::Executor<World>& part) { return owner_of(part, &World::executor_); }
  static World& around(const rabbitmq::Broker<World>& part) {
    return static_cast<World&>(owner_of(part, &World::rabbitmq_));
  }

  // The work.

  void begin_work(Delivery& delivery, const WorkerSpec& worker) { executor_.begin(delivery, worker); }
  void end_work(Delivery& delivery, Outcome outcome, Reason reason) {
    executor_.end(delivery, outcome, reason);
  }
  void raise_in(Delivery& delivery) { executor_.raise(delivery); }

  void on_work_end(Delivery& delivery) {
    with_worker(delivery.worker, [&](auto& model, auto&... port) { model.on_work_end(port..., delivery); });
  }

  /// The countdown that the failure which struck asks for, if it names one.
  [[nodiscard]] std::optional<Time> stated_countdown(const Delivery& delivery) const {
    const std::vector<Time>& list = executor_.failure_of(delivery)->countdown;
    if (list.empty()) return std::nullopt;
    return list[std::min<std::size_t>(delivery.envelope.retries, list.size() - 1)];
  }

  void send_answer(Delivery& delivery, Time slept) {
    const auto [answer, reason] = delivery.verdict;
    delivery.is_answered = true;
    note(answer == Answer::Ack ? FactKind::AckSent : FactKind::RejectSent, delivery,
         {.reason = reason, .requeue = answer == Answer::Requeue});
    if (kIsObserved && !this->is_redis_ && !this->rabbitmq_.awaits(delivery)) {
      note(FactKind::AckLost, delivery, {.reason = Reason::ChannelClosed});
    }
    if (watches_points() && delivery.execution > 0) [[unlikely]] {
      reach(Point::AckInFlight, delivery);
    }
    this->transmit_answer(delivery, slept);
  }

  /// The worker will do no more about this delivery.
  [[gnu::noinline, gnu::cold]] void abandon(Delivery& delivery, Reason reason) {
    if (delivery.work.is_running) {
      end_work(delivery, Outcome::Killed, reason);
    } else if (!delivery.has_run) {
      note(FactKind::Forgotten, delivery, {.reason = reason});
      if (delivery.redelivered) on_repeat(delivery, nullptr);
    } else if (!std::exchange(delivery.is_answered, true)) {
      note(FactKind::AckLost, delivery, {.reason = reason});
    }
    this->let_go(delivery);
  }

  void abandon_all(List<Delivery>& deliveries, Reason reason) {
    while (!deliveries.empty()) abandon(take_front(deliveries), reason);
  }

  void freeze_slot(WorkerId worker, std::uint32_t slot, bool is_frozen) {
    Delivery* const delivery = this->delivery_in(worker, slot);
    if (delivery == nullptr || !delivery->work.is_running) return;
    is_frozen ? executor_.freeze(*delivery) : executor_.thaw(*delivery);
  }

  // Faults and processes.

  /// True if a fault strikes here, so that the caller has to take this step again afterwards.
  bool pauses_at(Point point, Delivery& delivery) { return watches_points() && reach(point, delivery); }

  [[nodiscard]] bool watches_points() const { return kIsObserved || faults_.has_points(); }

  /// An early ack has nothing between it and the start, so the point before it is here too.
  bool pauses_before_start(Delivery& delivery, bool acks_early) {
    if (!watches_points()) return false;
    delivery.execution = delivery.job().executions + 1;
    return pauses_at(Point::BeforeStart, delivery) || (acks_early && pauses_at(Point::BeforeAck, delivery));
  }

  void crash(WorkerId worker) { supervisor_.signal(worker, Signal::Kill, Target::Group, Reason::Crash); }
  void on_ready(WorkerId worker) { deployer_.on_settled(worker); }
  void on_exit(WorkerId worker, Reason reason) { supervisor_.on_exit(worker, reason); }

  /// How much longer the broker refuses this worker a new connection.
  [[nodiscard]] Time refused_for(WorkerId worker) const {
    return std::max(supervisor_.refused_until(worker), now()) - now();
  }

  void on_refused(WorkerId worker) { end_watch_.on_refused(worker); }

  // Runs that would not end.

  /// Stops the run if so.
  bool is_overfull() {
    const std::size_t in_broker =
        this->is_redis_ ? this->redis_.database().copies() : this->rabbitmq_.copies();
    if (in_broker + this->deliveries_.in_use() + this->calendar_.later_count() <= kMostCopies) [[likely]] {
      return false;
    }
    stop(Stop::Backlog);
    return true;
  }

  void on_repeat(const Delivery& delivery, const workload::Failure* failure) {
    end_watch_.on_repeat(delivery, failure);
  }

  [[nodiscard]] bool is_all_published() const { return publisher_.is_done(); }
  [[nodiscard]] std::uint64_t settled() const { return publisher_.published() - this->jobs_.in_use(); }

  /// Whether this fault, deploy or poll is something to do. One that merely repeats is not.
  [[nodiscard]] bool is_operation_left(const Event& event) const {
    switch (event.code<WorldTimer>()) {
      case WorldTimer::Fault: return !faults_.repeats(event.who());
      case WorldTimer::Deploy: return !deployer_.has_begun(event.who());
      default: return scaler_.would_grow(event.who());
    }
  }

 private:
  [[gnu::noinline, gnu::flatten]] void reset(std::int64_t replication) {
    this->begin_run(replication);
    publisher_.reset(this->run_draws());
    this->reset_models();
    executor_.reset();
    end_watch_.reset();
    supervisor_.reset();
    publisher_.start();
    faults_.reset();
    deployer_.reset();
    scaler_.reset();
  }

  /// False once the run is over. It is aligned so that its speed does not depend on what is linked before it.
  [[gnu::noinline, gnu::flatten, gnu::aligned(64)]] bool handle_events(int count) {
    const auto arrive = [this] { publisher_.on_arrival(); };
    const auto end_work = [this](const Event event) { on_work_step(event); };
    const auto prefetch = [](const Event& event) { event.prefetch_delivery(); };
    const auto handle_one = [this](const Event event) { handle(event); };
    for (; count > 0; --count) {
      if (!this->calendar_.step(this->now_, arrive, end_work, handle_one, prefetch)) return false;
    }
    return true;
  }

  /// The commonest kinds come first. The processor guesses such branches better than one jump through a
  /// table.
  void handle(const Event event) {
    const EventKind kind = event.kind();
    if (kind == EventKind::Answer) {
      return this->rabbitmq_.on_answer(event.subject<rabbitmq::Message>(), event.stamp(),
                                       event.code<Answer>());
    }
    if (kind == EventKind::Deliver) {
      if (supervisor_.defers(event)) return;
      return with_worker(event.who(), [&](auto& model, auto&... port) {
        model.receive(port..., event.subject<Delivery>());
      });
    }
    if (kind == EventKind::TaskTimer) {
      if (event.is_stale() || supervisor_.defers(event)) return;
      return with_worker(event.who(),
                         [&](auto& model, auto&... port) { model.on_task_timer(port..., event); });
    }
    if (kind == EventKind::BrokerTimer)
      return this->is_redis_ ? on_redis_timer(event) : this->rabbitmq_.on_timer(event);
    if (kind != EventKind::WorkerTimer) return handle_rare(event);
    if (!supervisor_.defers(event))
      with_worker(event.who(), [&](auto& model, auto&... port) { model.on_timer(port..., event); });
  }

  void on_work_step(const Event event) {
    if (!event.is_stale()) [[likely]] {
      executor_.step(event.subject<Delivery>());
    }
  }

  [[gnu::noinline, gnu::flatten]] void on_redis_timer(const Event event) {
    this->redis_.on_timer(event);
    if (event.code<redis::Timer>() == redis::Timer::Sweep) end_watch_.on_periodic();
  }

  [[gnu::noinline]] void handle_rare(const Event event) {
    auto& rabbitmq = this->rabbitmq_;
    const std::uint32_t who = event.who();
    switch (event.kind()) {
      case EventKind::Subscribe:
        return rabbitmq.on_subscribe(who, event.stamp(), event.subject<Subscription>());
      case EventKind::Qos: return rabbitmq.on_qos(who, event.stamp());
      case EventKind::Cancel: return rabbitmq.on_cancel(who);
      case EventKind::Close: return rabbitmq.close(who, event.code<Reason>());
      case EventKind::QosOk:
        if (!supervisor_.defers(event)) this->ends_[who].celery->on_qos_ok(event.stamp());
        return;
      case EventKind::Closed:
        if (supervisor_.defers(event)) return;
        return with_worker(who, [&](auto& model, auto&... port) {
          model.on_closed(port..., event.stamp(), event.code<Reason>());
        });
      case EventKind::WorkStep: return on_work_step(event);
      case EventKind::PublisherTimer: return publisher_.send_paced();
      case EventKind::ResourceTimer: return executor_.on_resource_timer(who);
      default: return handle_operation(event);
    }
  }

  void handle_operation(const Event event) {
    switch (event.code<WorldTimer>()) {
      case WorldTimer::Fault: faults_.on_timer(event); break;
      case WorldTimer::Deploy: deployer_.on_timer(event.who()); break;
      case WorldTimer::Poll: scaler_.on_poll(event.who()); break;
      default: return supervisor_.on_timer(event);
    }
    end_watch_.on_periodic();
  }

  [[gnu::noinline]] bool reach(Point point, Delivery& delivery) {
    const auto bit = static_cast<std::uint16_t>(1U << static_cast<unsigned>(point));
    if ((std::exchange(delivery.points_passed, delivery.points_passed | bit) & bit) != 0) return false;
    note(FactKind::PointReached, delivery, {.point = point});
    return faults_.has_points() && faults_.strikes_at(point, delivery);
  }

  [[nodiscard]] Stop why_stopped() const {
    const bool is_all_settled = publisher_.is_done() && this->jobs_.in_use() == 0;
    if (is_all_settled) return Stop::Done;
    if (this->stop_) return *this->stop_;
    if (publisher_.is_done() && !end_watch_.has_business()) return Stop::Stuck;
    return scenario().until == kNever ? Stop::TooLong : Stop::Until;
  }

  void finish(Ending& ending) {
    ending.stop = why_stopped();
    const bool is_watched_out =
        ending.stop == Stop::Until || (ending.stop == Stop::Stuck && scenario().until != kNever);
    if (is_watched_out) this->now_ = scenario().until;
    this->now_ = std::max(this->now_, Time{});
    ending.time = ending.stop == Stop::Stuck && !is_watched_out ? this->last_change_ : now();
    end_watch_.describe(ending);
    if (this->jobs_.in_use() > 0) settle_the_rest(ending);
  }

  [[gnu::noinline]] void settle_the_rest(Ending& ending) {
    const auto id_if_running = [](const Delivery& delivery) {
      return delivery.work.is_running ? delivery.id : 0;
    };
    for_each_left(this->deliveries_, id_if_running, [&](Delivery& delivery) {
      delivery.work.holds_resource = false;
      end_work(delivery, Outcome::Running, Reason::None);
    });
    this->is_redis_ ? this->redis_.finish() : this->rabbitmq_.finish();
    if (ending.stop == Stop::Stuck && this->jobs_.in_use() == 0) ending.stop = Stop::Done;
    const auto number_if_left = [](const Job& job) { return job.copies > 0 ? job.number : 0; };
    for_each_left(this->jobs_, number_if_left, [&](Job& job) {
      this->settle(job, true);
      job.copies = 0;
    });
  }

  /// Visits the records whose key is not 0. Where one lies depends on earlier runs, so an observer gets them
  /// by key.
  template <class Record>
  static void for_each_left(Pool<Record>& pool, auto key, auto visit) {
    std::vector<Record*> records;
    pool.for_each([&](Record& record) {
      if (key(record) != 0) kIsObserved ? records.push_back(&record) : visit(record);
    });
    std::ranges::sort(records, {}, [&](const Record* record) { return key(*record); });
    for (Record* record : records) visit(*record);
  }

  workload::Publisher<World> publisher_;
  workload::Executor<World> executor_;
  Supervisor<World> supervisor_;
  FaultInjector<World> faults_;
  Deployer<World> deployer_;
  Scaler<World> scaler_;
  EndWatch<World> end_watch_;
};

}  // namespace acksim
