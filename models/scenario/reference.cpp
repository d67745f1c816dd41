#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/scenario/declarations.hpp"
#include "models/scenario/schema.hpp"

namespace acksim {
namespace {

constexpr const char* kPreface = R"(# Scenario reference

Every key of a scenario file. [Writing a scenario](scenarios.md) explains the syntax of times, distributions,
stages of arrivals, sample files, `[[cases]]`, `[sweep]` and `[expect]`.

This page is the output of `acksim schema --reference`, which makes it from the declarations in the source.
)";

std::string listed_as_code(std::string_view words, std::string_view between) {
  return fmt::format("`{}`", fmt::join(reading::split_words(words), fmt::format("`{}`", between)));
}

std::string pasted_rows(const reading::PastedTable& table) {
  std::string text = "| Key | Accepted with | Otherwise |\n|---|---|---|\n";
  for (const reading::PastedKeys& keys : table.rows()) {
    const std::string harmless = keys.harmless == "*"    ? "any value"
                                 : keys.harmless.empty() ? "no value"
                                                         : listed_as_code(keys.harmless, " or ");
    const std::string_view when = keys.matters_if != nullptr ? keys.matters_if->words : "";
    text += fmt::format("| {} | {}{}{} | {} |\n", listed_as_code(keys.names, ", "), harmless,
                        when.empty() ? "" : "; any value unless ", when, keys.fix);
  }
  return text;
}

std::string default_words(const reading::Section& section, const reading::Field& field) {
  if (field.is_required) return "required";
  if (!field.original.empty()) return fmt::format("same as `{}`", field.original);
  if (const reading::Written value = section.plain_default(field))
    return fmt::format("`{}`", to_inline_toml(*value));
  return std::string{field.default_words};
}

std::string only_words(const ModelKind* owner) {
  return owner != nullptr ? fmt::format(" Only for {}.", owner->name()) : "";
}

void describe_pasted(const reading::Section& section, std::string& text) {
  const auto add = [&](const reading::PastedTable* table) {
    if (table != nullptr) text += fmt::format("\n### In `{}`\n\n{}", table->name(), pasted_rows(*table));
  };
  add(section.pasted());
  for (const reading::Field& field : section.fields()) {
    add(field.pasted);
    if (field.section != nullptr) describe_pasted(*field.section, text);
  }
}

void describe_section(const reading::Section& section, const std::string& prefix, std::string& text) {
  text += "| Key | Value | Default | Meaning |\n|---|---|---|---|\n";
  for (const reading::Field& field : section.fields()) {
    if (field.nesting != reading::Nesting::None) continue;
    text += fmt::format("| `{}` | {} | {} | {}{} |\n", field.key, field.shape().words,
                        default_words(section, field), field.help, only_words(field.owner));
  }
  for (const reading::Field& field : section.fields()) {
    if (field.section == nullptr) continue;
    const std::string path =
        fmt::format("{}{}{}", prefix, field.key, field.nesting == reading::Nesting::ByName ? ".NAME" : "");
    const std::string heading = field.nesting == reading::Nesting::List ? "[" + path + "]" : path;
    const std::string_view help = field.nesting == reading::Nesting::None ? "As a table." : field.help;
    text += fmt::format("\n{} `[{}]`\n\n{}{}\n\n", prefix.empty() ? "##" : "###", heading, help,
                        only_words(field.owner));
    describe_section(*field.section, path + '.', text);
  }
}

}  // namespace

std::string scenario_reference() {
  std::string text = fmt::format("{}\n## Top level\n\n", kPreface);
  describe_section(reading::scenario_section(), "", text);
  text +=
      "\n## Other real settings\n\nThese are not modelled. They may be pasted where they cannot change the "
      "outcome, and are refused by name\notherwise. A `*` stands for any ending.\n";
  describe_pasted(reading::scenario_section(), text);
  return text;
}

}  // namespace acksim
