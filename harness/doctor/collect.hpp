// Gathering facts. Nothing here judges them, changes a device, or writes outside clrig's scratch folders.
#pragma once

#include "harness/doctor/check_runner.hpp"

namespace clrig::doctor {

// `named` may be empty, for every driver. Throws UsageError for a name that is no driver's.
Facts examine(const Lines& named, Seconds hang_after);

// The steps of that.

// Its files, library, devices, hidden devices and cache. Makes no context.
DriverFacts examine_driver(Clinic& clinic, const Driver& driver);
// On each device that is not hidden; and again under the user's layers, if the host's loader takes them on.
void try_kernels(Clinic& clinic, const LoaderFacts& loader, DriverFacts& facts);

// The loader, its variables, and what it offers when those drivers' caches are as unusable as the user's.
LoaderFacts examine_loader(Clinic& clinic, const std::vector<DriverFacts>& drivers);
// Absent if the path leads to no library.
std::optional<std::string> library_behind(const std::string& path);

// These fill in their part of the facts.
void examine_gpus(Clinic& clinic, Facts& facts);
void examine_nodes(Facts& facts);
void examine_limits(Facts& facts);
void examine_magick(Clinic& clinic, Facts& facts);

std::string user_name(unsigned id);

}  // namespace clrig::doctor
