#include "vcl-cli/screen.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <sstream>
#include <tuple>

#include "common/files.hpp"
#include "common/process/signals.hpp"

namespace vcl::cli {
namespace {

// The other screen, with no cursor and no wrapping of long lines, and back.
constexpr std::string_view enter_screen = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view leave_screen = "\x1b[?7h\x1b[?25h\x1b[?1049l";
constexpr std::array leaving_signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP};

termios first_modes{};
bool modes_known = false;

// These three are safe in a signal handler.

void take_terminal() {
  termios modes = first_modes;
  modes.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  modes.c_cc[VMIN] = 1;
  if (modes_known) ::tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  std::ignore = ::write(STDOUT_FILENO, enter_screen.data(), enter_screen.size());
}

void restore_terminal() {
  if (modes_known) ::tcsetattr(STDIN_FILENO, TCSANOW, &first_modes);
  std::ignore = ::write(STDOUT_FILENO, leave_screen.data(), leave_screen.size());
}

void leave_for_signal(int number) {
  const int saved_errno = errno;
  restore_terminal();
  std::ignore = std::signal(number, SIG_DFL);
  const sigset_t own = signal_set({number});
  ::pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
  std::ignore = std::raise(number);
  std::ignore = std::signal(number, leave_for_signal);  // it was stopped, and now goes on
  take_terminal();
  errno = saved_errno;
}

std::size_t terminal_rows() {
  winsize size{};
  return ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 2 ? size.ws_row : 24;
}

bool is_capable_terminal() {
  return ::isatty(STDOUT_FILENO) == 1 && own_variable("TERM") != "dumb";
}

}  // namespace

void write_out(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::runtime_error("cannot write to the standard output: " + error_text(errno));
  }
}

Screen::Screen(bool take_over) : live_(take_over && is_capable_terminal()) {
  if (!live_) return;
  has_keys_ = modes_known = ::tcgetattr(STDIN_FILENO, &first_modes) == 0;
  for (const int number : leaving_signals) {
    if (std::signal(number, leave_for_signal) == SIG_IGN)
      std::ignore = std::signal(number, SIG_IGN);
  }
  std::ignore = std::signal(SIGWINCH, [](int) {});  // it ends a wait, and so redraws
  take_terminal();
}

Screen::~Screen() {
  if (live_) restore_terminal();
}

void Screen::show(std::string heading, std::string body) {
  heading_ = std::move(heading);
  body_ = std::move(body);
  if (live_) return draw();
  write_out(fmt::format("{}\n\n{}\n", heading_, body_));
}

void Screen::draw() const {
  std::string page = fmt::format("\x1b[H\x1b[2K{}  (q quits, j and k scroll)\n\x1b[2K", heading_);
  std::istringstream lines(body_);
  const std::size_t end = scrolled_ + terminal_rows() - 2;
  std::string line;
  for (std::size_t row = 0; row < end && std::getline(lines, line); ++row) {
    if (row >= scrolled_) page += "\n\x1b[2K" + line;
  }
  write_out(page + "\x1b[J");
}

bool Screen::read_keys() {
  std::array<char, 64> typed{};
  const ssize_t size = ::read(STDIN_FILENO, typed.data(), typed.size());
  if (size <= 0) {
    has_keys_ = false;
    return true;
  }
  const std::string_view keys(typed.data(), static_cast<std::size_t>(size));
  const auto lines = static_cast<std::size_t>(std::ranges::count(body_, '\n'));
  const std::size_t page = terminal_rows() - 2;
  if (keys.starts_with('j') || keys.starts_with("\x1b[B")) ++scrolled_;
  if ((keys.starts_with('k') || keys.starts_with("\x1b[A")) && scrolled_ > 0) --scrolled_;
  scrolled_ = std::min(scrolled_, lines - std::min(lines, page));
  return keys.find_first_of("qQ") == std::string_view::npos;
}

bool Screen::wait_until(std::chrono::steady_clock::time_point time) {
  // It looks at least once, since a slow survey may have used up all the time.
  for (bool last = false; !last;) {
    const auto left = ceil<std::chrono::milliseconds>(time - std::chrono::steady_clock::now());
    last = left.count() <= 0;
    pollfd keyboard{has_keys_ ? STDIN_FILENO : -1, POLLIN, 0};
    const int ready = ::poll(&keyboard, 1, last ? 0 : static_cast<int>(left.count()));
    if (ready > 0 && !read_keys()) return false;
    if (ready != 0 && live_) draw();
  }
  return true;
}

}  // namespace vcl::cli
