find_package(GTest REQUIRED)
include(GoogleTest)
include(unify.cmake)

# The tests take longer to optimize than to run.
add_compile_options("$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<NOT:$<CONFIG:Debug>>>:-O1>")
# Only the helpers, which have the loops, gain from even that.
file(GLOB test_bodies CONFIGURE_DEPENDS core/*_test.cpp programs/*_test.cpp)
set_source_files_properties(${test_bodies} PROPERTIES COMPILE_OPTIONS -O0)

add_library(test_profile STATIC support/profile.cpp)
target_include_directories(test_profile PUBLIC .)
target_link_libraries(test_profile PUBLIC warnings GTest::gmock GTest::gtest_main)

if(WITH_CORE_TESTS)
    file(GLOB core_test_sources CONFIGURE_DEPENDS core/*.cpp)
    if(NOT WITH_BPF)
        list(FILTER core_test_sources EXCLUDE REGEX "/(budget|culpritlist|flight|ring)_test")
    endif()
    unify_tests(core_test_sources)
    add_executable(core_tests ${core_test_sources})
    target_include_directories(core_tests PRIVATE core)
    # The product's headers are C.
    target_compile_definitions(core_tests PRIVATE _Static_assert=static_assert RECORDING_DIR="${CMAKE_CURRENT_BINARY_DIR}/recordings")
    add_dependencies(core_tests recordings)
    target_link_libraries(core_tests PRIVATE offcpu output flight test_profile)
    gtest_discover_tests(core_tests)
endif()

file(GLOB packed_recordings CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/testdata ${PROJECT_SOURCE_DIR}/testdata/*/*.xz)
set(recordings)
foreach(packed IN LISTS packed_recordings)
    string(REGEX REPLACE "\\.xz$" "" recording recordings/${packed})
    get_filename_component(folder ${recording} DIRECTORY)
    add_custom_command(OUTPUT ${recording} DEPENDS ${PROJECT_SOURCE_DIR}/testdata/${packed} VERBATIM
                       COMMAND mkdir -p ${folder}
                       COMMAND xz --decompress --stdout ${PROJECT_SOURCE_DIR}/testdata/${packed} > ${recording})
    list(APPEND recordings ${recording})
endforeach()
add_custom_target(recordings DEPENDS ${recordings})

add_subdirectory(fuzz)

# Only for clang-tidy: the tests build these themselves, for a guest or with options of their own.
add_library(built_by_tests OBJECT EXCLUDE_FROM_ALL guest/arm64-stacks.c workload/filters.c workload/freestanding.c workload/unusual.c)
target_compile_definitions(built_by_tests PRIVATE _GNU_SOURCE)

if(WITH_BPF AND NOT SANITIZE)
    add_executable(replay bench/replay/machine.c bench/replay/main.c bench/replay/stacks.c)
    target_compile_definitions(replay PRIVATE _GNU_SOURCE)
    target_link_libraries(replay PRIVATE record warnings)
    add_library(handover MODULE bench/cost/handover.c)
    target_link_libraries(handover PRIVATE warnings)
    add_executable(alternate bench/cost/alternate.c bench/cost/tracers.c)
    target_compile_definitions(alternate PRIVATE _GNU_SOURCE)
    target_link_libraries(alternate PRIVATE record warnings)
    add_executable(unpacked bench/unpacked.c)
    target_compile_definitions(unpacked PRIVATE _GNU_SOURCE)
    target_link_libraries(unpacked PRIVATE perfdata warnings)
endif()

if(NOT WITH_QT)
    add_subdirectory(layers)
    return()
endif()

# These stand in for other people's programs, and so are not sanitized.
pkg_check_modules(UNWIND REQUIRED IMPORTED_TARGET libunwind)
find_package(Threads REQUIRED)
add_executable(branching workload/branching.c)
add_executable(contend workload/contend.c)
file(GLOB holdup_sources CONFIGURE_DEPENDS workload/holdup/*.c)
add_executable(holdup ${holdup_sources})
add_executable(stdlocks workload/stdlocks.cpp workload/holdup/holdup.c)
file(GLOB client_sources CONFIGURE_DEPENDS workload/client/*.c)
add_executable(client ${client_sources} workload/holdup/holdup.c)
add_executable(bursts workload/bursts.c workload/holdup/holdup.c)
add_executable(threaded workload/threaded.c workload/holdup/holdup.c)
add_executable(crowd workload/crowd.c)
add_executable(relay workload/relay.c)
add_executable(traffic workload/traffic.c)
add_executable(timed workload/timed.c)
add_executable(uring workload/uring.c)
add_library(untraced_timer MODULE programs/untraced_timer.c)
add_executable(hotspot_stand_in programs/hotspot_stand_in.c)
foreach(helper branching bursts client contend crowd holdup stdlocks relay threaded traffic timed uring untraced_timer hotspot_stand_in)
    target_compile_definitions(${helper} PRIVATE _GNU_SOURCE)
    target_compile_options(${helper} PRIVATE -O1 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls -fno-sanitize=all)
    target_link_options(${helper} PRIVATE -fno-sanitize=all)
    target_link_libraries(${helper} PRIVATE warnings)
endforeach()
target_link_libraries(relay PRIVATE PkgConfig::UNWIND Threads::Threads)
foreach(helper bursts client contend holdup stdlocks threaded timed traffic)
    target_link_libraries(${helper} PRIVATE Threads::Threads)
endforeach()

function(add_library_build name build_id)
    add_library(${name} SHARED workload/library.c)
    target_compile_definitions(${name} PRIVATE SPIN=${name}_spin)
    target_link_options(${name} PRIVATE LINKER:--build-id=0x${build_id})
endfunction()
add_library_build(first 1111111111111111111111111111111111111111)
add_library_build(second 2222222222222222222222222222222222222222)
add_library_build(brief 3333333333333333)
add_executable(ordinary workload/ordinary.cpp)
target_link_libraries(ordinary PRIVATE first Threads::Threads)
add_executable(service workload/service.c)
target_link_libraries(service PRIVATE Threads::Threads)
add_executable(many workload/many.c)
target_link_libraries(many PRIVATE Threads::Threads)
add_executable(walk bench/walk.c)
target_link_libraries(walk PRIVATE warnings)
foreach(profiled first second brief ordinary service many)
    target_compile_options(${profiled} PRIVATE -O2 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls -fno-sanitize=all)
    target_link_options(${profiled} PRIVATE -fno-sanitize=all)
    target_link_libraries(${profiled} PRIVATE warnings)
endforeach()

find_package(Qt5 5.15 REQUIRED COMPONENTS Core)
set(support_sources support/expected.cpp support/live.cpp support/perffile.cpp support/programs.cpp support/record.cpp
                    support/traffic.cpp support/wire.cpp)
unify_tests(support_sources)
add_library(test_programs STATIC ${support_sources})
target_compile_definitions(test_programs PUBLIC
    BRANCHING="$<TARGET_FILE:branching>"
    CONTEND="$<TARGET_FILE:contend>"
    HAS_BPF=$<BOOL:${WITH_BPF}>
    HOTSPOT_STAND_IN="$<TARGET_FILE:hotspot_stand_in>"
    LIBRARY_DIR="${CMAKE_CURRENT_BINARY_DIR}"
    MANY="$<TARGET_FILE:many>"
    ORDINARY_WORKLOAD="$<TARGET_FILE:ordinary>"
    PROGRAM_DIR="${PROGRAM_DIR}"
    RECORDING_DIR="${CMAKE_CURRENT_BINARY_DIR}/recordings"
    SERVICE_WORKLOAD="$<TARGET_FILE:service>"
    SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    TIMED="$<TARGET_FILE:timed>"
    TRAFFIC="$<TARGET_FILE:traffic>"
    WORKLOAD="$<TARGET_FILE:relay>")
target_link_libraries(test_programs PUBLIC test_profile Qt5::Core)
add_dependencies(test_programs recordings ordinary second brief service branching contend relay timed traffic
    bursts client crowd holdup hotspot_stand_in many stdlocks threaded uring untraced_timer)

file(GLOB program_test_sources CONFIGURE_DEPENDS programs/*.cpp)
list(FILTER program_test_sources EXCLUDE REGEX "/(series|shipping)_test")
unify_tests(program_test_sources)
add_executable(program_tests ${program_test_sources})
target_include_directories(program_tests PRIVATE programs)
target_link_libraries(program_tests PRIVATE test_programs)
gtest_discover_tests(program_tests NO_PRETTY_VALUES TEST_FILTER -*Live*)
set(in_pid_namespace ${CMAKE_CURRENT_SOURCE_DIR}/support/in-pid-namespace)
set_target_properties(program_tests PROPERTIES CROSSCOMPILING_EMULATOR ${in_pid_namespace})
# Other work on the machine would make perf lose records.
gtest_discover_tests(program_tests NO_PRETTY_VALUES TEST_FILTER *Live* PROPERTIES RUN_SERIAL TRUE)

pkg_check_modules(ATSPI REQUIRED IMPORTED_TARGET atspi-2 gobject-2.0)
add_library(test_window STATIC gui/window.cpp)
target_compile_definitions(test_window PUBLIC QT_NO_KEYWORDS)
target_link_libraries(test_window PUBLIC test_programs PRIVATE PkgConfig::ATSPI)

add_executable(gui_tests gui/hotspot_test.cpp)
target_link_libraries(gui_tests PRIVATE test_window)
add_test(NAME Hotspot COMMAND ${in_pid_namespace} ${CMAKE_CURRENT_SOURCE_DIR}/gui/on-virtual-display $<TARGET_FILE:gui_tests>)

add_executable(load_time gui/load_time.cpp)
target_link_libraries(load_time PRIVATE test_window)

add_test(NAME Page COMMAND node --test ${CMAKE_CURRENT_SOURCE_DIR}/page/page.test.js)
add_test(NAME PageStory COMMAND node --test ${CMAKE_CURRENT_SOURCE_DIR}/page/story.test.js)
add_test(NAME OtherReaders COMMAND node --test ${CMAKE_CURRENT_SOURCE_DIR}/page/readers.test.js)
set_tests_properties(Page PageStory OtherReaders PROPERTIES ENVIRONMENT BUILD_DIR=${PROJECT_BINARY_DIR})

add_subdirectory(upstream)

# What is shipped is not sanitized.
if(NOT SANITIZE)
    add_test(NAME Series.TheFixesBuildAndPassWithoutOurOtherPatches COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-series --last)

    set(shipping_sources programs/series_test.cpp programs/shipping_test.cpp)
    unify_tests(shipping_sources)
    add_executable(shipping_tests ${shipping_sources})
    target_link_libraries(shipping_tests PRIVATE test_programs)
    gtest_discover_tests(shipping_tests)

    add_subdirectory(kdab)

    add_executable(pair_example ${PROJECT_SOURCE_DIR}/examples/pair.c)
    target_link_libraries(pair_example PRIVATE offcpu warnings)
endif()
