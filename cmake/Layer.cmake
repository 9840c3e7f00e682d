# reel_layer(<name> [USES <layer>...] [SOURCES <file>...])
#
# The library reel_<name>, by default from all of src/. It sees the layers that it uses and no
# other, so an include against the grain does not compile. Its headers have three audiences:
#   include/   users
#   internal/  the layers above, the tests and the benchmarks
#   src/       the layer itself
# With PUBLIC_ONLY, it sees the others as a user does.
function(reel_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer PUBLIC_ONLY "" "USES;SOURCES")
  set(here ${CMAKE_CURRENT_SOURCE_DIR})
  if(NOT layer_SOURCES)
    reel_sources_in(layer_SOURCES src)
  endif()

  add_library(reel_${name}_internal INTERFACE)
  target_include_directories(reel_${name}_internal INTERFACE ${here}/internal)

  add_library(reel_${name} STATIC ${layer_SOURCES})
  target_compile_features(reel_${name} PUBLIC cxx_std_20)
  target_include_directories(reel_${name}
    PUBLIC $<BUILD_INTERFACE:${here}/include> PRIVATE ${here}/src)
  target_link_libraries(reel_${name} PUBLIC fmt::fmt)
  if(NOT layer_PUBLIC_ONLY)
    target_link_libraries(reel_${name} PRIVATE $<BUILD_INTERFACE:reel_${name}_internal>)
  endif()
  set_property(GLOBAL APPEND PROPERTY REEL_LAYERS ${name})

  foreach(lower IN LISTS layer_USES)
    target_link_libraries(reel_${name} PUBLIC reel_${lower})
    target_link_libraries(reel_${name}_internal INTERFACE reel_${lower}_internal)
  endforeach()
endfunction()

# reel_sources_in(<variable> <folder>): the C++ and CUDA sources in a folder and below it.
function(reel_sources_in variable folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.cu)
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()
