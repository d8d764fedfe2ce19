# The Python package. The build leaves one in python/ that tests can import, and the component "python",
# which pip installs, is the same with the command and every library that it needs.
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_Development.Module_FOUND)
  mivox_lacks("the headers of Python 3.10 or later" python3-dev)
endif()

set(package ${PROJECT_BINARY_DIR}/python/mivox)
add_library(mivox_python MODULE python/native.c)
target_include_directories(mivox_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_link_libraries(mivox_python PRIVATE mivox)
set_target_properties(mivox_python PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)

file(GLOB python_sources CONFIGURE_DEPENDS python/mivox/*.py python/mivox/*.pyi python/mivox/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS python_sources)
  get_filename_component(name ${source} NAME)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/mivox/ndimage ${package}/ndimage SYMBOLIC)
add_custom_command(OUTPUT ${package}/_operators.py
                   COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/python/make_operators.py $<TARGET_FILE:mivox>
                           ${package}/_operators.py
                   DEPENDS mivox python/make_operators.py COMMENT "Writing the operators' functions" VERBATIM)
target_sources(mivox_python PRIVATE ${package}/_operators.py)

if(SKBUILD)
  # This command shares the package's library, where the usual one holds a copy.
  file(GLOB whole_command CONFIGURE_DEPENDS cli/*.c)
  add_executable(mivox_python_command ${whole_command})
  target_link_libraries(mivox_python_command PRIVATE mivox m)
  set_target_properties(mivox_python_command PROPERTIES OUTPUT_NAME mivox RUNTIME_OUTPUT_DIRECTORY ${package}/bin
                        INSTALL_RPATH $ORIGIN/../lib)
  foreach(target mivox_python mivox_python_command)
    target_link_options(${target} PRIVATE -s)
  endforeach()

  find_program(PATCHELF patchelf)
  if(NOT PATCHELF)
    mivox_lacks("patchelf, to bundle libraries in the wheel" patchelf)
  endif()
  install(TARGETS mivox_python DESTINATION mivox COMPONENT python)
  install(TARGETS mivox_python_command DESTINATION mivox/bin COMPONENT python)
  install(FILES ${python_sources} ${package}/_operators.py DESTINATION mivox COMPONENT python)
  install(DIRECTORY python/mivox/ndimage DESTINATION mivox COMPONENT python PATTERN __pycache__ EXCLUDE)
  install(FILES python/mivox_command.py DESTINATION . COMPONENT python)
  install(CODE "set(LIBRARY \"$<TARGET_FILE:mivox>\")
                set(PATCHELF \"${PATCHELF}\")
                set(STRIP \"${CMAKE_STRIP}\")
                include(\"${PROJECT_SOURCE_DIR}/packaging/wheel_libraries.cmake\")" COMPONENT python)
endif()
