cmake_minimum_required(VERSION 3.20)
file(STRINGS include/mivox/base.h version_line REGEX "define MIVOX_VERSION")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(mivox VERSION ${version} DESCRIPTION "Medical image processing on CUDA, OpenCL or the CPU" LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
option(MIVOX_TESTS "Build the C tests" OFF)
option(MIVOX_WERROR "Treat warnings as errors" OFF)
set(MIVOX_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

include(GNUInstallDirs)
include(cmake/flags.cmake)
include(cmake/dependencies.cmake)

# Files are found by name: *_simd.c is compiled once an instruction set, and *.cl is a GPU kernel.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
set(simd_sources ${library_sources})
list(FILTER simd_sources INCLUDE REGEX "_simd\\.c$")
list(FILTER library_sources EXCLUDE REGEX "_simd\\.c$")

add_library(mivox_objects OBJECT ${library_sources})
target_link_libraries(mivox_objects PRIVATE mivox_internal mivox_dependencies)
set(objects $<TARGET_OBJECTS:mivox_objects>)
foreach(isa IN LISTS MIVOX_ISAS)
  if(simd_sources)
    add_library(mivox_${isa} OBJECT ${simd_sources})
    target_link_libraries(mivox_${isa} PRIVATE mivox_internal)
    target_compile_definitions(mivox_${isa} PRIVATE MV_ISA_SUFFIX=_${isa})
    target_compile_options(mivox_${isa} PRIVATE ${MIVOX_ISA_FLAGS_${isa}})
    list(APPEND objects $<TARGET_OBJECTS:mivox_${isa}>)
  endif()
endforeach()
include(cmake/kernels.cmake)

add_library(mivox SHARED ${objects})
# The pool's threads outlive dlclose, so the library must stay loaded.
target_link_options(mivox PRIVATE LINKER:-z,nodelete LINKER:--exclude-libs,ALL)
set_target_properties(mivox PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
add_library(mivox_static STATIC ${objects})
set_target_properties(mivox_static PROPERTIES OUTPUT_NAME mivox)
foreach(library mivox mivox_static)
  target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:mivox_dependencies>)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

# The command sees only the public headers.
file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(mivox_command ${command_sources})
set_target_properties(mivox_command PROPERTIES OUTPUT_NAME mivox)
target_link_libraries(mivox_command PRIVATE mivox_static m)

include(cmake/install.cmake)

if(MIVOX_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
endif()
if(MIVOX_SANITIZE MATCHES "fuzzer")
  add_subdirectory(tests/fuzz)
endif()
