#pragma once

#include <cstdint>

#include "models/protocol/records.hpp"

namespace acksim {

enum class EventKind : std::uint8_t {
  // Frames to the broker. `who` is the worker.
  Subscribe,  // subject: the Subscription; stamp: the connection
  Qos,        // stamp: the new window
  Answer,     // subject: the tag; stamp: the ticket; code: the Answer
  Cancel,
  Close,  // code: the Reason

  // Frames to a worker. `who` is the worker, and `stamp` the connection.
  Deliver,  // subject: the Delivery
  QosOk,
  Closed,  // code: the Reason

  // Timers. `code` is of the owner's own enumeration.
  WorkStep,   // subject: the Delivery; stamp: its timer
  TaskTimer,  // A worker's, about a delivery. subject: the Delivery; stamp: its timer
  WorkerTimer,
  BrokerTimer,
  PublisherTimer,
  ResourceTimer,
  WorldTimer,
};

/// A frame on its way, or a timer. It fits two registers, which leaves 20 bits for `who`.
class Event {
 public:
  Event() = default;

  template <class Code = std::uint8_t>
  explicit Event(EventKind kind, std::uint32_t who = 0, Code code = {}, Stamp stamp = 0,
                 void* subject = nullptr)
      : bits_(static_cast<std::uint64_t>(kind) | static_cast<std::uint64_t>(code) << 4 |
              std::uint64_t{who} << 12 | std::uint64_t{stamp} << 32),
        subject_(static_cast<Opaque*>(subject)) {}

  [[nodiscard]] EventKind kind() const { return static_cast<EventKind>(bits_ & 0xf); }
  [[nodiscard]] std::uint32_t who() const { return static_cast<std::uint32_t>(bits_) >> 12; }
  [[nodiscard]] Stamp stamp() const { return static_cast<Stamp>(bits_ >> 32); }

  template <class Code>
  [[nodiscard]] Code code() const {
    return static_cast<Code>(bits_ >> 4 & 0xff);
  }

  template <class Subject>
  [[nodiscard]] Subject& subject() const {
    return *static_cast<Subject*>(static_cast<void*>(subject_));
  }

  /// With many workers, a delivery has left the processor's cache by the time that its work ends.
  void prefetch_delivery() const {
    const auto* const bytes = static_cast<const char*>(static_cast<const void*>(subject_));
    if (bytes == nullptr) return;
    __builtin_prefetch(bytes);
    __builtin_prefetch(bytes + sizeof(Delivery) / 2);
    __builtin_prefetch(bytes + sizeof(Delivery) - 1);
  }

  /// For a timer about a delivery: whether the delivery has moved on since.
  [[nodiscard]] bool is_stale() const { return subject<Delivery>().timer != stamp(); }

 private:
  struct Opaque;  // After a store through `void*`, the compiler would have to load every pointer again.

  std::uint64_t bits_ = 0;
  Opaque* subject_ = nullptr;
};

/// A new connection, with its qos and a consumer on each of the worker's queues.
struct Subscription {
  Time heartbeat{};
  std::uint32_t window = 0;  // 0 is no limit.
  bool is_window_shared = false;
  bool auto_ack = false;
  bool requeues_by_nack = false;     // Otherwise by basic.reject.
  bool has_transient_queue = false;  // It declares one that is neither durable nor exclusive.
  Time opened{};                     // The phase of the broker's checks.
};

/// What the broker can tell from a client's socket.
struct Silence {
  Time since = kNever;  // When the client last served it; kNever while it does.
  Time last_frame = -kNever;
};

/// How long Celery listens for its peers before it consumes.
inline constexpr Time kMingle = 1s;

/// How Celery's loop meets its broker.
struct Transport {
  bool is_pulled = false;     // The loop fetches each message, and keeps the window itself.
  Time loop_delay{};          // From ready until the loop begins.
  bool exits_slowly = false;  // After a warm shutdown.
  Time round_trip{};
  bool has_quorum_queue = false;  // Among all the queues of the app, not only the worker's.
};

}  // namespace acksim
