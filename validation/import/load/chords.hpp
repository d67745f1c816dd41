#pragma once

#include <vector>

#include "validation/import/load/traced_run.hpp"

namespace acksim::validation {

/// Who published whom. A parent that the trace lacks, does not name, or has only later, counts as none.
struct Kin {
  explicit Kin(const TracedRun& traced);

  /// Whether the child came once its parent's work was over.
  [[nodiscard]] bool follows_work(std::uint32_t child) const;

  const TracedRun& traced;
  MessageNumbers parent;                 // By number; 0 is none.
  std::vector<MessageNumbers> children;  // Likewise, each in order of arrival.
};

struct Chord {
  MessageNumbers header;   // In order of arrival.
  std::uint32_t body = 0;  // 0 if it never came.
  std::uint32_t poll = 0;  // The `celery.chord_unlock` that waited for it, if one did.
};

/// No event names a group. A body's parent is only the last of its header to finish, so the others are told
/// by having been published together with that one, and having finished before the body came.
std::vector<Chord> find_chords(const Kin& kin);

/// Adds the headers that are like an earlier one, but that a failure or the recording's end left without a
/// body.
void add_open_chords(const Kin& kin, std::vector<Chord>& chords);

}  // namespace acksim::validation
