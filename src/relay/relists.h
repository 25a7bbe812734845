#pragma once

#include <map>
#include <string>

#include "relay/api_request.h"

namespace leasekeeper::relay {

// Makes the controller's clients list again after etcd has gone back in time. The relay reads no object, so
// it cannot tell a version of the lost history from one of the new. It counts instead: each fresh list
// entitles its path to one watch, and then to the next when that one ends.
class Relists {
 public:
  void begin();

  // For a list or watch that is about to be sent, whose target it may change. It returns what to give to
  // on_over() once that call has succeeded, which is empty if there is nothing to do.
  std::string prepare(const ApiRequest& request, std::string& target);
  void on_over(const std::string& path);

 private:
  Time until_ = long_ago;
  std::map<std::string, int> fresh_;  // by path
};

}  // namespace leasekeeper::relay
