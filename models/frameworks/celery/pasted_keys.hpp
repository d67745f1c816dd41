#pragma once

#include <string>
#include <string_view>

#include "models/reading/pasted.hpp"

// Celery's real keys that are not modelled, and when each would change an outcome.
namespace acksim::celery {

const reading::PastedTable& pasted_options();
const reading::PastedTable& pasted_settings();
const reading::PastedTable& pasted_transport_options();
const reading::PastedTable& pasted_flags();
const reading::PastedTable& pasted_environment();

/// "redis://" for a result backend's address, without what may hold a password. "disabled" for none.
std::string backend_scheme(std::string_view address);

/// The setting of this name in a worker's table, if it is there.
const Value* setting_of(const Value& worker, std::string_view key);

/// Whether a task retries or publishes others.
bool publishes_from_tasks(const Description& description, std::uint32_t group);

}  // namespace acksim::celery
