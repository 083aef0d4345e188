# Runs perfparser's own tests on the patched tree, through the one function that their CMake files use.
find_package(Qt5 5.15 REQUIRED COMPONENTS Test)

function(add_qtc_test name)
    cmake_parse_arguments(PARSE_ARGV 1 test "" "" "DEPENDS;INCLUDES;SOURCES")
    add_executable(${name} ${test_SOURCES})
    set_target_properties(${name} PROPERTIES AUTOMOC ON AUTORCC ON)
    target_include_directories(${name} PRIVATE ${test_INCLUDES})
    target_link_libraries(${name} PRIVATE upstream Qt5::Test)
    add_test(NAME Upstream.${name} COMMAND ${name} -iterations 1)
endfunction()

add_subdirectory(${UPSTREAM_DIR}/tests/auto auto)
