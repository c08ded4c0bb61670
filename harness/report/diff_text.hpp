// What `clrig record` and `clrig diff` say.
#pragma once

#include "harness/diff/findings.hpp"
#include "harness/diff/recording.hpp"
#include "harness/output/document.hpp"

namespace clrig::diff {

Document document_of(const Recording& recording, const std::string& file);
Document document_of(const DiffResult& result, const std::optional<fs::path>& report);

// Writes diff.json into the result's folder.
void store_json(const DiffResult& result);

// What the Python package draws as the report.
Json report_model_of(const DiffResult& result);

}  // namespace clrig::diff
