# The Python package looks for the library in its own folder.
if(SKBUILD)
  install(FILES $<TARGET_FILE:kernridge> DESTINATION kernridge RENAME libkernridge.so)
  return()
endif()

# In a build, links make build/python a folder to put on PYTHONPATH.
set(package ${PROJECT_BINARY_DIR}/python/kernridge)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS src/python/kernridge/*.py src/python/kernridge/py.typed)
foreach(module ${modules})
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ../../libkernridge.so ${package}/libkernridge.so SYMBOLIC)
