#include "study/run/pairing.hpp"

#include <algorithm>
#include <unordered_map>

namespace acksim {

Pairing::Pairing(const CellResult& result, const Baseline& baseline, const std::atomic<bool>* interrupt)
    : baseline_(&baseline),
      interrupt_(interrupt),
      row_(result.metrics->names.size(), kNoSample),
      tally_(row_.size()) {
  const std::vector<MetricName>& mine = result.metrics->names;
  const std::vector<MetricName>& theirs = baseline.result.metrics->names;
  // The lists share a prefix, often all of them. Only the names after it need a look-up.
  shared_ = static_cast<std::size_t>(
      std::ranges::mismatch(mine, theirs, {}, &MetricName::name, &MetricName::name).in1 - mine.begin());
  std::unordered_map<std::string_view, std::size_t> places;
  for (std::size_t i = shared_; i < theirs.size(); ++i) places.emplace(theirs[i].name, i);
  for (std::size_t i = shared_; i < mine.size(); ++i) {
    if (const auto found = places.find(mine[i].name); found != places.end())
      moved_.emplace_back(i, found->second);
  }
}

void Pairing::add(std::int64_t replication, std::span<const double> mine) {
  const std::span<const double> theirs = baseline_row(replication);
  for (std::size_t i = 0; i < shared_; ++i) row_[i] = mine[i] - theirs[i];
  for (const auto& [here, there] : moved_) row_[here] = mine[here] - theirs[there];
  tally_.add(row_);
}

std::span<const double> Pairing::baseline_row(std::int64_t replication) {
  const CellResult& base = baseline_->result;
  const std::size_t width = base.metrics->names.size();
  const std::size_t offset = base.random ? static_cast<std::size_t>(replication - 1) * width : 0;
  if (offset < baseline_->rows.size()) return std::span{baseline_->rows}.subspan(offset, width);
  if (!rerun_) rerun_.emplace(base.cell.scenario, interrupt_);
  return rerun_->run(replication).values;
}

}  // namespace acksim
