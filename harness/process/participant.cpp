#include "harness/process/participant.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "harness/process/procfs.hpp"
#include "harness/support/files.hpp"

namespace clrig {
namespace {

std::string signal_name(int signal) {
  const char* name = ::sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

}  // namespace

Spawn Launch::order(const fs::path& output) const {
  Spawn spawn{.arguments = arguments, .output = output};
  for (const auto& [name, value] : environment)
    spawn.environment.push_back(fmt::format("{}={}", name, value));
  return spawn;
}

fs::path plain_worker() {
  return own_file("libexec/clrig/clrig-worker");
}

Participant::Participant(const fs::path& stem, Launch launch, Seconds hang_after)
    : launch_(std::move(launch)),
      output_(stem.string() + ".output"),
      page_(create_progress_page(stem.string() + ".progress")),
      watchdog_(hang_after) {
  if (!launch_.is_worker) return;
  launch_.environment[progress_variable] = stem.string() + ".progress";
  launch_.environment[channel_variable] = stem.string() + ".socket";
  listener_ = listen_at(launch_.environment[channel_variable]);
}

Spawn Participant::spawn_order() {
  page_->launched = Clock::now();
  return launch_.order(output_.path());
}

void Participant::tell(const Order& order) {
  ++orders_sent_;
  if (listener_) {
    outbox_.push_back(order);
  } else {
    channel_.send(order);
  }
}

void Participant::watch(std::vector<pollfd>& watched) const {
  watched.push_back({output_.descriptor(), POLLIN, 0});
  watched.push_back({listener_ ? listener_.get() : channel_.descriptor(), POLLIN, 0});
}

void Participant::read_input() {
  if (listener_) {
    if (Descriptor socket{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      listener_ = {};
      channel_ = Channel<Report, Order>(std::move(socket));
      for (const auto& order : std::exchange(outbox_, {})) channel_.send(order);
    }
  }
  while (auto report = channel_.poll()) {
    if (auto* last_word = std::get_if<Failed>(&*report)) {
      if (!failed_) failed_ = std::move(*last_word);
    } else if (std::holds_alternative<Finished>(*report)) {
      finished_ = true;
    } else {
      inbox_.push_back(std::move(*report));
    }
  }
  // Last, so that what was written before a report is there with it.
  output_.drain();
}

Failure Participant::failure_here(std::string message) const {
  Failure failure{.phase = progress().phase(), .call = page_->call(), .message = std::move(message)};
  if (failure.call) failure.message += " in " + *failure.call;
  return failure;
}

void Participant::on_exit(int wait_status) {
  read_input();
  exited_ = true;
  if (failed_ || (wait_status == 0 && (finished_ || !launch_.is_worker))) return;

  Failure failure;
  if (WIFSIGNALED(wait_status)) {
    const int signal = WTERMSIG(wait_status);
    failure = failure_here("killed by " + signal_name(signal));
    if (signal == SIGKILL)
      failure.message += ", which clrig did not send; the host may have run out of memory";
    failure.signal = signal;
    failure.signal_name = signal_name(signal);
  } else {
    const bool early = launch_.is_worker && !finished_;
    failure =
        failure_here(fmt::format("exited {}with status {}", early ? "early " : "", WEXITSTATUS(wait_status)));
    failure.exit_status = WEXITSTATUS(wait_status);
  }
  // No driver has been touched before the worker's first order.
  const bool ours = launch_.is_worker && failure.phase == Phase::start;
  failed_ = {ours ? Outcome::harness_error : Outcome::crash, std::move(failure)};
}

bool Participant::changed_phase() {
  const Phase phase = progress().phase();
  return std::exchange(last_phase_, phase) != phase;
}

bool Participant::check_for_hang(Time peers_advanced) {
  if (!launch_.is_worker || pid_ == 0 || is_done()) return false;
  Pulse pulse{.now = Clock::now(),
              .told_to_wait = !listener_ && page_->orders_obeyed == orders_sent_,
              .cpu_time = cpu_time_of(pid_).value_or(Seconds{}),
              .peers_advanced = peers_advanced};
  pulse.beats = page_->beats();

  const auto stalled = watchdog_.check(pulse);
  if (!stalled) return false;
  Failure failure = failure_here(fmt::format("no progress for {:.1f} s", stalled->count()));
  failed_ = {failure.phase == Phase::start ? Outcome::harness_error : Outcome::hang, std::move(failure)};
  return true;
}

}  // namespace clrig
