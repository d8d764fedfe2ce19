# shellcheck shell=bash
# Completion for bash, and for zsh after bashcompinit. The names come from the program itself.
_mivox() {
    local typed=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local program=${COMP_WORDS[0]} names='' name
    if ((COMP_CWORD == 1)); then
        names="$("$program" --help | awk '/^  [a-z]/ {print $1}') --help --version"
    elif [[ $typed == -* ]]; then
        names="$("$program" "$command" --help | awk '/^  --/ {print $1}') --help"
    elif [[ $previous == --device ]]; then
        names="auto $("$program" devices | awk '/^(cpu|cuda|opencl)/ {sub(/:.*/, "", $1); print $1}')"
    elif [[ $command$COMP_CWORD == fdot2 ]]; then
        names="forward simulate reconstruct demo"
    elif [[ $previous != --* && $command$COMP_CWORD =~ ^(ops2|bench[3-9]|filter[4-9]|(bench|filter)[0-9]{2})$ ]]; then
        names=$("$program" ops | awk '/^[a-z_-]+ / {print $1}')
    fi 2>/dev/null
    COMPREPLY=()
    while read -r name; do
        COMPREPLY+=("$name")
    done < <(compgen -W "$names" -- "$typed")
}
complete -o default -F _mivox mivox
