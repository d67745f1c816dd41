#pragma once

#include <vector>

#include "study/explain/narrator.hpp"
#include "study/explain/remarks.hpp"
#include "study/explain/wording.hpp"

namespace acksim::explain {

/// The messages whose stories `harm_remarks` would quote.
std::vector<std::uint32_t> harm_examples(const RunResult& result);

/// For each kind of harm, one remark for each of its largest causes, largest first. Where the narrator has
/// not followed a message to its end, the cause is told in general terms.
std::vector<Remark> harm_remarks(const RunResult& result, const Narrator& narrator, const Wording& wording);

}  // namespace acksim::explain
