// The messages between the harness and a supervisor, over the supervisor's standard input. A wrapper, which
// is the parent of one MPI rank or of one worker under a Windows service, uses those that concern one child.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "harness/os/service.hpp"
#include "harness/os/users.hpp"

namespace clrig {

// The user, folder and terminal of a new process. What is absent is inherited.
struct SpawnOptions {
  std::optional<User> user;
  std::optional<std::string> folder;
  // Whether it has a controlling terminal, which is then its standard input.
  bool terminal = false;
  // If set, its parent is a temporary Windows service.
  std::optional<ServiceLogon> service;

  static void fields(auto& self, auto&& field) {
    field("user", self.user);
    field("folder", self.folder);
    field("terminal", self.terminal);
    field("service", self.service);
  }
};

// Answered by Spawned or Refused.
struct Spawn {
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  // Where standard output and standard error go.
  std::string output;
  SpawnOptions spawn_options;

  static void fields(auto& self, auto&& field) {
    field("arguments", self.arguments);
    field("environment", self.environment);
    field("output", self.output);
    field("spawn_options", self.spawn_options);
  }
};

// Only the supervisor signals, because only a parent knows that a process id has not been reused.
struct Kill {
  int pid = 0;
  int signal = 0;

  static void fields(auto& self, auto&& field) {
    field("pid", self.pid);
    field("signal", self.signal);
  }
};

// A command for the supervisor to run when it ends, after it has killed the other processes. If the command
// fails, the supervisor sends Refused with `error_message`.
struct Undo {
  Spawn command;
  std::string error_message;

  static void fields(auto& self, auto&& field) {
    field("command", self.command);
    field("error_message", self.error_message);
  }
};

// A file for the supervisor to lock until after its undos. Answered by Locked.
struct Lock {
  std::string path;
  static void fields(auto& self, auto&& field) { field("path", self.path); }
};

// Answered by Stops.
struct ReportStops {};

// Starts a wrapper as a temporary Windows service. Answered only if it fails, by Refused.
struct StartService {
  std::vector<std::string> arguments;

  static void fields(auto& self, auto&& field) { field("arguments", self.arguments); }
};

// Makes the supervisor clean up and exit, as it does when clrig has gone.
struct End {};

using SupervisorOrder = std::variant<Spawn, Kill, Undo, Lock, ReportStops, StartService, End>;

// The supervisor's first message, unless that is Refused.
struct Opened {
  std::string scratch;
  static void fields(auto& self, auto&& field) { field("scratch", self.scratch); }
};

struct Spawned {
  int pid = 0;
  static void fields(auto& self, auto&& field) { field("pid", self.pid); }
};

struct Refused {
  std::string message;
  static void fields(auto& self, auto&& field) { field("message", self.message); }
};

struct Exited {
  int pid = 0;
  int wait_status = 0;

  static void fields(auto& self, auto&& field) {
    field("pid", self.pid);
    field("wait_status", self.wait_status);
  }
};

struct Locked {
  bool held = false;
  static void fields(auto& self, auto&& field) { field("held", self.held); }
};

// Whether the supervisor or one of its children has been stopped or frozen since the last such report. A rank
// wrapper sends one unasked when its child is stopped.
struct Stops {
  bool any = false;
  static void fields(auto& self, auto&& field) { field("any", self.any); }
};

// A service's first message: the variables that Windows gave it.
struct ServiceStarted {
  std::vector<std::string> environment;

  static void fields(auto& self, auto&& field) { field("environment", self.environment); }
};

using SupervisorReport = std::variant<Opened, Spawned, Refused, Exited, Locked, Stops, ServiceStarted>;

}  // namespace clrig
