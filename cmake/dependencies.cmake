# The libraries that mivox links, gathered in the target mivox_dependencies.
option(MIVOX_STATIC_DEPENDENCIES "Link the file format libraries statically, to run where they are absent" OFF)

find_package(Threads REQUIRED)
add_library(mivox_dependencies INTERFACE)

# Puts a library's archive in place of the shared library in the variable `choice`. An archive that is not
# position-independent can serve only programs, and libmivox.so then keeps the shared library.
function(mivox_prefer_archive name library choice)
  find_library(MIVOX_${name}_ARCHIVE lib${library}.a)
  set(archive ${MIVOX_${name}_ARCHIVE})
  if(NOT archive)
    message(STATUS "There is no lib${library}.a, so it is linked as a shared library")
    return()
  endif()
  execute_process(COMMAND ${CMAKE_C_COMPILER} -shared -o ${PROJECT_BINARY_DIR}/CMakeFiles/probe.so
                          -Wl,--exclude-libs,ALL,--whole-archive ${archive} -Wl,--no-whole-archive
                  RESULT_VARIABLE unfit OUTPUT_QUIET ERROR_QUIET)
  if(unfit)
    message(STATUS "lib${library}.a is not position-independent, so libmivox.so needs lib${library}.so")
    set(archive "$<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,SHARED_LIBRARY>,${${choice}},${archive}>")
  endif()
  set(${choice} "${archive}" PARENT_SCOPE)
endfunction()

# Links a library. One that is OPTIONAL_IN a source file has the switch MIVOX_<name>, and defines MV_HAVE_<name> there.
function(mivox_use_library name)
  cmake_parse_arguments(PARSE_ARGV 1 wanted "SHARED" "HEADER;LIBRARY;PACKAGE;OPTIONAL_IN;PURPOSE" "FOLDERS")
  if(wanted_OPTIONAL_IN)
    option(MIVOX_${name} "Use lib${wanted_LIBRARY}, where found, for ${wanted_PURPOSE}" ON)
    if(NOT MIVOX_${name})
      return()
    endif()
  endif()
  find_path(MIVOX_${name}_INCLUDE ${wanted_HEADER} PATH_SUFFIXES ${wanted_FOLDERS})
  find_library(MIVOX_${name}_LIBRARY ${wanted_LIBRARY})
  if(MIVOX_${name}_INCLUDE AND MIVOX_${name}_LIBRARY)
    set(linked ${MIVOX_${name}_LIBRARY})
    if(MIVOX_STATIC_DEPENDENCIES AND NOT wanted_SHARED)
      mivox_prefer_archive(${name} ${wanted_LIBRARY} linked)
    endif()
    target_include_directories(mivox_dependencies SYSTEM INTERFACE ${MIVOX_${name}_INCLUDE})
    target_link_libraries(mivox_dependencies INTERFACE "${linked}")
    set_property(SOURCE ${wanted_OPTIONAL_IN} APPEND PROPERTY COMPILE_DEFINITIONS MV_HAVE_${name})
  elseif(wanted_OPTIONAL_IN)
    message(STATUS "Building without ${wanted_PURPOSE}: install ${wanted_PACKAGE} to have it")
  else()
    mivox_lacks(lib${wanted_LIBRARY} ${wanted_PACKAGE})
  endif()
endfunction()

mivox_use_library(OPENJPEG HEADER openjpeg.h FOLDERS openjpeg-2.5 openjpeg-2.4 openjpeg-2.3 LIBRARY openjp2
                  PACKAGE libopenjp2-7-dev OPTIONAL_IN src/io/codecs/jpeg2000.c PURPOSE "JPEG 2000")
# The archives of these two would need their own libraries, which differ from one system to the next.
mivox_use_library(TIFF SHARED HEADER tiffio.h LIBRARY tiff PACKAGE libtiff-dev)
mivox_use_library(CHARLS SHARED HEADER charls/charls.h LIBRARY charls PACKAGE libcharls-dev)
mivox_use_library(ISAL HEADER isa-l/igzip_lib.h LIBRARY isal PACKAGE libisal-dev)
mivox_use_library(LIBDEFLATE HEADER libdeflate.h LIBRARY deflate PACKAGE libdeflate-dev)
mivox_use_library(EXPAT HEADER expat.h LIBRARY expat PACKAGE libexpat1-dev)
mivox_use_library(JANSSON HEADER jansson.h LIBRARY jansson PACKAGE libjansson-dev)
mivox_use_library(JPEG HEADER jpeglib.h LIBRARY jpeg PACKAGE libjpeg-dev)
mivox_use_library(PNG HEADER png.h LIBRARY png PACKAGE libpng-dev)
mivox_use_library(ZLIB HEADER zlib.h LIBRARY z PACKAGE zlib1g-dev)
target_link_libraries(mivox_dependencies INTERFACE Threads::Threads ${CMAKE_DL_LIBS} m)
