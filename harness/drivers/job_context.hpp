// The scheduler's job that this process is in, and which devices it may use.
#pragma once

#include "harness/model/run.hpp"

namespace clrig {

struct JobContext {
  // "slurm 1234".
  std::string label;
  // As the scheduler calls it.
  std::string node;
  // Numbers, or the beginnings of UUIDs. Empty if it was given none.
  std::vector<std::string> gpus;
  // As the job got them, before clrig added any.
  Environment variables;
};

// Absent outside a job.
std::optional<JobContext> job_context(const Environment& variables);
// From the variables at the first call.
const std::optional<JobContext>& this_job();

// Whether it tells drivers which GPUs to show.
bool is_visibility_variable(const std::string& name);
// One of those, or one that only a job has.
bool is_job_variable(const std::string& name);

// What may be stored of the login that submitted a job.
struct Login {
  std::vector<std::string> names;
  // Those of them that hold no secrets.
  Environment values;

  static void fields(auto& self, auto&& field) {
    field("names", self.names);
    field("values", self.values);
  }
};

Login login_of(const Environment& variables);
// Whether a variable's value may be stored in a run.
bool is_storable(const std::string& name);
// Says who submitted this job. Without it, the login is taken to be the job without what only jobs have.
void remember_login(Login login);
// The variables of a login, as far as a job can tell them.
Environment login_variables(const JobContext& job);

// The drivers with only the devices that a job with those `gpus` may use. Those named in `obedient` have
// already hidden the others. A driver's only processor is no GPU, but several are counted as GPUs are.
std::vector<DriverRecord> assigned_devices(std::vector<DriverRecord> drivers,
                                           const std::vector<std::string>& gpus,
                                           const std::vector<std::string>& self_filtering);

}  // namespace clrig
