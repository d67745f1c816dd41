# Under emcmake: the playground's program, from the library's own sources.

add_executable(program app/web/engine/program.cpp app/web/engine/setup.cpp)
target_link_libraries(program PRIVATE acksim_core embind)
target_link_options(
  program PRIVATE
  -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=worker -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=4MB
  # The page's content security policy forbids eval.
  -sDYNAMIC_EXECUTION=0
  # With assertions it links the C library that Emscripten ships, and need not compile another.
  -sASSERTIONS=1)

# The licences of all that is compiled into it: our libraries, and Emscripten's runtime as installed.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS NOTICE)
file(READ NOTICE licences)
foreach(part LICENSE system/lib/libc/musl/COPYRIGHT system/lib/libcxx/LICENSE.TXT system/lib/libcxxabi/LICENSE.TXT
             system/lib/libunwind/LICENSE.TXT system/lib/compiler-rt/LICENSE.TXT)
  file(READ ${EMSCRIPTEN_ROOT_PATH}/${part} licence)
  string(APPEND licences "\n\nEmscripten: ${part}\n\n${licence}")
endforeach()
file(WRITE ${PROJECT_BINARY_DIR}/program-licences.txt "${licences}")
