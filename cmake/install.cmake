# What cmake --install gives. The component "command" is the program, "library" is the shared library,
# and "development" is what C users compile against.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/mivox)
set(made ${PROJECT_BINARY_DIR}/package)

install(TARGETS mivox_command COMPONENT command)
install(FILES packaging/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME mivox COMPONENT command)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT command)
if(NOT CMAKE_CROSSCOMPILING) # the man page is made by running the command
  install(CODE "set(MIVOX \"$<TARGET_FILE:mivox_command>\")
                set(PAGE \"${CMAKE_INSTALL_MANDIR}/man1/mivox.1\")
                include(\"${PROJECT_SOURCE_DIR}/packaging/man_page.cmake\")" COMPONENT command)
endif()

install(TARGETS mivox EXPORT mivox LIBRARY COMPONENT library NAMELINK_COMPONENT development)
install(DIRECTORY include/mivox TYPE INCLUDE COMPONENT development)
install(EXPORT mivox NAMESPACE mivox:: FILE mivoxConfig.cmake DESTINATION ${package_folder} COMPONENT development)
# The API only ever grows, so any later release will do.
write_basic_package_version_file(${made}/mivoxConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${made}/mivoxConfigVersion.cmake DESTINATION ${package_folder} COMPONENT development)

# Paths are relative to the .pc file, so that they hold under any --prefix.
file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/mivox.pc.in ${made}/mivox.pc @ONLY)
install(FILES ${made}/mivox.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)
