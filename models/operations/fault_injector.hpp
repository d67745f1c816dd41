#pragma once

#include <vector>

#include "models/operations/supervisor.hpp"
#include "models/world/layout.hpp"

namespace acksim {

/// Strikes the scenario's faults: at their times, again and again, or at points in a message's life.
template <class World>
class FaultInjector {
 public:
  FaultInjector(World& world, Supervisor<World>& supervisor)
      : world_(world), supervisor_(supervisor), faults_(world.scenario().faults), strikes_(faults_.size()) {
    has_points_ = std::ranges::any_of(faults_, [](const Fault& fault) { return fault.at_point.has_value(); });
  }

  void reset() {
    for (std::uint32_t index = 0; index < faults_.size(); ++index) {
      strikes_[index] = 0;
      if (const auto& at = faults_[index].at) world_.at(*at, world_timer(WorldTimer::Fault, index, kNone));
      repeat(index, {});
    }
  }

  [[nodiscard]] bool has_points() const { return has_points_; }
  [[nodiscard]] bool repeats(std::uint32_t fault) const { return faults_[fault].every.has_value(); }

  /// True if a fault is to strike here. It does so in an event of its own, for which the caller makes way.
  bool strikes_at(Point point, Delivery& delivery) {
    bool strikes = false;
    for (std::uint32_t index = 0; index < faults_.size(); ++index) {
      const auto& place = faults_[index].at_point;
      if (!place || place->point != point || place->message != delivery.job().number ||
          place->execution != delivery.execution || strikes_[index]++ > 0) {
        continue;
      }
      strikes = true;
      if (faults_[index].raise) {
        world_.raise_in(delivery);
      } else {
        world_.soon(world_.now(), world_timer(WorldTimer::Fault, index, delivery.worker));
      }
    }
    return strikes;
  }

  void on_timer(const Event event) {
    const Fault& fault = faults_[event.who()];
    const std::int64_t message =
        fault.message == 0 && fault.at_point ? fault.at_point->message : fault.message;
    WorkerId worker = fault.worker != kNone ? fault.worker : event.stamp();
    if (worker == kNone) worker = runner_of(message);
    if (worker != kNone) strike(fault, worker, message);
    repeat(event.who(), world_.now());
  }

 private:
  void repeat(std::uint32_t index, Time from) {
    if (!repeats(index)) return;
    const Time gap = gap_before_fault(world_.scenario(), world_.run_draws(), index, strikes_[index]++);
    world_.at(from + gap, world_timer(WorldTimer::Fault, index, kNone));
  }

  void strike(const Fault& fault, WorkerId worker, std::int64_t message) {
    if (fault.disconnect) return supervisor_.disconnect(worker, *fault.disconnect);
    const Signal signal = fault.signal.value_or(Signal::Kill);
    if (fault.target != Target::Child)
      return supervisor_.signal(worker, signal, fault.target, Reason::Fault, fault.grace);
    const std::uint32_t slot = slot_of(worker, message);
    if (slot != kNone || message == 0) supervisor_.signal_child(worker, slot == kNone ? 0 : slot, signal);
  }

  /// Message 0 is any.
  [[nodiscard]] std::uint32_t slot_of(WorkerId worker, std::int64_t message) const {
    for (std::uint32_t slot = 0; slot < world_.spec(worker).concurrency; ++slot) {
      const Delivery* const delivery = world_.delivery_in(worker, slot);
      if (delivery != nullptr && (message == 0 || delivery->job().number == message)) return slot;
    }
    return kNone;
  }

  [[nodiscard]] WorkerId runner_of(std::int64_t message) const {
    for (const WorkerSpec& worker : world_.layout().workers()) {
      if (slot_of(worker.id, message) != kNone) return worker.id;
    }
    return kNone;
  }

  World& world_;
  bool has_points_ = false;
  Supervisor<World>& supervisor_;
  const std::vector<Fault>& faults_;
  std::vector<std::uint64_t> strikes_;
};

}  // namespace acksim
