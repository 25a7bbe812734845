#pragma once

#include "support/site.h"

namespace leasekeeper::field {

using namespace support;

struct Program;

// The pods of one program.
class Replicas {
 public:
  virtual ~Replicas() = default;
  virtual Words addresses() = 0;  // of those whose container runs
  virtual bool logged(const std::string& text) = 0;
};

// A kind of object, in a program's namespace unless it says otherwise.
struct Kind {
  std::string api_version;
  std::string name;
  std::string resource;
  bool cluster_scoped = false;
};

inline const Kind config_map{"v1", "ConfigMap", "configmaps"};

// Where one program is installed: a namespace, an account with the program's rights, and its CRDs.
class Stage {
 public:
  Stage(const Api& api, const Program& program);

  const Program& program() const { return program_; }
  Site& site() { return site_; }

  // `fields` is YAML with all but the object's type and name, and `metadata` is more of that, in flow style.
  void apply(const Kind& kind, const std::string& name, const std::string& fields,
             const std::string& metadata = "") const;
  Json get(const Kind& kind, const std::string& name) const;
  void bind(const std::string& cluster_role) const;

  void install_crds() const;
  void remove_crd() const;

  // The pods have this folder at /config and at /certs.
  std::string config_directory() const { return site_.directory() + "/config"; }
  void configure(const std::string& file, const std::string& text) const;

  // As the administrator. It throws unless the command succeeds, and returns its output.
  std::string run(const Words& command, Environment environment = {}) const;

  Environment variables;  // that a job adds to the program's
  Replicas* replicas = nullptr;

 private:
  std::string path(const Kind& kind, const std::string& name) const;

  const Program& program_;
  Site site_;
};

// Whether the list has this condition with this status, for the object's present generation.
bool holds(const Json& object, const Json& conditions, const std::string& type, const std::string& status);

}  // namespace leasekeeper::field
