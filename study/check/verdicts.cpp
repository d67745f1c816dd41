#include "study/check/verdicts.hpp"

#include <algorithm>

#include "study/check/fault_kinds.hpp"

namespace acksim::check {
namespace {

bool needs(const Combination& combination, std::optional<FaultKind> kind) {
  return kind && std::ranges::count(combination, *kind) > 0;
}

std::string_view exception_to_no_loss(const CheckReport& report, FaultKind kind) {
  const auto loses = [&](LostBy by) {
    return std::ranges::any_of(report.tolerated, [&](const ToleratedLoss& loss) {
      return loss.by == by && std::ranges::any_of(loss.violation.combinations,
                                                  [&](const Combination& each) { return needs(each, kind); });
    });
  };
  if (kind == FaultKind::ConnectionLost && !report.unknown.empty()) return "unknown";
  if (loses(LostBy::Publisher))
    return loses(LostBy::Broker) ? "publisher, broker can lose" : "publisher can lose";
  if (loses(LostBy::Broker)) return "broker can lose";
  return loses(LostBy::Fetch) ? "unavoidable loss" : "";
}

}  // namespace

std::vector<Verdicts> verdicts_of(const Description& description, const CheckReport& report,
                                  bool ran_own_faults, const CheckOptions& options) {
  std::vector<Verdicts> rows(1);
  for (const FaultKind kind : kFaultKinds) {
    if (report.faults > 0 && options.tries(kind) && applies(kind, description, kNone))
      rows.push_back({.kind = kind});
  }
  if (ran_own_faults) rows.push_back({.kind = FaultKind::OwnFaults});
  for (Verdicts& row : rows) {
    if (row.kind) row.no_loss_but = exception_to_no_loss(report, *row.kind);
    for (const Violation& violation : report.violations) {
      auto& fewest = row.broken_by.at(static_cast<std::size_t>(violation.property));
      for (const Combination& combination : violation.combinations) {
        if (combination.empty() || needs(combination, row.kind))
          fewest = std::min(fewest.value_or(kUnlimited), std::ssize(combination));
      }
    }
  }
  return rows;
}

}  // namespace acksim::check
