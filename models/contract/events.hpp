#pragma once

#include <concepts>

#include "models/protocol/records.hpp"
#include "sim/packed_variant.hpp"

// An event is a small struct. Each model lists its own in `Events`, and has a `handle` for every one. An
// event that comes with nearly every message says `kIsFrequent`, which keeps its handler in the event loop.
namespace acksim {

template <class Model, class Event>
concept Handles = boost::mp11::mp_contains<typename Model::Events, Event>::value;

template <class Event>
concept FrequentEvent = Event::kIsFrequent;

/// One that comes again and again, whether or not there is work. Its handler also has
/// `can_move_a_message(port, event)`, so that a run ends when only idle ones are left.
template <class Event>
concept PeriodicEvent = Event::kIsPeriodic;

/// Timers are never cancelled. One about a delivery goes stale when the delivery gets another, or ends.
template <class Event>
concept DeliveryTimer = requires(Event event) {
  { event.delivery } -> std::convertible_to<Delivery*>;
  { event.timer } -> std::convertible_to<Stamp>;
};

bool is_stale(DeliveryTimer auto event) { return event.delivery->timer != event.timer; }

template <class Event>
  requires requires(Event event) { event.worker; } || requires(Event event) { event.delivery; }
WorkerId worker_of(Event event) {
  if constexpr (requires { event.worker; }) {
    return event.worker;
  } else {
    return event.delivery->worker;
  }
}

/// A step in the life of one worker or of its connection.
template <class Event>
concept WorkerEvent = requires(Event event) { worker_of(event); };

// What a broker sends to a worker.

struct Deliver {
  static constexpr bool kIsFrequent = true;
  Delivery* delivery;
};

struct WindowGranted {
  WorkerId worker;
  Stamp connection;
};

struct ConnectionClosed {
  WorkerId worker;
  Stamp connection;
  Reason reason;
};

using FramesToWorkers = TypeList<Deliver, WindowGranted, ConnectionClosed>;

}  // namespace acksim
