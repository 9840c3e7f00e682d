find_package(Eigen3 REQUIRED NO_MODULE)  # 3.4 or 5, and neither accepts a request for both

reel_layer(kernels USES core)
target_include_directories(reel_kernels PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(reel_kernels PRIVATE
  $<BUILD_INTERFACE:Eigen3::Eigen> hwy::hwy OpenMP::OpenMP_CXX)

# Giving up errno and traps changes no value, and lets loops with sqrt or a comparison vectorise.
# The targets left are AVX-512, AVX2, NEON and the portable fallback. Files with options of their
# own stay out of the unity build, so what is inlined into one kernel never depends on another.
reel_sources_in(cpu_sources cpu)
target_sources(reel_kernels PRIVATE ${cpu_sources})
set_source_files_properties(${cpu_sources} PROPERTIES
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math;$<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>"
  COMPILE_DEFINITIONS
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
# Its innermost loop is short, and its speed would otherwise depend on where the linker puts it.
set_property(SOURCE cpu/gemm/sparse_rows.cpp APPEND PROPERTY COMPILE_OPTIONS -falign-loops=64)

if(REEL_HAS_CUDA)
  # nvcc takes five seconds for an empty file, so it gets one for each family.
  set(cuda_sources ${CMAKE_CURRENT_SOURCE_DIR}/cuda/gemm/blas.cpp)
  foreach(family conv elementwise gemm linalg norm optim pool reduce sequence)
    file(GLOB parts CONFIGURE_DEPENDS cuda/${family}/*.cu)
    list(TRANSFORM parts REPLACE "(.+)" "#include \"\\1\"\n")
    string(JOIN "" parts ${parts})
    file(CONFIGURE OUTPUT cuda/${family}.cu CONTENT "${parts}")
    list(APPEND cuda_sources ${CMAKE_CURRENT_BINARY_DIR}/cuda/${family}.cu)
  endforeach()
  target_sources(reel_kernels PRIVATE ${cuda_sources})
  target_link_libraries(reel_kernels PRIVATE ${CMAKE_DL_LIBS})
  # Their host code only launches.
  target_compile_options(reel_kernels PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-O1>)
  # The tests compile the same files again, for the simulator, and link those in their place.
  set_source_files_properties(${cuda_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  reel_sources_in(simulated cuda)
  set_target_properties(reel_kernels PROPERTIES REEL_CUDA_SOURCES "${simulated}")
endif()
