include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The interface never breaks, so the soname stays whatever the version.
add_library(offcpu_shared SHARED $<TARGET_OBJECTS:offcpu>)
set_target_properties(offcpu_shared PROPERTIES
    OUTPUT_NAME offcpu
    EXPORT_NAME offcpu
    VERSION ${PROJECT_VERSION}
    SOVERSION 0.1
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/liboffcpu.map)
target_link_options(offcpu_shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/liboffcpu.map)
target_link_libraries(offcpu_shared PRIVATE m unistring)

install(TARGETS hotspot-softirq)
if(TARGET hotspot-softirq-static)
    install(TARGETS hotspot-softirq-static)
endif()
install(TARGETS offcpu_shared EXPORT offcpu INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/src/include/ TYPE INCLUDE)

set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/offcpu)
install(EXPORT offcpu NAMESPACE offcpu:: FILE offcpu-config.cmake DESTINATION ${cmake_dir})
write_basic_package_version_file(offcpu-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/offcpu-config-version.cmake DESTINATION ${cmake_dir})

# Relative, since the prefix can be chosen after the build.
file(RELATIVE_PATH INCLUDEDIR_FROM_LIBDIR ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(offcpu.pc.in offcpu.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/offcpu.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME hotspot-softirq)
if(WITH_BPF)
    # The static program takes less memory. systemd finds either in /usr/bin or /usr/local/bin.
    set(UNIT_PROGRAM hotspot-softirq)
    if(TARGET hotspot-softirq-static)
        set(UNIT_PROGRAM hotspot-softirq-static)
    endif()
    configure_file(hotspot-softirq@.service.in hotspot-softirq@.service @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hotspot-softirq@.service DESTINATION lib/systemd/system)
endif()
install(FILES hotspot-softirq.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications)
install(FILES hotspot-softirq.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/mime/packages)
install(FILES copyright ${PROJECT_SOURCE_DIR}/COPYING ${PROJECT_SOURCE_DIR}/COPYING.GPL-3 ${PROJECT_SOURCE_DIR}/README.md
        ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC)

# The pages come from --help, so that no option is described twice.
find_program(HELP2MAN help2man REQUIRED)
function(add_man_page page program help_option summary)
    add_custom_command(OUTPUT ${page}.1.gz DEPENDS ${program} see-also.h2m VERBATIM
        COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:${program}> ${page}
        COMMAND ${CMAKE_COMMAND} -E env PATH=${CMAKE_CURRENT_BINARY_DIR}:$ENV{PATH}
                ${HELP2MAN} --no-info --name=${summary} --help-option=${help_option}
                "--version-string=${PROJECT_VERSION}" --source=${PROJECT_NAME}
                --include=${CMAKE_CURRENT_SOURCE_DIR}/see-also.h2m --output=${page}.1 ${page}
        COMMAND gzip --best --force --no-name ${page}.1)
    add_custom_target(man-${page} ALL DEPENDS ${page}.1.gz)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page}.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endfunction()
add_man_page(hotspot-softirq hotspot-softirq --help "show the time that interrupts take from threads")
add_man_page(hotspot-softirq-record hotspot-softirq "record --help" "record interrupts and waits with BPF or perf")
add_man_page(hotspot-softirq-top hotspot-softirq "top --help" "watch live where the time of threads goes")
add_man_page(hotspot-softirq-pack hotspot-softirq "pack --help" "pack a recording with what another machine needs")
add_man_page(hotspot-softirq-open hotspot-softirq "open --help" "open a recording in hotspot")
add_man_page(hotspot-softirq-convert hotspot-softirq "convert --help" "convert recordings for hotspot")
add_man_page(hotspot-softirq-report hotspot-softirq "report --help" "print the interrupt and lock time of a recording")
if(TARGET hotspot-softirq-static)
    add_man_page(hotspot-softirq-static hotspot-softirq-static --help "watch, record, report and pack on a server, with one file")
endif()
if(WITH_QT)
    install(TARGETS hotspot-perfparser)
    add_man_page(hotspot-perfparser hotspot-perfparser --help "parser for hotspot that adds interrupt time to off-CPU time")
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The hotspot-softirq project" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "softirq time as off-CPU time in hotspot")
set(CPACK_PACKAGE_DESCRIPTION "Records softirqs, hardirqs and kernel lock waits, and shows their time
under the call stacks that paid for it: in stock hotspot, or as a report.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "hotspot, linux-perf")
include(CPack)
