#include "device_access.h"

#include <csignal>

#include "diagnosis.h"

namespace reel::sim {
namespace {

// A signal handler takes no context of its own.
DeviceMemory* watched = nullptr;
struct sigaction earlier_handler;
thread_local bool playing_device = false;

// The fault is raised by the access itself, in a kernel or a copy, so allocating here is safe.
void on_fault(int, siginfo_t* fault, void*) {
  using Place = DeviceMemory::Place;
  if (playing_device && watched->open(fault->si_addr)) return;
  const Place place = watched->locate(fault->si_addr);
  if (playing_device) {
    if (place == Place::freed) diagnose("access to freed device memory");
    if (place == Place::beside) diagnose("access outside a device allocation");
    diagnose("access to the invalid address {}", fault->si_addr);
  }
  if (place != Place::elsewhere) diagnose("the host touched device memory");
  sigaction(SIGSEGV, &earlier_handler, nullptr);  // an ordinary crash: let it happen again
}

}  // namespace

DeviceAccess::DeviceAccess(DeviceMemory& memory, std::string_view work)
    : memory_(memory), work_(work) {
  std::fegetenv(&host_arithmetic_);
  std::fesetenv(FE_DFL_ENV);
  playing_device = true;
}

DeviceAccess::~DeviceAccess() {
  playing_device = false;
  memory_.close_all(work_);
  std::fesetenv(&host_arithmetic_);
}

void DeviceAccess::watch(DeviceMemory& memory) {
  watched = &memory;
  struct sigaction handler{};
  handler.sa_sigaction = on_fault;
  handler.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &handler, &earlier_handler);
}

}  // namespace reel::sim
