# Copies LIBRARY into the wheel, with the libraries that it needs beyond those of C and C++, and their notices.
# Each copy gets a name of its own, so that other versions can be loaded into the same process.
set(package ${CMAKE_INSTALL_PREFIX}/mivox)
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${LIBRARY} RESOLVED_DEPENDENCIES_VAR needed
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")

set(LIBRARIES ${needed})
set(NOTICES ${package}/lib/licenses)
include(${CMAKE_CURRENT_LIST_DIR}/notices.cmake)

file(MAKE_DIRECTORY ${package}/lib)
set(copies "")
set(renames "")
foreach(library IN LISTS LIBRARY needed)
  execute_process(COMMAND ${PATCHELF} --print-soname ${library} OUTPUT_VARIABLE soname
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "\\.so.*" "" stem ${soname})
  file(SHA256 ${library} hash)
  string(SUBSTRING ${hash} 0 8 hash)
  set(name ${stem}-${hash}.so)
  execute_process(COMMAND ${STRIP} --strip-unneeded -o ${package}/lib/${name} ${library} COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${PATCHELF} --set-soname ${name} ${package}/lib/${name} COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${PATCHELF} --set-rpath $ORIGIN ${package}/lib/${name} COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND copies ${package}/lib/${name})
  list(APPEND renames --replace-needed ${soname} ${name})
endforeach()
foreach(file IN LISTS copies ITEMS ${package}/_native.abi3.so ${package}/bin/mivox)
  execute_process(COMMAND ${PATCHELF} ${renames} ${file} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
