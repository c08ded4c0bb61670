// Decides what is private in a bundle, and which of its fields must not be redacted.
#pragma once

#include "harness/bundle/bundle.hpp"
#include "harness/bundle/redact.hpp"

namespace clrig::bundle {

// The user, host and home names that the run and this process know, and the secrets in their environments.
Private private_to(const Run& run);

// Removes what is `known` to be private, and whatever the contents themselves show to be.
BundleContents redacted(BundleContents contents, Private known);

}  // namespace clrig::bundle
