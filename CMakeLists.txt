cmake_minimum_required(VERSION 3.20)
file(STRINGS include/kernridge.h version_line REGEX "define KR_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(kernridge VERSION ${version} LANGUAGES C)

option(KERNRIDGE_TESTS "Build the C tests" OFF)
option(KERNRIDGE_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(KERNRIDGE_WERROR "Treat warnings as errors" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -fno-math-errno
                    $<$<BOOL:${KERNRIDGE_WERROR}>:-Werror>)
if(KERNRIDGE_SANITIZE)
  add_compile_options(-g -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

include(scripts/cmake/dependencies.cmake)

# Each folder includes only from those before it.
set(layers base linalg data io represent kernel neighbors solve model study train)
list(TRANSFORM layers REPLACE ".+" "src/\\0/*.c" OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
add_library(kernridge_objects OBJECT ${sources})
target_include_directories(kernridge_objects PUBLIC include src)
target_link_libraries(kernridge_objects PUBLIC kernridge_dependencies)

add_library(kernridge SHARED)
target_include_directories(kernridge PUBLIC include)
target_link_libraries(kernridge PRIVATE kernridge_objects)
set_target_properties(kernridge PROPERTIES VERSION ${PROJECT_VERSION}
                                           SOVERSION ${PROJECT_VERSION_MAJOR})

file(GLOB program_sources CONFIGURE_DEPENDS src/cli/*.c)
if(program_sources)
add_executable(kernridge_program ${program_sources})
set_target_properties(kernridge_program PROPERTIES OUTPUT_NAME kernridge)
target_link_libraries(kernridge_program PRIVATE kernridge MPI::MPI_C PkgConfig::POPT
                                                PkgConfig::JANSSON m)
endif()

if(KERNRIDGE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
