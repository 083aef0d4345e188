# The kernel's program is compiled once, and libbpf fits it to each kernel when it is loaded.
set(object ${CMAKE_CURRENT_BINARY_DIR}/collector.bpf.o)
set(skeleton ${CMAKE_CURRENT_BINARY_DIR}/collector.skel.h)
set(bpf_flags -target bpf -mcpu=v3 -O2 -g -Wall -Wextra $<$<BOOL:${WARNINGS_AS_ERRORS}>:-Werror>
    -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/src/lib -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
    -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -fdebug-compilation-dir=.)
list(TRANSFORM LIBBPF_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE libbpf_flags)
add_custom_command(OUTPUT ${skeleton} DEPENDS collector.bpf.c DEPFILE ${object}.d VERBATIM COMMAND_EXPAND_LISTS
    COMMAND ${BPF_CLANG} ${bpf_flags} ${libbpf_flags} -MD -MF ${object}.d -MT ${skeleton}
            -c ${CMAKE_CURRENT_SOURCE_DIR}/collector.bpf.c -o ${object}.full
    COMMAND ${BPFTOOL} gen object ${object} ${object}.full
    COMMAND ${BPFTOOL} gen skeleton ${object} name collector_bpf > ${skeleton}
    COMMAND sed -i -e "1i /* NOLINTBEGIN */" -e "$a /* NOLINTEND */" ${skeleton})

add_library(bpf_loader STATIC bell.c collector.c cycles.c kernelfeatures.c logs.c program.c ring.c ringreader.c rings.c
    openwaits.c snapshot.c stackrate.c systemcalls.c timeorder.c ${skeleton})
target_include_directories(bpf_loader SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${LIBBPF_INCLUDE_DIRS})
target_link_libraries(bpf_loader PUBLIC os PRIVATE warnings)
