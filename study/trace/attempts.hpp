#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "study/trace/observer.hpp"
#include "study/trace/serial_map.hpp"

namespace acksim {

/// One row of the attempts table, predicted or measured. A time that is `kNever` is an empty field.
struct Attempt {
  std::uint32_t message = 0;
  TaskId task = 0;
  QueueId queue = kNone;
  WorkerId worker = kNone;
  std::uint32_t retries = 0;
  bool redelivered = false;
  Outcome outcome = Outcome::Pending;
  Fate fate = Fate::Unfinished;  // Of the message.
  Time published = kNever;
  Time started = kNever;
  Time committed = kNever;
  Time finished = kNever;
  std::uint32_t parent = 0;  // The message that published this one, if any.
};

/// Turns facts into attempts. It hands over each message's rows as soon as the message is settled, so its
/// memory follows the backlog and not the length of the run.
class AttemptRecorder final : public Observer {
 public:
  using Sink = std::function<void(std::span<const Attempt>)>;

  explicit AttemptRecorder(Sink sink) : sink_(std::move(sink)) {}
  void note(const Fact& fact) override;
  [[nodiscard]] Interest interest() const override;

 private:
  Sink sink_;
  SerialMap<std::vector<Attempt>> open_;
};

}  // namespace acksim
