#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace acksim {

/// Where a piece of input came from.
struct Origin {
  std::string file;       // Or the option that gave it: "--set workers.w.count=0". May be empty.
  std::int64_t line = 0;  // From 1; 0 where there is none.
};

/// Bad input of any kind. `what()` is "FILE:LINE: CAUSE\n  fix: FIX", less the parts that are empty.
class InputError : public std::runtime_error {
 public:
  InputError(Origin origin, std::string cause, std::string fix);
  /// For input that has no place, or whose place the caller adds with `at`.
  InputError(std::string cause, std::string fix);
  /// Several at once. `what()` tells them all, and the other members tell the first.
  explicit InputError(const std::vector<InputError>& all);

  [[nodiscard]] InputError at(Origin origin) const;

  [[nodiscard]] const std::string& file() const { return origin_.file; }
  [[nodiscard]] std::int64_t line() const { return origin_.line; }
  [[nodiscard]] const std::string& cause() const { return cause_; }
  [[nodiscard]] const std::string& fix() const { return fix_; }
  /// The errors after the first.
  [[nodiscard]] const std::vector<InputError>& others() const { return others_; }

 private:
  Origin origin_;
  std::string cause_;
  std::string fix_;
  std::vector<InputError> others_;
};

/// Users' text for a message: in quotes, cut short if long, with control characters escaped.
std::string excerpt(std::string_view text);

}  // namespace acksim
