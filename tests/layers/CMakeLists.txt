# Checks of the structure. They run in the build without Qt. Status 77 is a skip.
function(add_check name script)
    add_test(NAME Layers.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
    set_tests_properties(Layers.${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

add_check(AWrongIncludeIsRefused wrong-include)
add_check(ANewKindNeedsOneRowAndItsDecoder new-kind)
add_check(LiveRecordNeedsNoQt record-without-qt $<TARGET_FILE:hotspot-softirq>)
if(TARGET offcpu_shared)
    add_check(TheReleasedInterfaceStands released-interface $<TARGET_FILE:offcpu_shared>)
endif()
