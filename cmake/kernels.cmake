# Embeds every *.cl file: as text for OpenCL, and as nvcc's machine code for CUDA. Plain kernels are also
# compiled for the CPU.
option(MIVOX_CUDA "Compile the kernels for CUDA, if nvcc is found" ON)
set(MIVOX_CUDA_ARCHITECTURES "native" CACHE STRING
    "Compute capabilities such as 80;90, or native (this machine's cards, else 90), or all")

find_path(OPENCL_HEADERS CL/cl.h)
if(NOT OPENCL_HEADERS)
  mivox_lacks("the OpenCL headers" opencl-c-headers)
endif()
target_include_directories(mivox_objects SYSTEM PRIVATE ${OPENCL_HEADERS})

set(with_cuda FALSE)
if(MIVOX_CUDA)
  find_program(NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(MIVOX_CUDA AND NVCC)
  execute_process(COMMAND ${NVCC} --version OUTPUT_VARIABLE about)
  string(REGEX MATCH "release ([0-9]+)\\.([0-9]+)" about "${about}")
  math(EXPR cuda_version "1000 * ${CMAKE_MATCH_1} + 10 * ${CMAKE_MATCH_2}")
  execute_process(COMMAND ${NVCC} --list-gpu-code OUTPUT_VARIABLE known)
  string(REGEX MATCHALL "[0-9]+" known "${known}")

  set(wanted ${MIVOX_CUDA_ARCHITECTURES})
  if(wanted STREQUAL "all")
    set(wanted 75 80 90 100 120)
  elseif(wanted STREQUAL "native")
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                    OUTPUT_VARIABLE cards ERROR_QUIET)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]\n" wanted "${cards}")
    string(REGEX REPLACE "[.\n]" "" wanted "${wanted}")
    if(NOT wanted)
      set(wanted 90)
    endif()
  endif()
  set(architectures "")
  foreach(architecture IN LISTS wanted)
    if(architecture IN_LIST known AND NOT architecture IN_LIST architectures)
      list(APPEND architectures ${architecture})
    endif()
  endforeach()
  list(SORT architectures COMPARE NATURAL)
  if(architectures)
    set(with_cuda TRUE)
  endif()
endif()

if(with_cuda)
  set(nvcc_flags -fatbin -std=c++17 -fmad=false -Xfatbin=-compress-all --diag-suppress=177)
  foreach(architecture IN LISTS architectures)
    list(APPEND nvcc_flags -gencode=arch=compute_${architecture},code=sm_${architecture})
  endforeach()
  list(GET architectures -1 latest)
  list(APPEND nvcc_flags -gencode=arch=compute_${latest},code=compute_${latest})
  if(MIVOX_WERROR)
    list(APPEND nvcc_flags -Werror=all-warnings)
  endif()
  string(REPLACE ";" "," listed "${architectures}")
  set_property(SOURCE src/device/cuda.c PROPERTY COMPILE_DEFINITIONS
               MV_CUDA_VERSION=${cuda_version} MV_CUDA_ARCHITECTURES=${listed})
  message(STATUS "CUDA kernels: compute ${listed}")
else()
  message(STATUS "CUDA kernels: none, so NVIDIA cards run through OpenCL")
endif()

set(generated ${PROJECT_BINARY_DIR}/kernels)
set(dialect ${PROJECT_SOURCE_DIR}/src/device/dialect.h)
file(CONFIGURE OUTPUT ${generated}/dialect.c
     CONTENT "#include \"device/embed.h\"\nMV_EMBED(mv_dialect_source, \"${dialect}\");\n")
set_property(SOURCE ${generated}/dialect.c PROPERTY OBJECT_DEPENDS ${dialect})
add_library(mivox_kernels OBJECT ${generated}/dialect.c)
target_link_libraries(mivox_kernels PRIVATE mivox_internal)
set_property(TARGET mivox_kernels PROPERTY C_COMPILER_LAUNCHER "") # a compiler cache cannot see .incbin

include(${CMAKE_CURRENT_LIST_DIR}/plain_kernels.cmake)

# Gives a target the mv_kernel_file of a *.cl file.
function(mivox_add_kernels target source)
  get_filename_component(name ${source} NAME_WE)
  set(stem ${generated}/${name})
  add_custom_command(
    OUTPUT ${stem}.txt ${stem}.cu ${stem}.c
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${source} -DROOT=${PROJECT_SOURCE_DIR}/src -DOUTPUT=${stem}
            -DCUDA=${with_cuda} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/expand_kernel.cmake
    DEPENDS ${source} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/expand_kernel.cmake
    DEPFILE ${stem}.d
    COMMENT "Expanding ${name}.cl" VERBATIM)
  target_sources(${target} PRIVATE ${stem}.c)
  mivox_add_plain_kernels(${source} ${stem})
  if(with_cuda)
    add_custom_command(
      OUTPUT ${stem}.fatbin
      COMMAND ${NVCC} ${nvcc_flags} -o ${stem}.fatbin ${stem}.cu
      DEPENDS ${stem}.cu ${stem}.txt ${dialect}
      COMMENT "Compiling ${name}.cl for CUDA" VERBATIM)
    set_property(SOURCE ${stem}.c PROPERTY OBJECT_DEPENDS ${stem}.fatbin)
  endif()
endfunction()

file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS src/*.cl)
foreach(source IN LISTS kernel_sources)
  mivox_add_kernels(mivox_kernels ${source})
endforeach()
list(APPEND objects $<TARGET_OBJECTS:mivox_kernels>)
