#include "models/contract/knobs.hpp"

#include "models/frameworks/amqp/kind.hpp"
#include "models/frameworks/amqp/settings.hpp"

namespace acksim::amqp {
namespace {

class Knobs final : public FrameworkKnobs {
 public:
  void add_to(KnobList& list, const std::vector<std::uint32_t>& groups) const override {
    using enum Purpose;
    for (const std::uint32_t group : groups) {
      const auto add = [&](Knob knob) { list.add({KnobOwner::Table::Group, group}, std::move(knob)); };
      const auto& settings = list.description.scenario.groups[group].models.get<Settings>();
      if (const Time limit = settings.recovery.time_limit; limit != kNever) {
        add({.purpose = settings.recovery.time_limit_exits ? HardTimeLimit : SoftTimeLimit,
             .key = "time_limit",
             .value = limit});
      }
      add({Restart, "reconnect_after", settings.reconnect_after,
           settings.reconnect_after == kNever ? kDefaultRestartDelay : settings.reconnect_after});
      add({Blocking, "blocking", list.description.groups[group].is_blocking, false,
           "The work must move off the connection's thread."});
      if (settings.poll != kNever) continue;
      add({.purpose = Window,
           .key = "prefetch",
           .value = settings.prefetch,
           .safe = 1,
           .candidates = whole_numbers(16, {20, 30, 50, 100, 0})});
      add({.purpose = AckTiming,
           .key = "ack",
           .value = name_of(settings.ack),
           .safe = "late",
           .candidates = {"late", "early", "auto"}});
      add({AckBatch, "ack_batch", settings.ack_batch, 1});
    }
  }
};

}  // namespace

const FrameworkKnobs& Kind::knobs() const {
  static const Knobs kKnobs;
  return kKnobs;
}

}  // namespace acksim::amqp
