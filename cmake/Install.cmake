# The libraries, their public headers, the apps, and the package that find_package(reel) reads.

include(CMakePackageConfigHelpers)

get_property(layers GLOBAL PROPERTY REEL_LAYERS)
foreach(layer IN LISTS layers)
  install(TARGETS reel_${layer} EXPORT reelTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  get_target_property(folder reel_${layer} SOURCE_DIR)
  install(DIRECTORY ${folder}/include/ TYPE INCLUDE OPTIONAL)
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/core/include/ apps/include/ TYPE INCLUDE)
install(TARGETS reel EXPORT reelTargets)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/reel)
configure_file(cmake/reelConfig.cmake.in reelConfig.cmake @ONLY)
# Programs keep working with every later release.
write_basic_package_version_file(reelConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
file(GLOB finders ${PROJECT_SOURCE_DIR}/cmake/Find*.cmake)
install(EXPORT reelTargets NAMESPACE reel:: DESTINATION ${package})
install(FILES
  ${PROJECT_BINARY_DIR}/reelConfig.cmake
  ${PROJECT_BINARY_DIR}/reelConfigVersion.cmake
  cmake/Dependencies.cmake
  cmake/KernelSources.cmake
  ${finders}
  DESTINATION ${package})
install(FILES LICENSE TYPE DOC)

if(PROJECT_IS_TOP_LEVEL)
  include(Package)
endif()
