# What `cpack` makes of the install rules: a .deb and a tarball, in the build folder's packages/.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME reel-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The reel project" CACHE STRING "The maintainer that packages name")
set(CPACK_PACKAGE_DESCRIPTION
  "Programs that train, sweep and bag neural networks, and the C++20 library\nthat they are built on.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
# Nothing is stripped: the simulator reads its own symbol table.

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
# Depends comes from what the programs link. CUDA is not among that: its runtime is linked
# statically, and the driver and cuBLAS are loaded only when a GPU is used.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set(recommends "gnuplot-nox | gnuplot" fonts-dejavu-core fonts-unifont dataset-fashion-mnist
  libcurl4)
set(suggests g++ cmake libfmt-dev)  # to build against the library
if(REEL_HAS_MPI)
  list(APPEND recommends openmpi-bin)
endif()
list(JOIN recommends ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
list(JOIN suggests ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)

set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
