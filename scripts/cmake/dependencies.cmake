# Defines kernridge_dependencies: everything that the library links.
find_package(MPI REQUIRED COMPONENTS C)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(POPT REQUIRED IMPORTED_TARGET popt)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.13)
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(NLOPT REQUIRED IMPORTED_TARGET nlopt)
pkg_check_modules(SLEEF REQUIRED IMPORTED_TARGET sleef)

# Not every nauty comes with a pkg-config file.
find_path(NAUTY_INCLUDE_DIR nauty.h PATH_SUFFIXES nauty REQUIRED)
find_library(NAUTY_LIBRARY nauty REQUIRED)

set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 1.10.3 REQUIRED COMPONENTS C)
if(NOT HDF5_IS_PARALLEL AND NOT HDF5_PROVIDES_PARALLEL)
  message(FATAL_ERROR "This HDF5 is serial: load a parallel one, or point HDF5_ROOT to it")
endif()

# The MPI libraries that a shared library names, such as libmpi.so.40: its own, or those it needs.
function(find_mpi_names result library)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${library} OUTPUT_VARIABLE header ERROR_QUIET)
  string(REGEX MATCHALL "libmpi(ch)?\\.so\\.[0-9]+" ${result} "${header}")
  return(PROPAGATE ${result})
endfunction()

# Turns down a library that was built for another MPI: it would link, and crash when it runs.
function(is_for_our_mpi verdict library)
  find_mpi_names(others ${library})
  foreach(ours ${MPI_C_LIBRARIES})
    find_mpi_names(names ${ours})
    list(REMOVE_ITEM others "" ${names})
  endforeach()
  if(others AND MPI_C_LIBRARIES) # a compiler that is an MPI wrapper lists none
    message(STATUS "Passing over ${library}, which is for another MPI (${others})")
    set(${verdict} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Debian's ScaLAPACK ships a CMake package that does not load, so look for the library itself:
# folder by folder, so that a module's comes before Debian's.
set(SCALAPACK_LIBRARIES "" CACHE STRING "Link line for ScaLAPACK with its LAPACK and BLAS")
if(NOT SCALAPACK_LIBRARIES)
  find_library(SCALAPACK_LIBRARY NAMES scalapack scalapack-openmpi scalapack-mpich NAMES_PER_DIR
               VALIDATOR is_for_our_mpi REQUIRED)
  find_package(LAPACK REQUIRED)
  set(SCALAPACK_LIBRARIES ${SCALAPACK_LIBRARY} LAPACK::LAPACK)
endif()

# hnswlib is headers alone. Neither conda-forge nor a cluster's modules have them, but its source
# package on PyPI does.
set(hnswlib_source ${PROJECT_BINARY_DIR}/hnswlib-0.8.0)
find_path(HNSWLIB_INCLUDE_DIR hnswlib/hnswlib.h PATHS ${hnswlib_source})
if(NOT HNSWLIB_INCLUDE_DIR)
  execute_process(COMMAND python3 -m pip download --quiet --no-deps --no-binary hnswlib
                          --dest ${PROJECT_BINARY_DIR} hnswlib==0.8.0 COMMAND_ERROR_IS_FATAL ANY)
  file(ARCHIVE_EXTRACT INPUT ${hnswlib_source}.tar.gz DESTINATION ${PROJECT_BINARY_DIR})
  find_path(HNSWLIB_INCLUDE_DIR hnswlib/hnswlib.h PATHS ${hnswlib_source} REQUIRED)
endif()
# Through a link, since the folder may be /usr/include, whose other headers are not for every compiler.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/headers)
file(CREATE_LINK ${HNSWLIB_INCLUDE_DIR}/hnswlib ${PROJECT_BINARY_DIR}/headers/hnswlib SYMBOLIC)

add_library(kernridge_dependencies INTERFACE)
target_include_directories(kernridge_dependencies SYSTEM INTERFACE ${NAUTY_INCLUDE_DIR}
                           ${PROJECT_BINARY_DIR}/headers)
target_link_libraries(kernridge_dependencies INTERFACE
  ${SCALAPACK_LIBRARIES} HDF5::HDF5 MPI::MPI_C OpenMP::OpenMP_C ZLIB::ZLIB PkgConfig::JANSSON
  PkgConfig::LIBZIP ${NAUTY_LIBRARY} PkgConfig::NLOPT PkgConfig::SLEEF m)
