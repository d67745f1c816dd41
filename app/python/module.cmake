find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 REQUIRED CONFIG)

set(package ${PROJECT_BINARY_DIR}/python/acksim)

pybind11_add_module(acksim_python MODULE NO_EXTRAS)
acksim_add_folders(acksim_python app/python)
target_link_libraries(acksim_python PRIVATE acksim_core)
target_compile_options(acksim_python PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(acksim_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

# Links make the build folder's python/ importable, and keep it current while the sources are edited.
file(GLOB stale ${package}/*.py ${package}/*.pyi)
file(REMOVE ${package}/lab ${stale})
file(MAKE_DIRECTORY ${package})
file(GLOB package_files CONFIGURE_DEPENDS app/python/acksim/*.py*)
foreach(file IN LISTS package_files ITEMS ${PROJECT_SOURCE_DIR}/app/python/acksim/lab)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
file(
  GENERATE
  OUTPUT acksim-lab
  CONTENT "#!${Python_EXECUTABLE}\nfrom acksim.lab.cli import main\n\nif __name__ == '__main__':\n    raise SystemExit(main())\n"
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

if(SKBUILD)
  install(TARGETS acksim_python DESTINATION acksim COMPONENT python)
  install(TARGETS acksim DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  install(FILES ${package_files} app/python/acksim/py.typed DESTINATION acksim COMPONENT python)
  install(
    DIRECTORY app/python/acksim/lab
    DESTINATION acksim
    COMPONENT python
    FILES_MATCHING
    PATTERN *.py
    PATTERN __pycache__ EXCLUDE)
endif()
