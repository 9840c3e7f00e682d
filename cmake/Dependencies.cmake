# The libraries that reel's archives call into. A static installation reads this file too, since a
# program must link them. Those that are only headers are found by the layer that includes them.

find_package(Boost REQUIRED CONFIG COMPONENTS filesystem iostreams)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(Iconv REQUIRED)
find_package(JPEG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(PNG 1.6.31 REQUIRED)
find_package(Threads REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(REEL_LIBZIP REQUIRED QUIET IMPORTED_TARGET libzip>=1.2)
pkg_check_modules(REEL_PCRE2 REQUIRED QUIET IMPORTED_TARGET libpcre2-8>=10.40)
pkg_check_modules(REEL_ZSTD REQUIRED QUIET IMPORTED_TARGET libzstd)

if(REEL_HAS_CUDA)
  include(CudaToolkit)
  # cuBLAS is loaded at first use. A run path lets the loader find the toolkit's copy, after those
  # in LD_LIBRARY_PATH.
  if(NOT TARGET reel::cublas_path)
    add_library(reel::cublas_path INTERFACE IMPORTED)
    target_link_libraries(reel::cublas_path INTERFACE "-Wl,-rpath,${CUDAToolkit_LIBRARY_DIR}")
  endif()
endif()

if(REEL_HAS_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)  # only the C interface is used
  find_package(MPI REQUIRED COMPONENTS CXX)
endif()
