# Finds what the library builds on, and lists it in `acksim_libraries`.

if(EMSCRIPTEN)
  # The host's headers serve WebAssembly too. They are linked one by one, because the folder that holds
  # them also holds the host's C library.
  set(host_headers ${PROJECT_BINARY_DIR}/host_headers)
  file(MAKE_DIRECTORY ${host_headers})
  foreach(library boost Eigen fmt nlohmann rapidjson toml++)
    find_path(
      ${library}_parent ${library}
      PATHS $ENV{CONDA_PREFIX}/include /usr/local/include /usr/include
      PATH_SUFFIXES eigen3 REQUIRED
      NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
    file(CREATE_LINK ${${library}_parent}/${library} ${host_headers}/${library} SYMBOLIC)
  endforeach()
  include_directories(SYSTEM ${host_headers})
  add_compile_definitions(FMT_HEADER_ONLY)
  add_compile_options(-fwasm-exceptions)
  add_link_options(-fwasm-exceptions)
  return()
endif()

find_package(Boost 1.74 REQUIRED CONFIG)
find_package(Eigen3 REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
# The package files of RapidJSON define no target in some distributions.
find_path(rapidjson_parent rapidjson/reader.h REQUIRED)
include_directories(SYSTEM ${rapidjson_parent})

set(acksim_libraries Boost::headers Eigen3::Eigen nlohmann_json::nlohmann_json Threads::Threads ZLIB::ZLIB)
if(ACKSIM_SELF_CONTAINED)
  list(APPEND acksim_libraries fmt::fmt-header-only)
  include_directories(SYSTEM $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
else()
  list(APPEND acksim_libraries fmt::fmt tomlplusplus::tomlplusplus)
endif()
