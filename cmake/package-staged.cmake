# CPack runs this on the installed files, before it packs them.

# A package is for other machines, where the folder of this one's glslang or LLVM means nothing.
file(GLOB_RECURSE libraries LIST_DIRECTORIES false ${CPACK_TEMPORARY_DIRECTORY}/*.so ${CPACK_TEMPORARY_DIRECTORY}/*.so.0)
foreach(library IN LISTS libraries)
    file(REAL_PATH ${library} library)
    file(RPATH_REMOVE FILE ${library})
endforeach()

if(NOT CPACK_GENERATOR STREQUAL DEB)
    return()
endif()

# CPack's own use of dpkg-shlibdeps would make every user install what the optional libraries need.
function(find_packages result)
    set(${result} "" PARENT_SCOPE)
    if(NOT ARGN)
        return()
    endif()
    set(folder ${CPACK_TOPLEVEL_DIRECTORY}/shlibdeps)
    file(WRITE ${folder}/debian/control "")
    execute_process(COMMAND ${CPACK_SHALE_SHLIBDEPS} -O --warnings=0 --ignore-missing-info ${ARGN}
        WORKING_DIRECTORY ${folder} OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    string(REPLACE "shlibs:Depends=" "" found "${found}")
    set(${result} "${found}" PARENT_SCOPE)
endfunction()

set(optional ${libraries})
list(FILTER optional INCLUDE REGEX "/libshale-(llvm|glslang)[^/]*$")
list(FILTER libraries EXCLUDE REGEX "/libshale-(llvm|glslang)[^/]*$")
file(GLOB command ${CPACK_TEMPORARY_DIRECTORY}/usr/bin/shale)
find_packages(CPACK_DEBIAN_PACKAGE_DEPENDS ${command} ${libraries})
if(optional AND CPACK_SHALE_GLSLANG_FOLDER)
    list(PREPEND optional -l${CPACK_SHALE_GLSLANG_FOLDER})
endif()
find_packages(CPACK_DEBIAN_PACKAGE_SUGGESTS ${optional})
