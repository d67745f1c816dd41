# Builds the report's page into acksim_core: a fresh bundle where `npm ci` has been run in this folder, or
# else the copy that an sdist carries, or else none, and then --report is refused. pip always gets the page.

set(web ${CMAKE_CURRENT_LIST_DIR})
set(page_source ${PROJECT_BINARY_DIR}/generated/bundled_page.cpp)
find_program(ACKSIM_NODE node)

# pip builds a git URL in a bare checkout, and hides what CMake prints unless the build fails.
if(SKBUILD AND NOT EXISTS ${web}/dist/report.html)
  find_program(ACKSIM_NPM npm)
  if(NOT ACKSIM_NODE OR NOT ACKSIM_NPM)
    message(FATAL_ERROR "Building acksim from a checkout needs Node 18.19 and npm, which bundle the page of --report. "
                        "Install them (apt-get install nodejs npm), or install acksim's sdist or wheel, which need neither.")
  endif()
  if(NOT EXISTS ${web}/node_modules/esbuild)
    execute_process(COMMAND ${ACKSIM_NPM} ci --include=dev WORKING_DIRECTORY ${web} COMMAND_ERROR_IS_FATAL ANY)
  endif()
endif()

# As a glob, so that the build notices a later install.
file(GLOB bundler CONFIGURE_DEPENDS ${web}/node_modules/esbuild/package.json)

if(ACKSIM_NODE AND bundler AND NOT EMSCRIPTEN)
  set(page ${PROJECT_BINARY_DIR}/generated/report.html)
  file(GLOB_RECURSE page_inputs CONFIGURE_DEPENDS ${web}/src/*)
  list(FILTER page_inputs EXCLUDE REGEX "/src/playground/[^/]*$")
  add_custom_command(
    OUTPUT ${page}
    COMMAND ${ACKSIM_NODE} ${web}/build.js report ${page}
    DEPENDS ${page_inputs} ${web}/build.js ${web}/package-lock.json ${PROJECT_SOURCE_DIR}/LICENSE
    COMMENT "Bundling the report's page"
    VERBATIM)
elseif(EXISTS ${web}/dist/report.html AND NOT EMSCRIPTEN)
  set(page ${web}/dist/report.html)
else()
  set(page "")
  message(STATUS "No report page: this build will refuse --report. ./dev build makes one that has it.")
endif()

add_custom_command(
  OUTPUT ${page_source}
  COMMAND ${CMAKE_COMMAND} -DPAGE=${page} -DSOURCE=${page_source} -P ${web}/embed.cmake
  DEPENDS ${page} ${web}/embed.cmake
  VERBATIM)
target_sources(acksim_core PRIVATE ${page_source})
set_source_files_properties(${page_source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
