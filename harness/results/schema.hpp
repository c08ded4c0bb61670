// JSON Schemas of a run's files, generated from the types that are stored.
#pragma once

#include "harness/protocol/json.hpp"

namespace clrig {

// The schema of run.json.
Json manifest_schema();
// The schema of one line of trials.jsonl.
Json trial_schema();

}  // namespace clrig
