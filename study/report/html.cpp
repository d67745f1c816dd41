#include <string_view>

#include <nlohmann/json.hpp>

#include "models/formats/input_error.hpp"
#include "study/report/page.hpp"
#include "study/text/fields.hpp"

namespace acksim::report {

/// Written by app/web/bundle.cmake; empty in a build without the page.
std::string_view bundled_page();

bool can_make_html() { return !bundled_page().empty(); }

void require_html() {
  if (can_make_html()) return;
  throw InputError{"this acksim was built without Node, so it cannot make HTML reports",
                   "build with ./dev build, or install a package; run --timeline works without"};
}

std::string to_html(const Page& page) {
  require_html();
  constexpr std::string_view kPlace = "<!-- page -->";
  const std::string_view frame = bundled_page();
  const std::size_t place = frame.find(kPlace);
  std::string html{frame.substr(0, place)};
  html += R"(<script type="application/json" id="page">)";
  // Without a "<", no name can end the script element.
  for (const char letter : text::json_dump(to_json(page))) {
    if (letter == '<') {
      html += "\\u003c";
    } else {
      html += letter;
    }
  }
  return html.append("</script>").append(frame.substr(place + kPlace.size()));
}

}  // namespace acksim::report
