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

find_path(HNSWLIB_INCLUDE_DIR hnswlib/hnswlib.h REQUIRED) # headers alone

set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 1.10.2 REQUIRED COMPONENTS C)
if(NOT HDF5_IS_PARALLEL AND NOT HDF5_PROVIDES_PARALLEL)
  message(FATAL_ERROR "This HDF5 is serial: load a parallel one, or point HDF5_ROOT to it")
endif()

# Debian's ScaLAPACK ships a CMake package that does not load, so look for the library itself.
set(SCALAPACK_LIBRARIES "" CACHE STRING "Link line for ScaLAPACK with its LAPACK and BLAS")
if(NOT SCALAPACK_LIBRARIES)
  find_library(SCALAPACK_LIBRARY NAMES scalapack-openmpi scalapack REQUIRED)
  find_package(LAPACK REQUIRED)
  set(SCALAPACK_LIBRARIES ${SCALAPACK_LIBRARY} LAPACK::LAPACK)
endif()

add_library(kernridge_dependencies INTERFACE)
target_include_directories(kernridge_dependencies SYSTEM INTERFACE ${NAUTY_INCLUDE_DIR}
                           ${HNSWLIB_INCLUDE_DIR})
target_link_libraries(kernridge_dependencies INTERFACE
  ${SCALAPACK_LIBRARIES} HDF5::HDF5 MPI::MPI_C OpenMP::OpenMP_C ZLIB::ZLIB PkgConfig::JANSSON
  PkgConfig::LIBZIP ${NAUTY_LIBRARY} PkgConfig::NLOPT PkgConfig::SLEEF m)
