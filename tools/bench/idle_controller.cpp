// usage: idle-controller RECORD
//
// Puts its start on record (see support/record.h) and waits for a signal to end it. Unlike the test
// controller it loads no library but C's, so its own start and exit add next to nothing to a handover.
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>

int main(int argc, char** argv) {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  const char* replica = std::getenv("POD_NAME");
  if (argc != 2 || replica == nullptr) return 2;
  const int record = ::open(argv[1], O_WRONLY | O_APPEND | O_CLOEXEC);
  if (::dprintf(record, "%ld%09ld start %d %d %s - - -\n", time.tv_sec, time.tv_nsec, ::getpid(), ::getpid(),
                replica) < 0) {
    return 1;
  }
  for (;;) ::pause();
}
