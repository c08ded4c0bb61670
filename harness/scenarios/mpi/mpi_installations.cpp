#include "harness/scenarios/mpi/mpi_installations.hpp"

#include <array>
#include <set>

#include "harness/os/files.hpp"
#include "harness/process/child_process.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

constexpr std::string_view worker_prefix = "clrig-worker-mpi-";
constexpr const char* launcher_suffix = ".launcher";

// Prefixes of a scheduler's variables. With them a launcher would spread ranks over the job's nodes, and a
// single rank would join the job's own MPI.
constexpr std::array job_variables{"SLURM_", "PBS_", "LSB_",      "LSF_",      "PE_HOSTFILE",  "SGE_",
                                   "FLUX_",  "PMI_", "PMIX_RANK", "PMIX_NAME", "PMIX_SERVER_", "OMPI_COMM_"};

void append(std::string& list, const std::string& item) {
  list += list.empty() ? item : ':' + item;
}

}  // namespace

std::vector<std::string> mpi_names() {
  std::set<std::string> built;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(plain_worker().parent_path(), ignored)) {
    const std::string stem = entry.path().stem().string();
    if (entry.path().extension() == launcher_suffix && stem.starts_with(worker_prefix))
      built.insert(stem.substr(worker_prefix.size()));
  }
  std::vector<std::string> names{"openmpi", "mpich"};
  for (const auto& name : built) add_once(names, name);
  return names;
}

std::optional<MpiInstallation> find_mpi(const std::string& name) {
  const fs::path worker = plain_worker().replace_filename(std::string(worker_prefix) + name);
  const auto named = read_file(worker.string() + launcher_suffix);
  if (!named || !fs::exists(worker)) return std::nullopt;
  const fs::path launcher = trim(*named);
  // An installed folder may have been copied to a host that keeps its MPI elsewhere.
  const auto on_path = find_programs(launcher.filename().string());
  return MpiInstallation{worker, fs::exists(launcher) || on_path.empty() ? launcher : on_path[0]};
}

void confine_mpi(Environment& environment, const fs::path& scratch) {
  std::erase_if(environment,
                [](const auto& variable) { return starts_with_any(variable.first, job_variables); });
  // The library is preloaded by its bare name, because LD_PRELOAD cannot hold a path with a space.
  append(environment["LD_LIBRARY_PATH"], own_file("libexec/clrig/loopback").string());
  append(environment["LD_PRELOAD"], "libclrig-loopback.so");
  environment.merge(Environment{
      {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
      {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
      // Allow more ranks than cores, in Open MPI 4 and 5.
      {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
      {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
      // Open MPI 4 and 5 would bind each rank to one core or socket, where plain workers get all of them.
      {"OMPI_MCA_hwloc_base_binding_policy", "none"},
      {"PRTE_MCA_hwloc_default_binding_policy", "none"},
      // Otherwise Open MPI requires ssh, even on one host.
      {"OMPI_MCA_plm", "isolated"},
      // Shared memory and loopback only.
      {"OMPI_MCA_btl", "^tcp,openib,ofi,uct,usnic"},
      {"OMPI_MCA_mtl", "^ofi,psm,psm2"},
      {"OMPI_MCA_oob_tcp_if_include", "lo"},
      {"UCX_TLS", "self,sm"},
      {"FI_TCP_IFACE", "lo"},
      {"FI_SOCKETS_IFACE", "lo"},
      {"HYDRA_IFACE", "lo"},
      // A killed Open MPI leaves its files behind.
      {"OMPI_MCA_orte_tmpdir_base", scratch.string()},
      {"PRTE_MCA_prte_tmpdir_base", scratch.string()},
      {"OMPI_MCA_btl_vader_backing_directory", scratch.string()},
      {"OMPI_MCA_btl_sm_backing_directory", scratch.string()},
  });
}

}  // namespace clrig
