# Sets REEL_HAS_MPI, and says how the tests start several ranks.

set(REEL_HAS_MPI OFF CACHE INTERNAL "")  # a project that includes reel reads it too
if(REEL_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI 3.0 QUIET COMPONENTS CXX)
  if(MPI_FOUND)
    set(REEL_HAS_MPI ON CACHE INTERNAL "")
  else()
    message(NOTICE "reel: no MPI was found, so programs run as one rank and its tests are left out")
  endif()
endif()
message(STATUS "reel: MPI ${REEL_HAS_MPI}")

# The start of a command, up to the number of ranks. Other MPIs ignore Open MPI's settings: run as
# root too, with more ranks than cores, without a search for network cards, and end without delay.
set(REEL_MPIEXEC "")
if(REEL_HAS_MPI AND MPIEXEC_EXECUTABLE)
  set(REEL_MPIEXEC env OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
    OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_odls_base_sigkill_timeout=0
    ASAN_OPTIONS=detect_leaks=0
    ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG})
endif()

# For tests that include support/mpiexec.h.
add_library(reel_mpiexec INTERFACE)
list(JOIN REEL_MPIEXEC " " command)
target_compile_definitions(reel_mpiexec INTERFACE REEL_MPIEXEC="${command}")

# reel_mpi_test(<name> RANKS <count>... COMMAND <target> <argument>...)
#
# A test <name>_<count> for each count, under mpiexec. None without MPI.
function(reel_mpi_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "RANKS;COMMAND")
  if(NOT REEL_MPIEXEC)
    return()
  endif()
  list(POP_FRONT test_COMMAND target)
  foreach(count IN LISTS test_RANKS)
    add_test(NAME ${name}_${count}
      COMMAND ${REEL_MPIEXEC} ${count} $<TARGET_FILE:${target}> ${test_COMMAND})
  endforeach()
endfunction()
