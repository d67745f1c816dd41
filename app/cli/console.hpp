#pragma once

#include <atomic>
#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace acksim::cli {

/// Where a command's words go: results to standard output, all else to standard error.
class Console {
 public:
  explicit Console(const std::atomic<bool>* interrupt);
  Console(const Console&) = delete;
  Console(Console&&) = delete;
  Console& operator=(const Console&) = delete;
  Console& operator=(Console&&) = delete;
  ~Console() { erase_bar(); }

  /// Results, as they are. Throws OutputError on a full disk or a closed pipe.
  void print(std::string_view text);

  /// Throws OutputError if the shell has pointed the results at this file.
  static void refuse_to_print_into(const std::filesystem::path& file);

  /// One sentence each, for standard error; it is labelled and wrapped here.
  void note(std::string_view sentence) { tell("note: ", sentence); }
  void warn(std::string_view sentence) { tell("warning: ", sentence); }
  void finding(std::string_view sentence) { tell("missed: ", sentence); }
  void error(std::string_view message);

  /// Moves the progress bar, which shows only on a terminal and only once the work has lasted a while.
  void progress(double done, double total, std::string_view things);

  /// The options that bear on the result, as they would be typed, for a report to state.
  void keep_options(std::vector<std::string> options) { options_ = std::move(options); }
  [[nodiscard]] const std::vector<std::string>& options() const { return options_; }

  /// Raised by Ctrl-C.
  [[nodiscard]] const std::atomic<bool>* interrupt() const { return interrupt_; }
  [[nodiscard]] bool interrupted() const { return interrupt_->load(); }

 private:
  using Clock = std::chrono::steady_clock;

  void tell(std::string_view label, std::string_view sentence);
  void erase_bar();

  const std::atomic<bool>* interrupt_;
  std::vector<std::string> options_;
  bool results_on_terminal_;
  bool messages_on_terminal_;
  bool bar_shows_ = false;
  Clock::time_point began_ = Clock::now();
  Clock::time_point next_bar_;
};

}  // namespace acksim::cli
