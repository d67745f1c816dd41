#pragma once

#include <string_view>

#include "validation/import/source.hpp"
#include "validation/import/traces/draft.hpp"

// The readers of tables.
namespace acksim::validation {

bool has_table_header(std::string_view text);
/// Returns another order of day and month, if a late date shows that it must be read again with that.
std::optional<DateOrder> read_table(const Source& source, const ReadOptions& options, DateOrder order,
                                    Draft& draft);

/// The events.csv of a recording. It adds to runs that are already there.
void read_run_events(const Source& source, Measurements& measurements);

}  // namespace acksim::validation
