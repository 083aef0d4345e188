
add_qtc_library(perfparser_offcpu STATIC
  DEPENDS perfparser_lib
  PUBLIC_DEPENDS offcpu
  PUBLIC_INCLUDES adapter
  SOURCES
@SOURCES@
)
