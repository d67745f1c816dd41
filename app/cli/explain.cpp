#include "study/explain/explain.hpp"

#include "app/cli/commands.hpp"
#include "app/cli/common_options.hpp"
#include "study/explain/render.hpp"
#include "validation/report/real_story.hpp"

namespace acksim::cli {
namespace {

class ExplainCommand final : public Command {
 public:
  Usage usage() override {
    return {
        "explain",
        "Why did it happen? One message's story, with the setting behind each step. In place of a scenario "
        "it takes a real trace",
        common_.around({
            {"--message", "N",
             "The message to explain; without it, the lost, duplicated, looping and slowest ones", &message_,
             1},
            {"--id", "TASK_ID", "Of a real trace: the message whose task id is or begins with this", &id_},
            {"--case", "NAME", "Only this case or cell, by its name or its number", &options_.case_name},
            {"--replication", "N", "The replication to explain; without it, the most eventful",
             &options_.replication, 1},
        }),
        {"acksim explain profile-a", "acksim explain prefetch-matrix --case 3 --message 30",
         "acksim explain events.jsonl --id 3f2a9c"}};
  }

  Status execute(Console& console) override {
    if (message_) options_.messages = {*message_};
    if (validation::names_measurements(common_.scenario())) return explain_trace(console);
    if (id_) throw InputError{{"--id"}, "only the messages of a real trace have task ids", "use --message N"};
    options_.interrupt = console.interrupt();
    const std::vector<Explanation> explanations = explain_messages(common_.load(console), options_);
    if (!console.interrupted()) console.print(render(explanations, common_.format()));
    return Status::Done;
  }

 private:
  Status explain_trace(Console& console) {
    if (!common_.overrides().empty() || common_.seed() || common_.replications())
      throw InputError{{common_.scenario()},
                       "a real trace is told as it was recorded",
                       "leave out --set, --seed and --replications"};
    const std::filesystem::path file = common_.scenario();
    Console::refuse_to_print_into(file);
    validation::StoryOptions options{options_.messages, {}, options_.replication, options_.case_name};
    if (id_) options.ids = {*id_};
    const validation::Measurements trace = validation::read_measurements({&file, 1}, {}, console.interrupt());
    console.print(render(tell_stories(trace, options), common_.format()));
    return Status::Done;
  }

  CommonOptions common_;
  std::optional<std::string> id_;
  std::optional<std::int64_t> message_;
  ExplainOptions options_;
};

}  // namespace

std::unique_ptr<Command> explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace acksim::cli
