reel_layer(nn USES autograd SOURCES
  src/batch_part.cpp
  src/inspection.cpp
  src/layers.cpp
  src/model.cpp
  src/optimizer/clip.cpp
  src/optimizer/optimizer.cpp
  src/optimizer/parameters.cpp
  src/optimizer/plateau.cpp
  src/optimizer/settings.cpp
  src/replayable.cpp
  src/scope.cpp
  src/store.cpp
  src/summary.cpp
  src/description/arguments.cpp
  src/description/builder.cpp
  src/description/parser.cpp
  src/description/words.cpp)
