file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(checker ${sources})
target_link_libraries(checker PRIVATE mivox_static mivox_internal m)
target_link_options(checker PRIVATE LINKER:--wrap=mv_best_isa)
list(TRANSFORM kernel_sources REPLACE "^.*/(.*)\\.cl$" "X(\\1)" OUTPUT_VARIABLE kernel_files)
list(REMOVE_ITEM kernel_files "X(custom)") # only the start of a user's kernel
list(JOIN kernel_files " " kernel_files)
set_property(SOURCE recorder.c PROPERTY COMPILE_DEFINITIONS "KERNEL_FILES=${kernel_files}")
add_test(NAME checker COMMAND checker)
