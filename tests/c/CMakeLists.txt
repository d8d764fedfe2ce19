# Each test_*.c is one cmocka program, which may use the library's internal headers.
find_library(CMOCKA_LIBRARY cmocka)
if(NOT CMOCKA_LIBRARY)
  mivox_lacks("cmocka, for the tests" libcmocka-dev)
endif()
file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS test_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE mivox_static mivox_internal ${CMOCKA_LIBRARY} m)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
mivox_add_kernels(test_particles ${CMAKE_CURRENT_SOURCE_DIR}/drift.cl)
set_property(TARGET test_particles PROPERTY C_COMPILER_LAUNCHER "") # a compiler cache cannot see .incbin
