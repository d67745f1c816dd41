#pragma once

#include <memory>

#include "app/python/binding.hpp"
#include "study/report/page.hpp"
#include "study/text/fields.hpp"

namespace acksim::python {

using Paths = std::vector<std::filesystem::path>;

/// What a command found, for Python to render when it is asked to.
struct Findings {
  std::function<std::string(text::Format)> render;
  Paths inputs;
  bool ok = true;
  std::vector<std::string> notes;
  std::function<report::Page(Interrupt)> page;  // Unset where the command has no --report.
};

/// Does a command's work without the GIL, and keeps its data for the renderers to share.
template <class Work>
auto shared_outcome(Work work) {
  auto data = computed(std::move(work));
  return std::make_shared<const decltype(data)>(std::move(data));
}

/// `render` is the one that stands beside the type of the data.
template <class Data>
Findings findings_of(std::shared_ptr<const Data> data, Paths inputs, bool ok = true) {
  return {[data = std::move(data)](text::Format format) { return render(*data, format); }, std::move(inputs),
          ok};
}

}  // namespace acksim::python
