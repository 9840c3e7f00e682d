#include "chess/cli/commands.h"

int main(int argc, char** argv) {
  using namespace reel::apps;
  Generate generate;
  Train train;
  Play play;
  Uci uci;
  Show show;
  Perft perft;
  return run_program(
      {.name = "reel-chess",
       .help = "Trains a network to tell the legal moves of chess, or to play it.",
       .examples = {"reel-chess train --out runs/first",
                    "reel-chess play runs/first/model.safetensors", "reel-chess train --help"},
       .subcommands = {generate.command(), train.command(), play.command(), uci.command(),
                       show.command(), perft.command()}},
      argc, argv);
}
