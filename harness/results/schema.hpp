// JSON Schemas of a run's files, made from the very types that are stored.
#pragma once

#include "harness/protocol/json.hpp"

namespace clrig {

// Of run.json.
Json manifest_schema();
// Of one line of trials.jsonl.
Json trial_schema();

}  // namespace clrig
