# What `cmake --install` and CPack put in place. The installed tree can be moved as a whole.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(generated ${PROJECT_BINARY_DIR}/generated)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kernridge)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET kernridge_program APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS kernridge_program)
install(TARGETS kernridge EXPORT kernridge INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/kernridge.h TYPE INCLUDE)

install(EXPORT kernridge NAMESPACE kernridge:: FILE kernridge-config.cmake
        DESTINATION ${package_folder})
write_basic_package_version_file(${generated}/kernridge-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/kernridge-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT ${generated}/kernridge.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@to_include@

Name: kernridge
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -lkernridge
]])
install(FILES ${generated}/kernridge.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(CODE "execute_process(COMMAND \"${PROJECT_SOURCE_DIR}/scripts/make-manual\"
  \"$<TARGET_FILE:kernridge_program>\" OUTPUT_FILE \"${generated}/kernridge.1\"
  COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${generated}/kernridge.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES scripts/completion.bash RENAME kernridge
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY jobs DESTINATION ${CMAKE_INSTALL_DATADIR}/kernridge)
install(DIRECTORY docs/ TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "the kernridge authors")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libopenblas0-openmp, openmpi-bin")
  include(CPack)
endif()
