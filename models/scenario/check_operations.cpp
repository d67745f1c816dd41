// Faults, deploys and autoscalers.
#include <algorithm>

#include <fmt/format.h>

#include "models/scenario/consistency.hpp"
#include "models/settings/spare_workers.hpp"

namespace acksim::reading {
namespace {

void check_fault_action(const Input& input, const Fault& fault) {
  const int actions =
      (fault.signal ? 1 : 0) + (fault.disconnect ? 1 : 0) + (fault.raise ? 1 : 0) + (fault.broker ? 1 : 0);
  if (actions != 1) {
    input.fail("a fault needs exactly one of signal, disconnect, raise and broker",
               actions == 0 ? R"(add signal = "KILL", for example)" : "make a fault of each");
  }
  if (!fault.signal && fault.target != Target::Group)
    input.fail_at({"target"}, "it applies only to a signal", "remove it");
  if (fault.message != 0 && fault.target != Target::Child) {
    input.fail_at({"message"}, "it picks a child",
                  R"(add target = "child", or write at = { message = 2, point = "after_commit" })");
  }
  if (fault.grace != kNever && !fault.notice && fault.signal != Signal::Term &&
      fault.signal != Signal::Quit) {
    input.fail_at({"grace"}, "it applies only to TERM and QUIT", "remove it");
  }
  const Point point = fault.at_point ? fault.at_point->point : Point::BeforeStart;
  if (fault.raise && point != Point::BeforeCommit && point != Point::AfterCommit) {
    input.fail_at({"raise"}, "an exception strikes only before or after a commit",
                  R"(write at = { message = 1, point = "after_commit" }, or use the task's failures)");
  }
}

void check_broker_fault(const Input& input, const Fault& fault) {
  for (const std::string_view key : {"worker", "workers", "share", "notice", "startup"}) {
    if (const auto value = input.find(key); value && !value->is_none())
      input.fail_at({key}, "a fault of the broker strikes no worker", "remove it");
  }
  if (fault.at_point) input.fail_at({"at"}, "a fault of the broker strikes at a time", R"(write at = "1m")");
  if (!fault.length) input.fail("for is missing", R"(say how long the broker is away: for = "30s")");
}

void settle_victim(const Input& input, Fault& fault) {
  const Scenario& scenario = input.scenario();
  const bool follows_message = fault.at_point || fault.message != 0;
  if (fault.share && fault.group == kNone && fault.worker == kNone && scenario.groups.size() == 1)
    fault.group = 0;
  if (fault.group != kNone && (fault.worker != kNone || follows_message)) {
    input.fail_at({input.has("workers") ? "workers" : "share"},
                  "it picks workers at random, and this fault names a worker or a message",
                  "keep one of the two");
  }
  if (fault.group != kNone) return;
  if (fault.share) input.fail_at({"share"}, "it is a share of a group", R"(say which: workers = "NAME")");
  if (fault.worker != kNone || follows_message) return;
  if (std::ranges::count(scenario.workers, false, &WorkerName::is_spare) != 1) {
    input.fail("worker is missing",
               R"(say which one it strikes: worker = "w1", or workers = "w" for any one of that group)");
  }
  fault.worker = 0;
}

void refuse_beside_direct_scaler(const Input& input, std::uint32_t index, std::string_view what,
                                 std::string_view fix) {
  const WorkerGroup& group = input.scenario().groups[index];
  if (!group.autoscale || group.autoscale->kind != ScalerKind::Direct) return;
  input.fail(
      fmt::format(R"({} starts new pods, and the autoscaler of {} has kind = "direct", on fixed machines)",
                  what, excerpt(group.name)),
      fix);
}

void settle_notice(const Input& input, Fault& fault, Time notice) {
  if (fault.signal != Signal::Kill || fault.target != Target::Group || fault.at_point) {
    input.fail_at({"notice"}, "it announces the death of whole workers, at a time",
                  "keep only worker or workers, share, at or every, grace and startup beside it");
  }
  const std::uint32_t group = input.scenario().group_struck_by(fault);
  refuse_beside_direct_scaler(input, group, "a notice", R"(use signal = "TERM" with grace instead)");
  const auto& scaler = input.scenario().groups[group].autoscale;
  if (scaler && !input.has("grace")) fault.grace = scaler->grace;
  fault.grace = std::min(fault.grace, notice);
  if (!fault.startup) fault.startup = scaler.value_or(Autoscaler{}).startup;
}

}  // namespace

void finish(const Input& input, ScalePolicy& policy) {
  if (policy.pods.has_value() == policy.percent.has_value())
    input.fail("a policy needs exactly one of pods and percent", R"(write { pods = 4, period = "1m" })");
}

void finish(const Input& input, Autoscaler& scaler) {
  if (scaler.min > scaler.max) input.fail_at({"min"}, "it is above max", "lower it, or raise max");
  if (scaler.kind == ScalerKind::Keda) return;
  for (const std::string_view key : {"activation", "sync", "tolerance", "scale_up", "scale_down"}) {
    if (input.has(key)) input.fail_at({key}, R"(it applies only to kind = "keda")", "remove it");
  }
}

void finish(const Input& input, Fault& fault) {
  if ((fault.at || fault.at_point) == fault.every.has_value()) {
    input.fail("a fault needs exactly one of at and every",
               fault.every ? "remove one of them" : R"(add at = "1s", for example)");
  }
  if (fault.every && fault.every->mean() < 0.001) {
    input.fail_at({"every"}, "the gap between faults must average 1 ms or more", "use a longer time");
  }
  if (fault.notice && !fault.signal && !fault.disconnect && !fault.raise && !fault.broker)
    fault.signal = Signal::Kill;
  check_fault_action(input, fault);
  if (fault.broker) return check_broker_fault(input, fault);
  if (fault.length) input.fail_at({"for"}, "it applies only with broker", "remove it");
  settle_victim(input, fault);
  if (fault.notice) return settle_notice(input, fault, *fault.notice);
  if (fault.startup) {
    input.fail_at({"startup"}, "it applies only with notice",
                  "remove it; a worker that was killed is back after its restart_after");
  }
}

void finish(const Input& input, Deploy& deploy) {
  if (!input.has("workers") && input.scenario().groups.size() != 1) {
    input.fail("workers is missing", R"(say which [workers.NAME] it replaces: workers = "NAME")");
  }
  if (deploy.batch) {
    for (const std::string_view key : {"max_surge", "max_unavailable", "available_after"}) {
      if (input.has(key))
        input.fail_at({key}, "batch restarts workers in place instead", "keep one of the two");
    }
    return;
  }
  refuse_beside_direct_scaler(input, deploy.group, "a rolling update", "add batch = 1, to restart in place");
  if (deploy.max_surge.value == 0 && deploy.max_unavailable.value == 0)
    input.fail_at({"max_unavailable"}, "Kubernetes refuses 0 when max_surge is 0 too", "raise one of them");
  if (deploy.max_unavailable.is_percent && deploy.max_unavailable.value > 100)
    input.fail_at({"max_unavailable"}, "Kubernetes refuses more than 100%", "lower it");
}

void settle_pods(const Input& root, Scenario& scenario) {
  for_each_named(root, "workers", scenario.groups, [&](const Input& input, std::uint32_t index) {
    WorkerGroup& group = scenario.groups[index];
    if (group.restart_after == kNever && group.restart_backoff.value_or(false)) {
      input.fail_at({"restart_backoff"}, "these workers never restart",
                    R"(add the time that one takes to boot: restart_after = "5s")");
    }
    if (group.restart_after != kNever && !group.restart_backoff && has_pods(scenario, index))
      group.restart_backoff = true;
  });
  add_spare_workers(scenario);
}

}  // namespace acksim::reading
