// The MPI half of the mpi scenario. It is compiled once for each installation.
#include <fmt/format.h>
#include <mpi.h>

#include <array>
#include <sstream>

#include "benchmarks/worker/opencl.hpp"
#include "benchmarks/worker/probe.hpp"

namespace clrig {
namespace {

template <class Pointer, class... Arguments>
void call_mpi(cl::Function<Pointer> function, Arguments... arguments) {
  progress().enter(Phase::mpi);
  if (const int code = cl::attempt(function, arguments...); code != MPI_SUCCESS)
    throw WorkFailed(function.name, code, fmt::format("{} returned {}", function.name, code));
}

// The version is the one query that MPI answers before MPI_Init. Its first line is enough; MPICH gives a
// page.
Metrics describe(const ProbeCall& probe) {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING + 1> text{};
  int length = 0;
  call_mpi(CL(MPI_Get_library_version), text.data(), &length);
  std::istringstream words(split(text.data(), '\n')[0]);
  std::string version;
  for (std::string word; words >> word;) version += (version.empty() ? "" : " ") + word;
  probe.note({{"mpi_version", version}});
  return {};
}

Metrics initialise(const ProbeCall& /*probe*/) {
  const Time began = Clock::now();
  call_mpi(CL(MPI_Init), nullptr, nullptr);
  const Seconds took = Clock::now() - began;
  call_mpi(CL(MPI_Comm_set_errhandler), MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  int rank = 0;
  int size = 0;
  call_mpi(CL(MPI_Comm_rank), MPI_COMM_WORLD, &rank);
  call_mpi(CL(MPI_Comm_size), MPI_COMM_WORLD, &size);
  return {{"mpi_init_s", took.count()}, {"rank", rank}, {"size", size}};
}

// The ranks are summed too, so that a sum of zero steps still proves that the reduction ran.
Metrics reduce(const ProbeCall& probe) {
  const std::array own{probe.measured_steps, 1.0};
  std::array sum{-1.0, -1.0};
  call_mpi(CL(MPI_Allreduce), own.data(), sum.data(), 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return {{"steps", sum[0]}, {"ranks", sum[1]}};
}

Metrics finalise(const ProbeCall& /*probe*/) {
  call_mpi(CL(MPI_Finalize));
  return {};
}

const RegisterProbe describing("mpi-version", describe);
const RegisterProbe initialising("mpi-init", initialise);
const RegisterProbe reducing("mpi-reduce", reduce);
const RegisterProbe finalising("mpi-finalize", finalise);

}  // namespace
}  // namespace clrig
