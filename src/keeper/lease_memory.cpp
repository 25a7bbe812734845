#include "keeper/lease_memory.h"

#include <fmt/format.h>
#include <unistd.h>

#include <system_error>

#include "base/log.h"
#include "core/settings.h"
#include "keeper/relay_state.h"

namespace leasekeeper::keeper {
namespace {

std::string memory_path(const std::string& share) { return share + "/leases.json"; }

std::optional<Term> read_term(const Json& term) {
  if (!term) return std::nullopt;
  return Term{term["holder"].text(), term["uid"].text(),
              static_cast<std::int32_t>(term["number"].integer().value_or(0))};
}

std::string write_term(const std::optional<Term>& term) {
  if (!term) return "null";
  return fmt::format(R"({{"holder":{},"uid":{},"number":{}}})", json_quote(term->holder),
                     json_quote(term->lease_uid), term->number);
}

}  // namespace

LeaseMemory load_lease_memory(const std::string& share) {
  const auto json = read_own_file(memory_path(share));
  LeaseMemory memory{read_term(json["term"])};
  for (const auto& lease : json["leases"].items()) {
    const auto seconds =
        std::clamp<std::int64_t>(lease["seconds"].integer().value_or(0), 0, longest_proxied_duration / 1s);
    memory.leases.push_back(
        {{lease["namespace"].text(), lease["name"].text()},
         seconds * 1s,
         lease["hasElector"].boolean() == true,
         {lease["program"].text(), lease["exitsOnLoss"].boolean() == true,
          lease["survivesLoss"].boolean() == true, parse_duration(lease["diedAfter"].text()).value_or(0s)},
         lease["holder"].text(),
         read_term(lease["term"]),
         lease["heldAsStranger"].boolean() == true});
  }
  return memory;
}

void store_lease_memory(const std::string& share, const LeaseMemory& memory) {
  std::vector<std::string> leases;
  leases.reserve(memory.leases.size());
  for (const auto& entry : memory.leases) {
    leases.push_back(fmt::format(
        R"({{"namespace":{},"name":{},"seconds":{},"hasElector":{},"holder":{},"term":{},)"
        R"("program":{},"exitsOnLoss":{},"survivesLoss":{},"diedAfter":"{}","heldAsStranger":{}}})",
        json_quote(entry.lease.namespace_name), json_quote(entry.lease.name), entry.duration / 1s,
        entry.has_elector, json_quote(entry.holder), write_term(entry.term),
        json_quote(entry.on_loss.program), entry.on_loss.exits, entry.on_loss.survives,
        format_duration(entry.on_loss.died_after), entry.held_as_stranger));
  }
  try {
    replace_file(
        memory_path(share),
        fmt::format(R"({{"term":{},"leases":[{}]}})", write_term(memory.term), fmt::join(leases, ",")), 0600);
  } catch (const std::system_error& error) {
    ::unlink(memory_path(share).c_str());
    log::warn("a restart of the keeper would restart a leading controller: {}", error.what());
  }
}

}  // namespace leasekeeper::keeper
