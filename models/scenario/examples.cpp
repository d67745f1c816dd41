#include "models/scenario/examples.hpp"

#include <algorithm>
#include <vector>

#include "models/formats/suggest.hpp"
#include "models/formats/value.hpp"

namespace acksim {
namespace {

std::string_view without_extension(std::string_view name) {
  constexpr std::string_view kExtension = ".toml";
  return name.ends_with(kExtension) ? name.substr(0, name.size() - kExtension.size()) : name;
}

}  // namespace

std::span<const Example> examples() {
  static const std::vector<Example> kExamples = [] {
    std::vector<Example> all{
#include "acksim_examples.inc"
    };
    for (Example& example : all) example.name = without_extension(example.name);
    std::ranges::sort(all, {}, [](const Example& example) {
      return std::pair{example.name.find('/') != std::string_view::npos, example.name};
    });
    return all;
  }();
  return kExamples;
}

const Example* find_example(std::string_view name) {
  for (const Example& example : examples()) {
    const std::string_view last = example.name.substr(example.name.rfind('/') + 1);
    if (example.name == without_extension(name) || last == without_extension(name)) return &example;
  }
  return nullptr;
}

const Example& example_called(std::string_view name) {
  const Example* example = find_example(name);
  if (example == nullptr) throw InputError("no example is called " + excerpt(name), suggest_example(name));
  return *example;
}

std::string suggest_example(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Example& example : examples()) names.push_back(example.name);
  return nearest(name, names) ? suggest(name, names)
                              : "check the spelling; acksim examples lists the bundled scenarios";
}

std::string title_of(const Example& example) {
  const Value root = parse_toml(example.text, std::string{example.name});
  const Value* title = root.find("title");
  return title != nullptr ? to_text(*title) : "";
}

}  // namespace acksim
