pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
execute_process(COMMAND ${MPIEXEC_EXECUTABLE} --version OUTPUT_VARIABLE launcher ERROR_QUIET)
if(launcher MATCHES "Open")
  list(APPEND MPIEXEC_PREFLAGS --oversubscribe --bind-to none --mca mpi_yield_when_idle 1)
endif()

# add_c_test(NAME LIBRARY [RANKS...]): without ranks it runs alone, and never starts MPI.
function(add_c_test name library)
  add_executable(test_${name} c/test_${name}.c)
  target_link_libraries(test_${name} PRIVATE ${library} PkgConfig::CMOCKA OpenMP::OpenMP_C m
                                             ${CMAKE_DL_LIBS})
  if(NOT ARGN)
    add_test(NAME ${name} COMMAND test_${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)
  endif()
  foreach(ranks ${ARGN})
    add_test(NAME ${name}_on_${ranks} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                                              ${MPIEXEC_PREFLAGS} $<TARGET_FILE:test_${name}>)
    # Open MPI itself leaks.
    set_tests_properties(${name}_on_${ranks} PROPERTIES TIMEOUT 900
                         ENVIRONMENT "ASAN_OPTIONS=detect_leaks=0;CMOCKA_TEST_ABORT=1")
  endforeach()
endfunction()

add_c_test(api kernridge)
add_c_test(tiles kernridge_objects)
add_c_test(descriptor kernridge_objects)
add_c_test(distributed kernridge_objects 1 2 3 4 6)
add_c_test(stalls kernridge_objects 1 3)

# Thousands of jobs: the sanitizers would make that take minutes on three ranks.
if(KERNRIDGE_SANITIZE)
  add_c_test(faults "kernridge_commands;kernridge_objects" 1)
else()
  add_c_test(faults "kernridge_commands;kernridge_objects" 1 3)
endif()
target_sources(test_faults PRIVATE c/faults.c)
file(STRINGS c/faults.c wrapped REGEX "^WRAP")
list(TRANSFORM wrapped REPLACE "^[^,]*,[^,]*, ([a-z_]+),.*" "LINKER:--wrap=\\1")
target_link_options(test_faults PRIVATE ${wrapped})
