# reel_layer(<name> [USES <layer>...] SOURCES <file>...)
#
# A layer sees the layers that it uses, and no other. Its headers have three audiences:
#   include/   users; promised to last
#   internal/  the layers above, the tests and the benchmarks
#   src/       the layer itself
function(reel_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;SOURCES")
  set(here ${CMAKE_CURRENT_SOURCE_DIR})

  add_library(reel_${name}_internal INTERFACE)
  target_include_directories(reel_${name}_internal INTERFACE ${here}/internal)

  add_library(reel_${name} STATIC ${layer_SOURCES})
  target_compile_features(reel_${name} PUBLIC cxx_std_20)
  target_include_directories(reel_${name} PUBLIC $<BUILD_INTERFACE:${here}/include> PRIVATE ${here}/src)
  target_link_libraries(reel_${name} PRIVATE $<BUILD_INTERFACE:reel_${name}_internal> fmt::fmt)
  set_property(GLOBAL APPEND PROPERTY REEL_LAYERS ${name})

  foreach(lower IN LISTS layer_USES)
    target_link_libraries(reel_${name} PUBLIC reel_${lower})
    target_link_libraries(reel_${name}_internal INTERFACE reel_${lower}_internal)
  endforeach()
endfunction()
