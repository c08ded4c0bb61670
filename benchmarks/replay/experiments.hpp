// Changes to a launch that a driver would be allowed to make itself. Whatever they do to the results is no
// driver's fault.
#pragma once

#include <random>

#include "benchmarks/replay/replayer.hpp"

namespace clrig::replay {

// Turns contraction off, and moves the results of built-in math functions. With `coarse`, those that OpenCL
// allows to be imprecise move much further: native_ and half_ functions, linear filtering and, if the program
// has relaxed math, all of them.
ProgramEdit other_rounding(const std::string& source, bool is_relaxed, bool coarse);
// Makes the tests for NaN and infinity find neither.
ProgramEdit assuming_finite();
// Makes mul24 and mad24 give a wrong result for operands that do not fit in 24 bits.
ProgramEdit operands_of_24_bits();
// Gives each work-item the ids of its mirror image, so that they run in the opposite order. Work-groups keep
// their order unless `across_groups`, since on a GPU a group may wait for an earlier one.
ProgramEdit reversed_order(bool across_groups);

// Moves each floating-point value by up to that many ulps. Whole numbers stay, since they may be counts.
void perturb(std::string& bytes, const trace::ElementLayout& layout, int ulps, std::minstd_rand& random);

bool has_unwritten(std::string_view bytes);
// Replaces what the program never wrote: with 1.5 in floats, and elsewhere with zero, since any other
// number could be the bound of a loop.
void refill_unwritten(std::string& bytes, const trace::ElementLayout& layout);

// Leaves that word all over the device's local memory, where the next kernel may find it.
void fill_local_memory(const Replayer& replayer, std::uint32_t word);

}  // namespace clrig::replay
