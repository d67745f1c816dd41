#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "models/reading/forms.hpp"

namespace acksim::reading {

void read(form::Amount form, const Input& input, Amount& amount) {
  amount.is_percent = input->is(Value::Kind::Text);
  if (!amount.is_percent) {
    if (!input->is_number() || input->number() != std::floor(input->number()))
      input.mismatch(shape(form).words, R"(write 1, or "25%")");
    return read(form::Whole{}, input, amount.value);
  }
  const std::string_view text = input->text();
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), amount.value);
  if (error != std::errc{} || text.substr(static_cast<std::size_t>(rest - text.data())) != "%" ||
      amount.value < 0 || amount.value > form::kBillion)
    input.mismatch(shape(form).words, R"(write 1, or "25%")");
}

Written write(form::Amount /*form*/, Amount amount, const Output& /*output*/) {
  return amount.is_percent ? Value{fmt::format("{}%", amount.value)} : Value{amount.value};
}

Shape shape(form::Amount /*form*/) {
  return {"a whole number or percentage",
          R"({"anyOf": [{"type": "integer", "minimum": 0}, {"type": "string", "pattern": "^[0-9]+%$"}]})"};
}

}  // namespace acksim::reading
