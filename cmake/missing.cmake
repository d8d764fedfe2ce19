# Gathers what the build lacks, so that one message at the end names every package to install.
function(mivox_lacks what package)
  set_property(GLOBAL APPEND_STRING PROPERTY mivox_lacked "\n  ${what}")
  set_property(GLOBAL APPEND_STRING PROPERTY mivox_packages " ${package}")
endfunction()

function(mivox_stop_if_lacking)
  get_property(lacked GLOBAL PROPERTY mivox_lacked)
  get_property(packages GLOBAL PROPERTY mivox_packages)
  if(packages)
    message(FATAL_ERROR "mivox needs:${lacked}\nOn Debian or Ubuntu, run scripts/setup, or:\n"
                        "  sudo apt-get install${packages}\n")
  endif()
endfunction()

cmake_language(DEFER CALL mivox_stop_if_lacking)
