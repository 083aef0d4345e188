# scripts/fuzz links these with libFuzzer. Other builds only compile them.
option(FUZZ "Link the fuzzers; needs clang" OFF)

add_library(fuzz_drive STATIC drive.cpp)
target_include_directories(fuzz_drive PUBLIC ${PROJECT_SOURCE_DIR}/src/lib)
target_link_libraries(fuzz_drive PUBLIC offcpu warnings)

foreach(name ftrace payload records sums)
    if(FUZZ)
        add_executable(fuzz_${name} ${name}.cpp)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(fuzz_${name} OBJECT ${name}.cpp)
    endif()
    target_link_libraries(fuzz_${name} PRIVATE fuzz_drive)
endforeach()
