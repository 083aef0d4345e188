add_library(offcpu STATIC
@SOURCES@
)
set_target_properties(offcpu PROPERTIES C_STANDARD 11 POSITION_INDEPENDENT_CODE ON AUTOMOC OFF)
target_compile_definitions(offcpu PRIVATE _GNU_SOURCE)
target_include_directories(offcpu PUBLIC include .)
target_link_libraries(offcpu PRIVATE m unistring)
