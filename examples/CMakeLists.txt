# Builds the examples against an installed mivox: cmake -S examples -B build-examples
cmake_minimum_required(VERSION 3.20)
project(mivox_examples C)
find_package(mivox 0.1 REQUIRED)

file(GLOB sources *.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE mivox::mivox m)
endforeach()
