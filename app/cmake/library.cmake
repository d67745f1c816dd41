# The library, in three parts that differ in how hard they are optimised.

add_library(acksim_core STATIC)
add_library(acksim::acksim ALIAS acksim_core)
target_compile_features(acksim_core PUBLIC cxx_std_20)
target_include_directories(acksim_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                                              $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/generated>)
target_link_libraries(acksim_core PUBLIC ${acksim_libraries})

# acksim_add_part(NAME LEVEL FOLDER...)
# LEVEL is its optimisation in a release build. A folder that an earlier part has taken is left out.
function(acksim_add_part name level)
  add_library(${name} OBJECT)
  acksim_add_folders(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
  target_link_libraries(${name} PRIVATE ${acksim_libraries})
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:${level}>)
  target_sources(acksim_core PRIVATE $<TARGET_OBJECTS:${name}>)
  list(JOIN ARGN "|" taken)
  set(acksim_left_out ${acksim_left_out} "^(${taken})/" PARENT_SCOPE)
endfunction()

# The engine is optimised in every build but one for a debugger, since tests run long simulations.
acksim_add_part(acksim_engine -O3 sim models/workload study/metrics study/simulation)
target_compile_options(acksim_engine PRIVATE $<$<NOT:$<CONFIG:Release,Debug>>:-O2> -falign-functions=64)
# The event loops stay apart, so that each has the whole of the compiler's budget for inlining. -O3 makes them
# no faster. At GCC's usual 90%, a path through forty likely branches would count as a rare one.
file(GLOB loop_sources study/simulation/*_engine.cpp)
# GCC builds a struct of over 136 bytes in memory, unread fields and all. With a Fact, that halves the speed.
# Vectors would load in one piece what was just stored in several, which stalls.
set(loop_options -O2 -fno-tree-vectorize $<$<CXX_COMPILER_ID:GNU>:--param=builtin-expect-probability=99>
                 $<$<CXX_COMPILER_ID:GNU>:--param=sra-max-scalarization-size-Ospeed=256>)
set_source_files_properties(${loop_sources} PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:${loop_options}>")

# These see every row of a table or every cell of a sweep.
acksim_add_part(acksim_bulk -O2 models/formats study/run study/sweep study/text study/trace validation/compare
                validation/import)

# The rest prepares runs and words their results. More optimisation would only lengthen the build.
acksim_add_part(acksim_rest -O1 models study validation)
set_source_files_properties(study/theory/chain.cpp PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O2>
                                                              SKIP_PRECOMPILE_HEADERS ON)

# After a precompiled header, GCC 12 can take an unoptimised build for an optimised one, which breaks Eigen.
if(CMAKE_BUILD_TYPE STREQUAL Debug)
  set_source_files_properties(validation/calibrate/families.cpp validation/calibrate/overheads.cpp
                              PROPERTIES SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
endif()

target_precompile_headers(acksim_bulk PRIVATE app/cmake/precompiled.hpp)
target_precompile_headers(acksim_rest PRIVATE app/cmake/precompiled.hpp)
