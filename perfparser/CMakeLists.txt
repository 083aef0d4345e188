include(Upstream.cmake)
set(UPSTREAM_DIR ${UPSTREAM_DIR} PARENT_SCOPE)

find_package(Threads REQUIRED)
find_package(Qt5 5.15 REQUIRED COMPONENTS Core Network)
pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

file(GLOB upstream_sources ${UPSTREAM_DIR}/app/*.cpp ${UPSTREAM_DIR}/app/*.h)
list(REMOVE_ITEM upstream_sources ${UPSTREAM_DIR}/app/main.cpp)
add_library(upstream STATIC ${upstream_sources})
set_target_properties(upstream PROPERTIES AUTOMOC ON)
target_include_directories(upstream SYSTEM PUBLIC ${UPSTREAM_DIR}/app ${ELFUTILS_libdw_INCLUDEDIR}/elfutils)
target_compile_definitions(upstream PUBLIC HAVE_ZSTD=1)
target_link_libraries(upstream PUBLIC Qt5::Core PkgConfig::ELFUTILS PkgConfig::ZSTD)

# Without it, libelf inflates debug information, in twice the time.
pkg_check_modules(DEFLATE IMPORTED_TARGET libdeflate)
if(DEFLATE_FOUND)
    target_compile_definitions(upstream PRIVATE HAVE_LIBDEFLATE=1)
    target_link_libraries(upstream PRIVATE PkgConfig::DEFLATE)
endif()

# Without it, Rust's names stay mangled.
find_library(LIBIBERTY iberty)
if(LIBIBERTY)
    target_compile_definitions(upstream PRIVATE HAVE_LIBIBERTY=1)
    target_link_libraries(upstream PRIVATE ${LIBIBERTY})
endif()

# Without it, libdw still downloads, but hotspot shows no progress.
pkg_check_modules(DEBUGINFOD IMPORTED_TARGET libdebuginfod>=0.188)
if(DEBUGINFOD_FOUND)
    target_compile_definitions(upstream PRIVATE HAVE_DWFL_GET_DEBUGINFOD_CLIENT=1)
    target_link_libraries(upstream PRIVATE PkgConfig::DEBUGINFOD)
endif()

file(GLOB adapter_sources CONFIGURE_DEPENDS *.cpp)
add_library(adapter STATIC ${adapter_sources})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    # Otherwise a prefetch for writing only reads.
    set_source_files_properties(recordqueue.cpp PROPERTIES COMPILE_OPTIONS -mprfchw)
endif()
target_include_directories(adapter PUBLIC .)
target_link_libraries(adapter PUBLIC offcpu symbols PRIVATE Threads::Threads upstream warnings)

add_executable(hotspot-perfparser ${UPSTREAM_DIR}/app/main.cpp)
set_target_properties(hotspot-perfparser PROPERTIES AUTOMOC ON RUNTIME_OUTPUT_DIRECTORY ${PROGRAM_DIR})
target_link_libraries(hotspot-perfparser PRIVATE offcpu_whole adapter upstream Qt5::Network)
