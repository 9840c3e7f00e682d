# What users link: all layers together, as one shared library or as their archives.

set(REEL_SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# reel_library(<target> <source>...): shared or static, as reel is, and installed with it.
function(reel_library target)
  if(NOT REEL_SHARED)
    add_library(${target} STATIC ${ARGN})
    return()
  endif()
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES SOVERSION ${REEL_SOVERSION} INSTALL_RPATH $ORIGIN)
  # Calls within the library are bound when it is linked, and not at each start of a program.
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions)
endfunction()

# reel_layer_objects(<variable>): the object files of every layer.
function(reel_layer_objects variable)
  get_property(layers GLOBAL PROPERTY REEL_LAYERS)
  list(TRANSFORM layers REPLACE ".+" "$<TARGET_OBJECTS:reel_\\0>")
  set(${variable} ${layers} PARENT_SCOPE)
endfunction()

# Makes reel::reel, once all layers are known, and reel_static for the tests of their internals.
function(reel_join_layers)
  get_property(layers GLOBAL PROPERTY REEL_LAYERS)
  list(TRANSFORM layers PREPEND reel_)
  set(headers ${PROJECT_SOURCE_DIR}/apps/include ${PROJECT_BINARY_DIR}/core/include)
  foreach(layer IN LISTS layers)
    get_target_property(folder ${layer} SOURCE_DIR)
    if(EXISTS ${folder}/include)
      list(APPEND headers ${folder}/include)
    endif()
  endforeach()
  set_property(GLOBAL PROPERTY REEL_HEADERS ${headers})

  add_library(reel_static INTERFACE)
  target_link_libraries(reel_static INTERFACE ${layers})
  if(REEL_SHARED)
    reel_layer_objects(objects)
    reel_library(reel ${objects})
    set_target_properties(reel PROPERTIES LINKER_LANGUAGE CXX)
    target_link_libraries(reel PRIVATE $<BUILD_INTERFACE:reel_static>)  # for what they link
  else()
    add_library(reel INTERFACE)
    target_link_libraries(reel INTERFACE reel_static)
  endif()
  foreach(target reel reel_static)
    target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${headers}>")
  endforeach()
  target_link_libraries(reel INTERFACE fmt::fmt Threads::Threads)
  target_compile_features(reel INTERFACE cxx_std_20)
  add_library(reel::reel ALIAS reel)

  # A plugin has the layouts and the inline code of these headers compiled in.
  list(REMOVE_ITEM headers ${PROJECT_BINARY_DIR}/core/include)
  list(TRANSFORM headers APPEND /*)
  file(GLOB_RECURSE files ${headers})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(digest ${REEL_HAS_CUDA})
  foreach(file IN LISTS files)
    file(SHA256 ${file} next)
    string(SHA256 digest "${digest}${next}")
  endforeach()
  string(SUBSTRING ${digest} 0 12 digest)
  configure_file(${PROJECT_SOURCE_DIR}/core/interface.h.in
    ${PROJECT_BINARY_DIR}/core/include/reel/core/interface.h)
endfunction()
