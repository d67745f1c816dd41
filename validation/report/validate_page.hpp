#pragma once

#include <atomic>
#include <span>

#include "study/report/page.hpp"
#include "validation/compare/runs/validation.hpp"

namespace acksim::validation {

/// The prediction over the measurements. Of several validations it lists all, and shows a few in full:
/// first those that do not agree.
report::Page validate_page(std::span<const Validation> validations,
                           const std::atomic<bool>* interrupt = nullptr);

}  // namespace acksim::validation
