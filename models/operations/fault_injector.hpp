#pragma once

#include <cmath>
#include <vector>

#include "models/operations/replicas.hpp"

namespace acksim::operations {

/// Strikes the faults of workers: at their times, again and again, or at points in a message's life.
class FaultInjector {
 public:
  struct Strike {
    static constexpr bool kIsPeriodic = true;
    std::uint32_t fault;
    WorkerId worker_at_point = kNone;
  };
  using Events = TypeList<Strike>;

  FaultInjector(const Scenario& scenario, Supervisor& supervisor, Replicas& replicas)
      : supervisor_(supervisor), replicas_(replicas), faults_(scenario.faults) {}

  void start(auto port) {
    has_points_ = std::ranges::any_of(faults_, [](const Fault& fault) { return fault.at_point.has_value(); });
    strikes_.assign(faults_.size(), 0);
    for (std::uint32_t index = 0; index < faults_.size(); ++index) {
      if (faults_[index].broker) continue;
      if (const auto& at = faults_[index].at) port.at(*at, Strike{index});
      repeat(port, index, {});
    }
  }

  [[nodiscard]] bool watches_points(auto port) const { return port.hears_points() || has_points_; }

  /// True if a fault is to strike here. It does so in an event of its own, for which the caller makes way.
  bool pauses_at(auto port, Point point, Delivery& delivery) {
    return watches_points(port) && reach(port, point, delivery);
  }

  /// One that merely repeats does not count as something left to do.
  [[nodiscard]] bool can_move_a_message(auto /*port*/, Strike event) const {
    return !faults_[event.fault].every;
  }

  void handle(auto port, Strike event) {
    const Fault& fault = faults_[event.fault];
    const std::int64_t message =
        fault.message == 0 && fault.at_point ? fault.at_point->message : fault.message;
    if (fault.group != kNone) {
      choose_victims(port, event.fault);
      for (const WorkerId victim : victims_) strike(port, fault, victim, 0);
    } else {
      WorkerId worker = fault.worker != kNone ? replicas_.in_place_of(fault.worker) : event.worker_at_point;
      if (worker == kNone) worker = runner_of(port, message);
      if (worker != kNone) strike(port, fault, worker, message);
    }
    repeat(port, event.fault, port.now());
  }

 private:
  [[gnu::noinline]] bool reach(auto port, Point point, Delivery& delivery) {
    const auto bit = static_cast<std::uint16_t>(1U << static_cast<unsigned>(point));
    if ((std::exchange(delivery.points_passed, delivery.points_passed | bit) & bit) != 0) return false;
    port.note(FactKind::PointReached, delivery, {.point = point});
    if (!has_points_) return false;
    bool strikes = false;
    for (std::uint32_t index = 0; index < faults_.size(); ++index) {
      const auto& place = faults_[index].at_point;
      if (!place || place->point != point || place->message != delivery.job().number ||
          place->execution != delivery.execution || strikes_[index]++ > 0) {
        continue;
      }
      strikes = true;
      if (faults_[index].raise) {
        port.raise_in(delivery);
      } else {
        port.soon(port.now(), Strike{index, delivery.worker});
      }
    }
    return strikes;
  }

  void repeat(auto port, std::uint32_t index, Time from) {
    if (!faults_[index].every) return;
    const Time gap =
        gap_before_fault(port.description().scenario, port.run_draws(), index, strikes_[index]++);
    port.at(from + gap, Strike{index});
  }

  /// A node takes with it the pods that are booting too. Other faults need a process to strike.
  void choose_victims(auto port, std::uint32_t index) {
    const Fault& fault = faults_[index];
    victims_.clear();
    for (const WorkerId id : replicas_.members(fault.group)) {
      if (supervisor_.is_up(id) || (fault.notice && !supervisor_.is_retired(id))) victims_.push_back(id);
    }
    // So that 0.07 of 100 is 7.
    const double exact = fault.share ? *fault.share * static_cast<double>(victims_.size()) - 1e-9 : 1;
    const std::size_t count = std::min(static_cast<std::size_t>(std::ceil(exact)), victims_.size());
    Random random =
        port.run_draws().keyed(~std::uint64_t{index} - (std::uint64_t{1} << 32)).keyed(strikes_[index]);
    for (std::size_t place = 0; place < count; ++place)
      std::swap(victims_[place], victims_[place + random.up_to(victims_.size() - place - 1)]);
    victims_.resize(count);
  }

  void strike(auto port, const Fault& fault, WorkerId worker, std::int64_t message) {
    if (fault.notice) return replicas_.evict(port, worker, fault.grace, fault.startup.value_or(0s));
    if (fault.disconnect) return supervisor_.disconnect(port, worker, *fault.disconnect);
    const Signal signal = fault.signal.value_or(Signal::Kill);
    if (fault.target != Target::Child)
      return supervisor_.signal(port, worker, signal, fault.target, Reason::Fault, fault.grace);
    const std::uint32_t slot = slot_of(port, worker, message);
    if (slot != kNone || message == 0)
      supervisor_.signal_child(port, worker, slot == kNone ? 0 : slot, signal);
  }

  /// Message 0 is any.
  [[nodiscard]] std::uint32_t slot_of(auto port, WorkerId worker, std::int64_t message) const {
    for (std::uint32_t slot = 0; slot < port.spec(worker).concurrency; ++slot) {
      const Delivery* const delivery = port.delivery_in(worker, slot);
      if (delivery != nullptr && (message == 0 || delivery->job().number == message)) return slot;
    }
    return kNone;
  }

  [[nodiscard]] WorkerId runner_of(auto port, std::int64_t message) const {
    for (WorkerId worker = 0; worker < port.description().scenario.workers.size(); ++worker) {
      if (slot_of(port, worker, message) != kNone) return worker;
    }
    return kNone;
  }

  bool has_points_ = false;
  Supervisor& supervisor_;
  Replicas& replicas_;
  std::vector<WorkerId> victims_;
  const std::vector<Fault>& faults_;
  std::vector<std::uint64_t> strikes_;
};

}  // namespace acksim::operations
