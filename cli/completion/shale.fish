# Completion for shale and shale-opt. Commands, flags and passes come from the program, so they are never out of date.

function __shale_words
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program $words[1]
    if not string match -q -- '*-opt' $words[1]
        if test (count $words) = 1
            $program --help 2>/dev/null | string replace -rf '^  ([a-z]+) +' '$1\t'
            return
        end
        set program $words[1..2]
    end
    if contains -- $words[-1] --passes --print-after
        set -l shale (string replace -r -- '-opt$' '' $words[1])
        set -l chosen (string replace -r -- '[^,]*$' '' "$current")
        for line in ($shale passes 2>/dev/null | string replace -rf '^(\S+) +' '$1\t')
            echo "$chosen$line"
        end
        return
    end
    set -l lines ($program --help 2>/dev/null)
    if test "$program[2]" = opt; and command -q $words[1]-opt
        set -l stand_in $words[1]-opt
        set -a lines ($stand_in --help)
    end
    set -l flag (string escape --style=regex -- $words[-1])
    string replace -rf -- "^  $flag ([a-z0-9]+\|\S+).*" '$1' $lines | string split '|'
    string match -q -- '-*' "$current"; or return
    for line in (string match -r -- '^  -.*' $lines)
        set -l parts (string trim -- $line | string split -m 1 '  ')
        for name in (string match -ar -- '(?<![^ ])-[\w-]+(?:=[a-z]*)?' $parts[1])
            printf '%s\t%s\n' $name (string trim -- "$parts[2]")
        end
    end
end

complete -c shale -a '(__shale_words)'
complete -c shale-opt -a '(__shale_words)'
