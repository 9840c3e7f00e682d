# Apart from the rest of the layer, so that only these files are compiled with MPI's flags.
add_library(reel_mpi OBJECT
  train/src/parallel/mpi/job.cpp
  train/src/parallel/mpi/machine.cpp
  train/src/parallel/mpi/ranks.cpp
  train/src/parallel/mpi/transfers.cpp)
target_include_directories(reel_mpi PRIVATE train/include train/src)
target_link_libraries(reel_mpi PRIVATE reel_core reel_train_internal fmt::fmt OpenMP::OpenMP_CXX)
target_sources(reel_train PRIVATE $<TARGET_OBJECTS:reel_mpi>)
if(REEL_HAS_MPI)
  target_sources(reel_mpi PRIVATE train/src/parallel/mpi/connect.cpp)
  target_link_libraries(reel_mpi PRIVATE MPI::MPI_CXX)
  target_link_libraries(reel_train PRIVATE $<LINK_ONLY:MPI::MPI_CXX>)
else()
  target_sources(reel_mpi PRIVATE train/src/parallel/mpi/no_mpi.cpp)
endif()
target_sources(reel_train PRIVATE train/src/report/graph_replicas.cpp)

if(REEL_APPS)
  target_sources(reel-train PRIVATE apps/train/parallel_flags.cpp)
endif()

if(REEL_TESTS)
  find_package(GTest REQUIRED)
  add_executable(ranks_tests tests/train/ranks_test.cpp)
  target_compile_options(ranks_tests PRIVATE -O1)
  set_target_properties(ranks_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests/bin)
  target_include_directories(ranks_tests PRIVATE tests train/src)
  target_link_libraries(ranks_tests PRIVATE
    reel_train reel_train_internal reel_mpiexec fmt::fmt GTest::gmock GTest::gtest_main)
  add_test(NAME ranks COMMAND ranks_tests --gtest_brief=1)
  reel_mpi_test(ranks RANKS 3 COMMAND ranks_tests --gtest_brief=1 --gtest_filter=Together.*)

  # These belong in apps_tests, which then links reel_mpiexec.
  find_package(nlohmann_json REQUIRED)
  add_executable(mpiexec_tests tests/apps/mpiexec_test.cpp tests/apps/program.cpp)
  add_dependencies(mpiexec_tests reel-predict reel-train)
  target_compile_options(mpiexec_tests PRIVATE -O1)
  set_target_properties(mpiexec_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests/bin)
  target_compile_definitions(mpiexec_tests PRIVATE REEL_CHESS=""
    REEL_PREDICT="$<TARGET_FILE:reel-predict>" REEL_TRAIN="$<TARGET_FILE:reel-train>")
  target_include_directories(mpiexec_tests PRIVATE tests)
  target_link_libraries(mpiexec_tests PRIVATE
    reel_data reel_mpiexec fmt::fmt nlohmann_json::nlohmann_json GTest::gmock GTest::gtest_main)
  add_test(NAME mpiexec COMMAND mpiexec_tests --gtest_brief=1)
endif()
