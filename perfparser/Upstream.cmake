# Puts the patched upstream into UPSTREAM_DIR. A file keeps its time stamp unless a patch changes it.
set(UPSTREAM_DIR ${CMAKE_CURRENT_BINARY_DIR}/upstream)

set(patches)
foreach(folder fixes offcpu hotspot speed)
    file(GLOB in_folder CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/patches/${folder}/*.patch)
    list(APPEND patches ${in_folder})
endforeach()

set(unpack ${CMAKE_CURRENT_LIST_DIR}/unpack-upstream)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${unpack} ${patches})

set(fingerprint)
foreach(file IN LISTS unpack patches)
    file(SHA256 ${file} hash)
    string(SHA256 fingerprint "${fingerprint}${hash}")
endforeach()
if(fingerprint STREQUAL UPSTREAM_FINGERPRINT AND EXISTS ${UPSTREAM_DIR})
    return()
endif()

message(STATUS "Unpacking and patching perfparser")
set(staging ${UPSTREAM_DIR}.new)
file(REMOVE_RECURSE ${staging})
execute_process(COMMAND ${unpack} ${staging} COMMAND_ERROR_IS_FATAL ANY)
foreach(patch IN LISTS patches)
    execute_process(COMMAND patch --strip=1 --fuzz=0 --batch --silent --no-backup-if-mismatch --input=${patch}
                    WORKING_DIRECTORY ${staging} COMMAND_ERROR_IS_FATAL ANY)
endforeach()

file(GLOB_RECURSE files RELATIVE ${staging} ${staging}/*)
foreach(file IN LISTS files)
    get_filename_component(folder ${UPSTREAM_DIR}/${file} DIRECTORY)
    file(MAKE_DIRECTORY ${folder})
    file(COPY_FILE ${staging}/${file} ${UPSTREAM_DIR}/${file} ONLY_IF_DIFFERENT)
endforeach()
file(REMOVE_RECURSE ${staging})
set(UPSTREAM_FINGERPRINT ${fingerprint} CACHE INTERNAL "Of the upstream version and the patches")
