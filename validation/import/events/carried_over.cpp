#include "validation/import/events/carried_over.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace acksim::validation {
namespace {

/// A queue and a worker's buffer both keep their order. So what a worker had ahead of everything that the
/// recording saw enter is older than the recording.
class Opening {
 public:
  explicit Opening(std::span<const TaskLabels> labels) : labels_(labels) {}

  void take(const TaskEvent& event) {
    began_ = std::min(began_, event.time);
    if (event.id == kNone) return;
    if (event.id != first_.id) {
      close_message();
      first_ = event;
    }
    if (event.step == Step::Sent && (event.retries == 0 || event.retries == kNone)) is_sent_ = true;
    if (event.step == Step::Received && receipt_.id == kNone) receipt_ = event;
    if (event.step == Step::Started && receipt_.id != kNone) keep_first({kNone, event.host}, event.time);
  }

  std::unordered_map<std::uint32_t, double> finish() {
    constexpr double kPlace = 1e-6;
    close_message();
    std::unordered_map<std::uint32_t, double> times;
    if (sent_tasks_.empty()) return times;
    std::erase_if(unsent_, [&](const TaskEvent& first) { return !is_ahead(first); });
    std::ranges::stable_sort(unsent_, {}, [](const TaskEvent& first) {
      return std::pair{first.step == Step::Received, first.time};
    });
    for (std::size_t place = 0; const TaskEvent& first : unsent_) {
      const double in_line = began_ - static_cast<double>(unsent_.size() - place++) * kPlace;
      times[first.id] =
          first.step == Step::Succeeded ? std::fmin(first.time - first.figure, in_line) : in_line;
    }
    return times;
  }

 private:
  using Line = std::pair<TaskId, std::uint32_t>;  // With a host. Its buffer if there is no task.

  void keep_first(Line line, double time) {
    double& first = firsts_.try_emplace(line, time).first->second;
    first = std::min(first, time);
  }

  void close_message() {
    if (first_.id == kNone) return;
    const TaskId task = labels_[first_.id].task;
    if (is_sent_) sent_tasks_.insert(task);
    if (is_sent_ && receipt_.id != kNone) keep_first({task, receipt_.host}, receipt_.time);
    if (!is_sent_) unsent_.push_back(first_);
    is_sent_ = false;
    receipt_ = {};
  }

  /// Of a message whose publish is not recorded.
  [[nodiscard]] bool is_ahead(const TaskEvent& first) const {
    if (first.step == Step::Succeeded) return first.time - first.figure <= began_;
    const TaskId task = first.step == Step::Received ? labels_[first.id].task : kNone;
    if (task != kNone && !sent_tasks_.contains(task)) return false;
    const auto others = firsts_.find({task, first.host});
    return others == firsts_.end() || first.time < others->second;
  }

  std::span<const TaskLabels> labels_;
  double began_ = HUGE_VAL;
  std::set<TaskId> sent_tasks_;
  std::map<Line, double> firsts_;  // When the first that was seen to enter a line left it.
  std::vector<TaskEvent> unsent_;  // The first event of each.

  // Of the message at hand.
  TaskEvent first_;
  TaskEvent receipt_;
  bool is_sent_ = false;
};

}  // namespace

std::unordered_map<std::uint32_t, double> find_carried_over(const std::deque<TaskEvent>& events,
                                                            std::span<const TaskLabels> labels) {
  Opening opening{labels};
  for (const TaskEvent& event : events) opening.take(event);
  return opening.finish();
}

}  // namespace acksim::validation
