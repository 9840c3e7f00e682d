find_path(GNUPLOT_IOSTREAM_INCLUDE_DIR gnuplot-iostream.h REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

reel_layer(report USES nn distributed)
target_include_directories(reel_report SYSTEM PRIVATE
  ${GNUPLOT_IOSTREAM_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(reel_report PRIVATE Boost::filesystem Boost::iostreams)
