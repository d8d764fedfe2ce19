# Run at build time on one kernel file. Writes, as OUTPUT plus an ending:
#   .txt  the text with its includes in place, for OpenCL
#   .cu   that text once a variant, for nvcc
#   .c    the mv_kernel_file that embeds the text and, if CUDA is true, nvcc's result
#   .d    the files that were read
cmake_minimum_required(VERSION 3.20)

set(included ${ROOT}/device/qualifiers.h) # for C alone: a kernel has the dialect's
file(READ ${SOURCE} text)
file(RELATIVE_PATH label ${ROOT} ${SOURCE})

# Every include is at the start of a line, and each file goes in once.
function(expand label text result)
  set(expanded "#line 1 \"${label}\"\n")
  set(line 1)
  string(PREPEND text "\n")
  while(text MATCHES "\n#include \"([^\"]+)\"[^\n]*")
    set(header ${CMAKE_MATCH_1})
    string(FIND "${text}" "${CMAKE_MATCH_0}" start)
    string(LENGTH "${CMAKE_MATCH_0}" length)
    math(EXPR end "${start} + ${length}")
    string(SUBSTRING "${text}" 0 ${start} before)
    string(SUBSTRING "${text}" ${end} -1 text)
    string(REGEX REPLACE "[^\n]" "" newlines "${before}")
    string(LENGTH "${newlines}" count)
    math(EXPR line "${line} + ${count} + 1")
    if(NOT before STREQUAL "")
      string(SUBSTRING "${before}" 1 -1 before)
      string(APPEND expanded "${before}\n")
    endif()
    if(NOT ${ROOT}/${header} IN_LIST included)
      list(APPEND included ${ROOT}/${header})
      file(READ ${ROOT}/${header} content)
      expand(${header} "${content}" content)
      string(APPEND expanded "${content}")
    endif()
    string(APPEND expanded "#line ${line} \"${label}\"\n")
  endwhile()
  string(SUBSTRING "${text}" 1 -1 text)
  set(${result} "${expanded}${text}" PARENT_SCOPE)
  set(included ${included} PARENT_SCOPE)
endfunction()
expand(${label} "${text}" flat)
file(WRITE ${OUTPUT}.txt "${flat}")

include(${CMAKE_CURRENT_LIST_DIR}/kernel_variants.cmake)
mivox_kernel_variants("${text}" variants)

# Each variant starts with a clean slate: its own namespace, and none of the last one's macros.
string(REGEX MATCHALL "\n#define [A-Za-z0-9_]+" own_macros "${flat}")
list(REMOVE_DUPLICATES own_macros)
string(REPLACE ";" "" forget "${own_macros}")
string(REPLACE "#define" "#undef" forget "${forget}")
set(cuda "#include \"${ROOT}/device/dialect.h\"\n")
get_filename_component(name ${SOURCE} NAME_WE)
set(names "")
set(finders "")
set(cases "")
set(index 0)
foreach(variant IN LISTS variants)
  string(REGEX REPLACE "^- ?" "" variant "${variant}")
  string(REGEX REPLACE "([^ =]+)=([^ ]+) ?" "#define \\1 \\2\n" defines "${variant}")
  string(REGEX REPLACE "([^ =]+)=([^ ]+) ?" "#undef \\1\n" undefines "${variant}")
  string(APPEND cuda "#define VARIANT_SUFFIX _v${index}\n${defines}namespace v${index} {\n"
         "#include \"${OUTPUT}.txt\"\n}${forget}\n${undefines}#undef VARIANT_SUFFIX\n")
  string(APPEND names "\"${variant}\", ")
  string(APPEND finders "MV_SIMD_DECLARE(mv_cpu_kernel_fn, mv_plain_${name}_v${index}, (const char *name));\n")
  string(APPEND cases "variant == ${index} ? MV_SIMD_PICK(mv_plain_${name}_v${index})(name) : ")
  math(EXPR index "${index} + 1")
endforeach()
file(WRITE ${OUTPUT}.cu "${cuda}")

set(image NULL)
set(embedded "MV_EMBED(mv_${name}_source, \"${OUTPUT}.txt\");\n")
if(CUDA)
  set(image mv_${name}_image)
  string(APPEND embedded "MV_EMBED(${image}, \"${OUTPUT}.fatbin\");\n")
endif()
set(find NULL)
if(text MATCHES "PLAIN_KERNEL") # see plain_kernels.cmake
  set(find find)
  string(APPEND embedded "${finders}static mv_cpu_kernel_fn find(int variant, const char *name) {\n"
                         "    return ${cases}NULL;\n}\n")
endif()
file(WRITE ${OUTPUT}.c "#include \"core/simd.h\"\n#include \"device/embed.h\"\n#include \"device/kernel.h\"\n"
     "${embedded}"
     "static const char *const variants[] = {${names}NULL};\n"
     "const mv_kernel_file mv_kernels_${name} = {\"${name}\", mv_${name}_source, ${image}, variants, ${find}};\n")

list(TRANSFORM included REPLACE " " "\\\\ ")
string(REPLACE ";" " " included "${included}")
string(REPLACE " " "\\ " target "${OUTPUT}.txt")
file(WRITE ${OUTPUT}.d "${target}: ${included}\n")
