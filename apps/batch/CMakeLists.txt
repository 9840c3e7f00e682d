reel_layer(batch USES train)
reel_program(batch cli reel_chess_flags)
