#pragma once

#include <string>

#include "support/temp_folder.h"

namespace reel::testing {

/// The command of a UCI engine that runs the shell code `on_go`. That finds the number of the game
/// in $game, from 1, and the last "position" command in $position.
inline std::string mock_engine(const TempFolder& folder, const std::string& on_go) {
  const auto script = folder.write("engine.sh", R"(game=0
while read -r line; do
  case $line in
    uci) echo 'id name Mock "1"'; echo 'option name Hash type spin default 1 min 1 max 8'; echo uciok ;;
    isready) echo readyok ;;
    ucinewgame) game=$((game + 1)) ;;
    position*) position=$line ;;
    go*) )" + on_go + R"( ;;
  esac
done
)");
  return "exec sh '" + script.string() + "'";
}

}  // namespace reel::testing
