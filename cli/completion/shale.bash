# Completion for shale and shale-opt. Commands, flags and passes come from the program, so they are never out of date.

_shale_flags() {
    "$@" --help 2>/dev/null | grep -oE '^  -[^ ]+(, -[^ ]+)*' | tr -d ' ' | tr , '\n' | sed 's/=[A-Z]*$/=/'
}

_shale() {
    local current=$2 previous=$3 program=("$1") words='' prefix=''
    [[ $1 == *-opt ]] || program+=("${COMP_WORDS[1]}")
    # bash breaks words at "=".
    [[ $current != = ]] || current=
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    case $previous in
    --passes | --print-after)
        words=$("${1%-opt}" passes 2>/dev/null | grep -oE '^[^ ]+')
        prefix=${current%"${current##*,}"}
        current=${current##*,}
        ;;
    --*)
        words=$("${program[@]}" --help 2>/dev/null | awk -v flag="$previous" '$1 == flag && $2 ~ /^[a-z0-9|]+\|[a-z0-9]+$/ { print $2 }' | tr '|' ' ')
        ;;
    esac
    if [[ $1 != *-opt && $COMP_CWORD == 1 ]]; then
        words="$("$1" --help 2>/dev/null | grep -oE '^  [a-z]+') --help --version"
    elif [[ -z $words && $current == -* ]]; then
        words="$(_shale_flags "${program[@]}") --help"
        [[ ${program[1]-} != opt ]] || words+=" $(_shale_flags "$1-opt")"
    fi
    mapfile -t COMPREPLY < <(compgen -P "$prefix" -W "$words" -- "$current" | sort -u)
}

complete -o default -F _shale shale shale-opt
