#include "models/scenario/schema.hpp"

#include "app/cli/commands.hpp"

namespace acksim::cli {
namespace {

class SchemaCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "schema",
            .summary = "Which keys are there? Prints the JSON Schema of a scenario, for editors",
            .options = {{"--reference", "", "Print every key as a Markdown page instead", &reference_}},
            .examples = {"acksim schema > acksim.schema.json", "acksim schema --reference"}};
  }

  Status execute(Console& console) override {
    console.print(reference_ ? scenario_reference() : scenario_schema());
    return Status::Done;
  }

 private:
  bool reference_ = false;
};

}  // namespace

std::unique_ptr<Command> schema_command() { return std::make_unique<SchemaCommand>(); }

}  // namespace acksim::cli
