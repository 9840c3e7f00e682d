#pragma once

namespace reel {

/// While it lives, Ctrl-C, SIGTERM, SIGUSR1 and SIGUSR2 ask the program to stop instead of killing
/// it. A second Ctrl-C kills. Several may live at once, on any threads.
///
///     const StopOnSignal signals;
///     options.interrupted = StopOnSignal::requested;
class StopOnSignal {
 public:
  StopOnSignal();
  /// The last one puts the earlier handlers back, and forgets the request.
  ~StopOnSignal();
  StopOnSignal(const StopOnSignal&) = delete;
  StopOnSignal& operator=(const StopOnSignal&) = delete;

  /// Whether one of the signals has come.
  static bool requested();
};

}  // namespace reel
