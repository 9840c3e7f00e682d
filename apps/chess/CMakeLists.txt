reel_layer(chess PUBLIC_ONLY USES batch)

if(REEL_APPS)
  add_library(reel_chess_flags STATIC flags/game_flags.cpp)  # reel-batch takes them too
  target_link_libraries(reel_chess_flags PUBLIC reel_chess reel_cli)
endif()
reel_program(chess cli reel_chess_flags)
