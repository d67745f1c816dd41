# cmake -DPAGE=report.html -DSOURCE=page.cpp -P embed.cmake
set(text "")
if(PAGE)
  file(READ ${PAGE} text)
endif()
file(WRITE ${SOURCE} "#include <string_view>
namespace acksim::report {
std::string_view bundled_page() {
  using namespace std::string_view_literals;
  return R\"acksim(${text})acksim\"sv;
}
}
")
