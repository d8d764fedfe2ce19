# The libraries that mivox links, gathered in the target mivox_dependencies.
find_package(Threads REQUIRED)
add_library(mivox_dependencies INTERFACE)
target_link_libraries(mivox_dependencies INTERFACE Threads::Threads ${CMAKE_DL_LIBS} m)
