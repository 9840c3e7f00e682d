#include "sweep/inputs.h"

namespace reel::sweeps {

Paths named_paths(const Definition& definition) {
  return {definition.command.words.begin(), definition.command.words.end()};
}

}  // namespace reel::sweeps
