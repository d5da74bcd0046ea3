set(toolchain_remedy "Load a newer module, or run scripts/build, which gets GCC 16 and CMake 4.4 \
from conda-forge without root (docs/install.md).")
if(CMAKE_VERSION VERSION_LESS 4.4)
  message(FATAL_ERROR "kernridge needs CMake 4.4, and this is ${CMAKE_VERSION}. ${toolchain_remedy}")
endif()
cmake_minimum_required(VERSION 4.4)
file(STRINGS include/kernridge.h version_line REGEX "define KR_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(kernridge VERSION ${version} LANGUAGES C CXX
        DESCRIPTION "Exact kernel ridge regression, from a laptop to a cluster")

include(scripts/cmake/compilers.cmake)

option(KERNRIDGE_TESTS "Build the C tests" OFF)
option(KERNRIDGE_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(KERNRIDGE_FUZZ "Build the fuzzers, with Clang" OFF)
option(KERNRIDGE_WERROR "Treat warnings as errors" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 23) # for hnswlib alone
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON) # a cluster's modules need not be loaded to run it
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -fno-math-errno -fno-strict-aliasing)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${KERNRIDGE_WERROR})
if(KERNRIDGE_SANITIZE)
  add_compile_options(-g -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
  # hnswlib prefetches by one link past the end of a list, within the padding of malloc.
  set_source_files_properties(src/neighbors/hnsw.cpp PROPERTIES COMPILE_DEFINITIONS NO_MANUAL_VECTORIZATION)
endif()
if(KERNRIDGE_FUZZ)
  # Two checks need a runtime for C++; the third objects to NULL + 0, the end of an empty list.
  add_compile_options(-O1 -fsanitize=fuzzer-no-link -fno-sanitize=vptr,function,pointer-overflow)
endif()

include(scripts/cmake/dependencies.cmake)

# Each folder includes only from those before it.
set(layers base linalg data io kernel neighbors solve interface table molecule atoms model study
           tune report commands)
list(TRANSFORM layers REPLACE ".+" "src/\\0/*.c" OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
add_library(kernridge_objects OBJECT ${sources} src/neighbors/hnsw.cpp)
target_include_directories(kernridge_objects PUBLIC include src)
target_link_libraries(kernridge_objects PUBLIC kernridge_dependencies)

# The inner loops are built for each instruction set, and chosen at run time.
file(GLOB simd_sources CONFIGURE_DEPENDS src/*/simd/*.c)
function(add_tiles level)
  add_library(kernridge_${level} OBJECT ${simd_sources})
  target_compile_definitions(kernridge_${level} PRIVATE KR_SIMD=${level})
  target_compile_options(kernridge_${level} PRIVATE -ffp-contract=fast ${ARGN})
  target_include_directories(kernridge_${level} PRIVATE include src)
  target_link_libraries(kernridge_${level} PRIVATE kernridge_dependencies)
  target_sources(kernridge_objects INTERFACE $<TARGET_OBJECTS:kernridge_${level}>)
endfunction()
add_tiles(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_tiles(avx2 -mavx2 -mfma)
  add_tiles(avx512 -mavx512f -mavx512dq -mfma)
endif()

add_library(kernridge SHARED)
add_library(kernridge::kernridge ALIAS kernridge)
target_include_directories(kernridge PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(kernridge PRIVATE kernridge_objects)
target_link_options(kernridge PRIVATE LINKER:-z,nodelete) # jansson keeps our allocator
target_link_options(kernridge PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/scripts/cmake/exports.map)
set_target_properties(kernridge PROPERTIES VERSION ${PROJECT_VERSION}
                                           SOVERSION ${PROJECT_VERSION_MAJOR})

file(GLOB program_sources CONFIGURE_DEPENDS src/cli/*.c)
list(FILTER program_sources EXCLUDE REGEX "/(main|address_space).c$")
add_library(kernridge_commands OBJECT ${program_sources})
target_include_directories(kernridge_commands PUBLIC include)
target_link_libraries(kernridge_commands PUBLIC MPI::MPI_C PkgConfig::POPT PkgConfig::JANSSON m)
add_executable(kernridge_program src/cli/main.c src/cli/address_space.c)
set_target_properties(kernridge_program PROPERTIES OUTPUT_NAME kernridge)
target_link_libraries(kernridge_program PRIVATE kernridge_commands kernridge)

include(scripts/cmake/python.cmake)
if(NOT SKBUILD)
  include(scripts/cmake/install.cmake)
endif()

foreach(name single_structure library_calls)
  add_executable(${name} EXCLUDE_FROM_ALL scripts/benchmark/${name}.c)
  target_link_libraries(${name} PRIVATE kernridge)
endforeach()

foreach(name reader model) # targets in every build, so that clang-tidy has their flags
  add_executable(fuzz_${name} tests/fuzz/fuzz_${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE kernridge_objects -fsanitize=fuzzer)
  set_target_properties(fuzz_${name} PROPERTIES EXCLUDE_FROM_ALL $<NOT:$<BOOL:${KERNRIDGE_FUZZ}>>)
endforeach()

if(KERNRIDGE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
