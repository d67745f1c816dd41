#include <atomic>
#include <chrono>
#include <csignal>
#include <new>

#include "app/cli/arguments.hpp"
#include "app/cli/commands.hpp"
#include "app/cli/stated_options.hpp"

namespace acksim::cli {
namespace {

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): a signal handler can reach nothing else.
std::atomic<bool> interrupted{false};
std::atomic<std::chrono::steady_clock::time_point> first_interrupt;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

/// Asks the work to stop. Asked again a second later, it ends the process; tools that signal a process and
/// then its group ask twice at once.
void interrupt(int signal) {
  const auto now = std::chrono::steady_clock::now();
  if (!interrupted.exchange(true)) {
    first_interrupt = now;
  } else if (now - first_interrupt.load() > std::chrono::seconds{1}) {
    static_cast<void>(std::signal(signal, SIG_DFL));
    static_cast<void>(std::raise(signal));
  }
}

/// A request to stop raises the flag, and a write that cannot succeed fails instead of killing.
void handle_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (signal == SIGHUP && action.sa_handler == SIG_IGN) continue;  // Under nohup.
    action.sa_handler = signal == SIGPIPE || signal == SIGXFSZ ? SIG_IGN : interrupt;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

Status dispatch(const std::vector<std::string>& arguments, Console& console) {
  try {
    const auto commands = all_commands();
    const Request request = parse_arguments(arguments, commands);
    if (request.command != nullptr) {
      console.keep_options(stated_options(request.command->usage()));
      return request.command->execute(console);
    }
    console.print(request.answer);
    return Status::Done;
  } catch (const std::bad_alloc&) {
    console.error("out of memory\n  fix: simulate fewer messages, or use fewer --jobs");
  } catch (const std::exception& error) {
    console.error(error.what());
  }
  return Status::BadInput;
}

Status run_program(const std::vector<std::string>& arguments) {
  handle_signals();
  Console console{&interrupted};
  const Status status = dispatch(arguments, console);
  if (!console.interrupted()) return status;
  console.error("interrupted");
  return Status::Interrupted;
}

}  // namespace
}  // namespace acksim::cli

int main(int argc, char** argv) {
  return static_cast<int>(acksim::cli::run_program({argv + 1, argv + argc}));
}
