#pragma once

#include <atomic>
#include <span>

#include "study/check/check.hpp"
#include "study/report/page.hpp"

namespace acksim::report {

/// The verdicts of each case, and each counterexample as a timeline with its story and its remedy.
Page check_page(const std::string& title, std::span<const CheckReport> cases,
                const std::atomic<bool>* interrupt = nullptr);

}  // namespace acksim::report
