find_package(Catch2 REQUIRED)

add_executable(acksim_tests)
acksim_add_folders(acksim_tests tests)
target_link_libraries(acksim_tests PRIVATE acksim_core Catch2::Catch2)
target_compile_definitions(acksim_tests PRIVATE ACKSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Optimising the tests themselves takes far longer than it saves.
target_compile_options(acksim_tests PRIVATE -O0)

enable_testing()
add_test(NAME cpp COMMAND acksim_tests)
