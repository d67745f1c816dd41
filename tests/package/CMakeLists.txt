cmake_minimum_required(VERSION 3.25)
project(uses_acksim LANGUAGES CXX)

find_package(acksim 0.2 REQUIRED)

add_executable(uses_acksim main.cpp)
target_link_libraries(uses_acksim PRIVATE acksim::acksim)
