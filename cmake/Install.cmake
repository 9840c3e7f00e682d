# The libraries, their public headers, the apps, and the package that find_package(reel) reads.

include(CMakePackageConfigHelpers)

set(targets reel)
if(NOT REEL_SHARED)
  get_property(layers GLOBAL PROPERTY REEL_LAYERS)
  list(TRANSFORM layers PREPEND reel_)
  list(APPEND targets reel_static ${layers})
endif()
get_property(headers GLOBAL PROPERTY REEL_HEADERS)
if(REEL_BENCH)
  list(APPEND targets reel_bench)
  list(APPEND headers ${PROJECT_SOURCE_DIR}/apps/bench/include)
endif()
install(TARGETS ${targets} EXPORT reelTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
list(TRANSFORM headers APPEND /)
install(DIRECTORY ${headers} TYPE INCLUDE)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/reel)
configure_package_config_file(cmake/reelConfig.cmake.in reelConfig.cmake
  INSTALL_DESTINATION ${package} PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR
  NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
# Programs keep working with every later release.
write_basic_package_version_file(reelConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT reelTargets NAMESPACE reel:: DESTINATION ${package})
install(FILES
  ${PROJECT_BINARY_DIR}/reelConfig.cmake
  ${PROJECT_BINARY_DIR}/reelConfigVersion.cmake
  cmake/CudaToolkit.cmake
  cmake/Dependencies.cmake
  cmake/KernelSources.cmake
  DESTINATION ${package})
install(FILES LICENSE TYPE DOC)

if(PROJECT_IS_TOP_LEVEL)
  include(Package)
endif()
