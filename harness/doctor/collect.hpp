// Gathering facts. Nothing here judges them, changes a device, or writes outside clrig's scratch folders.
#pragma once

#include "harness/doctor/check_runner.hpp"

namespace clrig::doctor {

// `named` may be empty, for every driver. Throws UsageError for a name that is no driver's.
HostFacts collect(const Lines& named, Seconds hang_after);

// The steps of that.

// Its files, library, devices, hidden devices and cache. Makes no context.
DriverFacts collect_driver(CheckRunner& runner, const Driver& driver);
// On each device that is not hidden; and again under the user's layers, if the host's loader takes them on.
void try_kernels(CheckRunner& runner, const LoaderFacts& loader, DriverFacts& facts);

// The loader, its variables, and what it offers when those drivers' caches are as unusable as the user's.
LoaderFacts collect_loader(CheckRunner& runner, const std::vector<DriverFacts>& drivers);
// Absent if the path leads to no library.
std::optional<std::string> library_behind(const std::string& path);

// These fill in their part of the facts.
void collect_gpus(CheckRunner& runner, HostFacts& facts);
void collect_nodes(HostFacts& facts);
void collect_limits(HostFacts& facts);
void collect_magick(CheckRunner& runner, HostFacts& facts);

}  // namespace clrig::doctor
