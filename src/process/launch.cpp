#include "process/launch.h"

// Boost 1.81's std::filesystem mode compiles only after these three. It saves linking Boost.Filesystem.
#include <utility>

#include <boost/optional.hpp>
#include <boost/type_traits.hpp>
#define BOOST_PROCESS_USE_STD_FS

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/asio/io_context.hpp>
#include <boost/process/v2/process.hpp>
#include <csignal>
#include <cstring>
#include <sstream>

#include "base/child.h"

namespace leasekeeper::process {
namespace {

namespace bp = boost::process::v2;

std::string describe(const std::string& program, int error) {
  std::string_view remedy = "check the command";
  if (error == ENOENT) {
    remedy = ::access(program.c_str(), F_OK) == 0 && program.find('/') != std::string::npos
                 ? "its interpreter or loader is missing, or its #! line ends in CRLF"
                 : "give its full path, and check that its interpreter or loader is there too";
  }
  if (error == EACCES) remedy = "make it an executable file that this user may run";
  if (error == ENOEXEC) remedy = "a script needs a #! line, and a binary must be built for this processor";
  return fmt::format("cannot run \"{}\": {}; {}", program, std::strerror(error), remedy);
}

int executable_problem(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) < 0 || ::access(path.c_str(), X_OK) < 0) return errno;
  return S_ISREG(status.st_mode) ? 0 : EACCES;
}

// A Boost.Process initializer.
struct ChildSetup {
  using Launcher = bp::posix::default_launcher;
  using Path = bp::filesystem::path;

  const Process& process;
  std::vector<char*> arguments;
  std::vector<char*> environment;

  bp::error_code on_setup(Launcher& launcher, const Path&, const char* const*& argv) {
    argv = arguments.data();
    launcher.env = environment.data();
    for (const auto& [ours, theirs] : process.descriptors) {
      if (theirs > STDERR_FILENO) launcher.fd_whitelist.push_back(theirs);
    }
    return {};
  }

  bp::error_code on_exec_setup(Launcher&, const Path&, const char* const*&) const {
    ::setsid();
    if (process.in_child) process.in_child();
    // Boost 1.81 closes only those above its own pipe.
    ::close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    for (const auto& [ours, theirs] : process.descriptors) {
      ::dup2(ours, theirs);
      ::fcntl(theirs, F_SETFD, 0);
    }
    std::signal(SIGPIPE, SIG_DFL);
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    return {};
  }

  // The launcher would call exit(), and run the parent's exit handlers without the parent's threads.
  // Boost 1.81 looks for this hook with five arguments, and calls it with four.
  template <typename... Ignored>
  [[noreturn]] static void on_exec_error(const Ignored&...) {
    ::_exit(1);
  }
};

}  // namespace

LaunchError::LaunchError(const std::string& program, int error)
    : std::runtime_error(describe(program, error)),
      exit_status(error == ENOENT ? 127 : 126),
      lasting(error == ENOENT || error == EACCES || error == ENOEXEC) {}

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (const int error = executable_problem(name)) throw LaunchError(name, error);
    return name;
  }
  const auto path = environment("PATH");
  std::istringstream directories(path.empty() ? "/usr/local/bin:/usr/bin:/bin" : path);
  for (std::string directory; std::getline(directories, directory, ':');) {
    auto candidate = fmt::format("{}/{}", directory.empty() ? "." : directory, name);
    if (executable_problem(candidate) == 0) return candidate;
  }
  throw LaunchError(name, ENOENT);
}

pid_t start_process(const Process& process) {
  const auto& name = process.command.at(0);
  const bp::filesystem::path program = process.program.empty() ? find_program(name) : process.program;
  const auto variables = environment_with(process.variables);
  ChildSetup setup{process, pointers_to(process.command), pointers_to(variables)};

  // A context of its own: the launcher has it prepare for the fork, which is unsafe while threads use it.
  boost::asio::io_context context;
  bp::error_code error;
  auto child =
      ChildSetup::Launcher()(context.get_executor(), error, program, std::vector<std::string>{}, setup);
  if (error) throw LaunchError(name, error.value());
  const pid_t pid = child.id();
  // Boost 1.81 has no detach(). The handle must go, or its destructor would kill the child.
  child.handle() = decltype(child)::handle_type(context.get_executor());
  return pid;
}

}  // namespace leasekeeper::process
