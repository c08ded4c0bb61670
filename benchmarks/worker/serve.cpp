#include "benchmarks/worker/serve.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "benchmarks/telemetry/telemetry.hpp"
#include "benchmarks/worker/early_waits.hpp"
#include "benchmarks/worker/measure.hpp"
#include "benchmarks/worker/probe.hpp"
#include "benchmarks/worker/session.hpp"
#include "harness/os/service.hpp"
#include "harness/protocol/channel.hpp"
#include "harness/protocol/opencl_names.hpp"

namespace clrig {
namespace {

void serve_in_thread(Channel<Order, Report> harness, Mapped<WorkerPage> page);

// Never freed, since a process that has failed ends without waiting for its threads.
std::vector<std::thread>& threads() {
  static auto* const started = new std::vector<std::thread>;
  return *started;
}

class OrderHandler {
 public:
  explicit OrderHandler(Channel<Order, Report>& harness) : harness_(&harness) {}

  void serve() {
    while (const auto order = harness_->receive()) {
      const Report answer =
          std::visit([this](const auto& held) { return Report(this->handle(held)); }, *order);
      if (const auto unchecked = workload_ ? workload_->unchecked() : std::nullopt)
        harness_->send(Noted{{{unchecked_fact, *unchecked}}});
      const bool last = std::holds_alternative<Finished>(answer);
      progress().enter(last ? Phase::exit : Phase::ready);
      if (last && !progress().is_worker()) progress_page().exits_with = 1 + EXIT_SUCCESS;
      harness_->send(answer);
      if (last) return;
      ++worker_page().orders_done;
    }
  }

 private:
  static Description handle(const Describe& /*order*/) { return {describe_workloads()}; }
  static Listing handle(const ListDevices& order) { return list_devices(order.pin); }
  static GpuSamples handle(const SampleGpus& order) { return take_samples(order); }

  Stepped handle(const Step& /*order*/) {
    progress().enter(Phase::verify);
    workload_->step();
    workload_->verify();
    return {};
  }

  Stepped handle(const CheckWaits& /*order*/) {
    progress().enter(Phase::verify);
    check_waits(*workload_);
    return {};
  }

  Ready handle(const Prepare& order) {
    if (auto logon = os::logon_facts(); !logon.empty()) harness_->send(Noted{std::move(logon)});
    workload_ = prepare_workload(order);
    progress().enter(Phase::warmup);
    if (order.ignore_event_errors) {
      run_ignoring_event_errors([&] { workload_->warm_up(); });
    } else {
      workload_->warm_up();
    }
    return {workload_->work_per_step(), static_cast<double>(workload_->buffer_bytes()) / mib,
            workload_->metrics(), workload_->warnings()};
  }

  Measured handle(const Measure& order) {
    measured_steps_ = measure(*workload_, order, [this](const Report& report) { harness_->send(report); });
    progress().enter(Phase::verify);
    workload_->verify();
    return {measured_steps_, workload_->metrics(), workload_->active_intervals(), workload_->warnings()};
  }

  Probed handle(const Probe& order) {
    const auto probe = std::ranges::find(RegisterProbe::entries(), order.name, &ProbeEntry::name);
    if (probe == RegisterProbe::entries().end())
      throw std::logic_error("this worker has no probe " + order.name);
    Probed probed;
    probed.metrics =
        probe->run({&order, measured_steps_, [this](Facts facts) { harness_->send(Noted{std::move(facts)}); },
                    [&](std::string warning) { probed.warnings.push_back(std::move(warning)); },
                    [this](Metrics metrics) { report_before_exit(std::move(metrics)); }});
    return probed;
  }

  void report_before_exit(Metrics metrics) {
    progress().enter(Phase::exit);
    progress_page().exits_with = 1 + EXIT_SUCCESS;
    harness_->send(Probed{std::move(metrics)});
    harness_->send(Finished{});
  }

  static ThreadStarted handle(const StartThread& order) {
    // Opened here, where an error can be reported.
    threads().emplace_back(serve_in_thread, Channel<Order, Report>(connect_to(order.socket)),
                           open_shared<WorkerPage>(order.page));
    return {};
  }

  Finished handle(const Finish& /*order*/) {
    progress().enter(Phase::teardown);
    if (!progress().is_worker()) std::ranges::for_each(threads(), &std::thread::join);
    if (workload_) workload_->finish();
    workload_.reset();
    cl::check_releases();
    return {};
  }

  Channel<Order, Report>* harness_;
  std::unique_ptr<Workload> workload_;
  double measured_steps_ = 0;
};

Failed failure_report(const std::exception& error) {
  if (const auto* user_program = dynamic_cast<const UserProgramFailed*>(&error))
    return {user_program->outcome(), user_program->failure()};
  Failed failed{.failure = {.phase = progress().phase(), .message = error.what()}};
  if (const auto* work = dynamic_cast<const WorkFailed*>(&error)) {
    failed.outcome = work->outcome();
    if (work->check() != nullptr) failed.failure.check = work->check();
    if (work->call() != nullptr) {
      failed.failure.call = work->call();
      failed.failure.code = work->code();
      // The codes of MPI, EGL and Vulkan are their own.
      if (failed.failure.call->starts_with("cl")) failed.failure.code_name = error_name(work->code());
    }
  }
  return failed;
}

// A failure ends only this thread, so that the others can check their own work.
// NOLINTNEXTLINE(performance-unnecessary-value-param): the thread owns the page
void serve_in_thread(Channel<Order, Report> harness, Mapped<WorkerPage> page) {
  try {
    adopt_worker_page(*page);
    OrderHandler(harness).serve();
  } catch (const std::exception& error) {
    harness.send(failure_report(error));
  }
  progress().release();
}

}  // namespace

void serve(const fs::path& socket) {
  Channel<Order, Report> harness(connect_to(socket));
  try {
    OrderHandler(harness).serve();
  } catch (const std::exception& error) {
    progress_page().exits_with = 1 + EXIT_FAILURE;
    harness.send(failure_report(error));
    // Skips the exit handlers of a driver that has already failed.
    std::fflush(nullptr);
    exit_at_once(EXIT_FAILURE);
  }
}

}  // namespace clrig
