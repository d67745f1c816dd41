#include "study/explain/explain.hpp"

#include "app/cli/commands.hpp"
#include "app/cli/common_options.hpp"
#include "study/explain/render.hpp"

namespace acksim::cli {
namespace {

class ExplainCommand final : public Command {
 public:
  Usage usage() override {
    return {"explain",
            "Why did it happen? One message's story, with the setting behind each step",
            common_.around({
                {"--message", "N",
                 "The message to explain; without it, the lost, duplicated, looping and slowest ones",
                 &message_, 1},
                {"--case", "NAME", "Only this case or cell, by its name or its number", &options_.case_name},
                {"--replication", "N", "The replication to explain; without it, the most eventful",
                 &options_.replication, 1},
            }),
            {"acksim explain profile-a", "acksim explain prefetch-matrix --case 3 --message 30"}};
  }

  Status execute(Console& console) override {
    if (message_) options_.messages = {*message_};
    options_.interrupt = console.interrupt();
    const std::vector<Explanation> explanations = explain_messages(common_.load(console), options_);
    if (!console.interrupted()) console.print(render(explanations, common_.format()));
    return Status::Done;
  }

 private:
  CommonOptions common_;
  std::optional<std::int64_t> message_;
  ExplainOptions options_;
};

}  // namespace

std::unique_ptr<Command> explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace acksim::cli
