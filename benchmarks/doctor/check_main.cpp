#include "benchmarks/doctor/check_main.hpp"

#include <cstdio>
#include <cstdlib>

#include "harness/protocol/channel.hpp"
#include "harness/protocol/messages.hpp"

namespace clrig::doctor {
namespace {

[[noreturn]] void run(const fs::path& socket, const fs::path& file, const std::vector<std::string>& words) {
  Channel<Order, Report> harness(connect_to(socket));
  harness.receive();
  try {
    progress().enter(Phase::platform);
    write_file(file, dump(answer(words)));
    harness.send(Finished{});
  } catch (const std::exception& error) {
    harness.send(Failed{.failure = {.message = error.what()}});
  }
  // Skips the exit handlers of libraries that were opened only for inspection.
  exit_at_once(EXIT_SUCCESS);
}

}  // namespace
}  // namespace clrig::doctor

int main(int argc, char** argv) try {
  const auto socket = clrig::environment_variable(clrig::channel_variable);
  if (!socket || argc < 2) {
    std::fputs("This program is started by clrig.\n", stderr);
    return 2;
  }
  const auto words = clrig::arguments_of(argc, argv);
  clrig::doctor::run(*socket, words[1], {words.begin() + 2, words.end()});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 3;
}
