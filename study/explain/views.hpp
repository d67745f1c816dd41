#pragma once

#include <string>

#include "study/explain/record.hpp"
#include "study/explain/wording.hpp"

namespace acksim::explain {

/// Where the broker has the message: "ready", "2 unacked", "ready, unacked"; empty if nowhere.
std::string copies_in_broker(const Views& views);

/// Puts the story's last views into words, and says where they disagree.
void compare_views(Story& story, const Record& record, const Wording& wording);

}  // namespace acksim::explain
