#include "harness/protocol/messages.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig {

void change_progress_page(const fs::path& path) {
  const bool layer_loaded = progress_page().layer_loaded;
  remap_file(environment_variable(progress_variable).value_or(""), path, sizeof(ProgressPage));
  set_environment_variable(progress_variable, path.string());
  ProgressPage& page = progress_page();
  if (!page.slots[0].claim(thread_id(), page.worker.launched))
    throw std::runtime_error("the child still has its parent's progress page");
  page.layer_loaded = layer_loaded;
}

}  // namespace clrig
