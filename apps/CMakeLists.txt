find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)

add_library(reel_apps STATIC
  common/batch_size.cpp
  common/chess_data.cpp
  common/command_line.cpp
  common/common_flags.cpp
  common/config_file.cpp
  common/data_flags.cpp
  common/flag.cpp
  common/process.cpp
  common/run.cpp
  common/scores.cpp
  common/split_flags.cpp
  common/training.cpp
  common/training_flags.cpp)
target_include_directories(reel_apps PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(reel_apps
  PUBLIC reel::reel reel_train_internal fmt::fmt
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)

# reel_app(<name> <source>...): the program reel-<name>, from the folder <name>.
function(reel_app name)
  list(TRANSFORM ARGN PREPEND ${name}/)
  add_executable(reel-${name} ${name}/main.cpp ${ARGN})
  target_link_libraries(reel-${name} PRIVATE reel_apps)
  if(REEL_INSTALL)
    install(TARGETS reel-${name})
  endif()
endfunction()

reel_app(bag scaling_flags.cpp)
reel_app(batch)
reel_app(chess games.cpp play.cpp train.cpp)
reel_app(predict)
reel_app(sweep settings.cpp)
reel_app(train parallel_flags.cpp)
target_link_libraries(reel-sweep PRIVATE nlohmann_json::nlohmann_json)
