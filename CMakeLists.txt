cmake_minimum_required(VERSION 3.25)
project(
  acksim
  VERSION 0.2.0
  DESCRIPTION "Predicts what a message broker and its workers will do"
  LANGUAGES CXX)

option(ACKSIM_TESTS "Build the C++ tests" ${PROJECT_IS_TOP_LEVEL})
option(ACKSIM_PYTHON "Build the Python package" OFF)
option(ACKSIM_SELF_CONTAINED "Compile fmt and toml++ in, so that packages run without them" OFF)
option(ACKSIM_UNITY "Compile each folder's sources as one, which shortens a full build" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# One compilation of the library serves the program and the Python module. With hidden symbols,
# position-independent code is as fast as any.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Without contraction, every compiler rounds the draws alike.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC's bug 105329 finds overlaps in std::string that are not there.
  add_compile_options($<$<CONFIG:Release>:-Wno-restrict>)
endif()

include(app/cmake/libraries.cmake)
include(app/cmake/sources.cmake)

if(EMSCRIPTEN)
  # What the playground never calls is not compiled.
  set(acksim_left_out "^(validation|study/(check|estimate|theory|tune))/" "^study/report/(check_page|tune_page|terminal)")
  # Boost 1.74 does not know that libc++ has dropped std::unary_function.
  add_compile_definitions(BOOST_NO_CXX98_FUNCTION_BASE)
  set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
endif()

include(app/cmake/library.cmake)
configure_file(app/cmake/version.hpp.in generated/acksim_version.hpp)
include(app/web/bundle.cmake)
file(GLOB_RECURSE examples CONFIGURE_DEPENDS scenarios/*.toml)
acksim_embed(acksim_examples.inc ${PROJECT_SOURCE_DIR}/scenarios ${examples})

if(EMSCRIPTEN)
  include(app/web/playground.cmake)
  return()
endif()

find_package(CLI11 REQUIRED)
add_executable(acksim)
acksim_add_folders(acksim app/cli)
target_link_libraries(acksim PRIVATE acksim_core CLI11::CLI11)
target_compile_options(acksim PRIVATE $<$<CONFIG:Release>:-O1>)

if(ACKSIM_PYTHON)
  include(app/python/module.cmake)
endif()

if(ACKSIM_TESTS)
  include(tests/tests.cmake)
endif()

if(NOT SKBUILD)
  include(app/cmake/install.cmake)
endif()
