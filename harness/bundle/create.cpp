#include "harness/bundle/create.hpp"

#include "harness/bundle/choose.hpp"
#include "harness/bundle/file.hpp"
#include "harness/bundle/privacy.hpp"
#include "harness/bundle/shrink.hpp"
#include "harness/diff/programs_of_runs.hpp"
#include "harness/drivers/registry.hpp"
#include "harness/results/reader.hpp"

namespace clrig::bundle {

Bundle create_bundle(const BundleOptions& options, Seconds budget, const TrialCallback& on_trial,
                     const MessageCallback& on_note) {
  check_free(options.out);
  const Run run = read_run(options.run);
  const auto catalogue = Catalogue::load();
  BundleContents contents = choose_fault(run, options.signature.value_or(""), options.driver, catalogue);
  if (options.reproducer) contents.reproducers = diff::reproducers_for(run, contents.bundle.example, on_note);
  if (!contents.bundle.occurs_in_trial()) {
    contents.bundle.shrinking = "Not shrunk: the fault occurred outside a trial.";
  } else if (options.no_shrink) {
    contents.bundle.shrinking = "Not shrunk, as was asked: this is the run's smallest cell with the fault.";
  } else if (contents.bundle.what && contents.bundle.what->command && !options.trust) {
    contents.bundle.shrinking =
        "Not shrunk, since that would run the program that the run names; --trust allows it.";
  } else {
    try_smaller(contents, catalogue, budget, on_trial);
  }

  Private known = private_to(run);
  for (const Driver& driver : read_registry()) known.secrets.add_variables(driver.env);
  return write_bundle(options.out, std::move(contents), std::move(known));
}

}  // namespace clrig::bundle
