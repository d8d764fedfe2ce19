# Compiler settings, and the instruction sets that *_simd.c files are compiled for.
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wformat=2 -ffp-contract=off -fno-math-errno -fno-trapping-math
                    -Wstrict-prototypes -Wmissing-prototypes)
# Older versions of GCC say this of designated initializers too.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_LESS 12)
  add_compile_options(-Wno-missing-field-initializers)
endif()
if(MIVOX_WERROR)
  add_compile_options(-Werror)
endif()
if(MIVOX_SANITIZE)
  add_compile_options(-fsanitize=${MIVOX_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_compile_definitions(MV_SANITIZE)
  add_link_options(-fsanitize=${MIVOX_SANITIZE})
endif()

# GCC 12 crashes on loops that take the fmax of values of another type, which it vectorises only for ARM.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64" AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-fno-builtin-fmax -fno-builtin-fmin)
endif()

add_library(mivox_internal INTERFACE)
target_include_directories(mivox_internal INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)

set(MIVOX_ISAS base)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND MIVOX_ISAS avx2 avx512)
  set(MIVOX_ISA_FLAGS_avx2 -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
  set(MIVOX_ISA_FLAGS_avx512 ${MIVOX_ISA_FLAGS_avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl
                             -mprefer-vector-width=512)
  foreach(isa IN LISTS MIVOX_WITHOUT_ISAS)
    list(REMOVE_ITEM MIVOX_ISAS ${isa})
    add_compile_definitions(MV_WITHOUT_${isa})
  endforeach()
endif()
