#pragma once

namespace reel::mpi {

/// What a launcher says of the job that it has started.
struct Launch {
  /// Unless `is_exact`, the least that there are: PMIx tells the number only to MPI.
  int processes = 1;
  bool is_exact = true;

  bool is_alone() const { return is_exact && processes == 1; }
};

/// From the environment. Variables that were only inherited, as from `srun --pty bash`, are no
/// sign.
Launch find_launch();

}  // namespace reel::mpi
