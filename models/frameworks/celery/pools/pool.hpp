#pragma once

#include <concepts>
#include <cstdint>
#include <variant>

#include "models/contract/events.hpp"
#include "models/frameworks/celery/pools/traits.hpp"
#include "models/frameworks/celery/requests.hpp"

namespace acksim::celery {

/// What an event in the pool does to the worker's loop.
enum class Wakes : std::uint8_t {
  Nothing,
  Loop,
  LoopIfBusy,   // It is a wake that changes nothing, so the pass is skipped unless work was left undone.
  Later,        // It is no wake, so what it leaves to the loop waits for the next.
  ByException,  // An exception from a task that ran inside the loop ends that.
};

/// Where a worker's tasks run. A pool decides when and in which slot a task starts, and how it can be
/// stopped. All else about the task it leaves to `Requests`. `Events` lists its own events, and it has a
/// `Wakes handle(port, event)` for each.
template <class Model, class Port>
concept Pool = std::constructible_from<Model, const WorkerSpec&, const App&, Requests&> &&
               requires(Model pool, Port port, Delivery delivery, std::uint32_t slot, Time time,
                        Reason reason, bool only_late_acks) {
                 typename Model::Events;
                 { Model::kTraits } -> std::convertible_to<PoolTraits>;
                 pool.reset();
                 pool.open(port, time);  // The worker has a new connection, and its timers count from then.

                 { pool.has_free_slot() } -> std::same_as<bool>;
                 pool.submit(port, delivery, time);  // The loop gets to it at that time.
                 pool.on_work_end(port, delivery);
                 pool.on_computing(port, delivery);
                 { pool.busy() } -> std::same_as<std::uint32_t>;     // Tasks submitted and not settled.
                 { pool.running() } -> std::same_as<std::uint32_t>;  // Those of them that have a slot.
                 { pool.size() } -> std::same_as<std::uint32_t>;
                 pool.resize(port, slot);
                 { pool.monopolised_since() } -> std::same_as<Time>;  // A task has the process to itself.
                 { pool.delivery_in(slot) } -> std::same_as<Delivery*>;

                 pool.begin_looks(time);  // The worker drains, and looks at the pool only now and then.
                 pool.kill_slot(port, slot, reason);
                 pool.lose_children(port, reason);  // A signal to the whole group has killed them.
                 pool.cancel(port, reason, only_late_acks);
                 pool.die(port, reason);
               };

/// Whichever of these pools a worker's settings name.
template <class... Pools>
class AnyPool {
 public:
  AnyPool(const WorkerSpec& spec, const App& app, Requests& requests)
      : pool_(make<Pools...>(spec, app, requests)) {}

  void reset() {
    with([](auto& pool) { pool.reset(); });
  }

  void open(auto port, Time origin) {
    static_assert((Pool<Pools, decltype(port)> && ...));
    with([&](auto& pool) { pool.open(port, origin); });
  }

  [[nodiscard]] bool has_free_slot() const {
    return with([](auto& pool) { return pool.has_free_slot(); });
  }
  [[nodiscard]] std::uint32_t busy() const {
    return with([](auto& pool) { return pool.busy(); });
  }
  [[nodiscard]] std::uint32_t running() const {
    return with([](auto& pool) { return pool.running(); });
  }
  [[nodiscard]] std::uint32_t size() const {
    return with([](auto& pool) { return pool.size(); });
  }
  [[nodiscard]] Time monopolised_since() const {
    return with([](auto& pool) { return pool.monopolised_since(); });
  }
  [[nodiscard]] Delivery* delivery_in(std::uint32_t slot) const {
    return with([&](auto& pool) { return pool.delivery_in(slot); });
  }

  void submit(auto port, Delivery& delivery, Time from) {
    with([&](auto& pool) { pool.submit(port, delivery, from); });
  }
  void on_work_end(auto port, Delivery& delivery) {
    with([&](auto& pool) { pool.on_work_end(port, delivery); });
  }
  void on_computing(auto port, Delivery& delivery) {
    with([&](auto& pool) { pool.on_computing(port, delivery); });
  }
  void resize(auto port, std::uint32_t size) {
    with([&](auto& pool) { pool.resize(port, size); });
  }
  void begin_looks(Time first) {
    with([&](auto& pool) { pool.begin_looks(first); });
  }
  void kill_slot(auto port, std::uint32_t slot, Reason reason) {
    with([&](auto& pool) { pool.kill_slot(port, slot, reason); });
  }
  void lose_children(auto port, Reason reason) {
    with([&](auto& pool) { pool.lose_children(port, reason); });
  }
  void cancel(auto port, Reason reason, bool only_late_acks) {
    with([&](auto& pool) { pool.cancel(port, reason, only_late_acks); });
  }
  void die(auto port, Reason reason) {
    with([&](auto& pool) { pool.die(port, reason); });
  }

  template <class Event>
  Wakes handle(auto port, Event event) {
    return with([&]<class Model>(Model& pool) {
      if constexpr (Handles<Model, Event>) return pool.handle(port, event);
      return Wakes::Nothing;
    });
  }

 private:
  template <class First, class... Others>
  static std::variant<Pools...> make(const WorkerSpec& spec, const App& app, Requests& requests) {
    if constexpr (sizeof...(Others) > 0) {
      if (app.pool->name != First::kTraits.name) return make<Others...>(spec, app, requests);
    }
    return std::variant<Pools...>{std::in_place_type<First>, spec, app, requests};
  }

  decltype(auto) with(auto act) { return visit(pool_, act); }
  [[nodiscard]] decltype(auto) with(auto act) const { return visit(pool_, act); }

  /// Only the default pool is inlined into the event loop.
  static decltype(auto) visit(auto& pool, auto act) {
    if (pool.index() == 0) [[likely]] {
      return act(*std::get_if<0>(&pool));
    }
    return visit_another(pool, act);
  }
  [[gnu::noinline]] static decltype(auto) visit_another(auto& pool, auto act) {
    return std::visit(act, pool);
  }

  std::variant<Pools...> pool_;
};

}  // namespace acksim::celery
