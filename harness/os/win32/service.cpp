#include "harness/os/service.hpp"

#include <fmt/format.h>

#include <array>
#include <random>

#include "harness/os/signals.hpp"
#include "harness/os/win32/handles.hpp"

namespace clrig::os {

using namespace win32;

namespace {

struct CloseService {
  void operator()(SC_HANDLE handle) const { ::CloseServiceHandle(handle); }
};
using ServiceHandle = std::unique_ptr<std::remove_pointer_t<SC_HANDLE>, CloseService>;

ServiceHandle open_manager() {
  return ServiceHandle(::OpenSCManagerW(nullptr, nullptr, SC_MANAGER_CREATE_SERVICE));
}

struct StartedService {
  ServiceHandle handle;
  Descriptor process;
};

std::vector<StartedService>& services() {
  static std::vector<StartedService> all;
  return all;
}

const std::function<void()>* service_body = nullptr;

DWORD WINAPI on_control(DWORD control, DWORD /*event*/, void* /*data*/, void* /*context*/) {
  if (control == SERVICE_CONTROL_STOP) interrupt(SIGTERM);
  return NO_ERROR;
}

void WINAPI service_main(DWORD /*count*/, wchar_t** names) {
  SERVICE_STATUS_HANDLE handle = ::RegisterServiceCtrlHandlerExW(names[0], on_control, nullptr);
  SERVICE_STATUS status{SERVICE_WIN32_OWN_PROCESS, SERVICE_RUNNING, SERVICE_ACCEPT_STOP};
  ::SetServiceStatus(handle, &status);
  try {
    (*service_body)();
  } catch (const std::exception&) {
    status.dwWin32ExitCode = ERROR_EXCEPTION_IN_SERVICE;
  }
  status.dwCurrentState = SERVICE_STOPPED;
  ::SetServiceStatus(handle, &status);
}

}  // namespace

std::optional<std::string> obstacle_to_services() {
  if (open_manager()) return std::nullopt;
  const DWORD error = ::GetLastError();
  return error == ERROR_ACCESS_DENIED ? "this user may not create a service; run clrig as an administrator"
                                      : "the service manager cannot be reached: " + error_text(error);
}

void start_service(const Words& arguments) {
  if (const auto writer = other_writer_of(arguments.at(0)))
    throw std::runtime_error("a service must not run clrig from here: " + *writer);
  const ServiceHandle manager = open_manager();
  if (!manager) throw_last_error("cannot create a service");
  const std::wstring name = wide(fmt::format("clrig-{:08x}", std::random_device{}()));
  ServiceHandle service(::CreateServiceW(manager.get(), name.c_str(), name.c_str(), SERVICE_ALL_ACCESS,
                                         SERVICE_WIN32_OWN_PROCESS, SERVICE_DEMAND_START,
                                         SERVICE_ERROR_IGNORE, command_line_of(arguments).c_str(), nullptr,
                                         nullptr, nullptr, nullptr, nullptr));
  if (!service) throw_last_error("cannot create a service");
  const bool started = ::StartServiceW(service.get(), 0, nullptr) != 0;
  const DWORD error = ::GetLastError();
  // From now on Windows removes it once it stops, even if that is by a kill or a power cut.
  if (::DeleteService(service.get()) == 0) throw_last_error("cannot remove the service " + narrow(name));
  if (!started) throw std::runtime_error("cannot start a service: " + error_text(error));
  SERVICE_STATUS_PROCESS status{};
  DWORD size = 0;
  ::QueryServiceStatusEx(service.get(), SC_STATUS_PROCESS_INFO, reinterpret_cast<BYTE*>(&status),
                         sizeof status, &size);
  enable_debug_privilege();
  services().push_back({std::move(service),
                        open_process(static_cast<int>(status.dwProcessId), SYNCHRONIZE | PROCESS_TERMINATE)});
}

int run_as_service(const std::function<void()>& body) {
  service_body = &body;
  std::wstring unnamed;
  const std::array<SERVICE_TABLE_ENTRYW, 2> table{{{unnamed.data(), service_main}, {}}};
  if (::StartServiceCtrlDispatcherW(table.data()) == 0)
    throw_last_error("this program is started by clrig, as a service");
  return 0;
}

}  // namespace clrig::os

namespace clrig {

void win32::stop_services() {
  for (const os::StartedService& service : std::exchange(os::services(), {})) {
    SERVICE_STATUS status{};
    ::ControlService(service.handle.get(), SERVICE_CONTROL_STOP, &status);
    constexpr DWORD time_to_stop_ms = 10'000;
    if (service.process &&
        ::WaitForSingleObject(handle_of(service.process), time_to_stop_ms) != WAIT_OBJECT_0)
      ::TerminateProcess(handle_of(service.process), status_for_signal(kill_signal));
  }
}

}  // namespace clrig
