#include "benchmarks/micro/launch_checksum.hpp"

#include <cmath>

namespace clrig::micro {

std::uint32_t next_key() {
  static std::uint32_t key = 1;
  return key += 2 * 0x3c6ef373U;
}

Ledger::Ledger(Session& session, std::size_t entries)
    : session_(&session), buffer_(session.allocate(entries * sizeof(std::uint32_t))), posted_(entries) {
  session.write<std::uint32_t>(buffer_, posted_);
}

std::uint32_t Ledger::key() {
  const std::uint32_t key = next_key();
  keys_ += key;
  ++launches_;
  return key;
}

void Ledger::post(std::size_t entries, const Sums& sums) {
  for (std::size_t entry = 0; entry < entries; ++entry) posted_[entry] += (sums(entry) * keys_) + launches_;
  keys_ = launches_ = 0;
}

void Ledger::audit() const {
  session_->expect(buffer_, posted_);
}

// A GPU's unit holds up to 2,048 items at once. A processor's threads need many groups to share them evenly.
Extent Extent::to_fill(const Rig& rig, std::size_t group) {
  const std::size_t each = rig.is_cpu() ? std::max<std::size_t>(512 / group, 16) : (4096 + group - 1) / group;
  return {group, rig.units(), rig.units() * each};
}

LedgerCase::LedgerCase(std::shared_ptr<Rig> rig, Kernel kernel, Extent extent, Entries entries)
    : rig_(std::move(rig)),
      kernel_(std::move(kernel)),
      extent_(extent),
      entries_per_group_(entries == Entries::each_item ? extent.group : 1),
      ledger_(*rig_, extent.most_groups * entries_per_group_) {
  kernel_.set(0, ledger_.buffer());
}

Timing LedgerCase::run() {
  kernel_.set(1, ledger_.key());
  kernel_.set(2, extent_.rounds);
  return rig_->launch(kernel_, extent_.items(), extent_.group, ledger_.buffer());
}

void LedgerCase::post() {
  ledger_.post(extent_.groups * entries_per_group_, sums());
}

void LedgerCase::verify() {
  post();
  ledger_.audit();
}

bool LedgerCase::grow(double factor) {
  post();
  const double before = extent_.item_rounds();
  const double wanted = factor * static_cast<double>(extent_.groups) * extent_.rounds;
  const auto waves =
      static_cast<std::size_t>(std::ceil(wanted / extent_.rounds / static_cast<double>(rig_->units())));
  extent_.groups = std::min(waves * rig_->units(), extent_.most_groups);
  extent_.rounds = static_cast<std::uint32_t>(std::clamp<double>(
      std::ceil(wanted / static_cast<double>(extent_.groups)), extent_.rounds, Extent::most_rounds));
  return extent_.item_rounds() > before;
}

}  // namespace clrig::micro
