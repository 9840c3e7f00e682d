reel_layer(report USES nn distributed)

# Debian's gnuplot-iostream calls into Boost.Filesystem.
find_path(GNUPLOT_IOSTREAM_INCLUDE_DIR gnuplot-iostream.h NO_CMAKE_SYSTEM_PATH
  PATHS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
if(GNUPLOT_IOSTREAM_INCLUDE_DIR)
  target_compile_definitions(reel_report PRIVATE REEL_HAS_GNUPLOT_IOSTREAM)
  target_include_directories(reel_report SYSTEM PRIVATE ${GNUPLOT_IOSTREAM_INCLUDE_DIR})
endif()
target_link_libraries(reel_report PRIVATE Boost::filesystem Boost::iostreams)
