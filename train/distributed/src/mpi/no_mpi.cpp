#include "reel/core/fail.h"

#include "mpi/channel.h"

namespace reel::mpi {

std::unique_ptr<Channel> connect() {
  fail(
      "a launcher started {} processes, but this build of reel has no MPI to connect them; install "
      "Open MPI and build again, or set REEL_ALONE=1 to let each work alone",
      launched_processes());
}

}  // namespace reel::mpi
