"""python -m mivox runs the command."""

from mivox_command import main

main()
