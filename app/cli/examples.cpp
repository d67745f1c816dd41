#include "models/scenario/examples.hpp"

#include <filesystem>

#include "app/cli/commands.hpp"
#include "models/formats/input_error.hpp"
#include "study/text/output.hpp"
#include "study/text/table.hpp"

namespace acksim::cli {
namespace {

class ExamplesCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "examples",
            .summary = "What can I start from? Lists the bundled scenarios, or prints one",
            .options = {{"NAME", "", "The example to print", &name_},
                        {"-o,--output", "FILE.toml", "Write it to this new file instead", &output_}},
            .examples = {"acksim examples", "acksim examples profile-a --output mine.toml"}};
  }

  Status execute(Console& console) override {
    if (!name_ && output_)
      throw InputError("--output needs the name of an example", "list them with acksim examples");
    if (!name_) {
      console.print(list());
    } else if (!output_) {
      console.print(example_called(*name_).text);
    } else {
      // A file of that name is most likely an earlier copy, with the user's changes in it.
      std::error_code unknown;
      if (std::filesystem::is_regular_file(*output_, unknown)) {
        throw InputError({*output_}, "the file exists already", "choose another name, or remove it first");
      }
      write_file(*output_, example_called(*name_).text, {});
    }
    return Status::Done;
  }

 private:
  static std::string list() {
    text::Table table{{{"Name", text::Align::Left}, {"Title", text::Align::Left}}};
    for (const Example& example : examples()) table.add_row({std::string{example.name}, title_of(example)});
    return table.render() + "\nRun one with acksim run NAME, or read it with acksim examples NAME.\n";
  }

  std::optional<std::string> name_;
  std::optional<std::string> output_;
};

}  // namespace

std::unique_ptr<Command> examples_command() { return std::make_unique<ExamplesCommand>(); }

}  // namespace acksim::cli
