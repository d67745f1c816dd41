#include "models/scenario/examples.hpp"

#include <algorithm>
#include <vector>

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

}  // namespace acksim
