# hotspot 1.3.0 with patches/kdab, and with no parser of ours.
set(work ${CMAKE_CURRENT_BINARY_DIR}/work)
add_test(NAME Kdab.IsRemoved COMMAND ${CMAKE_COMMAND} -E rm -rf ${work})
add_test(NAME Kdab.BuildsAndPassesItsTests COMMAND ${PROJECT_SOURCE_DIR}/scripts/build-hotspot --last ${work})
set_tests_properties(Kdab.IsRemoved Kdab.BuildsAndPassesItsTests PROPERTIES FIXTURES_SETUP kdab)
# Some of those tests record live.
set_tests_properties(Kdab.BuildsAndPassesItsTests PROPERTIES
    DEPENDS Kdab.IsRemoved RUN_SERIAL TRUE ENVIRONMENT "BUILD_DIR=${PROJECT_BINARY_DIR};OPTIMIZATION=-O0")

set(kdab_sources fork_test.cpp gui_test.cpp series_test.cpp)
unify_tests(kdab_sources)
add_executable(kdab_tests ${kdab_sources})
target_compile_definitions(kdab_tests PRIVATE WORK_DIR="${work}")
target_link_libraries(kdab_tests PRIVATE test_window)
gtest_discover_tests(kdab_tests TEST_FILTER KdabSeries.*)
gtest_discover_tests(kdab_tests TEST_FILTER KdabFork.* PROPERTIES FIXTURES_REQUIRED kdab)
add_test(NAME KdabForkLive
         COMMAND ${PROJECT_SOURCE_DIR}/tests/support/in-pid-namespace $<TARGET_FILE:kdab_tests> --gtest_filter=KdabForkLive.*)
add_test(NAME KdabGui
         COMMAND ${PROJECT_SOURCE_DIR}/tests/gui/on-virtual-display $<TARGET_FILE:kdab_tests> --gtest_filter=KdabGui.*)
set_tests_properties(KdabForkLive KdabGui PROPERTIES FIXTURES_REQUIRED kdab RUN_SERIAL TRUE)
