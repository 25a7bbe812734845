#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bench/audit.h"
#include "bench/samples.h"

namespace leasekeeper::bench {

struct Setting {
  const support::Api& api;
  Audit& audit;
  std::string binary;
};

// The stages run in this order.
enum class Stage {
  operators,  // side by side: operators with large caches, which take seconds or are timed apart
  busy,       // side by side: counts, and times of seconds
  calm,       // side by side: times of milliseconds, between long waits
  alone,      // one after another
};

struct Job {
  Stage stage;
  std::string name;
  std::function<void(const Setting&)> run;
  int copies = 1;
};

struct Row {
  std::string measure;
  std::string client_go;
  std::string leasekeeper;
  std::string ratio;
};

struct Report {
  std::vector<Row> rows;
  std::string tables;  // further ones, in Markdown
};

// What can be chosen by name on the command line.
class Part {
 public:
  virtual ~Part() = default;
  virtual void prepare(const Setting&) {}
  virtual std::vector<Job> jobs() = 0;
  virtual void report(Report& report) const = 0;  // once every job is done
};

std::unique_ptr<Part> reconcile();
std::unique_ptr<Part> relay();
std::unique_ptr<Part> cache();
std::unique_ptr<Part> watches();
std::unique_ptr<Part> connections();
std::unique_ptr<Part> leases();
std::unique_ptr<Part> handover();
std::unique_ptr<Part> takeover();
std::unique_ptr<Part> resume();
std::unique_ptr<Part> faults();
std::unique_ptr<Part> requests();
std::unique_ptr<Part> footprint();
std::unique_ptr<Part> rollout();
std::unique_ptr<Part> growth();
std::unique_ptr<Part> fleet();

std::string markdown(const Report& report);

}  // namespace leasekeeper::bench
