cmake_minimum_required(VERSION 3.22)
project(hotspot-softirq VERSION 0.1.0 LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests" OFF)
option(SANITIZE "Build with ASan and UBSan" OFF)
option(WARNINGS_AS_ERRORS "Fail on a warning in our own sources" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(PROGRAM_DIR ${PROJECT_BINARY_DIR}/bin)

# Otherwise position-independent code inlines only static functions.
add_compile_options(-fno-semantic-interposition)
if(SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()

# Linked by our own targets, not by upstream's.
add_library(warnings INTERFACE)
target_compile_options(warnings INTERFACE -Wall -Wextra -Wshadow $<$<BOOL:${WARNINGS_AS_ERRORS}>:-Werror>)

find_package(PkgConfig REQUIRED)
add_subdirectory(src)
add_subdirectory(perfparser)
if(NOT SANITIZE)
    add_subdirectory(packaging)
endif()
if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
endif()
