// satsel as a child process, which answers each line of JSON with another.

#pragma once

#include "llvm/Support/Errno.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/JSON.h"
#include <array>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace satsel {

using namespace llvm;

class Child {
public:
  Child() = default;
  Child(const Child &) = delete;
  Child &operator=(const Child &) = delete;

  /// The end of its input tells satsel to write its report and exit.
  ~Child() {
    if (Socket >= 0)
      close(Socket);
    if (Process > 0)
      sys::RetryAfterSignal(-1, waitpid, Process, nullptr, 0);
  }

  /// A socket serves in place of pipes, since writing to a dead child then raises no signal.
  Error start(std::string Program, std::string Version) {
    std::array<int, 2> Ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, Ends.data()) != 0)
      return errorCodeToError(errnoAsErrorCode());
    Socket = Ends[0];
    posix_spawn_file_actions_t Actions;
    posix_spawn_file_actions_init(&Actions);
    posix_spawn_file_actions_adddup2(&Actions, Ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&Actions, Ends[1], STDOUT_FILENO);
    std::string Command = "serve";
    std::array<char *, 4> Words{Program.data(), Command.data(), Version.data(), nullptr};
    pid_t Started = 0;
    const int Code = posix_spawn(&Started, Words[0], &Actions, nullptr, Words.data(), environ);
    posix_spawn_file_actions_destroy(&Actions);
    close(Ends[1]);
    if (Code != 0)
      return createStringError("cannot run " + Program + ": " + sys::StrError(Code));
    Process = Started;
    return Error::success();
  }

  Expected<std::string> ask(const json::Value &Request) {
    std::string Line;
    raw_string_ostream OS(Line);
    OS.SetBuffered();
    OS << Request << '\n';
    OS.flush();
    for (StringRef Rest = Line; !Rest.empty();) {
      const ssize_t Sent =
          sys::RetryAfterSignal(-1, send, Socket, Rest.data(), Rest.size(), MSG_NOSIGNAL);
      if (Sent < 0)
        return ended();
      Rest = Rest.drop_front(Sent);
    }
    Line.clear();
    std::array<char, 4096> Buffer{};
    while (Line.empty() || Line.back() != '\n') {
      const ssize_t Read = sys::RetryAfterSignal(-1, read, Socket, Buffer.data(), Buffer.size());
      if (Read <= 0)
        return ended();
      Line.append(Buffer.data(), Read);
    }
    return Line;
  }

private:
  Error ended() {
    shutdown(Socket, SHUT_RDWR);
    int Status = 0;
    sys::RetryAfterSignal(-1, waitpid, std::exchange(Process, 0), &Status, 0);
    if (WIFSIGNALED(Status))
      return createStringError("satsel was ended by signal " + Twine(WTERMSIG(Status)));
    return createStringError("satsel exited with status " + Twine(WEXITSTATUS(Status)));
  }

  int Socket = -1;
  pid_t Process = 0;
};

} // namespace satsel
