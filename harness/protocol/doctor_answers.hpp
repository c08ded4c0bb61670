// The results of the programs in benchmarks/doctor. Each program writes one of these to a file, as JSON.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/os/conventions.hpp"

namespace clrig::doctor {

// A process loads only one C++ runtime, so a driver that brings its own gets whichever was loaded first.
inline constexpr const char* runtime_name = "libstdc++.so.6";

// The result of opening a library with dlopen.
struct Library {
  // The message from dlerror.
  std::optional<std::string> error;
  std::string path;
  bool is_driver = false;
  bool is_layer = false;
  // The C++ runtime that is then in the process. Empty if there is none.
  std::string runtime;

  static void fields(auto& self, auto&& field) {
    field("error", self.error);
    field("path", self.path);
    field("is_driver", self.is_driver);
    field("is_layer", self.is_layer);
    field("runtime", self.runtime);
  }
};

// The host's loader, and the libraries that it tries to open, in its own spelling.
struct Requests {
  std::optional<std::string> error;
  std::string path;
  // The loader's name, version and vendor. Empty if it does not report them.
  std::string description;
  std::vector<std::string> libraries;

  static void fields(auto& self, auto&& field) {
    field("error", self.error);
    field("path", self.path);
    field("description", self.description);
    field("libraries", self.libraries);
  }
};

struct Platform {
  std::string name;
  // Which of the queried libraries report this platform as their own.
  std::vector<std::string> libraries;
  std::vector<std::string> devices;

  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("libraries", self.libraries);
    field("devices", self.devices);
  }
};

// What the host's loader gives a program.
struct Offer {
  std::vector<Platform> platforms;
  // Which of the queried libraries are loaded afterwards.
  std::vector<std::string> loaded;

  static void fields(auto& self, auto&& field) {
    field("platforms", self.platforms);
    field("loaded", self.loaded);
  }
};

// Every GPU that NVML knows, whatever OpenCL says.
struct GpuList {
  std::optional<std::string> error;
  std::vector<std::string> ids;

  static void fields(auto& self, auto&& field) {
    field("error", self.error);
    field("ids", self.ids);
  }
};

}  // namespace clrig::doctor
