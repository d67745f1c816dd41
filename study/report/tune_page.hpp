#pragma once

#include <atomic>
#include <span>

#include "study/report/page.hpp"
#include "study/tune/tune.hpp"

namespace acksim::report {

/// For each cell that was tuned: the answer, the front, the settings to paste, and the answer's timeline.
Page tune_page(const Document& document, std::span<const Tuning> tunings,
               const std::atomic<bool>* interrupt = nullptr);

}  // namespace acksim::report
