cmake_minimum_required(VERSION 3.25)
project(acksim VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Boost 1.74 REQUIRED CONFIG)
find_package(Eigen3 REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)

# Without contraction, every compiler rounds the draws alike.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS sim/*.cpp models/*.cpp study/*.cpp validation/*.cpp)
add_library(acksim_core STATIC ${library_sources})
target_include_directories(acksim_core PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(acksim_core PUBLIC Boost::headers Eigen3::Eigen fmt::fmt nlohmann_json::nlohmann_json
                                         tomlplusplus::tomlplusplus Threads::Threads)

# The event loop is optimised in every build, since tests run long simulations.
file(GLOB engine_sources CONFIGURE_DEPENDS sim/*.cpp study/simulation/*.cpp study/metrics/*.cpp)
set_source_files_properties(${engine_sources} PROPERTIES COMPILE_OPTIONS -O2)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS app/cli/*.cpp)
if(cli_sources)
  add_executable(acksim ${cli_sources})
  target_link_libraries(acksim PRIVATE acksim_core CLI11::CLI11)
endif()

find_package(Catch2 REQUIRED)
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/*.cpp)
add_executable(acksim_tests ${test_sources})
target_link_libraries(acksim_tests PRIVATE acksim_core Catch2::Catch2)
target_compile_definitions(acksim_tests PRIVATE ACKSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
