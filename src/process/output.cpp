#include "process/output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/loop.h"
#include "process/line_matcher.h"

namespace leasekeeper::process {
namespace {

constexpr int pipe_size = 1 << 18;  // what a controller can leave behind for a slow reader
constexpr Duration reader_patience = 5s;

// A controller campaigns as it starts, so only this much of its output is searched for that.
constexpr std::uint64_t campaign_search_bytes = 4 << 20;

// Gives up on an error, as when the reader has gone: that must not block or kill the controller.
void write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = TEMP_FAILURE_RETRY(::write(fd, bytes.data(), bytes.size()));
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (pollfd writable{fd, POLLOUT};
               errno != EAGAIN || TEMP_FAILURE_RETRY(::poll(&writable, 1, -1)) < 0) {
      return;
    }
  }
}

// As many whole lines as a pipe takes in one piece, so that our own log lines cannot land inside one.
std::string_view first_piece(std::string_view bytes) {
  constexpr std::size_t size = PIPE_BUF;
  if (bytes.size() <= size) return bytes;
  const auto last_newline = bytes.substr(0, size).rfind('\n');
  return bytes.substr(0, last_newline == std::string_view::npos ? size : last_newline + 1);
}

bool same_file(int first, int second) {
  struct stat a {};
  struct stat b {};
  return ::fstat(first, &a) == 0 && ::fstat(second, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

}  // namespace

class Output::Pump {
 public:
  Pump(int destination, std::function<void(Guard::LogMatched)> on_match)
      : destination_(destination), pipe_(make_pipe()), on_match_(std::move(on_match)) {
    ::fcntl(pipe_.read.get(), F_SETFL, O_NONBLOCK);
    ::fcntl(pipe_.read.get(), F_SETPIPE_SZ, pipe_size);
  }

  int input() const { return pipe_.write.get(); }

  // What is still in the pipe is the last process's, and is not held against this one.
  void begin(std::uint64_t process, const Setup& setup) {
    const std::lock_guard lock(mutex_);
    next_search_ = std::make_unique<Search>(
        Search{process, end_of_pipe(), LineMatcher(setup.log_patterns),
               LineMatcher(setup.lease.empty() ? std::vector<std::string>{}
                                               : std::vector{campaign_pattern(setup.lease)})});
  }

  // Until the process exits.
  [[noreturn]] void run() {
    block_all_signals();
    Buffer buffer;
    for (;;) {
      if (const auto chunk = read(buffer); !chunk.empty()) {
        search(chunk, offset_);
        pass_on(chunk);
      } else {
        pollfd readable{pipe_.read.get(), POLLIN};
        ::poll(&readable, 1, -1);
      }
    }
  }

  // Waits until what has been written so far is passed on, for as long as the reader keeps reading.
  void finish() {
    std::unique_lock lock(mutex_);
    on_match_ = nullptr;
    for (const auto end = end_of_pipe(); passed_ < end;) {
      const auto before = passed_;
      if (!on_progress_.wait_for(lock, reader_patience, [&] { return passed_ != before; })) return;
    }
  }

 private:
  // Holds all that the pipe can, so a read ends where a write of the controller's ended.
  using Buffer = std::array<char, pipe_size>;

  struct Search {
    std::uint64_t process;
    std::uint64_t from;  // the offset at which that process's output begins
    LineMatcher stuck;
    LineMatcher campaign;
  };

  std::uint64_t end_of_pipe() const {
    int waiting = 0;
    ::ioctl(pipe_.read.get(), FIONREAD, &waiting);
    return offset_ + waiting;
  }

  void pass_on(std::string_view chunk) {
    for (auto rest = chunk; !rest.empty();) {
      const auto piece = first_piece(rest);
      write_all(destination_, piece);
      rest.remove_prefix(piece.size());

      const std::lock_guard lock(mutex_);
      passed_ += piece.size();
      on_progress_.notify_one();
    }
  }

  std::string_view read(Buffer& buffer) {
    const std::lock_guard lock(mutex_);
    if (next_search_) search_ = std::move(next_search_);
    const auto count = std::max<ssize_t>(::read(pipe_.read.get(), buffer.data(), buffer.size()), 0);
    offset_ += count;
    return {buffer.data(), static_cast<std::size_t>(count)};
  }

  void search(std::string_view chunk, std::uint64_t end_offset) {
    if (!search_ || end_offset <= search_->from) return;
    const std::uint64_t own_bytes = end_offset - search_->from;
    if (own_bytes < chunk.size()) chunk.remove_prefix(chunk.size() - own_bytes);

    auto line = own_bytes < campaign_search_bytes ? search_->campaign.feed(chunk) : std::nullopt;
    const bool campaigns = line.has_value();
    if (!line) line = search_->stuck.feed(chunk);
    if (!line) return;

    const std::lock_guard lock(mutex_);
    if (on_match_) on_match_({search_->process, std::move(*line), campaigns});
    search_.reset();
  }

  const int destination_;
  const Pipe pipe_;
  std::unique_ptr<Search> search_;

  std::mutex mutex_;  // for what follows; never held across a call that can block
  std::uint64_t offset_ = 0;
  std::unique_ptr<Search> next_search_;
  std::function<void(Guard::LogMatched)> on_match_;
  std::uint64_t passed_ = 0;
  std::condition_variable on_progress_;
};

Output::Output(std::function<void(Guard::LogMatched)> on_match) : on_match_(std::move(on_match)) {}

Output::~Output() {
  for (const auto& pump : pumps_) pump->finish();
}

Output::Descriptors Output::begin(std::uint64_t process, const Setup& setup) {
  if (pumps_.empty() && setup.log_patterns.empty() && setup.lease.empty())
    return {STDOUT_FILENO, STDERR_FILENO};

  if (pumps_.empty()) {
    pumps_.push_back(std::make_shared<Pump>(STDOUT_FILENO, on_match_));
    // After 2>&1 the order between the two streams matters, and only one pipe keeps it.
    if (!same_file(STDOUT_FILENO, STDERR_FILENO))
      pumps_.push_back(std::make_shared<Pump>(STDERR_FILENO, on_match_));
    for (const auto& pump : pumps_) std::thread([pump] { pump->run(); }).detach();
  }
  for (const auto& pump : pumps_) pump->begin(process, setup);
  return {pumps_.front()->input(), pumps_.back()->input()};
}

}  // namespace leasekeeper::process
