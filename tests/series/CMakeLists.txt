# Stands in for Qt Creator's build, so that perfparser's own CMakeLists can be used.
cmake_minimum_required(VERSION 3.22)
project(perfparser LANGUAGES C CXX)

include(FeatureSummary)
enable_testing()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_AUTOMOC ON)
set(CMAKE_AUTORCC ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR})
find_package(Qt${QT} REQUIRED COMPONENTS Core Network Test)

function(extend_target name)
    cmake_parse_arguments(PARSE_ARGV 1 given "STATIC;ALLOW_ASCII_CASTS" ""
                          "DEFINES;DEPENDS;INCLUDES;PUBLIC_DEPENDS;PUBLIC_INCLUDES;SOURCES")
    target_sources(${name} PRIVATE ${given_SOURCES})
    target_compile_definitions(${name} PRIVATE ${given_DEFINES})
    target_include_directories(${name} PRIVATE ${given_INCLUDES} PUBLIC ${given_PUBLIC_INCLUDES})
    target_link_libraries(${name} PRIVATE ${given_DEPENDS} PUBLIC ${given_PUBLIC_DEPENDS})
endfunction()

function(add_qtc_library name)
    add_library(${name} STATIC)
    extend_target(${ARGV})
endfunction()

function(add_qtc_executable name)
    add_executable(${name})
    extend_target(${ARGV})
endfunction()

function(add_qtc_test name)
    add_qtc_executable(${ARGV})
    add_test(NAME ${name} COMMAND ${name} -iterations 1)
endfunction()

add_subdirectory(${PERFPARSER_DIR} upstream)
