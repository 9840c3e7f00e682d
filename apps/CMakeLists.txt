find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(reel_apps STATIC
  common/command_line.cpp
  common/config_file.cpp
  common/data_flags.cpp
  common/flag.cpp
  common/run.cpp
  common/training.cpp
  common/training_flags.cpp)
target_include_directories(reel_apps PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(reel_apps
  PUBLIC reel::reel reel_train_internal fmt::fmt
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(reel-chess chess/main.cpp chess/games.cpp chess/play.cpp chess/train.cpp)
target_link_libraries(reel-chess PRIVATE reel_apps)

foreach(name train predict)
  add_executable(reel-${name} ${name}/main.cpp)
  target_link_libraries(reel-${name} PRIVATE reel_apps)
endforeach()

if(REEL_INSTALL)
  get_directory_property(programs BUILDSYSTEM_TARGETS)
  list(FILTER programs INCLUDE REGEX ^reel-)
  install(TARGETS ${programs})
endif()
