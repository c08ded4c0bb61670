#include "harness/bundle/privacy.hpp"

#include <algorithm>
#include <array>

#include "harness/drivers/host.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/os/environment.hpp"
#include "harness/os/users.hpp"
#include "harness/protocol/json.hpp"
#include "harness/results/reader.hpp"
#include "harness/util/containers.hpp"

namespace clrig::bundle {
namespace {

// The facts that hold a user's name. On Windows that is DOMAIN\NAME.
constexpr std::array user_facts{"login_user", "account"};

// Windows' own accounts, such as LocalSystem, name no one.
bool names_user(const Trial& record, const char* fact) {
  return record.facts.contains(fact) && !record.facts.at(fact).starts_with("NT AUTHORITY\\");
}

void add_account(unsigned id, Private& known) {
  if (const auto account = account_of(id)) {
    known.users.insert(account->name);
    known.homes.insert(account->home);
  }
}

void add_names(const Trial& record, Private& known) {
  known.hosts.insert(record.host);
  for (const char* fact : user_facts) {
    if (!names_user(record, fact)) continue;
    const Words parts = split(record.facts.at(fact), '\\');
    known.users.insert(parts.back());
    if (parts.size() > 1) known.hosts.insert(parts.front());
  }
}

// clrig's own words, which a replay depends on. They stay even if a host or a user is called the same.
bool is_own_word(std::string_view owner, std::string_view key, std::string_view text) {
  constexpr std::array<std::string_view, 12> keys{"signature", "scenario",    "outcome",  "phase",
                                                  "check",     "call",        "type",     "code_name",
                                                  "inject",    "signal_name", "build_id", "role"};
  if (owner == "axes") return text.find_first_of("/ ") == std::string_view::npos;
  return owner != "facts" && owner != "command" && contains(keys, key);
}

// A replay finds its driver and device by these, and a host may be called "epyc" or "h100".
bool is_product(std::string_view owner, std::string_view key) {
  constexpr std::array<std::string_view, 6> keys{"model",    "vendor",  "cpu",
                                                 "platform", "version", "driver_version"};
  return owner != "facts" && (contains(keys, key) || (owner == "devices" && key == "name"));
}

void learn_secrets_of(const Command& command, Private& known) {
  known.learn_secrets(command.env);
  known.secrets.add_arguments(command.run);
  known.secrets.add_arguments(command.check);
}

void learn_versions(const Bundle& bundle, Private& known) {
  known.versions.insert({bundle.driver.version, bundle.driver.platform, bundle.driver.loader, bundle.host.os,
                         bundle.host.kernel});
  for (const RunCell& cell : bundle.run_cells) known.versions.insert(cell.driver.version);
  for (const GpuFacts& gpu : bundle.driver.gpus)
    known.versions.insert({gpu.driver_version.value_or(""), gpu.vbios.value_or("")});
  for (const auto& [name, value] : bundle.example.facts) {
    if (name.ends_with("_version")) known.versions.insert(value);
  }
}

// Redacts every string but clrig's own words, so that a field added later is covered by default.
void redact(Json& json, Redactor& redactor, std::string_view owner = "", std::string_view key = "") {
  if (json.is_string()) {
    const auto text = json.get<std::string>();
    if (!is_own_word(owner, key, text))
      json = is_product(owner, key) ? redactor.product(text) : redactor.text(text);
  } else if (key == "env") {
    json = encode(redactor.variables(decode<Environment>(json)));
  } else if (json.is_array()) {
    for (Json& item : json) redact(item, redactor, owner, key);
  } else if (json.is_object()) {
    for (auto item = json.begin(); item != json.end(); ++item) redact(*item, redactor, key, item.key());
  }
}

}  // namespace

Private private_to(const Run& run) {
  Private known{.hosts = {this_host().name, environment_variable("HOSTNAME").value_or("")},
                .secrets = masking::known_secrets()};
  known.learn_secrets(own_environment());
  known.homes.insert(environment_variable("HOME").value_or(""));
  for (const char* name : {"USER", "LOGNAME", "SUDO_USER"})
    known.users.insert(environment_variable(name).value_or(""));
  add_account(real_user_id(), known);
  if (const auto owner = owner_of(run.path / manifest_file)) add_account(*owner, known);

  for (const Trial* record : run.records()) add_names(*record, known);
  for (const Cell& cell : run.manifest.cells) {
    if (cell.what.command) learn_secrets_of(*cell.what.command, known);
  }
  for (const Sitting& sitting : run.manifest.sittings) {
    known.hosts.insert(sitting.host.name);
    known.learn_secrets(sitting.host.env);
    for (const auto& variable : sitting.host.env) known.learn_homes(variable.second);
    for (const auto& driver : sitting.drivers) {
      known.learn_secrets(driver.env);
      known.learn_homes(driver.library);
      for (const auto& variable : driver.env) known.learn_homes(variable.second);
    }
  }
  return known;
}

BundleContents redacted(BundleContents contents, Private known) {
  Bundle& bundle = contents.bundle;
  add_names(bundle.example, known);
  learn_versions(bundle, known);
  // The id is a digest of the host's name, from which a short name could be guessed.
  bundle.example.id.clear();
  bundle.host.name = bundle.example.host = host_mark;
  for (const char* fact : user_facts) {
    if (names_user(bundle.example, fact)) bundle.example.facts[fact] = user_mark;
  }
  bundle.example.evidence = contents.evidence.empty() ? std::nullopt : std::optional("evidence");

  Json json = encode(bundle);
  known.learn_homes(dump(json));
  for (const auto& file : contents.evidence) known.learn_homes(file.second);
  known.learn_secrets(bundle.host.env);
  known.learn_secrets(bundle.driver.env);

  Redactor redactor(std::move(known));
  redact(json, redactor);
  for (auto& file : contents.evidence) file.second = redactor.text(file.second);
  bundle = decode<Bundle>(json);
  bundle.removed = redactor.removed();
  return contents;
}

}  // namespace clrig::bundle
