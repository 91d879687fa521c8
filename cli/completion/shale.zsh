#compdef shale shale-opt
# Commands, flags and passes come from the program, so they are never out of date.

local -a program=($words[1]) lines names
local line flag previous=$words[CURRENT-1]
if [[ $words[1] != *-opt ]]; then
    if ((CURRENT == 2)); then
        for line in ${(M)${(f)"$($words[1] --help 2>/dev/null)"}:#  [a-z]*}; do
            names+=("${${=line}[1]}:${${=line}[2,-1]}")
        done
        _describe command names
        return
    fi
    program+=($words[2])
fi

if [[ $previous == (--passes|--print-after) ]]; then
    compset -P '*,'
    compadd -- ${${${(f)"$(${words[1]%-opt} passes 2>/dev/null)"}:# *}%% *}
    return
fi

lines=(${(f)"$($program --help 2>/dev/null)"})
[[ $program[2] != opt ]] || lines+=(${(f)"$($words[1]-opt --help 2>/dev/null)"})
for line in ${(M)lines:#  -*}; do
    local -a parts=(${=line})
    if [[ $parts[1] == $previous && $parts[2] == [a-z]*\|* ]]; then
        compadd -- ${(s:|:)parts[2]}
        return
    fi
    for flag in ${(M)${=${${line#  }%%  *}}:#-*}; do
        names+=("${${flag%,}%=FILE}:${${line#  }##*  }")
    done
done
if [[ $PREFIX == -* ]]; then
    _describe flag names
else
    _files
fi
