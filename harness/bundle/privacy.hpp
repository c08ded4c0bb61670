// What is private in a bundle, and which of its fields must stay as they are.
#pragma once

#include "harness/bundle/bundle.hpp"
#include "harness/bundle/redact.hpp"

namespace clrig::bundle {

// The names that the run and this process know of, and the secrets in their environments.
Private private_to(const Run& run);

// Without those, and without what the contents themselves show to be private.
BundleContents redacted(BundleContents contents, Private known);

}  // namespace clrig::bundle
