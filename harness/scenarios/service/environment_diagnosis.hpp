// Finding out which of a job's differences from a login made it fail.
#pragma once

#include "harness/scenarios/service/scratch_home.hpp"

namespace clrig {

class Inquest {
 public:
  Inquest(const Setting& setting, Circumstances login, std::vector<Difference> differences)
      : setting_(&setting), login_(std::move(login)), differences_(std::move(differences)) {}

  [[nodiscard]] Recording try_job() const;

  // For a job that failed. Adds a diagnosis, and the facts "effect", "cause" and "folder" as far as it finds
  // them.
  void explain(Recording& failed) const;

 private:
  using Changes = std::vector<std::size_t>;

  [[nodiscard]] Circumstances with(const Changes& changes) const;
  [[nodiscard]] Stay stay(const Circumstances& circumstances) const;
  [[nodiscard]] bool fails(const Changes& changes) const;
  [[nodiscard]] bool is_confirmed(const Changes& cause) const;
  void describe(const Changes& cause, const Stay& login, Recording& failed) const;
  void find_folder(const Changes& cause, const Stay& login, Recording& failed) const;
  void find_obstacle(const Changes& cause, Recording& failed) const;

  const Setting* setting_;
  Circumstances login_;
  std::vector<Difference> differences_;
};

}  // namespace clrig
