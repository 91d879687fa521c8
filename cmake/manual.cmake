# Writes the man page from the help of the built command: cmake -DSHALE=PROGRAM -DOUTPUT=FILE -P manual.cmake

function(help_of result)
    execute_process(COMMAND ${ARGN} --help OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
    set(${result} "${text}" PARENT_SCOPE)
endfunction()

function(add_text text)
    string(REPLACE "\\" "\\e" text "\n${text}")
    string(REGEX REPLACE "\n([.'])" "\n\\\\&\\1" text "${text}")
    string(REGEX REPLACE "\n(usage:|      ) (shale[^\n]*)" "\n.B \"\\2\"\n.br" text "${text}")
    # A flag's text follows two spaces, or stands on the next lines.
    string(REGEX REPLACE "\n      +" "  " text "${text}")
    string(REGEX REPLACE "\n  +([^ \n]+( [^ \n]+)*)  +" "\n.TP\n\\\\fB\\1\\\\fR\n" text "${text}")
    string(REGEX REPLACE "\n  +" "\n.br\n" text "${text}")
    string(REGEX REPLACE "\n\n([A-Za-z][^\n]*):\n" "\n.SS \"\\1\"\n" text "${text}")
    string(REGEX REPLACE "\n\n+" "\n.PP\n" text "${text}")
    string(REPLACE ".PP\n.TP" ".TP" text "${text}")
    string(REPLACE ".br\n.PP" ".PP" text "${text}")
    string(REPLACE "-" "\\-" text "${text}")
    string(STRIP "${text}" text)
    set(page "${page}${text}\n" PARENT_SCOPE)
endfunction()

# Parts a help text before the flags that several commands share.
function(split text own shared)
    string(FIND "${text}" "\nOptimising:\n" at)
    string(SUBSTRING "${text}" 0 ${at} before)
    set(${own} "${before}" PARENT_SCOPE)
    if(at GREATER -1)
        string(SUBSTRING "${text}" ${at} -1 after)
        set(${shared} "${after}" PARENT_SCOPE)
    endif()
endfunction()

execute_process(COMMAND ${SHALE} --version OUTPUT_VARIABLE version OUTPUT_STRIP_TRAILING_WHITESPACE)
set(page ".\\\" Generated from the command's help by cmake/manual.cmake.
.TH SHALE 1 \"\" \"${version}\"
.SH NAME
shale, shale\\-opt \\- optimise, run and inspect shaders
.SH SYNOPSIS
")
help_of(overview ${SHALE})
add_text("${overview}")

string(REGEX MATCHALL "\n  [a-z]+ " commands "${overview}")
foreach(command IN LISTS commands)
    string(STRIP "${command}" command)
    string(TOUPPER "shale ${command}" title)
    string(APPEND page ".SH \"${title}\"\n")
    help_of(text ${SHALE} ${command})
    split("${text}" own shared)
    add_text("${own}")
endforeach()

string(APPEND page ".SH \"SHALE\\-OPT\"\n")
help_of(text ${SHALE}-opt)
split("${text}" own shared)
add_text("${own}")
string(APPEND page ".SH \"FLAGS OF EVERY COMMAND THAT TAKES A MODULE\"\n")
add_text("${shared}")

string(APPEND page ".SH ENVIRONMENT
.TP
.B NO_COLOR
Turns colour off, unless it is empty.
.TP
.B PATH
Where clang and llvm\\-spirv are looked for.
.TP
.B TMPDIR
Where their files are kept while they run.
.SH \"SEE ALSO\"
The manual in
.IR share/doc/shale .
")
file(WRITE ${OUTPUT} "${page}")
