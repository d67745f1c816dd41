#include <fmt/format.h>

#include "study/explain/step_writer.hpp"
#include "study/text/words.hpp"

namespace acksim::explain {
namespace {

class WorkerSteps : StepWriter {
 public:
  explicit WorkerSteps(const StepWriter& writer) : StepWriter(writer) {}

  void tell() {
    using enum FactKind;
    switch (fact().kind) {
      case Signalled:
        return say(signalled(),
                   fact().reason == Reason::OutOfMemory ? wording_.setting(fact().reason, fact()) : "");
      case ShuttingDown: return shutting_down();
      case WorkerExited:
        if (recorded().last_signal.signal == Signal::Kill && recorded().last_signal.time == fact().time)
          return;
        return say(worker() + " exits.", "");
      default: return disconnected();
    }
  }

 private:
  [[nodiscard]] std::string signalled() const {
    const bool child = fact().target == Target::Child;
    if (fact().reason == Reason::Crash) {
      if (wording_.group_of(fact().worker).concurrency > 1)
        return fmt::format("A task crashes {}.", worker());
      return fmt::format("Message {} crashes {}.", recorded().behind, worker());
    }
    const std::string who = child ? fmt::format("The child of {} that runs it", worker()) : worker();
    std::string cause;
    if (fact().reason == Reason::GraceOver) cause = ": its grace period is over";
    if (fact().reason == Reason::OutOfMemory || fact().reason == Reason::ExitAtTimeLimit)
      cause = fmt::format(": {}", because());
    if (fact().reason == Reason::Deploy) cause = " from a deploy";
    if (fact().reason == Reason::Eviction)
      cause = fact().signal == Signal::Kill ? ": its node is gone" : ": its node is to go";
    if (fact().reason == Reason::Autoscaler) cause = " from the autoscaler";
    switch (fact().signal) {
      case Signal::Kill: return fmt::format("{} is killed{}.", who, cause);
      case Signal::Stop: return who + " is frozen by STOP.";
      case Signal::Cont: return who + " resumes.";
      default:
        return fmt::format(
            "{} gets {}{}{}.", who, name_of(fact().signal), cause,
            fact().target == Target::Group && worker_rules().has_children ? ", and so do its children" : "");
    }
  }

  void shutting_down() {
    switch (fact().reason) {
      case Reason::WarmShutdown:
        return say(fmt::format("{} begins a warm shutdown: {}{}.", worker(),
                               worker_rules().runs_all_it_holds
                                   ? "it runs all that it has been sent"
                                   : "it finishes what is running, starts nothing new",
                               worker_rules().has_own_loop ? ", and sends no ack until the very end" : ""));
      case Reason::SoftShutdown:
        return say(worker() + " begins a soft shutdown: it waits, then ends what is still running.");
      case Reason::ColdShutdown: return say(worker() + " begins a cold shutdown.");
      default: return say(fmt::format("{} begins to shut down, because {}.", worker(), because()), "");
    }
  }

  void disconnected() {
    if (fact().reason == Reason::BrokerDown)
      return say(fmt::format("{} goes down, and {} loses its connection.", broker(), worker()), "");
    if (!broker_rules().notices_deaths && fact().reason != Reason::ConnectionCut) return;
    switch (fact().reason) {
      case Reason::SocketClosed: return;
      case Reason::ChannelClosed: return say(worker() + " closes its channel.");
      case Reason::ConnectionCut: return say(fmt::format("The connection of {} is cut.", worker()));
      default: return say(fmt::format("The broker cuts {} off, because {}.", worker(), because()));
    }
  }
};

}  // namespace

void tell_of_worker(const StepWriter& writer) { WorkerSteps{writer}.tell(); }

}  // namespace acksim::explain
