#pragma once

#include "models/formats/input_error.hpp"

namespace acksim {

/// Bad input whose values are each well formed, but do not go together.
class ConflictError : public InputError {
 public:
  explicit ConflictError(const InputError& error) : InputError(error) {}
};

/// Runs a check across several values. What it refuses is a ConflictError.
void check_for_conflict(const auto& check) {
  try {
    check();
  } catch (const InputError& error) {
    throw ConflictError{error};
  }
}

}  // namespace acksim
