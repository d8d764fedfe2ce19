# Installs the man page PAGE from what the program MIVOX prints, so that the two never differ.
cmake_policy(VERSION 3.20)

function(ask result)
  execute_process(COMMAND "${MIVOX}" ${ARGN} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\\" "\\e" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  string(REGEX REPLACE "\n([.'])" "\n\\\\&\\1" text "${text}")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

ask(version --version)
string(STRIP "${version}" version)
set(page ".TH MIVOX 1 \"\" \"${version}\"
.nh
.ad l
.SH NAME
mivox \\- medical image processing on CUDA, OpenCL or the CPU
.SH SYNOPSIS
.B mivox
COMMAND [ARGUMENTS]
.SH DESCRIPTION
Inputs are recognised by their content, and outputs by their name's ending. Positions are LPS millimetres.
mivox is for research. It is not a medical device.
.SH COMMANDS
")

ask(overview --help)
string(REGEX MATCHALL "\n  [a-z]+" commands "${overview}")
foreach(command IN LISTS commands)
  string(STRIP "${command}" command)
  ask(help ${command} --help)
  string(REGEX REPLACE "^Usage: ([^\n]*)\n\n([^\n]*)\n" ".SS \\1\n\\2.\n" help "${help}")
  string(REGEX REPLACE "\n  (\\\\-\\\\-[^ ]+)( [^ \n]*) +" "\n.TP\n\\\\fB\\1\\\\fR\\2\n" help "${help}")
  string(REPLACE "\n\nOptions:" "" help "${help}")
  string(REGEX REPLACE "\n\nExample:\n  (.*)$" "\n.PP\nExample:\n.IP\n\\1" help "${help}")
  string(APPEND page "${help}")
endforeach()

string(APPEND page ".SH FILES
A run's files appear together or not at all, and never replace an input. One that you did not name is replaced only if
mivox wrote it and it is unchanged, or with \\-\\-overwrite. An output folder's
.I .mivox\\-results
or
.I .mivox\\-batch
lists what mivox wrote there.
.SH EXIT STATUS
0 on success, 1 on a failure, and 2 on wrong usage.
")
cmake_path(ABSOLUTE_PATH PAGE BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
message(STATUS "Installing: $ENV{DESTDIR}${PAGE}")
file(WRITE "$ENV{DESTDIR}${PAGE}" "${page}")
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${PAGE}")
