# Compiles the plain kernels of a *.cl file for the CPU: one C file a variant, once an instruction set.
include(${CMAKE_CURRENT_LIST_DIR}/kernel_variants.cmake)

function(mivox_add_plain_kernels source stem)
  file(READ ${source} text)
  string(REGEX MATCHALL "PLAIN_KERNEL\\([a-z0-9_]+, [A-Z0-9_]+\\)[ \n]*\\([^)]*\\)" kernels "${text}")
  if(NOT kernels)
    return()
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})

  # For each kernel, a function that unpacks a launch's arguments and runs some of its groups.
  set(runners "")
  set(search "")
  foreach(kernel IN LISTS kernels)
    string(REGEX MATCH "\\(([a-z0-9_]+),[^)]*\\)[ \n]*\\(([^)]*)\\)" kernel "${kernel}")
    set(name ${CMAKE_MATCH_1})
    string(REGEX REPLACE ",[ \n]*" ";" parameters "${CMAKE_MATCH_2}")
    string(APPEND runners "static void run_${name}(const void *const *values_, const mv_grid *grid_, "
                          "i64 first_, i64 end_) {\n")
    set(arguments "")
    foreach(parameter IN LISTS parameters)
      string(REGEX MATCH "[A-Za-z0-9_]+$" argument "${parameter}")
      string(APPEND runners "    ${parameter} = *(__typeof__(${argument}) *)*values_++;\n")
      string(APPEND arguments ", ${argument}")
    endforeach()
    string(APPEND runners "    for (; first_ < end_; first_++)\n"
                          "        kernel_${name}(mv_group_at(grid_, first_)${arguments});\n}\n")
    string(APPEND search "!strcmp(name, \"${name}\") ? run_${name} : ")
  endforeach()

  get_filename_component(file ${source} NAME_WE)
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR}/src ${source})
  mivox_kernel_variants("${text}" variants)
  set(index 0)
  foreach(variant IN LISTS variants)
    string(REGEX REPLACE "^- ?" "" variant "${variant}")
    string(REGEX REPLACE "([^ =]+)=([^ ]+) ?" "#define \\1 \\2\n" defines "${variant}")
    set(finder "mv_cpu_kernel_fn MV_SIMD(mv_plain_${file}_v${index})(const char *name)")
    file(CONFIGURE OUTPUT ${stem}_v${index}.c @ONLY CONTENT
         "#include \"device/cpu_dialect.h\"\n${defines}#include \"${path}\"\n${runners}${finder};
${finder} {\n    return ${search}NULL;\n}\n")
    foreach(isa IN LISTS MIVOX_ISAS)
      target_sources(mivox_${isa} PRIVATE ${stem}_v${index}.c)
    endforeach()
    math(EXPR index "${index} + 1")
  endforeach()
endfunction()
