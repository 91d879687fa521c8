set(surface Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/surface.py $<TARGET_FILE:shale> ${CMAKE_C_COMPILER})
add_test(NAME surface COMMAND ${surface})
add_custom_target(record-surface COMMAND ${surface} --record DEPENDS shale VERBATIM)
