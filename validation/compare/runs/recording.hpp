#pragma once

#include "models/scenario/document.hpp"

namespace acksim::validation {

/// The scenario of a lab recording in the first format, with what that format left unsaid because it was then
/// the default: workers tick in step, and deploys restart them in place. Any other scenario stays as it is.
Document as_recorded(Document scenario);

}  // namespace acksim::validation
