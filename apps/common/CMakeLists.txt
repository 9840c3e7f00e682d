find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)

# What the programs share: flags, configuration files, and a run's folder and messages.
reel_sources_in(sources .)
reel_library(reel_cli ${sources})
target_include_directories(reel_cli PUBLIC ..)
# Flags are read once, and optimising the code that does so takes longer than all of its runs.
target_compile_options(reel_cli PUBLIC $<$<CONFIG:Release>:-O1>)
target_link_libraries(reel_cli
  PUBLIC reel reel_train_internal
  PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus)
if(REEL_SHARED AND REEL_INSTALL)
  install(TARGETS reel_cli LIBRARY NAMELINK_SKIP)
endif()
