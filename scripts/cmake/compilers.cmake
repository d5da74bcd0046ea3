# Clang serves the fuzzers and the linters. Other compilers are left to try.
set(least_GNU 16)
set(least_Clang 22)
foreach(language C CXX)
  set(id ${CMAKE_${language}_COMPILER_ID})
  if(DEFINED least_${id} AND CMAKE_${language}_COMPILER_VERSION VERSION_LESS least_${id})
    message(FATAL_ERROR "kernridge needs GCC 16 or Clang 22, and ${CMAKE_${language}_COMPILER} is "
                        "version ${CMAKE_${language}_COMPILER_VERSION}. ${toolchain_remedy}")
  endif()
endforeach()
